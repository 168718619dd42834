//! The options that configure external commands, and the checks before their first run.

use std::time::Duration;

use clap::ValueEnum;
use imp_opt::ir::Form;
use imp_opt::{ExternalPasses, PassFormat};

use crate::args::{format_enum_value, parse_seconds};
use crate::error::CliError;
use crate::interrupt;
use crate::output_file::register_input;

/// The id of the group of options that name an external command. Each user of [`CommandArgs`]
/// defines it.
pub const COMMAND_GROUP: &str = "external_commands";

#[derive(Clone, Copy, ValueEnum)]
enum FormName {
    /// Each variable is assigned at most once
    Ssa,
    /// There is no `set`, `get` or `phi`
    NonSsa,
}

#[derive(clap::Args)]
pub struct CommandArgs {
    /// The format that external passes read and write [default: json]
    #[arg(long, value_name = "FORMAT", requires = COMMAND_GROUP)]
    pass_format: Option<PassFormat>,
    /// Kill an external command and its child processes after this timeout [default: 10]
    #[arg(long, value_name = "SECONDS", requires = COMMAND_GROUP, value_parser = parse_seconds)]
    pub pass_timeout: Option<Duration>,
    /// Report a finding if the output of the last external pass is not in this form. With several
    /// forms, they apply to the last passes, in order
    #[arg(long, value_name = "FORM", value_delimiter = ',', requires = COMMAND_GROUP)]
    require_form: Vec<FormName>,
    /// Report a finding instead of a note if an external pass removes a run-time error or prints a
    /// wrong type annotation, and require an external interpreter to fail at one
    #[arg(long)]
    strict: bool,
}

impl CommandArgs {
    /// Returns the configuration of the pass `commands` and the `interpreter`.
    ///
    /// If there are any, this also installs the signal handler that kills them, checks their
    /// syntax, and registers their files as inputs. Call it before opening an output file.
    pub fn build_external_passes(
        &self,
        commands: Vec<String>,
        interpreter: Option<String>,
    ) -> Result<ExternalPasses, CliError> {
        if self.require_form.len() > commands.len() {
            return Err(CliError::fatal(format!(
                "--require-form takes at most one form for each pass command, of which there are {}",
                commands.len()
            )));
        }
        let to_form = |name: &FormName| match name {
            FormName::Ssa => Form::Ssa,
            FormName::NonSsa => Form::NonSsa,
        };
        let passes = ExternalPasses {
            commands,
            interpreter,
            format: self.pass_format.unwrap_or_default(),
            required_forms: self.require_form.iter().map(to_form).collect(),
            timeout: self.pass_timeout.unwrap_or(ExternalPasses::default().timeout),
            strict: self.strict,
            ..ExternalPasses::default()
        };
        if passes.has_commands() {
            interrupt::install_handler();
        }
        passes.check_commands()?;
        for path in passes.list_command_files() {
            register_input(&path);
        }
        Ok(passes)
    }

    /// Returns the command-line arguments that reproduce these options. None needs quoting.
    pub fn to_args(&self) -> Vec<String> {
        let mut args = Vec::new();
        if let Some(format) = self.pass_format {
            args.extend(["--pass-format".to_owned(), format_enum_value(format)]);
        }
        if let Some(timeout) = self.pass_timeout {
            args.extend(["--pass-timeout".to_owned(), timeout.as_secs_f64().to_string()]);
        }
        for &form in &self.require_form {
            args.extend(["--require-form".to_owned(), format_enum_value(form)]);
        }
        if self.strict {
            args.push("--strict".to_owned());
        }
        args
    }
}
