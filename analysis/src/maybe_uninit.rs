//! Maybe-uninitialised analysis: finds the uses that some CFG path reaches with a variable that is
//! unassigned or contains `undef()`.
//!
//! ```text
//! entry:  if p goto a else b
//! a:      x = 1; goto b
//! b:      print(x)            `x` may be unassigned
//! ```
//!
//! A variable is assigned at a use that one of its definitions dominates, which decides every use
//! in most functions. For the others the analysis is sparse: it propagates flags along the
//! [use-def chains](Chains). The bytecode VM checks only the reported variables at run time, and
//! the prover has obligations only for the reported uses.

use bumpalo::Bump;
use cranelift_entity::{EntitySet, SecondaryMap};
use imp_ir::{Block, Cfg, Dominators, Function, Inst, Op, Var};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::chains::{Chains, Value, ValueMap};

bitflags::bitflags! {
    /// The ways in which a variable may have no defined value.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Undefinedness: u8 {
        /// The variable has not been assigned.
        const UNASSIGNED = 1;
        /// The variable contains the result of `undef()`.
        const UNDEF = 2;
    }
}

impl Undefinedness {
    /// Returns the flags that are undefined behaviour in an operand of `op`.
    pub fn invalid_for(op: Op) -> Undefinedness {
        match op {
            Op::Copy | Op::Jump(_) => Undefinedness::UNASSIGNED,
            _ => Undefinedness::all(),
        }
    }
}

/// An operand that may have no defined value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaybeUninitUse {
    /// The instruction.
    pub inst: Inst,
    /// The variable that it reads.
    pub var: Var,
    /// The ways in which `var` may be undefined at `inst`. It is not empty.
    pub undefinedness: Undefinedness,
}

/// Returns the operands in the reachable blocks of `func` that may have no defined value, in
/// reverse postorder. To take linear time, it returns a superset for a variable that is not
/// [tracked](Chains::is_tracked).
pub fn find_maybe_uninit_uses(
    func: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
) -> Vec<MaybeUninitUse> {
    let undominated_uses = find_undominated_uses(func, dominators);
    if undominated_uses.is_empty() && func.insts().all(|inst| func[inst].op != Op::Undef) {
        return Vec::new();
    }
    let chains = Chains::in_linear_time(func, cfg, dominators);
    let scratch = Bump::new();
    let mut solver = UndefinednessSolver::new(func, &chains, &scratch);
    solver.propagate_flags(func, cfg, &chains);
    let mut uses = Vec::new();
    for &inst in cfg.reverse_postorder().iter().flat_map(|&block| &func[block].insts) {
        for (arg, value) in func[inst].args.iter().zip(chains.args(func, inst)) {
            let Some(var) = arg.var() else { continue };
            let mut undefinedness = solver.get_flags(value);
            if !undominated_uses.contains(&(inst, var)) {
                undefinedness.remove(Undefinedness::UNASSIGNED);
            }
            if !undefinedness.is_empty() {
                uses.push(MaybeUninitUse { inst, var, undefinedness });
            }
        }
    }
    uses
}

/// Returns the uses in the reachable blocks of `func` that no definition of the variable dominates.
fn find_undominated_uses(func: &Function, dominators: &Dominators) -> FxHashSet<(Inst, Var)> {
    // A subtree of the dominator tree is contiguous in preorder. So it suffices to store one
    // definition of each variable, until the scan leaves the subtree of its block.
    let mut def_blocks = SecondaryMap::<Var, Option<Block>>::with_capacity(func.var_count());
    for &param in &func.params {
        def_blocks[param] = Some(func.entry());
    }
    let mut uses = FxHashSet::default();
    for &block in dominators.preorder() {
        let is_dominating = |def_block: Option<Block>| {
            def_block.is_some_and(|def| dominators.dominates(def, block))
        };
        let define = |def_block: &mut Option<Block>| {
            if !is_dominating(*def_block) {
                *def_block = Some(block);
            }
        };
        for &param in &func[block].params {
            define(&mut def_blocks[param]);
        }
        for &inst in &func[block].insts {
            let undominated = func[inst].uses().filter(|&var| !is_dominating(def_blocks[var]));
            uses.extend(undominated.map(|var| (inst, var)));
            if let Some(dest) = func[inst].dest {
                define(&mut def_blocks[dest]);
            }
        }
    }
    uses
}

struct UndefinednessSolver<'a> {
    params: EntitySet<Var>,
    /// The flags of the results of instructions and phis.
    flags: ValueMap<'a, Undefinedness>,
    /// The values whose flags have grown since their users were last updated.
    worklist: Vec<Value>,
}

impl<'a> UndefinednessSolver<'a> {
    fn new(func: &Function, chains: &Chains, scratch: &'a Bump) -> Self {
        let mut params = EntitySet::new();
        params.extend(func.params.iter().copied());
        let flags = chains.new_value_map(scratch, Undefinedness::empty());
        UndefinednessSolver { params, flags, worklist: Vec::new() }
    }

    fn get_flags(&self, value: Value) -> Undefinedness {
        match value {
            Value::Entry(var) if !self.params.contains(var) => Undefinedness::UNASSIGNED,
            _ => self.flags[value],
        }
    }

    fn add_flags(&mut self, value: Value, flags: Undefinedness) {
        if !self.flags[value].contains(flags) {
            self.flags[value] |= flags;
            self.worklist.push(value);
        }
    }

