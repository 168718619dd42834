use super::*;

fn generate_constraint(rng: &mut fastrand::Rng) -> Constraint {
    let constant = rng.i128(-20..=20);
    let expr = SymbolicExpr::from_terms(constant, (0..3).map(|var| (var, rng.i128(-6..=6))));
    match rng.u8(..7) {
        0 => Constraint::Zero(expr),
        1 => Constraint::NonZero(expr),
        2 => Constraint::Multiple(expr, rng.i128(2..6)),
        3 => Constraint::NonMultiple(expr, rng.i128(2..6)),
        _ => Constraint::NonPositive(expr),
    }
}

#[test]
fn solver_agrees_with_exhaustive_enumeration() {
    let points = (0..9 * 9 * 9).map(|n| [(0, n % 9 - 4), (1, n / 9 % 9 - 4), (2, n / 81 - 4)]);
    let points: Vec<Model> = points.map(Model::from_iter).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut satisfiable_count, mut incomplete_count) = (0, 0);
    for _ in 0..400 {
        let mut constraints: Vec<_> = (0..4).map(|_| generate_constraint(&mut rng)).collect();
        // Restrict each variable to -4..=4.
        for term in (0..3).flat_map(|var| [(var, 1), (var, -1)]) {
            constraints.push(Constraint::NonPositive(SymbolicExpr::from_terms(-4, [term])));
        }
        let is_solution = |model: &Model| {
            constraints.iter().all(|constraint| {
                constraint.evaluate(|var| model.get(&var).copied().unwrap_or(0)).unwrap()
            })
        };
        let model = solve_constraints(constraints.clone(), &mut Budget::new(10_000_000));
        assert_eq!(model.is_ok(), points.iter().any(is_solution), "{constraints:?}");
        incomplete_count += usize::from(model == Err(Failure::Incomplete));
        assert!(model.iter().all(is_solution), "{constraints:?}");
        satisfiable_count += usize::from(model.is_ok());
    }
    assert!((100..350).contains(&satisfiable_count), "{satisfiable_count} are satisfiable");
    assert!(incomplete_count < 20, "{incomplete_count} exceed the limit on splinters");
}
