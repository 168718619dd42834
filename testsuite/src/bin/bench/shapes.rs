//! How the time and memory of `-O1`, `-O`, `run` and `check` scale on the stress tests.

use imp_opt::format_count;

use crate::Result;
use crate::command::CommandLine;
use crate::inputs::write_temporary_file;
use crate::stress_programs::STRESS_TESTS;
use crate::table::{Table, format_milliseconds, format_ratio};

/// The exit codes of `check` for a refuted property and for an unknown one.
const CHECK_EXIT_CODES: &[i32] = &[1, 3];

/// Prints the time of each command on each stress test, and the ratios of its time and its peak
/// memory to those at a tenth of the size. Each time is that of one run.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let optimise = |level| imp_opt.with_args([level, "--no-validate", "--quiet"]);
    let gnu_time = CommandLine::find_gnu_time();
    let mut table = Table::default();
    for test in STRESS_TESTS {
        let small_file = write_temporary_file(test.suffix, (test.generate)(test.size / 10))?;
        let large_file = write_temporary_file(test.suffix, (test.generate)(test.size))?;
        table
            .add_row()
            .set_cell("Program", format!("{} {}", format_count(test.size, ""), test.unit));
        for (heading, command, args) in [
            ("`-O1`", optimise("-O1"), None),
            ("`-O`", optimise("-O"), None),
            ("`run`", imp_opt.with_arg("run"), test.run_arg()),
            ("`check`", imp_opt.with_arg("check").with_allowed_exit_codes(CHECK_EXIT_CODES), None),
        ] {
            let [small, large] = [&small_file, &large_file]
                .map(|file| command.with_arg(file.path()).with_args(args));
            let large_seconds = large.measure_once()?.cpu_seconds;
            let mut scaling = format_ratio(large_seconds / small.measure_once()?.cpu_seconds);
            if let Some(time) = &gnu_time {
                let ratio =
                    large.measure_peak_megabytes(time)? / small.measure_peak_megabytes(time)?;
                scaling = format!("{scaling}, {}", format_ratio(ratio));
            }
            table.set_cell(heading, format_milliseconds(large_seconds));
            table.set_cell(&format!("{heading} scaling"), scaling);
        }
    }
    println!("{table}");
    Ok(())
}
