//! Encodes a conjunction of literals as an SMT-LIB 2 script.
//!
//! | Sort | SMT-LIB sort |
//! |---|---|
//! | `bool`, `int` | `Bool`, `Int` |
//! | `i64` | `(_ BitVec 64)`, or `Int` modulo 2^64: see [`I64Encoding`] |
//! | `char` | `Int`, the code point |
//! | Any other | An uninterpreted sort, whose constants are distinct |
//!
//! Every run of the program must be a model of the script's definitions and axioms. An operator
//! without a rule here is an uninterpreted function, which only adds models.
//!
//! Each term is defined once, so the script is linear in the size of the DAG. Identifiers are
//! numbered in order of first use: no text of the program reaches the solver, and queries that differ
//! only in their term ids have the same text.

use imp_ir::{Const, IBig, Op, Type};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::symbolic::{Literal, Operator, Sort, Term, TermData, Terms};

const CHAR: Sort = Sort::Value(Type::Char);

/// The representation of `i64`. Both are exact, but solvers decide different queries in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum I64Encoding {
    BitVector,
    /// An integer in the signed range. Each result is reduced by an unknown multiple of 2^64.
    Modular,
}

/// An operator with its argument sorts and result sort. Operators are overloaded.
type FunctionKey = (Operator, Vec<Sort>, Sort);

/// Builds the declarations, definitions and axioms for the terms of one query.
pub(super) struct Encoder<'a> {
    terms: &'a Terms,
    i64_encoding: I64Encoding,
    script: String,
    /// The identifier or literal of each encoded term.
    names: FxHashMap<Term, String>,
    functions: FxHashMap<FunctionKey, String>,
    /// The uninterpreted sorts, each with the identifiers of its constants.
    sorts: IndexMap<Sort, Vec<String>, FxBuildHasher>,
}

/// Returns a script that is unsatisfiable only if `literals` cannot all hold.
pub(super) fn encode_query(
    terms: &Terms,
    literals: &[Literal],
    i64_encoding: I64Encoding,
) -> String {
    let mut encoder = Encoder::new(terms, i64_encoding);
    for &(formula, truth) in literals {
        let name = encoder.encode_term(formula);
        encoder.assert(&if truth { name } else { format!("(not {name})") });
    }
    encoder.finish()
}

