//! The configuration of a campaign, which maps each seed to a program, a pipeline and inputs.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use imp_passes::{Pass, Pipeline};
use imp_validate::{Format, Language, Options, ProofEffort, Source, validate};

use crate::generate::{self, Feature, ProgramSize};
use crate::os;
use crate::reduce::TestCase;

/// The pipeline, programs and limits of a campaign.
#[derive(Clone, Debug)]
pub struct FuzzConfig {
    /// The pipeline and the external passes under test. The output format and the validation
    /// options, except for `allows_leaks`, are overridden for each program. Programs are proved
    /// only under [`ProofEffort::Full`].
    pub options: Options,
    /// Whether each seed selects a random built-in pipeline instead of the one in `options`.
    pub randomises_pipeline: bool,
    /// The names of built-in passes to remove from every pipeline.
    pub skipped_passes: Vec<&'static str>,
    /// Whether failure to reach a fixpoint is a finding. It never is for a random pass order.
    pub requires_fixpoint: bool,
    /// IMP or Bril. `None` selects Bril for even seeds and IMP for odd seeds.
    pub language: Option<Language>,
    /// The features that Bril programs may use.
    pub features: Vec<Feature>,
    /// The size of each Bril program.
    pub program_size: ProgramSize,
    /// The seeds to test. If they end at `u64::MAX`, a campaign with external commands skips some
    /// whose programs would probably repeat a finding.
    pub seeds: Range<u64>,
    /// The time limit of the whole campaign, including reduction. It has no effect on
    /// `wasm32-unknown-unknown`, which has no clock.
    pub time_limit: Option<Duration>,
    /// The number of worker threads.
    pub thread_count: usize,
}

/// The pipeline that one seed selects.
#[derive(Clone, Debug)]
pub enum PipelineSelection {
    /// The pipeline in [`FuzzConfig::options`].
    Configured,
    /// `-O1`.
    O1,
    /// `-Os`.
    Size,
    /// `-O`.
    Full,
    /// A random sequence of passes, run as by `--passes`.
    RandomOrder(Vec<&'static Pass>),
}

impl FuzzConfig {
    /// Returns a configuration that tests `options` on all seeds, with no time limit. External
    /// passes receive packed Bril programs with [`Feature::COMMON`]. Other pipelines receive both
    /// languages, with all features.
    pub fn new(options: Options) -> FuzzConfig {
        let has_external_passes = options.external_passes.has_commands();
        let (language, features, program_size) = if has_external_passes {
            (Some(Language::Bril), Feature::COMMON, ProgramSize::Packed)
        } else {
            (None, Feature::ALL, ProgramSize::Small)
        };
        FuzzConfig {
            options,
            randomises_pipeline: false,
            skipped_passes: Vec::new(),
            requires_fixpoint: true,
            language,
            features: features.to_vec(),
            program_size,
            seeds: 0..u64::MAX,
            time_limit: None,
            thread_count: os::get_core_count(),
        }
    }

    /// Generates the program of `seed`.
    pub fn generate_source(&self, seed: u64) -> Source {
        if self.language.map_or(seed.is_multiple_of(2), Language::is_bril) {
            let text = generate::bril(seed, &self.features, self.program_size);
            Source::new(format!("{seed}.bril"), text, Language::Bril)
        } else {
            Source::new(format!("{seed}.imp"), generate::imp(seed), Language::Imp)
        }
    }

    /// Generates and lowers the program of `seed`.
    pub(super) fn generate_test_case(&self, seed: u64) -> TestCase {
        let source = self.generate_source(seed);
        let module = source.lower(&[]).unwrap_or_else(|errors| {
            panic!("the generated program of seed {seed} is invalid: {}", errors[0].message)
        });
        TestCase::new(source, module)
    }

    /// Returns the program of `seed`, with one of the inputs on which a campaign tests it: the one
    /// that an external pass finds in `IMP_OPT_ARGS`.
    pub fn format_program_with_args(&self, seed: u64) -> String {
        let mut test_case = self.generate_test_case(seed);
        let baseline =
            validate::Baseline::new(&test_case.module, &self.build_validation_options(seed));
        if let Some(input) =
            baseline.ok().and_then(|baseline| baseline.find_representative_input().cloned())
        {
            test_case.input = input;
        }
        test_case.format_with_args()
    }

    /// Returns the pipeline to run on the program of `seed`.
    pub fn select_pipeline(&self, seed: u64) -> PipelineSelection {
        if !self.randomises_pipeline {
            return PipelineSelection::Configured;
        }
        // With the generator's own seed, the pipeline would correlate with the program's features.
        let mut rng = Rng::with_seed(!seed);
        match rng.u8(..10) {
            0 => PipelineSelection::O1,
            1..5 => PipelineSelection::Full,
            5 => PipelineSelection::Size,
            _ => {
                let mut passes: Vec<_> = Pass::all().iter().collect();
                rng.shuffle(&mut passes);
                passes.truncate(rng.usize(1..=passes.len()));
                PipelineSelection::RandomOrder(passes)
            }
        }
    }

    /// Returns the options with which to optimise and validate `source`, the program of `seed`.
    pub fn build_options(&self, seed: u64, source: &Source) -> Options {
        let mut pipeline = match self.select_pipeline(seed) {
            PipelineSelection::Configured => self.options.pipeline.clone(),
            PipelineSelection::O1 => Pipeline::textbook(),
            PipelineSelection::Size => Pipeline::for_size(),
            PipelineSelection::Full => Pipeline::full(),
            PipelineSelection::RandomOrder(passes) => Pipeline::of(passes.into_iter().cloned()),
        };
        for name in &self.skipped_passes {
            pipeline = pipeline.without(name);
        }
        let options = Options {
            external_passes: self.options.external_passes.clone(),
            language: source.language,
            validation: Some(self.build_validation_options(seed)),
            proof: self.options.proof.clone().filter(|proof| proof.effort == ProofEffort::Full),
            verify_each: self.options.verify_each,
            ..Options::new(pipeline)
        };
        // After built-in passes, Bril is written and parsed again, which also tests the writer.
        let uses_bril_writer = source.language.is_bril() && !options.pipeline.is_empty();
        if uses_bril_writer { options.with_output_format(source, Format::Bril) } else { options }
    }

    fn build_validation_options(&self, seed: u64) -> validate::Options {
        let mut validation = validate::Options { seed, ..Default::default() };
        validation.limits.allows_leaks =
            self.options.validation.as_ref().is_some_and(|options| options.limits.allows_leaks);
        match self.program_size {
            ProgramSize::Packed => {
                validation.random_input_count = 16;
                validation.limits.steps = 100_000;
            }
            ProgramSize::Small => {
                validation.random_input_count = 4;
                validation.limits.steps = 10_000;
                // The reference interpreter doubles the time per program, so it runs on only a
                // quarter of the programs of each language.
                validation.cross_check_engines = seed % 8 < 2;
            }
        }
        validation
    }
}
