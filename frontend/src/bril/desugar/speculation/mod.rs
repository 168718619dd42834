//! Removes speculation. `speculate` saves the variables of its [`Region`], and a failed `guard`
//! restores them. Memory and output are not rolled back.
//!
//! ```text
//! speculate;                x.saved = id x; depth = add depth one;
//! x = ...;            =>    x = ...;
//! guard ok .slow;           br ok .pass .fail; .fail: jmp .abort;
//!                           .abort: x = id x.saved; depth = sub depth one; jmp .slow;
//!                           .pass: nop;
//! commit;                   depth = const 0;
//! ```
//!
//! The guards of a region share one abort block, so the result has linear size. If they have several
//! targets, each guard records the number of its own, and the abort block branches on that.
//!
//! For nested speculation, the saved values of a variable form a stack of variables, which is
//! shifted. Beyond [`MAX_SAVED_LEVELS`], that drops the outermost level, which matters only if it is
//! aborted later. As in brili, `commit` ends every level.

mod regions;

use imp_ir::{Diagnostic, Name, Type, VarData};

use super::emitter::{Emitter, select_opcode};
use crate::bril::ast::{Body, Function, ItemKind, Literal};
use regions::{
    DEEPER, DepthSet, MAX_SAVED_LEVELS, NOT_SPECULATING, Region, Regions, count_saved_levels,
};

/// A region, and the names that its code uses.
struct NamedRegion<'a> {
    region: &'a Region,
    /// For each saved variable: that variable, followed by its saved values, the most recent first.
    stacks: Vec<Vec<Name>>,
    abort_label: Name,
    /// The variable with the index of the failed guard's target in [`Region::abort_targets`].
    target_number: Name,
}

impl<'a> NamedRegion<'a> {
    fn new(region: &'a Region, emitter: &mut Emitter) -> NamedRegion<'a> {
        let mut stacks = Vec::new();
        if region.last_guard_index.is_some() {
            for &name in &region.saved_vars {
                let levels = 0..count_saved_levels(region.depths);
                let saved = levels.map(|_| emitter.derive_name(name, "saved"));
                stacks.push(std::iter::once(name).chain(saved).collect());
            }
        }
        let [abort_label, target_number] =
            ["_abort", "_target"].map(|it| emitter.generate_name(it));
        NamedRegion { region, stacks, abort_label, target_number }
    }

    fn may_drop_levels(&self) -> bool {
        self.region.depths & DEEPER != 0
    }
}

struct SpeculationRemover<'a, 'e> {
    /// The variable that counts the active `speculate` instructions.
    depth: VarData,
    /// The variable that counts the levels in the stacks, in the regions that may drop levels.
    saved_count: VarData,
    emitter: &'a mut Emitter<'e>,
}

pub(super) fn remove_speculation(
    function: &Function,
    body: &mut Body,
    emitter: &mut Emitter,
) -> Result<(), Diagnostic> {
    use ItemKind::{Commit, Guard, Speculate};
    if !body.items.iter().any(|item| matches!(item.kind, Speculate | Guard(_) | Commit)) {
        return Ok(());
    }
    emitter.begin_body(function, body);
    let Regions { depths, region_indices, regions } = Regions::compute(body);
    let regions: Vec<_> = regions.iter().map(|it| NamedRegion::new(it, emitter)).collect();
    let [depth, saved_count] = ["_depth", "_saved"]
        .map(|stem| VarData { name: emitter.generate_name(stem), ty: Type::I64 });
    emitter.assign_integer(depth.name, 0);
    if regions.iter().any(NamedRegion::may_drop_levels) {
        emitter.assign_integer(saved_count.name, 0);
    }
    let mut remover = SpeculationRemover { depth, saved_count, emitter };
    for (index, &depths) in depths[..body.items.len()].iter().enumerate() {
        let region = region_indices.get(&index).map(|&region_index| &regions[region_index]);
        remover.emit_item(body, index, depths, region);
        remover.emitter.check_budget()?;
    }
    remover.emitter.span = function.span;
    remover.check_not_speculating(depths[body.items.len()], "the function ends during speculation");
    *body = emitter.finish_body();
    Ok(())
}

impl SpeculationRemover<'_, '_> {
    /// Emits the replacement of the item at `index`, which executes at one of `depths`.
    fn emit_item(
        &mut self,
        body: &Body,
        index: usize,
        depths: DepthSet,
        region: Option<&NamedRegion>,
    ) {
        let item = &body.items[index];
        self.emitter.span = item.span;
        match (item.kind, region) {
            (ItemKind::Speculate, Some(region)) => self.emit_speculate(depths, region),
            (ItemKind::Guard(target), Some(region)) => {
                let labels = ["_pass", "_fail"].map(|stem| self.emitter.generate_name(stem));
                self.emitter.emit_implicit(ItemKind::Branch(labels), None, body.args(item));
                self.emitter.emit_label(labels[1]);
                self.emit_guard_failure(target, depths, region);
                // An implicit jump must go forward, so the abort block follows the last guard.
                if region.region.last_guard_index == Some(index) {
                    self.emit_abort(region);
                }
                self.emitter.emit_label(labels[0]);
                self.emitter.emit_explicit(select_opcode("nop"), None, &[]);
            }
            (ItemKind::Commit, _) => {
                self.check_speculating(depths, "`commit` is executed outside speculation");
                self.emitter.emit_explicit(ItemKind::Const(Literal::Int(0)), Some(self.depth), &[]);
            }
            (ItemKind::Call(_), _) => {
                self.check_not_speculating(depths, "`call` is not allowed during speculation");
                self.emitter.emit_clone(body, item);
            }
            (ItemKind::Return, _) => {
                self.check_not_speculating(depths, "`ret` is not allowed during speculation");
                self.emitter.emit_clone(body, item);
            }
            _ => self.emitter.emit_clone(body, item),
        }
    }

