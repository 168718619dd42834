//! Composes pipelines, and inserts the form conversions that their passes require.

use imp_ir::Form;

use crate::manager::{Pass, Pipeline, SizeLimit, Step};

impl Pipeline {
    /// Runs `passes` in order, and repeats them to a fixpoint. A run-once pass, or a change of
    /// required form, divides the list, and each part has its own fixpoint.
    pub fn of(passes: impl IntoIterator<Item = Pass>) -> Pipeline {
        let mut steps = Vec::new();
        for pass in passes {
            match steps.last_mut() {
                _ if pass.runs_once => steps.push(Step::Pass(pass)),
                Some(Step::Fixpoint(body)) if accepts_form(body, pass.required_form) => {
                    body.push(Step::Pass(pass));
                }
                _ => steps.push(Step::Fixpoint(vec![Step::Pass(pass)])),
            }
        }
        Pipeline::from_steps(steps)
    }

    /// Runs `steps` as written, with `ssa` or `out-of-ssa` inserted before each step that requires
    /// a form which the earlier steps do not guarantee.
    pub(super) fn from_steps(steps: Vec<Step>) -> Pipeline {
        let mut pipeline = Pipeline::default();
        let mut current_form = None;
        for step in steps {
            let required_form = find_required_form(&step);
            if let Some(form) = required_form.filter(|&form| current_form != Some(form)) {
                let conversion = Pass::all().iter().find(|pass| pass.output_form == Some(form));
                let conversion = conversion.expect("the registry has a conversion to each form");
                pipeline.steps.push(Step::Pass(conversion.clone()));
            }
            let output_form = step.passes().iter().rev().find_map(|pass| pass.output_form);
            current_form = output_form.or(required_form).or(current_form);
            pipeline.steps.push(step);
        }
        pipeline
    }

    /// Returns this pipeline without the pass called `name`. A form conversion stays wherever a
    /// remaining pass requires it. The size limit of a removed pass moves to the next pass.
    pub fn without(mut self, name: &str) -> Pipeline {
        // A conversion that is inserted again would lose its size limit, so it is not removed.
        let is_required = |pass: &Pass| {
            let later_steps = self.steps.iter().skip_while(|step| !step.passes().contains(&pass));
            let next_form = later_steps.skip(1).find_map(find_required_form);
            pass.size_limit.is_some() && next_form.is_some() && next_form == pass.output_form
        };
        let steps =
            remove_passes(self.steps.clone(), &|pass| pass.name == name && !is_required(pass));
        self.skipped.push(name.into());
        Pipeline { skipped: self.skipped, ..Pipeline::from_steps(steps) }
    }
}

fn find_required_form(step: &Step) -> Option<Form> {
    step.passes().iter().find_map(|pass| pass.required_form)
}

/// Whether a pass that requires `form` can share a fixpoint with `steps`.
fn accepts_form(steps: &[Step], form: Option<Form>) -> bool {
    form.is_none()
        || steps.iter().find_map(find_required_form).is_none_or(|required| Some(required) == form)
}

/// Removes the passes that satisfy `predicate`, and the fixpoints that become empty. The size limit
/// of a removed pass moves to the next remaining one. A group that changes no longer matches its
/// name, so it is expanded.
pub(super) fn remove_passes(steps: Vec<Step>, predicate: &dyn Fn(&Pass) -> bool) -> Vec<Step> {
    filter_steps(steps, predicate, &mut None)
}

/// `pending_limit` is the strictest limit of the passes removed since the last remaining one.
fn filter_steps(
    steps: Vec<Step>,
    predicate: &dyn Fn(&Pass) -> bool,
    pending_limit: &mut Option<SizeLimit>,
) -> Vec<Step> {
    let mut remaining = Vec::new();
    for step in steps {
        if pending_limit.is_none() && !step.passes().into_iter().any(predicate) {
            remaining.push(step);
            continue;
        }
        match step {
            Step::Pass(mut pass) => {
                *pending_limit = pass.size_limit.max(*pending_limit);
                if !predicate(&pass) {
                    pass.size_limit = pending_limit.take();
                    remaining.push(Step::Pass(pass));
                }
            }
            Step::Group { steps, .. } => {
                remaining.extend(filter_steps(steps, predicate, pending_limit))
            }
            Step::Fixpoint(steps) => {
                let body = filter_steps(steps, predicate, pending_limit);
                if !body.is_empty() {
                    remaining.push(Step::Fixpoint(body));
                }
            }
        }
    }
    remaining
}
