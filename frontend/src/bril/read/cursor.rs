//! A cursor over JSON text, with the lexical primitives that the JSON parser uses.
//!
//! Nearly all of a program is punctuation and strings without escapes. The cursor scans those
//! directly, which is faster than a `serde` visitor and yields their spans. Most numbers, escape
//! sequences and ignored values are delegated to `serde_json`.

use bumpalo::Bump;
use imp_ir::Span;
use serde::Deserialize;

use super::scan::{find_special_byte, skip_whitespace};

/// An integer with this many digits fits in an `i64`.
const MAX_SMALL_DIGITS: usize = 18;

/// A syntax or schema error in a JSON program.
pub(super) struct JsonError {
    pub span: Span,
    pub message: String,
    /// The path of the invalid value, such as `.functions[0].name`, built as the error propagates.
    pub path: String,
}

pub(super) type JsonResult<T> = Result<T, Box<JsonError>>;

impl JsonError {
    #[cold]
    pub fn new(span: Span, message: impl Into<String>) -> Box<JsonError> {
        Box::new(JsonError { span, message: message.into(), path: String::new() })
    }

    #[cold]
    pub fn prepend_key(mut self: Box<Self>, key: &str) -> Box<JsonError> {
        self.path = format!(".{key}{}", self.path);
        self
    }

    #[cold]
    pub fn prepend_index(mut self: Box<Self>, index: usize) -> Box<JsonError> {
        self.path = format!("[{index}]{}", self.path);
        self
    }
}

/// A position in JSON text. The methods that are not inlined take it by value, so that the parser
/// can keep it in registers.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    text: &'t str,
    offset: usize,
    /// The storage of the strings that had escape sequences.
    arena: &'t Bump,
}

impl<'t> Cursor<'t> {
    /// Returns a cursor at the start of `text`, after any byte order mark.
    pub fn new(text: &'t str, arena: &'t Bump) -> Self {
        Cursor { text, offset: text.len() - text.trim_start_matches('\u{feff}').len(), arena }
    }

