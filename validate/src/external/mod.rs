//! External passes: shell commands that read a program on standard input and print another.
//! An external interpreter is a command that reads a program and runs it.

mod advice;
mod chain;
mod form;
mod interpreter;
mod pipe;
mod preflight;
mod process;
mod reprint;
mod start_log;

use std::path::PathBuf;
use std::time::Duration;

use imp_frontend::bril::NamingMode;
use imp_interp::Input;
use imp_ir::{Diagnostic, Form, Module, Span};
use imp_passes::{Pipeline, PipelineOptions};

pub(crate) use chain::Chain;
use pipe::{Pipe, StageFailure};
pub use preflight::{CommandError, CommandRole};
pub use process::kill_external_passes;
use process::{MAX_STDOUT_BYTES, ProcessOutput};
pub use start_log::StartLog;

use crate::finding::{Finding, PassFailure};
use crate::format::Format;
use crate::language::Language;
use crate::source::Source;
use crate::validate::find_signature_mismatch;

/// The default of `--pass-timeout`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// The number of bytes of JSON that an excerpt shows before the error.
const EXCERPT_CONTEXT_BYTES: usize = 20;

/// Maximum number of whitespace-separated tokens in an excerpt.
const MAX_EXCERPT_TOKENS: usize = 100;

/// The format in which an external pass reads and prints programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PassFormat {
    /// Bril JSON
    #[default]
    Json,
    /// Bril text
    Bril,
    /// The text form of the IR
    Ir,
}

impl PassFormat {
    /// Returns whether this is Bril text or Bril JSON.
    pub fn is_bril(self) -> bool {
        self.language().is_bril()
    }

    /// The language in which a pass's output is parsed.
    pub(crate) fn language(self) -> Language {
        match self {
            PassFormat::Json => Language::Json,
            PassFormat::Bril => Language::Bril,
            PassFormat::Ir => Language::Ir,
        }
    }
}

/// The external passes. Each runs once, in order, before the built-in ones. An external
/// interpreter runs the result of all the passes.
#[derive(Clone, Debug)]
pub struct ExternalPasses {
    /// The commands, for `sh -c`. No text from a program is ever passed to a shell.
    pub commands: Vec<String>,
    /// The format that they read and print.
    pub format: PassFormat,
    /// The forms that the outputs of the last commands must have, one for each.
    pub required_forms: Vec<Form>,
    /// The input whose arguments the commands find in `IMP_OPT_ARGS` if validation is off.
    /// Otherwise that is the first user input, or else a generated one.
    pub unvalidated_input: Option<Input>,
    /// The command of an interpreter, which validation compares with the reference interpreter. It
    /// reads Bril JSON, and the program's arguments are appended as separate words.
    pub interpreter: Option<String>,
    /// The timeout of each run of a command.
    pub timeout: Duration,
    /// Whether removing any run-time error, or printing a wrong type annotation, is a finding rather
    /// than a note. Removing a failed `assert` or a `fail` always is.
    pub strict: bool,
    /// Whether each command could be started on its first use.
    pub start_log: StartLog,
}

impl Default for ExternalPasses {
    fn default() -> ExternalPasses {
        ExternalPasses {
            commands: Vec::new(),
            format: PassFormat::Json,
            required_forms: Vec::new(),
            unvalidated_input: None,
            interpreter: None,
            timeout: DEFAULT_TIMEOUT,
            strict: false,
            start_log: StartLog::default(),
        }
    }
}

impl ExternalPasses {
    /// The pass name that selects every external pass in `--dump-after`.
    pub const NAME: &str = "pass-cmd";

    /// Returns whether there is an external pass or an external interpreter.
    pub fn has_commands(&self) -> bool {
        !self.commands.is_empty() || self.interpreter.is_some()
    }

    /// Checks, without running them, that the commands are valid shell syntax and not empty. Call
    /// this before any other work, and [`StartLog::check_started`] after a finding.
    pub fn check_commands(&self) -> Result<(), CommandError> {
        for command in &self.commands {
            preflight::check_syntax(CommandRole::Pass, command)?;
        }
        let Some(command) = &self.interpreter else { return Ok(()) };
        preflight::check_syntax(CommandRole::Interpreter, command)?;
        preflight::check_syntax(CommandRole::Interpreter, &interpreter::build_script(command))
    }

    /// Returns the existing files that the commands name: their programs, scripts and arguments.
    pub fn list_command_files(&self) -> Vec<PathBuf> {
        let commands = self.commands.iter().chain(&self.interpreter);
        commands.flat_map(|command| preflight::list_named_files(command)).collect()
    }

    /// Returns the text of `module` for the first command. If `language`, which it was read from,
    /// is Bril, it keeps its names and instructions.
    ///
    /// # Errors
    /// If `module` has a construct that the pass format cannot express.
    pub fn serialize_input(
        &self,
        module: &Module,
        language: Language,
    ) -> Result<String, Diagnostic> {
        let format = Format::from_language(self.format.language());
        if language.is_bril() {
            return format.write(module, NamingMode::Original);
        }
        // Bril passes expect non-SSA form, although `set` and `get` could express the other.
        let has_ssa = module.funcs.values().any(|func| func.form == Form::Ssa);
        let text = format.write(module, NamingMode::Unique);
        if text.is_ok() && !(has_ssa && format.is_bril()) {
            return text;
        }
        let mut lowered = module.clone();
        match Pipeline::bril_lowering().run(&mut lowered, PipelineOptions::default()) {
            Ok(_) => format.write(&lowered, NamingMode::Unique),
            Err(_) => text,
        }
    }

