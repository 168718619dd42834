//! Optimisation of tagged (dynamically typed) values.
//!
//! [`fold`] evaluates type tests and field reads from the instruction that constructed the value.
//! [`unbox`] moves that constructor across phis, where [`fold`] can see it. `known-calls` does for
//! closures what [`fold`] does for records. Constructors are pure, so `dce` removes those whose
//! result no longer escapes.

pub(crate) mod fold;
pub(crate) mod kinds;
pub(crate) mod unbox;

use imp_analysis::{Chains, Value};
use imp_ir::{Function, InstData, Op, Operand, Type};

pub(crate) fn has_tagged_values(func: &Function) -> bool {
    func.vars().any(|var| func[var].ty == Type::Any)
}

/// Returns the source of the chain of copies that defines `operand`, or `operand` if it is not a
/// copy.
fn resolve_copies(func: &Function, chains: &Chains, mut operand: Operand) -> Operand {
    while let Value::Inst(inst) = chains.value(operand)
        && func[inst].op == Op::Copy
    {
        operand = func[inst].args[0];
    }
    operand
}

/// Returns the instruction that defines `operand`, looking through copies.
pub(crate) fn find_definition<'f>(
    func: &'f Function,
    chains: &Chains,
    operand: Operand,
) -> Option<&'f InstData> {
    match chains.value(resolve_copies(func, chains, operand)) {
        Value::Inst(inst) => Some(&func[inst]),
        _ => None,
    }
}
