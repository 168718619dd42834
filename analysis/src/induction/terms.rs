//! Hash-consed expressions over loop-invariant values. A pass expands them into instructions on
//! demand.

use imp_ir::{Const, Function, Op, Operand, Type};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::cache::AnalysisContext;
use crate::interval::Interval;

/// A loop-invariant expression. Structurally equal terms have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term(usize);

/// The definition of a [`Term`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TermData {
    /// An integer constant, which takes the type of its context.
    Constant(i64),
    /// A loop-invariant operand.
    Operand(Operand),
    /// The argument that the preheader passes for the header parameter with this index.
    Initial(usize),
    /// A binary operation.
    Binary(Op, Term, Term),
}

/// The interning table of terms.
#[derive(Default)]
pub struct Terms {
    nodes: IndexSet<TermData, FxBuildHasher>,
}

impl Terms {
    fn intern(&mut self, node: TermData) -> Term {
        Term(self.nodes.insert_full(node).0)
    }

    pub(super) fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Returns the term for the constant `value`.
    pub fn intern_constant(&mut self, value: i64) -> Term {
        self.intern(TermData::Constant(value))
    }

    /// Returns the term for `operand`.
    pub fn intern_operand(&mut self, func: &Function, operand: Operand) -> Term {
        self.intern(
            func.constant_value(operand)
                .and_then(Const::as_i64)
                .map_or(TermData::Operand(operand), TermData::Constant),
        )
    }

    pub(super) fn intern_initial(&mut self, index: usize) -> Term {
        self.intern(TermData::Initial(index))
    }

    /// The value of `term`, if it is an integer constant.
    pub fn as_constant(&self, term: Term) -> Option<i64> {
        if let TermData::Constant(value) = self.nodes[term.0] { Some(value) } else { None }
    }

    /// Returns an interval that contains the value of the integer `term`.
    pub fn compute_interval(
        &self,
        func: &Function,
        cx: &AnalysisContext,
        term: Term,
        ty: Type,
    ) -> Interval {
        match self.nodes[term.0] {
            TermData::Constant(value) => Interval::singleton(value),
            TermData::Operand(operand) => cx.ranges(func).interval(func, operand),
            TermData::Binary(op, a, b) if self.as_constant(b).is_some() => Interval::apply(
                op,
                self.compute_interval(func, cx, a, ty),
                self.compute_interval(func, cx, b, ty),
                ty,
            ),
            _ => Interval::from_type(ty),
        }
    }

    /// Returns the term `a op b`, folded where that is valid for both integer types.
    pub fn intern_binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        let folded = match (op, self.as_constant(a), self.as_constant(b)) {
            (Op::Add, Some(a), Some(b)) => a.checked_add(b),
            (Op::Sub, Some(a), Some(b)) => a.checked_sub(b),
            (Op::Mul, Some(a), Some(b)) => a.checked_mul(b),
            (Op::Add | Op::Sub | Op::PtrAdd, _, Some(0)) | (Op::Mul | Op::Div, _, Some(1)) => {
                return a;
            }
            (Op::Add, Some(0), _) | (Op::Mul, Some(1), _) => return b,
            (Op::Mul, Some(0), _) | (Op::Mul, _, Some(0)) => Some(0),
            (Op::Sub, ..) if a == b => Some(0),
            _ => None,
        };
        self.intern(folded.map_or(TermData::Binary(op, a, b), TermData::Constant))
    }

    /// The definition of `term`.
    pub fn data(&self, term: Term) -> TermData {
        self.nodes[term.0]
    }
}
