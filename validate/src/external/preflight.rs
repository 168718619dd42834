//! Inspects the text of a pass command: its syntax, and the programs and files that it names.
//!
//! A command may have side effects, so it is never run just to test it. A failed lookup counts only
//! if the first real run fails with a message about that name. The inspection may therefore be
//! imprecise without rejecting a working pass.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use imp_ir::sanitize_line;

use super::process::{self, ProcessOutput};
use crate::quote::quote_for_shell;

/// Timeout for each shell that the check starts. None of them runs the command.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Maximum number of bytes that are read from a script.
const MAX_SCRIPT_BYTES: u64 = 16 << 10;

/// Maximum nesting of wrapper scripts that is followed.
const MAX_WRAPPER_DEPTH: usize = 3;

/// Shells, whose scripts are inspected like the command itself.
const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "zsh"];

/// Other programs whose first operand is a script, without their version suffixes.
const INTERPRETERS: &[&str] =
    &["python", "pypy", "node", "nodejs", "ruby", "perl", "lua", "php", "racket", "julia", "ocaml"];

/// Extensions that identify an argument of any program as a script.
const SCRIPT_EXTENSIONS: &[&str] = &[
    "py", "js", "mjs", "cjs", "ts", "rb", "pl", "lua", "sh", "jar", "awk", "sed", "jq", "ml", "hs",
];

/// Keywords and launchers that may precede the program name in a simple command. Variable
/// assignments, and a launcher's options and numeric arguments, may too.
const COMMAND_PREFIXES: &[&str] = &[
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "env", "exec", "nice", "time",
    "timeout",
];

/// How shells and interpreters report a missing or unusable file, in lower case.
const START_FAILURE_PHRASES: &[&str] = &[
    "not found",
    "no such file",
    "no module named",
    "does not exist",
    "cannot find",
    "can't open",
    "cannot open",
    "could not open",
    "can't cd",
    "unable to access",
    "permission denied",
    "is a directory",
];

/// What a command is used as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandRole {
    /// An external pass.
    Pass,
    /// An external interpreter.
    Interpreter,
}

impl CommandRole {
    fn as_str(self) -> &'static str {
        match self {
            CommandRole::Pass => "pass",
            CommandRole::Interpreter => "interpreter",
        }
    }
}

/// A command that cannot be started. This is a usage error, not a finding.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot start the {} command `{}`: {}", .role.as_str(), sanitize_line(.command), sanitize_line(.reason))]
pub struct CommandError {
    /// What the command is used as.
    pub role: CommandRole,
    /// The command, as it was given.
    pub command: String,
    /// The error message of the shell, the interpreter or the operating system.
    pub reason: String,
}

/// Checks that `command` is valid shell syntax, and does not expand to nothing.
pub(super) fn check_syntax(role: CommandRole, command: &str) -> Result<(), CommandError> {
    let build_error = |reason: String| CommandError { role, command: command.to_owned(), reason };
    // With `-n`, the shell parses the command without executing it.
    let parsed = process::run_shell(&["-n", "-c", command], &[], String::new(), PROBE_TIMEOUT)
        .map_err(|cause| build_error(cause.to_string()))?;
    if parsed.status.is_some_and(|status| !status.success()) {
        return Err(build_error(String::from_utf8_lossy(&parsed.stderr).trim().to_owned()));
    }
    if split_simple_commands(command).iter().all(|text| expand_variables(text).trim().is_empty()) {
        return Err(build_error(
            "it is empty, or consists of variables that are not set".to_owned(),
        ));
    }
    Ok(())
}

/// Returns the existing files that `command` and its wrapper scripts name.
pub(super) fn list_named_files(command: &str) -> Vec<PathBuf> {
    Resolver::resolve_command(command).files
}

