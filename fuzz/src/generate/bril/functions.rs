//! Functions and whole programs.
//!
//! A *test unit* is an entry function with scalar parameters, together with its own callees. A
//! small program is one unit. A packed program has several, which `main` calls with its inputs and
//! with boundary values.

use super::calls::{FunctionInfo, MAX_RECURSION_DEPTH, POINTER_ARG_LENGTH};
use super::distribution::Distribution;
use super::features::Feature;
use super::scope::Invariant;
use super::syntax::{INT_POINTER, Ty, Var, format_operands};
use super::{BrilGenerator, FunctionState};
use crate::generate::random::RngExt;

impl BrilGenerator {
    pub(super) fn emit_small_program(&mut self) {
        let may_trap = self.rng.flip_coin(25);
        self.emit_test_unit(true, may_trap);
    }

    pub(super) fn emit_packed_program(&mut self) {
        let unit_count = self.rng.choose_from(&[1, 2, 4, 8, 12, 12]);
        // Units that may trap or loop forever come last, so that the others always execute.
        let safe_count = unit_count - self.rng.usize(..=unit_count.min(3));
        let mut units = Vec::new();
        for index in 0..unit_count {
            units.push(self.emit_test_unit(false, index >= safe_count));
        }
        // Some programs have no boundary tests, or one arithmetic bug would mask all other bugs.
        let boundary_tests = if unit_count > 1 { self.emit_boundary_tests() } else { Vec::new() };
        let collision_tests = self.emit_collision_tests();

        let main = self.declare_entry_function(true);
        self.begin_function(&main, 0);
        self.distribution.overwrite_percent = 0;
        for test in &collision_tests {
            let args = self.function.params[..2].to_vec();
            self.emit_inst(format_args!("call {test}{}", format_operands(&args)));
        }
        for test in &boundary_tests {
            self.emit_boundary_test_calls(test);
        }
        let boundary_args = if self.config.boundary_values {
            Some(self.emit_boundary_args(&main.params))
        } else {
            None
        };
        for (index, unit) in units.iter().enumerate() {
            let mut args = self.function.params.clone();
            self.shuffle_args(&mut args);
            self.emit_call(unit, &args);
            if index >= safe_count {
                continue;
            }
            if let Some(args) = &boundary_args {
                self.emit_call(unit, args);
            }
            if self.rng.bool() {
                let args: Vec<_> = unit.params.iter().map(|&ty| self.emit_constant(ty)).collect();
                self.emit_call(unit, &args);
            }
        }
        self.end_function();
    }

    /// Returns arguments for `params` that are all boundary values at once, which generated inputs
    /// rarely are.
    fn emit_boundary_args(&mut self, params: &[Ty]) -> Vec<Var> {
        let integer =
            if self.rng.flip_coin(70) { self.emit_near_max_int() } else { self.emit_int(i64::MIN) };
        let mut args = Vec::new();
        for &ty in params {
            args.push(match ty {
                Ty::Int => integer,
                Ty::Float => self.emit_non_finite_float(),
                _ => self.emit_constant(ty),
            });
        }
        args
    }

    /// Emits a test unit and returns its entry function. Only with `may_trap` can the unit trap or
    /// loop forever.
    fn emit_test_unit(&mut self, is_main: bool, may_trap: bool) -> FunctionInfo {
        self.distribution = Distribution::new(&mut self.rng, &self.config);
        self.callees.clear();
        self.trap_budget = usize::from(may_trap);
        for _ in 0..self.rng.choose_from(&[0, 0, 1, 1, 1, 2]) {
            self.emit_callee();
        }
        let entry = self.declare_entry_function(is_main);
        let target_inst_count = self.rng.usize(20..=50);
        self.begin_function(&entry, target_inst_count);
        if self.config.has_feature(Feature::Mem) && self.rng.flip_coin(75) {
            self.emit_initial_allocations();
            self.function.target_inst_count += self.function.inst_count / 2;
        }
        for callee in self.callees.clone() {
            self.emit_statement();
            self.emit_call_statement(&callee, None);
            if !is_main && callee.params.contains(&INT_POINTER) {
                self.emit_calls_between_accesses(&callee);
            }
        }
        self.fill_to_target_size();
        if may_trap {
            self.trap_budget = 1;
            self.print_pending_vars(0);
            self.emit_trap_or_infinite_loop();
        }
        self.emit_epilogue();
        entry
    }

