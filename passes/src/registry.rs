//! The table of built-in passes.

use imp_ir::Edits;
use imp_ir::Form::{NonSsa, Ssa};

use crate::bril::*;
use crate::interprocedural::*;
use crate::loops::*;
use crate::manager::Pass;
use crate::scalar::*;
use crate::{memory, ssa};

/// The edits that change no value and no path through the function.
const SHRINKING: Edits = Edits::DELETIONS.union(Edits::JUMPS);

#[rustfmt::skip]
static PASSES: &[Pass] = &[
    Pass::local("const-prop", const_prop::run,
        "sparse conditional constant propagation (SCCP)").unaffected_by(Edits::REWRITES.complement()).idempotent(),
    Pass::local("simplify", simplify::run,
        "constant folding and algebraic simplification"),
    Pass::local("copy-prop", copy_prop::run,
        "copy propagation"),
    Pass::local("cse", cse::run,
        "common-subexpression elimination from available expressions"),
    Pass::local("dce", dce::run,
        "aggressive dead-code elimination: delete code that no side effect depends on").unaffected_by(SHRINKING),
    Pass::local("simplify-cfg", simplify_cfg::run,
        "CFG simplification: fold constant branches, remove and merge basic blocks"),
    Pass::interprocedural("dead-functions", dead_functions::run,
        "global dead-code elimination: delete functions and globals unreachable from `main`"),

    Pass::local("ssa", ssa::construction::run,
        "SSA construction, with block parameters as phi functions").converts_to(Ssa),
    Pass::local("share-args", ssa::factor_phis::run,
        "phi factoring: hoist a phi operand that many edges share to their dominator").needs(Ssa).run_once(),
    Pass::local("out-of-ssa", ssa::destruction::run,
        "SSA destruction, with copy coalescing").converts_to(NonSsa).required(),
    Pass::local("renumber", ssa::renumber::run,
        "renumbering of labels and variable names, in order of definition").run_once(),
    Pass::local("renumber-temporaries", ssa::renumber::run_on_temporaries,
        "renumbering of the temporaries only").run_once(),

    Pass::local("gvn", gvn::run,
        "global value numbering: common-subexpression elimination over the dominator tree").needs(Ssa).unaffected_by(SHRINKING),
    Pass::local("pre", pre::run,
        "partial-redundancy elimination").needs(Ssa),
    Pass::local("reassociate", reassociate::run,
        "reassociation of integer sums and products, to group constants and loop invariants").needs(Ssa),
    Pass::local("split-branches", split_branches::run,
        "branch splitting: turn a branch on `&` or `|` into short-circuit branches").needs(Ssa),
    Pass::local("ranges", value_ranges::run,
        "value-range propagation: fold comparisons and remove redundant checks").needs(Ssa),
    Pass::local("thread", jump_threading::run,
        "jump threading").needs(Ssa),
    Pass::local("hoist", hoist::run,
        "code hoisting: move very busy expressions, and identical arms, in front of their branch").needs(Ssa),
    Pass::local("merge-tails", merge_tails::run,
        "tail merging: move the instructions that end every predecessor into the join block").needs(Ssa),
    Pass::local("sink", sink::run,
        "code sinking: move an instruction to a colder block that dominates its uses").needs(Ssa).run_once(),

    Pass::local("licm", licm::run,
        "loop-invariant code motion").needs(Ssa),
    Pass::local("merge-counters", merge_counters::run,
        "induction-variable elimination: compute a loop counter from another with the same step").needs(Ssa),
    Pass::local("closed-form", final_values::run,
        "final value replacement: replace a counted loop without side effects by closed forms").needs(Ssa),
    Pass::local("full-unroll", full_unroll::run,
        "full unrolling of loops with a small constant trip count").needs(Ssa),
    Pass::local("unswitch", unswitch::run,
        "loop unswitching: move a branch on a loop-invariant condition out of the loop").needs(Ssa).run_once(),
    Pass::local("specialize", specialize::run,
        "loop specialisation: clone a loop's blocks for each value of a flag or state variable").needs(Ssa),
    Pass::local("strength", strength_reduction::run,
        "strength reduction of induction variables").needs(Ssa),
    Pass::local("unroll", unroll::run,
        "partial unrolling of counted loops").needs(Ssa).run_once(),
    Pass::local("rotate", rotate::run,
        "loop rotation: move the exit condition from the header to the latch").needs(Ssa).run_once(),
    Pass::local("alternate", unroll_copies::run,
        "unrolling by two, to remove the copies of a loop that permutes its variables").needs(Ssa).run_once(),

    Pass::interprocedural("effects", infer_effects::run,
        "side-effect inference, so that calls can be deleted, merged and hoisted").needs(Ssa),
    Pass::interprocedural("tail-recursion", tail_recursion::run,
        "tail-recursion elimination, with accumulator introduction").needs(Ssa),
    Pass::interprocedural("constant-args", ipcp::run,
        "interprocedural constant propagation of arguments and return values").needs(Ssa),
    Pass::interprocedural("dead-args", dead_args::run,
        "dead-argument and dead-return-value elimination").needs(Ssa),
    Pass::interprocedural("inline", inline::run,
        "function inlining, by estimated benefit per cloned instruction").needs(Ssa),
    Pass::interprocedural("inline-recursion", inline::recursion::run,
        "recursive inlining of a small function into itself").needs(Ssa).run_once(),

    Pass::local("forward", memory::load_elimination::run,
        "redundant-load elimination and store-to-load forwarding").needs(Ssa),
    Pass::local("dead-stores", memory::dead_stores::run,
        "dead-store and dead-allocation elimination").needs(Ssa),
    Pass::local("sink-stores", memory::sink_stores::run,
        "store sinking: move a store to a loop-invariant address out of the loop").needs(Ssa),
    Pass::local("promote", memory::sroa::run,
        "scalar replacement of aggregates (SROA) for small allocations and arrays").needs(Ssa),
    Pass::interprocedural("globals", global_opt::run,
        "global-variable optimisation: turn globals into constants or locals of `main`").needs(Ssa),
    Pass::interprocedural("evaluate", partial_eval::run,
        "partial evaluation of the calls and loops that depend on no input").needs(Ssa),

    Pass::local("fold-tags", tagged::fold::run,
        "folding of type tests and field reads on values with a known constructor").needs(Ssa),
    Pass::local("unbox", tagged::unbox::run,
        "unboxing: split a phi of tagged values into phis of their fields").needs(Ssa),
    Pass::interprocedural("shapes", record_shapes::run,
        "record-shape interning, for the records that adding a field creates").needs(Ssa),
    Pass::interprocedural("known-calls", devirtualize::run,
        "devirtualisation: turn a call of a known closure into a direct call").needs(Ssa),

    Pass::interprocedural("legalize", legalize::run,
        "legalisation: expand the operations that Bril lacks").run_once().required(),
    Pass::interprocedural("pass-constants", constants_to_params::run,
        "constant hoisting across calls: pass a hot function its constants as arguments").run_once(),
    Pass::local("respell", canonicalize_constants::run,
        "constant canonicalisation: rewrite instructions to reuse existing constants").run_once(),
    Pass::local("place-constants", materialize_constants::run,
        "constant materialisation in the coldest basic blocks that dominate the uses").run_once().required(),
    Pass::local("layout", layout::run,
        "basic-block placement and tail duplication, to minimise executed jumps").needs(NonSsa).run_once(),
];

impl Pass {
    /// Returns every built-in pass.
    pub fn all() -> &'static [Pass] {
        PASSES
    }

    /// Returns the built-in pass called `name`.
    pub fn named(name: &str) -> Option<&'static Pass> {
        PASSES.iter().find(|pass| pass.name == name)
    }
}
