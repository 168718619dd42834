//! Removes the `phi` of Bril's older SSA extension.
//!
//! brili executes a `phi` like any other instruction, and not in parallel with its neighbours. It
//! copies the argument that belongs to the previous label, and leaves its destination unassigned if
//! there is none or if that is unassigned, as `__undefined` is. So the instructions from a label to
//! its last `phi` are cloned for each predecessor, and in each clone a `phi` is a copy. After a failed
//! `guard`, the previous label is that of the `speculate`.
//!
//! ```text
//! .a: jmp .m;                     .a: jmp .m.from.a;
//! .b:                       =>    .b:
//! .m: x = phi u v .a .b;          .m.from.b: x = id v; jmp .m;
//!                                 .m.from.a: x = id u;
//!                                 .m:
//! ```

use imp_ir::{Diagnostic, Name};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::emitter::Emitter;
use crate::bril::ast::{Body, Function, Item, ItemKind};

/// A label that is followed by a `phi`.
#[derive(Default)]
struct Join {
    /// The index of the last `phi` before the next label.
    last_phi_index: usize,
    /// The label of the clone for each previous label. `None` is the start of the function.
    clones: IndexMap<Option<Name>, Name, FxBuildHasher>,
}

struct PhiRemover<'a, 'e> {
    body: &'a Body,
    joins: FxHashMap<Name, Join>,
    /// The argument of the `phi` at an index, for a previous label.
    phi_args: FxHashMap<(usize, Name), Name>,
    /// The labels under which the function has a `speculate`. `None` is its start.
    speculation_labels: IndexSet<Option<Name>, FxBuildHasher>,
    /// A variable that is never assigned.
    unassigned: Name,
    emitter: &'a mut Emitter<'e>,
}

pub(super) fn remove_phis(
    function: &Function,
    body: &mut Body,
    emitter: &mut Emitter,
) -> Result<(), Diagnostic> {
    if !body.items.iter().any(|item| matches!(item.kind, ItemKind::Phi)) {
        return Ok(());
    }
    emitter.begin_body(function, body);
    let mut remover = PhiRemover {
        body,
        joins: FxHashMap::default(),
        phi_args: FxHashMap::default(),
        speculation_labels: IndexSet::default(),
        unassigned: emitter.generate_name("__undefined"),
        emitter,
    };
    remover.find_joins();
    remover.name_clones()?;
    remover.emit_body()?;
    *body = emitter.finish_body();
    Ok(())
}

impl PhiRemover<'_, '_> {
    fn find_joins(&mut self) {
        let mut current_label = None;
        for (index, item) in self.body.items.iter().enumerate() {
            match (item.kind, current_label) {
                (ItemKind::Label(label), _) => current_label = Some(label),
                (ItemKind::Speculate, _) => drop(self.speculation_labels.insert(current_label)),
                (ItemKind::Phi, Some(label)) => {
                    self.joins.entry(label).or_default().last_phi_index = index;
                    let (args, labels) = self.body.split_phi_operands(item);
                    for (&arg, &label) in args.iter().zip(labels) {
                        self.phi_args.entry((index, label)).or_insert(arg);
                    }
                }
                _ => {}
            }
        }
    }

    /// Finds the predecessors of each join. One that falls through gets the first clone.
    fn name_clones(&mut self) -> Result<(), Diagnostic> {
        let mut jumps = Vec::new();
        let mut current_label = None;
        let mut falls_through = true;
        for item in &self.body.items {
            match item.kind {
                ItemKind::Label(label) => {
                    if falls_through {
                        self.name_clone(current_label, label);
                    }
                    current_label = Some(label);
                }
                ItemKind::Guard(target) if self.joins.contains_key(&target) => {
                    if self.speculation_labels.len() > 1 {
                        let message = "a `guard` whose target has a `phi` is not supported if \
                                       `speculate` occurs under several labels";
                        return Err(Diagnostic::for_limit(item.span, message));
                    }
                    jumps.push((self.get_speculation_label(), target));
                }
                _ => jumps.extend(item.kind.targets().iter().map(|&to| (current_label, to))),
            }
            falls_through = !item.kind.is_terminator();
        }
        for (source, target) in jumps {
            self.name_clone(source, target);
        }
        Ok(())
    }

    /// Returns the previous label at the target of a `guard`, if that has a `phi`.
    fn get_speculation_label(&self) -> Option<Name> {
        self.speculation_labels.first().copied().flatten()
    }

    fn name_clone(&mut self, source: Option<Name>, target: Name) {
        let Some(join) = self.joins.get_mut(&target) else { return };
        join.clones.entry(source).or_insert_with(|| {
            let source = source.map_or("entry".into(), |it| self.emitter.symbols.format_name(it));
            self.emitter.derive_name(target, &format!("from.{source}"))
        });
    }

    fn emit_body(&mut self) -> Result<(), Diagnostic> {
        let mut current_label = None;
        let mut index = 0;
        while let Some(item) = self.body.items.get(index) {
            if let ItemKind::Label(label) = item.kind {
                current_label = Some(label);
                if let Some(join) = self.joins.get(&label) {
                    let last_phi_index = join.last_phi_index;
                    for (previous_label, clone_label) in join.clones.clone() {
                        self.emitter.span = item.span;
                        self.emitter.emit_label(clone_label);
                        for cloned_index in index + 1..=last_phi_index {
                            self.emit_item(cloned_index, previous_label, current_label);
                        }
                        self.emitter.emit_jump(label);
                        self.emitter.check_budget()?;
                    }
                    self.emit_item(index, None, current_label);
                    index = last_phi_index + 1;
                    continue;
                }
            }
            self.emit_item(index, None, current_label);
            index += 1;
        }
        Ok(())
    }

    fn emit_item(&mut self, index: usize, previous: Option<Name>, current: Option<Name>) {
        let item: &Item = &self.body.items[index];
        self.emitter.span = item.span;
        let is_guard = matches!(item.kind, ItemKind::Guard(_));
        let source = if is_guard { self.get_speculation_label() } else { current };
        let redirect = |target| self.joins.get(&target).map_or(target, |it| it.clones[&source]);
        let kind = match (item.kind, previous) {
            (ItemKind::Phi, None) => {
                return self.emitter.emit_runtime_error("`phi` is executed with no previous label");
            }
            (ItemKind::Phi, Some(label)) => {
                let arg = *self.phi_args.get(&(index, label)).unwrap_or(&self.unassigned);
                return self.emitter.emit_for(item, ItemKind::UncheckedCopy, item.dest, &[arg]);
            }
            (ItemKind::Jump(target), _) => ItemKind::Jump(redirect(target)),
            (ItemKind::Guard(target), _) => ItemKind::Guard(redirect(target)),
            (ItemKind::Branch(targets), _) => ItemKind::Branch(targets.map(redirect)),
            (kind, _) => kind,
        };
        self.emitter.emit_for(item, kind, item.dest, self.body.args(item));
    }
}
