//! Reduces Bril and `.ir` programs by editing their IR.

mod calls;
mod candidate;
mod cfg;
mod context;
mod instructions;
mod rename;
mod slice;

use super::search::Reducer;
use super::search::SearchStrategy::{self, Bisect, BisectPreserving, Linear};
use candidate::{IrCandidate, IrEdit};
use context::IrContext;
use rename::KeptNames;
pub(super) use slice::retain_slice;

/// A transformation: returns the edits to try on the best test case.
type Transform = fn(&IrContext) -> Vec<IrEdit>;

/// Transformations that can remove much code in one test.
const COARSE_TRANSFORMS: &[(Transform, SearchStrategy)] = &[
    (instructions::isolate_mismatch_calls, Bisect),
    (instructions::remove_slice_roots, Bisect),
    (instructions::delete_print_operands, Bisect),
    (cfg::fold_branches_to_traced_target, BisectPreserving),
    (calls::promote_to_main, Linear),
    (instructions::replace_with_traced_value, BisectPreserving),
    (instructions::delete_insts, BisectPreserving),
    (calls::delete_params, BisectPreserving),
    (cfg::bypass_empty_blocks, Bisect),
    (cfg::merge_blocks, Bisect),
];

/// Transformations that change the program's output, or need one test per instruction.
const FINE_TRANSFORMS: &[(Transform, SearchStrategy)] = &[
    (cfg::fold_branches, Linear),
    (calls::inline_calls, Linear),
    (instructions::print_intermediate_value, Linear),
    (instructions::make_printed_value_dead, Linear),
    (instructions::replace_with_operand, Linear),
    (instructions::replace_with_traced_value, Linear),
    (instructions::delete_insts, Linear),
    (instructions::make_operands_dead, Linear),
    (cfg::replace_with_return, Linear),
    (cfg::break_back_edges, Linear),
    (calls::replace_with_param, Linear),
    (calls::delete_return_values, Linear),
    (instructions::substitute_operands, Linear),
];

/// Transformations that only improve readability.
const COSMETIC_TRANSFORMS: &[(Transform, SearchStrategy)] =
    &[(cfg::make_terminators_implicit, Bisect), (instructions::simplify_constants, Linear)];

pub(super) fn reduce_module(reducer: &mut Reducer) {
    reducer.try_replace_best(&IrCandidate::new(&reducer.best).into_non_ssa());
    run_transforms(reducer);
    shorten_names(reducer);
}

/// Runs the transformations that make a program smaller, until none makes progress.
pub(super) fn run_transforms(reducer: &mut Reducer) {
    let tiers = [COARSE_TRANSFORMS, FINE_TRANSFORMS, COSMETIC_TRANSFORMS];
    reducer.run_to_fixpoint(&tiers, |reducer, &(transform, strategy)| {
        let cx = IrContext { base: IrCandidate::new(&reducer.best), trace: reducer.trace_best() };
        let edits = transform(&cx);
        reducer.try_edits(cx.base, &edits, strategy);
    });
}

/// Shortens all names or, if the finding depends on those of variables or labels, the others.
pub(super) fn shorten_names(reducer: &mut Reducer) {
    for kept_names in [KeptNames::None, KeptNames::Variables, KeptNames::Labels] {
        if reducer.try_replace_best(&rename::shorten_names(&reducer.best, kept_names)) {
            break;
        }
    }
}
