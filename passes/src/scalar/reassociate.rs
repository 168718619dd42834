//! Reassociation of integer sums, products and pointer offsets. Requires SSA form.
//!
//! ```text
//! loop(j): t = j + 1                    loop(j): u = row + 1; v = ptradd(a, u)
//!          u = t + row            =>             p = ptradd(v, j)
//!          p = ptradd(a, u)
//! ```
//!
//! An expression tree whose interior nodes each have a single use is linearised into a list of
//! terms. The *rank* of a term is the depth of the innermost enclosing loop in which it varies. The
//! tree is rebuilt if terms cancel, if constants fold, or if several terms have a lower rank than
//! the root. Those loop-invariant terms are combined first, so that `licm` can hoist them.
//!
//! Both integer types are commutative rings, so every order computes the same result.
//! An ordered comparison is rearranged only if it tests the sign of a remainder.
//! Floating-point arithmetic is never reassociated.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::{Chains, Value};
use imp_ir::{Block, Const, Function, Inst, InstBuilder, Loops, Op, Operand, Var};
use smallvec::SmallVec;

use super::constant_folding::fold_constants;
use crate::{Change, Context};

/// Maximum number of terms that one tree is linearised into.
const MAX_TERMS: usize = 16;

/// A leaf of an expression tree.
#[derive(Clone, Copy)]
struct RankedTerm {
    operand: Operand,
    is_negated: bool,
    rank: usize,
}

impl RankedTerm {
    fn is_pointer(&self, func: &Function) -> bool {
        !func.type_of(self.operand).is_integer()
    }
}

type TermList = SmallVec<[RankedTerm; 8]>;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, chains) = (cx.cfg(func), cx.chains(func));
    func.update_use_lists();
    let mut linearizer = Linearizer {
        chains,
        loops: cx.loops(func),
        ranks: SecondaryMap::new(),
        interior_nodes: EntitySet::new(),
        dead_nodes: EntitySet::new(),
    };
    for &block in cfg.reverse_postorder() {
        linearizer.compute_ranks(func, block);
    }

    // Visit uses before definitions, so that each tree is found at its root.
    let mut new_terms = SecondaryMap::<Inst, Option<Box<TermList>>>::new();
    let mut changed_blocks = Vec::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        for inst_index in (0..func.body(block).len()).rev() {
            let inst = func[block].insts[inst_index];
            if let Some((op, args)) = linearizer.rearrange_remainder_comparison(func, inst) {
                func[inst].replace(op, &args);
                changed_blocks.push(block);
            } else if let Some(terms) = linearizer.plan_rewrite(func, block, inst) {
                new_terms[inst] = Some(Box::new(terms));
                changed_blocks.push(block);
            }
        }
    }
    changed_blocks.dedup();

    for &block in &changed_blocks {
        for inst in std::mem::take(&mut func[block].insts) {
            if linearizer.dead_nodes.contains(inst) {
                continue;
            }
            if let Some(terms) = new_terms[inst].take() {
                let span = func[inst].span;
                cx.emit_remark(span, || "reassociated this expression".into());
                rebuild_tree(&mut InstBuilder { func, block, span }, inst, &terms);
            }
            func[block].insts.push(inst);
        }
    }
    Change::Instructions.when(!changed_blocks.is_empty())
}

/// Whether `inst` is `==` or `!=` on integers. `a == b` is linearised as `a - b`, compared with
/// zero.
fn is_integer_equality(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].op, Op::Eq | Op::Ne) && func.type_of(func[inst].args[0]).is_integer()
}

fn is_reassociable(op: Op) -> bool {
    matches!(op, Op::Add | Op::Sub | Op::Mul | Op::PtrAdd)
}

/// Whether summing `terms` takes an extra instruction to negate the result.
fn needs_negation(terms: &[RankedTerm]) -> bool {
    !terms.is_empty() && terms.iter().all(|term| term.is_negated)
}

struct Linearizer<'a> {
    chains: &'a Chains,
    loops: &'a Loops,
    /// For each result of a reassociable instruction in a loop, its rank at its definition.
    ranks: SecondaryMap<Var, Option<usize>>,
    /// The interior nodes of all trees linearised so far.
    interior_nodes: EntitySet<Inst>,
    /// The interior nodes of the trees that will be rebuilt.
    dead_nodes: EntitySet<Inst>,
}

