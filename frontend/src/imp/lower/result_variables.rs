//! Prints the result variables when the program terminates, including by `halt`.
//!
//! Only the entry function can access top-level variables. In a program that prints them, a `halt`
//! in another function therefore sets a flag and returns, and every call that may halt is followed
//! by a test of the flag. Lowering the variables to globals instead would prevent most optimisation
//! of them.

use cranelift_entity::EntityRef;
use imp_ir::{
    Const, CsrMap, Diagnostic, FuncId, Global, GlobalData, Op, Span, Type, find_closest_name,
};

use super::Lowerer;
use super::call::Callee;
use super::function::FunctionRole;
use super::value::PendingInst;
use super::variable::VariableId;

/// Maximum number of variable names listed in an error.
const MAX_LISTED_NAMES: usize = 40;

/// The flag that propagates a `halt` in a function to the entry function.
pub(super) struct HaltFlag {
    flag: Global,
    /// For each source function, whether a call of it may execute a `halt`.
    may_halt: Vec<bool>,
}

impl Lowerer<'_> {
    fn has_results(&self) -> bool {
        self.elementary_blocks.is_none()
            && !self.is_library
            && (!self.program.has_print || !self.options.observe.is_empty())
    }

    /// Extends `marked`, which is indexed by function, to all transitive callers of the marked
    /// functions.
    pub(super) fn mark_transitive_callers(&self, mut marked: Vec<bool>) -> Vec<bool> {
        let mut worklist: Vec<usize> = (0..marked.len()).filter(|&index| marked[index]).collect();
        let mut calls = Vec::new();
        for (caller, function) in self.program.functions.iter().enumerate() {
            for symbol in &function.body.summary.callees {
                if let Some(&Callee::Function(callee)) = self.callees.get(symbol) {
                    calls.push((FuncId::new(callee), caller));
                }
            }
        }
        let callers = CsrMap::new(marked.len(), &calls);
        while let Some(callee) = worklist.pop() {
            for &caller in &callers[FuncId::new(callee)] {
                if !marked[caller] {
                    marked[caller] = true;
                    worklist.push(caller);
                }
            }
        }
        marked
    }

    /// Computes the functions that may halt, and creates the halt flag if one is needed.
    pub(super) fn create_halt_flag(&mut self) {
        let functions = &self.program.functions;
        let has_halt: Vec<bool> =
            functions.iter().map(|function| function.body.summary.has_halt).collect();
        let halts_outside_entry =
            |index: usize| has_halt[index] && Some(index) != self.entry_function;
        if !(0..functions.len()).any(halts_outside_entry) || !self.has_results() {
            return;
        }
        let may_halt = self.mark_transitive_callers(has_halt);
        let mut name = self.module.symbols.intern_name("halted");
        name.number = u32::from(self.globals.contains_key(&name.stem));
        let flag = self.module.globals.push(GlobalData { name, ty: Type::Bool });
        self.halt_flag = Some(HaltFlag { flag, may_halt });
    }

    pub(super) fn lower_halt(&mut self, span: Span) {
        if !self.has_results() {
            self.emit_void(Op::Halt, &[], span);
            return;
        }
        let is_entry = self.current.builder.func.return_type.is_none();
        if let Some(HaltFlag { flag, .. }) = self.halt_flag.as_ref().filter(|_| !is_entry) {
            let op = Op::SetGlobal(*flag);
            let true_literal = self.intern_constant(Const::Bool(true));
            self.emit_void(op, &[true_literal], span);
        }
        self.emit_jump_to_exit(span);
    }

    /// Emits a jump to the function's epilogue.
    pub(super) fn emit_jump_to_exit(&mut self, span: Span) {
        let mut exit = self.current.exit.take().expect("`exit` is set until the epilogue");
        self.emit_jump(&mut exit, span);
        self.current.exit = Some(exit);
    }

    /// Emits the test of the halt flag after `call` if the function at `index` may halt. The result
    /// then goes to a temporary, since a call that halts must not assign its target.
    pub(super) fn emit_halt_check(&mut self, index: usize, call: PendingInst) -> PendingInst {
        let Some(halt_flag) = self.halt_flag.as_ref().filter(|halt_flag| halt_flag.may_halt[index])
        else {
            return call;
        };
        let flag = halt_flag.flag;
        let span = call.span;
        let result = self.materialise_typed(call);
        let halted = self.emit_temporary(Op::GetGlobal(flag), Type::Bool, &[], span);
        let mut exit = self.current.exit.take().expect("`exit` is set until the epilogue");
        let mut resume = self.create_label(self.block_names.resume);
        self.emit_branch(halted, &mut exit, &mut resume, span);
        self.current.exit = Some(exit);
        self.bind_label(resume, span);
        self.build_copy(result, span)
    }

    /// Emits code that prints `name = value` for each result variable, in byte order of the names.
    pub(super) fn emit_result_printing(&mut self) {
        if !self.has_results() || !self.errors.is_empty() {
            return;
        }
        let newline = self.module.symbols.intern("\n");
        for id in self.collect_result_variables() {
            let name = self.variables[id].name;
            let Ok(value) = self.read_variable(id, name.span) else { continue };
            let label =
                self.module.symbols.intern(&format!("{} = ", self.symbol_text(name.symbol)));
            let [label, newline] =
                [label, newline].map(|text| self.intern_constant(Const::Text(text)));
            let value = self.materialise(value);
            self.emit_void(Op::Write, &[label, value, newline], name.span);
        }
    }

    fn collect_result_variables(&mut self) -> Vec<VariableId> {
        let observed = &self.options.observe;
        let mut visible = self.globals.clone();
        // If `fun main` is the entry function, its variables are results only if they are observed
        // explicitly. So are those of a procedure, other than its result parameters.
        let bindings = &self.current.scopes.bindings;
        let result_params = self
            .find_implicit_main()
            .map_or(&[][..], |main| self.program.functions[main].result_params);
        if !observed.is_empty()
            || (self.current.role == FunctionRole::TopLevel && result_params.is_empty())
        {
            visible.extend(bindings);
        }
        visible
            .extend(result_params.iter().filter_map(|it| bindings.get_key_value(&it.name.symbol)));
        let mut sorted_variables: Vec<_> =
            visible.iter().map(|(&name, &id)| (self.symbol_text(name), id)).collect();
        sorted_variables.sort_unstable();
        if observed.is_empty() {
            return sorted_variables.into_iter().map(|(_, id)| id).collect();
        }
        let mut indices = Vec::new();
        for name in observed {
            match sorted_variables.binary_search_by_key(&name.as_str(), |&(name, _)| name) {
                Ok(index) => indices.push(index),
                Err(_) => {
                    let error = diagnose_unknown_result_variable(
                        name,
                        sorted_variables.iter().map(|&(name, _)| name).collect(),
                    );
                    self.report_error(error);
                    return Vec::new();
                }
            }
        }
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| sorted_variables[index].1).collect()
    }
}

fn diagnose_unknown_result_variable(name: &str, variable_names: Vec<&str>) -> Diagnostic {
    let listed = variable_names[..variable_names.len().min(MAX_LISTED_NAMES)].join(", ");
    let mut help = match variable_names.len() {
        0 => "the program has no top-level or global variables".to_owned(),
        1..=MAX_LISTED_NAMES => format!("the variables are: {listed}"),
        count => format!("the variables are: {listed}, and {} more", count - MAX_LISTED_NAMES),
    };
    if let Some(other) = find_closest_name(name, variable_names) {
        help = format!("did you mean `{other}`? {help}");
    }
    let message = format!("cannot observe `{name}`: it is not a top-level or global variable");
    Diagnostic::new(Span::NONE, message).with_help(help)
}
