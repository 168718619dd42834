//! The overhead of imp-opt as a filter in a Bril pipeline: start-up time and JSON throughput.

use imp_opt::frontend::bril::{self, BrilFormat, NamingMode};
use imp_testsuite::resolve_project_path;

use crate::Result;
use crate::command::CommandLine;
use crate::cpu_time::measure_in_process;
use crate::inputs::write_temporary_file;
use crate::table::{Table, format_milliseconds};

/// The number of functions in the large program.
const FUNCTION_COUNT: usize = 20_000;

/// The signature and body of each function of the large program.
const FUNCTION_TEMPLATE: &str = "(array: ptr<int>, size: int): int {
  total: int = const 0;
  index: int = const 0;
.test:
  more: bool = lt index size;
  br more .body .done;
.body:
  address: ptr<int> = ptradd array index;
  value: int = load address;
  copy: int = id value;
  square: int = mul value copy;
  total: int = add total square;
  one: int = const 1;
  index: int = add index one;
  jmp .test;
.done:
  print total index;
  ret total;
}
";

/// Prints the latency on a small program, and the throughput on a large one.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    println!("{}", measure_latency(imp_opt)?);
    println!("{}", measure_throughput(imp_opt)?);
    Ok(())
}

fn measure_latency(imp_opt: &CommandLine) -> Result<Table> {
    let source_path = resolve_project_path("examples/squares.bril");
    let json = imp_opt.with_args(["--emit", "json"]).with_arg(source_path).run()?.stdout;
    let file = write_temporary_file(".json", json)?;
    let mut table = Table::default();
    for options in ["run -p", "-O --no-validate", "-O"] {
        let command = imp_opt.with_args(options.split(' ')).with_arg(file.path()).with_arg("10");
        table.add_row().set_cell("Command", format!("`imp-opt {options}`"));
        table.set_cell("Time", format_milliseconds(command.measure()?.cpu_seconds));
    }
    Ok(table)
}

fn measure_throughput(imp_opt: &CommandLine) -> Result<Table> {
    let text: String =
        (0..FUNCTION_COUNT).map(|index| format!("@f{index}{FUNCTION_TEMPLATE}")).collect();
    let module = bril::read_text(&text).map_err(|errors| errors[0].message.clone())?;
    let serialise = || bril::write_module(&module, BrilFormat::Json, NamingMode::Original);
    let emitted_json = serialise().map_err(|error| error.message)?;
    let json_value: serde_json::Value = serde_json::from_str(&emitted_json)?;
    let layouts = [
        ("Indented, as by `bril2json`", format!("{json_value:#}")),
        ("As imp-opt writes it", emitted_json.clone()),
        ("Minified", json_value.to_string()),
    ];
    let mut table = Table::default();
    for (layout, json) in layouts {
        let format_rate = |seconds: f64| format!("{:.0} MB/s", json.len() as f64 / seconds / 1e6);
        let file = write_temporary_file(".json", &json)?;
        let round_trip =
            imp_opt.with_args(["--no-validate", "-q"]).with_arg(file.path()).measure()?;
        if round_trip.stdout != emitted_json.as_bytes() {
            return Err(format!("the JSON round trip changed the program ({layout})").into());
        }
        table.add_row().set_cell("JSON", layout);
        table.set_cell("Size", format!("{} MB", json.len() / 1_000_000));
        let read_seconds = measure_in_process(|| bril::read_json(&json))?;
        table.set_cell("Read, check and lower", format_rate(read_seconds));
        table.set_cell("Round trip, whole process", format_milliseconds(round_trip.cpu_seconds));
        if json == emitted_json {
            table.set_cell("Write", format_rate(measure_in_process(serialise)?));
        }
    }
    Ok(table)
}
