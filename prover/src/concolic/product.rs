//! Conjoins the paths that two programs take on one input (Palikareva, Kuchta and Cadar, "Shadow of
//! a doubt", 2016).
//!
//! The product has the conditions of the first program, then those of the second, and then one
//! equality for each pair of printed values. Negating a condition after the first program's yields
//! an input on which that program keeps its path, and the second does not or prints another value.

use rustc_hash::FxHashMap;

use super::path::{ConditionKind, Differences, Event, EventKind, Path, Predicate, Stream};
use super::symbolic::{SymbolicExpr, SymbolicVar};
use super::tracer::Trace;

/// The number of printed values that are compared at each end of the output.
const MAX_COMPARED_OUTPUTS: usize = 16;

pub(super) struct ProductPath {
    pub path: Path,
    /// The index of the first event that is not the first program's.
    pub second_start: usize,
}

impl ProductPath {
    /// Returns the product of `first` and `second`, which are traces of the same input.
    pub fn new(first: &Trace, second: &Trace) -> ProductPath {
        let shared_vars = match_input_vars(&first.path, &second.path);
        let rename_var =
            |var| shared_vars.get(&var).copied().unwrap_or(first.symbolic_var_count + var);
        let rename_expr = |expr: &SymbolicExpr| {
            // Renaming does not preserve the order of the terms.
            let mut renamed = SymbolicExpr::from(expr.constant);
            for &(var, coefficient) in expr.terms() {
                renamed.set_coefficient(rename_var(var), coefficient);
            }
            renamed
        };

        let mut path = first.path.clone();
        path.is_approximate |= second.path.is_approximate;
        path.bounds
            .extend(second.path.bounds.iter().map(|(&var, &range)| (rename_var(var), range)));
        for event in second.path.events.iter().filter(|event| event.outcome().is_some()) {
            path.events.push(Event { value: rename_expr(&event.value), ..*event });
        }

        // Accelerated iterations omit their output, so the values are also paired from the end.
        let output_count = first.outputs.len().min(second.outputs.len());
        let leading = first.outputs.iter().zip(&second.outputs).take(MAX_COMPARED_OUTPUTS);
        let trailing = (first.outputs.iter().rev().zip(second.outputs.iter().rev()))
            .take(output_count.saturating_sub(MAX_COMPARED_OUTPUTS).min(MAX_COMPARED_OUTPUTS));
        for ((_, first_value), (site, second_value)) in leading.chain(trailing) {
            if let Some(value) = first_value.checked_sub(&rename_expr(second_value))
                && value.constant == 0
                && !value.is_constant()
            {
                let kind = EventKind::Condition(Predicate::IsZero, ConditionKind::EqualOutput);
                let differences = Differences::default();
                path.events.push(Event { site: *site, kind, value, differences });
            }
        }
        ProductPath { path, second_start: first.path.events.len() }
    }
}

/// Maps each variable of `second` for an argument or a stream value to that of `first`.
fn match_input_vars(first: &Path, second: &Path) -> FxHashMap<SymbolicVar, SymbolicVar> {
    let mut shared_vars: FxHashMap<_, _> = (0..first.args.len()).map(|var| (var, var)).collect();
    for kind in [Stream::Read, Stream::Nondet].map(EventKind::Input) {
        let [first_inputs, second_inputs] =
            [first, second].map(|path| path.events.iter().filter(move |event| event.kind == kind));
        for (first_input, second_input) in first_inputs.zip(second_inputs) {
            let vars = second_input.value.variables().zip(first_input.value.variables());
            shared_vars.extend(vars.take(1));
        }
    }
    shared_vars
}
