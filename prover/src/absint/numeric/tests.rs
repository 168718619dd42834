//! Seeded property tests of the lattice laws, with enumerated integer points as the oracle.
//!
//! A state rounds its constraints to integers after each operation, so equal sets of integer
//! points may have different representations. The laws on states are therefore stated on their
//! concretisations. The laws on polyhedra, which are exact, are stated on their constraints.

use fastrand::Rng;
use imp_analysis::Interval;

use super::double_description::Row;
use super::polyhedron::Polyhedron;
use super::{AbstractState, AbstractValue, Constraint, Dim, LinearExpr, WideningHints};
use crate::absint::Domain;
use crate::absint::budget::{Budget, PartitioningStrategy};

const DIMS: [Dim; 3] = [Dim::Scratch(0), Dim::Scratch(1), Dim::Scratch(2)];
const SEED_COUNT: u64 = 60;

/// The oracle enumerates the points whose coordinates have at most this magnitude.
const RADIUS: i128 = 3;

type Point = [i128; 3];

fn create_unlimited_budget() -> Budget {
    Budget::new(Domain::Relations, PartitioningStrategy::BOOLEANS_ONLY, u64::MAX, 1)
}

fn enumerate_points() -> impl Iterator<Item = Point> {
    let axis = || -RADIUS..=RADIUS;
    axis().flat_map(move |x| axis().flat_map(move |y| axis().map(move |z| [x, y, z])))
}

fn get_coordinate(point: Point, dim: Dim) -> i128 {
    point[DIMS.binary_search(&dim).unwrap()]
}

fn evaluate_at(expr: &LinearExpr, point: Point) -> i128 {
    let terms = expr.terms().iter();
    let products = terms.map(|&(dim, factor)| i128::from(factor) * get_coordinate(point, dim));
    expr.constant().unwrap() + products.sum::<i128>()
}

fn satisfies_all(point: Point, constraints: &[Constraint]) -> bool {
    constraints.iter().all(|constraint| {
        let value = evaluate_at(&constraint.expr, point);
        value == 0 || value > 0 && !constraint.is_equality
    })
}

fn contains_point(state: &AbstractState, point: Point) -> bool {
    state.is_consistent_with(|dim| Some(get_coordinate(point, dim)))
}

/// Returns the enumerated points that `state` contains.
fn concretise(state: &AbstractState) -> Vec<Point> {
    enumerate_points().filter(|&point| contains_point(state, point)).collect()
}

fn assert_contains_all(state: &AbstractState, points: &[Point], seed: u64) {
    for &point in points {
        assert!(contains_point(state, point), "seed {seed}: {point:?} is not in {state:?}");
    }
}

fn generate_expr(rng: &mut Rng) -> LinearExpr {
    LinearExpr::from_terms(rng.i64(-3..=3), DIMS.into_iter().map(|dim| (dim, rng.i64(-2..=2))))
}

/// Returns a system of constraints, possibly unbounded, that some enumerated point satisfies.
fn generate_constraints(rng: &mut Rng) -> Vec<Constraint> {
    let witness: Point = std::array::from_fn(|_| rng.i128(-RADIUS..=RADIUS));
    let mut constraints = Vec::new();
    for _ in 0..rng.usize(2..=6) {
        let expr = generate_expr(rng);
        let value = evaluate_at(&expr, witness);
        let is_equality = rng.u8(..5) == 0;
        let slack = rng.i128(0..=2);
        constraints.push(if is_equality {
            expr.equals(value)
        } else {
            expr.at_least(value - slack)
        });
    }
    constraints
}

fn create_state(constraints: &[Constraint], budget: &Budget) -> AbstractState {
    let mut state = AbstractState::default();
    state.assume(constraints, budget).expect("the constraints are satisfiable");
    state
}

fn generate_states<const N: usize>(seed: u64, budget: &Budget) -> [AbstractState; N] {
    let mut rng = Rng::with_seed(seed);
    std::array::from_fn(|_| create_state(&generate_constraints(&mut rng), budget))
}

