//! `--dump-after`: prints the program as lowered, and after each pass that changes it. It is shown
//! as IMP if that is the output format, and otherwise as IR.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use imp_opt::ir::Module;
use imp_opt::passes::{ParsePipelineError, Pass};
use imp_opt::{ExternalPasses, Format, Language, Options, Snapshot, Syntax, format_unified_diff};

use crate::console::write_stderr;
use crate::error::CliError;
use crate::output_file::{Content, OutputFile, check_output_directory, create_new_file};
use crate::pass_name_parser::PassNameParser;
use crate::style::BOLD;

/// The parameters of the 64-bit FNV-1a hash. Unlike `std::hash`, it is the same in every build.
const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

#[derive(clap::Args)]
#[command(next_help_heading = "Dumps")]
pub struct DumpArgs {
    /// Print the IR after these passes (or `pass-cmd`, or `all`) whenever they change it. With
    /// `--emit imp`, print the program as IMP
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PassNameParser(parse_dump_point))]
    dump_after: Vec<String>,
    /// Print each dump as a diff against the program before the pass
    #[arg(long)]
    diff: bool,
    /// Write the dumps to this directory as numbered .ir or .imp files, replacing any previous dumps
    #[arg(long, value_name = "DIR", allow_negative_numbers = true, conflicts_with = "diff")]
    dump_dir: Option<PathBuf>,
}

fn parse_dump_point(name: &str) -> Result<String, ParsePipelineError> {
    if name != "all" && name != ExternalPasses::NAME {
        name.parse::<Pass>()?;
    }
    Ok(name.to_owned())
}

impl DumpArgs {
    /// Returns whether any dump option was given.
    pub fn is_enabled(&self) -> bool {
        !self.dump_after.is_empty() || self.diff || self.dump_dir.is_some()
    }

    fn is_pass_selected(&self, pass_name: &str) -> bool {
        self.dump_after.is_empty()
            || self.dump_after.iter().any(|name| name == "all" || name == pass_name)
    }
}

/// A pass observer that writes the dumps.
pub struct Dumper<'a> {
    args: &'a DumpArgs,
    options: &'a Options,
    /// The program before the current pass. It is only maintained for `--diff`.
    previous_text: String,
    dump_count: usize,
    /// The first write error, after which no more dumps are written.
    write_error: Option<CliError>,
}

impl<'a> Dumper<'a> {
    /// Prepares the dump directory and dumps `lowered`. Returns `None` if dumps are disabled.
    pub fn start(
        args: &'a DumpArgs,
        options: &'a Options,
        lowered: &Module,
    ) -> Result<Option<Dumper<'a>>, CliError> {
        if !args.is_enabled() {
            return Ok(None);
        }
        if let Some(directory) = &args.dump_dir {
            prepare_directory(directory)?;
        }
        let text = options.format_dump(lowered);
        let mut dumper = Dumper {
            args,
            options,
            previous_text: String::new(),
            dump_count: 0,
            write_error: None,
        };
        dumper.write_dump("lowered", "as lowered", &text)?;
        dumper.previous_text = text;
        Ok(Some(dumper))
    }

    /// Dumps the module of `snapshot`, if its pass is selected and changed it.
    pub fn dump_snapshot(&mut self, snapshot: Snapshot) {
        if !snapshot.changed || self.write_error.is_some() {
            return;
        }
        let (pass_name, label) = match snapshot.iteration {
            Some(iteration) => {
                (snapshot.pass, format!("{} (iteration {iteration})", snapshot.pass))
            }
            None => (
                ExternalPasses::NAME,
                format!("`{}`", snapshot.pass.replace(char::is_control, " ")),
            ),
        };
        let mut text_before = None;
        if self.args.diff {
            let text_after = self.options.format_dump(snapshot.module);
            text_before = Some(std::mem::replace(&mut self.previous_text, text_after));
        }
        if !self.args.is_pass_selected(pass_name) {
            return;
        }
        let text = match text_before {
            // A pass may change only what IMP does not show, such as the form or a label.
            Some(text_before) if self.is_imp() && text_before == self.previous_text => return,
            Some(text_before) => format_unified_diff(&text_before, &self.previous_text),
            None => self.options.format_dump(snapshot.module),
        };
        let title = format!("after {label}");
        self.write_error = self.write_dump(pass_name, &title, &text).err();
    }

    fn is_imp(&self) -> bool {
        self.options.format == Some(Format::Imp)
    }

    /// Returns the first write error, if there was one.
    pub fn finish(self) -> Result<(), CliError> {
        self.write_error.map_or(Ok(()), Err)
    }

    /// Writes `text` with `title` as a comment, so that the dump is a valid program.
    fn write_dump(&mut self, pass_name: &str, title: &str, text: &str) -> Result<(), CliError> {
        let Some(directory) = &self.args.dump_dir else {
            let marker = if self.options.syntax == Syntax::Bril { "#" } else { "//" };
            write_stderr(format!("{BOLD}{marker} {title}{BOLD:#}\n{text}\n"));
            return Ok(());
        };
        let extension = if self.is_imp() { "imp" } else { "ir" };
        let file_name = format!("{:03}-{pass_name}.{extension}", self.dump_count);
        let path = directory.join(&file_name);
        self.dump_count += 1;
        check_dump_path(&path)?;
        let body = format!("// {title}\n{}\n", text.trim_end());
        let checksum_line = format_checksum_line(&file_name, body.as_bytes());
        create_new_file(&path, &(body + &checksum_line)).map_err(|error| match error.kind() {
            // Previous dumps have been removed, so an existing file belongs to the user.
            io::ErrorKind::AlreadyExists => CliError::fatal(format!(
                "cannot write {}: the file exists and is not an unedited dump; move or delete it",
                path.display()
            )),
            _ => CliError::from_write_error(path.display(), error),
        })
    }
}

