//! What the commands on many files share: the search for programs, the thread pool and the
//! progress bar.

use std::path::{Path, PathBuf};

use imp_opt::Language;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::{ThreadPool, ThreadPoolBuilder};
use walkdir::{DirEntry, WalkDir};

use crate::error::CliError;
use crate::program::STACK_SIZE;

/// The largest value of `--jobs`.
const MAX_JOBS: i64 = 1024;

#[derive(clap::Args)]
pub struct JobArgs {
    /// The number of threads, and of commands that run at a time [default: one per core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_JOBS))]
    jobs: Option<u16>,
}

impl JobArgs {
    pub fn build_thread_pool(&self) -> Result<ThreadPool, CliError> {
        ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, usize::from))
            .stack_size(STACK_SIZE)
            .build()
            .map_err(|error| {
                CliError::fatal(format!("cannot start the threads: {error}; lower -j"))
            })
    }

    /// Calls `operation`, whose parallel work uses at most `--jobs` threads. Without that option,
    /// no thread starts before there is such work.
    pub fn limit_threads<T: Send>(
        &self,
        operation: impl FnOnce() -> T + Send,
    ) -> Result<T, CliError> {
        match self.jobs {
            Some(_) => Ok(self.build_thread_pool()?.install(operation)),
            None => Ok(operation()),
        }
    }
}

/// Returns a progress bar for `job_count` jobs. It is drawn on standard error if that is a terminal
/// and `quiet` is not set, and is erased when it is dropped.
pub fn create_progress_bar(job_count: usize, quiet: bool) -> ProgressBar {
    if quiet {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos} of {len}, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(job_count as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Returns the programs in `paths`, which is not empty. Fails if there is none.
pub fn find_programs(paths: &[PathBuf]) -> Result<Vec<walkdir::Result<PathBuf>>, CliError> {
    let files: Vec<_> = paths.iter().flat_map(|path| list_programs(path)).collect();
    if files.is_empty() {
        let directory = paths[0].display();
        return Err(CliError::fatal(format!(
            "{directory} contains no .imp, .ir, .bril, .json or .lc file"
        )));
    }
    Ok(files)
}

/// Returns `path` if it is not a directory. Otherwise returns the programs in it, recursively and
/// sorted by name, skipping hidden entries.
fn list_programs(path: &Path) -> Vec<walkdir::Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    // Reading a FIFO or a device could block forever. A dangling link is kept, to be reported.
    let is_program =
        |path: &Path| Language::from_path(path).is_some() && (path.is_file() || !path.exists());
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible);
    let paths = entries.map(|entry| entry.map(DirEntry::into_path));
    paths.filter(|path| path.as_deref().map_or(true, is_program)).collect()
}
