//! The options that apply only to λc programs.

use std::path::PathBuf;

use imp_opt::frontend::lambda::EntryPoint;
use imp_opt::{Language, Source, SourceError};

use crate::error::CliError;
use crate::output_file::register_input;

#[derive(clap::Args)]
pub struct LambdaArgs {
    /// λc: evaluate this term instead of `main`, and print its value
    #[arg(long, value_name = "TERM", allow_hyphen_values = true)]
    eval: Option<String>,
    /// λc: extract a witness from a proof, using a decision procedure to check candidates
    #[arg(long, value_names = ["PROOF", "DECIDER"], conflicts_with = "eval")]
    #[arg(num_args = 2, action = clap::ArgAction::Set)]
    witness: Vec<String>,
    /// λc: replace declarations with those of the same names in this file. Repeatable
    #[arg(long = "override", value_name = "FILE", allow_negative_numbers = true)]
    overrides: Vec<PathBuf>,
    /// λc: disable the built-in overrides
    #[arg(long)]
    no_builtins: bool,
}

impl LambdaArgs {
    /// Returns the unquoted command-line arguments that reproduce these options.
    pub fn to_args(&self) -> Vec<String> {
        let mut args = Vec::new();
        if let Some(term) = &self.eval {
            args.push(format!("--eval={term}"));
        }
        if !self.witness.is_empty() {
            args.push("--witness".to_owned());
            args.extend(self.witness.iter().cloned());
        }
        args.extend(self.overrides.iter().map(|path| format!("--override={}", path.display())));
        if self.no_builtins {
            args.push("--no-builtins".to_owned());
        }
        args
    }

    /// Fails if any of these options was given and `language` is not λc.
    pub fn check_language(&self, language: Language) -> Result<(), CliError> {
        if language != Language::Lc
            && let Some(arg) = self.to_args().first()
        {
            let option = arg.split_once('=').map_or(arg.as_str(), |(option, _)| option);
            return Err(CliError::fatal(format!("{option} applies only to λc programs")));
        }
        Ok(())
    }

    /// Applies these options to the λc program `source`. `arg_count` is the number of integers that
    /// its entry point is applied to, if that is known.
    pub fn configure_source(
        &self,
        source: &mut Source,
        arg_count: Option<usize>,
    ) -> Result<(), SourceError> {
        source.lambda.argument_count = arg_count;
        let runs_main = self.eval.is_none() && self.witness.is_empty();
        // Applied to no arguments, `main` would terminate silently. Taking the count from the
        // `ARGS:` comment turns that into a missing-argument error.
        if runs_main
            && arg_count.unwrap_or(0) == 0
            && let Some(recorded_count) = source.recorded_args().map(|args| args.len())
        {
            source.lambda.argument_count = Some(recorded_count);
        }
        source.lambda.no_builtins = self.no_builtins;
        for path in &self.overrides {
            register_input(path);
            let span = source.append(Source::read(path, Some(Language::Lc))?)?;
            source.lambda.overrides.push(span);
        }
        let mut append_term = |name, text| source.append(Source::new(name, text, Language::Lc));
        source.lambda.entry_point = match (&self.eval, &self.witness[..]) {
            (Some(term), _) => EntryPoint::Eval(append_term("<eval>", term)?),
            (_, [proof, decider]) => EntryPoint::Witness(
                append_term("<proof>", proof)?,
                append_term("<decider>", decider)?,
            ),
            _ => EntryPoint::Main,
        };
        Ok(())
    }
}
