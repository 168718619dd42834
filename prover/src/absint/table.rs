//! Formats the invariants at the entry and exit of every block, for `imp-opt analyze`.

use cranelift_entity::SecondaryMap;
use imp_analysis::dataflow::Phase;
use imp_ir::{Block, FuncId, Module};

use super::budget::{Budget, PartitioningStrategy};
use super::contexts::{TracedVisit, solve_module};
use super::formatter::FactFormatter;
use super::preanalysis::ModuleInfo;
use super::{Domain, Options};

/// The maximum number of block visits that are traced for one function in one context.
const MAX_TRACED_VISITS: usize = 10_000;

/// The facts at the entry and at the exit of a block. `None` means that the point is unreachable.
pub type BlockFacts = [Option<Vec<String>>; 2];

/// One visit of the solver to a block.
#[derive(Clone, Debug)]
pub struct BlockVisit {
    /// The block.
    pub block: Block,
    /// Its new facts.
    pub facts: BlockFacts,
    /// Whether its exit state changed.
    pub changed: bool,
    /// The widening or narrowing that produced its entry state, in a domain that has intervals.
    pub extrapolation: Option<Extrapolation>,
}

/// One application of the widening or the narrowing operator, at a loop header.
#[derive(Clone, Debug)]
pub struct Extrapolation {
    /// Ascending for widening, and descending for narrowing.
    pub phase: Phase,
    /// Each variable whose bounds changed, with its previous interval, its incoming interval and
    /// the result, such as `[0, 0]`, `[0, 1]` and `[0, +∞]`.
    pub intervals: Vec<(String, [String; 3])>,
}

/// The formatted invariants of a module. Those of a function are joined over its calling contexts.
#[derive(Debug, Default)]
pub struct InvariantTable {
    /// The facts of each block of each function.
    pub block_facts: SecondaryMap<FuncId, SecondaryMap<Block, BlockFacts>>,
    /// The solver's iterations in each function, if tracing was requested.
    pub iterations: SecondaryMap<FuncId, Vec<Vec<BlockVisit>>>,
    /// Whether the budget was exceeded, which reduces precision.
    pub over_budget: bool,
}

/// Analyses `module`, partitioning only by live booleans and keeping facts about dead source
/// variables. If `trace` is set, the table also records the solver's iterations.
pub fn compute_invariant_table(module: &Module, options: &Options, trace: bool) -> InvariantTable {
    let module_info = ModuleInfo::new(module, true);
    let create_budget = || {
        let strategy = PartitioningStrategy::BOOLEANS_ONLY;
        Budget::new(options.domain, strategy, options.budget, module_info.inst_count())
            .with_widening(options.widening)
    };
    let budget = create_budget();
    let format_budget = create_budget();
    let max_traced_visits = if trace { MAX_TRACED_VISITS } else { 0 };
    let solutions =
        solve_module(&module_info, &budget, options.max_call_string_length, max_traced_visits);
    let mut table = InvariantTable::default();
    for info in module_info.functions() {
        let formatter = FactFormatter { info, budget: &format_budget };
        let solutions = &solutions[info.id];
        format_budget.increase_limit(info.func.inst_count());
        for &block in info.wto.order() {
            let entry =
                solutions.iter().flat_map(|solution| solution.block_states.before(block).states());
            let exit =
                solutions.iter().flat_map(|solution| solution.block_states.after(block).states());
            table.block_facts[info.id][block] =
                [formatter.format_join(entry), formatter.format_join(exit)];
        }
        for solution in solutions {
            for visits in solution.trace.chunk_by(|a, b| a.iteration == b.iteration) {
                let formatted_visits = visits.iter().map(|visit| format_visit(&formatter, visit));
                table.iterations[info.id].push(formatted_visits.collect());
            }
        }
    }
    table.over_budget = budget.has_lost_precision() || format_budget.has_lost_precision();
    table
}

fn format_visit(formatter: &FactFormatter, visit: &TracedVisit) -> BlockVisit {
    let has_intervals = matches!(formatter.budget.domain, Domain::Intervals | Domain::Relations);
    let operands = visit.operands.as_ref().filter(|_| has_intervals);
    BlockVisit {
        block: visit.block,
        facts: visit.states.each_ref().map(|state| formatter.format_join(state.states())),
        changed: visit.changed,
        extrapolation: operands.map(|[previous, incoming]| Extrapolation {
            phase: visit.phase,
            intervals: formatter.format_changed_intervals([previous, incoming, &visit.states[0]]),
        }),
    }
}
