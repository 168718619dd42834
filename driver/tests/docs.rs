//! Runs the commands in the README and `docs/`. Each code block is one test, and runs in its own
//! temporary directory, which contains a link to `examples`.
//!
//! In an `sh` block, each line is a command. In a `console` block, a command starts with `$` and is
//! followed by its expected output lines, where `...` is a wildcard. The expected exit code is 0,
//! unless a comment such as `# exits 1` overrides it. A block is ignored if it uses an external
//! tool that is not on `PATH`.

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use which::which;

const EXTERNAL_TOOLS: [&str; 6] = ["bril2json", "brili", "brench", "dot", "lvn.py", "python3"];

/// The command with which the README runs the binary before it is installed.
const CARGO_RUN_COMMAND: &str = "cargo run --release -p imp-opt --";

struct Example {
    command: String,
    expected_lines: Vec<String>,
}

impl Example {
    fn new(command: &str) -> Example {
        Example {
            command: command.replace(CARGO_RUN_COMMAND, "imp-opt"),
            expected_lines: Vec::new(),
        }
    }

    fn uses_tool(&self, tool: &str) -> bool {
        let follows_prefix = |prefix: &&str| self.command.contains(&format!("{prefix}{tool} "));
        self.command.starts_with(tool) || [" | ", "'", "python3 "].iter().any(follows_prefix)
    }
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut pages: Vec<PathBuf> =
        fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path()).collect();
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.push(root.join("README.md"));
    let missing_tools: Vec<_> = EXTERNAL_TOOLS.iter().filter(|tool| which(tool).is_err()).collect();
    let mut trials = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        for (block_index, block) in text.split("```").skip(1).step_by(2).enumerate() {
            let examples = parse_examples(block);
            if examples.is_empty() {
                continue;
            }
            let uses_missing_tool = examples
                .iter()
                .any(|example| missing_tools.iter().any(|tool| example.uses_tool(tool)));
            let name =
                format!("{}, block {}", page.file_name().unwrap().display(), block_index + 1);
            let root = root.clone();
            let trial = Trial::test(name, move || run_examples(&examples, &root));
            // The examples are written for a POSIX shell.
            trials.push(trial.with_ignored_flag(uses_missing_tool || !cfg!(unix)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Returns the commands in the code block `block`, except those that invoke Cargo.
fn parse_examples(block: &str) -> Vec<Example> {
    let mut lines = block.lines().map(str::trim);
    let language = lines.next().unwrap_or_default();
    let mut examples: Vec<Example> = Vec::new();
    for line in lines.filter(|line| !line.is_empty()) {
        match (language, line.strip_prefix("$ ")) {
            ("sh", _) => examples.push(Example::new(line)),
            ("console", Some(command)) => examples.push(Example::new(command)),
            ("console", None) => {
                let example = examples.last_mut().expect("a console block starts with a command");
                example.expected_lines.push(line.into());
            }
            ("", command) => assert!(
                command.is_none() && !line.starts_with("imp-opt "),
                "the code block that contains `{line}` must be tagged `sh` or `console`"
            ),
            _ => {}
        }
    }
    examples.retain(|example| !example.command.contains("cargo "));
    examples
}

/// Runs `examples` in order, in one temporary directory. `root` is the root of the repository.
fn run_examples(examples: &[Example], root: &Path) -> Result<(), Failed> {
    let directory = tempfile::tempdir()?;
    symlink(root.join("examples"), directory.path().join("examples"))?;
    if let Ok(script) = which("lvn.py") {
        symlink(script, directory.path().join("lvn.py"))?;
    }
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_imp-opt")).parent().unwrap();
    let search_path = format!("{}:{}", binary_directory.display(), env::var("PATH")?);
    for Example { command, expected_lines } in examples {
        let output = Command::new("sh")
            .args(["-c", &format!("exec 2>&1; {command}")])
            .current_dir(&directory)
            .stdin(Stdio::null())
            .env("PATH", &search_path)
            .env("HOME", directory.path())
            .env("NO_COLOR", "1")
            .output()?;
        let stdout = String::from_utf8(output.stdout)?;
        let expected_code =
            command.split_once("exits ").map_or(Ok(0), |(_, rest)| rest[..1].parse())?;
        if output.status.code() != Some(expected_code) {
            return Err(format!("`{command}` terminated with {}:\n{stdout}", output.status).into());
        }
        if let Some(line) = find_missing_line(expected_lines, &stdout) {
            return Err(format!("`{command}` did not print `{line}` in order:\n{stdout}").into());
        }
    }
    Ok(())
}

/// Matches `expected_lines` as a subsequence of the lines of `output`, and returns the first one
/// that has no match.
fn find_missing_line<'a>(expected_lines: &'a [String], output: &str) -> Option<&'a String> {
    let mut actual_lines = output.lines().map(str::trim);
    let mut patterns = expected_lines.iter().filter(|&line| line != "...");
    patterns.find(|pattern| !actual_lines.any(|line| matches_pattern(line, pattern)))
}

fn matches_pattern(line: &str, pattern: &str) -> bool {
    match pattern.split_once("...") {
        Some((prefix, suffix)) => line.starts_with(prefix) && line.ends_with(suffix),
        None => line == pattern,
    }
}
