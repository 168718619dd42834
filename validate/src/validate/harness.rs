//! Makes one function of a library runnable, by adding a `main` that calls it.
//!
//! ```text
//! fun @main(a_0, a_1, n, g):   @g = g; %1 = array(a_0, a_1); %2 = @f(%1, n); print(%2, %1, @g)
//! ```

use imp_frontend::imp::LIBRARY_INITIALISER;
use imp_ir::{Builder, Const, FuncId, Function, Global, Module, Op, Operand, Span, Type};
use rustc_hash::FxHashSet;

/// The length of an array within an array, at most. Deeper arrays have at most one element.
const MAX_INNER_ARRAY_LENGTH: usize = 2;

/// A call of one library function, on arguments that are the inputs of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Harness {
    /// The name of the function.
    pub function: String,
    /// The length of each array argument. With 0, each tagged argument is `null`, and otherwise an
    /// integer.
    pub array_length: usize,
    /// The index of an array parameter that has one more element, if there is one.
    pub longer_param: Option<usize>,
    /// The globals that are printed after the call. Those of a scalar type are also inputs.
    pub globals: Vec<String>,
}

/// Returns the function of `module` that is called `name`.
pub(super) fn find_function(module: &Module, name: &str) -> Option<FuncId> {
    module.funcs.keys().find(|&id| module.symbols.format_name(module.funcs[id].name) == name)
}

/// Whether a harness can generate and print values of type `ty`.
pub(super) fn is_supported_type(ty: Type) -> bool {
    match ty {
        Type::Ptr(_) | Type::Text => false,
        _ => ty.element().is_none_or(is_supported_type),
    }
}

impl Harness {
    /// Returns the functions of `library` that the call needs, and the `main` that makes it.
    pub fn link(&self, library: &Module) -> Module {
        let callee = find_function(library, &self.function).expect("the library has the function");
        let initialiser = find_function(library, LIBRARY_INITIALISER)
            .filter(|&id| id != callee && library.funcs[id].params.is_empty());
        let mut module = library.clone();
        let [main, entry] = ["main", "entry"].map(|name| module.symbols.intern_name(name));
        let mut builder = Builder::new(Function::new(main, Span::NONE), entry);
        if let Some(initialiser) = initialiser {
            builder.emit_effect(Op::Call(initialiser), &[]);
        }
        let function = &library.funcs[callee];
        let mut args = Vec::new();
        for (index, &param) in function.params.iter().enumerate() {
            let array_length = self.array_length + usize::from(self.longer_param == Some(index));
            let harness = Harness { array_length, ..self.clone() };
            let name = module.symbols.text(function[param].name.stem).to_owned();
            args.push(harness.emit_argument(
                &mut module,
                &mut builder,
                &name,
                function[param].ty,
                0,
            ));
        }
        let globals = self.find_globals(library);
        for &global in &globals {
            let (name, ty) = (library.globals[global].name, library.globals[global].ty);
            if ty != Type::Any && ty.element().is_none() {
                let name = library.symbols.text(name.stem);
                let value = self.emit_argument(&mut module, &mut builder, name, ty, 0);
                builder.emit_effect(Op::SetGlobal(global), &[value]);
            }
        }

        let mut results = Vec::new();
        match function.return_type {
            Some(ty) => results.push(builder.emit_value(Op::Call(callee), ty, &args)),
            None => _ = builder.emit_effect(Op::Call(callee), &args),
        }
        results.extend(args.iter().filter(|&&arg| builder.func.type_of(arg).element().is_some()));
        for global in globals {
            results.push(builder.emit_value(
                Op::GetGlobal(global),
                library.globals[global].ty,
                &[],
            ));
        }
        builder.emit_effect(Op::Print, &results);
        builder.emit_effect(Op::Return, &[]);
        let main = module.funcs.push(builder.finish());
        let reachable = collect_reachable_functions(&module, main);
        module.retain_funcs(|id| reachable.contains(&id));
        module
    }

    fn find_globals(&self, library: &Module) -> Vec<Global> {
        let find = |name: &String| {
            let mut globals = library.globals.iter();
            globals.find(|(_, data)| library.symbols.format_name(data.name) == *name)
        };
        self.globals.iter().filter_map(find).map(|(global, _)| global).collect()
    }

    /// Emits a value of type `ty`, nested in `depth` arrays, from inputs whose names start with
    /// `name`.
    fn emit_argument(
        &self,
        module: &mut Module,
        builder: &mut Builder,
        name: &str,
        ty: Type,
        depth: usize,
    ) -> Operand {
        if let Some(element) = ty.element() {
            let max_length = [self.array_length, MAX_INNER_ARRAY_LENGTH].get(depth).copied();
            let emit_element = |index| {
                self.emit_argument(module, builder, &format!("{name}_{index}"), element, depth + 1)
            };
            let length = self.array_length.min(max_length.unwrap_or(1));
            let elements: Vec<_> = (0..length).map(emit_element).collect();
            return builder.emit_value(Op::ArrayOf, ty, &elements);
        }
        match ty {
            Type::Any if self.array_length == 0 => builder.constant(Const::NULL),
            Type::Any => {
                let integer = self.emit_argument(module, builder, name, Type::Int, depth);
                builder.emit_value(Op::Tag, Type::Any, &[integer])
            }
            _ => {
                let input = builder.func.add_fresh_var(module.symbols.intern_name(name), ty);
                builder.func.params.push(input);
                input.into()
            }
        }
    }
}

/// Returns `root` and the functions that it refers to, directly or indirectly.
pub(super) fn collect_reachable_functions(module: &Module, root: FuncId) -> FxHashSet<FuncId> {
    let mut reachable = FxHashSet::default();
    let mut worklist = vec![root];
    while let Some(id) = worklist.pop() {
        if reachable.insert(id) {
            let func = &module.funcs[id];
            worklist.extend(func.insts().filter_map(|inst| func[inst].op.callee()));
        }
    }
    reachable
}
