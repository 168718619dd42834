//! The definition stacks of SSA renaming: the reaching definition of each variable, during a
//! preorder walk of the dominator tree.

use cranelift_entity::EntityRef;
use imp_ir::{Function, Var};

use super::value::Value;
use crate::undo_log::UndoLog;

pub(crate) struct DefinitionStacks {
    /// The top of each variable's stack.
    current: Vec<Value>,
    /// The rest of all the stacks.
    undo_log: UndoLog<(Var, Value)>,
}

impl DefinitionStacks {
    /// Creates the stacks at the entry of `func`.
    pub fn new(func: &Function) -> Self {
        let current = func.vars().map(Value::Entry).collect();
        DefinitionStacks { current, undo_log: UndoLog::with_capacity(2 * func.inst_count()) }
    }

    /// Enters the next block in preorder, which is at `depth`, and pops the definitions of the
    /// blocks that do not dominate it.
    #[inline]
    pub fn enter_scope(&mut self, depth: usize) {
        for (var, value) in self.undo_log.enter_scope(depth) {
            self.current[var.index()] = value;
        }
    }

    #[inline]
    pub fn push(&mut self, var: Var, value: Value) {
        let previous = std::mem::replace(&mut self.current[var.index()], value);
        self.undo_log.push((var, previous));
    }

    #[inline]
    pub fn top(&self, var: Var) -> Value {
        self.current[var.index()]
    }
}
