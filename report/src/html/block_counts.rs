//! Profiles each snapshot on the validation inputs, for block execution counts and coverage.

use imp_interp::{Engine, Executable, ExitStatus, Input, Limits};
use imp_ir::{Module, format_count};
use imp_validate::validate::{self, Baseline};
use serde::Serialize;

use crate::sort::sort_by;

/// An input on which the original executes more instructions is skipped, since it would be run on
/// up to a hundred snapshots.
const MAX_INPUT_STEPS: u64 = 20_000_000;

/// Generated inputs are counted, shortest run first, until their total exceeds this. The remaining
/// ones are kept only if they cover a new block, and are used only for coverage.
const MAX_COUNTED_STEPS: u64 = 300_000;

/// The budget of those coverage inputs, over all snapshots. Once it is exhausted, no block is
/// marked as unreached.
const COVERAGE_BUDGET_STEPS: u64 = 15_000_000;

/// The count of a block that no input reached.
const UNREACHED: i64 = -1;

/// The inputs on which every snapshot is run.
#[derive(Default)]
pub(super) struct Profiler {
    inputs: Vec<ProfileInput>,
    /// The inputs beyond [`MAX_COUNTED_STEPS`] that cover a new block of the original.
    coverage_inputs: Vec<ProfileInput>,
    /// The number of instructions that the original executes on `coverage_inputs`.
    coverage_cost: u64,
    /// The part of [`COVERAGE_BUDGET_STEPS`] that has been used.
    charged_steps: u64,
    /// A description of the counted inputs, if there are any.
    pub description: Option<String>,
    /// Whether these inputs cover every block that validation covers.
    has_full_coverage: bool,
}

struct ProfileInput {
    input: Input,
    limits: Limits,
    /// Whether the run adds to the counts. Otherwise it contributes only coverage.
    is_counted: bool,
}

/// The profile of one snapshot.
#[derive(Serialize)]
pub(super) struct BlockCounts {
    /// The dynamic instruction count, unless no input is counted or a counted run exceeded a limit.
    executed: Option<u64>,
    /// The execution count of each block in layout order, or [`UNREACHED`].
    pub blocks: Vec<i64>,
}

impl Profiler {
    /// Selects the inputs. As in the validation summary, counts are those of the first user input
    /// on which `original` terminates, or else the sum over such generated inputs.
    pub fn new(original: &Module, options: &validate::Options) -> Profiler {
        let Ok(baseline) = Baseline::new(original, options) else { return Profiler::default() };
        let mut runs: Vec<_> = baseline.runs().collect();
        let user_input_count = options.user_inputs.len();
        let mut generated_runs = runs.split_off(user_input_count);
        let get_sort_key = |run: &validate::Behaviour| (!run.is_complete(), run.outcome.executed);
        sort_by(&mut generated_runs, |(.., a), (.., b)| get_sort_key(a).cmp(&get_sort_key(b)));
        runs.extend(generated_runs);

        let executable = Executable::with_profiling(original, Engine::Fast);
        let size = original.size() as u64;
        let mut coverage = BlockCounts::new(original, UNREACHED);
        let mut profiler = Profiler { has_full_coverage: true, ..Profiler::default() };
        let mut has_counted_user_input = false;
        let mut generated_steps = 0;
        for (index, (input, limits, behaviour)) in runs.into_iter().enumerate() {
            let executed = behaviour.outcome.executed;
            if executed > MAX_INPUT_STEPS {
                profiler.has_full_coverage = false;
                continue;
            }
            let is_user_input = index < user_input_count;
            let is_coverage_input = !is_user_input && generated_steps > MAX_COUNTED_STEPS;
            let is_counted =
                behaviour.is_complete() && !has_counted_user_input && !is_coverage_input;
            if is_user_input {
                has_counted_user_input |= is_counted;
            } else {
                generated_steps += executed;
            }
            // A miscompiled snapshot may not terminate, so its step limit derives from the original.
            let steps = if behaviour.is_complete() {
                4 * (executed + size) + 1_000
            } else {
                executed + size
            };
            let limits = Limits { steps, work: limits.work.saturating_mul(4), ..limits };
            let input = ProfileInput { input: input.clone(), limits, is_counted };
            let covers_new_block = coverage.add_run(&input, original, &executable);
            if !is_coverage_input {
                profiler.inputs.push(input);
            } else if covers_new_block {
                profiler.coverage_inputs.push(input);
                profiler.coverage_cost += executed;
            }
        }
        Profiler { description: describe_counted_inputs(&profiler.inputs, original), ..profiler }
    }

    pub fn is_budget_exhausted(&self) -> bool {
        self.charged_steps > COVERAGE_BUDGET_STEPS
    }

    /// Resets the remaining budget to [`COVERAGE_BUDGET_STEPS`].
    pub fn reset_budget(&mut self) {
        self.charged_steps = 0;
    }

    /// Runs `module` on the inputs. Returns `None` if there are none, or if it has no `main`.
    pub fn profile_module(&mut self, module: &Module) -> Option<BlockCounts> {
        if self.inputs.is_empty() || module.main().is_none() {
            return None;
        }
        let executable = Executable::with_profiling(module, Engine::Fast);
        self.charged_steps += self.coverage_cost;
        let tracks_coverage = self.has_full_coverage && !self.is_budget_exhausted();
        let mut counts = BlockCounts::new(module, if tracks_coverage { UNREACHED } else { 0 });
        if self.description.is_some() {
            counts.executed = Some(0);
        }
        for input in self.inputs.iter().chain(&self.coverage_inputs) {
            if input.is_counted || counts.blocks.contains(&UNREACHED) {
                counts.add_run(input, module, &executable);
            }
        }
        Some(counts)
    }
}

fn describe_counted_inputs(inputs: &[ProfileInput], original: &Module) -> Option<String> {
    let counted_inputs: Vec<_> = inputs.iter().filter(|input| input.is_counted).collect();
    match counted_inputs[..] {
        [] => None,
        [only] if only.input == Input::default() => Some("a run with no input".into()),
        [only] => Some(only.input.describe(original)),
        _ => Some(format_count(counted_inputs.len(), "generated input")),
    }
}

impl BlockCounts {
    fn new(module: &Module, initial_count: i64) -> BlockCounts {
        let block_count = module.funcs.values().map(|func| func.layout.len()).sum();
        BlockCounts { executed: None, blocks: vec![initial_count; block_count] }
    }

    /// Runs `executable`, which was compiled from `module`, and accumulates its profile. Returns
    /// whether the run covered a block that was unreached.
    fn add_run(&mut self, input: &ProfileInput, module: &Module, executable: &Executable) -> bool {
        let ProfileInput { input, limits, is_counted } = input;
        let (outcome, profile) =
            executable.profile(&input.args, &mut input.to_buffered_io(), limits);
        let blocks = (module.funcs.iter())
            .flat_map(|(func_id, func)| func.layout.iter().map(move |&block| (func_id, block)));
        let mut covers_new_block = false;
        for (total, (func_id, block)) in self.blocks.iter_mut().zip(blocks) {
            let entry_count = profile.count(func_id, block) as i64;
            if entry_count > 0 && *total == UNREACHED {
                covers_new_block = true;
                *total = 0;
            }
            if *is_counted {
                *total += entry_count;
            }
        }
        if *is_counted {
            self.executed = match outcome.status {
                ExitStatus::Limit(_) => None,
                _ => self.executed.map(|sum| sum + outcome.executed),
            };
        }
        covers_new_block
    }
}
