//! The title of each analysis, with its general equations and its notation.

use std::fmt::{self, Formatter};

use super::Analysis;
use super::report::View;

const WIDENING_NOTE: &str =
    "At a loop header, facts are widened (∇) to a fixpoint, and then narrowed (Δ).";
const UNCONSTRAINED_NOTE: &str = "A variable that is not listed is unconstrained.";
const ENTRY_DEFINITION_NOTE: &str = "? is the function's entry: an argument, or uninitialised.";

/// Writes the title of `analysis`, with its equations and notation in `view`.
pub(super) fn write_preamble(f: &mut Formatter, analysis: Analysis, view: View) -> fmt::Result {
    let (title, notes) = get_title_and_notes(analysis, view);
    writeln!(f, "{title}")?;
    let equations = format_general_equations(analysis, view);
    equations.as_deref().iter().chain(notes).try_for_each(|line| writeln!(f, "  {line}"))
}

/// Formats the equations that hold at every node, if `analysis` is shown with gen and kill sets.
fn format_general_equations(analysis: Analysis, view: View) -> Option<String> {
    let [before, after] = view.get_fact_headings();
    let forward = (before, after, "predecessors");
    let backward = (after, before, "successors");
    let (operator, (input, output, sources)) = match analysis {
        Analysis::ReachingDefs | Analysis::Defined => ('∪', forward),
        Analysis::Liveness => ('∪', backward),
        Analysis::AvailableExprs => ('∩', forward),
        Analysis::VeryBusy => ('∩', backward),
        _ => return None,
    };
    let transfer = match (analysis, view) {
        (Analysis::Defined, _) => format!("gen ∪ {input}"),
        (_, View::Statements) => format!("({input} \\ kill) ∪ gen"),
        _ => format!("gen ∪ ({input} − kill)"),
    };
    Some(format!("{input} = {operator} {output} of the {sources};  {output} = {transfer}"))
}

fn get_title_and_notes(analysis: Analysis, view: View) -> (&'static str, &'static [&'static str]) {
    match analysis {
        Analysis::ReachingDefs => (
            "Reaching definitions (forward, on some path)",
            match view {
                View::IrBlocks => {
                    &["x? is the value of x on entry: an argument, or uninitialised."]
                }
                View::SourceBlocks => &[],
                View::Statements => &[ENTRY_DEFINITION_NOTE],
            },
        ),
        Analysis::Liveness => ("Live variables (backward, on some path)", &[]),
        Analysis::Defined => (
            "Defined variables (forward, on some path)",
            &["A parameter is not defined until it is assigned."],
        ),
        Analysis::Constants => (
            match view {
                View::IrBlocks => "Constants (forward, along executable edges)",
                _ => "Constants (forward, on all paths)",
            },
            match view {
                View::Statements => &["⊤ is \"not a constant\"."],
                _ => &["NAC is \"not a constant\". A variable that is not listed is undefined."],
            },
        ),
        Analysis::AvailableExprs => ("Available expressions (forward, on all paths)", &[]),
        Analysis::VeryBusy => ("Very busy expressions (backward, on all paths)", &[]),
        Analysis::UseDef => {
            ("Use-def chains: the definitions that may reach each use", &[ENTRY_DEFINITION_NOTE])
        }
        Analysis::DefUse => {
            ("Def-use chains: the uses that each definition may reach", &[ENTRY_DEFINITION_NOTE])
        }
        Analysis::Dominators => (
            "Dominators (forward, on all paths)",
            &[
                "dominators = {the block} ∪ (∩ dominators of the predecessors)",
                "idom is the immediate dominator, and frontier is the dominance frontier.",
            ],
        ),
        Analysis::PostDominators => (
            "Post-dominators (backward, on all paths)",
            &[
                "postdominators = {the block} ∪ (∩ postdominators of the successors)",
                "ipdom is the immediate post-dominator, and frontier is the post-dominance frontier.",
            ],
        ),
        Analysis::ControlDependence => (
            "Control dependence",
            &["A block depends on the edge a → b if it post-dominates b, but not strictly a."],
        ),
        Analysis::Loops => (
            "Natural loops",
            &[
                "A latch has a back edge to the header, which dominates it. An exit is outside the loop.",
            ],
        ),
        Analysis::Signs => ("Signs (forward, in all executions)", &[UNCONSTRAINED_NOTE]),
        Analysis::Intervals => {
            ("Intervals (forward, in all executions)", &[WIDENING_NOTE, UNCONSTRAINED_NOTE])
        }
        Analysis::Congruences => {
            ("Congruences (forward, in all executions)", &[UNCONSTRAINED_NOTE])
        }
        Analysis::Relations => {
            ("Linear relations (forward, in all executions)", &[WIDENING_NOTE, UNCONSTRAINED_NOTE])
        }
        Analysis::Types => (
            "Types (forward, on some path)",
            &[
                "A variable's type is the set of values that can reach it, just before the statement.",
            ],
        ),
    }
}
