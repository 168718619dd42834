//! Formats a report as text: the dataflow equations, then each function's code and tables.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::Analysis;
use super::listing::write_code;
use super::preamble::write_preamble;
use super::report::{
    BoundsReport, ChainReport, DefinitionReport, ExtrapolationKind, Fact, FunctionReport,
    LoopReport, Report, View, VisitReport,
};
use super::table::{Cell, Table};

/// Maximum number of variables for which the chains between statements are written as a matrix.
const MAX_MATRIX_COLUMNS: usize = 8;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let view = self.view;
        write_preamble(f, self.analysis, view)?;
        for function in &self.functions {
            writeln!(f)?;
            write_code(f, function, view)?;
            write_definitions(f, function, view)?;
            let mut columns = list_columns(function);
            if view == View::Statements && columns.contains(&"gen") {
                write_facts(f, function, view, &["kill", "gen"])?;
                columns = vec!["in", "out"];
            }
            write_equations(f, function)?;
            write_iterations(f, function, view)?;
            write_facts(f, function, view, &columns)?;
            write_chains(f, function, view, self.analysis)?;
            write_loops(f, function)?;
        }
        if self.over_budget {
            writeln!(f, "\nThe analysis exceeded its budget, so these facts are less precise.")?;
        }
        Ok(())
    }
}

fn write_definitions(f: &mut Formatter, function: &FunctionReport, view: View) -> fmt::Result {
    let format_row = |definition: &DefinitionReport| {
        vec![
            Cell::new(view.format_definition(definition.number)),
            Cell::new(&definition.variable),
            Cell::from_option(definition.line),
            Cell::new(&definition.text),
            Cell::from_set(&definition.kills),
        ]
    };
    let rows: Vec<_> = function.definitions.iter().flatten().map(format_row).collect();
    if !rows.is_empty() {
        let headings = vec!["definition", "of", "line", "code", "kills"];
        write!(f, "\n{}", Table { headings, rows })?;
    }
    if let Some(names) = &function.never_assigned
        && !names.is_empty()
    {
        writeln!(f)?;
        Cell::from_list("", names, "").write_wrapped(f, "  Never assigned, so omitted: ")?;
    }
    Ok(())
}

fn write_equations(f: &mut Formatter, function: &FunctionReport) -> fmt::Result {
    if !function.equations.is_empty() {
        writeln!(f)?;
    }
    function.equations.iter().try_for_each(|equation| {
        let (unknown, value) = equation.split_once(" = ").expect("an equation has two sides");
        Cell::new(value).write_wrapped(f, &format!("  {unknown} = "))
    })
}

fn write_iterations(f: &mut Formatter, function: &FunctionReport, view: View) -> fmt::Result {
    let [before, after] = view.get_fact_headings();
    for (visits, iteration) in function.iterations.iter().zip(1..) {
        writeln!(f, "\n  Iteration {iteration}")?;
        visits.iter().try_for_each(|visit| write_extrapolation(f, visit))?;
        let rows = visits.iter().map(|visit| {
            let facts = visit.facts.0.iter().map(|(_, fact)| format_fact(fact));
            let changed = Cell::new(if visit.changed { "yes" } else { "no" });
            [Cell::new(&visit.block)].into_iter().chain(facts).chain([changed]).collect()
        });
        let headings = vec![view.get_key_heading(), before, after, "changed"];
        write!(f, "{}", Table { headings, rows: rows.collect() })?;
    }
    match function.iterations.len() {
        0 => Ok(()),
        1 => writeln!(f, "\n  Fixpoint after 1 iteration: the worklist is empty."),
        count => writeln!(f, "\n  Fixpoint after {count} iterations: the worklist is empty."),
    }
}

/// Writes the widening or narrowing at `visit`, if there is one, with a line for each variable.
fn write_extrapolation(f: &mut Formatter, visit: &VisitReport) -> fmt::Result {
    let Some(extrapolation) = &visit.extrapolation else { return Ok(()) };
    let (name, operator) = match extrapolation.operator {
        ExtrapolationKind::Widening => ("Widening", '∇'),
        ExtrapolationKind::Narrowing => ("Narrowing", 'Δ'),
    };
    writeln!(f, "  {name} at {}", visit.block)?;
    for BoundsReport { variable, previous, incoming, result } in &extrapolation.bounds {
        Cell::new(format!("{previous} {operator} {incoming} = {result}"))
            .write_wrapped(f, &format!("    {variable}: "))?;
    }
    Ok(())
}

