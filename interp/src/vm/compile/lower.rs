//! Lowers a function from IR to LIR.
//!
//! Lowering replaces a variable whose only value is a constant with that constant, adds an
//! initialisation flag and checks for each maybe-uninitialised variable, turns block arguments into
//! moves, and inlines small callees.

mod tagged;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use imp_analysis::{Undefinedness, sequentialize_parallel_copy};
use imp_ir::{Block, ConstId, FuncId, Function, IBig, Inst, InstData, Module, Op, Operand, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constant_params::ConstantParams;
use super::inline::{self, InlineCosts};
use super::lir::{LirFunction, LirInst, LirOp};
use super::usage::FunctionUsage;
use crate::Profile;
use crate::vm::classes::ClassTable;
use crate::vm::executor::Register;
use crate::vm::program::{Location, Origin};
use crate::vm::word::{self, Word, init_flag};

pub(super) struct Lowerer<'m> {
    module: &'m Module,
    classes: &'m ClassTable,
    usages: &'m PrimaryMap<FuncId, FunctionUsage>,
    main: FuncId,
    constant_params: ConstantParams,
    inline_costs: InlineCosts,
    /// The index of each function's first block counter, if profiling is enabled.
    counter_offsets: Option<Vec<usize>>,
    inlined_calls: Vec<Origin>,
    big_constants: Vec<IBig>,
    /// The word for each big constant. The key is its address, since hashing a large integer at
    /// every use would make compile time superlinear.
    big_constant_words: FxHashMap<*const IBig, Word>,
    /// The function under construction.
    lir: LirFunction,
    /// The number of captured parameters, if `lir` is a closure entry.
    capture_count: Option<usize>,
    /// The size that may still be inlined into `lir`.
    inline_budget: usize,
    /// The fuel cost of the next LIR instruction.
    pending_fuel: u32,
}

/// The lowering state of the function being compiled, or of one inlined callee.
struct FunctionScope<'m> {
    func: &'m Function,
    /// The instruction being lowered.
    origin: Origin,
    var_locations: Vec<Location>,
    /// The register that contains the initialisation flag of each maybe-uninitialised variable.
    init_flags: SecondaryMap<Var, Option<Register>>,
    /// The offset that maps the blocks of `func` to LIR blocks.
    block_offset: usize,
    /// `None` unless `func` is an inlined callee.
    inlined_call: Option<InlinedCall>,
}

/// The call site of an inlined callee.
#[derive(Clone, Copy)]
struct InlinedCall {
    /// The index in [`Lowerer::inlined_calls`].
    index: u32,
    /// The register that receives the return value.
    dest: Option<Register>,
    /// The block to which a `return` jumps.
    continuation: Block,
}

impl FunctionScope<'_> {
    fn map_block(&self, block: Block) -> Block {
        Block::new(self.block_offset + block.index())
    }

    /// Returns the register of `var`, or `None` if it was replaced with a constant.
    fn get_register(&self, var: Var) -> Option<Register> {
        match self.var_locations[var.index()] {
            Location::Register(register) => Some(register),
            Location::Constant(_) => None,
        }
    }

    fn get_init_flag(&self, operand: Operand) -> Location {
        let flag = operand.var().and_then(|var| self.init_flags[var]);
        flag.map_or(Location::Constant(init_flag::ASSIGNED), Location::Register)
    }
}

impl<'m> Lowerer<'m> {
    pub fn new(
        module: &'m Module,
        classes: &'m ClassTable,
        usages: &'m PrimaryMap<FuncId, FunctionUsage>,
        main: FuncId,
        is_profiling: bool,
    ) -> Self {
        Lowerer {
            module,
            classes,
            usages,
            main,
            constant_params: ConstantParams::new(module, main, usages),
            inline_costs: inline::compute_inline_costs(module),
            counter_offsets: is_profiling.then(|| Profile::compute_counter_offsets(module)),
            inlined_calls: Vec::new(),
            big_constants: Vec::new(),
            big_constant_words: FxHashMap::default(),
            lir: LirFunction::default(),
            capture_count: None,
            inline_budget: 0,
            pending_fuel: 0,
        }
    }

