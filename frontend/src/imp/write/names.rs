//! Names the functions, globals and variables. The inputs and the results keep their names exactly,
//! since those are observable. No variable shadows a global.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use imp_ir::{Diagnostic, FuncId, Function, Global, Module, Name, Op, Symbols, Type, Var};

use super::function::FunctionBody;
use super::namespace::{Namespace, is_variable_name};
use super::normalise::diagnose_inexpressible;
use super::results::{ResultVariable, find_used_globals};

pub(super) struct Names {
    pub funcs: SecondaryMap<FuncId, String>,
    /// The globals that are written, with their names.
    pub globals: SecondaryMap<Global, Option<String>>,
    pub vars: SecondaryMap<FuncId, SecondaryMap<Var, String>>,
    /// The names of all variables, which a type must not have.
    pub variable_namespace: Namespace<'static>,
}

impl Names {
    /// Names the items of `module`, whose functions have been translated to `bodies`.
    pub fn new(
        module: &Module,
        bodies: &PrimaryMap<FuncId, FunctionBody>,
        results: Option<&[ResultVariable]>,
        avoids_keywords: bool,
    ) -> Result<Names, Diagnostic> {
        let main = module.main();
        let fixed_names = match main {
            Some(main) => list_fixed_names(&module.funcs[main], results, &module.symbols)?,
            None => Vec::new(),
        };
        let mut namespace = Namespace::new(avoids_keywords);
        if module.funcs.values().any(has_tagged_operands) {
            namespace.reserve("null");
        }
        let mut global_namespace = namespace.create_child();
        fixed_names.iter().for_each(|(_, name)| global_namespace.reserve(name));
        let used_globals = find_used_globals(module);
        let mut globals = SecondaryMap::<Global, Option<String>>::new();
        for global in
            module.globals.keys().filter(|&it| main.is_none() || used_globals.contains(it))
        {
            let stem = module.symbols.text(module.globals[global].name.stem);
            globals[global] = Some(match results {
                Some(_) => stem.to_owned(),
                None => global_namespace.allocate_name(stem),
            });
        }
        globals.values().flatten().for_each(|name| namespace.reserve(name));

        let mut vars = SecondaryMap::new();
        for (id, func) in &module.funcs {
            let fixed_names = if Some(id) == main { &fixed_names[..] } else { &[] };
            vars[id] = name_variables(
                func,
                &bodies[id],
                fixed_names,
                namespace.create_child(),
                &module.symbols,
            );
        }
        vars.values().flat_map(SecondaryMap::values).for_each(|name| namespace.reserve(name));
        let funcs = name_functions(module, Namespace::new(avoids_keywords));
        Ok(Names { funcs, globals, vars, variable_namespace: namespace })
    }

    pub fn get_global_name(&self, global: Global) -> &str {
        self.globals[global].as_ref().expect("a global that is used has a name")
    }
}

fn has_tagged_operands(func: &Function) -> bool {
    func.vars().any(|var| func[var].ty == Type::Any)
        || func.insts().flat_map(|inst| &func[inst].args).any(|&arg| func.type_of(arg) == Type::Any)
}

/// Returns the inputs and the result variables of `main`, with their names.
fn list_fixed_names(
    main: &Function,
    results: Option<&[ResultVariable]>,
    symbols: &Symbols,
) -> Result<Vec<(Var, String)>, Diagnostic> {
    let mut names = Vec::new();
    for result in results.unwrap_or_default() {
        if let &ResultVariable::Local(var) = result {
            names.push((var, symbols.text(main[var].name.stem).to_owned()));
        }
    }
    for &input in &main.params {
        let name = symbols.format_name(main[input].name);
        if !is_variable_name(&name) {
            let cause = format!("the name of the input `{name}` is not an IMP identifier");
            return Err(diagnose_inexpressible(main.span, cause));
        }
        names.push((input, name));
    }
    Ok(names)
}

/// Names the functions, so that none shadows a built-in that the program uses.
fn name_functions(module: &Module, mut namespace: Namespace) -> SecondaryMap<FuncId, String> {
    namespace.reserve("main");
    for op in module.funcs.values().flat_map(|func| func.insts().map(|inst| func[inst].op)) {
        match op {
            Op::NewArray => namespace.reserve("array"),
            Op::Length | Op::Read | Op::Nondet => namespace.reserve(op.name()),
            _ => {}
        }
    }
    let names: Vec<Name> = module.funcs.values().map(|func| func.name).collect();
    module.funcs.keys().zip(namespace.allocate_names(&names, &module.symbols)).collect()
}

fn name_variables(
    func: &Function,
    body: &FunctionBody,
    fixed_names: &[(Var, String)],
    mut namespace: Namespace,
    symbols: &Symbols,
) -> SecondaryMap<Var, String> {
    let mut names = SecondaryMap::<Var, String>::new();
    let mut is_listed = EntitySet::new();
    for (var, name) in fixed_names {
        namespace.reserve(name);
        names[*var] = name.clone();
        is_listed.insert(*var);
    }
    let vars = func.params.iter().chain(&body.vars).copied();
    let vars: Vec<Var> = vars.filter(|&var| is_listed.insert(var)).collect();
    let ir_names: Vec<Name> = vars.iter().map(|&var| func[var].name).collect();
    for (var, name) in vars.into_iter().zip(namespace.allocate_names(&ir_names, symbols)) {
        names[var] = name;
    }
    names
}
