//! Imitates bugs in the search: the checker must reject corrupted and forged certificates.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use imp_ir::{Const, FuncId, Module, Var};

use super::{WORK, instantiate_template};
use crate::equivalence::checker::{
    Certificate, Checker, Command, Hypothesis, Node, Pair, Problem, ProductState, Rules, SIDES,
    SOURCE, TARGET,
};
use crate::equivalence::search::{FailureCache, ModuleStructure, Pairing, Search};
use crate::equivalence::{Budget, Settings, prove_pairs};
use crate::symbolic::{
    CallMode, Choices, Operator, Parameter, Progress, ResultRelation, Solver, Sort, Term, Terms,
};

/// A loop with a branch. With `TRAPPING_BODY`, its proof needs the solver.
const LOOP: &str = "fun @main(n: int) { i = 0; s = 0; goto head;
    head:; c = i < n; if c goto body else done;
    body:; $; s = s + i; print(s); i = i + 1; goto head;
    done:; print(s, i); return }";
const TRAPPING_BODY: &str = "d = n - i; q = 1 / d";

/// Calls `test` with the rules for `main`, in two instances of `template`.
fn with_rules<T>(template: &str, fragments: [&str; 2], test: impl FnOnce(Rules) -> T) -> T {
    let [source, target] = fragments.map(|fragment| instantiate_template(template, fragment));
    let problem = Problem::new([&source, &target], false);
    let structures = problem.modules.map(ModuleStructure::new);
    let hypothesis = Hypothesis::new(&problem, Pairing::new(&problem, &structures).pairs());
    let pair = hypothesis.pair(SOURCE, source.main().unwrap()).unwrap();
    test(Rules { hypothesis: &hypothesis, pair })
}

fn find_certificate(rules: Rules) -> (Certificate, Solver<'static>) {
    let structures = &rules.hypothesis.problem.modules.map(ModuleStructure::new);
    Search { rules, structures, external_solver: None }
        .prove_pair(
            &mut Checker::new(rules.hypothesis),
            &mut FailureCache::default(),
            &mut Budget::new(WORK),
        )
        .expect("the programs are equivalent")
}

fn is_accepted(rules: Rules, solver: &mut Solver, certificate: &Certificate) -> bool {
    Checker::new(rules.hypothesis).accept_certificate(rules.pair.funcs[SOURCE], solver, certificate)
}

fn create_advance(side: usize) -> Command {
    Command::Advance(side, Choices::default())
}

fn advance_side(rules: Rules, terms: &mut Terms, state: &mut ProductState, side: usize) {
    let machine = (side, &mut state.machines[side]);
    rules.advance_machine(terms, machine, &state.facts, Choices::default()).unwrap();
}

/// Asserts that the checker accepts the certificate of `LOOP`, but not after `corrupt` changes it.
#[track_caller]
fn assert_corruption_is_rejected(corrupt: impl FnOnce(&mut Certificate, &mut Terms)) {
    with_rules(LOOP, [TRAPPING_BODY, "nop()"], |rules| {
        let (mut certificate, mut solver) = find_certificate(rules);
        assert!(is_accepted(rules, &mut solver, &certificate));
        corrupt(&mut certificate, &mut solver.terms);
        assert!(!is_accepted(rules, &mut solver, &certificate));
    });
}

fn list_nodes(certificate: &mut Certificate) -> impl Iterator<Item = &mut Node> {
    certificate.nodes.values_mut()
}

fn list_commands(certificate: &mut Certificate) -> impl Iterator<Item = &mut Command> {
    list_nodes(certificate).flat_map(|node| &mut node.script)
}

#[test]
fn dropped_path_is_rejected() {
    assert_corruption_is_rejected(|certificate, _| {
        list_nodes(certificate).for_each(|node| _ = node.script.pop());
    });
    assert_corruption_is_rejected(|certificate, _| certificate.entry_script.clear());
    assert_corruption_is_rejected(|certificate, _| certificate.nodes.clear());
}

#[test]
fn early_finish_is_rejected() {
    assert_corruption_is_rejected(|certificate, _| {
        list_nodes(certificate).for_each(|node| node.script = vec![Command::Finish]);
    });
}

