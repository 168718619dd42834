//! Passes with injected bugs, for mutation testing of the validator, the fuzzer and the reducer.
//!
//! Each has one bug that real optimisers have had, and is otherwise correct. So it compiles most
//! programs correctly.
//!
//! ```
//! use imp_opt::{Options, optimise};
//! use imp_testsuite::{injected_bugs, lower_imp};
//!
//! let options = Options::new(injected_bugs::find_by_name("zero-dividend").to_pipeline());
//! assert!(optimise(&lower_imp("print 0 / x"), &options, None).is_err());
//! assert!(optimise(&lower_imp("print 0 / 7"), &options, None).is_ok());
//! ```

mod calls;
mod code_motion;
mod control_flow;
mod folding;
mod loop_passes;
mod peephole;
mod propagation;
mod termination;
mod value_numbering;

use imp_opt::Language;
use imp_opt::ir::Module;
use imp_opt::passes::{Pass, Pipeline};

use peephole::get_built_in_pass;

type Transform = fn(&mut Module);

/// A pass with an injected bug.
#[derive(Clone, Copy, Debug)]
pub struct InjectedBug {
    /// The name of the pass.
    pub name: &'static str,
    /// A description of the bug.
    pub summary: &'static str,
    /// A language whose generated programs can trigger it.
    pub language: Language,
    /// The built-in passes that must run first.
    prerequisites: &'static [&'static str],
    transform: Transform,
}

