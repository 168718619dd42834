//! Checks the solver and its lemmas against evaluation.

use fastrand::Rng;
use imp_ir::{Const, Op, Type};

use super::{Model, OWNER, SOLVER_OPS, TermGenerator, create_generator, implies, with_solver};
use crate::symbolic::{Facts, Sort, Term, Terms};

/// The number of values that each symbol has where all models are enumerated.
const WINDOW_SIZE: i64 = 5;

#[test]
fn lemmas_are_valid() {
    let mut lemma_count = 0;
    for seed in (0..600).filter(|seed| seed % 3 != 0) {
        let (mut generator, ops) = create_generator(seed);
        let mut models: Vec<_> = (0..8).map(|_| Model::new(&mut generator.rng)).collect();
        let ty = generator.types[0];
        for _ in 0..12 {
            generator.generate_operation(ops);
            let [a, b, c] = [(); 3].map(|()| generator.choose_term(ty));
            let terms = &mut generator.terms;
            let [first, second, product] = [(Op::Div, a, b), (Op::Div, c, b), (Op::Mul, a, b)]
                .map(|(op, left, right)| terms.make_operation(op, &[left, right], ty));
            let lemmas = [
                terms.make_definition_lemma(first),
                terms.make_definition_lemma(product),
                terms.make_product_lemma(a, b),
                terms.make_congruence_lemma(first, second),
            ];
            for lemma in lemmas.into_iter().filter(|&lemma| lemma != Term::TRUE) {
                lemma_count += 1;
                assert!(
                    models.iter_mut().all(|it| it.evaluate(terms, lemma) == Const::Bool(true)),
                    "seed {seed}"
                );
            }
        }
    }
    assert!(lemma_count > 5_000, "{lemma_count}");
}

/// Restricts the two integer symbols of `generator` to small windows, and returns all their models.
fn enumerate_models(generator: &mut TermGenerator, facts: &mut Facts) -> Vec<Model> {
    let ty = generator.types[0];
    let starts = [i64::MIN, -WINDOW_SIZE / 2, 0, (1 << 62) - 2, i64::MAX - WINDOW_SIZE + 1];
    let windows =
        [0, 1].map(|index| (generator.symbols[index], starts[generator.rng.usize(..starts.len())]));
    for (symbol, start) in windows {
        for (op, bound) in [(Op::Ge, start), (Op::Le, start + (WINDOW_SIZE - 1))] {
            let bound = generator.terms.make_integer(bound, Sort::Value(ty));
            let formula = generator.terms.make_operation(op, &[symbol, bound], Type::Bool);
            facts.assume(&generator.terms, formula, true);
        }
    }
    let create_model = |index: i64| {
        let mut model = Model::new(&mut Rng::with_seed(index as u64));
        for ((symbol, start), offset) in
            windows.into_iter().zip([index / WINDOW_SIZE, index % WINDOW_SIZE])
        {
            model.symbols.insert(symbol, Const::integer(ty, start + offset));
        }
        model
    };
    (0..WINDOW_SIZE * WINDOW_SIZE).map(create_model).collect()
}

#[test]
fn solver_agrees_with_enumeration() {
    let (mut valid_count, mut proved_count) = (0, 0);
    for seed in 0..400 {
        let mut generator = TermGenerator::new(seed, &[[Type::Int, Type::I64][seed as usize % 2]]);
        let mut facts = Facts::default();
        let mut models = enumerate_models(&mut generator, &mut facts);
        for _ in 0..16 {
            let (_, _, term) = generator.generate_operation(&SOLVER_OPS);
            let terms = &mut generator.terms;
            let Const::Bool(truth) = models[0].evaluate(terms, term) else { continue };
            let model_count = models.len();
            models.retain_mut(|model| model.evaluate(terms, term) == Const::Bool(truth));
            let is_valid = models.len() == model_count;
            let is_proved = implies(terms, &facts, term, truth);
            assert!(is_valid || !is_proved, "seed {seed}");
            assert!(!implies(terms, &facts, term, !truth), "seed {seed}");
            valid_count += usize::from(is_valid);
            proved_count += usize::from(is_proved);
            facts.assume(terms, term, truth);
        }
    }
    assert!(
        valid_count > 1_000 && 10 * proved_count > 8 * valid_count,
        "{proved_count} of {valid_count}"
    );
}

