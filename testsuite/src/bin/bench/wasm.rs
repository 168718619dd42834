//! The execution speed of Bril, compared with wasmi on the same programs compiled to WebAssembly.
//!
//! The translation maps each Bril operation to one LLVM operation. It has no pointer checks, never
//! frees memory, and replaces printing with a checksum, so wasmi does far less work on programs
//! that allocate or print.

use std::fs;
use std::path::{Path, PathBuf};

use imp_testsuite::resolve_project_path;

use crate::Result;
use crate::command::CommandLine;
use crate::inputs::{find_bril_benchmarks, resolve_tool_path, translate_to_llvm};
use crate::table::{Table, compute_geometric_mean, format_milliseconds, format_ratio};

/// A bump allocator in LLVM IR, which implements Bril's `alloc` and `free`.
const ALLOCATOR_IR: &str = "@arena = internal global [6291456 x i64] zeroinitializer
@next = internal global ptr @arena
define ptr @heap(i64 %length) {
  %start = load ptr, ptr @next
  %end = getelementptr i64, ptr %start, i64 %length
  store ptr %end, ptr @next
  ret ptr %start
}
define void @release(ptr %start) {
  ret void
}";

/// An optimisation level of imp-opt, the LLVM passes that it is compared with, and their columns.
struct Comparison {
    level: &'static str,
    llvm_passes: &'static str,
    imp_opt_heading: &'static str,
    wasmi_heading: &'static str,
    speed_up_heading: &'static str,
}

const COMPARISONS: [Comparison; 2] = [
    Comparison {
        level: "-O0",
        llvm_passes: "mem2reg",
        imp_opt_heading: "`run`",
        wasmi_heading: "wasmi",
        speed_up_heading: "Speed-up",
    },
    Comparison {
        level: "-O",
        llvm_passes: "default<O2>",
        imp_opt_heading: "`run -O`",
        wasmi_heading: "wasmi after `-O2`",
        speed_up_heading: "Speed-up with `-O`",
    },
];

/// The programs that compile Bril to WebAssembly and run it.
struct WasmToolchain {
    python: CommandLine,
    opt: CommandLine,
    llc: CommandLine,
    linker: CommandLine,
    wasmi: CommandLine,
}

/// Prints one table for Bril's benchmarks, and one for the programs in `testsuite/programs/bril`.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let executables = ["opt-19", "llc-19", "wasm-ld-19", "wasmi"].map(CommandLine::find_on_path);
    let [Some(opt), Some(llc), Some(linker), Some(wasmi)] = executables else { return Ok(()) };
    let Some(python) = CommandLine::find_python()? else { return Ok(()) };
    let toolchain = WasmToolchain { python, opt, llc, linker, wasmi };

    if let Some(directory) = find_bril_benchmarks() {
        let workloads = fs::read_to_string(resolve_tool_path("workloads.txt"))?;
        println!("{}", compare_with_wasmi(imp_opt, &toolchain, &directory, &workloads)?);
    }
    let directory = resolve_project_path("testsuite/programs/bril");
    let workloads = fs::read_to_string(directory.join("workloads.txt"))?;
    println!("{}", compare_with_wasmi(imp_opt, &toolchain, &directory, &workloads)?);
    Ok(())
}

/// Measures `workloads`, in which each line is a path relative to `directory` and its arguments, or
/// a `#` comment.
fn compare_with_wasmi(
    imp_opt: &CommandLine,
    toolchain: &WasmToolchain,
    directory: &Path,
    workloads: &str,
) -> Result<Table> {
    let build_directory = tempfile::tempdir()?;
    let json_path = build_directory.path().join("program.json");
    let ir_path = build_directory.path().join("program.ll");
    let mut table = Table::default();
    let mut speed_up_columns = COMPARISONS.map(|_| Vec::new());
    for line in workloads.lines().filter(|line| !line.starts_with('#')) {
        let fields: Vec<_> = line.split_whitespace().collect();
        let Some((relative_path, args)) = fields.split_first() else { continue };
        let source_path = directory.join(relative_path);
        imp_opt.with_args(["--emit", "json", "-o"]).with_args([&json_path, &source_path]).run()?;
        fs::write(&ir_path, translate_to_llvm(&toolchain.python, &json_path, args)?)?;
        let name = source_path.file_stem().unwrap_or_default().display();
        table.add_row().set_cell("Program", format!("`{name}`"));
        for (comparison, speed_ups) in COMPARISONS.iter().zip(&mut speed_up_columns) {
            let run = imp_opt.with_args(["run", comparison.level]).with_arg(&json_path);
            let imp_opt_seconds = run.with_args(args).measure()?.cpu_seconds;
            table.set_cell(comparison.imp_opt_heading, format_milliseconds(imp_opt_seconds));
            let module_path = toolchain.compile_module(&ir_path, comparison.llvm_passes)?;
            let Some(wasmi_seconds) = toolchain.measure_module(&module_path)? else {
                table.set_cell(comparison.wasmi_heading, "stack overflow");
                table.set_cell(comparison.speed_up_heading, "");
                continue;
            };
            let speed_up = wasmi_seconds / imp_opt_seconds;
            table.set_cell(comparison.wasmi_heading, format_milliseconds(wasmi_seconds));
            table.set_cell(comparison.speed_up_heading, format_ratio(speed_up));
            speed_ups.push(speed_up);
        }
    }
    table.add_row().set_cell("Program", "Geometric mean");
    for (comparison, speed_ups) in COMPARISONS.iter().zip(speed_up_columns) {
        let mean = compute_geometric_mean(&speed_ups);
        table.set_cell(comparison.speed_up_heading, format_ratio(mean));
    }
    Ok(table)
}

impl WasmToolchain {
    /// Runs `passes` on the LLVM IR at `ir_path`, links the result with the allocator, and returns
    /// the path of the WebAssembly module. All files are written to the directory of `ir_path`.
    fn compile_module(&self, ir_path: &Path, passes: &str) -> Result<PathBuf> {
        let bitcode_path = ir_path.with_extension("bc");
        let opt = self.opt.with_args(["-mtriple=wasm32", "-passes", passes, "-o"]);
        opt.with_args([&bitcode_path, ir_path]).run()?;
        let allocator_path = ir_path.with_file_name("allocator.ll");
        fs::write(&allocator_path, ALLOCATOR_IR)?;

        let module_path = ir_path.with_extension("wasm");
        let llc_options = ["-O1", "-mtriple=wasm32", "-mattr=+bulk-memory", "-filetype=obj", "-o"];
        let mut link =
            self.linker.with_args(["--no-entry", "--export=run", "-o"]).with_arg(&module_path);
        for input_path in [bitcode_path, allocator_path] {
            let object_path = input_path.with_extension("o");
            self.llc.with_args(llc_options).with_args([&object_path, &input_path]).run()?;
            link = link.with_arg(object_path);
        }
        link.run()?;
        Ok(module_path)
    }

    /// Returns wasmi's CPU time on `module_path` in seconds, or `None` if its call stack overflows.
    fn measure_module(&self, module_path: &Path) -> Result<Option<f64>> {
        match self.wasmi.with_args(["--invoke", "run"]).with_arg(module_path).measure() {
            Ok(measurement) => Ok(Some(measurement.cpu_seconds)),
            Err(error) if error.to_string().contains("call stack exhausted") => Ok(None),
            Err(error) => Err(error),
        }
    }
}
