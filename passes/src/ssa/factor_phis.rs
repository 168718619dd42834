//! Phi factoring: hoists an argument that many edges into a large join block share to their nearest
//! common dominator, to reduce the copies that SSA destruction inserts. Requires SSA form.
//!
//! ```text
//! top: if c goto a else b                top: goto fork(0, 0)
//!                                        fork(p, q): if c goto a else b
//! a: goto join(1, 0)               =>    a: goto join(1, q)
//! b: goto join(0, 1)                     b: goto join(p, 1)
//! ```
//!
//! If each arm of a long `else if` chain sets a different flag, every arm passes a constant for
//! every other flag, and each of those becomes a copy. The new parameter can be coalesced with the
//! join block's, so one copy replaces them all. `copy-prop` undoes this transformation.
//!
//! Nested branches have a tree of join blocks, in which each parameter is only passed on to the
//! next join. Such a tree counts as one phi, whose operands are its leaves.

use cranelift_entity::EntitySet;
use imp_analysis::Value;
use imp_ir::{Block, Function, Inst, InstData, Op, Operand, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{Change, Context};

/// Minimum parameter count of a join block that is factored. With fewer parameters there are few
/// copies, and they are cheaper on the less frequently executed edges.
const MIN_PARAMS: usize = 8;

/// Minimum number of edges that must share an argument, for the same reason.
const MIN_SHARING_EDGES: usize = 5;

/// An operand of a phi: a block, its jump, and the index of one of the jump's arguments.
type PhiOperand = (Block, Inst, usize);

/// An argument that many operands of the phi `param` share, and those operands.
struct SharedArg {
    /// The nearest common dominator of the operands.
    dominator: Block,
    param: Var,
    arg: Operand,
    operands: Vec<PhiOperand>,
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let cfg = cx.cfg(func);
    func.update_use_lists();
    let mut inner_params = EntitySet::new();
    let mut factorings = IndexMap::<Block, Vec<SharedArg>, FxBuildHasher>::default();
    // In postorder, each tree is found at its root.
    for &join in cfg.reverse_postorder().iter().rev() {
        if func[join].params.len() < MIN_PARAMS || cfg.is_cycle_header(join) {
            continue;
        }
        let idom = cx.dominators(func).idom(join).expect("the entry block has no parameters");
        let mut tree = PhiTree { func, cx, idom, inner_params: &mut inner_params };
        for shared in func[join].params.iter().flat_map(|&param| tree.find_shared_args(param)) {
            factorings.entry(shared.dominator).or_default().push(shared);
        }
    }
    for (&dominator, shared_args) in factorings.iter().rev() {
        apply_factoring(func, dominator, shared_args);
    }
    Change::Cfg.when(!factorings.is_empty())
}

/// Expands the phis of one join block into trees.
struct PhiTree<'a> {
    func: &'a Function,
    cx: &'a Context<'a>,
    /// The immediate dominator of the join block. It strictly dominates every phi of a tree.
    idom: Block,
    /// The parameters that are inner nodes of some tree.
    inner_params: &'a mut EntitySet<Var>,
}

impl PhiTree<'_> {
    /// Returns each argument that at least [`MIN_SHARING_EDGES`] leaves of the tree at `param` share.
    fn find_shared_args(&mut self, param: Var) -> Vec<SharedArg> {
        if self.inner_params.contains(param) {
            return Vec::new();
        }
        let leaves = self.collect_leaves(param);
        if leaves.len() < MIN_SHARING_EDGES {
            return Vec::new();
        }
        let dominators = self.cx.dominators(self.func);
        let mut groups = IndexMap::<Operand, SharedArg, FxBuildHasher>::default();
        for leaf @ (source, jump, index) in leaves {
            let arg = self.func[jump].args[index];
            let create_group = || SharedArg { dominator: source, param, arg, operands: Vec::new() };
            let group = groups.entry(arg).or_insert_with(create_group);
            group.dominator = dominators.common_dominator(group.dominator, source);
            group.operands.push(leaf);
        }
        groups.into_values().filter(|group| group.operands.len() >= MIN_SHARING_EDGES).collect()
    }

    fn collect_leaves(&mut self, root: Var) -> Vec<PhiOperand> {
        let PhiTree { func, cx, idom, .. } = *self;
        let (cfg, chains) = (cx.cfg(func), cx.chains(func));
        let mut leaves = Vec::new();
        let mut worklist = vec![chains.value(root.into())];
        while let Some(value @ Value::Phi(phi)) = worklist.pop() {
            let index = chains.param_index(phi);
            for &source in cfg.predecessors(chains.defining_block(func, value)) {
                let input = chains.incoming_value(func, phi, source);
                let block = chains.defining_block(func, input);
                if let Value::Phi(inner) = input
                    && func.count_uses(chains.phi_var(inner)) == 1
                    && cx.dominators(func).depth(block) > cx.dominators(func).depth(idom)
                    && !cfg.is_cycle_header(block)
                {
                    self.inner_params.insert(chains.phi_var(inner));
                    worklist.push(input);
                } else {
                    leaves.push((source, func.terminator(source), index));
                }
            }
        }
        leaves
    }
}

/// Moves the terminator of `dominator` into a new block that receives the shared arguments as
/// parameters, and makes the jumps pass those parameters.
fn apply_factoring(func: &mut Function, dominator: Block, shared_args: &[SharedArg]) {
    let fork = func.add_block(dominator);
    let terminator = func[dominator].insts.pop().expect("a block ends in a terminator");
    func[fork].insts.push(terminator);
    let args: Vec<_> = shared_args.iter().map(|shared| shared.arg).collect();
    func.append_inst(dominator, InstData::new(Op::Jump(fork), None, &args, func[terminator].span));
    for SharedArg { param, operands, .. } in shared_args {
        let fork_param = func.clone_var(*param);
        func[fork].params.push(fork_param);
        for &(_, jump, index) in operands {
            func[jump].args[index] = fork_param.into();
        }
    }
}
