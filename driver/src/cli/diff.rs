//! `imp-opt diff`: compares two programs by differential testing, and tries to prove them equal.

use std::path::PathBuf;

use imp_opt::interp::list_main_parameters;
use imp_opt::ir::Module;
use imp_opt::validate::{
    Baseline, ComparisonMode, Validation, Verdict, compare_libraries, find_library_mismatch,
    find_signature_mismatch,
};
use imp_opt::{Finding, Language, Proof, ProofOptions};

use crate::args::{ExecutionArgs, SourceArgs};
use crate::console::{write_json, write_note, write_styled_stdout};
use crate::error::CliError;
use crate::program::Program;
use crate::proof::{ProofArgs, check_query_dump, clear_progress, print_invariants};
use crate::summary::{
    format_instruction_counts, format_override_note, format_proof, format_verdict,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  imp-opt diff before.bril after.bril
  imp-opt diff examples/gcd.imp optimised.ir x=12 y=18

Exit codes: 0 same, 1 differs, 2 an error, 3 inconclusive
With --prove: 0 proved, 1 differs, 2 an error, 3 unknown")]
pub struct DiffArgs {
    /// The reference program, or - for standard input
    original: PathBuf,
    /// The program to compare with it, which must have the same parameters
    other: PathBuf,
    /// An input to compare on, besides generated ones: name=value, or the next parameter's value
    #[arg(value_name = "ARG")]
    program_args: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    proof: ProofArgs,
    /// Print the loop invariants of the proof
    #[arg(long)]
    remarks: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run_command(args: DiffArgs) -> Result<(), CliError> {
    if args.original.as_os_str() == "-" && args.other.as_os_str() == "-" {
        return Err(CliError::fatal("only one of the two programs can come from standard input"));
    }
    let original = Program::load(&args.original, &args.source, &args.program_args)?;
    let arity = list_main_parameters(&original.module).map(|params| params.len());
    let other = Program::load_with_arity(&args.other, &args.source, arity)?;
    let proof_options =
        ProofOptions { describes_invariants: args.remarks, ..args.proof.build_options(true)? };
    let mut validation = compare_programs(&original, &other, &args, &proof_options)?;
    let proof = prove_programs(&original, &other, &mut validation, &proof_options);
    proof.iter().for_each(|proof| print_invariants(proof, &original.source));

    let size_before = original.module.size();
    let size_after = other.module.size();
    if args.json {
        let mut object = validation.to_json(&original.module);
        object["instructions"] = serde_json::json!({ "before": size_before, "after": size_after });
        object["proof"] = proof.as_ref().map(|proof| proof.to_json(&original.source)).into();
        write_json(&object)?;
    } else if let Verdict::Differs(difference) = &validation.verdict {
        let names = [&original, &other].map(|program| program.source.name.as_str());
        let description = difference.describe(&original.module, names);
        write_styled_stdout(&format!("{validation}\n{description}"))?;
    } else {
        let mut text = format_instruction_counts(size_before, size_after, Some(&validation));
        text += &format_verdict(&validation);
        if let Some(proof) = &proof {
            text += &format_proof(proof, proof.format_comparison_summary(&original.source));
        }
        write_styled_stdout(&text)?;
    }
    check_query_dump(Some(&proof_options))?;
    match validation.verdict {
        Verdict::Differs(_) => Err(CliError::Finding(String::new())),
        _ if args.proof.prove => args.proof.check_proved(proof.as_ref()),
        Verdict::Same => Ok(()),
        Verdict::Inconclusive => Err(CliError::Inconclusive),
    }
}

/// Tries to prove that `other` refines `original`, unless an input distinguishes them. A complete
/// proof overrides a provisional difference in `validation`.
fn prove_programs(
    original: &Program,
    other: &Program,
    validation: &mut Validation,
    options: &ProofOptions,
) -> Option<Proof> {
    if matches!(&validation.verdict, Verdict::Differs(difference) if !difference.is_provisional()) {
        return None;
    }
    let proof = Proof::compare(&original.module, &other.module, options.clone());
    clear_progress(Some(options));
    if let Some(difference) = validation.override_with(&proof) {
        let [_, status] = difference.format_statuses();
        let input = difference.describe_input(&original.module);
        let name = &other.source.name;
        write_note(format_override_note(&format!("{name} was {status}; input: {input}")));
    }
    Some(proof)
}

fn compare_programs(
    original: &Program,
    other: &Program,
    args: &DiffArgs,
    proof_options: &ProofOptions,
) -> Result<Validation, CliError> {
    let build_error = |reason: &str| {
        let message =
            format!("cannot compare {} with {}: {reason}", other.source.name, original.source.name);
        CliError::fatal(message)
    };
    if let Some(reason) = find_parameter_mismatch(original, other) {
        return Err(build_error(&reason));
    }
    let mut options = original.build_validation_options(&args.program_args, &args.execution)?;
    proof_options.raise_search_effort(&mut options);
    if let Some(input) = other.parse_recorded_input()
        && !options.user_inputs.contains(&input)
    {
        options.user_inputs.push(input);
    }
    let result = match Baseline::new(&original.module, &options) {
        Ok(mut baseline) => {
            baseline.add_inputs_for(&other.module, &options);
            baseline.compare(&other.module, ComparisonMode::Strict)
        }
        Err(_) => compare_libraries(&original.module, &other.module, &options),
    };
    result.map_err(|engine_mismatch| {
        CliError::finding(Box::<Finding>::from(engine_mismatch).describe(&original.module))
    })
}

/// Returns the reason why the programs cannot run on the same inputs, if there is one. IMP inputs
/// are identified by name, so between two IMP programs the names must match too.
fn find_parameter_mismatch(original: &Program, other: &Program) -> Option<String> {
    if original.module.main().is_none() {
        return find_library_mismatch(&original.module, &other.module);
    }
    if original.source.language == Language::Imp
        && other.source.language == Language::Imp
        && let Some(expected) = format_parameter_names(&original.module)
        && let Some(actual) = format_parameter_names(&other.module)
        && expected != actual
    {
        return Some(format!("its inputs are ({actual}), but the original's are ({expected})"));
    }
    find_signature_mismatch(&original.module, &other.module)
}

/// Returns the comma-separated parameter names of `main`, or `None` if there is no `main`.
fn format_parameter_names(module: &Module) -> Option<String> {
    let names: Vec<_> = list_main_parameters(module)?.into_iter().map(|(name, _)| name).collect();
    Some(names.join(", "))
}
