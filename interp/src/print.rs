//! Value formatting for `print` and `write`, shared by both engines.

use imp_ir::{Const, Op, Symbols, Type};
use rustc_hash::FxHashSet;

use crate::meter::Meter;
use crate::tagged::{AggregateKind, ValueView};
use crate::{BufferedIo, Host, Limit, Limits};

/// Buffer size in bytes at which output is flushed within one instruction. Arrays that share
/// elements can print far more bytes than they occupy, so the buffer must be bounded.
const FLUSH_THRESHOLD: usize = 1 << 16;

const COST_PER_BYTE: usize = 8;
const COST_PER_FLOAT: usize = 200;

/// Returns the output of `write(values)`, truncated to about a megabyte. The cost is not charged
/// to the run.
pub(crate) fn format_values(
    values: impl IntoIterator<Item = impl ValueView>,
    symbols: &Symbols,
) -> String {
    const MAX_WORK: u64 = 10_000_000;
    let mut io = BufferedIo::default();
    let mut meter = Meter::new(&Limits { work: MAX_WORK, ..Limits::default() });
    let result = Printer::new(&mut io, symbols).print_values(Op::Write, values, &mut meter);
    let text = String::from_utf8_lossy(&io.output);
    if result.is_ok() { text.into_owned() } else { format!("{text}...") }
}

/// Formats values and writes them to the host.
pub(crate) struct Printer<'a> {
    pub host: &'a mut dyn Host,
    symbols: &'a Symbols,
    buffer: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub fn new(host: &'a mut dyn Host, symbols: &'a Symbols) -> Printer<'a> {
        Printer { host, symbols, buffer: Vec::new() }
    }

    /// Executes `op`, which is `print` or `write`, on `values`.
    pub fn print_values(
        &mut self,
        op: Op,
        values: impl IntoIterator<Item = impl ValueView>,
        meter: &mut Meter,
    ) -> Result<(), Limit> {
        for (index, value) in values.into_iter().enumerate() {
            if op == Op::Print && index > 0 {
                self.push_str(" ");
            }
            if self.buffer.len() < FLUSH_THRESHOLD
                && let Some(scalar) = value.as_scalar()
            {
                self.write_scalar(&scalar, meter)?;
                continue;
            }
            self.write_value(value, meter)?;
        }
        if op == Op::Print {
            self.push_str("\n");
        }
        self.flush(meter)
    }

    fn push_str(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
    }

    fn flush(&mut self, meter: &mut Meter) -> Result<(), Limit> {
        meter.charge(COST_PER_BYTE * self.buffer.len())?;
        self.host.write(&self.buffer).map_err(|_| Limit::Output)?;
        self.buffer.clear();
        Ok(())
    }

    /// Writes `value` by depth-first traversal with an explicit stack.
    fn write_value<V: ValueView>(&mut self, value: V, meter: &mut Meter) -> Result<(), Limit> {
        // The enclosing arrays and records, each with the index of its next child.
        let mut stack: Vec<(V, usize)> = Vec::new();
        let mut arrays_on_stack = FxHashSet::default();
        let mut next = Some(value);
        loop {
            if self.buffer.len() >= FLUSH_THRESHOLD {
                self.flush(meter)?;
            }
            if let Some(value) = next.take()
                && self.begin_value(&value, &mut arrays_on_stack, meter)?
            {
                stack.push((value, 0));
            }
            let Some((parent, index)) = stack.last_mut() else { return Ok(()) };
            next = parent.child(*index);
            if next.is_some() && *index > 0 {
                self.push_str(", ");
            }
            match (&next, parent.aggregate_kind()) {
                (Some(_), Some(AggregateKind::Record(fields))) => {
                    self.push_str(self.symbols.text(fields[*index]));
                    self.push_str(": ");
                }
                (Some(_), _) => {}
                (None, Some(AggregateKind::Record(_))) => self.push_str("}"),
                (None, _) => {
                    self.push_str("]");
                    arrays_on_stack.remove(&parent.identity());
                }
            }
            *index += 1;
            if next.is_none() {
                stack.pop();
            }
        }
    }

    /// Writes `value` up to its first child. Returns whether the caller must write its children
    /// and closing delimiter.
    fn begin_value(
        &mut self,
        value: &impl ValueView,
        arrays_on_stack: &mut FxHashSet<u64>,
        meter: &mut Meter,
    ) -> Result<bool, Limit> {
        if let Some(scalar) = value.as_scalar() {
            self.write_scalar(&scalar, meter)?;
            return Ok(false);
        }
        let (text, has_children) = match value.aggregate_kind() {
            Some(AggregateKind::Record(_)) => ("{", true),
            Some(AggregateKind::Closure(_)) => ("<function>", false),
            _ if arrays_on_stack.insert(value.identity()) => ("[", true),
            // A reference cycle: the array contains itself.
            _ => ("[...]", false),
        };
        self.push_str(text);
        Ok(has_children)
    }

    #[inline(always)]
    fn write_scalar(&mut self, value: &Const, meter: &mut Meter) -> Result<(), Limit> {
        match value {
            Const::Int(value) => match i64::try_from(value) {
                Ok(value) => self.push_str(itoa::Buffer::new().format(value)),
                Err(_) => {
                    meter.charge_decimal_conversion(value)?;
                    self.push_str(&value.to_string());
                }
            },
            Const::I64(value) => self.push_str(itoa::Buffer::new().format(*value)),
            Const::F64(bits) => {
                meter.charge(COST_PER_FLOAT)?;
                self.write_float(f64::from_bits(*bits));
            }
            Const::Bool(value) => self.push_str(if *value { "true" } else { "false" }),
            Const::Char(value) => self.push_str(value.encode_utf8(&mut [0; 4])),
            Const::Text(symbol) => self.push_str(self.symbols.text(*symbol)),
            Const::Null(Type::Any) => self.push_str("null"),
            Const::Null(Type::Array(_)) => self.push_str("[]"),
            Const::Null(_) => self.push_str("[object Object]"),
        }
        Ok(())
    }

    /// Writes `value` as brili does, with JavaScript's `toFixed(17)` or `toExponential(17)`.
    fn write_float(&mut self, value: f64) {
        if value.is_nan() {
            return self.push_str("NaN");
        }
        if value.is_sign_negative() {
            self.push_str("-");
        }
        let magnitude = value.abs();
        if magnitude.is_infinite() {
            self.push_str("Infinity");
        } else if magnitude == 0.0
            || (1e-9..1e9).contains(&magnitude)
            || magnitude.log10().abs() < 10.0
        {
            self.write_fixed_point(magnitude);
        } else {
            self.push_str(&format_exponential(magnitude));
        }
    }

    /// Writes `magnitude`, which is 0 or between `2^-70` and `2^50`, with 17 fractional digits.
    fn write_fixed_point(&mut self, magnitude: f64) {
        const SCALE: u64 = 10u64.pow(17);
        // The fractional part of `magnitude` is exactly `fraction / 2^shift`.
        let shift = (1075 - (magnitude.to_bits() >> 52)).min(127);
        let significand = u128::from(magnitude.to_bits() & ((1 << 52) - 1) | 1 << 52);
        let fraction = significand & ((1 << shift) - 1);
        let decimals = ((fraction * u128::from(SCALE) + (1 << (shift - 1))) >> shift) as u64;
        // No float is close enough to an integer for rounding to carry into the integer part.
        self.push_str(itoa::Buffer::new().format(magnitude as u64));
        // Adding `SCALE` pads with leading zeros. The decimal point overwrites the leading 1.
        let point_index = self.buffer.len();
        self.push_str(itoa::Buffer::new().format(SCALE + decimals));
        self.buffer[point_index] = b'.';
    }
}

