//! The pass manager and the transforms of imp-opt.
//!
//! A [`Pass`] is a name and a plain function, and a [`Pipeline`] is a tree of passes and fixpoints.
//! The modules form layers, each using only those above it:
//!
//! | Module | Responsibility |
//! |---|---|
//! | `manager` | Runs a pipeline, caches analyses and enforces the budgets |
//! | `ssa`, `scalar`, `loops`, `memory`, `interprocedural`, `bril` | The transforms, one module each |
//! | `registry` | The table of built-in passes: [`Pass::all`] |
//! | `pipelines` | The optimisation levels, and the syntax of `--passes` |
//!
//! [`analysis`] and [`dataflow`] are re-exported for the authors of passes.
//!
//! ```
//! use imp_passes::{Pipeline, PipelineOptions};
//!
//! let text = "fun @main() {\nentry:\n    x = 6 * 7\n    print(x)\n    return\n}\n";
//! let mut module = imp_ir::text::parse(text).unwrap();
//! let pipeline: Pipeline = "[const-prop, dce]".parse().unwrap();
//! pipeline.run(&mut module, PipelineOptions::default()).unwrap();
//! assert_eq!(module.to_string(), "fun @main() {\nentry:\n    print(42)\n    return\n}\n");
//! ```
#![forbid(unsafe_code)]

mod bril;
mod interprocedural;
mod loops;
mod manager;
mod memory;
mod pipelines;
mod registry;
mod scalar;
mod ssa;

pub use imp_analysis::{self as analysis, Change, dataflow};
pub use manager::{
    Context, Pass, PassEvent, PassTiming, Pipeline, PipelineError, PipelineOptions,
    PipelineStatistics, Remark, Step, Worklist,
};
pub use pipelines::ParsePipelineError;
