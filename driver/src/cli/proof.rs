//! The `--prove` option: the effort of a proof, its solver, its progress and its exit code.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use imp_opt::{Options, Proof, ProofEffort, ProofOptions, SmtSolver, Source};

use crate::console::write_stderr;
use crate::error::CliError;
use crate::interrupt;
use crate::style::CLEAR_LINE;
use crate::summary::format_remark;

/// The maximum number of characters of a pass name in the progress line, which must not wrap.
const MAX_PROGRESS_NAME_LENGTH: usize = 40;

#[derive(clap::Args)]
pub struct ProofArgs {
    /// Prove the result correct for all inputs, with a much larger budget and with z3 or cvc5 if
    /// installed; exit with 3 if unknown
    #[arg(long)]
    pub prove: bool,
    #[command(flatten)]
    solver: SolverArgs,
}

/// The options that select the solver of a command with `--prove`.
#[derive(clap::Args)]
pub struct SolverArgs {
    /// The SMT solver of --prove, which reads SMT-LIB 2 from standard input, or `none` for only the
    /// built-in prover [default: z3 or cvc5 from PATH]
    #[arg(long, value_name = "COMMAND", requires = "prove")]
    solver: Option<String>,
    /// Save each SMT query of --prove in this directory, as a numbered .smt2 file
    #[arg(long, value_name = "DIRECTORY", requires = "prove")]
    dump_smt: Option<PathBuf>,
}

impl ProofArgs {
    /// Returns the library options. With `show_progress`, `--prove` shows each step on a terminal.
    pub fn build_options(&self, show_progress: bool) -> Result<ProofOptions, CliError> {
        let mut options = ProofOptions::default();
        if self.prove {
            options.effort = ProofEffort::Full;
            options.solver = self.solver.create_solver()?;
            if show_progress && io::stderr().is_terminal() {
                options.on_step = Some(print_progress);
            }
        }
        Ok(options)
    }

    /// Fails if `--prove` was given, and `options` test something that no proof can cover.
    pub fn check_provable(&self, options: &Options) -> Result<(), CliError> {
        if self.prove && options.external_passes.interpreter.is_some() {
            return Err(CliError::fatal("--interp-cmd can only be tested; remove --prove"));
        }
        Ok(())
    }

    /// Returns the error for exit code 3 if `--prove` was given and `proof` is not complete.
    pub fn check_proved(&self, proof: Option<&Proof>) -> Result<(), CliError> {
        if self.prove && !proof.is_some_and(Proof::is_proved) {
            return Err(CliError::Inconclusive);
        }
        Ok(())
    }
}

impl SolverArgs {
    /// Returns the solver that `--solver` selects, with the directory of `--dump-smt`.
    pub fn create_solver(&self) -> Result<Option<SmtSolver>, CliError> {
        interrupt::install_handler();
        let solver = match self.solver.as_deref() {
            None => SmtSolver::find_installed(),
            Some("none") => None,
            Some(command) => Some(SmtSolver::start(command)?),
        };
        let Some(directory) = &self.dump_smt else { return Ok(solver) };
        Ok(Some(solver.unwrap_or_default().with_dump_directory(directory)?))
    }
}

fn print_progress(step_number: usize, pass: &str) {
    let name: String =
        pass.chars().filter(|c| !c.is_control()).take(MAX_PROGRESS_NAME_LENGTH).collect();
    write_stderr(format!("{CLEAR_LINE}proving step {step_number}: {name}"));
}

/// Prints the loop invariants of `proof` as remarks. One that an earlier step has is not repeated.
pub fn print_invariants(proof: &Proof, source: &Source) {
    let mut printed = HashSet::new();
    let invariants = proof.invariants.iter().filter(|it| printed.insert((it.span, &it.message)));
    write_stderr(String::from_iter(
        invariants.map(|it| format_remark(source, it.span, &it.pass, &it.message)),
    ));
}

/// Returns an error if `--dump-smt` could not save a query of the proofs that used `options`.
pub fn check_query_dump(options: Option<&ProofOptions>) -> Result<(), CliError> {
    let solver = options.and_then(|options| options.solver.as_ref());
    Ok(solver.map_or(Ok(()), SmtSolver::check_dump)?)
}

/// Erases the progress line, if `options` print one.
pub fn clear_progress(options: Option<&ProofOptions>) {
    if options.is_some_and(|options| options.on_step.is_some()) {
        write_stderr(CLEAR_LINE);
    }
}
