//! The table of statement kinds, and the statements other than loops, calls and record operations.

use std::fmt::Display;

use super::ImpGenerator;
use super::expressions::Expr;
use crate::generate::random::RngExt;
use StatementEmitter::{Fallible, Infallible};

/// Maximum nesting depth of blocks.
const MAX_NESTING_DEPTH: usize = 4;

/// A function that emits one kind of statement.
#[derive(Clone, Copy)]
pub(super) enum StatementEmitter {
    /// The statement is valid at every insertion point.
    Infallible(fn(&mut ImpGenerator)),
    /// The function returns `false`, and emits nothing, if the statement is not applicable.
    Fallible(fn(&mut ImpGenerator) -> bool),
}

/// The statement kinds, with their base weights.
pub(super) const STATEMENT_TABLE: &[(usize, StatementEmitter)] = &[
    (5, Infallible(ImpGenerator::emit_random_assignment)),
    (3, Infallible(ImpGenerator::emit_copy)),
    (3, Infallible(ImpGenerator::emit_compound_assignment)),
    (1, Infallible(ImpGenerator::emit_swap)),
    (1, Fallible(ImpGenerator::try_emit_bool_assignment)),
    (3, Infallible(ImpGenerator::emit_print)),
    (6, Fallible(ImpGenerator::try_emit_if)),
    (1, Infallible(ImpGenerator::emit_guarded_division)),
    (7, Fallible(ImpGenerator::try_emit_loop)),
    (4, Fallible(ImpGenerator::try_emit_early_exit)),
    (4, Fallible(ImpGenerator::try_emit_store)),
    (1, Fallible(ImpGenerator::try_emit_array_assignment)),
    (3, Fallible(ImpGenerator::try_emit_random_call)),
    (2, Fallible(ImpGenerator::try_emit_assert_or_assume)),
    (2, Fallible(ImpGenerator::try_emit_unused_trapping_expr)),
];

impl ImpGenerator {
    /// Emits a random statement, resampling until its kind is applicable.
    pub(super) fn emit_statement(&mut self) {
        loop {
            let table = match &self.distribution.record_statements {
                Some(table) if self.function.has_records && self.rng.bool() => table,
                _ => &self.distribution.statements,
            };
            match table.sample(&mut self.rng) {
                Infallible(emit) => return emit(self),
                Fallible(try_emit) => {
                    if try_emit(self) {
                        return;
                    }
                }
            }
        }
    }

    /// Emits one to three statements.
    pub(super) fn emit_statements(&mut self) {
        self.emit_statement();
        for _ in 0..self.rng.usize(..3) {
            if self.is_below_target_size() {
                self.emit_statement();
            }
        }
    }

    pub(super) fn can_open_block(&self) -> bool {
        self.indent_level < MAX_NESTING_DEPTH && self.is_below_target_size()
    }

    /// Emits `target op value`, and sometimes prints `target` before it can be overwritten.
    pub(super) fn emit_assignment(&mut self, target: &str, op: &str, value: impl Display) {
        if self.rng.flip_coin(self.distribution.print_percent) {
            self.emit_line(format_args!("{target} {op} {value}; print({target});"));
        } else {
            self.emit_line(format_args!("{target} {op} {value};"));
        }
    }

    fn emit_random_assignment(&mut self) {
        let target = self.choose_mutable_var();
        let value = self.generate_bounded_expr();
        self.emit_assignment(target, ":=", value);
    }

    /// Copies a constant or a variable. The source variable may be reassigned before the use.
    fn emit_copy(&mut self) {
        let target = self.choose_mutable_var();
        let source = self.choose_mutable_var();
        if self.rng.flip_coin(35) {
            let constant = self.generate_constant();
            self.emit_assignment(target, ":=", constant);
        } else if self.rng.flip_coin(60) {
            self.emit_assignment(target, ":=", source);
        } else {
            let value = self.generate_bounded_expr();
            self.emit_line(format_args!(
                "{target} := {source}; {source} := {value}; print({target});"
            ));
        }
    }

    pub(super) fn emit_compound_assignment(&mut self) {
        let target = self.choose_mutable_var();
        let op = self.rng.choose_from(&["+=", "+=", "-="]);
        let value = if self.rng.flip_coin(50) {
            self.generate_expr(0)
        } else {
            self.generate_bounded_expr()
        };
        self.emit_assignment(target, op, value);
    }

    /// Swaps two variables, or advances them as a Fibonacci pair.
    fn emit_swap(&mut self) {
        let x = self.choose_mutable_var();
        let y = self.choose_mutable_var();
        let op = if self.rng.flip_coin(70) { ":=" } else { "+=" };
        self.emit_line(format_args!("old := {x}; {x} {op} {y}; {y} := old;"));
    }

    fn try_emit_bool_assignment(&mut self) -> bool {
        let Some(target) = self.function.bool_var else { return false };
        let condition = self.generate_condition(1);
        self.emit_assignment(target, ":=", condition);
        true
    }

    fn emit_print(&mut self) {
        let args = match (self.rng.u8(..8), self.choose_array()) {
            (0, Some(array)) => array.to_string(),
            (1, _) => self.generate_condition(1),
            (2, _) => format!("\"at {}: \", {}, \"\\n\"", self.line_count + 1, self.choose_var()),
            (3..=5, _) => format!("{}, {}", self.choose_var(), self.generate_expr(1)),
            _ => self.generate_expr(2).to_string(),
        };
        self.emit_line(format_args!("print({args});"));
    }