/// Every injected bug.
#[rustfmt::skip]
pub static INJECTED_BUGS: &[InjectedBug] = &[
    InjectedBug::in_bril("floor-division", folding::fold_with_floor_division,
        "division rounds down"),
    InjectedBug::in_bril("no-wrapping", folding::fold_with_saturation,
        "`i64` constants fold without wrapping"),
    InjectedBug::in_imp("wrapping-unbounded", folding::fold_unbounded_with_wrapping,
        "`int` constants wrap at 64 bits"),
    InjectedBug::in_bril("self-division", folding::fold_self_division,
        "x / x becomes 1"),
    InjectedBug::in_bril("zero-dividend", folding::fold_zero_dividend,
        "0 / x becomes 0"),
    InjectedBug::in_bril("successor-is-larger", folding::fold_successor_comparison,
        "x + 1 > x becomes true"),
    InjectedBug::in_bril("constant-across-comparison", folding::move_constant_across_comparison,
        "x + 1 <= 5 becomes x <= 4"),
    InjectedBug::in_bril("cancelled-factor", folding::cancel_common_factor,
        "x * 2 / 2 becomes x"),
    InjectedBug::in_bril("float-plus-zero", folding::fold_float_plus_zero,
        "x + 0.0 becomes x"),
    InjectedBug::in_bril("float-times-zero", folding::fold_float_times_zero,
        "x * 0.0 becomes 0.0"),
    InjectedBug::in_bril("float-minus-itself", folding::fold_float_minus_itself,
        "x - x becomes 0.0"),
    InjectedBug::in_bril("float-equals-itself", folding::fold_float_equals_itself,
        "x == x becomes true on floats"),
    InjectedBug::in_bril("inverted-float-comparison", folding::invert_float_comparison,
        "not (a < b) becomes a >= b on floats"),
    InjectedBug::in_bril("float-reassociation", folding::reassociate_float_sums,
        "float sums are reassociated"),

    InjectedBug::in_bril("constant-across-join", propagation::keep_constant_across_join,
        "a constant from one predecessor is propagated past a join"),
    InjectedBug::in_bril("back-edge-ignored", propagation::propagate_ignoring_back_edges,
        "constant propagation ignores back edges"),
    InjectedBug::in_bril("parameter-ignored", propagation::propagate_ignoring_parameters,
        "a parameter does not count as a definition"),
    InjectedBug::in_bril("stale-copy", propagation::propagate_stale_copy,
        "a copy is propagated after its source is redefined"),
    InjectedBug::in_imp("global-across-call", propagation::forward_global_across_call,
        "a global's value is forwarded across a call"),

    InjectedBug::in_bril("untyped-constants", value_numbering::merge_constants_across_types,
        "1, 1.0 and true share a value number"),
    InjectedBug::in_bril("signed-zeros", value_numbering::merge_signed_zeros,
        "0.0 and -0.0 share a value number"),
    InjectedBug::in_bril("commutative-sub", value_numbering::commute_sub,
        "a - b and b - a share a value number"),
    InjectedBug::in_bril("commutative-div", value_numbering::commute_div,
        "a / b and b / a share a value number"),
    InjectedBug::in_bril("commutative-less", value_numbering::commute_less,
        "a < b and b < a share a value number"),
    InjectedBug::in_bril("overwritten-leader", value_numbering::reuse_overwritten_leader,
        "a value is reused from a variable that has been redefined"),
    InjectedBug::in_bril("no-dominance", value_numbering::reuse_without_dominance,
        "a value is reused from a block that does not dominate the use"),
    InjectedBug::in_bril("merged-calls", value_numbering::merge_calls,
        "two calls are merged"),
    InjectedBug::in_imp("merged-reads", value_numbering::merge_reads,
        "two reads are merged"),
    InjectedBug::in_bril("merged-allocations", value_numbering::merge_allocations,
        "two allocations are merged"),
    InjectedBug::in_bril("load-across-store", value_numbering::reuse_load_across_store,
        "a load is reused across a store to an alias"),
    InjectedBug::in_bril("load-across-call", value_numbering::reuse_load_across_call,
        "a load is reused across a call"),
    InjectedBug::in_bril("store-read-by-alias", value_numbering::delete_store_read_by_alias,
        "a store is deleted although an alias reads it"),
    InjectedBug::in_bril("store-read-by-callee", value_numbering::delete_store_read_by_callee,
        "a store is deleted although a callee reads it"),

    InjectedBug::in_bril("unused-call", propagation::delete_unused_call,
        "a call with an unused result is deleted"),
    InjectedBug::in_bril("unused-division", propagation::delete_unused_division,
        "an unused division is deleted"),
    InjectedBug::in_imp("unused-index", propagation::delete_unused_index,
        "an unused array access is deleted"),
    InjectedBug::in_bril("pure-loop", code_motion::delete_pure_loop,
        "a loop without side effects is deleted, even if infinite"),
    InjectedBug::in_bril("liveness-without-back-edge", propagation::delete_loop_carried_def,
        "liveness ignores back edges"),

    InjectedBug::in_bril("speculated-division", code_motion::speculate_division,
        "a division that may trap is hoisted"),
    InjectedBug::in_bril("hoisted-over-use", code_motion::hoist_over_use,
        "an assignment is hoisted over an earlier use"),
    InjectedBug::in_bril("division-above-print", code_motion::schedule_division_above_print,
        "a division that may trap moves above a print"),
    InjectedBug::in_bril("irreducible-as-natural", code_motion::hoist_from_irreducible_loop,
        "an irreducible loop is treated as a natural loop"),

    InjectedBug::in_ssa("unroll-overruns", loop_passes::overrun_unrolled_loop,
        "an unrolled loop runs one iteration too many"),
    InjectedBug::in_ssa("unroll-without-remainder", loop_passes::skip_remainder_loop,
        "an unrolled loop's remainder iterations are skipped"),
    InjectedBug::in_ssa("full-unroll-as-inclusive", loop_passes::fully_unroll_as_inclusive,
        "a loop on `<` is fully unrolled as if on `<=`"),
    InjectedBug::in_ssa("full-unroll-as-strict", loop_passes::fully_unroll_as_strict,
        "a loop on `<=` is fully unrolled as if on `<`"),
    InjectedBug::in_ssa("closed-form-off-by-one", loop_passes::undercount_trip_count,
        "a closed form's trip count is one too low"),
    InjectedBug::in_ssa("closed-form-rounds-down", loop_passes::round_trip_count_down,
        "a closed form's trip count is rounded down"),
    InjectedBug::in_ssa("closed-form-negative-count", loop_passes::remove_trip_count_guard,
        "a closed form is used for a loop that runs zero times"),
    InjectedBug::in_ssa("licm-hoists-division", loop_passes::hoist_guarded_division,
        "`licm` also hoists a guarded division"),
    InjectedBug::in_ssa("licm-hoists-load", loop_passes::hoist_clobbered_load,
        "`licm` also hoists a load over a store"),
    InjectedBug::in_ssa("thread-drops-side-effects", loop_passes::drop_threaded_side_effects,
        "`thread` duplicates a block without its side effects"),

    InjectedBug::in_ssa("sequential-copies", control_flow::emit_sequential_copies,
        "a parallel copy is emitted sequentially"),
    InjectedBug::in_ssa("lost-copy", control_flow::emit_copies_before_branch,
        "a copy is emitted on a critical edge without splitting it"),
    InjectedBug::in_bril("threading-skips-side-effect", control_flow::thread_past_side_effect,
        "jump threading skips a side effect"),
    InjectedBug::in_bril("lost-self-loop", control_flow::remove_empty_self_loop,
        "removing empty blocks removes a self-loop"),
    InjectedBug::in_bril("back-edge-to-entry", control_flow::ignore_back_edge_to_entry,
        "the first block is assumed not to be a loop header"),

    InjectedBug::in_imp("captured-name", calls::capture_caller_variable,
        "inlining captures a variable of the caller"),
    InjectedBug::in_bril("assigned-argument", calls::assign_caller_argument,
        "inlining assigns to the caller's argument"),
    InjectedBug::in_imp("stale-local", calls::hoist_callee_initialisers,
        "inlining keeps a local's value from the previous call"),
    InjectedBug::in_bril("overwritten-parameter", calls::assign_parameters_sequentially,
        "a tail call overwrites a parameter that a later argument uses"),

    InjectedBug::in_imp("dropped-decrement", termination::drop_decrement,
        "x - 1 becomes x"),
    InjectedBug::in_bril("dropped-base-case", termination::drop_base_case,
        "a recursive function loses its base case"),
];

