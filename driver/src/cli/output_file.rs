//! Output files, written so that no existing data is lost.
//!
//! A command opens an [`OutputFile`] after reading its inputs and before doing any work. Opening
//! rejects a path that is an input, that another output uses, that is read-only, or that contains a
//! program in a different language. Writing replaces the file atomically.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use clap::ValueEnum;
use imp_opt::ir::Module;
use imp_opt::{Format, Language, Source};
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::console::{check_write, write_stdout};
use crate::error::CliError;
use crate::{interrupt, os};

/// The longest chain of symbolic links that is followed. Linux has the same limit.
const MAX_SYMLINK_DEPTH: usize = 40;

/// The size in bytes above which an existing file is not parsed to detect its language.
const MAX_DETECTED_FILE_SIZE: u64 = 1 << 20;

/// The paths that denote standard output.
const STDOUT_PATHS: [&str; 4] = ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"];

/// The kind of data that is written to an output file.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Program(Language),
    Dot,
    Html,
}

impl From<Format> for Content {
    fn from(format: Format) -> Content {
        match format {
            Format::Ir => Content::Program(Language::Ir),
            Format::Imp => Content::Program(Language::Imp),
            Format::Bril => Content::Program(Language::Bril),
            Format::Json => Content::Program(Language::Json),
            Format::Dot => Content::Dot,
        }
    }
}

impl Content {
    fn description(self) -> &'static str {
        match self {
            Content::Program(Language::Imp) => "an IMP program",
            Content::Program(Language::Ir) => "IR text",
            Content::Program(Language::Bril) => "Bril text",
            Content::Program(Language::Json) => "Bril JSON",
            Content::Program(Language::Lc) => "a λc program",
            Content::Dot => "a Graphviz graph",
            Content::Html => "an HTML report",
        }
    }
}

/// Returns the format that the extension of `path` selects, or `None` for an unknown extension.
/// The extension of a language that imp-opt reads but cannot generate is an error.
pub fn infer_format(path: &Path) -> Result<Option<Format>, CliError> {
    match Language::from_path(path) {
        Some(Language::Imp) => return Ok(Some(Format::Imp)),
        Some(language @ Language::Lc) => {
            return Err(CliError::fatal(format!(
                "the extension of {} denotes {}, which this command cannot write; use .ir",
                path.display(),
                Content::Program(language).description()
            )));
        }
        _ => {}
    }
    let extension = path.extension().and_then(|extension| extension.to_str());
    Ok(extension.and_then(|extension| Format::from_str(extension, true).ok()))
}

