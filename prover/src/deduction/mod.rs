//! Deductive verification: proves assertions and run-time checks from verification conditions.
//!
//! The program is executed symbolically several times, each time for the goals that are still open:
//!
//! 1. with the program's own invariants, and those of abstract interpretation;
//! 2. with inferred invariants too, of which each run drops those that it cannot prove, until none is
//!    dropped (Flanagan and Leino, "Houdini", 2001);
//! 3. by k-induction, for increasing k;
//! 4. in the same ways with an external solver, if there is one.
//!
//! | Module | Purpose |
//! |---|---|
//! | `polynomial`, `logic`, `arrays` | Polynomials; symbols and quantifiers; the heap of arrays |
//! | `state`, `structure`, `invariant` | The state of a path; loops and calls; numeric invariants |
//! | `decide` | Decides one verification condition |
//! | `execute` | Generates the conditions |
//! | `inference` | Guesses invariants from executions |
//! | `format`, `witness`, `explain` | The text of a term; a state that falsifies a condition; what the report shows |

mod arrays;
mod decide;
mod execute;
mod explain;
mod format;
mod inference;
mod invariant;
mod logic;
mod polynomial;
mod state;
mod structure;
mod witness;

use imp_ir::{Block, FuncId, Inst, Module};
use rustc_hash::FxHashMap;

pub(crate) use self::execute::Goal;
pub use self::execute::Role;
use self::execute::{Outcome, Settings, execute_program};
pub use self::explain::{FailedCondition, VerificationCondition};
use self::inference::infer_candidates;
use self::invariant::{Invariant, InvariantTable, Relation};
use self::structure::ProgramStructure;
use crate::absint::AnalysisResult;
use crate::smt::SmtSolver;

/// Maximum number of instructions of a program. The whole of it is executed in each run.
const MAX_PROGRAM_SIZE: usize = 5_000;

/// The work of all runs, in the units of the built-in solver: by default, and at full effort.
const DEFAULT_WORK: usize = 400_000;
const FULL_WORK: usize = 6_000_000;

const MAX_INDUCTION_DEPTH: usize = 2;

/// The effort of deductive verification.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to allow 15 times the default work.
    pub is_full_effort: bool,
    /// The solver for the conditions that the built-in prover cannot decide.
    pub solver: Option<SmtSolver>,
}

/// How a goal was proved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InductiveProof {
    /// The number of earlier iterations that the proof assumes: the k of k-induction.
    pub depth: usize,
    /// The inferred invariants that it could use, over source variables.
    pub inferred_invariants: Vec<String>,
    /// The name of the external solver, if the built-in prover alone did not find the proof.
    pub solver: Option<String>,
}

/// The state of the verification of one program.
pub(crate) struct Verifier<'a> {
    program: ProgramStructure<'a>,
    options: &'a Options,
    known_invariants: InvariantTable,
    /// The inferred invariants that are inductive.
    inferred_invariants: InvariantTable,
    open_goals: Vec<Goal>,
    proofs: FxHashMap<Goal, InductiveProof>,
    /// The complete runs with k = 0, oldest first. Their failures are those that a user can act on.
    base_outcomes: Vec<Outcome>,
    remaining_work: usize,
    /// Whether a run exceeded the remaining work.
    pub is_over_budget: bool,
}

