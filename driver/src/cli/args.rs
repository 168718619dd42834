//! Option groups and value parsers that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use imp_opt::interp::Limits;
use imp_opt::validate::clamp_memory_limit;
use imp_opt::{Language, Sequence};

use crate::lambda::LambdaArgs;

/// The options that control how a program is read and lowered.
#[derive(clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    /// The source language [default: by file extension; json for standard input]
    #[arg(long = "lang", value_name = "LANG")]
    pub language: Option<Language>,
    /// Print these variables as the result of an IMP program
    #[arg(long, value_name = "VAR,...", value_delimiter = ',')]
    pub observe: Vec<String>,
    #[command(flatten)]
    pub lambda: LambdaArgs,
}

impl SourceArgs {
    /// Returns the unquoted command-line arguments that reproduce these options.
    pub fn to_args(&self) -> Vec<String> {
        let mut args = Vec::new();
        if let Some(language) = self.language {
            args.push(format!("--lang={}", format_enum_value(language)));
        }
        args.extend(self.observe.iter().map(|name| format!("--observe={name}")));
        args.extend(self.lambda.to_args());
        args
    }
}

/// The input and the resource limits for executing a program.
#[derive(clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionArgs {
    /// A file with the integers that `read` returns
    #[arg(long, value_name = "FILE", allow_negative_numbers = true)]
    pub input: Option<PathBuf>,
    /// The integers that `read` returns. `5,0*9,(1,2)*500` repeats a value and a group
    #[arg(long, value_name = "N,...", allow_hyphen_values = true, conflicts_with = "input")]
    pub read: Option<Sequence>,
    /// The integers that `nondet` returns, followed by zeros. Repeats as in --read, or `*forever`
    #[arg(long, value_name = "N,...", allow_hyphen_values = true)]
    pub nondet: Option<Sequence>,
    /// The random seed for generated inputs and `nondet`
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Maximum number of executed instructions [default: unlimited for `run`, else 200000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Maximum call depth [default: 10000000 for `run`, else 1000000]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// Maximum memory use of the program [default: 1024]
    #[arg(long, value_name = "MIB")]
    max_memory: Option<usize>,
    /// Maximum size of an integer [default: 16777216]
    #[arg(long, value_name = "BITS")]
    max_int_bits: Option<usize>,
    /// Let a program exit without freeing its allocations, as under a garbage collector
    #[arg(long)]
    allow_leaks: bool,
}

impl ExecutionArgs {
    /// Returns `defaults`, overridden by `--allow-leaks` and the `--max-*` options that were given.
    pub fn build_limits(&self, defaults: Limits) -> Limits {
        let memory = self.max_memory.map_or(defaults.memory, |mib| mib.saturating_mul(1 << 20));
        Limits {
            steps: self.max_steps.unwrap_or(defaults.steps),
            work: defaults.work.max(self.max_steps.unwrap_or(0).saturating_mul(2)),
            depth: self.max_depth.unwrap_or(defaults.depth),
            memory: clamp_memory_limit(memory),
            int_bits: self.max_int_bits.unwrap_or(defaults.int_bits),
            allows_leaks: self.allow_leaks,
        }
    }
}

/// Parses `text` as a positive, possibly fractional number of seconds.
pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

/// Returns the command-line name of `value`.
pub fn format_enum_value(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no variant is skipped").get_name().to_owned()
}

/// Formats `path` as a command-line argument that cannot be mistaken for an option.
pub fn format_path_argument(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') && text != "-" { format!("./{text}") } else { text.into_owned() }
}
