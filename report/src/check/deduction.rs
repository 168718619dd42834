//! Formats proofs by induction, failed verification conditions, and the list of conditions.

use imp_ir::sanitize_line;
use imp_prover::check::{Property, PropertyKind, Report, Verdict};
use imp_prover::deduction::{FailedCondition, InductiveProof, Role, VerificationCondition};
use serde_json::{Value, json};

use super::CheckFormatter;

const NO_CONDITIONS_NOTE: &str = "note: no verification conditions are shown: the program is too \
    large, or has indirect calls or irreducible control flow\n\n";

const INDUCTION_COUNTEREXAMPLE: &str = "a counterexample to induction, which may be unreachable";

/// A labelled line under a verdict.
type Note = (&'static str, String);

pub(super) fn format_role(role: Role) -> &'static str {
    match role {
        Role::Entry => "on entry",
        Role::Preservation => "preserved",
        Role::Sufficiency => "sufficient",
    }
}

/// Returns the notes that say how `proof` proved `property`, and with which prover.
pub(super) fn list_induction_notes(property: &Property, proof: &InductiveProof) -> Vec<Note> {
    let method = match (property.kind, proof.depth) {
        (PropertyKind::LoopTermination(_), _) => "its `decreases` clause".to_owned(),
        (_, 0) => "verification conditions".to_owned(),
        (_, depth) => format!("{depth}-induction"),
    };
    let prover = proof.solver.as_deref().unwrap_or("the built-in prover");
    let mut notes = vec![("proof", format!("{method}, by {prover}"))];
    if !proof.inferred_invariants.is_empty() {
        notes.push(("inferred", proof.inferred_invariants.join(", ")));
    }
    notes
}

/// Returns the notes that say which condition of `property` failed, and in which state.
pub(super) fn list_failure_notes(property: &Property) -> Vec<Note> {
    let Some(FailedCondition { role, state }) = &property.failed_condition else {
        return Vec::new();
    };
    let is_refuted = matches!(property.verdict, Verdict::Refuted(_));
    let obligation = role.map(|role| match (role, is_refuted) {
        (Role::Entry, true) => "the invariant does not hold on entry to the loop",
        (Role::Entry, false) => "the invariant is not shown to hold on entry to the loop",
        (Role::Preservation, true) => "the invariant is not preserved by an iteration",
        (Role::Preservation, false) => "the invariant is not shown to be preserved by an iteration",
        (Role::Sufficiency, _) => "the loop invariants are not shown to be sufficient for this",
    });
    let state = state.as_ref().map(|state| match role {
        Some(Role::Preservation) => {
            format!("{state} at the start of the iteration; {INDUCTION_COUNTEREXAMPLE}")
        }
        Some(_) => format!("{state}; {INDUCTION_COUNTEREXAMPLE}"),
        None => format!("{state}; it may be unreachable"),
    });
    let obligation = obligation.map(|text| ("obligation", text.to_owned()));
    obligation.into_iter().chain(state.map(|text| ("state", text))).collect()
}

/// Returns the substitution of `condition` for the variables that `claim` mentions, as `x := e`.
fn list_relevant_assignments(condition: &VerificationCondition, claim: &str) -> Vec<String> {
    let words = claim.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '\'');
    let is_mentioned = |name: &str| words.clone().any(|word| word == name);
    let mentioned = condition.substitution.iter().filter(|(name, _)| is_mentioned(name));
    mentioned.map(|(name, value)| format!("{name} := {value}")).collect()
}

impl CheckFormatter<'_> {
    /// Formats the verification conditions of `report`.
    pub fn format_conditions(&self, report: &Report) -> String {
        let Some(conditions) = &report.conditions else { return NO_CONDITIONS_NOTE.to_owned() };
        let mut text = String::new();
        for condition in conditions {
            let role =
                condition.role.map_or(String::new(), |role| format!("{}: ", format_role(role)));
            let status = if condition.is_valid { "valid" } else { "not proved" };
            text += &format!("{}: {role}{status}\n", self.source.format_location(condition.span));
            let claim = self.get_claim_text(condition);
            text += &format!("  check   {}\n", sanitize_line(&claim));
            let substitution = list_relevant_assignments(condition, &claim);
            if !substitution.is_empty() {
                text += &format!("  with    {}\n", substitution.join(", "));
            }
            for hypothesis in &condition.hypotheses {
                text += &format!("  assume  {hypothesis}\n");
            }
            text += &format!("  show    {}\n\n", condition.conclusion);
        }
        text
    }

    /// Returns the source text of the check of `condition`, on one line.
    fn get_claim_text(&self, condition: &VerificationCondition) -> String {
        let text = self.source.text().get(condition.span.range()).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(super) fn format_condition_json(&self, condition: &VerificationCondition) -> Value {
        let position = self.source.locate(condition.span).map(|(_, position)| position);
        json!({
            "line": position.map(|position| position.line),
            "column": position.map(|position| position.column),
            "role": condition.role.map(format_role),
            "substitution": list_relevant_assignments(condition, &self.get_claim_text(condition)),
            "hypotheses": condition.hypotheses,
            "conclusion": condition.conclusion,
            "valid": condition.is_valid,
        })
    }
}
