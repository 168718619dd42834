//! Checks the encoding of terms against [`imp_ir::arith`], and that it assumes nothing else.

use imp_ir::{Const, IBig, Op, Type, arith};

use super::{I64_ENCODINGS, apply_op, check_script, parse_term, start_solvers};
use crate::smt::SmtSolver;
use crate::smt::encoding::{I64Encoding, encode_query};
use crate::smt::process::Answer;
use crate::symbolic::{Literal, Sort, Term, Terms};

const COMPARISONS: [Op; 6] = [Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge];

fn list_boundary_values(ty: Type) -> Vec<Const> {
    let words = [i64::MIN, i64::MIN + 1, -7, -1, 0, 1, 2, 7, 1 << 32, i64::MAX];
    match ty {
        Type::Bool => vec![Const::Bool(false), Const::Bool(true)],
        Type::Char => ['\0', 'a', '\u{e000}', char::MAX].map(Const::Char).into(),
        Type::I64 => words.map(Const::I64).into(),
        _ => {
            let large = [1i128 << 64, -(1 << 126)].map(IBig::from);
            words.map(IBig::from).into_iter().chain(large).map(Const::Int).collect()
        }
    }
}

#[track_caller]
fn assert_answer(solver: &SmtSolver, terms: &Terms, literals: &[Literal], expected: &Answer) {
    for encoding in I64_ENCODINGS {
        let script = encode_query(terms, literals, encoding);
        assert_eq!(check_script(solver, &script), *expected, "{:?}\n{script}", solver.pool);
    }
}

/// Asserts that each of `ops` on `left` and any boundary value can have the result of `arith`, and no
/// other. The operands are symbols with fixed values, so that the rewrite rules do not fold them.
fn assert_operations_agree(solver: &SmtSolver, ops: &[Op], left: &Const) {
    let mut terms = Terms::new();
    let mut literals = Vec::new();
    let mut all_agree = Term::TRUE;
    for right in list_boundary_values(left.ty()) {
        let operands = [left.clone(), right.clone()].map(|value| {
            let symbol = terms.make_symbol(1, literals.len() as u32, Sort::Value(value.ty()));
            let constant = terms.make_constant(value);
            literals.push((terms.make_equal(symbol, constant), true));
            symbol
        });
        for &op in ops {
            let Ok(expected) = arith::evaluate(op, &[left, &right]).unwrap() else { continue };
            let actual = apply_op(&mut terms, op, &operands);
            let expected = terms.make_constant(expected);
            let agrees = terms.make_equal(actual, expected);
            all_agree = terms.make_and(all_agree, agrees);
        }
    }
    for (truth, expected) in [(true, Answer::Sat), (false, Answer::Unsat)] {
        let literals = [&literals[..], &[(all_agree, truth)]].concat();
        assert_answer(solver, &terms, &literals, &expected);
    }
}

#[test]
fn operations_agree_with_arithmetic_on_boundary_values() {
    let integer_ops =
        [[Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem].as_slice(), &COMPARISONS].concat();
    let cases: [(Type, &[Op]); 4] = [
        (Type::Int, &integer_ops),
        (Type::I64, &integer_ops),
        (Type::Char, &COMPARISONS),
        (Type::Bool, &[Op::And, Op::Or, Op::Eq, Op::Ne]),
    ];
    for solver in start_solvers() {
        for (ty, ops) in cases {
            for left in list_boundary_values(ty) {
                assert_operations_agree(&solver, ops, &left);
            }
        }
    }
}

#[test]
fn formulas_are_refuted_only_if_no_run_satisfies_them() {
    let cases = [
        ("x 1 + x <", Type::Int, false),
        ("x 1 + x <", Type::I64, true),
        ("x 0 < y 0 < & x y / 0 < &", Type::Int, false),
        ("x min == y -1 == & x y / 0 < &", Type::I64, true),
        ("x 0 > x 10 / x >= &", Type::I64, false),
        ("x 0 > x 10 / x >= & x 0 / 1 == &", Type::I64, false),
        ("x 2 * 6 == x 3 != &", Type::I64, true),
        ("x y + 0 == x y != &", Type::I64, true),
        ("x y 1 + == x y < &", Type::I64, true),
        ("x y == x y < &", Type::I64, false),
        ("x min + 0 == x 0 >= &", Type::I64, false),
        // A quotient by zero is any function of the dividend.
        ("x 0 / 5 == 0 x - 0 / 7 == &", Type::Int, true),
        ("y 0 == x y / 5 == & 0 x - y / 7 == &", Type::I64, true),
        ("x y == x 0 / y 0 / != &", Type::I64, false),
        ("x y < y z < & z x < &", Type::Char, false),
        ("a x < x c < &", Type::Char, true),
        ("a x < x b < &", Type::Char, false),
        // NaN is not equal to itself, and the two zeros are equal.
        ("x x ==. not", Type::F64, true),
        ("x 0.0 ==. x -0.0 ==. &", Type::F64, true),
    ];
    for solver in start_solvers() {
        for (text, ty, is_satisfiable) in cases {
            let mut terms = Terms::new();
            let formula = parse_term(&mut terms, text, ty);
            assert_eq!(
                solver.is_unsatisfiable(&terms, &[(formula, true)]),
                !is_satisfiable,
                "{text}"
            );
            if is_satisfiable {
                assert_answer(&solver, &terms, &[(formula, true)], &Answer::Sat);
            }
        }
    }
}

