//! The built-in pipelines: `-O1`, `-Os`, `-O` and the Bril lowering.

use std::sync::LazyLock;

use super::compose::remove_passes;
use crate::manager::{Pass, Pipeline, SizeLimit, Step};

/// Each row is `(earlier, later, reason)`: in a built-in pipeline that contains both passes,
/// `earlier` first runs before `later` does.
#[rustfmt::skip]
const ORDERING_CONSTRAINTS: &[(&str, &str, &str)] = &[
    ("const-prop", "simplify-cfg", "constant conditions make branches foldable"),
    ("copy-prop", "dce", "propagation leaves the copies dead"),
    ("known-calls", "inline", "only direct calls can be inlined"),
    ("tail-recursion", "inline", "a function is inlinable once its recursion is a loop"),
    ("tail-recursion", "inline-recursion", "a loop is cheaper than inlined recursion"),
    ("effects", "licm", "a call can be hoisted only once its side effects are inferred"),
    ("globals", "thread", "threading limits the phis that it adds, which it cannot see for a global"),
    ("promote", "forward", "a promoted allocation has no loads left to eliminate"),
    ("reassociate", "licm", "it groups the loop-invariant terms that `licm` hoists"),
    ("closed-form", "unroll", "a loop that can be deleted must not be duplicated first"),
    ("full-unroll", "unroll", "a loop that can be removed needs no remainder loop"),
    ("licm", "unswitch", "an invariant condition must be computed before its loop"),
    ("unswitch", "unroll", "each copy of the loop is smaller than the original"),
    ("inline", "unroll", "the size limit must account for the growth from inlining"),
    ("strength", "unroll", "the unrolled copies then share the reduced induction variables"),
    ("rotate", "unroll", "a loop that never iterates must not execute the guard of the unrolled loop"),
    ("merge-counters", "strength", "a counter that is computed from another is a derived variable"),
    ("specialize", "rotate", "a flag may decide the exit condition that rotation would clone"),
    ("unroll", "alternate", "unrolling removes the copies of a counted loop too"),
    ("pre", "sink", "sinking can make an expression unavailable at a join"),
    ("share-args", "out-of-ssa", "it reduces the copies that SSA destruction inserts"),
    ("legalize", "respell", "`x % 2` expands to a multiplication that `respell` rewrites"),
    ("respell", "place-constants", "it reduces the number of distinct constants"),
    ("pass-constants", "place-constants", "the callers must materialise the new arguments"),
    ("place-constants", "out-of-ssa", "a materialised constant can be coalesced with a phi"),
    ("out-of-ssa", "layout", "a function in SSA form is always laid out in reverse postorder"),
];

static O1_PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| {
    let passes = ["const-prop", "simplify", "copy-prop", "cse", "dce", "simplify-cfg"];
    build_level(vec![
        fixpoint(passes.map(pass)),
        pass("dead-functions"),
        pass("renumber-temporaries"),
    ])
});

#[rustfmt::skip]
static FULL_PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| {
    let [cleanup, interprocedural, memory] = Step::groups();
    let clean_up = || fixpoint([cleanup.clone()]);
    let mut steps = vec![
        // A program without input often needs nothing else, and is then proved in few steps.
        pass("ssa"), clean_up(), pass("evaluate"),
        // 1. Simplify and inline, without changing the shape of any loop.
        fixpoint([
            fixpoint([clean_up(), interprocedural.clone()]),
            pass("globals"), pass("evaluate"), pass("inline"),
        ]),
        // 2. Optimise memory and remove loops, which enables more evaluation and inlining.
        fixpoint([
            fixpoint([
                clean_up(), memory, pass("split-branches"), pass("reassociate"), pass("licm"),
                pass("closed-form"), pass("full-unroll"), pass("merge-counters"), pass("ranges"),
                pass("thread"),
            ]),
            pass("globals"), pass("evaluate"), interprocedural, pass("inline"),
        ]),
        pass("inline-recursion"), pass("hoist"), pass("merge-tails"), pass("unswitch"),
        fixpoint([clean_up(), pass("ranges"), pass("thread"), pass("specialize")]),
        // 3. Rotate the remaining loops, and remove the redundancy that this exposes.
        pass("strength"), pass("rotate"),
        clean_up(), pass("ranges"), pass("thread"), pass("pre"), clean_up(),
        // 4. Unroll them, and simplify across the copies of each body.
        Step::Pass(find_pass("unroll").with_size_limit(SizeLimit::Relative)), pass("alternate"),
        fixpoint([clean_up(), pass("reassociate"), pass("licm"), pass("forward"), pass("dead-stores")]),
        // 5. Move code off the paths that do not need it, and prepare for SSA destruction.
        pass("sink"), pass("share-args"),
    ];
    steps.extend(build_ssa_destruction());
    steps.push(pass("renumber"));
    build_level(steps)
});

