//! Store sinking: moves stores to a loop-invariant address onto the loop's exit edges. Requires SSA
//! form.
//!
//! ```text
//! loop(k, sum): next = sum + k                 loop(k, sum): next = sum + k
//!     store(p, next)                     =>        if c goto latch else done
//!     if c goto latch else done                done: store(p, next)
//! ```
//!
//! `forward` has already eliminated the loop's loads of the location, so the two passes together
//! perform scalar promotion (register promotion). No other access in the loop may alias the
//! location. Every exit edge must have a value to store: either a store dominates it, or the
//! location's value on entry to the loop is known.

use imp_analysis::memory::{
    AccessKind, MemoryAccess, MemoryAccesses, MemoryLocation, RegionAccesses,
};
use imp_analysis::{AvailableValue, MemoryDependence};
use imp_ir::{Block, Function, Inst, InstData, Loop, Name, Op, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{assign_before_terminator, remove_store};
use crate::{Change, Context, ssa};

/// Maximum number of exit edges, each of which gets a store, in excess of the stores removed.
const MAX_ADDED_STORES: usize = 2;

/// If some exit edge is not dominated by a store, sinking adds a store to paths that had none. One
/// of the stores must then be estimated to execute more than this many times per entry to the loop.
const HOT_STORE_THRESHOLD: f64 = 2.0;

/// The promotion of one memory location to a variable, within one loop.
struct Promotion {
    /// The stores to the location, each with its value.
    stores: Vec<(Inst, Operand)>,
    exit_edges: Vec<(Block, Block)>,
    /// The block that enters the loop and the location's value there, if an exit edge needs it.
    initial_value: Option<(Block, AvailableValue)>,
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let Some(memory) = cx.memory(func) else { return Change::None };
    let promotions = find_promotions(func, cx, memory);
    if promotions.is_empty() {
        return Change::None;
    }
    let mut edge_blocks = FxHashMap::default();
    let mut copy_by_store = FxHashMap::default();
    for Promotion { stores, exit_edges, initial_value } in promotions {
        let (first_store, first_value) = stores[0];
        let name = first_value.var().map_or(Name::TEMPORARY, |var| func[var].name);
        let promoted = func.add_fresh_var(name, func.type_of(first_value));
        let mut exit_store: InstData = func[first_store].clone();
        *exit_store.args.last_mut().expect("a store has a value operand") = promoted.into();
        if let Some((block, available)) = initial_value {
            assign_before_terminator(func, block, promoted, available, exit_store.span);
        }
        for (store, value) in stores {
            let span = func[store].span;
            cx.emit_remark(span, || "sunk this store out of the loop".into());
            copy_by_store.insert(store, func.create_copy(promoted, value, span));
            remove_store(func, store);
        }
        for (source, target) in exit_edges {
            let edge_block = *edge_blocks
                .entry((source, target))
                .or_insert_with(|| func.split_predecessors(&[source], target));
            let store = func.create_inst(exit_store.clone());
            func.insert_before_terminator(edge_block, store);
        }
    }
    insert_copies(func, &copy_by_store);
    ssa::repair_ssa(func);
    Change::Cfg
}

/// Inserts each copy of `copy_by_store` where its store was, and deletes no-ops.
fn insert_copies(func: &mut Function, copy_by_store: &FxHashMap<Inst, Inst>) {
    for block in func.layout.clone() {
        for inst in std::mem::take(&mut func[block].insts) {
            if let Some(&copy) = copy_by_store.get(&inst) {
                func[block].insts.push(copy);
            }
            if func[inst].op != Op::Nop {
                func[block].insts.push(inst);
            }
        }
    }
}

fn find_promotions(func: &Function, cx: &Context, memory: &MemoryAccesses) -> Vec<Promotion> {
    let (loops, chains) = (cx.loops(func), cx.chains(func));
    let mut dependence = MemoryDependence::new(func, cx, memory);
    let mut promotions = Vec::new();
    for region in memory.regions() {
        let mut visited = FxHashSet::default();
        // Sinking a store invalidates the analysis of this region for the other loops of the nest,
        // so each run of the pass transforms one loop per nest.
        let mut selected_by_nest = FxHashMap::default();
        for access in region.accesses {
            let AccessKind::Write(location, _) = &access.kind else { continue };
            let Some(loop_id) = loops.innermost(access.block) else { continue };
            let (_, address) =
                func[access.inst].args.split_last().expect("a store has a value operand");
            let is_invariant =
                |&arg| !loops.contains(loop_id, chains.defining_block(func, chains.value(arg)));
            if !address.iter().all(is_invariant) || !visited.insert((loop_id, location)) {
                continue;
            }
            let outermost =
                std::iter::successors(Some(loop_id), |&inner| loops.parent(inner)).last();
            if selected_by_nest.get(&outermost).is_some_and(|&selected| selected != loop_id) {
                continue;
            }
            let candidate = PromotionCandidate {
                func,
                cx,
                region,
                loop_id,
                location,
                first_store: access.inst,
            };
            if let Some(promotion) = candidate.plan_promotion(&mut dependence, memory.scan_limit) {
                selected_by_nest.insert(outermost, loop_id);
                promotions.push(promotion);
            }
        }
    }
    promotions
}

/// A memory location with a loop-invariant address that the loop stores to.
struct PromotionCandidate<'c, 'a> {
    func: &'c Function,
    cx: &'c Context<'c>,
    region: RegionAccesses<'a>,
    loop_id: Loop,
    location: &'a MemoryLocation,
    /// A store whose address operands are defined before the loop. The exit stores are clones of
    /// it.
    first_store: Inst,
}

impl<'a> PromotionCandidate<'_, 'a> {
    /// Returns the promotion of this location, if it is legal and profitable.
    fn plan_promotion(
        &self,
        dependence: &mut MemoryDependence<'a>,
        scan_limit: usize,
    ) -> Option<Promotion> {
        let PromotionCandidate { func, cx, loop_id, .. } = *self;
        let (cfg, loops, dominators) = (cx.cfg(func), cx.loops(func), cx.dominators(func));
        let stores = self.collect_stores(dependence, scan_limit)?;
        let mut exit_edges = Vec::new();
        for source in loops.blocks(loop_id, cfg) {
            let exits =
                func.successors(source).iter().filter(|&&target| !loops.contains(loop_id, target));
            exit_edges.extend(exits.map(|&target| (source, target)));
        }
        let is_dominated_by_store = |&(source, _): &(Block, Block)| {
            stores.iter().any(|(store, _)| dominators.dominates(store.block, source))
        };
        let mut initial_value = None;
        if !exit_edges.iter().all(is_dominated_by_store) {
            let entry = dominators.idom(loops.header(loop_id))?;
            let frequencies = cx.frequencies(func);
            let is_hot = stores.iter().any(|(store, _)| {
                frequencies[store.block] > HOT_STORE_THRESHOLD * frequencies[entry]
            });
            if !is_hot || loops.entries(loop_id, cfg).any(|source| source != entry) {
                return None;
            }
            initial_value = Some((entry, self.find_value_at_end(dependence, entry)?));
        }
        if exit_edges.len() > stores.len() + MAX_ADDED_STORES {
            return None;
        }
        let mut stores: Vec<_> = stores.iter().map(|&(store, value)| (store.inst, value)).collect();
        stores.sort_by_key(|&(inst, _)| inst != self.first_store);
        Some(Promotion { stores, exit_edges, initial_value })
    }

    /// Returns the value of the location at the end of `block`, if it is initialised and has a
    /// single source.
    fn find_value_at_end(
        &self,
        dependence: &mut MemoryDependence<'a>,
        block: Block,
    ) -> Option<AvailableValue> {
        dependence.start_query(
            self.location,
            block,
            self.region.in_block(self.cx.cfg(self.func), block),
        )?;
        dependence.scan_predecessors(self.region, None)?;
        match dependence.available_values[..] {
            [(_, available)] if available != AvailableValue::Uninitialized => Some(available),
            _ => None,
        }
    }

    /// Returns the loop's stores to the location, each with its value. Returns `None` if another
    /// access in the loop may alias the location, or if `scan_limit` is exceeded.
    fn collect_stores(
        &self,
        dependence: &MemoryDependence,
        scan_limit: usize,
    ) -> Option<Vec<(&'a MemoryAccess, Operand)>> {
        let PromotionCandidate { func, cx, region, loop_id, location, .. } = *self;
        let mut stores = Vec::new();
        for access in region.in_loop(cx.cfg(func), cx.loops(func), loop_id, scan_limit)? {
            match &access.kind {
                AccessKind::Write(written, value) if written == location => {
                    stores.push((access, *value))
                }
                AccessKind::Read(other) | AccessKind::Write(other, _)
                    if !dependence.aliases.may_alias(other, location) => {}
                AccessKind::Allocate(_) | AccessKind::Escape { reads: false, writes: false } => {}
                _ => {
                    cx.emit_remark(func[self.first_store].span, || {
                        "store not sunk: another access in the loop may alias it".into()
                    });
                    return None;
                }
            }
        }
        Some(stores)
    }
}
