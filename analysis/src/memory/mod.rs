//! Alias analysis for a function in SSA form, covering pointers, arrays and globals alike.
//!
//! Each instruction is described once, as [`MemoryAccess`]es, so that passes need no opcodes.
//! Accesses in different regions (alias classes) are independent. Within a region,
//! [`MemoryLocation`]s are compared by base and offset.

mod location;
mod regions;

use imp_ir::{Block, Cfg, Const, Effects, Function, Inst, Loop, Loops, Op, Operand, Var};
use rustc_hash::FxHashMap;

pub use self::location::{AliasAnalysis, MemoryLocation, Object};
pub use self::regions::contains_tagged_values;
use self::regions::{Region, Regions, touches_tagged_values};
use crate::chains::Chains;
use crate::effects::{CallEffects, compute_effects};

/// The access of one instruction to one region.
#[derive(Clone)]
pub struct MemoryAccess {
    /// The instruction.
    pub inst: Inst,
    /// The block that contains it.
    pub block: Block,
    /// The kind of access.
    pub kind: AccessKind,
    region: Region,
}

/// The kind of a [`MemoryAccess`].
#[derive(Clone)]
pub enum AccessKind {
    /// Loads the location.
    Read(MemoryLocation),
    /// Stores the operand to the location.
    Write(MemoryLocation, Operand),
    /// Allocates the object.
    Allocate(Object),
    /// Frees the object.
    Free(Object),
    /// The region escapes to a call, a `print` or a `return`, which may access any of it.
    Escape {
        /// Whether it may read the region.
        reads: bool,
        /// Whether it may write the region.
        writes: bool,
    },
}

/// The statically known properties of an allocation.
pub struct Allocation<'a> {
    /// The number of elements, if it is constant.
    pub length: Option<usize>,
    /// The initial values of the first elements. The others are zero or uninitialised.
    pub elements: &'a [Operand],
}

/// Returns the allocation that `inst` performs, if any.
pub fn as_allocation(func: &Function, inst: Inst) -> Option<Allocation<'_>> {
    let args = &func[inst].args;
    match func[inst].op {
        Op::Alloc | Op::NewArray => {
            let length = func.constant_value(args[0]).and_then(Const::as_i64);
            Some(Allocation { length: length.and_then(|n| n.try_into().ok()), elements: &[] })
        }
        Op::ArrayOf => Some(Allocation { length: Some(args.len()), elements: args }),
        _ => None,
    }
}

/// Returns the kind of access of `inst`, if it accesses a single object.
fn classify_access(aliases: &AliasAnalysis, inst: Inst) -> Option<AccessKind> {
    let func = aliases.func;
    let global = |global| MemoryLocation::start_of(Object::Global(global));
    Some(match (func[inst].op, &func[inst].args[..]) {
        (Op::Load, &[pointer]) => AccessKind::Read(aliases.location_of(pointer)),
        (Op::Store, &[pointer, value]) => AccessKind::Write(aliases.location_of(pointer), value),
        (Op::Index, &[array, index]) => AccessKind::Read(aliases.element_location(array, index)),
        (Op::SetIndex, &[array, index, value]) => {
            AccessKind::Write(aliases.element_location(array, index), value)
        }
        (Op::GetGlobal(id), _) => AccessKind::Read(global(id)),
        (Op::SetGlobal(id), &[value]) => AccessKind::Write(global(id), value),
        (Op::Free, &[pointer]) => AccessKind::Free(aliases.location_of(pointer).object),
        _ => {
            as_allocation(func, inst)?;
            AccessKind::Allocate(Object::Heap(func[inst].dest?.into()))
        }
    })
}

impl AccessKind {
    /// The accessed object, or `None` for an escape.
    pub fn object(&self) -> Option<Object> {
        match *self {
            AccessKind::Read(MemoryLocation { object, .. })
            | AccessKind::Write(MemoryLocation { object, .. }, _)
            | AccessKind::Allocate(object)
            | AccessKind::Free(object) => Some(object),
            AccessKind::Escape { .. } => None,
        }
    }
}

