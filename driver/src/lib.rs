//! An optimiser that validates its own output.
//!
//! [`optimise`] runs a pipeline, executes the program before and after on many inputs, and
//! compares the behaviours. If they differ, it identifies the first pass whose output is wrong.
//! Otherwise it tries to prove that they agree on all inputs.
//!
//! ```
//! use imp_opt::passes::Pipeline;
//! use imp_opt::validate::Verdict;
//! use imp_opt::{Language, Options, Source, optimise};
//!
//! let source = Source::new("demo.imp", "print (x + 1) - (y + 1)", Language::Imp);
//! let module = source.lower(&[]).unwrap();
//! let optimised = optimise(&module, &Options::new(Pipeline::textbook()), None).unwrap();
//!
//! assert!(optimised.module.to_string().contains("x - y"));
//! assert_eq!(optimised.validation.unwrap().verdict, Verdict::Same);
//! assert!(optimised.proof.unwrap().is_proved());
//! ```
#![forbid(unsafe_code)]

pub use imp_fuzz::{fuzz, generate, reduce};
pub use imp_interp::{Input, InputError, Sequence, SequenceCursor};
pub use imp_ir::format_count;
pub use imp_prover::check;
pub use imp_prover::smt::{SmtSolver, SolverError, SolverUsage, kill_solvers};
pub use imp_report::{CheckFormatter, GradedProgram, HotSpots, Scoreboard, analyze, html};
pub use imp_validate::{
    CommandError, CommandRole, ExternalPasses, FailingPass, Finding, FindingKind, Format,
    FunctionPrinter, Language, Optimised, Options, PassFailure, PassFormat, Position, Proof,
    ProofEffort, ProofOptions, Snapshot, SnapshotObserver, Source, SourceError, StartLog,
    StepInvariant, Syntax, UnprovedStep, format_unified_diff, grading, kill_external_passes,
    optimise, quote_for_shell, quote_program_argument, validate, write_dot, write_imp,
};
pub use {
    imp_analysis as analysis, imp_frontend as frontend, imp_interp as interp, imp_ir as ir,
    imp_passes as passes, imp_prover as prover,
};
