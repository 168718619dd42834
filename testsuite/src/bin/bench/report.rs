//! The size and generation time of the HTML report on large programs.

use imp_opt::format_count;
use imp_testsuite::large_programs::generate_mixed_program;

use crate::Result;
use crate::command::CommandLine;
use crate::inputs::write_temporary_file;
use crate::table::{Table, format_milliseconds};

/// Prints the time and the page size of `-O --html`, on programs of about 10,000 instructions.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let output_directory = tempfile::tempdir()?;
    let page_path = output_directory.path().join("report.html");
    let mut table = Table::default();
    for (description, program) in [
        ("One function", generate_mixed_program(1, 5_200)),
        ("Many functions", generate_mixed_program(46, 100)),
    ] {
        let file = write_temporary_file(".imp", &program)?;
        let optimise = imp_opt.with_args(["-O", "--quiet"]).with_arg(file.path());
        table.add_row().set_cell("Program", description);
        table.set_cell("Instructions", format_count(imp_testsuite::lower_imp(&program).size(), ""));
        table.set_cell("`-O`", format_milliseconds(optimise.measure()?.cpu_seconds));
        let with_report = optimise.with_arg("--html").with_arg(&page_path).measure()?;
        table.set_cell("With `--html`", format_milliseconds(with_report.cpu_seconds));
        table.set_cell("Page size", format!("{:.1} MB", page_path.metadata()?.len() as f64 / 1e6));
    }
    println!("{table}");
    Ok(())
}
