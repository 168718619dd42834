//! Prints expressions, with only the parentheses that precedence requires.

use imp_ir::{Const, IBig, Op, Pattern};

use super::printer::Printer;
use crate::imp::write::tree::Expr;
use crate::imp::write::typing::DeclaredType;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Negation,
    /// A literal other than an array, which `.f` cannot follow.
    Literal,
    Postfix,
}

/// Returns the symbol of `op`, its precedence, and those of its first and its other operands.
fn describe_infix(op: Op) -> Option<(&'static str, [Precedence; 3])> {
    use Precedence::*;
    let symbol = op.describe().symbol;
    Some(match op {
        Op::Or => ("or", [Or, Or, Or]),
        Op::And => ("and", [And, And, And]),
        Op::Add | Op::Sub => (symbol, [Sum, Sum, Product]),
        Op::Mul | Op::Div | Op::Rem => (symbol, [Product, Product, Negation]),
        _ if op.negated().is_some() => (symbol, [Comparison, Sum, Sum]),
        _ => return None,
    })
}

fn is_negation(expr: &Expr) -> bool {
    expr.op() == Some(Op::Sub) && expr.args()[0].is_same(&Expr::from_integer(0))
}

/// Whether `expr` is `not (e is null)`, which is printed as `e != null`.
fn is_non_null_test(expr: &Expr) -> bool {
    expr.op() == Some(Op::Not) && expr.args()[0].op() == Some(Op::Is(Pattern::Null))
}

fn get_precedence(expr: &Expr) -> Precedence {
    let expr = expr.strip_tags();
    match (expr, expr.op()) {
        (Expr::Const(Const::Int(value)), _) if *value < IBig::ZERO => Precedence::Negation,
        (Expr::Const(_), _) | (_, Some(Op::Record(_))) => Precedence::Literal,
        _ if is_negation(expr) => Precedence::Negation,
        _ if is_non_null_test(expr) => Precedence::Comparison,
        (_, Some(Op::Is(_))) => Precedence::Comparison,
        (_, Some(Op::Not)) => Precedence::Not,
        (_, op) => op.and_then(describe_infix).map_or(Precedence::Postfix, |(_, levels)| levels[0]),
    }
}

impl Printer<'_> {
    pub fn write_expr(&mut self, expr: &Expr) {
        self.record_site(expr);
        match expr {
            Expr::Var(var) => self.write(&self.program.names.vars[self.func][*var]),
            Expr::Const(value) => self.write_constant(value),
            _ if is_negation(expr) => {
                self.write("-");
                self.write_operand(&expr.args()[1], Precedence::Literal);
            }
            _ if is_non_null_test(expr) => {
                self.write_operand(&expr.args()[0].args()[0], Precedence::Sum);
                self.write(" != null");
            }
            Expr::Op(operation) => match describe_infix(operation.op) {
                Some((symbol, [_, first, other])) => {
                    self.write_operand(&operation.args[0], first);
                    for arg in &operation.args[1..] {
                        self.text.extend([" ", symbol, " "]);
                        self.write_operand(arg, other);
                    }
                }
                None => self.write_operation(operation.op, &operation.args),
            },
        }
    }

    pub fn record_site(&mut self, expr: &Expr) {
        self.sites.extend(expr.inst().map(|inst| (self.text.len(), (self.func, inst))));
    }

    pub fn write_list(&mut self, exprs: &[Expr]) {
        for (index, expr) in exprs.iter().enumerate() {
            self.write(if index == 0 { "" } else { ", " });
            self.write_expr(expr);
        }
    }

    fn write_operand(&mut self, expr: &Expr, min_precedence: Precedence) {
        let [open, close] =
            if get_precedence(expr) < min_precedence { ["(", ")"] } else { ["", ""] };
        self.write(open);
        self.write_expr(expr);
        self.write(close);
    }

    fn write_bracketed(&mut self, open: &str, exprs: &[Expr], close: &str) {
        self.write(open);
        self.write_list(exprs);
        self.write(close);
    }

    /// Prints an operation that is not an infix operator.
    fn write_operation(&mut self, op: Op, args: &[Expr]) {
        let symbols = &self.program.module.symbols;
        match op {
            Op::Tag | Op::TagArray(_) | Op::Untag(_) => self.write_expr(&args[0]),
            Op::GetGlobal(global) => self.write(self.program.names.get_global_name(global)),
            Op::ArrayOf => self.write_bracketed("[", args, "]"),
            Op::NewArray => self.write_bracketed("array(", args, ")"),
            Op::Length | Op::Read | Op::Nondet => {
                self.write(op.name());
                self.write_bracketed("(", args, ")");
            }
            Op::Call(callee) => {
                self.write(&self.program.names.funcs[callee]);
                self.write_bracketed("(", args, ")");
            }
            Op::Not => {
                self.write("not ");
                self.write_operand(&args[0], Precedence::Literal);
            }
            Op::Index => {
                self.write_operand(&args[0], Precedence::Postfix);
                self.write_bracketed("[", &args[1..], "]");
            }
            Op::Field(field) => {
                self.write_operand(&args[0], Precedence::Postfix);
                self.text.extend([".", symbols.text(field)]);
            }
            Op::Is(pattern) => {
                self.write_operand(&args[0], Precedence::Sum);
                let ty = self.types.format_type(DeclaredType::Pattern(pattern));
                self.text.extend([if pattern == Pattern::Null { " == " } else { " is " }, &ty]);
            }
            Op::Record(_) if args.is_empty() => self.write("{}"),
            Op::Record(shape) => {
                for (index, (&field, value)) in symbols.fields(shape).iter().zip(args).enumerate() {
                    self.text.extend([
                        if index == 0 { "{ " } else { ", " },
                        symbols.text(field),
                        ": ",
                    ]);
                    self.write_expr(value);
                }
                self.write(" }");
            }
            _ => unreachable!("`{}` is rejected, or written as a statement", op.name()),
        }
    }

    fn write_constant(&mut self, value: &Const) {
        match value {
            Const::Int(value) => self.write(&value.to_string()),
            Const::Bool(value) => self.write(&value.to_string()),
            Const::Null(_) => self.write("null"),
            Const::Text(text) => {
                self.text.push('"');
                for c in self.program.module.symbols.text(*text).chars() {
                    match c {
                        '\n' | '\t' | '"' | '\\' => self.text.extend(c.escape_default()),
                        _ => self.text.push(c),
                    }
                }
                self.text.push('"');
            }
            Const::I64(_) | Const::F64(_) | Const::Char(_) => {
                unreachable!("`normalise` rejects the types that IMP lacks")
            }
        }
    }
}
