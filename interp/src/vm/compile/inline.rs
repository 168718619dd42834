//! The inlining heuristic. [Lowering](super::lower) performs the inlining itself.

use cranelift_entity::SecondaryMap;
use imp_ir::{FuncId, Function, Module, Op};

/// Maximum size of an inlined function, in instructions and operands, including its callees.
const MAX_CALLEE_SIZE: usize = 200;

/// Maximum nesting depth of inlined calls.
const MAX_INLINE_DEPTH: u32 = 3;

/// The cost of inlining a function and, transitively, all of its callees.
#[derive(Clone, Copy)]
pub(super) struct InlineCost {
    pub size: usize,
    /// The maximum number of frames that a call to the function pushes, including its own.
    pub depth: u32,
}

/// `Some` for each function that can be inlined with no calls remaining.
pub(super) type InlineCosts = SecondaryMap<FuncId, Option<InlineCost>>;

/// Finds the inlinable functions of `module`, bottom-up from the leaf functions.
pub(super) fn compute_inline_costs(module: &Module) -> InlineCosts {
    let mut costs = InlineCosts::new();
    for _ in 0..MAX_INLINE_DEPTH {
        for (id, func) in &module.funcs {
            costs[id] = costs[id].or_else(|| compute_cost(func, &costs));
        }
    }
    costs
}

fn compute_cost(func: &Function, costs: &InlineCosts) -> Option<InlineCost> {
    // Lowering takes time proportional to the entity tables, which may include deleted code.
    if func.var_count() + func.block_count() > 2 * MAX_CALLEE_SIZE {
        return None;
    }
    let mut size = func.params.len();
    let mut depth = 1;
    for data in func.insts().map(|inst| &func[inst]) {
        size += 1 + data.args.len();
        if let Op::Call(callee) = data.op {
            let callee_cost = costs[callee]?;
            size += callee_cost.size;
            depth = depth.max(callee_cost.depth + 1);
        }
        let is_indirect_or_tail_call = data.op == Op::Apply || data.op.without_tail().is_some();
        if is_indirect_or_tail_call || size > MAX_CALLEE_SIZE || depth > MAX_INLINE_DEPTH {
            return None;
        }
    }
    Some(InlineCost { size, depth })
}

/// Returns the total size that may be inlined into `caller`. The budget keeps compile time linear.
pub(super) fn compute_budget(caller: &Function) -> usize {
    8 * MAX_CALLEE_SIZE + caller.inst_count()
}
