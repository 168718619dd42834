//! Loads the program that a command operates on, and parses its inputs.

use std::path::Path;

use imp_opt::analysis::{
    MisspelledInput, find_conditionally_assigned_inputs, find_misspelled_inputs,
};
use imp_opt::ir::{IBig, MAX_SSA_PROGRAM_SIZE, Module, SizeEstimate, sanitize_line};
use imp_opt::{Input, InputError, Language, Options, Sequence, Source, SourceError, Syntax};
use imp_opt::{format_count, validate};

use crate::args::{ExecutionArgs, SourceArgs};
use crate::console::write_warning;
use crate::error::CliError;
use crate::integer_reader::IntegerReader;
use crate::output_file::register_input;

/// The stack size of a thread that loads a program. It suffices for the deepest nesting that a
/// front end accepts, independently of `ulimit -s`.
pub const STACK_SIZE: usize = 64 << 20;

/// The maximum number of values for `read` or `nondet` that validation buffers to reuse across runs.
const MAX_BUFFERED_VALUES: usize = 10_000_000;

/// A source file and its unoptimised IR.
pub struct Program {
    pub source: Source,
    pub module: Module,
}

impl Program {
    /// Reads and lowers the file at `path`, and prints its warnings. A λc program gets one
    /// parameter for each of `program_args`, if there are any.
    pub fn load(
        path: &Path,
        source_args: &SourceArgs,
        program_args: &[String],
    ) -> Result<Program, CliError> {
        let program = Program::load_with_arity(path, source_args, infer_arity(program_args))?;
        source_args.lambda.check_language(program.source.language)?;
        Ok(program)
    }

    /// Like [`Program::load`], but a λc program gets `arity` parameters, and the λc options are
    /// ignored for other languages.
    pub fn load_with_arity(
        path: &Path,
        source_args: &SourceArgs,
        arity: Option<usize>,
    ) -> Result<Program, CliError> {
        let source = read_source(path, source_args, arity).map_err(CliError::fatal)?;
        let module = source.lower(&source_args.observe).map_err(|mut errors| {
            let is_json_assumed = path == Path::new("-") && source_args.language.is_none();
            if is_json_assumed && !source.text().trim_start().starts_with('{') {
                let help = "standard input is read as Bril JSON; use --lang bril, imp, ir or lc";
                errors[0].help = Some(help.into());
            } else if let Some(help) = suggest_bril_format(&source) {
                errors[0].help = Some(help.into());
            }
            CliError::from_diagnostics(&source, &errors)
        })?;
        let program = Program { source, module };
        for warning in program.collect_warnings() {
            write_warning(warning);
        }
        Ok(program)
    }

    /// Like [`Program::load`], for one of many files: it prints nothing, and its error is one line.
    pub fn load_silently(
        path: &Path,
        source_args: &SourceArgs,
        program_args: &[String],
    ) -> Result<Program, String> {
        let source = read_source(path, source_args, infer_arity(program_args))
            .map_err(|error| error.to_string())?;
        let module = source.lower(&source_args.observe).map_err(|errors| {
            let location = source.format_location(errors[0].span);
            let help = suggest_bril_format(&source).map_or(String::new(), |it| format!("; {it}"));
            format!("{location}: {}{help}", errors[0].message)
        })?;
        Ok(Program { source, module })
    }

    /// Returns a message for each IMP input whose name is probably a typo, or one for the type
    /// errors of a Bril program that do not prevent its execution.
    pub fn collect_warnings(&self) -> Vec<String> {
        if let Some(origin) = &self.module.origin
            && let [first, others @ ..] = &origin.warnings[..]
        {
            let location = self.source.format_location(first.span);
            let mut text = format!("{location}: {}", sanitize_line(&first.message));
            if !others.is_empty() {
                text += &format!(" (and {})", format_count(others.len(), "more type error"));
            }
            return vec![text];
        }
        if self.source.language != Language::Imp {
            return Vec::new();
        }
        let format_warning = |misspelled: MisspelledInput| {
            format!(
                "{}: `{}` is read before it is assigned, so it is an input; did you mean `{}`?",
                self.source.format_location(misspelled.span),
                self.module.symbols.format_name(misspelled.input),
                self.module.symbols.format_name(misspelled.suggestion)
            )
        };
        find_misspelled_inputs(&self.module).into_iter().map(format_warning).collect()
    }

    /// Returns the names of the IMP variables that are inputs only because a path skips their
    /// assignment.
    pub fn list_conditional_inputs(&self) -> Vec<String> {
        if self.source.language != Language::Imp {
            return Vec::new();
        }
        let names = find_conditionally_assigned_inputs(&self.module).into_iter();
        names.map(|name| self.module.symbols.format_name(name)).collect()
    }

    /// Parses `program_args` as the arguments of `main`.
    pub fn parse_input(&self, program_args: &[String]) -> Result<Input, CliError> {
        self.source.language.parse_input(&self.module, program_args).map_err(|error| {
            match (&error, self.source.recorded_args()) {
                (InputError::MissingArgument { .. }, Some(args)) => {
                    CliError::fatal(format!("{error} (its ARGS comment has `{}`)", args.join(" ")))
                }
                _ => CliError::fatal(error),
            }
        })
    }

