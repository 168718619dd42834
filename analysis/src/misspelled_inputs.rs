//! A lint that finds inputs whose names are probably typos.
//!
//! IMP has no declarations: a variable that is read before it is assigned becomes a parameter of
//! `main`. A typo therefore creates an input instead of an error, as `totl` does here:
//!
//! ```text
//! total := 0; while i < 10 do (total := totl + i; i := i + 1)
//! ```
//!
//! The lint compares each input with each variable that `main` assigns. Two names are similar if,
//! ignoring case and underscores, their Damerau-Levenshtein distance is at most 1. Many similar
//! names differ on purpose (`x1` and `x2`, `xmin` and `ymin`, `row` and `rows`), so the kind of
//! edit decides whether the pair is reported.

use imp_ir::{Function, Module, Name, Op, Span, Var};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

/// The maximum number of name pairs to compare, which bounds the quadratic search.
const MAX_COMPARISONS: usize = 1_000_000;

/// If both names are shorter than this, as in `n` and `N` or `x` and `dx`, they are never reported.
const MIN_NAME_LEN: usize = 3;

/// Below this length a substituted letter often forms another word: `min` and `mid`.
const MIN_SUBSTITUTION_NAME_LEN: usize = 5;

/// Sets of letters that conventionally distinguish related variables: `pos_x` and `pos_y`.
const LETTER_SERIES: [&str; 7] = ["abcd", "ijk", "lr", "mn", "pq", "uv", "wxyz"];

/// An input whose name is similar to that of an assigned variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MisspelledInput {
    /// The name of the input.
    pub input: Name,
    /// The name of the assigned variable that was probably meant.
    pub suggestion: Name,
    /// The span of the first instruction that reads the input.
    pub span: Span,
}

/// Returns the probably misspelled parameters of `main`, in parameter order. `module` must be
/// unoptimised, so that its variables are those of the source program.
pub fn find_misspelled_inputs(module: &Module) -> Vec<MisspelledInput> {
    let Some(main) = module.main() else { return Vec::new() };
    let func = &module.funcs[main];
    if func.params.is_empty() {
        return Vec::new();
    }
    let variables = collect_assigned_variables(module, func);
    let max_input_count = MAX_COMPARISONS / variables.len().max(1);
    let mut suggestions = IndexMap::new();
    for &param in func.params.iter().take(max_input_count) {
        let input = func[param].name;
        let input_chars = normalise_name(module, input);
        let is_intended_variable = |(name, variable): &(&Name, &AssignedVariable)| {
            name.stem != input.stem
                && match classify_difference(&input_chars, &variable.name_chars) {
                    Difference::Typo => true,
                    Difference::Ambiguous => variable.is_broken_accumulator(param),
                    Difference::Intentional => false,
                }
        };
        if let Some((&suggestion, _)) = variables.iter().find(is_intended_variable) {
            suggestions.insert(param, MisspelledInput { input, suggestion, span: Span::NONE });
        }
    }
    for inst in func.insts() {
        for var in func[inst].uses() {
            if let Some(misspelled) = suggestions.get_mut(&var)
                && misspelled.span == Span::NONE
            {
                misspelled.span = func[inst].span;
            }
        }
    }
    suggestions.into_values().collect()
}

/// A source-level variable and a summary of its assignments in `main`.
#[derive(Default)]
struct AssignedVariable {
    /// The result of [`normalise_name`].
    name_chars: Vec<char>,
    assignment_count: usize,
    /// The operands of its assignments, other than copies.
    operands: FxHashSet<Var>,
    /// Whether one of its assignments reads it.
    has_self_update: bool,
}

impl AssignedVariable {
    /// Returns whether the variable is initialised and then updated from `input`, but never from
    /// itself, like `sum` in `sum := 0; sum := sun + i`.
    fn is_broken_accumulator(&self, input: Var) -> bool {
        self.assignment_count > 1 && !self.has_self_update && self.operands.contains(&input)
    }
}

/// Returns the named variables that `func` assigns, followed by the globals of `module`.
fn collect_assigned_variables(
    module: &Module,
    func: &Function,
) -> IndexMap<Name, AssignedVariable> {
    let mut variables: IndexMap<Name, AssignedVariable> = IndexMap::new();
    for inst in func.insts() {
        let data = &func[inst];
        let Some(dest) = data.dest.filter(|&dest| !func[dest].name.is_temporary()) else {
            continue;
        };
        // A variable that shadows `x` is `x.1` in the IR, but `x` in the source.
        let variable = variables.entry(Name { number: 0, ..func[dest].name }).or_default();
        variable.assignment_count += 1;
        variable.has_self_update |= data.uses().any(|var| var == dest);
        if data.op != Op::Copy {
            variable.operands.extend(data.uses());
        }
    }
    for global in module.globals.values() {
        variables.entry(global.name).or_default();
    }
    for (&name, variable) in &mut variables {
        variable.name_chars = normalise_name(module, name);
    }
    variables
}

