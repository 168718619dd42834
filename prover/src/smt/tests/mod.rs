//! Tests of the SMT back end. Those that need a solver run with each of z3 and cvc5 that is in
//! `PATH`, and report the others as skipped.

mod encoding;
#[cfg(unix)]
mod protocol;
mod reference;
mod rewrite_rules;

use std::io::{self, Write};
use std::time::Duration;

use imp_ir::{Const, Op, Type};

use super::SmtSolver;
use super::encoding::I64Encoding;
use super::process::Answer;
use crate::os;
use crate::symbolic::{Sort, Term, Terms};

const I64_ENCODINGS: [I64Encoding; 2] = [I64Encoding::Modular, I64Encoding::BitVector];

/// Starts `program` with `args`, or reports the current test as skipped if it is not installed.
fn start_solver(program: &str, args: &str) -> Option<SmtSolver> {
    if !os::is_installed(program) {
        // Unlike `eprintln!`, this is not captured by the test harness.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        writeln!(io::stderr(), "note: skipped {test} for `{program}`, which is not on PATH")
            .unwrap();
        return None;
    }
    Some(SmtSolver::start(&format!("{program} {args}")).unwrap())
}

/// Starts the installed solvers. A test batches its cases, so they get higher resource limits.
fn start_solvers() -> impl Iterator<Item = SmtSolver> {
    let commands = [("z3", "rlimit=5000000"), ("cvc5", "--rlimit-per=1000000")];
    commands.into_iter().filter_map(|(program, args)| start_solver(program, args))
}

/// Returns the answer to `script`, which must be well formed.
fn check_script(solver: &SmtSolver, script: &str) -> Answer {
    let answer = solver.pool.as_ref().unwrap().check(script, Duration::from_secs(120));
    assert!(
        answer.is_valid(),
        "{} {}:\n{script}",
        solver.total_usage().unwrap().name,
        answer.describe()
    );
    answer
}

fn get_result_type(op: Op, operand_type: Type) -> Type {
    use Op::*;
    match op {
        Eq | Ne | Lt | Le | Gt | Ge | FEq | FLt | FLe | FGt | FGe => Type::Bool,
        _ => operand_type,
    }
}

/// Returns the normalised term for `op` on `args`.
fn apply_op(terms: &mut Terms, op: Op, args: &[Term]) -> Term {
    let Sort::Value(ty) = terms.sort(args[0]) else { panic!("an operand is not a value") };
    terms.make_operation(op, args, get_result_type(op, ty))
}

/// A stack operation of an expression in postfix order.
#[derive(Clone, Debug)]
enum Token {
    Variable(u32, Type),
    Constant(Const),
    Operation(Op),
}

/// Parses a postfix expression. Numbers and the variables `x`, `y`, `z` and `v0`, `v1`, ... have
/// type `ty`. `p` and `q` are booleans, and `pointer` is a pointer.
fn parse_postfix(text: &str, ty: Type) -> Vec<Token> {
    let parse_word = |word: &str| {
        let matches_word = |op: &&Op| op.describe().symbol == word || op.name() == word;
        if let Some(&op) = Op::WITHOUT_IMMEDIATES.iter().find(matches_word) {
            return Token::Operation(op);
        }
        match (word, ty) {
            ("x" | "y" | "z", _) => Token::Variable(u32::from(word.as_bytes()[0] - b'x'), ty),
            ("p" | "q", _) => Token::Variable(u32::from(word == "q"), Type::Bool),
            ("pointer", _) => Token::Variable(0, ty.pointer().unwrap()),
            ("true" | "false", _) => Token::Constant(Const::Bool(word == "true")),
            _ if word.starts_with('v') => Token::Variable(word[1..].parse().unwrap(), ty),
            (_, Type::F64) => Token::Constant(Const::float(word.parse().unwrap())),
            (_, Type::Char) => Token::Constant(Const::Char(word.parse().unwrap())),
            ("min", _) => Token::Constant(Const::integer(ty, i64::MIN)),
            ("max", _) => Token::Constant(Const::integer(ty, i64::MAX)),
            _ => Token::Constant(Const::integer(ty, word.parse().unwrap())),
        }
    };
    text.split_whitespace().map(parse_word).collect()
}

/// Evaluates `tokens` bottom-up. `visit` receives each token with the results for its operands.
fn fold_postfix<T>(tokens: &[Token], mut visit: impl FnMut(&Token, Vec<T>) -> T) -> T {
    let mut stack = Vec::new();
    for token in tokens {
        let arity = match token {
            Token::Operation(Op::Not) => 1,
            Token::Operation(_) => 2,
            _ => 0,
        };
        let operands = stack.split_off(stack.len() - arity);
        stack.push(visit(token, operands));
    }
    assert_eq!(stack.len(), 1, "{tokens:?}");
    stack.remove(0)
}

/// The constructor of the term for an operation.
type Rewriter = fn(&mut Terms, Op, &[Term]) -> Term;

fn build_term(terms: &mut Terms, tokens: &[Token], rewrite: Rewriter) -> Term {
    fold_postfix(tokens, |token, operands| match token {
        Token::Variable(index, ty) => terms.make_symbol(1, *index, Sort::Value(*ty)),
        Token::Constant(constant) => terms.make_constant(constant.clone()),
        Token::Operation(op) => rewrite(terms, *op, &operands),
    })
}

fn parse_term(terms: &mut Terms, text: &str, ty: Type) -> Term {
    build_term(terms, &parse_postfix(text, ty), apply_op)
}
