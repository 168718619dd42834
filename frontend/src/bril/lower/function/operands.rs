//! Resolves each name to an IR variable, and checks that the instruction is statically typed.

use imp_ir::{InstData, Name, Op, Type, Var, VarData};

use super::FunctionLowerer;
use crate::bril::ast::{Item, ItemKind};
use crate::bril::mangle::mangle_name;
use crate::bril::opcode::TypePattern;

impl FunctionLowerer<'_> {
    /// Returns the variable with the name of `data`, and adds it if it is new.
    #[inline(always)]
    pub(super) fn declare_var(&mut self, data: VarData) -> Var {
        let Some(var) = self.cx.vars.get(data.name) else {
            let name = mangle_name(&mut self.cx.symbols, data.name, false);
            let var = self.func.add_named_var(name, data.ty);
            self.cx.vars.insert(data.name, var);
            return var;
        };
        self.is_static &= self.func[var].ty == data.ty;
        var
    }

    /// Like [`Self::declare_var`], for the shadow variable of `name`.
    pub(super) fn declare_shadow(&mut self, name: Name, ty: Type) -> Var {
        let var = self.cx.shadows.get(name).unwrap_or_else(|| {
            let var = self.func.add_named_var(mangle_name(&mut self.cx.symbols, name, true), ty);
            self.cx.shadows.insert(name, var);
            var
        });
        self.is_static &= self.func[var].ty == ty;
        var
    }

    /// Appends the arguments of `item` to `data`, and sets the destination of a `set`.
    #[inline(always)]
    pub(super) fn resolve_operands(&mut self, item: &Item, data: &mut InstData) {
        for (index, &name) in self.body.args(item).iter().enumerate() {
            let Some(var) = self.cx.vars.get(name) else {
                self.is_static = false;
                return;
            };
            data.args.push(var.into());
            self.is_static &= self.accepts_operand(item, data, index, self.func[var].ty);
        }
        if let ItemKind::Set(name) = item.kind {
            data.dest = Some(self.declare_shadow(name, self.func.type_of(data.args[0])));
        }
    }

    /// Whether argument `index` of `item` may have type `ty`. `data` has the operands up to it.
    #[inline(always)]
    fn accepts_operand(&self, item: &Item, data: &InstData, index: usize, ty: Type) -> bool {
        let result_type = item.dest.map(|dest| dest.ty);
        match (item.kind, data.op) {
            (ItemKind::Compute(opcode), op) => match opcode.operands.map(|types| types[index]) {
                Some(TypePattern::Exact(expected)) => ty == expected,
                Some(_) => match op {
                    Op::Copy => result_type == Some(ty),
                    Op::PtrAdd => result_type == Some(ty) && ty.element().is_some(),
                    Op::Load => result_type == ty.element(),
                    _ if index == 0 => ty.element().is_some(),
                    _ => self.func.type_of(data.args[0]).element() == Some(ty),
                },
                None => true,
            },
            (_, Op::Branch(_)) => ty == Type::Bool,
            (_, Op::Call(callee)) => ty == self.cx.declarations[callee].params[index].ty,
            (_, Op::Return) => self.source.result == Some(ty),
            _ => true,
        }
    }
}