#[test]
fn unjustified_fact_is_rejected() {
    // The target differs only if `c` is false, which the script assumes away.
    with_rules("fun @main(c: bool) { $; return }", ["nop()", "assert(c)"], |rules| {
        let mut solver = Solver::new(None);
        let terms = &mut solver.terms;
        let state = rules.make_entry_state(terms);
        let condition = state.machines[TARGET].frames[0].vars.values().next().unwrap().term;
        let mut script = vec![Command::Assume(condition, true)];
        script.extend([create_advance(SOURCE), create_advance(TARGET), Command::Finish]);
        assert!(!is_accepted(rules, &mut solver, &create_certificate(script, None)));
    });
    assert_corruption_is_rejected(|certificate, _| {
        list_nodes(certificate)
            .for_each(|node| node.script.insert(0, Command::Assume(Term::FALSE, true)));
    });
}

#[test]
fn dropped_or_wrong_binding_is_rejected() {
    for is_dropped in [true, false] {
        assert_corruption_is_rejected(|certificate, terms| {
            let zero = terms.make_integer(0, Sort::INT);
            for command in list_commands(certificate) {
                let Command::Jump(_, bindings) = command else { continue };
                bindings.retain(|binding| !is_dropped || terms.sort(binding.0) != Sort::INT);
                for binding in bindings.iter_mut().filter(|it| terms.sort(it.0) == Sort::INT) {
                    binding.1 = zero;
                }
            }
        });
    }
}

#[test]
fn invariant_that_is_false_or_too_weak_is_rejected() {
    assert_corruption_is_rejected(|certificate, terms| {
        list_nodes(certificate)
            .for_each(|node| node.invariant.facts.assume(terms, Term::FALSE, true));
    });
    assert_corruption_is_rejected(|certificate, _| {
        list_nodes(certificate)
            .for_each(|node| node.invariant.machines[TARGET].frames[0].vars.clear());
    });
}

#[test]
fn certificate_of_another_program_is_rejected() {
    let body = "s = s + 1";
    let (certificate, mut solver) = with_rules(LOOP, [body, "s = 1 + s"], find_certificate);
    for (target, is_valid) in [("s = s - -1", true), ("s = s + 2", false), ("s = s + i", false)] {
        with_rules(LOOP, [body, target], |rules| {
            assert_eq!(is_accepted(rules, &mut solver, &certificate), is_valid, "{target}");
        });
    }
}

#[test]
fn ill_sorted_term_is_rejected() {
    assert_corruption_is_rejected(|_, terms| {
        let [unbounded, wrapping] =
            [Sort::INT, Sort::I64].map(|sort| terms.make_symbol(1, 0, sort));
        terms.make_sum(unbounded, -1, wrapping);
    });
}

#[test]
fn malformed_commands_do_not_panic() {
    for command in [
        create_advance(2),
        create_jump(u32::MAX, &[]),
        Command::Publish(SOURCE, 0),
        Command::Refute,
    ] {
        assert_corruption_is_rejected(|certificate, _| certificate.entry_script.insert(0, command));
    }
    assert_corruption_is_rejected(|certificate, _| {
        list_nodes(certificate).for_each(|node| node.invariant.machines[SOURCE].frames.clear());
    });
}

fn create_jump(node: u32, bindings: &[(Term, Term)]) -> Command {
    Command::Jump(node, bindings.to_vec())
}

/// Returns a certificate with `nodes` numbered from 1.
fn create_certificate(
    entry_script: Vec<Command>,
    nodes: impl IntoIterator<Item = Node>,
) -> Certificate {
    Certificate { entry_script, nodes: (1..).zip(nodes).collect() }
}

/// Returns the state after both programs have executed their entry blocks, and the script for that.
fn execute_entry_blocks(rules: Rules, terms: &mut Terms) -> (ProductState, Vec<Command>) {
    let mut state = rules.make_entry_state(terms);
    for side in SIDES {
        advance_side(rules, terms, &mut state, side);
    }
    (state, SIDES.map(create_advance).to_vec())
}

