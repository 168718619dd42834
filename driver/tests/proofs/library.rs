//! The chain of steps, with library passes that break the pass manager's assumptions.

use std::sync::atomic::{AtomicBool, Ordering};

use imp_opt::ir::{Const, Function, Module, Op, Operand};
use imp_opt::passes::{Change, Context, Pass, Pipeline};
use imp_opt::{Language, Options, Proof, ProofEffort, ProofOptions, Source, optimise, validate};

/// Returns the proof for `passes` on `print x + y`.
fn prove_passes(passes: &[Pass]) -> Proof {
    let module = Source::new("p.imp", "print x + y", Language::Imp).lower(&[]).unwrap();
    let mut options = Options::new(Pipeline::of(passes.iter().cloned()));
    options.validation = Some(validate::Options { random_input_count: 0, ..Default::default() });
    optimise(&module, &options, None).unwrap().proof.unwrap()
}

/// Applies `edit` to the operands of each addition in `func`.
fn edit_additions(func: &mut Function, edit: impl Fn(&mut [Operand])) {
    func.edit_insts(|inst| {
        if inst.op == Op::Add {
            edit(&mut inst.args);
        }
    });
}

fn swap_operands_silently(func: &mut Function, _: &Context) -> Change {
    edit_additions(func, <[_]>::reverse);
    Change::None
}

#[test]
fn unreported_change_is_a_step() {
    let proof = prove_passes(&[Pass::function("swap", swap_operands_silently, "")]);
    assert!(proof.is_proved());
    assert_eq!(proof.step_count(), 1);
}

#[test]
fn reported_change_that_changes_nothing_is_no_step() {
    let proof = prove_passes(&[Pass::function("idle", |_, _| Change::Instructions, "")]);
    assert_eq!(proof.step_count(), 0);
}

#[test]
fn chain_ends_at_the_result_of_a_nondeterministic_pass() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    let swap_once = |func: &mut Function, context: &Context| {
        if HAS_RUN.swap(true, Ordering::Relaxed) {
            return Change::None;
        }
        swap_operands_silently(func, context)
    };
    let proof = prove_passes(&[Pass::function("swap-once", swap_once, "")]);
    assert_eq!((proof.proved_step_count, proof.step_count()), (1, 1));
}

#[test]
fn ill_formed_intermediate_program_is_not_proved() {
    let add_boolean = |func: &mut Function, _: &Context| {
        let boolean = func.constant(Const::Bool(true));
        edit_additions(func, |args| args[1] = boolean);
        Change::None
    };
    let restore_operand = |func: &mut Function, _: &Context| {
        let y = func.params[1];
        edit_additions(func, |args| args[1] = y.into());
        Change::None
    };
    let proof = prove_passes(&[
        Pass::function("add-boolean", add_boolean, ""),
        Pass::function("restore-operand", restore_operand, ""),
    ]);
    assert!(!proof.is_proved());
    assert_eq!(proof.unproved_steps[0].pass, "add-boolean");
    assert!(proof.unproved_steps[0].reason.contains("ill formed"));
}

#[test]
fn full_effort_also_searches_for_a_distinguishing_input() {
    fn lower_imp(text: &str) -> Module {
        Source::new("p.imp", text, Language::Imp).lower(&[]).unwrap()
    }
    let miscompile = |module: &mut Module| {
        *module = lower_imp("if 3 * x + 5 * y == 100003 && x - y == 801 { x++ } print x + y");
        true
    };
    let module = lower_imp("print x + y");
    let mut options = Options::new(Pipeline::of([Pass::module("miscompile", miscompile, "")]));
    // With so few random inputs, the normal search is off.
    options.validation = Some(validate::Options { random_input_count: 16, ..Default::default() });
    assert!(!optimise(&module, &options, None).unwrap().proof.unwrap().is_proved());

    options.proof = Some(ProofOptions { effort: ProofEffort::Full, ..ProofOptions::default() });
    assert_eq!(optimise(&module, &options, None).unwrap_err().culprit.pass, "miscompile");
}