/// Returns the error message if `output`, of a run of `command`, shows that it could not start.
pub(super) fn find_start_failure(command: &str, output: &ProcessOutput) -> Option<String> {
    let status = output.status?;
    // A shell pipeline has the status of its last command, so empty output also counts as failure.
    if status.success() && !output.stdout.trim_ascii().is_empty() {
        return None;
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let resolver = Resolver::resolve_command(command);
    if let Some(line) = stderr.lines().find(|line| resolver.is_missing_name_error(line)) {
        return Some(line.trim().to_owned());
    }
    // POSIX reserves 126 for "not executable" and 127 for "not found".
    if matches!(status.code(), Some(126 | 127)) {
        return Some(stderr.lines().last().map_or_else(|| status.to_string(), str::to_owned));
    }
    None
}

/// Replaces each `$NAME` and `${NAME}` in `text` with its value in the environment, if any.
fn expand_variables(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = match piece.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or_default(),
            None => piece.split_at(piece.find(|c| !is_name_character(c)).unwrap_or(piece.len())),
        };
        if name.is_empty() || !name.chars().all(is_name_character) {
            expanded += &format!("${piece}");
        } else {
            expanded += &std::env::var_os(name).unwrap_or_default().to_string_lossy();
            expanded += rest;
        }
    }
    expanded
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Returns the last component of `path`.
fn get_file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Looks up the programs and scripts that a shell script names. It expands only the variables
/// of the environment.
#[derive(Default)]
struct Resolver {
    /// The working directory, after the `cd` commands visited so far.
    directory: PathBuf,
    /// The programs and scripts whose lookup failed.
    unresolved: Vec<String>,
    /// The other arguments that are not existing paths. Most of them are not meant as paths.
    unresolved_args: Vec<String>,
    /// The regular files that were found.
    files: Vec<PathBuf>,
}

impl Resolver {
    fn resolve_command(command: &str) -> Resolver {
        let mut resolver = Resolver::default();
        resolver.visit_script(command, 0);
        resolver
    }

    /// Returns whether `line`, of standard error, reports that an unresolved name is missing.
    fn is_missing_name_error(&self, line: &str) -> bool {
        let lower_case = line.to_lowercase();
        if !START_FAILURE_PHRASES.iter().any(|phrase| lower_case.contains(phrase)) {
            return false;
        }
        // An ordinary word could also occur in a pass's own message, such as "label not found".
        let is_path = |arg: &str| arg.contains('/') || lower_case.contains("no such file");
        let is_mentioned = |arg: &str| {
            let mut tokens = line.split([' ', ':', '\'', '"', '`']);
            tokens.any(|token| Path::new(token).ends_with(arg.trim_start_matches("./")))
        };
        self.unresolved.iter().any(|name| line.contains(get_file_name(name)))
            || self.unresolved_args.iter().any(|arg| is_path(arg) && is_mentioned(arg))
    }

    fn visit_script(&mut self, script: &str, depth: usize) {
        for command in split_simple_commands(script) {
            let words = shlex::split(&expand_variables(command)).unwrap_or_default();
            self.visit_words(&words);
            self.visit_command(&words, depth);
        }
    }

    /// Looks up each of `words` as a path, except for the targets of output redirections.
    fn visit_words(&mut self, words: &[String]) {
        for (index, word) in words.iter().enumerate() {
            let previous = index.checked_sub(1).map_or("", |previous| &words[previous]);
            // The path may follow `--option=` or `<`.
            let name = word.rsplit(['=', '<']).next().unwrap_or(word);
            if name.is_empty() || word.contains('>') || previous.ends_with('>') {
                continue;
            }
            let path = match previous {
                // A Python module.
                "-m" => self.resolve_path(&format!("{}.py", name.replace('.', "/"))),
                _ => self.resolve_path(name),
            };
            if path.is_file() {
                self.files.push(path);
            } else if !path.exists() {
                self.unresolved_args.push(name.to_owned());
            }
        }
    }

