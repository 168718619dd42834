//! Renumbering of labels and variable names, for readable output. Accepts SSA and non-SSA form.
//!
//! ```text
//! while.8: %7 = i.12 + 1; goto while.3    =>    while: %1 = i + 1; goto while.1
//! ```
//!
//! A name without a suffix is kept, since it is usually the user's own. The other names with each
//! stem get consecutive suffixes, in order of definition. The highest suffix never increases, so
//! names generated later remain unique.

use imp_ir::{Function, Name, Symbol, Symbols, Var};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{Change, Context};

/// The stems that keep a suffix: without one, they are empty, or a keyword of the IR or of Bril.
const RESERVED_STEMS: [&str; 9] =
    ["", "true", "false", "null", "nullptr", "inf", "nan", "NaN", "const"];

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let mut changed = renumber_vars(func, cx.symbols);
    let mut numberer = Numberer::new(cx.symbols, func.layout.len());
    numberer.reserve_bare_names(func.layout.iter().map(|&block| func[block].name));
    for block_index in 0..func.layout.len() {
        let block = func.layout[block_index];
        changed |= numberer.renumber(&mut func[block].name);
    }
    Change::Operands.when(changed)
}

/// Renumbers only the temporaries, for a pipeline that generates no other names.
pub(crate) fn run_on_temporaries(func: &mut Function, cx: &Context) -> Change {
    let is_temporary = |&var: &Var| func[var].name.is_temporary();
    let temporaries: Vec<Var> = list_local_vars(func).into_iter().filter(is_temporary).collect();
    Change::Operands.when(assign_suffixes(func, cx.symbols, &temporaries))
}

/// Renumbers the variables of `func`, and returns whether any name changed. Function parameters
/// keep their names, which the command line uses.
pub(crate) fn renumber_vars(func: &mut Function, symbols: &Symbols) -> bool {
    assign_suffixes(func, symbols, &list_local_vars(func))
}

/// Renumbers `vars`, which must include every local variable with one of their stems.
fn assign_suffixes(func: &mut Function, symbols: &Symbols, vars: &[Var]) -> bool {
    let mut numberer = Numberer::new(symbols, vars.len());
    numberer.reserved_names.extend(func.params.iter().map(|&param| func[param].name));
    numberer.reserve_bare_names(vars.iter().map(|&var| func[var].name));
    let mut changed = false;
    for &var in vars {
        changed |= numberer.renumber(&mut func[var].name);
    }
    changed
}

/// Returns the variables of `func` other than its parameters, in order of definition.
fn list_local_vars(func: &Function) -> Vec<Var> {
    let mut is_listed = func.new_var_map(false);
    for &param in &func.params {
        is_listed[param] = true;
    }
    let mut vars = Vec::with_capacity(func.var_count());
    let mut list_var = |var: Var| {
        if !std::mem::replace(&mut is_listed[var], true) {
            vars.push(var);
        }
    };
    for &block in &func.layout {
        func[block].params.iter().copied().for_each(&mut list_var);
        func[block].insts.iter().filter_map(|&inst| func[inst].dest).for_each(&mut list_var);
    }
    // In non-SSA form, a variable may have no definition.
    func.insts().flat_map(|inst| func[inst].uses()).for_each(list_var);
    vars
}

/// Assigns consecutive suffixes in one namespace.
struct Numberer<'a> {
    symbols: &'a Symbols,
    next_suffixes: FxHashMap<Symbol, u32>,
    reserved_names: FxHashSet<Name>,
}

impl<'a> Numberer<'a> {
    fn new(symbols: &'a Symbols, name_count: usize) -> Self {
        Numberer {
            symbols,
            next_suffixes: FxHashMap::with_capacity_and_hasher(name_count, FxBuildHasher),
            reserved_names: FxHashSet::default(),
        }
    }

    /// Reserves those of `names` that have no suffix.
    fn reserve_bare_names(&mut self, names: impl Iterator<Item = Name>) {
        self.next_suffixes.extend(names.filter(|name| name.number == 0).map(|name| (name.stem, 1)));
    }

    /// Gives `name`, if it has a suffix, the next one of its stem. Returns whether `name` changed.
    fn renumber(&mut self, name: &mut Name) -> bool {
        if name.number == 0 {
            return false;
        }
        let stem = name.stem;
        // A stem such as `x.1` or `%` needs a suffix, or it would parse as a different name.
        let prefix = || self.symbols.text(stem).trim_end_matches(|c: char| c.is_ascii_digit());
        let needs_suffix =
            || prefix().ends_with(['.', '%']) || RESERVED_STEMS.contains(&self.symbols.text(stem));
        let suffix = self.next_suffixes.entry(stem).or_insert_with(|| u32::from(needs_suffix()));
        while self.reserved_names.contains(&Name { stem, number: *suffix }) {
            *suffix += 1;
        }
        let old_suffix = std::mem::replace(&mut name.number, *suffix);
        *suffix += 1;
        old_suffix != name.number
    }
}
