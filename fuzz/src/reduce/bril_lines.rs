//! Reduces Bril as lines of text. This is for a program that the front end desugars: an edit of its
//! IR would lose the `phi`, `speculate` or type error that the finding may depend on.

use imp_frontend::bril::{NamingMode, read_text};
use imp_ir::Const;
use imp_validate::Format;

use super::search::SearchStrategy::{self, Bisect, Linear};
use super::search::{Candidate, Edit, Reducer};

/// A program in the text format, with one instruction or label on each line.
#[derive(Clone)]
struct LineCandidate {
    /// A deleted line is empty, so that indices stay valid.
    lines: Vec<String>,
    /// The format of the test case.
    format: Format,
}

impl Candidate for LineCandidate {
    fn to_text(&self) -> Option<String> {
        let module = read_text(&self.lines.join("\n")).ok()?;
        self.format.write(&module, NamingMode::Original).ok()
    }

    fn new_args(&self) -> &[(String, Const)] {
        &[]
    }
}

type LineEdit = Edit<'static, LineCandidate>;

/// A transformation: returns the edits to try on the lines of the best test case.
type Transform = fn(&[String]) -> Vec<LineEdit>;

const TRANSFORMS: &[(Transform, SearchStrategy)] =
    &[(delete_functions, Bisect), (delete_lines, Bisect), (simplify_instructions, Linear)];

pub(super) fn reduce_lines(reducer: &mut Reducer) {
    reducer.run_to_fixpoint(&[TRANSFORMS], |reducer, &(transform, strategy)| {
        let Ok(text) = Format::Bril.write(&reducer.best.module, NamingMode::Original) else {
            return;
        };
        let lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let edits = transform(&lines);
        let format = Format::from_language(reducer.best.source.language);
        reducer.try_edits(LineCandidate { lines, format }, &edits, strategy);
    });
}

fn delete_functions(lines: &[String]) -> Vec<LineEdit> {
    let mut edits: Vec<LineEdit> = Vec::new();
    let mut start = 0;
    for end in (0..lines.len()).filter(|&index| lines[index] == "}") {
        edits.push(Box::new(move |candidate| candidate.lines[start..=end].fill(String::new())));
        start = end + 1;
    }
    edits
}

/// Deletes an instruction or a label. The last comes first, so that uses go before definitions.
fn delete_lines(lines: &[String]) -> Vec<LineEdit> {
    let mut edits: Vec<LineEdit> = Vec::new();
    for index in (0..lines.len()).rev().filter(|&index| lines[index].ends_with([';', ':'])) {
        edits.push(Box::new(move |candidate| candidate.lines[index].clear()));
    }
    edits
}

fn simplify_instructions(lines: &[String]) -> Vec<LineEdit> {
    let mut edits: Vec<LineEdit> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        for replacement in list_simpler_instructions(line) {
            edits.push(Box::new(move |candidate| candidate.lines[index].clone_from(&replacement)));
        }
    }
    edits
}

/// Returns jumps to replace a branch, or constants to replace another value operation.
fn list_simpler_instructions(line: &str) -> Vec<String> {
    let words: Vec<&str> = line.trim_end_matches(';').split_whitespace().collect();
    let (prefix, operands) = match words[..] {
        ["br", _, if_true, if_false] => ("jmp".to_owned(), [if_true, if_false]),
        [dest, "bool", "=", ..] => (format!("{dest} bool = const"), ["false", "true"]),
        [dest, ty @ ("int" | "float"), "=", ..] => (format!("{dest} {ty} = const"), ["0", "1"]),
        _ => return Vec::new(),
    };
    operands.map(|operand| format!("{prefix} {operand};")).into()
}
