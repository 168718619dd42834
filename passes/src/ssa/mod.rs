//! SSA construction, repair and destruction.

pub(crate) mod construction;
pub(crate) mod destruction;
pub(crate) mod factor_phis;
pub(crate) mod renumber;

pub(crate) use construction::{repair_ssa, try_repair_ssa};
