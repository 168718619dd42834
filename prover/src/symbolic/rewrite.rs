//! The rewrite rules for comparisons, logic, division and floats, and substitution.
//!
//! Every constructor returns a term with the same value as the operation that it names.
//! `tests.rs` checks that against [`imp_ir::arith`], on boundary values too.

use imp_ir::{Const, IBig, Op, Type, arith};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::{ELEMENT, GET_GLOBAL};
use super::polynomial::Polynomial;
use super::term::{Operator, Sort, Term, TermData, Terms};

/// Substitution recurses, so it gives up on a deeper term.
const MAX_SUBSTITUTION_DEPTH: usize = 200;

impl Terms {
    /// Returns the term for the arithmetic operation `op`, whose result has type `ty`, on inputs
    /// for which it does not trap.
    pub fn make_operation(&mut self, op: Op, args: &[Term], ty: Type) -> Term {
        match (op, args) {
            (Op::Add, &[a, b]) => self.make_sum(a, 1, b),
            (Op::Sub, &[a, b]) => self.make_sum(a, -1, b),
            (Op::Mul, &[a, b]) => self.make_product(a, b),
            (Op::Div, &[a, b]) => self.make_quotient(a, b),
            (Op::Rem, &[a, b]) => {
                let quotient = self.make_quotient(a, b);
                let multiple = self.make_product(quotient, b);
                self.make_sum(a, -1, multiple)
            }
            (Op::Eq, &[a, b]) => self.make_equal(a, b),
            (Op::Lt, &[a, b]) | (Op::Gt, &[b, a]) => self.make_less(a, b),
            (Op::Ne | Op::Le | Op::Ge, _) => {
                let opposite = self.make_operation(op.negated().expect("a comparison"), args, ty);
                self.make_not(opposite)
            }
            (Op::Not, &[a]) => self.make_not(a),
            (Op::And, &[a, b]) => self.make_and(a, b),
            (Op::Or, &[a, b]) => self.make_or(a, b),
            (Op::PtrAdd, &[pointer, offset]) => self.make_pointer(pointer, offset),
            (Op::FGt, &[a, b]) => self.make_pure(Op::FLt, &[b, a], ty),
            (Op::FGe, &[a, b]) => self.make_pure(Op::FLe, &[b, a], ty),
            (Op::FMul, &[a, two] | &[two, a])
                if self.as_constant(two) == Some(&Const::float(2.0)) =>
            {
                self.make_pure(Op::FAdd, &[a, a], ty)
            }
            // These commute even for NaN operands, since a NaN result is canonical.
            (Op::FAdd | Op::FMul | Op::FEq, &[a, b]) => {
                self.make_pure(op, &[a.min(b), a.max(b)], ty)
            }
            _ => self.make_pure(op, args, ty),
        }
    }

    fn make_pure(&mut self, op: Op, args: &[Term], ty: Type) -> Term {
        let folded = self.fold_constants(op, args);
        folded.unwrap_or_else(|| self.intern_apply(Operator::Pure(op), args, Sort::Value(ty)))
    }

    fn fold_constants(&mut self, op: Op, args: &[Term]) -> Option<Term> {
        let constants: Option<SmallVec<[&Const; 2]>> =
            args.iter().map(|&arg| self.as_constant(arg)).collect();
        let result = arith::evaluate(op, &constants?)?.ok()?;
        Some(self.make_constant(result))
    }

    /// `(p + a) + b` is `p + (a + b)`, and `p + 0` is `p`.
    pub fn make_pointer(&mut self, pointer: Term, offset: Term) -> Term {
        let (base, base_offset) = self.split_pointer(pointer);
        let offset = self.make_sum(base_offset, 1, offset);
        if self.as_integer(offset) == Some(IBig::ZERO) {
            return base;
        }
        self.intern_apply(Operator::Pure(Op::PtrAdd), &[base, offset], self.sort(base))
    }

    /// Returns a base and an offset whose sum is `pointer`.
    pub fn split_pointer(&mut self, pointer: Term) -> (Term, Term) {
        match self.match_apply(pointer, Operator::Pure(Op::PtrAdd)) {
            Some(&[base, offset]) => (base, offset),
            _ => (pointer, self.make_integer(0, Sort::I64)),
        }
    }

