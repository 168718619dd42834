//! States the loop invariants of a certificate in the names of the programs' variables.

use imp_ir::{Const, IBig, Op};
use rustc_hash::FxHashMap;

use super::checker::{Certificate, Node, SIDES, SOURCE};
use super::outcome::LoopInvariant;
use super::search::{COUNTER_INDEX, ModuleStructure};
use crate::symbolic::{Literal, Operator, Solver, Sort, Term, TermData, Terms};

/// A clause with a deeper term is omitted.
const MAX_TERM_DEPTH: usize = 5;

/// The names of the binomial coefficients of the iteration count.
const COUNTER_NAMES: [&str; 3] = ["#k", "C(#k, 2)", "C(#k, 3)"];

/// Returns the invariants at the loops of `certificate`, for the values that those loops change.
pub(super) fn describe_invariants(
    certificate: &Certificate,
    solver: &mut Solver,
    structures: &[ModuleStructure; 2],
) -> Vec<LoopInvariant> {
    let describe_node = |(&id, node): (&u32, &Node)| {
        let points = node.invariant.machines.each_ref().map(|machine| machine.point());
        let is_loop = |&side: &usize| {
            structures[side].is_header(points[side]) || structures[side].is_body_start(points[side])
        };
        SIDES.into_iter().find(is_loop)?;
        let bounds = list_independent_bounds(id, node, solver);
        let clauses = list_clauses(id, node, &bounds, &solver.terms, structures);
        let module = structures[SOURCE].module;
        let func = &module.funcs[points[SOURCE].func];
        let span = func[func.terminator(points[SOURCE].block)].span;
        let function = module.symbols.format_name(func.name);
        (!clauses.is_empty()).then(|| LoopInvariant { function, span, text: clauses.join(", ") })
    };
    certificate.nodes.iter().filter_map(describe_node).collect()
}

/// Returns the facts about the symbols of node `id` that do not follow from the others, except those
/// that define the binomial coefficients.
fn list_independent_bounds(id: u32, node: &Node, solver: &mut Solver) -> Vec<Literal> {
    let mut facts = node.invariant.facts.clone();
    let mut bounds = Vec::new();
    for &(formula, truth) in node.invariant.facts.literals().iter().rev() {
        let terms = &solver.terms;
        let is_counter = |term| matches!(terms.data(term), &TermData::Symbol { index, .. } if index > COUNTER_INDEX);
        let equation = terms.match_apply(formula, Operator::Equal);
        let is_definition = equation.is_some_and(|args| {
            terms.to_polynomial(args[0]).summands.iter().any(|it| is_counter(it.0))
        });
        if terms.max_owner(formula) == id && !is_definition {
            facts.retain(|other| other != formula);
            if !solver.implies(&facts, formula, truth) {
                facts.assume(&solver.terms, formula, truth);
                bounds.insert(0, (formula, truth));
            }
        }
    }
    bounds
}

fn list_clauses(
    id: u32,
    node: &Node,
    bounds: &[Literal],
    terms: &Terms,
    structures: &[ModuleStructure; 2],
) -> Vec<String> {
    let variables = list_variables(node, structures);
    let mut printer = TermPrinter { terms, owner: id, names: FxHashMap::default() };
    for (name, term) in &variables {
        let is_atom = match terms.data(*term) {
            TermData::Const(_) => false,
            TermData::Symbol { .. } => true,
            _ => terms.max_owner(*term) < id,
        };
        if is_atom {
            printer.names.entry(*term).or_insert(name);
        }
    }
    let changing = variables.iter().filter(|variable| terms.max_owner(variable.1) == id);
    let equations = changing.filter_map(|(name, term)| {
        let value = printer.format_term(*term, MAX_TERM_DEPTH).filter(|value| value != name)?;
        Some(format!("{name} = {value}"))
    });
    let bounds =
        bounds.iter().filter_map(|&(formula, truth)| printer.format_comparison(formula, truth));
    let clauses: indexmap::IndexSet<String> = equations.chain(bounds).collect();
    clauses.into_iter().collect()
}

