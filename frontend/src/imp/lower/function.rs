//! Lowers functions, and initialises their variables.

use std::mem;

use cranelift_entity::EntityRef;
use imp_ir::{Builder, Diagnostic, FuncId, Function, InstData, Name, Op, Span, Symbol, Type, Var};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::call::{BUILT_INS, Callee, FunctionSignature};
use super::cfg_builder::{JumpTarget, Label, ReturnPoint};
use super::element_narrowing::AccessPath;
use super::environment::{FlowType, OriginKind};
use super::loops::LoopTargets;
use super::type_listing::ProgramPoint;
use super::value::TypedOperand;
use super::variable::{Scopes, Storage, Variable, VariableId};
use super::{Lowerer, empty_blocks, make_unnumbered_name};
use crate::imp::ast::{self, FunctionBody};
use crate::imp::types::Ty;

/// The state of the function being lowered.
pub(super) struct FunctionState<'a> {
    pub builder: Builder,
    pub body: &'a FunctionBody<'a>,
    pub role: FunctionRole,
    /// Whether the program's first statement has not been lowered yet. Until then, a Hoare
    /// annotation is a precondition, and is lowered to `assume`.
    pub is_at_program_start: bool,
    pub scopes: Scopes,
    pub innermost_loop: Option<LoopTargets>,
    /// The label of the epilogue, which prints the result variables or returns zero.
    pub exit: Option<Label>,
    /// The result type, or `None` for the entry function.
    pub result: Option<Ty>,
    /// The globals that have had a flow type other than their default type in this function.
    pub refined_globals: IndexSet<VariableId, FxBuildHasher>,
    /// The array elements that have been type-tested, oldest first.
    pub tracked_elements: Vec<(AccessPath, VariableId)>,
    /// The type listing of the function so far. Empty unless types are being recorded.
    pub program_points: Vec<ProgramPoint>,
    /// The jump labels of the enclosing statement sequences.
    pub jump_targets: FxHashMap<Symbol, JumpTarget>,
    /// The index in `TypingPlan::assignments` of the function's first assignment.
    pub first_assignment_index: usize,
    pub return_point: Option<ReturnPoint>,
    /// The variable that holds the entry value of each variable that occurs in an `old(e)`.
    pub old_values: FxHashMap<Symbol, VariableId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FunctionRole {
    /// Top-level code, whose variables are the program's inputs and results.
    TopLevel,
    /// A function, whose variables are private and initialised to zero.
    Function,
}

impl<'a> FunctionState<'a> {
    pub fn new(
        name: Name,
        body: &'a FunctionBody<'a>,
        role: FunctionRole,
        entry: Name,
    ) -> FunctionState<'a> {
        let span = body.statements.first().map_or(body.end, |first| first.span);
        let builder = Builder::new(Function::new(name, span), entry);
        FunctionState {
            builder,
            body,
            role,
            is_at_program_start: role == FunctionRole::TopLevel,
            scopes: Scopes::default(),
            innermost_loop: None,
            exit: None,
            result: None,
            refined_globals: IndexSet::default(),
            tracked_elements: Vec::new(),
            program_points: Vec::new(),
            jump_targets: FxHashMap::default(),
            first_assignment_index: 0,
            return_point: None,
            old_values: FxHashMap::default(),
        }
    }
}

