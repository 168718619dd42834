//! `imp-opt FILE`: optimises a program, validates the result and prints it.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use imp_opt::validate::{self, Verdict};
use imp_opt::{Format, Language, Optimised, Source};

use crate::args::{ExecutionArgs, SourceArgs};
use crate::batch::JobArgs;
use crate::console::write_stderr;
use crate::error::CliError;
use crate::optimiser_args::OptimiserArgs;
use crate::output_file::{OutputFile, check_not_input, infer_format};
use crate::program::Program;
use crate::proof::{ProofArgs, check_query_dump};
use crate::summary;
use crate::table::{self, BatchConfig};

#[derive(clap::Args)]
pub struct OptimiseArgs {
    /// The program (.imp, .while, .ir, .bril, .json or .lc), or - for standard input. For several files or
    /// a directory, a table of verdicts and instruction counts is printed
    #[arg(required = true)]
    file: Option<PathBuf>,
    /// An input to validate on, besides generated ones: name=value, or the next parameter's value
    #[arg(value_name = "ARG")]
    program_args: Vec<String>,
    /// Write the result atomically to this file; - is standard output
    #[arg(short, long, value_name = "FILE", allow_negative_numbers = true)]
    output: Option<PathBuf>,
    /// The output format [default: by the extension of -o; else the input format for Bril, or ir]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// Write the result in SSA form; in Bril, with `set` and `get`
    #[arg(long)]
    keep_ssa: bool,
    /// Do not run the original and the optimised program to compare them
    #[arg(long, conflicts_with = "prove")]
    no_validate: bool,
    #[command(flatten)]
    proof: ProofArgs,
    /// Print the table of verdicts and instruction counts as JSON, even for one file
    #[arg(long)]
    json: bool,
    /// Report only warnings, errors, findings and an inconclusive verdict
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    jobs: JobArgs,
    #[command(flatten)]
    optimiser: OptimiserArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run_command(args: OptimiseArgs) -> Result<(), CliError> {
    let path = args.file.as_deref().expect("clap requires FILE");
    if args.json || path.is_dir() || args.program_args.iter().any(|arg| is_path_argument(arg)) {
        optimise_batch(path, &args)
    } else {
        args.jobs.limit_threads(|| optimise_file(path, &args))?
    }
}

fn optimise_file(path: &Path, args: &OptimiseArgs) -> Result<(), CliError> {
    let mut program = Program::load(path, &args.source, &args.program_args)?;
    let validation = program.build_validation_options(&args.program_args, &args.execution)?;
    let validation = if args.no_validate { None } else { Some(validation) };
    let mut options = args.optimiser.build_options(validation)?;
    options.keeps_ssa = args.keep_ssa;
    options.external_passes.unvalidated_input = program.select_input(&args.program_args);
    args.proof.check_provable(&options)?;
    options.proof = Some(args.proof.build_options(!args.quiet)?);
    let output_path = args.output.as_deref().unwrap_or(Path::new("-"));
    // `-o` with the path of the input is reported as such, rather than as a bad extension.
    check_not_input("-o", output_path)?;
    let format = select_format(args.emit, output_path, program.source.language)?;
    if args.keep_ssa && format == Format::Imp {
        return Err(CliError::fatal("IMP has no SSA form; omit --keep-ssa, or use --emit ir"));
    }
    let output_file = OutputFile::open("-o", output_path, format.into())?;
    let options = options.with_output_format(&program.source, format);
    let size_before = program.module.size();
    let explains_inputs = !args.no_validate && !args.quiet;
    let conditional_inputs =
        if explains_inputs { program.list_conditional_inputs() } else { Vec::new() };
    // Bril JSON is about as large as its IR. During a longer run, the file might be edited.
    if args.no_validate && !options.remarks && options.external_passes.commands.is_empty() {
        program.source.release_text();
    }
    let (source, optimised) = args.optimiser.optimise_program(program, &options)?;
    // The process is about to exit, which frees the module faster than dropping it.
    let optimised = ManuallyDrop::new(optimised);

    match optimised.output.as_ref().expect("the options have an output format") {
        Ok(text) => output_file.write(text)?,
        Err(error) => return Err(CliError::from_diagnostics(&source, std::slice::from_ref(error))),
    }
    if !conditional_inputs.is_empty() {
        write_stderr(summary::format_conditional_inputs(&conditional_inputs));
    }
    print_summary(size_before, &optimised, args);
    print_proof(&source, &optimised, args);
    check_query_dump(options.proof.as_ref())?;
    args.proof.check_proved(optimised.proof.as_ref())
}

/// Prints the summary to standard error. With `--quiet`, prints only an inconclusive verdict.
fn print_summary(size_before: usize, optimised: &Optimised, args: &OptimiseArgs) {
    let validation = optimised.validation.as_ref();
    if args.quiet {
        if let Some(validation) = validation
            && validation.verdict != Verdict::Same
        {
            write_stderr(summary::format_verdict(validation));
        }
        return;
    }
    if optimised.statistics.iteration_count > 0 {
        write_stderr(summary::format_line("iterations", optimised.statistics.iteration_count));
    }
    let statistics = &optimised.statistics;
    for message in
        summary::format_budget_messages(&statistics.budget_limited, &statistics.phi_limited)
    {
        write_stderr(summary::format_line("budget", message));
    }
    write_stderr(summary::format_instruction_counts(size_before, optimised.size, validation));
    if args.no_validate {
        write_stderr(summary::format_skipped_verdict());
    } else {
        write_stderr(summary::format_optional_verdict(validation));
    }
}

/// Prints the proof line to standard error. With `--quiet`, prints it only if `--prove` failed.
fn print_proof(source: &Source, optimised: &Optimised, args: &OptimiseArgs) {
    if let Some(proof) = &optimised.proof
        && (!args.quiet || args.proof.check_proved(Some(proof)).is_err())
    {
        write_stderr(summary::format_proof(proof, proof.format_summary(source)));
    }
}

/// Returns the output format: `emit` if given, else the one that the extension of `output_path`
/// selects, else the default for the source `language`.
fn select_format(
    emit: Option<Format>,
    output_path: &Path,
    language: Language,
) -> Result<Format, CliError> {
    let format = match emit {
        Some(format) => format,
        None => infer_format(output_path)?.unwrap_or(Format::from_language(language)),
    };
    if format.is_bril() && matches!(language, Language::Imp | Language::Lc) {
        return Err(CliError::fatal(
            "an IMP or λc program cannot be written as Bril: its integers are unbounded, and Bril's \
             wrap at 64 bits; use --emit imp, --emit ir or --emit dot",
        ));
    }
    Ok(format)
}

/// Optimises `first_path` and every other path among the operands, and prints a table.
fn optimise_batch(first_path: &Path, args: &OptimiseArgs) -> Result<(), CliError> {
    let single_program_option = if args.output.is_some() {
        Some("-o")
    } else if args.emit.is_some() {
        Some("--emit")
    } else {
        args.optimiser.find_single_program_option()
    };
    if let Some(option) = single_program_option {
        return Err(CliError::fatal(format!(
            "{option} is for one program; several files, a directory or --json print only a table"
        )));
    }
    let (other_paths, program_args): (Vec<String>, Vec<String>) =
        args.program_args.iter().cloned().partition(|arg| is_path_argument(arg));
    if let Some(arg) = program_args.first()
        && (first_path.is_dir() || !other_paths.is_empty())
    {
        return Err(CliError::fatal(format!(
            "`{arg}` is not a file or directory; with several files, each takes its arguments from \
             a comment such as `# ARGS: 12 18`"
        )));
    }
    let mut paths = vec![first_path.to_owned()];
    paths.extend(other_paths.iter().map(PathBuf::from));
    let validation = if args.no_validate { None } else { Some(validate::Options::default()) };
    let mut options = args.optimiser.build_options(validation)?;
    options.keeps_ssa = args.keep_ssa;
    args.proof.check_provable(&options)?;
    options.proof = Some(args.proof.build_options(false)?);
    let config = BatchConfig {
        options,
        requires_proof: args.proof.prove,
        program_args,
        source_args: &args.source,
        execution_args: &args.execution,
        job_args: &args.jobs,
        json: args.json,
        quiet: args.quiet,
    };
    table::run_batch(&paths, &config)
}

/// Returns whether `arg`, an operand after the first, is a path rather than a program argument.
fn is_path_argument(arg: &str) -> bool {
    let is_literal =
        arg.chars().count() == 1 || arg.parse::<f64>().is_ok() || arg.parse::<bool>().is_ok();
    Language::from_path(Path::new(arg)).is_some() || (!is_literal && Path::new(arg).exists())
}
