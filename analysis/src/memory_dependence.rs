//! Memory dependence analysis: finds the value of a location, by scanning backward along every path
//! to an access that defines it.
//!
//! The location is phi-translated on each edge. So `a[i - 1]` at a loop header is `a[i]` at the
//! latch of the previous iteration.

use imp_ir::{Block, Cfg, Effects, Function, Operand};
use rustc_hash::FxHashMap;

use crate::cache::AnalysisContext;
use crate::memory::{
    AccessKind, AliasAnalysis, MemoryAccess, MemoryAccesses, MemoryLocation, RegionAccesses,
    as_allocation,
};

/// The known value of a memory location. Unless it is `Uninitialized`, the location is also known
/// to be in bounds.
#[derive(Clone, Copy, PartialEq)]
pub enum AvailableValue {
    /// The value of this operand.
    Operand(Operand),
    /// The zero of the element type.
    Zero,
    /// No value: reading it is undefined behaviour.
    Uninitialized,
}

/// The reusable state of a query. Each step returns `None` if the value is unknown on some path, or
/// if the scan limit is reached.
pub struct MemoryDependence<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    /// The alias analysis of the function.
    pub aliases: AliasAnalysis<'a>,
    scan_limit: usize,
    remaining_steps: usize,
    /// The translated location at the start of each block that was scanned through, and at the end
    /// of each that was entered. One variable will carry the value, so each has only one
    /// translation.
    entry_locations: FxHashMap<Block, MemoryLocation>,
    exit_locations: FxHashMap<Block, MemoryLocation>,
    /// The blocks whose predecessors remain to be scanned.
    worklist: Vec<Block>,
    /// The blocks where the scan found the value, with that value.
    pub available_values: Vec<(Block, AvailableValue)>,
    /// The access that may modify the location, if one ended the query.
    pub clobber: Option<&'a MemoryAccess>,
}

impl<'a> MemoryDependence<'a> {
    /// Creates the state for queries on `func`.
    pub fn new(func: &'a Function, cx: &AnalysisContext<'a>, memory: &'a MemoryAccesses) -> Self {
        MemoryDependence {
            func,
            cfg: cx.cfg(func),
            aliases: memory.alias_analysis(func, cx.chains(func)),
            scan_limit: memory.scan_limit,
            remaining_steps: 0,
            entry_locations: FxHashMap::default(),
            exit_locations: FxHashMap::default(),
            worklist: Vec::new(),
            available_values: Vec::new(),
            clobber: None,
        }
    }

    /// Starts a query for `location` at the point after `accesses`, which are the first accesses of
    /// `block`.
    pub fn start_query(
        &mut self,
        location: &MemoryLocation,
        block: Block,
        accesses: &'a [MemoryAccess],
    ) -> Option<()> {
        self.entry_locations.clear();
        self.exit_locations.clear();
        self.worklist.clear();
        self.available_values.clear();
        self.remaining_steps = self.scan_limit;
        self.clobber = None;
        self.scan_block(location, block, accesses)
    }

    /// Scans every path backward, but not past the start of `barrier`.
    pub fn scan_predecessors(
        &mut self,
        region: RegionAccesses<'a>,
        barrier: Option<Block>,
    ) -> Option<()> {
        while let Some(block) = self.worklist.pop() {
            if block == self.func.entry() {
                return None;
            }
            if Some(block) != barrier {
                for &from in self.cfg.predecessors(block) {
                    self.scan_edge(region, from, block)?;
                }
            }
        }
        Some(())
    }

    /// The translated location at the start of `block`, if the scan has reached it.
    pub fn location_at(&self, block: Block) -> Option<&MemoryLocation> {
        self.entry_locations.get(&block)
    }

    /// Scans backward across the edge from `from` to `to`.
    pub fn scan_edge(&mut self, region: RegionAccesses<'a>, from: Block, to: Block) -> Option<()> {
        self.remaining_steps = self.remaining_steps.checked_sub(1)?;
        let location = self.aliases.phi_translate(&self.entry_locations[&to], from, to)?;
        match self.exit_locations.insert(from, location.clone()) {
            Some(previous) if previous == location => Some(()),
            Some(_) => None,
            None => self.scan_block(&location, from, region.in_block(self.cfg, from)),
        }
    }

    fn scan_block(
        &mut self,
        location: &MemoryLocation,
        block: Block,
        accesses: &'a [MemoryAccess],
    ) -> Option<()> {
        for access in accesses.iter().rev() {
            self.remaining_steps = self.remaining_steps.checked_sub(1)?;
            let value = match &access.kind {
                AccessKind::Read(read) if read == location => {
                    AvailableValue::Operand(self.func[access.inst].dest?.into())
                }
                AccessKind::Write(written, stored) if written == location => {
                    AvailableValue::Operand(*stored)
                }
                AccessKind::Allocate(object) if *object == location.object => {
                    self.find_initial_value(access, location)?
                }
                AccessKind::Write(written, _) if self.aliases.may_alias(written, location) => {
                    return self.stop_at_clobber(access);
                }
                AccessKind::Escape { writes: true, .. } | AccessKind::Free(_) => {
                    return self.stop_at_clobber(access);
                }
                _ => continue,
            };
            self.available_values.push((block, value));
            return Some(());
        }
        match self.entry_locations.insert(block, location.clone()) {
            Some(previous) if previous != *location => return None,
            Some(_) => {}
            None => self.worklist.push(block),
        }
        Some(())
    }

    fn stop_at_clobber(&mut self, access: &'a MemoryAccess) -> Option<()> {
        self.clobber = Some(access);
        None
    }

    fn find_initial_value(
        &self,
        access: &MemoryAccess,
        location: &MemoryLocation,
    ) -> Option<AvailableValue> {
        if self.func.effects(access.inst).contains(Effects::MAY_BE_UNDEFINED) {
            return Some(AvailableValue::Uninitialized);
        }
        let allocation = as_allocation(self.func, access.inst)?;
        let element = allocation.elements.get(location.constant_index(allocation.length?)?);
        Some(element.map_or(AvailableValue::Zero, |&element| AvailableValue::Operand(element)))
    }
}
