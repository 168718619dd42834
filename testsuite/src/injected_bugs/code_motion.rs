//! Bugs in loop-invariant code motion, loop deletion and instruction scheduling.

use std::collections::HashSet;

use imp_opt::ir::{Block, Cfg, Dominators, Function, Inst, InstData, Module, Op, Var};

use super::peephole::{Cursor, find_unique_def};

/// A cycle of the CFG, which may be irreducible: the target of some retreating edges, and the
/// blocks on the paths from it to those edges.
struct Cycle {
    header: Block,
    blocks: HashSet<Block>,
    /// Whether the header dominates every block.
    is_natural: bool,
}

impl Cycle {
    /// Returns the cycle of `header`, if a retreating edge enters it.
    fn find(func: &Function, cfg: &Cfg, dominators: &Dominators, header: Block) -> Option<Cycle> {
        let is_not_before_header = |block: &Block| cfg.rpo_index(*block) >= cfg.rpo_index(header);
        let mut worklist: Vec<Block> =
            cfg.predecessors(header).iter().copied().filter(is_not_before_header).collect();
        if worklist.is_empty() {
            return None;
        }
        let mut blocks = HashSet::from([header]);
        while let Some(block) = worklist.pop() {
            if blocks.insert(block) {
                worklist
                    .extend(cfg.predecessors(block).iter().copied().filter(is_not_before_header));
            }
        }
        let is_natural = func
            .layout
            .iter()
            .all(|block| !blocks.contains(block) || dominators.dominates(header, *block));
        Some(Cycle { header, blocks, is_natural })
    }

    fn iter_insts<'f>(&self, func: &'f Function) -> impl Iterator<Item = Cursor<'f>> {
        Cursor::iter_all(func).filter(|cursor| self.blocks.contains(&cursor.block))
    }

    /// Returns the exit edges, as (source, target) pairs.
    fn list_exit_edges(&self, func: &Function) -> Vec<(Block, Block)> {
        let edges = self.iter_insts(func).flat_map(|cursor| {
            cursor.data().op.targets().iter().map(move |&target| (cursor.block, target))
        });
        edges.filter(|(_, target)| !self.blocks.contains(target)).collect()
    }

    fn count_defs(&self, func: &Function, var: Var) -> usize {
        self.iter_insts(func).filter(|cursor| cursor.data().dest == Some(var)).count()
    }

    fn is_used_outside(&self, func: &Function, var: Var) -> bool {
        Cursor::iter_all(func)
            .filter(|cursor| !self.blocks.contains(&cursor.block))
            .any(|cursor| cursor.data().uses().any(|used| used == var))
    }

    /// Returns whether every operand at `cursor` is defined before the cycle, and not in it.
    fn is_invariant(&self, cursor: Cursor, dominators: &Dominators) -> bool {
        let func = cursor.func;
        let is_defined_before = |var| {
            func.params.contains(&var)
                || find_unique_def(func, var)
                    .is_some_and(|def| dominators.dominates(def.block, self.header))
        };
        cursor.data().uses().all(|var| self.count_defs(func, var) == 0 && is_defined_before(var))
    }

    /// Redirects the header's entry edges to `new_target`.
    fn redirect_entry_edges(&self, func: &mut Function, new_target: Block) {
        for block in func.layout.clone().into_iter().filter(|block| !self.blocks.contains(block)) {
            let terminator = func.terminator(block);
            for target in func[terminator].op.targets_mut() {
                if *target == self.header {
                    *target = new_target;
                }
            }
        }
        func.update_fallthroughs();
    }

    /// Inserts a preheader that contains `insts`.
    fn insert_preheader(&self, func: &mut Function, insts: Vec<Inst>) {
        let preheader = func.create_fresh_block(func[self.header].name);
        self.redirect_entry_edges(func, preheader);
        func[preheader].insts.extend(insts);
        func.append_inst(preheader, InstData::new(Op::Jump(self.header), None, &[], func.span));
        func.layout.push(preheader);
        func.update_fallthroughs();
    }
}

