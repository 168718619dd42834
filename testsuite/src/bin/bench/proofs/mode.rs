//! The configurations of the prover that are measured.

use imp_opt::{ProofEffort, ProofOptions, SmtSolver};

/// Proof options, and their equivalent on the command line.
pub struct ProofMode {
    /// The command-line options, which are empty for the default mode.
    pub flags: &'static str,
    pub options: ProofOptions,
}

impl ProofMode {
    /// Returns the mode without `--prove`.
    pub fn create_default() -> ProofMode {
        ProofMode { flags: "", options: ProofOptions::default() }
    }

    /// Returns `--prove` with only the built-in prover.
    pub fn create_without_solver() -> ProofMode {
        let options = ProofOptions { effort: ProofEffort::Full, ..ProofOptions::default() };
        ProofMode { flags: "--prove --solver none", options }
    }

    /// Returns `--prove` without an SMT solver, and then with one if it is installed.
    pub fn list_full_effort() -> Vec<ProofMode> {
        let built_in = ProofMode::create_without_solver();
        let Some(solver) = SmtSolver::find_installed() else {
            eprintln!("note: skipped the measurements that need `z3` or `cvc5` on PATH");
            return vec![built_in];
        };
        let options = ProofOptions { solver: Some(solver), ..built_in.options.clone() };
        vec![built_in, ProofMode { flags: "--prove", options }]
    }

    /// Formats `arguments` and the mode's flags as Markdown code.
    pub fn format_label(&self, arguments: &str) -> String {
        format!("`{}`", format!("{arguments} {}", self.flags).trim_end())
    }
}
