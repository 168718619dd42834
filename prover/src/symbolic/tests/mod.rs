//! Checks the rewrite rules and the solver against [`imp_ir::arith`], by evaluating random terms
//! under random assignments that favour boundary values.

mod solver;

use cranelift_entity::EntityRef;
use fastrand::Rng;
use imp_ir::{Const, IBig, Op, Type, arith};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Facts, Operator, Solver, Sort, Term, TermData, Terms};

const TYPES: [Type; 5] = [Type::Int, Type::I64, Type::Bool, Type::F64, Type::Char];

/// The owner of the symbols, and their number for each type.
const OWNER: u32 = 1;
const SYMBOL_COUNT: u32 = 2;

/// The operations on one integer type that the solver interprets. Sums are the most frequent.
#[rustfmt::skip]
const SOLVER_OPS: [Op; 16] = {
    use Op::*;
    [Add, Add, Sub, Sub, Mul, Div, Rem, Eq, Ne, Lt, Le, Gt, Ge, Not, And, Or]
};

fn generate_constant(rng: &mut Rng, ty: Type) -> Const {
    const INTEGERS: [i128; 6] = [1 << 31, 1 << 32, 1 << 62, 1 << 63, 1 << 64, 1 << 126];
    const FLOATS: [f64; 7] = [0.0, 1.0, 2.0, 0.1, 5e-324, f64::MAX, f64::INFINITY];
    const NANS: [u64; 3] = [0x7ff8 << 48, 0xfff8 << 48, (0x7ff0 << 48) + 1];
    let magnitude = if rng.u8(..3) == 0 { INTEGERS[rng.usize(..INTEGERS.len())] } else { 0 };
    let integer = if rng.bool() { magnitude } else { -magnitude } + rng.i128(-2..=2);
    match ty {
        Type::Int => Const::Int(integer.into()),
        Type::I64 => Const::I64(integer as i64),
        Type::Bool => Const::Bool(rng.bool()),
        Type::Char => Const::Char(['\0', 'a', 'b', char::MAX][rng.usize(..4)]),
        _ if rng.u8(..5) == 0 => Const::F64(NANS[rng.usize(..NANS.len())]),
        _ => Const::F64(FLOATS[rng.usize(..FLOATS.len())].to_bits() | rng.u64(..2) << 63),
    }
}

/// An assignment of the symbols, extended to the terms of a table in id order.
struct Model {
    /// Chooses the value of each symbol that is not in `symbols`.
    rng: Rng,
    symbols: FxHashMap<Term, Const>,
    values: Vec<Const>,
}

impl Model {
    fn new(rng: &mut Rng) -> Model {
        Model { rng: rng.fork(), symbols: FxHashMap::default(), values: Vec::new() }
    }

    fn evaluate(&mut self, terms: &Terms, term: Term) -> Const {
        while self.values.len() <= term.index() {
            let value = self.evaluate_next(terms, Term::new(self.values.len()));
            self.values.push(value);
        }
        self.values[term.index()].clone()
    }

    fn evaluate_next(&mut self, terms: &Terms, term: Term) -> Const {
        let ty = terms.sort(term).as_type().expect("the term is a value");
        // The value of an operation that traps is unspecified.
        let apply = |op, args: &[&Const]| {
            arith::evaluate(op, args).expect("the term is well sorted").unwrap_or(Const::zero(ty))
        };
        let to_constant = |value: &IBig| match ty {
            Type::I64 => Const::I64(value.try_into().expect("a coefficient is reduced")),
            _ => Const::Int(value.clone()),
        };
        match terms.data(term) {
            TermData::Const(constant) => constant.clone(),
            TermData::Symbol { .. } => self
                .symbols
                .entry(term)
                .or_insert_with(|| generate_constant(&mut self.rng, ty))
                .clone(),
            TermData::Sum { constant, summands } => {
                summands.iter().fold(to_constant(constant), |sum, (term, coefficient)| {
                    let factors = [&self.values[term.index()], &to_constant(coefficient)];
                    apply(Op::Add, &[&sum, &apply(Op::Mul, &factors)])
                })
            }
            TermData::Apply(operator, args) => {
                let args: Vec<&Const> = args.iter().map(|arg| &self.values[arg.index()]).collect();
                match *operator {
                    Operator::Product => {
                        args.iter().fold(Const::integer(ty, 1), |a, b| apply(Op::Mul, &[&a, b]))
                    }
                    Operator::Opaque => args[0].clone(),
                    Operator::Quotient => apply(Op::Div, &args),
                    Operator::Less => apply(Op::Lt, &args),
                    Operator::Equal => apply(Op::Eq, &args),
                    Operator::Not => apply(Op::Not, &args),
                    Operator::And => apply(Op::And, &args),
                    Operator::Pure(op) => apply(op, &args),
                    Operator::Maximum | Operator::Uninterpreted(_) | Operator::Named(_) => {
                        unreachable!()
                    }
                }
            }
        }
    }
}

