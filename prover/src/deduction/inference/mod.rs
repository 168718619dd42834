//! Guesses loop invariants from executions (Nguyen, Kapur, Weimer and Forrest, "Using Dynamic Analysis
//! to Discover Polynomial and Array Invariants", 2012). Nothing here is trusted: the executor keeps
//! only the candidates that it proves inductive.

mod equations;
mod repair;
mod samples;

use imp_ir::{Const, Function, IBig, Op, Operand, Var};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::equations::guess_equations;
use self::samples::{Samples, Sampling};
use super::execute::Goal;
use super::invariant::{Invariant, InvariantTable, Relation};
use super::polynomial::{Polynomial, compute_gcd};
use super::structure::ProgramStructure;

/// Maximum degree of an equation. It is otherwise one more than that of the program's comparisons.
const MAX_DEGREE: usize = 6;

/// Maximum number of summands of a polynomial that is taken from the program.
const MAX_SUMMANDS: usize = 32;

/// Maximum number of inequalities of one loop, and of congruences.
const MAX_CANDIDATES_PER_KIND: usize = 10;

/// Maximum number of loops that get candidates.
const MAX_LOOPS: usize = 24;

const MAX_MODULUS: i128 = 1 << 16;

/// With fewer samples than this, the equations of a loop may not all be found.
const MIN_REPRESENTATIVE_SAMPLES: usize = 200;

type Polynomials = IndexSet<Polynomial, FxBuildHasher>;

/// The difference of the operands of each integer comparison of a function, over the indices of its
/// variables.
#[derive(Default)]
struct Comparisons {
    equations: Polynomials,
    inequalities: Polynomials,
}

pub(super) struct Inference {
    pub candidates: InvariantTable,
    /// The goals that a sampled execution violates.
    pub violated_goals: FxHashSet<Goal>,
}

/// Returns candidate invariants, unless executions violate all of `goals`.
pub(super) fn infer_candidates(program: &ProgramStructure, goals: &[Goal]) -> Inference {
    let Sampling { loops, violated_goals } = Sampling::new(program);
    let mut candidates = InvariantTable::default();
    if goals.iter().all(|goal| violated_goals.contains(goal)) {
        return Inference { candidates, violated_goals };
    }
    let comparisons: Vec<_> = program.module.funcs.values().map(collect_comparisons).collect();
    let degree = comparisons
        .iter()
        .flat_map(|it| it.equations.iter().chain(&it.inequalities))
        .map(Polynomial::degree)
        .max()
        .unwrap_or(0);
    for ((func, header), samples) in loops.into_iter().take(MAX_LOOPS) {
        let guesses = guess_relations(
            &samples,
            &comparisons[func.as_u32() as usize],
            (degree + 1).min(MAX_DEGREE),
        );
        let variables = &samples.variables;
        let invariants = guesses.into_iter().map(|(polynomial, relation)| Invariant {
            variables: variables.clone(),
            polynomial,
            relation,
        });
        candidates.insert((func, header), invariants.collect());
    }
    Inference { candidates, violated_goals }
}

/// Returns statements that are true of `samples`, whose function has the given `comparisons`.
fn guess_relations(
    samples: &Samples,
    comparisons: &Comparisons,
    max_degree: usize,
) -> Vec<(Polynomial, Relation)> {
    let points: Vec<_> = samples.points.iter().map(Vec::as_slice).collect();
    let mut equations = guess_equations(&points, max_degree);
    equations.retain(|equation| equation.summands().len() <= MAX_SUMMANDS / 2);
    // An equation that the program asserts needs no samples, which strict assumptions make rare.
    let has_variables = |it: &&Polynomial| {
        it.summands().flat_map(|it| it.0.variables()).all(|&var| samples.find_index(var).is_some())
    };
    let stated = comparisons.equations.iter().filter(|it| it.degree() >= 2).filter(has_variables);
    let stated =
        stated.map(|it| it.rename_variables(|var| samples.find_index(var).unwrap_or_default()));
    if points.len() < MIN_REPRESENTATIVE_SAMPLES {
        equations.extend(
            stated
                .filter(|it| points.iter().all(|point| it.evaluate(point).is_zero()))
                .take(MAX_CANDIDATES_PER_KIND),
        );
    }
    let mut guesses: Vec<_> = equations.into_iter().map(|it| (it, Relation::Zero)).collect();
    if !points.is_empty() {
        guesses.extend(
            guess_inequalities(samples, &comparisons.inequalities)
                .into_iter()
                .map(|it| (it, Relation::NonNegative)),
        );
        guesses.extend(guess_congruences(&points));
        guesses.extend(guess_powers_of_two(&points));
    }
    guesses
}

