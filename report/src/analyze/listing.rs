//! Formats the code of a function, which precedes its tables.

use std::fmt::{self, Formatter};

use super::report::{FunctionReport, InstReport, View};
use super::table::Cell;

/// Writes the header and the code of `function`.
pub(super) fn write_code(f: &mut Formatter, function: &FunctionReport, view: View) -> fmt::Result {
    if view != View::IrBlocks && &*function.name.0 == "main" {
        // The parameters of the top level are not declared in the source.
        writeln!(f, "main program")?;
    } else {
        Cell::from_list("(", &function.parameters, ")")
            .write_wrapped(f, &format!("fun {}", function.name))?;
    }
    match view {
        View::Statements => write_statements(f, function),
        _ => write_blocks(f, function, view),
    }
}

fn write_blocks(f: &mut Formatter, function: &FunctionReport, view: View) -> fmt::Result {
    let format_location =
        |inst: &InstReport| inst.line.map(|line| format!("line {line}")).unwrap_or_default();
    let format_number = |&number: &usize| format!("[{}] ", view.format_definition(number));
    let format_numbers = |inst: &InstReport| match inst.number {
        Some(number) => format!("[{number}] "),
        None => inst.definitions.iter().map(format_number).collect(),
    };
    let insts = function.blocks.iter().flat_map(|block| &block.code);
    let location_width = insts.clone().map(|inst| format_location(inst).len()).max().unwrap_or(0);
    // The column fits one number, so that a jump that defines many parameters does not widen it.
    let max_number =
        insts.filter_map(|inst| inst.definitions.last().or(inst.number.as_ref())).max();
    let number_width = max_number.map_or(0, |number| format_number(number).len());

    for block in &function.blocks {
        writeln!(f, "  {}:{}", block.name, format_reachability(block.reachable))?;
        for inst in &block.code {
            let (location, numbers) = (format_location(inst), format_numbers(inst));
            let prefix = format!("    {location:location_width$}  {numbers:>number_width$}");
            Cell::new(&inst.text).write_wrapped(f, &prefix)?;
        }
    }
    Ok(())
}

fn write_statements(f: &mut Formatter, function: &FunctionReport) -> fmt::Result {
    let mut rows = vec![["label", "line", "statement"].map(str::to_owned)];
    for block in &function.blocks {
        let InstReport { line, text, .. } = &block.code[0];
        rows.push([
            block.name.to_string(),
            line.map(|line| line.to_string()).unwrap_or_default(),
            format!("{text}{}", format_reachability(block.reachable)),
        ]);
    }
    let [label_width, line_width] =
        [0, 1].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|[label, line, text]| {
        Cell::new(text).write_wrapped(f, &format!("  {label:label_width$}  {line:line_width$}  "))
    })
}

fn format_reachability(is_reachable: bool) -> &'static str {
    if is_reachable { "" } else { " (unreachable)" }
}
