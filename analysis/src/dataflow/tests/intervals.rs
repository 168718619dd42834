//! An interval analysis of the variable `i`, which tests widening, narrowing and edge transfer
//! functions.

use imp_ir::{Block, Function, Inst, Op, Operand, Var};

use super::Fixture;
use crate::dataflow::{Analysis, Direction, Edge, Phase, solve, solve_recording};

/// The lower and upper bound. The extremes of `i64` represent infinity.
type Range = Option<(i64, i64)>;

/// Models `i = k`, `i = i + k`, and a branch that directly follows `c = i < k`.
struct Intervals<'a, const ITERATIONS: usize> {
    func: &'a Function,
    var: Var,
}

impl<const ITERATIONS: usize> Intervals<'_, ITERATIONS> {
    fn get_last_constant(&self, inst: Inst) -> i64 {
        self.func.constant_value(*self.func[inst].args.last().unwrap()).unwrap().as_i64().unwrap()
    }
}

impl<const ITERATIONS: usize> Analysis for Intervals<'_, ITERATIONS> {
    type Fact = Range;

    const DIRECTION: Direction = Direction::Forward;
    const NARROWING_ROUNDS: usize = ITERATIONS;

    fn bottom(&self) -> Range {
        None
    }

    fn boundary(&self) -> Range {
        Some((i64::MIN, i64::MAX))
    }

    fn join(&self, range: &mut Range, other: &Range) {
        *range = range.iter().chain(other).copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }

    fn transfer(&self, inst: Inst, range: &mut Range) {
        if self.func[inst].dest == Some(self.var) {
            let k = self.get_last_constant(inst);
            *range = range.map(|(low, high)| match self.func[inst].op {
                Op::Add => (low.saturating_add(k), high.saturating_add(k)),
                _ => (k, k),
            });
        }
    }

    fn transfer_edge(&self, edge: Edge, range: &Range) -> Option<Range> {
        let comparison = *self.func.body(edge.from).last()?;
        if self.func[comparison].op != Op::Lt
            || self.func[comparison].args[0] != Operand::Var(self.var)
        {
            return None;
        }
        let ((low, high), k) = ((*range)?, self.get_last_constant(comparison));
        let (low, high) = if edge.index == 0 { (low, high.min(k - 1)) } else { (low.max(k), high) };
        Some((low <= high).then_some((low, high)))
    }

    fn widen(&self, _: Block, old: &Range, new: &mut Range) {
        if let (Some(old), Some(new)) = (old, new) {
            new.0 = if new.0 < old.0 { i64::MIN } else { old.0 };
            new.1 = if new.1 > old.1 { i64::MAX } else { old.1 };
        }
    }

    fn narrow(&self, _: Block, old: &Range, new: &mut Range) {
        if let (Some(old), Some(new)) = (old, new) {
            new.0 = if old.0 == i64::MIN { new.0 } else { old.0 };
            new.1 = if old.1 == i64::MAX { new.1 } else { old.1 };
        }
    }
}

const COUNTED_LOOP: &str = "fun @main() {; entry:; i = 0; goto head
    head:; c = i < 1000000; if c goto body else done
    body:; i = i + 1; goto head
    done:; return; }";

#[test]
fn narrowing_recovers_loop_bound() {
    let fixture = Fixture::new(COUNTED_LOOP);
    let (func, var) = (&fixture.func, fixture.var("i"));
    let blocks = ["head", "body", "done"].map(|name| fixture.block(name));

    let widened = solve(func, &fixture.cfg, &Intervals::<0> { func, var });
    let expected = [(0, i64::MAX), (0, 999_999), (1_000_000, i64::MAX)];
    assert_eq!(blocks.map(|block| widened.before(block).unwrap()), expected);

    let narrowed = solve(func, &fixture.cfg, &Intervals::<5> { func, var });
    let expected = [(0, 1_000_000), (0, 999_999), (1_000_000, 1_000_000)];
    assert_eq!(blocks.map(|block| narrowed.before(block).unwrap()), expected);
}

#[test]
fn solver_records_every_step() {
    let fixture = Fixture::new(COUNTED_LOOP);
    let mut at_head = Vec::new();
    let analysis = Intervals::<5> { func: &fixture.func, var: fixture.var("i") };
    solve_recording(&fixture.func, &fixture.cfg, &analysis, |visit| {
        if visit.block == fixture.block("head") {
            at_head.push((visit.phase, visit.iteration, visit.before.unwrap().1, visit.changed));
        }
    });
    let expected = [
        (Phase::Ascending, 1, 0, true),
        (Phase::Ascending, 2, i64::MAX, true),
        (Phase::Ascending, 3, i64::MAX, false),
        (Phase::Descending, 1, 1_000_000, true),
    ];
    assert_eq!(at_head, expected);
}

#[test]
fn irreducible_cycle_is_widened() {
    let fixture = Fixture::new(
        "fun @main(c: bool) {; entry:; i = 0; if c goto a else b
        a:; i = i + 1; goto b
        b:; i = i + 2; goto a; }",
    );
    let ranges = solve(
        &fixture.func,
        &fixture.cfg,
        &Intervals::<5> { func: &fixture.func, var: fixture.var("i") },
    );
    assert_eq!(*ranges.after(fixture.block("a")), Some((1, i64::MAX)));
    assert_eq!(*ranges.after(fixture.block("b")), Some((2, i64::MAX)));
}