    /// Division is exact by 1 and -1 and, in `int`, by a constant that divides every coefficient.
    /// `(a / c) / d` is `a / (c * d)` for positive constants whose product does not wrap.
    fn make_quotient(&mut self, dividend: Term, divisor: Term) -> Term {
        if let Some(folded) = self.fold_constants(Op::Div, &[dividend, divisor]) {
            return folded;
        }
        let sort = self.sort(dividend);
        if let Some(divisor) = self.as_integer(divisor).filter(|divisor| !divisor.is_zero()) {
            let Polynomial { constant, summands } = self.to_polynomial(dividend);
            let is_multiple = |value: &IBig| (value % &divisor).is_zero();
            if is_multiple(&IBig::ONE)
                || sort == Sort::INT
                    && is_multiple(&constant)
                    && summands.iter().all(|(_, coefficient)| is_multiple(coefficient))
            {
                let summands = summands.into_iter().map(|(term, value)| (term, value / &divisor));
                let quotient =
                    Polynomial { constant: constant / &divisor, summands: summands.collect() };
                return self.intern_polynomial(quotient, sort);
            }
            if let Some(&[inner, inner_divisor]) = self.match_apply(dividend, Operator::Quotient)
                && let Some(inner_divisor) = self.as_integer(inner_divisor)
                && inner_divisor > IBig::ZERO
                && let Ok(product @ 1..) = i64::try_from(inner_divisor * divisor)
            {
                let product = self.make_integer(product, sort);
                return self.make_quotient(inner, product);
            }
        }
        self.intern_apply(Operator::Quotient, &[dividend, divisor], sort)
    }

    pub(super) fn make_maximum(&mut self, a: Term, b: Term) -> Term {
        self.intern_apply(Operator::Maximum, &[a, b], self.sort(a))
    }

    pub fn make_not(&mut self, condition: Term) -> Term {
        match (condition, self.match_apply(condition, Operator::Not)) {
            (Term::TRUE | Term::FALSE, _) => Term::from_bool(condition == Term::FALSE),
            (_, Some(&[inner])) => inner,
            _ => self.intern_apply(Operator::Not, &[condition], Sort::BOOL),
        }
    }

    pub fn make_and(&mut self, a: Term, b: Term) -> Term {
        match (a.min(b), a.max(b)) {
            (Term::FALSE, _) => Term::FALSE,
            (Term::TRUE, other) => other,
            _ if a == b => a,
            (first, second) if self.match_apply(second, Operator::Not) == Some(&[first]) => {
                Term::FALSE
            }
            (first, second) => self.intern_apply(Operator::And, &[first, second], Sort::BOOL),
        }
    }

    pub fn make_or(&mut self, a: Term, b: Term) -> Term {
        let (not_a, not_b) = (self.make_not(a), self.make_not(b));
        let neither = self.make_and(not_a, not_b);
        self.make_not(neither)
    }

    /// An integer equation becomes `p = 0`, where the first coefficient of `p` is positive. A
    /// boolean one is expanded into `and` and `not`.
    pub fn make_equal(&mut self, a: Term, b: Term) -> Term {
        if a == b {
            return Term::TRUE;
        }
        if let Some(folded) = self.fold_constants(Op::Eq, &[a, b]) {
            return folded;
        }
        match self.sort(a) {
            sort @ (Sort::INT | Sort::I64) => {
                let mut difference = self.make_sum(a, -1, b);
                if let Some(value) = self.as_integer(difference) {
                    return Term::from_bool(value.is_zero());
                }
                if self.has_negative_lead(difference) {
                    difference = self.make_sum(b, -1, a);
                }
                let zero = self.make_integer(0, sort);
                self.intern_apply(Operator::Equal, &[difference, zero], Sort::BOOL)
            }
            Sort::BOOL => {
                let (both, either) = (self.make_and(a, b), self.make_or(a, b));
                let neither = self.make_not(either);
                self.make_or(both, neither)
            }
            _ => self.intern_apply(Operator::Equal, &[a.min(b), a.max(b)], Sort::BOOL),
        }
    }

