//! How many of the independently written, equivalent pairs of programs are proved.

use imp_opt::Proof;
use imp_testsuite::pairs::{PairSuite, load_pairs};

use super::mode::ProofMode;
use crate::Result;
use crate::command::CommandLine;
use crate::table::{Table, format_share};

/// Prints one table for each mode, with the number of proved pairs and the unproved ones by kind.
pub fn print_section(_: &CommandLine) -> Result<()> {
    let pairs = load_pairs(PairSuite::Equivalent);
    for mode in ProofMode::list_full_effort() {
        let heading = format!("Proved by {}", mode.format_label("diff"));
        let mut table = Table::default();
        let mut total_proved_count = 0;
        for group in pairs.chunk_by(|a, b| a.kind == b.kind) {
            let mut unproved_names = Vec::new();
            for pair in group {
                let [original, other] = &pair.modules;
                if !Proof::compare(original, other, mode.options.clone()).is_proved() {
                    unproved_names.push(pair.name.as_str());
                }
            }
            let proved_count = group.len() - unproved_names.len();
            total_proved_count += proved_count;
            table.add_row().set_cell("Kind", &group[0].kind);
            table.set_cell(&heading, format!("{proved_count} of {}", group.len()));
            table.set_cell("Unproved", unproved_names.join(", "));
        }
        table.add_row().set_cell("Kind", "All");
        table.set_cell(&heading, format_share(total_proved_count, pairs.len()));
        println!("{table}");
    }
    Ok(())
}
