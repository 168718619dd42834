//! Code hoisting: moves an expression that is very busy at a branch, because both arms compute it,
//! in front of the branch. Requires SSA form.
//!
//! ```text
//! if c goto yes else no                 x = a - b; if c goto yes else no
//! yes: x = a - b; print(x)        =>    yes: print(x)
//! no:  print(0); y = a - b              no:  print(0)
//!      print(y)                              print(x)
//! ```
//!
//! Every path executes the same operations as before, so only the code size changes. A pure
//! instruction can be hoisted from anywhere in the part of its arm that always executes. Any other
//! must be the first with a side effect in both arms, which keeps side effects in order. So two
//! identical arms are hoisted whole, and `simplify-cfg` then removes the branch.

use cranelift_entity::SecondaryMap;
use imp_analysis::is_same_expression;
use imp_ir::{Args, Block, Function, Inst, Op, Operand, Var};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{Change, Context};

/// Maximum number of instructions of an arm that are compared with those of the other at a time.
const WINDOW_SIZE: usize = 32;

/// Maximum number of blocks of an arm that are searched.
const MAX_ARM_BLOCKS: usize = 32;

/// An instruction that executes whenever its arm does.
#[derive(Clone, Copy)]
struct ArmInst {
    inst: Inst,
    block: Block,
    /// Whether it is in the first block of the arm.
    is_leading: bool,
}

/// The first instructions of an arm that have not been hoisted.
type Window = SmallVec<[ArmInst; WINDOW_SIZE]>;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let cfg = cx.cfg(func);
    let mut hoister = Hoister::default();
    let mut changed = false;
    // In postorder, an instruction can be hoisted out of several nested branches.
    for &block in cfg.reverse_postorder().iter().rev() {
        if let Op::Branch(targets) = func[func.terminator(block)].op
            && targets.iter().all(|&target| cfg.predecessors(target).len() == 1)
        {
            let arms = targets.map(|target| collect_arm(func, cx, target));
            changed |= hoister.hoist_arms(func, cx, block, arms);
        }
    }
    if !changed {
        return Change::None;
    }
    func.replace_all_uses(|var| hoister.replacements[var].map(|_| hoister.resolve(var.into())));
    Change::Instructions
}

/// Returns the instructions of the blocks that execute exactly when `first` does.
fn collect_arm(func: &Function, cx: &Context, first: Block) -> Vec<ArmInst> {
    let dominators = cx.dominators(func);
    let postdominators = cx.control_dependence(func).postdominators(first).take(MAX_ARM_BLOCKS);
    let blocks = postdominators.take_while(|&block| {
        dominators.dominates(first, block) && !cx.cfg(func).is_cycle_header(block)
    });
    let get_insts = |block| {
        func.body(block).iter().map(move |&inst| ArmInst {
            inst,
            block,
            is_leading: block == first,
        })
    };
    blocks.flat_map(get_insts).collect()
}

#[derive(Default)]
struct Hoister {
    /// For the result of each deleted duplicate, the result of the hoisted instruction.
    replacements: SecondaryMap<Var, Option<Var>>,
    /// The instructions that must still be removed from the arms of the current branch.
    removed_insts: FxHashSet<Inst>,
}

impl Hoister {
    /// Returns `operand` with all replacements applied.
    fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(replacement) = operand.var().and_then(|var| self.replacements[var]) {
            operand = replacement.into();
        }
        operand
    }

    /// Moves the instructions that occur in both `arms` to the end of `block`, and returns whether
    /// there were any. The windows are refilled after each match, so the time is linear.
    fn hoist_arms(
        &mut self,
        func: &mut Function,
        cx: &Context,
        block: Block,
        arms: [Vec<ArmInst>; 2],
    ) -> bool {
        let mut unseen_insts = arms.each_ref().map(|arm| arm.iter().copied());
        let mut windows = [Window::new(), Window::new()];
        loop {
            for (window, insts) in windows.iter_mut().zip(&mut unseen_insts) {
                window.extend(insts.take(WINDOW_SIZE - window.len()));
            }
            let removed_count = self.removed_insts.len();
            self.hoist_common_insts(func, cx, block, &mut windows);
            if self.removed_insts.len() == removed_count {
                break;
            }
        }
        let removed_insts = std::mem::take(&mut self.removed_insts);
        if removed_insts.is_empty() {
            return false;
        }
        for chunk in arms.iter().flat_map(|arm| arm.chunk_by(|a, b| a.block == b.block)) {
            func[chunk[0].block].insts.retain(|inst| !removed_insts.contains(inst));
        }
        true
    }

    /// Moves the instructions that occur in both `windows` from them to the end of `block`.
    fn hoist_common_insts(
        &mut self,
        func: &mut Function,
        cx: &Context,
        block: Block,
        windows: &mut [Window; 2],
    ) {
        let [then_window, else_window] = windows;
        let mut follows_side_effect = false;
        for candidate in std::mem::take(then_window) {
            let is_pure = cx.effects(func, candidate.inst).is_pure();
            let may_move = is_pure || (candidate.is_leading && !follows_side_effect);
            let Some(index) =
                self.find_duplicate(func, cx, candidate.inst, else_window).filter(|_| may_move)
            else {
                follows_side_effect |= !is_pure;
                then_window.push(candidate);
                continue;
            };
            let duplicate = else_window.remove(index);
            cx.emit_remark(func[candidate.inst].span, || {
                "hoisted this instruction: both arms of the branch execute it".into()
            });
            self.removed_insts.extend([candidate.inst, duplicate.inst]);
            func.insert_before_terminator(block, candidate.inst);
            if let Some(dest) = func[duplicate.inst].dest {
                self.replacements[dest] = func[candidate.inst].dest;
            }
        }
    }

    /// Returns the index of an instruction of `arm` that is equal to `inst` and can move to the
    /// start of the arm. The operands that both arms use are defined before the branch.
    fn find_duplicate(
        &self,
        func: &Function,
        cx: &Context,
        inst: Inst,
        arm: &[ArmInst],
    ) -> Option<usize> {
        let get_type = |inst: Inst| func[inst].dest.map(|dest| func[dest].ty);
        let resolve_args =
            |inst: Inst| -> Args { func[inst].args.iter().map(|&arg| self.resolve(arg)).collect() };
        let op = func[inst].op;
        let is_equal = |other: &ArmInst| {
            let other_op = func[other.inst].op;
            (other_op == op || other_op.swapped() == Some(op))
                && get_type(other.inst) == get_type(inst)
                && is_same_expression(
                    (op, &resolve_args(inst)),
                    (other_op, &resolve_args(other.inst)),
                )
        };
        if cx.effects(func, inst).is_pure() {
            return arm.iter().position(is_equal);
        }
        let index = arm.iter().position(|other| !cx.effects(func, other.inst).is_pure())?;
        (arm[index].is_leading && is_equal(&arm[index])).then_some(index)
    }
}