#[test]
fn uninterpreted_functions_are_congruent_and_overloaded() {
    let mut terms = Terms::new();
    let mut apply_to_pair = |sort, result_sort| {
        let args = [0, 1].map(|index| terms.make_symbol(1, index, sort));
        let results = args.map(|arg| terms.make_uninterpreted("f", &[arg], result_sort));
        [args, results].map(|[a, b]| terms.make_equal(a, b))
    };
    let sorts = [Sort::INT, Sort::I64, Sort::BOOL, Sort::State, Sort::Value(Type::Any)];
    let equations: Vec<_> = sorts
        .iter()
        .flat_map(|&a| sorts.map(|b| (a, b)))
        .map(|(a, b)| apply_to_pair(a, b))
        .collect();
    // `int` and `i64` share an SMT-LIB sort, but not their functions.
    let [int_result, i64_result] = [Sort::INT, Sort::I64].map(|sort| {
        let zero = terms.make_integer(0, sort);
        terms.make_uninterpreted("f", &[zero], Sort::State)
    });
    let overloads_agree = terms.make_equal(int_result, i64_result);
    for solver in start_solvers() {
        for &[args_equal, results_equal] in &equations {
            let literals = [(args_equal, true), (results_equal, false)];
            assert_answer(&solver, &terms, &literals, &Answer::Unsat);
        }
        let mut literals: Vec<_> = equations.iter().map(|&[_, results]| (results, false)).collect();
        literals.push((overloads_agree, false));
        assert_answer(&solver, &terms, &literals, &Answer::Sat);
    }
}

#[test]
fn constants_are_distinct_and_lengths_are_not_negative() {
    let mut terms = Terms::new();
    // `Equal` is identity, unlike `==.`.
    let float = terms.make_symbol(1, 0, Sort::Value(Type::F64));
    let [is_zero, is_negative_zero] = [0.0, -0.0].map(|value| {
        let constant = terms.make_constant(Const::float(value));
        terms.make_equal(float, constant)
    });
    let array = terms.make_symbol(1, 0, Sort::Value(Type::Int.array().unwrap()));
    let length = terms.make_operation(Op::Length, &[array], Type::Int);
    let [is_negative, is_empty] = [0, 1].map(|bound| {
        let bound = terms.make_integer(bound, Sort::INT);
        terms.make_less(length, bound)
    });
    for solver in start_solvers() {
        assert!(solver.is_unsatisfiable(&terms, &[(is_zero, true), (is_negative_zero, true)]));
        assert!(solver.is_unsatisfiable(&terms, &[(is_negative, true)]));
        assert_answer(&solver, &terms, &[(is_zero, true), (is_empty, true)], &Answer::Sat);
    }
}

#[test]
fn script_is_linear_in_a_deep_dag_and_contains_no_names() {
    const DEPTH: usize = 100_000;
    let mut terms = Terms::new();
    let mut term = terms.make_symbol(1, 0, Sort::BOOL);
    for _ in 0..DEPTH {
        term = terms.make_uninterpreted("name) (assert false", &[term, term], Sort::BOOL);
    }
    let script = encode_query(&terms, &[(term, true)], I64Encoding::Modular);
    assert!(script.len() < 60 * DEPTH);
    assert!(!script.contains("name"));
}

#[test]
fn ill_sorted_terms_are_never_refuted() {
    let mut terms = Terms::new();
    let [a, b] = [Sort::INT, Sort::I64].map(|sort| terms.make_symbol(1, 0, sort));
    for solver in start_solvers() {
        assert!(solver.is_unsatisfiable(&Terms::new(), &[(Term::FALSE, true)]));
        terms.make_sum(a, 1, b);
        assert!(!solver.is_unsatisfiable(&terms, &[(Term::FALSE, true)]));
    }
}
