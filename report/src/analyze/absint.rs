//! The tables of abstract interpretation: signs, intervals, congruences and linear relations.

use imp_analysis::dataflow::{Phase, VariableScope};
use imp_ir::{Diagnostic, FuncId};
use imp_prover::absint::{Extrapolation, InvariantTable};

use super::context::FunctionContext;
use super::equations::{EquationSystem, add_equations};
use super::report::{BoundsReport, ExtrapolationKind, ExtrapolationReport, Fact, FunctionReport};
use super::trace::{BlockVisit, TraceBuilder};

/// Charges the budget for the table of one function. The analysis is interprocedural, so it runs
/// after all functions have been charged.
pub(super) fn charge_function(cx: &FunctionContext) -> Result<(), Diagnostic> {
    let var_count =
        VariableScope::Named.collect_variables(cx.func).len() + cx.formatter.module.globals.len();
    cx.budget.charge_solution(&cx.formatter, var_count, "variables")
}

/// Adds the facts and the solver's visits that `table` has for the function `func_id` to `report`.
pub(super) fn add_facts(
    cx: &FunctionContext,
    table: &InvariantTable,
    func_id: FuncId,
    report: &mut FunctionReport,
) {
    let block_facts = &table.block_facts[func_id];
    cx.set_facts(report, |[entry, exit]| {
        let ([before, _], [_, after]) = (&block_facts[entry], &block_facts[exit]);
        vec![("in", convert_facts(before)), ("out", convert_facts(after))]
    });
    add_equations(cx, &EquationSystem::from_lattice("A", true), report);
    let mut trace = TraceBuilder::new(cx.graph);
    for (visits, iteration) in table.iterations[func_id].iter().zip(1..) {
        for visit in visits {
            trace.record_visit(BlockVisit {
                iteration,
                block: visit.block,
                facts: visit.facts.each_ref().map(convert_facts),
                changed: visit.changed,
                extrapolation: visit.extrapolation.as_ref().map(convert_extrapolation),
            });
        }
    }
    report.iterations = trace.finish();
}

fn convert_facts(facts: &Option<Vec<String>>) -> Fact {
    match facts {
        Some(facts) => Fact::Set(facts.iter().cloned().map(Into::into).collect()),
        None => Fact::UNREACHABLE,
    }
}

fn convert_extrapolation(extrapolation: &Extrapolation) -> ExtrapolationReport {
    let operator = match extrapolation.phase {
        Phase::Ascending => ExtrapolationKind::Widening,
        Phase::Descending => ExtrapolationKind::Narrowing,
    };
    let bounds = extrapolation.intervals.iter().cloned().map(|(variable, intervals)| {
        let [previous, incoming, result] = intervals;
        BoundsReport { variable, previous, incoming, result }
    });
    ExtrapolationReport { operator, bounds: bounds.collect() }
}
