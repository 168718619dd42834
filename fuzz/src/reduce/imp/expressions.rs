//! Transformations of expressions.

use imp_frontend::imp::{SyntaxKind, SyntaxNode};
use imp_ir::text::Printer;
use imp_ir::{Const, Type};

use super::candidate::Patch;
use super::context::SourceContext;
use crate::reduce::metrics::list_simple_constants;

/// Deletes one item of a list: `a + b + c` becomes `a + c`, and `print a, b` becomes `print a`.
/// Parameter and argument lists are excluded, because they must change together.
pub(super) fn delete_list_items(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for (parent, node) in cx.iter_with_parents() {
        let has_fixed_arity = matches!(parent.kind, SyntaxKind::Call | SyntaxKind::Function);
        if node.kind != SyntaxKind::List || has_fixed_arity || node.children.len() <= 1 {
            continue;
        }
        for index in (0..node.children.len()).rev() {
            patches.push(Patch::default().delete_list_item(node, index));
        }
    }
    patches
}

/// Replaces an expression with one of its operands: `a * b` becomes `a`.
pub(super) fn replace_with_operand(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for expr in cx.root.preorder().filter(|node| node.kind.is_expression()) {
        let children = expr.children.iter().flat_map(|child| match child.kind {
            SyntaxKind::List => &child.children[..],
            _ => std::slice::from_ref(child),
        });
        for operand in children.filter(|child| child.kind.is_expression()) {
            patches.push(Patch::default().delete_around(expr.span, operand.span));
        }
    }
    patches
}

/// Replaces an expression with the value that it had in the failing run.
pub(super) fn replace_with_traced_value(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for (parent, node) in cx.iter_with_parents() {
        if !node.kind.is_expression() || node.kind == SyntaxKind::Literal {
            continue;
        }
        let mut value = cx.traced_values.get(&node.span);
        if value.is_none() && parent.kind == SyntaxKind::Assignment {
            // The last instruction of an assignment has the span of the whole statement.
            value = cx.traced_values.get(&parent.span);
        }
        if let Some(value) = value {
            patches.push(build_constant_patch(cx, node, value));
        }
    }
    patches
}

/// Replaces an expression with a simple constant such as `0` or `false`. A constant of the wrong
/// type fails type checking, so it costs no interestingness test.
pub(super) fn replace_with_simple_constant(cx: &SourceContext) -> Vec<Patch> {
    let constants = [Type::Bool, Type::Int].map(list_simple_constants).concat();
    let mut patches = Vec::new();
    for expr in cx.root.preorder().filter(|node| node.kind.is_expression()) {
        patches.extend(constants.iter().map(|value| build_constant_patch(cx, expr, value)));
    }
    patches
}

fn build_constant_patch(cx: &SourceContext, expr: &SyntaxNode, value: &Const) -> Patch {
    Patch::default()
        .replace_span(expr.span, Printer::new(&cx.module).write_constant(value).finish())
}

/// Forward substitution: deletes an assignment, and replaces each later use of its target with its
/// right-hand side.
pub(super) fn substitute_assignments(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for assignment in cx.iter_nodes(SyntaxKind::Assignment) {
        let [target, value] = &assignment.children[..] else { continue };
        let replacement = match value.kind {
            SyntaxKind::Expression => format!("({})", cx.get_text(value)),
            _ => cx.get_text(value).to_owned(),
        };
        let mut patch =
            Patch::default().replace_span(cx.extend_over_separator(assignment.span), "");
        for var in cx.iter_nodes(SyntaxKind::Variable) {
            if var.span.start >= assignment.span.end && cx.get_name(var) == cx.get_text(target) {
                patch = patch.replace_span(var.span, &replacement);
            }
        }
        patches.push(patch);
    }
    patches
}
