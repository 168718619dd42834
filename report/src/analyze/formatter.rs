//! Formats the entities of a function with the names that they have in the source.

use imp_analysis::dataflow::{Expr, ExprData, ExprOperand, Expressions};
use imp_frontend::bril::Listing;
use imp_ir::text::Printer;
use imp_ir::{Block, Const, Function, Inst, Module, Name, Op, Span, Var};
use imp_validate::{FunctionPrinter, Syntax};

use super::report::{Label, View};

/// Formats the variables, blocks, instructions and expressions of `func`.
#[derive(Clone, Copy)]
pub(super) struct IrFormatter<'a> {
    pub module: &'a Module,
    pub func: &'a Function,
    pub printer: &'a FunctionPrinter<'a>,
    pub view: View,
    /// Returns the source line on which a span starts.
    pub find_line: &'a dyn Fn(Span) -> Option<usize>,
}

impl IrFormatter<'_> {
    pub fn format_function_name(&self) -> Label {
        self.format_name(self.func.name)
    }

    pub fn format_block(&self, block: Block) -> Label {
        self.printer.format_block_name(block).into()
    }

    pub fn format_var(&self, var: Var) -> Label {
        self.format_name(self.func[var].name)
    }

    pub fn format_constant(&self, value: &Const) -> String {
        self.printer.format_constant(value)
    }

    pub fn format_inst(&self, inst: Inst) -> Label {
        self.printer.format_inst(inst).into()
    }

    pub fn find_source_line(&self, inst: Inst) -> Option<usize> {
        let span = self.func[inst].span;
        if span == Span::NONE { None } else { (self.find_line)(span) }
    }

    pub fn format_expression(&self, exprs: &Expressions, expr: Expr) -> String {
        match self.printer.syntax() {
            Syntax::Ir => self.format_infix_expression(exprs, expr),
            Syntax::Bril => self.format_prefix_expression(exprs, expr),
        }
    }

    /// Formats `expr` as the right-hand side of a Bril instruction: `add a b`.
    fn format_prefix_expression(&self, exprs: &Expressions, expr: Expr) -> String {
        let ExprData { op, ref operands } = exprs.all()[expr];
        let first_type = operands.first().and_then(|&operand| match operand {
            ExprOperand::Var(var) => Some(self.func[var].ty),
            ExprOperand::Const(id) => Some(self.func[id].ty()),
            // Without a type, the operation has the name that the IR uses.
            ExprOperand::Global(_) | ExprOperand::Expr(_) => None,
        });
        let mut text = Listing::get_opcode(op, first_type).to_owned();
        for &operand in operands {
            text += &format!(" {}", self.format_operand(exprs, operand, u8::MAX));
        }
        text
    }

    /// Formats `expr` in infix notation, with minimal parentheses.
    fn format_infix_expression(&self, exprs: &Expressions, expr: Expr) -> String {
        let ExprData { op, ref operands } = exprs.all()[expr];
        let format_operand =
            |operand, min_precedence| self.format_operand(exprs, operand, min_precedence);
        match (op, &operands[..], get_precedence(op)) {
            (Op::Index, &[array, index], _) => {
                format!(
                    "{}[{}]",
                    format_operand(array, PRIMARY_PRECEDENCE),
                    format_operand(index, 0)
                )
            }
            // The source has no tags.
            (Op::Tag | Op::Untag(_), &[value], _) if self.view != View::IrBlocks => {
                format_operand(value, PRIMARY_PRECEDENCE)
            }
            (Op::Field(field), &[record], _) => {
                let record = format_operand(record, PRIMARY_PRECEDENCE);
                format!("{record}.{}", self.module.symbols.text(field))
            }
            (_, &[left, right], precedence) if precedence < PRIMARY_PRECEDENCE => {
                // Comparisons are non-associative, and all other operators left-associative.
                let left_precedence =
                    if precedence == COMPARISON_PRECEDENCE { precedence + 1 } else { precedence };
                let left = format_operand(left, left_precedence);
                format!("{left} {} {}", op.describe().symbol, format_operand(right, precedence + 1))
            }
            _ => {
                let args: Vec<_> =
                    operands.iter().map(|&operand| format_operand(operand, 0)).collect();
                format!("{}({})", op.name(), args.join(", "))
            }
        }
    }

    /// Formats `operand`, in parentheses if its precedence is below `min_precedence`.
    fn format_operand(
        &self,
        exprs: &Expressions,
        operand: ExprOperand,
        min_precedence: u8,
    ) -> String {
        match operand {
            ExprOperand::Var(var) => self.format_var(var).to_string(),
            ExprOperand::Const(id) => self.format_constant(&self.func[id]),
            ExprOperand::Global(global) => {
                let sigil = if self.view == View::IrBlocks { "@" } else { "" };
                format!("{sigil}{}", self.format_name(self.module.globals[global].name))
            }
            ExprOperand::Expr(expr) if get_precedence(exprs.all()[expr].op) < min_precedence => {
                format!("({})", self.format_expression(exprs, expr))
            }
            ExprOperand::Expr(expr) => self.format_expression(exprs, expr),
        }
    }

    fn format_name(&self, name: Name) -> Label {
        let text = self.module.symbols.format_name(name);
        if text.contains(char::is_control) {
            // The IR printer escapes control characters, which would corrupt the terminal output.
            Printer::new(self.module).write_name(name).finish().into()
        } else {
            text.into()
        }
    }
}

const COMPARISON_PRECEDENCE: u8 = 3;
/// The precedence of indexing, and of operations that are written as calls.
const PRIMARY_PRECEDENCE: u8 = 6;

fn get_precedence(op: Op) -> u8 {
    match op.describe().symbol.trim_end_matches('.') {
        "|" => 1,
        "&" => 2,
        "+" | "-" => 4,
        "*" | "/" | "%" => 5,
        "" => PRIMARY_PRECEDENCE,
        _ => COMPARISON_PRECEDENCE,
    }
}
