//! Random program generators for differential testing of optimisers, in the style of Csmith (Yang,
//! Chen, Eide and Regehr, "Finding and Understanding Bugs in C Compilers", 2011).
//!
//! Generation is deterministic: the same seed and options produce the same program. Adding,
//! removing or reordering a random draw changes the program of every seed that reaches it.
//!
//! ```
//! use imp_fuzz::generate::{self, Feature, ProgramSize};
//!
//! let source = generate::imp(7);
//! assert!(imp_frontend::imp::lower(&source, &Default::default()).is_ok());
//!
//! let source = generate::bril(7, &[Feature::Core], ProgramSize::Small);
//! assert!(imp_frontend::bril::read_text(&source).is_ok());
//! assert!(!source.contains("float"));
//! ```

mod bril;
mod imp;
mod random;

pub use bril::{Feature, ProgramSize, bril};
pub use imp::imp;