/// How the current command uses a file.
enum FileRole {
    Input,
    /// It is written by the option with this name.
    Output(&'static str),
}

/// Locks the table of the regular files that the current command uses, keyed by canonical path.
fn lock_file_roles() -> MutexGuard<'static, BTreeMap<PathBuf, FileRole>> {
    static FILE_ROLES: Mutex<BTreeMap<PathBuf, FileRole>> = Mutex::new(BTreeMap::new());
    FILE_ROLES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records that the command reads `path`, so that no output may overwrite it. `-` stands for the
/// file that standard input is redirected from, if any.
pub fn register_input(path: &Path) {
    let canonical_path =
        if path == Path::new("-") { os::resolve_stdin_path() } else { path.canonicalize().ok() };
    if let Some(canonical_path) = canonical_path
        && canonical_path.is_file()
    {
        lock_file_roles().insert(canonical_path, FileRole::Input);
    }
}

/// Fails if `path`, which `option` writes, is an input of the command.
pub fn check_not_input(option: &str, path: &Path) -> Result<(), CliError> {
    if let Ok(canonical_path) = path.canonicalize()
        && let Some(FileRole::Input) = lock_file_roles().get(&canonical_path)
    {
        let name = path.display();
        return Err(CliError::fatal(format!(
            "{name} is an input of this command, and {option} would overwrite it"
        )));
    }
    Ok(())
}

/// Records that `option` writes `target`. Fails if another option writes it too.
fn register_output(option: &'static str, target: &Path) -> Result<(), CliError> {
    match lock_file_roles().insert(canonicalise_target(target), FileRole::Output(option)) {
        Some(FileRole::Output(other_option)) if other_option != option => {
            let name = target.display();
            Err(CliError::fatal(format!("{other_option} and {option} name the same file, {name}")))
        }
        _ => Ok(()),
    }
}

/// Records that `writer` uses standard output. Fails if something else uses it too.
pub fn reserve_stdout(writer: &'static str) -> Result<(), CliError> {
    static STDOUT_WRITER: OnceLock<&str> = OnceLock::new();
    let first_writer = *STDOUT_WRITER.get_or_init(|| writer);
    if first_writer == writer {
        return Ok(());
    }
    Err(CliError::fatal(format!(
        "{first_writer} and {writer} would both write to standard output; name a file instead"
    )))
}

/// Like [`Path::canonicalize`], but neither `target` nor its parent directories need exist.
fn canonicalise_target(target: &Path) -> PathBuf {
    match (target.canonicalize(), target.parent(), target.file_name()) {
        (Ok(canonical_path), ..) => canonical_path,
        (Err(_), Some(parent), Some(name)) => canonicalise_target(parent).join(name),
        _ => target.to_owned(),
    }
}

/// How an [`OutputFile`] is written.
enum Destination {
    Stdout,
    Stderr,
    /// A device, a pipe or an inherited file descriptor, which is appended to and never replaced.
    Stream,
    /// A regular file at this absolute path, which is not a symbolic link and need not exist.
    File(PathBuf),
}

/// A path that has been checked to be safe to write.
pub struct OutputFile {
    path: PathBuf,
    destination: Destination,
}

impl OutputFile {
    /// Checks that `option` may write `content` to `path`, where `-` is standard output. Nothing is
    /// created or modified until [`OutputFile::write`].
    pub fn open(
        option: &'static str,
        path: &Path,
        content: Content,
    ) -> Result<OutputFile, CliError> {
        if path != Path::new("-") {
            check_not_input(option, path)?;
        }
        let to_cli_error = |error| CliError::from_write_error(path.display(), error);
        let destination = resolve_destination(path).map_err(to_cli_error)?;
        if let Destination::Stdout = destination {
            reserve_stdout(option)?;
        }
        if let Destination::File(target) = &destination {
            register_output(option, target)?;
            if target.exists() {
                check_writable(target).map_err(to_cli_error)?;
                check_content(option, path, target, content)?;
            }
        }
        Ok(OutputFile { path: path.to_owned(), destination })
    }

    /// Opens the value of `--html`, if that option was given.
    pub fn open_html(path: Option<&Path>) -> Result<Option<OutputFile>, CliError> {
        path.map(|path| OutputFile::open("--html", path, Content::Html)).transpose()
    }

    /// Returns whether this is standard output.
    pub fn is_stdout(&self) -> bool {
        matches!(self.destination, Destination::Stdout)
    }

