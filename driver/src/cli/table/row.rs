//! Computes the table row for one file.

use std::path::Path;

use imp_opt::validate::{InstructionCounts, Verdict};
use imp_opt::{FindingKind, Format, Optimised, Options, optimise};
use serde::Serialize;
use serde_json::Value;

use super::BatchConfig;
use crate::error::CliError;
use crate::program::Program;
use crate::summary::{format_override_note, format_removed_error_note, format_type_note};

/// The verdict for one file, ordered from the most to the least severe.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Status {
    Finding(FindingKind),
    /// The file could not be read or lowered, or is not supported by the pipeline.
    Error,
    Inconclusive,
    NotValidated,
    Same,
}

impl From<Status> for &str {
    fn from(status: Status) -> &'static str {
        match status {
            Status::Finding(kind) => kind.as_str(),
            Status::Error => "error",
            Status::Inconclusive => "inconclusive",
            Status::NotValidated => "not-validated",
            Status::Same => "same",
        }
    }
}

/// An instruction count before and after optimisation.
#[derive(Clone, Copy, Serialize)]
pub struct CountChange {
    pub before: u64,
    pub after: u64,
}

/// The result for one file. It serialises to an element of `files` in the `--json` output.
#[derive(Serialize)]
pub struct Row {
    pub file: String,
    #[serde(rename = "verdict")]
    pub status: Status,
    /// A one-line description of the verdict, finding or error.
    pub message: String,
    /// The result of the proof, if one was attempted.
    pub proof: Option<Value>,
    /// The proof line, if the proof is not complete.
    #[serde(skip)]
    pub unproved_summary: Option<String>,
    /// Whether none of the compared runs printed anything.
    #[serde(rename = "silent")]
    pub has_no_output: bool,
    /// The number of inputs on which both programs ran to completion.
    #[serde(rename = "ended")]
    pub completed_input_count: usize,
    #[serde(rename = "instructions")]
    pub static_counts: Option<CountChange>,
    #[serde(rename = "executed")]
    pub dynamic_counts: Option<InstructionCounts>,
    /// The note that an external pass removed a run-time error, or that the proof overrides a
    /// difference.
    pub note: Option<String>,
    pub finding: Option<Value>,
    /// The passes that still changed the program at the iteration limit.
    pub iteration_limited: Vec<&'static str>,
    /// The passes that the limit on code growth stopped.
    pub growth_limited: Vec<&'static str>,
    /// The passes that the limit on phis stopped.
    pub phi_limited: Vec<&'static str>,
    /// Warnings about the source, for standard error.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Row {
    /// Loads, optimises and validates the program at `path`.
    pub fn compute(path: &Path, config: &BatchConfig) -> Row {
        let program = match Program::load_silently(path, config.source_args, &config.program_args) {
            Ok(program) => program,
            Err(message) => return Row::from_error(path, message),
        };
        let module = &program.module;
        let row = match build_options(&program, config) {
            Err(error) => Row::from_error(path, error.format_summary()),
            Ok(options) => match optimise(module, &options, None) {
                Ok(optimised) => Row::from_optimised(path, &program, &optimised),
                Err(finding) => Row {
                    finding: Some(finding.to_json(module)),
                    ..Row::new(
                        path,
                        Status::Finding(finding.failure.kind()),
                        finding.format_summary_with_detail(module),
                    )
                },
            },
        };
        Row { warnings: program.collect_warnings(), ..row }
    }

    pub fn from_error(path: &Path, message: String) -> Row {
        Row::new(path, Status::Error, message)
    }

    /// Whether every step of this file was proved.
    pub fn is_proved(&self) -> bool {
        self.proof.is_some() && self.unproved_summary.is_none()
    }

    fn new(path: &Path, status: Status, message: String) -> Row {
        Row {
            file: path.display().to_string(),
            status,
            message,
            proof: None,
            unproved_summary: None,
            has_no_output: false,
            completed_input_count: 0,
            static_counts: None,
            dynamic_counts: None,
            note: None,
            finding: None,
            iteration_limited: Vec::new(),
            growth_limited: Vec::new(),
            phi_limited: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn from_optimised(path: &Path, program: &Program, optimised: &Optimised) -> Row {
        let mut row = Row::new(path, Status::NotValidated, "not validated".into());
        let size_before = program.module.size();
        let size_after = optimised.size;
        if !optimised.is_interrupted {
            row.static_counts =
                Some(CountChange { before: size_before as u64, after: size_after as u64 });
        }
        row.iteration_limited = optimised.statistics.oscillating.clone();
        row.growth_limited = optimised.statistics.budget_limited.clone();
        row.phi_limited = optimised.statistics.phi_limited.clone();
        let removed_error_note = optimised.note.as_ref().map(format_removed_error_note);
        row.note = removed_error_note.or(optimised.type_note.as_ref().map(format_type_note));
        if let Some(proof) = &optimised.proof {
            row.proof = Some(proof.to_json(&program.source));
            if !proof.is_proved() {
                row.unproved_summary = Some(proof.format_summary(&program.source));
            }
            if let Some(finding) = &proof.overridden_finding {
                let summary = finding.format_summary_with_detail(&program.module);
                row.note.get_or_insert(format_override_note(&summary));
            }
        }
        if let Some(validation) = &optimised.validation {
            row.status = if validation.verdict == Verdict::Same {
                Status::Same
            } else {
                Status::Inconclusive
            };
            row.message = validation.to_string();
            row.has_no_output = validation.has_no_output;
            row.completed_input_count = validation.completed_input_count;
            row.dynamic_counts = validation.executed;
        }
        row
    }
}

/// Specialises the options of the batch for `program`.
fn build_options(program: &Program, config: &BatchConfig) -> Result<Options, CliError> {
    let mut options = config.options.clone();
    if let Some(validation) = &mut options.validation {
        *validation =
            program.build_validation_options(&config.program_args, config.execution_args)?;
    } else {
        options.external_passes.unvalidated_input = program.select_input(&config.program_args);
    }
    let language = program.source.language;
    if language.is_bril() || options.keeps_ssa {
        // Bril is counted and validated in the form in which it would be emitted.
        options = options.with_output_format(&program.source, Format::from_language(language));
    }
    program.check_supported(&options)?;
    Ok(options)
}
