//! Saves queries as numbered `.smt2` files, which any solver can check.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use super::{SolverError, lock};

/// Maximum number of characters of one comment in a file's header.
const MAX_COMMENT_LENGTH: usize = 200;

/// Held while a temporary file exists.
static WRITE_LOCK: Mutex<()> = Mutex::new(());

/// Waits for any write to complete, and blocks new ones until the guard is dropped.
pub(super) fn block_writes() -> MutexGuard<'static, ()> {
    lock(&WRITE_LOCK)
}

/// A directory that receives `query-0001.smt2` and so on. Numbers that are in use are skipped.
#[derive(Debug)]
pub(super) struct QueryDump {
    directory: PathBuf,
    last_number: usize,
    /// The first write error. Nothing is written after it.
    error: Option<SolverError>,
}

impl QueryDump {
    /// Creates `directory` if it does not exist, and checks that it is writable.
    pub fn create(directory: &Path) -> Result<QueryDump, SolverError> {
        let _guard = block_writes();
        fs::create_dir_all(directory)
            .and_then(|()| tempfile::tempfile_in(directory))
            .map_err(|error| build_error(directory, &error))?;
        Ok(QueryDump { directory: directory.to_owned(), last_number: 0, error: None })
    }

    pub fn error(&self) -> Option<&SolverError> {
        self.error.as_ref()
    }

    /// Saves `script` after a header of `comments`, which may contain any text.
    pub fn save_query(&mut self, comments: &[String], script: &str) {
        if self.error.is_none() {
            let header: String = comments.iter().map(|text| format_comment(text)).collect();
            let result = self.write_next_file(&(header + script));
            self.error = result.err().map(|error| build_error(&self.directory, &error));
        }
    }

    fn write_next_file(&mut self, text: &str) -> io::Result<()> {
        let _guard = block_writes();
        // Unlike `tempfile_in`, this creates the file with the default permissions.
        let mut file =
            tempfile::Builder::new().make_in(&self.directory, |path| File::create_new(path))?;
        file.as_file_mut().write_all(text.as_bytes())?;
        loop {
            self.last_number += 1;
            let path = self.directory.join(format!("query-{:04}.smt2", self.last_number));
            match file.persist_noclobber(path) {
                Ok(_) => return Ok(()),
                Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => {
                    file = failure.file;
                }
                Err(failure) => return Err(failure.error),
            }
        }
    }
}

fn build_error(directory: &Path, error: &io::Error) -> SolverError {
    let reason = match error.kind() {
        ErrorKind::AlreadyExists => "it is not a directory".to_owned(),
        kind => kind.to_string(),
    };
    SolverError::Dump { directory: directory.to_owned(), reason }
}

/// Returns `text` as one comment line of printable ASCII.
fn format_comment(text: &str) -> String {
    let sanitise = |c: char| if c.is_ascii_graphic() || c == ' ' { c } else { '?' };
    format!("; {}\n", text.chars().take(MAX_COMMENT_LENGTH).map(sanitise).collect::<String>())
}
