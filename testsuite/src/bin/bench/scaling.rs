//! The end-to-end throughput of `-O1`, and how its time and memory scale with program size.

use imp_opt::format_count;
use imp_testsuite::large_programs::{generate_guarded_increments, generate_mixed_program};

use crate::Result;
use crate::command::CommandLine;
use crate::inputs::write_temporary_file;
use crate::table::{Table, format_megabytes, format_milliseconds, format_ratio};

/// Each workload is measured at this size, and at ten times this size.
const BASE_SIZE: usize = 10_000;

/// A description, and a generator whose argument is the size.
type Workload = (&'static str, fn(usize) -> String);

const WORKLOADS: &[Workload] = &[
    ("One function", |size| generate_mixed_program(1, 3 * size)),
    ("Many functions", |size| generate_mixed_program(3 * size / 100, 100)),
    ("Sequential `if`s", generate_guarded_increments),
];

struct CompilationCost {
    inst_count: usize,
    cpu_seconds: f64,
    /// `None` if GNU `time` is not installed.
    peak_megabytes: Option<f64>,
}

/// Prints the time and peak memory of `-O1 --no-validate` on each workload, at two sizes.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let optimise = imp_opt.with_args(["-O1", "--no-validate", "--quiet"]);
    let gnu_time = CommandLine::find_gnu_time();
    let mut table = Table::default();
    for (description, generate) in WORKLOADS {
        let small = measure_compilation(&optimise, &generate(BASE_SIZE), gnu_time.as_ref())?;
        let large = measure_compilation(&optimise, &generate(10 * BASE_SIZE), gnu_time.as_ref())?;
        small.fill_row(table.add_row().set_cell("Program", description));
        large.fill_row(table.add_row());
        table.set_cell("Time scaling", format_ratio(large.cpu_seconds / small.cpu_seconds));
        if let Some((small_peak, large_peak)) = small.peak_megabytes.zip(large.peak_megabytes) {
            table.set_cell("Memory scaling", format_ratio(large_peak / small_peak));
        }
    }
    println!("{table}");
    Ok(())
}

fn measure_compilation(
    optimise: &CommandLine,
    program: &str,
    gnu_time: Option<&CommandLine>,
) -> Result<CompilationCost> {
    let file = write_temporary_file(".imp", program)?;
    let command = optimise.with_arg(file.path());
    Ok(CompilationCost {
        inst_count: imp_testsuite::lower_imp(program).size(),
        cpu_seconds: command.measure()?.cpu_seconds,
        peak_megabytes: gnu_time.map(|time| command.measure_peak_megabytes(time)).transpose()?,
    })
}

impl CompilationCost {
    /// Writes these figures to the current row of `table`.
    fn fill_row(&self, table: &mut Table) {
        let throughput = self.inst_count as f64 / self.cpu_seconds;
        table.set_cell("Instructions", format_count(self.inst_count, ""));
        table.set_cell("Time", format_milliseconds(self.cpu_seconds));
        table.set_cell("Instructions per second", format!("{:.2} million", throughput / 1e6));
        if let Some(megabytes) = self.peak_megabytes {
            table.set_cell("Peak memory", format_megabytes(megabytes));
        }
    }
}
