//! Runs each `.ir` file under `filetests/`. The name of its directory is the pass under test,
//! unless the first line is a directive such as `// passes: a, b`.
//!
//! The input program is followed either by a line `// becomes` and the expected IR, or by a line
//! `// unchanged`. The program is also executed before and after the passes, and the runs are
//! compared. `BLESS=1 cargo test -p imp-testsuite --test filetests` rewrites the expected IR.

use std::fs;
use std::path::Path;

use imp_opt::ir::Module;
use imp_opt::passes::{Pass, Pipeline};
use imp_opt::validate::Verdict;
use imp_opt::{Language, Options, Source, format_unified_diff, optimise};
use imp_testsuite::{list_files, lower_source, resolve_project_path};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let root = resolve_project_path("testsuite/filetests");
    let paths = list_files(&root, "ir");
    assert!(!paths.is_empty(), "{} contains no .ir file", root.display());
    let trials = paths.into_iter().map(|path| {
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        Trial::test(name, move || run_file_test(&path))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn run_file_test(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?.replace("\r\n", "\n");
    let (program, expected) = split_expectation(&text)?;
    let module = lower_source(&Source::new(path.display().to_string(), program, Language::Ir));
    let original = module.to_string();
    let actual = run_validated(&module, select_pipeline(path, &text)?)?.to_string();

    if expected.is_some() {
        if actual == original {
            return Err("the file has `// becomes`, but the passes changed nothing".into());
        }
        if std::env::var_os("BLESS").is_some() {
            fs::write(path, format!("{program}// becomes\n{actual}"))?;
            return Ok(());
        }
    }
    let expected = expected.unwrap_or(&original);
    if actual != expected {
        return Err(format_unified_diff(expected, &actual).into());
    }
    Ok(())
}

/// Splits `text` into the input program and the expected IR, which is `None` for `// unchanged`.
fn split_expectation(text: &str) -> Result<(&str, Option<&str>), Failed> {
    if let Some((program, expected)) = text.split_once("// becomes\n") {
        return Ok((program, Some(expected)));
    }
    match text.strip_suffix("// unchanged\n") {
        Some(program) => Ok((program, None)),
        None => Err("expected a line `// becomes`, or a last line `// unchanged`".into()),
    }
}

/// Returns the passes in the `// passes:` directive of `text`, or else the pass that the directory
/// of `path` names.
fn select_pipeline(path: &Path, text: &str) -> Result<Pipeline, Failed> {
    let directory_name = path.parent().and_then(Path::file_name).unwrap().to_string_lossy();
    let directive = text.lines().next().and_then(|line| line.strip_prefix("// passes:"));
    let mut passes = Vec::new();
    for name in directive.unwrap_or(&directory_name).split(',').map(str::trim) {
        passes.push(Pass::named(name).ok_or_else(|| format!("unknown pass `{name}`"))?.clone());
    }
    Ok(Pipeline::of(passes))
}

/// Returns `module` after `pipeline`. Fails unless the pipeline converges and, if it changed the
/// module, validation compares at least one complete run.
fn run_validated(module: &Module, pipeline: Pipeline) -> Result<Module, Failed> {
    let options = Options { verify_each: true, ..Options::new(pipeline) };
    let optimised = optimise(module, &options, None).map_err(|finding| finding.describe(module))?;
    let oscillating = &optimised.statistics.oscillating;
    if !oscillating.is_empty() {
        return Err(format!("no fixpoint: {oscillating:?} still changed the IR").into());
    }
    let validation = optimised.validation.ok_or("the program has no `main` to validate")?;
    if validation.verdict != Verdict::Same && optimised.module.to_string() != module.to_string() {
        return Err("validation was inconclusive: the program terminates on no input".into());
    }
    Ok(optimised.module)
}
