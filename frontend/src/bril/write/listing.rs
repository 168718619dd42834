//! Shows any function in Bril's text syntax, for dumps, traces, graphs and analysis tables.
//!
//! Unlike the writer, a listing never fails, and has one line for each IR instruction. So between
//! passes it may show what Bril cannot express: constant operands, block parameters as in
//! `.loop(i: int):` and `jmp .loop(0);`, and the IR's other operations under their own names.

use cranelift_entity::SecondaryMap;
use imp_ir::text::Printer;
use imp_ir::{Block, Const, Function, Inst, InstData, Module, Name, Op, Operand, Type, Var};
use rustc_hash::FxHashSet;

use crate::bril::UNLABELLED_BLOCK_STEM;
use crate::bril::ast::Literal;
use crate::bril::mangle::demangle_name;
use crate::bril::opcode::Opcode;
use crate::bril::types::format_type;

/// Formats the blocks and instructions of one function.
pub struct Listing<'m> {
    module: &'m Module,
    func: &'m Function,
    block_names: SecondaryMap<Block, String>,
}

impl<'m> Listing<'m> {
    /// Names the blocks of `func` as the example code of Bril's course does. The blocks without a
    /// label are `b1`, `b2` and so on. If the function starts with a label that is a jump target,
    /// the empty block before it is `entry1`. Names that a label has are skipped.
    pub fn new(module: &'m Module, func: &'m Function) -> Listing<'m> {
        let mut listing = Listing { module, func, block_names: SecondaryMap::new() };
        for &block in &func.layout {
            listing.block_names[block] = listing.format_name(func[block].name);
        }
        let labels: FxHashSet<String> = listing.block_names.values().cloned().collect();
        let list_fresh_names = |stem: &'static str| {
            (1usize..)
                .map(move |number| format!("{stem}{number}"))
                .filter(|it| !labels.contains(it))
        };
        let (mut entry_names, mut other_names) = (list_fresh_names("entry"), list_fresh_names("b"));
        for &block in &func.layout {
            if module.symbols.text(func[block].name.stem) != UNLABELLED_BLOCK_STEM {
                continue;
            }
            let first_inst = &func[func[block].insts[0]];
            let is_added_entry = block == func.entry()
                && first_inst.implicit
                && matches!(first_inst.op, Op::Jump(_));
            let names = if is_added_entry { &mut entry_names } else { &mut other_names };
            listing.block_names[block] = names.next().expect("the labels are finitely many");
        }
        listing
    }

    /// The name of `block`, without the leading dot.
    pub fn block_name(&self, block: Block) -> &str {
        &self.block_names[block]
    }

    /// Returns the label of `block` with its parameters, without the colon.
    pub fn format_label(&self, block: Block) -> String {
        format!(".{}{}", self.block_name(block), self.format_params(&self.func[block].params))
    }

    /// Returns the whole function. Fallthroughs are omitted.
    pub fn format_function(&self) -> String {
        let func = self.func;
        let result = func.return_type.map_or(String::new(), |ty| format!(": {}", format_type(ty)));
        let params = self.format_params(&func.params);
        let mut text = format!("@{}{params}{result} {{\n", self.format_name(func.name));
        for (block_index, &block) in func.layout.iter().enumerate() {
            text += &format!("{}:\n", self.format_label(block));
            let falls_through =
                func[func.terminator(block)].implicit && func.can_fall_through(block_index);
            for &inst in if falls_through { func.body(block) } else { &func[block].insts } {
                text += &format!("  {}\n", self.format_inst(inst));
            }
        }
        text + "}\n"
    }

    /// Returns `inst`, with its semicolon.
    pub fn format_inst(&self, inst: Inst) -> String {
        let data = &self.func[inst];
        if let Some(text) = self.format_shadow_copy(data) {
            return text;
        }
        if let (Op::Jump(target), [_, ..]) = (data.op, &data.args[..]) {
            let args: Vec<String> = data.args.iter().map(|&arg| self.format_operand(arg)).collect();
            return format!("jmp .{}({});", self.block_name(target), args.join(", "));
        }
        let first_type = data.args.first().map(|&arg| self.func.type_of(arg));
        let mut words = vec![match (data.op, data.args.first()) {
            (Op::Copy, Some(Operand::Const(_))) => "const".to_owned(),
            (op, _) => Listing::get_opcode(op, first_type).to_owned(),
        }];
        let callee = data.op.callee().map(|callee| self.module.funcs[callee].name);
        words.extend(callee.map(|name| format!("@{}", self.format_name(name))));
        words.extend(data.args.iter().map(|&arg| self.format_operand(arg)));
        words.extend(data.op.targets().iter().map(|&it| format!(".{}", self.block_name(it))));
        let dest = data.dest.map_or(String::new(), |dest| self.format_declaration(dest) + " = ");
        format!("{dest}{};", words.join(" "))
    }

    /// Returns the opcode of `op` for a first operand of type `first_type`.
    pub fn get_opcode(op: Op, first_type: Option<Type>) -> &'static str {
        match op {
            Op::Jump(_) => "jmp",
            Op::Branch(_) => "br",
            Op::Call(_) => "call",
            Op::Return => "ret",
            _ => Opcode::find_by_op(op, first_type).map_or(op.name(), |opcode| opcode.name),
        }
    }

    /// Returns the literal for `value`, or its IR syntax if Bril has none.
    pub fn format_constant(&self, value: &Const) -> String {
        let mut text = String::new();
        match Literal::from_const(value) {
            Some(literal) => literal.write_to(&mut text),
            None => text = Printer::new(self.module).write_constant(value).finish(),
        }
        text.replace(char::is_control, "\u{fffd}")
    }

    /// Returns `data` as a `set` or `get`, if it is the copy that one of those is lowered to.
    fn format_shadow_copy(&self, data: &InstData) -> Option<String> {
        let (Op::Copy, Some(dest), &[Operand::Var(source)]) = (data.op, data.dest, &data.args[..])
        else {
            return None;
        };
        match [dest, source].map(|var| demangle_name(&self.format_var(var))) {
            [(name, true), (_, false)] => Some(format!("set {name} {};", self.format_var(source))),
            [(name, false), (shadow_name, true)] if name == shadow_name => {
                Some(format!("{} = get;", self.format_declaration(dest)))
            }
            _ => None,
        }
    }

    fn format_params(&self, params: &[Var]) -> String {
        let params: Vec<String> = params.iter().map(|&it| self.format_declaration(it)).collect();
        if params.is_empty() { String::new() } else { format!("({})", params.join(", ")) }
    }

    fn format_declaration(&self, var: Var) -> String {
        format!("{}: {}", self.format_var(var), format_type(self.func[var].ty))
    }

    fn format_operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Var(var) => self.format_var(var),
            Operand::Const(id) => self.format_constant(&self.func[id]),
        }
    }

    fn format_var(&self, var: Var) -> String {
        self.format_name(self.func[var].name)
    }

    /// Returns `name` without control characters, which JSON allows.
    fn format_name(&self, name: Name) -> String {
        self.module.symbols.format_name(name).replace(char::is_control, "\u{fffd}")
    }
}