    fn emit_speculate(&mut self, depths: DepthSet, region: &NamedRegion) {
        for stack in &region.stacks {
            for pair in stack.windows(2).take(count_saved_levels(depths) + 1).rev() {
                emit_unchecked_copy(self.emitter, pair[1], pair[0]);
            }
        }
        if region.may_drop_levels() {
            let has_room =
                self.emitter.emit_comparison("lt", self.saved_count.name, MAX_SAVED_LEVELS as i64);
            let done_label = self.emitter.emit_branch(has_room);
            self.update_counter("add", self.saved_count);
            self.emitter.emit_label(done_label);
        }
        let args = [self.depth.name, self.emitter.emit_integer(1)];
        self.emitter.emit_explicit(select_opcode("add"), Some(self.depth), &args);
    }

    /// Emits the code that a failed `guard` with the given `target` executes before the abort block.
    fn emit_guard_failure(&mut self, target: Name, depths: DepthSet, region: &NamedRegion) {
        self.check_speculating(depths, "`guard` fails outside speculation");
        let targets = &region.region.abort_targets;
        if targets.len() > 1 {
            let number = targets.get_index_of(&target).expect("the guard belongs to the region");
            self.emitter.assign_integer(region.target_number, number as i64);
        }
        self.emitter.emit_jump(region.abort_label);
    }

    fn emit_abort(&mut self, region: &NamedRegion) {
        self.emitter.emit_label(region.abort_label);
        if region.may_drop_levels() {
            let is_dropped = self.emitter.emit_comparison("eq", self.saved_count.name, 0);
            let saved_label = self.emitter.emit_branch(is_dropped);
            self.emitter.emit_limit_error(&format!(
                "aborts unwind more than the limit of {MAX_SAVED_LEVELS} levels of speculation"
            ));
            self.emitter.emit_label(saved_label);
            self.update_counter("sub", self.saved_count);
        }
        for pair in region.stacks.iter().flat_map(|stack| stack.windows(2)) {
            emit_unchecked_copy(self.emitter, pair[0], pair[1]);
        }
        self.update_counter("sub", self.depth);
        let targets = region.region.abort_targets.as_slice();
        let (&last_target, other_targets) = targets.split_last().expect("the region has a guard");
        for (number, &target) in (0..).zip(other_targets) {
            let matches = self.emitter.emit_comparison("eq", region.target_number, number);
            let next_label = self.emitter.emit_branch(matches);
            self.emitter.emit_explicit(ItemKind::Jump(target), None, &[]);
            self.emitter.emit_label(next_label);
        }
        self.emitter.emit_explicit(ItemKind::Jump(last_target), None, &[]);
    }

    /// Emits the implicit instruction `counter = opcode counter 1`.
    fn update_counter(&mut self, opcode: &str, counter: VarData) {
        let args = [counter.name, self.emitter.emit_integer(1)];
        self.emitter.emit_implicit(select_opcode(opcode), Some(counter), &args);
    }

    fn check_speculating(&mut self, depths: DepthSet, message: &str) {
        if depths & NOT_SPECULATING != 0 {
            self.check_depth("eq", message);
        }
    }

    fn check_not_speculating(&mut self, depths: DepthSet, message: &str) {
        if depths > NOT_SPECULATING {
            self.check_depth("gt", message);
        }
    }

    /// Emits the run-time error `message` for the case that `comparison depth 0` is true.
    fn check_depth(&mut self, comparison: &str, message: &str) {
        let is_invalid = self.emitter.emit_comparison(comparison, self.depth.name, 0);
        self.emitter.emit_error_if(is_invalid, message);
    }
}

fn emit_unchecked_copy(emitter: &mut Emitter, dest: Name, source: Name) {
    let dest = VarData { name: dest, ty: Type::Any };
    emitter.emit_implicit(ItemKind::UncheckedCopy, Some(dest), &[source]);
}
