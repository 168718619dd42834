//! Runs the external passes in sequence, and validates each one's output against the original.
//!
//! Starting a process is expensive, and a command need not be deterministic. So every output is
//! kept, and finding the failing pass never runs a command again.

use imp_frontend::bril::{NamingMode, format_json_instruction};
use imp_ir::{Diagnostic, Module};

use super::ExternalPasses;
use super::form::check_form;
use crate::finding::{FailingPass, Finding, PassFailure};
use crate::format::Format;
use crate::language::Language;
use crate::provisional::ProvisionalFinding;
use crate::snapshot::Snapshot;
use crate::validate::{self, Baseline, ComparisonMode, Difference, Validation, Verdict};

/// The original program, and the output of each external pass so far.
pub(crate) struct Chain<'a> {
    original: &'a Module,
    passes: &'a ExternalPasses,
    /// `None` if validation is off.
    options: Option<&'a validate::Options>,
    /// `None` until the passes run, unless the caller has one.
    pub baseline: Option<Baseline<'a>>,
    /// The output of each pass that has run.
    pub outputs: Vec<Module>,
    /// The verdict on the last program that was compared.
    pub validation: Option<Validation>,
    /// The first pass that removed a run-time error, where that is allowed.
    pub note: Option<Finding>,
    /// The first pass that made a well-typed program ill typed, where that is allowed.
    pub type_note: Option<Finding>,
    /// Whether a pass's output exceeded an implementation limit, so that no later pass has run.
    pub is_interrupted: bool,
    /// The first finding that a proof may still override.
    pub provisional: &'a mut ProvisionalFinding,
}

