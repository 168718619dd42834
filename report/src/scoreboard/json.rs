//! The scoreboard as JSON.

use imp_validate::grading::GradeStatus;
use serde_json::{Value, json};

use super::{GradedProgram, Scoreboard, get_verdict_name};

impl Scoreboard {
    /// Returns an object with the keys `ranking`, `programs` and `errors`.
    pub fn to_json(&self) -> Value {
        let errors = self.file_errors.iter();
        json!({
            "ranking": self.compute_ranking(),
            "programs": Value::from_iter(self.programs.iter().map(|it| self.program_to_json(it))),
            "errors": Value::from_iter(errors.map(|(file, message)| json!({ "file": file, "message": message }))),
        })
    }

    fn program_to_json(&self, program: &GradedProgram) -> Value {
        let grade_to_json = |index: usize| {
            let grade = &program.grades[index];
            let differs_on = match grade.status {
                GradeStatus::DiffersOnUserInput => Some("recorded"),
                GradeStatus::DiffersOnGeneratedInput => Some("generated"),
                _ => None,
            };
            json!({
                "name": self.names[index],
                "verdict": get_verdict_name(grade.status),
                "differs_on": differs_on,
                "message": grade.message,
                "executed": grade.executed,
                "ratio": program.compute_ratio(index),
                "removes_error": grade.removes_error,
                "finding": grade.finding,
            })
        };
        json!({
            "file": program.file,
            "executed": program.scored_run.as_ref().map(|run| run.executed),
            "on_given": program.scored_run.as_ref().map(|run| run.is_user_input),
            "results": Value::from_iter((0..self.names.len()).map(grade_to_json)),
        })
    }
}
