//! The syntax tree that the writer builds. Its operators are those of the IR.

use imp_ir::{Block, Const, Effects, Inst, Op, Type, Var};

/// An expression, or an instruction without a result.
#[derive(Clone, Debug)]
pub(super) enum Expr {
    Var(Var),
    Const(Const),
    Op(Box<Operation>),
}

/// An operation with nested operands. `And` and `Or` short-circuit, and have two or more operands.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub op: Op,
    pub args: Vec<Expr>,
    /// The instruction that this was translated from.
    pub inst: Option<Inst>,
    /// The side effects of the operation itself that constrain the order of evaluation.
    pub effects: Effects,
}

/// A statement. A basic block contains only `Assign` and `Effect` until its variables are final.
#[derive(Clone, Debug)]
pub(super) enum Stmt {
    /// `target := value`
    Assign(Expr, Expr),
    /// `x, y := y, x`
    AssignAll(Vec<Expr>, Vec<Expr>),
    /// An operation without a result: a call, a store, `print`, `assert`, `return` or `halt`.
    Effect(Expr),
    /// `var x := value`, or `var x`.
    Declare(Var, Option<Expr>),
    /// The arms of an `else if` chain, and the final `else`.
    If(Vec<(Expr, Vec<Stmt>)>, Vec<Stmt>),
    Loop(LoopHeader, Vec<Stmt>),
    Block(Vec<Stmt>),
    Break,
    Continue,
    Goto(Block),
    Label(Block),
    /// The point that initialises the flag with this index, if that turns out to be needed.
    ResetFlag(usize),
}

#[derive(Clone, Debug)]
pub(super) enum LoopHeader {
    /// The loop with this header block, before its syntax has been chosen.
    Natural(Block),
    While(Expr),
    RepeatUntil(Expr),
    /// `for counter := from to to`, in that order.
    Range([Expr; 3]),
    /// `for (count)`
    Count(Expr),
    /// `for (init; condition; step)`, with the two statements in that order.
    CStyle(Expr, Vec<Stmt>),
}

impl Expr {
    /// Creates a pure operation that corresponds to no instruction.
    pub fn new(op: Op, args: Vec<Expr>) -> Expr {
        Expr::Op(Box::new(Operation { op, args, inst: None, effects: Effects::empty() }))
    }

    pub fn from_integer(value: usize) -> Expr {
        Expr::Const(Const::Int(value.into()))
    }

    pub fn op(&self) -> Option<Op> {
        if let Expr::Op(operation) = self { Some(operation.op) } else { None }
    }

    pub fn inst(&self) -> Option<Inst> {
        if let Expr::Op(operation) = self { operation.inst } else { None }
    }

    pub fn var(&self) -> Option<Var> {
        if let Expr::Var(var) = self { Some(*var) } else { None }
    }

    pub fn args(&self) -> &[Expr] {
        if let Expr::Op(operation) = self { &operation.args } else { &[] }
    }

    pub fn args_mut(&mut self) -> &mut [Expr] {
        if let Expr::Op(operation) = self { &mut operation.args } else { &mut [] }
    }

    pub fn into_args(self) -> Vec<Expr> {
        if let Expr::Op(operation) = self { operation.args } else { Vec::new() }
    }

    /// Moves the expression out, and leaves a constant.
    pub fn take(&mut self) -> Expr {
        std::mem::replace(self, Expr::Const(Const::NULL))
    }

    /// Calls `visit` on this expression and on each subexpression.
    pub fn visit(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        self.args().iter().for_each(|arg| arg.visit(visit));
    }

    pub fn visit_vars(&self, visit: &mut impl FnMut(Var)) {
        self.visit(&mut |expr| expr.var().into_iter().for_each(&mut *visit));
    }

    pub fn rename_vars(&mut self, rename: &impl Fn(Var) -> Var) {
        match self {
            Expr::Var(var) => *var = rename(*var),
            _ => self.args_mut().iter_mut().for_each(|arg| arg.rename_vars(rename)),
        }
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.var() == Some(var) || self.args().iter().any(|arg| arg.mentions(var))
    }

    pub fn count_nodes(&self) -> usize {
        1 + self.args().iter().map(Expr::count_nodes).sum::<usize>()
    }

    /// Returns the side effects of the whole expression.
    pub fn collect_effects(&self) -> Effects {
        let Expr::Op(operation) = self else { return Effects::empty() };
        operation.args.iter().fold(operation.effects, |all, arg| all | arg.collect_effects())
    }

    pub fn is_pure(&self) -> bool {
        self.collect_effects().is_empty()
    }

    /// Returns the expression without its outer tag conversions, which IMP leaves implicit.
    pub fn strip_tags(&self) -> &Expr {
        if self.is_conversion() { self.args()[0].strip_tags() } else { self }
    }

    pub fn is_conversion(&self) -> bool {
        matches!(self.op(), Some(Op::Tag | Op::TagArray(_) | Op::Untag(_)))
    }

    /// Whether this is a variable or a global, followed by any fields and indices.
    pub fn is_path(&self) -> bool {
        match self.strip_tags() {
            Expr::Op(operation) => match operation.op {
                Op::Field(_) | Op::Index => operation.args[0].is_path(),
                op => matches!(op, Op::GetGlobal(_)),
            },
            atom => atom.var().is_some(),
        }
    }

