//! The scoreboard as text: the matrix, a line for each failure, and the ranking.

use imp_ir::format_count;
use imp_validate::grading::GradeStatus;

use super::Scoreboard;
use super::ranking::Standing;

/// The width at which the matrix continues in another table.
const MAX_MATRIX_WIDTH: usize = 120;

/// Maximum number of failures that are listed for one submission.
const MAX_LISTED_FAILURES: usize = 5;

const COLUMN_SEPARATOR: &str = "  ";

/// A column of a table. Its first entry is the heading.
struct Column {
    entries: Vec<String>,
    is_left_aligned: bool,
    width: usize,
}

impl Column {
    fn new(heading: &str, entries: impl Iterator<Item = String>) -> Column {
        let entries = std::iter::once(heading.to_owned()).chain(entries);
        let entries: Vec<String> = entries.map(|entry| replace_control_chars(&entry)).collect();
        let width = entries.iter().map(|entry| entry.chars().count()).max().unwrap_or(0);
        Column { entries, is_left_aligned: false, width }
    }

    fn align_left(self) -> Column {
        Column { is_left_aligned: true, ..self }
    }
}

impl Scoreboard {
    /// Returns the matrix, the failures and the ranking.
    pub fn format_text(&self) -> String {
        let sections = [self.format_matrix(), self.format_failures(), self.format_ranking()];
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// Returns the ranking, with a legend.
    pub fn format_ranking(&self) -> String {
        let ranking = self.compute_ranking();
        let build_column = |heading: &str, format_entry: fn(&Standing) -> String| {
            Column::new(heading, ranking.iter().map(format_entry))
        };
        let table = format_table(&[
            &build_column("rank", |it| it.rank.to_string()),
            &build_column("name", |it| it.name.to_owned()).align_left(),
            &build_column("score", |it| it.score.format_value(3)),
            &build_column("same", |it| it.same_count.to_string()),
            &build_column("differs", |it| it.recorded_difference_count.to_string()),
            &build_column("(generated)", |it| it.generated_difference_count.to_string()),
            &build_column("failed", |it| it.failure_count.to_string()),
            &build_column("inconclusive", |it| it.inconclusive_count.to_string()),
            &build_column("mean when same", |it| match it.mean_when_same.program_count {
                0 => String::new(),
                count => format!("{} of {count}", it.mean_when_same.format_value(3)),
            }),
        ]);
        let scored_count = self.programs.iter().filter(|it| it.scored_run.is_some()).count();
        let programs = format_count(scored_count, "program");
        format!(
            "{table}\nscore: the geometric mean of the ratios of {programs}, where a failure counts as 1.0\n\
             differs: on the recorded arguments; (generated): only on a generated input\n"
        )
    }

    /// Returns the matrix, with a row for each program. It is split into tables that fit the width.
    fn format_matrix(&self) -> String {
        let programs = || self.programs.iter();
        let files = Column::new("program", programs().map(|it| it.file.clone())).align_left();
        let counts = programs().map(|program| match &program.scored_run {
            Some(run) if run.is_user_input => format_count(run.executed, ""),
            Some(run) => format!("* {}", format_count(run.executed, "")),
            None => String::new(),
        });
        let counts = Column::new("executed", counts);
        let build_column = |(index, name): (usize, &String)| {
            Column::new(name, programs().map(|program| program.format_entry(index)))
        };
        let columns: Vec<Column> = self.names.iter().enumerate().map(build_column).collect();

        let mut tables = vec![vec![&files, &counts]];
        for column in &columns {
            let table = tables.last_mut().expect("there is a first table");
            let width: usize = table.iter().map(|it| it.width + COLUMN_SEPARATOR.len()).sum();
            if table.len() > 2 && width + column.width > MAX_MATRIX_WIDTH {
                tables.push(vec![&files, &counts, column]);
            } else {
                table.push(column);
            }
        }
        let mut text =
            tables.iter().map(|table| format_table(table)).collect::<Vec<_>>().join("\n");
        if programs().any(|it| it.scored_run.as_ref().is_some_and(|run| !run.is_user_input)) {
            text += "* on a generated input; add an ARGS comment to choose the input\n";
        }
        text
    }

    /// Returns a line for each of the first failures of each submission.
    fn format_failures(&self) -> String {
        let mut lines = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            let grades =
                self.programs.iter().map(|program| (&program.file, &program.grades[index]));
            let failures: Vec<_> =
                grades.filter(|(_, it)| it.status != GradeStatus::Same).collect();
            if let Some((_, grade)) =
                failures.iter().find(|(_, it)| it.status == GradeStatus::NotStarted)
            {
                lines.push(format!("{name}: {}", grade.message));
                continue;
            }
            for (file, grade) in failures.iter().take(MAX_LISTED_FAILURES) {
                lines.push(format!("{name}: {file}: {}", grade.message));
            }
            if failures.len() > MAX_LISTED_FAILURES {
                let omitted_count = failures.len() - MAX_LISTED_FAILURES;
                lines.push(format!("{name}: and {omitted_count} more, which --json lists"));
            }
        }
        lines.iter().map(|line| replace_control_chars(line) + "\n").collect()
    }
}

/// Returns `columns`, which have the same length, side by side.
fn format_table(columns: &[&Column]) -> String {
    let format_row = |row: usize| {
        let format_entry = |column: &&Column| {
            let (entry, width) = (&column.entries[row], column.width);
            if column.is_left_aligned {
                format!("{entry:<width$}")
            } else {
                format!("{entry:>width$}")
            }
        };
        let entries: Vec<String> = columns.iter().map(format_entry).collect();
        entries.join(COLUMN_SEPARATOR).trim_end().to_owned() + "\n"
    };
    (0..columns[0].entries.len()).map(format_row).collect()
}

/// Replaces the control characters in `text`, which a name may contain, with U+FFFD.
fn replace_control_chars(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
