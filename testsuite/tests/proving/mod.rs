//! Tests of the precision and the soundness of abstract interpretation and deduction.

mod deduction;
mod generate;
mod generate_memory;
mod precision;
mod soundness;
mod termination_soundness;
