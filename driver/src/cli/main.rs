//! The `imp-opt` binary: parses the command line, calls the library, and prints the results.
//!
//! Each command has a module with its options and a `run_command` function. The other modules
//! provide shared options, program loading and output; none of them imports a command.
#![forbid(unsafe_code)]

#[cfg(unix)]
mod allocator;
mod analyze;
mod args;
mod argv;
mod batch;
mod check;
mod command_args;
mod compare;
mod completions;
mod console;
mod diff;
mod dump;
mod error;
mod fuzz;
mod integer_reader;
mod interrupt;
mod lambda;
mod optimise;
mod optimiser_args;
mod os;
mod output_file;
mod pass_name_parser;
mod passes;
mod pipeline_args;
mod program;
mod proof;
mod reduce;
mod run;
mod style;
mod summary;
mod table;

use clap::{ArgAction, CommandFactory, FromArgMatches};
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::error::CliError;

/// An optimiser that validates its own output.
///
/// Lowers FILE to three-address code, runs passes to a fixpoint, compares the behaviour of the
/// original and the optimised program, and prints the result.
#[derive(clap::Parser)]
#[command(name = "imp-opt", version, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = "Examples:
  imp-opt -O examples/gcd.imp
  imp-opt -O1 --dump-after all --diff examples/gcd.imp
  imp-opt -O examples
  imp-opt --pass-cmd 'python3 my_pass.py' examples/squares.bril
  imp-opt run examples/gcd.imp x=12 y=18
  bril2json < examples/squares.bril | imp-opt -O - | brili -p 10

Exit codes: 0 success, 1 a finding, 2 an error, 3 inconclusive")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    optimise: optimise::OptimiseArgs,
    /// Log each phase and pass to standard error; -vv also logs each validation input
    #[arg(short, long, action = ArgAction::Count, global = true)]
    verbose: u8,
}

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "only one value is created per process")]
enum Command {
    /// Execute a program
    Run(run::RunArgs),
    /// Print the results of a dataflow analysis for each basic block
    Analyze(analyze::AnalyzeArgs),
    /// Prove the absence of run-time errors, or find an input that causes one
    Check(check::CheckArgs),
    /// Compare two programs by running both on the same inputs
    Diff(diff::DiffArgs),
    /// Grade several external passes on the same programs, and rank them
    Compare(compare::CompareArgs),
    /// Test passes on generated programs, and reduce those that they miscompile
    Fuzz(fuzz::FuzzArgs),
    /// Reduce a program that a pipeline miscompiles
    Reduce(reduce::ReduceArgs),
    /// List the passes and pipelines
    #[command(after_help = "Example:\n  imp-opt passes")]
    Passes,
    /// Print a shell completion script
    Completions(completions::CompletionsArgs),
}

fn main() {
    #[cfg(unix)]
    allocator::set_purge_delay();
    let cli = parse_command_line();
    os::ignore_file_size_signal();
    if cli.verbose > 0 {
        init_logging(if cli.verbose == 1 { Level::DEBUG } else { Level::TRACE });
    }
    let worker = std::thread::Builder::new()
        .stack_size(program::STACK_SIZE)
        .spawn(|| dispatch_command(cli))
        .expect("failed to spawn the worker thread");
    let exit_code = match worker.join() {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => {
            console::write_stderr(error.message());
            error.exit_code()
        }
        Err(panic) => std::panic::resume_unwind(panic),
    };
    // At its time limit, `fuzz` abandons threads, which may be waiting for a solver.
    imp_opt::kill_solvers(|| std::process::exit(exit_code))
}

/// Parses the arguments of the process. Exits on `--help`, `--version` or a usage error.
fn parse_command_line() -> Cli {
    let command = Cli::command();
    let args = argv::canonicalise_args(&command, std::env::args_os().collect());
    Cli::from_arg_matches(&command.get_matches_from(args)).unwrap_or_else(|error| error.exit())
}

fn init_logging(max_level: Level) {
    tracing_subscriber::fmt()
        .with_max_level(max_level)
        .with_span_events(FmtSpan::CLOSE)
        .with_target(false)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .init();
}

fn dispatch_command(cli: Cli) -> Result<(), CliError> {
    match cli.command {
        None => optimise::run_command(cli.optimise),
        Some(Command::Run(args)) => run::run_command(args),
        Some(Command::Analyze(args)) => analyze::run_command(args),
        Some(Command::Check(args)) => check::run_command(args),
        Some(Command::Diff(args)) => diff::run_command(args),
        Some(Command::Compare(args)) => compare::run_command(args),
        Some(Command::Fuzz(args)) => fuzz::run_command(args),
        Some(Command::Reduce(args)) => reduce::run_command(args),
        Some(Command::Passes) => passes::run_command(),
        Some(Command::Completions(args)) => completions::run_command(args, Cli::command()),
    }
}
