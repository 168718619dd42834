//! How many of the pairs of programs that differ only on rare inputs are distinguished.

use imp_opt::validate::{self, Verdict};
use imp_testsuite::pairs::{PairSuite, load_pairs};

use super::mode::ProofMode;
use crate::Result;
use crate::command::CommandLine;
use crate::table::{Table, format_share};

/// Prints the share of pairs for which a distinguishing input is found, and the missed pairs.
pub fn print_section(_: &CommandLine) -> Result<()> {
    let pairs = load_pairs(PairSuite::RareInputs);
    let mut table = Table::default();
    for mode in [ProofMode::create_default(), ProofMode::create_without_solver()] {
        let mut options = validate::Options::default();
        mode.options.raise_search_effort(&mut options);
        let missed_names: Vec<_> = pairs
            .iter()
            .filter(|pair| !matches!(pair.compare_by_testing(&options), Verdict::Differs(_)))
            .map(|pair| pair.name.as_str())
            .collect();
        table.add_row().set_cell("Command", mode.format_label("diff"));
        table.set_cell("Found", format_share(pairs.len() - missed_names.len(), pairs.len()));
        table.set_cell("Missed", missed_names.join(", "));
    }
    println!("{table}");
    Ok(())
}
