//! The side effects of an instruction, given the inferred effects of its callee.

use cranelift_entity::SecondaryMap;
use imp_ir::{Effects, FuncId, Function, Inst, Op};

/// The inferred side effects of calling each function. `None` means that any are possible.
pub type CallEffects = SecondaryMap<FuncId, Option<Effects>>;

/// Returns the side effects of `inst`, refined by its constant operands and by `call_effects`.
#[inline]
pub(crate) fn compute_effects(func: &Function, inst: Inst, call_effects: &CallEffects) -> Effects {
    match func[inst].op {
        Op::Call(callee) => call_effects[callee].unwrap_or(func[inst].op.effects()),
        _ => func.effects(inst),
    }
}
