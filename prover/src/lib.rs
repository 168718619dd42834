//! Proves or refutes the properties of a program, and proves that one program refines another.
//!
//! | Module | Purpose |
//! |---|---|
//! | [`check`] | The entry point: a verdict for every operation that may fail |
//! | [`absint`] | Abstract interpretation and ranking functions, which prove properties |
//! | [`deduction`] | Verification conditions, from annotations and inferred polynomial invariants |
//! | [`concolic`] | Concolic execution, which finds counterexamples |
//! | [`equivalence`] | Proofs that a transformed program refines the original |
//! | [`smt`] | External SMT solvers, for what the built-in solver cannot decide |
//! | [`sampling`] | Seeded random test inputs |
//!
//! ```
//! use imp_prover::check::{Options, Verdict, check};
//!
//! let text = "
//! fun @main(x: int) {
//! entry:
//!     even = 2 * x
//!     odd = even + 1
//!     safe = 100 / odd
//!     divisor = odd - 15
//!     unsafe = 100 / divisor
//!     return
//! }";
//! let module = imp_ir::text::parse(text).unwrap();
//! let report = check(&module, &Options::default()).unwrap();
//!
//! // An odd number is never zero, but `odd - 15` can be.
//! assert!(report.properties[0].verdict.holds());
//! let Verdict::Refuted(refutation) = &report.properties[1].verdict else { panic!() };
//! assert_eq!(refutation.input.to_run_args(&module), ["x=7"]);
//! ```
#![forbid(unsafe_code)]

pub mod absint;
pub mod check;
pub mod concolic;
pub mod deduction;
pub mod equivalence;
mod os;
mod presburger;
mod process_groups;
pub mod sampling;
pub mod smt;
mod symbolic;
mod termination;

pub use process_groups::ProcessGroups;
