//! Conformance tests on third-party programs with recorded results: Bril's benchmarks and tests,
//! and the IMP programs of the K tutorial.
//!
//! `IMP_CORPUS` names a checkout of Bril, or a directory with `bril/` and `k-imp/`. A suite that is
//! absent is reported as ignored.

use std::fs;
use std::path::Path;

use imp_opt::interp::{BufferedIo, Engine, Executable, ExitStatus, Limits};
use imp_opt::ir::Module;
use imp_opt::passes::Pipeline;
use imp_opt::{Format, HotSpots, Input, Language, Options, Source, optimise};
use imp_testsuite::{find_corpus, list_files, lower_source, run_module};
use libtest_mimic::{Arguments, Trial};

/// A directory of the corpus, the extension of its programs, and the test for each program.
type Suite = (&'static str, &'static str, fn(&Path));

const SUITES: [Suite; 7] = [
    ("bril/benchmarks", "bril", assert_matches_brili),
    ("bril/test/interp", "bril", assert_matches_brili),
    ("bril/test/interp-error", "bril", assert_fails_with_location),
    ("bril/test/check", "bril", assert_matches_brilck),
    ("bril/type-infer/tests/infer", "bril", assert_infers_annotations),
    ("bril/type-infer/tests/typecheck", "bril", assert_infers_annotations),
    ("k-imp", "imp", assert_matches_k),
];

