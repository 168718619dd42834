//! The command line of a solver, with the arguments that z3 and cvc5 need.

use std::path::Path;

use crate::os;

const Z3_ARGS: &[&str] = &[
    "-smt2",
    "-in",
    "-memory:2048",
    "rlimit=100000",
    // The default tactic for non-linear queries has phases that end by the clock.
    "tactic.default_tactic=(then simplify propagate-values solve-eqs simplify smt)",
    // In z3 4.8 this procedure can run for minutes within a small `rlimit`.
    "smt.arith.nl.nra=false",
];

const CVC5_ARGS: &[&str] = &[
    "--lang=smt2",
    "--rlimit-per=100000",
    // In cvc5 1.0 the default bit-vector solver aborts when it reaches the resource limit.
    "--bv-solver=bitblast-internal",
];

/// The supported solvers, in order of preference. Their arguments select SMT-LIB 2 on standard
/// input, and limit the work of each query to what typically takes less than a second.
const KNOWN_SOLVERS: [(&str, &[&str]); 2] = [("z3", Z3_ARGS), ("cvc5", CVC5_ARGS)];

/// A program and its arguments.
#[derive(Clone, Debug)]
pub(super) struct SolverCommand {
    pub program: String,
    pub args: Vec<String>,
}

impl SolverCommand {
    /// Returns the first known solver that is in `PATH`.
    pub fn find_installed() -> Option<SolverCommand> {
        let (program, _) = KNOWN_SOLVERS.iter().find(|(program, _)| os::is_installed(program))?;
        Some(SolverCommand::new(program, &[]))
    }

    /// Splits `text` into words as a shell does, unless it is the path of a file. The error
    /// completes "the command ...".
    pub fn parse(text: &str) -> Result<SolverCommand, String> {
        if Path::new(text).is_file() {
            return Ok(SolverCommand::new(text, &[]));
        }
        let words = shlex::split(text).ok_or("has an unterminated quotation")?;
        let (program, args) = words.split_first().ok_or("is empty")?;
        Ok(SolverCommand::new(program, args))
    }

    /// The default arguments of a known solver come first, so that `extra_args` override them.
    fn new(program: &str, extra_args: &[String]) -> SolverCommand {
        let mut command = SolverCommand { program: program.to_owned(), args: Vec::new() };
        // A release's file name may have a version or platform after the solver's name.
        let stem = command.name().split(['-', '.']).next();
        if let Some((_, args)) = KNOWN_SOLVERS.iter().find(|(name, _)| Some(*name) == stem) {
            command.args.extend(args.iter().map(|&arg| arg.to_owned()));
        }
        command.args.extend_from_slice(extra_args);
        command
    }

    /// The file name of the program.
    pub fn name(&self) -> &str {
        Path::new(&self.program).file_name().and_then(|name| name.to_str()).unwrap_or(&self.program)
    }
}
