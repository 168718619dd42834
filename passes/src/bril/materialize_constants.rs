//! Constant materialisation and hoisting: moves constant operands into variables. In Bril, an
//! operand cannot be a constant, and defining one costs an instruction. Accepts SSA and non-SSA
//! form.
//!
//! ```text
//! a: goto loop                     a: %1 = 1; goto loop
//! loop: i = i + 1; ...       =>    loop: i = i + %1; ...
//! ```
//!
//! Every use must be dominated by a definition. The placement with the lowest total block frequency
//! is found by bottom-up dynamic programming on the dominator tree: a block either defines the
//! constant for its whole subtree, or leaves that to its children. So constants are hoisted out of
//! loops, but not onto paths that do not use them. Under `<no-growth>`, each is defined only once.
//!
//! A constant that has no literal is computed from constants that do.

use cranelift_entity::{EntityRef, SecondaryMap};
use imp_analysis::{AnalysisCache, estimate_block_frequencies};
use imp_ir::{
    Block, Cfg, Const, ConstId, CsrMap, Dominators, Function, InstData, Loops, Op, Operand, Span,
    Type, Var,
};
use rustc_hash::FxHashMap;

use crate::{Change, Context};

/// Tolerance for rounding errors when costs are compared, so that a tie results in fewer
/// definitions.
const COST_TOLERANCE: f64 = 1.001;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let use_blocks = collect_use_blocks(func, cx.analyses, cx.allows_growth);
    if use_blocks.is_empty() {
        return Change::Cfg.when(func.remove_unreachable_blocks(cx.cfg(func)));
    }
    // Give every loop a preheader to hoist into. `simplify-cfg` removes those that stay empty.
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    func.remove_unreachable_blocks(cfg);
    let old_block_count = func.block_count();
    for loop_id in loops.inner_first() {
        func.ensure_preheader(cfg, loops, loop_id);
    }
    if func.block_count() == old_block_count {
        materialize_constants(func, cx.analyses, &use_blocks, cx.allows_growth);
    } else {
        let analyses = AnalysisCache::default();
        let use_blocks = collect_use_blocks(func, &analyses, cx.allows_growth);
        materialize_constants(func, &analyses, &use_blocks, cx.allows_growth);
    }
    Change::Cfg
}

/// Defines each constant of `use_blocks` in the cheapest blocks, and replaces its uses.
fn materialize_constants(
    func: &mut Function,
    analyses: &AnalysisCache,
    use_blocks: &[(ConstId, Block)],
    allows_growth: bool,
) {
    let (cfg, dominators, loops) =
        (analyses.cfg(func), analyses.dominators(func), analyses.loops(func));
    let mut max_use_depths = SecondaryMap::<ConstId, usize>::new();
    for &(id, block) in use_blocks {
        max_use_depths[id] = max_use_depths[id].max(loops.depth(block));
    }
    let use_blocks = CsrMap::new(func.const_count(), use_blocks);
    let mut solver = PlacementSolver {
        dominators,
        loops,
        frequencies: estimate_block_frequencies(func, cfg, loops),
        allows_growth,
        placement: Vec::new(),
        stack: Vec::new(),
    };
    let mut placements = Vec::new();
    for id in (0..func.const_count()).map(ConstId::new) {
        placements.extend(solver.place_constant(&use_blocks[id]).map(|block| (block, id)));
    }

    let constants_by_block = CsrMap::new(func.block_count(), &placements);
    let mut materializer = ConstantMaterializer {
        dominators,
        loops,
        max_use_depths,
        definitions: SecondaryMap::with_capacity(func.const_count()),
    };
    for &block in dominators.preorder() {
        materializer.rewrite_block(func, block, &constants_by_block[block]);
    }
}

/// Whether `constant` round-trips as a JSON number, boolean or string, through a parser that reads
/// every number as a double.
fn has_literal(constant: &Const) -> bool {
    match *constant {
        Const::I64(value) => value as f64 as i128 == i128::from(value),
        Const::F64(bits) => f64::from_bits(bits).is_finite(),
        Const::Null(Type::Ptr(_)) => false,
        _ => true,
    }
}

/// Whether `constant` must be in a variable to be an operand of `op`. A copy can have a literal
/// operand, and so can a jump, whose arguments become copies.
pub(super) fn needs_materialization(op: Op, constant: &Const) -> bool {
    constant.ty() != Type::Text && !(matches!(op, Op::Copy | Op::Jump(_)) && has_literal(constant))
}