    fn visit_command(&mut self, words: &[String], depth: usize) {
        let is_prefix = |word: &&String| {
            COMMAND_PREFIXES.contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let is_redirection = |word: &&String| word.contains(['<', '>']);
        let mut words = words.iter().skip_while(is_prefix).take_while(|word| !is_redirection(word));
        let Some(program) = words.next().filter(|word| !word.is_empty()) else { return };
        let args: Vec<&str> = words.map(String::as_str).collect();

        if program == "cd" {
            let target = args.first().copied().unwrap_or("~");
            self.directory = self.resolve_path(target);
            if !self.directory.is_dir() {
                self.unresolved.push(target.to_owned());
            }
            return;
        }
        self.visit_program(program, depth);
        self.visit_args(program, &args, depth);
    }

    fn visit_program(&mut self, program: &str, depth: usize) {
        if !program.contains('/') {
            let search_path = std::env::var_os("PATH").unwrap_or_default();
            let mut paths = std::env::split_paths(&search_path).map(|path| path.join(program));
            match paths.find(|path| path.is_file()) {
                Some(path) => self.files.push(path),
                None if run_shell_test(&format!("command -v {}", quote_for_shell(program))) => {}
                None => self.unresolved.push(program.to_owned()),
            }
            return;
        }
        let path = self.resolve_path(program);
        let executable_test = format!("test -x {}", quote_for_shell(&path.to_string_lossy()));
        if !path.is_file() || !run_shell_test(&executable_test) {
            self.unresolved.push(program.to_owned());
            return;
        }
        // The kernel runs `#!interpreter` with the script's path as the last argument.
        let text = read_script(&path);
        if let Some(shebang) = text.strip_prefix("#!").and_then(|rest| rest.split('\n').next())
            && depth < MAX_WRAPPER_DEPTH
        {
            let words = shebang.split([' ', '\t']).chain([program]);
            let words = words.filter(|word| !word.is_empty() && *word != "/usr/bin/env");
            self.visit_command(&words.map(str::to_owned).collect::<Vec<_>>(), depth + 1);
        }
    }

    fn visit_args(&mut self, program: &str, args: &[&str], depth: usize) {
        let name =
            get_file_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_shell = SHELLS.contains(&name);
        let takes_script = is_shell || INTERPRETERS.contains(&name);
        let first_operand = args.iter().position(|arg| !arg.starts_with('-'));

        for (index, &arg) in args.iter().enumerate() {
            let is_first_operand = takes_script && first_operand == Some(index);
            let option = index.checked_sub(1).map_or("", |previous| args[previous]);
            if is_first_operand && is_shell && option == "-c" {
                return self.visit_script(arg, depth);
            }
            let path = self.resolve_path(arg);
            let extension = path.extension().and_then(|extension| extension.to_str());
            let is_script = is_first_operand
                || extension.is_some_and(|extension| SCRIPT_EXTENSIONS.contains(&extension));
            let is_inline_code = matches!(option, "-c" | "-e" | "-p") || arg.contains(['(', '\n']);
            if !is_script || is_inline_code {
                continue;
            }
            if !path.exists() {
                self.unresolved.push(arg.to_owned());
            } else if is_first_operand && is_shell && depth < MAX_WRAPPER_DEPTH {
                self.visit_script(&read_script(&path), depth + 1);
            }
        }
    }

    /// Returns the path that `word` names in the current working directory, with `~` expanded.
    fn resolve_path(&self, word: &str) -> PathBuf {
        match (Path::new(word).strip_prefix("~"), std::env::home_dir()) {
            (Ok(relative), Some(home)) => home.join(relative),
            _ => self.directory.join(word),
        }
    }
}

/// Returns whether the shell command `test` succeeds.
fn run_shell_test(test: &str) -> bool {
    let output = process::run_shell(&["-c", test], &[], String::new(), PROBE_TIMEOUT);
    output.is_ok_and(|output| output.status.is_some_and(|status| status.success()))
}

/// Returns the start of the regular file at `path`, or an empty string if it cannot be read.
fn read_script(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.is_file()
        && let Ok(file) = File::open(path)
        && file.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes).is_ok()
    {
        return String::from_utf8_lossy(&bytes).into_owned();
    }
    String::new()
}

