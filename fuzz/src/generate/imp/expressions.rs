//! Integer expressions, biased toward the patterns that constant folding, algebraic simplification
//! and value numbering rewrite.

use std::fmt::{self, Display};

use super::{ImpGenerator, MIN_ARRAY_LENGTH};
use crate::generate::random::RngExt;

/// Maximum length in bytes of an expression that is recorded for reuse.
const MAX_REUSED_EXPR_LENGTH: usize = 39;

/// The source text of an expression.
#[derive(Clone)]
pub(super) struct Expr {
    text: String,
    /// Whether it needs parentheses as an operand.
    is_compound: bool,
    /// Whether it is a constant of a few bits.
    is_small_constant: bool,
    /// Whether its value may have many more bits than any variable, as a product may.
    may_grow: bool,
}

impl Expr {
    /// An expression that needs no parentheses.
    pub fn atom(text: impl Display) -> Expr {
        let text = text.to_string();
        Expr { text, is_compound: false, is_small_constant: false, may_grow: false }
    }

    pub fn small_constant(value: i64) -> Expr {
        Expr { is_small_constant: true, ..Expr::atom(value) }
    }

    /// The expression `self op rhs`.
    pub fn binary(&self, op: &str, rhs: &Expr) -> Expr {
        let may_grow = match op {
            "%" => rhs.may_grow,
            "*" if !self.is_small_constant && !rhs.is_small_constant => true,
            _ => self.may_grow || rhs.may_grow,
        };
        let text = format!("{} {op} {}", self.format_operand(), rhs.format_operand());
        Expr { text, is_compound: true, is_small_constant: false, may_grow }
    }

    fn negate(&self) -> Expr {
        Expr { text: format!("-({self})"), is_compound: true, ..*self }
    }

