//! Tests an external interpreter, JIT compiler or back end against the reference interpreter.
//!
//! Only its output and whether it succeeded are observable. Each run starts a process, so it gets
//! the user's inputs and a few generated ones.

use std::time::Duration;

use fixedbitset::FixedBitSet;
use imp_interp::{ExitStatus, Input};

use super::baseline::Baseline;
use super::behaviour::Behaviour;
use super::difference::run_reference;
use super::limits::scale_for_reference;
use super::test_case::TestCase;
use super::{ComparisonMode, Cutoff, Options, Validation, Verdict};

/// The interpreter gets one generated input for this many of [`Options::random_input_count`]: 12
/// by default, 3 in a fuzzing campaign, and none in a test of the reducer.
const RANDOM_INPUTS_PER_RUN: usize = 5;

/// Maximum number of bytes beyond the expected output that a mismatch keeps. An interpreter may
/// print without end.
const MAX_EXCESS_OUTPUT_BYTES: usize = 64 << 10;

/// How the process of an external interpreter ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InterpreterStatus {
    /// It exited with status 0.
    Success,
    /// It failed with this exit status or signal.
    Failure(String),
    /// It was killed after this timeout.
    Timeout(Duration),
}

/// One run of an external interpreter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InterpreterRun {
    /// How it ended.
    pub status: InterpreterStatus,
    /// Its standard output.
    pub output: Vec<u8>,
    /// The tail of its standard error.
    pub stderr: String,
}

/// An input on which an external interpreter disagrees with the reference interpreter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InterpreterMismatch {
    /// The input.
    pub input: Input,
    /// Whether it is one of the user's inputs.
    pub is_user_input: bool,
    /// The reference interpreter's run.
    pub expected: Behaviour,
    /// The external interpreter's run.
    pub found: InterpreterRun,
}

impl InterpreterMismatch {
    /// Returns whether the interpreter printed something that the reference did not, or succeeded
    /// without printing everything. Otherwise only its exit status is wrong.
    pub fn has_wrong_output(&self) -> bool {
        match self.found.status {
            InterpreterStatus::Success => self.found.output != self.expected.output,
            _ => !self.expected.output.starts_with(&self.found.output),
        }
    }
}

impl InterpreterRun {
    /// Returns whether this run agrees with the complete run `expected`.
    ///
    /// A back end need not check for traps, and one that a signal kills loses its buffered output.
    /// So unless `mode` is strict, a run that traps only requires consistent outputs.
    fn agrees_with(&self, expected: &Behaviour, mode: ComparisonMode) -> bool {
        let has_same_output = self.output == expected.output;
        match (expected.outcome.status, mode) {
            (ExitStatus::Finished, _) => {
                has_same_output && self.status == InterpreterStatus::Success
            }
            (_, ComparisonMode::Strict) => {
                has_same_output && matches!(self.status, InterpreterStatus::Failure(_))
            }
            (_, ComparisonMode::MayRemoveErrors) => {
                self.output.starts_with(&expected.output)
                    || expected.output.starts_with(&self.output)
            }
        }
    }
}

impl Baseline<'_> {
    /// Compares the recorded runs with those of `run_interpreter`, which returns `None` for an
    /// input that it cannot pass on.
    pub(crate) fn test_interpreter(
        &self,
        options: &Options,
        mode: ComparisonMode,
        run_interpreter: impl Fn(&Input) -> Option<InterpreterRun>,
    ) -> Result<Validation, Box<InterpreterMismatch>> {
        let mut cases = self.cases[..self.user_input_count].to_vec();
        cases.retain(|(case, _)| case.expected.is_complete());
        let user_case_count = cases.len();
        let mut reached = FixedBitSet::with_capacity(self.block_count);
        cases.iter().for_each(|(_, blocks)| reached.union_with(blocks));
        let generated_count = options.random_input_count / RANDOM_INPUTS_PER_RUN;
        cases.extend(self.select_portable_cases(generated_count, reached));

        let mut validation = Validation::new(0, self.block_count);
        let mut covered = FixedBitSet::with_capacity(self.block_count);
        for (index, (case, blocks)) in cases.into_iter().enumerate() {
            let Some(found) = run_interpreter(&case.input) else { continue };
            if !found.agrees_with(&case.expected, mode) {
                self.confirm_interpreter_mismatch(case, found, index < user_case_count)?;
                continue;
            }
            validation.input_count += 1;
            validation.has_no_output &= found.output.is_empty();
            if case.expected.outcome.status == ExitStatus::Finished
                || mode == ComparisonMode::Strict
            {
                validation.verdict = Verdict::Same;
                validation.completed_input_count += 1;
                covered.union_with(&blocks);
            } else {
                validation.cutoffs.insert(Cutoff::Trap);
            }
        }
        validation.covered_block_count = covered.count_ones(..);
        let reason = "the program terminated normally on no input for the interpreter \
                      (a program that leaks memory needs --allow-leaks)";
        validation.inconclusive_reason = Some(reason.into());
        Ok(validation)
    }

    /// Returns the mismatch of `found` with `case`, if the reference interpreter reproduces the
    /// recorded run of the bytecode VM.
    fn confirm_interpreter_mismatch(
        &self,
        case: TestCase,
        mut found: InterpreterRun,
        is_user_input: bool,
    ) -> Result<(), Box<InterpreterMismatch>> {
        let expected = run_reference(self.module, &case.input, &scale_for_reference(&case.limits));
        if expected.output != case.expected.output
            || expected.outcome.status != case.expected.outcome.status
        {
            return Ok(());
        }
        found.output.truncate(expected.output.len() + MAX_EXCESS_OUTPUT_BYTES);
        found.output.shrink_to_fit();
        Err(Box::new(InterpreterMismatch { input: case.input, is_user_input, expected, found }))
    }
}
