//! Memory optimisations, and the edits that they share.

pub(crate) mod dead_stores;
pub(crate) mod load_elimination;
pub(crate) mod sink_stores;
pub(crate) mod sroa;

use imp_analysis::AvailableValue;
use imp_ir::{Block, Const, Effects, Function, Inst, Op, Operand, Span, Type, Var};

/// Returns an operand of type `ty` for the `available` value of a memory location.
fn materialize_value(func: &mut Function, available: AvailableValue, ty: Type) -> Operand {
    match available {
        AvailableValue::Operand(operand) => operand,
        AvailableValue::Zero | AvailableValue::Uninitialized => func.constant(Const::zero(ty)),
    }
}

/// Inserts `var = available` before the terminator of `block`.
fn assign_before_terminator(
    func: &mut Function,
    block: Block,
    var: Var,
    available: AvailableValue,
    span: Span,
) {
    let value = materialize_value(func, available, func[var].ty);
    let copy = func.create_copy(var, value, span);
    func.insert_before_terminator(block, copy);
}

/// Removes the write of `store`. A store that may trap becomes a load of the same element, which
/// preserves its bounds check.
fn remove_store(func: &mut Function, store: Inst) {
    if !func.effects(store).contains(Effects::MAY_TRAP) {
        func.replace_with_nop(store);
        return;
    }
    let value = func[store].args.pop().expect("a store has a value operand");
    func[store].dest = Some(func.add_temporary(func.type_of(value)));
    func[store].op = Op::Index;
}