impl Linearizer<'_> {
    fn compute_ranks(&mut self, func: &Function, block: Block) {
        if self.loops.depth(block) == 0 {
            return;
        }
        for data in func.body(block).iter().map(|&inst| &func[inst]) {
            if is_reassociable(data.op)
                && let Some(dest) = data.dest
            {
                self.ranks[dest] =
                    data.args.iter().map(|&arg| self.get_rank(func, arg, block)).max();
            }
        }
    }

    /// Returns the rank of `operand` at a use in `use_block`.
    fn get_rank(&self, func: &Function, operand: Operand, use_block: Block) -> usize {
        let loops = self.loops;
        let defining_block = self.chains.defining_block(func, self.chains.value(operand));
        let mut enclosing_loops =
            std::iter::successors(loops.innermost(defining_block), |&inner| loops.parent(inner));
        let common_loop = enclosing_loops.find(|&loop_id| loops.contains(loop_id, use_block));
        let depth = common_loop.map_or(0, |loop_id| loops.depth(loops.header(loop_id)));
        operand.var().and_then(|var| self.ranks[var]).map_or(depth, |rank| rank.min(depth))
    }

    /// If `inst` tests the sign of `x - (x / d) * d`, which is how Bril programs write `x % d`,
    /// returns the same test as a comparison of the two terms. That subtraction cannot overflow.
    fn rearrange_remainder_comparison(
        &self,
        func: &Function,
        inst: Inst,
    ) -> Option<(Op, [Operand; 2])> {
        let (op, chains) = (func[inst].op, self.chains);
        let (Some(_), &[remainder, constant]) = (op.negated(), &func[inst].args[..]) else {
            return None;
        };
        let get_integer = |operand| func.constant_value(operand)?.as_i64();
        let constant = get_integer(constant)?;
        let (x, product) = chains.match_binary(func, Op::Sub, remainder)?;
        let (lhs, rhs) = chains.match_binary(func, Op::Mul, product)?;
        let (_, divisor) = [(lhs, rhs), (rhs, lhs)].into_iter().find(|&(quotient, divisor)| {
            chains.match_binary(func, Op::Div, quotient) == Some((x, divisor))
        })?;
        let new_op = match (op, constant) {
            (_, 0) => op,
            (Op::Eq, 1) if get_integer(divisor) == Some(2) => Op::Gt,
            _ => return None,
        };
        (chains.count_uses(func, chains.value(remainder)) == 1).then_some((new_op, [x, product]))
    }

    /// Returns the simplified terms of the tree at `root`, sorted by rank, if rebuilding the tree
    /// is profitable.
    fn plan_rewrite(&mut self, func: &mut Function, block: Block, root: Inst) -> Option<TermList> {
        let is_equality = is_integer_equality(func, root);
        if !(is_reassociable(func[root].op) || is_equality) || self.interior_nodes.contains(root) {
            return None;
        }
        let root_rank = func[root].args.iter().map(|&arg| self.get_rank(func, arg, block)).max()?;
        let (mut terms, interior_nodes) = self.linearize_tree(func, block, root, root_rank)?;
        self.interior_nodes.extend(interior_nodes.iter().copied());
        let original_count = terms.len();
        simplify_terms(func, func[root].op == Op::Mul, &mut terms);
        terms.sort_by_key(|term| (term.rank, term.operand.var().is_none()));

        let invariant_count = terms.partition_point(|term| term.rank < root_rank);
        let saved_insts = original_count - terms.len() + invariant_count.saturating_sub(1);
        let can_rebuild = match terms.iter().position(|term| term.is_pointer(func)) {
            // There is no pointer subtraction: offsets can only be added.
            Some(pointer_index) => {
                pointer_index < invariant_count && !needs_negation(&terms[invariant_count..])
            }
            None if is_equality => invariant_count > 1 && invariant_count < terms.len(),
            None => !needs_negation(&terms),
        };
        if saved_insts == 0 || !can_rebuild {
            return None;
        }
        self.dead_nodes.extend(interior_nodes);
        Some(terms)
    }

    /// Returns the leaves and the interior nodes of the tree at `root`, or `None` if it has no
    /// interior nodes.
    fn linearize_tree(
        &self,
        func: &Function,
        block: Block,
        root: Inst,
        root_rank: usize,
    ) -> Option<(TermList, SmallVec<[Inst; 8]>)> {
        let is_product = func[root].op == Op::Mul;
        let mut terms = TermList::new();
        let mut interior_nodes = SmallVec::<[Inst; 8]>::new();
        let mut worklist = SmallVec::<[_; 8]>::from_slice(&[(root, false)]);
        while let Some((inst, is_inst_negated)) = worklist.pop() {
            for (index, &operand) in func[inst].args.iter().enumerate() {
                let is_subtrahend =
                    matches!(func[inst].op, Op::Sub | Op::Eq | Op::Ne) && index == 1;
                let is_negated = is_inst_negated ^ is_subtrahend;
                let rank = self.get_rank(func, operand, block);
                match self.chains.value(operand) {
                    value @ Value::Inst(child)
                        if is_reassociable(func[child].op)
                            && (func[child].op == Op::Mul) == is_product
                            && self.chains.count_uses(func, value) == 1
                            && self.chains.defining_block(func, value) == block
                            && rank == root_rank
                            && interior_nodes.len() + 2 < MAX_TERMS =>
                    {
                        interior_nodes.push(child);
                        worklist.push((child, is_negated));
                    }
                    _ => terms.push(RankedTerm { operand, is_negated, rank }),
                }
            }
        }
        // If the base pointer varies in the loop, its offset is reassociated as a separate tree.
        let is_varying_pointer =
            |term: &RankedTerm| term.is_pointer(func) && term.rank == root_rank;
        if interior_nodes.is_empty() || terms.iter().any(is_varying_pointer) {
            return None;
        }
        Some((terms, interior_nodes))
    }
}