impl Encoder<'_> {
    pub fn new(terms: &Terms, i64_encoding: I64Encoding) -> Encoder<'_> {
        Encoder {
            terms,
            i64_encoding,
            script: "(set-logic ALL)\n".to_owned(),
            names: FxHashMap::default(),
            functions: FxHashMap::default(),
            sorts: IndexMap::default(),
        }
    }

    pub fn assert(&mut self, formula: &str) {
        self.script += &format!("(assert {formula})\n");
    }

    /// Returns the script, which ends with `(check-sat)`.
    pub fn finish(mut self) -> String {
        for constants in std::mem::take(&mut self.sorts).values().filter(|it| it.len() > 1) {
            self.assert(&format_application("distinct", constants));
        }
        self.script + "(check-sat)\n"
    }

    /// Defines `root` and its subterms in postorder, and returns its identifier or literal.
    pub fn encode_term(&mut self, root: Term) -> String {
        let mut stack = vec![(root, false)];
        while let Some((term, is_expanded)) = stack.pop() {
            if is_expanded {
                let name = self.define_term(term);
                self.names.insert(term, name);
            } else if !self.names.contains_key(&term) {
                stack.push((term, true));
                match self.terms.data(term) {
                    TermData::Const(_) | TermData::Symbol { .. } => {}
                    TermData::Sum { summands, .. } => {
                        stack.extend(summands.iter().rev().map(|it| (it.0, false)));
                    }
                    TermData::Apply(_, args) => {
                        stack.extend(args.iter().rev().map(|&arg| (arg, false)));
                    }
                }
            }
        }
        self.names[&root].clone()
    }

    /// Defines `term`, whose operands are defined already.
    fn define_term(&mut self, term: Term) -> String {
        let sort = self.terms.sort(term);
        let sort_name = self.declare_sort(sort);
        let name = format!("t{}", self.names.len());
        let definition = match self.terms.data(term) {
            TermData::Const(Const::Bool(value)) => return value.to_string(),
            TermData::Const(Const::Int(value)) => return self.format_integer(value, sort),
            TermData::Const(Const::I64(value)) => {
                return self.format_integer(&(*value).into(), sort);
            }
            TermData::Const(Const::Char(value)) => return u32::from(*value).to_string(),
            TermData::Const(_) => {
                self.sorts[&sort].push(name.clone());
                None
            }
            TermData::Symbol { .. } => None,
            TermData::Sum { constant, summands } => Some(self.encode_sum(constant, summands, sort)),
            TermData::Apply(operator, args) => Some(self.encode_application(*operator, args, sort)),
        };
        let is_modular = sort == Sort::I64 && !self.is_bit_vector(sort);
        let may_overflow = matches!(
            self.terms.data(term),
            TermData::Sum { .. } | TermData::Apply(Operator::Product, _)
        );
        self.script += &match definition {
            Some(body) if is_modular && may_overflow => format!(
                "(declare-const k{name} Int)\n(define-fun {name} () Int (- {body} (* {} k{name})))\n",
                1u128 << 64
            ),
            Some(body) => format!("(define-fun {name} () {sort_name} {body})\n"),
            None => format!("(declare-const {name} {sort_name})\n"),
        };
        if self.terms.match_apply(term, Operator::Pure(Op::Length)).is_some() {
            self.assert(&format!("(<= 0 {name})"));
        }
        if is_modular {
            self.assert(&format!("(<= (- {}) {name} {})", i64::MIN.unsigned_abs(), i64::MAX));
        }
        if sort == CHAR {
            self.assert(&format!("(<= 0 {name} {})", u32::from(char::MAX)));
        }
        name
    }

    fn encode_sum(&self, constant: &IBig, summands: &[(Term, IBig)], sort: Sort) -> String {
        let (add, multiply) =
            if self.is_bit_vector(sort) { ("bvadd", "bvmul") } else { ("+", "*") };
        let mut operands = vec![self.format_integer(constant, sort)];
        for (term, coefficient) in summands {
            let name = &self.names[term];
            operands.push(if coefficient.is_one() {
                name.clone()
            } else {
                format!("({multiply} {} {name})", self.format_integer(coefficient, sort))
            });
        }
        format_application(add, &operands)
    }

    fn encode_application(&mut self, operator: Operator, args: &[Term], sort: Sort) -> String {
        let operands: Vec<String> = args.iter().map(|arg| self.names[arg].clone()).collect();
        let function = match (operator, args.first().map(|&arg| self.terms.sort(arg))) {
            (Operator::Opaque, _) => return operands[0].clone(),
            (Operator::Quotient, _) => return self.encode_quotient(args, sort),
            (Operator::Product, Some(sort)) if self.is_bit_vector(sort) => "bvmul",
            (Operator::Product, Some(Sort::INT | Sort::I64)) => "*",
            (Operator::Less, Some(sort)) if self.is_bit_vector(sort) => "bvslt",
            (Operator::Less, Some(Sort::INT | Sort::I64 | CHAR)) => "<",
            (Operator::Equal, _) => {
                return format_application("=", &self.solve_equation(args).unwrap_or(operands));
            }
            (Operator::Not, _) => "not",
            (Operator::And, _) => "and",
            _ => &self.declare_function(operator, args, sort),
        };
        format_application(function, &operands)
    }

    /// Returns the sides of `x = c` or `x = y`, for the `i64` equation `x - c = 0` or `x - y = 0`.
    /// A solver can substitute those, but not a difference that is reduced modulo 2^64.
    fn solve_equation(&self, args: &[Term]) -> Option<Vec<String>> {
        let (TermData::Sum { constant, summands }, TermData::Const(Const::I64(0))) =
            (self.terms.data(args[0]), self.terms.data(args[1]))
        else {
            return None;
        };
        let value = i64::try_from(constant).ok()?.wrapping_neg();
        let ((x, x_coefficient), others) = summands.split_first()?;
        let right_side = match others {
            [] => self.format_integer(&value.into(), Sort::I64),
            [(y, coefficient)] if *coefficient == IBig::NEG_ONE && value == 0 => {
                self.names[y].clone()
            }
            _ => return None,
        };
        x_coefficient.is_one().then(|| vec![self.names[x].clone(), right_side])
    }

    /// SMT-LIB's `div` is Euclidean, which is truncation for a non-negative dividend. Its `bvsdiv`
    /// defines division by zero, so that case is an uninterpreted function of the dividend.
    fn encode_quotient(&mut self, args: &[Term], sort: Sort) -> String {
        let (a, b) = (&self.names[&args[0]], &self.names[&args[1]]);
        let truncated = format!("(ite (<= 0 {a}) (div {a} {b}) (- (div (- {a}) {b})))");
        let quotient = match sort {
            _ if self.is_bit_vector(sort) => format!("(bvsdiv {a} {b})"),
            Sort::I64 => {
                // The only quotient that wraps.
                let min = self.format_integer(&i64::MIN.into(), sort);
                format!("(ite (and (= {a} {min}) (= {b} (- 1))) {min} {truncated})")
            }
            _ => truncated,
        };
        let zero = self.format_integer(&IBig::ZERO, sort);
        if self.terms.as_constant(args[1]).is_some() && *b != zero {
            return quotient;
        }
        let unspecified = self.declare_function(Operator::Quotient, &args[..1], sort);
        let (a, b) = (&self.names[&args[0]], &self.names[&args[1]]);
        format!("(ite (= {b} {zero}) ({unspecified} {a}) {quotient})")
    }

    /// Returns the identifier of the uninterpreted function for `operator` at these sorts.
    fn declare_function(&mut self, operator: Operator, args: &[Term], sort: Sort) -> String {
        let key = (operator, args.iter().map(|&arg| self.terms.sort(arg)).collect(), sort);
        if let Some(name) = self.functions.get(&key) {
            return name.clone();
        }
        let name = format!("f{}", self.functions.len());
        let domain: Vec<String> = key.1.iter().map(|&sort| self.declare_sort(sort)).collect();
        let range = self.declare_sort(sort);
        self.script += &format!("(declare-fun {name} ({}) {range})\n", domain.join(" "));
        self.functions.insert(key, name.clone());
        name
    }

    /// Returns the SMT-LIB name of `sort`, and declares it on first use if it is uninterpreted.
    fn declare_sort(&mut self, sort: Sort) -> String {
        match sort {
            Sort::BOOL => "Bool".to_owned(),
            _ if self.is_bit_vector(sort) => "(_ BitVec 64)".to_owned(),
            Sort::INT | Sort::I64 | CHAR => "Int".to_owned(),
            _ => {
                let index = self.sorts.get_index_of(&sort).unwrap_or_else(|| {
                    self.script += &format!("(declare-sort S{} 0)\n", self.sorts.len());
                    self.sorts.insert_full(sort, Vec::new()).0
                });
                format!("S{index}")
            }
        }
    }

    fn is_bit_vector(&self, sort: Sort) -> bool {
        sort == Sort::I64 && self.i64_encoding == I64Encoding::BitVector
    }

    fn format_integer(&self, value: &IBig, sort: Sort) -> String {
        match sort {
            _ if self.is_bit_vector(sort) => format!("(_ bv{} 64)", value & IBig::from(u64::MAX)),
            _ if *value < IBig::ZERO => format!("(- {})", -value),
            _ => value.to_string(),
        }
    }
}

fn format_application(function: &str, operands: &[String]) -> String {
    match operands {
        [] => function.to_owned(),
        _ => format!("({function} {})", operands.join(" ")),
    }
}