    /// Parses the file's `ARGS:` comment. Returns `None` if there is none, or if it does not match
    /// the parameters of `main`, since it may be intended for another tool.
    pub fn parse_recorded_input(&self) -> Option<Input> {
        self.source.language.parse_input(&self.module, &self.source.recorded_args()?).ok()
    }

    /// Returns the input that `program_args` specify or, if there are none, the recorded one.
    pub fn select_input(&self, program_args: &[String]) -> Option<Input> {
        match program_args {
            [] => self.parse_recorded_input(),
            _ => self.parse_input(program_args).ok(),
        }
    }

    /// Fails if the program is too large for the pipeline in `options`, or cannot be represented
    /// in the format of the external commands.
    pub fn check_supported(&self, options: &Options) -> Result<(), CliError> {
        let Program { source, module } = self;
        if options.pipeline.constructs_ssa()
            && let Err(error) =
                SizeEstimate::from_module(module).check_against(MAX_SSA_PROGRAM_SIZE)
        {
            let help = "that is the limit for passes in SSA form; -O1 accepts larger programs";
            return Err(CliError::from_diagnostics(source, &[error.with_help(help)]));
        }
        if options.syntax == Syntax::Bril && !source.language.is_bril() {
            return Err(CliError::fatal(format!(
                "--syntax bril shows Bril programs, and {} is not one",
                source.name
            )));
        }
        if options.external_passes.interpreter.is_some() && !source.language.is_bril() {
            return Err(CliError::fatal(format!(
                "--interp-cmd runs Bril programs, and {} is not one",
                source.name
            )));
        }
        if !options.external_passes.commands.is_empty()
            && !source.language.is_bril()
            && let Err(error) = options.external_passes.serialize_input(module, source.language)
        {
            let help = "--pass-cmd receives Bril by default; use --pass-format ir";
            return Err(CliError::from_diagnostics(source, &[error.with_help(help)]));
        }
        Ok(())
    }

    /// Returns validation options that include the input from the command line, if there is one,
    /// and the input from the file's `ARGS:` comment.
    pub fn build_validation_options(
        &self,
        program_args: &[String],
        execution_args: &ExecutionArgs,
    ) -> Result<validate::Options, CliError> {
        let ExecutionArgs { input: input_path, read, nondet, .. } = execution_args;
        let mut user_inputs = Vec::new();
        if !program_args.is_empty() || input_path.is_some() || read.is_some() || nondet.is_some() {
            let mut input = self.parse_input(program_args)?;
            input.reads = match input_path {
                Some(path) => read_integers(path)?,
                None => expand_sequence("--read", read.as_ref())?,
            };
            input.nondets = expand_sequence("--nondet", nondet.as_ref())?;
            user_inputs.push(input);
        }
        if let Some(recorded_input) = self.parse_recorded_input()
            && !user_inputs.contains(&recorded_input)
        {
            user_inputs.push(recorded_input);
        }
        let defaults = validate::Options::default();
        Ok(validate::Options {
            user_inputs,
            seed: execution_args.seed,
            limits: execution_args.build_limits(defaults.limits),
            ..defaults
        })
    }
}

/// Returns advice if `source`, which has an error, starts as the other format of Bril does.
fn suggest_bril_format(source: &Source) -> Option<&'static str> {
    match (source.language, source.text().trim_start().chars().next()?) {
        (Language::Json, '@' | '#') => Some("this is Bril text, not JSON; use --lang bril"),
        (Language::Bril, '{') => Some("this is Bril JSON, not text; use --lang json"),
        _ => None,
    }
}

/// Reads the file at `path` and registers it as an input. A λc program gets `arity` parameters.
pub fn read_source(
    path: &Path,
    source_args: &SourceArgs,
    arity: Option<usize>,
) -> Result<Source, SourceError> {
    register_input(path);
    let mut source = Source::read(path, source_args.language)?;
    if source.language == Language::Lc {
        source_args.lambda.configure_source(&mut source, arity)?;
    }
    Ok(source)
}

/// Returns the number of `program_args`, or `None` if there are none and the arity is unknown.
fn infer_arity(program_args: &[String]) -> Option<usize> {
    if program_args.is_empty() { None } else { Some(program_args.len()) }
}

/// Returns the integers in the file at `path` up to the first invalid token, where `read` traps.
fn read_integers(path: &Path) -> Result<Vec<IBig>, CliError> {
    let mut reader = IntegerReader::open(Some(path))?;
    let integers: Vec<_> = reader.by_ref().take(MAX_BUFFERED_VALUES + 1).collect();
    check_value_count("--input", integers.len() as u64)?;
    match reader.error {
        Some(message) if integers.is_empty() => return Err(CliError::fatal(message)),
        Some(message) => write_warning(message),
        None => {}
    }
    Ok(integers)
}

/// Expands the repetitions in `sequence`, which is the value of `option`.
fn expand_sequence(option: &str, sequence: Option<&Sequence>) -> Result<Vec<IBig>, CliError> {
    let sequence = sequence.cloned().unwrap_or_default();
    check_value_count(option, sequence.length())?;
    Ok(sequence.into_iter().collect())
}

fn check_value_count(option: &str, value_count: u64) -> Result<(), CliError> {
    if value_count > MAX_BUFFERED_VALUES as u64 {
        let limit = format_count(MAX_BUFFERED_VALUES, "value");
        return Err(CliError::fatal(format!("for validation, {option} accepts at most {limit}")));
    }
    Ok(())
}
