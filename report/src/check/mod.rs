//! Formats the report of `check` as annotated source and as JSON.

mod deduction;

use std::collections::BTreeSet;

use annotate_snippets::Level;
use imp_ir::{Diagnostic, Function, Module, Op, format_count};
use imp_prover::absint::ObligationKind;
use imp_prover::check::{Proof, Property, PropertyKind, Refutation, Report, Verdict};
use imp_validate::{Source, quote_program_argument};
use serde_json::{Value, json};

use self::deduction::{format_role, list_failure_notes, list_induction_notes};

const OVER_BUDGET_NOTE: &str = "the analysis exceeded its budget and reduced its precision";
const READ_ASSUMPTION_NOTE: &str =
    "`read` is assumed to return an integer; missing or malformed input is not checked";
const UNCALLED_FUNCTION_NOTE: &str = "is never called, so its assertions and contract are not verified; call it on arbitrary arguments";
const CONCRETE_EXECUTION_PROOF: &str = "concrete execution; the path does not depend on the input";
const NOT_MODELLED_NOTE: &str = "the static analysis does not model type tags";
const UNSOUND_PROOF_ERROR: &str = "BUG IN IMP-OPT: the analysis proved this property, but the \
    counterexample violates it. No proof for this program is reliable. Please report this";

/// The context that is needed to format a [`Report`].
pub struct CheckFormatter<'a> {
    /// The source of the checked program.
    pub source: &'a Source,
    /// The checked program.
    pub module: &'a Module,
    /// The arguments of `imp-opt run` that load the same program, such as its path.
    pub program_args: Vec<String>,
}

/// The text of a property, and of its negation.
struct PropertyText {
    /// For example, "the divisor is not zero".
    statement: String,
    /// For example, "the divisor can be zero".
    violation: String,
}

