//! Functions and calls. Functions reuse the top level's variable names, to detect variable capture
//! during inlining.

use super::expressions::Expr;
use super::records::RECORD_PARAMS;
use super::{FunctionState, ImpGenerator, MAX_STATEMENT_COST};
use crate::generate::random::RngExt;

/// Maximum argument for the depth parameter of a recursive function.
const MAX_RECURSION_DEPTH: usize = 4;

/// The signature and cost of a generated function.
#[derive(Clone, Copy)]
pub(super) struct FunctionInfo {
    /// Whether the first parameter is `n`, the recursion depth.
    is_recursive: bool,
    int_param_count: usize,
    array_param_count: usize,
    /// Whether the last parameters are [`RECORD_PARAMS`].
    has_record_params: bool,
    /// An upper bound on the statements that one call executes.
    cost: usize,
}

impl ImpGenerator {
    /// Emits a function and adds it to `callees`.
    pub(super) fn emit_function(&mut self) {
        let is_recursive = self.rng.flip_coin(40);
        let int_param_count = self.rng.usize(1..=3);
        let array_param_count = if self.distribution.has_arrays { self.rng.usize(..=2) } else { 0 };
        let int_params = &["x", "y", "a"][..int_param_count];
        let array_params = &["s", "t"][..array_param_count];
        self.function = FunctionState {
            is_function: true,
            mutable_vars: int_params.to_vec(),
            counters: if is_recursive { vec!["n"] } else { Vec::new() },
            arrays: array_params.to_vec(),
            execution_count: if is_recursive { MAX_RECURSION_DEPTH + 1 } else { 1 },
            target_line_count: self.line_count + self.rng.usize(3..=9),
            ..FunctionState::default()
        };
        let has_record_params = self.distribution.has_records() && self.rng.flip_coin(70);
        let header = self.format_function_header(has_record_params);
        self.open_block(header, |this| {
            if has_record_params {
                this.declare_records();
            }
            this.emit_function_body();
            if is_recursive {
                this.emit_recursive_return(int_params, array_params);
            } else if this.rng.flip_coin(90) {
                let result = this.generate_bounded_expr();
                this.emit_line(format_args!("return {result};"));
            }
        });
        self.emit_line("}");
        self.callees.push(FunctionInfo {
            is_recursive,
            int_param_count,
            array_param_count,
            has_record_params,
            cost: self.function.cost,
        });
    }

    /// Returns the header of the current function, whose scope must contain only its parameters.
    fn format_function_header(&self, has_record_params: bool) -> String {
        let FunctionState { counters, mutable_vars, arrays, .. } = &self.function;
        let mut params: Vec<_> =
            counters.iter().chain(mutable_vars).map(|&name| name.into()).collect();
        params.extend(arrays.iter().map(|name| format!("int[] {name}")));
        if has_record_params {
            params.extend(RECORD_PARAMS.map(|(declaration, _)| declaration.to_owned()));
        }
        format!("fun f{}({})", self.callees.len(), params.join(", "))
    }

    fn emit_function_body(&mut self) {
        if self.rng.flip_coin(35) {
            // `v` must be 0 if the branch is not taken, whatever an earlier call assigned to it.
            let condition = self.generate_branch_condition();
            let value = self.generate_bounded_expr();
            self.emit_line(format_args!("if {condition} {{ v := {value}; }}"));
            self.function.mutable_vars.push("v");
        }
        let local_count = self.rng.usize(..=1);
        self.declare_locals(&["u"][..local_count], 2);
        self.fill_to_target_size();
        if let Some(global) = self.rng.choice(self.globals)
            && self.rng.flip_coin(60)
        {
            let increment = self.generate_expr(0);
            self.emit_line(format_args!("{global} += {increment};"));
        }
        if self.rng.flip_coin(60) {
            self.try_emit_store();
        }
    }

    /// Ends a recursive function with its base case and its recursive call.
    fn emit_recursive_return(&mut self, int_params: &[&str], array_params: &[&str]) {
        let base_value = self.generate_expr(0);
        self.emit_line(format_args!("if n <= 0 {{ return {base_value}; }}"));

        let call = self.generate_recursive_call(int_params, array_params);
        let operand = self.generate_expr(0);
        let op = self.rng.choose_from(&["+", "+", "-", "*"]);
        let result = match self.rng.u8(..6) {
            0 => operand.binary(op, &call),
            1 => call.binary(op, &operand),
            2 => {
                self.emit_line(format_args!("old := {call}; print({operand}); return old;"));
                return;
            }
            _ => call,
        };
        let result = self.bound_magnitude(result);
        self.emit_line(format_args!("return {result};"));
    }

