//! Random program generation, test-case reduction and fuzzing for imp-opt.
//!
//! - [`generate`] produces a Bril or IMP program from a seed.
//! - [`reduce`] minimises a program on which a pipeline fails.
//! - [`fuzz`] combines the two: it tests a pipeline on many generated programs, and reduces and
//!   deduplicates the findings.
//!
//! This example is one iteration of a fuzzer. It generates a program, optimises it at `-O1`, and
//! compares the behaviour before and after:
//!
//! ```
//! use imp_fuzz::generate;
//! use imp_passes::Pipeline;
//! use imp_validate::validate::Verdict;
//! use imp_validate::{Language, Options, Source, optimise};
//!
//! let seed = 7;
//! let source = Source::new("random.imp", generate::imp(seed), Language::Imp);
//! let module = source.lower(&[]).expect("generated programs are valid");
//!
//! let optimised = optimise(&module, &Options::new(Pipeline::textbook()), None).unwrap();
//! assert_eq!(optimised.validation.unwrap().verdict, Verdict::Same);
//! ```
#![forbid(unsafe_code)]

pub mod fuzz;
pub mod generate;
mod os;
pub mod reduce;
