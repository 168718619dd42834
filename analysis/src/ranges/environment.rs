//! The abstract environment at one point of a dominator-tree walk: an interval for each variable,
//! and the possible orderings of the pairs that dominating branches compare.

use cranelift_entity::EntityRef;
use imp_ir::{Block, ConstId, Function, Inst, Op, Operand, Type, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::chains::{Chains, Value};
use crate::interval::{Interval, OrderingSet};
use crate::undo_log::UndoLog;

/// Maximum depth to which a condition is decomposed through its defining instructions.
const MAX_CONDITION_DEPTH: usize = 4;

pub(super) struct Environment<'a> {
    func: &'a Function,
    chains: &'a Chains,
    intervals: Vec<Interval>,
    /// Keyed by pairs with the lower variable id first.
    orderings: FxHashMap<(Var, Var), OrderingSet>,
    /// The constants that a variable is known to differ from, which an interval cannot express.
    excluded_constants: FxHashSet<(Var, ConstId)>,
    undo_log: UndoLog<UndoEntry>,
}

enum UndoEntry {
    Interval(Var, Interval),
    Orderings((Var, Var), OrderingSet),
    ExcludedConstant(Var, ConstId),
}

impl<'a> Environment<'a> {
    pub fn new(func: &'a Function, chains: &'a Chains) -> Self {
        let intervals = func.vars().map(|var| Interval::from_type(func[var].ty)).collect();
        Environment {
            func,
            chains,
            intervals,
            orderings: FxHashMap::default(),
            excluded_constants: FxHashSet::default(),
            undo_log: UndoLog::with_capacity(func.layout.len()),
        }
    }

    /// Enters a block at `depth`, and retracts the assumptions made at that depth or deeper.
    #[inline]
    pub fn enter_scope(&mut self, depth: usize) {
        for entry in self.undo_log.enter_scope(depth) {
            match entry {
                UndoEntry::Interval(var, interval) => self.intervals[var.index()] = interval,
                UndoEntry::Orderings(pair, orderings) if orderings.is_all() => {
                    self.orderings.remove(&pair);
                }
                UndoEntry::Orderings(pair, orderings) => {
                    self.orderings.insert(pair, orderings);
                }
                UndoEntry::ExcludedConstant(var, constant) => {
                    self.excluded_constants.remove(&(var, constant));
                }
            }
        }
    }

    /// Returns the interval of each variable at its definition.
    pub fn into_intervals(mut self) -> Vec<Interval> {
        self.enter_scope(0);
        self.intervals
    }

    #[inline]
    pub fn define_var(&mut self, var: Var, interval: Interval) {
        self.intervals[var.index()] = interval;
    }

    #[inline(always)]
    pub fn interval(&self, operand: Operand) -> Interval {
        match operand {
            Operand::Var(var) => self.intervals[var.index()],
            Operand::Const(id) => Interval::from_constant(&self.func[id]),
        }
    }

    /// The possible orderings of `a` relative to `b`, from dominating comparisons of this pair.
    pub fn orderings(&self, a: Operand, b: Operand) -> OrderingSet {
        let known = |pair| self.orderings.get(&pair).copied().unwrap_or(OrderingSet::all());
        match (a.var(), b.var()) {
            _ if a == b => OrderingSet::EQUAL,
            (Some(a), Some(b)) if a < b => known((a, b)),
            (Some(a), Some(b)) => known((b, a)).swapped(),
            _ if self.differs_from_constant(a, b) => !OrderingSet::EQUAL,
            _ => OrderingSet::all(),
        }
    }

    /// Whether `b` is a constant that `a` is known to differ from. `x != y` implies `x - y != 0`,
    /// even if the subtraction wraps.
    fn differs_from_constant(&self, a: Operand, b: Operand) -> bool {
        let (Operand::Var(var), Operand::Const(constant)) = (a, b) else { return false };
        let is_nonzero_difference = || match self.chains.match_binary(self.func, Op::Sub, a) {
            Some((x, y @ Operand::Var(_))) => !self.orderings(x, y).contains(OrderingSet::EQUAL),
            _ => false,
        };
        self.excluded_constants.contains(&(var, constant))
            || (self.func[constant].as_i64() == Some(0) && is_nonzero_difference())
    }

