//! The state of printing.

use cranelift_entity::{EntityRef, PrimaryMap};
use imp_ir::{Block, FuncId, Module};
use rustc_hash::FxHashMap;

use crate::imp::write::function::FunctionBody;
use crate::imp::write::names::Names;
use crate::imp::write::typing::{Site, TypeFormatter, TypeTable};

/// The depth beyond which lines are not indented further, so that the text is linear in size.
const MAX_INDENT_DEPTH: usize = 40;

/// A program that is ready to print.
pub(in crate::imp::write) struct Program<'a> {
    pub module: &'a Module,
    pub bodies: &'a PrimaryMap<FuncId, FunctionBody>,
    pub names: &'a Names,
    pub types: &'a TypeTable,
    /// Whether it prints its result variables.
    pub has_results: bool,
}

pub(super) struct Printer<'a> {
    pub program: &'a Program<'a>,
    pub text: String,
    /// Each instruction that has been printed, after the offset of its text.
    pub sites: Vec<(usize, Site)>,
    pub types: TypeFormatter<'a>,
    /// The function that is being printed.
    pub func: FuncId,
    /// Whether a `return` is printed as `halt`, which is lowered to one in this function.
    pub returns_by_halt: bool,
    pub depth: usize,
    label_numbers: FxHashMap<(FuncId, Block), usize>,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let namespace = program.names.variable_namespace.create_child();
        Printer {
            program,
            text: String::new(),
            sites: Vec::new(),
            types: TypeFormatter::new(&program.module.symbols, &program.types.store, namespace),
            func: FuncId::new(0),
            returns_by_halt: false,
            depth: 0,
            label_numbers: FxHashMap::default(),
        }
    }

    pub fn write(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn write_indentation(&mut self) {
        self.text.extend(std::iter::repeat_n("  ", self.depth.min(MAX_INDENT_DEPTH)));
    }

    pub fn write_label(&mut self, block: Block) {
        let next_number = self.label_numbers.len() + 1;
        let number = *self.label_numbers.entry((self.func, block)).or_insert(next_number);
        self.write(&format!("L{number}"));
    }
}
