//! Calls, and the preconditions that a caller must establish.

use std::fmt::{self, Display};

use super::BrilGenerator;
use super::syntax::{INT_POINTER, Ty, Var, format_operands};
use crate::generate::random::RngExt;

/// Maximum argument for a depth parameter.
pub(super) const MAX_RECURSION_DEPTH: i64 = 3;
/// The number of initialised elements that a callee may access through a pointer parameter.
pub(super) const POINTER_ARG_LENGTH: i64 = 2;

/// The signature and cost of a generated function. It displays as the function's name.
#[derive(Clone)]
pub(super) struct FunctionInfo {
    pub id: usize,
    pub params: Vec<Ty>,
    pub return_type: Option<Ty>,
    /// Whether the first parameter is a recursion depth or a trip count. Its argument must not
    /// exceed [`MAX_RECURSION_DEPTH`].
    pub has_depth_param: bool,
    /// An upper bound on the dynamic instruction count of one call.
    pub cost: usize,
}

impl FunctionInfo {
    pub const MAIN_ID: usize = 0;
}

impl Display for FunctionInfo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.id {
            FunctionInfo::MAIN_ID => f.write_str("@main"),
            id => write!(f, "@f{id}"),
        }
    }
}

impl BrilGenerator {
    pub(super) fn emit_random_call(&mut self) {
        self.emit_random_call_with(None);
    }

    /// Calls a random function, preferring one that accepts `pointer` as an argument.
    pub(super) fn emit_random_call_with(&mut self, pointer: Option<Var>) {
        let preferred = self
            .callees
            .iter()
            .rfind(|callee| pointer.is_some_and(|pointer| callee.params.contains(&pointer.ty)));
        let executes_once = self.function.execution_count == 1;
        match preferred.or_else(|| self.rng.choice(&self.callees)).cloned() {
            Some(callee) if executes_once || self.is_within_cost_limit(callee.cost) => {
                self.emit_call_statement(&callee, pointer);
            }
            _ => self.emit_redundant_op(),
        }
    }

    /// Calls `callee` once, or twice with the same arguments, passing `pointer` where possible.
    /// Some results are left unused.
    pub(super) fn emit_call_statement(&mut self, callee: &FunctionInfo, pointer: Option<Var>) {
        let Some(args) = self.choose_args(callee, pointer) else { return };
        for _ in 0..self.rng.choose_from(&[1, 1, 2]) {
            if let Some(result) = self.emit_call(callee, &args)
                && self.rng.flip_coin(20)
            {
                self.clear_pending_print(result);
            }
        }
        // The callee may assign its parameter, which must not change the caller's argument.
        if let Some(&arg) = self.rng.choice(&args)
            && !arg.ty.is_pointer()
            && self.rng.flip_coin(40)
        {
            self.emit_print(&[arg]);
        }
    }

    /// Alternates accesses through a pointer with calls that pass it to `callee`.
    pub(super) fn emit_calls_between_accesses(&mut self, callee: &FunctionInfo) {
        let Some(pointer) = self.choose_pointer(INT_POINTER, POINTER_ARG_LENGTH) else { return };
        let Some(args) = self.choose_args(callee, Some(pointer)) else { return };
        for _ in 0..2 {
            self.emit_store_or_load(pointer, 35);
            self.emit_call(callee, &args);
        }
        self.emit_store_or_load(pointer, 30);
    }

    /// Emits one `call` instruction, and returns its destination if `callee` returns a value.
    pub(super) fn emit_call(&mut self, callee: &FunctionInfo, args: &[Var]) -> Option<Var> {
        self.function.cost += self.function.execution_count * callee.cost;
        let call = format_args!("call {callee}{}", format_operands(args));
        match callee.return_type {
            Some(ty) => Some(self.define_or_overwrite(ty, call)),
            None => {
                self.emit_inst(call);
                None
            }
        }
    }

    /// Returns arguments for `callee`, including `pointer` where possible. Returns `None` if
    /// `callee` needs a pointer that is neither in scope nor can be allocated.
    fn choose_args(&mut self, callee: &FunctionInfo, pointer: Option<Var>) -> Option<Vec<Var>> {
        let mut args: Vec<Var> = Vec::new();
        for &ty in &callee.params {
            let arg = if callee.has_depth_param && args.is_empty() {
                self.choose_depth_arg()
            } else if let Some(&previous) = args.last()
                && previous.ty == ty
                && self.rng.flip_coin(if ty.is_pointer() { 40 } else { 10 })
            {
                previous
            } else if let Some(pointer) = pointer
                && pointer.ty == ty
                && self.get_accessible_length(pointer) >= POINTER_ARG_LENGTH
            {
                pointer
            } else if ty.is_pointer() {
                self.choose_pointer(ty, POINTER_ARG_LENGTH)?
            } else {
                self.choose_operand(ty)
            };
            args.push(arg);
        }
        Some(args)
    }

    fn choose_depth_arg(&mut self) -> Var {
        let depth = self.rng.i64(0..=MAX_RECURSION_DEPTH);
        if self.rng.flip_coin(70) {
            self.emit_int(depth)
        } else {
            self.emit_opaque_remainder(MAX_RECURSION_DEPTH + 1)
        }
    }
}
