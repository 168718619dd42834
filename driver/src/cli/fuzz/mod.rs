//! `imp-opt fuzz`: tests passes on generated programs.

mod findings;
mod observer;
mod report;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use imp_opt::fuzz::{FuzzConfig, fuzz};
use imp_opt::generate::Feature;
use imp_opt::{Language, PassFormat};

use crate::args::parse_seconds;
use crate::console::{write_json, write_stderr, write_stdout};
use crate::error::CliError;
use crate::output_file::check_output_directory;
use crate::pipeline_args::PipelineArgs;
use crate::proof::{ProofArgs, check_query_dump};
use crate::style::ERROR;
use findings::FindingStore;
use observer::CampaignObserver;

/// The time limit if neither `--seconds` nor `--count` is given.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(20);

/// The lower bound on a pass timeout that is derived from the time limit, if the limit allows it.
const MIN_DERIVED_PASS_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum GeneratedLanguage {
    Imp,
    Bril,
}

#[derive(clap::Args)]
#[command(after_help = "If no passes are selected, it tests -O, -Os, -O1 and random pass orders.

Examples:
  imp-opt fuzz --seconds 60
  imp-opt fuzz -O1 --lang imp --seed 500000 --count 500000
  imp-opt fuzz --pass-cmd 'python3 lvn.py' --features core,mem")]
pub struct FuzzArgs {
    /// The time limit, including reduction [default: 20, unless --count is given]
    #[arg(long, value_name = "N", value_parser = parse_seconds)]
    seconds: Option<Duration>,
    /// The number of programs to test
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// The seed of the first program; later programs use consecutive seeds
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u64).range(..u64::MAX))]
    seed: u64,
    /// The language of the programs [default: both; with --pass-cmd, --interp-cmd or --features, bril]
    #[arg(long = "lang", value_name = "LANG")]
    language: Option<GeneratedLanguage>,
    /// The Bril extensions to generate [default: all; with --pass-cmd or --interp-cmd, core,float,mem]
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',')]
    features: Vec<Feature>,
    /// Save the reduced programs in this directory. Existing files are never overwritten
    #[arg(short, long = "out", value_name = "DIR", default_value = "fuzz-findings")]
    #[arg(allow_negative_numbers = true)]
    output_directory: PathBuf,
    /// The number of threads [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the program for --seed, with arguments to run it on, instead of testing
    #[arg(long, conflicts_with_all = ["seconds", "count", "json"])]
    show: bool,
    /// Let a program exit without freeing its allocations, as under a garbage collector
    #[arg(long)]
    allow_leaks: bool,
    /// Verify the IR after every pass
    #[arg(long)]
    verify_each: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Report only findings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    proof: ProofArgs,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub fn run_command(args: FuzzArgs) -> Result<(), CliError> {
    let config = args.build_config()?;
    if args.show {
        return write_stdout(&config.format_program_with_args(args.seed));
    }
    check_output_directory("-o", &args.output_directory)?;
    let observer = CampaignObserver::new(FindingStore::new(&args), args.quiet);
    let report = fuzz(&config, &observer);
    let (store, save_result) = observer.finish();
    config.options.external_passes.start_log.check_started()?;
    if args.json {
        write_json(&report::build_json(&report, args.seed, &store))?;
    } else {
        for (index, group) in report.groups.iter().enumerate() {
            let description = report::format_finding(group, &store);
            write_stderr(format!("{ERROR}finding {}{ERROR:#}: {description}\n", index + 1));
        }
    }
    save_result?;
    check_query_dump(config.options.proof.as_ref())?;
    if report.statistics.program_count == 0 {
        return Err(CliError::fatal(
            "the time limit was reached before any program was tested; raise --seconds",
        ));
    }
    let proof_options = config.options.proof.as_ref().filter(|_| args.proof.prove);
    let summary = report::format_summary(&report, args.seed, proof_options);
    if !report.groups.is_empty() {
        return Err(CliError::Finding(summary));
    }
    let is_unknown = report.first_unproved.is_some();
    if !args.quiet || is_unknown {
        write_stderr(summary);
    }
    if is_unknown { Err(CliError::Inconclusive) } else { Ok(()) }
}

impl FuzzArgs {
    fn build_config(&self) -> Result<FuzzConfig, CliError> {
        let mut config = FuzzConfig::new(self.pipeline.build_options()?);
        self.proof.check_provable(&config.options)?;
        if let Some(validation) = &mut config.options.validation {
            validation.limits.allows_leaks = self.allow_leaks;
        }
        let external_passes = &mut config.options.external_passes;
        if self.language == Some(GeneratedLanguage::Imp) {
            if !self.features.is_empty() {
                return Err(CliError::fatal(
                    "--features selects Bril extensions; remove --lang imp",
                ));
            }
            if external_passes.interpreter.is_some() {
                return Err(CliError::fatal("--interp-cmd runs Bril programs; remove --lang imp"));
            }
            if !external_passes.commands.is_empty() && external_passes.format != PassFormat::Ir {
                return Err(CliError::fatal(
                    "Bril cannot express all of IMP; add --pass-format ir",
                ));
            }
        }
        config.time_limit = match (self.seconds, self.count) {
            (None, None) => Some(DEFAULT_TIME_LIMIT),
            (time_limit, _) => time_limit,
        };
        if let Some(time_limit) = config.time_limit
            && !self.pipeline.has_timeout()
        {
            // A single hanging pass must not consume the whole time limit.
            let timeout = (time_limit / 8).max(MIN_DERIVED_PASS_TIMEOUT).min(time_limit * 3 / 4);
            external_passes.timeout = external_passes.timeout.min(timeout);
        }
        if !self.features.is_empty() {
            config.features = self.features.clone();
            config.language = Some(Language::Bril);
        }
        match self.language {
            Some(GeneratedLanguage::Imp) => config.language = Some(Language::Imp),
            Some(GeneratedLanguage::Bril) => config.language = Some(Language::Bril),
            None => {}
        }
        config.seeds = self.seed..self.seed.saturating_add(self.count.unwrap_or(u64::MAX));
        config.thread_count = self.jobs.map_or(config.thread_count, usize::from);
        config.randomises_pipeline = !self.pipeline.has_selection();
        config.skipped_passes = self.pipeline.skipped_pass_names();
        config.requires_fixpoint =
            !self.pipeline.has_pass_list() && config.skipped_passes.is_empty();
        config.options.verify_each = self.verify_each;
        config.options.proof = Some(self.proof.build_options(false)?);
        Ok(config)
    }
}
