//! Aggressive dead-code elimination, by mark and sweep (section 7.1 of Cytron et al., "Efficiently
//! Computing Static Single Assignment Form and the Control Dependence Graph", 1991). Accepts SSA
//! and non-SSA form.
//!
//! ```text
//! q = q + 1
//! if c goto a else b        =>    goto b
//! a: q = 0; goto b                a: goto b
//! b: print(r)                     b: print(r)
//! ```
//!
//! The live roots are instructions with side effects (including those that may trap) and back edges
//! (so infinite loops are preserved). Liveness propagates along use-def chains and control
//! dependences. All other instructions are deleted, including dead cycles such as `q = q + 1`.

use bumpalo::collections::Vec;
use cranelift_entity::SecondaryMap;
use imp_analysis::{Chains, ControlDependence, Phi, Value, ValueMap};
use imp_ir::{Block, Cfg, Form, Function, Inst, InstData, Op};

use crate::{Change, Context};

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, chains) = (cx.cfg(func), cx.chains(func));
    let mut change = Change::Cfg.when(func.remove_unreachable_blocks(cfg));
    let control = cx.control_dependence(func);
    let marks = mark_live_values(func, cx, control);

    for block_index in 0..func.layout.len() {
        let block = func.layout[block_index];
        change |= Change::Instructions.when(remove_dead_params(func, block, cfg, chains, &marks));
    }
    for block_index in 0..func.layout.len() {
        let block = func.layout[block_index];
        let branch = func.terminator(block);
        if matches!(func[branch].op, Op::Branch(_)) && marks[Value::Inst(branch)] != Mark::Live {
            cx.emit_remark(func[branch].span, || {
                "removed this branch: no live code depends on it".into()
            });
            let join = control.postdominator(block).expect("a dead branch has a postdominator");
            func.set_jump(block, join);
            change = Change::Cfg;
        }
    }
    report_dead_insts(func, cx, &marks);
    let should_keep = |inst, data: &InstData| {
        (marks[Value::Inst(inst)] == Mark::Live && !is_self_copy(data)) || data.op.is_terminator()
    };
    change |= Change::Instructions.when(func.retain_insts(should_keep));
    change
}

/// Whether `data` is `x = x`, which is deleted even if `x` is live.
#[inline]
fn is_self_copy(data: &InstData) -> bool {
    matches!(data.op, Op::Copy) && data.args[0].var() == data.dest
}

/// The mark phase. Most definitions precede their uses, so one backward traversal finds most live
/// values. Only a value that becomes live after it was visited goes through the worklist.
fn mark_live_values<'a>(
    func: &Function,
    cx: &Context<'a>,
    control: &ControlDependence,
) -> ValueMap<'a, Mark> {
    let (cfg, chains) = (cx.cfg(func), cx.chains(func));
    let mut marker = LivenessMarker {
        func,
        cfg,
        chains,
        control,
        marks: chains.new_value_map(cx.scratch, Mark::Unvisited),
        is_block_live: func.new_block_map(false),
        has_live_phi: func.new_block_map(false),
        worklist: Vec::new_in(cx.scratch),
    };
    for &block in cfg.reverse_postorder().iter().rev() {
        let terminator = func.terminator(block);
        if marker.visit_value(Value::Inst(terminator), || control.postdominator(block).is_none()) {
            marker.mark_inst_dependencies(terminator, block);
        }
        for &inst in func.body(block).iter().rev() {
            let is_root = || !cx.effects(func, inst).is_removable_if_unused();
            if marker.visit_value(Value::Inst(inst), is_root) {
                marker.mark_inst_dependencies(inst, block);
            }
        }
        for phi in chains.phis(block) {
            if marker.visit_value(Value::Phi(phi), || false) {
                marker.mark_phi_dependencies(phi, block);
            }
        }
        while let Some(value) = marker.worklist.pop() {
            let block = chains.defining_block(func, value);
            match value {
                Value::Inst(inst) => marker.mark_inst_dependencies(inst, block),
                Value::Phi(phi) => marker.mark_phi_dependencies(phi, block),
                Value::Const(_) | Value::Entry(_) => {}
            }
        }
    }
    marker.marks
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unvisited,
    /// Visited, with no live user so far.
    Dead,
    Live,
}

