//! The main loop of the search: derive an input, trace it, and add work items for its path. An
//! [`Objective`] executes the inputs, and decides which goals are useful.

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use imp_ir::{Block, Const, FuncId};
use rustc_hash::{FxBuildHasher, FxHashSet, FxHasher};

use super::distance::Proximity;
use super::factorisation::MAX_FACTORISATIONS;
use super::fitness::FitnessTracker;
use super::input::TestInput;
use super::path::{ConditionKind, Event, EventKind, Goal, Path, Stream, has_input_event};
use super::product::ProductPath;
use super::symbolic::Model;
use super::tracer::{Trace, TraceExit};
use super::worklist::{Priority, WorkItem, Worklist};
use crate::presburger::Budget;

/// One seed input is tried after this many work items, even if the worklist is not empty.
const SEED_INPUT_INTERVAL: usize = 24;

/// The maximum number of extrapolated argument lists that are tried after one input.
const MAX_EXTRAPOLATIONS: usize = 2;

/// What a search looks for.
pub(super) trait Objective {
    /// Executes `input`, records any result, and charges the work to `budget`.
    fn execute_input(&mut self, input: &TestInput, budget: &mut Budget) -> Execution;

    /// Returns whether the search has all its results.
    fn is_done(&self) -> bool;

    /// Returns whether achieving `goal` may lead to a result.
    fn is_useful(&self, goal: Goal) -> bool;

    /// Returns how close `goal` is to a result.
    fn get_proximity(&self, _goal: Goal) -> Proximity {
        Proximity::default()
    }

    /// Returns whether a repeated state in the loop at `header` is a result.
    fn is_loop_pending(&self, _header: (FuncId, Block)) -> bool {
        false
    }

    /// Returns whether new paths are needed. If not, only [`Goal::Divergence`] is pursued.
    fn needs_new_paths(&self) -> bool {
        true
    }
}

/// The result of [`Objective::execute_input`].
pub(super) struct Execution {
    /// The trace of each program.
    pub traces: Vec<Trace>,
    /// The conjunction of their paths, if there are two programs.
    pub product: Option<ProductPath>,
}

pub(super) struct ConcolicSearch<'a> {
    objective: &'a mut dyn Objective,
    worklist: Worklist,
    fitness: FitnessTracker,
    budget: Budget,
    /// The work limit for solving one work item.
    max_work_per_item: usize,
    /// The hashes of the inputs that were tried and of the work items that were added.
    seen_hashes: FxHashSet<u64>,
}

impl<'a> ConcolicSearch<'a> {
    pub fn new(objective: &'a mut dyn Objective, budget: Budget, max_work_per_item: usize) -> Self {
        ConcolicSearch {
            objective,
            worklist: Worklist::default(),
            fitness: FitnessTracker::default(),
            budget,
            max_work_per_item,
            seen_hashes: FxHashSet::default(),
        }
    }

    pub fn remaining_budget(&self) -> usize {
        self.budget.remaining()
    }

    /// Processes work items and `seed_inputs` until the objective is done, the budget is exhausted,
    /// or neither remains.
    pub fn explore_paths(&mut self, mut seed_inputs: impl Iterator<Item = TestInput>) {
        for iteration in 1.. {
            if self.objective.is_done() || !self.budget.try_charge(4) {
                return;
            }
            let needs_new_paths = self.objective.needs_new_paths();
            let mut next_seed_input = || seed_inputs.next().filter(|_| needs_new_paths);
            if let Some(item) = self.worklist.pop() {
                if (needs_new_paths || matches!(item.goal, Goal::Divergence(_)))
                    && let Some(input) = self.derive_input(&item)
                {
                    self.try_input_and_extrapolations(&input);
                }
            } else {
                let Some(input) = next_seed_input() else { return };
                self.try_input_and_extrapolations(&input);
            }
            if iteration % SEED_INPUT_INTERVAL == 0
                && let Some(input) = next_seed_input()
            {
                self.try_input_and_extrapolations(&input);
            }
        }
    }

