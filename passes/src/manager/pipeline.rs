//! A pipeline: a tree of passes, named groups and fixpoints.

use std::fmt;

use imp_ir::Form;

use super::pass::Pass;

/// A sequence of steps. The default pipeline is empty.
///
/// It prints and parses in the syntax of `--passes`: `ssa, [gvn, dce], out-of-ssa`.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub(crate) steps: Vec<Step>,
    /// The names given to [`Pipeline::without`], which also apply to the Bril lowering.
    pub(crate) skipped: Vec<String>,
}

/// A node of a [`Pipeline`].
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// One run of a pass.
    Pass(Pass),
    /// A named sequence, which is equivalent to its steps written inline.
    Group {
        /// The name that `--passes` accepts.
        name: &'static str,
        /// The sequence.
        steps: Vec<Step>,
    },
    /// A sequence that repeats until none of its steps changes the IR.
    Fixpoint(Vec<Step>),
}

impl Step {
    /// Returns the passes of this step in order, with repetitions.
    pub fn passes(&self) -> Vec<&Pass> {
        match self {
            Step::Pass(pass) => vec![pass],
            Step::Group { steps, .. } | Step::Fixpoint(steps) => {
                steps.iter().flat_map(Step::passes).collect()
            }
        }
    }
}

impl Pipeline {
    /// The top-level steps.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Whether the pipeline has no pass.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Returns the distinct passes, in order of first occurrence.
    pub fn passes(&self) -> Vec<&Pass> {
        let mut distinct: Vec<&Pass> = Vec::new();
        for pass in self.steps.iter().flat_map(Step::passes) {
            if distinct.iter().all(|seen| seen.name != pass.name) {
                distinct.push(pass);
            }
        }
        distinct
    }

    /// Whether some pass converts the program to SSA form.
    pub fn constructs_ssa(&self) -> bool {
        self.steps.iter().flat_map(Step::passes).any(|pass| pass.output_form == Some(Form::Ssa))
    }

    /// Returns this pipeline followed by `next`.
    pub fn then(mut self, next: Pipeline) -> Pipeline {
        self.steps.extend(next.steps);
        self.skipped.extend(next.skipped);
        self
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Step::Pass(Pass { name, size_limit: Some(limit), .. }) => {
                write!(f, "{name}{}", limit.parameter())
            }
            Step::Pass(Pass { name, .. }) | Step::Group { name, .. } => f.write_str(name),
            Step::Fixpoint(steps) => write!(f, "[{}]", format_steps(steps)),
        }
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format_steps(&self.steps))
    }
}

fn format_steps(steps: &[Step]) -> String {
    steps.iter().map(Step::to_string).collect::<Vec<_>>().join(", ")
}
