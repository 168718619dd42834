//! Runs a pipeline, emits the result, validates the emitted program, and on a miscompilation
//! identifies the failing pass. If testing finds none, it tries to prove each step.

use std::ops::ControlFlow;

use imp_ir::{Diagnostic, Module};
use imp_passes::{Pass, PassEvent, PipelineOptions, PipelineStatistics};

use crate::external::Chain;
use crate::finding::{FailingPass, Finding, PassFailure};
use crate::format::Format;
use crate::options::Options;
use crate::proof::{Proof, StepProver};
use crate::provisional::ProvisionalFinding;
use crate::snapshot::{Snapshot, SnapshotObserver};
use crate::validate::{self, Baseline, ComparisonMode, Difference, Validation, Verdict};

/// The result of a pipeline that had no finding.
#[derive(Clone, Debug)]
pub struct Optimised {
    /// The optimised program.
    pub module: Module,
    /// Its number of instructions. For Bril in SSA form, that includes each `set` and `get`.
    pub size: usize,
    /// The program in [`Options::format`], or the construct that the format cannot express.
    pub output: Option<Result<String, Diagnostic>>,
    /// The pipeline's statistics.
    pub statistics: PipelineStatistics,
    /// The verdict, unless validation was off or the program has no function. With an
    /// external interpreter, the inputs and the coverage are those of its runs.
    pub validation: Option<Validation>,
    /// The result of the proof, unless validation or the proof was off. An external interpreter
    /// turns the proof off, since no proof covers it.
    pub proof: Option<Proof>,
    /// The first external pass that removed a run-time error, where that is allowed.
    pub note: Option<Finding>,
    /// The first external pass whose output runs but is ill typed, where that is allowed.
    pub type_note: Option<Finding>,
    /// Whether the output of an external pass exceeded an implementation limit. Then the verdict is
    /// inconclusive, `module` is the input of that pass, and there is no `output` or `proof`.
    pub is_interrupted: bool,
}

/// Optimises a copy of `original` as `options` specify, validates and tries to prove the result,
/// and calls `observer` after each pass.
///
/// If the result is emitted as IMP or Bril, that text is parsed again and validated. Each external pass is
/// started once. An external interpreter is tested on the result.
///
/// # Errors
/// A [`Finding`], if a pass miscompiles the program, crashes, times out or produces invalid IR.
pub fn optimise(
    original: &Module,
    options: &Options,
    observer: Option<SnapshotObserver>,
) -> Result<Optimised, Box<Finding>> {
    optimise_against(original, None, options, observer)
}

/// Like [`optimise`]. `baseline`, if given, has the runs of `original` under `options.validation`,
/// which are then not repeated.
pub(crate) fn optimise_against<'a>(
    original: &'a Module,
    baseline: Option<&Baseline<'a>>,
    options: &Options,
    observer: Option<SnapshotObserver>,
) -> Result<Optimised, Box<Finding>> {
    let interpreter = options.external_passes.interpreter.as_deref();
    let proof_options =
        options.proof.clone().filter(|_| options.validation.is_some() && interpreter.is_none());
    let mut provisional = ProvisionalFinding::new(proof_options.is_some());
    let (mut optimised, external_outputs) =
        match run_and_test(original, baseline, options, observer, &mut provisional) {
            Ok(result) => result,
            Err(finding) => return Err(provisional.finding.unwrap_or(finding)),
        };
    if optimised.is_interrupted {
        return provisional.finding.map_or(Ok(optimised), Err);
    }
    if let Some(command) = interpreter {
        test_interpreter(command, &mut optimised, options)?;
    }
    let Some(mut proof_options) = proof_options else { return Ok(optimised) };
    proof_options.describes_invariants |= options.remarks;

    let mut prover = StepProver::new(original, proof_options);
    prover.prove_external_passes(&options.external_passes, &external_outputs);
    let pipeline_input = external_outputs.last().unwrap_or(original);
    prover.prove_pipeline(&options.pipeline, pipeline_input, &optimised.module);
    if let (Some(format), Some(Ok(text))) = (options.format, &optimised.output) {
        prover.prove_writer(format, text);
    }
    let mut proof = prover.finish();

    if let Some(finding) = provisional.finding {
        let validation = optimised.validation.as_mut().expect("only validation defers a finding");
        validation.override_with(&proof);
        if !proof.is_proved() || matches!(validation.verdict, Verdict::Differs(_)) {
            return Err(finding);
        }
        proof.overridden_finding = Some(finding);
    }
    Ok(Optimised { proof: Some(proof), ..optimised })
}

