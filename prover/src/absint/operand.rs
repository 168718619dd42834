//! Translates IR operands to expressions and constraints of the numeric domain.

use imp_ir::{Function, Operand, Type};

use super::numeric::{AbstractState, Constraint, Dim, LinearExpr};

pub(super) fn is_pointer(ty: Type) -> bool {
    matches!(ty, Type::Ptr(_))
}

/// Returns whether arithmetic on the dimension of a value of `ty` wraps at 64 bits.
pub(super) fn is_wrapping(ty: Type) -> bool {
    ty == Type::I64 || is_pointer(ty)
}

/// Returns whether values of `ty` are modelled by a dimension alone. A pointer also has an object.
pub(super) fn is_numeric(ty: Type) -> bool {
    !matches!(ty, Type::F64 | Type::Text | Type::Ptr(_))
}

/// Returns the expression for `operand`, an operand of `func`, in `state`.
pub(super) fn read_operand(func: &Function, state: &AbstractState, operand: Operand) -> LinearExpr {
    match operand {
        Operand::Var(var) => state.resolve_alias(Dim::Var(var)),
        Operand::Const(id) => LinearExpr::from_const(&func[id]),
    }
}

/// Returns the constraints `0 ≤ index < length`.
pub(super) fn make_bounds_check(length: &LinearExpr, index: &LinearExpr) -> [Constraint; 2] {
    [index.at_least(0), index.at_most(length.add_constant(-1))]
}
