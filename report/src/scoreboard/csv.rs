//! The scoreboard as CSV: one record for each submission, with its standing and its row of the
//! matrix.

use super::Scoreboard;

/// The columns before those of the programs.
const HEADINGS: [&str; 11] = [
    "rank",
    "name",
    "score",
    "score_programs",
    "mean_when_same",
    "mean_when_same_programs",
    "same",
    "differs_on_recorded",
    "differs_on_generated",
    "failed",
    "inconclusive",
];

/// The number of decimals of a mean.
const MEAN_PRECISION: usize = 6;

impl Scoreboard {
    /// Returns a header and the record of each submission, in the order of the ranking.
    pub fn format_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let mut write_record = |fields: Vec<String>| {
            writer.write_record(fields).expect("all records have the same length");
        };
        let files = self.programs.iter().map(|program| escape_formula(&program.file));
        write_record(HEADINGS.map(String::from).into_iter().chain(files).collect());
        for standing in self.compute_ranking() {
            let mut fields = vec![standing.rank.to_string(), escape_formula(standing.name)];
            for mean in [standing.score, standing.mean_when_same] {
                fields.extend([mean.format_value(MEAN_PRECISION), mean.program_count.to_string()]);
            }
            let counts = [
                standing.same_count,
                standing.recorded_difference_count,
                standing.generated_difference_count,
                standing.failure_count,
                standing.inconclusive_count,
            ];
            fields.extend(counts.map(|count| count.to_string()));
            fields.extend(self.programs.iter().map(|program| program.format_entry(standing.index)));
            write_record(fields);
        }
        let bytes = writer.into_inner().expect("writing to memory cannot fail");
        String::from_utf8(bytes).expect("all fields are UTF-8")
    }
}

/// Prefixes `text` with an apostrophe if a spreadsheet would evaluate it as a formula. Quoting the
/// field does not prevent that.
fn escape_formula(text: &str) -> String {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
