//! The state of one symbolic execution.

use std::collections::BTreeMap;

use imp_ir::{Block, FuncId, Module, Operand, Type, Var};

use super::arithmetic::make_type_bounds;
use crate::concolic::encode_const;
use crate::presburger::{Constraint, SymbolicExpr, SymbolicVar};
use crate::termination::relevance::{Slot, is_modelled};

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub func: FuncId,
    pub block: Block,
    pub inst_index: usize,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub source: usize,
    /// The function of the region, and then the active inlined callees.
    pub frames: Vec<Frame>,
    /// A variable without an entry has an arbitrary value.
    pub values: BTreeMap<Slot, SymbolicExpr>,
    pub guard: Vec<Constraint>,
    pub symbol_count: usize,
    pub choices: Vec<SymbolicVar>,
    pub remainders: Vec<(SymbolicExpr, i128)>,
}

impl State {
    pub fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a state has a frame")
    }

    pub fn create_temporary(&mut self) -> SymbolicExpr {
        self.symbol_count += 1;
        SymbolicExpr::from_variable(self.symbol_count - 1)
    }

    pub fn create_arbitrary_value(&mut self, ty: Type) -> Option<SymbolicExpr> {
        let value = self.create_temporary();
        self.guard.extend(make_type_bounds(ty, &value)?);
        Some(value)
    }

    pub fn write_slot(&mut self, slot: Slot, value: Option<SymbolicExpr>) {
        match value {
            Some(value) => self.values.insert(slot, value),
            None => self.values.remove(&slot),
        };
    }

    pub fn bind_params(&mut self, func: FuncId, params: &[Var], args: &[SymbolicExpr]) {
        for (&param, arg) in params.iter().zip(args) {
            self.write_slot(Slot::Local(func, param), Some(arg.clone()));
        }
    }

    pub fn read_operand(&mut self, module: &Module, operand: Operand) -> Option<SymbolicExpr> {
        let id = self.frame().func;
        let func = &module.funcs[id];
        match operand {
            Operand::Var(var) => self.read_slot(module, Slot::Local(id, var)),
            Operand::Const(constant) => match encode_const(&func[constant]) {
                Some(value) => Some(value.into()),
                None => self.create_arbitrary_value(func.type_of(operand)),
            },
        }
    }

    pub fn read_slot(&mut self, module: &Module, slot: Slot) -> Option<SymbolicExpr> {
        let ty = slot.get_type(module);
        if let Some(value) = self.values.get(&slot).filter(|_| is_modelled(ty)) {
            return Some(value.clone());
        }
        let value = self.create_arbitrary_value(ty)?;
        self.values.insert(slot, value.clone());
        Some(value)
    }
}
