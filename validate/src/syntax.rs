//! The syntax in which dumps, traces, graphs and analysis tables show a program.

use imp_frontend::bril::Listing;
use imp_ir::text::Printer;
use imp_ir::{Block, Const, Function, Inst, Module};

/// A notation for the IR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Syntax {
    /// The text form of the IR
    #[default]
    Ir,
    /// Bril text, where the blocks without a label are b1, b2 and so on
    Bril,
}

impl Syntax {
    /// Returns the text of `module`. In Bril syntax, it need not be a valid Bril program.
    pub fn format_module(self, module: &Module) -> String {
        let format_function = |func| Listing::new(module, func).format_function();
        match self {
            Syntax::Ir => module.to_string(),
            Syntax::Bril => module.funcs.values().map(format_function).collect(),
        }
    }
}

/// Formats the parts of one function in a [`Syntax`].
pub struct FunctionPrinter<'m> {
    module: &'m Module,
    func: &'m Function,
    /// `None` for the IR's own syntax.
    listing: Option<Listing<'m>>,
}

impl<'m> FunctionPrinter<'m> {
    /// Creates a printer for `func`, a function of `module`.
    pub fn new(module: &'m Module, func: &'m Function, syntax: Syntax) -> FunctionPrinter<'m> {
        let listing = (syntax == Syntax::Bril).then(|| Listing::new(module, func));
        FunctionPrinter { module, func, listing }
    }

    /// The syntax.
    pub fn syntax(&self) -> Syntax {
        if self.listing.is_some() { Syntax::Bril } else { Syntax::Ir }
    }

    /// Returns the name of `block`. It is quoted only if it contains a control character.
    pub fn format_block_name(&self, block: Block) -> String {
        if let Some(listing) = &self.listing {
            return listing.block_name(block).to_owned();
        }
        let name = self.func[block].name;
        let text = self.module.symbols.format_name(name);
        if text.contains(char::is_control) {
            return Printer::new(self.module).write_name(name).finish();
        }
        text
    }

    /// Returns the label of `block` with its parameters, without the colon.
    pub fn format_label(&self, block: Block) -> String {
        match &self.listing {
            Some(listing) => listing.format_label(block),
            None => Printer::new(self.module).write_label(self.func, block).finish(),
        }
    }

    /// Returns `inst`, without indentation.
    pub fn format_inst(&self, inst: Inst) -> String {
        match &self.listing {
            Some(listing) => listing.format_inst(inst),
            None => Printer::new(self.module).write_inst(self.func, inst).finish(),
        }
    }

    /// Returns the literal for `value`.
    pub fn format_constant(&self, value: &Const) -> String {
        match &self.listing {
            Some(listing) => listing.format_constant(value),
            None => Printer::new(self.module).write_constant(value).finish(),
        }
    }
}
