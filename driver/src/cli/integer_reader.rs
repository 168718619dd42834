//! Reads the integers that `read` returns from a file or from standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use imp_opt::ir::{IBig, escape_token};

use crate::error::CliError;
use crate::output_file::register_input;

/// The maximum length of one integer literal, in bytes.
const MAX_TOKEN_LEN: usize = 1_000_000;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A lazy iterator over whitespace-separated integers.
pub struct IntegerReader {
    /// The name of the stream in error messages.
    name: String,
    stream: Box<dyn BufRead>,
    /// The reason why iteration stopped before the end of the stream, if it did.
    pub error: Option<String>,
}

impl IntegerReader {
    /// Opens the file at `path`, or standard input if `path` is `None`.
    pub fn open(path: Option<&Path>) -> Result<IntegerReader, CliError> {
        register_input(path.unwrap_or(Path::new("-")));
        let Some(path) = path else {
            let stream = Box::new(io::stdin().lock());
            return Ok(IntegerReader { name: "standard input".into(), stream, error: None });
        };
        let name = path.display().to_string();
        let file = File::open(path)
            .map_err(|error| CliError::fatal(format!("cannot read {name}: {error}")))?;
        Ok(IntegerReader { name, stream: Box::new(BufReader::new(file)), error: None })
    }

    /// Returns the next token, truncated to `MAX_TOKEN_LEN + 1` bytes. It is empty at end of file.
    fn read_token(&mut self) -> io::Result<Vec<u8>> {
        let is_space = |byte: &io::Result<u8>| byte.as_ref().is_ok_and(u8::is_ascii_whitespace);
        let bytes = self.stream.by_ref().bytes().skip_while(is_space);
        bytes.take_while(|byte| !is_space(byte)).take(MAX_TOKEN_LEN + 1).collect()
    }

    /// Returns the next integer, or `None` at end of file. An error omits the name of the stream.
    fn read_integer(&mut self) -> Result<Option<IBig>, String> {
        loop {
            let bytes = self.read_token().map_err(|error| format!("cannot be read: {error}"))?;
            if bytes.is_empty() {
                return Ok(None);
            }
            if bytes.len() > MAX_TOKEN_LEN {
                return Err(format!("contains a token that exceeds {MAX_TOKEN_LEN} digits"));
            }
            let token = str::from_utf8(&bytes).ok().filter(|token| !token.contains('\0'));
            let token = token.ok_or("is not UTF-8 text; save it with the UTF-8 encoding")?;
            let literal = token.trim_start_matches(BYTE_ORDER_MARK);
            if !literal.is_empty() {
                return literal.parse().map(Some).map_err(|_| {
                    format!(
                        "contains `{}`; expected whitespace-separated integers",
                        escape_token(token)
                    )
                });
            }
        }
    }
}

impl Iterator for IntegerReader {
    type Item = IBig;

    fn next(&mut self) -> Option<IBig> {
        match self.read_integer() {
            Ok(value) => value,
            Err(message) => {
                self.error = Some(format!("{} {message}", self.name));
                None
            }
        }
    }
}
