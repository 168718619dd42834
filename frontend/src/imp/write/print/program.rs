//! Prints the types, the globals, the functions and the top-level statements, in that order.

use cranelift_entity::EntitySet;
use imp_ir::{FuncId, Function, Global, Op, Type};

use super::printer::{Printer, Program};
use crate::imp::write::normalise::is_library_initialiser;
use crate::imp::write::results::is_output;
use crate::imp::write::tree::{Expr, Stmt};
use crate::imp::write::typing::{DeclaredType, Site, Slot};

/// The text of a program, which the reader has not checked.
pub(in crate::imp::write) struct Draft {
    /// The declarations of types and globals, and the functions.
    pub definitions: String,
    pub top_level: String,
    /// Each instruction, after its offset in the concatenation of the two texts.
    pub sites: Vec<(usize, Site)>,
}

pub(in crate::imp::write) fn print_program(program: &Program) -> Draft {
    let module = program.module;
    let main = module.main();
    let is_initialiser = |func: &Function| {
        main.is_none()
            && func.return_type.is_none()
            && is_library_initialiser(func, &module.symbols)
    };
    let initialiser = module.funcs.keys().find(|&id| is_initialiser(&module.funcs[id]));
    let initial_values = initialiser.and_then(|id| list_initial_values(&program.bodies[id].stmts));

    let mut printer = Printer::new(program);
    printer.func = initialiser.unwrap_or(printer.func);
    printer.write_globals(initial_values.as_deref().unwrap_or_default());
    for id in module.funcs.keys().filter(|&id| Some(id) != main && Some(id) != initialiser) {
        printer.write_function(id, &program.names.funcs[id]);
    }
    if let (Some(id), None) = (initialiser, initial_values) {
        printer.write_initialiser_function(id);
    }
    let top_level_offset = printer.text.len();
    main.into_iter().for_each(|main| printer.write_top_level(main));

    let top_level = printer.text.split_off(top_level_offset);
    let mut declarations = printer.types.format_declarations();
    if !declarations.is_empty() {
        declarations.push('\n');
    }
    printer.sites.iter_mut().for_each(|(offset, _)| *offset += declarations.len());
    Draft { definitions: declarations + &printer.text, top_level, sites: printer.sites }
}

/// Returns the globals that `stmts` assign, with their values, if they do nothing else.
fn list_initial_values(stmts: &[Stmt]) -> Option<Vec<(Global, &Expr)>> {
    let values = stmts.iter().map(|stmt| match stmt {
        Stmt::Assign(target, value) => match target.op()? {
            Op::GetGlobal(global) => Some((global, value)),
            _ => None,
        },
        _ => None,
    });
    values.collect::<Option<Vec<_>>>().filter(|values| !values.is_empty())
}

impl Printer<'_> {
    /// Formats `name` with the type of `slot`, which is omitted if it is `int`.
    fn format_declarator(&mut self, slot: Slot, ty: Type, name: &str) -> String {
        match self.program.types.get_type(slot, ty) {
            DeclaredType::Plain(Type::Int) => name.to_owned(),
            ty => format!("{} {name}", self.types.format_type(ty)),
        }
    }

    /// Prints the declaration of each global, and `initial_values` as initialisers.
    fn write_globals(&mut self, initial_values: &[(Global, &Expr)]) {
        let Program { module, names, types, .. } = *self.program;
        let mut is_initialised = EntitySet::new();
        is_initialised.extend(initial_values.iter().map(|&(global, _)| global));
        let others = module
            .globals
            .keys()
            .filter(|&it| names.globals[it].is_some() && !is_initialised.contains(it));
        let initialised = initial_values.iter().map(|&(global, value)| (global, Some(value)));
        let has_main = module.main().is_some();
        for (global, value) in others.map(|global| (global, None)).chain(initialised) {
            let (slot, ty) = (Slot::Global(global), module.globals[global].ty);
            let declarator = self.format_declarator(slot, ty, names.get_global_name(global));
            self.text.extend(["global ", &declarator]);
            if let Some(value) = value {
                self.write(" := ");
                self.write_expr(value);
            } else if has_main && ty == Type::Any && types.may_contain_integer(slot) {
                self.write(" := null");
            }
            self.write("\n");
        }
        if !self.text.is_empty() {
            self.write("\n");
        }
    }

    fn write_function(&mut self, id: FuncId, name: &str) {
        let Program { module, names, types, bodies, .. } = *self.program;
        let func = &module.funcs[id];
        self.func = id;
        let params = func.params.iter().map(|&param| {
            self.format_declarator(Slot::Var(id, param), func[param].ty, &names.vars[id][param])
        });
        let params = params.collect::<Vec<_>>().join(", ");
        self.write(&format!("fun {name}({params})"));
        if let Some(ty) = func.return_type.filter(|&ty| ty != Type::Int) {
            let ty = self.types.format_type(types.get_type(Slot::Result(id), ty));
            self.text.extend([" -> ", &ty]);
        }
        self.write_body(" {", &bodies[id].stmts, "}\n\n");
    }

    /// Prints the initialiser `id` of a library as a function, and a global that calls it.
    fn write_initialiser_function(&mut self, id: FuncId) {
        let names = self.program.names;
        let mut namespace = names.variable_namespace.create_child();
        names.funcs.values().for_each(|name| namespace.reserve(name));
        let [function, global] =
            ["initialise", "initialised"].map(|it| namespace.allocate_name(it));
        self.write_function(id, &function);
        self.write(&format!("global {global} := {function}()\n"));
    }

    fn write_top_level(&mut self, main: FuncId) {
        let Program { module, bodies, has_results, .. } = *self.program;
        (self.func, self.returns_by_halt) = (main, has_results);
        self.write_sequence(&bodies[main].stmts);
        let contains = |func: &Function, predicate: fn(Op) -> bool| {
            func.insts().any(|inst| predicate(func[inst].op))
        };
        let has_output = module.funcs.values().any(|func| contains(func, is_output));
        let can_terminate = contains(&module.funcs[main], |op| op == Op::Return)
            || module.funcs.values().any(|func| contains(func, |op| op == Op::Halt));
        if !has_results && !has_output && can_terminate {
            self.write("print \"\"  // Without a `print`, the variables would be printed.\n");
        }
    }
}