fn format_exponential(value: f64) -> String {
    let text = format!("{value:.17e}");
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("the exponent is an integer");
    format!("{}e{exponent:+}", round_tie_away(digits, value, 17 - exponent))
}

/// Converts `digits`, which is `value` rounded to `decimals` fractional digits with ties to even,
/// to the result of rounding with ties away from zero.
///
/// An odd multiple of `2^-n` has exactly `n` fractional digits and ends in 25 or 75. So a tie is an
/// odd multiple of `2^-(decimals + 1)`, and the two modes differ only if it ends in 25.
fn round_tie_away(digits: &str, value: f64, decimals: i32) -> String {
    let is_tie = decimals > 0 && (value.abs() * 2f64.powi(decimals + 1)) % 2.0 == 1.0;
    match digits.strip_suffix('2') {
        Some(leading) if is_tie => format!("{leading}3"),
        _ => digits.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_point_format_matches_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        let symbols = Symbols::default();
        let mut io = BufferedIo::default();
        let random = (0..20_000).map(|_| {
            let bits = (rng.f64() + 1.0).to_bits() & u64::MAX << rng.u32(..53);
            f64::from_bits(bits) * 2f64.powi(rng.i32(-33..32))
        });
        for value in random.chain([0.0, -0.0, -2.5, 1f64.next_down(), 1e9f64.next_down()]) {
            let mut printer = Printer::new(&mut io, &symbols);
            printer.write_float(value);
            let expected = round_tie_away(&format!("{value:.17}"), value, 17);
            assert_eq!(String::from_utf8_lossy(&printer.buffer), expected);
        }
    }
}
