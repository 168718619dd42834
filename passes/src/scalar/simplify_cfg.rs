//! Control-flow graph simplification. Accepts SSA and non-SSA form.
//!
//! ```text
//! a: if true goto b else c
//! b: goto d                     =>    a: print(x)
//! c: print(0); goto d
//! d: print(x)
//! ```
//!
//! The pass folds a branch with only one possible target into a jump, bypasses forwarding blocks
//! (those that contain only a jump), removes unreachable blocks, and merges a basic block into its
//! single predecessor. Every execution runs the same instructions as before, minus some jumps. A
//! cycle of empty blocks remains an infinite loop.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_ir::{Block, Cfg, Form, Function, InstData, Op, Operand, Var};

use crate::{Change, Context};

/// Maximum number of arguments that an edge may gain by bypassing a block. Many edges may share
/// that block, and each would have to pass all of them.
const MAX_ADDED_ARGS: usize = 24;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let cfg = cx.cfg(func);
    let mut changed = func.form == Form::Ssa && bypass_phi_only_blocks(func, cx);
    // In postorder, the successors of a block are already simplified, so one step is enough.
    for &block in cfg.reverse_postorder().iter().rev() {
        changed |= bypass_empty_successors(func, block);
        changed |= fold_branch(func, block, cx);
    }
    let updated_cfg = changed.then(|| Cfg::new(func));
    let cfg = updated_cfg.as_ref().unwrap_or(cfg);
    changed |= func.remove_unreachable_blocks(cfg);
    changed |= merge_blocks(func, cfg);
    Change::Cfg.when(changed)
}

/// Whether `block` has parameters, and no instruction other than a jump or a return.
fn is_phi_only(func: &Function, cfg: &Cfg, block: Block) -> bool {
    if func[block].params.is_empty() || !func.body(block).is_empty() {
        return false;
    }
    match func[func.terminator(block)].op {
        // Preheaders and latches are preserved.
        Op::Jump(target) => !cfg.is_cycle_header(target),
        op => op == Op::Return,
    }
}

/// Bypasses each block that only forwards its parameters, to another block or to the caller, by
/// cloning its terminator into its predecessors. Returns whether there were any.
fn bypass_phi_only_blocks(func: &mut Function, cx: &Context) -> bool {
    let cfg = cx.cfg(func);
    let postorder = cfg.reverse_postorder().iter().rev().copied();
    let mut forwarders: Vec<Block> =
        postorder.filter(|&block| is_phi_only(func, cfg, block)).collect();
    if forwarders.is_empty() {
        return false;
    }
    // A block cannot be bypassed if a block that it dominates uses one of its parameters.
    func.update_use_lists();
    forwarders.retain(|&block| {
        let mut users = func[block].params.iter().flat_map(|&param| func.users(param));
        users.all(|user| user == func.terminator(block))
    });
    if forwarders.is_empty() {
        return false;
    }
    let chains = cx.chains(func);
    let mut changed = false;
    for &block in &forwarders {
        if func[func.terminator(block)].args.len() > func[block].params.len() + MAX_ADDED_ARGS {
            continue;
        }
        changed = true;
        for &predecessor in cfg.predecessors(block) {
            let InstData { op, ref args, span, .. } = func[func.terminator(block)];
            let args: Vec<Operand> = args
                .iter()
                .map(|&arg| chains.phi_translate(func, arg, predecessor, block))
                .collect();
            let jump = func.terminator(predecessor);
            func[jump] = InstData::new(op, None, &args, span);
        }
    }
    changed
}

/// Returns the jump of `block`, if it has no parameters and contains only a jump to another block.
#[inline]
fn get_forwarding_jump(func: &Function, block: Block) -> Option<&InstData> {
    let &[inst] = &func[block].insts[..] else { return None };
    match func[inst].op {
        Op::Jump(target) if target != block && func[block].params.is_empty() => Some(&func[inst]),
        _ => None,
    }
}

/// Retargets each edge from `block` to a forwarding block. Returns whether there were any.
fn bypass_empty_successors(func: &mut Function, block: Block) -> bool {
    let mut changed = false;
    let successor_count = func.successors(block).len();
    // A conditional branch cannot pass arguments.
    let max_arg_count = if successor_count == 1 { MAX_ADDED_ARGS } else { 0 };
    for index in 0..successor_count {
        let jump = get_forwarding_jump(func, func.successors(block)[index]);
        if jump.is_some_and(|jump| jump.args.len() <= max_arg_count) {
            func.bypass_successor(block, index);
            changed = true;
        }
    }
    changed
}

/// Replaces the branch of `block` with a jump if its condition is constant or its two targets are
/// equivalent. Returns whether it did.
fn fold_branch(func: &mut Function, block: Block, cx: &Context) -> bool {
    let branch = func.terminator(block);
    let Op::Branch([then_block, else_block]) = func[branch].op else { return false };
    let are_targets_equal = match (&func[then_block].insts[..], &func[else_block].insts[..]) {
        (&[a], &[b]) => func[a].op == func[b].op && func[a].args == func[b].args,
        _ => false,
    };
    if let Some(condition) = func.fold_constant_branch(block) {
        cx.emit_remark(func[branch].span, || {
            format!("folded this branch: its condition is always {condition}")
        });
    } else if then_block == else_block || are_targets_equal {
        func.set_jump(block, then_block);
    } else {
        return false;
    }
    bypass_empty_successors(func, block);
    true
}

/// Merges each block into its single predecessor, if that ends in a jump, whose arguments replace
/// the block's parameters. Returns whether any block was merged.
fn merge_blocks(func: &mut Function, cfg: &Cfg) -> bool {
    let mut merged = EntitySet::<Block>::new();
    // The parameters of the merged blocks, each with its argument.
    let mut args = SecondaryMap::<Var, Option<Operand>>::new();
    let mut has_params = false;
    for &block in cfg.reverse_postorder() {
        while !merged.contains(block)
            && let jump = &func[func.terminator(block)]
            && let Op::Jump(successor) = jump.op
            && cfg.predecessors(successor).len() == 1
        {
            for (&param, &arg) in func[successor].params.iter().zip(&jump.args) {
                // `arg` may be a parameter of a dominating block, which was merged earlier.
                args[param] = arg.var().and_then(|var| args[var]).or(Some(arg));
                has_params = true;
            }
            func.merge_successor(block);
            merged.insert(successor);
        }
    }
    func.layout.retain(|&block| !merged.contains(block));
    if has_params {
        func.replace_all_uses(|var| args[var]);
    }
    !merged.is_empty()
}
