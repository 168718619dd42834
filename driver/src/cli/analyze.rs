//! `imp-opt analyze`: prints the results of an analysis.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use imp_opt::analyze::{self, Analysis, View, Widening};
use imp_opt::frontend::imp::{TextbookNotations, detect_notations};
use imp_opt::{Language, Source};
use serde::Serialize;

use crate::args::{SourceArgs, format_enum_value};
use crate::console::{write_json, write_stdout};
use crate::error::CliError;
use crate::optimiser_args::OptimiserArgs;
use crate::output_file::reserve_stdout;
use crate::program::Program;

/// Other names for each analysis in the literature. They are suggested corrections, not aliases.
const ALTERNATIVE_NAMES: &[(Analysis, &[&str])] = &[
    (Analysis::ReachingDefs, &["reaching-definitions", "reaching", "rd"]),
    (Analysis::Liveness, &["live-variables", "live-variable", "live-vars", "live", "lv"]),
    (Analysis::Defined, &["defined-variables", "initialised-variables", "initialized-variables"]),
    (Analysis::Constants, &["constant-propagation", "const-prop", "cprop", "cp"]),
    (Analysis::AvailableExprs, &["available-expressions", "available", "ae"]),
    (
        Analysis::VeryBusy,
        &["very-busy-expressions", "anticipated-expressions", "anticipable-expressions", "vb"],
    ),
    (
        Analysis::Dominators,
        &["dominance", "dominator-tree", "dominance-frontiers", "frontiers", "domtree", "dom"],
    ),
    (Analysis::UseDef, &["use-def-chains", "use-definition-chains", "ud-chains", "ud"]),
    (Analysis::DefUse, &["def-use-chains", "definition-use-chains", "du-chains", "du"]),
    (Analysis::PostDominators, &["postdominators", "post-dominance", "postdom", "pdom"]),
    (Analysis::ControlDependence, &["control-dependences", "control-dependencies", "cdg"]),
    (Analysis::Loops, &["natural-loops", "loop-nest", "loop-info"]),
    (Analysis::Signs, &["sign"]),
    (Analysis::Intervals, &["interval", "ranges", "range", "value-ranges", "value-range"]),
    (Analysis::Congruences, &["congruence", "parity"]),
    (Analysis::Relations, &["polyhedra", "octagons", "linear-relations"]),
    (Analysis::Types, &["type-inference", "flow-typing"]),
];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  imp-opt analyze reaching-defs --trace examples/reaching.imp")]
pub struct AnalyzeArgs {
    /// The analysis to run
    #[arg(value_parser = AnalysisParser)]
    analysis: Analysis,
    /// The program, or - for standard input
    file: PathBuf,
    /// Show a row for each statement and condition of an IMP program [default for a program with
    /// labels, such as `[x := 5]1`]
    #[arg(long, overrides_with = "per_block")]
    per_statement: bool,
    /// Show a row for each basic block [default for other programs]
    #[arg(long)]
    per_block: bool,
    /// Show the equations that the solver solves
    #[arg(long)]
    equations: bool,
    /// The widening operator of `intervals` and `relations` [default: thresholds]
    #[arg(long, value_name = "OPERATOR")]
    widening: Option<WideningName>,
    /// Show every iteration of the solver
    #[arg(long)]
    trace: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    optimiser: OptimiserArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum WideningName {
    /// Relax an unstable bound to a comparison in the program first
    Thresholds,
    /// Relax an unstable bound directly to infinity
    Standard,
}

impl AnalyzeArgs {
    /// Fails if an option does not apply to the analysis.
    fn check_options(&self) -> Result<(), CliError> {
        let name = format_enum_value(self.analysis);
        let has_bounds = matches!(self.analysis, Analysis::Intervals | Analysis::Relations);
        if self.widening.is_some() && !has_bounds {
            let message =
                format!("--widening applies to `intervals` and `relations`, not `{name}`");
            return Err(CliError::fatal(message));
        }
        if self.equations && matches!(self.analysis, Analysis::Loops | Analysis::Types) {
            return Err(CliError::fatal(format!("--equations does not apply to `{name}`")));
        }
        Ok(())
    }

