//! Records, union types and type tests. Each variable always has a value of one named type,
//! whatever flow-sensitive typing narrows it to, so these statements type-check at every point.
//!
//! A statement adds at most one record to a value, which bounds the cost of printing it.

use super::statements::StatementEmitter::{self, Fallible, Infallible};
use super::{FunctionState, ImpGenerator};
use crate::generate::random::RngExt;

const TYPE_DECLARATIONS: [&str; 4] = [
    "type Point = { int x, int y } | { int x, int y, bool far }; type Slot = null | Point;",
    "type List = null | { int head, List rest }; type Nest = int | { Nest f };",
    "type Shape = { Point at, List items, int size };",
    "global Slot shared;",
];

/// The record parameters of a function: each declaration, and the candidate arguments for it.
pub(super) const RECORD_PARAMS: [(&str, [&str; 3]); 3] = [
    ("Point p", ["p", "q", "o.at"]),
    ("List l", ["l", "null", "o.items"]),
    ("any d", ["d", "p", "cells[0]"]),
];

/// The record statement kinds, with their base weights.
pub(super) const RECORD_STATEMENT_TABLE: &[(usize, StatementEmitter)] = &[
    (4, Infallible(ImpGenerator::emit_field_write)),
    (3, Infallible(ImpGenerator::emit_field_read)),
    (3, Infallible(ImpGenerator::emit_point_assignment)),
    (3, Fallible(ImpGenerator::try_emit_list_statement)),
    (4, Infallible(ImpGenerator::emit_dynamic_assignment)),
    (4, Infallible(ImpGenerator::emit_type_test)),
    (3, Infallible(ImpGenerator::emit_tagged_memory_access)),
    (2, Infallible(ImpGenerator::emit_record_print)),
];

/// Type tests of the variable `d`, each with an integer expression that type-checks if it is true.
const TYPE_TESTS: [(&str, &str); 10] = [
    ("d is int", "d"),
    ("not (d is !int)", "d"),
    ("d is Point", "d.y"),
    ("d is { int x, int y }", "d.x"),
    ("d is List and d != null", "d.head"),
    ("d is { Nest f } and d.f is int", "d.f"),
    ("d is { any f } and d.f is Point", "d.f.x"),
    ("d is int[]", "len(d)"),
    ("d is bool and d", "1"),
    ("d == null or d is (Nest & !int)", "2"),
];

impl ImpGenerator {
    /// Emits the type declarations and the function `moved`, which takes and returns a record.
    pub(super) fn emit_record_prelude(&mut self) {
        for declaration in TYPE_DECLARATIONS {
            self.emit_line(declaration);
        }
        self.function = FunctionState {
            mutable_vars: vec!["x"],
            execution_count: 1,
            target_line_count: self.line_count,
            ..FunctionState::default()
        };
        self.open_block("fun moved(Point p, x) -> Point", |this| {
            let condition = this.generate_branch_condition();
            let increment = this.generate_bounded_expr();
            let early_result =
                this.rng.choose_from(&["p", "{ x: p.y, y: x }", "{ x: 0, y: p.x, far: true }"]);
            this.emit_line(format_args!(
                "if {condition} {{ return {early_result}; }} p.x += {increment}; return p;"
            ));
        });
        self.emit_line("}");
    }

    /// Initialises the variables that record statements use, except a function's [`RECORD_PARAMS`].
    pub(super) fn declare_records(&mut self) {
        let [x, y, z] = std::array::from_fn(|_| self.generate_expr(0));
        if !self.function.is_function {
            self.emit_line(format_args!("p := {{ x: {x}, y: {y} }}; l := null; d := {z};"));
        }
        self.emit_line(format_args!(
            "q := {{ x: {y}, y: {z} }}; o := {{ at: p, items: l, size: {x} }}; \
             Slot[] cells = [null, q, p];"
        ));
        self.function.has_records = true;
    }

