//! The text form, `.ir`. [`parse()`] reads the output of [`Printer`] without loss.
//!
//! ```text
//! global @calls: int
//!
//! fun @gcd(a: int, b: int) -> int {
//! entry:
//!     goto while
//! while:
//!     %1 = b != 0
//!     if %1 goto do else done
//! do:
//!     t = b
//!     b = a % b
//!     a = t
//!     goto while
//! done:
//!     return a
//! }
//! ```

mod instruction;
mod lexer;
mod parse;
mod print;
mod tagged;

pub use parse::parse;
pub use print::Printer;

use crate::{Op, Type};

/// Returns the type of a destination that has no type annotation.
fn default_result_type(op: Op) -> Type {
    op.describe().signature.fixed_result().unwrap_or(Type::Int)
}