impl<'a> Verifier<'a> {
    /// Returns `None` if `module` is too large, or has a construct that is not supported.
    pub fn new(
        module: &'a Module,
        analysis: &AnalysisResult,
        options: &'a Options,
    ) -> Option<Verifier<'a>> {
        if module.size() > MAX_PROGRAM_SIZE {
            return None;
        }
        let program = ProgramStructure::new(module)?;
        let mut known_invariants = InvariantTable::default();
        for (id, function) in &program.functions {
            let entry = program.summaries[id].is_recursive.then(|| function.func.entry());
            for block in function.loop_structures.keys().copied().chain(entry) {
                let invariants = analysis.list_invariants(module, id, block).into_iter();
                known_invariants.insert((id, block), invariants.map(Invariant::from).collect());
            }
        }
        Some(Verifier {
            program,
            options,
            known_invariants,
            inferred_invariants: InvariantTable::default(),
            open_goals: Vec::new(),
            proofs: FxHashMap::default(),
            base_outcomes: Vec::new(),
            remaining_work: if options.is_full_effort { FULL_WORK } else { DEFAULT_WORK },
            is_over_budget: false,
        })
    }

    /// Returns the `decreases` assertion of the loop at `header`, if it has one.
    pub fn find_ranking_assertion(&self, func: FuncId, header: Block) -> Option<Inst> {
        let mut rankings = self.program.functions[func].rankings.iter();
        rankings.find(|(_, ranking)| ranking.0 == header).map(|(&inst, _)| inst)
    }

    /// Tries to prove `goals`.
    pub fn prove_goals(&mut self, goals: Vec<Goal>) {
        self.open_goals = goals;
        self.run_until_inductive(0, InvariantTable::default(), None);
        if self.open_goals.is_empty() {
            return;
        }
        let inference = infer_candidates(&self.program, &self.open_goals);
        self.open_goals.retain(|goal| !inference.violated_goals.contains(goal));
        self.run_with_candidates(&inference.candidates, None);
        // The solver comes second, so that it is credited only with what it adds.
        let solver = self.options.solver.as_ref().map(SmtSolver::start_proof);
        let reserve = if solver.is_some() { FULL_WORK - DEFAULT_WORK * 2 } else { 0 }
            .min(self.remaining_work);
        self.remaining_work -= reserve;
        self.run_deeper_induction(None);
        self.remaining_work += reserve;
        if let Some(solver) = &solver {
            self.run_until_inductive(0, InvariantTable::default(), Some(solver));
            self.run_with_candidates(&inference.candidates, Some(solver));
            self.run_deeper_induction(Some(solver));
        }
    }

    /// Tries the equations among `candidates`, which usually suffice, and then all of them.
    fn run_with_candidates(&mut self, candidates: &InvariantTable, solver: Option<&SmtSolver>) {
        let is_equation = |it: &Invariant| it.relation == Relation::Zero;
        for includes_others in [false, true] {
            let mut selected = candidates.clone();
            for (key, invariants) in &mut selected {
                let known = &self.known_invariants[key];
                invariants.retain(|it| (includes_others || is_equation(it)) && !known.contains(it));
            }
            if selected.values().flatten().any(|it| is_equation(it) != includes_others) {
                self.run_until_inductive(0, selected, solver);
            }
        }
    }

    fn run_deeper_induction(&mut self, solver: Option<&SmtSolver>) {
        if self.program.functions.values().any(|function| !function.loop_structures.is_empty()) {
            for depth in 1..=MAX_INDUCTION_DEPTH {
                self.run_until_inductive(depth, InvariantTable::default(), solver);
            }
        }
    }

    /// Executes the program until the remaining `candidates` are inductive, and records the goals
    /// that the last run proves.
    fn run_until_inductive(
        &mut self,
        depth: usize,
        mut candidates: InvariantTable,
        solver: Option<&SmtSolver>,
    ) {
        if self.open_goals.is_empty() {
            return;
        }
        let outcome = loop {
            let outcome = self.run_once(&self.open_goals, depth, &mut candidates, solver, false);
            self.remaining_work = self.remaining_work.saturating_sub(outcome.logic.solver.work);
            let (work, is_complete) = (outcome.logic.solver.work, outcome.is_complete);
            let candidate_count: usize = candidates.values().map(Vec::len).sum();
            tracing::debug!(depth, candidate_count, work, is_complete, "executed symbolically");
            if !is_complete {
                self.is_over_budget |= depth == 0 && self.remaining_work == 0;
                return;
            }
            if !outcome.has_failed_candidate {
                break outcome;
            }
        };
        self.add_inferred_invariants(candidates);
        let solver = solver
            .and_then(SmtSolver::proof_usage)
            .filter(|usage| usage.unsat_count > 0)
            .map(|usage| usage.name);
        for goal in self.open_goals.extract_if(.., |goal| outcome.proves(*goal)).collect::<Vec<_>>()
        {
            let inferred_invariants = self.format_inferred_invariants();
            self.proofs.insert(
                goal,
                InductiveProof { depth, inferred_invariants, solver: solver.clone() },
            );
        }
        if depth == 0 {
            self.base_outcomes.push(outcome);
        }
    }

    /// Adds the new ones among `invariants`, which are inductive, to what every later run assumes.
    fn add_inferred_invariants(&mut self, invariants: InvariantTable) {
        for (key, invariants) in invariants {
            let known = self.known_invariants.entry(key).or_default();
            for invariant in invariants {
                if !known.contains(&invariant) {
                    known.push(invariant.clone());
                    self.inferred_invariants.entry(key).or_default().push(invariant);
                }
            }
        }
    }

    fn run_once(
        &self,
        goals: &[Goal],
        induction_depth: usize,
        candidates: &mut InvariantTable,
        external_solver: Option<&SmtSolver>,
        records_conditions: bool,
    ) -> Outcome {
        if let Some(solver) = external_solver {
            solver.start_step("check");
        }
        let settings = Settings {
            program: &self.program,
            known_invariants: &self.known_invariants,
            goals,
            induction_depth,
            external_solver,
            records_conditions,
            work_limit: self.remaining_work,
        };
        execute_program(settings, candidates)
    }

    pub fn get_proof(&self, goal: Goal) -> Option<&InductiveProof> {
        self.proofs.get(&goal)
    }
}