/// Returns the last line of the dump `file_name`, whose other lines are `body`. It no longer
/// matches once the file is edited or renamed.
fn format_checksum_line(file_name: &str, body: &[u8]) -> String {
    let mut hash = FNV_OFFSET_BASIS;
    for &byte in file_name.as_bytes().iter().chain(body) {
        hash = (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
    }
    format!("// dump checksum: {hash:016x}\n")
}

/// Fails if `path` is read-only, or is an input or another output of the command.
fn check_dump_path(path: &Path) -> Result<(), CliError> {
    let language = Language::from_path(path).unwrap_or(Language::Ir);
    OutputFile::open("--dump-dir", path, Content::Program(language)).map(drop)
}

/// Creates `directory` and removes the dumps of any previous run, which would otherwise be
/// interleaved with the new ones. Removes nothing if one of them must not be overwritten.
fn prepare_directory(directory: &Path) -> Result<(), CliError> {
    check_output_directory("--dump-dir", directory)?;
    let to_cli_error = |error| CliError::from_write_error(directory.display(), error);
    fs::create_dir_all(directory).map_err(to_cli_error)?;
    let previous_dumps = find_dumps(directory).map_err(to_cli_error)?;
    for path in &previous_dumps {
        check_dump_path(path)?;
    }
    for path in &previous_dumps {
        fs::remove_file(path).map_err(to_cli_error)?;
    }
    Ok(())
}

/// Returns the regular files in `directory` that are unedited dumps.
fn find_dumps(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if let Some(file_name) = entry.file_name().to_str()
            && is_dump_name(file_name)
            && entry.file_type()?.is_file()
            && has_valid_checksum(file_name, &fs::read(entry.path())?)
        {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}

/// Returns whether `file_name` has the form `NNN-pass.ir` or `NNN-pass.imp`.
fn is_dump_name(file_name: &str) -> bool {
    let Some((number, rest)) = file_name.split_once('-') else { return false };
    number.len() >= 3
        && number.bytes().all(|byte| byte.is_ascii_digit())
        && (rest.ends_with(".ir") || rest.ends_with(".imp"))
}

/// Returns whether `contents`, of the file `file_name`, ends with its own checksum line.
fn has_valid_checksum(file_name: &str, contents: &[u8]) -> bool {
    let last_line = contents.split_inclusive(|&byte| byte == b'\n').next_back().unwrap_or_default();
    let body = &contents[..contents.len() - last_line.len()];
    last_line == format_checksum_line(file_name, body).as_bytes()
}
