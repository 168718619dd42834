//! Removes the temporaries that only tag or untag a value, since IMP leaves that implicit.
//!
//! ```text
//! %1 = tag(n);  r = record(f: %1, g: %1)        =>        r := { f: n, g: n }
//! ```
//!
//! Both variables must have one definition. Each definition then dominates the uses, so the operand
//! is not assigned between the conversion and a use.

use cranelift_entity::SecondaryMap;
use imp_ir::Var;

use crate::imp::write::graph::Graph;
use crate::imp::write::tree::{Expr, Stmt};

pub(in crate::imp::write) fn propagate_conversions(graph: &mut Graph) {
    let usage = graph.count_usage();
    let func = &*graph.func;
    let mut is_converted = func.new_var_map(false);
    for (dest, value) in
        func.layout.iter().flat_map(|&it| &graph.nodes[it].stmts).filter_map(Stmt::as_definition)
    {
        is_converted[dest] |= value.is_conversion();
    }
    let mut conversions = SecondaryMap::<Var, Option<Expr>>::new();
    for &block in &func.layout {
        graph.nodes[block].stmts.retain(|stmt| {
            let Some((dest, value)) = stmt.as_definition() else { return true };
            let is_stable = |var: Var| usage[var].definition_count == 1;
            let operand = value.strip_tags();
            let is_removable = func[dest].name.is_temporary()
                && is_stable(dest)
                && value.is_conversion()
                && operand.var().is_none_or(|var| is_stable(var) && !is_converted[var]);
            if is_removable {
                conversions[dest] = Some(value.clone());
            }
            !is_removable
        });
    }
    for &block in &func.layout {
        for (_, root) in graph.nodes[block].list_roots() {
            substitute_conversions(root, &conversions);
        }
    }
}

fn substitute_conversions(expr: &mut Expr, conversions: &SecondaryMap<Var, Option<Expr>>) {
    match expr.var().and_then(|var| conversions[var].as_ref()) {
        Some(conversion) => *expr = conversion.clone(),
        None => expr.args_mut().iter_mut().for_each(|arg| substitute_conversions(arg, conversions)),
    }
}