    fn format_operand(&self) -> String {
        if self.is_compound { format!("({self})") } else { self.text.clone() }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Generates one kind of expression, given the maximum depth of its operands. Returns `None` if
/// that kind is not applicable at the insertion point.
pub(super) type ExprGenerator = fn(&mut ImpGenerator, usize) -> Option<Expr>;

/// The expression kinds, with their base weights.
pub(super) const EXPRESSION_TABLE: &[(usize, ExprGenerator)] = &[
    (4, |generator, depth| Some(generator.generate_arithmetic(depth))),
    (3, |generator, depth| Some(generator.generate_division(depth))),
    (4, |generator, depth| Some(generator.generate_algebraic_pattern(depth))),
    (4, |generator, _| generator.choose_earlier_expr()),
    (4, |generator, _| generator.generate_array_read()),
    (2, |generator, _| generator.generate_random_call()),
    (1, |generator, _| Some(generator.generate_input_read())),
];

impl ImpGenerator {
    /// Returns an expression of at most `depth` levels. At depth 0 it is a constant or a variable.
    pub(super) fn generate_expr(&mut self, depth: usize) -> Expr {
        if depth == 0 || self.rng.flip_coin(25) {
            let is_constant = self.rng.flip_coin(self.distribution.constant_percent);
            return if is_constant { self.generate_constant() } else { self.choose_var() };
        }
        let side_effects_before = self.side_effect_count;
        loop {
            let generate = self.distribution.expressions.sample(&mut self.rng);
            if let Some(expr) = generate(self, depth - 1) {
                self.record_expr(&expr, side_effects_before);
                return expr;
            }
        }
    }

    /// Returns an expression that can be stored, passed or returned without exponential growth.
    pub(super) fn generate_bounded_expr(&mut self) -> Expr {
        let depth = self.rng.usize(1..=2);
        let expr = self.generate_expr(depth);
        self.bound_magnitude(expr)
    }

    /// Returns `expr`, reduced modulo a constant if storing it repeatedly could make the bit length
    /// of a variable grow exponentially.
    pub(super) fn bound_magnitude(&mut self, expr: Expr) -> Expr {
        const MODULI: [&str; 5] = ["97", "1009", "65536", "4294967311", "18446744073709551629"];
        if !expr.may_grow {
            return expr;
        }
        if self.unreduced_product_budget > 0 && self.is_outside_loops_and_functions() {
            self.unreduced_product_budget -= 1;
            return expr;
        }
        expr.binary("%", &Expr::atom(self.rng.choose_from(&MODULI)))
    }

    /// Returns an integer variable to read. Counters are more likely inside a loop.
    pub(super) fn choose_var(&mut self) -> Expr {
        let counter_percent = if self.function.loops.is_empty() { 8 } else { 30 };
        let prefers_counter = self.rng.flip_coin(counter_percent);
        match self.rng.choice(&self.function.counters) {
            Some(counter) if prefers_counter => Expr::atom(counter),
            _ => Expr::atom(self.choose_mutable_var()),
        }
    }

    pub(super) fn generate_constant(&mut self) -> Expr {
        if self.rng.flip_coin(self.distribution.boundary_percent) {
            let exponent = self.rng.choose_from(&[31, 32, 62, 63, 63, 64]);
            let magnitude = (1i128 << exponent) + self.rng.i128(-2..=1);
            return Expr::atom(if self.rng.flip_coin(30) { -magnitude } else { magnitude });
        }
        let random = self.rng.i64(-9..=20);
        Expr::small_constant(self.rng.choose_from(&[0, 1, 1, -1, 2, random, random, random]))
    }

    /// Returns `expr`, usually plus or minus a constant.
    pub(super) fn maybe_add_offset(&mut self, expr: Expr) -> Expr {
        let op = self.rng.choose_from(&["+", "-"]);
        let offset = self.generate_constant();
        if self.rng.flip_coin(40) { expr } else { expr.binary(op, &offset) }
    }

    /// Returns a sum, difference or product, and sometimes records its commuted form for reuse.
    fn generate_arithmetic(&mut self, depth: usize) -> Expr {
        let op = self.rng.choose_from(&["+", "+", "-", "-", "*"]);
        let side_effects_before = self.side_effect_count;
        let lhs = self.generate_expr(depth);
        let rhs = self.generate_expr(depth);
        if self.rng.flip_coin(40) {
            self.record_expr(&rhs.binary(op, &lhs), side_effects_before);
        }
        lhs.binary(op, &rhs)
    }

    /// Records `expr` for reuse, unless `side_effect_count` has changed from `side_effects_before`:
    /// a call that is within the cost limit here may exceed it inside a loop.
    fn record_expr(&mut self, expr: &Expr, side_effects_before: usize) {
        let is_pure = self.side_effect_count == side_effects_before;
        if is_pure && expr.text.len() <= MAX_REUSED_EXPR_LENGTH {
            self.function.expressions.push(expr.clone());
        }
    }

    fn generate_division(&mut self, depth: usize) -> Expr {
        let dividend = self.generate_expr(depth);
        let op = self.rng.choose_from(&["/", "%"]);
        let var = self.choose_var();
        if self.try_consume_trap_budget(30) {
            return self.generate_trapping_division();
        }
        let divisor = match self.rng.u8(..6) {
            // An odd number is never zero.
            0 => var.binary("*", &Expr::small_constant(2)).binary("+", &Expr::small_constant(1)),
            1 if self.distribution.boundary_percent > 0 => {
                Expr::atom(self.rng.choose_from(&[1i128 << 32, 1 << 63, -1 << 63]))
            }
            _ => Expr::small_constant(self.rng.choose_from(&[1, -1, 2, 2, -2, 3, 4, 7, 8, -5])),
        };
        dividend.binary(op, &divisor)
    }

    /// Returns a division whose divisor may be zero, often in a form that an unsound rule folds.
    pub(super) fn generate_trapping_division(&mut self) -> Expr {
        let divisor = self.choose_var();
        let dividend = self.choose_var();
        let op = self.rng.choose_from(&["/", "/", "%"]);
        match self.rng.u8(..6) {
            0 => divisor.binary(op, &divisor),
            1 => Expr::small_constant(0).binary(op, &divisor),
            2 => dividend.binary(op, &divisor).binary("*", &Expr::small_constant(0)),
            3 => dividend.binary(op, &self.maybe_add_offset(divisor)),
            _ => dividend.binary(op, &divisor),
        }
    }

    /// Returns an expression that matches an algebraic identity, or nearly matches one.
    fn generate_algebraic_pattern(&mut self, depth: usize) -> Expr {
        let x = self.choose_var();
        let y = self.choose_var();
        let expr = self.generate_expr(depth);
        let c1 = self.generate_constant();
        let factor = Expr::small_constant(self.rng.choose_from(&[2, 2, 3, 4, -2]));
        let c2 = if self.rng.flip_coin(60) { c1.clone() } else { self.generate_constant() };
        let unit = Expr::small_constant(self.rng.choose_from(&[0, 1, -1]));
        let sign1 = self.rng.choose_from(&["+", "-"]);
        let sign2 = self.rng.choose_from(&["+", "-"]);
        let op = self.rng.choose_from(&["+", "-", "*"]);
        match self.rng.u8(..13) {
            0 => x.binary(sign1, &c1).binary("-", &y.binary(sign2, &c2)),
            1 => expr.binary(op, &unit),
            2 => unit.binary(op, &expr),
            3 => x.binary(op, &x),
            4 => expr.binary(sign1, &c1).binary(sign2, &c2),
            5 => c1.binary(sign1, &c2.binary(sign2, &expr)),
            6 => x.binary(sign1, &expr).binary(sign2, &x),
            7 => expr.binary("*", &factor).binary(self.rng.choose_from(&["/", "%"]), &factor),
            8 => x.binary("/", &factor).binary("*", &factor).binary(sign1, &x.binary("%", &factor)),
            9 => x.binary(op, &y).binary(sign1, &y.binary(op, &x)),
            10 => x.binary("*", &c1).binary(sign1, &x.binary("*", &factor)),
            11 => x.negate().binary(op, &expr.negate()),
            _ => expr.binary(sign1, &c1).binary("*", &factor).negate(),
        }
    }

    /// Returns a recent expression, which creates a common subexpression.
    fn choose_earlier_expr(&mut self) -> Option<Expr> {
        self.rng.choice(self.function.expressions.iter().rev().take(6)).cloned()
    }

    /// Returns an element or the length of an array.
    fn generate_array_read(&mut self) -> Option<Expr> {
        let array = self.choose_array()?;
        let text = if self.rng.flip_coin(12) {
            format!("len({array})")
        } else {
            format!("{array}[{}]", self.generate_index(array))
        };
        Some(Expr::atom(text))
    }

    /// Returns an index into `array`, which is in bounds unless it uses the trap budget. Few
    /// distinct indices are used, so that loads and stores often alias.
    pub(super) fn generate_index(&mut self, array: &str) -> String {
        let var = self.choose_var();
        if self.try_consume_trap_budget(15) {
            return match self.rng.usize(..3) {
                0 => var.text,
                1 => format!("{var} % 5"),
                _ => format!("len({array})"),
            };
        }
        match self.rng.u8(..8) {
            0 | 1 => format!("({var} % {0} + {0}) % {0}", MIN_ARRAY_LENGTH),
            2 => format!("len({array}) - 1"),
            3 => self.rng.usize(..MIN_ARRAY_LENGTH).to_string(),
            _ => self.rng.usize(..2).to_string(),
        }
    }

    /// Returns an expression that allocates an array.
    pub(super) fn generate_array(&mut self) -> String {
        if self.rng.flip_coin(40) {
            return format!("array({})", MIN_ARRAY_LENGTH + self.rng.usize(..2));
        }
        let elements: [_; MIN_ARRAY_LENGTH] = std::array::from_fn(|_| self.generate_expr(0).text);
        format!("[{}]", elements.join(", "))
    }

    fn generate_random_call(&mut self) -> Option<Expr> {
        let callee_index = self.rng.choice(0..self.callees.len())?;
        self.generate_call(callee_index).map(Expr::atom)
    }

    fn generate_input_read(&mut self) -> Expr {
        self.side_effect_count += 1;
        // The input is finite, so `read()` appears only in code that executes once.
        let uses_read = self.is_outside_loops_and_functions() && self.rng.flip_coin(40);
        Expr::atom(if uses_read { "read()" } else { "nondet()" })
    }
}
