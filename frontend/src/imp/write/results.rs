//! Recognises the code that prints the result variables of a program without a `print`.
//!
//! ```text
//! write("x = ", %1, "\n")
//! write("y = ", 5, "\n")        =>        return %1, 5        which stands for   x, y := %1, 5
//! return
//! ```
//!
//! The written program then has no `print` either. That is possible if every exit of `main` prints
//! the same variables, these include the inputs and the globals, and nothing else prints.

use cranelift_entity::EntitySet;
use imp_ir::{Args, Block, Const, Function, Global, Inst, Module, Name, Op, Operand, Symbols, Var};
use rustc_hash::FxHashMap;

use super::namespace::is_variable_name;
use super::normalise::is_failing_check;

/// A variable that the program prints when it terminates.
#[derive(Clone, Copy)]
pub(super) enum ResultVariable {
    /// An input, or a new variable of `main` that only its exits assign.
    Local(Var),
    Global(Global),
}

/// Returns the globals that some instruction accesses.
pub(super) fn find_used_globals(module: &Module) -> EntitySet<Global> {
    let mut globals = EntitySet::new();
    for func in module.funcs.values() {
        for inst in func.insts() {
            if let Op::GetGlobal(global) | Op::SetGlobal(global) = func[inst].op {
                globals.insert(global);
            }
        }
    }
    globals
}

pub(super) fn is_output(op: Op) -> bool {
    matches!(op, Op::Print | Op::Write)
}

/// Replaces the printing of the result variables with operands of the exits of `main`, and returns
/// the variables. If the output of `module` has another form, returns `None` and changes nothing.
pub(super) fn extract_results(module: &mut Module) -> Option<Vec<ResultVariable>> {
    let main = module.main()?;
    let mut exits = Vec::new();
    let mut names = None;
    for (id, func) in &module.funcs {
        for &block in &func.layout {
            let is_exit = match func[func.terminator(block)].op {
                Op::Halt => !func.body(block).last().is_some_and(|&it| is_failing_check(func, it)),
                op => op == Op::Return && id == main,
            };
            if is_exit && id == main {
                let (exit_names, values) = parse_epilogue(func, block, &module.symbols)?;
                if *names.get_or_insert_with(|| exit_names.clone()) != exit_names {
                    return None;
                }
                exits.push((block, values));
            } else if is_exit || func.body(block).iter().any(|&inst| is_output(func[inst].op)) {
                return None;
            }
        }
    }
    let names: Vec<String> = names?.into_iter().map(str::to_owned).collect();
    let existing = find_existing_variables(module, &names)?;

    let func = &mut module.funcs[main];
    let mut results = Vec::new();
    for (name, &value) in names.iter().zip(&exits[0].1) {
        results.push(existing.get(name).copied().unwrap_or_else(|| {
            let name = Name { stem: module.symbols.intern(name), number: 0 };
            ResultVariable::Local(func.add_fresh_var(name, func.type_of(value)))
        }));
    }
    func.retain_insts(|_, data| !is_output(data.op));
    for (block, values) in exits {
        let exit = func.terminator(block);
        func[exit].replace(Op::Return, &values);
    }
    Some(results)
}

/// Returns the inputs and globals by name, if they are all among the sorted `names`.
fn find_existing_variables(
    module: &Module,
    names: &[String],
) -> Option<FxHashMap<String, ResultVariable>> {
    let func = &module.funcs[module.main()?];
    let used_globals = find_used_globals(module);
    let inputs = func.params.iter().map(|&var| (func[var].name, ResultVariable::Local(var)));
    let globals =
        used_globals.iter().map(|it| (module.globals[it].name, ResultVariable::Global(it)));
    let mut existing = FxHashMap::default();
    for (name, variable) in inputs.chain(globals) {
        let name = module.symbols.format_name(name);
        if names.binary_search(&name).is_err() || existing.insert(name, variable).is_some() {
            return None;
        }
    }
    Some(existing)
}

/// Returns the names and values that `block` prints, if it prints them as result variables are
/// printed, and doing so at its end is equivalent.
fn parse_epilogue<'a>(
    func: &Function,
    block: Block,
    symbols: &'a Symbols,
) -> Option<(Vec<&'a str>, Args)> {
    let (mut names, mut values) = (Vec::new(), Args::new());
    let mut printed_vars = rustc_hash::FxHashSet::default();
    for &inst in func.body(block).iter().skip_while(|&&inst| !is_output(func[inst].op)) {
        if let Some((name, value)) = parse_result_write(func, inst, symbols) {
            names.push(name);
            values.push(value);
            printed_vars.extend(value.var());
        } else if !func.effects(inst).is_removable_if_unused()
            || func[inst].dest.is_some_and(|dest| printed_vars.contains(&dest))
        {
            return None;
        }
    }
    names.is_sorted_by(|a, b| a < b).then_some((names, values))
}

/// Returns `name` and `value`, if `inst` is `write("name = ", value, "\n")`.
fn parse_result_write<'a>(
    func: &Function,
    inst: Inst,
    symbols: &'a Symbols,
) -> Option<(&'a str, Operand)> {
    let get_text = |operand| match func.constant_value(operand) {
        Some(&Const::Text(text)) => Some(symbols.text(text)),
        _ => None,
    };
    let (Op::Write, &[label, value, newline]) = (func[inst].op, &func[inst].args[..]) else {
        return None;
    };
    let name = get_text(label)?.strip_suffix(" = ").filter(|name| is_variable_name(name))?;
    (get_text(newline) == Some("\n") && get_text(value).is_none()).then_some((name, value))
}