fn main() {
    let trials = SUITES.into_iter().flat_map(collect_trials).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Returns one trial per program of the suite, or one ignored trial if the suite is absent.
fn collect_trials((suite, extension, test): Suite) -> Vec<Trial> {
    let Some(directory) = find_corpus(suite) else {
        let trial = Trial::test(suite, move || Err(format!("IMP_CORPUS has no {suite}").into()));
        return vec![trial.with_ignored_flag(true)];
    };
    let paths = list_files(&directory, extension);
    assert!(!paths.is_empty(), "{} contains no .{extension} file", directory.display());
    let mut trials = Vec::new();
    for path in paths {
        let name = format!("{suite}/{}", path.strip_prefix(&directory).unwrap().display());
        let lacks_output = suite == "bril/benchmarks" && read_recorded(&path, "out").is_none();
        let trial = Trial::test(name, move || {
            test(&path);
            Ok(())
        });
        trials.push(trial.with_ignored_flag(lacks_output));
    }
    trials
}

/// Returns the contents of the file that has the stem of `program_path` and `extension`, if any.
fn read_recorded(program_path: &Path, extension: &str) -> Option<String> {
    let text = fs::read_to_string(program_path.with_extension(extension)).ok()?;
    Some(text.replace("\r\n", "\n"))
}

/// Parses the `ARGS:` comment of `source`.
fn parse_recorded_input(source: &Source, module: &Module) -> Input {
    source.language.parse_input(module, &source.recorded_args().unwrap_or_default()).unwrap()
}

/// Asserts that `module` terminates normally and prints `expected`. Returns its dynamic instruction
/// count.
#[track_caller]
fn run_and_count(module: &Module, engine: Engine, input: &Input, expected: &str) -> u64 {
    let behaviour = run_module(module, engine, input);
    assert_eq!(behaviour.outcome.error, None);
    assert_eq!(String::from_utf8_lossy(&behaviour.output), expected);
    behaviour.outcome.executed
}

/// Asserts that both engines reproduce brili's output and instruction count, and that the Bril
/// emitted at each optimisation level has the same output.
fn assert_matches_brili(path: &Path) {
    let source = Source::read(path, None).unwrap();
    let module = lower_source(&source);
    let input = parse_recorded_input(&source, &module);
    let expected = read_recorded(path, "out").unwrap();
    let original_count = run_and_count(&module, Engine::Fast, &input, &expected);
    assert_eq!(run_and_count(&module, Engine::Reference, &input, &expected), original_count);
    if let Some(profile) = read_recorded(path, "prof") {
        assert_eq!(profile.trim(), format!("total_dyn_inst: {original_count}"));
    }

    let configurations = [
        (Pipeline::default(), Format::Bril),
        (Pipeline::default(), Format::Json),
        (Pipeline::textbook(), Format::Bril),
        (Pipeline::full(), Format::Json),
    ];
    for (pipeline, format) in configurations {
        let is_o0 = pipeline.is_empty();
        let mut options = Options { verify_each: true, ..Options::new(pipeline) };
        // The recorded input is run in full below, so validation needs only short runs.
        options.validation.as_mut().unwrap().limits.steps = 100_000;
        let optimised = optimise(&module, &options.with_output_format(&source, format), None)
            .unwrap_or_else(|finding| panic!("{}", finding.describe(&module)));
        let language = if format == Format::Json { Language::Json } else { Language::Bril };
        let emitted = Source::new("emitted", optimised.output.unwrap().unwrap(), language);
        let emitted_count = run_and_count(&lower_source(&emitted), Engine::Fast, &input, &expected);
        if is_o0 {
            assert_eq!(emitted_count, original_count, "-O0 changed the instruction count");
        } else {
            let ir_count = profile_and_count(&source, &optimised.module, &input);
            assert_eq!(ir_count, emitted_count, "the IR and the emitted Bril differ in count");
        }
    }
}

/// Asserts that the profile of `module` sums to its dynamic instruction count, and returns that.
fn profile_and_count(source: &Source, module: &Module, input: &Input) -> u64 {
    let executable = Executable::with_profiling(module, Engine::Fast);
    let mut host = BufferedIo::new(Vec::new(), Vec::new());
    let (outcome, block_counts) = executable.profile(&input.args, &mut host, &Limits::default());
    assert_eq!(HotSpots::new(source, module, block_counts).total, outcome.executed);
    outcome.executed
}

/// Asserts that the program has the IR of its `.tbril` file, which has every annotation.
fn assert_infers_annotations(path: &Path) {
    let module = lower_source(&Source::read(path, None).unwrap());
    let annotated = Source::new("annotated", read_recorded(path, "tbril").unwrap(), Language::Bril);
    assert_eq!(module.to_string(), lower_source(&annotated).to_string());
}

/// Asserts that the program has a compile-time or run-time error with a source location.
fn assert_fails_with_location(path: &Path) {
    let source = Source::read(path, None).unwrap();
    let module = match source.lower(&[]) {
        Ok(module) => module,
        Err(errors) => {
            assert_has_location(&source, &source.render(&errors[0]));
            return;
        }
    };
    for engine in [Engine::Fast, Engine::Reference] {
        let outcome = run_module(&module, engine, &parse_recorded_input(&source, &module)).outcome;
        assert!(
            matches!(outcome.status, ExitStatus::Failed(_) | ExitStatus::Undefined(_)),
            "{outcome:?}"
        );
        assert_has_location(
            &source,
            &source.render_runtime_error(&module, &outcome.error.unwrap()),
        );
    }
}

#[track_caller]
fn assert_has_location(source: &Source, message: &str) {
    assert!(message.contains(&format!("{}:", source.name)), "no source location in: {message}");
}

/// Asserts that the front end accepts the program if brilck does, and otherwise reports an error or
/// a warning on a line that brilck reports. Each error in a `.err` file starts with its line number.
fn assert_matches_brilck(path: &Path) {
    let source = Source::read(path, None).unwrap();
    let brilck_errors = read_recorded(path, "err").unwrap();
    let errors = match source.lower(&[]) {
        Ok(module) => module.origin.map_or(Vec::new(), |origin| origin.warnings.clone()),
        Err(errors) => errors,
    };
    assert_eq!(errors.is_empty(), brilck_errors.is_empty(), "{errors:?}\n{brilck_errors}");
    if errors.is_empty() {
        return;
    }
    let expected_lines: Vec<_> =
        brilck_errors.lines().filter_map(|error| error.split(':').next()?.parse().ok()).collect();
    let mut actual_lines = errors.iter().filter_map(|error| source.find_line_number(error.span));
    assert!(
        actual_lines.any(|line| expected_lines.contains(&line)),
        "brilck reports:\n{brilck_errors}imp-opt reports:\n{}",
        source.render(&errors[0])
    );
}

/// Asserts that both engines reproduce K's result at each optimisation level. K records either the
/// program's output, or its final state as lines of `name |-> value`.
fn assert_matches_k(path: &Path) {
    let source = Source::read(path, None).unwrap();
    let expected = read_recorded(path, "imp.out").unwrap();
    let final_state = expected.lines().filter_map(|line| line.trim().split_once(" |-> "));
    let (observed_vars, expected_values): (Vec<String>, Vec<&str>) =
        final_state.map(|(name, value)| (name.to_owned(), value)).unzip();
    let module = source.lower(&observed_vars).unwrap();
    let stdin = read_recorded(path, "imp.in").unwrap_or_default();
    let reads = stdin.split_whitespace().map(|token| token.parse().unwrap()).collect();
    let input = Input { reads, ..parse_recorded_input(&source, &module) };
    for pipeline in [Pipeline::default(), Pipeline::textbook(), Pipeline::full()] {
        let optimised = optimise(&module, &Options::new(pipeline), None).unwrap();
        for engine in [Engine::Fast, Engine::Reference] {
            let behaviour = run_module(&optimised.module, engine, &input);
            assert_eq!(behaviour.outcome.status, ExitStatus::Finished);
            let output = String::from_utf8(behaviour.output).unwrap();
            if observed_vars.is_empty() {
                assert_eq!(output.trim_end(), expected.trim_end());
            } else {
                let values = output.lines().map(|line| line.rsplit(' ').next().unwrap());
                assert_eq!(values.collect::<Vec<_>>(), expected_values, "{output}");
            }
        }
    }
}
