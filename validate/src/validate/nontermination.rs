//! Proves that a run which exhausted a limit would never have terminated.

use imp_interp::{Engine, Executable, Input, Limit, Limits, reference};
use imp_ir::{Block, Const, Effects, Function, Module, Op, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use super::behaviour::Behaviour;

/// Maximum number of steps spent on cycle detection in one run.
const MAX_CYCLE_SEARCH_STEPS: u64 = 200_000;

/// Maximum work with which the reference interpreter repeats a run that does not terminate.
pub(super) const MAX_NONTERMINATING_REFERENCE_WORK: u64 = 20_000_000;

/// The effects of an instruction that may terminate a run, including undefined behaviour.
const EXIT_EFFECTS: Effects =
    Effects::MAY_TRAP.union(Effects::MAY_DIVERGE).union(Effects::MAY_BE_UNDEFINED);

/// The evidence that a run does not terminate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nontermination {
    /// A state repeats, which is a proof.
    RepeatedState,
    /// The run entered a block from which no exit is reachable, which is a proof.
    LoopWithoutExit,
    /// The run exhausted a limit of the final stage.
    ExhaustedLimit,
}

/// Returns a proof that `run`, of `module` on `input` under `limits`, is infinite, if one is found.
pub(super) fn prove_nontermination(
    module: &Module,
    input: &Input,
    run: &Behaviour,
    limits: &Limits,
) -> Option<Nontermination> {
    let limit = run.exhausted_limit()?;
    let prefix_limits = Limits {
        steps: limits.steps.min(MAX_CYCLE_SEARCH_STEPS),
        work: limits.work.min(MAX_NONTERMINATING_REFERENCE_WORK),
        ..*limits
    };
    if matches!(limit, Limit::Steps | Limit::Work)
        && reference::prove_nontermination(
            module,
            &input.args,
            &mut input.to_buffered_io(),
            &prefix_limits,
        )
    {
        return Some(Nontermination::RepeatedState);
    }

    let mut blocks = Vec::new();
    for (id, func) in &module.funcs {
        blocks.extend(find_blocks_without_exit(func).into_iter().map(|block| (id, block)));
    }
    if blocks.is_empty() {
        return None;
    }
    let executable = Executable::with_profiling(module, Engine::Fast);
    let is_entered_under = |limits: &Limits| {
        let (_, profile) = executable.profile(&input.args, &mut input.to_buffered_io(), limits);
        blocks.iter().any(|&(id, block)| profile.count(id, block) > 0)
    };
    // Such a loop is usually entered early, so a prefix of the run is tried first.
    let is_entered =
        is_entered_under(&prefix_limits) || (prefix_limits != *limits && is_entered_under(limits));
    if is_entered { Some(Nontermination::LoopWithoutExit) } else { None }
}

/// Returns the blocks of `func` from which no path leads to a return, a call or an instruction
/// that may trap. This is the complement of backward reachability from those exits.
fn find_blocks_without_exit(func: &Function) -> Vec<Block> {
    let mut predecessors: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    let mut worklist = Vec::new();
    let constant_conditions = find_constant_conditions(func);
    for &block in &func.layout {
        let terminator = &func[func.terminator(block)];
        let mut successors = func.successors(block);
        if let Op::Branch(_) = terminator.op {
            match constant_conditions.get(&terminator.args[0]) {
                Some(Some(true)) => successors = &successors[..1],
                Some(Some(false)) => successors = &successors[1..],
                _ => {}
            }
        }
        for &successor in successors {
            predecessors.entry(successor).or_default().push(block);
        }
        let may_exit = |&inst| func.effects(inst).intersects(EXIT_EFFECTS);
        if successors.is_empty() || func.body(block).iter().any(may_exit) {
            worklist.push(block);
        }
    }
    let mut reaches_exit = FxHashSet::default();
    while let Some(block) = worklist.pop() {
        if reaches_exit.insert(block) {
            worklist.extend(predecessors.remove(&block).unwrap_or_default());
        }
    }
    func.layout.iter().copied().filter(|block| !reaches_exit.contains(block)).collect()
}

/// Maps operands of `func` to their Boolean value, or to `None` if it is not constant. Bril has no
/// constant operands, so a variable counts if all its definitions copy the same constant.
fn find_constant_conditions(func: &Function) -> FxHashMap<Operand, Option<bool>> {
    let get_boolean = |operand| match func.constant_value(operand) {
        Some(&Const::Bool(value)) => Some(value),
        _ => None,
    };
    let mut values = FxHashMap::default();
    let block_params = func.layout.iter().flat_map(|&block| &func[block].params);
    for &param in func.params.iter().chain(block_params) {
        values.insert(Operand::Var(param), None);
    }
    for inst in func.insts() {
        let data = &func[inst];
        if let Some(dest) = data.dest {
            let value = if data.op == Op::Copy { get_boolean(data.args[0]) } else { None };
            let entry = values.entry(Operand::Var(dest)).or_insert(value);
            if *entry != value {
                *entry = None;
            }
        } else if let (Op::Branch(_), [condition @ Operand::Const(_)]) = (data.op, &data.args[..]) {
            values.insert(*condition, get_boolean(*condition));
        }
    }
    values
}