    /// Declares a function with the signature that `main` and all test units share.
    pub(super) fn declare_entry_function(&mut self, is_main: bool) -> FunctionInfo {
        let mut params = vec![Ty::Int, Ty::Int, Ty::Int, Ty::Bool];
        if self.config.has_feature(Feature::Float) {
            params.extend([Ty::Float; 2]);
        }
        let id = if is_main { FunctionInfo::MAIN_ID } else { self.allocate_function_id() };
        FunctionInfo { id, params, return_type: None, has_depth_param: false, cost: 0 }
    }

    fn allocate_function_id(&mut self) -> usize {
        self.function_count += 1;
        self.function_count
    }

    /// Declares a function with a random signature.
    fn declare_callee(&mut self) -> FunctionInfo {
        let has_depth_param = self.rng.flip_coin(40);
        let ty = self.choose_scalar_type();
        let scalar_count = self.rng.choose_from(&[0, 1, 1, 2, 2, 2, 3]);
        let mut params = Vec::new();
        if has_depth_param {
            params.push(Ty::Int);
            // A recursive call needs two parameters of one type to permute.
            params.extend(vec![ty; scalar_count.max(2)]);
        } else {
            params.extend(vec![ty; scalar_count]);
        }
        if self.rng.flip_coin(40) {
            params.push(self.choose_scalar_type());
        }
        let mut return_types = vec![None, Some(ty), Some(ty), Some(self.choose_scalar_type())];
        if self.config.has_feature(Feature::Mem) && self.rng.flip_coin(70) {
            params.extend(vec![INT_POINTER; self.rng.usize(1..=2)]);
            if self.rng.flip_coin(15) {
                params.push(INT_POINTER.to_pointer());
            }
            return_types.push(Some(INT_POINTER));
        }
        let return_type = self.rng.choose_from(&return_types);
        let id = self.allocate_function_id();
        FunctionInfo { id, params, return_type, has_depth_param, cost: 0 }
    }

    /// Emits a function and adds it to `callees`.
    fn emit_callee(&mut self) {
        let mut callee = self.declare_callee();
        let target_inst_count = self.rng.choose_from(&[1, 4, 8, 14]);
        self.begin_function(&callee, target_inst_count);
        self.function.suppress_output = self.rng.flip_coin(40);
        if callee.params.contains(&INT_POINTER) {
            // A pointer to a local allocation could escape through the return value or through the
            // caller's memory, and would then dangle.
            self.function.allocations = None;
        }
        // A second function, through which the recursion is mutual.
        let mut forwarder = None;
        if !callee.has_depth_param {
            self.emit_pointer_param_accesses();
            self.fill_to_target_size();
            self.emit_epilogue();
        } else if self.config.unstructured_cfg && self.rng.flip_coin(40) {
            self.emit_entry_loop_body();
        } else {
            if self.rng.flip_coin(20) {
                let id = self.allocate_function_id();
                forwarder = Some(FunctionInfo { id, ..callee.clone() });
            }
            self.emit_recursive_body(forwarder.as_ref().unwrap_or(&callee));
        }
        callee.cost = self.function.cost;
        if let Some(forwarder) = forwarder {
            self.begin_function(&forwarder, 0);
            self.emit_simple_statement();
            self.emit_tail_call(&callee, self.function.params.clone());
        }
        self.callees.push(callee);
    }

    /// Loads from or stores to most pointer parameters.
    fn emit_pointer_param_accesses(&mut self) {
        for param in self.function.params.clone() {
            match self.rng.u8(..5) {
                0..2 if param.ty.is_pointer() => self.emit_store(param),
                2..4 if param.ty.is_pointer() => _ = self.emit_load(param),
                _ => {}
            }
        }
    }

    /// Emits a function body whose entry block is a loop header.
    fn emit_entry_loop_body(&mut self) {
        let [header, exit] = self.create_labels();
        let counter = self.function.params[0];
        self.emit_label(header);
        self.function.execution_count = MAX_RECURSION_DEPTH as usize;
        self.with_nested_scope(|this| {
            let emit = this.rng.choose_from(&[
                Self::emit_loop_carried_var,
                Self::emit_loop_carried_var,
                Self::emit_copy_cycle,
            ]);
            emit(this);
            this.fill_to_target_size();
        });
        let zero = self.emit_int(0);
        let one = self.emit_int(1);
        self.emit_assignment(counter, format_args!("sub {counter} {one}"));
        let condition = self.define_read_only(Ty::Bool, format_args!("gt {counter} {zero}"));
        self.emit_branch(condition, header, exit);
        self.emit_label(exit);
        self.emit_epilogue();
    }

