//! Checks that the output of an external pass is in the required form.
//!
//! A Bril function is in SSA form if it assigns each variable at most once, where a parameter counts
//! as assigned. It is in non-SSA form if it has no phi. Both are properties of the names and opcodes
//! that the pass printed, which lowering does not keep, so they are checked on the JSON.

use imp_frontend::bril::{NamingMode, opcode_has_result};
use imp_ir::{Form, Module};
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::finding::PassFailure;
use crate::format::Format;
use crate::language::Language;

/// The opcodes that implement phis.
const PHI_OPCODES: &[&str] = &["set", "get", "phi"];

#[derive(Deserialize)]
struct JsonProgram {
    functions: Vec<JsonFunction>,
}

#[derive(Deserialize)]
struct JsonFunction {
    name: String,
    args: Option<Vec<JsonParameter>>,
    instrs: Option<Vec<JsonItem>>,
}

#[derive(Deserialize)]
struct JsonParameter {
    name: String,
}

/// An instruction or a label.
#[derive(Deserialize)]
struct JsonItem {
    op: Option<String>,
    dest: Option<String>,
}

/// Checks that `module`, which was lowered from `text` in `language`, is in the `required` form.
pub(super) fn check_form(
    required: Form,
    module: &Module,
    text: &str,
    language: Language,
) -> Result<(), PassFailure> {
    let violation = match language {
        Language::Json => find_json_violation(required, text)?,
        Language::Bril => {
            let json = Format::Json.write(module, NamingMode::Original);
            find_json_violation(required, &json.map_err(|it| PassFailure::ill_formed(it.message))?)?
        }
        _ => module.funcs.values().find(|func| func.form != required).map(|func| {
            let name = module.symbols.format_name(func.name);
            let verb = if required == Form::Ssa { "is not" } else { "is" };
            format!("`@{name}` {verb} marked `ssa`")
        }),
    };
    violation.map_or(Ok(()), |reason| Err(PassFailure::WrongForm { required, reason }))
}

fn find_json_violation(required: Form, json: &str) -> Result<Option<String>, PassFailure> {
    let program: JsonProgram =
        serde_json::from_str(json).map_err(|error| PassFailure::ill_formed(error.to_string()))?;
    Ok(program.functions.iter().find_map(|function| match required {
        Form::Ssa => find_reassignment(function),
        Form::NonSsa => find_phi(function),
    }))
}

fn find_reassignment(function: &JsonFunction) -> Option<String> {
    let params: FxHashSet<&str> = function.args.iter().flatten().map(|it| &*it.name).collect();
    let mut assigned = params.clone();
    let has_result = |item: &&JsonItem| item.op.as_deref().is_some_and(opcode_has_result);
    let items = function.instrs.iter().flatten().filter(has_result);
    let mut dests = items.filter_map(|item| item.dest.as_deref());
    let dest = dests.find(|dest| !assigned.insert(dest))?;
    Some(if params.contains(dest) {
        format!("`@{}` assigns its parameter `{dest}`", function.name)
    } else {
        format!("`@{}` assigns `{dest}` more than once", function.name)
    })
}

fn find_phi(function: &JsonFunction) -> Option<String> {
    let mut opcodes = function.instrs.iter().flatten().filter_map(|item| item.op.as_deref());
    let opcode = opcodes.find(|opcode| PHI_OPCODES.contains(opcode))?;
    Some(format!("`@{}` has a `{opcode}` instruction", function.name))
}
