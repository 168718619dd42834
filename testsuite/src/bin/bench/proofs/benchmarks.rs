//! How many runs of the built-in passes are proved, on Bril's benchmarks and the IMP examples.

use imp_opt::passes::Pipeline;
use imp_opt::{Options, ProofEffort, Source};
use imp_testsuite::{list_files, resolve_project_path};

use super::measurement::measure_proof;
use super::mode::ProofMode;
use super::tables::ProofTables;
use crate::Result;
use crate::command::CommandLine;
use crate::inputs::find_bril_benchmarks;

/// Prints the share of programs and of steps that are proved, and the unproved steps by pass.
pub fn print_section(_: &CommandLine) -> Result<()> {
    let Some(directory) = find_bril_benchmarks() else { return Ok(()) };
    let mut paths = list_files(&directory, "bril");
    paths.retain(|path| path.with_extension("prof").is_file());
    paths.extend(list_files(&resolve_project_path("examples"), "imp"));

    let mut modes = vec![ProofMode::create_default()];
    modes.extend(ProofMode::list_full_effort());
    let mut tables = ProofTables::default();
    for (level, pipeline) in [("-O1", Pipeline::textbook()), ("-O", Pipeline::full())] {
        let options = Options::new(pipeline);
        for mode in &modes {
            let mut measurements = Vec::new();
            for path in &paths {
                let measurement = measure_proof(&Source::read(path, None)?, &options, mode);
                if let Err(finding) = measurement.proof {
                    return Err(format!("{}: {finding}", path.display()).into());
                }
                measurements.push(measurement);
            }
            let label = mode.format_label(level);
            tables.add_summary(&label, &measurements);
            if mode.options.effort == ProofEffort::Full {
                tables.add_unproved_passes(&label, &measurements);
            }
        }
    }
    tables.print();
    Ok(())
}
