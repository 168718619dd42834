//! The speed of compiled λc compared with the reference Krivine machine, and its memory use.

use std::path::PathBuf;
use std::thread;

use imp_opt::frontend::lambda::syntax::Program;
use imp_opt::frontend::lambda::{self, EntryPoint};
use imp_opt::{Language, Source};
use imp_testsuite::{krivine, resolve_project_path};

use crate::Result;
use crate::command::CommandLine;
use crate::cpu_time::measure_in_process;
use crate::table::{Table, format_megabytes, format_milliseconds, format_ratio};

/// The Krivine machine drops a chain of environments recursively, so it needs a large stack.
const KRIVINE_STACK_BYTES: usize = 1 << 30;

/// `minimum.lc` takes no argument, so its theorem is applied to a function with its minimum at `n`.
const MINIMUM_TERM: &str = "\\n. minimum (\\x k. .le x n (.sub n x k) (.sub x n k)) \
                            (\\x least. .add x 1 (\\y. least y (.print x .stop)))";

/// An example, its options, and an argument for which the Krivine machine takes about a second.
const WORKLOADS: &[(&str, &[&str], u64)] = &[
    ("minimum", &["--eval", MINIMUM_TERM], 300_000),
    ("excluded-middle", &["--witness", "proof", "decide"], 100_000),
    ("stream", &[], 100_000),
    ("arithmetic", &["--no-builtins"], 40),
    ("arithmetic", &[], 100_000),
    ("even-odd", &[], 2_000_000),
];

/// Prints the times of the Krivine machine, `run` and `run -O`, and the peak memory of a long loop.
pub fn print_section(imp_opt: &CommandLine) -> Result<()> {
    println!("{}", compare_with_krivine_machine(imp_opt)?);
    if let Some(gnu_time) = CommandLine::find_gnu_time() {
        println!("{}", measure_loop_memory(imp_opt, &gnu_time)?);
    }
    Ok(())
}

fn compare_with_krivine_machine(imp_opt: &CommandLine) -> Result<Table> {
    let mut table = Table::default();
    for &(name, options, argument) in WORKLOADS {
        let path = resolve_example_path(name);
        let program = link_example(Source::read(&path, None)?, options)?;
        let expected = run_krivine_machine(&program, argument);
        let krivine_seconds = measure_in_process(|| run_krivine_machine(&program, argument))?;

        let command = imp_opt
            .with_arg("run")
            .with_arg(path)
            .with_arg(argument.to_string())
            .with_args(options);
        let unoptimised = command.measure()?;
        let optimised = command.with_arg("-O").measure()?;
        unoptimised.check_stdout(expected.as_bytes(), name)?;
        optimised.check_stdout(expected.as_bytes(), name)?;

        let option = options.first().map(|option| format!(", `{option}`")).unwrap_or_default();
        table.add_row().set_cell("Example", format!("`{name}`{option}"));
        table.set_cell("Argument", argument);
        table.set_cell("Krivine machine", format_milliseconds(krivine_seconds));
        table.set_cell("`run`", format_milliseconds(unoptimised.cpu_seconds));
        table.set_cell("`run -O`", format_milliseconds(optimised.cpu_seconds));
        table.set_cell("Speed-up", format_ratio(krivine_seconds / unoptimised.cpu_seconds));
        table.set_cell("Speed-up with `-O`", format_ratio(krivine_seconds / optimised.cpu_seconds));
    }
    Ok(table)
}

fn measure_loop_memory(imp_opt: &CommandLine, gnu_time: &CommandLine) -> Result<Table> {
    let path = resolve_example_path("even-odd");
    let mut table = Table::default();
    for iteration_count in ["1000000", "100000000"] {
        table.add_row().set_cell("Iterations of `even-odd`", iteration_count);
        for (heading, level) in [("`run`", "-O0"), ("`run -O`", "-O")] {
            let command =
                imp_opt.with_args(["run", level]).with_arg(&path).with_arg(iteration_count);
            table.set_cell(heading, format_megabytes(command.measure_peak_megabytes(gnu_time)?));
        }
    }
    Ok(table)
}

fn resolve_example_path(name: &str) -> PathBuf {
    resolve_project_path("examples/lambda").join(name).with_extension("lc")
}

/// Returns the output of `program` on `argument`.
fn run_krivine_machine(program: &Program, argument: u64) -> String {
    let run = || krivine::run_program(program, &[argument.into()], u64::MAX).0;
    thread::scope(|scope| {
        let handle =
            thread::Builder::new().stack_size(KRIVINE_STACK_BYTES).spawn_scoped(scope, run);
        handle.expect("cannot spawn a thread").join().expect("the Krivine machine panicked")
    })
}

/// Links `source` as the command line does for `options` and one integer argument.
fn link_example(mut source: Source, options: &[&str]) -> Result<Program> {
    let mut append_term = |text| source.append(Source::new("<term>", text, Language::Lc));
    let entry_point = match *options {
        ["--eval", text] => EntryPoint::Eval(append_term(text)?),
        ["--witness", proof, decider] => {
            EntryPoint::Witness(append_term(proof)?, append_term(decider)?)
        }
        _ => EntryPoint::Main,
    };
    let link_options = lambda::Options {
        entry_point,
        no_builtins: options == ["--no-builtins"],
        argument_count: Some(1),
        overrides: Vec::new(),
    };
    Ok(lambda::link_program(source.text(), &link_options)
        .map_err(|errors| source.render(&errors[0]))?)
}
