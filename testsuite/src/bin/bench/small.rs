//! The latency of optimisation and validation on a program of coursework size.

use imp_testsuite::resolve_project_path;

use crate::Result;
use crate::command::CommandLine;
use crate::table::{Table, format_milliseconds};

/// Prints the time of `-O` on a 50-line program, with and without validation.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let path = resolve_project_path("testsuite/programs/fifty-lines.imp");
    let mut table = Table::default();
    for options in ["-O", "-O --no-validate"] {
        let measurement = imp_opt.with_args(options.split(' ')).with_arg(&path).measure()?;
        table.add_row().set_cell("Command", format!("`imp-opt {options}`"));
        table.set_cell("Time", format_milliseconds(measurement.cpu_seconds));
    }
    println!("{table}");
    Ok(())
}
