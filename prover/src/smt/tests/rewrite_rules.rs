//! Checks the rewrite rules with z3: the normalised term of an expression must equal the
//! [reference semantics](super::reference) of the expression, for all values of its variables.

use fastrand::Rng;
use imp_ir::{Const, Op, Type};

use super::reference::{FLOAT_SORT, format_constant, format_operation};
use super::{
    I64_ENCODINGS, Rewriter, Token, apply_op, build_term, check_script, fold_postfix,
    get_result_type, parse_postfix, start_solver,
};
use crate::smt::SmtSolver;
use crate::smt::encoding::{Encoder, I64Encoding};
use crate::smt::process::Answer;
use crate::symbolic::{Operator, Sort, Term, TermData, Terms};

const INTEGER_TYPES: [Type; 2] = [Type::Int, Type::I64];
const ARITHMETIC: [&str; 5] = ["+", "-", "*", "/", "%"];
const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
const CONSTANTS: [&str; 6] = ["0", "1", "-1", "2", "min", "max"];

/// Compound expressions that trigger each rule for integers, or just miss its precondition.
#[rustfmt::skip]
const INTEGER_EXPRESSIONS: [&str; 42] = [
    // Like monomials, distribution, commutativity, and coefficients that wrap.
    "x y + x -", "x 3 * x 5 * +", "x y + 3 *", "x 1 + y 2 - *", "x y * y x * -", "x y * z * x *",
    "x y + x y - *", "x max * x max * +", "x min * 2 *", "x max + max +",
    // Exact division.
    "x 4 * 8 + 2 /", "x 4 * 6 + -2 /", "x 4 * 1 + 2 /", "x 4 * y 3 * + 2 /", "x y + -1 %",
    "x min * 1 + -1 /", "7 -2 /", "-7 2 %", "min -1 /",
    // Nested quotients, with divisors that are negative or whose product wraps.
    "x 2 / 3 /", "x 4 / 2 / 5 /", "x -2 / 3 /", "x 2 / -3 /", "x -2 / -3 /",
    "x 2 / 4611686018427387903 /", "x 2 / 4611686018427387904 /", "x max / max /",
    // Comparisons whose sides differ by a constant, or have a negative leading coefficient.
    "x 1 + x ==", "x min + x min - ==", "0 x - y ==", "x 2 * y 2 * ==", "x 1 + x <", "x x 1 + <",
    "0 x - y <", "y x 2 * <", "3 x y + <", "max 1 - x <", "x min 1 + <", "x 1 + y 1 + <=",
    // Negations and contradictions of comparisons.
    "x y < not", "x y < x y >= &", "x y < y x < ==",
];

/// Decides whether `rewrite` preserves the value of `tokens` wherever no divisor is zero.
fn check_in_encoding(
    solver: &SmtSolver,
    tokens: &[Token],
    rewrite: Rewriter,
    encoding: I64Encoding,
) -> Answer {
    let mut terms = Terms::new();
    let normalised = build_term(&mut terms, tokens, rewrite);
    let variables = tokens.iter().filter(|token| matches!(token, Token::Variable(..)));
    let variables: Vec<Term> = variables
        .map(|token| build_term(&mut terms, std::slice::from_ref(token), rewrite))
        .collect();
    let mut variables = variables.into_iter();

    let mut encoder = Encoder::new(&terms, encoding);
    let (expected, _) = fold_postfix(tokens, |token, operands: Vec<(String, Type)>| match token {
        Token::Constant(constant) => (format_constant(constant, encoding), constant.ty()),
        Token::Variable(_, ty) => {
            (format_term(&mut encoder, &terms, variables.next().unwrap(), encoding), *ty)
        }
        Token::Operation(op) => {
            let (operands, types): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
            if let Op::Div | Op::Rem = op {
                let zero = format_constant(&Const::zero(types[0]), encoding);
                encoder.assert(&format!("(distinct {} {zero})", operands[1]));
            }
            (format_operation(*op, &operands, types[0], encoding), get_result_type(*op, types[0]))
        }
    });
    let actual = format_term(&mut encoder, &terms, normalised, encoding);
    encoder.assert(&format!("(distinct {actual} {expected})"));
    let floats = format!("(declare-const float0 {FLOAT_SORT})(declare-const float1 {FLOAT_SORT})");
    check_script(solver, &encoder.finish().replacen('\n', &floats, 1))
}

