//! The executable form of a pipeline: groups are expanded, and passes are numbered densely so that
//! per-pass state fits in bit sets and vectors.

use super::budget::SizeLimit;
use super::pass::{Pass, Transform};
use super::pipeline::{Pipeline, Step};

pub(super) struct Schedule<'a> {
    /// The distinct passes, which tasks refer to by index.
    pub passes: Vec<&'a Pass>,
    pub tasks: Vec<Task>,
}

pub(super) enum Task {
    RunPass(usize),
    ApplySizeLimit(SizeLimit),
    /// Follows each outermost fixpoint: resumes the functions that reached the iteration limit.
    ResetIterationLimit,
    Fixpoint(Vec<Task>),
}

impl<'a> Schedule<'a> {
    pub fn new(pipeline: &'a Pipeline) -> Self {
        let passes = pipeline.passes();
        let mut tasks = Vec::new();
        for task in lower_steps(&pipeline.steps, &passes) {
            let is_fixpoint = matches!(task, Task::Fixpoint(_));
            tasks.push(task);
            if is_fixpoint {
                tasks.push(Task::ResetIterationLimit);
            }
        }
        Schedule { passes, tasks }
    }

    /// Whether `task` contains only function passes, and so can run on one function at a time.
    pub fn is_function_local(&self, task: &Task) -> bool {
        match task {
            Task::RunPass(index) => matches!(self.passes[*index].transform, Transform::Function(_)),
            Task::ApplySizeLimit(_) => false,
            Task::ResetIterationLimit => true,
            Task::Fixpoint(tasks) => tasks.iter().all(|task| self.is_function_local(task)),
        }
    }
}

fn lower_steps(steps: &[Step], passes: &[&Pass]) -> Vec<Task> {
    let mut tasks = Vec::new();
    for step in steps {
        match step {
            Step::Pass(pass) => {
                if let Some(limit) = pass.size_limit {
                    tasks.push(Task::ApplySizeLimit(limit));
                }
                let index = passes.iter().position(|listed| listed.name == pass.name);
                tasks.push(Task::RunPass(index.expect("`passes` lists every pass")));
            }
            Step::Group { steps, .. } => tasks.extend(lower_steps(steps, passes)),
            Step::Fixpoint(steps) => tasks.push(Task::Fixpoint(lower_steps(steps, passes))),
        }
    }
    tasks
}
