//! The interval domain and its transfer functions (Cousot and Cousot, "Static Determination of
//! Dynamic Properties of Programs", 1976). A boolean is 0 or 1.

use imp_ir::{Const, IBig, Op, Type};

/// The integers from `low` to `high`. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The lower bound, or minus [`Interval::INFINITY`].
    pub low: i128,
    /// The upper bound, or [`Interval::INFINITY`].
    pub high: i128,
}

/// Maximum magnitude of a finite bound. Larger ones are rounded outward, so that saturating
/// arithmetic preserves infinities.
const MAX_FINITE_BOUND: i128 = 1 << 64;

impl Interval {
    /// Represents an absent bound.
    pub const INFINITY: i128 = i128::MAX;

    /// Every integer.
    pub const ALL: Interval = Interval { low: -Self::INFINITY, high: Self::INFINITY };

    /// Creates the interval from `low` to `high`, with huge bounds rounded outward.
    #[inline]
    pub fn new(low: i128, high: i128) -> Interval {
        Interval {
            low: if low < -MAX_FINITE_BOUND { -Self::INFINITY } else { low.min(MAX_FINITE_BOUND) },
            high: if high > MAX_FINITE_BOUND {
                Self::INFINITY
            } else {
                high.max(-MAX_FINITE_BOUND)
            },
        }
    }

    /// Creates the singleton interval of `value`.
    #[inline]
    pub fn singleton(value: impl Into<i128> + Copy) -> Interval {
        Interval::new(value.into(), value.into())
    }

    /// Every value of `ty`.
    #[inline]
    pub fn from_type(ty: Type) -> Interval {
        match ty {
            Type::I64 => Interval { low: i64::MIN.into(), high: i64::MAX.into() },
            Type::Bool => Interval { low: 0, high: 1 },
            _ => Interval::ALL,
        }
    }

    /// The smallest interval that contains `value`.
    #[inline]
    pub fn from_constant(value: &Const) -> Interval {
        match value {
            &Const::I64(number) => Interval::singleton(number),
            &Const::Bool(flag) => Interval::singleton(flag),
            Const::Int(number) => {
                let saturate = |_| if *number < IBig::ZERO { i128::MIN } else { i128::MAX };
                Interval::singleton(i128::try_from(number).unwrap_or_else(saturate))
            }
            _ => Interval::ALL,
        }
    }

    /// The only member, if this is a singleton.
    #[inline]
    pub fn as_singleton(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// Whether every member of `other` is one of `self`.
    #[inline]
    pub fn contains(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The smallest interval that contains both.
    #[inline]
    pub fn join(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The intersection, or `None` if it is empty.
    #[inline]
    pub fn meet(self, other: Interval) -> Option<Interval> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Interval { low, high })
    }

    /// The results of `self + factor × other` on unbounded integers.
    #[inline]
    pub fn add_scaled(self, factor: i64, other: Interval) -> Interval {
        match factor {
            1 => Interval::apply_unbounded(Op::Add, self, other),
            -1 => Interval::apply_unbounded(Op::Sub, self, other),
            _ => self.add_scaled(
                1,
                Interval::apply_unbounded(Op::Mul, Interval::singleton(factor), other),
            ),
        }
    }

    /// The transfer function of `a op b` with result type `ty`. If an `i64` may wrap, the result is
    /// the whole type.
    #[inline]
    pub fn apply(op: Op, a: Interval, b: Interval, ty: Type) -> Interval {
        let (exact, all) = (Interval::apply_unbounded(op, a, b), Interval::from_type(ty));
        if all.contains(exact) { exact } else { all }
    }

    #[inline(always)]
    fn apply_unbounded(op: Op, a: Interval, b: Interval) -> Interval {
        match op {
            Op::Add => Interval::new(a.low.saturating_add(b.low), a.high.saturating_add(b.high)),
            Op::Sub => Interval::new(a.low.saturating_sub(b.high), a.high.saturating_sub(b.low)),
            Op::Mul => Interval::apply_at_corners(a, b, i128::saturating_mul),
            Op::Div if b.low == b.high && b.low > 0 => {
                Interval::new(divide_bounds(a.low, b.low), divide_bounds(a.high, b.low))
            }
            Op::Div => {
                let signs = [Interval { high: -1, ..Self::ALL }, Interval { low: 1, ..Self::ALL }];
                let divisors = signs.into_iter().filter_map(|sign| b.meet(sign));
                divisors
                    .map(|b| Interval::apply_at_corners(a, b, divide_bounds))
                    .reduce(Interval::join)
                    .unwrap_or(Self::ALL)
            }
            Op::Rem => {
                let max_remainder = (b.low.abs().max(b.high.abs()) - 1).max(0);
                Interval::new(a.low.clamp(-max_remainder, 0), a.high.clamp(0, max_remainder))
            }
            Op::And => Interval { low: a.low & b.low, high: a.high & b.high },
            Op::Or => Interval { low: a.low | b.low, high: a.high | b.high },
            _ => OrderingSet::accepted_by(op)
                .map_or(Self::ALL, |accepted| a.orderings(b).comparison_result(accepted)),
        }
    }

    /// For an `op` that is monotonic in each operand, the extremes are at the corners.
    fn apply_at_corners(a: Interval, b: Interval, op: impl Fn(i128, i128) -> i128) -> Interval {
        let [p, q, r, s] =
            [op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)];
        Interval::new(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
    }

    /// The possible orderings of a member of `self` relative to a member of `other`.
    #[inline]
    pub fn orderings(self, other: Interval) -> OrderingSet {
        let mut orderings = OrderingSet::empty();
        orderings.set(OrderingSet::LESS, self.low < other.high);
        orderings.set(OrderingSet::EQUAL, self.meet(other).is_some());
        orderings.set(OrderingSet::GREATER, self.high > other.low);
        orderings
    }

    /// The hull of the members that have one of `orderings` relative to some member of `other`, or
    /// `None` if there are none.
    #[inline]
    pub fn restrict(self, orderings: OrderingSet, other: Interval) -> Option<Interval> {
        let find_part = |ordering, part| self.meet(part).filter(|_| orderings.contains(ordering));
        let less = find_part(OrderingSet::LESS, Interval::new(-Self::INFINITY, other.high - 1));
        let equal = find_part(OrderingSet::EQUAL, other);
        let greater = find_part(OrderingSet::GREATER, Interval::new(other.low + 1, Self::INFINITY));
        let join = |a: Option<Interval>, b: Option<Interval>| Some(a.or(b)?.join(b.or(a)?));
        join(join(less, equal), greater)
    }
}

/// Divides bounds. An infinite dividend stays infinite.
#[inline]
fn divide_bounds(x: i128, y: i128) -> i128 {
    match (i64::try_from(x), i64::try_from(y)) {
        // A 64-bit division is several times as fast.
        (Ok(x), Ok(y @ 1..)) => (x / y).into(),
        _ if x.abs() == Interval::INFINITY => x * y.signum(),
        _ => x / y,
    }
}

bitflags::bitflags! {
    /// A subset of the three possible results of comparing `a` with `b`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct OrderingSet: u8 {
        /// `a < b`
        const LESS = 1;
        /// `a == b`
        const EQUAL = 2;
        /// `a > b`
        const GREATER = 4;
    }
}

