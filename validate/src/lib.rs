//! Loads a program, optimises it, validates the result and identifies the failing pass.
//!
//! [`Source`] reads a program in any supported language and lowers it to IR. [`optimise()`] runs
//! the external and built-in passes on it, and checks the result with [`validate`]: translation
//! validation by differential testing. If the behaviour changed, it returns a [`Finding`], which
//! names the first pass whose output is wrong. Otherwise it tries to build a [`Proof`] that the
//! result is correct for all inputs.
//!
//! ```
//! use imp_ir::{Module, Op};
//! use imp_passes::{Pass, Pipeline};
//! use imp_validate::validate::Verdict;
//! use imp_validate::{Language, Options, Source, optimise};
//!
//! let source = Source::new("demo.imp", "print (x + 1) - (y + 1)", Language::Imp);
//! let module = source.lower(&[]).unwrap();
//!
//! let optimised = optimise(&module, &Options::new(Pipeline::textbook()), None).unwrap();
//! assert_eq!(optimised.validation.unwrap().verdict, Verdict::Same);
//! assert!(optimised.proof.unwrap().is_proved());
//!
//! fn turn_sub_into_add(module: &mut Module) -> bool {
//!     let mut changed = false;
//!     for func in module.funcs.values_mut() {
//!         func.edit_insts(|inst| {
//!             if inst.op == Op::Sub {
//!                 inst.op = Op::Add;
//!                 changed = true;
//!             }
//!         });
//!     }
//!     changed
//! }
//!
//! let pipeline = Pipeline::of([Pass::module("sub-to-add", turn_sub_into_add, "a miscompilation")]);
//! let finding = optimise(&module, &Options::new(pipeline), None).unwrap_err();
//! assert_eq!(finding.culprit.pass, "sub-to-add");
//! ```
#![forbid(unsafe_code)]

mod diff;
mod dot;
mod external;
mod finding;
mod format;
pub mod grading;
mod language;
mod optimise;
mod options;
mod os;
mod proof;
mod provisional;
mod quote;
mod snapshot;
mod source;
mod syntax;
pub mod validate;

pub use diff::format_unified_diff;
pub use dot::write_dot;
pub use external::{
    CommandError, CommandRole, ExternalPasses, PassFormat, StartLog, kill_external_passes,
};
pub use finding::{FailingPass, Finding, FindingKind, PassFailure};
pub use format::{Format, write_imp};
pub use language::Language;
pub use optimise::{Optimised, optimise};
pub use options::Options;
pub use proof::{Proof, ProofEffort, ProofOptions, StepInvariant, UnprovedStep};
pub use quote::{quote_for_shell, quote_program_argument};
pub use snapshot::{Snapshot, SnapshotObserver};
pub use source::{Position, Source, SourceError};
pub use syntax::{FunctionPrinter, Syntax};
