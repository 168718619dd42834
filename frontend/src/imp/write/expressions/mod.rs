//! Turns three-address code into statements with nested expressions and few variables.
//!
//! | Module | Purpose |
//! |---|---|
//! | `conversions` | Removes the temporaries that only tag or untag |
//! | `nesting` | Substitutes single-use temporaries into their uses |
//! | `conditions` | Recovers `and`, `or` and `assert` from branches |
//! | `coalescing` | Merges the variables that can share a name |
//! | `assignments` | Expands record updates, stores and results into assignments |

mod assignments;
mod coalescing;
mod conditions;
mod conversions;
mod nesting;

pub(super) use assignments::expand_assignments;
pub(super) use coalescing::coalesce_vars;
pub(super) use conditions::{merge_blocks, reduce_branches};
pub(super) use conversions::propagate_conversions;
pub(super) use nesting::{FunctionTypes, nest_expressions};