    /// Returns an input that is expected to achieve the goal of `item`.
    fn derive_input(&mut self, item: &WorkItem) -> Option<TestInput> {
        let WorkItem { goal, ref path, index } = *item;
        let mut solver_budget = Budget::new(self.max_work_per_item);
        let input = match goal {
            Goal::Outcome(..) => (path.negate_condition(index, &mut solver_budget))
                .or_else(|| self.negate_optimistically(item)),
            Goal::Divergence(_) => path.negate_condition(index, &mut solver_budget),
            Goal::Factorisation(_, rank) => {
                path.solve_product_equation(index, rank, &mut solver_budget)
            }
            Goal::SkipIndex(_) => path.skip_next_index(index, &mut solver_budget),
            Goal::DuplicateIterations => path.duplicate_iterations(),
            Goal::RepeatIteration => {
                path.repeat_events(path.find_first_input_iteration()?, &Model::default())
            }
            Goal::AlternateIterations => path.alternate_iterations(),
            Goal::RepeatState(_) => match &path.loop_summaries[index] {
                summary if !self.objective.is_loop_pending(summary.header) => None,
                summary => path.repeat_state(summary, &mut solver_budget),
            },
        };
        let solver_work = self.max_work_per_item - solver_budget.remaining();
        self.budget.charge(solver_work + path.events.len() / 8);
        input
    }

    /// Negates the condition of `item` under only the guards of the targets (Yun et al., "QSYM",
    /// 2018). Distant code, such as an earlier loop over the same array, often fixes an input that
    /// the target does not need fixed. Returns `None` if no distant condition precedes it.
    fn negate_optimistically(
        &mut self,
        &WorkItem { goal, ref path, index }: &WorkItem,
    ) -> Option<TestInput> {
        let get_proximity =
            |event: &Event| Some(self.objective.get_proximity(event.to_goal(event.outcome()?)));
        let mut earlier = path.events[..index].iter().filter_map(get_proximity);
        if !self.objective.get_proximity(goal).is_relevant() || earlier.all(Proximity::is_relevant)
        {
            return None;
        }
        let mut relaxed = Path::clone(path);
        for event in &mut relaxed.events[..index] {
            let is_comparison = matches!(event.kind, EventKind::Condition(_, kind) if kind != ConditionKind::Definition);
            if is_comparison && get_proximity(event).is_some_and(|it| !it.is_required) {
                event.kind = EventKind::Opaque;
            }
        }
        self.budget.charge(path.events.len() / 4);
        let negate = |budget: &mut Budget| relaxed.negate_condition(index, budget);
        self.budget.run_with_limit(self.max_work_per_item, negate)
    }

    fn try_input_and_extrapolations(&mut self, input: &TestInput) {
        self.try_input(input);
        let extrapolated = std::mem::take(&mut self.fitness.extrapolated_args);
        for args in extrapolated.into_iter().take(MAX_EXTRAPOLATIONS) {
            self.try_input(&TestInput { args, ..input.clone() });
        }
    }

    /// Executes `input` unless it is a duplicate, and adds work items for its paths.
    pub fn try_input(&mut self, input: &TestInput) {
        let mut input = input.clone();
        input.reads.trim_trailing_zeros();
        input.nondets.trim_trailing_zeros();
        // A command-line argument cannot contain NUL, so such an input could not be replayed.
        let has_nul_arg = input.args.contains(&Const::Char('\0'));
        if self.objective.is_done() || has_nul_arg || !self.mark_seen(&input) {
            return;
        }
        let Execution { traces, product } = self.objective.execute_input(&input, &mut self.budget);
        for Trace { path, exit, .. } in traces {
            let is_aborted = matches!(exit, TraceExit::Failed(_) | TraceExit::AssumeFailed);
            self.add_work_items(&Rc::new(path), is_aborted);
        }
        if let Some(product) = product {
            self.add_product_items(product);
        }
    }

    /// Records the hash of `key`, and returns whether it is new.
    fn mark_seen(&mut self, key: impl Hash) -> bool {
        self.seen_hashes.insert(FxBuildHasher.hash_one(key))
    }

