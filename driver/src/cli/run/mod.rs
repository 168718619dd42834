//! `imp-opt run`: executes a program.

mod host;

use std::path::PathBuf;

use imp_opt::interp::reference::{self, TraceEvent};
use imp_opt::interp::{
    Engine, Executable, ExitStatus, Limit, Limits, Outcome, UndefinedBehaviour,
    list_main_parameters,
};
use imp_opt::ir::text::Printer;
use imp_opt::ir::{Diagnostic, Module};
use imp_opt::{FunctionPrinter, HotSpots, Input, Language, Source, Syntax};

use crate::args::{ExecutionArgs, SourceArgs};
use crate::console::{write_note, write_stderr, write_trace};
use crate::error::CliError;
use crate::optimiser_args::OptimiserArgs;
use crate::output_file::reserve_stdout;
use crate::program::Program;
use crate::summary::format_optional_verdict;
use host::StdioHost;

/// The call depth beyond which trace lines are not indented further.
const MAX_TRACE_INDENT_DEPTH: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  imp-opt run examples/gcd.imp x=12 y=18
  imp-opt run -O -p examples/gcd.imp 12 18
  imp-opt run --profile examples/squares.bril 10
  bril2json < examples/squares.bril | imp-opt run -p - 10")]
pub struct RunArgs {
    /// The program, or - for standard input
    file: PathBuf,
    /// name=value, or the next parameter's value
    #[arg(value_name = "ARG")]
    program_args: Vec<String>,
    /// Report the number of executed instructions, as `total_dyn_inst: N`
    #[arg(short = 'p', long)]
    count: bool,
    /// Report executed instructions by function, source line, operation and block, in tables of
    /// this many rows [default: 15]
    #[arg(long, value_name = "ROWS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "15", conflicts_with = "trace")]
    profile: Option<usize>,
    /// Print each executed instruction and the values it assigns (uses the reference interpreter)
    #[arg(long, conflicts_with = "engine")]
    trace: bool,
    /// The interpreter to use
    #[arg(long, default_value = "fast")]
    engine: EngineName,
    /// Validate the optimised program before running it
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    optimiser: OptimiserArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    /// The register-based bytecode VM
    Fast,
    /// The reference interpreter, which defines the semantics of the IR
    Reference,
}

pub fn run_command(args: RunArgs) -> Result<(), CliError> {
    let program =
        Program::load_with_arity(&args.file, &args.source, Some(args.program_args.len()))?;
    args.source.lambda.check_language(program.source.language)?;
    let input = program.parse_input(&args.program_args)?;
    if program.source.language == Language::Imp {
        print_default_inputs(&program.module, &args.program_args);
    }
    let mut validation = None;
    if args.validate {
        validation = Some(program.build_validation_options(&args.program_args, &args.execution)?);
    }
    let mut options = args.optimiser.build_options(validation)?;
    options.external_passes.unvalidated_input = Some(input.clone());
    if program.source.language.is_bril() {
        // This makes the instruction count equal to brili's count for the emitted program.
        options = options.with_bril_lowering(&program.source);
    }
    reserve_stdout("the program")?;
    let host = StdioHost::new(&args.execution, args.trace)?;
    let (source, optimised) = args.optimiser.optimise_program(program, &options)?;
    if args.validate {
        write_stderr(format_optional_verdict(optimised.validation.as_ref()));
    }
    execute_module(&source, &optimised.module, &input, host, options.syntax, &args)
}

/// Prints a note that names the inputs of `module` that `program_args` does not set.
fn print_default_inputs(module: &Module, program_args: &[String]) {
    let named_inputs: Vec<_> =
        program_args.iter().filter_map(|arg| Some(arg.split_once('=')?.0)).collect();
    // Positional arguments set the first inputs that no `name=value` argument sets.
    let positional_count = program_args.len() - named_inputs.len();
    let names: Vec<_> = list_main_parameters(module)
        .unwrap_or_default()
        .into_iter()
        .filter(|(name, _)| !named_inputs.contains(&name.as_str()))
        .skip(positional_count)
        .map(|(name, _)| format!("`{name}`"))
        .collect();
    match &names[..] {
        [] => {}
        [name] => write_note(format!("the input {name} was not given, so it is 0")),
        _ => write_note(format!("the inputs {} were not given, so they are 0", names.join(", "))),
    }
}

