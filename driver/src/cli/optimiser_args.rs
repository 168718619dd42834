//! Runs a pipeline on one program with the requested instrumentation: dumps, remarks, timings and
//! the HTML report. The main command, `run` and `analyze` share these options.

use std::path::PathBuf;

use imp_opt::html::Recorder;
use imp_opt::ir::Module;
use imp_opt::passes::PipelineStatistics;
use imp_opt::{Optimised, Options, PassFailure, Snapshot, Source, Syntax, validate};

use crate::console::{write_note, write_stderr, write_warning};
use crate::dump::{DumpArgs, Dumper};
use crate::error::CliError;
use crate::output_file::OutputFile;
use crate::pipeline_args::PipelineArgs;
use crate::program::Program;
use crate::proof::{clear_progress, print_invariants};
use crate::style::BOLD;
use crate::summary::{
    format_iteration_limit_warning, format_optional_verdict, format_override_note, format_remark,
    format_removed_error_note, format_type_note,
};

/// The pipeline and its instrumentation.
#[derive(clap::Args)]
pub struct OptimiserArgs {
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// Print optimisation remarks: the transformations applied and missed at each source line,
    /// and the loop invariants of the proof
    #[arg(long)]
    remarks: bool,
    /// Write an HTML report with each pass's diff, the CFGs, dataflow results and the verdict
    #[arg(long, value_name = "FILE", allow_negative_numbers = true)]
    html: Option<PathBuf>,
    /// The syntax of dumps, traces, graphs and analysis tables. `bril` is for a Bril program
    #[arg(long, value_name = "SYNTAX", default_value = "ir", conflicts_with = "dump_dir")]
    syntax: Syntax,
    /// Report the time spent in each pass
    #[arg(long)]
    time_passes: bool,
    /// Verify the IR after every pass
    #[arg(long)]
    verify_each: bool,
    #[command(flatten)]
    dumps: DumpArgs,
}

impl OptimiserArgs {
    /// Returns the library options for these arguments. `validation` is `None` to skip validation.
    pub fn build_options(
        &self,
        validation: Option<validate::Options>,
    ) -> Result<Options, CliError> {
        let options = self.pipeline.build_options()?;
        if validation.is_none() && options.external_passes.interpreter.is_some() {
            return Err(CliError::fatal("--interp-cmd is a part of validation, which is off here"));
        }
        Ok(Options {
            validation,
            syntax: self.syntax,
            verify_each: self.verify_each,
            remarks: self.remarks || self.html.is_some(),
            ..options
        })
    }

    /// Returns whether an optimisation level, a pass or an external command was selected.
    pub fn has_pass_selection(&self) -> bool {
        self.pipeline.has_selection()
    }

    /// Returns the name of a given option that applies only to a single program, if there is one.
    pub fn find_single_program_option(&self) -> Option<&'static str> {
        let options = [
            ("--remarks", self.remarks),
            ("--html", self.html.is_some()),
            ("--time-passes", self.time_passes),
            ("a dump", self.dumps.is_enabled()),
        ];
        options.into_iter().find(|&(_, is_given)| is_given).map(|(name, _)| name)
    }

    /// Optimises `program` and prints the requested reports. Returns its source and the result.
    pub fn optimise_program(
        &self,
        program: Program,
        options: &Options,
    ) -> Result<(Source, Optimised), CliError> {
        program.check_supported(options)?;
        let Program { source, module } = program;
        let optimised = self.run_instrumented(&source, module, options)?;
        if optimised.is_interrupted {
            write_stderr(format_optional_verdict(optimised.validation.as_ref()));
            return Err(CliError::Inconclusive);
        }

        let statistics = &optimised.statistics;
        if self.remarks {
            let remarks = statistics.remarks.iter();
            write_stderr(String::from_iter(
                remarks.map(|it| format_remark(&source, it.span, it.pass, &it.message)),
            ));
            optimised.proof.iter().for_each(|proof| print_invariants(proof, &source));
        }
        if let Some(warning) = format_iteration_limit_warning(&statistics.oscillating) {
            write_warning(warning);
        }
        if self.time_passes {
            write_stderr(format_timings(statistics));
        }
        Ok((source, optimised))
    }

    /// Optimises `module`. The dumps and the HTML report are written even if there is a finding.
    fn run_instrumented(
        &self,
        source: &Source,
        module: Module,
        options: &Options,
    ) -> Result<Optimised, CliError> {
        let html_file = OutputFile::open_html(self.html.as_deref())?;
        let mut recorder = None;
        if html_file.is_some() {
            recorder = Some(Recorder::new(source, &module, options).map_err(CliError::fatal)?);
        }
        let mut dumper = Dumper::start(&self.dumps, options, &module)?;
        let is_instrumented = dumper.is_some() || recorder.is_some();
        let mut observe_pass = |snapshot: Snapshot| {
            if let Some(dumper) = &mut dumper {
                dumper.dump_snapshot(snapshot);
            }
            if let Some(recorder) = &mut recorder {
                recorder.record_pass(snapshot);
            }
        };
        let observer = if is_instrumented { Some(&mut observe_pass as _) } else { None };
        // Only validation needs the original module; otherwise it is optimised in place.
        let (result, original) = if options.validation.is_some() {
            (imp_opt::optimise(&module, options, observer), module)
        } else {
            (Optimised::without_validation(module, options, observer), Module::default())
        };
        clear_progress(options.proof.as_ref());
        options.external_passes.start_log.check_started()?;
        if let Some(dumper) = dumper {
            dumper.finish()?;
        }
        if let Some((html_file, recorder)) = html_file.zip(recorder) {
            html_file.write(&recorder.render_page(result.as_ref().map_err(Box::as_ref)))?;
        }
        let optimised = result.map_err(|finding| CliError::finding(finding.describe(&original)))?;
        print_removed_error_note(&optimised, &original);
        if let Some(finding) = &optimised.type_note {
            write_note(format_type_note(finding));
        }
        if let Some(finding) =
            optimised.proof.iter().find_map(|proof| proof.overridden_finding.as_ref())
        {
            write_note(format_override_note(&finding.format_summary_with_detail(&original)));
        }
        Ok(optimised)
    }
}

/// Prints a note if an external pass removed a run-time error of `original`.
fn print_removed_error_note(optimised: &Optimised, original: &Module) {
    if let Some(finding) = &optimised.note
        && let PassFailure::Miscompilation(difference) = &finding.failure
    {
        write_note(format_removed_error_note(finding));
        write_stderr(difference.describe(original, ["before", "after"]));
    }
}

fn format_timings(statistics: &PipelineStatistics) -> String {
    let total_seconds: f64 =
        statistics.timings.iter().map(|timing| timing.time.as_secs_f64()).sum();
    let mut table = format!(
        "{BOLD}{:<16}{:>8}{:>9}{:>12}{:>7}{BOLD:#}\n",
        "pass", "runs", "changed", "ms", "share"
    );
    for timing in &statistics.timings {
        let milliseconds = timing.time.as_secs_f64() * 1e3;
        let percent = timing.time.as_secs_f64() / total_seconds * 100.0;
        table += &format!(
            "{:<16}{:>8}{:>9}{milliseconds:>12.3}{percent:>6.0}%\n",
            timing.pass, timing.run_count, timing.change_count
        );
    }
    table + &format!("{:<33}{:>12.3}\n", "total", total_seconds * 1e3)
}