/// Splits `script` at the shell's unquoted control operators, and drops its comments.
pub(super) fn split_simple_commands(script: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut previous = '\n';
    let mut chars = script.char_indices();
    while let Some((offset, c)) = chars.next() {
        match (open_quote, c) {
            (None | Some('"'), '\\') => {
                chars.next();
            }
            (Some(quote), _) if c == quote => open_quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => open_quote = Some(c),
            (None, '#') if previous.is_whitespace() => {
                commands.push(&script[start..offset]);
                start = chars.find(|&(_, c)| c == '\n').map_or(script.len(), |(end, _)| end);
                continue;
            }
            // `>&2` is a redirection.
            (None, '&') if matches!(previous, '<' | '>') => {}
            (None, '|' | '&' | ';' | '(' | ')' | '\n') => {
                commands.push(&script[start..offset]);
                start = offset + 1;
            }
            (None, _) => {}
        }
        previous = c;
    }
    commands.push(&script[start..]);
    commands
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// Returns a temporary directory with some executable scripts, and one that is not executable.
    fn create_scripts() -> tempfile::TempDir {
        let directory = tempfile::tempdir().unwrap();
        for (name, text, mode) in [
            ("pass.sh", "#!/bin/sh\n# It's the identity.\necho >> log\ncat\n", 0o755),
            ("bad-shebang", "#!/usr/bin/env pyhton3\n", 0o755),
            ("wrapper", "#!/bin/sh\nexec pyhton3 pass.py\n", 0o755),
            ("not-executable", "cat\n", 0o644),
        ] {
            let path = directory.path().join(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        directory
    }

    fn prefix_with_cd(directory: &tempfile::TempDir, command: &str) -> String {
        format!("cd {} && {command}", quote_for_shell(&directory.path().to_string_lossy()))
    }

    /// Checks the syntax of `command`, runs it in `directory`, and classifies the result.
    fn check_command_starts(
        directory: &tempfile::TempDir,
        command: &str,
    ) -> Result<(), CommandError> {
        let command = prefix_with_cd(directory, command);
        check_syntax(CommandRole::Pass, &command)?;
        let output =
            process::run_shell(&["-c", &command], &[], "{}".into(), PROBE_TIMEOUT).unwrap();
        find_start_failure(&command, &output)
            .map_or(Ok(()), |reason| Err(CommandError { role: CommandRole::Pass, command, reason }))
    }

    #[test]
    fn command_that_cannot_start_is_rejected() {
        let directory = create_scripts();
        for (command, expected) in [
            ("pyhton3 pass.py", "pyhton3"),
            ("cat | pyhton3 pass.py | cat", "pyhton3"),
            ("DEBUG=1 env pyhton3 pass.py", "pyhton3"),
            ("sh -c 'pyhton3 pass.py'", "pyhton3"),
            ("./bad-shebang", "pyhton3"),
            ("./wrapper", "pyhton3"),
            ("./not-executable", "not-executable"),
            ("./pas.sh", "pas.sh"),
            ("sh pas.sh", "pas.sh"),
            ("sh $PWD/pas.sh", "pas.sh"),
            ("sed -f pas.sed", "pas.sed"),
            ("cd missing && cat", "missing"),
            ("sed 's/a/b/", ""),
            ("nohup pyhton3", "pyhton3"),
            ("command pyhton3", "pyhton3"),
            ("sed -n -f missing", "missing"),
            ("sed --file=build/missing", "build/missing"),
        ] {
            let error = check_command_starts(&directory, command).expect_err(command);
            assert!(error.reason.contains(expected), "{error}");
        }
    }

    #[test]
    fn resolved_command_is_accepted_without_running_it() {
        let directory = create_scripts();
        for command in [
            "./pass.sh",
            "sh pass.sh 2>&1 | sed 's/a;b|c/d/'",
            "echo 1 >> log; tee -a log",
            "echo 1 >> log; exit 3",
        ] {
            let command = prefix_with_cd(&directory, command);
            assert_eq!(check_syntax(CommandRole::Pass, &command), Ok(()));
            list_named_files(&command);
        }
        assert!(!directory.path().join("log").exists());
    }

    #[test]
    fn empty_command_is_rejected() {
        for command in ["", " \n", "# cat", "$IMP_OPT_UNSET", "${IMP_OPT_UNSET} $1"] {
            assert!(check_syntax(CommandRole::Pass, command).is_err(), "{command}");
        }
        for command in ["${IMP_OPT_UNSET:-cat}", "$(echo cat)", "$IMP_OPT_UNSET cat"] {
            assert_eq!(check_syntax(CommandRole::Pass, command), Ok(()));
        }
    }

    #[test]
    fn crash_that_mentions_an_argument_is_not_a_start_failure() {
        let command = "echo 'label' not found >&2; exit 1";
        assert_eq!(check_command_starts(&create_scripts(), command), Ok(()));
    }

    #[test]
    fn unresolved_command_that_starts_is_accepted() {
        let directory = create_scripts();
        for command in ["pyhton3 pass.py || cat", "f() { cat; }; f", "p=cat; $p", "p=false; $p"] {
            assert_eq!(check_command_starts(&directory, command), Ok(()));
        }
    }
}