    /// Returns the form that the output of the command at `index` must have, if any.
    fn get_required_form(&self, index: usize) -> Option<Form> {
        let later_command_count = self.commands.len() - 1 - index;
        self.required_forms.iter().rev().nth(later_command_count).copied()
    }

    /// Runs `command` on `input`, the text of `before`, whose arguments are `program_args`. Returns
    /// the program that it prints, with that program's text, or else the limit that it exceeds.
    fn run_pass(
        &self,
        command: &str,
        before: &Module,
        input: String,
        program_args: &[String],
    ) -> Result<Result<(Module, String), Diagnostic>, Box<Finding>> {
        let _span = tracing::info_span!("external pass", command).entered();
        let language = self.format.language();
        let (output, stage_failure) = self.run_command(command, input.clone(), program_args)?;
        let output = reprint::restore_constants(&input, output, language);
        let source = Source::new("its output", output, language);
        let lowered = source.lower(&[]);
        if let Err(errors) = &lowered
            && errors.iter().all(|error| error.is_limit)
        {
            return Ok(Err(errors[0].clone()));
        }
        let after = lowered.map_err(|errors| {
            if let Some(stage_failure) = stage_failure {
                return self.blame_stage(command, stage_failure, source.text().as_bytes());
            }
            let failure = PassFailure::IllFormed {
                reason: errors[0].message.clone(),
                excerpt: extract_excerpt(&source, errors[0].span),
            };
            let help = advice::explain_invalid_output(source.text(), language);
            Finding::for_pass(command, failure).with_help(help)
        })?;
        match find_signature_mismatch(before, &after) {
            Some(reason) => Err(Finding::for_pass(command, PassFailure::ill_formed(reason))),
            None => Ok(Ok((after, source.text().to_owned()))),
        }
    }

    /// Runs `command` with `input` on its standard input, and returns its standard output. If it is
    /// a pipe, an earlier stage may have failed nevertheless.
    fn run_command(
        &self,
        command: &str,
        input: String,
        program_args: &[String],
    ) -> Result<(String, Option<StageFailure>), Box<Finding>> {
        let blame = |failure| Finding::for_pass(command, failure);
        let pipe = Pipe::parse(command);
        let mut output =
            process::run_shell(&["-c", &pipe.build_script()], program_args, input, self.timeout)
                .map_err(|error| {
                    blame(PassFailure::crash(format!("it could not be run: {error}")))
                })?;
        let stage_failure = pipe.take_failure(&mut output);
        self.start_log.record_run(CommandRole::Pass, command, &output);
        let ProcessOutput { status, stdout, stderr } = output;
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        tracing::info!(stderr = stderr.trim_end(), "the command exited");
        if stdout.len() >= MAX_STDOUT_BYTES {
            let reason = format!("it is larger than the limit of {} MiB", MAX_STDOUT_BYTES >> 20);
            return Err(blame(PassFailure::ill_formed(reason)));
        }
        let Some(status) = status else {
            return Err(blame(PassFailure::Timeout { limit: self.timeout, stderr }));
        };
        if status.success() && !stdout.trim_ascii().is_empty() {
            let text = String::from_utf8(stdout)
                .map_err(|_| blame(PassFailure::ill_formed("it is not UTF-8 text")))?;
            return Ok((text, stage_failure));
        }
        if let Some(stage_failure) = stage_failure {
            return Err(self.blame_stage(command, stage_failure, &stdout));
        }
        let help =
            advice::explain_missing_output(command, self.format.language(), &stdout, &stderr);
        let failure = if status.success() {
            PassFailure::EmptyOutput { stderr }
        } else {
            PassFailure::Crash { cause: status.to_string(), stderr }
        };
        Err(blame(failure).with_help(help))
    }

    /// Returns the finding for the pipe `command`, whose `stdout` is no program because of `failure`.
    fn blame_stage(&self, command: &str, failure: StageFailure, stdout: &[u8]) -> Box<Finding> {
        let StageFailure { cause, stderr } = failure;
        let help = advice::explain_missing_output(command, self.format.language(), stdout, &stderr);
        Finding::for_pass(command, PassFailure::Crash { cause, stderr })
            .with_help(help.or(Some(advice::FAILED_STAGE)))
    }
}

/// Returns, on one line, the JSON object at `span` of `source`, or else the text around `span`.
fn extract_excerpt(source: &Source, span: Span) -> String {
    let Some(position) = source.position(span) else { return String::new() };
    let text = source.text();
    let object = text.get(span.range()).filter(|text| text.starts_with('{') && text.len() > 1);
    let start = match source.language {
        Language::Json => {
            text.floor_char_boundary((span.start as usize).saturating_sub(EXCERPT_CONTEXT_BYTES))
        }
        _ => source.line_span(position.line).start as usize,
    };
    let excerpt = object.or(text[start..].lines().next()).unwrap_or_default();
    excerpt.split_whitespace().take(MAX_EXCERPT_TOKENS).collect::<Vec<_>>().join(" ")
}
