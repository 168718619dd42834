//! Tests of the solver and its analyses, on functions in the text form.

mod intervals;
mod paths;
mod textbook;

use imp_ir::{Block, Cfg, Function, Module, Var};

/// The `main` function of a parsed module, with its CFG.
struct Fixture {
    module: Module,
    func: Function,
    cfg: Cfg,
}

impl Fixture {
    /// Parses `text`, in which a semicolon ends a line.
    fn new(text: &str) -> Fixture {
        Fixture::from_module(imp_ir::text::parse(&text.replace(';', "\n")).unwrap())
    }

    fn from_module(module: Module) -> Fixture {
        let func = module.funcs[module.main().unwrap()].clone();
        Fixture { cfg: Cfg::new(&func), module, func }
    }

    fn block(&self, name: &str) -> Block {
        let is_named =
            |&&block: &&Block| self.module.symbols.format_name(self.func[block].name) == name;
        *self.func.layout.iter().find(is_named).unwrap()
    }

    fn var(&self, name: &str) -> Var {
        self.func
            .vars()
            .find(|&var| self.module.symbols.format_name(self.func[var].name) == name)
            .unwrap()
    }
}
