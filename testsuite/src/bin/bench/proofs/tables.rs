//! The tables that summarise the proofs of a set of programs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use imp_opt::Proof;

use super::measurement::ProofMeasurement;
use crate::table::{Table, format_milliseconds, format_share};

/// The tables of one section. In each method, `label` is the text of the `Options` column.
#[derive(Default)]
pub struct ProofTables {
    summary: Table,
    by_pass: Table,
    by_program: Table,
}

impl ProofTables {
    /// Adds a row with the shares of programs and of steps that are proved, and the times.
    pub fn add_summary(&mut self, label: &str, measurements: &[ProofMeasurement]) {
        let mut seconds: Vec<_> = measurements.iter().map(|it| it.wall_seconds).collect();
        seconds.sort_by(f64::total_cmp);
        let proved_count = measurements.iter().filter(|it| it.is_proved()).count();
        let proved_step_count = list_proofs(measurements).map(|it| it.proved_step_count).sum();
        let step_count = list_proofs(measurements).map(Proof::step_count).sum();

        let table = self.summary.add_row().set_cell("Options", label);
        table.set_cell("Programs proved", format_share(proved_count, measurements.len()));
        table.set_cell("Median time", format_milliseconds(seconds[seconds.len() / 2]));
        table.set_cell("Longest time", format_milliseconds(seconds[seconds.len() - 1]));
        table.set_cell("Steps proved", format_share(proved_step_count, step_count));
    }

    /// Adds a row for each pass with an unproved step, in descending order of unproved steps.
    pub fn add_unproved_passes(&mut self, label: &str, measurements: &[ProofMeasurement]) {
        let mut unproved_counts = BTreeMap::<&str, usize>::new();
        for step in list_proofs(measurements).flat_map(|proof| &proof.unproved_steps) {
            *unproved_counts.entry(&step.pass).or_default() += 1;
        }
        let mut unproved_counts = Vec::from_iter(unproved_counts);
        unproved_counts.sort_by_key(|&(_, count)| Reverse(count));
        for (pass, unproved_count) in unproved_counts {
            let step_passes = measurements.iter().flat_map(|it| &it.step_passes);
            let step_count = step_passes.filter(|&name| name == pass).count();
            let table = self.by_pass.add_row().set_cell("Options", label);
            table.set_cell("Pass", format!("`{pass}`")).set_cell("Steps", step_count);
            table.set_cell("Unproved steps", unproved_count);
        }
    }

    /// Adds a row for each unproved program, with its first unproved step or its finding.
    pub fn add_unproved_programs(&mut self, label: &str, measurements: &[ProofMeasurement]) {
        for measurement in measurements {
            let reason = match &measurement.proof {
                Ok(proof) => match proof.unproved_steps.first() {
                    Some(step) => format!("`{}`: {}", step.pass, step.reason),
                    None => continue,
                },
                Err(finding) => finding.lines().next().unwrap_or_default().to_owned(),
            };
            let table = self.by_program.add_row().set_cell("Options", label);
            table.set_cell("Unproved program", &measurement.program_name);
            table.set_cell("First reason", reason);
        }
    }

    /// Prints the tables that have a row.
    pub fn print(&self) {
        for table in [&self.summary, &self.by_pass, &self.by_program] {
            if !table.is_empty() {
                println!("{table}");
            }
        }
    }
}

fn list_proofs(measurements: &[ProofMeasurement]) -> impl Iterator<Item = &Proof> {
    measurements.iter().filter_map(|measurement| measurement.proof.as_ref().ok())
}