    /// Returns the inlined calls and the big-integer constants of all lowered functions.
    pub fn finish(self) -> (Vec<Origin>, Vec<IBig>) {
        (self.inlined_calls, self.big_constants)
    }

    /// Lowers function `id`. If `capture_count` is `Some`, the result is a closure entry, which
    /// takes the closure in register 0 instead of that many leading parameters.
    pub fn lower_function(
        &mut self,
        id: FuncId,
        capture_count: Option<usize>,
        allow_inlining: bool,
    ) -> LirFunction {
        let func = &self.module.funcs[id];
        self.capture_count = capture_count;
        self.lir = LirFunction {
            insts: Vec::with_capacity(func.inst_count() + func.layout.len()),
            register_count: capture_count.is_some().into(),
            ..LirFunction::default()
        };
        // Inlining is not profitable in a `main` without loops, whose calls execute only once.
        let runs_once = id == self.main && !has_loop(func);
        self.inline_budget =
            if allow_inlining && !runs_once { inline::compute_budget(func) } else { 0 };

        // The explicit parameters take the first registers, and the captured ones follow them.
        let first_explicit = capture_count.unwrap_or(0);
        let mut args = Vec::with_capacity(func.params.len());
        for index in first_explicit..func.params.len() {
            args.push(match self.constant_params.get_constant(id, index) {
                Some(word) => Location::Constant(word),
                None => Location::Register(self.allocate_register()),
            });
        }
        self.lir.param_count = self.lir.register_count;
        for _ in 0..first_explicit {
            args.push(Location::Register(self.allocate_register()));
        }
        args.rotate_right(first_explicit);
        self.lower_body(id, &args, None);
        std::mem::take(&mut self.lir)
    }

    /// Appends the blocks of function `id`, whose parameters have the values in `args`.
    fn lower_body(&mut self, id: FuncId, args: &[Location], inlined_call: Option<InlinedCall>) {
        let func = &self.module.funcs[id];
        let inlined_at = inlined_call.map(|call| call.index);
        let scope = &mut FunctionScope {
            func,
            origin: Origin { func: id, inst: func[func.entry()].insts[0], inlined_at },
            var_locations: Vec::new(),
            init_flags: SecondaryMap::new(),
            block_offset: self.lir.block_count,
            inlined_call,
        };
        self.lir.block_count += func.block_count();
        if inlined_call.is_none() {
            self.emit_label(scope, scope.map_block(func.entry()));
            self.emit_capture_loads(scope, args);
        }
        self.assign_var_locations(scope, args);
        for &block in &func.layout {
            scope.origin.inst = func[block].insts[0];
            if block != func.entry() {
                self.emit_label(scope, scope.map_block(block));
            }
            if let Some(offsets) = &self.counter_offsets {
                let counter = Location::Constant((offsets[id.index()] + block.index()) as Word);
                self.emit(LirInst::new(LirOp::CountBlock, None, &[counter], scope.origin));
            }
            for &inst in &func[block].insts {
                self.lower_inst(scope, inst);
            }
        }
    }

