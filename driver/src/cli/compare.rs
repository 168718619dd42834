//! `imp-opt compare`: grades several external passes on the same programs, and ranks them.

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use imp_opt::grading::{Benchmark, GradeStatus};
use imp_opt::passes::Pipeline;
use imp_opt::{GradedProgram, Options, Scoreboard};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::args::{ExecutionArgs, SourceArgs};
use crate::batch::{JobArgs, create_progress_bar, find_programs};
use crate::command_args::{COMMAND_GROUP, CommandArgs};
use crate::console::{write_json, write_stderr, write_stdout};
use crate::error::CliError;
use crate::program::Program;

#[derive(clap::Args)]
#[command(group = ArgGroup::new(COMMAND_GROUP).multiple(true))]
#[command(after_help = "Example:
  imp-opt compare --pass 'ada=python3 ada/lvn.py' --pass 'bob=node bob/lvn.js' benchmarks

Exit codes: 0 no finding, 1 a finding in some submission, 2 an error")]
pub struct CompareArgs {
    /// The programs, or directories of them. Each takes its arguments from its ARGS comment
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A submission: its name, and a shell command that works as with --pass-cmd. Repeatable
    #[arg(long = "pass", value_name = "NAME=COMMAND", required = true, group = COMMAND_GROUP)]
    #[arg(value_parser = parse_submission, allow_hyphen_values = true)]
    submissions: Vec<Submission>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print CSV, with one record for each submission
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print only the ranking, and no progress bar
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    jobs: JobArgs,
    #[command(flatten)]
    commands: CommandArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

#[derive(Clone)]
struct Submission {
    name: String,
    command: String,
}

/// Parses `NAME=COMMAND`. The name is not empty, so it may start with `=`.
fn parse_submission(text: &str) -> Result<Submission, &'static str> {
    let (offset, _) = text
        .match_indices('=')
        .find(|&(offset, _)| offset > 0)
        .ok_or("expected a name and a command, as in 'ada=python3 lvn.py'")?;
    Ok(Submission { name: text[..offset].to_owned(), command: text[offset + 1..].to_owned() })
}

pub fn run_command(args: CompareArgs) -> Result<(), CliError> {
    let (names, pipelines) = args.build_pipelines()?;
    let files = find_programs(&args.files)?;
    let progress_bar = create_progress_bar(files.len() * pipelines.len(), args.quiet);
    let grade_file = |file: &walkdir::Result<PathBuf>| {
        let (path, result) = match file {
            Ok(path) => (path.as_path(), args.grade_program(path, &pipelines, &progress_bar)),
            Err(error) => (error.path().unwrap_or(Path::new("")), Err(error.to_string())),
        };
        result.map_err(|message| {
            progress_bar.inc(pipelines.len() as u64);
            (path.display().to_string(), message)
        })
    };
    let pool = args.jobs.build_thread_pool()?;
    let results: Vec<_> =
        pool.install(|| files.par_iter().with_max_len(1).map(grade_file).collect());
    progress_bar.finish_and_clear();

    let mut scoreboard = Scoreboard { names, ..Scoreboard::default() };
    for result in results {
        match result {
            Ok(program) => scoreboard.programs.push(program),
            Err(error) => scoreboard.file_errors.push(error),
        }
    }
    args.print_scoreboard(&scoreboard)?;
    check_scoreboard(&scoreboard)
}

impl CompareArgs {
    /// Returns the names and the options of the submissions, followed by the built-in levels.
    fn build_pipelines(&self) -> Result<(Vec<String>, Vec<Options>), CliError> {
        let mut pipelines = Vec::new();
        for Submission { name, command } in &self.submissions {
            let external_passes =
                self.commands.build_external_passes(vec![command.clone()], None)?;
            pipelines.push((
                name.clone(),
                Options { external_passes, ..Options::new(Pipeline::default()) },
            ));
        }
        pipelines.push(("imp-opt -O1".into(), Options::new(Pipeline::textbook())));
        pipelines.push(("imp-opt -O".into(), Options::new(Pipeline::full())));
        for (index, (name, _)) in pipelines.iter().enumerate() {
            if pipelines[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(CliError::fatal(format!("--pass: the name `{name}` is used twice")));
            }
        }
        Ok(pipelines.into_iter().unzip())
    }

    /// Grades each of `pipelines` on the program at `path`. The error is a one-line message.
    fn grade_program(
        &self,
        path: &Path,
        pipelines: &[Options],
        progress_bar: &ProgressBar,
    ) -> Result<GradedProgram, String> {
        let program = Program::load_silently(path, &self.source, &[])?;
        let validation = pipelines
            .iter()
            .try_for_each(|options| program.check_supported(options))
            .and_then(|()| program.build_validation_options(&[], &self.execution))
            .map_err(|error| error.format_summary())?;
        let pass_format = pipelines[0].external_passes.format;
        let benchmark = Benchmark::new(&program.source, &program.module, validation, pass_format)
            .map_err(|error| error.to_string())?;
        let grades = pipelines.par_iter().with_max_len(1).map(|options| benchmark.grade(options));
        Ok(GradedProgram {
            file: path.display().to_string(),
            scored_run: benchmark.find_scored_run(),
            grades: grades.inspect(|_| progress_bar.inc(1)).collect(),
        })
    }

    fn print_scoreboard(&self, scoreboard: &Scoreboard) -> Result<(), CliError> {
        for (file, message) in &scoreboard.file_errors {
            // A front-end error already starts with its source location.
            let prefix = if message.starts_with(&format!("{file}:")) { "" } else { file };
            let separator = if prefix.is_empty() { "" } else { ": " };
            let line =
                format!("{prefix}{separator}{message}").replace(char::is_control, "\u{fffd}");
            write_stderr(CliError::fatal(line).message());
        }
        if self.json {
            write_json(&scoreboard.to_json())
        } else if scoreboard.programs.is_empty() {
            Ok(())
        } else if self.csv {
            write_stdout(&scoreboard.format_csv())
        } else if self.quiet {
            write_stdout(&scoreboard.format_ranking())
        } else {
            write_stdout(&scoreboard.format_text())
        }
    }
}

/// Returns the error for the exit code. As in the table, a finding takes precedence over an error.
fn check_scoreboard(scoreboard: &Scoreboard) -> Result<(), CliError> {
    let grades = || scoreboard.programs.iter().flat_map(|program| &program.grades);
    if grades().any(|grade| grade.finding.is_some()) {
        return Err(CliError::Finding(String::new()));
    }
    if grades().any(|grade| grade.status == GradeStatus::NotStarted)
        || !scoreboard.file_errors.is_empty()
    {
        return Err(CliError::Fatal(String::new()));
    }
    Ok(())
}
