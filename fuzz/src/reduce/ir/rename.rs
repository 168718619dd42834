//! Renames variables, labels and functions to short names, in order of appearance.

use imp_frontend::bril::UNLABELLED_BLOCK_STEM;
use imp_ir::{Block, Function, Module, Name, Symbols, Var};

use super::candidate::IrCandidate;
use crate::reduce::TestCase;
use crate::reduce::names::format_short_name;

/// The names that are not shortened.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeptNames {
    None,
    Variables,
    Labels,
}

/// Returns `test_case` with short names. `main` keeps its name and its arguments.
pub(super) fn shorten_names(test_case: &TestCase, kept_names: KeptNames) -> IrCandidate {
    let mut candidate = IrCandidate::new(test_case);
    let main = candidate.module.main();
    let unlabelled_name = if candidate.format.is_bril() { UNLABELLED_BLOCK_STEM } else { "entry" };
    let Module { funcs, symbols, .. } = &mut candidate.module;
    let mut renamed_count = 0;
    for (func_id, func) in funcs.iter_mut() {
        if kept_names != KeptNames::Variables {
            rename_vars(func, symbols);
        }
        if kept_names != KeptNames::Labels {
            rename_blocks(func, symbols, unlabelled_name);
        }
        if Some(func_id) == main {
            let param_names = func.params.iter().map(|&var| symbols.format_name(func[var].name));
            candidate.new_args = param_names.zip(test_case.input.args.iter().cloned()).collect();
        } else {
            func.name = symbols.intern_name(&format_short_name('f', renamed_count));
            renamed_count += 1;
        }
    }
    candidate
}

/// Names the variables `a`, `b`, ...: the parameters first, then in order of definition.
fn rename_vars(func: &mut Function, symbols: &mut Symbols) {
    let definitions = func.insts().filter_map(|inst| func[inst].dest);
    let mut vars: Vec<Var> = Vec::new();
    for var in func.params.iter().copied().chain(definitions).chain(func.vars()) {
        if !vars.contains(&var) {
            vars.push(var);
        }
    }
    for (index, var) in vars.into_iter().enumerate() {
        func[var].name = symbols.intern_name(&format_short_name('a', index));
    }
}

/// Names the branch targets `L1`, `L2`, ..., and all other blocks `unlabelled_name` with a number.
fn rename_blocks(func: &mut Function, symbols: &mut Symbols, unlabelled_name: &str) {
    let targets: Vec<Block> =
        func.layout.iter().flat_map(|&block| func.successors(block)).copied().collect();
    let (labelled, unlabelled): (Vec<Block>, Vec<Block>) =
        func.layout.iter().partition(|block| targets.contains(block));
    for (index, block) in labelled.into_iter().enumerate() {
        func[block].name = symbols.intern_name(&format!("L{}", index + 1));
    }
    for (number, block) in (0..).zip(unlabelled) {
        func[block].name = Name { number, ..symbols.intern_name(unlabelled_name) };
    }
}
