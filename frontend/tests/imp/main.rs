//! Tests of the IMP front end through its public interface. This file has the shared assertions.

mod ambiguous_comments;
mod ambiguous_syntax;
mod annotations;
mod course_syntax;
mod dialect_conflicts;
mod errors;
mod inputs;
mod jumps;
mod limits;
mod lowered_ir;
mod procedures;
mod semantics;
mod specifications;
mod syntax_variants;
mod typing;

use imp_frontend::imp::{self, Options};
use imp_interp::{BufferedIo, Engine, Executable, Limits, Outcome};
use imp_ir::{Const, Diagnostic, Module};

/// Lowers `source`, which must be valid, with `observe` as its result variables, and verifies the
/// module.
#[track_caller]
fn lower_with_observed(source: &str, observe: &[&str]) -> Module {
    let options = Options { observe: observe.iter().map(|&name| name.to_owned()).collect() };
    match imp::lower(source, &options) {
        Ok(module) => {
            assert_eq!(imp_ir::verify(&module), Ok(()), "{source:.500}");
            module
        }
        Err(errors) => panic!("{source:.500}\n{errors:#?}"),
    }
}

#[track_caller]
fn lower_source(source: &str) -> Module {
    lower_with_observed(source, &[])
}

/// Asserts that all `variants` lower to the same IR.
#[track_caller]
fn assert_same_ir(variants: &[&str]) {
    let expected = lower_source(variants[0]).to_string();
    for variant in &variants[1..] {
        assert_eq!(lower_source(variant).to_string(), expected, "{variant}");
    }
}

fn execute_module(module: &Module, inputs: &[i64]) -> (String, Outcome) {
    let inputs: Vec<Const> = inputs.iter().map(|&input| Const::Int(input.into())).collect();
    let mut io = BufferedIo::default();
    let limits = Limits { steps: 10_000_000, ..Limits::default() };
    let outcome = Executable::new(module, Engine::Reference).run(&inputs, &mut io, &limits);
    (String::from_utf8(io.output).unwrap(), outcome)
}

/// Runs `source` with all inputs 0, and returns its output with `|` for each line break.
#[track_caller]
fn run_source(source: &str) -> String {
    let module = lower_source(source);
    let zeros = vec![0; module.funcs[module.main().unwrap()].params.len()];
    let (output, outcome) = execute_module(&module, &zeros);
    assert_eq!(outcome.error, None, "{source:.500}");
    output.trim_end().replace('\n', "|")
}

/// Returns the names of the inputs of `source`.
#[track_caller]
fn list_inputs(source: &str) -> Vec<String> {
    let module = lower_source(source);
    let main = &module.funcs[module.main().unwrap()];
    main.params.iter().map(|&param| module.symbols.format_name(main[param].name)).collect()
}

#[track_caller]
fn collect_errors(source: &str) -> Vec<Diagnostic> {
    let Err(errors) = imp::lower(source, &Options::default()) else {
        panic!("no error in {source:.500}");
    };
    assert!(errors.iter().all(|error| error.help.is_some()), "{errors:#?}");
    errors
}

/// Asserts that `source` has exactly one error, that its span covers `expected_snippet`, and that
/// its message or help contains `expected_text`.
#[track_caller]
fn assert_rejected(source: &str, expected_snippet: &str, expected_text: &str) {
    let errors = collect_errors(source);
    let [error] = &errors[..] else { panic!("{source:.500}\n{errors:#?}") };
    let text = format!("{error}: {}", error.help.as_ref().unwrap());
    assert!(text.contains(expected_text), "{source:.500}\n{text}");
    assert_eq!(&source[error.span.range()], expected_snippet, "{source:.500}\n{text}");
}
