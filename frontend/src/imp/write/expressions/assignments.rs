//! Expands the operations that IMP writes as assignments, once the variables are final.
//!
//! | Statement | Becomes |
//! |---|---|
//! | `x := x` | Nothing |
//! | `r := with(r, f: e)` | `r.f := e` |
//! | `s := with(r, f: e)` | `s := r; s.f := e` |
//! | `setindex(a, i, e)`, `setglobal(e)` | `a[i] := e`, `g := e` |
//! | An exit of `main` with the values of the results | An assignment to each result |

use imp_ir::{Const, Function, Global, Op, Type, Var};
use rustc_hash::FxHashMap;

use super::nesting::FunctionTypes;
use crate::imp::write::graph::Graph;
use crate::imp::write::results::ResultVariable;
use crate::imp::write::tree::{Expr, LoopHeader, Operation, Stmt};

pub(in crate::imp::write) fn expand_assignments(
    graph: &mut Graph,
    types: FunctionTypes,
    results: &[ResultVariable],
) {
    for block in graph.func.layout.clone() {
        let is_exit = graph.get_terminator(block) == Op::Return;
        let node = &mut graph.nodes[block];
        let mut expander = Expander { func: graph.func, types, stmts: Vec::new() };
        for stmt in std::mem::take(&mut node.stmts) {
            expander.expand_stmt(stmt);
        }
        node.stmts = expander.stmts;
        if is_exit && !results.is_empty() {
            let values = std::mem::replace(&mut node.exit, Expr::new(Op::Return, Vec::new()));
            assign_results(results, values.into_args(), &mut node.stmts);
        }
    }
}

struct Expander<'a> {
    func: &'a mut Function,
    types: FunctionTypes<'a>,
    stmts: Vec<Stmt>,
}

impl Expander<'_> {
    fn expand_stmt(&mut self, stmt: Stmt) {
        match stmt {
            Stmt::Assign(target @ Expr::Var(_), value) if target.is_same(&value) => {}
            Stmt::Assign(Expr::Var(var), value) if matches!(value.op(), Some(Op::With(_))) => {
                self.expand_update(var, value);
            }
            Stmt::Assign(Expr::Var(var), value)
                if self.types.needs_null_fill(self.func, &value) =>
            {
                self.stmts.push(Stmt::assign(var, value));
                self.emit_null_fill(var);
            }
            Stmt::Effect(Expr::Op(mut store))
                if matches!(store.op, Op::SetIndex | Op::SetGlobal(_)) =>
            {
                let value = store.args.pop().expect("the last operand of a store is the value");
                store.op =
                    if let Op::SetGlobal(it) = store.op { Op::GetGlobal(it) } else { Op::Index };
                let (target, value) = extend_path(Expr::Op(store), value);
                self.stmts.push(Stmt::Assign(target, value));
            }
            stmt => self.stmts.push(stmt),
        }
    }

    /// Expands `dest := update`, where `update` is a `with`.
    fn expand_update(&mut self, dest: Var, mut update: Expr) {
        let record = update.args_mut()[0].take();
        let (target, mut value) = extend_path(Expr::Var(dest), update);
        if !record.is_same(&Expr::Var(dest)) {
            if value.mentions(dest) || !(value.is_pure() || record.is_pure()) {
                let saved = self.func.add_temporary(Type::Any);
                self.stmts
                    .push(Stmt::assign(saved, std::mem::replace(&mut value, Expr::Var(saved))));
            }
            self.stmts.push(Stmt::assign(dest, record));
        }
        self.stmts.push(Stmt::Assign(target, value));
    }

    fn emit_null_fill(&mut self, array: Var) {
        let index = Expr::Var(self.func.add_temporary(Type::Int));
        let length = Expr::new(Op::Length, vec![Expr::Var(array)]);
        let last = Expr::new(Op::Sub, vec![length, Expr::from_integer(1)]);
        let element = Expr::new(Op::Index, vec![Expr::Var(array), index.clone()]);
        let header = LoopHeader::Range([index, Expr::from_integer(0), last]);
        self.stmts.push(Stmt::Loop(header, vec![Stmt::Assign(element, Expr::Const(Const::NULL))]));
    }
}

/// Rewrites `target := with(target, f: e)` to `target.f := e`, repeatedly.
fn extend_path(mut target: Expr, mut value: Expr) -> (Expr, Expr) {
    while let Some(Op::With(field)) = value.op() {
        let (inst, effects) = (value.inst(), target.collect_effects());
        target = Expr::Op(Box::new(Operation {
            op: Op::Field(field),
            args: vec![target],
            inst,
            effects,
        }));
        value = value.args_mut()[1].take();
    }
    (target, value)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    Var(Var),
    Global(Global),
}

fn list_locations(expr: &Expr) -> Vec<Location> {
    let mut locations = Vec::new();
    expr.visit(&mut |expr| match (expr.var(), expr.op()) {
        (Some(var), _) => locations.push(Location::Var(var)),
        (_, Some(Op::GetGlobal(global))) => locations.push(Location::Global(global)),
        _ => {}
    });
    locations
}

/// Appends the simultaneous assignment of `values` to `results`. It is split into single
/// assignments, except for those that depend on each other.
fn assign_results(results: &[ResultVariable], values: Vec<Expr>, stmts: &mut Vec<Stmt>) {
    let targets = results.iter().map(|result| match *result {
        ResultVariable::Local(var) => Expr::Var(var),
        ResultVariable::Global(global) => Expr::new(Op::GetGlobal(global), Vec::new()),
    });
    let pairs: Vec<_> =
        targets.zip(values).filter(|(target, value)| !target.is_same(value)).collect();
    let indices: FxHashMap<Location, usize> = pairs
        .iter()
        .enumerate()
        .map(|(index, (target, _))| (list_locations(target)[0], index))
        .collect();
    // For each assignment, the others whose targets it reads, and the number of reads of its target.
    let mut dependents = vec![Vec::new(); pairs.len()];
    let mut read_counts = vec![0; pairs.len()];
    for (index, (_, value)) in pairs.iter().enumerate() {
        let others = list_locations(value).into_iter().filter_map(|it| indices.get(&it).copied());
        dependents[index].extend(others.filter(|&other| other != index));
        dependents[index].iter().for_each(|&other| read_counts[other] += 1);
    }
    let mut ready: Vec<usize> = (0..pairs.len()).rev().filter(|&it| read_counts[it] == 0).collect();
    let mut pairs: Vec<_> = pairs.into_iter().map(Some).collect();
    while let Some(index) = ready.pop() {
        stmts.extend(pairs[index].take().map(|(target, value)| Stmt::Assign(target, value)));
        for &other in &dependents[index] {
            read_counts[other] -= 1;
            if read_counts[other] == 0 {
                ready.push(other);
            }
        }
    }
    let (targets, values): (Vec<_>, Vec<_>) = pairs.into_iter().flatten().unzip();
    if !targets.is_empty() {
        stmts.push(Stmt::AssignAll(targets, values));
    }
}
