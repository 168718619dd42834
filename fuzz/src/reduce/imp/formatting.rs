//! Transformations that change the formatting and the names of a program, but not its semantics.

use imp_frontend::imp::{SyntaxKind, SyntaxNode};
use imp_interp::list_main_parameters;
use imp_ir::Span;

use super::candidate::Patch;
use super::context::SourceContext;
use crate::reduce::names::format_short_name;

pub(super) fn remove_comments(cx: &SourceContext) -> Patch {
    let mut patch = Patch::default();
    for comment in cx.iter_nodes(SyntaxKind::Comment) {
        let whitespace = if cx.get_text(comment).contains('\n') { "\n" } else { " " };
        patch = patch.replace_span(comment.span, whitespace);
    }
    patch
}

/// Removes the parentheses around a variable, a literal or the right-hand side of an assignment.
pub(super) fn remove_parentheses(cx: &SourceContext) -> Patch {
    let mut patch = Patch::default();
    for (parent, expr) in cx.iter_with_parents().filter(|(_, node)| node.kind.is_expression()) {
        let span = expr.span;
        let is_redundant = matches!(expr.kind, SyntaxKind::Literal | SyntaxKind::Variable)
            || parent.kind == SyntaxKind::Assignment;
        let follows_keyword = cx.text[..span.start as usize].ends_with(char::is_alphanumeric);
        if is_redundant && !follows_keyword && is_parenthesised(cx, expr) {
            patch = patch.delete_around(span, Span { start: span.start + 1, end: span.end - 1 });
        }
    }
    patch
}

/// Returns whether one pair of parentheses encloses `expr`, unlike in `(a) + (b)`.
fn is_parenthesised(cx: &SourceContext, expr: &SyntaxNode) -> bool {
    let text = cx.get_text(expr);
    let encloses_children = expr
        .children_span()
        .is_none_or(|inner| inner.start > expr.span.start && inner.end < expr.span.end);
    encloses_children && text.starts_with('(') && text.ends_with(')')
}

/// Indents each line by its nesting depth.
pub(super) fn reindent_lines(cx: &SourceContext) -> Patch {
    let mut patch = Patch::default();
    let mut line_start = 0;
    for line in cx.text.split_inclusive('\n') {
        let indent_end = line_start + (line.len() - line.trim_start().len()) as u32;
        let indent = "  ".repeat(compute_nesting_depth(&cx.root, indent_end));
        patch = patch.replace_span(Span { start: line_start, end: indent_end }, indent);
        line_start += line.len() as u32;
    }
    patch
}

/// Returns the number of statements and functions that enclose the innermost one at `offset`.
fn compute_nesting_depth(root: &SyntaxNode, offset: u32) -> usize {
    let contains_offset = |node: &&SyntaxNode| node.span.range().contains(&(offset as usize));
    let path = std::iter::successors(Some(root), |node| node.children.iter().find(contains_offset));
    let levels = path.filter(|node| node.kind.is_statement() || node.kind == SyntaxKind::Function);
    levels.count().saturating_sub(1)
}

/// Renames functions to `f`, `g`, ... and variables to `a`, `b`, ..., in order of appearance.
pub(super) fn shorten_names(cx: &SourceContext) -> Patch {
    let functions = cx.iter_nodes(SyntaxKind::Function).map(|function| cx.get_name(function));
    let function_names: Vec<&str> = functions.filter(|&name| name != "main").collect();
    let mut identifiers: Vec<_> =
        cx.iter_with_parents().filter(|(_, node)| node.kind == SyntaxKind::Name).collect();
    identifiers.sort_by_key(|(_, identifier)| identifier.span.start);

    let mut patch = Patch::default();
    let mut var_names = Vec::new();
    for (parent, identifier) in identifiers {
        let name = cx.get_text(identifier);
        let is_function = matches!(parent.kind, SyntaxKind::Call | SyntaxKind::Function);
        if !is_function && !var_names.contains(&name) {
            var_names.push(name);
        }
        let (first_letter, old_names) =
            if is_function { ('f', &function_names) } else { ('a', &var_names) };
        if let Some(index) = old_names.iter().position(|&other| other == name) {
            patch = patch.replace_span(identifier.span, format_short_name(first_letter, index));
        }
    }
    for ((param, _), value) in
        list_main_parameters(&cx.module).unwrap_or_default().into_iter().zip(&cx.args)
    {
        if let Some(index) = var_names.iter().position(|&name| name == param) {
            patch.new_args.push((format_short_name('a', index), value.clone()));
        }
    }
    patch
}
