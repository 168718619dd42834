//! Finds the inputs of an IMP program that its author probably regards as temporaries.
//!
//! ```text
//! x := 0; while x < 3 do (t := x; x := x + 1)
//! ```
//!
//! Here `t` is an input: the path that skips the loop reads it, to print it as a result.

use imp_ir::{Cfg, Dominators, Module, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::maybe_uninit::find_maybe_uninit_uses;

/// Returns the parameters of `main` whose first occurrence is an assignment, and which some path
/// nevertheless reads first. `module` must be unoptimised.
pub fn find_conditionally_assigned_inputs(module: &Module) -> Vec<Name> {
    let Some(main) = module.main().map(|main| &module.funcs[main]) else { return Vec::new() };
    let mut is_assigned_first: FxHashMap<_, _> = main.params.iter().map(|&it| (it, None)).collect();
    for inst in main.insts() {
        let uses = main[inst].uses().map(|var| (var, false));
        for (var, is_definition) in uses.chain(main[inst].dest.map(|var| (var, true))) {
            if let Some(first) = is_assigned_first.get_mut(&var) {
                first.get_or_insert(is_definition);
            }
        }
    }
    is_assigned_first.retain(|_, first| *first == Some(true));
    if is_assigned_first.is_empty() {
        return Vec::new();
    }
    let mut func = main.clone();
    func.params.retain(|param| !is_assigned_first.contains_key(param));
    let cfg = Cfg::new(&func);
    let uses = find_maybe_uninit_uses(&func, &cfg, &Dominators::new(&func, &cfg));
    let read_vars: FxHashSet<_> = uses.into_iter().map(|found| found.var).collect();
    main.params.iter().filter(|it| read_vars.contains(it)).map(|&it| main[it].name).collect()
}
