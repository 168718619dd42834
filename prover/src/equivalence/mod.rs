//! Translation validation: proves that one module refines another, for all inputs and with
//! unbounded resources. `docs/proofs.md` explains the method.
//!
//! The `search` module proposes a certificate for each changed function, and the `checker` module
//! decides whether the certificates are a proof.
//!
//! ```
//! use imp_prover::equivalence::{Budget, Outcome, Settings, prove_refinement};
//!
//! let parse = |value| {
//!     let text = format!("fun @main(x: int) {{\nentry:\n y = {value}\n print(y)\n return\n}}");
//!     imp_ir::text::parse(&text).unwrap()
//! };
//! let prove = |value| {
//!     prove_refinement(&parse("x * 2"), &parse(value), &Settings::default(), &mut Budget::new(1000))
//! };
//! assert!(matches!(prove("x + x"), Outcome::Proved { .. }));
//! assert!(matches!(prove("x * x"), Outcome::Unknown { .. }));
//! ```

mod budget;
mod checker;
mod describe;
mod outcome;
mod search;
#[cfg(test)]
mod tests;

use imp_ir::{FuncId, Module, Span};
use rustc_hash::FxHashMap;

pub use self::budget::Budget;
use self::checker::{Checker, Hypothesis, Problem, Refinement, Rules, SOURCE};
pub use self::outcome::{Cause, LoopInvariant, Obstacle, Outcome};
use self::search::{FailureCache, ModuleStructure, Pairing, Search};
use crate::smt::SmtSolver;
use crate::symbolic::ExternalSolver;

/// The initial work of an attempt of weight 1, for an empty program and for each instruction.
const MIN_ATTEMPT_WORK: usize = 2_000;
const ATTEMPT_WORK_PER_INST: usize = 40;

/// The work of the search with an external solver, at most 400 queries, and of an attempt of weight 1.
const EXTERNAL_SEARCH_WORK: usize = 8_000_000;
const EXTERNAL_ATTEMPT_WORK: usize = 20_000;

/// The failed attempts under each hypothesis. It is identified by the functions whose failures have
/// revised the first hypothesis, in order.
type FailureCaches = FxHashMap<Vec<FuncId>, FailureCache>;

/// The settings of [`prove_refinement`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings<'a> {
    /// Whether a trap of the source other than `assert` and `fail` counts as undefined behaviour.
    pub may_remove_traps: bool,
    /// The solver for the queries that the built-in solver cannot decide.
    pub solver: Option<&'a SmtSolver>,
    /// Whether to return the loop invariants of a proof.
    pub describes_invariants: bool,
}

/// Tries to prove that on every input `target` prints the same bytes as `source` and terminates in
/// the same way, up to any undefined behaviour of `source`. Both modules must be well formed.
pub fn prove_refinement(
    source: &Module,
    target: &Module,
    settings: &Settings,
    budget: &mut Budget,
) -> Outcome {
    prove_modules(source, target, settings, budget).unwrap_or_else(|(id, obstacle)| {
        let id = id.or(source.main()).or(source.funcs.keys().next());
        let function = id.map(|id| source.symbols.format_name(source.funcs[id].name));
        Outcome::Unknown { function: function.unwrap_or_default(), obstacle }
    })
}

fn prove_modules(
    source: &Module,
    target: &Module,
    settings: &Settings,
    budget: &mut Budget,
) -> Result<Outcome, (Option<FuncId>, Obstacle)> {
    budget.consume((source.size() + target.size()) / 2).map_err(|obstacle| (None, obstacle))?;
    let problem = Problem::new([source, target], settings.may_remove_traps);
    let structures = problem.modules.map(ModuleStructure::new);
    let attempt_work = MIN_ATTEMPT_WORK + ATTEMPT_WORK_PER_INST * source.size().max(target.size());
    let mut caches = FailureCaches::default();
    let mut search = |solver, budget: &mut Budget| {
        search_hypotheses(&problem, &structures, settings, solver, &mut caches, budget)
    };
    budget.deepen_iteratively(attempt_work, |budget| search(None, budget)).or_else(|failure| {
        let solver = settings.solver.ok_or(failure)?;
        // The external solver has its own budget, so that it never costs a built-in proof.
        Budget::new(EXTERNAL_SEARCH_WORK)
            .deepen_iteratively(EXTERNAL_ATTEMPT_WORK, |budget| search(Some(solver), budget))
            .map_err(|_| failure)
    })
}

/// Tries hypotheses until every pair of one is proved, with the help of `external`. The error is
/// the first failure.
fn search_hypotheses(
    problem: &Problem,
    structures: &[ModuleStructure; 2],
    settings: &Settings,
    external: Option<&SmtSolver>,
    caches: &mut FailureCaches,
    budget: &mut Budget,
) -> Result<Outcome, (Option<FuncId>, Obstacle)> {
    let mut pairing = Pairing::new(problem, structures);
    let mut revised_funcs = Vec::new();
    let mut first_failure = None;
    loop {
        let hypothesis = Hypothesis::new(problem, pairing.pairs());
        let mut checker = Checker::new(&hypothesis);
        let failures = caches.entry(revised_funcs.clone()).or_default();
        let result = prove_pairs(&mut checker, structures, settings, external, failures, budget);
        let (id, obstacle) = match result {
            Ok(invariants) => {
                let interface = (None, Obstacle { cause: Cause::Interface, span: Span::NONE });
                let removes_traps = checker.conclude().ok_or(interface)? == Refinement::RemovesTrap;
                return Ok(Outcome::Proved { removes_traps, invariants });
            }
            Err(failure) => failure,
        };
        let failure = *first_failure.get_or_insert((Some(id), obstacle));
        if !pairing.revise(id) || budget.consume(problem.modules[SOURCE].size()).is_err() {
            return Err(failure);
        }
        revised_funcs.push(id);
    }
}

/// Proves each pair of the hypothesis of `checker`, or returns the source function of one that fails.
/// The roots come last, since their failure may be final.
fn prove_pairs(
    checker: &mut Checker,
    structures: &[ModuleStructure; 2],
    settings: &Settings,
    external: Option<&SmtSolver>,
    failures: &mut FailureCache,
    budget: &mut Budget,
) -> Result<Vec<LoopInvariant>, (FuncId, Obstacle)> {
    let mut invariants = Vec::new();
    let hypothesis = checker.hypothesis();
    let mut pairs: Vec<_> = hypothesis.pairs().collect();
    pairs.sort_by_key(|pair| hypothesis.problem.is_root(pair.funcs[SOURCE]));
    for pair in pairs {
        let id = pair.funcs[SOURCE];
        if checker.accept_unchanged(id) {
            continue;
        }
        if let Some(solver) = settings.solver {
            solver.set_function(&hypothesis.problem.format_name(SOURCE, id));
        }
        let refute = external
            .map(|solver| |terms: &_, literals: &_| solver.is_unsatisfiable(terms, literals));
        let external_solver = refute.as_ref().map(|refute| refute as ExternalSolver);
        let search = Search { rules: Rules { hypothesis, pair }, structures, external_solver };
        let (certificate, mut solver) =
            search.prove_pair(checker, failures, budget).map_err(|obstacle| (id, obstacle))?;
        if let Some(recorder) = settings.solver {
            solver.refuted_queries().for_each(|it| recorder.save_refuted_query(&solver.terms, it));
        }
        if settings.describes_invariants {
            invariants.extend(describe::describe_invariants(&certificate, &mut solver, structures));
        }
    }
    Ok(invariants)
}
