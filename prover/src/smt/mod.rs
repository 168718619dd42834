//! The SMT-LIB 2 back end, which takes the queries that the built-in solver cannot decide.
//!
//! This module and the solver itself are part of the trusted base. Only a response of exactly
//! `unsat` counts. Any other answer, an error, a crash or a timeout only loses a proof.

mod command;
mod dump;
mod encoding;
mod pool;
mod process;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use self::command::SolverCommand;
use self::dump::QueryDump;
use self::encoding::{I64Encoding, encode_query};
use self::pool::ProcessPool;
use self::process::Answer;
use crate::symbolic::{Literal, Terms};

/// The wall-clock limit of one query. z3 and cvc5 usually reach their resource limits long before,
/// but z3 overruns its limit on some nonlinear queries.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// After this many timeouts, a proof sends no further query.
const MAX_TIMEOUTS_PER_PROOF: usize = 2;

/// After this many queries that end in neither `sat` nor `unsat`, a step sends no further query.
/// Each of them has usually used the whole resource limit.
const MAX_UNDECIDED_PER_STEP: usize = 4;

/// Why a solver or its dump directory cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SolverError {
    /// The command does not run a working solver.
    #[error("`{command}` is not a usable SMT-LIB 2 solver: it {reason}")]
    Command {
        /// The command as it was given.
        command: String,
        /// What it did.
        reason: String,
    },
    /// A query cannot be saved.
    #[error("cannot write SMT queries to {}: {reason}", directory.display())]
    Dump {
        /// The dump directory.
        directory: PathBuf,
        /// The I/O error.
        reason: String,
    },
}

/// The queries that a solver has received.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SolverUsage {
    /// The file name of the solver.
    pub name: String,
    /// The number of queries that were sent.
    pub query_count: usize,
    /// The number of queries that were answered `unsat`.
    pub unsat_count: usize,
    /// The first timeout, crash or malformed response, as a phrase that follows `name`.
    pub first_failure: Option<String>,
}

impl SolverUsage {
    fn record_answer(&mut self, answer: &Answer) {
        self.query_count += 1;
        self.unsat_count += usize::from(*answer == Answer::Unsat);
        if !answer.is_valid() {
            self.first_failure.get_or_insert_with(|| answer.describe().to_owned());
        }
    }
}

/// An external SMT solver. Its process starts with the first query, and serves the later ones.
///
/// Threads may share it, and then each concurrent query has a process. Dropping the last clone
/// kills the processes. The default value has no solver and decides nothing, but can save queries.
#[derive(Clone, Debug, Default)]
pub struct SmtSolver {
    pool: Option<Arc<ProcessPool>>,
    timeout: Duration,
    dump: Option<Arc<Mutex<QueryDump>>>,
    /// The usage of all proofs.
    total_usage: Arc<Mutex<SolverUsage>>,
    proof: Arc<Mutex<ProofState>>,
}

/// The state of one proof. Proofs share none, so that results do not depend on their order.
#[derive(Debug, Default)]
struct ProofState {
    usage: SolverUsage,
    /// The answer to each script, or `None` if there is no solver.
    cache: FxHashMap<String, Option<Answer>>,
    /// The queries of the built-in solver that have been saved.
    saved_scripts: FxHashSet<String>,
    timeout_count: usize,
    /// The pass of the current step, if the proof has steps.
    pass: Option<String>,
    function: Option<String>,
    /// The number of queries of the current step that ended in neither `sat` nor `unsat`.
    undecided_count: usize,
}

impl SmtSolver {
    /// Returns `z3` or else `cvc5`, if one is in `PATH`. It starts no process.
    pub fn find_installed() -> Option<SmtSolver> {
        SolverCommand::find_installed().map(ProcessPool::new).map(SmtSolver::from_pool)
    }

    /// Starts `command`, which is a path, or a program and arguments with shell quoting. It must
    /// read SMT-LIB 2 from standard input; `z3` and `cvc5` get the arguments for that.
    ///
    /// # Errors
    /// If the command cannot be started, or does not answer two trivial queries correctly.
    pub fn start(command: &str) -> Result<SmtSolver, SolverError> {
        let build_error = |reason| SolverError::Command { command: command.to_owned(), reason };
        let pool = ProcessPool::new(SolverCommand::parse(command).map_err(build_error)?);
        pool.check_protocol(DEFAULT_TIMEOUT).map_err(build_error)?;
        Ok(SmtSolver::from_pool(pool))
    }

    fn from_pool(pool: ProcessPool) -> SmtSolver {
        SmtSolver { pool: Some(Arc::new(pool)), timeout: DEFAULT_TIMEOUT, ..SmtSolver::default() }
    }

    /// Sets the wall-clock time after which a query is abandoned and its process is killed.
    pub fn with_timeout(self, timeout: Duration) -> SmtSolver {
        SmtSolver { timeout, ..self }
    }

    /// Saves each query in `directory`, as a new numbered `.smt2` file.
    ///
    /// # Errors
    /// If `directory` cannot be created or is not writable.
    pub fn with_dump_directory(self, directory: &Path) -> Result<SmtSolver, SolverError> {
        Ok(SmtSolver { dump: Some(Arc::new(Mutex::new(QueryDump::create(directory)?))), ..self })
    }