    /// Computes the least fixpoint. Both flags propagate through phis. Only `UNDEF` propagates
    /// through copies, since copying an unassigned variable is undefined behaviour.
    fn propagate_flags(&mut self, func: &Function, cfg: &Cfg, chains: &Chains) {
        let insts = || cfg.reverse_postorder().iter().flat_map(|&block| &func[block].insts);
        // The phis and copies that use each value.
        let mut users = FxHashMap::<Value, SmallVec<[Value; 2]>>::default();
        for &inst in insts().filter(|&&inst| func[inst].op == Op::Undef) {
            self.add_flags(Value::Inst(inst), Undefinedness::UNDEF);
        }
        let has_undef = !self.worklist.is_empty();
        if has_undef {
            for &copy in insts().filter(|&&inst| func[inst].op == Op::Copy) {
                users.entry(chains.arg(func, copy, 0)).or_default().push(Value::Inst(copy));
            }
        }
        for phi in cfg.reverse_postorder().iter().flat_map(|&block| chains.phis(block)) {
            for input in chains.incoming_values(func, cfg, phi) {
                match input {
                    Value::Const(_) | Value::Entry(_) => {
                        self.add_flags(Value::Phi(phi), self.get_flags(input));
                    }
                    Value::Inst(_) if !has_undef => {}
                    _ => users.entry(input).or_default().push(Value::Phi(phi)),
                }
            }
        }
        while let Some(value) = self.worklist.pop() {
            for &user in users.get(&value).into_iter().flatten() {
                let is_phi = matches!(user, Value::Phi(_));
                let mask = if is_phi { Undefinedness::all() } else { Undefinedness::UNDEF };
                self.add_flags(user, self.flags[value] & mask);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use cranelift_entity::EntityRef;
    use imp_ir::testing::CfgGenerator;

    use super::*;

    /// Returns the flag bits of each undefined use, by enumerating the reachable states.
    fn search_states(func: &Function) -> BTreeMap<(Inst, Var), u8> {
        let mut initial = vec![Undefinedness::UNASSIGNED.bits(); func.var_count()];
        for param in &func.params {
            initial[param.index()] = 0;
        }
        let mut uses = BTreeMap::new();
        let mut visited = BTreeSet::new();
        let mut worklist = vec![(func.entry(), initial)];
        while let Some((block, mut state)) = worklist.pop() {
            if !visited.insert((block, state.clone())) {
                continue;
            }
            for &inst in &func[block].insts {
                let mut operand_bits = 0;
                for var in func[inst].uses().filter(|var| state[var.index()] != 0) {
                    *uses.entry((inst, var)).or_default() |= state[var.index()];
                    operand_bits |= state[var.index()];
                }
                let Some(dest) = func[inst].dest else { continue };
                state[dest.index()] = match func[inst].op {
                    Op::Undef => Undefinedness::UNDEF.bits(),
                    Op::Copy => operand_bits & Undefinedness::UNDEF.bits(),
                    _ => 0,
                };
            }
            worklist.extend(func.successors(block).iter().map(|&next| (next, state.clone())));
        }
        uses
    }

    fn generate_instruction(rng: &mut fastrand::Rng) -> String {
        let (dest, source) = (rng.char('a'..='c'), rng.char('a'..='c'));
        match rng.u8(..8) {
            0 => format!("{dest}: int = undef()\n"),
            1..4 => format!("{dest}: int = {source}\n"),
            4..6 => format!("{dest}: int = {source} + 1\n"),
            _ => format!("print({source})\n"),
        }
    }

    #[test]
    fn uses_match_state_search() {
        let mut all_bits = BTreeSet::new();
        for seed in 0..500 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let module = CfgGenerator::default().generate_module(rng, "a: int, ", |rng| {
                let body: String = (0..rng.u8(..3)).map(|_| generate_instruction(rng)).collect();
                format!("var b: int\nvar c: int\n{body}")
            });
            let func = &module.funcs[module.main().unwrap()];
            let cfg = Cfg::new(func);
            let dominators = Dominators::new(func, &cfg);
            let actual: BTreeMap<_, _> = find_maybe_uninit_uses(func, &cfg, &dominators)
                .iter()
                .map(|found| ((found.inst, found.var), found.undefinedness.bits()))
                .collect();
            assert_eq!(actual, search_states(func), "{module}");
            all_bits.extend(actual.into_values());
        }
        assert_eq!(all_bits.len(), 3, "expected every combination of flags");
    }

    #[test]
    fn untracked_variable_is_reported_only_at_undominated_uses() {
        const DEPTH: usize = 600;
        let mut text = "fun @main(p: bool) {\nentry:\n".to_owned();
        // Only the variables with an even index are initialised.
        for level in (0..DEPTH).step_by(2) {
            text += &format!("v{level} = 0\n");
        }
        for level in 0..DEPTH {
            text +=
                &format!("if p goto then{level} else join{level}\nthen{level}:\nv{level} = 1\n");
        }
        for level in (0..DEPTH).rev() {
            text += &format!("goto join{level}\njoin{level}:\nprint(v{level})\n");
        }
        let module = imp_ir::text::parse(&(text + "return\n}")).unwrap();
        let func = &module.funcs[module.main().unwrap()];
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        let chains = Chains::in_linear_time(func, &cfg, &dominators);
        assert!(func.vars().any(|var| !chains.is_tracked(var)));

        let uses = find_maybe_uninit_uses(func, &cfg, &dominators);
        let format_var = |found: &MaybeUninitUse| module.symbols.format_name(func[found.var].name);
        let actual: Vec<_> = uses.iter().rev().map(format_var).collect();
        let expected: Vec<_> = (1..DEPTH).step_by(2).map(|level| format!("v{level}")).collect();
        assert_eq!(actual, expected);
    }
}
