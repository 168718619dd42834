//! Formats terms in the syntax of IMP, with the names of the program's variables.

use imp_ir::{Const, IBig, Module, Op, Type, sanitize_line};
use rustc_hash::FxHashMap;

use super::arrays::{CHOOSE, NEW, SELECT, SPLICE, STORE, ZEROS};
use super::logic::{FORALL, Logic, SCALED_POWER_OF_TWO, SKOLEM};
use crate::symbolic::{Operator, Sort, Term, TermData};

/// Maximum number of subterms in one formula. A term shares its subterms, so its text could be
/// exponentially longer.
const MAX_FORMATTED_TERMS: usize = 400;

/// How tightly a text binds, lowest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Quantifier,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Primary,
}

/// Formats the terms of one verification condition. The first value of a variable that occurs has
/// its name, and each later one gets another prime.
pub(super) struct TermFormatter<'a> {
    logic: &'a mut Logic,
    module: &'a Module,
    names: FxHashMap<Term, String>,
    /// The number of symbols that have each name.
    name_counts: FxHashMap<String, usize>,
    remaining_terms: usize,
}

impl<'a> TermFormatter<'a> {
    pub fn new(logic: &'a mut Logic, module: &'a Module) -> Self {
        TermFormatter {
            logic,
            module,
            names: FxHashMap::default(),
            name_counts: FxHashMap::default(),
            remaining_terms: 0,
        }
    }

    pub fn format_term(&mut self, term: Term) -> String {
        self.remaining_terms = MAX_FORMATTED_TERMS;
        self.format_operand(term, Precedence::Quantifier)
    }

    /// Formats `term`, in parentheses if it binds less tightly than `context`.
    fn format_operand(&mut self, term: Term, context: Precedence) -> String {
        let Some(remaining_terms) = self.remaining_terms.checked_sub(1) else {
            return "...".into();
        };
        self.remaining_terms = remaining_terms;
        let (text, precedence) = match self.logic.terms().data(term).clone() {
            TermData::Const(constant) => (format_constant(&constant), Precedence::Primary),
            TermData::Symbol { .. } => (self.format_symbol(term), Precedence::Primary),
            TermData::Sum { constant, summands } => self.format_sum(&summands, constant),
            TermData::Apply(..) if self.logic.terms().sort(term) == Sort::BOOL => {
                self.format_formula(term, true)
            }
            TermData::Apply(operator, args) => self.format_application(operator, &args),
        };
        if precedence < context { format!("({text})") } else { text }
    }

    fn format_symbol(&mut self, symbol: Term) -> String {
        let name = self.logic.get_name(symbol).map(|name| self.module.symbols.text(name.stem));
        let name = sanitize_line(name.unwrap_or("t"));
        // An array and its contents share a name.
        let is_array = matches!(self.logic.terms().sort(symbol), Sort::Value(Type::Array(_)));
        let create_name = || {
            let count = self
                .name_counts
                .entry(name.to_string() + if is_array { "[]" } else { "" })
                .or_default();
            *count += 1;
            format!("{name}{}", "'".repeat(*count - 1))
        };
        self.names.entry(symbol).or_insert_with(create_name).clone()
    }

