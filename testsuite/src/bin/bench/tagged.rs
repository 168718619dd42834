//! The time and memory cost of records and closures.

use imp_testsuite::resolve_project_path;

use crate::Result;
use crate::command::CommandLine;
use crate::table::{Table, format_megabytes, format_milliseconds, format_ratio};

/// A program's file name, its description, and its argument.
const WORKLOADS: &[(&str, &str, &str)] = &[
    ("trees.imp", "Builds and traverses 50 trees of 131,071 nodes", "50"),
    ("closures.ir", "100 million indirect tail calls, each with a new closure", "100000000"),
    ("list.imp", "Builds, compares, type-tests and prints lists of a million records", "1000000"),
];

/// Prints the time and peak memory of `run`, and Lua's time for the programs that have a Lua port.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let gnu_time = CommandLine::find_gnu_time();
    let lua = CommandLine::find_on_path("lua5.4");
    let mut table = Table::default();
    for &(name, description, argument) in WORKLOADS {
        let path = resolve_project_path("testsuite/programs/tagged").join(name);
        let command = imp_opt.with_arg("run").with_arg(&path).with_arg(argument);
        let measurement = command.measure()?;
        table.add_row().set_cell("Program", format!("`{name}`")).set_cell("Workload", description);
        table.set_cell("`run`", format_milliseconds(measurement.cpu_seconds));
        if let Some(gnu_time) = &gnu_time {
            let megabytes = command.measure_peak_megabytes(gnu_time)?;
            table.set_cell("Peak memory", format_megabytes(megabytes));
        }
        let lua_path = path.with_extension("lua");
        if let Some(lua) = &lua
            && lua_path.exists()
        {
            let lua_run = lua.with_arg(lua_path).with_arg(argument).measure()?;
            lua_run.check_stdout(&measurement.stdout, name)?;
            table.set_cell("Lua 5.4", format_milliseconds(lua_run.cpu_seconds));
            table.set_cell("Speed-up", format_ratio(lua_run.cpu_seconds / measurement.cpu_seconds));
        }
    }
    println!("{table}");
    Ok(())
}
