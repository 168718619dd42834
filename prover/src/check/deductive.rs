//! Applies deductive verification to the properties of a report.

use super::report::{Proof, Property, PropertyKind, Report, Verdict};
use crate::absint::ObligationKind;
use crate::deduction::{Goal, Verifier};

/// Maximum number of unknown properties for which a falsifying state is searched for.
const MAX_EXPLAINED_PROPERTIES: usize = 8;

/// Returns the goal that proves `property`, if the verifier models it.
fn find_goal(verifier: &Verifier, property: &Property) -> Option<Goal> {
    use ObligationKind::*;
    match property.kind {
        PropertyKind::Safety(
            _,
            inst,
            Assertion | Division | Index | ArraySize | Fail | Unreachable,
        ) => Some(Goal::Safety(property.func, inst)),
        PropertyKind::LoopTermination(header) => Some(Goal::Ranking(
            property.func,
            verifier.find_ranking_assertion(property.func, header)?,
        )),
        _ => None,
    }
}

/// Proves as many of the unknown `properties` as `verifier` can.
pub(super) fn prove_properties(verifier: &mut Verifier, properties: &mut [Property]) {
    let unknown = properties.iter().filter(|property| !property.verdict.holds());
    let open_goals: Vec<_> = unknown.filter_map(|property| find_goal(verifier, property)).collect();
    verifier.prove_goals(open_goals.clone());
    for property in properties.iter_mut().filter(|property| !property.verdict.holds()) {
        let Some(goal) = find_goal(verifier, property) else { continue };
        // A run stops where a `decreases` clause fails, which is not termination as a user means it.
        let assertion = Goal::Safety(property.func, goal.inst());
        let is_assertion_proved =
            !open_goals.contains(&assertion) || verifier.get_proof(assertion).is_some();
        if let Some(proof) = verifier.get_proof(goal).filter(|_| is_assertion_proved) {
            property.verdict = Verdict::Proved(Proof::Induction(proof.clone()));
        }
    }
}

/// Records the failed condition of each safety property of `report` that does not hold.
pub(super) fn explain_failures(verifier: &mut Verifier, report: &mut Report) {
    let mut state_count = 0;
    for property in report.properties.iter_mut().filter(|property| !property.verdict.holds()) {
        if let Some(goal @ Goal::Safety(..)) = find_goal(verifier, property) {
            let needs_state = matches!(property.verdict, Verdict::Unknown)
                && state_count < MAX_EXPLAINED_PROPERTIES;
            state_count += usize::from(needs_state);
            property.failed_condition = verifier.explain_failure(goal, needs_state);
        }
    }
}

/// Records the verification conditions of the assertions of `report`, and of the other safety
/// properties that abstract interpretation does not prove.
pub(super) fn list_conditions(verifier: &mut Verifier, report: &mut Report) {
    let is_listed = |property: &&Property| match property.kind {
        PropertyKind::Safety(_, _, ObligationKind::Assertion) => true,
        PropertyKind::Safety(..) => {
            !matches!(property.verdict, Verdict::Proved(Proof::Invariant) | Verdict::Unreachable)
        }
        _ => false,
    };
    let listed = report.properties.iter().filter(is_listed);
    let goals: Vec<_> = listed.filter_map(|property| find_goal(verifier, property)).collect();
    report.conditions = verifier.list_conditions(&goals);
}
