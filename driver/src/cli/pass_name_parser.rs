//! The clap value parser for options that name passes.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use imp_opt::passes::{ParsePipelineError, Pass};

/// Parses a value with the wrapped function, and offers the pass names to shell completion.
#[derive(Clone)]
pub struct PassNameParser<T>(pub fn(&str) -> Result<T, ParsePipelineError>);

impl<T: Clone + Send + Sync + 'static> TypedValueParser for PassNameParser<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        self.0.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Pass::all().iter().map(|pass| PossibleValue::new(pass.name))))
    }
}
