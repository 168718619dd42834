//! Selects the variables that paths track: those that are live and may affect control flow.
//!
//! An untracked variable has an arbitrary value, so this affects only precision and cost.

use std::collections::{BTreeMap, BTreeSet};

use imp_analysis::dataflow::defined_vars;
use imp_ir::{Block, FuncId, Global, Module, Op, Operand, Type, Var};

/// A block and the function that contains it.
pub(super) type BlockSite = (FuncId, Block);

/// A variable. Its value is an integer, 0 or 1 for a boolean, or the length of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slot {
    Local(FuncId, Var),
    Global(Global),
}

impl Slot {
    pub fn get_type(self, module: &Module) -> Type {
        match self {
            Slot::Local(func, var) => module.funcs[func][var].ty,
            Slot::Global(global) => module.globals[global].ty,
        }
    }
}

pub(super) fn is_modelled(ty: Type) -> bool {
    matches!(ty, Type::Int | Type::I64 | Type::Bool | Type::Array(_))
}

/// Returns the variables on which a branch or a trap in `blocks`, or the result of one of `callees`,
/// depends.
pub(super) fn find_relevant_slots(
    module: &Module,
    blocks: &[BlockSite],
    callees: &BTreeSet<FuncId>,
) -> BTreeSet<Slot> {
    let mut dependences = BTreeMap::<Slot, Vec<Slot>>::new();
    let mut worklist = Vec::new();
    for &(id, block) in blocks {
        let func = &module.funcs[id];
        let to_slots = |args: &[Operand]| -> Vec<Slot> {
            args.iter().filter_map(|arg| Some(Slot::Local(id, arg.var()?))).collect()
        };
        for data in func[block].insts.iter().map(|&inst| &func[inst]) {
            let args = &data.args[..];
            worklist.extend(to_slots(match data.op {
                Op::Branch(_) | Op::Assert | Op::Assume | Op::NewArray => args,
                Op::Return if callees.contains(&id) => args,
                Op::Div | Op::Rem => &args[1..],
                Op::Index | Op::SetIndex => &args[..2],
                _ => &[],
            }));
            let mut add_dependence =
                |slot, sources: Vec<Slot>| dependences.entry(slot).or_default().extend(sources);
            let mut bind_params = |owner, params: &[Var]| {
                for (&param, &arg) in params.iter().zip(args) {
                    add_dependence(Slot::Local(owner, param), to_slots(&[arg]));
                }
            };
            match (data.op, data.dest.map(|dest| Slot::Local(id, dest))) {
                (Op::Jump(target), _) => bind_params(id, &func[target].params),
                (Op::Call(callee) | Op::TailCall(callee), _) => {
                    bind_params(callee, &module.funcs[callee].params);
                }
                (Op::SetGlobal(global), _) => add_dependence(Slot::Global(global), to_slots(args)),
                (Op::GetGlobal(global), Some(dest)) => {
                    add_dependence(dest, vec![Slot::Global(global)]);
                }
                (_, Some(dest)) => add_dependence(dest, to_slots(args)),
                (_, None) => {}
            }
        }
    }
    let mut relevant = BTreeSet::new();
    while let Some(slot) = worklist.pop() {
        if is_modelled(slot.get_type(module)) && relevant.insert(slot) {
            worklist.extend(dependences.remove(&slot).unwrap_or_default());
        }
    }
    relevant
}

/// Returns the `relevant` locals that are live at the entry of each of `blocks`, on paths that stay
/// within `blocks`.
pub(super) fn find_live_slots(
    module: &Module,
    blocks: &[BlockSite],
    relevant: &BTreeSet<Slot>,
) -> BTreeMap<BlockSite, BTreeSet<Slot>> {
    let mut live_in = BTreeMap::<BlockSite, BTreeSet<Slot>>::new();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &(id, block) in blocks.iter().rev() {
            let func = &module.funcs[id];
            let successors = func.successors(block).iter();
            let mut live: BTreeSet<_> = successors
                .filter_map(|&next| live_in.get(&(id, next)))
                .flatten()
                .copied()
                .collect();
            for &inst in func[block].insts.iter().rev() {
                for &var in defined_vars(func, inst) {
                    live.remove(&Slot::Local(id, var));
                }
                let uses = func[inst].uses().map(|var| Slot::Local(id, var));
                live.extend(uses.filter(|slot| relevant.contains(slot)));
            }
            has_changed |= live_in.get(&(id, block)) != Some(&live);
            live_in.insert((id, block), live);
        }
    }
    live_in
}
