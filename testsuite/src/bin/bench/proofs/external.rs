//! How many runs of Bril's example passes are proved, on Bril's core benchmarks.

use imp_opt::passes::Pipeline;
use imp_opt::{Options, Source};
use imp_testsuite::list_files;

use super::measurement::measure_proof;
use super::mode::ProofMode;
use super::tables::ProofTables;
use crate::Result;
use crate::command::CommandLine;
use crate::inputs::find_bril_benchmarks;

/// The commands of the passes. Each is skipped unless its script is an executable on `PATH`.
const PASS_COMMANDS: [&str; 3] = ["tdce.py tdce+", "lvn.py", "to_ssa.py"];

/// Prints the share of programs that are proved for each pass, and the unproved programs.
pub fn print_section(_: &CommandLine) -> Result<()> {
    let Some(directory) = find_bril_benchmarks() else { return Ok(()) };
    let mut sources = Vec::new();
    for path in list_files(&directory.join("core"), "bril") {
        sources.push(Source::read(&path, None)?);
    }

    let modes = ProofMode::list_full_effort();
    let mut tables = ProofTables::default();
    for command in PASS_COMMANDS {
        let script = command.split_once(' ').map_or(command, |(script, _)| script);
        if CommandLine::find_on_path(script).is_none() {
            continue;
        }
        let mut options = Options::new(Pipeline::default());
        options.external_passes.commands.push(command.to_owned());
        for mode in &modes {
            let measurements: Vec<_> =
                sources.iter().map(|source| measure_proof(source, &options, mode)).collect();
            let label = mode.format_label(&format!("--pass-cmd '{command}'"));
            tables.add_summary(&label, &measurements);
            tables.add_unproved_programs(&label, &measurements);
        }
    }
    tables.print();
    Ok(())
}
