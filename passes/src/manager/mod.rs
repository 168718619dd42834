//! The pass manager. It defines passes and pipelines, and does not depend on any built-in pass.

mod budget;
mod context;
mod function_state;
mod module_context;
mod panic;
mod pass;
mod pipeline;
mod run;
mod schedule;
mod statistics;
mod worklist;

pub(crate) use budget::SizeLimit;
pub use context::{Context, Remark};
pub(crate) use function_state::replace_undefs;
pub(crate) use module_context::ModuleContext;
pub use pass::Pass;
pub use pipeline::{Pipeline, Step};
pub use run::{PassEvent, PipelineError, PipelineOptions};
pub use statistics::{PassTiming, PipelineStatistics};
pub use worklist::Worklist;