    /// Returns the view that the options select for `source`, or the default for its notation.
    fn select_view(&self, source: &Source) -> Result<View, CliError> {
        let is_imp = source.language == Language::Imp;
        match (self.per_statement, is_imp, self.optimiser.has_pass_selection()) {
            (true, true, false) => Ok(View::Statements),
            (true, true, true) => Err(CliError::fatal(
                "--per-statement shows the source, so it cannot be combined with passes; analyse \
                 the output of `--emit imp` instead",
            )),
            (true, false, _) => Err(CliError::fatal(format!(
                "--per-statement shows IMP programs, and {} is not one; omit it for a row per basic \
                 block",
                source.name
            ))),
            (false, true, false) => Ok(match detect_notations(source.text()) {
                TextbookNotations { has_labels: true, .. } if !self.per_block => View::Statements,
                TextbookNotations { has_goto: true, .. } => View::SourceBlocks,
                _ => View::IrBlocks,
            }),
            (false, ..) => Ok(View::IrBlocks),
        }
    }
}

/// Parses an [`Analysis`]. If the value is one of the [`ALTERNATIVE_NAMES`], the error suggests the
/// corresponding analysis; clap's own suggestion is based only on string similarity.
#[derive(Clone)]
struct AnalysisParser;

impl TypedValueParser for AnalysisParser {
    type Value = Analysis;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Analysis, clap::Error> {
        EnumValueParser::new().parse_ref(command, arg, value).map_err(|mut error| {
            if let Some(analysis) = find_by_alternative_name(&value.to_string_lossy()) {
                let suggestion = ContextValue::String(format_enum_value(analysis));
                error.insert(ContextKind::SuggestedValue, suggestion);
            }
            error
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Analysis::value_variants().iter().filter_map(Analysis::to_possible_value)))
    }
}

/// Looks up `name` in [`ALTERNATIVE_NAMES`], ignoring case, word separators and an `-analysis` suffix.
fn find_by_alternative_name(name: &str) -> Option<Analysis> {
    let name = name.to_lowercase().replace(['_', ' '], "-");
    let name = name.trim_end_matches("-analysis");
    let entry = ALTERNATIVE_NAMES.iter().find(|(_, names)| names.contains(&name));
    entry.map(|&(analysis, _)| analysis)
}

pub fn run_command(args: AnalyzeArgs) -> Result<(), CliError> {
    args.check_options()?;
    let program = Program::load(&args.file, &args.source, &[])?;
    if args.analysis == Analysis::Types && program.source.language == Language::Imp {
        let report = analyze::analyze_types(&program.source)
            .map_err(|errors| CliError::from_diagnostics(&program.source, &errors))?;
        return print_report(&report, args.json);
    }
    let view = args.select_view(&program.source)?;
    reserve_stdout("the analysis")?;
    let mut options = args.optimiser.build_options(None)?;
    options.external_passes.unvalidated_input = program.parse_recorded_input();
    let (source, optimised) = args.optimiser.optimise_program(program, &options)?;
    let options = analyze::Options {
        trace: args.trace,
        equations: args.equations,
        syntax: options.syntax,
        widening: match args.widening {
            Some(WideningName::Standard) => Widening::Standard,
            Some(WideningName::Thresholds) | None => Widening::Thresholds,
        },
        observe: args.source.observe,
        ..analyze::Options::default()
    };
    let report = if view == View::IrBlocks {
        let find_line_number = |span| source.find_line_number(span);
        analyze::analyze_module(&optimised.module, args.analysis, &options, &find_line_number)
            .map_err(|error| vec![error])
    } else {
        analyze::analyze_source(&source, args.analysis, view == View::Statements, &options)
    };
    let report = report.map_err(|errors| CliError::from_diagnostics(&source, &errors))?;
    print_report(&report, args.json)
}

fn print_report(report: &(impl Display + Serialize), as_json: bool) -> Result<(), CliError> {
    if as_json { write_json(report) } else { write_stdout(&report.to_string()) }
}
