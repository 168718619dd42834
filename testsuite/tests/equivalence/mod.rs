//! Independently written pairs of programs: testing accepts the equivalent ones, and the prover
//! proves most of them and none of the others. The prover runs without testing, which could mask a wrong proof.

use imp_opt::ir::Module;
use imp_opt::prover::equivalence::{Budget, Outcome, Settings, prove_refinement};
use imp_opt::validate::{self, Verdict};
use imp_opt::{Proof, ProofEffort, ProofOptions, SmtSolver};
use imp_testsuite::pairs::{PairSuite, ProgramPair, load_pairs};
use rayon::prelude::*;

/// The work budget of one proof, which a failing proof may use entirely.
const PROOF_WORK: usize = 200_000;

/// The number of equivalent pairs that are not proved within [`PROOF_WORK`].
const MAX_UNPROVED_COUNT: usize = 16;

/// Returns the path of each pair of `suite` that satisfies `predicate`.
fn find_pairs(suite: PairSuite, predicate: impl Fn(&ProgramPair) -> bool + Sync) -> Vec<String> {
    let pairs = load_pairs(suite);
    pairs.par_iter().filter(|pair| predicate(pair)).map(ProgramPair::format_path).collect()
}

/// Returns whether the built-in prover proves that `other` refines `original` within [`PROOF_WORK`].
fn is_proved(original: &Module, other: &Module) -> bool {
    let settings = Settings::default();
    let outcome = prove_refinement(original, other, &settings, &mut Budget::new(PROOF_WORK));
    matches!(outcome, Outcome::Proved { .. })
}

/// Asserts that `prove` fails on each differing pair, in both orders.
fn assert_differing_pairs_unproved(prove: fn(&Module, &Module) -> bool) {
    for suite in [PairSuite::Different, PairSuite::RareInputs] {
        let proved =
            find_pairs(suite, |ProgramPair { modules: [a, b], .. }| prove(a, b) || prove(b, a));
        assert_eq!(proved, [""; 0]);
    }
}

#[test]
fn unproved_equivalent_pair_count_is_bounded() {
    let is_unproved = |ProgramPair { modules: [a, b], .. }: &ProgramPair| !is_proved(a, b);
    let unproved = find_pairs(PairSuite::Equivalent, is_unproved);
    assert!(unproved.len() <= MAX_UNPROVED_COUNT, "{} pairs: {unproved:?}", unproved.len());
}

#[test]
fn differing_pairs_are_never_proved() {
    assert_differing_pairs_unproved(is_proved);
}

#[test]
#[ignore = "some pairs exhaust the budget of `--prove`, which takes minutes in a debug build"]
fn differing_pairs_are_never_proved_with_full_effort() {
    assert_differing_pairs_unproved(|original, other| {
        let solver = SmtSolver::find_installed();
        let options = ProofOptions { effort: ProofEffort::Full, solver, ..ProofOptions::default() };
        Proof::compare(original, other, options).is_proved()
    });
}

#[test]
fn testing_finds_no_difference_in_equivalent_pairs() {
    let mut options = validate::Options::default();
    options.limits.steps = 20_000;
    let rejected = find_pairs(PairSuite::Equivalent, |pair| {
        pair.compare_by_testing(&options) != Verdict::Same
    });
    assert_eq!(rejected, [""; 0]);
}
