//! Reads a draft back, and amends it until the reader accepts it and finds the same inputs.
//!
//! | The reader finds | Amendment |
//! |---|---|
//! | A type error | The guards of the operands on that line, and then more widely |
//! | Too few inputs, or another order | `input x, y` |
//! | Another input, which is read unassigned only on a path that cannot be taken | `x := 0` |

use imp_ir::{Diagnostic, Module, Span};
use rustc_hash::FxHashSet;

use super::draft::DraftWriter;
use super::normalise::diagnose_inexpressible;
use super::print::Draft;
use super::results::ResultVariable;
use super::typing::{Guard, Site, TypeTable, insert_guards};
use crate::imp::{Options, lower};

/// Maximum number of drafts that add guards line by line. The reader reports a limited number of
/// errors at a time, so a large program would take many.
const MAX_LOCAL_AMENDMENTS: usize = 8;

/// The guards that are inserted whether or not an error points to them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    NoGuards,
    /// Those that the classes of their operands do not show to be unnecessary.
    LikelyGuards,
    AllGuards,
    /// All of them, and the draft is [conservative](DraftWriter::is_conservative).
    Conservative,
}

/// Returns the text of the normalised `module`.
pub(super) fn write_accepted_text(
    module: &Module,
    types: &TypeTable,
    results: Option<&[ResultVariable]>,
) -> Result<String, Diagnostic> {
    let mut level = Level::NoGuards;
    let mut guarded_sites = FxHashSet::default();
    for draft_count in 1.. {
        let is_enabled = |guard: &&Guard| {
            let min_level =
                if guard.may_be_needed { Level::LikelyGuards } else { Level::AllGuards };
            level >= min_level || (guard.may_be_needed && guarded_sites.contains(&guard.site))
        };
        let mut guarded = module.clone();
        insert_guards(&mut guarded, types.guards.iter().filter(is_enabled));
        let writer = DraftWriter { types, results, is_conservative: level == Level::Conservative };
        let draft = writer.write_draft(guarded)?;
        let text = format!("{}{}", draft.definitions, draft.top_level);
        let errors = match lower(&text, &Options::default()) {
            Ok(read_back) => return amend_inputs(draft, module, &read_back),
            Err(errors) => errors,
        };
        let mut new_sites = find_sites_of_errors(&text, &draft.sites, &errors);
        let is_new = |guard: &&Guard| !is_enabled(guard) && guard.may_be_needed;
        let candidates: FxHashSet<Site> =
            types.guards.iter().filter(is_new).map(|it| it.site).collect();
        new_sites.retain(|site| candidates.contains(site));
        if !new_sites.is_empty() && draft_count <= MAX_LOCAL_AMENDMENTS {
            guarded_sites.extend(new_sites);
            continue;
        }
        level = match level {
            Level::NoGuards if !candidates.is_empty() => Level::LikelyGuards,
            Level::NoGuards | Level::LikelyGuards if !types.guards.is_empty() => Level::AllGuards,
            Level::Conservative => return Err(diagnose_rejection(&errors[0])),
            _ => Level::Conservative,
        };
    }
    unreachable!("the last level returns")
}

fn diagnose_rejection(error: &Diagnostic) -> Diagnostic {
    diagnose_inexpressible(Span::NONE, format!("its text would be rejected ({})", error.message))
}

/// Returns the instructions on the lines of `text` that have one of `errors`.
fn find_sites_of_errors(text: &str, sites: &[(usize, Site)], errors: &[Diagnostic]) -> Vec<Site> {
    let mut found = Vec::new();
    for offset in errors.iter().map(|error| error.span.range().start) {
        let start = text[..offset].rfind('\n').map_or(0, |index| index + 1);
        let end = text[offset..].find('\n').map_or(text.len(), |length| offset + length);
        let [first, last] = [start, end].map(|bound| sites.partition_point(|it| it.0 < bound));
        found.extend(sites[first..last].iter().map(|&(_, site)| site));
    }
    found
}

fn list_inputs(module: &Module) -> Vec<String> {
    let Some(func) = module.main().map(|main| &module.funcs[main]) else { return Vec::new() };
    func.params.iter().map(|&param| module.symbols.format_name(func[param].name)).collect()
}

/// Returns the text of `draft`, amended to have the inputs of `module`. It lowers to `read_back`.
fn amend_inputs(draft: Draft, module: &Module, read_back: &Module) -> Result<String, Diagnostic> {
    let expected = list_inputs(module);
    let expected_set: FxHashSet<&String> = expected.iter().collect();
    let (found, unexpected): (Vec<_>, Vec<_>) =
        list_inputs(read_back).into_iter().partition(|input| expected_set.contains(input));
    let mut text = draft.definitions;
    if found != expected {
        text += &format!("input {}\n", expected.join(", "));
    }
    text.extend(unexpected.iter().map(|name| format!("{name} := 0\n")));
    text += &draft.top_level;
    text.truncate(text.trim_end().len());
    text.push('\n');
    Ok(text)
}