    /// Checks that every query so far was saved, if there is a dump directory.
    ///
    /// # Errors
    /// The first write error.
    pub fn check_dump(&self) -> Result<(), SolverError> {
        self.dump.as_ref().and_then(|dump| lock(dump).error().cloned()).map_or(Ok(()), Err)
    }

    /// Returns a solver with the same processes and dump directory, but a new cache and new limits.
    pub fn start_proof(&self) -> SmtSolver {
        SmtSolver { proof: Arc::default(), ..self.clone() }
    }

    /// Starts the step of `pass`, which limits the number of queries that stay undecided.
    pub fn start_step(&self, pass: &str) {
        let mut proof = lock(&self.proof);
        (proof.pass, proof.function, proof.undecided_count) = (Some(pass.to_owned()), None, 0);
    }

    /// Names the function of the following queries, for the header of their files.
    pub fn set_function(&self, name: &str) {
        lock(&self.proof).function = Some(name.to_owned());
    }

    /// The usage since [`SmtSolver::start_proof`], or `None` if there is no solver.
    pub fn proof_usage(&self) -> Option<SolverUsage> {
        self.add_name(lock(&self.proof).usage.clone())
    }

    /// The usage of all proofs, or `None` if there is no solver.
    pub fn total_usage(&self) -> Option<SolverUsage> {
        self.add_name(lock(&self.total_usage).clone())
    }

    fn add_name(&self, usage: SolverUsage) -> Option<SolverUsage> {
        Some(SolverUsage { name: self.pool.as_ref()?.command.name().to_owned(), ..usage })
    }

    /// Whether the solver proves that `literals` cannot all hold.
    pub(crate) fn is_unsatisfiable(&self, terms: &Terms, literals: &[Literal]) -> bool {
        if !terms.is_well_sorted() {
            return false;
        }
        // Solvers decide division and bounds far better on integers, and parity on bit vectors.
        let check = |encoding| self.check_script(encode_query(terms, literals, encoding));
        match check(I64Encoding::Modular) {
            // Without an `i64` term the second script equals the first, whose answer is cached.
            Some(Answer::Unknown) => check(I64Encoding::BitVector) == Some(Answer::Unsat),
            answer => answer == Some(Answer::Unsat),
        }
    }

    /// Saves a query that a proof has refuted, if queries are saved and this one was not sent.
    pub(crate) fn save_refuted_query(&self, terms: &Terms, literals: &[Literal]) {
        let Some(dump) = &self.dump else { return };
        let script = encode_query(terms, literals, I64Encoding::Modular);
        let mut proof = lock(&self.proof);
        if !proof.cache.contains_key(&script) && proof.saved_scripts.insert(script.clone()) {
            lock(dump)
                .save_query(&format_header(&proof, "the built-in solver answered unsat"), &script);
        }
    }

    /// Returns the answer to `script`, or `None` if there is no solver or a limit was reached.
    fn check_script(&self, script: String) -> Option<Answer> {
        let proof = lock(&self.proof);
        if let Some(answer) = proof.cache.get(&script) {
            return answer.clone();
        }
        if proof.timeout_count >= MAX_TIMEOUTS_PER_PROOF
            || proof.pass.is_some() && proof.undecided_count >= MAX_UNDECIDED_PER_STEP
        {
            return None;
        }
        drop(proof);
        let answer = self.pool.as_ref().map(|pool| pool.check(&script, self.timeout));

        let mut proof = lock(&self.proof);
        if let Some(dump) = &self.dump {
            let result = match self.pool.as_ref().zip(answer.as_ref()) {
                Some((pool, answer)) => format!("{} {}", pool.command.name(), answer.describe()),
                None => "not sent to a solver".to_owned(),
            };
            lock(dump).save_query(&format_header(&proof, &result), &script);
        }
        if let Some(answer) = &answer {
            proof.usage.record_answer(answer);
            lock(&self.total_usage).record_answer(answer);
            proof.timeout_count += usize::from(*answer == Answer::Timeout);
            proof.undecided_count += usize::from(!matches!(answer, Answer::Sat | Answer::Unsat));
        }
        proof.cache.insert(script, answer.clone());
        answer
    }
}

/// Returns the comments that precede a saved query.
fn format_header(proof: &ProofState, result: &str) -> Vec<String> {
    let pass = proof.pass.iter().map(|pass| format!("pass: {pass}"));
    let function = proof.function.iter().map(|function| format!("function: @{function}"));
    pass.chain(function).chain([format!("result: {result}")]).collect()
}

/// Kills every running solver, with its descendants, and then calls `exit`. Until `exit` returns,
/// no solver starts and no query file is partly written.
///
/// The terminal's Ctrl-C does not reach the solvers' process groups, so a signal handler should call
/// this. Otherwise a solver exits when it has finished its query and finds its input closed.
pub fn kill_solvers<T>(exit: impl FnOnce() -> T) -> T {
    let _guard = dump::block_writes();
    process::SOLVER_GROUPS.kill_all(exit)
}

/// Locks `mutex` even if it is poisoned. No update in this module can be left half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
