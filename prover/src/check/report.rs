//! The result of `check`: the properties of a program and their verdicts.

use imp_ir::{Block, FuncId, Inst, Module, Span};

use crate::absint::{
    AnalysisResult, Obligation, ObligationKind, ProofStatus, TerminationObligation,
};
use crate::concolic::TestInput;
use crate::deduction::{FailedCondition, InductiveProof, VerificationCondition};

/// A verdict for every property of a program.
#[derive(Clone, Debug)]
pub struct Report {
    /// The properties, in source order.
    pub properties: Vec<Property>,
    /// Whether the analysis exceeded its budget, which may be why a property is unknown.
    pub over_budget: bool,
    /// The verification conditions, if they were requested and the program is within the limits of
    /// deductive verification.
    pub conditions: Option<Vec<VerificationCondition>>,
}

/// A property that must hold on every execution, and its verdict.
#[derive(Clone, Debug)]
pub struct Property {
    /// The function that contains the instruction or loop, or the recursive function.
    pub func: FuncId,
    /// The condition that must hold.
    pub kind: PropertyKind,
    /// The source span of the instruction, loop header or function.
    pub span: Span,
    /// The relevant part of the invariant at `span`, over source variables. May be empty.
    pub invariant: String,
    /// Whether the property holds.
    pub verdict: Verdict,
    /// If it does not hold, the verification condition that failed.
    pub failed_condition: Option<FailedCondition>,
}

/// What a [`Property`] requires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PropertyKind {
    /// The obligation holds whenever this instruction of this block executes.
    Safety(Block, Inst, ObligationKind),
    /// The loop with this header terminates.
    LoopTermination(Block),
    /// The function's recursion terminates.
    RecursionTermination,
}

/// Whether a property holds.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It holds on every execution.
    Proved(Proof),
    /// No execution reaches it.
    Unreachable,
    /// It is neither proved nor refuted.
    Unknown,
    /// An execution violates it.
    Refuted(Box<Refutation>),
}

/// The method by which a property was proved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// The invariant implies it.
    Invariant,
    /// A lexicographic ranking function with these components proves termination.
    Ranking(Vec<String>),
    /// Its verification conditions are valid. For termination, they are those of a `decreases` clause.
    Induction(InductiveProof),
    /// The execution is independent of the input, and the property holds on it.
    ConcreteExecution,
}

/// A counterexample to a property, confirmed on the reference interpreter.
#[derive(Clone, Debug)]
pub struct Refutation {
    /// The input of the execution.
    pub input: TestInput,
    /// The run-time error, or a description of the repeated state.
    pub message: String,
    /// Whether the analysis had proved the property. This indicates a soundness bug in imp-opt.
    pub contradicts_proof: bool,
}

impl Verdict {
    /// The names of the verdicts, from best to worst.
    pub const NAMES: [&str; 4] = ["proved", "unreachable", "unknown", "refuted"];

    /// Returns the name of this verdict, as in the JSON report.
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::Proved(_) => "proved",
            Verdict::Unreachable => "unreachable",
            Verdict::Unknown => "unknown",
            Verdict::Refuted(_) => "refuted",
        }
    }

    /// Returns whether the property is proved or unreachable.
    pub fn holds(&self) -> bool {
        matches!(self, Verdict::Proved(_) | Verdict::Unreachable)
    }

    fn from_status(status: ProofStatus, proof: Proof) -> Verdict {
        match status {
            ProofStatus::Proved => Verdict::Proved(proof),
            ProofStatus::Unreachable => Verdict::Unreachable,
            ProofStatus::Unknown => Verdict::Unknown,
        }
    }
}

impl Report {
    /// Returns the verdicts of abstract interpretation alone.
    pub(super) fn from_analysis(module: &Module, analysis: &AnalysisResult) -> Report {
        let safety =
            analysis.obligations.iter().map(|obligation| Property::from_safety(module, obligation));
        let termination = analysis
            .termination
            .iter()
            .map(|obligation| Property::from_termination(module, obligation));
        let mut properties: Vec<_> = safety.chain(termination).collect();
        properties.sort_by_key(|property| property.span.start);
        Report { properties, over_budget: analysis.over_budget, conditions: None }
    }

    /// Returns the number of properties whose verdict has the name `verdict_name`.
    pub fn count_verdicts(&self, verdict_name: &str) -> usize {
        self.properties.iter().filter(|property| property.verdict.name() == verdict_name).count()
    }

    /// Returns the name of the overall verdict: `refuted` if any property is refuted, else
    /// `unknown` if any is unknown, else `proved`.
    pub fn overall_verdict(&self) -> &'static str {
        ["refuted", "unknown"]
            .into_iter()
            .find(|name| self.count_verdicts(name) > 0)
            .unwrap_or("proved")
    }
}

impl Property {
    fn from_safety(module: &Module, obligation: &Obligation) -> Property {
        let &Obligation { func, block, inst, kind, status, .. } = obligation;
        Property {
            func,
            kind: PropertyKind::Safety(block, inst, kind),
            span: module.funcs[func][inst].span,
            invariant: obligation.invariant.clone(),
            failed_condition: None,
            verdict: Verdict::from_status(status, Proof::Invariant),
        }
    }

    fn from_termination(module: &Module, obligation: &TerminationObligation) -> Property {
        let &TerminationObligation { func: func_id, header, status, .. } = obligation;
        let func = &module.funcs[func_id];
        let header_insts = header.iter().flat_map(|&header| func[header].insts.iter().rev());
        let span = header_insts.map(|&inst| func[inst].span).find(|&span| span != Span::NONE);
        Property {
            func: func_id,
            kind: header.map_or(PropertyKind::RecursionTermination, PropertyKind::LoopTermination),
            span: span.unwrap_or(func.span),
            invariant: obligation.invariant.clone(),
            failed_condition: None,
            verdict: Verdict::from_status(status, Proof::Ranking(obligation.ranking.clone())),
        }
    }
}
