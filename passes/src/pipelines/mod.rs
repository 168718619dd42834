//! Builds pipelines from the built-in passes.

mod compose;
mod levels;
mod parse;

pub use parse::ParsePipelineError;