/// Encodes `term`. Floats and pointers, which `encoder` does not interpret, get their reference
/// semantics.
fn format_term(encoder: &mut Encoder, terms: &Terms, term: Term, encoding: I64Encoding) -> String {
    match (terms.data(term), terms.sort(term)) {
        (TermData::Const(constant), Sort::Value(Type::F64)) => format_constant(constant, encoding),
        (TermData::Symbol { index, .. }, Sort::Value(Type::F64)) => format!("float{index}"),
        (TermData::Symbol { .. }, Sort::Value(Type::Ptr(_))) => {
            format_constant(&Const::I64(4096), encoding)
        }
        (TermData::Apply(Operator::Pure(op), args), Sort::Value(ty)) => {
            let operands: Vec<_> =
                args.iter().map(|&arg| format_term(encoder, terms, arg, encoding)).collect();
            format_operation(*op, &operands, ty, encoding)
        }
        _ => encoder.encode_term(term),
    }
}

/// Returns `Unsat` if `rewrite` preserves the value of the expression `text`, and `Sat` if not.
fn check_expression(solver: &SmtSolver, text: &str, ty: Type, rewrite: Rewriter) -> Answer {
    let tokens = parse_postfix(text, ty);
    let encodings = I64_ENCODINGS.into_iter().rev().take(if ty == Type::I64 { 2 } else { 1 });
    let mut answers =
        encodings.map(|encoding| check_in_encoding(solver, &tokens, rewrite, encoding));
    answers.find(|answer| *answer != Answer::Unknown).unwrap_or(Answer::Unknown)
}

#[track_caller]
fn assert_preserved(solver: &SmtSolver, text: &str, ty: Type) {
    assert_eq!(check_expression(solver, text, ty, apply_op), Answer::Unsat, "{text} in {ty:?}");
}

/// Returns each of `operators` on each pair of `operands`.
fn enumerate_expressions(operands: &[&str], operators: &[&str]) -> Vec<String> {
    let pairs = operands.iter().flat_map(|a| operands.iter().map(move |b| (a, b)));
    pairs.flat_map(|(a, b)| operators.iter().map(move |op| format!("{a} {b} {op}"))).collect()
}