impl CheckFormatter<'_> {
    /// Formats each property of `report` at its source line, and then the totals. If `is_quiet`,
    /// the properties that hold are omitted.
    pub fn format_text(&self, report: &Report, is_quiet: bool) -> String {
        let mut text = String::new();
        for property in &report.properties {
            if is_quiet && property.verdict.holds() {
                continue;
            }
            text += &self.format_diagnostic(property);
            text.push('\n');
        }
        if report.over_budget {
            text += &format!("note: {OVER_BUDGET_NOTE}\n");
        }
        let has_read = |func: &Function| func.insts().any(|inst| func[inst].op == Op::Read);
        if self.module.funcs.values().any(has_read) {
            text += &format!("note: {READ_ASSUMPTION_NOTE}\n");
        }
        for name in self.list_uncalled_functions(report) {
            text += &format!("note: `{name}` {UNCALLED_FUNCTION_NOTE}\n");
        }
        let mut counts = Vec::new();
        for name in Verdict::NAMES {
            let count = report.count_verdicts(name);
            if count > 0 {
                counts.push(format!("{} {name}", format_count(count, "")));
            }
        }
        match report.properties.len() {
            0 => text + "0 checks: the program has no operation to check\n",
            total => text + &format!("{}: {}\n", format_count(total, "check"), counts.join(", ")),
        }
    }

    /// Returns the names of the functions that have an assertion and no caller.
    fn list_uncalled_functions(&self, report: &Report) -> Vec<String> {
        let funcs = &self.module.funcs;
        let list_callees = |func: &'_ Function| -> Vec<_> {
            func.insts().filter_map(|inst| func[inst].op.callee()).collect()
        };
        let called: BTreeSet<_> =
            funcs.values().flat_map(list_callees).chain(self.module.main()).collect();
        let is_unverified = |property: &&Property| {
            matches!(property.kind, PropertyKind::Safety(_, _, ObligationKind::Assertion))
                && !called.contains(&property.func)
        };
        let uncalled: BTreeSet<_> =
            report.properties.iter().filter(is_unverified).map(|it| it.func).collect();
        uncalled.into_iter().map(|id| self.module.symbols.format_name(funcs[id].name)).collect()
    }

    /// Returns `report` as one JSON object: the overall verdict, the totals and each property.
    pub fn format_json(&self, report: &Report) -> Value {
        let totals =
            Verdict::NAMES.map(|name| (name.to_owned(), report.count_verdicts(name).into()));
        let checks = report.properties.iter().map(|property| self.format_property_json(property));
        json!({
            "file": self.source.name,
            "verdict": report.overall_verdict(),
            "totals": serde_json::Map::from_iter(totals),
            "over_budget": report.over_budget,
            "checks": checks.collect::<Vec<_>>(),
            "conditions": report.conditions.as_ref().map(|it| it.iter().map(|it| self.format_condition_json(it)).collect::<Vec<_>>()),
        })
    }

    fn describe_property(&self, property: &Property) -> PropertyText {
        use ObligationKind::*;
        let func = &self.module.funcs[property.func];
        let quote_name = |name| format!("`{}`", self.module.symbols.format_name(name));
        let (subject, statement, violation) = match property.kind {
            PropertyKind::Safety(_, inst, kind) => match kind {
                Assertion => ("the assertion", "holds", "can fail"),
                Division => ("the divisor", "is not zero", "can be zero"),
                Index => ("the index", "is within bounds", "can be out of bounds"),
                ArraySize => ("the array size", "is not negative", "can be negative"),
                CharCode => ("the character code", "is valid", "can be invalid"),
                Fail => ("the `fail`", "is never executed", "can be executed"),
                Assigned(var) => (&*quote_name(func[var].name), "is assigned", "can be unassigned"),
                AllocSize => ("the allocation size", "is positive", "can be zero or negative"),
                Load => (
                    "the load",
                    "reads allocated, initialised memory",
                    "can read unallocated or uninitialised memory",
                ),
                Store => ("the store", "writes allocated memory", "can write unallocated memory"),
                Free => (
                    "the freed pointer",
                    "is the start of a live allocation",
                    "can be null, interior or already freed",
                ),
                Leak => ("the program", "frees all memory before it exits", "can leak memory"),
                Tag => ("the operand", "has the required type", "can have the wrong type"),
                // The Bril front end adds this at the end of a function that has a result.
                Unreachable if func[inst].implicit => (
                    &*quote_name(func.name),
                    "returns a value",
                    "can end without returning a value",
                ),
                Unreachable
                    if let Some(origin) = &self.module.origin
                        && let Some(error) = origin.describe_runtime_error(func[inst].span) =>
                {
                    ("the instruction", "is valid", &*format!("can fail: {error}"))
                }
                Unreachable => ("the `unreachable`", "is never executed", "can be executed"),
            },
            PropertyKind::LoopTermination(_) => ("the loop", "terminates", "can run forever"),
            PropertyKind::RecursionTermination => (
                &*format!("the recursion of {}", quote_name(func.name)),
                "terminates",
                "can be infinite",
            ),
        };
        PropertyText {
            statement: format!("{subject} {statement}"),
            violation: format!("{subject} {violation}"),
        }
    }

    /// Returns the sentence that follows the verdict of `property`.
    fn format_summary(&self, property: &Property) -> String {
        let PropertyText { statement, violation } = self.describe_property(property);
        match property.verdict {
            Verdict::Proved(_) => statement,
            Verdict::Unreachable => format!("no execution reaches the check that {statement}"),
            Verdict::Unknown => format!("could not prove or refute that {statement}"),
            Verdict::Refuted(_) => violation,
        }
    }

    /// Returns the shell command that reproduces `refutation`.
    fn format_replay_command(&self, refutation: &Refutation) -> String {
        let args =
            self.program_args.iter().cloned().chain(refutation.input.to_run_args(self.module));
        let quoted: Vec<_> = args.map(|arg| quote_program_argument(&arg)).collect();
        format!("imp-opt run {}", quoted.join(" "))
    }

    fn format_diagnostic(&self, property: &Property) -> String {
        let level = match property.verdict {
            Verdict::Proved(_) | Verdict::Unreachable => Level::NOTE,
            Verdict::Unknown => Level::WARNING,
            Verdict::Refuted(_) => Level::ERROR,
        };
        let diagnostic = Diagnostic::new(property.span, self.format_summary(property));
        let notes = self.collect_notes(property);
        let notes = notes.iter().map(|(label, text)| (*label, text.as_str()));
        self.source.render_as(level.with_name(property.verdict.name()), &diagnostic, notes)
    }

    /// Returns the labelled notes that justify the verdict of `property`.
    fn collect_notes(&self, property: &Property) -> Vec<(&'static str, String)> {
        let invariant = &property.invariant;
        let mut notes = Vec::new();
        match &property.verdict {
            Verdict::Proved(proof) => {
                match proof {
                    Proof::Ranking(components) if !components.is_empty() => {
                        notes.push(("ranking", components.join(", then ")));
                    }
                    Proof::ConcreteExecution => {
                        notes.push(("proof", CONCRETE_EXECUTION_PROOF.into()))
                    }
                    Proof::Induction(proof) => return list_induction_notes(property, proof),
                    Proof::Ranking(_) | Proof::Invariant => {}
                }
                if !invariant.is_empty() {
                    notes.push(("invariant", invariant.clone()));
                }
            }
            Verdict::Unreachable => {}
            Verdict::Unknown => {
                let known_facts = if invariant.is_empty() { "nothing" } else { invariant };
                notes.push(("known", known_facts.into()));
                notes.extend(list_failure_notes(property));
                if matches!(property.kind, PropertyKind::Safety(_, _, kind) if !kind.is_modelled())
                {
                    notes.push(("note", NOT_MODELLED_NOTE.into()));
                }
            }
            Verdict::Refuted(refutation) => {
                notes.extend(list_failure_notes(property));
                notes.push(("run", refutation.message.clone()));
                notes.push(("replay", self.format_replay_command(refutation)));
                if refutation.contradicts_proof {
                    notes.push(("error", UNSOUND_PROOF_ERROR.into()));
                }
            }
        }
        notes
    }

    fn format_property_json(&self, property: &Property) -> Value {
        let position = self.source.locate(property.span).map(|(_, position)| position);
        let (proof, ranking) = match &property.verdict {
            Verdict::Proved(Proof::Invariant) => (Some("invariant"), None),
            Verdict::Proved(Proof::Ranking(components)) => (Some("ranking"), Some(components)),
            Verdict::Proved(Proof::ConcreteExecution) => (Some("only-run"), None),
            Verdict::Proved(Proof::Induction(_)) => (Some("induction"), None),
            _ => (None, None),
        };
        let counterexample = match &property.verdict {
            Verdict::Refuted(refutation) => Some(json!({
                "args": refutation.input.format_main_args(self.module),
                "read": refutation.input.reads.to_string(),
                "nondet": refutation.input.nondets.to_string(),
                "message": refutation.message,
                "command": self.format_replay_command(refutation),
                "contradicts_proof": refutation.contradicts_proof,
            })),
            _ => None,
        };
        let induction = match &property.verdict {
            Verdict::Proved(Proof::Induction(proof)) => Some(json!({
                "depth": proof.depth,
                "inferred": proof.inferred_invariants,
                "solver": proof.solver,
            })),
            _ => None,
        };
        let failed_condition = (property.failed_condition.as_ref()).map(
            |failure| json!({ "role": failure.role.map(format_role), "state": failure.state }),
        );
        json!({
            "kind": to_json_kind(property.kind),
            "claim": self.describe_property(property).statement,
            "summary": self.format_summary(property),
            "function": self.module.symbols.format_name(self.module.funcs[property.func].name),
            "line": position.map(|position| position.line),
            "column": position.map(|position| position.column),
            "verdict": property.verdict.name(),
            "invariant": property.invariant,
            "proof": proof,
            "ranking": ranking,
            "induction": induction,
            "failed_condition": failed_condition,
            "counterexample": counterexample,
        })
    }
}

/// Returns the value of the JSON field `kind`.
fn to_json_kind(kind: PropertyKind) -> &'static str {
    let PropertyKind::Safety(_, _, kind) = kind else { return "termination" };
    match kind {
        ObligationKind::Assertion => "assertion",
        ObligationKind::Division => "division",
        ObligationKind::Index => "index",
        ObligationKind::ArraySize => "size",
        ObligationKind::CharCode => "character",
        ObligationKind::Fail => "fail",
        ObligationKind::Assigned(_) => "assigned",
        ObligationKind::AllocSize => "alloc",
        ObligationKind::Load => "load",
        ObligationKind::Store => "store",
        ObligationKind::Free => "free",
        ObligationKind::Leak => "leak",
        ObligationKind::Tag => "tag",
        ObligationKind::Unreachable => "unreachable",
    }
}
