//! Saves findings to the output directory, and builds the commands that replay them.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use imp_opt::fuzz::{FindingGroup, PipelineSelection};
use imp_opt::ir::IBig;
use imp_opt::{PassFailure, quote_for_shell, quote_program_argument};

use super::FuzzArgs;
use crate::args::format_path_argument;
use crate::error::CliError;
use crate::output_file::create_new_file;

/// The extension of the file that contains a finding's input for `read`.
const INPUT_EXTENSION: &str = "in";

/// The findings that one campaign has saved.
pub struct FindingStore<'a> {
    args: &'a FuzzArgs,
    /// The path of each saved finding, keyed by [`format_stem`].
    paths: HashMap<String, PathBuf>,
}

impl<'a> FindingStore<'a> {
    pub fn new(args: &'a FuzzArgs) -> FindingStore<'a> {
        FindingStore { args, paths: HashMap::new() }
    }

    /// Returns the path that `group` was saved to, or its default path if saving failed.
    pub fn get_path(&self, group: &FindingGroup) -> PathBuf {
        let stem = format_stem(group);
        self.paths.get(&stem).cloned().unwrap_or_else(|| self.build_path(group, &stem))
    }

    /// Saves `group` and returns its path. No file is overwritten: if `differs-7.bril` exists, the
    /// finding is saved as `differs-7-2.bril`, then `differs-7-3.bril`, and so on.
    pub fn save(&mut self, group: &FindingGroup) -> Result<PathBuf, CliError> {
        let directory = &self.args.output_directory;
        fs::create_dir_all(directory)
            .map_err(|error| CliError::from_write_error(directory.display(), error))?;
        let stem = format_stem(group);
        let mut path = self.build_path(group, &stem);
        let mut suffix = 1;
        while let Err(error) = self.create_files(group, &path) {
            if error.kind() != io::ErrorKind::AlreadyExists {
                return Err(CliError::from_write_error(path.display(), error));
            }
            suffix += 1;
            path = self.build_path(group, &format!("{stem}-{suffix}"));
        }
        self.paths.insert(stem, path.clone());
        Ok(path)
    }

    fn build_path(&self, group: &FindingGroup, stem: &str) -> PathBuf {
        let extension = if group.test_case.source.language.is_bril() { "bril" } else { "imp" };
        self.args.output_directory.join(format!("{stem}.{extension}"))
    }

    /// Creates the program file at `path`, with an `ARGS:` comment above the program and the
    /// replay command below it, and the input file if the program reads any integers.
    fn create_files(&self, group: &FindingGroup, path: &Path) -> io::Result<()> {
        let test_case = &group.test_case;
        let input_path = path.with_extension(INPUT_EXTENSION);
        if input_path.symlink_metadata().is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let comment_marker = if test_case.source.language.is_bril() { "#" } else { "//" };
        let replay_command = self.format_replay_command(group, path);
        let footer = format!("{}\nreplay: {replay_command}", group.finding.format_summary());
        let mut text = format!("{}\n\n", test_case.format_with_args().trim_end());
        for line in footer.split(['\n', '\r']) {
            text += &format!("{comment_marker} {line}\n");
        }
        create_new_file(path, &text)?;
        if !test_case.input.reads.is_empty() {
            create_new_file(&input_path, &(join_integers(&test_case.input.reads, " ") + "\n"))?;
        }
        Ok(())
    }

    /// Returns the shell command that reproduces `group` from its file at `path`.
    pub fn format_replay_command(&self, group: &FindingGroup, path: &Path) -> String {
        let args = self.format_replay_args(group, path);
        if !matches!(group.finding.failure, PassFailure::EngineMismatch(_)) {
            return format!("imp-opt {args}");
        }
        ["fast", "reference"]
            .map(|engine| format!("imp-opt run -p --engine {engine} {args}"))
            .join("; ")
    }

    /// Returns the pipeline options, `path` and the input of `group`, as shell-quoted arguments for
    /// `imp-opt` or `imp-opt reduce`.
    pub fn format_replay_args(&self, group: &FindingGroup, path: &Path) -> String {
        let quote_path = |path: &Path| quote_for_shell(&format_path_argument(path));
        let engine_mismatch = match &group.finding.failure {
            PassFailure::EngineMismatch(mismatch) => Some(mismatch),
            _ => None,
        };
        let mut args = Vec::new();
        if !engine_mismatch.is_some_and(|mismatch| mismatch.on_original) {
            args = self.build_pipeline_args(group);
        }
        args.push(quote_path(path));
        let input = &group.test_case.input;
        if !input.reads.is_empty() {
            args.push(format!("--input {}", quote_path(&path.with_extension(INPUT_EXTENSION))));
        }
        if !input.nondets.is_empty() {
            args.push(format!("--nondet={}", join_integers(&input.nondets, ",")));
        }
        // The `ARGS:` comment is not combined with `--input` or `--nondet`, and `run` ignores it.
        if !input.reads.is_empty() || !input.nondets.is_empty() || engine_mismatch.is_some() {
            let program_args = input.format_arguments(&group.test_case.module);
            args.extend(program_args.iter().map(|arg| quote_program_argument(arg)));
        }
        args.join(" ")
    }

    fn build_pipeline_args(&self, group: &FindingGroup) -> Vec<String> {
        let mut args = match &group.pipeline {
            PipelineSelection::Configured => Vec::new(),
            PipelineSelection::O1 => vec!["-O1".to_owned()],
            PipelineSelection::Size => vec!["-Os".to_owned()],
            PipelineSelection::Full => vec!["-O".to_owned()],
            PipelineSelection::RandomOrder(passes) => {
                let names: Vec<_> = passes.iter().map(|pass| pass.name).collect();
                vec![format!("--passes {}", names.join(","))]
            }
        };
        args.extend(self.args.pipeline.to_quoted_args());
        if self.args.allow_leaks {
            args.push("--allow-leaks".to_owned());
        }
        if self.args.verify_each {
            args.push("--verify-each".to_owned());
        }
        args
    }
}

/// Returns `KIND-SEED`, which identifies `group` within a campaign.
fn format_stem(group: &FindingGroup) -> String {
    format!("{}-{}", group.finding.failure.kind().as_str(), group.seed)
}

fn join_integers(values: &[IBig], separator: &str) -> String {
    values.iter().map(IBig::to_string).collect::<Vec<_>>().join(separator)
}
