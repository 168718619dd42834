//! Backward compatibility with files that the released version wrote. Never regenerate them.
//!
//! `ir/` contains IR text, with the output of each program in a `.out` file. `fuzz-findings/` is
//! the output directory of `imp-opt fuzz`.

#[path = "../shell/mod.rs"]
mod shell;

use std::fs;
use std::path::{Path, PathBuf};

use imp_opt::Source;
use shell::Shell;

/// Returns the paths of the files in `directory`, which is relative to this file.
fn list_fixtures(directory: &str) -> Vec<PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(directory);
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn released_ir_prints_recorded_output() {
    let mut paths = list_fixtures("ir");
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ir"));
    assert!(paths.len() >= 11);
    let shell = Shell::new();
    for path in paths {
        let source = Source::read(&path, None).unwrap();
        let expected = fs::read_to_string(path.with_extension("out")).unwrap().replace('\r', "");
        for engine in ["fast", "reference"] {
            for level in ["-O0", "-O"] {
                let mut args = vec!["run", "--engine", engine, level, path.to_str().unwrap()];
                args.extend(source.recorded_args().unwrap_or_default());
                assert_eq!(shell.run(&args).assert_exit_code(0).stdout, expected, "{args:?}");
            }
        }
    }
}

/// The replay commands run external passes, which need a Unix shell.
#[cfg(unix)]
#[test]
fn released_findings_replay() {
    let shell = Shell::new();
    std::os::unix::fs::symlink(shell::get_example_path(""), shell.resolve_path("examples"))
        .unwrap();
    let output_directory = shell.resolve_path("fuzz-findings");
    fs::create_dir(&output_directory).unwrap();
    let mut replay_commands = Vec::new();
    for path in list_fixtures("fuzz-findings") {
        fs::copy(&path, output_directory.join(path.file_name().unwrap())).unwrap();
        if let Some((_, command)) = fs::read_to_string(path).unwrap().split_once("replay: imp-opt ")
        {
            replay_commands.push(format!("imp_opt {}", command.trim_end()));
        }
    }
    assert!(replay_commands.len() >= 2);
    for command in replay_commands {
        shell
            .run_script(&command)
            .assert_exit_code(1)
            .assert_stderr_contains("changed the program's behaviour");
    }
}
