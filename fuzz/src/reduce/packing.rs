//! Packs several Bril programs into one, so that an external command starts once for all of them.
//!
//! The functions of the program at index 3 get the prefix `p3_`. Names within functions are
//! unchanged, so an intraprocedural pass transforms each program as it would on its own.

use std::fmt::Write;

use imp_frontend::bril::{NamingMode, read_text};
use imp_interp::{Input, list_main_parameters};
use imp_ir::{FuncId, Module, Type};
use imp_validate::Format;
use rustc_hash::FxHashMap;

use super::TestCase;

/// The number that [`pack_for_interpreter`] prints between the outputs of two programs.
const OUTPUT_SEPARATOR: &str = "918273645";

fn format_packed_name(index: usize, name: &str) -> String {
    format!("p{index}_{name}")
}

/// Returns the text of the functions of all `programs`, renamed.
fn write_renamed_functions(programs: &[&TestCase]) -> Option<String> {
    let mut text = String::new();
    for (index, program) in programs.iter().enumerate() {
        let mut module = program.module.clone();
        for func in module.funcs.values_mut() {
            let name = format_packed_name(index, &module.symbols.format_name(func.name));
            func.name = module.symbols.intern_name(&name);
        }
        text += &Format::Bril.write(&module, NamingMode::Original).ok()?;
    }
    Some(text)
}

/// Returns a program that has the functions of all `programs`, and a `main` that does nothing.
pub(super) fn pack_for_pass(programs: &[&TestCase]) -> Option<Module> {
    read_text(&(write_renamed_functions(programs)? + "@main { ret; }")).ok()
}

/// Returns the program at `index` of `packed`, which a pass made from a result of [`pack_for_pass`].
/// Returns `None` if the pass has removed its entry function.
pub(super) fn extract_program(packed: &Module, index: usize) -> Option<Module> {
    let mut symbols = packed.symbols.clone();
    let entry_name = symbols.intern_name(&format_packed_name(index, "main"));
    let (entry, _) = packed.funcs.iter().find(|(_, func)| func.name == entry_name)?;
    let mut module = Module { globals: packed.globals.clone(), symbols, ..Module::default() };
    let mut new_ids: FxHashMap<FuncId, FuncId> = FxHashMap::default();
    let mut worklist = vec![entry];
    while let Some(old_id) = worklist.pop() {
        new_ids.entry(old_id).or_insert_with(|| {
            let func = &packed.funcs[old_id];
            worklist.extend(func.insts().filter_map(|inst| func[inst].op.callee()));
            module.funcs.push(func.clone())
        });
    }
    for func in module.funcs.values_mut() {
        func.edit_insts(|data| {
            if let Some(callee) = data.op.callee_mut() {
                *callee = new_ids[callee];
            }
        });
    }
    module.funcs[new_ids[&entry]].name = module.symbols.intern_name("main");
    Some(module)
}

/// Returns a program that runs each of `programs` in turn, and its input, which has all their
/// arguments. [`split_output`] separates their outputs.
pub(super) fn pack_for_interpreter(programs: &[&TestCase]) -> Option<(Module, Input)> {
    let mut input = Input::default();
    let mut params = Vec::new();
    let mut body = format!("separator: int = const {OUTPUT_SEPARATOR};");
    for (index, program) in programs.iter().enumerate() {
        write!(body, "call @{}", format_packed_name(index, "main")).ok()?;
        for (_, ty) in list_main_parameters(&program.module)? {
            write!(body, " a{}", params.len()).ok()?;
            params.push(format!("a{}: {}", params.len(), format_scalar_type(ty)?));
        }
        body += "; print separator;";
        input.args.extend_from_slice(&program.input.args);
    }
    let main = format!("@main({}) {{ {body} }}", params.join(", "));
    Some((read_text(&(write_renamed_functions(programs)? + &main)).ok()?, input))
}

fn format_scalar_type(ty: Type) -> Option<&'static str> {
    match ty {
        Type::I64 => Some("int"),
        Type::F64 => Some("float"),
        Type::Bool => Some("bool"),
        Type::Char => Some("char"),
        _ => None,
    }
}

/// Returns the output of each program that ended, given that of [`pack_for_interpreter`]'s result.
pub(super) fn split_output(output: &[u8]) -> Vec<Vec<u8>> {
    let mut outputs = vec![Vec::new()];
    for line in output.split_inclusive(|&byte| byte == b'\n') {
        if line.trim_ascii() == OUTPUT_SEPARATOR.as_bytes() {
            outputs.push(Vec::new());
        } else if let Some(current) = outputs.last_mut() {
            current.extend(line);
        }
    }
    outputs.pop();
    outputs
}
