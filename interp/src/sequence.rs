//! Run-length encoded integer sequences for `read` and `nondet`, written as `5,0*9,(1,2)*500`.

use std::fmt;
use std::str::FromStr;

use imp_ir::IBig;

/// The repeat count that denotes infinite repetition, written as `forever`.
pub const INFINITE_REPEAT_COUNT: u64 = u64::MAX;

/// A run-length encoded, possibly infinite sequence of integers.
///
/// ```
/// let sequence: imp_interp::Sequence = "7,(1,-2)*2,0*forever".parse().unwrap();
/// assert_eq!(sequence.to_string(), "7,(1,-2)*2,0*forever");
/// assert!(sequence.into_iter().take(7).eq([7, 1, -2, 1, -2, 0, 0].map(Into::into)));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sequence {
    segments: Vec<Segment>,
}

/// A non-empty list of values, repeated `repeat_count` times. The count is never zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Segment {
    values: Vec<IBig>,
    repeat_count: u64,
}

impl Segment {
    fn period(&self) -> u64 {
        self.values.len() as u64
    }

    fn length(&self) -> u64 {
        self.repeat_count.saturating_mul(self.period())
    }

    fn value_at(&self, offset: u64) -> &IBig {
        &self.values[(offset % self.period()) as usize]
    }
}

impl Sequence {
    /// Returns whether the sequence has no values.
    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// Returns the number of values, saturating at `u64::MAX`.
    pub fn length(&self) -> u64 {
        self.segments.iter().fold(0, |sum, segment| sum.saturating_add(segment.length()))
    }

    /// Appends `repeat_count` repetitions of `values`.
    pub fn push(&mut self, mut values: &[IBig], mut repeat_count: u64) {
        if values.is_empty() || repeat_count == 0 {
            return;
        }
        if values.iter().all(|value| *value == values[0]) {
            repeat_count = repeat_count.saturating_mul(values.len() as u64);
            values = &values[..1];
        }
        match self.segments.last_mut() {
            Some(last) if last.values == values => {
                last.repeat_count = last.repeat_count.saturating_add(repeat_count);
            }
            _ => self.segments.push(Segment { values: values.to_vec(), repeat_count }),
        }
    }

    /// Returns a copy that is truncated or zero-padded to `length` values.
    pub fn resized(&self, length: u64) -> Sequence {
        let mut resized = Sequence::default();
        let mut remaining = length;
        for segment in &self.segments {
            let count = remaining.min(segment.length());
            resized.push(&segment.values, count / segment.period());
            resized.push(&segment.values[..(count % segment.period()) as usize], 1);
            remaining -= count;
        }
        resized.push(&[IBig::ZERO], remaining);
        resized
    }

    /// Returns a copy in which every non-zero value is replaced with 1.
    pub fn to_booleans(&self) -> Sequence {
        let mut booleans = Sequence::default();
        for Segment { values, repeat_count } in &self.segments {
            let values: Vec<_> = values.iter().map(|value| IBig::from(!value.is_zero())).collect();
            booleans.push(&values, *repeat_count);
        }
        booleans
    }

    /// Removes the last segment if it consists of zeros.
    pub fn trim_trailing_zeros(&mut self) {
        self.segments.pop_if(|last| last.values == [IBig::ZERO]);
    }
}

