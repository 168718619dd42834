//! Samples the states at loop headers, by running the program on small random inputs.

use std::io;

use fastrand::Rng;
use imp_interp::reference::{RuntimeValue, RuntimeValueKind, Stepper};
use imp_interp::{ExitStatus, Host, Limits};
use imp_ir::{Block, Const, FuncId, IBig, Op, Type};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::repair::Comparison;
use crate::absint::Variable;
use crate::concolic::{TestInput, get_current_site};
use crate::deduction::execute::Goal;
use crate::deduction::structure::{FunctionStructure, ProgramStructure};

/// Maximum number of runs, of instructions in one run, and of instructions in all.
const MAX_RUNS: usize = 600;
const MAX_STEPS_PER_RUN: u64 = 1_500;
const MAX_STEPS: u64 = 120_000;

/// Maximum number of times that an argument is changed so that a run passes its assumptions.
const MAX_REPAIRS: usize = 8;

/// Maximum number of samples of one loop, and of those from one run. Few samples from each of many
/// runs vary the inputs too.
const MAX_SAMPLES: usize = 320;
const MAX_SAMPLES_PER_RUN: usize = 8;

/// Maximum number of variables of one loop.
const MAX_VARIABLES: usize = 16;

/// The distinct states that were seen at one loop header.
pub(super) struct Samples {
    pub variables: Vec<Variable>,
    /// The value of each of `variables`.
    pub points: IndexSet<Vec<IBig>, FxBuildHasher>,
    count_in_run: usize,
}

#[derive(Default)]
pub(super) struct Sampling {
    pub loops: IndexMap<(FuncId, Block), Samples, FxBuildHasher>,
    /// The goals at which a run failed.
    pub violated_goals: FxHashSet<Goal>,
}

/// The source of inputs. Each run draws from one range, so that it is likely to pass its assumptions.
struct RandomHost {
    rng: Rng,
    range: std::ops::RangeInclusive<i64>,
    /// The probability of 0 is the reciprocal of this.
    zero_period: u8,
}

impl Host for RandomHost {
    fn write(&mut self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn read(&mut self) -> Option<IBig> {
        Some(self.nondet())
    }

    fn nondet(&mut self) -> IBig {
        if self.rng.u8(..self.zero_period) == 0 {
            IBig::ZERO
        } else {
            self.rng.i64(self.range.clone()).into()
        }
    }
}

impl Sampling {
    pub fn new(program: &ProgramStructure) -> Sampling {
        let mut sampling = Sampling::default();
        for function in program.functions.values() {
            let headers = function.cfg.reverse_postorder().iter();
            for structure in headers.filter_map(|block| function.loop_structures.get(block)) {
                if !structure.counter.is_some_and(|counter| counter.is_bound_variable) {
                    let variables = list_variables(program, function, structure.header);
                    let samples =
                        Samples { variables, points: IndexSet::default(), count_in_run: 0 };
                    sampling.loops.insert((function.id, structure.header), samples);
                }
            }
        }
        let Some(default_input) = TestInput::default_for(program.module) else { return sampling };
        let mut step_count = 0;
        for seed in 0..MAX_RUNS {
            let is_full =
                sampling.loops.values().all(|samples| samples.points.len() == MAX_SAMPLES);
            if step_count >= MAX_STEPS || is_full {
                break;
            }
            let (range, zero_period) =
                [(1..=40, 12), (1..=12, 4), (-20..=20, 8), (1..=300, 12), (1..=3, 2)][seed % 5]
                    .clone();
            let mut host = RandomHost { rng: Rng::with_seed(seed as u64), range, zero_period };
            let generate_argument = |default: &Const| match default {
                Const::Int(_) => Const::Int(host.nondet()),
                _ => default.clone(),
            };
            let mut args: Vec<_> = default_input.args.iter().map(generate_argument).collect();
            for _ in 0..=MAX_REPAIRS {
                let (executed, failed_comparison) = sampling.add_run(program, &args, &mut host);
                step_count += executed;
                let repair = failed_comparison.and_then(|it| it.choose_argument(&mut host.rng));
                let Some((index, value)) = repair else { break };
                args[index] = Const::Int(value);
            }
        }
        sampling
    }

