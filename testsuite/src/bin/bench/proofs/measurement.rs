//! Optimises and proves one program, and records the steps and the time of the proof.

use std::cell::RefCell;
use std::time::Instant;

use imp_opt::validate::SearchEffort;
use imp_opt::{Format, Options, Proof, ProofOptions, Source, optimise};
use imp_testsuite::lower_source;

use super::mode::ProofMode;

thread_local! {
    /// The pass of each step of the current proof. `ProofOptions::on_step` cannot capture state.
    static STEP_PASSES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// The result for one program.
pub struct ProofMeasurement {
    pub program_name: String,
    /// The proof, or the description of the finding that precluded it.
    pub proof: Result<Proof, String>,
    /// The pass of each step, proved or not.
    pub step_passes: Vec<String>,
    pub wall_seconds: f64,
}

impl ProofMeasurement {
    pub fn is_proved(&self) -> bool {
        self.proof.as_ref().is_ok_and(Proof::is_proved)
    }
}

/// Optimises `source` with almost no testing, so that the time is that of the passes and the proof.
pub fn measure_proof(source: &Source, options: &Options, mode: &ProofMode) -> ProofMeasurement {
    let start = Instant::now();
    let module = lower_source(source);
    let format = Format::from_language(source.language);
    let mut options = options.clone().with_output_format(source, format);
    options.proof = Some(ProofOptions { on_step: Some(record_step), ..mode.options.clone() });
    if let Some(validation) = &mut options.validation {
        validation.random_input_count = 1;
        validation.limits.steps = 1_000;
        validation.search_effort = SearchEffort::Off;
    }
    let proof = match optimise(&module, &options, None) {
        Ok(optimised) => Ok(optimised.proof.expect("`options.proof` is set")),
        Err(finding) => Err(finding.describe(&module)),
    };
    ProofMeasurement {
        program_name: source.name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned(),
        proof,
        step_passes: STEP_PASSES.take(),
        wall_seconds: start.elapsed().as_secs_f64(),
    }
}

fn record_step(_step_number: usize, pass: &str) {
    STEP_PASSES.with_borrow_mut(|passes| passes.push(pass.to_owned()));
}