impl FromIterator<IBig> for Sequence {
    fn from_iter<I: IntoIterator<Item = IBig>>(values: I) -> Sequence {
        let mut sequence = Sequence::default();
        for value in values {
            sequence.push(&[value], 1);
        }
        sequence
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let format_segment = |&Segment { ref values, repeat_count }: &Segment| {
            let list = values.iter().map(IBig::to_string).collect::<Vec<_>>().join(",");
            let count = if repeat_count == INFINITE_REPEAT_COUNT {
                "forever".into()
            } else {
                repeat_count.to_string()
            };
            match (values.len(), repeat_count) {
                (_, 1) | (1, 2..=3) => vec![list; repeat_count as usize].join(","),
                (1, _) => format!("{list}*{count}"),
                _ => format!("({list})*{count}"),
            }
        };
        f.write_str(&self.segments.iter().map(format_segment).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Sequence {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Sequence, String> {
        let syntax_error = |token: &str, expected: &str| {
            format!(
                "`{token}` is not {expected}; expected a list such as  5,0*9,(1,2)*500,1*forever"
            )
        };
        let parse_integer =
            |token: &str| token.trim().parse().map_err(|_| syntax_error(token, "an integer"));
        let mut sequence = Sequence::default();
        while !text.is_empty() {
            let (list, rest) = match text.trim_start().strip_prefix('(') {
                Some(rest) => rest.split_once(')').ok_or_else(|| syntax_error(text, "closed"))?,
                None => text.split_at(text.find([',', '*']).unwrap_or(text.len())),
            };
            let values = list.split(',').map(parse_integer).collect::<Result<Vec<IBig>, _>>()?;
            let (suffix, rest) = rest.split_once(',').unwrap_or((rest, ""));
            let repeat_count = match suffix.trim().strip_prefix('*').map(str::trim) {
                None if suffix.trim().is_empty() => Some(1),
                Some("forever") => Some(INFINITE_REPEAT_COUNT),
                digits => digits.and_then(|digits| digits.parse().ok()),
            };
            sequence.push(&values, repeat_count.ok_or_else(|| syntax_error(suffix, "a count"))?);
            text = rest;
        }
        Ok(sequence)
    }
}

impl IntoIterator for Sequence {
    type Item = IBig;
    type IntoIter = SequenceCursor;

    fn into_iter(self) -> SequenceCursor {
        SequenceCursor { segments: self.segments, segment_index: 0, offset: 0, consumed_count: 0 }
    }
}

/// An iterator over the values of a [`Sequence`].
#[derive(Clone, Debug)]
pub struct SequenceCursor {
    segments: Vec<Segment>,
    segment_index: usize,
    /// The offset of the next value in the current segment.
    offset: u64,
    consumed_count: u64,
}

impl SequenceCursor {
    /// Returns the number of values requested so far, including requests past the end.
    pub fn consumed_count(&self) -> u64 {
        self.consumed_count
    }

    /// If the remaining values are periodic, returns the current offset in the period. An exhausted
    /// sequence is treated as repeating zero.
    pub fn phase(&self) -> Option<usize> {
        match self.current_segment() {
            None => Some(0),
            Some(segment) if segment.repeat_count == INFINITE_REPEAT_COUNT => {
                Some((self.offset % segment.period()) as usize)
            }
            Some(_) => None,
        }
    }

    /// Returns a lower bound on the number of consecutive repetitions of `pattern` that start at
    /// the cursor. An exhausted sequence is treated as repeating zero.
    pub fn count_repetitions(&self, pattern: &[IBig]) -> u64 {
        let starts_with_pattern = |segment: &Segment| {
            pattern.len().is_multiple_of(segment.values.len())
                && (self.offset..).zip(pattern).all(|(i, value)| segment.value_at(i) == value)
        };
        match self.current_segment() {
            _ if pattern.is_empty() => INFINITE_REPEAT_COUNT,
            None if pattern.iter().all(IBig::is_zero) => INFINITE_REPEAT_COUNT,
            Some(segment) if starts_with_pattern(segment) => {
                (segment.length() - self.offset) / pattern.len() as u64
            }
            _ => 0,
        }
    }

    /// Skips `count` values, which must all be in the current segment.
    pub fn skip_values(&mut self, count: u64) {
        self.consumed_count += count;
        self.offset += count;
        if self.current_segment().is_some_and(|segment| self.offset == segment.length()) {
            self.segment_index += 1;
            self.offset = 0;
        }
    }

    fn current_segment(&self) -> Option<&Segment> {
        self.segments.get(self.segment_index)
    }
}

impl Iterator for SequenceCursor {
    type Item = IBig;

    fn next(&mut self) -> Option<IBig> {
        let value = self.current_segment().map(|segment| segment.value_at(self.offset).clone());
        self.skip_values(1);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequence_merges_segments_and_resizes() {
        let sequence: Sequence = "1, 1*4, (2,2)*3, (3,4), (3,4)*2, 9*0".parse().unwrap();
        assert_eq!(sequence.to_string(), "1*5,2*6,(3,4)*3");
        assert_eq!(sequence.resized(14).to_string(), "1*5,2*6,3,4,3");
        assert_eq!(sequence.resized(22).to_string(), "1*5,2*6,(3,4)*3,0*5");
    }

    #[test]
    fn parser_reports_syntax_errors() {
        let cases = [("1,,2", "``"), ("(1,2", "closed"), ("1*-3", "count"), ("(1)2", "`2`")];
        for (text, expected) in cases {
            assert!(text.parse::<Sequence>().unwrap_err().contains(expected), "{text}");
        }
    }
}
