//! Single-step execution, for partial evaluation and for the concolic search of `check`.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use imp_ir::{Block, Const, FuncId, Global, InstData, Module, Var};

use super::machine::Machine;
use super::value::Value;
use crate::{Host, Limits, Outcome};

/// A suspended run whose state can be inspected and modified between instructions.
pub struct Stepper<'a>(Machine<'a>);

/// An initialised run-time value of a [`Stepper`].
#[derive(Clone)]
pub struct RuntimeValue(Value);

/// The classification of a [`RuntimeValue`].
pub enum RuntimeValueKind<'a> {
    /// A scalar, the empty array or the null pointer.
    Constant(&'a Const),
    /// A pointer to freed memory.
    Dangling,
    /// An array, or a pointer to a live allocation.
    Reference {
        /// Equal for references to the same object.
        identity: usize,
        /// The element offset from the start of the object.
        offset: i64,
    },
}

impl RuntimeValue {
    fn from_value(value: &Value) -> Option<RuntimeValue> {
        match value {
            Value::Unassigned | Value::Undef => None,
            _ => Some(RuntimeValue(value.clone())),
        }
    }

    /// Classifies the value, which must not be a record, closure or tagged array.
    pub fn kind(&self) -> RuntimeValueKind<'_> {
        let (object, offset) = match &self.0 {
            Value::Array(object) => (object, 0),
            Value::Pointer(object, offset) => (object, *offset),
            scalar => return RuntimeValueKind::Constant(scalar.as_const()),
        };
        if object.allocation.get().is_some_and(|allocation| allocation.is_freed) {
            return RuntimeValueKind::Dangling;
        }
        RuntimeValueKind::Reference { identity: Rc::as_ptr(object).addr(), offset }
    }

    /// Returns the length of an array, and 0 for any other value.
    pub fn array_length(&self) -> usize {
        self.0.array_length()
    }

    /// Returns the elements of the referenced object, with `None` for each uninitialised one.
    pub fn elements(&self) -> Vec<Option<RuntimeValue>> {
        match &self.0 {
            Value::Array(object) | Value::Pointer(object, _) => {
                object.elements.borrow().iter().map(RuntimeValue::from_value).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl<'a> Stepper<'a> {
    /// Creates a run at the entry of `func`, with all variables unassigned, an empty heap and
    /// zero-initialised globals. Reading a parameter faults, so the run can only compute values
    /// that do not depend on the arguments.
    pub fn new(module: &'a Module, func: FuncId, host: &'a mut dyn Host, limits: &Limits) -> Self {
        Stepper(Machine::new(module, func, &[], host, limits))
    }

    /// Creates a run at the entry of `main`, with the arguments `args`.
    pub fn for_main(
        module: &'a Module,
        args: &[Const],
        host: &'a mut dyn Host,
        limits: &Limits,
    ) -> Self {
        Stepper(Machine::for_main(module, args, host, limits))
    }

    /// Executes one instruction. If the run terminates, returns the outcome and leaves the program
    /// point at that instruction.
    pub fn step_with_outcome(&mut self) -> Option<Outcome> {
        self.0.step()
    }

    /// Executes one instruction. Returns `false` if the run terminated, normally or not.
    pub fn step(&mut self) -> bool {
        self.0.step().is_none()
    }

    /// Returns the instruction that executes next.
    pub fn current_inst(&self) -> &'a InstData {
        self.0.current_inst()
    }

    /// Returns the function of the current frame.
    pub fn func(&self) -> FuncId {
        self.0.frame.func
    }

    /// Returns the current block and the index of the current instruction in it.
    pub fn program_point(&self) -> (Block, usize) {
        (self.0.frame.block, self.0.frame.inst_index)
    }

    /// Moves execution to instruction `inst_index` of `block` in the current function.
    pub fn set_program_point(&mut self, block: Block, inst_index: usize) {
        self.0.frame.block = block;
        self.0.frame.inst_index = inst_index;
    }

    /// Returns whether the current frame has a caller.
    pub fn is_in_call(&self) -> bool {
        !self.0.callers.is_empty()
    }

    /// Returns the value of `var` in the current frame, or `None` if it is unassigned or `undef`.
    pub fn get_var(&self, var: Var) -> Option<RuntimeValue> {
        RuntimeValue::from_value(&self.0.frame.vars[var.index()])
    }

    /// Assigns `value` to `var` in the current frame. `None` makes `var` unassigned.
    pub fn set_var(&mut self, var: Var, value: Option<RuntimeValue>) {
        self.0.frame.vars[var.index()] = value.map_or(Value::Unassigned, |value| value.0);
    }

    /// Returns the value of `global`.
    pub fn get_global(&self, global: Global) -> RuntimeValue {
        RuntimeValue(self.0.globals[global.index()].clone())
    }

    /// Assigns `value` to `global`.
    pub fn set_global(&mut self, global: Global, value: RuntimeValue) {
        self.0.globals[global.index()] = value.0;
    }

    /// Returns the memory in use, including call frames, in units of one value slot.
    pub fn slots_in_use(&self) -> usize {
        self.0.heap.bytes_in_use.get() / size_of::<Value>()
    }
}

impl From<Const> for RuntimeValue {
    fn from(constant: Const) -> RuntimeValue {
        RuntimeValue(Value::Scalar(constant))
    }
}
