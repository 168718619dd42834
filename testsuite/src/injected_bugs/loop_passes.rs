//! Bugs injected into the output of the built-in loop passes and of jump threading.

use std::collections::HashSet;

use imp_opt::ir::{
    Block, Cfg, Const, Dominators, Function, Inst, Loops, Module, Op, Operand, Span,
};

use super::peephole::{Cursor, find_unique_def, get_built_in_pass, run_pass};

fn run_built_in_pass_once(module: &mut Module, name: &str) {
    run_pass(module, get_built_in_pass(name).run_once());
}

/// Runs the built-in pass `name`, and then calls `corrupt` on each function, with a copy of that
/// function from before the pass.
fn corrupt_pass(module: &mut Module, name: &str, corrupt: impl Fn(&mut Function, &Function)) {
    let before = module.clone();
    run_built_in_pass_once(module, name);
    for (id, func) in module.funcs.iter_mut() {
        corrupt(func, &before.funcs[id]);
    }
}

/// Returns the instructions of `func` that are not in `before`, and for which `predicate` holds.
fn find_new_insts(
    func: &Function,
    before: &Function,
    predicate: impl Fn(Cursor) -> bool,
) -> Vec<Inst> {
    let old_insts: HashSet<Inst> = before.insts().collect();
    Cursor::iter_all(func)
        .filter(|&cursor| !old_insts.contains(&cursor.inst()) && predicate(cursor))
        .map(Cursor::inst)
        .collect()
}

fn compute_loops(func: &Function) -> (Dominators, Loops) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    let loops = Loops::new(func, &cfg, &dominators);
    (dominators, loops)
}

/// Returns each branch that exits a loop, with its exit block.
fn find_exit_branches(func: &Function) -> Vec<(Inst, Block)> {
    let (_, loops) = compute_loops(func);
    let find_exit = |&block: &Block| {
        let loop_id = loops.innermost(block)?;
        let exit =
            func.successors(block).iter().find(|&&target| !loops.contains(loop_id, target))?;
        Some((func.terminator(block), *exit))
    };
    func.layout.iter().filter_map(find_exit).collect()
}

fn is_comparison(cursor: Cursor) -> bool {
    cursor.data().op.negated().is_some()
}

fn to_inclusive(op: Op) -> Op {
    match op {
        Op::Lt => Op::Le,
        Op::Gt => Op::Ge,
        other => other,
    }
}

fn to_strict(op: Op) -> Op {
    match op {
        Op::Le => Op::Lt,
        Op::Ge => Op::Gt,
        other => other,
    }
}

/// Returns the comparisons that `unroll` emitted for the exit condition at `span`.
fn find_unrolled_conditions(func: &Function, before: &Function, span: Span) -> Vec<Inst> {
    find_new_insts(func, before, |cursor| cursor.data().span == span && is_comparison(cursor))
}

pub fn overrun_unrolled_loop(module: &mut Module) {
    corrupt_pass(module, "unroll", |func, before| {
        for (branch, _) in find_exit_branches(before) {
            for inst in find_unrolled_conditions(func, before, before[branch].span) {
                func[inst].op = to_inclusive(func[inst].op);
            }
        }
    });
}

pub fn skip_remainder_loop(module: &mut Module) {
    corrupt_pass(module, "unroll", |func, before| {
        for (branch, _) in find_exit_branches(before) {
            if let Op::Branch([_, else_block]) = func[branch].op
                && !find_unrolled_conditions(func, before, before[branch].span).is_empty()
            {
                let exits_on_false = find_exit_branches(func).contains(&(branch, else_block));
                func[branch].args[0] = func.constant(Const::Bool(!exits_on_false));
            }
        }
    });
}

/// A fully unrolled loop has no trip count left to corrupt. So this applies `corrupt_condition` to
/// the exit condition of each loop that the pass would unroll, and then runs the pass.
fn fully_unroll_with_condition(module: &mut Module, corrupt_condition: fn(Op) -> Op) {
    let mut unrolled = module.clone();
    run_built_in_pass_once(&mut unrolled, "full-unroll");
    for (id, func) in module.funcs.iter_mut() {
        for (branch, _) in find_exit_branches(func) {
            let is_unrolled = matches!(unrolled.funcs[id][branch].op, Op::Jump(_));
            let condition = func[branch].args[0].var().and_then(|var| find_unique_def(func, var));
            if is_unrolled && let Some(comparison) = condition.map(Cursor::inst) {
                func[comparison].op = corrupt_condition(func[comparison].op);
            }
        }
    }
    run_built_in_pass_once(module, "full-unroll");
}

