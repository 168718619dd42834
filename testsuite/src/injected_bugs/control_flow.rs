//! Bugs in CFG simplification and in SSA destruction.

use imp_opt::ir::{Block, Cfg, Form, Function, Module, Op, Operand};

use super::peephole::{Cursor, append_copy, replace_uses};

/// Returns the threaded target of the jump that ends `block`, if its successor ends in a branch
/// whose condition `block` sets to a constant. It checks that the successor defines nothing that is
/// used elsewhere, but not that the successor is free of side effects.
fn find_threaded_target(func: &Function, block: Block) -> Option<Block> {
    let &[successor] = func.successors(block) else { return None };
    let branch = &func[func.terminator(successor)];
    let Op::Branch([then_block, else_block]) = branch.op else { return None };
    let condition_def = Cursor::at_terminator(func, block).find_local_def(branch.args[0])?;
    let condition = condition_def.as_constant()?.as_bool()?;

    let is_used_elsewhere = |var| {
        let other_insts = Cursor::iter_all(func).filter(|cursor| cursor.block != successor);
        other_insts
            .map(Cursor::data)
            .chain([branch])
            .any(|data| data.uses().any(|used| used == var))
    };
    if func.body(successor).iter().filter_map(|&inst| func[inst].dest).any(is_used_elsewhere) {
        return None;
    }
    Some(if condition { then_block } else { else_block })
}

pub fn thread_past_side_effect(module: &mut Module) {
    redirect_jumps(module, find_threaded_target);
}

/// Treats a block that only jumps to itself as empty, and falls through to the next block.
pub fn remove_empty_self_loop(module: &mut Module) {
    redirect_jumps(module, |func, block| {
        if !func.body(block).is_empty() || func.successors(block) != [block] {
            return None;
        }
        func.layout.iter().copied().skip_while(|&other| other != block).nth(1)
    });
}

/// Replaces the terminator of each block for which `find_target` returns a target with a jump.
fn redirect_jumps(module: &mut Module, find_target: fn(&Function, Block) -> Option<Block>) {
    for func in module.funcs.values_mut() {
        for block in func.layout.clone() {
            if let Some(target) = find_target(func, block) {
                let terminator = func.terminator(block);
                func[terminator].replace(Op::Jump(target), &[]);
            }
        }
    }
}

/// Assumes that the first labelled block has no back edge, so that each parameter still has its
/// argument's value there.
pub fn ignore_back_edge_to_entry(module: &mut Module) {
    for func in module.funcs.values_mut() {
        let entry = func.entry();
        let (&[first_block], []) = (func.successors(entry), func.body(entry)) else { continue };
        for param in func.params.clone() {
            let argument = func.add_fresh_var(func[param].name, func[param].ty);
            append_copy(func, entry, argument, param.into());
            for inst in func[first_block].insts.clone() {
                replace_uses(&mut func[inst].args, param, argument.into());
                if func[inst].dest == Some(param) {
                    break;
                }
            }
        }
    }
}

/// Copies `source` to a new temporary at the end of `block`, and returns the temporary.
fn copy_to_temporary(func: &mut Function, block: Block, source: Operand) -> Operand {
    let temporary = func.add_temporary(func.type_of(source));
    append_copy(func, block, temporary, source);
    temporary.into()
}

/// Replaces block parameters with copies. For the jump that ends a block, `prepare_copies` returns
/// the block that receives the copies, and may replace their sources.
fn destruct_ssa(
    module: &mut Module,
    prepare_copies: fn(&mut Function, &Cfg, Block, &mut [Operand]) -> Block,
) {
    for func in module.funcs.values_mut() {
        let cfg = Cfg::new(func);
        for block in func.layout.clone() {
            let jump = func.terminator(block);
            let Op::Jump(target) = func[jump].op else { continue };
            let mut sources = std::mem::take(&mut func[jump].args);
            let copy_block = prepare_copies(func, &cfg, block, &mut sources);
            for (param, source) in func[target].params.clone().into_iter().zip(sources) {
                append_copy(func, copy_block, param, source);
            }
        }
        for block in func.layout.clone() {
            func[block].params.clear();
        }
        func.form = Form::NonSsa;
    }
}

/// The swap problem: emits a parallel copy as a sequence, without temporaries.
pub fn emit_sequential_copies(module: &mut Module) {
    destruct_ssa(module, |_, _, block, _| block);
}

/// The lost-copy problem: emits the copies of a split back edge before the latch's branch.
pub fn emit_copies_before_branch(module: &mut Module) {
    destruct_ssa(module, |func, cfg, block, sources| {
        let is_back_edge = cfg.rpo_index(func.successors(block)[0]) < cfg.rpo_index(block);
        let copy_block = match *cfg.predecessors(block) {
            [latch] if is_back_edge && func.body(block).is_empty() => latch,
            _ => block,
        };
        let terminator = func.terminator(copy_block);
        if let Op::Branch(_) = func[terminator].op {
            func[terminator].args[0] =
                copy_to_temporary(func, copy_block, func[terminator].args[0]);
        }
        for source in sources {
            *source = copy_to_temporary(func, copy_block, *source);
        }
        copy_block
    });
}
