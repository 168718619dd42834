//! Writes the control-flow graphs of a module in Graphviz's DOT language.

use imp_ir::text::Printer;
use imp_ir::{Module, Op};

use crate::syntax::{FunctionPrinter, Syntax};

/// Returns one DOT graph for `module`, with a cluster for each function.
pub fn write_dot(module: &Module) -> String {
    write_dot_in_syntax(module, Syntax::Ir)
}

/// Like [`write_dot`], with the code in `syntax`.
pub(crate) fn write_dot_in_syntax(module: &Module, syntax: Syntax) -> String {
    let mut out = "digraph program {\n  node [shape=box, fontname=monospace];\n".to_owned();
    for (id, func) in &module.funcs {
        let printer = FunctionPrinter::new(module, func, syntax);
        let name = escape_label(&Printer::new(module).write_name(func.name).finish());
        out += &format!("  subgraph cluster_{id} {{\n    label=\"@{name}\";\n");
        for &block in &func.layout {
            let mut label = escape_label(&printer.format_label(block)) + ":\\l";
            for &inst in &func[block].insts {
                label += &format!("  {}\\l", escape_label(&printer.format_inst(inst)));
            }
            out += &format!("    {id}_{block} [label=\"{label}\"];\n");
            let is_branch = matches!(func[func.terminator(block)].op, Op::Branch(_));
            for (target, condition) in func.successors(block).iter().zip([true, false]) {
                let attributes =
                    if is_branch { format!(" [label={condition}]") } else { String::new() };
                out += &format!("    {id}_{block} -> {id}_{target}{attributes};\n");
            }
        }
        out += "  }\n";
    }
    out + "}\n"
}

/// Escapes `text` so that no part of it is read as a DOT escape sequence or an HTML entity.
fn escape_label(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
