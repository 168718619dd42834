//! Hash-consed terms. Structurally equal terms have equal ids, so after normalisation most
//! equivalences are decided by comparing two integers.

use cranelift_entity::{EntityRef, entity_impl};
use imp_ir::{Const, IBig, Op, Type};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// The id of a term in a [`Terms`] table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);
entity_impl!(Term, "t");

/// The owner of the symbols that no node of a product graph binds.
pub(super) const FRESH_OWNER: u32 = u32::MAX;

/// The set of values that a term may denote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    /// The values of an IR type.
    Value(Type),
    /// An I/O history, a heap, the globals, or the outcome of a call.
    State,
}

impl Sort {
    pub const BOOL: Sort = Sort::Value(Type::Bool);
    pub const INT: Sort = Sort::Value(Type::Int);
    pub const I64: Sort = Sort::Value(Type::I64);

    pub fn is_integer(self) -> bool {
        matches!(self, Sort::INT | Sort::I64)
    }

    pub(super) fn as_type(self) -> Option<Type> {
        match self {
            Sort::Value(ty) => Some(ty),
            Sort::State => None,
        }
    }
}

/// An interned name of a function, global, field, string or uninterpreted operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(u32);

/// A total function on terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    /// The product of two or more integers, sorted by id.
    Product,
    /// The identity function. It hides a long sum, so that the sum is not copied into others.
    Opaque,
    /// The truncated quotient. Its value for a zero divisor is unspecified.
    Quotient,
    /// The larger of two integers.
    Maximum,
    /// Signed `<` on integers, and the order of characters.
    Less,
    /// Equality, on any sort but floats.
    Equal,
    Not,
    And,
    /// An IR operation without side effects that has no rules but constant folding.
    Pure(Op),
    /// A function about which nothing is assumed, with a name from the semantics.
    Uninterpreted(&'static str),
    /// An uninterpreted function with a name from the program.
    Named(Label),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TermData {
    /// A constant other than a string.
    Const(Const),
    /// A variable. `owner` is the node of the product graph that binds it.
    Symbol {
        owner: u32,
        index: u32,
    },
    /// `constant + coefficient * term + ...`, with distinct sorted terms that are neither sums nor
    /// constants, and non-zero coefficients. In `i64` it wraps.
    Sum {
        constant: IBig,
        summands: Box<[(Term, IBig)]>,
    },
    Apply(Operator, SmallVec<[Term; 2]>),
}

/// The table of all terms of one proof.
pub(crate) struct Terms {
    table: IndexSet<(TermData, Sort), FxBuildHasher>,
    /// For each term, the highest owner of a symbol in it, or 0.
    max_owners: Vec<u32>,
    labels: IndexSet<String, FxBuildHasher>,
    is_well_sorted: bool,
    integer_word_count: usize,
}

/// A formula that is not a negation, with its truth value.
pub(crate) type Literal = (Term, bool);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);

    pub fn from_bool(value: bool) -> Term {
        if value { Term::TRUE } else { Term::FALSE }
    }
}

impl Terms {
    pub fn new() -> Terms {
        let mut terms = Terms {
            table: IndexSet::default(),
            max_owners: Vec::new(),
            labels: IndexSet::default(),
            is_well_sorted: true,
            integer_word_count: 0,
        };
        terms.make_constant(Const::Bool(false));
        terms.make_constant(Const::Bool(true));
        terms
    }

    pub fn data(&self, term: Term) -> &TermData {
        &self.table[term.index()].0
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.table[term.index()].1
    }

    /// Whether every operator in the table has operands of the right sorts. The rewrite rules are
    /// unsound otherwise: an `i64` inside an `int` sum would stop wrapping under substitution.
    pub fn is_well_sorted(&self) -> bool {
        self.is_well_sorted
    }

    /// The total size of the constants and coefficients of all terms.
    pub(super) fn integer_word_count(&self) -> usize {
        self.integer_word_count
    }

    /// The highest owner of a symbol in `term`. No symbol with a higher owner occurs in it.
    pub fn max_owner(&self, term: Term) -> u32 {
        self.max_owners[term.index()]
    }

    pub fn as_constant(&self, term: Term) -> Option<&Const> {
        match self.data(term) {
            TermData::Const(constant) => Some(constant),
            _ => None,
        }
    }

