//! Reads a source file, and checks its size and encoding.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::Source;
use super::file::SourceFile;
use crate::language::Language;

/// Why a source file could not be read. Each variant has the file's name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the error messages document the variants")]
pub enum SourceError {
    #[error("cannot read {0}: {1}")]
    Io(String, io::Error),
    #[error("{0} is UTF-16 text; save it with the UTF-8 encoding")]
    Utf16(String),
    #[error(
        "{name} is not UTF-8 text: the byte {byte:#04X} on line {line} suggests Latin-1 or \
         another legacy encoding; save it with the UTF-8 encoding"
    )]
    InvalidUtf8 { name: String, byte: u8, line: usize },
    #[error("{0} is larger than the limit of {limit} MiB", limit = .1.max_file_size() >> 20)]
    TooLarge(String, Language),
    #[error(
        "cannot infer the language of {0}; name it .imp, .ir, .bril, .json or .lc, or pass --lang"
    )]
    UnknownLanguage(String),
}

impl Source {
    /// Reads the file at `path`, or standard input if `path` is `-`. Without `language`, a file's
    /// extension selects the language, and standard input is Bril JSON.
    pub fn read(path: &Path, language: Option<Language>) -> Result<Source, SourceError> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let io_error = |error| SourceError::Io(name.clone(), error);
        let reader: Box<dyn Read> = if is_stdin {
            Box::new(io::stdin())
        } else if path.is_dir() {
            return Err(io_error(io::ErrorKind::IsADirectory.into()));
        } else {
            Box::new(File::open(path).map_err(io_error)?)
        };
        let default_language =
            if is_stdin { Some(Language::Json) } else { Language::from_path(path) };
        let Some(language) = language.or(default_language) else {
            return Err(SourceError::UnknownLanguage(name));
        };
        let max_size = language.max_file_size();
        let file = if is_stdin { None } else { SourceFile::from_path(path) };
        // The size is only a hint: a pipe has none, and a file may grow.
        let file_size = file.as_ref().map_or(0, |file| file.size);
        let mut bytes = Vec::with_capacity(file_size.min(max_size as u64) as usize + 1);
        if reader.take(max_size as u64 + 1).read_to_end(&mut bytes).map_err(io_error)? > max_size {
            return Err(SourceError::TooLarge(name, language));
        }
        let text = decode_utf8(bytes, &name)?;
        let file = file.filter(|file| file.size == text.len() as u64);
        Ok(Source { file, ..Source::new(name, text, language) })
    }

    /// Returns the text that [`Source::release_text`] freed. If the file has changed since, returns
    /// spaces instead, so that every span is still in bounds.
    pub(super) fn read_text_again(&self) -> String {
        let file = self.file.as_ref().expect("only the text of a file is released");
        if file.is_unchanged()
            && let Ok(source) = Source::read(&file.path, Some(self.language))
            && let Some(text) = source.text.into_inner()
            && file.is_unchanged()
        {
            return text;
        }
        self.text_loss.get_or_init(|| ());
        " ".repeat(file.size as usize)
    }
}

/// Decodes `bytes`, the contents of the file `name`. An error names the likely encoding.
fn decode_utf8(bytes: Vec<u8>, name: &str) -> Result<String, SourceError> {
    // UTF-16 starts with its byte-order mark, or else with an ASCII character beside a zero byte.
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..128, 0, ..] | [0, 1..128, ..] = bytes[..] {
        return Err(SourceError::Utf16(name.into()));
    }
    String::from_utf8(bytes).map_err(|error| {
        let (valid, invalid) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let line = valid.split(|&byte| byte == b'\n').count();
        SourceError::InvalidUtf8 { name: name.into(), byte: invalid[0], line }
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use imp_ir::Span;

    use super::*;

    #[test]
    fn released_text_is_read_again_unless_the_file_changed() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("program.imp");
        fs::write(&path, "x := 1\r\n").unwrap();
        let mut source = Source::read(&path, None).unwrap();
        source.release_text();
        assert_eq!(source.text(), "x := 1\n");

        source.release_text();
        fs::write(&path, "skip").unwrap();
        assert_eq!(source.position(Span::from(2..4)), None);
        assert_eq!(source.text(), " ".repeat(8));
    }

    #[test]
    fn appended_text_is_not_released() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("program.lc");
        fs::write(&path, "first").unwrap();
        let mut source = Source::read(&path, None).unwrap();
        source.append(Source::new("other", "second", Language::Lc)).unwrap();
        source.release_text();
        assert_eq!(source.text(), "first\nsecond");
    }
}