/// Returns each constant paired with each block that needs it in a variable, in dominator-tree
/// preorder.
fn collect_use_blocks(
    func: &Function,
    analyses: &AnalysisCache,
    allows_growth: bool,
) -> Vec<(ConstId, Block)> {
    let (cfg, dominators) = (analyses.cfg(func), analyses.dominators(func));
    let edge_counts =
        if allows_growth { FxHashMap::default() } else { count_constant_edges(func, cfg) };
    let is_shared_jump_arg = |op, index, id| matches!(op, Op::Jump(join) if edge_counts.get(&(join, index, id)) > Some(&1));
    let mut use_blocks = Vec::new();
    let mut last_use_block = vec![None; func.const_count()];
    for &block in dominators.preorder() {
        for data in func[block].insts.iter().map(|&inst| &func[inst]) {
            for (index, &arg) in data.args.iter().enumerate() {
                if let Operand::Const(id) = arg
                    && (needs_materialization(data.op, &func[id])
                        || is_shared_jump_arg(data.op, index, id))
                    && last_use_block[id.index()] != Some(block)
                {
                    last_use_block[id.index()] = Some(block);
                    use_blocks.push((id, block));
                }
            }
        }
    }
    use_blocks
}

/// Returns how many edges pass each constant to each parameter of a join block. With several, one
/// variable can be coalesced with the parameter, instead of a copy on each edge.
fn count_constant_edges(func: &Function, cfg: &Cfg) -> FxHashMap<(Block, usize, ConstId), usize> {
    let mut edge_counts = FxHashMap::default();
    for &block in cfg.reverse_postorder() {
        let InstData { op: Op::Jump(join), ref args, .. } = func[func.terminator(block)] else {
            continue;
        };
        for (index, &arg) in args.iter().enumerate() {
            if let Operand::Const(id) = arg
                && !cfg.is_cycle_header(join)
            {
                *edge_counts.entry((join, index, id)).or_default() += 1;
            }
        }
    }
    edge_counts
}

struct PlacementSolver<'a> {
    dominators: &'a Dominators,
    loops: &'a Loops,
    frequencies: SecondaryMap<Block, f64>,
    /// If `false`, each constant is defined once.
    allows_growth: bool,
    /// The blocks selected so far for the current constant. Those of each subtree on the stack are
    /// contiguous, in stack order.
    placement: Vec<Block>,
    /// Empty between constants, and kept for its allocation.
    stack: Vec<Subtree>,
}

/// A dominator subtree, rooted at a use or at the common dominator of several uses, with the best
/// placement found so far for its descendants.
#[derive(Clone, Copy)]
struct Subtree {
    root: Block,
    cost: f64,
    /// The index in [`PlacementSolver::placement`] at which that placement starts.
    placement_start: usize,
}

impl PlacementSolver<'_> {
    /// Returns the blocks in which to define a constant. `use_blocks` must be in preorder. Only
    /// they and their common dominators are visited.
    fn place_constant(&mut self, use_blocks: &[Block]) -> impl Iterator<Item = Block> + '_ {
        let mut stack = std::mem::take(&mut self.stack);
        for &block in use_blocks {
            if let Some(top) = stack.last() {
                let ancestor = self.dominators.common_dominator(top.root, block);
                self.finish_descendants(&mut stack, ancestor);
            }
            // A block with a use cannot leave the definition to its children.
            stack.push(Subtree {
                root: block,
                cost: f64::INFINITY,
                placement_start: self.placement.len(),
            });
        }
        if let Some(&Subtree { root, .. }) = stack.first() {
            self.finish_descendants(&mut stack, root);
            self.finish_subtree(stack[0], None);
        }
        stack.clear();
        self.stack = stack;
        self.placement.drain(..)
    }

    /// Pops and finishes the subtrees below `ancestor`, leaving the subtree of `ancestor` on top of
    /// `stack`.
    fn finish_descendants(&mut self, stack: &mut Vec<Subtree>, ancestor: Block) {
        while let Some(child) = stack.pop_if(|child| child.root != ancestor) {
            if stack.last().is_none_or(|top| !self.dominators.dominates(ancestor, top.root)) {
                stack.push(Subtree {
                    root: ancestor,
                    cost: 0.0,
                    placement_start: child.placement_start,
                });
            }
            let parent =
                stack.last_mut().expect("`ancestor` or one of its descendants is on the stack");
            parent.cost += self.finish_subtree(child, Some(parent.root));
        }
    }

    /// Replaces the placement of `subtree` with a single definition, unless that costs more. The
    /// candidates are its root and the preheaders of the enclosing loops below `parent`. Returns
    /// the resulting cost.
    fn finish_subtree(&mut self, subtree: Subtree, parent: Option<Block>) -> f64 {
        let PlacementSolver { dominators, loops, .. } = *self;
        let preheaders =
            std::iter::successors(loops.innermost(subtree.root), |&inner| loops.parent(inner))
                .filter_map(|loop_id| dominators.idom(loops.header(loop_id)))
                .take_while(|&block| {
                    parent.is_none_or(|parent| dominators.depth(block) > dominators.depth(parent))
                });
        let mut coldest = subtree.root;
        for preheader in preheaders {
            if self.frequencies[preheader] < self.frequencies[coldest] {
                coldest = preheader;
            }
        }
        if self.allows_growth && self.frequencies[coldest] > subtree.cost * COST_TOLERANCE {
            return subtree.cost;
        }
        self.placement.truncate(subtree.placement_start);
        self.placement.push(coldest);
        self.frequencies[coldest]
    }
}

