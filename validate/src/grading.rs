//! Grades many pipelines on one program, whose own runs they all share.

use imp_interp::{Engine, Executable, Input, InputError};
use imp_ir::Module;
use imp_passes::{Pipeline, PipelineOptions};
use serde_json::Value;

use crate::external::{PassFormat, StartLog};
use crate::finding::{Finding, FindingKind, PassFailure};
use crate::optimise::{Optimised, optimise_against};
use crate::options::Options;
use crate::source::Source;
use crate::validate::{self, Baseline, Behaviour, Verdict};

/// A program with its recorded runs. Any number of threads may grade pipelines on it.
pub struct Benchmark<'a> {
    source: &'a Source,
    module: &'a Module,
    validation: validate::Options,
    baseline: Baseline<'a>,
    /// The original after the Bril lowering, if the outputs of the external passes undergo that too.
    lowered_module: Option<Module>,
}

/// The run of a [`Benchmark`] on which executed instructions are counted.
#[derive(Clone, Debug)]
pub struct ScoredRun {
    /// The input.
    pub input: Input,
    /// Whether that is a user input, and not a generated one.
    pub is_user_input: bool,
    /// The number of instructions that the original executes.
    pub executed: u64,
}

/// The verdict on a pipeline for one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GradeStatus {
    /// No input showed a difference.
    Same,
    /// There was no input on which both programs ran to completion.
    Inconclusive,
    /// The behaviour differs on a user input.
    DiffersOnUserInput,
    /// The behaviour differs on a generated input, and on no user input.
    DiffersOnGeneratedInput,
    /// A finding other than a miscompilation.
    Failed(FindingKind),
    /// The command of an external pass cannot be started.
    NotStarted,
}

/// The result of one pipeline on one program.
#[derive(Clone, Debug)]
pub struct Grade {
    /// The verdict.
    pub status: GradeStatus,
    /// One line on the verdict, finding or error.
    pub message: String,
    /// If the verdict is `Same`, the instructions that the result executes on the [`ScoredRun`].
    pub executed: Option<u64>,
    /// Whether an external pass removed a run-time error, where that is allowed.
    pub removes_error: bool,
    /// The finding, as [`Finding::to_json`] returns it.
    pub finding: Option<Value>,
}

impl Grade {
    fn new(status: GradeStatus, message: String) -> Grade {
        Grade { status, message, executed: None, removes_error: false, finding: None }
    }
}

impl<'a> Benchmark<'a> {
    /// Runs `module`, which was lowered from `source`, on the inputs that `validation` specifies.
    /// `pass_format` is that of the external passes that will be graded.
    ///
    /// # Errors
    /// If `module` has no `main` function.
    pub fn new(
        source: &'a Source,
        module: &'a Module,
        mut validation: validate::Options,
        pass_format: PassFormat,
    ) -> Result<Benchmark<'a>, InputError> {
        // A Bril program without parameters has only one input, and needs no `ARGS:` comment.
        let no_args: &[&str] = &[];
        if source.language.is_bril() && validation.user_inputs.is_empty() {
            validation.user_inputs.extend(source.language.parse_input(module, no_args).ok());
        }
        let baseline = Baseline::new(module, &validation)?;
        // The lowering saves instructions itself, which must not be credited to a submission.
        let is_lowered = source.language.is_bril() && !pass_format.is_bril();
        let lowered_module = if is_lowered { lower_for_bril(module) } else { None };
        Ok(Benchmark { source, module, validation, baseline, lowered_module })
    }

    /// Returns the first complete run on a user input, or else one on a generated input. Returns
    /// `None` if there is neither, or if the run executes no instruction.
    pub fn find_scored_run(&self) -> Option<ScoredRun> {
        let user_input_count = self.validation.user_inputs.len();
        let generated_input = self.baseline.find_representative_input();
        let (index, (input, _, run)) =
            self.baseline.runs().enumerate().find(|&(index, (input, _, run))| {
                run.is_complete() && (index < user_input_count || Some(input) == generated_input)
            })?;
        let executed = match &self.lowered_module {
            Some(module) => self.count_instructions(module, input)?,
            None => run.outcome.executed,
        };
        let is_user_input = index < user_input_count;
        (executed > 0).then(|| ScoredRun { input: input.clone(), is_user_input, executed })
    }

    /// Runs and validates the passes of `options`. Its validation and proof options are ignored.
    pub fn grade(&self, options: &Options) -> Grade {
        let mut options =
            Options { validation: Some(self.validation.clone()), proof: None, ..options.clone() };
        // With a shared log, a grade would depend on which program ran first.
        options.external_passes.start_log = StartLog::default();
        if self.source.language.is_bril() {
            options = options.with_bril_lowering(self.source);
        }
        match optimise_against(self.module, Some(&self.baseline), &options, None) {
            Ok(optimised) => self.grade_result(&optimised),
            Err(finding) => match options.external_passes.start_log.check_started() {
                Ok(()) => self.grade_finding(&finding),
                Err(error) => Grade::new(GradeStatus::NotStarted, error.to_string()),
            },
        }
    }

    fn grade_result(&self, optimised: &Optimised) -> Grade {
        let validation = optimised.validation.as_ref().expect("a benchmark has a `main` function");
        let mut grade = Grade::new(GradeStatus::Inconclusive, validation.to_string());
        grade.removes_error = optimised.note.is_some();
        if validation.verdict == Verdict::Same {
            grade.status = GradeStatus::Same;
            grade.executed = match validation.executed {
                Some(counts) if counts.is_user_input => Some(counts.after),
                _ => self
                    .find_scored_run()
                    .and_then(|run| self.count_instructions(&optimised.module, &run.input)),
            };
        }
        grade
    }

    /// Returns the number of instructions that `module` executes on `input`, if that run is complete.
    fn count_instructions(&self, module: &Module, input: &Input) -> Option<u64> {
        let executable = Executable::new(module, Engine::Fast);
        let run = Behaviour::from_run(&executable, input, &self.validation.limits);
        run.is_complete().then_some(run.outcome.executed)
    }

    fn grade_finding(&self, finding: &Finding) -> Grade {
        let status = match &finding.failure {
            PassFailure::Miscompilation(difference) if difference.is_user_input => {
                GradeStatus::DiffersOnUserInput
            }
            PassFailure::Miscompilation(_) => GradeStatus::DiffersOnGeneratedInput,
            failure => GradeStatus::Failed(failure.kind()),
        };
        let mut grade = Grade::new(status, finding.format_summary_with_detail(self.module));
        let is_simplified =
            finding.failure.input().is_some_and(|it| !self.validation.user_inputs.contains(it));
        if status == GradeStatus::DiffersOnUserInput && is_simplified {
            grade.message += " (simplified from the recorded arguments)";
        }
        Grade { finding: Some(finding.to_json(self.module)), ..grade }
    }
}

/// Returns what the Bril lowering makes of the IR text of `module`, as if a pass had printed that.
fn lower_for_bril(module: &Module) -> Option<Module> {
    let mut lowered = imp_ir::text::parse(&module.to_string()).ok()?;
    let pipeline = Pipeline::default().with_bril_lowering();
    pipeline.run(&mut lowered, PipelineOptions::default()).ok()?;
    Some(lowered)
}