/// Tests the interpreter `command` on `optimised`, and combines the verdict with that of the passes.
fn test_interpreter(
    command: &str,
    optimised: &mut Optimised,
    options: &Options,
) -> Result<(), Box<Finding>> {
    let (Some(validation_options), Some(validation)) =
        (&options.validation, &mut optimised.validation)
    else {
        return Ok(());
    };
    let module = &optimised.module;
    let json = options.emit_module(module, Format::Json).map_err(|error| {
        Finding::for_pass(FailingPass::WRITER, PassFailure::ill_formed(error.message))
    })?;
    let run_test =
        || options.external_passes.test_interpreter(command, module, &json, validation_options);
    if let Some(result) = Pass::catch_panic(run_test).map_err(blame_engines)??
        && (validation.verdict == Verdict::Same || result.verdict != Verdict::Same)
    {
        // The counts of generated inputs are sums over other inputs than the interpreter's.
        let executed = validation
            .executed
            .filter(|counts| counts.is_user_input || validation.input_count == 1);
        *validation = result;
        validation.executed = executed;
    }
    Ok(())
}

/// Runs and tests all the passes. Returns the result, and the output of each external pass.
fn run_and_test<'a>(
    original: &'a Module,
    baseline: Option<&Baseline<'a>>,
    options: &Options,
    mut observer: Option<SnapshotObserver>,
    provisional: &mut ProvisionalFinding,
) -> Result<(Optimised, Vec<Module>), Box<Finding>> {
    let mut validation = options.validation.clone();
    if let (Some(proof), Some(validation)) = (&options.proof, &mut validation) {
        proof.raise_search_effort(validation);
    }
    let validation = validation.as_ref();
    if options.external_passes.commands.is_empty() {
        let optimised =
            run_built_in_passes(original, baseline, options, validation, observer, provisional)?;
        return Ok((optimised, Vec::new()));
    }
    let mut chain = Chain::new(original, &options.external_passes, validation, provisional);
    chain.baseline = baseline.cloned();
    Pass::catch_panic(|| chain.run(options.language, observer.as_deref_mut()))
        .map_err(blame_engines)??;
    if chain.is_interrupted {
        return Ok((Optimised::from_interrupted(chain), Vec::new()));
    }

    // The built-in passes are validated against their own input, in strict mode.
    let changes_program =
        options.has_built_in_passes() || options.format.is_some_and(Format::is_translation);
    let validation = if changes_program { validation } else { None };
    let input = chain.outputs.last().unwrap_or(original);
    let optimised =
        run_built_in_passes(input, None, options, validation, observer, chain.provisional)?;
    if options.has_built_in_passes()
        && let Some(difference) = chain.find_new_difference(&optimised.module)?
    {
        let finding = find_failing_pass(chain.output(), options, difference);
        chain.provisional.defer(finding)?;
    }
    let Chain { validation, note, type_note, outputs, .. } = chain;
    Ok((Optimised { validation, note, type_note, ..optimised }, outputs))
}

impl Optimised {
    /// Like [`optimise`] without validation. It consumes `module`, and so avoids a copy.
    pub fn without_validation(
        mut module: Module,
        options: &Options,
        mut observer: Option<SnapshotObserver>,
    ) -> Result<Optimised, Box<Finding>> {
        if !options.external_passes.commands.is_empty() {
            let mut provisional = ProvisionalFinding::new(false);
            let mut chain = Chain::new(&module, &options.external_passes, None, &mut provisional);
            chain.run(options.language, observer.as_deref_mut())?;
            if chain.is_interrupted {
                return Ok(Optimised::from_interrupted(chain));
            }
            module = chain.output().clone();
        }
        run_pipeline(module, options, observer)
    }

    fn from_interrupted(chain: Chain) -> Optimised {
        let module = chain.output().clone();
        Optimised {
            size: module.size(),
            module,
            output: None,
            statistics: PipelineStatistics::default(),
            validation: chain.validation,
            proof: None,
            note: chain.note,
            type_note: chain.type_note,
            is_interrupted: true,
        }
    }
}

/// Runs `options.pipeline` on a copy of `original`, and validates it unless `validation` is `None`.
fn run_built_in_passes(
    original: &Module,
    baseline: Option<&Baseline>,
    options: &Options,
    validation: Option<&validate::Options>,
    observer: Option<SnapshotObserver>,
    provisional: &mut ProvisionalFinding,
) -> Result<Optimised, Box<Finding>> {
    let result = Pass::catch_panic(|| {
        let mut optimised = run_pipeline(original.clone(), options, observer)?;
        if let Some(validation) = validation {
            optimised.validation =
                validate_result(original, baseline, &optimised, options, validation, provisional)?;
        }
        Ok(optimised)
    });
    let finding = match result {
        Ok(Ok(optimised)) => return Ok(optimised),
        Ok(Err(finding)) => finding,
        Err(panic) => blame_engines(panic),
    };
    if matches!(finding.failure, PassFailure::Miscompilation(_)) || options.verify_each {
        return Err(finding);
    }
    // The root cause may be invalid IR from an earlier pass, which the verifier finds.
    let pipeline_options = PipelineOptions { verify: true, ..PipelineOptions::default() };
    options.pipeline.run(&mut original.clone(), pipeline_options)?;
    Err(finding)
}

