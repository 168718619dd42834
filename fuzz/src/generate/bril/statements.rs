//! The table of statement kinds, and the straight-line statements.

use super::BrilGenerator;
use super::features::{Feature, SwarmConfig};
use super::syntax::{Ty, Var};
use super::values::find_opcode_class;
use crate::generate::random::RngExt;

/// Maximum nesting depth of branches and loops. Only simple statements are emitted at this depth.
const MAX_NESTING_DEPTH: usize = 4;

pub(super) type StatementEmitter = fn(&mut BrilGenerator);

/// Returns every statement kind with its base weight, which is zero if `config` disables it.
pub(super) fn build_statement_table(config: &SwarmConfig) -> Vec<(usize, StatementEmitter)> {
    let weight_if = |is_enabled: bool, weight: usize| if is_enabled { weight } else { 0 };
    let has_memory = config.has_feature(Feature::Mem);
    let has_bitcast = config.has_feature(Feature::Bitcast) && config.has_feature(Feature::Float);
    vec![
        (4, BrilGenerator::emit_random_op),
        (10, BrilGenerator::emit_random_patterns),
        (7, BrilGenerator::emit_redundant_op),
        (1, BrilGenerator::emit_commuted_ops),
        (3, BrilGenerator::emit_constant_assignment),
        (4, BrilGenerator::emit_copy_chain),
        (2, BrilGenerator::emit_copy_cycle),
        (1, BrilGenerator::emit_confusable_constants),
        (2, BrilGenerator::emit_random_print),
        (5, BrilGenerator::emit_conditional),
        (2, BrilGenerator::emit_merging_definitions),
        (1, BrilGenerator::emit_branch_chain),
        (2, BrilGenerator::emit_early_exit),
        (5, BrilGenerator::emit_random_loop),
        (1, BrilGenerator::emit_guarded_division),
        (5, BrilGenerator::emit_random_call),
        (2, BrilGenerator::emit_trap_or_infinite_loop),
        (weight_if(config.unstructured_cfg, 2), BrilGenerator::emit_random_cfg),
        (weight_if(config.degenerate_cfg, 2), BrilGenerator::emit_degenerate_cfg),
        (weight_if(config.partial_definitions, 1), BrilGenerator::emit_partial_definition),
        (weight_if(has_memory, 5), BrilGenerator::emit_random_access),
        (weight_if(has_memory, 6), BrilGenerator::emit_interfering_accesses),
        (weight_if(has_memory, 4), BrilGenerator::emit_alias_statement),
        (weight_if(has_memory, 2), BrilGenerator::emit_array_loop),
        (weight_if(has_memory, 1), BrilGenerator::emit_temporary_allocations),
        (weight_if(config.has_feature(Feature::Char), 2), BrilGenerator::emit_char_conversion),
        (weight_if(has_bitcast, 2), BrilGenerator::emit_bitcast),
        (weight_if(config.has_feature(Feature::Ssa), 2), BrilGenerator::emit_shadow_vars),
    ]
}

impl BrilGenerator {
    pub(super) fn emit_statement(&mut self) {
        if self.is_below_target_size() && self.function.nesting_depth < MAX_NESTING_DEPTH {
            let emit = self.distribution.statements.sample(&mut self.rng);
            emit(self);
        } else {
            self.emit_simple_statement();
        }
        if self.rng.flip_coin(self.distribution.print_percent) {
            self.print_pending_vars(0);
        }
    }

    /// Emits a short statement with no early exit.
    pub(super) fn emit_simple_statement(&mut self) {
        let emit = self.rng.choose_from(&[
            Self::emit_random_op,
            Self::emit_redundant_op,
            Self::emit_constant_assignment,
            Self::emit_random_print,
            Self::emit_random_update,
        ]);
        emit(self);
    }

    /// Emits between one and `max_count` statements.
    pub(super) fn emit_statements(&mut self, max_count: usize) {
        for _ in 0..self.rng.usize(1..=max_count) {
            if self.rng.flip_coin(25) { self.emit_random_update() } else { self.emit_statement() }
        }
    }

    fn emit_random_op(&mut self) {
        let ty = self.choose_scalar_type();
        let (op, operands) = self.choose_binary_op(ty, None);
        self.emit_binary_op(op, operands, true);
    }

    fn emit_random_patterns(&mut self) {
        for _ in 0..self.rng.usize(1..=2) {
            let ty = if self.rng.flip_coin(20) { Ty::Bool } else { self.choose_scalar_type() };
            self.emit_pattern(ty);
        }
    }

    /// Reassigns a random mutable variable.
    pub(super) fn emit_random_update(&mut self) {
        let ty = self.choose_scalar_type();
        let var = self.choose_or_define_mutable(ty);
        self.clobber_var(var);
    }

    /// Assigns a random value to `var`, if it is a mutable scalar.
    pub(super) fn clobber_var(&mut self, var: Var) {
        if !self.is_mutable(var) || var.ty.is_pointer() {
            return;
        }
        let value = match (self.rng.u8(..6), var.ty) {
            (0 | 1, ty) | (_, ty @ Ty::Char) => self.choose_literal(ty),
            (2, ty) => format!("id {}", self.choose_variable_operand(ty)),
            (_, Ty::Bool) => format!("not {var}"),
            (_, ty) => {
                let prefix = if ty == Ty::Float { "f" } else { "" };
                let op = self.rng.choose_from(&["add", "add", "sub", "mul"]);
                let rhs = self.choose_operand(ty);
                format!("{prefix}{op} {var} {rhs}")
            }
        };
        self.emit_assignment(var, value);
    }

