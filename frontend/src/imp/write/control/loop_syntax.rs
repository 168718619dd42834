//! Finishes the statements of a function: resolves the placeholders for labels and flags, merges
//! `else { if ... }`, and chooses the syntax of each loop.
//!
//! | Loop | Syntax |
//! |---|---|
//! | It starts with `if p { break }` | `while not p` |
//! | It ends with `if p { break }`, and has no `continue` | `repeat ... until p` |
//! | A `while` that was a `for`, and still has its initialisation and its step | `for` |

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_ir::{Block, Const, Function, Op, Symbols, Var};

use super::labels::{JumpStyle, Labels};
use crate::imp::write::graph::{Graph, Usage};
use crate::imp::write::tree::{Expr, LoopHeader, Stmt};

/// The name that lowering gives to the header of a `for` loop, and to the counter of `for (n)`.
const FOR_HEADER_STEM: &str = "for";
const COUNTER_STEM: &str = "times";

fn is_for_header(func: &Function, block: Block, symbols: &Symbols) -> bool {
    symbols.text(func[block].name.stem) == FOR_HEADER_STEM
}

/// Whether `var` is the copy of a bound that lowering generates, and only the condition reads it.
fn is_private_bound(func: &Function, var: Var, usage: Usage) -> bool {
    func[var].name.is_temporary() && usage == Usage { definition_count: 1, use_count: 1 }
}

/// Whether `var` is the counter of a `for (n)`, and only the condition and the step read it.
fn is_private_counter(func: &Function, var: Var, usage: Usage, symbols: &Symbols) -> bool {
    symbols.text(func[var].name.stem) == COUNTER_STEM
        && usage == Usage { definition_count: 2, use_count: 2 }
}

/// Returns the variables that the syntax of a `for` loop may absorb. They must not be merged.
pub(in crate::imp::write) fn find_for_loop_variables(
    graph: &Graph,
    usage: &SecondaryMap<Var, Usage>,
    symbols: &Symbols,
) -> EntitySet<Var> {
    let mut vars = EntitySet::new();
    let func = &*graph.func;
    for &block in func.layout.iter().filter(|&&block| is_for_header(func, block, symbols)) {
        graph.nodes[block].exit.visit_vars(&mut |var| {
            if is_private_bound(func, var, usage[var])
                || is_private_counter(func, var, usage[var], symbols)
            {
                vars.insert(var);
            }
        });
    }
    vars
}

pub(super) struct Finisher<'a> {
    pub func: &'a Function,
    pub labels: &'a Labels,
    pub usage: &'a SecondaryMap<Var, Usage>,
    pub symbols: &'a Symbols,
}