    /// Whether the two expressions have the same text.
    pub fn is_same(&self, other: &Expr) -> bool {
        match (self.strip_tags(), other.strip_tags()) {
            (Expr::Var(a), Expr::Var(b)) => a == b,
            (Expr::Const(a), Expr::Const(b)) => a == b,
            (Expr::Op(a), Expr::Op(b)) => {
                (a.op, a.args.len()) == (b.op, b.args.len())
                    && a.args.iter().zip(&b.args).all(|(a, b)| a.is_same(b))
            }
            _ => false,
        }
    }

    /// Returns the negation of this condition, by De Morgan's laws.
    pub fn negate(self) -> Expr {
        let Expr::Op(mut operation) = self else {
            return match self {
                Expr::Const(Const::Bool(value)) => Expr::Const(Const::Bool(!value)),
                _ => Expr::new(Op::Not, vec![self]),
            };
        };
        match (operation.op, operation.op.negated()) {
            (Op::Not, _) => return operation.args.remove(0),
            (op @ (Op::And | Op::Or), _) => {
                operation.op = if op == Op::And { Op::Or } else { Op::And };
                operation.args = operation.args.into_iter().map(Expr::negate).collect();
            }
            (_, Some(negated)) => operation.op = negated,
            (_, None) => return Expr::new(Op::Not, vec![Expr::Op(operation)]),
        }
        Expr::Op(operation)
    }

    /// Returns `self and right` or `self or right`, as `op` selects, as one flat chain.
    pub fn chain(self, op: Op, right: Expr) -> Expr {
        let flatten =
            |expr: Expr| if expr.op() == Some(op) { expr.into_args() } else { vec![expr] };
        let mut operands = flatten(self);
        operands.extend(flatten(right));
        Expr::new(op, operands)
    }
}

impl Stmt {
    pub fn assign(var: Var, value: Expr) -> Stmt {
        Stmt::Assign(Expr::Var(var), value)
    }

    /// Creates an `if` without an `else`.
    pub fn new_if(condition: Expr, body: Vec<Stmt>) -> Stmt {
        Stmt::If(vec![(condition, body)], Vec::new())
    }

    /// Returns the variable and the value, if this is `variable := value`.
    pub fn as_definition(&self) -> Option<(Var, &Expr)> {
        if let Stmt::Assign(Expr::Var(var), value) = self { Some((*var, value)) } else { None }
    }

    /// Returns `Op::Assert` or `Op::Assume`, if this is `assert false` or `assume false`.
    pub fn as_failing_check(&self) -> Option<Op> {
        let Stmt::Effect(check) = self else { return None };
        let is_false = matches!(check.args(), [Expr::Const(Const::Bool(false))]);
        check.op().filter(|op| is_false && matches!(op, Op::Assert | Op::Assume))
    }

    /// Returns the expressions of this statement, assignment targets included, and its bodies.
    pub fn split_mut(&mut self) -> (Vec<&mut Expr>, Vec<&mut Vec<Stmt>>) {
        match self {
            Stmt::Assign(target, value) => (vec![value, target], vec![]),
            Stmt::AssignAll(targets, values) => {
                (values.iter_mut().chain(targets).collect(), vec![])
            }
            Stmt::Effect(expr) | Stmt::Declare(_, Some(expr)) => (vec![expr], vec![]),
            Stmt::If(arms, otherwise) => {
                let (conditions, mut bodies): (Vec<_>, Vec<_>) =
                    arms.iter_mut().map(|(condition, body)| (condition, body)).unzip();
                bodies.push(otherwise);
                (conditions, bodies)
            }
            Stmt::Loop(LoopHeader::Natural(_), body) | Stmt::Block(body) => (vec![], vec![body]),
            Stmt::Loop(
                LoopHeader::While(expr) | LoopHeader::RepeatUntil(expr) | LoopHeader::Count(expr),
                body,
            ) => (vec![expr], vec![body]),
            Stmt::Loop(LoopHeader::Range(exprs), body) => (exprs.iter_mut().collect(), vec![body]),
            Stmt::Loop(LoopHeader::CStyle(condition, clauses), body) => {
                (vec![condition], vec![clauses, body])
            }
            Stmt::Declare(_, None)
            | Stmt::Break
            | Stmt::Continue
            | Stmt::Goto(_)
            | Stmt::Label(_)
            | Stmt::ResetFlag(_) => (vec![], vec![]),
        }
    }

    /// Calls `visit` on each occurrence of a variable, also in nested statements.
    pub fn visit_vars(&mut self, visit: &mut impl FnMut(Var)) {
        if let Stmt::Declare(var, _) = self {
            visit(*var);
        }
        let (exprs, bodies) = self.split_mut();
        exprs.into_iter().for_each(|expr| expr.visit_vars(visit));
        bodies.into_iter().flatten().for_each(|stmt| stmt.visit_vars(visit));
    }
}

/// Returns the innermost element type of `ty`, or `ty` if it is not an array type.
pub(super) fn find_leaf_type(ty: Type) -> Type {
    std::iter::successors(Some(ty), |ty| ty.element()).last().unwrap_or(ty)
}