    /// Assigns a location to each variable, creates the initialisation flags, and binds the
    /// parameters to `args`.
    fn assign_var_locations(&mut self, scope: &mut FunctionScope<'m>, args: &[Location]) {
        let func = scope.func;
        let usage = &self.usages[scope.origin.func];
        scope.var_locations.reserve_exact(func.var_count());
        for var in func.vars() {
            scope.var_locations.push(match usage[var].constant {
                Some(id) => self.lower_constant(func, id),
                None => Location::Register(self.allocate_register()),
            });
        }
        for var in usage.maybe_uninit_vars.iter() {
            scope.init_flags[var] = Some(self.allocate_register());
            self.set_init_flag(scope, var, Location::Constant(init_flag::UNASSIGNED));
        }
        for (&param, &arg) in func.params.iter().zip(args) {
            // An inlined callee must not overwrite the caller's register.
            if scope.inlined_call.is_some() && usage[param].has_multiple_defs {
                self.emit_copy(scope, scope.get_register(param), arg);
            } else {
                scope.var_locations[param.index()] = arg;
            }
            self.set_init_flag(scope, param, Location::Constant(init_flag::ASSIGNED));
        }
    }

    fn lower_inst(&mut self, scope: &mut FunctionScope<'m>, inst: Inst) {
        let data = &scope.func[inst];
        scope.origin.inst = inst;
        self.pending_fuel += u32::from(!data.implicit);
        self.emit_init_checks(scope, data);
        let args: SmallVec<[Location; 4]> =
            data.args.iter().map(|&arg| self.lower_operand(scope, arg)).collect();
        let dest = data.dest.and_then(|var| scope.get_register(var));
        match (data.op, scope.inlined_call) {
            (Op::Nop | Op::Undef, _) => {}
            (Op::Copy, _) => self.emit_copy(scope, dest, args[0]),
            (Op::Call(callee), _) if self.try_consume_inline_budget(scope, callee) => {
                self.inline_call(scope, callee, &args, dest);
            }
            (Op::Call(callee) | Op::TailCall(callee), _) => {
                let variable_args: SmallVec<[Location; 4]> = (0..args.len())
                    .filter(|&index| self.constant_params.get_constant(callee, index).is_none())
                    .map(|index| args[index])
                    .collect();
                self.emit(LirInst::new(LirOp::Ir(data.op), dest, &variable_args, scope.origin));
            }
            (Op::Jump(target), _) => {
                self.lower_block_args(scope, data, &args, target);
                self.emit_jump(scope, scope.map_block(target));
            }
            (Op::Return, Some(call)) => {
                if let Some(&result) = args.first() {
                    self.emit_copy(scope, call.dest, result);
                }
                self.emit_jump(scope, call.continuation);
            }
            _ if scope.func.is_tagged_operation(data) => {
                self.lower_tagged(scope, data, &args, dest)
            }
            (mut op, _) => {
                for target in op.targets_mut() {
                    *target = scope.map_block(*target);
                }
                let ty = data.args.first().map(|&arg| scope.func.type_of(arg));
                let inst = LirInst::new(LirOp::Ir(op), dest, &args, scope.origin);
                self.emit(inst.with_operand_type(ty));
            }
        }
        if let Some(var) = data.dest {
            let flag = match data.op {
                Op::Undef => Location::Constant(init_flag::UNDEF),
                Op::Copy => scope.get_init_flag(data.args[0]),
                _ => Location::Constant(init_flag::ASSIGNED),
            };
            self.set_init_flag(scope, var, flag);
        }
    }

    /// Emits a check for each maybe-uninitialised operand of `data`.
    fn emit_init_checks(&mut self, scope: &FunctionScope, data: &InstData) {
        let allows_undef = !Undefinedness::invalid_for(data.op).contains(Undefinedness::UNDEF);
        let min_flag = if allows_undef { init_flag::UNDEF } else { init_flag::ASSIGNED };
        for var in data.uses() {
            if let Some(flag) = scope.init_flags[var] {
                let args = [Location::Register(flag), Location::Constant(min_flag)];
                self.emit(LirInst::new(LirOp::CheckInit(var), None, &args, scope.origin));
            }
        }
    }