impl<'a> Lowerer<'a> {
    /// Declares all functions, so that calls may precede definitions. In the module they keep their
    /// source order, and the entry function comes last.
    pub(super) fn declare_functions(&mut self) {
        for (name, op) in BUILT_INS {
            for variant in [name, &name.to_ascii_uppercase()] {
                self.callees.insert(self.module.symbols.intern(variant), Callee::BuiltIn(op));
            }
        }
        let functions = &self.program.functions;
        for (index, function) in functions.iter().enumerate() {
            let ast::Function { name, params, result_params, result, .. } = function;
            let mut resolve_or_int =
                |ty: Option<&_>| ty.map_or(Ty::INT, |ty| self.resolve_annotation(ty));
            let params = params.iter().map(|param| resolve_or_int(param.ty)).collect();
            let result_params: Vec<_> =
                result_params.iter().map(|param| resolve_or_int(param.ty)).collect();
            let result = result_params.first().copied().unwrap_or_else(|| resolve_or_int(*result));
            let result_globals = self.create_result_globals(function, &result_params);
            self.signatures.push(FunctionSignature {
                params,
                result,
                result_params,
                result_globals,
            });
            let previous = self.callees.insert(name.symbol, Callee::Function(index));
            if let Some(Callee::Function(first)) = previous {
                self.report_duplicate_definition("function", *name, functions[first].name.span);
            }
        }
        self.is_library = self.detect_library();
        self.entry_function = self.find_implicit_main().filter(|&main| self.can_be_entry(main));
        let follows_entry = |index| self.entry_function.is_some_and(|entry| index > entry);
        let to_func_id = |index| FuncId::new(index - usize::from(follows_entry(index)));
        self.func_ids = (0..functions.len()).map(to_func_id).collect();
    }

    pub(super) fn report_duplicate_definition(
        &mut self,
        item_kind: &str,
        name: ast::Ident,
        first: Span,
    ) {
        let message =
            format!("the {item_kind} `{}` is defined twice", self.symbol_text(name.symbol));
        let error =
            Diagnostic::new(name.span, message).with_related(first, "it is first defined here");
        self.report_error(error.with_help("rename one of them"));
    }

    /// Lowers all functions. The entry's body is lowered first, because it determines the types of
    /// most globals. Its epilogue is lowered last, when every global has a type and can be printed.
    pub(super) fn lower_functions(&mut self) {
        let declared_input_count = self.lower_entry_body();
        let saved_types: Vec<_> =
            self.current.refined_globals.iter().map(|&id| (id, self.environment.get(id))).collect();
        for &(id, _) in &saved_types {
            self.environment.set(id, None);
        }
        for (index, function) in self.program.functions.iter().enumerate() {
            if Some(index) != self.entry_function {
                self.lower_function(index, function);
            }
        }
        for (id, flow_type) in saved_types {
            self.environment.set(id, flow_type);
        }
        self.finish_entry(declared_input_count);
    }

    fn lower_function(&mut self, index: usize, function: &'a ast::Function<'a>) {
        let mut name = make_unnumbered_name(function.name.symbol);
        let is_main = self.symbol_text(name.stem) == "main";
        // The entry function has the name `main`.
        name.number = u32::from(is_main);
        let current = FunctionState::new(
            name,
            &function.body,
            FunctionRole::Function,
            self.block_names.entry,
        );
        let entry = mem::replace(&mut self.current, current);
        self.current.builder.func.span = function.name.span;
        self.current.first_assignment_index = self.plan.assignments.len();
        self.current.is_at_program_start =
            is_main && self.find_implicit_main().is_some() && !self.program.is_called(name.stem);
        let result = self.signatures[index].result;
        let representation = self.types.compute_ir_type(result);
        self.current.result = Some(result);
        self.current.builder.func.return_type = Some(representation);
        self.current.exit = Some(self.create_label(self.block_names.exit));
        self.lower_function_body(index, function);
        self.finish_function_listing(Some(function.name.symbol));
        if representation == Type::Any {
            self.emit_default_return(result, function.body.end);
        }
        self.begin_epilogue();
        let zero = self.emit_ir_zero(representation, function.body.end);
        self.emit_void(Op::Return, &[zero], function.body.end);
        self.initialise_variables();
        let lowered_function = mem::replace(&mut self.current, entry);
        self.check_implicit_shadowing(&lowered_function);
        self.check_free_variables(function, &lowered_function);
        for &id in &lowered_function.refined_globals {
            self.environment.set(id, None);
        }
        self.add_function(lowered_function.builder.finish());
    }

