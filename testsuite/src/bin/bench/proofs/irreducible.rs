//! How many runs of the built-in passes are proved, on small generated Bril programs that contain
//! an irreducible loop.

use imp_opt::generate::{self, Feature, ProgramSize};
use imp_opt::ir::{Cfg, Dominators, Function};
use imp_opt::passes::Pipeline;
use imp_opt::{Language, Options, Source};
use imp_testsuite::lower_source;

use super::measurement::measure_proof;
use super::mode::ProofMode;
use super::tables::ProofTables;
use crate::Result;
use crate::command::CommandLine;

const PROGRAM_COUNT: usize = 100;

/// Prints the shares that are proved, the unproved steps by pass, and the unproved programs.
pub fn print_section(_: &CommandLine) -> Result<()> {
    let sources = (0..).map(generate_source);
    let sources: Vec<_> = sources
        .filter(|source| lower_source(source).funcs.values().any(has_irreducible_loop))
        .take(PROGRAM_COUNT)
        .collect();

    let modes = ProofMode::list_full_effort();
    let mut tables = ProofTables::default();
    for (level, pipeline) in [("-O1", Pipeline::textbook()), ("-O", Pipeline::full())] {
        let options = Options::new(pipeline);
        for mode in &modes {
            let measurements: Vec<_> =
                sources.iter().map(|source| measure_proof(source, &options, mode)).collect();
            let label = mode.format_label(level);
            tables.add_summary(&label, &measurements);
            tables.add_unproved_passes(&label, &measurements);
            tables.add_unproved_programs(&label, &measurements);
        }
    }
    tables.print();
    Ok(())
}

fn generate_source(seed: u64) -> Source {
    let text = generate::bril(seed, &[Feature::Core], ProgramSize::Small);
    Source::new(format!("seed {seed}"), &text, Language::Bril)
}

/// Returns whether `func` has a retreating edge whose target does not dominate its source.
fn has_irreducible_loop(func: &Function) -> bool {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    cfg.reverse_postorder().iter().any(|&block| {
        cfg.predecessors(block).iter().any(|&predecessor| {
            cfg.is_reachable(predecessor)
                && cfg.rpo_index(predecessor) >= cfg.rpo_index(block)
                && !dominators.dominates(block, predecessor)
        })
    })
}
