//! Transformations of functions, their signatures and their call sites.

use imp_ir::{Block, Const, FuncId, Function, InstData, Op, Operand, Type, Var};
use rustc_hash::FxHashMap;

use super::candidate::{IrCandidate, IrEdit, locate_inst};
use super::context::IrContext;
use crate::reduce::trace::InstRef;

/// Iterates over every direct call, with its callee.
fn iter_calls(cx: &IrContext) -> impl Iterator<Item = (InstRef, FuncId)> {
    cx.iter_insts().filter_map(|(inst_ref, _, data)| match data.op {
        Op::Call(callee) => Some((inst_ref, callee)),
        _ => None,
    })
}

/// Applies `update` to every direct call to `callee`.
fn update_calls(candidate: &mut IrCandidate, callee: FuncId, update: impl Fn(&mut InstData)) {
    for func in candidate.module.funcs.values_mut() {
        func.edit_insts(|data| {
            if data.op == Op::Call(callee) {
                update(data);
            }
        });
    }
}

/// Makes `value` the argument for `param`, a parameter of the function `main`.
fn bind_main_arg(candidate: &mut IrCandidate, main: FuncId, param: Var, value: Const) {
    let name = candidate.module.symbols.format_name(candidate.module.funcs[main][param].name);
    candidate.new_args.insert(0, (name, value));
}

/// Makes a callee the `main` function. It receives the traced arguments, and prints its return
/// value.
pub(super) fn promote_to_main(cx: &IrContext) -> Vec<IrEdit> {
    let mut traced_calls: Vec<(FuncId, Vec<Const>)> = Vec::new();
    for (call, callee) in iter_calls(cx) {
        if let Some(operands) = cx.trace.operands.get(&call)
            && let Some(args) = operands.iter().cloned().collect()
        {
            traced_calls.push((callee, args));
        }
    }
    traced_calls.dedup_by_key(|(callee, _)| *callee);
    let mut edits: Vec<IrEdit> = Vec::new();
    for (callee, args) in traced_calls {
        edits.push(Box::new(move |candidate| {
            let main = candidate.module.main().expect("a test case has a `main` function");
            let funcs = &mut candidate.module.funcs;
            (funcs[main].name, funcs[callee].name) = (funcs[callee].name, funcs[main].name);
            for (param, value) in funcs[callee].params.clone().into_iter().zip(&args) {
                bind_main_arg(candidate, callee, param, value.clone());
            }
            print_return_values(candidate, callee);
        }));
    }
    edits
}

/// Makes the function `func_id` void. If it returned a scalar, it prints that value instead.
fn print_return_values(candidate: &mut IrCandidate, func_id: FuncId) {
    let func = &mut candidate.module.funcs[func_id];
    let is_printable = func.return_type.take().is_some_and(|ty| Type::SCALARS.contains(&ty));
    for block in func.layout.clone() {
        let terminator = func.terminator(block);
        if func[terminator].op != Op::Return {
            continue;
        }
        let return_values = std::mem::take(&mut func[terminator].args);
        if is_printable {
            let span = func[terminator].span;
            let print = func.create_inst(InstData::new(Op::Print, None, &return_values, span));
            func.insert_before_terminator(block, print);
            candidate.roots.insert(InstRef::new(func_id, print));
        }
    }
}

/// Makes a function void, and deletes the destination of every call to it.
pub(super) fn delete_return_values(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (func_id, _) in cx.base.module.funcs.iter().filter(|(_, func)| func.return_type.is_some()) {
        edits.push(Box::new(move |candidate| {
            update_calls(candidate, func_id, |call| call.dest = None);
            let func = &mut candidate.module.funcs[func_id];
            func.return_type = None;
            func.edit_insts(|data| {
                if data.op == Op::Return {
                    data.args.clear();
                }
            });
        }));
    }
    edits
}

/// Deletes a parameter and the corresponding argument of every call. The result is valid only if
/// the parameter is unused.
pub(super) fn delete_params(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (func_id, func) in &cx.base.module.funcs {
        for &param in &func.params {
            edits.push(Box::new(move |candidate| {
                let params = &mut candidate.module.funcs[func_id].params;
                let Some(index) = params.iter().position(|&other| other == param) else { return };
                params.remove(index);
                update_calls(candidate, func_id, |call| {
                    call.args.remove(index);
                });
            }));
        }
    }
    edits
}