    fn try_emit_if(&mut self) -> bool {
        if !self.can_open_block() {
            return false;
        }
        let condition = self.generate_branch_condition();
        if self.rng.flip_coin(20) {
            self.emit_diamond(&condition);
            return true;
        }
        self.open_block(format_args!("if {condition}"), Self::emit_statements);
        if self.is_below_target_size() && self.rng.flip_coin(15) {
            let condition = self.generate_branch_condition();
            self.open_block(format_args!("}} else if {condition}"), Self::emit_statements);
        }
        if self.rng.flip_coin(50) {
            self.open_block("} else", Self::emit_statements);
        }
        self.emit_line("}");
        true
    }

    /// Emits a use that two definitions reach, which needs a phi. Their values may be equal.
    fn emit_diamond(&mut self, condition: &str) {
        let var = self.choose_mutable_var();
        let if_true = self.generate_expr(0);
        let if_false = if self.rng.flip_coin(40) { if_true.clone() } else { self.generate_expr(0) };
        self.emit_line(format_args!(
            "if {condition} {{ {var} := {if_true}; }} else {{ {var} := {if_false}; }}"
        ));
        let value = self.maybe_add_offset(Expr::atom(var));
        self.emit_line(format_args!("print({value});"));
    }

    /// Emits a division that traps only if a pass hoists it above its guard.
    fn emit_guarded_division(&mut self) {
        let target = self.choose_mutable_var();
        let dividend = self.choose_var();
        let divisor = self.choose_var();
        let guard = self.rng.choose_from(&["!= 0", "> 0", "< 0"]);
        let op = self.rng.choose_from(&["/", "%"]);
        self.emit_line(format_args!(
            "if {divisor} {guard} {{ {target} := {dividend} {op} {divisor}; }}"
        ));
    }

    /// Emits a conditional `continue`, `break`, `return` or `halt`.
    fn try_emit_early_exit(&mut self) -> bool {
        let exit = match (self.function.loops.last().copied(), self.rng.u8(..30)) {
            (Some(innermost), 0..12) if innermost.allows_continue => "continue".into(),
            (Some(_), 0..24) => "break".into(),
            (_, 0..29) if self.function.is_function => {
                format!("return {}", self.generate_bounded_expr())
            }
            (_, 29) if self.try_consume_trap_budget(50) => "halt".into(),
            _ => return false,
        };
        let condition = self.generate_branch_condition();
        self.emit_line(format_args!("if {condition} {{ {exit}; }}"));
        true
    }

    /// Emits an array store, often between two loads that may alias it.
    pub(super) fn try_emit_store(&mut self) -> bool {
        let (Some(array), Some(load_array)) = (self.choose_array(), self.choose_array()) else {
            return false;
        };
        let index = self.generate_index(array);
        let value = self.generate_bounded_expr();
        let store = format!("{array}[{index}] := {value};");
        if self.rng.flip_coin(60) {
            self.emit_line(store);
        } else {
            let load_index =
                if self.rng.flip_coin(60) { index } else { self.generate_index(load_array) };
            let target = self.choose_mutable_var();
            let load = format!("{load_array}[{load_index}]");
            self.emit_line(format_args!("{target} := {load}; {store} print({load});"));
        }
        true
    }

    /// Assigns a new array or an alias to an array variable.
    fn try_emit_array_assignment(&mut self) -> bool {
        let (Some(target), Some(source)) = (self.choose_array(), self.choose_array()) else {
            return false;
        };
        let value = if target == source { self.generate_array() } else { source.into() };
        self.emit_line(format_args!("{target} := {value};"));
        true
    }

    /// Emits an `assert` or `assume`. Its condition is a tautology unless it uses the trap budget.
    fn try_emit_assert_or_assume(&mut self) -> bool {
        let keyword = self.rng.choose_from(&["assert", "assert", "assume"]);
        let var = self.choose_var();
        let condition = if self.try_consume_trap_budget(60) {
            format!("{} or {}", self.generate_condition(0), self.generate_condition(0))
        } else if self.rng.flip_coin(30) {
            format!("{var} {}", self.rng.choose_from(&["% 3 < 3", "% 2 != 2", "* 0 == 0"]))
        } else {
            return false;
        };
        self.emit_line(format_args!("{keyword} {condition};"));
        true
    }

    /// Emits a `print`, followed by an expression that may trap and whose result is unused. A pass
    /// must neither delete the expression nor move it above the `print`.
    fn try_emit_unused_trapping_expr(&mut self) -> bool {
        if !self.try_consume_trap_budget(80) {
            return false;
        }
        let var = self.choose_var();
        let prefers_load = self.rng.flip_coin(50);
        let value = match self.choose_array() {
            Some(array) if prefers_load => format!("{array}[{var} % 6]"),
            _ if self.rng.flip_coin(15) => format!("len(array({var} % 4))"),
            _ => self.generate_trapping_division().to_string(),
        };
        self.emit_line(format_args!("print({var}); unused := {value};"));
        true
    }
}
