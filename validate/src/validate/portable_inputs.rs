//! Selects the inputs that are passed to an external command.
//!
//! An input is portable if every Bril tool reads it alike from a command line. brili parses numbers
//! as doubles, so that excludes integers beyond ±2^53.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use imp_interp::{ExitStatus, Input, Limits};
use imp_ir::Const;

use super::baseline::Baseline;
use super::magnitude::compute_magnitude;
use super::test_case::TestCase;

/// A double represents every integer up to this magnitude exactly.
const MAX_PORTABLE_INTEGER: i64 = 1 << 53;

/// The call depth of a generated run. An interpreter in Python has 1,000 frames, and needs several
/// for each call.
const MAX_PORTABLE_DEPTH: usize = 150;

/// The steps of a generated run, which take such an interpreter about a second.
const MAX_PORTABLE_STEPS: u64 = 500_000;

impl Baseline<'_> {
    /// Returns the portable generated input on which the original terminates normally and reaches
    /// the most blocks. Ties go to the longer run.
    pub fn find_representative_input(&self) -> Option<&Input> {
        self.cases[self.user_input_count..]
            .iter()
            .filter(|(case, _)| case.expected.outcome.status == ExitStatus::Finished)
            .filter(|(case, _)| case.input.args.iter().all(is_portable))
            .max_by_key(|(case, blocks)| (blocks.count_ones(..), case.expected.outcome.executed))
            .map(|(case, _)| &case.input)
    }

    /// Returns at most `max_count` portable generated cases whose runs are complete: those that add
    /// the most blocks to `covered`, then the one with the largest number, then the earliest.
    pub(super) fn select_portable_cases(
        &self,
        max_count: usize,
        mut covered: FixedBitSet,
    ) -> Vec<(TestCase, FixedBitSet)> {
        let mut candidates = if max_count == 0 { Vec::new() } else { self.list_portable_cases() };
        let max_magnitude = candidates.iter().map(|(case, _)| compute_magnitude(&case.input)).max();
        let mut has_largest_input = false;
        let mut selected = Vec::new();
        while selected.len() < max_count {
            let is_largest =
                |case: &TestCase| Some(compute_magnitude(&case.input)) == max_magnitude;
            let best_index = (0..candidates.len()).max_by_key(|&index| {
                let (case, blocks) = &candidates[index];
                let is_finished = case.expected.outcome.status == ExitStatus::Finished;
                let is_first_largest = !has_largest_input && is_largest(case);
                (is_finished, blocks.difference_count(&covered), is_first_largest, Reverse(index))
            });
            let Some(index) = best_index else { break };
            let (case, blocks) = candidates.remove(index);
            has_largest_input |= is_largest(&case);
            covered.union_with(&blocks);
            selected.push((case, blocks));
        }
        selected
    }

    /// Clamps each generated input to the portable range, and returns the distinct cases that
    /// complete under the portable limits. A program without parameters keeps its limits.
    fn list_portable_cases(&self) -> Vec<(TestCase, FixedBitSet)> {
        let (user_cases, generated_cases) = self.cases.split_at(self.user_input_count);
        let mut portable_cases: Vec<(TestCase, FixedBitSet)> = Vec::new();
        for (case, blocks) in generated_cases.iter().filter(|(case, _)| case.expected.is_complete())
        {
            let args = case.input.args.iter().map(clamp_integer).collect();
            let input = Input { args, ..case.input.clone() };
            let is_known =
                user_cases.iter().chain(&portable_cases).any(|(it, _)| it.input == input);
            if is_known || !input.args.iter().all(is_portable) {
                continue;
            }
            let limits = Limits {
                steps: case.limits.steps.min(MAX_PORTABLE_STEPS),
                depth: case.limits.depth.min(MAX_PORTABLE_DEPTH),
                ..case.limits
            };
            let portable = if input.args.is_empty() {
                (case.clone(), blocks.clone())
            } else {
                self.run_original(input, limits)
            };
            if portable.0.expected.is_complete() {
                portable_cases.push(portable);
            }
        }
        portable_cases
    }
}

fn clamp_integer(arg: &Const) -> Const {
    match *arg {
        Const::I64(value) => Const::I64(value.clamp(-MAX_PORTABLE_INTEGER, MAX_PORTABLE_INTEGER)),
        _ => arg.clone(),
    }
}

fn is_portable(arg: &Const) -> bool {
    match *arg {
        Const::F64(bits) => f64::from_bits(bits).is_finite(),
        Const::Char(value) => value.is_ascii_graphic(),
        _ => clamp_integer(arg) == *arg,
    }
}