/// Emits the definitions of constants. Blocks must be rewritten in dominator-tree preorder.
struct ConstantMaterializer<'a> {
    dominators: &'a Dominators,
    loops: &'a Loops,
    /// The greatest loop depth at which each constant is needed in a variable.
    max_use_depths: SecondaryMap<ConstId, usize>,
    /// The most recent definition of each constant, and its block.
    definitions: SecondaryMap<ConstId, Option<(Var, Block)>>,
}

impl ConstantMaterializer<'_> {
    /// Defines `constants` in `block`, each as late as possible, and replaces constant
    /// operands with variables.
    fn rewrite_block(&mut self, func: &mut Function, block: Block, constants: &[ConstId]) {
        let insts = std::mem::take(&mut func[block].insts);
        func[block].insts.reserve_exact(insts.len() + constants.len());
        for inst in insts {
            let InstData { op, span, .. } = func[inst];
            if op.is_terminator() {
                for &id in constants {
                    self.ensure_defined(func, block, id, span);
                }
            }
            for index in 0..func[inst].args.len() {
                let Operand::Const(id) = func[inst].args[index] else { continue };
                if needs_materialization(op, &func[id]) {
                    func[inst].args[index] = self.ensure_defined(func, block, id, span).into();
                } else if op != Op::Copy
                    && self.max_use_depths[id] <= self.loops.depth(block)
                    && let Some(var) = self.find_available(id, block)
                {
                    // A jump uses an available variable, because its copy may then be coalesced.
                    // One that is live in a loop would keep that loop's results from being
                    // coalesced.
                    func[inst].args[index] = var.into();
                }
            }
            func[block].insts.push(inst);
        }
    }

    fn find_available(&self, id: ConstId, block: Block) -> Option<Var> {
        let (var, defining_block) = self.definitions[id]?;
        self.dominators.dominates(defining_block, block).then_some(var)
    }

    /// Returns a variable that contains constant `id`, appending a definition to `block` if
    /// necessary.
    fn ensure_defined(
        &mut self,
        func: &mut Function,
        block: Block,
        id: ConstId,
        span: Span,
    ) -> Var {
        if let Some(var) = self.find_available(id, block) {
            return var;
        }
        let var = self.emit_constant(func, block, func[id].clone(), span);
        self.definitions[id] = Some((var, block));
        var
    }

    /// Appends to `block` the instructions that compute `constant` into a new variable, and returns
    /// it.
    fn emit_constant(
        &mut self,
        func: &mut Function,
        block: Block,
        constant: Const,
        span: Span,
    ) -> Var {
        if has_literal(&constant) {
            let dest = func.add_temporary(constant.ty());
            let literal = func.constant(constant);
            func.append_inst(block, InstData::new(Op::Copy, Some(dest), &[literal], span));
            return dest;
        }
        let (op, operands) = match constant {
            Const::I64(value) => {
                (Op::Add, vec![Const::I64(value >> 32 << 32), Const::I64(value & 0xffff_ffff)])
            }
            Const::F64(bits) => {
                let value = f64::from_bits(bits);
                let numerator = if value.is_nan() { 0.0 } else { value.signum() };
                (Op::FDiv, vec![Const::float(numerator), Const::float(0.0)])
            }
            _ => (Op::Alloc, vec![Const::I64(1)]),
        };
        let args: Vec<Operand> = operands
            .into_iter()
            .map(|operand| {
                let id = func.intern_constant(operand);
                self.ensure_defined(func, block, id, span).into()
            })
            .collect();
        let dest = func.add_temporary(constant.ty());
        func.append_inst(block, InstData::new(op, Some(dest), &args, span));
        if op == Op::Alloc {
            // A dangling pointer serves as a null pointer: neither can be dereferenced.
            func.append_inst(block, InstData::new(Op::Free, None, &[dest.into()], span));
        }
        dest
    }
}
