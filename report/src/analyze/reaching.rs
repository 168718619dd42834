//! The tables of reaching definitions.
//!
//! | View | An assignment | The definition at the entry |
//! |---|---|---|
//! | IR blocks | `1` | `x?` |
//! | Source blocks | `d1` | Omitted |
//! | Statements | `(x,1)` | `(x,?)` |

use cranelift_entity::SecondaryMap;
use imp_analysis::dataflow::{DefinitionSite, Problem, ReachingDefinitions, VariableScope};
use imp_ir::{Diagnostic, Var};

use super::context::FunctionContext;
use super::gen_kill::{GenKillTable, SetLabels};
use super::report::{DefinitionReport, FunctionReport, Label, View};
use crate::sort::sort_by;

/// Adds the table of reaching definitions to `report` and, for blocks, the numbered definitions.
pub(super) fn add_reaching_definitions(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let problem = ReachingDefinitions::new(cx.func, VariableScope::Named);
    cx.budget.charge_solution(&cx.formatter, problem.size(), "definitions")?;
    let is_per_statement = cx.view() == View::Statements;
    let labels = if is_per_statement {
        label_with_pairs(cx, &problem, |node_index, _| cx.graph.nodes[node_index].name.clone())
    } else {
        let labels = label_with_numbers(cx, &problem, report);
        add_definition_table(cx, &problem, &labels, report)?;
        labels
    };
    let mut table = GenKillTable::new(cx, "RD", problem, &labels);
    table.kills_generated = is_per_statement;
    table.add_facts(report)
}

/// Labels each definition as `(x,1)` or `(x,?)`, sorted by variable. `format_site` names a line of
/// code, given the index of its node and its index in that node.
pub(super) fn label_with_pairs(
    cx: &FunctionContext,
    problem: &ReachingDefinitions,
    format_site: impl Fn(usize, usize) -> Label,
) -> SetLabels {
    let mut keys = Vec::new();
    for (index, definition) in problem.definitions().iter().enumerate() {
        let name = cx.formatter.format_var(definition.var);
        match definition.site {
            DefinitionSite::Entry => keys.push((name, None, index)),
            DefinitionSite::Inst(inst) => {
                keys.extend(cx.graph.get_site(inst).map(|site| (name, Some(site), index)));
            }
        }
    }
    sort_by(&mut keys, Ord::cmp);
    let mut labels = Vec::new();
    // The definitions of one variable in one statement share a label.
    for group in keys.chunk_by(|a, b| (&a.0, a.1) == (&b.0, b.1)) {
        let label = Label::from(match &group[0] {
            (name, Some(site), _) => {
                format!("({name},{})", format_site(site.node_index, site.code_index))
            }
            (name, None, _) => format!("({name},?)"),
        });
        labels.extend(group.iter().map(|&(_, _, index)| (label.clone(), index)));
    }
    SetLabels(labels)
}

/// Labels each assignment with its number. For the IR, also labels the definitions at the entry,
/// and lists in `report` the variables that have no other.
fn label_with_numbers(
    cx: &FunctionContext,
    problem: &ReachingDefinitions,
    report: &mut FunctionReport,
) -> SetLabels {
    let mut labels = Vec::new();
    let mut entry_labels = Vec::new();
    let mut never_assigned = Vec::new();
    for (index, definition) in problem.definitions().iter().enumerate() {
        let name = cx.formatter.format_var(definition.var);
        match definition.site {
            DefinitionSite::Inst(_) => {
                labels.push((cx.view().format_definition(index + 1).into(), index));
            }
            // This definition reaches every block, so it is omitted from the sets.
            DefinitionSite::Entry if problem.definitions_of_var(definition.var).len() == 1 => {
                never_assigned.push(name)
            }
            DefinitionSite::Entry => entry_labels.push((format!("{name}?").into(), index)),
        }
    }
    if cx.view() == View::IrBlocks {
        sort_by(&mut entry_labels, Ord::cmp);
        labels.extend(entry_labels);
        sort_by(&mut never_assigned, Ord::cmp);
        report.never_assigned = Some(never_assigned);
    }
    SetLabels(labels)
}

/// Numbers the definitions in the code of `report`, and lists the kill set of each.
fn add_definition_table(
    cx: &FunctionContext,
    problem: &ReachingDefinitions,
    labels: &SetLabels,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let FunctionContext { func, graph, formatter, budget, .. } = cx;
    let mut labels_by_var = SecondaryMap::<Var, Vec<(&Label, usize)>>::new();
    for (label, index) in &labels.0 {
        labels_by_var[problem.definitions()[*index].var].push((label, *index));
    }
    for (var, var_labels) in labels_by_var.iter() {
        let count = var_labels.len().saturating_sub(1);
        let row_noun = format!("definitions of `{}`", formatter.format_var(var));
        budget.charge_table(formatter, (count, &row_noun), (count, "killed definitions"))?;
    }

    let mut definitions = Vec::new();
    for inst in func.insts() {
        let Some(site) = graph.get_site(inst) else { continue };
        let block_report = &mut report.blocks[site.node_index];
        let inst_report = &mut block_report.code[site.code_index];
        for &index in problem.definitions_of_inst(inst) {
            let var = problem.definitions()[index].var;
            let killed = labels_by_var[var].iter().filter(|&&(_, other)| other != index);
            inst_report.definitions.push(index + 1);
            definitions.push(DefinitionReport {
                number: index + 1,
                variable: formatter.format_var(var),
                block: block_report.name.clone(),
                line: inst_report.line,
                text: inst_report.text.clone(),
                kills: killed.map(|&(label, _)| label.clone()).collect(),
            });
        }
    }
    report.definitions = Some(definitions);
    Ok(())
}
