//! The source text of a program, and its lowering to IR.

mod file;
mod location;
mod read;
mod render;

use std::sync::OnceLock;

use imp_frontend::bril::{self, SourceMap};
use imp_frontend::{imp, lambda};
use imp_ir::{Diagnostic, Module, SizeEstimate, Span};
use memchr::{memchr, memmem};

pub use location::Position;
pub use read::SourceError;

use self::file::SourceFile;
use crate::language::Language;

/// The source text of a program.
#[derive(Clone, Debug)]
pub struct Source {
    /// The file name that diagnostics show.
    pub name: String,
    /// The language.
    pub language: Language,
    /// The compiler options, if the language is λc. Their spans come from [`Source::append`].
    pub lambda: lambda::Options,
    /// Empty after [`Source::release_text`], until the text is needed again.
    text: OnceLock<String>,
    /// Set if the file changed after its text was released. No span then has a location.
    text_loss: OnceLock<()>,
    /// The file that the whole text was read from, if it can be read again.
    file: Option<SourceFile>,
    /// The start offset and name of each appended file.
    appended_files: Vec<(u32, String)>,
    /// The offset of each line, computed on demand.
    line_starts: OnceLock<Vec<u32>>,
    /// The source positions in Bril JSON. Only diagnostics and profiles need them.
    origins: OnceLock<SourceMap>,
}

impl Source {
    /// Creates a source from `text`. Strips a byte-order mark, and normalises line endings to `\n`.
    pub fn new(name: impl Into<String>, text: impl Into<String>, language: Language) -> Source {
        let mut text: String = text.into();
        if text.starts_with('\u{feff}') || memchr(b'\r', text.as_bytes()).is_some() {
            text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        }
        Source {
            name: name.into(),
            language,
            lambda: lambda::Options::default(),
            text: text.into(),
            text_loss: OnceLock::new(),
            file: None,
            appended_files: Vec::new(),
            line_starts: OnceLock::new(),
            origins: OnceLock::new(),
        }
    }

    /// Appends the text of `other`, and returns its span. Diagnostics in that span keep the name
    /// and line numbers of `other`.
    pub fn append(&mut self, other: Source) -> Result<Span, SourceError> {
        if self.text().len() + other.text().len() >= self.language.max_file_size() {
            let name = format!("{} with {}", self.name, other.name);
            return Err(SourceError::TooLarge(name, self.language));
        }
        let start = self.text().len() + 1;
        self.text = format!("{}\n{}", self.text(), other.text()).into();
        self.file = None;
        self.appended_files.push((start as u32, other.name));
        self.line_starts.take();
        Ok(Span::from(start..self.text().len()))
    }

    /// The text that spans index into.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| self.read_text_again())
    }

    /// Frees the text if it came from a regular file, which is read again if the text is needed.
    /// After lowering, only diagnostics and reports need it.
    pub fn release_text(&mut self) {
        if self.file.is_some() {
            self.text.take();
        }
    }

    /// Lowers the program to IR. If `observe` is not empty, an IMP program prints the variables
    /// that it names.
    pub fn lower(&self, observe: &[String]) -> Result<Module, Vec<Diagnostic>> {
        let _span = tracing::info_span!("lower", file = self.name).entered();
        let module = match self.language {
            Language::Imp => imp::lower(self.text(), &imp::Options { observe: observe.to_vec() }),
            _ if !observe.is_empty() => {
                Err(vec![Diagnostic::new(Span::NONE, "--observe applies only to IMP programs")])
            }
            Language::Ir => imp_ir::text::parse(self.text()).map_err(|error| vec![error]),
            Language::Bril => bril::read_text(self.text()),
            Language::Json => bril::read_json(self.text()),
            Language::Lc => lambda::lower(self.text(), &self.lambda),
        }?;
        SizeEstimate::from_module(&module).check_limit().map_err(|error| vec![error])?;
        Ok(module)
    }

    /// Returns the arguments in an `ARGS:` comment, the convention of Bril's test suite.
    pub fn recorded_args(&self) -> Option<Vec<&str>> {
        let comment_markers: &[&str] = match self.language {
            Language::Json => return None,
            Language::Bril => &["#"],
            Language::Lc => &["//"],
            Language::Imp | Language::Ir => &["#", "//", "/*", "(*"],
        };
        let start = memmem::find(self.text().as_bytes(), b"ARGS:")?;
        let (before, after) = (&self.text()[..start], &self.text()[start + "ARGS:".len()..]);
        let line_prefix = before.rsplit('\n').next()?;
        if !comment_markers.iter().any(|marker| line_prefix.contains(marker)) {
            return None;
        }
        let args = after.split('\n').next()?.split_whitespace();
        Some(args.take_while(|arg| !matches!(*arg, "*)" | "*/")).collect())
    }
}