/// Checks a cycle through two nodes, on each edge of which `sides` advance.
fn check_cycle(bodies: [&str; 2], sides: &[usize]) -> bool {
    with_rules("fun @main() { goto head; head:; $ }", bodies, |rules| {
        let mut solver = Solver::new(None);
        let terms = &mut solver.terms;
        let (mut invariant, mut entry_script) = execute_entry_blocks(rules, terms);
        let mut state = invariant.clone();
        let symbols = SIDES.map(|side| terms.make_symbol(1, side as u32, Sort::State));
        entry_script.push(create_jump(1, &symbols.map(|it| (it, state.machines[0].world.io))));
        for side in SIDES {
            invariant.machines[side].world.io = symbols[side];
        }
        // The invariant relates the outputs, unless the bodies print different values.
        if bodies[SOURCE] == bodies[TARGET] || !bodies[SOURCE].contains("print") {
            invariant.machines[TARGET].world.io = symbols[SOURCE];
        }
        state = invariant.clone();
        let mut script = Vec::new();
        for &side in sides {
            advance_side(rules, terms, &mut state, side);
            script.push(create_advance(side));
        }
        let bindings = SIDES.map(|side| (symbols[side], state.machines[side].world.io));
        script.push(create_jump(1, &bindings));
        let first =
            Node { invariant: invariant.clone(), measure: None, script: vec![create_jump(2, &[])] };
        let second = Node { invariant, measure: None, script };
        let certificate = create_certificate(entry_script, [first, second]);
        is_accepted(rules, &mut solver, &certificate)
    })
}

#[test]
fn cycle_without_progress_is_rejected() {
    assert!(check_cycle(["print(1); goto head"; 2], &SIDES));
    assert!(!check_cycle(["return", "halt()"], &[]));
    assert!(!check_cycle(["goto head", "return"], &[SOURCE]));
    assert!(!check_cycle(["return", "goto head"], &[TARGET]));
    assert!(!check_cycle(["goto head"; 2], &[SOURCE]));
    assert!(!check_cycle(["print(1); goto head", "print(2); goto head"], &SIDES));
}

/// Whether the checker accepts a certificate with one node, after the entry blocks. `forge` edits
/// the node's invariant, which starts as the actual state, and returns the bindings of the jump.
fn check_forged_invariant(
    template: &str,
    fragments: [&str; 2],
    forge: impl FnOnce(&mut ProductState, &mut Terms) -> Vec<(Term, Term)>,
) -> bool {
    with_rules(template, fragments, |rules| {
        let mut solver = Solver::new(None);
        let terms = &mut solver.terms;
        let (mut invariant, mut entry_script) = execute_entry_blocks(rules, terms);
        entry_script.push(create_jump(1, &forge(&mut invariant, terms)));
        let script = vec![create_advance(SOURCE), create_advance(TARGET), Command::Finish];
        let certificate =
            create_certificate(entry_script, [Node { invariant, measure: None, script }]);
        is_accepted(rules, &mut solver, &certificate)
    })
}

#[test]
fn invariant_that_equates_different_states_is_rejected() {
    let template =
        "global @g: int; fun @main() { $; goto next; next:; y = @g; print(x, y); return }";
    for (target, is_valid) in [
        ("x = 0 + 1; nop()", true),
        ("x = 2", false),
        ("x = undef()", false),
        ("x = 1; print(x)", false),
        ("x = 1; @g = 1", false),
        ("x = 1; p: ptr<i64> = alloc(1L)", false),
    ] {
        let is_accepted = check_forged_invariant(template, ["x = 1", target], |invariant, _| {
            let [source, target] = &mut invariant.machines;
            target.world = source.world;
            // `x` is the first variable of both functions.
            let x = Var::new(0);
            target.frames[0].vars.insert(x, source.frames[0].vars[&x]);
            Vec::new()
        });
        assert_eq!(is_accepted, is_valid, "{target}");
    }
}

/// The invariant claims `x = s + 1` and `n = s`, and so that the source prints `n + 1`. Binding
/// `s + 1` apart from `s` would make that match the source's `x = n + 2`.
#[test]
fn binding_of_a_compound_term_is_rejected() {
    let template = "fun @main(n: int) { $; print(x); return }";
    let fragments = ["x = n + 2; goto next; next:", "goto next; next:; x = n + 1"];
    assert!(!check_forged_invariant(template, fragments, |invariant, terms| {
        let (symbol, one) = (terms.make_symbol(1, 0, Sort::INT), terms.make_integer(1, Sort::INT));
        let sum = terms.make_sum(symbol, 1, one);
        let mut replace_term = |side: usize, index, term| {
            let value = invariant.machines[side].frames[0].vars.get_mut(&Var::new(index)).unwrap();
            (term, std::mem::replace(&mut value.term, term))
        };
        vec![replace_term(TARGET, 0, symbol), replace_term(SOURCE, 1, sum)]
    }));
}

