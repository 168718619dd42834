//! The compile time of `-O`, compared with LLVM's `opt` on the same programs.

use std::path::Path;

use imp_opt::{Source, format_count};
use tempfile::NamedTempFile;

use crate::Result;
use crate::command::CommandLine;
use crate::inputs::{resolve_tool_path, translate_to_llvm, write_temporary_file};
use crate::table::{Table, format_megabytes, format_milliseconds, format_ratio};

/// A description, the statement count and the function count of a generated program.
const WORKLOADS: [(&str, usize, usize); 4] = [
    ("300 functions", 35_000, 300),
    ("3,000 functions", 350_000, 3_000),
    ("One function", 30_000, 1),
    ("One function", 300_000, 1),
];

/// `opt` takes too long on the workloads with more statements than this.
const MAX_OPT_STATEMENT_COUNT: usize = 35_000;

/// LLVM's counterparts of the passes of `-O1`.
const BASIC_LLVM_PASSES: &str = "-passes=sccp,instsimplify,early-cse,adce,simplifycfg";

/// Prints the compile times. The speed-up over `-O2` compares wall-clock times, since `-O` optimises
/// functions in parallel.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let Some(python) = CommandLine::find_python()? else { return Ok(()) };
    let generator = python.with_arg(resolve_tool_path("generate_large_bril.py"));
    let opt = CommandLine::find_on_path("opt-19");
    let gnu_time = CommandLine::find_gnu_time();
    let mut table = Table::default();
    let mut basic_table = Table::default();
    for (description, statement_count, function_count) in WORKLOADS {
        let generator_args = [statement_count.to_string(), function_count.to_string()];
        let json = generator.with_args(generator_args).run()?.stdout;
        let file = write_temporary_file(".json", json)?;
        let inst_count = imp_testsuite::lower_source(&Source::read(file.path(), None)?).size();
        let command = imp_opt.with_args(["-O", "--no-validate", "--quiet"]).with_arg(file.path());
        let measurement = command.measure()?;
        table.add_row().set_cell("Program", description);
        table.set_cell("Instructions", format_count(inst_count, ""));
        table.set_cell("Wall time", format_milliseconds(measurement.wall_seconds));
        table.set_cell("CPU time", format_milliseconds(measurement.cpu_seconds));
        if let Some(gnu_time) = &gnu_time {
            let megabytes = command.measure_peak_megabytes(gnu_time)?;
            table.set_cell("Peak memory", format_megabytes(megabytes));
        }
        if let Some(opt) = &opt
            && statement_count <= MAX_OPT_STATEMENT_COUNT
        {
            let bitcode = compile_to_bitcode(&python, opt, file.path())?;
            let opt_o2 = opt.with_args(["-O2", "-o", "/dev/null"]).with_arg(bitcode.path());
            let opt_seconds = opt_o2.measure_once()?.wall_seconds;
            table.set_cell("`opt-19 -O2`", format_milliseconds(opt_seconds));
            table.set_cell("Speed-up", format_ratio(opt_seconds / measurement.wall_seconds));

            let opt_basic = opt.with_args([BASIC_LLVM_PASSES, "-o", "/dev/null"]);
            let opt_seconds = opt_basic.with_arg(bitcode.path()).measure()?.cpu_seconds;
            let o1 = imp_opt.with_args(["-O1", "--no-validate", "--quiet"]).with_arg(file.path());
            let o1_seconds = o1.measure()?.cpu_seconds;
            basic_table.add_row().set_cell("Program", description);
            basic_table.set_cell("`opt-19`", format_milliseconds(opt_seconds));
            basic_table.set_cell("`-O1`", format_milliseconds(o1_seconds));
            basic_table.set_cell("Speed-up", format_ratio(opt_seconds / o1_seconds));
            basic_table
                .set_cell("Speed-up of `-O`", format_ratio(opt_seconds / measurement.cpu_seconds));
        }
    }
    println!("{table}");
    if opt.is_some() {
        println!("{basic_table}");
    }
    Ok(())
}

/// Compiles the Bril JSON at `json_path` to LLVM bitcode in SSA form. Its functions are external
/// and `noinline`, so that `opt` can neither inline nor delete them.
fn compile_to_bitcode(
    python: &CommandLine,
    opt: &CommandLine,
    json_path: &Path,
) -> Result<NamedTempFile> {
    let mut llvm_ir = String::new();
    for line in translate_to_llvm(python, json_path, &["5"])?.lines() {
        match line.strip_prefix("define internal ").and_then(|rest| rest.strip_suffix(" {")) {
            Some(signature) => llvm_ir += &format!("define {signature} noinline {{"),
            None => llvm_ir += line,
        }
        llvm_ir.push('\n');
    }
    let ir_file = write_temporary_file(".ll", llvm_ir)?;
    let bitcode = NamedTempFile::with_suffix(".bc")?;
    opt.with_args(["-passes=mem2reg", "-o"]).with_args([bitcode.path(), ir_file.path()]).run()?;
    Ok(bitcode)
}
