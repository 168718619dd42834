//! The input files that several sections use: temporary programs, Bril's benchmarks, and the output
//! of the scripts in `testsuite/programs/tools`.

use std::fs;
use std::path::{Path, PathBuf};

use imp_testsuite::{find_corpus, resolve_project_path};
use tempfile::NamedTempFile;

use crate::Result;
use crate::command::CommandLine;

/// Writes `contents` to a new temporary file whose name ends in `suffix`.
pub fn write_temporary_file(suffix: &str, contents: impl AsRef<[u8]>) -> Result<NamedTempFile> {
    let file = NamedTempFile::with_suffix(suffix)?;
    fs::write(&file, contents)?;
    Ok(file)
}

/// Returns the directory of Bril's benchmarks. If it is absent, prints a note and returns `None`.
pub fn find_bril_benchmarks() -> Option<PathBuf> {
    let directory = find_corpus("bril/benchmarks");
    if directory.is_none() {
        eprintln!("note: skipped Bril's benchmarks; set IMP_CORPUS to a checkout of Bril");
    }
    directory
}

/// Returns the path of `file_name` in `testsuite/programs/tools`.
pub fn resolve_tool_path(file_name: &str) -> PathBuf {
    resolve_project_path("testsuite/programs/tools").join(file_name)
}

/// Translates the Bril JSON at `json_path` to LLVM IR, whose function `run` calls `main` with
/// `args`.
pub fn translate_to_llvm(python: &CommandLine, json_path: &Path, args: &[&str]) -> Result<String> {
    let translator = python.with_arg(resolve_tool_path("bril_to_llvm.py"));
    Ok(String::from_utf8(translator.with_arg(json_path).with_args(args).run()?.stdout)?)
}