/// Returns the comparisons of `func`, with temporaries replaced by their definitions.
fn collect_comparisons(func: &Function) -> Comparisons {
    let mut definitions = FxHashMap::<Var, Polynomial>::default();
    let mut comparisons = Comparisons::default();
    let mut definition_counts = FxHashMap::<Var, usize>::default();
    for dest in func.insts().filter_map(|inst| func[inst].dest) {
        *definition_counts.entry(dest).or_default() += 1;
    }
    for inst in func.insts() {
        let data = &func[inst];
        let to_polynomial = |operand| match operand {
            Operand::Var(var) => Some(
                definitions.get(&var).cloned().unwrap_or(Polynomial::from_variable(var.as_u32())),
            ),
            Operand::Const(id) => match &func[id] {
                Const::Int(value) => Some(Polynomial::from_constant(value.clone())),
                _ => None,
            },
        };
        let (&[left, right], Some(dest)) = (&data.args[..], data.dest) else { continue };
        let (Some(left), Some(right)) = (to_polynomial(left), to_polynomial(right)) else {
            continue;
        };
        let value = match data.op {
            Op::Add => left.add_scaled(1, &right),
            Op::Sub => left.add_scaled(-1, &right),
            Op::Mul => left.multiply(&right),
            // A quotient has the degree of its dividend, which is all that its comparison is used for.
            Op::Div => left,
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => {
                let is_equation = matches!(data.op, Op::Eq | Op::Ne);
                let kind = if is_equation {
                    &mut comparisons.equations
                } else {
                    &mut comparisons.inequalities
                };
                kind.insert(left.add_scaled(-1, &right));
                continue;
            }
            _ => continue,
        };
        // A loop's invariant may need the degree of a product that only a later assertion names.
        let is_named_product = data.op == Op::Mul && definition_counts[&dest] == 1;
        if (func[dest].name.is_temporary() || is_named_product && !func.params.contains(&dest))
            && value.summands().len() <= MAX_SUMMANDS
            && value.degree() <= MAX_DEGREE
        {
            definitions.insert(dest, value);
        }
    }
    comparisons
}