    /// Returns whether to inline a call to `callee`, and if so subtracts its size from the budget.
    /// The calls in an inlined function are always inlined, since its size includes them.
    fn try_consume_inline_budget(&mut self, scope: &FunctionScope, callee: FuncId) -> bool {
        match self.inline_costs[callee] {
            _ if scope.inlined_call.is_some() => true,
            Some(cost) if cost.size <= self.inline_budget => {
                self.inline_budget -= cost.size;
                self.lir.inline_depth = self.lir.inline_depth.max(cost.depth);
                true
            }
            _ => false,
        }
    }

    fn inline_call(
        &mut self,
        scope: &FunctionScope,
        callee: FuncId,
        args: &[Location],
        dest: Option<Register>,
    ) {
        let index = self.inlined_calls.len() as u32;
        self.inlined_calls.push(scope.origin);
        let continuation = Block::new(self.lir.block_count);
        self.lir.block_count += 1;
        self.lower_body(callee, args, Some(InlinedCall { index, dest, continuation }));
        self.emit_label(scope, continuation);
    }

    /// Emits the parallel copy of `args`, and of their flags, to the parameters of `target`.
    fn lower_block_args(
        &mut self,
        scope: &FunctionScope,
        jump: &InstData,
        args: &[Location],
        target: Block,
    ) {
        if args.is_empty() {
            return;
        }
        let mut moves = Vec::new();
        let params = &scope.func[target].params;
        for ((&arg, &location), &param) in jump.args.iter().zip(args).zip(params) {
            if let Some(register) = scope.get_register(param) {
                moves.push((register, location));
            }
            if let Some(flag) = scope.init_flags[param] {
                moves.push((flag, scope.get_init_flag(arg)));
            }
        }
        let scratch = self.allocate_register();
        for (dest, source) in sequentialize_parallel_copy(&moves, |_| scratch) {
            self.emit_copy(scope, Some(dest), source);
        }
    }

    fn lower_operand(&mut self, scope: &FunctionScope<'m>, operand: Operand) -> Location {
        match operand {
            Operand::Var(var) => scope.var_locations[var.index()],
            Operand::Const(id) => self.lower_constant(scope.func, id),
        }
    }

    fn lower_constant(&mut self, func: &'m Function, id: ConstId) -> Location {
        Location::Constant(match word::encode_const(&func[id]) {
            Ok(word) => word,
            Err(big) => *self.big_constant_words.entry(big).or_insert_with(|| {
                self.big_constants.push(big.clone());
                word::encode_big_int(self.big_constants.len())
            }),
        })
    }

    fn allocate_register(&mut self) -> Register {
        self.lir.register_count += 1;
        self.lir.register_count - 1
    }

    /// Copies `value` to the initialisation flag of `var`, if it has one.
    fn set_init_flag(&mut self, scope: &FunctionScope, var: Var, value: Location) {
        self.emit_copy(scope, scope.init_flags[var], value);
    }

    /// Emits a copy of `source` to `dest`, unless `dest` is `None`.
    fn emit_copy(&mut self, scope: &FunctionScope, dest: Option<Register>, source: Location) {
        if dest.is_some() {
            self.emit(LirInst::new(LirOp::Ir(Op::Copy), dest, &[source], scope.origin));
        }
    }

    fn emit_jump(&mut self, scope: &FunctionScope, target: Block) {
        self.emit(LirInst::new(LirOp::Ir(Op::Jump(target)), None, &[], scope.origin));
    }

    fn emit_label(&mut self, scope: &FunctionScope, block: Block) {
        self.emit(LirInst::new(LirOp::Label { block, is_join: true }, None, &[], scope.origin));
    }

    fn emit(&mut self, inst: LirInst) {
        self.lir.insts.push(LirInst { fuel_cost: std::mem::take(&mut self.pending_fuel), ..inst });
    }
}

/// Returns whether `func` has a backward edge in layout order.
fn has_loop(func: &Function) -> bool {
    let mut visited = EntitySet::new();
    for &block in &func.layout {
        visited.insert(block);
        if func.successors(block).iter().any(|&successor| visited.contains(successor)) {
            return true;
        }
    }
    false
}
