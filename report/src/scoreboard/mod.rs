//! The results of `compare`: a matrix of submissions by programs, and their ranking.
//!
//! A submission's ratio on a program is the number of instructions that its output executes,
//! divided by the original's. Its score is the geometric mean of its ratios. A program without a
//! ratio counts as 1.0, so that a submission gains nothing by failing on a hard program.

mod csv;
mod json;
mod ranking;
mod text;

use imp_validate::grading::{Grade, GradeStatus, ScoredRun};

/// The grade of each submission on each program.
#[derive(Clone, Debug, Default)]
pub struct Scoreboard {
    /// The names of the submissions.
    pub names: Vec<String>,
    /// The programs that were graded.
    pub programs: Vec<GradedProgram>,
    /// The name and the error message of each file that could not be graded.
    pub file_errors: Vec<(String, String)>,
}

/// One program's row of the matrix.
#[derive(Clone, Debug)]
pub struct GradedProgram {
    /// The name of its file.
    pub file: String,
    /// The run on which instructions are counted. Without one, the program is in no mean.
    pub scored_run: Option<ScoredRun>,
    /// One grade for each of [`Scoreboard::names`].
    pub grades: Vec<Grade>,
}

impl GradedProgram {
    /// Returns the ratio of the submission at `index`, if it has one. A geometric mean cannot
    /// include zero, so an empty run counts as one instruction.
    fn compute_ratio(&self, index: usize) -> Option<f64> {
        Some(self.grades[index].executed?.max(1) as f64 / self.scored_run.as_ref()?.executed as f64)
    }

    /// Returns the matrix entry of the submission at `index`: its ratio, or else its verdict.
    fn format_entry(&self, index: usize) -> String {
        match (self.compute_ratio(index), self.grades[index].status) {
            (Some(ratio), _) => format!("{ratio:.3}"),
            (None, GradeStatus::DiffersOnGeneratedInput) => "differs (generated)".into(),
            (None, status) => get_verdict_name(status).into(),
        }
    }
}

/// Returns the name that the table of verdicts also uses for `status`.
fn get_verdict_name(status: GradeStatus) -> &'static str {
    match status {
        GradeStatus::Same => "same",
        GradeStatus::Inconclusive => "inconclusive",
        GradeStatus::DiffersOnUserInput | GradeStatus::DiffersOnGeneratedInput => "differs",
        GradeStatus::Failed(kind) => kind.as_str(),
        GradeStatus::NotStarted => "error",
    }
}
