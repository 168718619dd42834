//! Prints the text form.

use std::fmt::{self, Write};

use cranelift_entity::SecondaryMap;

use super::default_result_type;
use super::lexer::is_bare_name;
use crate::{
    Block, CompoundPattern, Const, Form, Function, Inst, InstData, Module, Name, Op, Operand,
    Pattern, Shape, Symbol, Type, Var,
};

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut printer = Printer::new(self);
        printer.write_module();
        f.write_str(&printer.finish())
    }
}

/// Prints parts of a module into a string buffer.
#[derive(Debug)]
pub struct Printer<'a> {
    module: &'a Module,
    out: String,
}

impl<'a> Printer<'a> {
    /// Creates a printer with an empty buffer.
    pub fn new(module: &'a Module) -> Self {
        Printer { module, out: String::new() }
    }

    /// Returns the printed text, and clears the buffer.
    pub fn finish(&mut self) -> String {
        std::mem::take(&mut self.out)
    }

    #[inline(always)]
    fn push(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn write_display(&mut self, value: impl fmt::Display) -> &mut Self {
        write!(self.out, "{value}").expect("writing to a string cannot fail");
        self
    }

    /// Writes the pattern definitions, one a line.
    pub fn write_patterns(&mut self) -> &mut Self {
        for definition in self.module.symbols.patterns.values() {
            self.push("pattern @").write_name(definition.name).push(" = ");
            self.write_compound_pattern(&definition.body).push("\n");
        }
        self
    }

    /// Writes the whole module.
    pub fn write_module(&mut self) -> &mut Self {
        self.write_patterns();
        for global in self.module.globals.values() {
            self.push("global @")
                .write_name(global.name)
                .push(": ")
                .write_display(global.ty)
                .push("\n");
        }
        for func in self.module.funcs.values() {
            if !self.out.is_empty() {
                self.push("\n");
            }
            self.write_function(func);
        }
        self
    }

    /// Writes one function.
    pub fn write_function(&mut self, func: &Function) -> &mut Self {
        self.push(if func.form == Form::Ssa { "ssa fun @" } else { "fun @" });
        self.write_name(func.name).write_params(func, &func.params);
        if let Some(return_type) = func.return_type {
            self.push(" -> ").write_display(return_type);
        }
        self.push(" {\n");
        for var in find_undefined_vars(func) {
            self.push("    var ").write_declaration(func, var).push("\n");
        }
        for &block in &func.layout {
            self.write_label(func, block).push(":\n");
            for &inst in &func[block].insts {
                self.push("    ").write_inst(func, inst).push("\n");
            }
        }
        self.push("}\n")
    }

    /// Writes a block's name and parameters.
    pub fn write_label(&mut self, func: &Function, block: Block) -> &mut Self {
        self.write_name(func[block].name);
        if func[block].params.is_empty() {
            self
        } else {
            self.write_params(func, &func[block].params)
        }
    }

    /// Writes one instruction, with no indentation or newline.
    pub fn write_inst(&mut self, func: &Function, inst: Inst) -> &mut Self {
        let InstData { op, dest, ref args, implicit, .. } = func[inst];
        if implicit {
            self.push("implicit ");
        }
        match dest {
            Some(var) if func[var].ty == default_result_type(op) => {
                self.write_name(func[var].name).push(" = ")
            }
            Some(var) => self.write_declaration(func, var).push(" = "),
            None => self,
        };
        let Module { funcs, globals, .. } = self.module;
        let symbol = op.describe().symbol;
        match (op, &args[..]) {
            (Op::Copy, &[a]) => self.write_operand(func, a),
            (_, &[a, b]) if !symbol.is_empty() => {
                self.write_operand(func, a).push(" ").push(symbol).push(" ").write_operand(func, b)
            }
            (Op::Index, &[array, index]) => self.write_element(func, array, index),
            (Op::SetIndex, &[array, index, value]) => {
                self.write_element(func, array, index).push(" = ").write_operand(func, value)
            }
            (Op::GetGlobal(global), _) => self.push("@").write_name(globals[global].name),
            (Op::SetGlobal(global), &[value]) => self
                .push("@")
                .write_name(globals[global].name)
                .push(" = ")
                .write_operand(func, value),
            (Op::Call(callee), _) => {
                self.push("@").write_name(funcs[callee].name).write_operands(func, args)
            }
            (Op::Jump(target), []) => self.push("goto ").write_name(func[target].name),
            (Op::Jump(target), _) => {
                self.push("goto ").write_name(func[target].name).write_operands(func, args)
            }
            (Op::Branch([then_block, else_block]), &[condition]) => {
                self.push("if ").write_operand(func, condition);
                self.push(" goto ")
                    .write_name(func[then_block].name)
                    .push(" else ")
                    .write_name(func[else_block].name)
            }
            (Op::Return, []) => self.push("return"),
            (Op::Return, &[value]) => self.push("return ").write_operand(func, value),
            _ => self.write_tagged_operation(func, op, args),
        }
    }

    fn write_tagged_operation(&mut self, func: &Function, op: Op, args: &[Operand]) -> &mut Self {
        let funcs = &self.module.funcs;
        match (op, args) {
            (Op::TagArray(brand), &[array]) => self
                .push("tag(")
                .write_operand(func, array)
                .push(", ")
                .write_string(brand)
                .push(")"),
            (Op::Is(pattern), &[value]) => {
                self.write_operand(func, value).push(" is ").write_pattern(pattern)
            }
            (Op::Record(shape), _) => {
                self.write_record(shape, args, |printer, arg| printer.write_operand(func, arg))
            }
            (Op::Field(field), &[record]) => self
                .push("field(")
                .write_operand(func, record)
                .push(", ")
                .write_field(field)
                .push(")"),
            (Op::With(field), &[record, value]) => {
                self.push("with(").write_operand(func, record).push(", ");
                self.write_field(field).push(": ").write_operand(func, value).push(")")
            }
            (Op::Closure(callee), _) => {
                self.push("closure @").write_name(funcs[callee].name).write_operands(func, args)
            }
            (Op::TailCall(callee), _) => {
                self.push("tail @").write_name(funcs[callee].name).write_operands(func, args)
            }
            _ => self.push(op.name()).write_operands(func, args),
        }
    }

    fn write_compound_pattern(&mut self, compound: &CompoundPattern) -> &mut Self {
        let name = match compound {
            CompoundPattern::Record(shape, parts) => {
                return self.write_record(*shape, parts, Self::write_pattern);
            }
            CompoundPattern::Union(_) => "or",
            CompoundPattern::Intersection(_) => "and",
            CompoundPattern::Not(_) => "not",
        };
        self.push(name).write_list(compound.parts(), Self::write_pattern)
    }

    /// Writes a reference to a pattern.
    pub fn write_pattern(&mut self, pattern: Pattern) -> &mut Self {
        let patterns = &self.module.symbols.patterns;
        match pattern {
            Pattern::Array(brand) => self.push("array(").write_string(brand).push(")"),
            Pattern::Named(id) => self.push("@").write_name(patterns[id].name),
            _ => {
                let entry = Pattern::KEYWORDS.into_iter().find(|&(other, _)| other == pattern);
                self.push(entry.expect("every other pattern is a keyword").1)
            }
        }
    }

    fn write_record<T: Copy>(
        &mut self,
        shape: Shape,
        items: &[T],
        write: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let fields: Vec<_> = self.module.symbols.fields(shape).iter().zip(items).collect();
        self.push("record").write_list(&fields, |printer, (&field, &item)| {
            write(printer.write_field(field).push(": "), item)
        })
    }

    fn write_field(&mut self, field: Symbol) -> &mut Self {
        let text = self.module.symbols.text(field);
        if is_bare_name(text) { self.push(text) } else { self.write_quoted('`', text) }
    }

    fn write_string(&mut self, text: Symbol) -> &mut Self {
        self.write_quoted('"', self.module.symbols.text(text))
    }

    /// Writes a variable or constant.
    pub fn write_operand(&mut self, func: &Function, operand: Operand) -> &mut Self {
        match operand {
            Operand::Var(var) => self.write_name(func[var].name),
            Operand::Const(id) => self.write_constant(&func[id]),
        }
    }

    /// Writes a constant.
    pub fn write_constant(&mut self, value: &Const) -> &mut Self {
        match value {
            Const::Int(big) => match value.as_i64() {
                Some(small) => self.push(itoa::Buffer::new().format(small)),
                None => self.write_display(big),
            },
            Const::I64(value) => self.push(itoa::Buffer::new().format(*value)).push("L"),
            Const::F64(bits) => self.write_display(format_args!("{:?}", f64::from_bits(*bits))),
            Const::Bool(value) => self.write_display(value),
            Const::Char(value) => self.write_quoted('\'', value.encode_utf8(&mut [0; 4])),
            Const::Text(text) => self.write_string(*text),
            Const::Null(Type::Any) => self.push("null"),
            Const::Null(ty) => self.push("null<").write_display(ty).push(">"),
        }
    }

    /// Writes a name, in backquotes if it is not a valid identifier.
    pub fn write_name(&mut self, name: Name) -> &mut Self {
        let symbols = &self.module.symbols;
        if !(name.is_temporary() && name.number > 0 || is_bare_name(symbols.text(name.stem))) {
            return self.write_quoted('`', &symbols.format_name(name));
        }
        symbols.write_name(name, &mut self.out);
        self
    }

    fn write_quoted(&mut self, quote: char, text: &str) -> &mut Self {
        self.out.push(quote);
        for c in text.chars() {
            match c {
                '\n' => self.push("\\n"),
                '\t' => self.push("\\t"),
                _ if c == quote || c == '\\' => self.push("\\").write_display(c),
                _ if c.is_control() => self.write_display(c.escape_unicode()),
                _ => self.write_display(c),
            };
        }
        self.write_display(quote)
    }

    fn write_declaration(&mut self, func: &Function, var: Var) -> &mut Self {
        self.write_name(func[var].name).push(": ").write_display(func[var].ty)
    }

    fn write_element(&mut self, func: &Function, array: Operand, index: Operand) -> &mut Self {
        self.write_operand(func, array).push("[").write_operand(func, index).push("]")
    }

    fn write_params(&mut self, func: &Function, params: &[Var]) -> &mut Self {
        self.write_list(params, |printer, var| printer.write_declaration(func, var))
    }

    fn write_operands(&mut self, func: &Function, args: &[Operand]) -> &mut Self {
        self.write_list(args, |printer, arg| printer.write_operand(func, arg))
    }

    fn write_list<T: Copy>(
        &mut self,
        items: &[T],
        write: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.push("(");
        for (index, &item) in items.iter().enumerate() {
            write(self.push(if index == 0 { "" } else { ", " }), item);
        }
        self.push(")")
    }
}

/// Returns the variables that are used but never defined, and so need a `var` declaration.
fn find_undefined_vars(func: &Function) -> Vec<Var> {
    let mut is_declared = SecondaryMap::<Var, bool>::new();
    is_declared.resize(func.var_count());
    let mut declare = |var: Var| !std::mem::replace(&mut is_declared[var], true);
    for &param in &func.params {
        declare(param);
    }
    for &block in &func.layout {
        for &param in &func[block].params {
            declare(param);
        }
        for dest in func[block].insts.iter().filter_map(|&inst| func[inst].dest) {
            declare(dest);
        }
    }
    let mut undefined_vars = Vec::new();
    func.insts()
        .for_each(|inst| undefined_vars.extend(func[inst].uses().filter(|&var| declare(var))));
    undefined_vars
}
