//! Refutes refinement by running both programs on the reference interpreter. It states the
//! definition of refinement independently of the validator and of the prover.

use imp_opt::Input;
use imp_opt::interp::reference::prove_nontermination;
use imp_opt::interp::{Engine, Executable, ExitStatus, Limits, UndefinedBehaviour};
use imp_opt::ir::Module;
use imp_opt::ir::arith::Failure;
use imp_opt::prover::sampling::InputGenerator;
use imp_opt::validate::Behaviour;

const LEAK: ExitStatus = ExitStatus::Undefined(UndefinedBehaviour::Leak);

/// How a run of the target contradicts the same run of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    Output,
    ExitStatus,
    AddedUndefinedBehaviour,
    AddedNontermination,
    LostNontermination,
}

impl Difference {
    /// The number of variants.
    pub const COUNT: usize = 5;
}

fn create_limits() -> Limits {
    Limits { steps: 3_000, work: 100_000, ..Limits::default() }
}

/// Returns `count` inputs for `module`, of which up to half are boundary values.
pub fn generate_inputs(module: &Module, seed: u64, count: usize) -> Vec<Input> {
    let mut generator = InputGenerator::new(module, seed).expect("the program has a `main`");
    let mut inputs = generator.generate_boundary_inputs(count / 2);
    inputs.resize_with(count, || generator.generate_input());
    inputs
}

/// The behaviours of one program on a list of inputs.
pub struct Runs<'a> {
    pub module: &'a Module,
    inputs: &'a [Input],
    behaviours: Vec<Behaviour>,
}

impl<'a> Runs<'a> {
    pub fn new(module: &'a Module, inputs: &'a [Input]) -> Runs<'a> {
        let executable = Executable::new(module, Engine::Reference);
        let run = |input| Behaviour::from_run(&executable, input, &create_limits());
        Runs { module, inputs, behaviours: inputs.iter().map(run).collect() }
    }

    /// Returns the first input on which `target` does not refine this program.
    pub fn find_difference(
        &self,
        target: &Runs,
        may_remove_traps: bool,
    ) -> Option<(Difference, &Input)> {
        self.inputs.iter().enumerate().find_map(|(index, input)| {
            Some((self.compare_run(target, index, may_remove_traps)?, input))
        })
    }

    fn compare_run(
        &self,
        target: &Runs,
        index: usize,
        may_remove_traps: bool,
    ) -> Option<Difference> {
        let (expected, actual) = (&self.behaviours[index], &target.behaviours[index]);
        let (expected_status, actual_status) = (expected.outcome.status, actual.outcome.status);
        let is_source_undefined = match expected_status {
            ExitStatus::Undefined(_) => expected_status != LEAK,
            ExitStatus::Failed(Failure::Assertion | Failure::Raised) => false,
            ExitStatus::Failed(_) => may_remove_traps,
            _ => false,
        };
        let is_source_running = matches!(expected_status, ExitStatus::Limit(_));
        let is_target_running = matches!(actual_status, ExitStatus::Limit(_));
        let may_output_match = actual.output == expected.output
            || (is_source_undefined || is_source_running)
                && actual.output.starts_with(&expected.output)
            || is_target_running && expected.output.starts_with(&actual.output);
        if !may_output_match {
            return Some(Difference::Output);
        }
        match (is_source_running, is_target_running) {
            _ if is_source_undefined => None,
            (true, false) if self.is_nonterminating(index) => Some(Difference::LostNontermination),
            (false, true) if target.is_nonterminating(index) => {
                Some(Difference::AddedNontermination)
            }
            (true, _) | (_, true) => None,
            _ if expected_status == actual_status => None,
            _ if (expected_status, actual_status) == (LEAK, ExitStatus::Finished) => None,
            _ if matches!(actual_status, ExitStatus::Undefined(_)) => {
                Some(Difference::AddedUndefinedBehaviour)
            }
            _ => Some(Difference::ExitStatus),
        }
    }

    /// Whether the run on input `index` provably never terminates.
    fn is_nonterminating(&self, index: usize) -> bool {
        let input = &self.inputs[index];
        prove_nontermination(
            self.module,
            &input.args,
            &mut input.to_buffered_io(),
            &create_limits(),
        )
    }
}
