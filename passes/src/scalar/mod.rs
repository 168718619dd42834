//! Scalar optimisations: passes over the values and branches of one function.

pub(crate) mod const_prop;
mod constant_folding;
pub(crate) mod copy_prop;
pub(crate) mod cse;
pub(crate) mod dce;
pub(crate) mod gvn;
pub(crate) mod hoist;
pub(crate) mod jump_threading;
pub(crate) mod merge_tails;
pub(crate) mod pre;
pub(crate) mod reassociate;
pub(crate) mod simplify;
pub(crate) mod simplify_cfg;
pub(crate) mod sink;
pub(crate) mod split_branches;
pub(crate) mod tagged;
pub(crate) mod value_ranges;