    /// Returns the interval of the result of `inst`, which has type `ty`. `read` maps each operand
    /// to its translated operand and interval.
    #[inline]
    pub fn evaluate(
        &self,
        inst: Inst,
        ty: Type,
        read: impl Fn(Operand) -> (Operand, Interval),
    ) -> Interval {
        match (self.func[inst].op, &self.func[inst].args[..]) {
            (Op::Copy, &[a]) => read(a).1,
            (Op::Not, &[a]) => Interval::apply(Op::Sub, Interval::singleton(1), read(a).1, ty),
            (Op::Length, _) => Interval { low: 0, ..Interval::ALL },
            (Op::CharToInt, _) => Interval::new(0, u32::from(char::MAX).into()),
            (op, &[a, b]) => {
                let ((a, x), (b, y)) = (read(a), read(b));
                match OrderingSet::accepted_by(op) {
                    Some(accepted) => {
                        (x.orderings(y) & self.orderings(a, b)).comparison_result(accepted)
                    }
                    None => Interval::apply(op, x, y, ty),
                }
            }
            _ => Interval::from_type(ty),
        }
    }

    /// Returns the interval that `operand` has in `to`, when control arrives from the current block
    /// `from`.
    pub fn interval_on_edge(&self, operand: Operand, from: Block, to: Block) -> Interval {
        self.evaluate_on_edge(MAX_CONDITION_DEPTH, operand, from, to).1
    }

    fn evaluate_on_edge(
        &self,
        depth: usize,
        operand: Operand,
        from: Block,
        to: Block,
    ) -> (Operand, Interval) {
        let Environment { func, chains, .. } = *self;
        match chains.value(operand) {
            value @ Value::Inst(inst) if chains.defining_block(func, value) == to => {
                let ty = func.type_of(operand);
                if depth == 0 {
                    return (operand, Interval::from_type(ty));
                }
                let read = |arg| self.evaluate_on_edge(depth - 1, arg, from, to);
                (operand, self.evaluate(inst, ty, read))
            }
            _ => {
                let source = chains.phi_translate(func, operand, from, to);
                (source, self.interval(source))
            }
        }
    }

    /// Assumes that control takes the edge from `from` to `to`.
    pub fn assume_edge(&mut self, from: Block, to: Block) {
        let terminator = &self.func[self.func.terminator(from)];
        if let Op::Branch([then_block, else_block]) = terminator.op
            && then_block != else_block
        {
            self.assume(terminator.args[0], to == then_block);
        }
    }

    /// Assumes that `condition` evaluates to `value`.
    pub fn assume(&mut self, condition: Operand, value: bool) {
        self.assume_recursively(MAX_CONDITION_DEPTH, condition, value);
    }

    fn assume_recursively(&mut self, depth: usize, condition: Operand, value: bool) {
        self.refine_interval(condition, Some(Interval::singleton(value)));
        let (Value::Inst(inst), 1..) = (self.chains.value(condition), depth) else { return };
        let (op, args) = (self.func[inst].op, &self.func[inst].args);
        match (op, value) {
            (Op::Not, _) => self.assume_recursively(depth - 1, args[0], !value),
            (Op::And, true) | (Op::Or, false) => {
                for &arg in args {
                    self.assume_recursively(depth - 1, arg, value);
                }
            }
            _ => {
                if let Some(accepted) = OrderingSet::accepted_by(op) {
                    self.assume_ordering(
                        args[0],
                        if value { accepted } else { !accepted },
                        args[1],
                    );
                }
            }
        }
    }

    /// Assumes that `a` has one of `orderings` relative to `b`.
    pub fn assume_ordering(&mut self, a: Operand, orderings: OrderingSet, b: Operand) {
        let previous = self.orderings(a, b);
        let orderings = orderings & previous;
        self.refine_interval(a, self.interval(a).restrict(orderings, self.interval(b)));
        self.refine_interval(b, self.interval(b).restrict(orderings.swapped(), self.interval(a)));
        if let (Some(a), Some(b)) = (a.var(), b.var()) {
            let normalize =
                |orderings: OrderingSet| if a < b { orderings } else { orderings.swapped() };
            let pair = (a.min(b), a.max(b));
            self.orderings.insert(pair, normalize(orderings));
            self.undo_log.push(UndoEntry::Orderings(pair, normalize(previous)));
        } else if let (Operand::Var(var), Operand::Const(constant)) = (a, b)
            && orderings == !OrderingSet::EQUAL
            && self.excluded_constants.insert((var, constant))
        {
            self.undo_log.push(UndoEntry::ExcludedConstant(var, constant));
        }
    }

    /// Refines the interval of `operand`. `None` means that this point is unreachable, where any
    /// facts are sound.
    fn refine_interval(&mut self, operand: Operand, interval: Option<Interval>) {
        if let (Some(var), Some(interval)) = (operand.var(), interval)
            && interval != self.intervals[var.index()]
        {
            let previous = std::mem::replace(&mut self.intervals[var.index()], interval);
            self.undo_log.push(UndoEntry::Interval(var, previous));
        }
    }
}
