//! Name resolution, and reads and writes of variables.

use imp_ir::{Const, Diagnostic, Inst, Op, Span, Symbol, Type, Var, find_closest_name};

use super::function::FunctionRole;
use super::value::PendingInst;
use super::variable::{ReferenceState, Scopes, Storage, Variable, VariableId};
use super::{ErrorReported, LowerResult, Lowerer, make_unnumbered_name};
use crate::imp::ast::Ident;
use crate::imp::types::Ty;

impl Lowerer<'_> {
    pub(super) fn add_variable(
        &mut self,
        name: Ident,
        storage: Storage,
        depth: usize,
    ) -> VariableId {
        self.variables.push(Variable {
            name,
            storage,
            reference_state: ReferenceState::Unreferenced(None),
            declared_type: None,
            parameter_type: None,
            depth,
            is_declared: false,
            is_assigned: false,
            is_read_unassigned: false,
            is_read_first: false,
        })
    }

    /// Runs `lower` in a new block scope.
    pub(super) fn with_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer_shadowed_count = self.current.scopes.shadowed.len();
        self.current.scopes.depth += 1;
        let result = lower(self);
        let Scopes { bindings, shadowed, depth, .. } = &mut self.current.scopes;
        *depth -= 1;
        for (symbol, binding) in shadowed.drain(outer_shadowed_count..).rev() {
            match binding {
                Some(id) => bindings.insert(symbol, id),
                None => bindings.remove(&symbol),
            };
        }
        result
    }

    #[inline]
    pub(super) fn lookup_variable(&self, symbol: Symbol) -> Option<VariableId> {
        self.current.scopes.bindings.get(&symbol).or_else(|| self.globals.get(&symbol)).copied()
    }

    /// Returns the variable bound to `name`, creating it at function scope if there is none.
    pub(super) fn resolve_variable(&mut self, name: Ident) -> VariableId {
        self.lookup_variable(name.symbol).unwrap_or_else(|| self.bind_variable(name, 0))
    }

    /// Declares `name` in the current block, and returns its variable. A redeclaration in the same
    /// block returns the existing variable, and globals count as declared at top level.
    pub(super) fn declare_variable(&mut self, name: Ident) -> VariableId {
        let depth = self.current.scopes.depth;
        let is_same_scope = |&id: &VariableId| {
            let variable = &self.variables[id];
            let is_local = matches!(variable.storage, Storage::Local(_));
            variable.depth == depth && (is_local || self.current.role == FunctionRole::TopLevel)
        };
        let existing = self.lookup_variable(name.symbol).filter(is_same_scope);
        let id = existing.unwrap_or_else(|| self.bind_variable(name, depth));
        self.variables[id].is_declared = true;
        id
    }

    /// Declares `name` at function scope, even if it is the name of a global.
    pub(super) fn declare_parameter_variable(&mut self, name: Ident) -> VariableId {
        let id = self.bind_variable(name, 0);
        self.variables[id].is_declared = true;
        id
    }

    /// Creates a variable that no source name refers to. `span` is the construct that needs it.
    pub(super) fn create_hidden_variable(&mut self, name: &str, span: Span) -> VariableId {
        let symbol = self.module.symbols.intern(name);
        self.with_scope(|this| this.declare_variable(Ident { symbol, span }))
    }

    /// Binds `symbol` to `id` until the end of the current block.
    pub(super) fn bind_in_block(&mut self, symbol: Symbol, id: VariableId) {
        let scopes = &mut self.current.scopes;
        scopes.shadowed.push((symbol, scopes.bindings.insert(symbol, id)));
    }

    fn bind_variable(&mut self, name: Ident, depth: usize) -> VariableId {
        let var = self.create_ir_var(name.symbol, depth == 0);
        let id = self.add_variable(name, Storage::Local(var), depth);
        self.current.builder.func[var].ty = self.plan.variables[id].representation;
        self.current.scopes.locals.push(id);
        if depth > 0 {
            self.bind_in_block(name.symbol, id);
        } else {
            self.current.scopes.bindings.insert(name.symbol, id);
        }
        id
    }

    /// Creates an IR variable of type `int`. The outermost variable of a name may be an input, so
    /// it takes the unnumbered name even if an inner variable was created first.
    pub(super) fn create_ir_var(&mut self, symbol: Symbol, is_outermost: bool) -> Var {
        let func = &mut self.current.builder.func;
        let unnumbered_vars = &mut self.current.scopes.unnumbered_vars;
        let var = func.add_fresh_var(make_unnumbered_name(symbol), Type::Int);
        if !is_outermost {
            if func[var].name.number == 0 {
                unnumbered_vars.insert(symbol, var);
            }
        } else if let Some(inner) = unnumbered_vars.remove(&symbol) {
            (func[var].name, func[inner].name) = (func[inner].name, func[var].name);
        }
        var
    }

    /// Returns the operation of the built-in that `symbol` denotes without parentheses, if any.
    pub(super) fn find_bare_built_in(&self, symbol: Symbol) -> Option<Op> {
        self.bare_built_ins.iter().find(|&&(name, _)| name == symbol).map(|&(_, op)| op)
    }

    /// Lowers a use of `name` in an expression.
    #[inline(never)]
    pub(super) fn lower_name(&mut self, name: Ident) -> LowerResult<PendingInst> {
        if let Some(id) = self.lookup_variable(name.symbol) {
            return self.read_variable(id, name.span);
        }
        self.check_bare_function_name(name)?;
        if let Some(op) = self.find_bare_built_in(name.symbol) {
            return Ok(PendingInst::new(op, Type::Int, &[], name.span));
        }
        if self.is_null(name) {
            let null = self.intern_constant(Const::NULL);
            return Ok(PendingInst::with_type(Op::Copy, Ty::NULL, Type::Any, &[null], name.span));
        }
        let id = self.bind_variable(name, 0);
        let may_be_input = self.current.role == FunctionRole::TopLevel;
        if !may_be_input && !self.current.body.summary.assigned.contains(&name.symbol) {
            self.variables[id].reference_state = ReferenceState::Poisoned;
            return Err(self.report_error(self.diagnose_unassigned_local(name)));
        }
        self.read_variable(id, name.span)
    }

    pub(super) fn read_variable(&mut self, id: VariableId, span: Span) -> LowerResult<PendingInst> {
        let ty = self.record_read(id)?;
        let representation = self.plan.variables[id].representation;
        Ok(match self.variables[id].storage {
            Storage::Local(var) => {
                PendingInst::with_type(Op::Copy, ty, representation, &[var.into()], span)
            }
            Storage::Global(global) => {
                PendingInst::with_type(Op::GetGlobal(global), ty, representation, &[], span)
            }
            Storage::Element => unreachable!("no name is bound to an array element"),
        })
    }

    /// Records a read of `id`, which may make it need an initial value, and returns its flow type.
    #[inline]
    pub(super) fn record_read(&mut self, id: VariableId) -> LowerResult<Ty> {
        let is_unassigned = !self.assigned.contains(id) && self.is_reachable();
        let is_unreachable = self.has_tested_types && !self.is_reachable();
        let variable = &mut self.variables[id];
        variable.is_read_unassigned |= is_unassigned;
        match variable.reference_state {
            ReferenceState::Poisoned => return Err(ErrorReported),
            ReferenceState::Unreferenced(_) => variable.is_read_first = is_unassigned,
            ReferenceState::Referenced => {}
        }
        variable.reference_state = ReferenceState::Referenced;
        Ok(if is_unreachable { Ty::BOTTOM } else { self.flow_type(id).ty })
    }

    /// Emits the store of `value` to `id` for the statement at `span`. A local becomes the
    /// destination of the pending instruction, so that `x := a + b` needs no temporary.
    pub(super) fn write_variable(
        &mut self,
        id: VariableId,
        mut value: PendingInst,
        span: Span,
    ) -> Option<Inst> {
        let representation = self.plan.variables[id].representation;
        if value.representation != representation {
            let typed = self.materialise_typed(value);
            value = self.build_conversion(typed, representation, span);
        }
        let storage = self.variables[id].storage;
        if self.is_reachable()
            && (matches!(storage, Storage::Local(_)) || self.current.result.is_none())
        {
            self.assigned.insert(id);
        }
        match storage {
            Storage::Local(var) => {
                // A run-time error is reported at the operation that traps.
                let span = if value.op.effects().is_pure() { span } else { value.span };
                self.emit(value.op, Some(var), &value.args, span)
            }
            Storage::Global(global) => {
                let operand = self.materialise(value);
                self.emit(Op::SetGlobal(global), None, &[operand], span)
            }
            Storage::Element => unreachable!("no name is bound to an array element"),
        }
    }

    fn diagnose_unassigned_local(&self, name: Ident) -> Diagnostic {
        let text = self.symbol_text(name.symbol);
        let visible = self.current.scopes.bindings.keys().chain(self.globals.keys());
        let candidates =
            visible.filter(|&&symbol| symbol != name.symbol).map(|&s| self.symbol_text(s));
        let is_top_level = self.program.top_level.summary.assigned.contains(&name.symbol);
        let help = match find_closest_name(text, candidates) {
            _ if self.callees.contains_key(&name.symbol) && !is_top_level => {
                format!("to call the function, write `{text}(...)`")
            }
            Some(other) if !is_top_level => format!("did you mean `{other}`?"),
            _ => format!("pass it as a parameter, or share it by declaring `global {text};`"),
        };
        Diagnostic::new(name.span, format!("this function reads `{text}` and never assigns it"))
            .with_help(help)
    }
}