fn generate_expression(rng: &mut Rng, depth: usize) -> String {
    let mut choose = |words: &[&'static str]| words[rng.usize(..words.len())];
    let (operator, constant) = (choose(&ARITHMETIC), choose(&["-3", "-1", "2", "4", "min", "max"]));
    if depth == 0 {
        return choose(&["x", "y", "z", constant]).to_owned();
    }
    let left = generate_expression(rng, depth - 1);
    let is_linear = matches!(operator, "+" | "-");
    if is_linear || rng.u8(..4) == 0 {
        let right_depth = rng.usize(..depth);
        return format!("{left} {} {operator}", generate_expression(rng, right_depth));
    }
    format!("{left} {constant} {operator}")
}

#[test]
fn integer_rules_preserve_values() {
    let Some(solver) = start_solver("z3", "") else { return };
    let operands = [["x", "y"].as_slice(), &CONSTANTS].concat();
    let mut expressions =
        enumerate_expressions(&operands, &[&ARITHMETIC[..], &COMPARISONS].concat());
    expressions.extend(INTEGER_EXPRESSIONS.map(String::from));
    for ty in INTEGER_TYPES {
        expressions.iter().for_each(|text| assert_preserved(&solver, text, ty));
    }
}

#[test]
fn terms_beyond_the_size_limits_preserve_values() {
    let Some(solver) = start_solver("z3", "") else { return };
    let sum = |count| (1..count).fold("v0".to_owned(), |sum, index| format!("{sum} v{index} +"));
    let long_sum = format!("{} v0 -", sum(140));
    let wide_product = format!("{0} {0} 1 + *", sum(9));
    let high_power = format!("x{} 2 *", " x *".repeat(14));
    for text in [long_sum, wide_product, high_power] {
        INTEGER_TYPES.iter().for_each(|&ty| assert_preserved(&solver, &text, ty));
    }
}

#[test]
fn boolean_character_float_and_pointer_rules_preserve_values() {
    let Some(solver) = start_solver("z3", "rlimit=50000000") else { return };
    let booleans = ["p", "q", "p not", "p not not", "true not", "false not", "p q &"];
    let float_operators = ["+.", "-.", "*.", "==.", "<.", "<=.", ">.", ">=."];
    let mut floats = enumerate_expressions(&["x", "y", "2.0", "-0.0"], &float_operators);
    // The first operand has the higher id, so that the rules swap the operands.
    floats.extend(["x y -. x +.", "x y -. x *.", "x y -. x ==.", "x 2.0 /."].map(String::from));
    let offsets = ["x", "0", "0 x -", "max"];
    let pointers =
        offsets.iter().flat_map(|a| offsets.map(|b| format!("pointer {a} ptradd {b} ptradd")));
    for (ty, expressions) in [
        (Type::Bool, enumerate_expressions(&booleans, &["&", "|", "==", "!="])),
        (Type::Char, enumerate_expressions(&["x", "y", "a", "b"], &COMPARISONS)),
        (Type::F64, floats),
        (Type::I64, pointers.collect()),
    ] {
        expressions.iter().for_each(|text| assert_preserved(&solver, text, ty));
    }
}

#[test]
fn rules_preserve_values_of_random_expressions() {
    const EXPRESSION_COUNT: usize = 200;
    let Some(solver) = start_solver("z3", "") else { return };
    let mut proved_count = 0;
    for seed in 0..EXPRESSION_COUNT {
        let mut rng = Rng::with_seed(seed as u64);
        let mut text = generate_expression(&mut rng, 2 + seed % 3 / 2);
        if rng.bool() {
            let comparison = rng.choice(COMPARISONS).unwrap();
            text += &format!(" {} {comparison}", generate_expression(&mut rng, 1));
        }
        let ty = INTEGER_TYPES[seed % 2];
        let answer = check_expression(&solver, &text, ty, apply_op);
        assert_ne!(answer, Answer::Sat, "{text} in {ty:?}");
        proved_count += usize::from(answer == Answer::Unsat);
    }
    assert!(proved_count >= EXPRESSION_COUNT * 4 / 5, "only {proved_count} were decided");
}

#[test]
fn wrong_rules_are_refuted() {
    let Some(solver) = start_solver("z3", "") else { return };
    // `a < b` becomes `a - b < 0`, which is wrong where the difference wraps.
    let subtract_sides: Rewriter = |terms, op, args| {
        let difference = apply_op(terms, Op::Sub, args);
        let zero = terms.make_integer(0, terms.sort(difference));
        apply_op(terms, op, &[difference, zero])
    };
    assert_eq!(check_expression(&solver, "x y <", Type::Int, subtract_sides), Answer::Unsat);
    let swap_operands: Rewriter = |terms, op, args| apply_op(terms, op, &[args[1], args[0]]);
    let drop_right_operand: Rewriter = |_, _, args| args[0];
    for (text, ty, rewrite) in [
        ("x y <", Type::I64, subtract_sides),
        ("x 2 /", Type::Int, swap_operands),
        ("x y <=.", Type::F64, swap_operands),
        ("x 2 * 2 /", Type::I64, drop_right_operand),
        ("x 0.0 +.", Type::F64, drop_right_operand),
        ("p q &", Type::Bool, drop_right_operand),
        ("pointer x ptradd", Type::I64, drop_right_operand),
    ] {
        assert_eq!(check_expression(&solver, text, ty, rewrite), Answer::Sat, "{text} in {ty:?}");
    }
}
