//! The options that select passes: `-O`, `--passes`, `--skip`, `--pass-cmd` and `--interp-cmd`.

use clap::ArgGroup;
use imp_opt::passes::{ParsePipelineError, Pass, Pipeline};
use imp_opt::{Options, quote_for_shell};

use crate::args::format_enum_value;
use crate::command_args::{COMMAND_GROUP, CommandArgs};
use crate::console::write_warning;
use crate::error::CliError;
use crate::pass_name_parser::PassNameParser;

#[derive(Clone, Copy, clap::ValueEnum)]
enum OptLevel {
    #[value(name = "0")]
    O0,
    #[value(name = "1")]
    O1,
    #[value(name = "s")]
    Os,
    #[value(name = "2")]
    O2,
}

/// The built-in and external passes to run.
#[derive(clap::Args)]
#[command(next_help_heading = "Passes", group = ArgGroup::new(COMMAND_GROUP).multiple(true))]
pub struct PipelineArgs {
    /// -O0 only lowers (the default), -O1 runs the textbook passes, -Os runs those that do not grow
    /// the code, -O or -O2 runs all passes
    #[arg(short = 'O', value_name = "LEVEL", hide_possible_values = true)]
    #[arg(overrides_with = "level")]
    level: Option<OptLevel>,
    /// Run these passes to a fixpoint, instead of an optimisation level. With brackets, only the
    /// bracketed passes are iterated, as in the pipelines that `imp-opt passes` prints
    #[arg(long, value_name = "PASS,...", value_parser = PassNameParser(parse_pipeline_text))]
    #[arg(hide_possible_values = true, conflicts_with = "level")]
    passes: Vec<String>,
    /// Disable a pass
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = PassNameParser(parse_pass_name))]
    #[arg(hide_possible_values = true)]
    skip: Vec<&'static str>,
    /// Run this shell command as an external pass, before the built-in passes. It reads a program
    /// from standard input and writes one to standard output. Repeatable
    #[arg(long, value_name = "COMMAND", group = COMMAND_GROUP)]
    pass_cmd: Vec<String>,
    /// Test this shell command as a Bril interpreter, on the result of the passes. It reads JSON
    /// from standard input, and the program's arguments are appended
    #[arg(long, value_name = "COMMAND", group = COMMAND_GROUP)]
    interp_cmd: Option<String>,
    #[command(flatten)]
    commands: CommandArgs,
}

/// Checks the syntax of one `--passes` value. The values are parsed again once concatenated.
fn parse_pipeline_text(text: &str) -> Result<String, ParsePipelineError> {
    text.parse::<Pipeline>()?;
    Ok(text.to_owned())
}

fn parse_pass_name(name: &str) -> Result<&'static str, ParsePipelineError> {
    Ok(name.trim().parse::<Pass>()?.name)
}

impl PipelineArgs {
    /// Returns whether `-O`, `--passes`, `--pass-cmd` or `--interp-cmd` was given.
    pub fn has_selection(&self) -> bool {
        self.level.is_some()
            || !self.passes.is_empty()
            || !self.pass_cmd.is_empty()
            || self.interp_cmd.is_some()
    }

    /// Returns whether `--passes` was given. Unlike a level, a pass list need not converge.
    pub fn has_pass_list(&self) -> bool {
        !self.passes.is_empty()
    }

    /// Returns whether `--pass-timeout` was given.
    pub fn has_timeout(&self) -> bool {
        self.commands.pass_timeout.is_some()
    }

    /// Returns the names of the passes that `--skip` disables.
    pub fn skipped_pass_names(&self) -> Vec<&'static str> {
        self.skip.clone()
    }

    /// Returns options that run the selected passes and validate them on generated inputs.
    ///
    /// A command calls it once, before it opens an output file.
    pub fn build_options(&self) -> Result<Options, CliError> {
        let external_passes =
            self.commands.build_external_passes(self.pass_cmd.clone(), self.interp_cmd.clone())?;
        // Only the commands that report a proof enable it.
        Ok(Options { external_passes, proof: None, ..Options::new(self.build_pipeline()) })
    }

    /// Returns the shell-quoted command-line arguments that reproduce these options.
    pub fn to_quoted_args(&self) -> Vec<String> {
        let mut args = Vec::new();
        if let Some(level) = self.level {
            args.push(format!("-O{}", format_enum_value(level)));
        }
        for command in &self.pass_cmd {
            args.extend(["--pass-cmd".to_owned(), quote_for_shell(command)]);
        }
        if let Some(command) = &self.interp_cmd {
            args.extend(["--interp-cmd".to_owned(), quote_for_shell(command)]);
        }
        args.extend(self.commands.to_args());
        for (option, value) in
            [("--passes", self.passes.join(",")), ("--skip", self.skip.join(","))]
        {
            if !value.is_empty() {
                args.extend([option.to_owned(), quote_for_shell(&value)]);
            }
        }
        args
    }

    fn build_pipeline(&self) -> Pipeline {
        let mut pipeline = match self.level {
            Some(OptLevel::O1) => Pipeline::textbook(),
            Some(OptLevel::Os) => Pipeline::for_size(),
            Some(OptLevel::O2) => Pipeline::full(),
            None if self.has_pass_list() => {
                self.passes.join(",").parse().expect("each value has been checked")
            }
            Some(OptLevel::O0) | None => Pipeline::default(),
        };
        for name in &self.skip {
            pipeline = pipeline.without(name);
        }
        for pass in pipeline.passes() {
            if self.skip.contains(&pass.name) {
                let name = pass.name;
                write_warning(format!(
                    "`{name}` is not skipped: later passes require the form that it produces"
                ));
            }
        }
        pipeline
    }
}
