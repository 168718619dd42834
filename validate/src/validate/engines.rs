//! Cross-checks the bytecode VM against the reference interpreter.

use imp_interp::{Engine, Executable, Input, Limits};

use super::behaviour::Behaviour;
use super::limits::scale_for_reference;
use super::test_case::{Comparison, ProgramPair, TestCase};

/// An input on which the two engines run one program differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EngineMismatch {
    /// The input.
    pub input: Input,
    /// Whether the program is the original, rather than the one that it was compared with.
    pub on_original: bool,
    /// The reference interpreter's run.
    pub reference: Behaviour,
    /// The bytecode VM's run.
    pub fast: Behaviour,
}

/// Repeats on the reference interpreter the VM's runs in `case` and `comparison`.
pub(super) fn cross_check_engines(
    pair: &ProgramPair,
    case: &TestCase,
    comparison: &Comparison,
) -> Result<(), Box<EngineMismatch>> {
    let check_run = |on_original: bool, limits: Limits, vm_run: &Behaviour| {
        let module = if on_original { pair.original } else { pair.other };
        let executable = Executable::new(module, Engine::Reference);
        let reference = Behaviour::from_run(&executable, &case.input, &limits);
        if are_consistent(&reference, vm_run) {
            return Ok(());
        }
        let input = case.input.clone();
        Err(Box::new(EngineMismatch { input, on_original, reference, fast: vm_run.clone() }))
    };
    check_run(true, scale_for_reference(&case.limits), &case.expected)?;
    check_run(false, comparison.compute_reference_limits(case, pair.other_size), &comparison.found)
}

/// Returns whether two runs have the same output, exit status and instruction count. A run that
/// exhausted a limit only needs to have printed a prefix of the other's output.
fn are_consistent(a: &Behaviour, b: &Behaviour) -> bool {
    let is_prefix = |partial: &Behaviour, other: &Behaviour| {
        partial.exhausted_limit().is_some() && other.output.starts_with(&partial.output)
    };
    let is_identical = a.output == b.output
        && a.outcome.status == b.outcome.status
        && a.outcome.executed == b.outcome.executed;
    is_identical || is_prefix(a, b) || is_prefix(b, a)
}

#[cfg(test)]
mod tests {
    use imp_interp::{ExitStatus, Limit, Outcome};

    use super::*;

    fn create_run(output: &str, status: ExitStatus, executed: u64) -> Behaviour {
        let outcome = Outcome { status, executed, error: None };
        Behaviour { output: output.into(), outcome }
    }

    #[test]
    fn cross_check_compares_output_status_and_count_up_to_a_limit() {
        let complete = create_run("1 2", ExitStatus::Finished, 9);
        let out_of_memory = ExitStatus::Limit(Limit::Memory);
        for (other, expected) in [
            (create_run("1 2", ExitStatus::Finished, 9), true),
            (create_run("1", out_of_memory, 4), true),
            (create_run("7", out_of_memory, 4), false),
            (create_run("1", ExitStatus::Finished, 9), false),
            (create_run("1 2", ExitStatus::Finished, 8), false),
            (create_run("1 2", ExitStatus::AssumeFailed, 9), false),
        ] {
            assert_eq!(are_consistent(&complete, &other), expected);
            assert_eq!(are_consistent(&other, &complete), expected);
        }
    }
}
