//! Runs an external interpreter as brili is run: with Bril JSON on standard input, and the
//! arguments of `main` on the command line.

use imp_interp::Input;
use imp_ir::Module;

use super::preflight::CommandRole;
use super::{ExternalPasses, advice, process};
use crate::finding::{Finding, PassFailure};
use crate::validate::{
    self, Baseline, ComparisonMode, InterpreterRun, InterpreterStatus, Validation,
};

/// Returns the shell script that runs `command` with the script's own arguments appended. The shell
/// never parses those.
pub(super) fn build_script(command: &str) -> String {
    format!("{} \"$@\"", command.trim_end())
}

impl ExternalPasses {
    /// Compares the interpreter `command` with the reference interpreter on `module`, whose text is
    /// `json`. Returns `None` if there is no `main` function to run.
    pub(crate) fn test_interpreter(
        &self,
        command: &str,
        module: &Module,
        json: &str,
        options: &validate::Options,
    ) -> Result<Option<Validation>, Box<Finding>> {
        let _span = tracing::info_span!("external interpreter", command).entered();
        let Ok(baseline) = Baseline::new(module, options) else { return Ok(None) };
        let mode =
            if self.strict { ComparisonMode::Strict } else { ComparisonMode::MayRemoveErrors };
        let run_interpreter = |input: &Input| {
            let args = input.format_values(module);
            // A command line cannot contain NUL, which is a valid `char` argument.
            let is_passable = !args.iter().any(|arg| arg.contains('\0'));
            is_passable.then(|| self.run_interpreter(command, json, &args))
        };
        match baseline.test_interpreter(options, mode, run_interpreter) {
            Ok(validation) => Ok(Some(validation)),
            Err(mismatch) => {
                let failure = PassFailure::InterpreterMismatch(mismatch);
                let help = failure.has_timed_out().then_some(advice::SLOW_INTERPRETER);
                Err(Finding::for_pass(command, failure).with_help(help))
            }
        }
    }

    fn run_interpreter(&self, command: &str, json: &str, args: &[String]) -> InterpreterRun {
        let script = build_script(command);
        let mut shell_args = vec!["-c", &script, "sh"];
        shell_args.extend(args.iter().map(String::as_str));
        let output = match process::run_shell(&shell_args, args, json.to_owned(), self.timeout) {
            Ok(output) => output,
            Err(error) => {
                let status = InterpreterStatus::Failure(format!("it could not be run: {error}"));
                return InterpreterRun { status, output: Vec::new(), stderr: String::new() };
            }
        };
        self.start_log.record_run(CommandRole::Interpreter, command, &output);
        let status = match output.status {
            None => InterpreterStatus::Timeout(self.timeout),
            Some(status) if status.success() => InterpreterStatus::Success,
            Some(status) => InterpreterStatus::Failure(status.to_string()),
        };
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        InterpreterRun { status, output: output.stdout, stderr }
    }
}