/// Returns the keys of the facts of each reachable block of `function`.
fn list_columns(function: &FunctionReport) -> Vec<&'static str> {
    let first = function.blocks.iter().find(|block| block.reachable);
    first.iter().flat_map(|block| &block.facts.0).map(|&(key, _)| key).collect()
}

/// Writes the facts with the keys `columns` for each reachable block.
fn write_facts(
    f: &mut Formatter,
    function: &FunctionReport,
    view: View,
    columns: &[&str],
) -> fmt::Result {
    if columns.is_empty() {
        return Ok(());
    }
    let [before, after] = view.get_fact_headings();
    let mut headings = vec![view.get_key_heading()];
    headings.extend(columns.iter().map(|&key| match key {
        "in" => before,
        "out" => after,
        _ => key,
    }));
    let rows = function.blocks.iter().filter(|block| block.reachable).map(|block| {
        let facts = columns.iter().filter_map(|key| block.facts.get(key)).map(format_fact);
        [Cell::new(&block.name)].into_iter().chain(facts).collect()
    });
    write!(f, "\n{}", Table { headings, rows: rows.collect() })
}

fn format_fact(fact: &Fact) -> Cell {
    match fact {
        Fact::Set(members) => Cell::from_set(members),
        Fact::Map(pairs) => {
            Cell::from_set(pairs.iter().map(|(var, value)| format!("{var} = {value}")))
        }
        Fact::Name(name) => Cell::new(name),
        Fact::Null(placeholder) => Cell::new(placeholder),
    }
}

/// Writes the chains of `function`: as a matrix of labels and variables if that is small, and
/// otherwise with one row for each.
fn write_chains(
    f: &mut Formatter,
    function: &FunctionReport,
    view: View,
    analysis: Analysis,
) -> fmt::Result {
    let Some(chains) = &function.chains else { return Ok(()) };
    if chains.is_empty() {
        return writeln!(f, "\n  No chains.");
    }
    let format_linked = |chain: &ChainReport| format_fact(&chain.facts.0[0].1);
    let mut columns = BTreeMap::<&str, BTreeMap<&str, &ChainReport>>::new();
    for chain in chains {
        columns.entry(&chain.variable.0).or_default().insert(&chain.at.0, chain);
    }
    let (corner, key_heading, linked_heading, entry_row) = match analysis {
        Analysis::UseDef => ("ud", "use", "definitions", None),
        _ => ("du", "definition", "uses", Some("?")),
    };
    if view == View::Statements && columns.len() <= MAX_MATRIX_COLUMNS {
        let reachable = function.blocks.iter().filter(|block| block.reachable);
        let rows = reachable.map(|block| &*block.name.0).chain(entry_row).map(|label| {
            let chains = columns.values().map(|column| column.get(label).copied());
            let cells = chains.map(|chain| chain.map_or(Cell::new("{}"), format_linked));
            [Cell::new(label)].into_iter().chain(cells).collect()
        });
        let headings = [corner].into_iter().chain(columns.keys().copied()).collect();
        return write!(f, "\n{}", Table { headings, rows: rows.collect() });
    }
    let rows = chains.iter().map(|chain| {
        let code = Cell::from_option(chain.text.as_ref());
        vec![Cell::new(&chain.at), code, Cell::new(&chain.variable), format_linked(chain)]
    });
    let headings = vec![key_heading, "code", "variable", linked_heading];
    write!(f, "\n{}", Table { headings, rows: rows.collect() })
}

fn write_loops(f: &mut Formatter, function: &FunctionReport) -> fmt::Result {
    let Some(loops) = &function.loops else { return Ok(()) };
    let format_row = |report: &LoopReport| {
        vec![
            Cell::new(&report.header),
            Cell::from_option(report.line),
            Cell::new(report.depth),
            Cell::from_option(report.parent.as_ref()),
            Cell::from_set(&report.blocks),
            Cell::from_set(&report.latches),
            Cell::from_set(&report.exits),
        ]
    };
    if loops.is_empty() {
        writeln!(f, "\n  No natural loops.")?;
    } else {
        let headings = vec!["header", "line", "depth", "within", "blocks", "latches", "exits"];
        write!(f, "\n{}", Table { headings, rows: loops.iter().map(format_row).collect() })?;
    }
    for [from, to] in function.irreducible_edges.iter().flatten() {
        writeln!(f, "  {from} -> {to} is a retreating edge of an irreducible cycle.")?;
    }
    Ok(())
}
