//! Restores the constants that a pass written in JavaScript reprints.
//!
//! JavaScript parses every JSON number as a double, and prints the shortest decimal that parses to
//! the same double. So even an identity pass turns 2^62 into `4611686018427388000`, the minimum
//! integer into `-9223372036854776000`, which does not fit in 64 bits, and `-0.0` into `0`.
//!
//! A literal in a pass's output that is the reprint of a constant in its input is replaced with
//! that constant. Every other literal stays exact. The replacement is made in the text, so that the
//! next pass of a chain also receives the exact constant.
//!
//! Several constants can have one reprint, as 2^62 and 2^62 + 1 do. A literal is then matched with
//! its constant by function, destination variable and order of occurrence.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::language::Language;

/// A double represents every integer up to this magnitude exactly.
const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// The number of decimal digits of [`MAX_EXACT_INTEGER`].
const MAX_EXACT_INTEGER_DIGITS: usize = 16;

/// A `const` instruction of a Bril program.
struct Constant<'t> {
    function: Cow<'t, str>,
    dest: Cow<'t, str>,
    is_float: bool,
    /// A slice of the program's text.
    literal: &'t str,
}

impl Constant<'_> {
    /// Returns how JavaScript prints this constant, if it could print another one the same way.
    fn compute_reprint(&self) -> Option<String> {
        if self.is_float {
            let is_zero = self.literal.parse::<f64>().ok()? == 0.0;
            return is_zero.then(|| "0".to_owned());
        }
        let value: i64 = self.literal.parse().ok()?;
        // Like JavaScript below 10^21, Rust prints the shortest digits and pads them with zeros.
        (value.unsigned_abs() >= MAX_EXACT_INTEGER).then(|| (value as f64).to_string())
    }
}

/// The part of a program within which a literal is matched with a constant, narrowest first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope<'c> {
    /// The assignments to one variable of one function.
    Variable(&'c str, &'c str),
    /// The assignments to the variables with one stem, such as `x`, `x.1` and `x_1`.
    VariableStem(&'c str, &'c str),
    Function(&'c str),
    Program,
}

/// The constants of the input that have one reprint, and the output's literals that equal it, in
/// one scope and in program order.
#[derive(Default)]
struct Group<'c> {
    originals: Vec<&'c str>,
    /// Indices into the output's constants.
    reprints: Vec<usize>,
}

/// Returns `output`, which a pass printed for `input`, with each reprinted constant restored. Both
/// are in `language`. Text that cannot be parsed is returned unchanged.
pub(super) fn restore_constants(input: &str, output: String, language: Language) -> String {
    if !may_have_inexact_constant(input) {
        return output;
    }
    let originals = list_constants(input, language);
    let printed = list_constants(&output, language);
    let replacements = match_constants(&originals, &printed);

    let mut restored = String::with_capacity(output.len());
    let mut copied_up_to = 0;
    for (constant, replacement) in printed.iter().zip(replacements) {
        let Some(replacement) = replacement else { continue };
        let offset = constant.literal.as_ptr().addr() - output.as_ptr().addr();
        restored += &output[copied_up_to..offset];
        restored += replacement;
        copied_up_to = offset + constant.literal.len();
    }
    restored + &output[copied_up_to..]
}

/// Returns whether `text` may contain a constant that JavaScript prints inexactly. This cheap
/// filter avoids parsing most programs a second time.
fn may_have_inexact_constant(text: &str) -> bool {
    let mut digit_runs = text.as_bytes().split(|byte| !byte.is_ascii_digit());
    text.contains("-0.0") || digit_runs.any(|digits| digits.len() >= MAX_EXACT_INTEGER_DIGITS)
}