impl InjectedBug {
    const fn in_bril(name: &'static str, transform: Transform, summary: &'static str) -> Self {
        InjectedBug { name, summary, language: Language::Bril, prerequisites: &[], transform }
    }

    const fn in_imp(name: &'static str, transform: Transform, summary: &'static str) -> Self {
        InjectedBug { language: Language::Imp, ..Self::in_bril(name, transform, summary) }
    }

    /// A bug in a pass over SSA form. It triggers only after constant and copy propagation.
    const fn in_ssa(name: &'static str, transform: Transform, summary: &'static str) -> Self {
        let prerequisites = &["ssa", "const-prop", "copy-prop"];
        InjectedBug { prerequisites, ..Self::in_bril(name, transform, summary) }
    }

    /// Returns the buggy pass alone.
    pub fn to_pass(&self) -> Pass {
        let transform = self.transform;
        let run = move |module: &mut Module| {
            let before = module.to_string();
            transform(module);
            module.to_string() != before
        };
        Pass::module(self.name, run, self.summary)
    }

    /// Returns a pipeline that runs the prerequisites, and then the buggy pass once.
    pub fn to_pipeline(&self) -> Pipeline {
        let prerequisites = self.prerequisites.iter().copied().map(get_built_in_pass);
        Pipeline::of(prerequisites.chain([self.to_pass().run_once()]))
    }
}

/// Returns the bug called `name`.
///
/// # Panics
/// If it is not in [`INJECTED_BUGS`].
pub fn find_by_name(name: &str) -> &'static InjectedBug {
    let bug = INJECTED_BUGS.iter().find(|bug| bug.name == name);
    bug.unwrap_or_else(|| panic!("there is no injected bug `{name}`"))
}