    /// In `int`, `a < b` becomes `p < 0` or its negation, where the first coefficient of `p` is
    /// positive. In `i64` terms cannot change sides, but `c < x` becomes `not (x < c + 1)`.
    pub fn make_less(&mut self, a: Term, b: Term) -> Term {
        if a == b {
            return Term::FALSE;
        }
        if let Some(folded) = self.fold_constants(Op::Lt, &[a, b]) {
            return folded;
        }
        let sort = self.sort(a);
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(Const::I64(i64::MAX)), _) | (_, Some(Const::I64(i64::MIN))) => Term::FALSE,
            (Some(Const::I64(_)), _) => self.make_less_by_negation(a, b),
            _ if sort == Sort::INT => {
                let difference = self.make_sum(a, -1, b);
                if let Some(value) = self.as_integer(difference) {
                    return Term::from_bool(value < IBig::ZERO);
                }
                if self.has_negative_lead(difference) {
                    return self.make_less_by_negation(a, b);
                }
                let zero = self.make_integer(0, sort);
                self.intern_apply(Operator::Less, &[difference, zero], Sort::BOOL)
            }
            _ => self.intern_apply(Operator::Less, &[a, b], Sort::BOOL),
        }
    }

    pub fn make_less_than_constant(&mut self, term: Term, bound: &Const) -> Term {
        let bound = self.make_constant(bound.clone());
        self.make_less(term, bound)
    }

    /// Returns `not (b < a + 1)`. `a + 1` must not wrap.
    fn make_less_by_negation(&mut self, a: Term, b: Term) -> Term {
        let one = self.make_integer(1, self.sort(a));
        let successor = self.make_sum(a, 1, one);
        let opposite = self.make_less(b, successor);
        self.make_not(opposite)
    }

    fn has_negative_lead(&self, term: Term) -> bool {
        matches!(self.data(term), TermData::Sum { summands, .. } if summands[0].1 < IBig::ZERO)
    }

    /// Replaces symbols of `owner` in `term` simultaneously, as `bindings` maps them, and
    /// normalises the result. `bindings` also memoises subterms. Returns `None` if `term` is too deep,
    /// or if the sort of a subterm would change.
    pub fn substitute(
        &mut self,
        term: Term,
        owner: u32,
        bindings: &mut FxHashMap<Term, Term>,
    ) -> Option<Term> {
        self.substitute_within(term, owner, bindings, MAX_SUBSTITUTION_DEPTH)
    }

    fn substitute_within(
        &mut self,
        term: Term,
        owner: u32,
        bindings: &mut FxHashMap<Term, Term>,
        depth: usize,
    ) -> Option<Term> {
        if self.max_owner(term) < owner {
            return Some(term);
        }
        if let Some(&result) = bindings.get(&term) {
            return Some(result);
        }
        let depth = depth.checked_sub(1)?;
        let sort = self.sort(term);
        let result = match self.data(term).clone() {
            TermData::Const(_) | TermData::Symbol { .. } => term,
            TermData::Sum { constant, summands } => {
                let mut sum = Polynomial { constant, summands: Vec::new() };
                for (summand, coefficient) in summands {
                    let summand = self.substitute_within(summand, owner, bindings, depth)?;
                    sum.add_scaled(&self.to_polynomial(summand), &coefficient);
                }
                self.intern_polynomial(sum, sort)
            }
            TermData::Apply(operator, mut args) => {
                for arg in &mut args {
                    *arg = self.substitute_within(*arg, owner, bindings, depth)?;
                }
                self.make_apply(operator, &args, sort)
            }
        };
        // A read over a write of another sort would let `term` stand for a value outside its sort.
        if self.sort(result) != sort {
            return None;
        }
        bindings.insert(term, result);
        Some(result)
    }

    /// Returns `operator` applied to `args`, normalised.
    pub fn make_apply(&mut self, operator: Operator, args: &[Term], sort: Sort) -> Term {
        match (operator, args, sort) {
            (Operator::Product, &[first, ref rest @ ..], _) => {
                rest.iter().fold(first, |product, &factor| self.make_product(product, factor))
            }
            (ELEMENT, &[heap, base, offset], _) => self.make_element(heap, base, offset, sort),
            (GET_GLOBAL, &[globals, key], Sort::Value(ty)) => self.make_global(globals, key, ty),
            (Operator::Opaque, &[sum], _) => sum,
            (Operator::Quotient, &[a, b], _) => self.make_quotient(a, b),
            (Operator::Less, &[a, b], _) => self.make_less(a, b),
            (Operator::Equal, &[a, b], _) => self.make_equal(a, b),
            (Operator::Not, &[a], _) => self.make_not(a),
            (Operator::And, &[a, b], _) => self.make_and(a, b),
            (Operator::Pure(op), _, Sort::Value(ty)) => self.make_operation(op, args, ty),
            _ => self.intern_apply(operator, args, sort),
        }
    }
}