impl OrderingSet {
    /// The orderings for which `op` is true, if it is a non-float comparison.
    #[inline]
    pub fn accepted_by(op: Op) -> Option<OrderingSet> {
        Some(match op {
            Op::Lt => OrderingSet::LESS,
            Op::Eq => OrderingSet::EQUAL,
            Op::Gt => OrderingSet::GREATER,
            Op::Ge => !OrderingSet::LESS,
            Op::Ne => !OrderingSet::EQUAL,
            Op::Le => !OrderingSet::GREATER,
            _ => return None,
        })
    }

    /// The orderings of `b` relative to `a`.
    #[inline]
    pub fn swapped(self) -> OrderingSet {
        let mut swapped = self;
        swapped.set(OrderingSet::LESS, self.contains(OrderingSet::GREATER));
        swapped.set(OrderingSet::GREATER, self.contains(OrderingSet::LESS));
        swapped
    }

    /// The possible results of a comparison that is true for the `accepted` orderings.
    #[inline]
    pub fn comparison_result(self, accepted: OrderingSet) -> Interval {
        let is_always_true = accepted.contains(self);
        Interval {
            low: is_always_true.into(),
            high: (is_always_true || accepted.intersects(self)).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use imp_ir::arith;

    use super::*;

    #[test]
    fn every_result_lies_in_its_interval() {
        use Op::*;
        let boundary_values =
            [0, 1, 2, 7, 1 << 32, i64::MAX.into(), 1 << 63, 1 << 64, 1 << 70, 1 << 126];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let ty = if rng.bool() { Type::Int } else { Type::I64 };
            let mut generate_constant = || {
                let number: i128 = boundary_values[rng.usize(..boundary_values.len())]
                    * if rng.bool() { 1 } else { -1 };
                if ty == Type::Int { Const::Int(number.into()) } else { Const::I64(number as i64) }
            };
            let [a, b] = [(); 2].map(|()| generate_constant());
            let [interval_a, interval_b] = [&a, &b].map(|x| {
                Interval::from_constant(x).join(Interval::from_constant(&generate_constant()))
            });
            for op in [Add, Sub, Mul, Div, Rem, Eq, Ne, Lt, Le, Gt, Ge] {
                let Some(Ok(result)) = arith::evaluate(op, &[&a, &b]) else { continue };
                let interval = Interval::apply(op, interval_a, interval_b, result.ty());
                assert!(interval.contains(Interval::from_constant(&result)), "{a:?} {op:?} {b:?}");
                if let (Some(orderings), Const::Bool(true)) = (OrderingSet::accepted_by(op), result)
                {
                    let restricted = interval_a
                        .restrict(orderings, interval_b)
                        .expect("`a` satisfies the comparison");
                    assert!(
                        restricted.meet(Interval::from_constant(&a)).is_some(),
                        "{a:?} {op:?} {b:?}"
                    );
                }
            }
        }
    }
}
