//! Fitness-guided search for goals that the solver cannot reach in one step.
//!
//! A counter that is incremented under a branch or through recursion is a constant on each path. A
//! condition on it cannot be negated, but it has a *branch distance* (Korel, 1990): how far its
//! value is from the other outcome.

use imp_ir::Const;
use rustc_hash::FxHashMap;

use super::path::{Goal, Path};
use super::symbolic::{decode_const, encode_const};

/// The arguments of an execution, and its branch distance from some goal.
struct DistanceSample {
    distance: i128,
    args: Vec<Const>,
}

/// The best fitness values of the executions so far.
#[derive(Default)]
pub(super) struct FitnessTracker {
    /// The execution with the smallest distance from each goal.
    closest: FxHashMap<Goal, DistanceSample>,
    /// The maximum number of times that one execution has achieved each goal.
    max_hit_counts: FxHashMap<Goal, usize>,
    /// Arguments that are extrapolated to have distance zero from some goal.
    pub extrapolated_args: Vec<Vec<Const>>,
}

impl FitnessTracker {
    /// Records the hit counts of `path`, and its distances from the goals that satisfy
    /// `is_relevant`. Returns whether any of them improved on all earlier paths.
    pub fn record_path(&mut self, path: &Path, is_relevant: impl Fn(Goal) -> bool) -> bool {
        let mut has_improved = false;
        for (&goal, &distance) in
            path.branch_distances.iter().filter(|(goal, _)| is_relevant(**goal))
        {
            let create_sample = || DistanceSample { distance, args: path.args.clone() };
            let closest = self.closest.entry(goal).or_insert_with(create_sample);
            if distance < closest.distance {
                let sample = create_sample();
                if let Some(args) = extrapolate_to_zero(closest, &sample) {
                    self.extrapolated_args.push(args);
                }
                *closest = sample;
                has_improved = true;
            }
        }
        let mut hit_counts = FxHashMap::<Goal, usize>::default();
        for event in &path.events {
            let Some(outcome) = event.outcome() else { continue };
            *hit_counts.entry(event.to_goal(outcome)).or_default() += 1;
        }
        for (goal, count) in hit_counts {
            let max_count = self.max_hit_counts.entry(goal).or_default();
            // A single hit is new coverage, but not progress toward another goal.
            has_improved |= count > (*max_count).max(1);
            *max_count = count.max(*max_count);
        }
        has_improved
    }
}

/// Takes one step of the secant method: returns the arguments at which the distance would be zero
/// if it were linear, unless they are those of `near`. `near` has a smaller distance than `far`.
fn extrapolate_to_zero(far: &DistanceSample, near: &DistanceSample) -> Option<Vec<Const>> {
    let extrapolate_arg = |(far_arg, near_arg): (&Const, &Const)| {
        let (Some(from), Some(to)) = (encode_const(far_arg), encode_const(near_arg)) else {
            return Some(near_arg.clone());
        };
        let step =
            to.checked_sub(from)?.checked_mul(near.distance)? / (far.distance - near.distance);
        decode_const(near_arg.ty(), to.checked_add(step)?)
    };
    let args = far.args.iter().zip(&near.args).map(extrapolate_arg).collect::<Option<Vec<_>>>();
    args.filter(|args| *args != near.args)
}