    /// Repeats an earlier operation, sometimes commuted or with another opcode, to exercise value
    /// numbering. The earlier one need not dominate the repetition, and its operands or its
    /// destination may have been reassigned in between.
    pub(super) fn emit_redundant_op(&mut self) {
        let distance = self.rng.usize(..6).min(self.rng.usize(..12));
        let earlier = self.function.operations.iter().rev().nth(distance).copied();
        let (op, [lhs, rhs]) = match earlier {
            Some((op, lhs, rhs))
                if self.is_in_scope(lhs) && self.is_in_scope(rhs) && self.rng.flip_coin(65) =>
            {
                (op, [lhs, rhs])
            }
            _ => self.emit_op_to_repeat(),
        };
        let class = find_opcode_class(op).expect("only binary operations are recorded");
        let op = if self.rng.flip_coin(20) { self.rng.choose_from(class.opcodes) } else { op };
        let operands = if self.rng.flip_coin(35) { [rhs, lhs] } else { [lhs, rhs] };
        self.emit_binary_op(op, operands, true);
    }

    /// Emits a random operation, sometimes clobbers its destination or an operand, and returns its
    /// opcode and operands.
    fn emit_op_to_repeat(&mut self) -> (&'static str, [Var; 2]) {
        let ty = self.choose_scalar_type();
        let (op, [lhs, rhs]) = self.choose_binary_op(ty, None);
        let result = self.emit_binary_op(op, [lhs, rhs], true);
        if self.rng.flip_coin(40) {
            let clobbered = self.rng.choose_from(&[result, result, lhs, rhs]);
            self.emit_print(&[result]);
            self.clobber_var(clobbered);
        }
        (op, [lhs, rhs])
    }

    /// Emits one operation with its operands in both orders. It need not be commutative.
    pub(super) fn emit_commuted_ops(&mut self) {
        let ty = self.choose_scalar_type();
        let result_type = if self.rng.bool() { Some(Ty::Bool) } else { None };
        let (op, [lhs, rhs]) = self.choose_binary_op(ty, result_type);
        self.emit_binary_op(op, [lhs, rhs], false);
        self.emit_binary_op(op, [rhs, lhs], false);
    }

    fn emit_constant_assignment(&mut self) {
        let ty = self.choose_scalar_type();
        let literal = self.choose_literal(ty);
        self.define_or_overwrite(ty, literal);
    }

    /// Emits a chain of copies and sometimes clobbers one of its variables, to exercise copy
    /// propagation.
    fn emit_copy_chain(&mut self) {
        let ty = self.choose_scalar_type();
        let mut chain = vec![self.choose_operand(ty)];
        for index in 0..self.rng.usize(1..=3) {
            chain.push(self.define_or_overwrite(ty, format_args!("id {}", chain[index])));
        }
        let clobbered = self.rng.choose_from(&chain);
        match self.rng.u8(..5) {
            0..2 => self.clobber_var(clobbered),
            2 => self.emit_random_if(|this| this.clobber_var(clobbered)),
            _ => {}
        }
    }

    /// Swaps two variables, or rotates three, through a temporary.
    pub(super) fn emit_copy_cycle(&mut self) {
        let ty = self.choose_scalar_type();
        let mut cycle = vec![self.choose_or_define_mutable(ty)];
        for _ in 0..self.rng.usize(1..=2) {
            let next = self
                .choose_var(|binding| binding.is_assignable(ty) && !cycle.contains(&binding.var));
            if let Some(next) = next {
                cycle.push(next);
            }
        }
        let temporary = self.define_read_only(ty, format_args!("id {}", cycle[0]));
        cycle.push(temporary);
        for pair in cycle.windows(2) {
            self.emit_assignment(pair[0], format_args!("id {}", pair[1]));
        }
    }

    /// Emits distinct constants that may compare or hash as equal in the language that a pass is
    /// written in, such as `1`, `1.0` and `true` in Python.
    fn emit_confusable_constants(&mut self) {
        let mut constants = self.rng.choose_from(&[
            [(Ty::Int, "1"), (Ty::Bool, "true"), (Ty::Float, "1.0"), (Ty::Char, "'1'")],
            [(Ty::Int, "0"), (Ty::Bool, "false"), (Ty::Float, "0.0"), (Ty::Float, "-0.0")],
            [(Ty::Int, "0"), (Ty::Bool, "false"), (Ty::Float, "0.0"), (Ty::Float, "-0.0")],
            [(Ty::Int, "-1"), (Ty::Int, "-2"), (Ty::Float, "-1.0"), (Ty::Float, "-1.0000001")],
        ]);
        self.rng.shuffle(&mut constants);
        for (ty, literal) in constants {
            if self.config.scalar_types.contains(&ty) {
                self.define_mutable(ty, format_args!("const {literal}"));
            }
        }
    }

    fn emit_random_print(&mut self) {
        let ty = self.choose_scalar_type();
        let var = self.choose_variable_operand(ty);
        for _ in 0..self.rng.choose_from(&[1, 1, 1, 2]) {
            self.emit_print(&[var]);
        }
    }
}