/// Returns, for each of the `printed` constants, the literal of `originals` that it reprints.
fn match_constants<'c>(originals: &'c [Constant], printed: &'c [Constant]) -> Vec<Option<&'c str>> {
    let reprints: Vec<Option<String>> = originals.iter().map(Constant::compute_reprint).collect();
    let mut groups: FxHashMap<(&str, bool, Scope), Group> = FxHashMap::default();
    for (constant, reprint) in originals.iter().zip(&reprints) {
        let Some(reprint) = reprint else { continue };
        for scope in list_scopes(constant) {
            let group = groups.entry((reprint, constant.is_float, scope)).or_default();
            group.originals.push(constant.literal);
        }
    }
    for (index, constant) in printed.iter().enumerate() {
        for scope in list_scopes(constant) {
            if let Some(group) = groups.get_mut(&(constant.literal, constant.is_float, scope)) {
                group.reprints.push(index);
            }
        }
    }

    // JavaScript cannot print an integer that differs from its own reprint, so such an integer
    // shows that the pass has exact integers.
    let is_exact_pass = printed.iter().any(|constant| {
        !constant.is_float
            && constant.compute_reprint().is_some_and(|text| text != constant.literal)
    });
    let find_original = |(index, constant): (usize, &'c Constant)| {
        let enclosing: Vec<&Group> = list_scopes(constant)
            .filter_map(|scope| groups.get(&(constant.literal, constant.is_float, scope)))
            .collect();
        if is_exact_pass && enclosing.last()?.originals.contains(&constant.literal) {
            return None;
        }
        select_original(&enclosing, index, constant)
    };
    printed.iter().enumerate().map(find_original).collect()
}

/// Returns the literal that `constant`, at `index` in the output, reprints. `groups` are those of
/// its scopes, narrowest first.
fn select_original<'c>(
    groups: &[&Group<'c>],
    index: usize,
    constant: &Constant,
) -> Option<&'c str> {
    for group in groups {
        if group.originals.len() == group.reprints.len() {
            return Some(group.originals[group.reprints.binary_search(&index).ok()?]);
        }
        // The pass added or removed instructions. A zero is likely to be one that it computed.
        if constant.is_float || group.originals.contains(&constant.literal) {
            return None;
        }
        if group.originals.iter().all(|&literal| literal == group.originals[0]) {
            break;
        }
    }
    Some(groups.first()?.originals[0])
}

/// Returns the scopes that contain `constant`. A float zero is matched only by its variable.
fn list_scopes<'c>(constant: &'c Constant) -> impl Iterator<Item = Scope<'c>> {
    let (function, dest) = (&*constant.function, &*constant.dest);
    let stem = dest.split(['.', '_']).next().unwrap_or(dest);
    let scopes = [
        Scope::Variable(function, dest),
        Scope::VariableStem(function, stem),
        Scope::Function(function),
        Scope::Program,
    ];
    scopes.into_iter().take(if constant.is_float { 2 } else { scopes.len() })
}

/// Returns the `const` instructions of `text`, in order.
fn list_constants(text: &str, language: Language) -> Vec<Constant<'_>> {
    match language {
        Language::Json => list_json_constants(text),
        Language::Bril => list_text_constants(text),
        _ => Vec::new(),
    }
}

/// Finds each `dest: type = const literal` in Bril text.
fn list_text_constants(text: &str) -> Vec<Constant<'_>> {
    let is_separator = |c: char| c.is_whitespace() || ":=;,(){}".contains(c);
    let tokens = text
        .lines()
        .flat_map(|line| line.split('#').next().unwrap_or(line).split(is_separator))
        .filter(|token| !token.is_empty());
    let mut constants = Vec::new();
    let mut function = "";
    let mut previous = [""; 3];
    for token in tokens {
        match previous {
            [dest, ty, "const"] => constants.push(Constant {
                function: function.into(),
                dest: dest.into(),
                is_float: ty == "float",
                literal: token,
            }),
            [.., "call"] => {}
            _ if token.starts_with('@') => function = token,
            _ => {}
        }
        previous = [previous[1], previous[2], token];
    }
    constants
}

#[derive(Deserialize)]
struct JsonProgram<'t> {
    #[serde(borrow)]
    functions: Vec<JsonFunction<'t>>,
}