    /// Emits a function body that calls `callee` with the parameters permuted. `callee` is the
    /// current function, or forwards to it.
    fn emit_recursive_body(&mut self, callee: &FunctionInfo) {
        let [base_case, recursive_case] = self.create_labels();
        let depth = self.function.params[0];
        self.function.allocations = None;
        self.function.execution_count = MAX_RECURSION_DEPTH as usize + 1;
        let zero = self.emit_int(0);
        let is_base_case = self.define_read_only(Ty::Bool, format_args!("le {depth} {zero}"));
        self.emit_branch(is_base_case, base_case, recursive_case);
        self.emit_label(base_case);
        self.with_exiting_scope(Self::emit_return);

        self.emit_label(recursive_case);
        self.emit_pointer_param_accesses();
        self.fill_to_target_size();
        let mut args = self.function.params.clone();
        let one = self.emit_int(1);
        args[0] = self.define_read_only(Ty::Int, format_args!("sub {depth} {one}"));
        self.shuffle_args(&mut args[1..]);
        if self.rng.flip_coin(40) {
            args[1] = self.choose_operand(args[1].ty);
        }
        if self.rng.flip_coin(60) {
            self.print_pending_vars(0);
            self.emit_tail_call(callee, args);
        } else {
            self.emit_call(callee, &args);
            self.emit_simple_statement();
            self.emit_epilogue();
        }
    }

    /// Ends the current function with a call to `callee` in tail position.
    fn emit_tail_call(&mut self, callee: &FunctionInfo, args: Vec<Var>) {
        let call = format_args!("call {callee}{}", format_operands(&args));
        if let Some(ty) = callee.return_type {
            let result = self.define_mutable(ty, call);
            self.emit_inst(format_args!("ret {result}"));
        } else {
            self.emit_inst(call);
            self.emit_inst("ret");
        }
        self.end_function();
    }

    /// Shuffles each run of adjacent `args` that have the same type.
    fn shuffle_args(&mut self, args: &mut [Var]) {
        for same_type in args.chunk_by_mut(|a, b| a.ty == b.ty) {
            self.rng.shuffle(same_type);
        }
    }

    /// Resets the function state, binds the parameters of `info` and writes its header.
    pub(super) fn begin_function(&mut self, info: &FunctionInfo, target_inst_count: usize) {
        self.function = FunctionState {
            return_type: info.return_type,
            allocations: Some(Vec::new()),
            execution_count: 1,
            target_inst_count,
            var_style: self.name_styles.sample_var_style(),
            label_style: self.name_styles.sample_label_style(),
            ..FunctionState::default()
        };
        let mut declarations = Vec::new();
        for (index, &ty) in info.params.iter().enumerate() {
            let invariant = match ty {
                Ty::Ptr(_) => Invariant::InBounds { index: 0, length: POINTER_ARG_LENGTH },
                _ if info.has_depth_param && index == 0 => Invariant::ReadOnly,
                _ => Invariant::Mutable,
            };
            let param = self.create_var(ty);
            self.bind_var(param, invariant);
            if !info.has_depth_param {
                self.clear_pending_print(param);
            }
            self.function.params.push(param);
            declarations.push(format!("{param}: {ty}"));
        }
        self.write_text(format_args!("{info}"));
        if !declarations.is_empty() {
            self.write_text(format_args!("({})", declarations.join(", ")));
        }
        if let Some(ty) = info.return_type {
            self.write_text(format_args!(": {ty}"));
        }
        self.write_text(format_args!(" {{\n"));
    }

    /// Writes the closing brace of the current function.
    pub(super) fn end_function(&mut self) {
        self.write_text(format_args!("}}\n"));
    }

    fn fill_to_target_size(&mut self) {
        while self.is_below_target_size() {
            self.emit_statement();
        }
    }

    /// Ends the current function with an explicit or implicit return.
    fn emit_epilogue(&mut self) {
        if self.function.return_type.is_none() && self.rng.flip_coin(70) {
            self.print_pending_vars(0);
            self.free_allocations();
        } else {
            self.emit_return();
        }
        self.end_function();
    }

    /// Prints the pending variables, frees the function's allocations and emits `ret`.
    pub(super) fn emit_return(&mut self) {
        if self.function.suppress_output {
            self.accumulate_pending_vars(self.function.params.len());
        } else {
            self.print_pending_vars(0);
        }
        let result = match self.function.return_type {
            None => None,
            Some(ty @ Ty::Ptr(_)) => Some(
                self.choose_pointer(ty, 1)
                    .expect("a function that returns a pointer has a pointer parameter"),
            ),
            Some(ty) => self.find_last_assigned(ty).or_else(|| Some(self.choose_operand(ty))),
        };
        self.free_allocations();
        self.emit_inst(format_args!("ret{}", format_operands(result.as_slice())));
    }
}
