//! The throughput of the fuzzer.

use crate::Result;
use crate::command::CommandLine;
use crate::table::Table;

/// The number of programs in each campaign.
const PROGRAM_COUNT: u32 = 1500;

/// Prints how many programs one core generates, optimises, emits and validates per second.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let fuzz = imp_opt.with_args(["fuzz", "-q", "-j1", "--count", &PROGRAM_COUNT.to_string()]);
    let mut table = Table::default();
    for options in ["-O1 --lang bril", "-O1 --lang imp"] {
        let cpu_seconds = fuzz.with_args(options.split(' ')).measure()?.cpu_seconds;
        let throughput = f64::from(PROGRAM_COUNT) / cpu_seconds;
        table.add_row().set_cell("Command", format!("`imp-opt fuzz {options}`"));
        table.set_cell("Programs per second", format!("{throughput:.0}"));
    }
    println!("{table}");
    Ok(())
}
