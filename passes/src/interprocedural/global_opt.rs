//! Global-variable optimisation, as in LLVM's GlobalOpt: replaces globals with constants and local
//! variables. Requires SSA form, and does nothing if `main` can be re-entered.
//!
//! ```text
//! main: @size = 8; @n = 0; @f(); x = @n     =>    main: n = 0; @f(); x = n
//! f:    y = @size                                 f:    y = 8
//! ```
//!
//! - A global is a constant if it is never stored to, or if its only store writes a constant before
//!   any load can execute.
//! - A global that only `main` references becomes a local variable of `main`, unless that
//!   exceeds the limit on phis.
//! - The stores to a global that is never loaded are deleted.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_ir::{Const, Effects, FuncId, Function, Global, Inst, InstData, Module, Op, Var};

use super::find_non_reentrant_main;
use crate::manager::ModuleContext;
use crate::{Change, ssa};

#[derive(Clone, Default)]
struct GlobalUsage {
    is_loaded: bool,
    store_count: usize,
    is_used_outside_main: bool,
    /// The constant that `main` stores before any load can execute.
    initializer: Option<Const>,
}

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    if module_cx.module.globals.is_empty() {
        return false;
    }
    let Some(main) = find_non_reentrant_main(module_cx) else { return false };
    let usages = analyse_globals(module_cx.module, main);
    let mut changed = false;
    for id in module_cx.module.funcs.keys() {
        let change = rewrite_accesses(module_cx, id, &usages);
        module_cx.invalidate_function(id, change);
        changed |= change != Change::None;
    }
    changed
}

fn analyse_globals(module: &Module, main: FuncId) -> SecondaryMap<Global, GlobalUsage> {
    let mut usages = SecondaryMap::<Global, GlobalUsage>::new();
    // Initialisers are in the entry block of `main`, before the first call.
    let func = &module.funcs[main];
    for &inst in &func[func.entry()].insts {
        match func[inst].op {
            op if op.effects().contains(Effects::MAY_DIVERGE) => break,
            Op::GetGlobal(global) => usages[global].is_loaded = true,
            Op::SetGlobal(global) if !usages[global].is_loaded => {
                usages[global].initializer = func.constant_value(func[inst].args[0]).cloned();
            }
            _ => {}
        }
    }
    for (id, func) in &module.funcs {
        for inst in func.insts() {
            if let op @ (Op::GetGlobal(global) | Op::SetGlobal(global)) = func[inst].op {
                let usage = &mut usages[global];
                usage.is_used_outside_main |= id != main;
                usage.is_loaded |= op == Op::GetGlobal(global);
                usage.store_count += usize::from(op == Op::SetGlobal(global));
            }
        }
    }
    usages
}

/// Rewrites the loads and stores of globals in function `id`.
fn rewrite_accesses(
    module_cx: &mut ModuleContext,
    id: FuncId,
    usages: &SecondaryMap<Global, GlobalUsage>,
) -> Change {
    let mut change = Change::None;
    let mut local_accesses = Vec::new();
    for inst in module_cx.module.funcs[id].insts().collect::<Vec<_>>() {
        let func = &mut module_cx.module.funcs[id];
        let (Op::GetGlobal(global) | Op::SetGlobal(global)) = func[inst].op else { continue };
        let data = module_cx.module.globals[global];
        let usage = &usages[global];
        let span = func[inst].span;
        let constant = match usage.store_count {
            0 => Some(Const::zero(data.ty)),
            1 => usage.initializer.clone(),
            _ => None,
        };
        let outcome = if let (Some(constant), Some(_)) = (&constant, func[inst].dest) {
            let constant = func.constant(constant.clone());
            func[inst].replace(Op::Copy, &[constant]);
            "is a constant"
        } else if constant.is_some() || !usage.is_loaded {
            func.replace_with_nop(inst);
            "has no remaining loads: removed this store"
        } else {
            if !usage.is_used_outside_main {
                local_accesses.push((inst, global));
            }
            continue;
        };
        change = Change::Instructions;
        module_cx.emit_remark(span, |module| {
            format!("`{}` {outcome}", module.symbols.format_name(data.name))
        });
    }
    if !local_accesses.is_empty() && !module_cx.function_states[id].has_reached_phi_limit {
        change |= localize_globals(module_cx, id, &local_accesses);
    }
    change
}

/// Turns the globals of `accesses`, which are all their loads and stores, into local variables of
/// function `id`. Those whose phis exceed the limit remain globals.
fn localize_globals(
    module_cx: &mut ModuleContext,
    id: FuncId,
    accesses: &[(Inst, Global)],
) -> Change {
    let Module { funcs, globals, .. } = &mut *module_cx.module;
    let func = &mut funcs[id];
    let mut locals = SecondaryMap::<Global, Option<Var>>::new();
    let mut initializers = Vec::new();
    let mut rewrites = Vec::new();
    for &(inst, global) in accesses {
        let local = *locals[global].get_or_insert_with(|| {
            let local = func.add_fresh_var(globals[global].name, globals[global].ty);
            let zero = func.constant(Const::zero(globals[global].ty));
            initializers.push(func.create_copy(local, zero, func[inst].span));
            local
        });
        rewrites.push(RewrittenAccess { inst, local, original: func[inst].clone() });
        // A load becomes `dest = local`, and a store becomes `local = value`.
        let source = func[inst].args.first().copied().unwrap_or(local.into());
        func[inst].dest.get_or_insert(local);
        func[inst].replace(Op::Copy, &[source]);
    }
    let entry = func.entry();
    func[entry].insts.insert_many(0, initializers);
    let unplaced_vars = ssa::try_repair_ssa(func).err().unwrap_or_default();
    if !unplaced_vars.is_empty() {
        restore_accesses(func, &rewrites, &unplaced_vars);
        ssa::repair_ssa(func);
        module_cx.function_states[id].has_reached_phi_limit = true;
        module_cx.has_reached_phi_limit = true;
    }
    for (rewrite, &(_, global)) in rewrites.iter().zip(accesses) {
        let outcome = if unplaced_vars.contains(rewrite.local) {
            "remains a global: a local variable would exceed the limit on phis"
        } else {
            "is now a local variable of `main`"
        };
        module_cx.emit_remark(rewrite.original.span, |module| {
            format!("`{}` {outcome}", module.symbols.format_name(module.globals[global].name))
        });
    }
    Change::Cfg
}

/// A load or store of a global that has become a copy from or to `local`.
struct RewrittenAccess {
    inst: Inst,
    local: Var,
    original: InstData,
}

/// Undoes the `rewrites` of the variables in `locals`, and deletes their initialisers.
fn restore_accesses(func: &mut Function, rewrites: &[RewrittenAccess], locals: &EntitySet<Var>) {
    for rewrite in rewrites.iter().filter(|rewrite| locals.contains(rewrite.local)) {
        func[rewrite.inst] = rewrite.original.clone();
    }
    let entry = func.entry();
    let mut insts = std::mem::take(&mut func[entry].insts);
    insts.retain(|inst| !func[*inst].dest.is_some_and(|dest| locals.contains(dest)));
    func[entry].insts = insts;
}
