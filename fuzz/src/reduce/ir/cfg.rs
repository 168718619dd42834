//! Transformations of the control-flow graph.

use imp_ir::{Block, Cfg, Function, Op};

use super::candidate::IrEdit;
use super::context::IrContext;
use crate::reduce::trace::InstRef;

/// Returns an edit that replaces `terminator` with a jump to `target`.
fn build_jump_edit(terminator: InstRef, target: Block) -> IrEdit {
    Box::new(move |candidate| candidate.replace_terminator(terminator, Op::Jump(target)))
}

/// Replaces a conditional branch with a jump to the target that it took last, or to its false
/// target if it never executed. Together these edits remove all loops and all unexecuted code.
pub(super) fn fold_branches_to_traced_target(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits = Vec::new();
    for (branch, _, data) in cx.iter_insts() {
        let Op::Branch([_, if_false]) = data.op else { continue };
        let target = cx.trace.last_targets.get(&branch).copied().unwrap_or(if_false);
        edits.push(build_jump_edit(branch, target));
    }
    edits
}

/// Replaces a conditional branch with a jump to either of its targets.
pub(super) fn fold_branches(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits = Vec::new();
    for (branch, _, data) in cx.iter_insts() {
        let Op::Branch(targets) = data.op else { continue };
        edits.extend(targets.map(|target| build_jump_edit(branch, target)));
    }
    edits
}

/// Redirects a jump to a conditional branch to the target that the branch took last. If the jump
/// is a back edge, the loop then exits after one iteration. A variant also folds the branch to
/// enter the loop unconditionally.
pub(super) fn break_back_edges(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (jump, func, data) in cx.iter_insts() {
        let Op::Jump(header) = data.op else { continue };
        let branch = InstRef::new(jump.func, func.terminator(header));
        let Some(&exit) = cx.trace.last_targets.get(&branch) else { continue };
        for &body in func.successors(header).iter().filter(|&&block| block != exit) {
            edits.push(Box::new(move |candidate| {
                candidate.replace_terminator(jump, Op::Jump(exit));
                candidate.replace_terminator(branch, Op::Jump(body));
            }));
        }
        edits.push(build_jump_edit(jump, exit));
    }
    edits
}

/// Replaces a jump or branch in a void function with a return.
pub(super) fn replace_with_return(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, func, data) in cx.iter_insts() {
        if func.return_type.is_none() && !data.op.targets().is_empty() {
            edits.push(Box::new(move |candidate| {
                candidate.replace_terminator(inst_ref, Op::Return);
            }));
        }
    }
    edits
}

/// Redirects the edges into a block that contains only a jump to the target of that jump.
pub(super) fn bypass_empty_blocks(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (func_id, func) in &cx.base.module.funcs {
        for &block in func.layout[1..].iter().filter(|&&block| func.body(block).is_empty()) {
            edits.push(Box::new(move |candidate| {
                bypass_block(&mut candidate.module.funcs[func_id], block);
            }));
        }
    }
    edits
}

fn bypass_block(func: &mut Function, block: Block) {
    let Op::Jump(successor) = func[func.terminator(block)].op else { return };
    func.edit_insts(|data| {
        for target in data.op.targets_mut() {
            if *target == block {
                *target = successor;
            }
        }
    });
}

/// Merges a block into its only predecessor, if that has no other successor.
pub(super) fn merge_blocks(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (func_id, func) in &cx.base.module.funcs {
        let cfg = Cfg::new(func);
        // In postorder, no earlier edit has merged `block` into its own predecessor.
        for &block in cfg.reverse_postorder().iter().rev() {
            let &[successor] = func.successors(block) else { continue };
            let edge_targets = func.layout.iter().flat_map(|&source| func.successors(source));
            if edge_targets.filter(|&&target| target == successor).count() > 1 {
                continue;
            }
            edits.push(Box::new(move |candidate| {
                let func = &mut candidate.module.funcs[func_id];
                let insts = std::mem::take(&mut func[successor].insts);
                func[block].insts.pop();
                func[block].insts.extend(insts);
                func.layout.retain(|&other| other != successor);
            }));
        }
    }
    edits
}

/// In Bril, omits a jump to the next block, or a `ret` without an operand at the end of a function.
pub(super) fn make_terminators_implicit(cx: &IrContext) -> Vec<IrEdit> {
    if !cx.base.format.is_bril() {
        return Vec::new();
    }
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, _, data) in cx.iter_insts() {
        if data.op.is_terminator() {
            edits.push(Box::new(move |candidate| candidate.inst_mut(inst_ref).implicit = true));
        }
    }
    edits
}
