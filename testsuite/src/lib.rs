//! Support code for the tests and benchmarks of imp-opt: test programs on disk, generators of
//! large programs, passes with injected bugs, and a reference Krivine machine for λc.
//!
//! ```
//! use imp_testsuite::{list_files, resolve_project_path};
//!
//! let examples = list_files(&resolve_project_path("examples"), "imp");
//! assert!(examples.iter().any(|path| path.ends_with("gcd.imp")));
//! ```
#![forbid(unsafe_code)]

pub mod injected_bugs;
pub mod invariants;
pub mod krivine;
pub mod large_programs;
pub mod pairs;

use std::env;
use std::ops::Range;
use std::path::{Path, PathBuf};

use imp_opt::interp::{Engine, Executable, Limits};
use imp_opt::ir::Module;
use imp_opt::validate::Behaviour;
use imp_opt::{Input, Language, Source};

/// Compiles and runs the example in the library manual, as a downstream crate would.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct LibraryManual;

/// Resolves `relative` against the root of the checkout.
pub fn resolve_project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

/// Returns the directory of the third-party test programs in `suite`, such as `bril/benchmarks` or
/// `k-imp`, or `None` if it is absent.
///
/// The corpus is `$IMP_CORPUS`, by default `../shared/corpus`, relative to the root of the
/// checkout. It is either a checkout of Bril, or a directory with `bril/` and `k-imp/`.
pub fn find_corpus(suite: &str) -> Option<PathBuf> {
    let root = env::var_os("IMP_CORPUS").unwrap_or_else(|| "../shared/corpus".into());
    find_suite(&resolve_project_path("").join(root), suite)
}

fn find_suite(corpus_root: &Path, suite: &str) -> Option<PathBuf> {
    let mut candidates = vec![corpus_root.join(suite)];
    if let Some(path_in_bril) = suite.strip_prefix("bril/") {
        candidates.push(corpus_root.join(path_in_bril));
    }
    candidates.into_iter().find(|path| path.is_dir())
}

/// Returns the value of the environment variable `name`, or `default` if it is unset. Panics if the
/// value is not an unsigned integer.
pub fn read_env_u64(name: &str, default: u64) -> u64 {
    let Some(value) = env::var_os(name) else { return default };
    let value = value.to_string_lossy();
    value.parse().unwrap_or_else(|_| panic!("{name} must be an unsigned integer, not `{value}`"))
}

/// Returns the seeds of a randomised test: `$IMP_SEEDS` of them (by default `default_count`),
/// starting at `$IMP_FIRST_SEED` (by default 0).
pub fn read_seed_range(default_count: u64) -> Range<u64> {
    let first_seed = read_env_u64("IMP_FIRST_SEED", 0);
    first_seed..first_seed + read_env_u64("IMP_SEEDS", default_count)
}

/// Returns the files with `extension` in `directory` and its subdirectories, sorted by name.
pub fn list_files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.expect("the directory is readable").into_path());
    paths.filter(|path| path.extension().is_some_and(|actual| actual == extension)).collect()
}

/// Lowers `source` to IR, and panics with the diagnostic if it is invalid.
pub fn lower_source(source: &Source) -> Module {
    source
        .lower(&[])
        .unwrap_or_else(|errors| panic!("{}\n{}", source.render(&errors[0]), source.text()))
}

/// Lowers the IMP program `text` to IR, and panics if it is invalid.
pub fn lower_imp(text: &str) -> Module {
    lower_source(&Source::new("test.imp", text, Language::Imp))
}

/// Runs `module` on `input` with `engine`, under the limits of `imp-opt run`.
pub fn run_module(module: &Module, engine: Engine, input: &Input) -> Behaviour {
    Behaviour::from_run(&Executable::new(module, engine), input, &Limits::default())
}

#[cfg(test)]
mod tests {
    use super::find_suite;

    #[test]
    fn corpus_is_bril_checkout_or_contains_one() {
        let directory = tempfile::tempdir().unwrap();
        let bril_checkout = directory.path().join("bril");
        let benchmarks = bril_checkout.join("benchmarks");
        std::fs::create_dir_all(&benchmarks).unwrap();
        for corpus_root in [directory.path(), &bril_checkout] {
            assert_eq!(find_suite(corpus_root, "bril/benchmarks").as_ref(), Some(&benchmarks));
            assert_eq!(find_suite(corpus_root, "k-imp"), None);
        }
    }
}
