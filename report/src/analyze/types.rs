//! The flow-sensitive types of an IMP program's variables.
//!
//! They are inferred from the source, because the IR has only run-time tags.

use std::fmt::{self, Display, Formatter};

use imp_frontend::imp::{self, FunctionTypes, ProgramPoint};
use imp_ir::{Diagnostic, Span};
use imp_validate::Source;
use serde::Serialize;

use super::Analysis;
use super::preamble::write_preamble;
use super::report::{Label, View, serialize_as_map};
use super::table::Cell;
use crate::sort::sort_by;

/// Longer statements are truncated.
const MAX_STATEMENT_CHARS: usize = 28;

/// The type of each variable before each statement. It displays as a listing, and serialises as one
/// JSON object.
#[derive(Debug, Serialize)]
pub struct TypeReport {
    analysis: Analysis,
    functions: Vec<FunctionTypeReport>,
}

#[derive(Debug, Serialize)]
struct FunctionTypeReport {
    /// `None` for the top level.
    name: Option<String>,
    statements: Vec<StatementTypes>,
}

#[derive(Debug, Serialize)]
struct StatementTypes {
    /// `None` for the end of the function.
    line: Option<usize>,
    text: String,
    reachable: bool,
    /// Variables and their types, sorted by name.
    #[serde(serialize_with = "serialize_as_map")]
    types: Vec<(Label, Label)>,
}

/// Infers the types in `source`, which must be an IMP program.
///
/// # Errors
/// The program's syntax and type errors.
pub fn analyze_types(source: &Source) -> Result<TypeReport, Vec<Diagnostic>> {
    let mut functions = Vec::new();
    for FunctionTypes { name, points } in imp::infer_types(source.text())? {
        let statements: Vec<_> = points
            .into_iter()
            .map(|point| StatementTypes::new(source, point))
            .filter(|statement| statement.line.is_some() || !statement.types.is_empty())
            .collect();
        if !statements.is_empty() {
            functions.push(FunctionTypeReport { name, statements });
        }
    }
    Ok(TypeReport { analysis: Analysis::Types, functions })
}

/// Returns the error for running [`Analysis::Types`] on IR.
pub(super) fn create_missing_source_error() -> Diagnostic {
    Diagnostic::new(Span::NONE, "`analyze types` needs an IMP program")
        .with_help("an IR variable has one static type, which `--emit ir` prints")
}

impl StatementTypes {
    fn new(source: &Source, ProgramPoint { span, variables }: ProgramPoint) -> StatementTypes {
        let line = source.find_line_number(span);
        let text = match line {
            Some(_) => truncate_statement(&source.text()[span.range()]),
            None => "(end)".to_owned(),
        };
        let reachable = variables.is_some();
        let variables = variables.into_iter().flatten();
        let mut types: Vec<_> = variables.map(|(name, ty)| (Label(name), Label(ty))).collect();
        sort_by(&mut types, Ord::cmp);
        StatementTypes { line, text, reachable, types }
    }

    /// Writes the line number and the statement, padded to the given widths, and then the types.
    fn write_row(&self, f: &mut Formatter, line_width: usize, text_width: usize) -> fmt::Result {
        let types = if !self.reachable {
            Cell::new("unreachable")
        } else if self.types.is_empty() {
            Cell::new("-")
        } else {
            Cell::from_list("", self.types.iter().map(|(name, ty)| format!("{name}: {ty}")), "")
        };
        let line = self.line.map(|line| line.to_string()).unwrap_or_default();
        types.write_wrapped(f, &format!("  {line:>line_width$}  {:text_width$}  ", self.text))
    }
}

/// Returns the first line of `statement`, truncated to [`MAX_STATEMENT_CHARS`].
fn truncate_statement(statement: &str) -> String {
    let first_line = statement.chars().take_while(|&c| c != '\n').take(MAX_STATEMENT_CHARS + 1);
    let mut chars: Vec<char> = first_line.map(|c| if c.is_control() { ' ' } else { c }).collect();
    if chars.len() > MAX_STATEMENT_CHARS {
        chars.splice(MAX_STATEMENT_CHARS - 3.., ['.'; 3]);
    }
    chars.into_iter().collect()
}

impl Display for TypeReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_preamble(f, self.analysis, View::Statements)?;
        for FunctionTypeReport { name, statements } in &self.functions {
            match name {
                Some(name) => writeln!(f, "\nfun {name}")?,
                None => writeln!(f, "\ntop level")?,
            }
            let max_line = statements.iter().filter_map(|statement| statement.line).max();
            let line_width = max_line.unwrap_or(0).to_string().len();
            let text_widths = statements.iter().map(|statement| statement.text.chars().count());
            let text_width = text_widths.max().unwrap_or(0);
            for statement in statements {
                statement.write_row(f, line_width, text_width)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use imp_validate::{Language, Source};
    use serde_json::json;

    use super::analyze_types;

    #[test]
    fn report_lists_each_statement_in_text_and_json() {
        let text = "fun f(int | null x) {\n  if x is bool { skip }\n  x := {f: x}\n}";
        let report = analyze_types(&Source::new("f.imp", text, Language::Imp)).unwrap();
        let expected = "fun f
  2  if x is bool { skip }  x: int | null
  2  skip                   unreachable
  3  x := {f: x}            x: int | null
     (end)                  x: { (int | null) f }\n";
        assert!(report.to_string().ends_with(expected), "{report}");
        assert_eq!(
            json!(report)["functions"][0]["statements"][2],
            json!({"line": 3, "text": "x := {f: x}", "reachable": true, "types": {"x": "int | null"}})
        );
    }
}