/// Executes `module` on `input`, then prints the profile, instruction count or run-time error.
fn execute_module(
    source: &Source,
    module: &Module,
    input: &Input,
    mut host: StdioHost,
    syntax: Syntax,
    args: &RunArgs,
) -> Result<(), CliError> {
    let limits = args.execution.build_limits(Limits::default());
    let engine = match args.engine {
        EngineName::Fast => Engine::Fast,
        EngineName::Reference => Engine::Reference,
    };
    let mut profile = None;
    let mut outcome = if args.trace {
        let printers: Vec<_> =
            module.funcs.values().map(|func| FunctionPrinter::new(module, func, syntax)).collect();
        let mut print_event = |event: TraceEvent| {
            let printer = &printers[event.func.as_u32() as usize];
            write_trace(&format_trace_line(source, module, printer, event));
        };
        reference::trace(module, &input.args, &mut host, &limits, &mut print_event)
    } else if let Some(row_count) = args.profile {
        let executable = Executable::with_profiling(module, engine);
        let (outcome, block_counts) = executable.profile(&input.args, &mut host, &limits);
        profile = Some((HotSpots::new(source, module, block_counts), row_count));
        outcome
    } else {
        Executable::new(module, engine).run(&input.args, &mut host, &limits)
    };
    if let Some((error, read_error)) = outcome.error.as_mut().zip(host.take_read_error()) {
        error.diagnostic.help = Some(read_error);
    }
    let was_stopped_by_write_error = host.has_write_error();
    host.finish()?;
    if was_stopped_by_write_error {
        // `finish` reports every write error except a broken pipe, which is silent.
        return Ok(());
    }
    if let Some((hot_spots, row_count)) = profile {
        write_stderr(hot_spots.render(source, module, row_count) + "\n");
        if hot_spots.total != outcome.executed {
            write_note("basic blocks that were only partly executed are counted in full");
        }
    }
    report_outcome(source, module, outcome, args.count)
}

/// Returns the run-time error of `outcome`. If there is none and `print_count` is set, prints the
/// number of executed instructions in brili's format.
fn report_outcome(
    source: &Source,
    module: &Module,
    outcome: Outcome,
    print_count: bool,
) -> Result<(), CliError> {
    let Some(mut error) = outcome.error else {
        if print_count {
            write_stderr(format!("total_dyn_inst: {}\n", outcome.executed));
        }
        return Ok(());
    };
    let limit_option = match outcome.status {
        ExitStatus::Limit(Limit::Steps) => Some("--max-steps"),
        ExitStatus::Limit(Limit::Depth) => Some("--max-depth"),
        ExitStatus::Limit(Limit::Memory) => Some("--max-memory"),
        ExitStatus::Limit(Limit::IntegerSize) => Some("--max-int-bits"),
        _ => None,
    };
    if let Some(option) = limit_option {
        error.diagnostic.help =
            Some(format!("if the program is correct, {option} raises the limit"));
    }
    if source.language.is_bril() {
        translate_error_to_bril(module, outcome.status, &mut error.diagnostic);
    }
    Err(CliError::Fatal(source.render_runtime_error(module, &error)))
}

/// Rephrases `diagnostic` in Bril's terms. The interpreters describe errors in terms of the IR.
fn translate_error_to_bril(module: &Module, exit_status: ExitStatus, diagnostic: &mut Diagnostic) {
    let origin = module.origin.as_ref();
    let is_desugared =
        origin.is_some_and(|it| it.describe_runtime_error(diagnostic.span).is_some());
    match exit_status {
        ExitStatus::Undefined(UndefinedBehaviour::Unreachable) if !is_desugared => {
            diagnostic.message = "a function with a return type ended without `ret`".into();
        }
        // The name of a shadow variable ends in a prime.
        ExitStatus::Undefined(UndefinedBehaviour::Unassigned)
            if diagnostic.message.contains("'`") =>
        {
            diagnostic.help = Some("`get` reads this shadow variable, and no `set` has run".into());
        }
        _ => {}
    }
}

/// Returns the source line, basic block, instruction and assigned values of `event`.
fn format_trace_line(
    source: &Source,
    module: &Module,
    printer: &FunctionPrinter,
    event: TraceEvent,
) -> String {
    let func = &module.funcs[event.func];
    let mut name_printer = Printer::new(module);
    let line = source
        .find_line_number(func[event.inst].span)
        .map_or(String::new(), |line| format!("line {line}"));
    let block = format!(
        "@{}/{}",
        module.symbols.format_name(func.name),
        printer.format_block_name(event.block)
    );
    let indent = "  ".repeat(event.depth.clamp(1, MAX_TRACE_INDENT_DEPTH) - 1);
    let inst = indent + &printer.format_inst(event.inst);
    let assignments: Vec<_> = event
        .assigned
        .iter()
        .map(|(var, value)| {
            format!("{} = {value}", name_printer.write_name(func[*var].name).finish())
        })
        .collect();
    let text = format!("{line:<9} {block:<18} {inst:<36} {}", assignments.join(", "));
    text.trim_end().to_owned() + "\n"
}
