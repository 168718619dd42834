//! Transformations of the instructions within basic blocks.

use imp_ir::{FuncId, Function, InstData, Op, Operand, Type, Var};
use rustc_hash::FxHashSet;

use super::candidate::{IrEdit, locate_inst};
use super::context::IrContext;
use crate::reduce::metrics::{is_simple_constant, list_simple_constants};
use crate::reduce::trace::InstRef;

/// Maximum number of other variables that are tried as a replacement for one operand.
const MAX_SUBSTITUTES: usize = 3;

/// Removes the slicing criteria of a function that is suspended at the first mismatch, except for
/// its active call. The function that prints the mismatch keeps all its code.
pub(super) fn isolate_mismatch_calls(cx: &IrContext) -> Vec<IrEdit> {
    let calls: FxHashSet<InstRef> = cx.trace.mismatch_calls.iter().copied().collect();
    let printing_func = cx.trace.first_mismatch.map(|print| print.func);
    let mut edits: Vec<IrEdit> = Vec::new();
    for func_id in cx.base.module.funcs.keys().filter(|&id| Some(id) != printing_func) {
        if calls.iter().any(|call| call.func == func_id) {
            let calls = calls.clone();
            edits.push(Box::new(move |candidate| {
                candidate.roots.retain(|root| root.func != func_id || calls.contains(root));
            }));
        }
    }
    edits
}

/// Removes one slicing criterion, so that a side effect or dead instruction is deleted unless its
/// result is used. Applying all these edits leaves the backward slice of the first mismatch.
pub(super) fn remove_slice_roots(cx: &IrContext) -> Vec<IrEdit> {
    let criteria: FxHashSet<&InstRef> =
        cx.trace.first_mismatch.iter().chain(&cx.trace.mismatch_calls).collect();
    let mut roots = Vec::new();
    for (inst_ref, _, data) in cx.iter_insts() {
        if cx.base.roots.contains(&inst_ref) && !criteria.contains(&inst_ref) {
            roots.push((inst_ref, data));
        }
    }
    // Output is least likely to be needed, followed by unexecuted code. Ties go last to first.
    roots.reverse();
    roots.sort_by_key(|&(inst_ref, data)| (!is_output(data), cx.trace.was_executed(inst_ref)));
    let mut edits: Vec<IrEdit> = Vec::new();
    for (root, _) in roots {
        edits.push(Box::new(move |candidate| {
            candidate.roots.remove(&root);
        }));
    }
    edits
}

fn is_output(data: &InstData) -> bool {
    matches!(data.op, Op::Print | Op::Write)
}

/// Deletes one operand of an output instruction: `print(a, b)` becomes `print(a)`.
pub(super) fn delete_print_operands(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (print, _, data) in cx.iter_insts() {
        if !is_output(data) || data.args.len() <= 1 {
            continue;
        }
        for &operand in &data.args {
            edits.push(Box::new(move |candidate| {
                let args = &mut candidate.inst_mut(print).args;
                if args.len() > 1
                    && let Some(index) = args.iter().rposition(|&arg| arg == operand)
                {
                    args.remove(index);
                }
            }));
        }
    }
    edits
}

/// Deletes one operand of an output instruction, and keeps its definitions as dead code.
pub(super) fn make_printed_value_dead(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (print, func, data) in cx.iter_insts().filter(|(.., data)| is_output(data)) {
        for &operand in &data.args {
            let definitions = list_definitions(print.func, func, &[operand]);
            edits.push(Box::new(move |candidate| {
                candidate.roots.extend(&definitions);
                candidate.inst_mut(print).args.retain(|arg| *arg != operand);
                if candidate.inst_mut(print).args.is_empty() {
                    candidate.delete_inst(print);
                }
            }));
        }
    }
    edits
}

/// Deletes an instruction, or makes a branch unconditional, and keeps the definitions of its
/// operands as dead code.
pub(super) fn make_operands_dead(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (user, func, data) in cx.iter_insts() {
        let op = data.op;
        let definitions = list_definitions(user.func, func, &data.args);
        if definitions.is_empty() || is_output(data) {
            continue;
        }
        edits.push(Box::new(move |candidate| {
            candidate.roots.extend(&definitions);
            match op {
                Op::Branch([target, _]) => candidate.replace_terminator(user, Op::Jump(target)),
                _ if op.is_terminator() => {}
                _ => candidate.delete_inst(user),
            }
        }));
    }
    edits
}

/// Returns the instructions of `func`, whose id is `func_id`, that assign one of `operands`.
fn list_definitions(func_id: FuncId, func: &Function, operands: &[Operand]) -> Vec<InstRef> {
    func.insts()
        .filter(|&inst| func[inst].dest.is_some_and(|dest| operands.contains(&dest.into())))
        .map(|inst| InstRef::new(func_id, inst))
        .collect()
}

