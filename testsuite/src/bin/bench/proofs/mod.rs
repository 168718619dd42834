//! The sections that measure how much is proved. They call the library, not the executable.

// One module per section.
pub mod benchmarks;
pub mod external;
pub mod irreducible;
pub mod pairs;
pub mod rare_inputs;

mod measurement;
mod mode;
mod tables;
