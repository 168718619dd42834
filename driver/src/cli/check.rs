//! `imp-opt check`: proves a program free of run-time errors, or finds a counterexample.

use std::path::PathBuf;

use imp_opt::check::{DEFAULT_TERMINATION_BUDGET, Options, THOROUGH_TERMINATION_BUDGET, check};
use imp_opt::html::render_check_page;
use imp_opt::prover::{absint, deduction};
use imp_opt::{CheckFormatter, Language};

use crate::args::{SourceArgs, format_path_argument};
use crate::console::{write_json, write_stderr, write_styled_stdout};
use crate::error::CliError;
use crate::output_file::{OutputFile, reserve_stdout};
use crate::program::Program;
use crate::proof::SolverArgs;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  imp-opt check examples/arrays.imp
  imp-opt check --termination examples/euclid.imp
  imp-opt check --domain intervals examples/rounds.imp

Exit codes: 0 all properties proved, 1 one is refuted, 2 an error, 3 one is unknown")]
pub struct CheckArgs {
    /// The program, or - for standard input
    file: PathBuf,
    /// Prove with only this abstract domain [default: relations]
    #[arg(long)]
    domain: Option<DomainName>,
    /// Context sensitivity: the number of call sites in a call string [default: 2]
    #[arg(long, value_name = "N", visible_alias = "call-depth")]
    depth: Option<usize>,
    /// Also check that every loop and recursion terminates
    #[arg(long)]
    termination: bool,
    /// Prove with a much larger budget, and with z3 or cvc5 if installed
    #[arg(long, conflicts_with_all = ["domain", "depth"])]
    prove: bool,
    #[command(flatten)]
    solver: SolverArgs,
    /// Print the verification conditions of the assertions and annotations
    #[arg(long, conflicts_with_all = ["domain", "depth"])]
    show_conditions: bool,
    /// Show only refuted and unknown properties
    #[arg(short, long, conflicts_with = "json")]
    quiet: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Write an HTML report that annotates the source with verdicts and invariants
    #[arg(long, value_name = "FILE", allow_negative_numbers = true)]
    html: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DomainName {
    /// Whether each variable may be negative, zero or positive
    Signs,
    /// A lower and an upper bound for each variable
    Intervals,
    /// The residue of each variable modulo a constant, which includes parity
    #[value(alias = "parity")]
    Congruences,
    /// All of the above, and linear relations between variables
    Relations,
}

impl CheckArgs {
    fn build_options(&self, language: Language) -> Result<Options, CliError> {
        let defaults = absint::Options::default();
        let domain = match self.domain {
            None => defaults.domain,
            Some(DomainName::Signs) => absint::Domain::Signs,
            Some(DomainName::Intervals) => absint::Domain::Intervals,
            Some(DomainName::Congruences) => absint::Domain::Congruences,
            Some(DomainName::Relations) => absint::Domain::Relations,
        };
        // Another method of proof would hide the precision of the selected analysis.
        let uses_all_methods = self.domain.is_none() && self.depth.is_none();
        let solver = if self.prove { self.solver.create_solver()? } else { None };
        Ok(Options {
            analysis: absint::Options {
                domain,
                max_call_string_length: self.depth.unwrap_or(defaults.max_call_string_length),
                termination: self.termination,
                ..defaults
            },
            deduction: uses_all_methods
                .then_some(deduction::Options { is_full_effort: self.prove, solver }),
            lists_conditions: self.show_conditions,
            allow_concrete_execution: uses_all_methods,
            has_checked_tags: matches!(language, Language::Imp | Language::Lc),
            termination_budget: if self.prove {
                THOROUGH_TERMINATION_BUDGET
            } else {
                DEFAULT_TERMINATION_BUDGET
            },
            ..Options::default()
        })
    }
}

pub fn run_command(args: CheckArgs) -> Result<(), CliError> {
    let Program { source, module } = &Program::load(&args.file, &args.source, &[])?;
    if args.json {
        reserve_stdout("--json")?;
    }
    let html_file = OutputFile::open_html(args.html.as_deref())?;
    let options = args.build_options(source.language)?;
    let report = check(module, &options).map_err(CliError::fatal)?;
    let mut program_args = vec![format_path_argument(&args.file)];
    program_args.extend(args.source.to_args());
    let formatter = CheckFormatter { source, module, program_args };
    if let Some(html_file) = &html_file {
        html_file.write(&render_check_page(&formatter, &report))?;
    }
    if args.json {
        write_json(&formatter.format_json(&report))?;
    } else {
        let conditions =
            if args.show_conditions { formatter.format_conditions(&report) } else { String::new() };
        let text = conditions + &formatter.format_text(&report, args.quiet);
        if html_file.is_some_and(|file| file.is_stdout()) {
            write_stderr(text);
        } else {
            write_styled_stdout(&text)?;
        }
    }
    if let Some(solver) = options.deduction.and_then(|deduction| deduction.solver) {
        solver.check_dump()?;
    }
    match report.overall_verdict() {
        "refuted" => Err(CliError::Finding(String::new())),
        "unknown" => Err(CliError::Inconclusive),
        _ => Ok(()),
    }
}