/// Returns the characters of `name` in lower case, without the underscores between words.
fn normalise_name(module: &Module, name: Name) -> Vec<char> {
    let text = module.symbols.text(name.stem).to_lowercase();
    // A leading or trailing underscore marks a variant of another variable, like a prime.
    let is_leading_or_trailing = |index: usize| index == 0 || index + 1 == text.len();
    let kept = text.char_indices().filter(|&(index, c)| c != '_' || is_leading_or_trailing(index));
    kept.map(|(_, c)| c).collect()
}

/// The most likely reason why two names differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Difference {
    Typo,
    /// Either reason is plausible, so the use of the variables decides.
    Ambiguous,
    Intentional,
}

/// Classifies the edit between two normalised names. The result is symmetric.
fn classify_difference(first: &[char], second: &[char]) -> Difference {
    let (shorter, longer) =
        if first.len() <= second.len() { (first, second) } else { (second, first) };
    if longer.len() < MIN_NAME_LEN || longer.len() > shorter.len() + 1 {
        return Difference::Intentional;
    }
    let prefix_len = shorter.iter().zip(longer).take_while(|(a, b)| a == b).count();
    let reversed_pairs = shorter[prefix_len..].iter().rev().zip(longer.iter().rev());
    let suffix_len = reversed_pairs.take_while(|(a, b)| a == b).count();
    let removed = &shorter[prefix_len..shorter.len() - suffix_len];
    let inserted = &longer[prefix_len..longer.len() - suffix_len];
    // Digits and primes number the variants of a variable.
    if !removed.iter().chain(inserted).all(|c| c.is_alphabetic()) {
        return Difference::Intentional;
    }
    let is_ambiguous = match (removed, inserted) {
        ([], []) => false,
        (&[a, b], &[c, d]) if a == d && b == c => false,
        // A prefix or suffix may be meaningful: `len` and `xlen`, `row` and `rows`.
        ([], &[letter]) => {
            let is_meaningful_suffix = suffix_len == 0 && is_suffix_letter(letter);
            shorter.len() < MIN_NAME_LEN || prefix_len == 0 || is_meaningful_suffix
        }
        (&[a], &[b]) => {
            let is_affix = longer.len() > MIN_NAME_LEN && (prefix_len == 0 || suffix_len == 0);
            if is_affix && are_in_same_series(a, b) {
                return Difference::Intentional;
            }
            longer.len() < MIN_SUBSTITUTION_NAME_LEN || prefix_len == 0
        }
        _ => return Difference::Intentional,
    };
    if is_ambiguous { Difference::Ambiguous } else { Difference::Typo }
}

fn are_in_same_series(first: char, second: char) -> bool {
    LETTER_SERIES.iter().any(|series| series.contains(first) && series.contains(second))
}

/// Returns whether appending `letter` to a name commonly yields the name of a related variable.
fn is_suffix_letter(letter: char) -> bool {
    "sabijknxyz".contains(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns `(input, suggestion)` for each report on a `main` with `input` and `body`.
    fn run_lint(input: &str, body: &str) -> Vec<(String, String)> {
        let text = format!("fun @main({input}: int) {{\nentry:\n{body}\nreturn\n}}");
        let module = imp_ir::text::parse(&text).unwrap();
        let format_names = |report: MisspelledInput| {
            (
                module.symbols.format_name(report.input),
                module.symbols.format_name(report.suggestion),
            )
        };
        find_misspelled_inputs(&module).into_iter().map(format_names).collect()
    }

    #[test]
    fn single_edit_is_reported() {
        for (input, variable) in [
            ("totl", "total"),
            ("total", "totl"),
            ("tota", "total"),
            ("summ", "sum"),
            ("smu", "sum"),
            ("coutn", "count"),
            ("resilt", "result"),
            ("Total", "total"),
            ("maxValue", "max_value"),
        ] {
            let reports = run_lint(input, &format!("{variable} = {input} + 1"));
            assert_eq!(reports, [(input.into(), variable.into())]);
        }
    }

    #[test]
    fn related_names_are_not_reported() {
        for (input, variable) in [
            ("x", "y"),
            ("a", "b"),
            ("N", "n"),
            ("x1", "x2"),
            ("value1", "value2"),
            ("sum", "sum2"),
            ("xmin", "ymin"),
            ("pos_x", "pos_y"),
            ("countA", "countB"),
            ("rows", "row"),
            ("min", "mid"),
            ("num", "sum"),
            ("lower", "power"),
            ("len", "xlen"),
            ("count", "count_"),
            ("total", "total"),
        ] {
            assert_eq!(run_lint(input, &format!("{variable} = {input} + 1")), [], "{input}");
        }
    }

    #[test]
    fn ambiguous_name_is_reported_only_in_accumulator() {
        assert_eq!(run_lint("sun", "sum = 0\nsum = sun + 1"), [("sun".into(), "sum".into())]);
        assert_eq!(run_lint("rows", "row = rows - 1\nrow = row - 1"), []);
        assert_eq!(run_lint("mid", "min = 0\nmin = mid"), []);
        assert_eq!(run_lint("val1", "val2 = 0\nval2 = val1 + 1"), []);
    }
}
