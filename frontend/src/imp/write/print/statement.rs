//! Prints statements, one on each line.

use imp_ir::{Const, Op, Var};

use super::printer::Printer;
use crate::imp::write::tree::{Expr, LoopHeader, Stmt};

impl Printer<'_> {
    /// Prints `stmts`, or `skip` if there are none.
    pub fn write_sequence(&mut self, stmts: &[Stmt]) {
        let mut follows_label = false;
        for stmt in stmts {
            if !follows_label {
                self.write_indentation();
            }
            self.write_stmt(stmt);
            follows_label = matches!(stmt, Stmt::Label(_));
            self.write(if follows_label { " " } else { "\n" });
        }
        if stmts.is_empty() {
            self.write_indentation();
        }
        if stmts.is_empty() || follows_label {
            self.write("skip\n");
        }
    }

    /// Prints `stmts` on indented lines between `open` and `close`.
    pub fn write_body(&mut self, open: &str, stmts: &[Stmt], close: &str) {
        self.text.extend([open, "\n"]);
        self.depth += 1;
        self.write_sequence(stmts);
        self.depth -= 1;
        self.write_indentation();
        self.write(close);
    }

    fn write_stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Assign(target, value) => {
                self.write_expr(target);
                self.write_prefixed(" := ", value);
            }
            Stmt::AssignAll(targets, values) => {
                self.write_list(targets);
                self.write(" := ");
                self.write_list(values);
            }
            Stmt::Effect(effect) => self.write_effect(effect),
            Stmt::Declare(var, value) => {
                self.write_declarator(*var);
                value.iter().for_each(|value| self.write_prefixed(" := ", value));
            }
            Stmt::If(arms, otherwise) => {
                for (index, (condition, body)) in arms.iter().enumerate() {
                    self.write_prefixed(if index == 0 { "if " } else { " else if " }, condition);
                    self.write_body(" {", body, "}");
                }
                if !otherwise.is_empty() {
                    self.write_body(" else {", otherwise, "}");
                }
            }
            Stmt::Loop(LoopHeader::RepeatUntil(condition), body) => {
                self.write_body("repeat", body, "until ");
                self.write_expr(condition);
            }
            Stmt::Loop(header, body) => {
                self.write_loop_header(header);
                self.write_body(" {", body, "}");
            }
            Stmt::Block(body) => self.write_body("{", body, "}"),
            Stmt::Break => self.write("break"),
            Stmt::Continue => self.write("continue"),
            Stmt::Goto(block) => {
                self.write("goto ");
                self.write_label(*block);
            }
            Stmt::Label(block) => {
                self.write_label(*block);
                self.write(":");
            }
            Stmt::ResetFlag(_) => unreachable!("structuring resolves its placeholders"),
        }
    }

    fn write_prefixed(&mut self, prefix: &str, expr: &Expr) {
        self.write(prefix);
        self.write_expr(expr);
    }

    fn write_declarator(&mut self, var: Var) {
        let name = &self.program.names.vars[self.func][var];
        let declarator = match self.program.bodies[self.func].declared_types[var]
            .map(|ty| self.types.format_type(ty))
        {
            Some(ty) if ty.starts_with(char::is_alphabetic) => format!("{ty} {name}"),
            // A statement that starts with a bracket may be a block.
            Some(ty) => format!("var {name}: {ty}"),
            None => format!("var {name}"),
        };
        self.write(&declarator);
    }

    fn write_loop_header(&mut self, header: &LoopHeader) {
        match header {
            LoopHeader::While(condition) => self.write_prefixed("while ", condition),
            LoopHeader::Range([counter, from, to]) => {
                self.write_prefixed("for ", counter);
                self.write_prefixed(" := ", from);
                self.write_prefixed(" to ", to);
            }
            LoopHeader::Count(count) => {
                self.write_prefixed("for (", count);
                self.write(")");
            }
            LoopHeader::CStyle(condition, clauses) => {
                self.write("for (");
                self.write_stmt(&clauses[0]);
                self.write_prefixed("; ", condition);
                self.write("; ");
                self.write_stmt(&clauses[1]);
                self.write(")");
            }
            LoopHeader::Natural(_) | LoopHeader::RepeatUntil(_) => {
                unreachable!("the loop has no header before its body")
            }
        }
    }

    fn write_effect(&mut self, effect: &Expr) {
        let args = effect.args();
        let keyword = match effect.op() {
            Some(Op::Return) if self.returns_by_halt => "halt",
            Some(Op::Print) if args.is_empty() => "print()",
            Some(Op::Write) => "print",
            Some(op @ (Op::Print | Op::Assert | Op::Assume | Op::Return | Op::Halt)) => op.name(),
            _ => return self.write_expr(effect),
        };
        self.record_site(effect);
        self.text.extend([keyword, if args.is_empty() { "" } else { " " }]);
        self.write_list(args);
        // Only a `print` with a string omits the separators and the newline.
        let is_string = |arg: &Expr| matches!(arg, Expr::Const(Const::Text(_)));
        if effect.op() == Some(Op::Write) && !args.iter().any(is_string) {
            self.write(if args.is_empty() { " \"\"" } else { ", \"\"" });
        }
    }
}
