//! The tables of the analyses of variables and of expressions.

use std::cell::RefCell;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use imp_analysis::dataflow::{
    AvailableExpressions, ConstantPropagation, DefinedVariables, Expressions, LatticeValue,
    Liveness, Problem, VariableScope, VeryBusyExpressions,
};
use imp_ir::{Const, Diagnostic, Op, Var};
use rustc_hash::FxHashMap;

use super::context::FunctionContext;
use super::equations::{EquationSystem, add_equations};
use super::gen_kill::{GenKillTable, SetLabels};
use super::report::{Fact, FunctionReport, Label, View};
use super::trace::solve_with_budget;
use crate::sort::sort_by;

/// Returns the named variables of the function with their names, sorted by name.
fn collect_named_variables(cx: &FunctionContext) -> Vec<(Label, Var)> {
    let variables = VariableScope::Named.collect_variables(cx.func).into_iter();
    let mut named_vars: Vec<_> = variables.map(|var| (cx.formatter.format_var(var), var)).collect();
    sort_by(&mut named_vars, Ord::cmp);
    named_vars
}

pub(super) fn add_liveness(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let mut problem = Liveness::new(cx.func, VariableScope::Named);
    cx.budget.charge_solution(&cx.formatter, problem.size(), "variables")?;
    let names = problem.variables().iter().map(|&var| cx.formatter.format_var(var));
    let mut labels = SetLabels(names.zip(0..).collect());
    sort_by(&mut labels.0, Ord::cmp);
    // The IR has instructions that print the observed variables, and the source has none.
    if cx.view() != View::IrBlocks && &*report.name.0 == "main" {
        for (name, index) in &labels.0 {
            if cx.options.observe.iter().any(|observed| **observed == *name.0) {
                problem.set_live_at_exit(problem.variables()[*index]);
            }
        }
    }
    GenKillTable::new(cx, "LV", problem, &labels).add_facts(report)
}

pub(super) fn add_defined_variables(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let problem = DefinedVariables(cx.func);
    cx.budget.charge_solution(&cx.formatter, problem.size(), "variables and temporaries")?;
    let named_vars = collect_named_variables(cx).into_iter();
    let labels = SetLabels(named_vars.map(|(name, var)| (name, var.index())).collect());
    GenKillTable::new(cx, "DV", problem, &labels).add_facts(report)
}

pub(super) fn add_available_expressions(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let (exprs, labels) = collect_expressions(cx)?;
    GenKillTable::new(cx, "AE", AvailableExpressions(&exprs), &labels).add_facts(report)
}

pub(super) fn add_very_busy_expressions(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let (exprs, labels) = collect_expressions(cx)?;
    GenKillTable::new(cx, "VB", VeryBusyExpressions(&exprs), &labels).add_facts(report)
}

/// Returns the function's expressions, and the labels of those that the view shows.
fn collect_expressions<'a>(
    cx: &FunctionContext<'a>,
) -> Result<(Expressions<'a>, SetLabels), Diagnostic> {
    let exprs = Expressions::new(cx.func, VariableScope::Named);
    cx.budget.charge_solution(&cx.formatter, exprs.all().len(), "expressions")?;
    let mut labels = Vec::new();
    for (expr, data) in exprs.all() {
        if cx.view() == View::IrBlocks || is_arithmetic(data.op) {
            labels.push((cx.formatter.format_expression(&exprs, expr).into(), expr.index()));
        }
    }
    Ok((exprs, SetLabels(labels)))
}

/// Whether `op` is the operator of an arithmetic expression of IMP.
fn is_arithmetic(op: Op) -> bool {
    matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Index | Op::Length)
}

/// Adds the lattice value of each named variable at each node to `report`.
pub(super) fn add_constants(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let FunctionContext { func, formatter, budget, .. } = cx;
    budget.charge_solution(formatter, func.var_count(), "variables and temporaries")?;
    let named_vars = collect_named_variables(cx);
    let is_per_statement = cx.view() == View::Statements;
    let mut analysis = ConstantPropagation::new(func);
    analysis.is_conditional = cx.view() == View::IrBlocks;
    analysis.starts_overdefined = is_per_statement;

    let overdefined_label = Label::from(if is_per_statement { "⊤" } else { "NAC" }.to_owned());
    // Each constant is formatted once, and its label is shared by all the blocks that it reaches.
    let constant_labels = RefCell::new(FxHashMap::<Rc<Const>, Label>::default());
    let format_value = |value: &LatticeValue| match value {
        LatticeValue::Undefined => None,
        LatticeValue::Constant(constant) => {
            let mut labels = constant_labels.borrow_mut();
            let entry = labels.entry(constant.clone());
            Some(entry.or_insert_with(|| formatter.format_constant(constant).into()).clone())
        }
        LatticeValue::Overdefined => Some(overdefined_label.clone()),
    };
    let format_fact = |fact: &Option<Vec<LatticeValue>>| {
        let Some(values) = fact else { return Fact::UNREACHABLE };
        let format_binding = |(name, var): &(Label, Var)| {
            format_value(&values[var.index()]).map(|value| (name.clone(), value))
        };
        Fact::Map(named_vars.iter().filter_map(format_binding).collect())
    };
    let solution = solve_with_budget(cx, &analysis, func.var_count(), format_fact, report)?;
    add_equations(cx, &EquationSystem::from_lattice("CP", analysis.is_conditional), report);
    cx.set_facts(report, |[entry, exit]| {
        vec![
            ("in", format_fact(solution.before(entry))),
            ("out", format_fact(solution.after(exit))),
        ]
    });
    Ok(())
}
