//! The front ends of imp-opt. Each module parses one source language, type-checks it, and lowers it
//! to [`imp_ir`]. Later crates are independent of the source language.
//!
//! ```
//! use imp_frontend::imp;
//!
//! let module = imp::lower("x := a + b; print x", &imp::Options::default()).unwrap();
//! let expected = "\
//! fun @main(a: int, b: int) {
//! entry:
//!     x = a + b
//!     print(x)
//!     return
//! }
//! ";
//! assert_eq!(module.to_string(), expected);
//!
//! let errors = imp::lower("x := 1 +", &imp::Options::default()).unwrap_err();
//! assert_eq!(errors[0].message, "expected an expression, found the end of the file");
//! ```
#![forbid(unsafe_code)]

pub mod bril;
pub mod imp;
pub mod lambda;
mod token_span;
