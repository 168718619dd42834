//! Lowering for Bril, which has no SSA form, no constant operands, and a cost for each jump.

pub(crate) mod canonicalize_constants;
pub(crate) mod constants_to_params;
pub(crate) mod layout;
pub(crate) mod legalize;
pub(crate) mod materialize_constants;
