//! Loop optimisations.

mod counted_loop;
pub(crate) mod final_values;
pub(crate) mod full_unroll;
pub(crate) mod licm;
pub(crate) mod merge_counters;
mod pass_budget;
pub(crate) mod rotate;
pub(crate) mod specialize;
pub(crate) mod strength_reduction;
mod term_expander;
pub(crate) mod unroll;
pub(crate) mod unroll_copies;
mod unroll_factors;
pub(crate) mod unswitch;
