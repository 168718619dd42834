//! Finds the nesting depths of speculation at each instruction, and groups the speculative
//! instructions into regions.

use cranelift_entity::{EntityRef, entity_impl};
use imp_analysis::UnionFind;
use imp_ir::Name;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::bril::ast::{Body, ItemKind};

/// The number of innermost levels of speculation whose variables stay saved.
pub(super) const MAX_SAVED_LEVELS: usize = 8;

/// A set of nesting depths: bit `n` stands for depth `n`, and [`DEEPER`] for all greater depths.
pub(super) type DepthSet = u16;

pub(super) const NOT_SPECULATING: DepthSet = 1;
pub(super) const DEEPER: DepthSet = 1 << (MAX_SAVED_LEVELS + 1);

/// Returns the largest number of levels that are saved at any of `depths`.
pub(super) fn count_saved_levels(depths: DepthSet) -> usize {
    (depths.checked_ilog2().unwrap_or(0) as usize).min(MAX_SAVED_LEVELS)
}

/// The index of an item of the body, or of the body's end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ItemIndex(u32);
entity_impl!(ItemIndex);

/// A connected component of the items, under the edges that are taken during speculation. So it
/// contains everything that executes between a `speculate` and the end of that speculation.
#[derive(Default)]
pub(super) struct Region {
    /// The depths of all its items.
    pub depths: DepthSet,
    /// The variables that it assigns, and that may be read after an abort.
    pub saved_vars: IndexSet<Name, FxBuildHasher>,
    /// The targets of its guards.
    pub abort_targets: IndexSet<Name, FxBuildHasher>,
    /// The index of its last `guard` in the body.
    pub last_guard_index: Option<usize>,
}

pub(super) struct Regions {
    /// The possible depths before each item, followed by those at the end of the body.
    pub depths: Vec<DepthSet>,
    /// The index in `regions` of each speculative item, `speculate` and `guard`, by its own index.
    pub region_indices: FxHashMap<usize, usize>,
    pub regions: Vec<Region>,
}

impl Regions {
    pub fn compute(body: &Body) -> Regions {
        let (depths, components) = propagate_depths(body);
        let leaders = components.into_leaders();
        let global_names = find_global_names(body);
        let mut regions = IndexMap::<ItemIndex, Region, FxBuildHasher>::default();
        let mut region_indices = FxHashMap::default();
        for (index, item) in body.items.iter().enumerate() {
            if depths[index] <= NOT_SPECULATING
                && !matches!(item.kind, ItemKind::Speculate | ItemKind::Guard(_))
            {
                continue;
            }
            let entry = regions.entry(leaders[index]);
            region_indices.insert(index, entry.index());
            let region = entry.or_default();
            region.depths |= depths[index];
            let dest = item.dest.map(|dest| dest.name);
            region.saved_vars.extend(dest.filter(|name| global_names.contains(name)));
            if let ItemKind::Guard(target) = item.kind {
                region.abort_targets.insert(target);
                region.last_guard_index = Some(index);
            }
        }
        Regions { depths, region_indices, regions: regions.into_values().collect() }
    }
}

/// A forward dataflow analysis. Returns [`Regions::depths`], and the items' connected components.
fn propagate_depths(body: &Body) -> (Vec<DepthSet>, UnionFind<ItemIndex>) {
    let mut label_indices = FxHashMap::default();
    for (index, item) in body.items.iter().enumerate() {
        if let ItemKind::Label(label) = item.kind {
            label_indices.insert(label, index);
        }
    }
    let mut depths = vec![0; body.items.len() + 1];
    let mut components = UnionFind::new(depths.len());
    let mut worklist = vec![(0, NOT_SPECULATING)];
    while let Some((index, incoming)) = worklist.pop() {
        let added = incoming & !depths[index];
        depths[index] |= added;
        let Some(item) = body.items.get(index).filter(|_| added != 0) else { continue };
        let (at_next_item, at_targets) = match item.kind {
            ItemKind::Speculate => (((added & !DEEPER) << 1) | (added & DEEPER), 0),
            ItemKind::Commit if added == NOT_SPECULATING => (0, 0),
            ItemKind::Commit => (NOT_SPECULATING, 0),
            ItemKind::Guard(_) => (added, (added >> 1) | (added & DEEPER)),
            ItemKind::Call(_) => (added & NOT_SPECULATING, 0),
            kind if kind.is_terminator() => (0, added),
            _ => (added, 0),
        };
        let jumps = item.kind.targets().iter().map(|label| (label_indices[label], at_targets));
        for (successor, outgoing) in jumps.chain([(index + 1, at_next_item)]) {
            worklist.push((successor, outgoing));
            if outgoing > NOT_SPECULATING {
                components.merge_classes(ItemIndex::new(index), ItemIndex::new(successor));
            }
        }
    }
    (depths, components)
}

/// Returns the variables that are read with no assignment since the preceding label. No other is
/// live at a label, which is where an abort continues. These are the global names of semi-pruned SSA.
fn find_global_names(body: &Body) -> FxHashSet<Name> {
    let mut global_names = FxHashSet::default();
    let mut label_index = 0;
    // For each variable, the index of the label that precedes its latest assignment.
    let mut assignment_labels = FxHashMap::default();
    for (index, item) in body.items.iter().enumerate() {
        if let ItemKind::Label(_) = item.kind {
            label_index = index;
        }
        let args = body.args(item).iter();
        global_names.extend(args.filter(|&arg| assignment_labels.get(arg) != Some(&label_index)));
        assignment_labels.extend(item.dest.map(|dest| (dest.name, label_index)));
    }
    global_names
}