impl<'a> Chain<'a> {
    pub fn new(
        original: &'a Module,
        passes: &'a ExternalPasses,
        options: Option<&'a validate::Options>,
        provisional: &'a mut ProvisionalFinding,
    ) -> Chain<'a> {
        Chain {
            original,
            passes,
            options,
            baseline: None,
            outputs: Vec::new(),
            validation: None,
            note: None,
            type_note: None,
            is_interrupted: false,
            provisional,
        }
    }

    /// Runs every pass on the original, which was read from `language`. Each output is validated
    /// immediately, so a miscompilation is reported before a crash that it causes in a later pass.
    pub fn run(
        &mut self,
        language: Language,
        mut observer: Option<&mut (dyn FnMut(Snapshot) + '_)>,
    ) -> Result<(), Box<Finding>> {
        let mut text = self.passes.serialize_input(self.original, language).map_err(|error| {
            Finding::for_pass(FailingPass::WRITER, PassFailure::ill_formed(error.message))
        })?;
        if let (None, Some(options)) = (&self.baseline, self.options) {
            self.baseline = Baseline::new(self.original, options).ok();
        }
        let program_args = self.format_program_args();
        for (index, command) in self.passes.commands.iter().enumerate() {
            let (output, output_text) =
                match self.passes.run_pass(command, self.output(), text, &program_args)? {
                    Ok(result) => result,
                    Err(limit) => {
                        self.interrupt(command, &limit);
                        break;
                    }
                };
            text = output_text;
            if let Some(observer) = &mut observer {
                observer(Snapshot {
                    pass: command,
                    iteration: None,
                    enclosing_iterations: &[],
                    changed: output.to_string() != self.output().to_string(),
                    remarks: &[],
                    module: &output,
                });
            }
            let difference = self.find_new_difference(&output)?;
            if let Some(limit) = difference.as_ref().and_then(|it| find_limit_error(it, &output)) {
                self.interrupt(command, limit);
                break;
            }
            self.outputs.push(output);
            if let Some(difference) = difference {
                self.blame_pass(index, difference)?;
            }
            if let Some(form) = self.passes.get_required_form(index) {
                check_form(form, self.output(), &text, self.passes.format.language())
                    .map_err(|failure| Finding::for_pass(command, failure))?;
            }
            self.check_types(index)?;
        }
        Ok(())
    }

    /// Records an inconclusive verdict, because the output of `command` exceeds `limit`.
    fn interrupt(&mut self, command: &str, limit: &Diagnostic) {
        let reason = format!("imp-opt cannot run the output of pass `{command}`: {limit}");
        self.validation = Some(Validation::without_runs(self.original, reason));
        self.is_interrupted = true;
    }

    /// Reports the pass at `index` if its output has a type error that does not prevent execution,
    /// and its input has none. That is a note, or a finding in strict mode.
    fn check_types(&mut self, index: usize) -> Result<(), Box<Finding>> {
        let before = self.outputs[..index].last().unwrap_or(self.original);
        let Some(origin) = &self.outputs[index].origin else { return Ok(()) };
        let Some(warning) = origin.warnings.first() else { return Ok(()) };
        if before.origin.as_ref().is_some_and(|origin| !origin.warnings.is_empty()) {
            return Ok(());
        }
        let output = origin.text.get(warning.span.range()).unwrap_or_default();
        let excerpt = format_json_instruction(output).unwrap_or_else(|| output.to_owned());
        let failure = PassFailure::IllFormed { reason: warning.message.clone(), excerpt };
        let finding = Finding::for_pass(&self.passes.commands[index], failure);
        if self.passes.strict {
            return Err(finding);
        }
        self.type_note.get_or_insert(*finding);
        Ok(())
    }

    /// Returns the arguments that the passes may run the program on, as a tracing pass does.
    fn format_program_args(&self) -> Vec<String> {
        let find_generated_input = || self.baseline.as_ref()?.find_representative_input();
        let input = match self.options {
            Some(options) => options.user_inputs.first().or_else(find_generated_input),
            None => self.passes.unvalidated_input.as_ref(),
        };
        input.map_or(Vec::new(), |input| input.format_values(self.original))
    }

    /// The output of the last pass that has run, or else the original.
    pub fn output(&self) -> &Module {
        self.outputs.last().unwrap_or(self.original)
    }

    /// Compares the original with `next`, which was derived from [`Chain::output`]. Returns a
    /// difference that no earlier output shows.
    ///
    /// # Errors
    /// If the inputs generated for `next` expose a miscompilation by an earlier pass.
    pub fn find_new_difference(
        &mut self,
        next: &Module,
    ) -> Result<Option<Box<Difference>>, Box<Finding>> {
        let Some(difference) = self.compare_with_original(next)? else { return Ok(None) };
        for index in 0..self.outputs.len() {
            if let Some(earlier) = difference.recheck(self.original, &self.outputs[index])
                && (!earlier.is_removable_error() || difference.is_removable_error())
            {
                self.blame_pass(index, Box::new(earlier))?;
                return Ok(None);
            }
        }
        Ok(Some(difference))
    }

    /// Returns the most severe difference between the original and `other`, even if it is only a
    /// removed error.
    fn compare_with_original(
        &mut self,
        other: &Module,
    ) -> Result<Option<Box<Difference>>, Box<Finding>> {
        let (Some(options), Some(baseline)) = (self.options, &mut self.baseline) else {
            return Ok(None);
        };
        baseline.add_inputs_for(other, options);
        let validation =
            self.validation.insert(baseline.compare(other, ComparisonMode::MayRemoveErrors)?);
        Ok(match &validation.verdict {
            Verdict::Differs(difference) => Some(difference.clone()),
            _ => validation.removed_error.clone(),
        })
    }

    /// Attributes `difference` to the pass at `index`. Records a note if the difference is allowed,
    /// defers it if it is provisional, and returns the finding as an error otherwise.
    fn blame_pass(
        &mut self,
        index: usize,
        difference: Box<Difference>,
    ) -> Result<(), Box<Finding>> {
        let before = self.outputs[..index].last().unwrap_or(self.original);
        let change = Some(self.format_change(before, &self.outputs[index]));
        let culprit =
            FailingPass { pass: self.passes.commands[index].clone(), iteration: None, change };

        let is_allowed = difference.is_removable_error() && !self.passes.strict;
        let finding =
            Finding { failure: PassFailure::Miscompilation(difference), culprit, help: None };
        if !is_allowed {
            return self.provisional.defer(Box::new(finding));
        }
        self.note.get_or_insert(finding);
        Ok(())
    }

    /// Formats the two sides of a pass's diff: as Bril text for a Bril pass, and otherwise as IR.
    fn format_change(&self, before: &Module, after: &Module) -> (String, String) {
        if self.passes.format.is_bril()
            && let Ok(before) = Format::Bril.write(before, NamingMode::Original)
            && let Ok(after) = Format::Bril.write(after, NamingMode::Original)
        {
            return (before, after);
        }
        (before.to_string(), after.to_string())
    }
}

/// Returns the implementation limit at which the run of `module` in `difference` failed, if any.
fn find_limit_error<'m>(difference: &Difference, module: &'m Module) -> Option<&'m Diagnostic> {
    let found = &difference.found.outcome.error.as_ref()?.diagnostic;
    let has_same_output = difference.expected.output.starts_with(&difference.found.output);
    let mut errors = module.origin.as_ref()?.runtime_errors.iter();
    let is_found = |it: &Diagnostic| it.span == found.span && found.message.contains(&it.message);
    errors.find(|error| has_same_output && error.is_limit && is_found(error))
}