    /// Writes `text`. If this fails, a regular file keeps its previous contents.
    pub fn write(&self, text: &str) -> Result<(), CliError> {
        let result = match &self.destination {
            Destination::Stdout => return write_stdout(text),
            Destination::Stderr => io::stderr().write_all(text.as_bytes()),
            Destination::Stream => {
                let stream = File::options().append(true).open(&self.path);
                stream.and_then(|mut stream| stream.write_all(text.as_bytes()))
            }
            Destination::File(target) => replace_file(target, text),
        };
        check_write(self.path.display(), result)
    }
}

/// Follows the symbolic links at `path`, including dangling ones, and classifies the target.
fn resolve_destination(path: &Path) -> io::Result<Destination> {
    if STDOUT_PATHS.iter().any(|name| path == Path::new(name)) {
        return Ok(Destination::Stdout);
    }
    let metadata = fs::metadata(path).ok();
    if metadata.as_ref().is_some_and(|metadata| metadata.is_dir()) {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    if metadata.is_some_and(|metadata| !metadata.is_file()) {
        return Ok(Destination::Stream);
    }
    // Renaming over a file that a standard stream is redirected to would discard its output.
    if let Ok(handle) = Handle::from_path(path) {
        if Handle::stdout().is_ok_and(|stdout| stdout == handle) {
            return Ok(Destination::Stdout);
        }
        if Handle::stderr().is_ok_and(|stderr| stderr == handle) {
            return Ok(Destination::Stderr);
        }
    }
    let mut target = std::path::absolute(path)?;
    for _ in 0..MAX_SYMLINK_DEPTH {
        if os::is_file_descriptor_path(&target) {
            return Ok(Destination::Stream);
        }
        if !target.is_symlink() {
            return Ok(Destination::File(target));
        }
        target = target.with_file_name(target.read_link()?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Fails if the existing file `path` is read-only. A rename would replace it regardless.
fn check_writable(path: &Path) -> io::Result<()> {
    if fs::metadata(path)?.permissions().readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    File::options().write(true).open(path).map(drop)
}

/// Fails if writing `content` would replace a program in `target` with another kind of content.
fn check_content(
    option: &str,
    path: &Path,
    target: &Path,
    content: Content,
) -> Result<(), CliError> {
    let size = fs::metadata(target).map_or(0, |metadata| metadata.len());
    if size == 0 {
        return Ok(());
    }
    let mut language = Language::from_path(target).or(Language::from_path(path));
    if language.is_none() && size <= MAX_DETECTED_FILE_SIZE {
        language = detect_language(target, content);
    }
    match language.map(Content::Program) {
        // The extension is misleading if an earlier command overrode it with `--emit`.
        Some(existing) if existing != content && !has_content(target, content) => {
            Err(CliError::fatal(format!(
                "{option} would replace {} in {} with {}; delete the file or choose another name",
                existing.description(),
                path.display(),
                content.description()
            )))
        }
        _ => Ok(()),
    }
}

/// Returns the language in which `path`, whose extension is unknown, is a non-empty program. If
/// `content` is a program, the languages that imp-opt generates are not tried, so that a scratch
/// file can be reused for another output format.
fn detect_language(path: &Path, content: Content) -> Option<Language> {
    let candidates = match content {
        Content::Program(_) => &[Language::Imp, Language::Lc],
        Content::Dot | Content::Html => Language::value_variants(),
    };
    let is_program_in =
        |language: &Language| parse_file(path, *language).is_some_and(|module| module.size() > 0);
    candidates.iter().copied().find(is_program_in)
}

/// Returns whether the file `path` contains data of the kind `content`, whatever its extension.
fn has_content(path: &Path, content: Content) -> bool {
    let read_first_line = || {
        let file = BufReader::new(File::open(path).ok()?);
        file.lines().next()?.ok()
    };
    match content {
        Content::Program(language) => {
            parse_file(path, language).is_some_and(|module| !module.funcs.is_empty())
        }
        Content::Dot => read_first_line()
            .is_some_and(|line| line.starts_with("digraph ") && line.ends_with('{')),
        Content::Html => read_first_line().is_some_and(|line| line.starts_with("<!doctype html>")),
    }
}

/// Returns the program in `path`, or `None` if it is not valid in `language`.
fn parse_file(path: &Path, language: Language) -> Option<Module> {
    Source::read(path, Some(language)).ok()?.lower(&[]).ok()
}

/// Writes `text` to a temporary file in the directory of `target`.
fn write_temporary_file(target: &Path, text: &str) -> io::Result<NamedTempFile> {
    let directory = target.parent().unwrap_or(target);
    // `File::create_new` applies the default permissions, where `tempfile` would restrict them.
    let mut file = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    file.as_file_mut().write_all(text.as_bytes())?;
    Ok(file)
}

/// Atomically creates or replaces `target`, preserving its permissions.
fn replace_file(target: &Path, text: &str) -> io::Result<()> {
    interrupt::run_uninterrupted(|| {
        let file = write_temporary_file(target, text)?;
        if let Ok(metadata) = fs::metadata(target) {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.persist(target)?;
        Ok(())
    })
}

/// Atomically creates `path` with `text`. Fails with `AlreadyExists` instead of overwriting.
pub fn create_new_file(path: &Path, text: &str) -> io::Result<()> {
    interrupt::run_uninterrupted(|| {
        write_temporary_file(path, text)?.persist_noclobber(path)?;
        Ok(())
    })
}

/// Fails if `path`, the value of `option`, cannot be used as an output directory.
pub fn check_output_directory(option: &str, path: &Path) -> Result<(), CliError> {
    if path == Path::new("-") {
        return Err(CliError::fatal(format!("{option} requires a directory, not standard output")));
    }
    if path.exists() && !path.is_dir() {
        return Err(CliError::from_write_error(
            path.display(),
            io::ErrorKind::NotADirectory.into(),
        ));
    }
    Ok(())
}