#[derive(Deserialize)]
struct JsonFunction<'t> {
    #[serde(borrow)]
    name: Cow<'t, str>,
    #[serde(borrow, default)]
    instrs: Vec<JsonInstruction<'t>>,
}

#[derive(Deserialize)]
struct JsonInstruction<'t> {
    dest: Option<String>,
    #[serde(borrow, rename = "type")]
    ty: Option<&'t RawValue>,
    #[serde(borrow)]
    value: Option<&'t RawValue>,
}

fn list_json_constants(text: &str) -> Vec<Constant<'_>> {
    let Ok(program) = serde_json::from_str::<JsonProgram>(text) else { return Vec::new() };
    let mut constants = Vec::new();
    for function in program.functions {
        for JsonInstruction { dest, ty, value } in function.instrs {
            let (Some(dest), Some(value)) = (dest, value) else { continue };
            constants.push(Constant {
                function: function.name.clone(),
                dest: dest.into(),
                is_float: ty.is_some_and(|ty| ty.get() == r#""float""#),
                literal: value.get(),
            });
        }
    }
    constants
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAX: &str = "9223372036854775807";
    const MAX_MINUS_1: &str = "9223372036854775806";
    const MAX_REPRINT: &str = "9223372036854776000";

    /// Returns a program with one `const` for each (destination, literal) pair. A destination that
    /// starts with `f` is a float.
    fn write_json(constants: &[(&str, &str)]) -> String {
        let write_instruction = |&(dest, literal): &(&str, &str)| {
            let ty = if dest.starts_with('f') { "float" } else { "int" };
            format!(r#"{{"dest": "{dest}", "op": "const", "type": "{ty}", "value": {literal} }}"#)
        };
        let instrs: Vec<_> = constants.iter().map(write_instruction).collect();
        format!(r#"{{"functions": [{{"instrs": [{}], "name": "main"}}]}}"#, instrs.join(","))
    }

    #[track_caller]
    fn assert_restored(input: &[(&str, &str)], output: &[(&str, &str)], expected: &[(&str, &str)]) {
        let restored = restore_constants(&write_json(input), write_json(output), Language::Json);
        assert_eq!(restored, write_json(expected));
    }

    #[test]
    fn reprints_are_restored() {
        let input = [("a", "4611686018427387904"), ("b", "-9223372036854775808"), ("f", "-0.0")];
        let output = [("a", "4611686018427388000"), ("b", "-9223372036854776000"), ("f", "0")];
        assert_restored(&input, &output, &input);
        assert_restored(
            &[("a", MAX)],
            &[("b", MAX_REPRINT), ("c", MAX_REPRINT)],
            &[("b", MAX), ("c", MAX)],
        );
    }

    #[test]
    fn other_literals_stay_exact() {
        let input = [("a", "4611686018427387904"), ("f", "-0.0")];
        let output = [
            ("a", "4611686018427387905"),
            ("b", MAX_REPRINT),
            ("f", "0.0"),
            ("f2", "0"),
            ("c", "0"),
        ];
        assert_restored(&input, &output, &output);
    }

    #[test]
    fn ambiguous_reprints_are_matched_by_variable_and_order() {
        let input = [("a", MAX), ("b", MAX_MINUS_1)];
        for (first, second, expected) in [
            ("b", "a", [MAX_MINUS_1, MAX]),
            ("b.1", "a_0", [MAX_MINUS_1, MAX]),
            ("x", "y", [MAX, MAX_MINUS_1]),
        ] {
            let output = [(first, MAX_REPRINT), (second, MAX_REPRINT)];
            assert_restored(&input, &output, &[(first, expected[0]), (second, expected[1])]);
        }
        assert_restored(&input, &[("b", MAX_REPRINT)], &[("b", MAX_MINUS_1)]);
    }

    #[test]
    fn exact_pass_keeps_a_constant_that_is_also_a_reprint() {
        let (even, odd) = ("9007199254740992", "9007199254740993");
        let output = [("x", even), ("y", even), ("a", odd)];
        assert_restored(&[("a", odd), ("b", even)], &output, &output);
    }
}
