//! Computes the score and the rank of each submission.

use imp_validate::grading::GradeStatus;
use serde::Serialize;

use super::Scoreboard;

/// One submission's row of the ranking. It serialises to an element of `ranking` in JSON.
#[derive(Serialize)]
pub(super) struct Standing<'a> {
    /// The index in [`Scoreboard::names`].
    #[serde(skip)]
    pub index: usize,
    /// From 1. Submissions with the same score and as many correct and failed programs share a rank.
    pub rank: usize,
    pub name: &'a str,
    /// The mean over all the scored programs, where one without a ratio counts as 1.0.
    pub score: Mean,
    /// The mean over the programs that have a ratio.
    pub mean_when_same: Mean,
    #[serde(rename = "same")]
    pub same_count: usize,
    #[serde(rename = "differs_on_recorded")]
    pub recorded_difference_count: usize,
    #[serde(rename = "differs_on_generated")]
    pub generated_difference_count: usize,
    /// The number of programs with a crash, a timeout, ill-formed output or an error.
    #[serde(rename = "failed")]
    pub failure_count: usize,
    #[serde(rename = "inconclusive")]
    pub inconclusive_count: usize,
}

/// A geometric mean, with the number of programs that it covers.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Mean {
    /// `None` if it covers no program.
    pub value: Option<f64>,
    #[serde(rename = "programs")]
    pub program_count: usize,
}

impl Mean {
    fn compute(ratios: impl Iterator<Item = f64>) -> Mean {
        let logs: Vec<f64> = ratios.map(f64::ln).collect();
        let value =
            (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp());
        Mean { value, program_count: logs.len() }
    }

    /// Returns the value with `precision` decimals, or an empty string if there is none.
    pub fn format_value(self, precision: usize) -> String {
        self.value.map_or(String::new(), |value| format!("{value:.precision$}"))
    }
}

impl Scoreboard {
    /// Returns the standings from the lowest score to the highest. A tie goes to the submission
    /// with more correct programs, and then to the one with fewer failures.
    pub(super) fn compute_ranking(&self) -> Vec<Standing<'_>> {
        let compare = |a: &Standing, b: &Standing| {
            let [a_score, b_score] = [a, b].map(|it| it.score.value.unwrap_or(1.0));
            // Each of the other programs is either inconclusive or a failure.
            let [a_counts, b_counts] = [a, b].map(|it| (it.same_count, it.inconclusive_count));
            a_score.total_cmp(&b_score).then(b_counts.cmp(&a_counts))
        };
        let mut ranking: Vec<_> =
            (0..self.names.len()).map(|it| self.compute_standing(it)).collect();
        ranking.sort_by(compare);
        for index in 0..ranking.len() {
            let rank = 1 + ranking.partition_point(|other| compare(other, &ranking[index]).is_lt());
            ranking[index].rank = rank;
        }
        ranking
    }

    fn compute_standing(&self, index: usize) -> Standing<'_> {
        let count_programs = |predicate: fn(GradeStatus) -> bool| {
            self.programs.iter().filter(|program| predicate(program.grades[index].status)).count()
        };
        let scored_programs = self.programs.iter().filter(|program| program.scored_run.is_some());
        let ratios = scored_programs.map(|program| program.compute_ratio(index));
        Standing {
            index,
            rank: 0,
            name: &self.names[index],
            score: Mean::compute(ratios.clone().map(|ratio| ratio.unwrap_or(1.0))),
            mean_when_same: Mean::compute(ratios.flatten()),
            same_count: count_programs(|it| it == GradeStatus::Same),
            recorded_difference_count: count_programs(|it| it == GradeStatus::DiffersOnUserInput),
            generated_difference_count: count_programs(|it| {
                it == GradeStatus::DiffersOnGeneratedInput
            }),
            failure_count: count_programs(|it| {
                matches!(it, GradeStatus::Failed(_) | GradeStatus::NotStarted)
            }),
            inconclusive_count: count_programs(|it| it == GradeStatus::Inconclusive),
        }
    }
}