impl Finisher<'_> {
    pub fn finish_body(&self, stmts: &mut Vec<Stmt>) {
        self.finish_sequence(stmts);
        if let Some(flag) = self.labels.integer_flag {
            stmts.insert(0, Stmt::assign(flag, Expr::from_integer(0)));
        }
    }

    /// Finishes `stmts`, and returns whether they contain a `continue` of the enclosing loop.
    fn finish_sequence(&self, stmts: &mut Vec<Stmt>) -> bool {
        let mut has_continue = false;
        for stmt in std::mem::take(stmts) {
            match stmt {
                Stmt::Label(block) if !self.labels.is_goto_target[block] => {}
                Stmt::ResetFlag(index) => {
                    let flag =
                        self.labels.flags[index].filter(|_| self.labels.integer_flag.is_none());
                    stmts.extend(
                        flag.map(|flag| Stmt::assign(flag, Expr::Const(Const::Bool(false)))),
                    );
                }
                Stmt::If(mut arms, mut otherwise) => {
                    for body in arms.iter_mut().map(|(_, body)| body).chain([&mut otherwise]) {
                        has_continue |= self.finish_sequence(body);
                    }
                    stmts.push(simplify_if(arms, otherwise));
                }
                Stmt::Loop(LoopHeader::Natural(header), body) => {
                    self.finish_loop(header, body, stmts)
                }
                stmt => {
                    has_continue |= matches!(stmt, Stmt::Continue);
                    stmts.push(stmt);
                }
            }
        }
        has_continue
    }

    /// Appends the loop at `header` to `stmts`.
    fn finish_loop(&self, header: Block, mut body: Vec<Stmt>, stmts: &mut Vec<Stmt>) {
        let first_index = body.iter().position(|stmt| !matches!(stmt, Stmt::ResetFlag(_)));
        let exit_condition = first_index.and_then(|index| take_exit_condition(&mut body, index));
        let has_continue = self.finish_sequence(&mut body);
        let syntax = if let Some(condition) = exit_condition.map(Expr::negate) {
            let may_be_for = is_for_header(self.func, header, self.symbols)
                && !has_continue
                && self.labels.style != JumpStyle::Goto;
            let for_header = may_be_for.then(|| self.try_build_for(&condition, &mut body, stmts));
            for_header.flatten().unwrap_or(LoopHeader::While(condition))
        } else if let Some(last_index) = body.len().checked_sub(1).filter(|_| !has_continue)
            && let Some(condition) = take_exit_condition(&mut body, last_index)
        {
            LoopHeader::RepeatUntil(condition)
        } else {
            LoopHeader::While(Expr::Const(Const::Bool(true)))
        };
        stmts.push(Stmt::Loop(syntax, body));
    }

    /// Returns the header of a `for` loop with `condition`, if its step ends `body` and its
    /// initialisation ends `preceding`. Removes them from there.
    fn try_build_for(
        &self,
        condition: &Expr,
        body: &mut Vec<Stmt>,
        preceding: &mut Vec<Stmt>,
    ) -> Option<LoopHeader> {
        let (counter, initial) = preceding.last()?.as_definition()?;
        body.last()?
            .as_definition()
            .filter(|&(var, _)| var == counter && condition.mentions(var))?;
        let (initial, step, init) = (initial.clone(), body.pop()?, preceding.pop()?);
        let apply = |op, right: Expr| Expr::new(op, vec![Expr::Var(counter), right]);
        let steps_by = |op| {
            step.as_definition()
                .is_some_and(|(_, next)| next.is_same(&apply(op, Expr::from_integer(1))))
        };
        if steps_by(Op::Sub)
            && condition.is_same(&apply(Op::Gt, Expr::from_integer(0)))
            && is_private_counter(self.func, counter, self.usage[counter], self.symbols)
        {
            return Some(LoopHeader::Count(initial));
        }
        if let (true, [_, bound]) = (steps_by(Op::Add), condition.args())
            && condition.is_same(&apply(Op::Le, bound.clone()))
            && let Some(bound) = self.try_take_bound(bound, counter, &initial, body, preceding)
        {
            return Some(LoopHeader::Range([Expr::Var(counter), initial, bound]));
        }
        Some(LoopHeader::CStyle(condition.clone(), vec![init, step]))
    }

    /// Returns an expression that can be evaluated once, after `initial`, in place of `bound`.
    fn try_take_bound(
        &self,
        bound: &Expr,
        counter: Var,
        initial: &Expr,
        body: &mut [Stmt],
        preceding: &mut Vec<Stmt>,
    ) -> Option<Expr> {
        let var = match bound {
            Expr::Const(_) => return Some(bound.clone()),
            _ => bound.var().filter(|&var| var != counter)?,
        };
        if let Some((defined, value)) = preceding.last().and_then(Stmt::as_definition)
            && defined == var
            && is_private_bound(self.func, var, self.usage[var])
            && (value.is_pure() || initial.is_pure())
        {
            let value = value.clone();
            preceding.pop();
            return Some(value);
        }
        (!assigns_var(body, var)).then(|| bound.clone())
    }
}

fn assigns_var(stmts: &mut [Stmt], var: Var) -> bool {
    stmts.iter_mut().any(|stmt| match stmt {
        Stmt::Assign(target, _) => target.var() == Some(var),
        Stmt::AssignAll(targets, _) => targets.iter().any(|target| target.var() == Some(var)),
        Stmt::Loop(LoopHeader::Range([counter, ..]), _) if counter.var() == Some(var) => true,
        _ => stmt.split_mut().1.into_iter().any(|body| assigns_var(body, var)),
    })
}

/// Removes `body[index]` and returns `p`, if it is `if p { break }`.
fn take_exit_condition(body: &mut Vec<Stmt>, index: usize) -> Option<Expr> {
    let Stmt::If(arms, otherwise) = &mut body[index] else { return None };
    let ([(condition, arm)], []) = (&mut arms[..], &otherwise[..]) else { return None };
    let condition = matches!(arm[..], [Stmt::Break]).then(|| condition.take())?;
    body.remove(index);
    Some(condition)
}

/// Returns the `if` with `arms` and `otherwise`, without an empty last arm or a lone `if` in `else`.
fn simplify_if(mut arms: Vec<(Expr, Vec<Stmt>)>, mut otherwise: Vec<Stmt>) -> Stmt {
    if let Some((condition, body)) = arms.last_mut()
        && body.is_empty()
        && !otherwise.is_empty()
    {
        *condition = condition.take().negate();
        std::mem::swap(body, &mut otherwise);
    }
    if let [Stmt::If(inner_arms, inner_otherwise)] = &mut otherwise[..] {
        arms.append(inner_arms);
        otherwise = std::mem::take(inner_otherwise);
    }
    Stmt::If(arms, otherwise)
}