/// Replaces an instruction with its result in the failing run, or with a simple constant if the
/// trace has no result for it.
pub(super) fn replace_with_traced_value(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, func, data) in cx.iter_insts() {
        let Some(dest) = data.dest else { continue };
        if is_constant_copy(func, data) {
            continue;
        }
        let traced = cx.trace.results.get(&inst_ref).cloned();
        let Some(value) = traced.or_else(|| list_simple_constants(func[dest].ty).pop()) else {
            continue;
        };
        edits.push(Box::new(move |candidate| {
            candidate.replace_with_constant(inst_ref, value.clone());
            candidate.roots.remove(&inst_ref);
        }));
    }
    edits
}

fn is_constant_copy(func: &Function, data: &InstData) -> bool {
    data.op == Op::Copy && data.args.first().is_some_and(|&arg| func.constant_value(arg).is_some())
}

/// Deletes an instruction. The uses of its result then read the variable's previous value.
pub(super) fn delete_insts(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, _, data) in cx.iter_insts() {
        if !data.op.is_terminator() && Some(inst_ref) != cx.trace.first_mismatch {
            edits.push(Box::new(move |candidate| candidate.delete_inst(inst_ref)));
        }
    }
    edits
}

/// Replaces an instruction with one of its operands. Given `x = a + b`, one edit deletes it and
/// renames `x` to `a` throughout the function, and another rewrites it to `x = a`.
pub(super) fn replace_with_operand(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, func, data) in cx.iter_insts() {
        let Some(dest) = data.dest else { continue };
        let mut sources: Vec<Var> = data.uses().collect();
        // A pointer that is loaded or returned from a call probably equals another local pointer.
        if func[dest].ty.element().is_some() && matches!(data.op, Op::Load | Op::Call(_)) {
            sources.extend(func.vars());
        }
        sources.retain(|&var| var != dest && func[var].ty == func[dest].ty);
        for source in sources {
            edits.push(Box::new(move |candidate| {
                candidate.delete_inst(inst_ref);
                rename_var(&mut candidate.module.funcs[inst_ref.func], dest, source);
            }));
            edits.push(Box::new(move |candidate| {
                candidate.inst_mut(inst_ref).replace(Op::Copy, &[source.into()]);
            }));
        }
    }
    edits
}

/// Replaces every definition and use of `old` in `func` with `new`.
fn rename_var(func: &mut Function, old: Var, new: Var) {
    func.edit_insts(|data| {
        if data.dest == Some(old) {
            data.dest = Some(new);
        }
        replace_uses(&mut data.args, old, new);
    });
}

fn replace_uses(args: &mut [Operand], old: Var, new: Var) {
    for arg in args {
        if arg.var() == Some(old) {
            *arg = new.into();
        }
    }
}

/// Prints a value immediately after its definition, and deletes the first output instruction that
/// differs. This moves the observation closer to the miscompiled value.
pub(super) fn print_intermediate_value(cx: &IrContext) -> Vec<IrEdit> {
    let Some(first_mismatch) = cx.trace.first_mismatch else { return Vec::new() };
    let mut edits: Vec<IrEdit> = Vec::new();
    for (definition, func, data) in cx.iter_insts() {
        let Some(dest) = data.dest else { continue };
        if !cx.trace.was_executed(definition) || !Type::SCALARS.contains(&func[dest].ty) {
            continue;
        }
        let print_data = InstData::new(Op::Print, None, &[dest.into()], data.span);
        edits.push(Box::new(move |candidate| {
            // At most one of these edits applies to a candidate.
            if !candidate.roots.contains(&first_mismatch) {
                return;
            }
            candidate.delete_inst(first_mismatch);
            let func = &mut candidate.module.funcs[definition.func];
            let print = func.create_inst(print_data.clone());
            if let Some((block_index, inst_index)) = locate_inst(func, definition.inst) {
                let block = func.layout[block_index];
                func[block].insts.insert(inst_index + 1, print);
            }
            candidate.roots.insert(InstRef::new(definition.func, print));
        }));
    }
    edits
}

/// Replaces an operand with another variable of its type, so that its definition may become dead.
pub(super) fn substitute_operands(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, func, data) in cx.iter_insts() {
        for (index, operand) in data.args.iter().enumerate() {
            let Some(old) = operand.var() else { continue };
            let substitutes = func.vars().filter(|&var| var != old && func[var].ty == func[old].ty);
            for new in substitutes.take(MAX_SUBSTITUTES) {
                edits.push(Box::new(move |candidate| {
                    let args = &mut candidate.inst_mut(inst_ref).args;
                    if args.get(index).is_some_and(|arg| arg.var() == Some(old)) {
                        replace_uses(args, old, new);
                    }
                }));
            }
        }
    }
    edits
}

/// Replaces a constant operand with a simple constant such as 0 or 1.
pub(super) fn simplify_constants(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, func, data) in cx.iter_insts() {
        for (index, &operand) in data.args.iter().enumerate() {
            let Some(old) = func.constant_value(operand) else { continue };
            if is_simple_constant(old) {
                continue;
            }
            for new in list_simple_constants(old.ty()) {
                edits.push(Box::new(move |candidate| {
                    let func = &mut candidate.module.funcs[inst_ref.func];
                    if func[inst_ref.inst].args[index] == operand {
                        func[inst_ref.inst].args[index] = func.constant(new.clone());
                    }
                }));
            }
        }
    }
    edits
}