#[test]
fn solver_conclusions_hold_in_a_model_of_the_facts() {
    let (mut implied_count, mut equal_count) = (0, 0);
    for seed in 0..300 {
        let (mut generator, ops) = create_generator(seed);
        let mut model = Model::new(&mut generator.rng);
        let mut facts = Facts::default();
        for _ in 0..24 {
            let (_, _, term) = generator.generate_operation(ops);
            let value = model.evaluate(&generator.terms, term);
            let other = generator.choose_term(value.ty());
            let terms = &mut generator.terms;
            if with_solver(terms, |solver| solver.implies_equal(&facts, term, other)) {
                assert_eq!(model.evaluate(terms, other), value, "seed {seed}");
                equal_count += usize::from(term != other);
            }
            if let Const::Bool(truth) = value {
                assert!(!implies(terms, &facts, term, !truth), "seed {seed}");
                let is_new = facts.look_up(terms, term).is_none();
                implied_count += usize::from(is_new && implies(terms, &facts, term, truth));
                facts.assume(terms, term, truth);
            }
        }
    }
    assert!(implied_count > 250 && equal_count > 150, "{implied_count}, {equal_count}");
}

#[test]
fn solver_uses_an_i64_sum_only_if_it_cannot_wrap() {
    let mut terms = Terms::new();
    let [x, n] = [0, 1].map(|index| terms.make_symbol(OWNER, index, Sort::I64));
    let one = terms.make_integer(1, Sort::I64);
    let successor = terms.make_sum(x, 1, one);
    let (increases, is_bounded) = (terms.make_less(x, successor), terms.make_less(x, n));
    let mut facts = Facts::default();
    assert!(!implies(&mut terms, &facts, increases, true));
    facts.assume(&terms, is_bounded, true);
    assert!(implies(&mut terms, &facts, increases, true));
}

#[test]
fn solver_allows_i64_equations_to_hold_by_wrapping() {
    let mut terms = Terms::new();
    let x = terms.make_symbol(OWNER, 0, Sort::I64);
    let zero = terms.make_integer(0, Sort::I64);
    let multiple = terms.make_sum(zero, 4, x);
    let (premise, conclusion) = (terms.make_equal(multiple, zero), terms.make_equal(x, zero));
    let mut facts = Facts::default();
    facts.assume(&terms, premise, true);
    assert!(!implies(&mut terms, &facts, conclusion, true));
}

#[test]
fn solver_gives_a_remainder_the_sign_of_its_dividend() {
    for ty in [Type::Int, Type::I64] {
        let mut terms = Terms::new();
        let x = terms.make_symbol(OWNER, 0, Sort::Value(ty));
        let [zero, three] = [0, 3].map(|value| terms.make_integer(value, Sort::Value(ty)));
        let remainder = terms.make_operation(Op::Rem, &[x, three], ty);
        let [premise, conclusion] = [x, remainder].map(|term| terms.make_less(term, zero));
        let mut facts = Facts::default();
        assert!(!implies(&mut terms, &facts, conclusion, false), "{ty}");
        facts.assume(&terms, premise, false);
        assert!(implies(&mut terms, &facts, conclusion, false), "{ty}");
    }
}

#[test]
fn solver_accepts_the_minimum_i128_coefficient() {
    let mut terms = Terms::new();
    let [x, y] = [0, 1].map(|index| terms.make_symbol(OWNER, index, Sort::INT));
    let zero = terms.make_integer(0, Sort::INT);
    let sum = terms.make_sum(x, i128::MIN, y);
    let mut facts = Facts::default();
    for (a, b) in [(sum, zero), (y, zero), (zero, x)] {
        let formula = terms.make_less(a, b);
        facts.assume(&terms, formula, false);
    }
    let formula = terms.make_less(x, y);
    assert!(!implies(&mut terms, &facts, formula, true));
    let formula = terms.make_equal(x, zero);
    assert!(!implies(&mut terms, &facts, formula, false));
}