    /// Adds the work items for `path`. If `is_aborted`, the execution stopped at a failure or a
    /// failed `assume`, and its last condition must be negated for it to continue.
    fn add_work_items(&mut self, path: &Rc<Path>, is_aborted: bool) {
        let has_improved = self.fitness.record_path(path, |goal| {
            !self.worklist.is_covered(goal)
                && self.objective.is_useful(goal)
                && self.objective.get_proximity(goal).is_relevant()
        });
        let mut prefix_hasher = FxHasher::default();
        let mut items = Vec::new();
        for (index, event) in path.events.iter().enumerate() {
            let Some(outcome) = event.outcome() else { continue };
            (event.site, event.kind, outcome).hash(&mut prefix_hasher);
            self.worklist.mark_covered(event.to_goal(outcome));
            // For a given prefix, the solution depends on the concrete value only if it is
            // approximate.
            let value = if path.is_approximate { Some(event.value.constant) } else { None };
            let key =
                (prefix_hasher.finish(), value, event.value.terms().len(), event.differences.first);
            let goal = event.to_goal(!outcome);
            if self.objective.is_useful(goal) && self.mark_seen(key) {
                items.push(WorkItem { goal, path: path.clone(), index });
            }
        }
        // Negating a condition discards the input after it, so the earliest must be popped first.
        if has_improved {
            items.reverse();
        }
        for item in items {
            let priority = if is_aborted && item.index + 1 == path.events.len() {
                Priority::Immediate
            } else if has_improved {
                Priority::High
            } else {
                Priority::Normal
            };
            let proximity = self.objective.get_proximity(item.goal);
            self.worklist.push(item, priority, proximity);
        }
        self.add_repeat_iteration_item(path);
        if self.seen_hashes.insert(prefix_hasher.finish()) {
            self.add_loop_items(path);
        }
    }

    /// Adds the items for a pair of programs: those on which the first program of `product` keeps its
    /// path and the second diverges, and those for its multiplications and array indices.
    fn add_product_items(&mut self, product: ProductPath) {
        let path = Rc::new(product.path);
        let mut prefix_hasher = FxHasher::default();
        for (index, event) in path.events.iter().enumerate() {
            let EventKind::Condition(_, kind) = event.kind else { continue };
            (event.site, kind, event.outcome()).hash(&mut prefix_hasher);
            let prefix_hash = prefix_hasher.finish();
            let goal = match kind {
                ConditionKind::Definition => continue,
                ConditionKind::NextIndex(_) => Some(Goal::SkipIndex(event.site)),
                _ => (index >= product.second_start).then_some(Goal::Divergence(event.site)),
            };
            if let Some(goal) = goal
                && self.mark_seen((goal, prefix_hash))
            {
                self.add_item(goal, &path, index);
            }
            if let Some(equation) = path.match_product_equation(index)
                && self.mark_seen((equation.product, prefix_hash))
            {
                for rank in 0..MAX_FACTORISATIONS {
                    self.add_item(Goal::Factorisation(event.site, rank), &path, index);
                }
            }
        }
    }

    /// Adds an item that repeats the first iteration of `path` with input, if its values are new.
    fn add_repeat_iteration_item(&mut self, path: &Rc<Path>) {
        let Some(iteration) = path.find_first_input_iteration() else { return };
        let inputs = path.events[iteration].iter().filter(|event| event.is_input());
        if self.mark_seen(inputs.map(|input| input.value.constant).collect::<Vec<_>>()) {
            self.add_item(Goal::RepeatIteration, path, 0);
        }
    }

    /// Adds the items that duplicate, alternate or indefinitely repeat the iterations of `path`.
    fn add_loop_items(&mut self, path: &Rc<Path>) {
        if has_input_event(&path.events) {
            self.add_item(Goal::DuplicateIterations, path, 0);
            self.add_item(Goal::AlternateIterations, path, 0);
        }
        for (index, summary) in path.loop_summaries.iter().enumerate() {
            let iteration = &path.events[summary.events.clone()];
            // The input of `read` is finite, so a loop that reads cannot repeat a state.
            if self.objective.is_loop_pending(summary.header)
                && iteration.iter().all(|event| event.kind != EventKind::Input(Stream::Read))
            {
                self.add_item(Goal::RepeatState(iteration[0].site), path, index);
            }
        }
    }

    fn add_item(&mut self, goal: Goal, path: &Rc<Path>, index: usize) {
        let item = WorkItem { goal, path: path.clone(), index };
        self.worklist.push(item, Priority::Normal, self.objective.get_proximity(goal));
    }
}