struct LivenessMarker<'f, 'a> {
    func: &'f Function,
    cfg: &'f Cfg,
    chains: &'f Chains,
    control: &'f ControlDependence,
    marks: ValueMap<'a, Mark>,
    is_block_live: SecondaryMap<Block, bool>,
    has_live_phi: SecondaryMap<Block, bool>,
    /// Values that went from `Dead` to `Live`, whose dependencies are still to be marked.
    worklist: Vec<'a, Value>,
}

impl LivenessMarker<'_, '_> {
    /// Marks `value` as live or dead, and returns whether it is live.
    #[inline(always)]
    fn visit_value(&mut self, value: Value, is_root: impl FnOnce() -> bool) -> bool {
        let is_live = self.marks[value] == Mark::Live || is_root();
        self.marks[value] = if is_live { Mark::Live } else { Mark::Dead };
        is_live
    }

    /// Marks the operands of `inst`, and the branches that its `block` is control dependent on.
    #[inline(always)]
    fn mark_inst_dependencies(&mut self, inst: Inst, block: Block) {
        let LivenessMarker { func, chains, .. } = *self;
        if !self.is_block_live[block] && !is_self_copy(&func[inst]) {
            self.mark_block_live(block);
        }
        // A jump argument is live only if the block parameter that receives it is.
        if !matches!(func[inst].op, Op::Jump(_)) {
            for arg in chains.args(func, inst) {
                self.mark_live(arg);
            }
        }
    }

    #[inline(always)]
    fn mark_phi_dependencies(&mut self, phi: Phi, block: Block) {
        let LivenessMarker { func, cfg, chains, .. } = *self;
        for input in chains.incoming_values(func, cfg, phi) {
            self.mark_live(input);
        }
        // In SSA form the incoming edge selects the phi's value, so every predecessor is live.
        if func.form == Form::Ssa && !std::mem::replace(&mut self.has_live_phi[block], true) {
            for &predecessor in cfg.predecessors(block) {
                self.mark_block_live(predecessor);
            }
        }
    }

    #[inline(always)]
    fn mark_live(&mut self, value: Value) {
        if value.is_computed()
            && std::mem::replace(&mut self.marks[value], Mark::Live) == Mark::Dead
        {
            self.worklist.push(value);
        }
    }

    /// Marks the branches that `block` is control dependent on.
    fn mark_block_live(&mut self, block: Block) {
        if !std::mem::replace(&mut self.is_block_live[block], true) {
            for &branch_block in self.control.control_dependences(block) {
                self.mark_live(Value::Inst(self.func.terminator(branch_block)));
            }
        }
    }
}

/// Removes the dead parameters of `block` and the matching jump arguments. Returns whether there
/// were any.
fn remove_dead_params(
    func: &mut Function,
    block: Block,
    cfg: &Cfg,
    chains: &Chains,
    marks: &ValueMap<Mark>,
) -> bool {
    let is_live = |index| marks[Value::Phi(chains.param_phi(block, index))] == Mark::Live;
    let has_dead_params = !(0..func[block].params.len()).all(is_live);
    if has_dead_params {
        func.retain_params(block, cfg.predecessors(block), is_live);
    }
    has_dead_params
}

/// Emits a remark for each dead instruction that has a result and is not a copy.
fn report_dead_insts(func: &Function, cx: &Context, marks: &ValueMap<Mark>) {
    if !cx.remarks_enabled() {
        return;
    }
    let is_dead =
        |&inst: &Inst| marks[Value::Inst(inst)] != Mark::Live && func[inst].op != Op::Copy;
    for inst in func.insts().filter(is_dead) {
        if let Some(dest) = func[inst].dest {
            cx.emit_remark(func[inst].span, || {
                format!("removed dead code: {} is never needed", cx.describe_var(func, dest))
            });
        }
    }
}