/// The invariant replaces the key of the write `@g = 1` with a symbol. A read of `@g` must not
/// skip that write, and so find the initial 0.
#[test]
fn symbolic_global_key_does_not_hide_a_write() {
    let template = "global @g: int; fun @main() { @g = 1; goto next; next:; $; print(x); return }";
    assert!(!check_forged_invariant(template, ["x = @g", "x = 0"], |invariant, terms| {
        let globals = &mut invariant.machines[SOURCE].world.globals;
        let args = terms.match_apply(*globals, Operator::Uninterpreted("set-global")).unwrap();
        let [initial, key, value] = args.try_into().unwrap();
        let symbol = terms.make_symbol(1, 0, Sort::State);
        *globals = terms.make_uninterpreted("set-global", &[initial, symbol, value], Sort::State);
        vec![(symbol, key)]
    }));
}

/// The invariant describes the `int` `x` as an `i64` element, which the jump's substitution rewrites
/// to `x`. In `i64`, doubling 64 times gives 0.
#[test]
fn substitution_that_changes_a_sort_is_rejected() {
    let template = "fun @main(x: int) { goto next; next:; $; print(x); return }";
    let doublings = ["x = x + x"; 64].join(";");
    let fragments = [&doublings[..], &format!("{doublings}; x = x + x")];
    assert!(!check_forged_invariant(template, fragments, |invariant, terms| {
        let [heap, key] = [0, 1].map(|index| terms.make_symbol(1, index, Sort::State));
        let x = invariant.machines[SOURCE].frames[0].vars[&Var::new(0)].term;
        let element = terms.make_uninterpreted("element", &[heap, key, key], Sort::I64);
        for machine in &mut invariant.machines {
            machine.frames[0].vars.get_mut(&Var::new(0)).unwrap().term = element;
        }
        vec![(heap, terms.make_uninterpreted("write-element", &[key, key, key, x], Sort::State))]
    }));
}

/// The target leaks `p` if `@stop` halts. Publishing `p` after that must not hide the leak.
#[test]
fn publication_after_an_exit_is_rejected() {
    let template = "fun @stop() { halt() } fun @main() { $; return }";
    for (target, is_valid) in [("free(p); @stop()", true), ("@stop(); free(p)", false)] {
        with_rules(template, ["@stop()", &format!("p: ptr<i64> = alloc(1L); {target}")], |rules| {
            let mut solver = Solver::new(None);
            let mut state = rules.make_entry_state(&mut solver.terms);
            let choices = Choices { call_mode: None, allocates_privately: true };
            let call = Choices { call_mode: Some(CallMode::Abstract), ..choices };
            let source = (SOURCE, &mut state.machines[SOURCE]);
            let progress = rules.advance_machine(&mut solver.terms, source, &state.facts, call);
            let Ok(Progress::NeedsCondition(returns)) = progress else { panic!("no condition") };
            let calls = SIDES.map(|side| Command::Advance(side, call));
            let mut script = vec![Command::Advance(TARGET, choices), Command::Split(returns)];
            script.extend(calls.iter().cloned().chain([Command::Finish]).chain(calls.clone()));
            if !is_valid {
                script.push(Command::Publish(TARGET, 0));
            }
            script.push(Command::Finish);
            let certificate = create_certificate(script, None);
            assert_eq!(is_accepted(rules, &mut solver, &certificate), is_valid, "{target}");
        });
    }
}

/// The invariant makes an uninitialised element refer to its own object, which the script publishes.
#[test]
fn cyclic_private_object_is_rejected() {
    let template = "fun @main() { p: ptr<i64> = alloc(1L); goto next; next:; free(p); return }";
    with_rules(template, [""; 2], |rules| {
        let mut solver = Solver::new(None);
        let mut invariant = rules.make_entry_state(&mut solver.terms);
        let choices = Choices { call_mode: None, allocates_privately: true };
        let source = (SOURCE, &mut invariant.machines[SOURCE]);
        rules.advance_machine(&mut solver.terms, source, &invariant.facts, choices).unwrap();
        let object = Rc::make_mut(invariant.machines[SOURCE].objects[0].as_mut().unwrap());
        object.elements.as_mut().unwrap()[0].object = Some(0);
        let entry_script = vec![Command::Advance(SOURCE, choices), create_jump(1, &[])];
        let node = Node { invariant, measure: None, script: vec![Command::Publish(SOURCE, 0)] };
        assert!(!is_accepted(rules, &mut solver, &create_certificate(entry_script, [node])));
    });
}

