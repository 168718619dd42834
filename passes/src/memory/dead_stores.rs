//! Dead-store elimination (DSE), and removal of allocations that are only written and freed.
//! Requires SSA form.
//!
//! ```text
//! store(p, 1); store(p, 2)                    store(p, 2)
//! q = alloc(n); store(q, x); free(q)    =>
//! ```
//!
//! A store is dead if, on every path from it, the location is overwritten or freed, or the program
//! terminates, before any instruction that may read it. The store's bounds check is preserved.

use imp_analysis::memory::{
    AccessKind, AliasAnalysis, MemoryAccess, MemoryAccesses, MemoryLocation, RegionAccesses,
};
use imp_ir::{Block, Cfg, Const, Effects, Function, Op};
use rustc_hash::FxHashSet;

use super::remove_store;
use crate::{Change, Context};

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let Some(memory) = cx.memory(func) else { return Change::None };
    let dead_accesses = find_dead_accesses(func, cx, memory);
    for &&MemoryAccess { inst, ref kind, .. } in &dead_accesses {
        match (kind, func[inst].dest) {
            (AccessKind::Write(..), _) => {
                cx.emit_remark(func[inst].span, || "removed this dead store".into());
                remove_store(func, inst);
            }
            (_, Some(pointer)) => {
                cx.emit_remark(func[inst].span, || {
                    "removed this allocation: it is never read".into()
                });
                let null = func.constant(Const::zero(func[pointer].ty));
                func[inst].replace(Op::Copy, &[null]);
            }
            (_, None) => func.replace_with_nop(inst),
        }
    }
    Change::Instructions.when(!dead_accesses.is_empty())
}

/// Returns the dead stores, and the allocations and frees of local regions that are never read.
fn find_dead_accesses<'a>(
    func: &Function,
    cx: &Context,
    memory: &'a MemoryAccesses,
) -> Vec<&'a MemoryAccess> {
    let mut scanner = DeadStoreScanner {
        func,
        cfg: cx.cfg(func),
        aliases: memory.alias_analysis(func, cx.chains(func)),
        scan_limit: memory.scan_limit,
        visited: FxHashSet::default(),
        worklist: Vec::new(),
    };
    let mut dead_accesses = Vec::new();
    for region in memory.regions() {
        let is_read_or_escape = |access: &MemoryAccess| {
            matches!(access.kind, AccessKind::Read(_) | AccessKind::Escape { .. })
        };
        if region.is_local && !region.accesses.iter().any(is_read_or_escape) {
            // The length of an array may still be used, so its allocation is left to `dce`.
            let allocates_array = |access: &MemoryAccess| {
                matches!(access.kind, AccessKind::Allocate(_))
                    && !func.effects(access.inst).contains(Effects::MAY_BE_UNDEFINED)
            };
            dead_accesses.extend(region.accesses.iter().filter(|access| !allocates_array(access)));
            continue;
        }
        for (index, access) in region.accesses.iter().enumerate() {
            if let AccessKind::Write(location, _) = &access.kind
                && scanner.is_dead_store(region, index, location)
            {
                dead_accesses.push(access);
            }
        }
    }
    dead_accesses
}

/// A block to scan, and whether the store's address expression still denotes the same location in
/// it. That stops being true when a loop redefines one of the expression's variables.
type ScanState = (Block, bool);

/// A forward search of the CFG from a store, for an instruction that may read the stored value.
struct DeadStoreScanner<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    aliases: AliasAnalysis<'a>,
    /// Maximum number of blocks and accesses scanned per store.
    scan_limit: usize,
    visited: FxHashSet<ScanState>,
    worklist: Vec<ScanState>,
}

impl DeadStoreScanner<'_> {
    /// Whether the store to `location` at `store_index` in `region` is dead. Conservatively `false`
    /// if the scan limit is exceeded.
    fn is_dead_store(
        &mut self,
        region: RegionAccesses,
        store_index: usize,
        location: &MemoryLocation,
    ) -> bool {
        self.visited.clear();
        self.worklist.clear();
        let mut block = region.accesses[store_index].block;
        let mut is_address_valid = true;
        let mut accesses =
            &region.accesses[store_index + 1..region.block_range(self.cfg, block).end];
        for _ in 0..self.scan_limit {
            if let Some((access, rest)) = accesses.split_first() {
                accesses = rest;
                let kills_store = match &access.kind {
                    AccessKind::Read(read)
                        if is_address_valid && !self.aliases.may_alias(read, location) =>
                    {
                        false
                    }
                    AccessKind::Read(_) | AccessKind::Escape { reads: true, .. } => return false,
                    AccessKind::Write(written, _) => is_address_valid && written == location,
                    AccessKind::Free(object) => is_address_valid && *object == location.object,
                    _ => false,
                };
                if !kills_store {
                    continue;
                }
            } else {
                for &successor in self.func.successors(block) {
                    let state = (
                        successor,
                        is_address_valid && !self.aliases.depends_on(location, successor),
                    );
                    if self.visited.insert(state) {
                        self.worklist.push(state);
                    }
                }
            }
            let Some(state) = self.worklist.pop() else { return true };
            (block, is_address_valid) = state;
            accesses = region.in_block(self.cfg, block);
        }
        false
    }
}