fn visit_cycles(module: &mut Module, visit: impl Fn(&mut Function, &Cycle, &Dominators)) {
    for func in module.funcs.values_mut() {
        for header in func.layout.clone() {
            let cfg = Cfg::new(func);
            let dominators = Dominators::new(func, &cfg);
            if cfg.is_reachable(header)
                && let Some(cycle) = Cycle::find(func, &cfg, &dominators, header)
            {
                visit(func, &cycle, &dominators);
            }
        }
    }
}

/// Hoists the invariant instructions for which `may_hoist` holds, and replaces each with a copy.
fn hoist_invariants(module: &mut Module, may_hoist: fn(&Cycle, Op) -> bool) {
    visit_cycles(module, |func, cycle, dominators| {
        let invariants: Vec<Inst> = cycle
            .iter_insts(func)
            .filter(|&cursor| may_hoist(cycle, cursor.data().op))
            .filter(|&cursor| cycle.is_invariant(cursor, dominators))
            .map(Cursor::inst)
            .collect();
        let mut hoisted = Vec::new();
        for inst in invariants {
            let Some(dest) = func[inst].dest else { continue };
            let temporary = func.add_temporary(func[dest].ty);
            hoisted
                .push(func.create_inst(InstData { dest: Some(temporary), ..func[inst].clone() }));
            func[inst].replace(Op::Copy, &[temporary.into()]);
        }
        cycle.insert_preheader(func, hoisted);
    });
}

pub fn speculate_division(module: &mut Module) {
    hoist_invariants(module, |cycle, op| cycle.is_natural && op == Op::Div);
}

pub fn hoist_from_irreducible_loop(module: &mut Module) {
    hoist_invariants(module, |_, op| op.effects().is_pure());
}

/// Checks every textbook condition for hoisting an assignment, except that no other definition
/// reaches a use in the loop.
pub fn hoist_over_use(module: &mut Module) {
    visit_cycles(module, |func, cycle, dominators| {
        let exit_edges = cycle.list_exit_edges(func);
        let may_hoist = |&cursor: &Cursor| {
            let Some(dest) = cursor.data().dest else { return false };
            let dominates_exits =
                exit_edges.iter().all(|&(source, _)| dominators.dominates(cursor.block, source));
            cursor.data().op.effects().is_pure()
                && cycle.is_natural
                && cycle.is_invariant(cursor, dominators)
                && cycle.count_defs(func, dest) == 1
                && (dominates_exits || !cycle.is_used_outside(func, dest))
        };
        let hoisted: Vec<Inst> =
            cycle.iter_insts(func).filter(may_hoist).map(Cursor::inst).collect();
        func.retain_insts(|inst, _| !hoisted.contains(&inst));
        cycle.insert_preheader(func, hoisted);
    });
}

/// Deletes a loop without side effects or live results, without proving that it terminates.
pub fn delete_pure_loop(module: &mut Module) {
    visit_cycles(module, |func, cycle, _| {
        let is_removable = |cursor: Cursor| {
            let InstData { op, dest, .. } = cursor.data();
            (op.is_terminator() || op.effects().is_pure())
                && dest.is_none_or(|dest| !cycle.is_used_outside(func, dest))
        };
        if let [(_, exit)] = cycle.list_exit_edges(func)[..]
            && cycle.is_natural
            && cycle.iter_insts(func).all(is_removable)
        {
            cycle.redirect_entry_edges(func, exit);
        }
    });
}

/// Schedules each division as early in its block as data dependences allow, even above a `print`.
pub fn schedule_division_above_print(module: &mut Module) {
    for func in module.funcs.values_mut() {
        for block in func.layout.clone() {
            for index in 0..func[block].insts.len() {
                let cursor = Cursor { func, block, index };
                let division = cursor.data();
                if division.op != Op::Div {
                    continue;
                }
                let is_independent = |other: &&InstData| {
                    (other.op == Op::Print || other.op.effects().is_pure())
                        && other.uses().chain(other.dest).all(|var| Some(var) != division.dest)
                        && division.uses().all(|var| Some(var) != other.dest)
                };
                let distance =
                    cursor.iter_preceding().map(Cursor::data).take_while(is_independent).count();
                func[block].insts[index - distance..=index].rotate_right(1);
            }
        }
    }
}