/// The memory accesses of a function, partitioned by region.
pub struct MemoryAccesses {
    /// Sorted by region, then in reverse postorder.
    accesses: Vec<MemoryAccess>,
    /// The regions that the caller or a global may refer to.
    non_local: Vec<Region>,
    derived: FxHashMap<Var, MemoryLocation>,
    /// Maximum number of blocks and accesses that a pass may scan for one query. It keeps passes
    /// linear, and is higher in a small function.
    pub scan_limit: usize,
}

/// The scan steps that the queries of one function share equally, within the bounds below.
const TOTAL_SCAN_BUDGET: usize = 100_000;
/// The lower bound of [`MemoryAccesses::scan_limit`], which applies in a large function.
const MIN_SCAN_LIMIT: usize = 32;
/// The upper bound of [`MemoryAccesses::scan_limit`], which applies in a small function.
const MAX_SCAN_LIMIT: usize = 600;

const READS: Effects = Effects::READS_HEAP.union(Effects::READS_GLOBAL);
const WRITES: Effects = Effects::WRITES_HEAP.union(Effects::WRITES_GLOBAL);

impl MemoryAccesses {
    /// Analyses `func`, or returns `None` if only calls and output access memory. In that case
    /// `get_chains` is not called.
    pub(crate) fn new<'a>(
        func: &Function,
        cfg: &Cfg,
        get_chains: impl FnOnce() -> &'a Chains,
        call_effects: &CallEffects,
    ) -> Option<MemoryAccesses> {
        let is_access = |&inst: &Inst| {
            let effects = func[inst].op.effects();
            effects.intersects(READS | WRITES | Effects::ALLOCATES)
                && !effects.contains(Effects::IO)
        };
        let access_count = func.insts().filter(is_access).count();
        if access_count == 0 {
            return None;
        }
        let mut regions = Regions::new(func, call_effects);
        let globals = regions.add_region();
        let non_local = regions.find_non_local();
        let mut recorder = AccessRecorder { regions, globals, non_local, accesses: Vec::new() };
        let chains = get_chains();
        let mut derived = FxHashMap::default();
        for &block in cfg.reverse_postorder() {
            for &inst in &func[block].insts {
                let data = &func[inst];
                let aliases = AliasAnalysis { func, chains, derived: &derived };
                if let (Op::PtrAdd, Some(dest)) = (data.op, data.dest) {
                    if let Some(location) = aliases.offset_location(data.args[0], data.args[1]) {
                        derived.insert(dest, location);
                    }
                } else if let Some(kind) = classify_access(&aliases, inst) {
                    recorder.record_access(inst, block, kind);
                } else if data.op == Op::Return || data.op.effects().intersects(READS | WRITES) {
                    recorder.record_escape(
                        func,
                        inst,
                        block,
                        compute_effects(func, inst, call_effects),
                    );
                }
            }
        }
        let AccessRecorder { mut non_local, mut accesses, .. } = recorder;
        non_local.push(globals);
        accesses.sort_by_key(|access| access.region);
        let scan_limit = (TOTAL_SCAN_BUDGET / access_count).clamp(MIN_SCAN_LIMIT, MAX_SCAN_LIMIT);
        Some(MemoryAccesses { accesses, non_local, derived, scan_limit })
    }

    /// Returns the alias queries for `func`.
    pub fn alias_analysis<'a>(
        &'a self,
        func: &'a Function,
        chains: &'a Chains,
    ) -> AliasAnalysis<'a> {
        AliasAnalysis { func, chains, derived: &self.derived }
    }

    /// The accesses of each region.
    pub fn regions(&self) -> impl Iterator<Item = RegionAccesses<'_>> {
        let chunks = self.accesses.chunk_by(|a, b| a.region == b.region);
        chunks.map(|accesses| RegionAccesses {
            accesses,
            is_local: !self.non_local.contains(&accesses[0].region),
        })
    }
}

