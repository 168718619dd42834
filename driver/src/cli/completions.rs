//! `imp-opt completions`: prints a shell completion script.

use clap_complete::Shell;

use crate::console::write_stdout;
use crate::error::CliError;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(imp-opt completions bash)")]
pub struct CompletionsArgs {
    /// The shell to generate the script for
    shell: Shell,
}

/// Prints the script that completes the options and subcommands of `root`.
pub fn run_command(args: CompletionsArgs, mut root: clap::Command) -> Result<(), CliError> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut root, "imp-opt", &mut script);
    write_stdout(&String::from_utf8_lossy(&script))
}
