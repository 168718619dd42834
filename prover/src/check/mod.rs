//! Proves or refutes every safety property of a program, and optionally its termination.
//!
//! 1. [Abstract interpretation](crate::absint) lists the properties and proves those that it can.
//! 2. [Deductive verification](crate::deduction) tries the others, by induction.
//! 3. [Concolic search](crate::concolic) looks for a counterexample to each that remains.
//! 4. If the execution does not depend on the input, concrete execution proves the rest.
//!
//! Before and after these last two, piecewise ranking functions and recurrent sets decide loops.
//!
//! Every operation that may trap or have undefined behaviour has a property, with one exception:
//! `read` is assumed to return an integer. Resource limits are not modelled.
//!
//! ```
//! use imp_prover::check::{Options, check};
//!
//! let text = "
//! fun @main() {
//! entry:
//!     p: ptr<i64> = alloc(1L)
//!     free(p)
//!     store(p, 7L)
//!     return
//! }";
//! let report = check(&imp_ir::text::parse(text).unwrap(), &Options::default()).unwrap();
//!
//! let properties = report.properties.iter();
//! let verdicts: Vec<_> = properties.map(|property| property.verdict.name()).collect();
//! assert_eq!(verdicts, ["proved", "proved", "refuted", "proved"]);
//! ```

mod concrete_execution;
mod deductive;
mod report;
mod termination;

use imp_interp::InputError;
use imp_ir::Module;

use crate::absint::{self, AnalysisResult, ObligationKind};
use crate::concolic::{Counterexample, Target, Violation, find_counterexamples};
use crate::deduction::{self, Verifier};
use termination::TerminationCheck;

pub use crate::concolic::TestInput;
pub use report::{Proof, Property, PropertyKind, Refutation, Report, Verdict};

/// The default [`Options::termination_budget`], which suffices for nearly all small loops.
pub const DEFAULT_TERMINATION_BUDGET: usize = 600_000;

/// The [`Options::termination_budget`] of `--prove`. It takes a few seconds if a loop stays unknown.
pub const THOROUGH_TERMINATION_BUDGET: usize = 24_000_000;

/// The properties to check, and the methods to use.
#[derive(Clone, Debug)]
pub struct Options {
    /// The settings of the abstract interpreter, including whether to check termination.
    pub analysis: absint::Options,
    /// The effort of deductive verification, or `None` to skip it.
    pub deduction: Option<deduction::Options>,
    /// Whether to fill in [`Report::conditions`].
    pub lists_conditions: bool,
    /// Whether properties may be proved by concrete execution.
    pub allow_concrete_execution: bool,
    /// Whether to also search for counterexamples to proved properties, as a soundness test.
    pub cross_check_proofs: bool,
    /// Whether the front end guarantees that every tagged operand has the required type, as those
    /// of IMP and λc do. If so, the module has no `tag` properties.
    pub has_checked_tags: bool,
    /// The work units for piecewise ranking functions and recurrent sets.
    pub termination_budget: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            analysis: absint::Options::default(),
            deduction: Some(deduction::Options::default()),
            lists_conditions: false,
            allow_concrete_execution: true,
            cross_check_proofs: false,
            has_checked_tags: false,
            termination_budget: DEFAULT_TERMINATION_BUDGET,
        }
    }
}

/// Returns a verdict for every property of `module`. The result is deterministic.
///
/// # Errors
///
/// Fails if `module` has no `main` function.
pub fn check(module: &Module, options: &Options) -> Result<Report, InputError> {
    module.main().ok_or(InputError::NoMain)?;
    let analysis =
        tracing::info_span!("prove").in_scope(|| absint::analyse(module, &options.analysis));
    let mut report = Report::from_analysis(module, &analysis);
    if options.has_checked_tags {
        report.properties.retain(|property| {
            !matches!(property.kind, PropertyKind::Safety(_, _, ObligationKind::Tag))
        });
    }
    let needs_verifier = options.lists_conditions || report.overall_verdict() == "unknown";
    let deduction = options.deduction.as_ref().filter(|_| needs_verifier);
    let mut verifier = deduction.and_then(|options| Verifier::new(module, &analysis, options));
    if let Some(verifier) = &mut verifier {
        tracing::info_span!("deduce")
            .in_scope(|| deductive::prove_properties(verifier, &mut report.properties));
    }
    let is_enabled =
        options.analysis.termination && options.analysis.domain == absint::Domain::Relations;
    let termination_budget = if is_enabled { options.termination_budget } else { 0 };
    let mut termination = TerminationCheck::new(module, &analysis, termination_budget);
    termination.run_first_round(&mut report.properties);
    let long_executions = tracing::info_span!("search").in_scope(|| {
        refute_properties(module, &analysis, &mut report.properties, options.cross_check_proofs)
    });
    if options.allow_concrete_execution {
        concrete_execution::prove_by_execution(module, &mut report.properties);
    }
    termination.run_later_rounds(&long_executions, &mut report.properties);
    if options.cross_check_proofs {
        termination.cross_check_proofs(&mut report.properties);
    }
    if let Some(verifier) = &mut verifier {
        report.over_budget |= verifier.is_over_budget;
        deductive::explain_failures(verifier, &mut report);
        if options.lists_conditions {
            deductive::list_conditions(verifier, &mut report);
        }
    }
    report.over_budget &= report.count_verdicts("unknown") > 0;
    Ok(report)
}

/// Searches for counterexamples to the unknown `properties`, or to all of them if `include_proved`.
/// Returns the inputs whose executions were too long to trace.
fn refute_properties(
    module: &Module,
    analysis: &AnalysisResult,
    properties: &mut [Property],
    include_proved: bool,
) -> Vec<TestInput> {
    let (targets, verdicts): (Vec<_>, Vec<_>) = (properties.iter_mut())
        .filter(|property| {
            if property.verdict.holds() {
                include_proved
            } else {
                matches!(property.verdict, Verdict::Unknown)
            }
        })
        .filter_map(|property| Some((to_search_target(property)?, &mut property.verdict)))
        .unzip();
    let is_reachable = |func, block| include_proved || analysis.is_reachable(func, block);
    let result = find_counterexamples(module, &targets, &is_reachable);
    for (verdict, counterexample) in verdicts.into_iter().zip(result.counterexamples) {
        if let Some(Counterexample { input, message }) = counterexample {
            let contradicts_proof = verdict.holds();
            *verdict = Verdict::Refuted(Box::new(Refutation { input, message, contradicts_proof }));
        }
    }
    result.long_executions
}

/// Returns the behaviour that violates `property`, if the search can detect it.
fn to_search_target(property: &Property) -> Option<Target> {
    let func = property.func;
    match property.kind {
        PropertyKind::Safety(block, inst, kind) => {
            let unassigned_var =
                if let ObligationKind::Assigned(var) = kind { Some(var) } else { None };
            Some(Target::Failure { block, violation: Violation { func, inst, unassigned_var } })
        }
        PropertyKind::LoopTermination(header) => Some(Target::Nontermination { func, header }),
        PropertyKind::RecursionTermination => Some(Target::InfiniteRecursion(func)),
    }
}