    /// Lowers the parameters, contract and statements of `function`, which has the given `index`.
    pub(super) fn lower_function_body(&mut self, index: usize, function: &'a ast::Function<'a>) {
        for (param, ty) in function.params.iter().zip(self.signatures[index].params.clone()) {
            self.declare_parameter(param.name, ty);
        }
        self.declare_result_parameters(index, function);
        self.save_old_values();
        self.lower_preconditions(function);
        self.create_return_point(function);
        self.lower_statements(function.body.statements);
        self.lower_return_point(index, function);
    }

    pub(super) fn declare_parameter(&mut self, name: ast::Ident, ty: Ty) {
        if let Some(&first) = self.current.scopes.bindings.get(&name.symbol) {
            self.report_duplicate_definition("parameter", name, self.variables[first].name.span);
            return;
        }
        let id = self.declare_parameter_variable(name);
        self.variables[id].parameter_type = Some(ty);
        self.record_assigned_type(id, ty);
        self.assigned.insert(id);
        let origin = self.record_origin(OriginKind::Parameter(name.span, ty));
        self.set_flow_type(id, FlowType { ty, origin });
        if let Storage::Local(var) = self.variables[id].storage
            && let Some(conversion) = self.add_parameter(var, ty, name.span)
        {
            self.emit(conversion.op, conversion.dest, &conversion.args, conversion.span);
        }
    }

    /// Adds a parameter of type `ty` that initialises `var`. If `var` is tagged and the parameter
    /// is not, they are separate IR variables, and this returns the conversion instruction.
    fn add_parameter(&mut self, var: Var, ty: Ty, span: Span) -> Option<InstData> {
        let representation = self.types.compute_ir_type(ty);
        let func = &mut self.current.builder.func;
        if func[var].ty == representation {
            func.params.push(var);
            return None;
        }
        let param = func.add_fresh_var(func[var].name, representation);
        (func[var].name, func[param].name) = (func[param].name, func[var].name);
        func.params.push(param);
        Some(self.build_conversion_into(var, TypedOperand { operand: param.into(), ty }, span))
    }

    fn build_conversion_into(&mut self, var: Var, typed: TypedOperand, span: Span) -> InstData {
        let func = &self.current.builder.func;
        let mut value = self.build_copy(typed, span);
        if value.representation != func[var].ty {
            value = self.build_conversion(typed, func[var].ty, span);
        }
        InstData::new(value.op, Some(var), &value.args, span)
    }

    pub(super) fn begin_epilogue(&mut self) {
        let exit = self.current.exit.take().expect("`exit` is set until the epilogue");
        self.bind_label(exit, self.current.body.end);
    }

    /// Initialises each variable that may be read before it is assigned: a top-level integer
    /// becomes an input parameter, and any other is set to zero.
    pub(super) fn initialise_variables(&mut self) {
        self.analyse_jumps();
        let mut initialisers = Vec::new();
        for id in self.current.scopes.locals.clone() {
            let Variable {
                name,
                storage: Storage::Local(var),
                depth,
                is_read_unassigned: true,
                ..
            } = self.variables[id]
            else {
                continue;
            };
            let initial_type = self.plan.variables[id].initial_type;
            if self.current.role == FunctionRole::TopLevel && depth == 0 && initial_type == Ty::INT
            {
                if let Some(conversion) = self.add_parameter(var, initial_type, name.span) {
                    initialisers.push(conversion);
                }
            } else {
                let zero = self.emit_zero(initial_type, name.span);
                // The current point is unreachable, so an allocation was not emitted there.
                if let Some(array) = zero.operand.var() {
                    initialisers.push(InstData::new(Op::ArrayOf, Some(array), &[], name.span));
                }
                initialisers.push(self.build_conversion_into(var, zero, name.span));
            }
        }
        let func = &mut self.current.builder.func;
        let initialisers: Vec<_> =
            initialisers.into_iter().map(|data| func.create_inst(data)).collect();
        let entry = func.entry();
        func[entry].insts.insert_from_slice(0, &initialisers);
    }

    pub(super) fn add_function(&mut self, mut func: Function) {
        if self.errors.is_empty() {
            empty_blocks::remove_empty_blocks(&mut func);
            self.module.funcs.push(func);
        }
    }
}