/// All accesses to one region.
#[derive(Clone, Copy)]
pub struct RegionAccesses<'a> {
    /// In reverse postorder.
    pub accesses: &'a [MemoryAccess],
    /// Whether neither the caller nor a global may refer to the region.
    pub is_local: bool,
}

impl<'a> RegionAccesses<'a> {
    /// The index range of the accesses in `block`.
    pub fn block_range(&self, cfg: &Cfg, block: Block) -> std::ops::Range<usize> {
        let start = self
            .accesses
            .partition_point(|access| cfg.rpo_index(access.block) < cfg.rpo_index(block));
        start..start + self.accesses[start..].partition_point(|access| access.block == block)
    }

    /// The accesses in `block`.
    pub fn in_block(&self, cfg: &Cfg, block: Block) -> &'a [MemoryAccess] {
        &self.accesses[self.block_range(cfg, block)]
    }

    /// The accesses in the loop `loop_id`, or `None` if finding them exceeds `scan_limit`.
    pub fn in_loop<'l>(
        &self,
        cfg: &Cfg,
        loops: &'l Loops,
        loop_id: Loop,
        scan_limit: usize,
    ) -> Option<impl Iterator<Item = &'a MemoryAccess> + use<'a, 'l>> {
        let mut last_rpo_index = 0;
        let mut worklist = vec![loop_id];
        for _ in 0..scan_limit {
            let Some(inner) = worklist.pop() else { break };
            last_rpo_index = last_rpo_index.max(cfg.rpo_index(*loops.own_blocks(inner).last()?));
            worklist.extend(loops.children(inner).iter().take(scan_limit));
        }
        let accesses = &self.accesses[self.block_range(cfg, loops.header(loop_id)).start..];
        let accesses = &accesses
            [..accesses.partition_point(|access| cfg.rpo_index(access.block) <= last_rpo_index)];
        let is_within_limit = worklist.is_empty() && accesses.len() <= scan_limit;
        is_within_limit
            .then(|| accesses.iter().filter(move |access| loops.contains(loop_id, access.block)))
    }
}

struct AccessRecorder {
    regions: Regions,
    globals: Region,
    non_local: Vec<Region>,
    accesses: Vec<MemoryAccess>,
}

impl AccessRecorder {
    fn record_access(&mut self, inst: Inst, block: Block, kind: AccessKind) {
        let region = match kind.object() {
            Some(Object::Heap(reference)) => self.regions.region_of(reference),
            _ => self.globals,
        };
        self.accesses.push(MemoryAccess { inst, block, kind, region });
    }

    /// Records the regions that escape to `inst`. A callee can access the memory that is
    /// reachable from its arguments and from the globals. After a `return`, the caller can access
    /// the result, the globals and every non-local region.
    fn record_escape(&mut self, func: &Function, inst: Inst, block: Block, effects: Effects) {
        let effects = if func[inst].op.is_terminator() { effects | READS } else { effects };
        let mut record = |region, mask: Effects| {
            let [reads, writes] =
                [READS, WRITES].map(|direction| effects.intersects(direction & mask));
            let kind = AccessKind::Escape { reads, writes };
            self.accesses.push(MemoryAccess { inst, block, kind, region });
        };
        let heap = Effects::READS_HEAP | Effects::WRITES_HEAP;
        for var in func[inst].uses().chain(func[inst].dest) {
            for (_, region) in self.regions.reachable_regions(func, var) {
                record(region, heap);
            }
        }
        if effects.intersects((READS | WRITES) - heap) || touches_tagged_values(func, inst) {
            record(self.globals, !heap);
            for &region in &self.non_local {
                record(region, heap);
            }
        }
    }
}