    /// Runs the program on `args`. Returns the number of instructions that it executed and, if it
    /// stopped at an `assume`, its last comparison.
    fn add_run(
        &mut self,
        program: &ProgramStructure,
        args: &[Const],
        host: &mut RandomHost,
    ) -> (u64, Option<Comparison>) {
        self.loops.values_mut().for_each(|samples| samples.count_in_run = 0);
        let limits =
            Limits { steps: MAX_STEPS_PER_RUN, work: 20 * MAX_STEPS_PER_RUN, ..Limits::default() };
        let mut stepper = Stepper::for_main(program.module, args, host, &limits);
        // The arguments of the latest call of each function.
        let mut arguments = FxHashMap::<FuncId, Vec<_>>::default();
        let mut is_call = true;
        let mut last_comparison = None;
        loop {
            let function = &program.functions[stepper.func()];
            if is_call {
                arguments.insert(
                    function.id,
                    function.func.params.iter().map(|&it| stepper.get_var(it)).collect(),
                );
            }
            if let (block, 0) = stepper.program_point()
                && let Some(samples) = self.loops.get_mut(&(function.id, block))
            {
                samples.add_state(function, &stepper, &arguments[&function.id]);
            }
            if let Some(comparison) = Comparison::from_current_inst(program, &stepper) {
                last_comparison = Some(comparison);
            }
            is_call = matches!(stepper.current_inst().op, Op::Call(_));
            if let Some(outcome) = stepper.step_with_outcome() {
                if let ExitStatus::Failed(_) = outcome.status {
                    let (func, inst) = get_current_site(program.module, &stepper);
                    self.violated_goals.insert(Goal::Safety(func, inst));
                }
                let is_assumption = outcome.status == ExitStatus::AssumeFailed;
                return (outcome.executed, last_comparison.filter(|_| is_assumption));
            }
        }
    }
}

impl Samples {
    /// Returns the index in `variables` of the local variable whose own index is `var_index`.
    pub fn find_index(&self, var_index: u32) -> Option<u32> {
        let is_var =
            |it: &Variable| matches!(it, Variable::Local(var) if var.as_u32() == var_index);
        self.variables.iter().position(is_var).map(|index| index as u32)
    }

    fn add_state(
        &mut self,
        function: &FunctionStructure,
        stepper: &Stepper,
        arguments: &[Option<RuntimeValue>],
    ) {
        if self.count_in_run == MAX_SAMPLES_PER_RUN || self.points.len() == MAX_SAMPLES {
            return;
        }
        let read_variable = |&variable: &Variable| {
            let value = match variable {
                Variable::Local(var) => match function.find_argument_index(var) {
                    Some(index) => arguments[index].clone()?,
                    None => stepper.get_var(var)?,
                },
                Variable::Global(global) => stepper.get_global(global),
            };
            Some(match value.kind() {
                RuntimeValueKind::Constant(Const::Int(value)) => value.clone(),
                _ => value.array_length().into(),
            })
        };
        if let Some(point) = self.variables.iter().map(read_variable).collect() {
            self.count_in_run += usize::from(self.points.insert(point));
        }
    }
}

/// Returns the integers and arrays that an invariant of `header` may refer to. Those that the loop
/// assigns come last, so that equations are solved for them.
fn list_variables(
    program: &ProgramStructure,
    function: &FunctionStructure,
    header: Block,
) -> Vec<Variable> {
    let func = function.func;
    let is_numeric = |ty| matches!(ty, Type::Int | Type::Array(_));
    let assigned = &function.loop_structures[&header].assigned_vars;
    let mut vars: Vec<_> = func
        .vars()
        .filter(|&var| function.live_in[header].contains(var) && is_numeric(func[var].ty))
        .collect();
    vars.sort_by_key(|var| assigned.contains(var));
    // A caller may relate the result to an argument that the function no longer has.
    let is_needed =
        |param| !vars.contains(&param) || func.insts().any(|inst| func[inst].dest == Some(param));
    let has_caller = Some(function.id) != program.module.main();
    let params = func
        .params
        .iter()
        .enumerate()
        .filter(|&(_, &it)| has_caller && func[it].ty == Type::Int && is_needed(it));
    let ghosts: Vec<_> = params.map(|(index, _)| function.get_argument_ghost(index)).collect();
    let globals = program.module.globals.iter().filter(|(_, data)| is_numeric(data.ty));
    let mut variables: Vec<_> = (globals.map(|(global, _)| Variable::Global(global)))
        .chain(ghosts.into_iter().chain(vars).map(Variable::Local))
        .collect();
    variables.split_off(variables.len().saturating_sub(MAX_VARIABLES))
}