    /// The arguments of `term`, if it is an application of `operator`.
    pub fn match_apply(&self, term: Term, operator: Operator) -> Option<&[Term]> {
        match self.data(term) {
            TermData::Apply(own, args) if *own == operator => Some(args),
            _ => None,
        }
    }

    /// Returns the literal that is equivalent to `formula` having the value `truth`.
    pub fn strip_negation(&self, (formula, truth): (Term, bool)) -> Literal {
        self.match_apply(formula, Operator::Not).map_or((formula, truth), |args| (args[0], !truth))
    }

    pub fn intern_label(&mut self, text: String) -> Label {
        Label(self.labels.insert_full(text).0 as u32)
    }

    pub fn get_label(&self, label: Label) -> &str {
        &self.labels[label.0 as usize]
    }

    pub fn make_constant(&mut self, constant: Const) -> Term {
        let sort = Sort::Value(constant.ty());
        self.intern(TermData::Const(constant), sort)
    }

    pub fn make_symbol(&mut self, owner: u32, index: u32, sort: Sort) -> Term {
        self.intern(TermData::Symbol { owner, index }, sort)
    }

    /// Returns a symbol of [`FRESH_OWNER`] that occurs in no existing term.
    pub(super) fn make_fresh_symbol(&mut self, sort: Sort) -> Term {
        let first_new = Term::new(self.table.len());
        let symbols = (first_new.0..).map(|index| self.make_symbol(FRESH_OWNER, index, sort));
        symbols.into_iter().find(|&symbol| symbol >= first_new).expect("the table is finite")
    }

    /// Returns the uninterpreted function `name` applied to `args`.
    pub fn make_uninterpreted(&mut self, name: &'static str, args: &[Term], sort: Sort) -> Term {
        self.intern_apply(Operator::Uninterpreted(name), args, sort)
    }

    /// Interns an application as it is, with no normalisation.
    pub(super) fn intern_apply(&mut self, operator: Operator, args: &[Term], sort: Sort) -> Term {
        self.intern(TermData::Apply(operator, args.into()), sort)
    }

    pub(super) fn intern(&mut self, data: TermData, sort: Sort) -> Term {
        let max_owner = match &data {
            TermData::Const(_) => None,
            TermData::Symbol { owner, .. } => Some(*owner),
            TermData::Sum { summands, .. } => {
                summands.iter().map(|(term, _)| self.max_owner(*term)).max()
            }
            TermData::Apply(_, args) => args.iter().map(|&arg| self.max_owner(arg)).max(),
        };
        let (index, is_new) = self.table.insert_full((data, sort));
        if is_new {
            self.max_owners.push(max_owner.unwrap_or(0));
            self.integer_word_count += match &self.table[index].0 {
                TermData::Const(Const::Int(value)) => count_words(value),
                TermData::Sum { constant, summands } => {
                    summands.iter().map(|it| &it.1).chain([constant]).map(count_words).sum()
                }
                _ => 0,
            };
            self.is_well_sorted &= self.has_valid_operands(Term::new(index));
        }
        Term::new(index)
    }

    fn has_valid_operands(&self, term: Term) -> bool {
        let sort = self.sort(term);
        let is_integer = sort.is_integer();
        let (operator, args) = match self.data(term) {
            TermData::Const(_) | TermData::Symbol { .. } => return true,
            TermData::Sum { summands, .. } => {
                return is_integer && summands.iter().all(|it| self.sort(it.0) == sort);
            }
            TermData::Apply(operator, args) => (*operator, args),
        };
        let all_have_sort = |expected| args.iter().all(|&arg| self.sort(arg) == expected);
        match operator {
            Operator::Product | Operator::Opaque | Operator::Quotient | Operator::Maximum => {
                is_integer && all_have_sort(sort)
            }
            Operator::Less | Operator::Equal => all_have_sort(self.sort(args[0])),
            Operator::Not | Operator::And => all_have_sort(Sort::BOOL),
            Operator::Pure(op) => {
                let types: Option<SmallVec<[Type; 2]>> =
                    args.iter().map(|&arg| self.sort(arg).as_type()).collect();
                let signature = op.describe().signature;
                types.is_some_and(|types| signature.check(&types, sort.as_type()).is_ok())
            }
            Operator::Uninterpreted(_) | Operator::Named(_) => true,
        }
    }
}

pub(super) fn count_words(value: &IBig) -> usize {
    value.as_sign_words().1.len()
}