/// Replaces an instruction in `main` with a parameter that receives the traced result. Unlike a
/// constant, the parameter cannot be folded.
pub(super) fn replace_with_param(cx: &IrContext) -> Vec<IrEdit> {
    let main = cx.base.module.main();
    let mut edits: Vec<IrEdit> = Vec::new();
    for (inst_ref, _, data) in cx.iter_insts() {
        let is_constant = data.op == Op::Copy && data.uses().next().is_none();
        if Some(inst_ref.func) != main || is_constant {
            continue;
        }
        let Some(dest) = data.dest else { continue };
        let Some(value) = cx.trace.results.get(&inst_ref).cloned() else { continue };
        edits.push(Box::new(move |candidate| {
            candidate.delete_inst(inst_ref);
            let params = &mut candidate.module.funcs[inst_ref.func].params;
            if !params.contains(&dest) {
                params.push(dest);
            }
            bind_main_arg(candidate, inst_ref.func, dest, value.clone());
        }));
    }
    edits
}

/// Inlines a call, unless it is directly recursive.
pub(super) fn inline_calls(cx: &IrContext) -> Vec<IrEdit> {
    let mut edits: Vec<IrEdit> = Vec::new();
    for (call, callee) in iter_calls(cx) {
        if callee != call.func {
            edits.push(Box::new(move |candidate| inline_call(candidate, call, callee)));
        }
    }
    edits
}

/// Splits the block at `call`, and inserts a copy of the callee's blocks between the two halves.
fn inline_call(candidate: &mut IrCandidate, call: InstRef, callee_id: FuncId) {
    let callee = candidate.module.funcs[callee_id].clone();
    let caller = &mut candidate.module.funcs[call.func];
    let InstData { dest, args, span, .. } = caller[call.inst].clone();
    let Some((block_index, inst_index)) = locate_inst(caller, call.inst) else { return };
    let call_block = caller.layout[block_index];
    let map = CloneMap::new(&callee, caller);
    let continuation = caller.create_fresh_block(caller[call_block].name);
    caller[continuation].insts = caller[call_block].insts.drain(inst_index..).skip(1).collect();
    let new_blocks = callee.layout.iter().map(|block| map.blocks[block]).chain([continuation]);
    caller.layout.splice(block_index + 1..block_index + 1, new_blocks);

    for (param, arg) in callee.params.iter().zip(args) {
        caller
            .append_inst(call_block, InstData::new(Op::Copy, Some(map.vars[param]), &[arg], span));
    }
    let entry = map.blocks[&callee.entry()];
    caller.append_inst(call_block, InstData::new(Op::Jump(entry), None, &[], span));
    for &callee_block in &callee.layout {
        let block = map.blocks[&callee_block];
        for &inst in &callee[callee_block].insts {
            let mut data = map.clone_inst(&callee[inst], &callee, caller);
            if data.op == Op::Return {
                if dest.is_some() {
                    caller.append_inst(block, InstData::new(Op::Copy, dest, &data.args, span));
                }
                data.replace(Op::Jump(continuation), &[]);
            }
            let clone = caller.append_inst(block, data);
            if candidate.roots.contains(&InstRef::new(callee_id, inst)) {
                candidate.roots.insert(InstRef::new(call.func, clone));
            }
        }
    }
}

/// Maps the variables and blocks of a callee to their copies in the caller.
struct CloneMap {
    vars: FxHashMap<Var, Var>,
    blocks: FxHashMap<Block, Block>,
}

impl CloneMap {
    /// Creates a variable or an empty block in `caller` for each one in `callee`.
    fn new(callee: &Function, caller: &mut Function) -> CloneMap {
        let mut vars = FxHashMap::default();
        for var in callee.vars() {
            vars.insert(var, caller.add_fresh_var(callee[var].name, callee[var].ty));
        }
        let mut blocks = FxHashMap::default();
        for &block in &callee.layout {
            blocks.insert(block, caller.create_fresh_block(callee[block].name));
        }
        CloneMap { vars, blocks }
    }

    /// Returns a copy of `data`, an instruction of `callee`, that refers to entities of `caller`.
    fn clone_inst(&self, data: &InstData, callee: &Function, caller: &mut Function) -> InstData {
        let mut data = data.clone();
        data.dest = data.dest.map(|var| self.vars[&var]);
        for target in data.op.targets_mut() {
            *target = self.blocks[target];
        }
        for arg in &mut data.args {
            *arg = match *arg {
                Operand::Var(var) => self.vars[&var].into(),
                Operand::Const(constant) => caller.constant(callee[constant].clone()),
            };
        }
        data
    }
}