fn find_function(module: &Module, name: &str) -> FuncId {
    module
        .funcs
        .keys()
        .find(|&id| module.symbols.format_name(module.funcs[id].name) == name)
        .unwrap()
}

/// Searches for certificates of `pairs`, and returns whether they prove `problem`.
fn check_hypothesis(problem: &Problem, pairs: impl IntoIterator<Item = Pair>) -> bool {
    let hypothesis = Hypothesis::new(problem, pairs);
    let mut checker = Checker::new(&hypothesis);
    let structures = problem.modules.map(ModuleStructure::new);
    let (failures, budget) = (&mut FailureCache::default(), &mut Budget::new(WORK));
    _ = prove_pairs(&mut checker, &structures, &Settings::default(), None, failures, budget);
    checker.conclude().is_some()
}

#[test]
fn wrong_signature_relations_are_rejected() {
    use Parameter::{AtLeast, Constant, Ignored, Shared};
    let template = "fun @f(x: int) -> int { $; return y } fun @g(x: int) -> int { return x }
        fun @main(x: int) { y = @f(x); print(y); return }";
    let zero = || Const::Int(0.into());
    let [source, target] = ["y = x", "y = x / 1000; y = y * x; y = y + x"]
        .map(|it| instantiate_template(template, it));
    let problem = Problem::new([&source, &target], false);
    let create_pair = |names: [&str; 2], params, result| {
        let funcs = SIDES.map(|side| find_function(problem.modules[side], names[side]));
        Pair { funcs, params, result }
    };
    let main = create_pair(["main"; 2], [vec![Shared], vec![Shared]], ResultRelation::Shared);
    assert!(!check_hypothesis(&problem, []));
    for (names, params, result, is_well_typed) in [
        (["f", "g"], [vec![Shared], vec![Shared]], ResultRelation::Shared, true),
        (["f", "f"], [vec![], vec![]], ResultRelation::Shared, false),
        (["f", "f"], [vec![Ignored], vec![Shared]], ResultRelation::Shared, false),
        (["f", "f"], [vec![Ignored], vec![Ignored]], ResultRelation::Shared, false),
        (["f", "f"], [vec![AtLeast(zero())], vec![Shared]], ResultRelation::Shared, false),
        (["f", "f"], [vec![Shared], vec![Shared]], ResultRelation::Dropped, false),
        (["f", "f"], [vec![Shared], vec![Shared]], ResultRelation::Argument(1), false),
        (["f", "f"], [vec![Shared], vec![Shared]], ResultRelation::Argument(0), true),
        (["f", "f"], [vec![Shared], vec![Shared]], ResultRelation::Constant(zero()), true),
        (
            ["f", "f"],
            [vec![Constant(Const::I64(0))], vec![Constant(zero())]],
            ResultRelation::Shared,
            false,
        ),
        // The functions agree on 0, but `main` passes other arguments.
        (
            ["f", "f"],
            [vec![Constant(zero())], vec![Constant(zero())]],
            ResultRelation::Shared,
            true,
        ),
        (
            ["main", "main"],
            [vec![Constant(zero())], vec![Constant(zero())]],
            ResultRelation::Shared,
            true,
        ),
    ] {
        let pair = create_pair(names, params, result);
        assert_eq!(
            Hypothesis::new(&problem, [pair.clone()]).pairs().count() == 1,
            is_well_typed,
            "{names:?}"
        );
        assert!(!check_hypothesis(&problem, [pair, main.clone()]), "{names:?}");
    }
}

/// Both functions return their argument, so a caller's test of the result's sign cannot be removed.
#[test]
fn promised_result_is_checked() {
    let template =
        "fun @f(x: int) -> int { return x } fun @main(x: int) { y = @f(x); $; print(c); return }";
    let [source, target] =
        ["c = y >= 0", "c: bool = true"].map(|it| instantiate_template(template, it));
    let problem = Problem::new([&source, &target], false);
    let structures = problem.modules.map(ModuleStructure::new);
    let zero = Const::Int(0.into());
    for result in [ResultRelation::AtLeast(zero.clone()), ResultRelation::Constant(zero)] {
        let mut pairs: Vec<_> = Pairing::new(&problem, &structures).pairs().collect();
        pairs[0].result = result;
        assert!(!check_hypothesis(&problem, pairs));
    }
}