/// Builds random terms, each from earlier ones.
struct TermGenerator {
    rng: Rng,
    terms: Terms,
    types: Vec<Type>,
    symbols: Vec<Term>,
    pool: Vec<Term>,
}

impl TermGenerator {
    fn new(seed: u64, types: &[Type]) -> TermGenerator {
        let mut terms = Terms::new();
        let mut symbols = Vec::new();
        for &ty in types {
            symbols
                .extend((0..SYMBOL_COUNT).map(|it| terms.make_symbol(OWNER, it, Sort::Value(ty))));
        }
        let (rng, pool) = (Rng::with_seed(seed), symbols.clone());
        TermGenerator { rng, terms, types: types.to_vec(), symbols, pool }
    }

    fn choose_term(&mut self, ty: Type) -> Term {
        if self.rng.u8(..4) == 0 {
            return self.terms.make_constant(generate_constant(&mut self.rng, ty));
        }
        let has_type = |term: &Term| self.terms.sort(*term) == Sort::Value(ty);
        let candidates: Vec<Term> = self.pool.iter().copied().filter(has_type).collect();
        self.rng.choice(candidates).expect("each type has a symbol")
    }

    /// Applies one of `ops` that is arithmetic, and returns it with its operands and its result.
    fn generate_operation(&mut self, ops: &[Op]) -> (Op, Vec<Term>, Term) {
        loop {
            let op = ops[self.rng.usize(..ops.len())];
            let ty = self.types[self.rng.usize(..self.types.len())];
            let arity = self.rng.usize(1..=2);
            let one = if ty.is_integer() { Const::integer(ty, 1) } else { Const::zero(ty) };
            let sample = arith::evaluate(op, &vec![&one; arity]).filter(|_| op != Op::Copy);
            if let Some(Ok(sample)) = sample {
                let args: Vec<Term> = (0..arity).map(|_| self.choose_term(ty)).collect();
                let result = self.terms.make_operation(op, &args, sample.ty());
                self.pool.push(result);
                return (op, args, result);
            }
        }
    }
}

/// Calls `query` with a new solver for `terms`.
fn with_solver<T>(terms: &mut Terms, query: impl FnOnce(&mut Solver) -> T) -> T {
    let mut solver = Solver::new(None);
    std::mem::swap(&mut solver.terms, terms);
    let result = query(&mut solver);
    *terms = solver.terms;
    result
}

fn implies(terms: &mut Terms, facts: &Facts, formula: Term, truth: bool) -> bool {
    with_solver(terms, |solver| solver.implies(facts, formula, truth))
}

/// Returns a generator for all types and operations, or for one integer type and the solver's.
fn create_generator(seed: u64) -> (TermGenerator, &'static [Op]) {
    match seed % 3 {
        0 => (TermGenerator::new(seed, &TYPES), &Op::WITHOUT_IMMEDIATES),
        1 => (TermGenerator::new(seed, &[Type::Int, Type::Bool]), &SOLVER_OPS),
        _ => (TermGenerator::new(seed, &[Type::I64, Type::Bool]), &SOLVER_OPS),
    }
}

