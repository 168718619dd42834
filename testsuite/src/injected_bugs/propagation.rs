//! Bugs in constant propagation, copy propagation and dead-code elimination. Most come from a
//! reaching-definitions analysis that misses a path.

use std::collections::HashSet;

use imp_opt::ir::{Block, Cfg, Const, Function, Inst, Module, Op, Operand, Var};

use super::peephole::{Cursor, Expr, delete_insts, rewrite_insts};

/// The CFG edges that an analysis follows.
#[derive(Clone, Copy, PartialEq)]
enum Edges {
    All,
    Forward,
}

/// A definition of a variable. `None` is its implicit definition as a parameter.
type Definition<'f> = Option<Cursor<'f>>;

/// Returns the definitions of `var` that reach `start` along `edges`.
fn find_reaching_defs<'f>(
    start: Cursor<'f>,
    cfg: &Cfg,
    var: Var,
    edges: Edges,
) -> Vec<Definition<'f>> {
    let func = start.func;
    let mut defs = Vec::new();
    let mut visited = HashSet::new();
    let mut worklist = vec![start];
    while let Some(cursor) = worklist.pop() {
        let def = cursor.find_local_def(var.into());
        if def.is_some() || (cursor.block == func.entry() && func.params.contains(&var)) {
            defs.push(def);
            continue;
        }
        let is_followed = |source: Block| {
            edges == Edges::All || cfg.rpo_index(source) < cfg.rpo_index(cursor.block)
        };
        for &predecessor in cfg.predecessors(cursor.block) {
            if is_followed(predecessor) && visited.insert(predecessor) {
                worklist.push(Cursor::at_terminator(func, predecessor));
            }
        }
    }
    defs
}

/// Replaces each use of a variable with the constant that `find_value` returns for it.
fn propagate_constants(
    module: &mut Module,
    find_value: impl for<'f> Fn(Cursor<'f>, &Cfg, Var) -> Option<&'f Const>,
) {
    for func in module.funcs.values_mut() {
        let cfg = Cfg::new(func);
        let mut replacements = Vec::new();
        for cursor in Cursor::iter_all(func).filter(|cursor| cfg.is_reachable(cursor.block)) {
            for (index, arg) in cursor.data().args.iter().enumerate() {
                if let Some(value) = arg.var().and_then(|var| find_value(cursor, &cfg, var)) {
                    replacements.push((cursor.inst(), index, value.clone()));
                }
            }
        }
        for (inst, index, value) in replacements {
            func[inst].args[index] = func.constant(value);
        }
    }
}

/// Returns the constant that all of `defs` assign, if there is one.
fn meet_constants<'f>(defs: impl IntoIterator<Item = Definition<'f>>) -> Option<&'f Const> {
    let mut values = defs.into_iter().map(|def| def?.as_constant());
    let first = values.next()??;
    values.all(|value| value == Some(first)).then_some(first)
}

/// Takes the meet of different constants, outside a loop, to be the first of them.
pub fn keep_constant_across_join(module: &mut Module) {
    propagate_constants(module, |cursor, cfg, var| {
        let defs = find_reaching_defs(cursor, cfg, var, Edges::All);
        let are_constant = defs.iter().all(|def| def.and_then(Cursor::as_constant).is_some());
        let are_forward = find_reaching_defs(cursor, cfg, var, Edges::Forward).len() == defs.len();
        if are_constant && are_forward { meet_constants(defs.into_iter().take(1)) } else { None }
    });
}

pub fn propagate_ignoring_back_edges(module: &mut Module) {
    propagate_constants(module, |cursor, cfg, var| {
        meet_constants(find_reaching_defs(cursor, cfg, var, Edges::Forward))
    });
}

pub fn propagate_ignoring_parameters(module: &mut Module) {
    propagate_constants(module, |cursor, cfg, var| {
        let defs = find_reaching_defs(cursor, cfg, var, Edges::All);
        meet_constants(defs.into_iter().filter(Option::is_some))
    });
}

pub fn propagate_stale_copy(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let op = cursor.data().op;
        if op.is_terminator() {
            return None;
        }
        let find_source = |&arg: &Operand| {
            let def = cursor.find_local_def(arg).map(Cursor::data);
            let copy = def.filter(|data| data.op == Op::Copy);
            Expr::Use(copy.and_then(|copy| copy.uses().next()).map_or(arg, Operand::Var))
        };
        Some(Expr::Apply(op, cursor.data().args.iter().map(find_source).collect()))
    });
}

pub fn forward_global_across_call(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let Op::GetGlobal(global) = cursor.data().op else { return None };
        let is_access = |op| op == Op::GetGlobal(global) || op == Op::SetGlobal(global);
        let access = cursor.iter_preceding().find(|earlier| is_access(earlier.data().op))?;
        let value = access.data().dest.map_or_else(|| access.data().args[0], Operand::Var);
        let is_unchanged = cursor.find_local_def(value).is_none_or(|def| def.index <= access.index);
        is_unchanged.then_some(Expr::Use(value))
    });
}

/// Returns the definitions of `func` that reach a use along `edges`.
fn find_live_defs(func: &Function, edges: Edges) -> HashSet<Inst> {
    let cfg = Cfg::new(func);
    let mut live = HashSet::new();
    for cursor in Cursor::iter_all(func).filter(|cursor| cfg.is_reachable(cursor.block)) {
        for var in cursor.data().uses() {
            let defs = find_reaching_defs(cursor, &cfg, var, edges);
            live.extend(defs.into_iter().flatten().map(Cursor::inst));
        }
    }
    live
}

/// Deletes the definitions that reach no use along `edges`, if `is_removable` holds for them.
fn delete_dead_defs(module: &mut Module, edges: Edges, is_removable: fn(Op) -> bool) {
    let live_by_function: Vec<_> =
        module.funcs.values().map(|func| (func.name, find_live_defs(func, edges))).collect();
    delete_insts(module, |cursor| {
        let is_live = live_by_function
            .iter()
            .any(|(name, live)| *name == cursor.func.name && live.contains(&cursor.inst()));
        cursor.data().dest.is_some() && is_removable(cursor.data().op) && !is_live
    });
}

pub fn delete_unused_call(module: &mut Module) {
    delete_dead_defs(module, Edges::All, |op| matches!(op, Op::Call(_)));
}

pub fn delete_unused_division(module: &mut Module) {
    delete_dead_defs(module, Edges::All, |op| op == Op::Div);
}

pub fn delete_unused_index(module: &mut Module) {
    delete_dead_defs(module, Edges::All, |op| op == Op::Index);
}

pub fn delete_loop_carried_def(module: &mut Module) {
    delete_dead_defs(module, Edges::Forward, |op| op.effects().is_pure());
}
