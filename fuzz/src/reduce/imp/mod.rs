//! Reduces IMP as source text. Edits delete or replace spans, so the remaining code keeps its
//! original syntax.

mod candidate;
mod context;
mod expressions;
mod formatting;
mod statements;

use super::search::SearchStrategy::{self, Bisect, BisectPreserving, Linear};
use super::search::{Edit, Reducer};
use candidate::{Patch, SourceCandidate};
use context::SourceContext;

/// A transformation: returns the patches to try on the best test case.
type Transform = fn(&SourceContext) -> Vec<Patch>;

/// Transformations that can remove much code in one test.
const COARSE_TRANSFORMS: &[(Transform, SearchStrategy)] = &[
    (statements::delete_other_prints, Bisect),
    (statements::delete_statements, BisectPreserving),
    (statements::replace_with_body, BisectPreserving),
    (expressions::delete_list_items, BisectPreserving),
    (statements::promote_to_top_level, Linear),
    (expressions::replace_with_traced_value, BisectPreserving),
];

/// Transformations that change the program's output, or need one test per syntax node.
const FINE_TRANSFORMS: &[(Transform, SearchStrategy)] = &[
    (statements::delete_statements, Linear),
    (statements::replace_with_body, Linear),
    (expressions::delete_list_items, Linear),
    (statements::isolate_expression, Linear),
    (statements::print_intermediate_value, Linear),
    (expressions::replace_with_operand, Linear),
    (expressions::replace_with_traced_value, Linear),
    (expressions::replace_with_simple_constant, Linear),
    (expressions::substitute_assignments, Linear),
    (statements::delete_params, Linear),
    (statements::delete_else, Linear),
];

pub(super) fn reduce_source(reducer: &mut Reducer) {
    try_reformat(reducer, formatting::remove_comments);
    let tiers = [COARSE_TRANSFORMS, FINE_TRANSFORMS];
    reducer.run_to_fixpoint(&tiers, |reducer, &(transform, strategy)| {
        let cx = SourceContext::new(reducer);
        let mut edits: Vec<Edit<SourceCandidate>> = Vec::new();
        for patch in transform(&cx) {
            edits.push(Box::new(move |candidate| candidate.apply_patch(&patch)));
        }
        reducer.try_edits(SourceCandidate::new(&cx.text), &edits, strategy);
    });
    try_reformat(reducer, formatting::remove_parentheses);
    try_reformat(reducer, formatting::reindent_lines);
    try_reformat(reducer, formatting::shorten_names);
}

/// Applies the patch from `build_patch` to the best test case, if that preserves the finding.
fn try_reformat(reducer: &mut Reducer, build_patch: fn(&SourceContext) -> Patch) {
    let cx = SourceContext::new(reducer);
    let mut candidate = SourceCandidate::new(&cx.text);
    candidate.apply_patch(&build_patch(&cx));
    reducer.try_replace_best(&candidate);
}