    fn format_sum(&mut self, summands: &[(Term, IBig)], constant: IBig) -> (String, Precedence) {
        let mut parts = Vec::new();
        for (term, coefficient) in summands {
            let (is_negative, magnitude) = split_sign(coefficient);
            let text = self.format_operand(*term, Precedence::Product);
            let is_quotient = self.logic.terms().match_apply(*term, Operator::Quotient).is_some();
            parts.push(match (magnitude.is_one(), is_quotient) {
                (true, _) => (is_negative, text),
                (false, true) => (is_negative, format!("{magnitude} * ({text})")),
                (false, false) => (is_negative, format!("{magnitude} * {text}")),
            });
        }
        if !constant.is_zero() || parts.is_empty() {
            let (is_negative, magnitude) = split_sign(&constant);
            parts.push((is_negative, magnitude.to_string()));
        }
        parts.sort_by_key(|part| part.0);
        let mut text = String::new();
        for (is_negative, part) in parts {
            text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())]
                [usize::from(is_negative)];
            text += &part;
        }
        (text, Precedence::Sum)
    }

    /// Formats the boolean application `formula` if `truth`, and else its negation.
    fn format_formula(&mut self, formula: Term, truth: bool) -> (String, Precedence) {
        let (formula, truth) = self.logic.terms().strip_negation((formula, truth));
        let text = match self.logic.terms().data(formula).clone() {
            TermData::Apply(Operator::And, args) => {
                let (separator, precedence) =
                    if truth { (" && ", Precedence::And) } else { (" || ", Precedence::Or) };
                let mut format_part = |&arg: &Term| {
                    let part = if truth { arg } else { self.logic.terms().make_not(arg) };
                    self.format_operand(part, precedence)
                };
                return (
                    args.iter().map(&mut format_part).collect::<Vec<_>>().join(separator),
                    precedence,
                );
            }
            TermData::Apply(operator @ (Operator::Less | Operator::Equal), args) => {
                return (
                    self.format_comparison(operator, truth, args[0], args[1]),
                    Precedence::Comparison,
                );
            }
            TermData::Apply(FORALL, _) if truth => {
                return (self.format_quantifier(formula), Precedence::Quantifier);
            }
            TermData::Apply(FORALL, _) => format!("({})", self.format_quantifier(formula)),
            TermData::Apply(operator, args) => self.format_application(operator, &args).0,
            _ => self.format_operand(formula, Precedence::Primary),
        };
        (if truth { text } else { format!("!{text}") }, Precedence::Primary)
    }

    /// Formats a comparison. One of unbounded integers has only positive coefficients on each side.
    fn format_comparison(
        &mut self,
        operator: Operator,
        truth: bool,
        left: Term,
        right: Term,
    ) -> String {
        let mut symbol = match (operator, truth) {
            (Operator::Less, true) => "<",
            (Operator::Less, false) => ">=",
            (_, true) => "=",
            (_, false) => "!=",
        };
        let terms = self.logic.terms();
        if terms.sort(left) != Sort::INT {
            let [left, right] = [left, right].map(|it| self.format_operand(it, Precedence::Sum));
            return format!("{left} {symbol} {right}");
        }
        let difference = terms.make_sum(left, -1, right);
        let difference = terms.to_polynomial(difference);
        let mut constant = -difference.constant;
        let (mut negative, positive): (Vec<_>, Vec<_>) =
            difference.summands.into_iter().partition(|it| it.1 < IBig::ZERO);
        negative.iter_mut().for_each(|summand| summand.1 = -&summand.1);
        if operator == Operator::Less && constant.is_one() {
            (symbol, constant) = (if truth { "<=" } else { ">" }, IBig::ZERO);
        }
        format!(
            "{} {symbol} {}",
            self.format_sum(&positive, IBig::ZERO).0,
            self.format_sum(&negative, constant).0
        )
    }

    fn format_quantifier(&mut self, atom: Term) -> String {
        let Some(quantifier) = self.logic.expand_quantifier(atom) else { return "...".into() };
        // The body repeats the conditions of the range.
        let mut bindings = FxHashMap::default();
        let terms = self.logic.terms();
        for &bound in terms.match_apply(quantifier.range, Operator::And).unwrap_or_default() {
            let (comparison, truth) = terms.strip_negation((bound, true));
            bindings.insert(comparison, Term::from_bool(truth));
        }
        let body = terms.substitute(quantifier.body, 0, &mut bindings).unwrap_or(quantifier.body);
        let variable = self.format_symbol(quantifier.variable);
        let range = self.format_operand(quantifier.range, Precedence::Or);
        format!(
            "forall {variable} :: {range} ==> {}",
            self.format_operand(body, Precedence::Quantifier)
        )
    }

    fn format_application(&mut self, operator: Operator, args: &[Term]) -> (String, Precedence) {
        let context = match operator {
            Operator::Product | Operator::Quotient | Operator::Opaque => Precedence::Primary,
            _ => Precedence::Quantifier,
        };
        // An unnamed value keeps its arguments, which show that it differs in each iteration.
        if operator == NEW || operator == SKOLEM && self.logic.get_name(args[0]).is_some() {
            return (self.format_symbol(args[0]), Precedence::Primary);
        }
        let parts: Vec<_> = args.iter().map(|&arg| self.format_operand(arg, context)).collect();
        let text = match (operator, &parts[..]) {
            (Operator::Product, _) => return (parts.join(" * "), Precedence::Product),
            (Operator::Quotient, _) => return (parts.join(" / "), Precedence::Product),
            (Operator::Opaque, [sum]) => sum.clone(),
            (Operator::Pure(Op::Length), [array]) => format!("len({array})"),
            (SELECT, [contents, index]) => format!("{contents}[{index}]"),
            (STORE, [contents, index, value]) => format!("{contents}[{index} := {value}]"),
            (SPLICE, [_, _, inner, outer]) if outer == "zeros" => inner.clone(),
            (SPLICE, [start, end, inner, outer]) => format!("{outer}[{start}..{end} := {inner}]"),
            (CHOOSE, [condition, first, second]) => {
                format!("(if {condition} then {first} else {second})")
            }
            (SKOLEM, [name, counters @ ..]) => format!("{name}({})", counters.join(", ")),
            (SCALED_POWER_OF_TWO, [value, factor]) if factor == "1" => {
                format!("{value} is a power of 2")
            }
            (SCALED_POWER_OF_TWO, [value, factor]) => {
                format!("{value} is {factor} times a power of 2")
            }
            (ZEROS, _) => "zeros".to_owned(),
            (Operator::Named(label), _) => format!(
                "{}({})",
                sanitize_line(self.logic.terms().get_label(label)),
                parts.join(", ")
            ),
            _ => parts.last().cloned().unwrap_or_default(),
        };
        (text, Precedence::Primary)
    }
}

fn split_sign(value: &IBig) -> (bool, IBig) {
    if *value < IBig::ZERO { (true, -value) } else { (false, value.clone()) }
}

fn format_constant(constant: &Const) -> String {
    match constant {
        Const::Int(value) => value.to_string(),
        Const::I64(value) => value.to_string(),
        Const::Bool(value) => value.to_string(),
        _ => "[]".to_owned(),
    }
}
