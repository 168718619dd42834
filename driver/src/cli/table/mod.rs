//! Batch mode: optimises and validates several programs in parallel, and prints one table.

mod render;
mod row;

use std::path::{Path, PathBuf};

use imp_opt::Options;
use rayon::prelude::*;

use crate::args::{ExecutionArgs, SourceArgs};
use crate::batch::{JobArgs, create_progress_bar, find_programs};
use crate::console::{write_json, write_styled_stdout, write_warning};
use crate::error::CliError;
use crate::proof::check_query_dump;
use row::{Row, Status};

/// The options that apply to every file of a batch.
pub struct BatchConfig<'a> {
    pub options: Options,
    /// The program's arguments. They are empty unless the batch is a single file.
    pub program_args: Vec<String>,
    pub source_args: &'a SourceArgs,
    pub execution_args: &'a ExecutionArgs,
    pub job_args: &'a JobArgs,
    /// Whether a file that is not proved is reported, and makes the exit code 3.
    pub requires_proof: bool,
    pub json: bool,
    /// Whether to print only findings, errors and notes, without the table.
    pub quiet: bool,
}

/// Processes the programs in `paths`, which is not empty. The most severe status of any file
/// determines the exit code.
pub fn run_batch(paths: &[PathBuf], config: &BatchConfig) -> Result<(), CliError> {
    let files = find_programs(paths)?;
    let rows = config.job_args.build_thread_pool()?.install(|| process_files(&files, config));
    config.options.external_passes.start_log.check_started()?;
    for warning in rows.iter().flat_map(|row| &row.warnings) {
        write_warning(warning);
    }
    if config.json {
        write_json(&render::build_json(&rows))?;
    } else {
        write_styled_stdout(&render::format_report(&rows, config))?;
    }
    check_query_dump(config.options.proof.as_ref())?;
    match rows.iter().map(|row| row.status).min() {
        Some(Status::Finding(_)) => Err(CliError::Finding(String::new())),
        Some(Status::Error) => Err(CliError::Fatal(String::new())),
        _ if config.requires_proof && !rows.iter().all(Row::is_proved) => {
            Err(CliError::Inconclusive)
        }
        _ => Ok(()),
    }
}

/// Returns one row for each of `files`, in order.
fn process_files(files: &[walkdir::Result<PathBuf>], config: &BatchConfig) -> Vec<Row> {
    let progress_bar = create_progress_bar(files.len(), config.quiet);
    let process_file = |file: &walkdir::Result<PathBuf>| {
        let row = match file {
            Ok(path) => Row::compute(path, config),
            Err(error) => Row::from_error(error.path().unwrap_or(Path::new("")), error.to_string()),
        };
        progress_bar.inc(1);
        row
    };
    files.par_iter().with_max_len(1).map(process_file).collect()
}