pub fn fully_unroll_as_inclusive(module: &mut Module) {
    fully_unroll_with_condition(module, to_inclusive);
}

pub fn fully_unroll_as_strict(module: &mut Module) {
    fully_unroll_with_condition(module, to_strict);
}

/// Returns the local definition of the first operand at `cursor`, if its operation is `op`.
fn match_first_operand(cursor: Cursor<'_>, op: Op) -> Option<Cursor<'_>> {
    cursor.find_local_def(*cursor.data().args.first()?).filter(|def| def.data().op == op)
}

/// Drops the last term of the trip count `(distance - 1) / step + 1`.
pub fn undercount_trip_count(module: &mut Module) {
    corrupt_pass(module, "closed-form", |func, before| {
        let is_trip_count = |cursor: Cursor| {
            cursor.data().op == Op::Add && match_first_operand(cursor, Op::Div).is_some()
        };
        for inst in find_new_insts(func, before, is_trip_count) {
            let quotient = func[inst].args[0];
            func[inst].replace(Op::Copy, &[quotient]);
        }
    });
}

/// Changes that trip count to `(distance - step) / step + 1`, which rounds down instead of up.
pub fn round_trip_count_down(module: &mut Module) {
    corrupt_pass(module, "closed-form", |func, before| {
        let divisions = find_new_insts(func, before, |cursor| cursor.data().op == Op::Div);
        let find_edit = |division: Cursor| {
            let decrement = match_first_operand(division, Op::Sub)?;
            let is_of_distance = match_first_operand(decrement, Op::Sub).is_some();
            is_of_distance.then(|| (decrement.inst(), division.data().args[1]))
        };
        let edits: Vec<(Inst, Operand)> = Cursor::iter_all(func)
            .filter(|cursor| divisions.contains(&cursor.inst()))
            .filter_map(find_edit)
            .collect();
        for (decrement, step) in edits {
            func[decrement].args[1] = step;
        }
    });
}

/// Removes the guards of the closed form, so that the trip count may be negative.
pub fn remove_trip_count_guard(module: &mut Module) {
    corrupt_pass(module, "closed-form", |func, before| {
        for inst in find_new_insts(func, before, is_comparison) {
            let always_true = func.constant(Const::Bool(true));
            func[inst].replace(Op::Copy, &[always_true]);
        }
    });
}

/// Runs `licm`, and then hoists the invariant `op` instructions that it left in their loops.
fn force_hoisting(module: &mut Module, op: Op) {
    corrupt_pass(module, "licm", |func, _| {
        let (dominators, loops) = compute_loops(func);
        let find_move = |cursor: Cursor| {
            let target = dominators.idom(loops.header(loops.innermost(cursor.block)?))?;
            let is_available = |var| {
                func.params.contains(&var)
                    || find_unique_def(func, var)
                        .is_some_and(|def| dominators.dominates(def.block, target))
            };
            cursor.data().uses().all(is_available).then_some((cursor.inst(), target))
        };
        let moves: Vec<(Inst, Block)> = Cursor::iter_all(func)
            .filter(|cursor| cursor.data().op == op)
            .filter_map(find_move)
            .collect();
        func.retain_insts(|inst, _| moves.iter().all(|&(moved, _)| moved != inst));
        for (inst, target) in moves {
            func.insert_before_terminator(target, inst);
        }
    });
}

pub fn hoist_guarded_division(module: &mut Module) {
    force_hoisting(module, Op::Div);
}

pub fn hoist_clobbered_load(module: &mut Module) {
    force_hoisting(module, Op::Load);
}

pub fn drop_threaded_side_effects(module: &mut Module) {
    corrupt_pass(module, "thread", |func, before| {
        let has_side_effect = |cursor: Cursor| matches!(cursor.data().op, Op::Print | Op::Store);
        let side_effects = find_new_insts(func, before, has_side_effect);
        func.retain_insts(|inst, _| !side_effects.contains(&inst));
    });
}
