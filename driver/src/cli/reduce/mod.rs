//! `imp-opt reduce`: reduces a program on which a pipeline has a finding.

mod writer;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use imp_opt::reduce::{Reduction, ReductionControl, TestCase, check_pipeline, reduce};
use imp_opt::{Format, format_count};

use crate::args::{ExecutionArgs, SourceArgs, parse_seconds};
use crate::console::write_stderr;
use crate::error::CliError;
use crate::interrupt;
use crate::pipeline_args::PipelineArgs;
use crate::program::Program;
use crate::style::{BOLD, CLEAR_LINE};
use writer::TestCaseWriter;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  imp-opt reduce --pass-cmd 'python3 my_pass.py' large.bril -o small.bril
  imp-opt reduce -O large.imp x=5")]
pub struct ReduceArgs {
    /// The program (.imp, .ir, .bril, .json or .lc), or - for standard input
    file: PathBuf,
    /// An input to test, besides generated ones: name=value, or the next parameter's value
    #[arg(value_name = "ARG")]
    program_args: Vec<String>,
    /// Write the result atomically to this file, in the format that its extension selects
    #[arg(short, long, value_name = "FILE", allow_negative_numbers = true)]
    output: Option<PathBuf>,
    /// Stop after this many seconds, and write the smallest program found
    #[arg(long, value_name = "N", value_parser = parse_seconds)]
    seconds: Option<Duration>,
    /// Do not print progress or the summary
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run_command(args: ReduceArgs) -> Result<(), CliError> {
    let deadline = args.seconds.and_then(|seconds| Instant::now().checked_add(seconds));
    if !args.pipeline.has_selection() {
        return Err(CliError::fatal(
            "select the failing passes with -O, --passes or --pass-cmd, or an interpreter with --interp-cmd",
        ));
    }
    let program = Program::load(&args.file, &args.source, &args.program_args)?;
    let validation = program.build_validation_options(&args.program_args, &args.execution)?;
    let format = Format::from_language(program.source.language);
    let mut options = args.pipeline.build_options()?.with_output_format(&program.source, format);
    program.check_supported(&options)?;
    let mut test_case = TestCase::new(program.source, program.module);
    test_case.observed_vars = args.source.observe;
    if let Some(input) = validation.user_inputs.first() {
        test_case.input = input.clone();
    }

    options.validation = Some(validation);
    let writer =
        TestCaseWriter::open(args.output.as_deref().unwrap_or(Path::new("-")), &test_case)?;
    let result = check_pipeline(&test_case.module, &options, true);
    options.external_passes.start_log.check_started()?;
    let finding = match result {
        Err(finding) => *finding,
        Ok(optimised) => return Err(build_no_finding_error(&test_case, optimised.note.is_some())),
    };

    let original_size = test_case.module.size();
    let smallest =
        Arc::new(SmallestTestCase { writer, test_case: Mutex::new(Some(test_case.clone())) });
    interrupt::set_termination_hook({
        let smallest = Arc::clone(&smallest);
        move || smallest.write_on_interrupt()
    });
    let show_progress = !args.quiet && io::stderr().is_terminal();
    let record_progress = |test_case: &TestCase| {
        smallest.update(test_case);
        if show_progress {
            write_stderr(format!(
                "{CLEAR_LINE}{} left",
                format_count(test_case.module.size(), "instruction")
            ));
        }
    };
    let control = ReductionControl {
        deadline,
        on_progress: Some(&record_progress),
        ..ReductionControl::default()
    };
    let reduction = reduce(test_case, finding, &options, control);
    if show_progress {
        write_stderr(CLEAR_LINE);
    }
    smallest.update(&reduction.test_case);
    smallest.write_once()?;
    if !args.quiet {
        write_stderr(format_summary(original_size, &reduction, control.should_stop()));
    }
    Ok(())
}

fn build_no_finding_error(test_case: &TestCase, has_removed_error: bool) -> CliError {
    let hint = if has_removed_error {
        "an external pass only removed a run-time error, which --strict makes a finding"
    } else {
        "if you know an input that triggers the bug, pass it after the file name"
    };
    CliError::fatal(format!("the passes produced no finding on {}; {hint}", test_case.source.name))
}

fn format_summary(original_size: usize, reduction: &Reduction, has_timed_out: bool) -> String {
    let mut text = format!(
        "{BOLD}reduced{BOLD:#} from {} to {} in {}",
        format_count(original_size, ""),
        format_count(reduction.test_case.module.size(), "instruction"),
        format_count(reduction.test_count, "test")
    );
    if has_timed_out {
        text += ", when the time limit was reached";
    }
    text + "\n" + &reduction.finding.describe(&reduction.test_case.module)
}

/// The smallest test case so far. It is written exactly once: on completion or on an interrupt.
struct SmallestTestCase {
    writer: TestCaseWriter,
    /// `None` once the test case has been written.
    test_case: Mutex<Option<TestCase>>,
}

impl SmallestTestCase {
    fn update(&self, test_case: &TestCase) {
        if let Some(smallest) = &mut *self.test_case.lock().unwrap_or_else(PoisonError::into_inner)
        {
            *smallest = test_case.clone();
        }
    }

    /// Writes and returns the test case, or returns `None` if it has already been written. The
    /// lock is held during the write, so that a concurrent interrupt waits for it.
    fn write_once(&self) -> Result<Option<TestCase>, CliError> {
        let mut guard = self.test_case.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(test_case) = guard.take() else { return Ok(None) };
        self.writer.write(&test_case)?;
        Ok(Some(test_case))
    }

    fn write_on_interrupt(&self) {
        match self.write_once() {
            Ok(Some(TestCase { module, input, .. })) => write_stderr(format!(
                "\n{BOLD}interrupted{BOLD:#} at {}; input: {}\n",
                format_count(module.size(), "instruction"),
                input.describe(&module)
            )),
            Ok(None) => {}
            Err(error) => write_stderr(error.message()),
        }
    }
}
