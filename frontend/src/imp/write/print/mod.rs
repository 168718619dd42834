//! Prints a program, in the dialect with braces and `:=`.

mod expression;
mod printer;
mod program;
mod statement;

pub(super) use printer::Program;
pub(super) use program::{Draft, print_program};