fn generate_polyhedra<const N: usize>(seed: u64, budget: &Budget) -> [Polyhedron; N] {
    let mut rng = Rng::with_seed(seed);
    std::array::from_fn(|_| {
        Polyhedron::new(DIMS.to_vec(), &generate_constraints(&mut rng), budget).unwrap()
    })
}

fn compute_hull(a: &Polyhedron, b: &Polyhedron) -> Polyhedron {
    a.clone().into_convex_hull(b.clone())
}

/// Returns whether every generator of `inner` satisfies every constraint of `outer`.
fn is_subset(inner: &Polyhedron, outer: &Polyhedron, budget: &Budget) -> bool {
    let constraints = outer.compute_constraints(budget).unwrap();
    let generators = inner.clone().into_generators();
    constraints.iter().flat_map(Constraint::to_half_spaces).all(|expr| {
        let evaluate_homogeneous = |row: &Row| {
            let constant = expr.constant().unwrap();
            let point = [row[1], row[2], row[3]].map(i128::from);
            evaluate_at(&expr, point) - constant + constant * i128::from(row[0])
        };
        generators.bidirectional.iter().all(|line| evaluate_homogeneous(line) == 0)
            && generators.unidirectional.iter().all(|row| evaluate_homogeneous(row) >= 0)
    })
}

/// The hints of a loop that modifies every dimension and compares one expression.
struct SingleThreshold(LinearExpr);

impl WideningHints for SingleThreshold {
    fn may_modify(&self, _: Dim) -> bool {
        true
    }

    fn may_wrap(&self, _: Dim) -> bool {
        false
    }

    fn collect_thresholds(&self, _: Dim) -> Vec<LinearExpr> {
        vec![self.0.clone()]
    }
}

#[test]
fn double_description_round_trip_preserves_points() {
    let budget = create_unlimited_budget();
    for seed in 0..SEED_COUNT {
        let original = generate_constraints(&mut Rng::with_seed(seed));
        let polyhedron = Polyhedron::new(DIMS.to_vec(), &original, &budget).unwrap();
        let minimal = polyhedron.compute_constraints(&budget).unwrap();
        for point in enumerate_points() {
            let expected = satisfies_all(point, &original);
            assert_eq!(satisfies_all(point, &minimal), expected, "seed {seed}: {point:?}");
        }
    }
}

#[test]
fn convex_hull_is_commutative_associative_idempotent_upper_bound() {
    let budget = create_unlimited_budget();
    let is_equal =
        |a: Polyhedron, b: Polyhedron| is_subset(&a, &b, &budget) && is_subset(&b, &a, &budget);
    for seed in 0..SEED_COUNT {
        let [a, b, c] = generate_polyhedra(seed, &budget);
        let hull = compute_hull(&a, &b);
        assert!(is_subset(&a, &hull, &budget) && is_subset(&b, &hull, &budget), "seed {seed}");
        let right_nested = compute_hull(&a, &compute_hull(&b, &c));
        assert!(is_equal(compute_hull(&hull, &c), right_nested), "seed {seed}");
        assert!(is_equal(compute_hull(&b, &a), hull), "seed {seed}");
        assert!(is_equal(compute_hull(&a, &a), a), "seed {seed}");
    }
}

#[test]
fn assume_keeps_exactly_the_solutions() {
    let budget = create_unlimited_budget();
    for seed in 0..SEED_COUNT {
        let constraints = generate_constraints(&mut Rng::with_seed(seed));
        let expected: Vec<_> =
            enumerate_points().filter(|&point| satisfies_all(point, &constraints)).collect();
        assert_eq!(concretise(&create_state(&constraints, &budget)), expected, "seed {seed}");
    }
}

#[test]
fn assign_and_forget_contain_concrete_image() {
    let budget = create_unlimited_budget();
    for seed in 0..SEED_COUNT {
        let [state] = generate_states(seed, &budget);
        let expr = generate_expr(&mut Rng::with_seed(!seed));
        let mut image = concretise(&state);
        for point in &mut image {
            point[0] = evaluate_at(&expr, *point);
        }
        let (mut assigned, mut forgotten) = (state.clone(), state);
        assigned.assign(DIMS[0], &expr, &budget).unwrap();
        assert_contains_all(&assigned, &image, seed);
        forgotten.forget(&DIMS[..1], &budget).unwrap();
        assert_contains_all(&forgotten, &image, seed);
    }
}

