//! Tests of the Bril front end through its public API. This file contains the shared fixtures.

mod desugaring;
mod errors;
mod json;
mod semantics;
mod writer;

use imp_frontend::bril::{self, BrilFormat, NamingMode};
use imp_interp::{BufferedIo, Engine, Executable, Limits, Outcome};
use imp_ir::{Diagnostic, Module};

/// A program with every kind of instruction, type and literal, formatted as the writer prints it.
const FEATURE_PROGRAM: &str = r"@main {
  two: int = const 2;
  min_int: int = const -9223372036854775808;
  half: float = const 0.5;
  quote: char = const ''';
  tab: char = const '\t';
  condition: bool = const true;
  pointer: ptr<int> = alloc two;
  pointers: ptr<ptr<int>> = alloc two;
  store pointers pointer;
  next: ptr<int> = ptradd pointer two;
  pointer: ptr<int> = load pointers;
  free pointer;
  free pointers;
  bits: int = float2bits half;
  half: float = bits2float bits;
  equal: bool = ceq quote tab;
  undefined: int = undef;
  set %v.1 two;
  br condition .then .end;
.then:
  %v.1: int = get;
  nop;
  four: int = call @twice %v.1 half;
  print four min_int half quote equal;
  jmp .end;
.end:
}
@twice(n: int, unused: float): int {
  n: int = add n n;
  ret n;
}
";

fn read_program(source: &str, format: BrilFormat) -> Result<Module, Vec<Diagnostic>> {
    match format {
        BrilFormat::Text => bril::read_text(source),
        BrilFormat::Json => bril::read_json(source),
    }
}

/// Lowers the valid program `source`, and verifies the module.
#[track_caller]
fn lower_program(source: &str, format: BrilFormat) -> Module {
    let module =
        read_program(source, format).unwrap_or_else(|errors| panic!("{source:.500}\n{errors:#?}"));
    assert_eq!(imp_ir::verify(&module), Ok(()), "{source:.500}");
    module
}

/// Converts the valid program `source` from the format `from` to the format `to`.
#[track_caller]
fn convert_program(source: &str, from: BrilFormat, to: BrilFormat) -> String {
    bril::write_module(&lower_program(source, from), to, NamingMode::Original).unwrap()
}

/// Returns the message of the first error in `source`, and the text of its span.
#[track_caller]
fn expect_error(source: &str, format: BrilFormat) -> (String, &str) {
    let error = read_program(source, format).expect_err(source).remove(0);
    (error.message, &source[error.span.range()])
}

/// Runs `module` on the reference interpreter, and returns its output and outcome.
fn run_module(module: &Module) -> (String, Outcome) {
    let mut io = BufferedIo::default();
    let limits = Limits { steps: 1_000_000, ..Limits::default() };
    let outcome = Executable::new(module, Engine::Reference).run(&[], &mut io, &limits);
    (String::from_utf8(io.output).unwrap(), outcome)
}
