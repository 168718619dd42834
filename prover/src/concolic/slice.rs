//! Flow-insensitive program slicing, which removes computations that cannot affect control flow.
//!
//! A variable is *irrelevant* if its value is only printed or flows only into other irrelevant
//! variables. The slice assigns it zero instead, and so follows the same path as the original. This
//! shortens traces, and lets the state of a loop repeat even if it increments a counter.

use cranelift_entity::SecondaryMap;
use imp_ir::{Const, FuncId, Function, Inst, Module, Op, Var};
use rustc_hash::FxHashSet;

use super::input::is_scalar;
use super::{Target, Violation};

pub(super) struct Slice {
    /// The sliced module. It has the same entity ids as the original.
    pub module: Module,
    /// The control-relevant variables of each function.
    pub relevant_vars: SecondaryMap<FuncId, FxHashSet<Var>>,
}

impl Slice {
    /// Returns a slice that exhibits each of `targets` on the inputs where `original` does.
    pub fn new(original: &Module, targets: &[Target]) -> Slice {
        let mut unassigned_uses = FxHashSet::default();
        for target in targets {
            if let Target::Failure { violation, .. } = *target
                && let Violation { func, inst, unassigned_var: Some(_) } = violation
            {
                unassigned_uses.insert((func, inst));
            }
        }
        let mut slice = Slice { module: original.clone(), relevant_vars: SecondaryMap::new() };
        for (id, func) in &mut slice.module.funcs {
            slice.relevant_vars[id] =
                slice_function(func, |inst| unassigned_uses.contains(&(id, inst)));
        }
        slice
    }
}

/// Replaces the definitions of irrelevant variables in `func` by zero, except the instructions that
/// satisfy `is_required`. Returns the relevant variables.
fn slice_function(func: &mut Function, is_required: impl Fn(Inst) -> bool) -> FxHashSet<Var> {
    let mut removable_defs = SecondaryMap::<Var, Vec<Inst>>::new();
    let mut worklist = Vec::new();
    for inst in func.insts() {
        let is_removable = |&dest: &Var| {
            func.effects(inst).is_pure() && is_scalar(func[dest].ty) && !is_required(inst)
        };
        match func[inst].dest.filter(is_removable) {
            Some(dest) => removable_defs[dest].push(inst),
            None if matches!(func[inst].op, Op::Print | Op::Write) => {}
            None => worklist.extend(func[inst].uses()),
        }
    }
    let mut relevant = FxHashSet::default();
    while let Some(var) = worklist.pop() {
        if relevant.insert(var) {
            worklist.extend(removable_defs[var].drain(..).flat_map(|inst| func[inst].uses()));
        }
    }
    for (var, insts) in removable_defs.iter() {
        for &inst in insts {
            let zero = func.constant(Const::zero(func[var].ty));
            func[inst].replace(Op::Copy, &[zero]);
        }
    }
    relevant
}