#[test]
fn join_is_commutative_idempotent_upper_bound() {
    let budget = create_unlimited_budget();
    for seed in 0..SEED_COUNT {
        let [a, b] = generate_states(seed, &budget);
        let joined = a.join(&b, &budget);
        assert_contains_all(&joined, &[concretise(&a), concretise(&b)].concat(), seed);
        assert_eq!(concretise(&joined), concretise(&b.join(&a, &budget)), "seed {seed}");
        assert_eq!(a.join(&a, &budget), a, "seed {seed}");
    }
}

#[test]
fn join_with_many_differing_dims_is_upper_bound() {
    let budget = create_unlimited_budget();
    let extra_dims = || (0..100).map(Dim::Argument);
    for seed in 0..SEED_COUNT {
        let [mut a, mut b] = generate_states(seed, &budget);
        let points = [concretise(&a), concretise(&b)].concat();
        let mut rng = Rng::with_seed(seed);
        for dim in extra_dims() {
            for state in [&mut a, &mut b] {
                let range = Interval::new(rng.i128(-2..=0), rng.i128(0..=2));
                state.set_value(dim, AbstractValue::from_interval(range));
            }
        }
        let mut joined = a.join(&b, &budget);
        for dim in extra_dims() {
            assert_eq!(joined.value(dim), a.value(dim).join(b.value(dim)), "seed {seed}");
        }
        joined.forget(&Vec::from_iter(extra_dims()), &budget).unwrap();
        assert_contains_all(&joined, &points, seed);
    }
}

#[test]
fn polyhedron_inclusion_is_preorder() {
    let budget = create_unlimited_budget();
    for seed in 0..SEED_COUNT {
        let [a, b, c] = generate_polyhedra(seed, &budget);
        let middle = compute_hull(&a, &b);
        let polyhedra = [compute_hull(&middle, &c), middle, a, b, c];
        let order = (polyhedra.each_ref())
            .map(|inner| polyhedra.each_ref().map(|outer| is_subset(inner, outer, &budget)));
        for (i, supersets) in order.iter().enumerate() {
            assert!(supersets[i], "seed {seed}: not reflexive");
            for j in (0..order.len()).filter(|&j| supersets[j]) {
                let is_transitive = (0..order.len()).all(|k| !order[j][k] || supersets[k]);
                assert!(is_transitive, "seed {seed}: not transitive");
            }
        }
    }
}

/// `includes` tests the rational vertices of a pack, which may lie outside its integer bounds. So
/// it may miss an inclusion, even one that follows by transitivity, but never reports a false one.
#[test]
fn state_inclusion_is_reflexive_and_sound() {
    let budget = create_unlimited_budget();
    let mut strict_inclusion_count = 0;
    for seed in 0..SEED_COUNT {
        let [a, b, c] = generate_states(seed, &budget);
        let middle = a.join(&b, &budget);
        let states = [middle.join(&c, &budget), middle, a, b];
        for inner in &states {
            assert!(inner.includes(inner, &budget), "seed {seed}: not reflexive");
            let points = concretise(inner);
            for outer in
                states.iter().filter(|&outer| outer != inner && outer.includes(inner, &budget))
            {
                assert_contains_all(outer, &points, seed);
                strict_inclusion_count += 1;
            }
        }
    }
    assert!(strict_inclusion_count > 3 * SEED_COUNT, "only {strict_inclusion_count} inclusions");
}

#[test]
fn widening_contains_join() {
    let budget = create_unlimited_budget();
    for seed in 0..SEED_COUNT {
        let [a, b] = generate_states(seed, &budget);
        let hints = SingleThreshold(generate_expr(&mut Rng::with_seed(!seed)));
        let join_points = concretise(&a.join(&b, &budget));
        assert_contains_all(&a.widen(&b, &hints, &budget), &join_points, seed);
        assert_contains_all(&a.widen_non_relational(&b, &budget), &join_points, seed);
    }
}
