//! The tables of use-def and def-use chains, which follow from reaching definitions.
//!
//! A chain links lines of code. A statement is named by its label, and a line of a basic block by
//! its number in the listing.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;
use imp_analysis::dataflow::{
    DefinitionSite, Problem, ReachingDefinitions, UnfactoredChains, VariableScope, defined_vars,
};
use imp_ir::{Diagnostic, Var};

use super::context::FunctionContext;
use super::gen_kill::GenKillTable;
use super::graph::Site;
use super::reaching::label_with_pairs;
use super::report::{ChainReport, Fact, FactRow, FunctionReport, Label, View};

/// The end of a chain from which a table is indexed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ChainKind {
    UseDef,
    DefUse,
}

/// Maps a line and the name of a variable to the linked lines. `None` is the function's entry.
type Chains = BTreeMap<(Option<Site>, Label), BTreeSet<Option<Site>>>;

/// Adds the chains of `kind` to `report`. Its equations and trace are those of reaching definitions.
pub(super) fn add_chains(
    cx: &FunctionContext,
    kind: ChainKind,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let problem = ReachingDefinitions::new(cx.func, VariableScope::Named);
    charge_chains(cx, &problem)?;
    let mut site_names = Vec::new();
    let mut numbers = 1..;
    for block in &mut report.blocks {
        let names = block.code.iter_mut().zip(&mut numbers).map(|(code, number)| {
            code.number = Some(number).filter(|_| cx.view() != View::Statements);
            code.number.map_or_else(|| block.name.clone(), |number| number.to_string().into())
        });
        site_names.push(names.collect::<Vec<Label>>());
    }
    if cx.options.equations || cx.options.trace {
        let labels = label_with_pairs(cx, &problem, |node, code| site_names[node][code].clone());
        let mut table = GenKillTable::new(cx, "RD", problem, &labels);
        table.kills_generated = cx.view() == View::Statements;
        table.solve(report)?;
    }

    let entry_name = Label::from("?".to_owned());
    let format_site = |site: Option<Site>| {
        site.map_or(&entry_name, |site| &site_names[site.node_index][site.code_index]).clone()
    };
    let heading = if kind == ChainKind::UseDef { "definitions" } else { "uses" };
    let chains = collect_chains(cx, kind).into_iter().map(|((site, variable), linked)| {
        let code = site.map(|site| &cx.graph.nodes[site.node_index].code[site.code_index]);
        let linked = Fact::Set(linked.into_iter().map(format_site).collect());
        ChainReport {
            at: format_site(site),
            text: code.map(|code| code.text.clone()),
            variable,
            facts: FactRow(vec![(heading, linked)]),
        }
    });
    report.chains = Some(chains.collect());
    Ok(())
}

/// Charges for the solution of `problem`, and for comparing each occurrence of a variable with each
/// of its definitions.
fn charge_chains(cx: &FunctionContext, problem: &ReachingDefinitions) -> Result<(), Diagnostic> {
    let FunctionContext { func, formatter, budget, .. } = cx;
    budget.charge_solution(formatter, problem.size(), "definitions")?;
    let mut use_counts = SecondaryMap::<Var, usize>::new();
    for var in func.insts().flat_map(|inst| func[inst].uses()) {
        use_counts[var] += 1;
    }
    for var in VariableScope::Named.collect_variables(func) {
        let definition_count = problem.definitions_of_var(var).len();
        let row_noun = format!("occurrences of `{}`", formatter.format_var(var));
        let rows = (use_counts[var] + definition_count, row_noun.as_str());
        budget.charge_table(formatter, rows, (definition_count, "definitions"))?;
    }
    Ok(())
}

fn collect_chains(cx: &FunctionContext, kind: ChainKind) -> Chains {
    let FunctionContext { func, cfg, graph, formatter, .. } = cx;
    let use_def = UnfactoredChains::with_scope(func, cfg, VariableScope::Named);
    let is_named = |var: &Var| VariableScope::Named.includes(func, *var);
    let mut chains = Chains::new();
    for &inst in cfg.reverse_postorder().iter().flat_map(|&block| &func[block].insts) {
        let site @ Some(_) = graph.get_site(inst) else { continue };
        for var in func[inst].uses().filter(is_named) {
            let name = formatter.format_var(var);
            for &definition in use_def.reaching_definitions(inst, var) {
                let definition = match definition {
                    DefinitionSite::Entry => None,
                    DefinitionSite::Inst(inst) => graph.get_site(inst),
                };
                let (from, to) = match kind {
                    ChainKind::UseDef => (site, definition),
                    ChainKind::DefUse => (definition, site),
                };
                chains.entry((from, name.clone())).or_default().insert(to);
            }
        }
        if kind == ChainKind::DefUse {
            for var in defined_vars(func, inst).iter().copied().filter(is_named) {
                chains.entry((site, formatter.format_var(var))).or_default();
            }
        }
    }
    chains
}