    fn choose_point_lvalue(&mut self) -> &'static str {
        self.rng.choose_from(&["p", "p", "q", "o.at"])
    }

    /// Returns an expression of type `Point`.
    fn generate_point(&mut self) -> String {
        match self.rng.u8(..6) {
            0 | 1 => {
                format!("{{ x: {}, y: {} }}", self.generate_expr(0), self.generate_bounded_expr())
            }
            2 => format!("{{ y: {0}.x, x: {0}.y }}", self.choose_point_lvalue()),
            3 => format!("moved({}, {})", self.choose_point_lvalue(), self.generate_expr(0)),
            _ => self.choose_point_lvalue().into(),
        }
    }

    fn choose_int_field(&mut self) -> String {
        match self.rng.u8(..7) {
            0 => "o.size".into(),
            _ => format!("{}.{}", self.choose_point_lvalue(), self.rng.choose_from(&["x", "y"])),
        }
    }

    fn emit_field_write(&mut self) {
        if self.rng.flip_coin(12) {
            let point = self.choose_point_lvalue();
            let condition = self.generate_condition(0);
            self.emit_assignment(&format!("{point}.far"), ":=", condition);
        } else {
            let field = self.choose_int_field();
            let op = self.rng.choose_from(&[":=", "+="]);
            let value = self.generate_bounded_expr();
            self.emit_assignment(&field, op, value);
        }
    }

    fn emit_field_read(&mut self) {
        let target = self.choose_mutable_var();
        let op = self.rng.choose_from(&[":=", "-="]);
        let field = self.choose_int_field();
        self.emit_assignment(target, op, field);
    }

    fn emit_point_assignment(&mut self) {
        let target = self.choose_point_lvalue();
        let point = self.generate_point();
        self.emit_assignment(target, ":=", point);
    }

    /// Pushes to, pops from, updates or traverses a linked list.
    fn try_emit_list_statement(&mut self) -> bool {
        let list = self.rng.choose_from(&["l", "l", "o.items"]);
        let target = self.choose_mutable_var();
        let value = self.generate_bounded_expr();
        let line = match self.rng.u8(..7) {
            0..3 => format!("{list} := {{ head: {value}, rest: {list} }};"),
            3 => format!("if {list} != null {{ {target} := {list}.head; {list} := {list}.rest; }}"),
            4 => format!(
                "if {list} is !null and {list}.rest != null {{ {list}.rest.head := {value}; }}"
            ),
            // A traversal is linear in the length of the list, so it must execute only once.
            _ if self.function.execution_count > 1 || self.function.is_function => return false,
            _ => format!(
                "walk := {list}; while walk != null {{ {target} += walk.head; walk := walk.rest; }}"
            ),
        };
        self.emit_line(line);
        true
    }

    /// Assigns a value of a random type to `d`, whose type is `any`.
    fn emit_dynamic_assignment(&mut self) {
        let value = match self.rng.u8(..10) {
            0 | 1 => self.generate_bounded_expr().to_string(),
            2 => self.generate_condition(0),
            3 => self.generate_point(),
            4 => self.choose_array().unwrap_or("[1, 2]").into(),
            5 => return self.emit_line("if d is { any f } { d.f := d; } else { d := { f: 0 }; }"),
            _ => self.rng.choose_from(&["null", "l", "{ f: d }", "cells[1]", "shared"]).into(),
        };
        self.emit_assignment("d", ":=", value);
    }

    fn emit_type_test(&mut self) {
        let (condition, value) = self.rng.choose_from(&TYPE_TESTS);
        let target = self.choose_mutable_var();
        if !self.can_open_block() || self.rng.flip_coin(50) {
            self.emit_line(format_args!(
                "if {condition} {{ {target} += {value}; }} else {{ {target} -= 1; }}"
            ));
            return;
        }
        self.open_block(format_args!("if {condition}"), |this| {
            this.emit_assignment(target, ":=", value);
            this.emit_statements();
        });
        self.emit_line("}");
    }

    /// Accesses an array element or a global that contains a tagged value.
    fn emit_tagged_memory_access(&mut self) {
        const LOCATIONS: [&str; 4] = ["cells[0]", "cells[1]", "cells[2]", "shared"];
        let slot = self.rng.choose_from(&LOCATIONS);
        let other = self.rng.choose_from(&LOCATIONS);
        let var = self.choose_mutable_var();
        let point = self.generate_point();
        let line = match self.rng.u8(..8) {
            0 => format!("{slot} := null;"),
            1 => format!("{slot} := {other};"),
            2 => format!("if {slot} != null {{ {slot}.x += {var}; }}"),
            3 => format!("if {slot} is Point {{ {var} := {slot}.y; p := {slot}; }}"),
            4 => format!("cells[({var} % 3 + 3) % 3] := {point}; print({other});"),
            5 => format!("print({other}); {slot} := {point}; print({other});"),
            _ => format!("{slot} := {point};"),
        };
        self.emit_line(line);
    }

    fn emit_record_print(&mut self) {
        const VALUES: [&str; 8] = ["p", "q", "d", "d", "l", "o.at", "shared", "cells[1]"];
        let first = self.rng.choose_from(&VALUES);
        let second = self.rng.choose_from(&VALUES);
        let point = self.generate_point();
        let line = match self.rng.u8(..5) {
            0 => format!("print({first} == {point}, {second} != p);"),
            1 => format!("print({first} is Point, {second} is List, d is Nest);"),
            2 => "print(cells, o);".into(),
            _ => format!("print({first});"),
        };
        self.emit_line(line);
    }
}
