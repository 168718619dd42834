//! Translates, names and prints a whole program.

use cranelift_entity::PrimaryMap;
use imp_ir::{Diagnostic, Module};

use super::expressions::FunctionTypes;
use super::function::FunctionTranslator;
use super::names::Names;
use super::print::{Draft, Program, print_program};
use super::results::ResultVariable;
use super::typing::TypeTable;

/// The stem of the variables that stand for jumps.
const FLAG_STEM: &str = "skipping";

pub(super) struct DraftWriter<'a> {
    pub types: &'a TypeTable,
    /// The result variables, if the program prints them.
    pub results: Option<&'a [ResultVariable]>,
    /// Whether to keep all variables separate, and to rename those that are keywords.
    pub is_conservative: bool,
}

impl DraftWriter<'_> {
    pub fn write_draft(&self, mut module: Module) -> Result<Draft, Diagnostic> {
        let main = module.main();
        let flag_name = module.symbols.intern_name(FLAG_STEM);
        let mut bodies = PrimaryMap::new();
        for (id, func) in &mut module.funcs {
            let translator = FunctionTranslator {
                symbols: &module.symbols,
                types: FunctionTypes { table: self.types, id },
                results: self.results.filter(|_| Some(id) == main),
                flag_name,
                merges_vars: !self.is_conservative,
            };
            // Translation merges blocks without moving their instructions.
            let layout = func.layout.clone();
            bodies.push(translator.translate_function(func)?);
            func.layout = layout;
        }
        let names = Names::new(&module, &bodies, self.results, self.is_conservative)?;
        Ok(print_program(&Program {
            module: &module,
            bodies: &bodies,
            names: &names,
            types: self.types,
            has_results: self.results.is_some(),
        }))
    }
}
