//! Resolves the `label` fields that JSON instructions have beside their `op`.
//!
//! brili executes such an object as an instruction, but a jump goes to the first object of either
//! kind that has its label.

use std::mem;

use imp_ir::Name;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bril::ast::{Body, ItemKind};

/// Inserts a label before each instruction of `body` that a jump reaches by its `label` field, and
/// removes the later labels with that name. `attached_labels` has those fields, by item index.
pub(super) fn insert_attached_labels(body: &mut Body, attached_labels: &FxHashMap<usize, Name>) {
    let targets = body.items.iter().flat_map(|item| item.kind.targets());
    let mut unresolved: FxHashSet<Name> = targets.copied().collect();
    let mut inserted = FxHashSet::default();
    for (index, item) in mem::take(&mut body.items).into_iter().enumerate() {
        match (item.kind, attached_labels.get(&index)) {
            (ItemKind::Label(label), _) if inserted.contains(&label) => continue,
            (ItemKind::Label(label), _) => drop(unresolved.remove(&label)),
            (_, Some(&label)) if unresolved.remove(&label) => {
                inserted.insert(label);
                body.push_item(ItemKind::Label(label), None, &[], item.span);
            }
            _ => {}
        }
        body.items.push(item);
    }
}
