//! The statement to prove.

use cranelift_entity::{EntityRef, SecondaryMap};
use imp_ir::text::Printer;
use imp_ir::{
    Cfg, Effects, Form, FuncId, Function, Module, Op, Var, strongly_connected_components,
};
use rustc_hash::FxHashSet;

/// The index of the original program in a pair.
pub(crate) const SOURCE: usize = 0;
/// The index of the transformed program in a pair.
pub(crate) const TARGET: usize = 1;
pub(crate) const SIDES: [usize; 2] = [SOURCE, TARGET];

/// The claim that the target module refines the source module.
pub(crate) struct Problem<'a> {
    pub modules: [&'a Module; 2],
    /// Whether a trap of the source other than `assert` and `fail` counts as undefined behaviour.
    pub may_remove_traps: bool,
    /// Whether either module allocates manually, so that the heap at exit is observable as a leak.
    pub may_leak: bool,
    /// Whether either module has `halt`, so that the program may exit inside a call.
    pub may_halt: bool,
    /// Whether both modules are whole programs without `float2bits`, which alone tells NaNs apart.
    pub ignores_nan_bits: bool,
    /// The side effects of each function, with those of its callees.
    effects: [SecondaryMap<FuncId, Effects>; 2],
    /// Whether any instruction refers to `main`, which then also runs from other states.
    is_main_referenced: bool,
}

impl<'a> Problem<'a> {
    pub fn new(modules: [&'a Module; 2], may_remove_traps: bool) -> Self {
        let (mut may_leak, mut may_halt, mut ignores_nan_bits) = (false, false, true);
        let mut is_main_referenced = false;
        for module in modules {
            let main = module.main();
            ignores_nan_bits &= main.is_some();
            for op in module.funcs.values().flat_map(list_ops) {
                may_leak |= op == Op::Alloc;
                ignores_nan_bits &= op != Op::FloatToBits;
                may_halt |= op == Op::Halt;
                is_main_referenced |= main.is_some() && op.callee() == main;
            }
        }
        let effects = modules.map(infer_effects);
        Problem {
            modules,
            may_remove_traps,
            may_leak,
            may_halt,
            ignores_nan_bits,
            effects,
            is_main_referenced,
        }
    }

    /// Whether source function `id` runs only as the whole program.
    pub fn is_program_entry(&self, id: FuncId) -> bool {
        !self.is_main_referenced && self.modules[SOURCE].main() == Some(id)
    }

    /// Whether source function `id` can be called from outside: `main`, or any if there is none.
    pub fn is_root(&self, id: FuncId) -> bool {
        self.modules[SOURCE].main().is_none_or(|main| main == id)
    }

    pub fn format_name(&self, side: usize, id: FuncId) -> String {
        self.modules[side].symbols.format_name(self.modules[side].funcs[id].name)
    }

    /// The side effects that either function of `pair` may have.
    pub fn pair_effects(&self, pair: [FuncId; 2]) -> Effects {
        self.effects[SOURCE][pair[SOURCE]] | self.effects[TARGET][pair[TARGET]]
    }

    /// Whether each named pattern of the target has the same definition in the source.
    pub fn have_same_patterns(&self) -> bool {
        let [source, target] =
            self.modules.map(|module| Printer::new(module).write_patterns().finish());
        let definitions: FxHashSet<&str> = source.lines().collect();
        target.lines().all(|definition| definitions.contains(definition))
    }
}

pub(crate) fn list_ops(func: &Function) -> impl Iterator<Item = Op> {
    func.insts().map(|inst| func[inst].op)
}

/// Returns the caller and the callee of each call and closure in `module`.
pub(crate) fn list_call_edges(module: &Module) -> Vec<(FuncId, FuncId)> {
    let mut edges = Vec::new();
    for (id, func) in &module.funcs {
        edges.extend(list_ops(func).filter_map(Op::callee).map(|callee| (id, callee)));
    }
    edges
}

/// Infers side effects from the instructions alone: any cycle or recursion may diverge.
fn infer_effects(module: &Module) -> SecondaryMap<FuncId, Effects> {
    let edges = list_call_edges(module);
    let mut effects = SecondaryMap::with_default(Effects::MAY_DIVERGE);
    for component in strongly_connected_components(module.funcs.len(), &edges) {
        let mut combined = Effects::empty();
        for func in component.iter().map(|&id| &module.funcs[id]) {
            let cfg = Cfg::new(func);
            if cfg.reverse_postorder().iter().any(|&block| cfg.is_cycle_header(block)) {
                combined |= Effects::MAY_DIVERGE;
            }
            if func.form == Form::NonSsa && !are_reads_initialised(func, &cfg) {
                combined |= Effects::MAY_BE_UNDEFINED;
            }
            for inst in func.insts() {
                combined |= match func[inst].op {
                    Op::Undef => Effects::MAY_BE_UNDEFINED,
                    // A callee in this component still has the default.
                    Op::Call(callee) | Op::TailCall(callee) => effects[callee],
                    // It checks the heap for leaks.
                    Op::Halt => Effects::MAY_TRAP | Effects::READS_HEAP,
                    _ => func.effects(inst),
                };
            }
        }
        for id in component {
            effects[id] = combined;
        }
    }
    effects
}

/// Whether every path assigns each variable before reading it. Only small functions are analysed.
fn are_reads_initialised(func: &Function, cfg: &Cfg) -> bool {
    if func.var_count() > 128 || func.block_count() > 128 {
        return false;
    }
    let to_bit = |var: Var| 1u128 << var.index();
    let mut assigned_on_entry = SecondaryMap::with_default(u128::MAX);
    assigned_on_entry[func.entry()] = func.params.iter().fold(0, |set, &it| set | to_bit(it));
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in cfg.reverse_postorder() {
            let mut assigned = assigned_on_entry[block];
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                if data.uses().any(|var| assigned & to_bit(var) == 0) {
                    return false;
                }
                assigned |= data.dest.map_or(0, to_bit);
                for &successor in data.op.targets() {
                    has_changed |= assigned_on_entry[successor] & !assigned != 0;
                    assigned_on_entry[successor] &= assigned;
                }
            }
        }
    }
    true
}