    /// Returns a call to the current function with its parameters permuted. This detects tail-call
    /// elimination that assigns the parameters sequentially instead of in parallel.
    fn generate_recursive_call(&mut self, int_params: &[&str], array_params: &[&str]) -> Expr {
        let mut int_params = int_params.to_vec();
        let mut array_params = array_params.to_vec();
        self.rng.shuffle(&mut int_params);
        self.rng.shuffle(&mut array_params);
        let mut args = vec![format!("n - {}", self.rng.choose_from(&[1, 1, 2]))];
        for param in int_params {
            let sum = Expr::atom(param).binary("+", &self.generate_expr(0));
            args.push(if self.rng.flip_coin(40) { sum.to_string() } else { param.into() });
        }
        args.extend(array_params.iter().map(|array| array.to_string()));
        if self.function.has_records {
            args.extend(self.choose_record_args());
        }
        Expr::atom(format!("f{}({})", self.callees.len(), args.join(", ")))
    }

    /// Returns a call to `callees[callee_index]`, or `None` if it would exceed the cost limit or
    /// needs an array or a record that is not in scope.
    pub(super) fn generate_call(&mut self, callee_index: usize) -> Option<String> {
        let callee = self.callees[callee_index];
        let cost = self.function.execution_count * callee.cost;
        let executes_once = self.function.execution_count == 1 && !self.function.is_function;
        let lacks_args = (callee.array_param_count > 0 && self.function.arrays.is_empty())
            || (callee.has_record_params && !self.function.has_records);
        if (cost > MAX_STATEMENT_COST && !executes_once) || lacks_args {
            return None;
        }
        self.function.cost += cost;
        self.side_effect_count += 1;
        let mut args = Vec::new();
        if callee.is_recursive {
            args.push(if self.rng.flip_coin(50) {
                self.rng.usize(..=MAX_RECURSION_DEPTH).to_string()
            } else {
                format!("{} % {}", self.choose_var(), MAX_RECURSION_DEPTH + 1)
            });
        }
        for _ in 0..callee.int_param_count {
            let arg = self.generate_expr(0);
            let arg = if self.rng.flip_coin(30) { self.maybe_add_offset(arg) } else { arg };
            args.push(arg.to_string());
        }
        for _ in 0..callee.array_param_count {
            args.push(self.choose_array()?.into());
        }
        if callee.has_record_params {
            args.extend(self.choose_record_args());
        }
        Some(format!("f{callee_index}({})", args.join(", ")))
    }

    fn choose_record_args(&mut self) -> [String; 3] {
        RECORD_PARAMS.map(|(_, candidates)| self.rng.choose_from(&candidates).to_owned())
    }

    pub(super) fn try_emit_random_call(&mut self) -> bool {
        match self.rng.choice(0..self.callees.len()) {
            Some(callee_index) => self.try_emit_call_statement(callee_index),
            None => false,
        }
    }

    /// Emits a statement that calls `callees[callee_index]`, often between accesses to memory that
    /// the callee may modify. Returns `false` if [`Self::generate_call`] rejects the call.
    pub(super) fn try_emit_call_statement(&mut self, callee_index: usize) -> bool {
        let Some(call) = self.generate_call(callee_index) else { return false };
        let target = self.choose_mutable_var();
        match (self.rng.u8(..7), self.rng.choice(self.globals), self.choose_array()) {
            (0, ..) => self.emit_line(format_args!("{call};")),
            (1, ..) => {
                let callee_cost = self.callees[callee_index].cost;
                self.function.cost += self.function.execution_count * callee_cost;
                self.emit_line(format_args!("print({call}, {call});"));
            }
            (2, Some(global), _) => {
                let value = self.generate_constant();
                self.emit_line(format_args!("{global} := {value}; {call}; print({global});"));
            }
            (3, _, Some(array)) => {
                self.emit_line(format_args!("print({array}[0], {call}, {array}[0]);"));
            }
            (4, ..) => self.emit_line(format_args!("print({call});")),
            _ => self.emit_assignment(target, ":=", call),
        }
        true
    }
}