    /// Skips whitespace, and returns the next byte without consuming it.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        let mut byte = *bytes.get(self.offset)?;
        if byte == b' ' {
            self.offset += 1;
            byte = *bytes.get(self.offset)?;
        }
        // Anything longer than one space is usually a line break and its indentation.
        if byte <= b' ' {
            self.offset = skip_whitespace(bytes, self.offset);
            byte = *bytes.get(self.offset)?;
        }
        Some(byte)
    }

    /// Skips whitespace, and returns the offset of the next token.
    #[inline(always)]
    pub fn start_span(&mut self) -> usize {
        self.peek();
        self.offset
    }

    /// Returns the span from the offset `start` to the cursor.
    #[inline(always)]
    pub fn end_span(&self, start: usize) -> Span {
        Span { start: start as u32, end: self.offset as u32 }
    }

    /// Consumes `byte` if it is next, and returns whether it was.
    #[inline(always)]
    pub fn accept(&mut self, byte: u8) -> bool {
        let found =
            self.text.as_bytes().get(self.offset) == Some(&byte) || self.peek() == Some(byte);
        if found {
            self.offset += 1;
        }
        found
    }

    /// Consumes `byte`, or returns an error that describes it as `expected`.
    #[inline(always)]
    pub fn expect(&mut self, byte: u8, expected: &str) -> JsonResult<()> {
        if self.accept(byte) { Ok(()) } else { Err(self.diagnose_unexpected(expected)) }
    }

    #[inline(always)]
    pub fn accept_null(&mut self) -> bool {
        let found =
            self.peek() == Some(b'n') && self.text.as_bytes()[self.offset..].starts_with(b"null");
        if found {
            self.offset += "null".len();
        }
        found
    }

    /// Parses a string.
    #[inline(always)]
    pub fn parse_string(&mut self) -> JsonResult<&'t str> {
        if self.peek() != Some(b'"') {
            return Err(self.diagnose_unexpected("a string"));
        }
        let start = self.offset + 1;
        let end = find_special_byte(self.text.as_bytes(), start);
        if self.text.as_bytes().get(end) == Some(&b'"') {
            self.offset = end + 1;
            return Ok(&self.text[start..end]);
        }
        let unescaped;
        (unescaped, self.offset) = self.unescape_string()?;
        Ok(unescaped)
    }

    /// Returns the string at the cursor, and the offset of its end.
    #[cold]
    fn unescape_string(self) -> JsonResult<(&'t str, usize)> {
        let (unescaped, end) = self.deserialize_value::<String>()?;
        Ok((self.arena.alloc_str(&unescaped), end))
    }

    /// Parses the next value if it is a non-negative integer of a few digits, as most literals are.
    #[inline(always)]
    pub fn accept_small_integer(&mut self) -> Option<i64> {
        let start = self.start_span();
        let mut value = 0;
        for (length, &byte) in
            self.text.as_bytes()[start..].iter().enumerate().take(MAX_SMALL_DIGITS)
        {
            match byte {
                // JSON has no leading zeros.
                b'0'..=b'9' if value > 0 || length == 0 => {
                    value = 10 * value + i64::from(byte - b'0')
                }
                b',' | b'}' | b' ' | b'\n' if length > 0 => {
                    self.offset += length;
                    return Some(value);
                }
                _ => break,
            }
        }
        None
    }

    /// Deserialises the next value with `serde_json`.
    #[inline(always)]
    pub fn parse_value<T: Deserialize<'t>>(&mut self) -> JsonResult<T> {
        let value;
        (value, self.offset) = self.deserialize_value()?;
        Ok(value)
    }

    /// Returns the value at the cursor, and the offset of its end.
    #[inline(never)]
    fn deserialize_value<T: Deserialize<'t>>(self) -> JsonResult<(T, usize)> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.offset..]).into_iter();
        let value = values.next().ok_or_else(|| self.diagnose_eof())?;
        let value = value.map_err(|error| self.convert_error(&error))?;
        Ok((value, self.offset + values.byte_offset()))
    }

    /// Returns the error "expected `expected`, found ..." for the next token.
    #[cold]
    pub fn diagnose_unexpected(self, expected: &str) -> Box<JsonError> {
        let rest = &self.text[self.offset..];
        let Some(first) = rest.chars().next() else { return self.diagnose_eof() };
        let found = match first {
            '"' => "a string".to_owned(),
            '[' => "an array".to_owned(),
            '{' => "an object".to_owned(),
            '-' | '0'..='9' => "a number".to_owned(),
            'a'..='z' => {
                let keyword = rest.chars().take_while(char::is_ascii_lowercase);
                format!("`{}`", keyword.take(20).collect::<String>())
            }
            _ => format!("`{}`", first.escape_debug()),
        };
        let span = Span::from(self.offset..self.offset + first.len_utf8());
        JsonError::new(span, format!("expected {expected}, found {found}"))
    }

    #[cold]
    fn diagnose_eof(&self) -> Box<JsonError> {
        JsonError::new(self.find_last_char(self.text.len()), "unexpected end of input")
    }

    /// Converts the line and column of `error`, which are relative to the cursor, to a span, and
    /// strips them from its message.
    #[cold]
    fn convert_error(&self, error: &serde_json::Error) -> Box<JsonError> {
        if error.is_eof() {
            return self.diagnose_eof();
        }
        let rest = &self.text[self.offset..];
        let preceding_lines = rest.split_inclusive('\n').take(error.line().saturating_sub(1));
        let end = self.offset + preceding_lines.map(str::len).sum::<usize>() + error.column();
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(prefix, _)| prefix);
        JsonError::new(self.find_last_char(end), message)
    }

    /// Returns the span of the last non-whitespace character before the offset `end`.
    fn find_last_char(&self, end: usize) -> Span {
        let prefix = self.text[..self.text.ceil_char_boundary(end)].trim_end();
        let start = prefix.char_indices().next_back().map_or(0, |(start, _)| start);
        Span::from(start..prefix.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_integers_exclude_other_numbers() {
        for (text, expected) in [
            (" 0}", Some(0)),
            ("120,", Some(120)),
            ("01}", None),
            ("1.5}", None),
            ("1e3}", None),
            ("-1}", None),
            ("9223372036854775808}", None),
            ("}", None),
        ] {
            assert_eq!(Cursor::new(text, &Bump::new()).accept_small_integer(), expected, "{text}");
        }
    }
}