/// Runs `options.pipeline` on `module`, and emits the result without validating it.
fn run_pipeline(
    mut module: Module,
    options: &Options,
    observer: Option<SnapshotObserver>,
) -> Result<Optimised, Box<Finding>> {
    let mut adapter = observer.map(|observer| {
        move |event: PassEvent| {
            observer(Snapshot {
                pass: event.pass.name,
                iteration: Some(event.iteration),
                enclosing_iterations: event.iterations,
                changed: event.changed,
                remarks: event.remarks,
                module: event.module,
            });
            ControlFlow::Continue(())
        }
    });
    let pipeline_options = PipelineOptions {
        verify: options.verify_each,
        remarks: options.remarks,
        observer: adapter.as_mut().map(|adapter| adapter as _),
    };
    let statistics = options.pipeline.run(&mut module, pipeline_options)?;
    let output =
        Pass::catch_panic(|| options.format.map(|format| options.emit_module(&module, format)))
            .map_err(|panic| Finding::for_pass(FailingPass::WRITER, PassFailure::crash(panic)))?;
    let reparsed = match (options.format, &output) {
        (Some(format), Some(Ok(text))) if options.keeps_ssa => {
            format.reparse(text).and_then(Result::ok)
        }
        _ => None,
    };
    let size = reparsed.as_ref().unwrap_or(&module).size();
    Ok(Optimised {
        module,
        size,
        output,
        statistics,
        validation: None,
        proof: None,
        note: None,
        type_note: None,
        is_interrupted: false,
    })
}

/// Compares `optimised` with `original`. Returns `None` if there is no function to run.
fn validate_result(
    original: &Module,
    baseline: Option<&Baseline>,
    optimised: &Optimised,
    options: &Options,
    validation: &validate::Options,
    provisional: &mut ProvisionalFinding,
) -> Result<Option<Validation>, Box<Finding>> {
    let reparsed = match (options.format, &optimised.output) {
        (Some(format), Some(Ok(text))) => format.reparse(text).transpose().map_err(|errors| {
            Finding::for_pass(FailingPass::WRITER, PassFailure::ill_formed(&errors[0].message))
        })?,
        _ => None,
    };
    let baseline = baseline.cloned().or_else(|| Baseline::new(original, validation).ok());
    let other = reparsed.as_ref().unwrap_or(&optimised.module);
    let result = match baseline {
        Some(baseline) => baseline.compare(other, ComparisonMode::Strict)?,
        None if original.funcs.is_empty() => return Ok(None),
        None => {
            if let Some(reason) = validate::find_library_mismatch(original, other) {
                let pass =
                    if reparsed.is_some() { FailingPass::WRITER } else { FailingPass::UNKNOWN };
                return Err(Finding::for_pass(pass, PassFailure::ill_formed(reason)));
            }
            validate::compare_libraries(original, other, validation)?
        }
    };
    let Verdict::Differs(difference) = result.verdict.clone() else { return Ok(Some(result)) };
    let finding = if reparsed.is_some() && difference.recheck(original, &optimised.module).is_none()
    {
        Finding::for_pass(FailingPass::WRITER, PassFailure::Miscompilation(difference))
    } else {
        find_failing_pass(original, options, difference)
    };
    provisional.defer(finding)?;
    Ok(Some(result))
}

/// Returns the finding for a panic with `message` that occurred outside the passes and the writer.
fn blame_engines(message: String) -> Box<Finding> {
    Finding::for_pass(FailingPass::ENGINES, PassFailure::crash(message))
}

/// Runs the pipeline again, rechecks `difference` after each pass, and returns a finding for the
/// first pass whose output shows it.
fn find_failing_pass(
    original: &Module,
    options: &Options,
    difference: Box<Difference>,
) -> Box<Finding> {
    let _span = tracing::info_span!("blame").entered();
    let mut last_correct = original.clone();
    let mut finding = None;
    let mut observer = |PassEvent { pass, iteration, changed, module, .. }: PassEvent| {
        if !changed {
            return ControlFlow::Continue(());
        }
        let Some(difference) = difference.recheck(original, module) else {
            last_correct = module.clone();
            return ControlFlow::Continue(());
        };
        let change = Some((last_correct.to_string(), module.to_string()));
        let culprit = FailingPass { pass: pass.name.into(), iteration: Some(iteration), change };
        let failure = PassFailure::Miscompilation(Box::new(difference));
        finding = Some(Finding { failure, culprit, help: None });
        ControlFlow::Break(())
    };
    let pipeline_options =
        PipelineOptions { verify: true, remarks: false, observer: Some(&mut observer) };
    let result = options.pipeline.run(&mut original.clone(), pipeline_options);
    match (finding, result) {
        (Some(finding), _) => Box::new(finding),
        (None, Err(error)) => error.into(),
        (None, Ok(_)) => {
            Finding::for_pass(FailingPass::UNKNOWN, PassFailure::Miscompilation(difference))
        }
    }
}
