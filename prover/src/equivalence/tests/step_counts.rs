//! Instructions that take much time or memory must use much of the budget.

use super::instantiate_template;
use crate::equivalence::checker::{Hypothesis, Problem, Rules, SOURCE};
use crate::equivalence::search::{ModuleStructure, Pairing};
use crate::symbolic::{Choices, Terms};

/// Returns the step count of `body`, which runs after `setup` in a copy of the machine.
fn count_steps(setup: &str, body: &str) -> usize {
    let template = format!("fun @main(x: int) {{ {setup}; goto next; next:; $; return }}");
    let module = instantiate_template(&template, body);
    let problem = Problem::new([&module; 2], false);
    let structures = problem.modules.map(ModuleStructure::new);
    let hypothesis = Hypothesis::new(&problem, Pairing::new(&problem, &structures).pairs());
    let rules = Rules { hypothesis: &hypothesis, pair: hypothesis.pairs().next().unwrap() };
    let mut terms = Terms::new();
    let mut state = rules.make_entry_state(&mut terms);
    let choices = Choices { call_mode: None, allocates_privately: true };
    let original = &mut state.machines[SOURCE];
    rules.advance_machine(&mut terms, (SOURCE, original), &state.facts, choices).unwrap();
    let mut copy = original.clone();
    rules.advance_machine(&mut terms, (SOURCE, &mut copy), &state.facts, choices).unwrap();
    copy.step_count - original.step_count
}

#[test]
fn long_private_array_is_charged_when_created_and_when_copied() {
    let allocation = "a: array<int> = zeros(32768)";
    assert!(count_steps("nop()", allocation) > 8_000);
    assert!((8_000..9_000).contains(&count_steps(allocation, "a[0] = 1; a[1] = 2")));
    assert_eq!(count_steps(allocation, "x = a[0]"), 1);
}

#[test]
fn allocation_is_charged_for_the_existing_private_objects() {
    let allocation = "a: array<int> = zeros(1)";
    assert!(count_steps(&[allocation; 640].join(";"), allocation) > 10);
}

#[test]
fn product_is_charged_for_the_size_of_its_coefficients() {
    let squarings = ["y = y * y"; 12].join(";");
    assert!(count_steps(&format!("y = 3; {squarings}; x = x + y"), "x = x * x") > 20);
    assert_eq!(count_steps("x = x + 3", "x = x * x"), 1);
}