/// Omits the passes that duplicate code, and those that create, delete or restructure loops.
#[rustfmt::skip]
static SIZE_PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| {
    let [cleanup, ..] = Step::groups();
    let mut steps = vec![
        Step::Pass(find_pass("ssa").with_size_limit(SizeLimit::NoGrowth)),
        fixpoint([
            fixpoint([cleanup]),
            pass("shapes"), pass("known-calls"), pass("dead-functions"), pass("effects"),
            pass("constant-args"), pass("dead-args"), pass("globals"), pass("inline"),
            pass("promote"), pass("forward"), pass("dead-stores"), pass("reassociate"), pass("licm"),
            pass("ranges"), pass("hoist"), pass("merge-tails"),
        ]),
        pass("share-args"),
    ];
    steps.extend(build_ssa_destruction());
    steps.push(pass("renumber"));
    build_level(steps)
});

static BRIL_LOWERING: LazyLock<Pipeline> = LazyLock::new(|| {
    let mut steps =
        Vec::from(["legalize", "respell", "pass-constants", "place-constants"].map(pass));
    steps.extend(build_ssa_destruction());
    steps.push(pass("layout"));
    build_level(steps)
});

impl Step {
    /// Returns the groups that `-O` repeats, which `--passes` also accepts by name.
    #[rustfmt::skip]
    pub fn groups() -> [Step; 3] {
        let groups: [(_, &[_]); 3] = [
            ("cleanup", &[
                "const-prop", "simplify", "fold-tags", "unbox", "copy-prop", "gvn", "dce", "simplify-cfg",
            ]),
            ("interprocedural", &[
                "shapes", "known-calls", "dead-functions", "effects", "tail-recursion", "constant-args",
                "dead-args",
            ]),
            ("memory", &["promote", "forward", "dead-stores", "sink-stores"]),
        ];
        groups.map(|(name, passes)| Step::Group { name, steps: passes.iter().copied().map(pass).collect() })
    }
}

impl Pipeline {
    /// `-O1`: the basic scalar optimisations, without conversion to SSA form.
    pub fn textbook() -> Pipeline {
        O1_PIPELINE.clone()
    }

    /// `-Os`: the optimisations that do not grow the code, with loops kept as they were written.
    pub fn for_size() -> Pipeline {
        SIZE_PIPELINE.clone()
    }

    /// `-O`: every optimisation.
    pub fn full() -> Pipeline {
        FULL_PIPELINE.clone()
    }

    /// The lowering for Bril, which has no SSA form, no constant operands, and a cost for each
    /// jump.
    pub fn bril_lowering() -> Pipeline {
        BRIL_LOWERING.clone()
    }

    /// Returns this pipeline followed by the [Bril lowering](Pipeline::bril_lowering), from which
    /// the skipped passes are removed unless they are required. A final SSA destruction is deferred
    /// to the lowering, which materialises constants first so that they can be coalesced. A final
    /// renumbering stays last.
    pub fn with_bril_lowering(mut self) -> Pipeline {
        let renumberings = ["renumber", "renumber-temporaries"].map(pass);
        let renumbering = self.steps.pop_if(|step| renumberings.contains(step));
        let destruction = build_ssa_destruction();
        if self.steps.ends_with(&destruction) {
            self.steps.truncate(self.steps.len() - destruction.len());
        }
        let is_skipped =
            |pass: &Pass| !pass.is_required && self.skipped.iter().any(|name| name == pass.name);
        let lowering = remove_passes(Pipeline::bril_lowering().steps, &is_skipped);
        self.steps.extend(lowering);
        self.steps.extend(renumbering);
        self
    }
}

fn build_ssa_destruction() -> [Step; 2] {
    [pass("out-of-ssa"), fixpoint([pass("simplify-cfg")])]
}

fn find_pass(name: &str) -> Pass {
    Pass::named(name).unwrap_or_else(|| panic!("the registry has no pass `{name}`")).clone()
}

fn pass(name: &str) -> Step {
    Step::Pass(find_pass(name))
}

fn fixpoint(steps: impl IntoIterator<Item = Step>) -> Step {
    Step::Fixpoint(steps.into_iter().collect())
}

/// Builds a pipeline from `steps`, and panics if it violates an ordering constraint.
fn build_level(steps: Vec<Step>) -> Pipeline {
    let pipeline = Pipeline::from_steps(steps);
    let passes = pipeline.passes();
    let find_index = |name| passes.iter().position(|pass| pass.name == name);
    for &(earlier, later, reason) in ORDERING_CONSTRAINTS {
        if let (Some(earlier_index), Some(later_index)) = (find_index(earlier), find_index(later)) {
            assert!(earlier_index < later_index, "`{earlier}` must precede `{later}`: {reason}");
        }
    }
    pipeline
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "`rotate` must precede `unroll`: "]
    fn level_with_misordered_passes_is_rejected() {
        build_level(vec![pass("unroll"), pass("rotate")]);
    }

    #[test]
    fn ordering_constraints_name_passes_of_one_level() {
        let levels = [Pipeline::full(), Pipeline::bril_lowering()];
        for &(earlier, later, _) in ORDERING_CONSTRAINTS {
            let contains_both = |level: &Pipeline| {
                [earlier, later]
                    .iter()
                    .all(|&name| level.passes().iter().any(|pass| pass.name == name))
            };
            assert!(levels.iter().any(contains_both), "{earlier}, {later}");
        }
    }
}
