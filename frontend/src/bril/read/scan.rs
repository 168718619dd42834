//! Scans JSON text eight bytes at a time, with word arithmetic (SWAR).

/// Returns the word whose bytes all equal `byte`.
const fn repeat_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Returns the eight bytes from `start` on, the first in the lowest bits, if there are that many.
#[inline(always)]
fn load_word(bytes: &[u8], start: usize) -> Option<u64> {
    Some(u64::from_le_bytes(bytes.get(start..start + 8)?.try_into().ok()?))
}

/// Returns the index of the first byte of `bytes` from `start` on that is not whitespace, or else
/// their length.
#[inline(never)]
pub(super) fn skip_whitespace(bytes: &[u8], mut start: usize) -> usize {
    while matches!(bytes.get(start), Some(b' ' | b'\n' | b'\t' | b'\r')) {
        start += 1;
        while let Some(word) = load_word(bytes, start) {
            let differences = word ^ repeat_byte(b' ');
            if differences != 0 {
                start += differences.trailing_zeros() as usize / 8;
                break;
            }
            start += 8;
        }
    }
    start
}

/// Returns the index of the first quote, backslash or control character of `bytes` from `start` on,
/// or else their length. A short name takes one step.
#[inline(always)]
pub(super) fn find_special_byte(bytes: &[u8], mut start: usize) -> usize {
    while let Some(word) = load_word(bytes, start) {
        // A subtraction sets the high bit of the first ASCII byte that is less than its operand.
        // Flipping bit 1 maps a quote to 0x20, and permutes the control characters below it.
        let quotes_and_controls = (word ^ repeat_byte(2)).wrapping_sub(repeat_byte(0x21));
        let backslashes = (word ^ repeat_byte(b'\\')).wrapping_sub(repeat_byte(1));
        let flags = (quotes_and_controls | backslashes) & !word & repeat_byte(0x80);
        if flags != 0 {
            return start + flags.trailing_zeros() as usize / 8;
        }
        start += 8;
    }
    find_special_byte_in_tail(bytes, start)
}

#[cold]
fn find_special_byte_in_tail(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| !is_special_byte(byte)).count()
}

fn is_special_byte(byte: u8) -> bool {
    byte == b'"' || byte == b'\\' || byte < b' '
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn word_scan_matches_byte_scan() {
        for filler in [b' ', b'!', b'#', b']', 0x80, 0xff] {
            for byte in 0..=u8::MAX {
                for index in 0..20 {
                    let mut bytes = [filler; 20];
                    bytes[index] = byte;
                    let expected = if is_special_byte(byte) { index } else { bytes.len() };
                    assert_eq!(find_special_byte(&bytes, 0), expected, "{bytes:?}");
                }
            }
        }
    }

    #[test]
    fn whitespace_of_any_length_is_skipped() {
        for line_break in ["", "\n", "\r\n\t"] {
            for space_count in 0..20 {
                let whitespace = format!("{line_break}{}", " ".repeat(space_count));
                for rest in ["", "}", "\x0c         ", "null, true"] {
                    let text = format!("{whitespace}{rest}");
                    assert_eq!(skip_whitespace(text.as_bytes(), 0), whitespace.len(), "{text:?}");
                }
            }
        }
    }
}
