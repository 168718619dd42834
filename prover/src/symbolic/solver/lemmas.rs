//! Valid formulas about the operators that linear arithmetic treats as variables. Each function
//! returns a formula that is true for all values, whatever its arguments.

use imp_ir::{IBig, Op, Type};

use crate::symbolic::term::{Operator, Sort, Term, TermData, Terms};

/// Congruence compares two terms through at most this many operators.
const MAX_CONGRUENCE_SIZE: usize = 16;

impl Terms {
    /// Returns what the operator of `term` implies about its value.
    pub(in crate::symbolic) fn make_definition_lemma(&mut self, term: Term) -> Term {
        let TermData::Apply(operator, args) = self.data(term).clone() else { return Term::TRUE };
        match (operator, &args[..], self.sort(term)) {
            (Operator::Pure(Op::Length), ..) => self.make_sign_test(Op::Ge, term),
            (Operator::Maximum, &[_, bound], _) => {
                self.make_operation(Op::Ge, &[term, bound], Type::Bool)
            }
            (Operator::Quotient, &[dividend, divisor], _) => {
                let cases = [1, -1].map(|sign| self.bound_quotient(term, dividend, divisor, sign));
                self.make_all(&cases)
            }
            (Operator::Product, &[a, b], Sort::INT) => {
                let signs =
                    [(Op::Ge, Op::Ge), (Op::Le, Op::Le), (Op::Ge, Op::Le), (Op::Le, Op::Ge)];
                let cases = signs.map(|(a_op, b_op)| {
                    let premises = [self.make_sign_test(a_op, a), self.make_sign_test(b_op, b)];
                    let op = if a_op == b_op { Op::Ge } else { Op::Le };
                    let conclusion = self.make_sign_test(op, term);
                    self.make_implication(&premises, conclusion)
                });
                self.make_all(&cases)
            }
            _ => Term::TRUE,
        }
    }

    /// If `divisor` is positive and `dividend` is zero or has `sign`, the quotient and the remainder
    /// are too, and the remainder is smaller than the divisor in magnitude.
    fn bound_quotient(&mut self, quotient: Term, dividend: Term, divisor: Term, sign: i64) -> Term {
        let sort = self.sort(quotient);
        let (at_least, below) = if sign > 0 { (Op::Ge, Op::Lt) } else { (Op::Le, Op::Gt) };
        let multiple = self.make_product(quotient, divisor);
        let remainder = self.make_sum(dividend, -1, multiple);
        let zero = self.make_integer(0, sort);
        let signed_divisor = self.make_sum(zero, sign, divisor);
        let mut conclusions = vec![
            self.make_sign_test(at_least, quotient),
            self.make_sign_test(at_least, remainder),
            self.make_operation(below, &[remainder, signed_divisor], Type::Bool),
        ];
        match self.as_integer(divisor) {
            // Without this bound, the multiple might wrap.
            Some(value) if sort == Sort::I64 && value > IBig::ZERO => {
                let extreme = IBig::from(if sign > 0 { i64::MAX } else { i64::MIN });
                let limit = self.make_integer(extreme / value, sort);
                conclusions.push(self.make_operation(at_least, &[limit, quotient], Type::Bool));
            }
            Some(_) => {}
            None => {
                conclusions.push(self.make_operation(at_least, &[dividend, quotient], Type::Bool));
                let is_small = self.make_operation(below, &[dividend, signed_divisor], Type::Bool);
                let is_zero = self.make_sign_test(Op::Eq, quotient);
                let zero_test = self.make_equal(is_small, is_zero);
                conclusions.push(zero_test);
            }
        }
        let premises =
            [self.make_sign_test(Op::Gt, divisor), self.make_sign_test(at_least, dividend)];
        let conclusion = self.make_all(&conclusions);
        self.make_implication(&premises, conclusion)
    }

    /// If `term` is zero, so is its product with `factor`.
    pub(in crate::symbolic) fn make_product_lemma(&mut self, term: Term, factor: Term) -> Term {
        let product = self.make_product(term, factor);
        let [premise, conclusion] = [term, product].map(|it| self.make_sign_test(Op::Eq, it));
        self.make_implication(&[premise], conclusion)
    }

    /// If `a` and `b` differ only in integer or boolean subterms, and those are equal, so are they.
    pub(in crate::symbolic) fn make_congruence_lemma(&mut self, a: Term, b: Term) -> Term {
        let mut premises = Vec::new();
        let mut worklist = vec![(a, b)];
        for _ in 0..MAX_CONGRUENCE_SIZE {
            let Some((left, right)) = worklist.pop() else {
                let conclusion = self.make_equal(a, b);
                return self.make_implication(&premises, conclusion);
            };
            let Some(pairs) = self.list_differing_args(left, right) else { break };
            for (left, right) in pairs {
                match self.sort(left) {
                    Sort::INT | Sort::I64 | Sort::BOOL => {
                        premises.push(self.make_equal(left, right))
                    }
                    _ => worklist.push((left, right)),
                }
            }
        }
        Term::TRUE
    }

    /// If `a` and `b` apply one operator at the same sorts, returns the arguments that differ.
    pub(super) fn list_differing_args(&self, a: Term, b: Term) -> Option<Vec<(Term, Term)>> {
        let (TermData::Apply(f, xs), TermData::Apply(g, ys)) = (self.data(a), self.data(b)) else {
            return None;
        };
        let pairs = xs.iter().copied().zip(ys.iter().copied());
        let is_same_function = f == g
            && xs.len() == ys.len()
            && pairs.clone().chain([(a, b)]).all(|(x, y)| self.sort(x) == self.sort(y));
        is_same_function.then(|| pairs.filter(|(x, y)| x != y).collect())
    }

    /// Returns the comparison `op` of `term` with zero.
    pub fn make_sign_test(&mut self, op: Op, term: Term) -> Term {
        let zero = self.make_integer(0, self.sort(term));
        self.make_operation(op, &[term, zero], Type::Bool)
    }

    fn make_all(&mut self, formulas: &[Term]) -> Term {
        formulas.iter().fold(Term::TRUE, |all, &formula| self.make_and(all, formula))
    }

    fn make_implication(&mut self, premises: &[Term], conclusion: Term) -> Term {
        let premise = self.make_all(premises);
        let exception = self.make_not(premise);
        self.make_or(exception, conclusion)
    }
}
