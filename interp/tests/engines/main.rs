//! Differential tests. Each IR program runs on both engines, whose results must match each other
//! and the expected result.

mod arithmetic;
mod control;
mod instrumentation;
mod limits;
mod memory;
mod random;
mod tagged;

use imp_interp::{BufferedIo, Engine, Executable, ExitStatus, Limit, Limits, Outcome};
use imp_ir::{Const, Module, Span};

const ENGINES: [Engine; 2] = [Engine::Reference, Engine::Fast];

/// Returns a module whose `main` consists of `body` and a `return`.
fn wrap_in_main(body: &str) -> String {
    format!("fun @main() {{\nentry:\n{body}\nreturn\n}}\n")
}

/// Returns a module whose `main` executes `setup` and then `body` in an infinite loop.
fn wrap_in_infinite_loop(setup: &str, body: &str) -> String {
    wrap_in_main(&format!("{setup}; goto loop; loop:; {body}; goto loop; never:"))
}

/// Parses `text`, in which `;` is also a line separator.
fn parse_module(text: &str) -> Module {
    let text = text.replace(';', "\n");
    imp_ir::text::parse(&text).unwrap_or_else(|e| panic!("{e}: {}", &text[e.span.range()]))
}

/// A program and the result on which both engines agreed.
struct TestRun {
    text: String,
    output: String,
    outcome: Outcome,
}

fn run_module(text: &str) -> TestRun {
    run_with_input(text, &[], &BufferedIo::default(), &Limits::default())
}

fn run_main(body: &str) -> TestRun {
    run_module(&wrap_in_main(body))
}

/// Runs `text` on both engines, asserts that the results match, and returns the VM's result.
fn run_with_input(text: &str, args: &[Const], io: &BufferedIo, limits: &Limits) -> TestRun {
    let module = parse_module(text);
    let [reference, vm] = ENGINES.map(|engine| {
        let mut host = io.clone();
        let outcome = Executable::new(&module, engine).run(args, &mut host, limits);
        TestRun { text: text.into(), output: String::from_utf8(host.output).unwrap(), outcome }
    });
    assert_eq!(vm.outcome.status, reference.outcome.status, "{text}");
    // The engines account for memory and work differently.
    if !matches!(vm.outcome.status, ExitStatus::Limit(Limit::Memory | Limit::Work)) {
        assert_eq!(vm.output, reference.output, "{text}");
        assert_eq!(vm.outcome.executed, reference.outcome.executed, "{text}");
        if vm.outcome.status != ExitStatus::Limit(Limit::Steps) {
            assert_eq!(vm.outcome.error, reference.outcome.error, "{text}");
        }
    }
    vm
}

impl TestRun {
    /// Asserts that the run terminated normally and printed `expected`.
    #[track_caller]
    fn assert_prints(&self, expected: &str) -> &TestRun {
        assert_eq!((self.outcome.status, &*self.output), (ExitStatus::Finished, expected));
        self
    }

    /// Asserts that the run terminated with `status`, reporting `message` at the instruction
    /// `inst`.
    #[track_caller]
    fn assert_error(&self, status: ExitStatus, inst: &str, message: &str) -> &TestRun {
        assert_eq!(self.outcome.status, status);
        let diagnostic = &self.outcome.error.as_ref().unwrap().diagnostic;
        assert_eq!((self.source_text(diagnostic.span), &*diagnostic.message), (inst, message));
        self
    }

    fn source_text(&self, span: Span) -> &str {
        &self.text[span.range()]
    }
}
