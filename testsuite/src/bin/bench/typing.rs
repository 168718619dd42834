//! The running time of flow-sensitive type inference on large programs, and how it scales.

use imp_testsuite::large_programs::generate_mixed_program;

use crate::Result;
use crate::command::CommandLine;
use crate::inputs::write_temporary_file;
use crate::table::{Table, format_milliseconds, format_ratio};

/// Each workload is measured at about this many lines, and at a tenth of that.
const LINE_COUNT: usize = 100_000;

/// A description, and a generator whose argument is the approximate line count.
type Workload = (&'static str, fn(usize) -> String);

const WORKLOADS: &[Workload] = &[
    ("No records", |line_count| generate_mixed_program(line_count / 150, 100)),
    ("Functions on trees, each with its own type", generate_tree_functions),
    ("One function of loops that build recursive types", generate_recursive_type_loops),
];

/// Prints the time of `run` on programs whose execution time is negligible, so that type inference
/// and lowering dominate.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let measure_run = |program: String| -> Result<f64> {
        let file = write_temporary_file(".imp", program)?;
        Ok(imp_opt.with_arg("run").with_arg(file.path()).measure()?.cpu_seconds)
    };
    let mut table = Table::default();
    for (description, generate) in WORKLOADS {
        let small_seconds = measure_run(generate(LINE_COUNT / 10))?;
        let large_seconds = measure_run(generate(LINE_COUNT))?;
        table.add_row().set_cell("Program", description);
        table.set_cell("Time", format_milliseconds(large_seconds));
        table.set_cell("Time scaling", format_ratio(large_seconds / small_seconds));
    }
    println!("{table}");
    Ok(())
}

fn generate_tree_functions(line_count: usize) -> String {
    let format_function = |index| {
        format!(
            "type Tree{index} = null | {{ int data{index}, Tree{index} left, Tree{index} right }}
            fun insert{index}(Tree{index} tree, item) -> Tree{index} {{
              if tree is null {{ return {{ data{index}: item, left: null, right: null }} }}
              least := tree
              while least.left != null {{ least := least.left }}
              if item = least.data{index} {{ return tree }}
              if item < tree.data{index} {{ tree.left := insert{index}(tree.left, item) }}
              else {{ tree.right := insert{index}(tree.right, item) }}
              return tree
            }}\n"
        )
    };
    (0..line_count / 10).map(format_function).collect()
}

fn generate_recursive_type_loops(line_count: usize) -> String {
    let fragment = "z := { f: x }
        while x < n { z.f := z; x++ }
        while y < n { z.f := z; y++ }
        if z.f is int { x += z.f } else { z := z.f }
        print z\n";
    fragment.repeat(line_count / 5)
}
