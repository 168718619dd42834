//! The identity of a source file, by which a later read detects that it has changed.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A regular file as it was at one time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SourceFile {
    pub path: PathBuf,
    /// The size in bytes.
    pub size: u64,
    modified: SystemTime,
}

impl SourceFile {
    /// Returns the current state of the file at `path`, or `None` if it is not a regular file.
    pub fn from_path(path: &Path) -> Option<SourceFile> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let modified = metadata.modified().ok()?;
        Some(SourceFile { path: path.to_owned(), size: metadata.len(), modified })
    }

    /// Whether the file still has the same size and modification time.
    pub fn is_unchanged(&self) -> bool {
        SourceFile::from_path(&self.path).as_ref() == Some(self)
    }
}