/// Folds the constants in `terms` into one, and removes each pair `x` and `-x`.
fn simplify_terms(func: &mut Function, is_product: bool, terms: &mut TermList) {
    'terms: for term in std::mem::take(terms) {
        for index in 0..terms.len() {
            let earlier = terms[index];
            let is_same_sign = earlier.is_negated == term.is_negated;
            if let (Operand::Const(lhs), Operand::Const(rhs)) = (earlier.operand, term.operand) {
                let additive_op = if is_same_sign { Op::Add } else { Op::Sub };
                let op = if is_product { Op::Mul } else { additive_op };
                if let Some(folded) = fold_constants(func, op, &[lhs, rhs]) {
                    terms[index].operand = Operand::Const(folded);
                    continue 'terms;
                }
            } else if earlier.operand == term.operand && !is_same_sign {
                terms.remove(index);
                continue 'terms;
            }
        }
        terms.push(term);
    }
}

/// Rewrites `root` to combine `terms`, which are sorted by rank, and emits the new interior nodes.
fn rebuild_tree(builder: &mut InstBuilder, root: Inst, terms: &[RankedTerm]) {
    let op = builder.func[root].op;
    let ty = builder.func.type_of(builder.func[root].args[1]);
    let zero = builder.func.constant(Const::zero(ty));
    let (pointers, mut integers): (TermList, TermList) =
        terms.iter().copied().partition(|term| term.is_pointer(builder.func));
    let max_rank = terms.last().map_or(0, |term| term.rank);
    let invariant_count = integers.partition_point(|term| term.rank < max_rank);
    let (invariant, varying) = integers.split_at_mut(invariant_count);
    match op {
        Op::PtrAdd => {
            let invariant_offset = emit_terms(builder, Op::Add, invariant, zero);
            let base = builder.emit(op, &[pointers[0].operand, invariant_offset]);
            let varying_offset = emit_terms(builder, Op::Add, varying, zero);
            builder.func[root].replace(op, &[base, varying_offset]);
        }
        Op::Eq | Op::Ne => {
            // One group moves to the other side and changes sign. Choose the one for which the
            // varying side needs no negation.
            let are_all_negated = varying.iter().all(|term| term.is_negated);
            let moved = if are_all_negated { &mut *varying } else { &mut *invariant };
            for term in moved {
                term.is_negated = !term.is_negated;
            }
            let rhs = emit_terms(builder, Op::Add, invariant, zero);
            let lhs = emit_terms(builder, Op::Add, varying, zero);
            builder.func[root].replace(op, &[lhs, rhs]);
        }
        _ => {
            let result = emit_terms(builder, op, &integers, zero);
            builder.func[root].replace(Op::Copy, &[result]);
        }
    }
}

/// Emits the product of `terms` if `op` is `Mul`, and their signed sum otherwise, from left to
/// right. The negation of a partial sum is deferred until a positive term absorbs it.
fn emit_terms(builder: &mut InstBuilder, op: Op, terms: &[RankedTerm], zero: Operand) -> Operand {
    let Some((first, rest)) = terms.split_first() else { return zero };
    let mut total = first.operand;
    let mut is_negated = first.is_negated;
    for term in rest {
        total = match (is_negated, term.is_negated) {
            _ if op == Op::Mul => builder.emit(op, &[total, term.operand]),
            (false, true) => builder.emit(Op::Sub, &[total, term.operand]),
            (true, false) => builder.emit(Op::Sub, &[term.operand, total]),
            _ => builder.emit(Op::Add, &[total, term.operand]),
        };
        is_negated &= term.is_negated;
    }
    if is_negated { builder.emit(Op::Sub, &[zero, total]) } else { total }
}
