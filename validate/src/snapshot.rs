//! Pass instrumentation: what an observer sees after each pass, built-in or external.

use imp_ir::Module;
use imp_passes::Remark;

/// The program immediately after a pass.
#[derive(Clone, Copy, Debug)]
pub struct Snapshot<'a> {
    /// The name of the pass, or its command.
    pub pass: &'a str,
    /// The fixpoint iteration in which it ran, from 1. An external pass has none.
    pub iteration: Option<usize>,
    /// The iteration of each enclosing fixpoint, outermost first.
    pub enclosing_iterations: &'a [usize],
    /// Whether it changed the program.
    pub changed: bool,
    /// Its optimisation remarks, if [`Options::remarks`](crate::Options::remarks) is set.
    pub remarks: &'a [Remark],
    /// The program.
    pub module: &'a Module,
}

/// A callback that receives a [`Snapshot`] after each pass.
pub type SnapshotObserver<'a> = &'a mut dyn FnMut(Snapshot);