/// Returns the name and term of each defined variable, those of the target with a prime. The number
/// that distinguishes the versions of a variable is omitted where only one is live.
fn list_variables(node: &Node, structures: &[ModuleStructure; 2]) -> Vec<(String, Term)> {
    let mut variables = Vec::new();
    for (side, suffix) in SIDES.into_iter().zip(["", "'"]) {
        let module = structures[side].module;
        let mut values = Vec::new();
        for frame in &node.invariant.machines[side].frames {
            let func = &module.funcs[frame.point.func];
            let defined = frame
                .vars
                .iter()
                .filter(|(_, it)| it.is_defined != Term::FALSE && it.object.is_none());
            values.extend(defined.map(|(&var, value)| {
                (func[var].name.is_temporary(), var, func[var].name, value.term)
            }));
        }
        values.sort_unstable();
        for &(is_temporary, _, name, term) in &values {
            let is_ambiguous =
                is_temporary || values.iter().filter(|it| it.2.stem == name.stem).count() > 1;
            let name = if is_ambiguous { name } else { imp_ir::Name { number: 0, ..name } };
            variables.push((module.symbols.format_name(name) + suffix, term));
        }
    }
    variables
}

struct TermPrinter<'a> {
    terms: &'a Terms,
    owner: u32,
    names: FxHashMap<Term, &'a str>,
}

impl TermPrinter<'_> {
    /// Returns `None` if `term` mentions a value that no variable has.
    fn format_term(&self, term: Term, depth: usize) -> Option<String> {
        if let Some(&name) = self.names.get(&term) {
            return Some(name.to_owned());
        }
        let depth = depth.checked_sub(1)?;
        match self.terms.data(term) {
            TermData::Const(Const::Bool(value)) => Some(value.to_string()),
            TermData::Const(_) => Some(self.terms.as_integer(term)?.to_string()),
            &TermData::Symbol { owner, index } => {
                let name = COUNTER_NAMES.get(index.checked_sub(COUNTER_INDEX)? as usize)?;
                (owner == self.owner).then(|| (*name).to_owned())
            }
            TermData::Sum { constant, summands } => self.format_sum(summands, constant, depth),
            TermData::Apply(operator, args) => {
                let separator = match operator {
                    Operator::Product => " * ",
                    Operator::Quotient => " / ",
                    Operator::Pure(Op::PtrAdd) => " + ",
                    _ => return None,
                };
                let operands = args.iter().map(|&arg| self.format_operand(arg, depth));
                Some(operands.collect::<Option<Vec<_>>>()?.join(separator))
            }
        }
    }

    fn format_operand(&self, term: Term, depth: usize) -> Option<String> {
        let text = self.format_term(term, depth)?;
        let is_compound = text.contains(" + ") || text.contains(" - ") || text.contains(" / ");
        Some(if is_compound { format!("({text})") } else { text })
    }

    fn format_sum(
        &self,
        summands: &[(Term, IBig)],
        constant: &IBig,
        depth: usize,
    ) -> Option<String> {
        let mut parts = Vec::new();
        for (monomial, coefficient) in summands {
            let (magnitude, text) =
                (coefficient * coefficient.signum(), self.format_operand(*monomial, depth)?);
            parts.push((
                *coefficient < IBig::ZERO,
                if magnitude.is_one() { text } else { format!("{magnitude} * {text}") },
            ));
        }
        if !constant.is_zero() || parts.is_empty() {
            parts.push((*constant < IBig::ZERO, (constant * constant.signum()).to_string()));
        }
        parts.sort_by_key(|&(is_negative, _)| is_negative);
        let signs = |index| if index == 0 { ["", "-"] } else { [" + ", " - "] };
        Some(
            parts
                .iter()
                .enumerate()
                .map(|(index, part)| signs(index)[usize::from(part.0)].to_owned() + &part.1)
                .collect(),
        )
    }

    /// Moves the negative summands of a comparison with zero to the right, where that is valid.
    fn format_comparison(&self, formula: Term, truth: bool) -> Option<String> {
        let TermData::Apply(operator, args) = self.terms.data(formula) else { return None };
        let relation = match operator {
            Operator::Less => [">=", "<"][usize::from(truth)],
            Operator::Equal => ["!=", "="][usize::from(truth)],
            _ => return None,
        };
        let sort = self.terms.sort(args[0]);
        if sort != Sort::INT && !(sort == Sort::I64 && *operator == Operator::Equal) {
            let [left, right] = [args[0], args[1]].map(|arg| self.format_term(arg, MAX_TERM_DEPTH));
            return Some(format!("{} {relation} {}", left?, right?));
        }
        let polynomial = self.terms.to_polynomial(args[0]);
        let (positive, mut negative): (Vec<_>, Vec<_>) =
            polynomial.summands.into_iter().partition(|it| it.1 > IBig::ZERO);
        negative.iter_mut().for_each(|summand| summand.1 *= -1);
        let left = self.format_sum(&positive, &IBig::ZERO, MAX_TERM_DEPTH)?;
        let right = self.format_sum(&negative, &-polynomial.constant, MAX_TERM_DEPTH)?;
        Some(format!("{left} {relation} {right}"))
    }
}
