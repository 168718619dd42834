//! Transformations of statements and functions.

use std::cmp::Reverse;

use imp_frontend::imp::{SyntaxKind, SyntaxNode};
use imp_ir::{Const, Op, Span};

use super::candidate::Patch;
use super::context::SourceContext;
use crate::reduce::trace::InstRef;

/// Adds the deletion of `node` to `patch`. If `node` is a whole body without braces, it is
/// replaced with `skip`.
fn add_deletion(cx: &SourceContext, patch: Patch, parent: &SyntaxNode, node: &SyntaxNode) -> Patch {
    if parent.kind == SyntaxKind::Body && parent.span == node.span {
        patch.replace_span(node.span, "skip")
    } else {
        patch.replace_span(cx.extend_over_separator(node.span), "")
    }
}

/// Returns a patch that deletes the top-level statements, and keeps the functions and globals.
fn delete_top_level(cx: &SourceContext) -> Patch {
    let mut patch = Patch::default();
    for node in &cx.root.children {
        if node.kind.is_statement() && node.kind != SyntaxKind::Global {
            patch = add_deletion(cx, patch, &cx.root, node);
        }
    }
    patch
}

/// Replaces the top level with a `print` of one expression, whose variables become inputs.
pub(super) fn isolate_expression(cx: &SourceContext) -> Vec<Patch> {
    let end_of_file = Span { start: cx.root.span.end, ..cx.root.span };
    let mut patches = Vec::new();
    for expr in cx.iter_nodes(SyntaxKind::Expression) {
        let print = format!("\nprint {}", cx.get_text(expr));
        patches.push(delete_top_level(cx).replace_span(end_of_file, print));
    }
    patches
}

/// Deletes a `print` other than the one whose output is the first to differ.
pub(super) fn delete_other_prints(cx: &SourceContext) -> Vec<Patch> {
    cx.iter_with_parents()
        .filter(|(_, node)| node.kind == SyntaxKind::Print && !cx.contains_first_mismatch(node))
        .map(|(parent, node)| add_deletion(cx, Patch::default(), parent, node))
        .collect()
}

/// Deletes a statement or a function. Later ones are tried first, so that uses are deleted before
/// their definitions.
pub(super) fn delete_statements(cx: &SourceContext) -> Vec<Patch> {
    let mut nodes: Vec<_> = cx
        .iter_with_parents()
        .filter(|(_, node)| node.kind.is_statement() || node.kind == SyntaxKind::Function)
        .collect();
    nodes.sort_by_key(|(_, node)| (Reverse(node.span.end), node.span.start));
    nodes.iter().map(|(parent, node)| add_deletion(cx, Patch::default(), parent, node)).collect()
}

fn iter_bodies(statement: &SyntaxNode) -> impl DoubleEndedIterator<Item = &SyntaxNode> {
    statement.children.iter().filter(|child| child.kind == SyntaxKind::Body)
}

/// Replaces a conditional, loop or block with one of its bodies.
pub(super) fn replace_with_body(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for statement in cx.iter_nodes(SyntaxKind::Statement) {
        for body_span in iter_bodies(statement).filter_map(SyntaxNode::children_span) {
            patches.push(Patch::default().delete_around(statement.span, body_span));
        }
    }
    patches
}

/// Deletes the last arm of a conditional that has at least two.
pub(super) fn delete_else(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for statement in cx.iter_nodes(SyntaxKind::Statement) {
        let mut bodies = iter_bodies(statement).rev();
        if let (Some(last), Some(previous)) = (bodies.next(), bodies.next()) {
            patches.push(Patch::default().delete_range(previous.span.end, last.span.end));
        }
    }
    patches
}

/// Replaces a statement with a `print` of one of its expressions, and deletes the first `print`
/// that differs. This moves the observation closer to the miscompiled value.
pub(super) fn print_intermediate_value(cx: &SourceContext) -> Vec<Patch> {
    let first_mismatch = cx
        .iter_with_parents()
        .find(|(_, node)| node.kind == SyntaxKind::Print && cx.contains_first_mismatch(node));
    let Some((print_parent, print)) = first_mismatch else { return Vec::new() };
    let mut patches = Vec::new();
    for statement in cx.root.preorder() {
        if !statement.kind.is_statement() || statement.span == print.span {
            continue;
        }
        for expr in statement.children.iter().filter(|child| child.kind.is_expression()) {
            let new_print = format!("print {}", cx.get_text(expr));
            let patch = Patch::default().replace_span(statement.span, new_print);
            patches.push(add_deletion(cx, patch, print_parent, print));
        }
    }
    patches
}

/// Replaces the top level with the body of a function. Its parameters become inputs, with the
/// traced arguments, and each `return` becomes a `print`.
pub(super) fn promote_to_top_level(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for function in cx.iter_nodes(SyntaxKind::Function) {
        let [name, params, body] = &function.children[..] else { continue };
        let Some(body_span) = body.children_span() else { continue };
        let Some(args) = find_traced_args(cx, cx.get_text(name)) else { continue };
        let mut patch = delete_top_level(cx).delete_around(function.span, body_span);
        for statement in body.preorder().filter(|node| node.kind == SyntaxKind::Return) {
            if let Some(value) = statement.children_span() {
                patch = patch.replace_span(Span { end: value.start, ..statement.span }, "print ");
            }
        }
        for (param, arg) in params.children.iter().zip(args) {
            if let Some(value) = arg {
                patch.new_args.push((cx.get_text(param).to_owned(), value.clone()));
            }
        }
        patches.push(patch);
    }
    patches
}

/// Returns the arguments of a call to `callee_name` in the failing run, if one was executed.
fn find_traced_args<'a>(cx: &'a SourceContext, callee_name: &str) -> Option<&'a [Option<Const>]> {
    let module = &cx.module;
    for (func_id, func) in &module.funcs {
        for inst in func.insts() {
            if let Op::Call(callee) = func[inst].op
                && module.symbols.format_name(module.funcs[callee].name) == callee_name
                && let Some(args) = cx.trace.operands.get(&InstRef::new(func_id, inst))
            {
                return Some(args);
            }
        }
    }
    None
}

/// Deletes a parameter and the corresponding argument of every call.
pub(super) fn delete_params(cx: &SourceContext) -> Vec<Patch> {
    let mut patches = Vec::new();
    for function in cx.iter_nodes(SyntaxKind::Function) {
        let params = &function.children[1];
        let calls = cx
            .iter_nodes(SyntaxKind::Call)
            .filter(|call| cx.get_name(call) == cx.get_name(function));
        let lists: Vec<&SyntaxNode> = calls.map(|call| &call.children[1]).chain([params]).collect();
        for index in 0..params.children.len() {
            let mut patch = Patch::default();
            for list in &lists {
                patch = patch.delete_list_item(list, index);
            }
            patches.push(patch);
        }
    }
    patches
}
