//! The execution speed of IMP, compared with other interpreters on the same algorithms.
//!
//! Each `.imp` file has a port in the baseline's language. Both take the problem size as an
//! argument, so that the optimiser cannot evaluate the program at compile time.

use imp_testsuite::resolve_project_path;

use crate::Result;
use crate::command::CommandLine;
use crate::table::{Table, compute_geometric_mean, format_milliseconds, format_ratio};

/// A program's file stem, what it exercises, and its argument.
type Workload = (&'static str, &'static str, &'static str);

const SMALL_INTEGER_WORKLOADS: &[Workload] = &[
    ("collatz", "Division, unpredictable branches", "300000"),
    ("primes", "Division in a loop", "1000000"),
    ("fib", "Calls", "35"),
    ("ackermann", "Deep recursion", "9"),
    ("sort", "Arrays", "12000"),
    ("sieve", "One large array", "10000000"),
    ("matrix", "Nested loops over an array", "350"),
    ("pairs", "Allocation", "3000000"),
];

const BIGNUM_WORKLOADS: &[Workload] = &[
    ("factorial", "Bignum-by-word multiplication", "30000"),
    ("fibonacci", "Bignum addition", "200000"),
    ("pi", "Mixed sizes, division", "3000"),
    ("mersenne", "Modular squaring", "4423"),
    ("generator", "Integers of a few machine words", "2000000"),
];

/// The interpreter that imp-opt is compared with.
struct BaselineInterpreter {
    name: &'static str,
    /// The file extension of its programs.
    extension: &'static str,
    /// `None` if it is not installed.
    command: Option<CommandLine>,
}

/// Prints the times of `run` and `run -O`, with Lua's on small integers and Python's on bignums.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    let command = CommandLine::find_on_path("lua5.4");
    let lua = BaselineInterpreter { name: "Lua 5.4", extension: "lua", command };
    println!("{}", compare_interpreters(imp_opt, &lua, "speed", SMALL_INTEGER_WORKLOADS)?);

    let command = CommandLine::find_python()?;
    let python = BaselineInterpreter { name: "CPython", extension: "py", command };
    println!("{}", compare_interpreters(imp_opt, &python, "big-numbers", BIGNUM_WORKLOADS)?);
    Ok(())
}

/// Measures `workloads`, whose programs are in `directory` under `testsuite/programs`.
fn compare_interpreters(
    imp_opt: &CommandLine,
    baseline: &BaselineInterpreter,
    directory: &str,
    workloads: &[Workload],
) -> Result<Table> {
    let mut table = Table::default();
    let mut speed_up_columns = [("Speed-up", Vec::new()), ("Speed-up with `-O`", Vec::new())];
    for &(name, description, argument) in workloads {
        let stem = resolve_project_path("testsuite/programs").join(directory).join(name);
        let measure_with = |interpreter: &CommandLine, extension| {
            interpreter.with_arg(stem.with_extension(extension)).with_arg(argument).measure()
        };
        let unoptimised = measure_with(&imp_opt.with_arg("run"), "imp")?;
        let optimised = measure_with(&imp_opt.with_args(["run", "-O"]), "imp")?;
        optimised.check_stdout(&unoptimised.stdout, name)?;
        table.add_row().set_cell("Program", format!("`{name}`")).set_cell("Workload", description);
        table.set_cell("`run`", format_milliseconds(unoptimised.cpu_seconds));
        table.set_cell("`run -O`", format_milliseconds(optimised.cpu_seconds));

        let Some(command) = &baseline.command else { continue };
        let baseline_run = measure_with(command, baseline.extension)?;
        baseline_run.check_stdout(&unoptimised.stdout, name)?;
        table.set_cell(baseline.name, format_milliseconds(baseline_run.cpu_seconds));
        for ((heading, speed_ups), run) in speed_up_columns.iter_mut().zip([unoptimised, optimised])
        {
            let speed_up = baseline_run.cpu_seconds / run.cpu_seconds;
            table.set_cell(heading, format_ratio(speed_up));
            speed_ups.push(speed_up);
        }
    }
    if baseline.command.is_some() {
        table.add_row().set_cell("Program", "Geometric mean");
        for (heading, speed_ups) in speed_up_columns {
            table.set_cell(heading, format_ratio(compute_geometric_mean(&speed_ups)));
        }
    }
    Ok(table)
}
