//! A whole program.

use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::{FuncId, Function, Global, Name, Op, Origin, Symbols, Type};

/// A global variable. Its initial value is [`Const::zero`](crate::Const::zero).
#[derive(Clone, Copy, Debug)]
pub struct GlobalData {
    /// The name, unique among globals.
    pub name: Name,
    /// The type.
    pub ty: Type,
}

/// Functions, globals and their symbol table. `Display` prints the text form.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The functions, with unique names.
    pub funcs: PrimaryMap<FuncId, Function>,
    /// The globals.
    pub globals: PrimaryMap<Global, GlobalData>,
    /// Names, string literals, shapes and patterns.
    pub symbols: Symbols,
    /// The source, if the front end had to desugar it. The text form omits this.
    pub origin: Option<Arc<Origin>>,
}

impl Module {
    /// The function called `main`, where execution starts. Its parameters are the program's inputs.
    pub fn main(&self) -> Option<FuncId> {
        let is_main = |name: Name| name.number == 0 && self.symbols.text(name.stem) == "main";
        self.funcs.iter().find(|(_, func)| is_main(func.name)).map(|(id, _)| id)
    }

    /// The number of instructions, excluding fallthroughs. For desugared code on which no pass has
    /// run, this is the number in the source.
    pub fn size(&self) -> usize {
        let source_size = self.origin.as_ref().and_then(|origin| origin.inst_count);
        source_size.unwrap_or_else(|| self.funcs.values().map(Function::size).sum())
    }

    /// Makes every instruction count, in [`Module::size`] and at run time, except fallthroughs.
    pub fn make_explicit(&mut self) {
        self.funcs.values_mut().for_each(Function::make_explicit);
        if let Some(origin) = &mut self.origin {
            Arc::make_mut(origin).inst_count = None;
        }
    }

    /// Whether the module contains `float2bits`, the only operation that distinguishes NaNs.
    pub fn observes_float_bits(&self) -> bool {
        self.funcs.values().any(|func| func.insts().any(|inst| func[inst].op == Op::FloatToBits))
    }

    /// Removes the functions for which `keep` returns `false`, and renumbers the others. No kept
    /// function may refer to a removed one.
    pub fn retain_funcs(&mut self, mut keep: impl FnMut(FuncId) -> bool) {
        let mut new_id = SecondaryMap::<FuncId, PackedOption<FuncId>>::new();
        for (id, func) in std::mem::take(&mut self.funcs) {
            if keep(id) {
                new_id[id] = self.funcs.push(func).into();
            }
        }
        for func in self.funcs.values_mut() {
            func.edit_insts(|data| {
                if let Some(callee) = data.op.callee_mut() {
                    *callee = new_id[*callee].expect("a kept function refers to a removed one");
                }
            });
        }
    }
}