#[test]
fn rewrite_rules_agree_with_arithmetic() {
    let mut checked_ops = FxHashSet::default();
    for seed in 0..450 {
        let (mut generator, ops) = create_generator(seed);
        let mut models: Vec<_> = (0..6).map(|_| Model::new(&mut generator.rng)).collect();
        for _ in 0..40 {
            let (op, args, result) = generator.generate_operation(ops);
            let terms = &generator.terms;
            for model in &mut models {
                let values: Vec<_> = args.iter().map(|&arg| model.evaluate(terms, arg)).collect();
                if let Some(Ok(expected)) = arith::evaluate(op, &Vec::from_iter(&values)) {
                    assert_eq!(model.evaluate(terms, result), expected, "{seed}: {op:?}{values:?}");
                    checked_ops.insert(op);
                }
            }
        }
        assert!(generator.terms.is_well_sorted(), "seed {seed}");
    }
    assert_eq!(checked_ops.len(), 27, "{checked_ops:?}");
}

#[test]
fn substitution_commutes_with_evaluation() {
    for seed in 0..300 {
        let (mut generator, ops) = create_generator(seed);
        for _ in 0..25 {
            generator.generate_operation(ops);
        }
        let mut outer = Model::new(&mut generator.rng);
        let mut inner = Model::new(&mut generator.rng);
        let mut bindings = FxHashMap::default();
        for symbol in generator.symbols.clone() {
            let value = generator.choose_term(generator.terms.sort(symbol).as_type().unwrap());
            bindings.insert(symbol, value);
            inner.symbols.insert(symbol, outer.evaluate(&generator.terms, value));
        }
        let TermGenerator { terms, pool, .. } = &mut generator;
        for &term in &*pool {
            let instance = terms.substitute(term, OWNER, &mut bindings).unwrap();
            assert_eq!(outer.evaluate(terms, instance), inner.evaluate(terms, term), "seed {seed}");
        }
    }
}

#[test]
fn long_sums_stay_bounded_and_keep_their_value() {
    let mut terms = Terms::new();
    let mut model = Model::new(&mut Rng::with_seed(0));
    let mut bindings = FxHashMap::default();
    let mut sum = terms.make_integer(0, Sort::I64);
    let mut expected = 0i64;
    for index in 0..400 {
        let symbol = terms.make_symbol(OWNER, index, Sort::I64);
        let value = model.evaluate(&terms, symbol);
        expected = expected.wrapping_add(value.as_i64().unwrap());
        bindings.insert(symbol, terms.make_constant(value));
        sum = terms.make_sum(sum, 1, symbol);
        assert!(terms.to_polynomial(sum).summands.len() <= 128);
    }
    assert_eq!(model.evaluate(&terms, sum), Const::I64(expected));
    let instance = terms.substitute(sum, OWNER, &mut bindings).unwrap();
    assert_eq!(terms.as_constant(instance), Some(&Const::I64(expected)));
}

#[test]
fn pointer_offsets_add_modulo_two_to_the_64() {
    let mut terms = Terms::new();
    let ty = Type::I64.pointer().unwrap();
    let base = terms.make_symbol(OWNER, 0, Sort::Value(ty));
    let mut add_offsets = |offsets: &[i64]| {
        offsets.iter().fold(base, |pointer, &offset| {
            let offset = terms.make_integer(offset, Sort::I64);
            terms.make_operation(Op::PtrAdd, &[pointer, offset], ty)
        })
    };
    assert_eq!(add_offsets(&[3, -3]), base);
    assert_eq!(add_offsets(&[i64::MAX, 1]), add_offsets(&[i64::MIN]));
    assert_ne!(add_offsets(&[1, 2]), add_offsets(&[2]));
}

#[test]
fn repeated_doubling_takes_bounded_memory() {
    let mut terms = Terms::new();
    let mut term = terms.make_integer(IBig::ONE << 100_000, Sort::INT);
    for _ in 0..10_000 {
        term = terms.make_sum(term, 1, term);
    }
    assert!(terms.integer_word_count() < 5_000_000, "{}", terms.integer_word_count());
    let zero = terms.make_integer(0, Sort::INT);
    let is_positive = terms.make_less(zero, term);
    assert!(!implies(&mut terms, &Facts::default(), is_positive, false));
}