/// Returns the polynomials that are non-negative on `samples`, among the quadratic and cubic
/// `comparisons` with one variable replaced by any other.
fn guess_inequalities(samples: &Samples, comparisons: &Polynomials) -> Vec<Polynomial> {
    let find_index = |var| samples.find_index(var);
    let mut templates = Polynomials::default();
    for comparison in
        comparisons.iter().filter(|it| (2..=3).contains(&it.degree())).take(MAX_CANDIDATES_PER_KIND)
    {
        let vars: IndexSet<u32, FxBuildHasher> =
            comparison.summands().flat_map(|it| it.0.variables()).copied().collect();
        let (leading, _) = comparison.leading_summand().expect("it is not constant");
        let replaced = vars
            .iter()
            .copied()
            .find(|&var| find_index(var).is_none())
            .unwrap_or(leading.variables()[0]);
        if vars.iter().all(|&var| var == replaced || find_index(var).is_some()) {
            let rename = |index| {
                comparison.rename_variables(|var| {
                    find_index(var).filter(|_| var != replaced).unwrap_or(index)
                })
            };
            templates.extend((0..samples.variables.len() as u32).map(rename));
        }
    }
    let is_about_several_variables = |it: &Polynomial| {
        let mut variables = it.summands().flat_map(|it| it.0.variables());
        variables.next().is_some_and(|first| variables.any(|other| other != first))
    };
    let signed =
        templates.into_iter().filter(is_about_several_variables).flat_map(|it| [it.scale(-1), it]);
    let tighten = |polynomial: Polynomial| {
        let mut values = samples.points.iter().map(|point| polynomial.evaluate(point));
        // The least value, clamped to 1, and whether any value is not zero.
        let (minimum, varies) =
            values.try_fold((IBig::ONE, false), |(minimum, varies), value| {
                (value >= IBig::ZERO)
                    .then(|| (minimum.min(value.clone()), varies || !value.is_zero()))
            })?;
        varies.then(|| polynomial.add_scaled(-1, &Polynomial::from_constant(minimum)))
    };
    signed.filter_map(tighten).take(MAX_CANDIDATES_PER_KIND).collect()
}

/// Returns the congruences of sums and differences of two variables that hold on `points`, and do
/// not follow from those of the single variables.
fn guess_congruences(points: &[&[IBig]]) -> Vec<(Polynomial, Relation)> {
    let find_modulus = |polynomial: &Polynomial| {
        let first = polynomial.evaluate(points[0]);
        let modulus = points.iter().try_fold(IBig::ZERO, |modulus, point| {
            Some(compute_gcd(modulus, polynomial.evaluate(point) - &first))
                .filter(|it| !it.is_one())
        });
        (modulus.map_or(Some(1), |it| i128::try_from(it).ok()).unwrap_or(1), first)
    };
    let variables: Vec<_> = (0..points[0].len() as u32).map(Polynomial::from_variable).collect();
    let mut congruences = Vec::new();
    for (index, x) in variables.iter().enumerate() {
        for (y, sign) in variables[..index].iter().flat_map(|y| [(y, -1), (y, 1)]) {
            let sum = x.clone().add_scaled(sign, y);
            let (modulus, first) = find_modulus(&sum);
            // Modulo 2, the sum repeats the difference.
            let min_modulus = if sign < 0 { 2 } else { 3 };
            if (min_modulus..=MAX_MODULUS).contains(&modulus) && find_modulus(x).0 % modulus != 0 {
                let residue = Polynomial::from_constant(first % IBig::from(modulus));
                congruences.push((sum.add_scaled(-1, &residue), Relation::MultipleOf(modulus)));
            }
        }
    }
    congruences.truncate(MAX_CANDIDATES_PER_KIND);
    congruences
}

/// Returns the variables that are a power of two times 1 or another variable on `points`, and at
/// some point at least four times it.
fn guess_powers_of_two(points: &[&[IBig]]) -> Vec<(Polynomial, Relation)> {
    let count = points[0].len() as u32;
    let guess_factor = |index| {
        let value = Polynomial::from_variable(index);
        let is_factor = |factor: &Polynomial| {
            let greatest_ratio = points.iter().try_fold(0, |greatest: u64, point| {
                let (value, factor) = (value.evaluate(point), factor.evaluate(point));
                let ratio =
                    if factor.is_zero() { 1 } else { u64::try_from(&value / &factor).ok()? };
                (ratio.is_power_of_two() && factor * ratio == value).then_some(greatest.max(ratio))
            });
            greatest_ratio.is_some_and(|ratio| ratio >= 4)
        };
        let mut factors = [Polynomial::from_constant(1)]
            .into_iter()
            .chain((0..count).map(Polynomial::from_variable));
        let factor = factors.find(is_factor)?;
        Some((value, Relation::PowerOfTwoTimes(factor)))
    };
    (0..count).filter_map(guess_factor).collect()
}
