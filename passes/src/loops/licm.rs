//! Loop-invariant code motion (LICM). Requires SSA form.
//!
//! ```text
//! goto loop(0)                       t = a * b; goto loop(0)
//! loop(i): t = a * b; ...      =>    loop(i): ...
//! ```
//!
//! An instruction whose operands are all defined outside a loop is hoisted to the loop's preheader.
//!
//! - A pure instruction is safe to speculate. It moves to the least frequently executed preheader
//!   among the loops in which it is invariant.
//! - An instruction that may trap moves only if it is guaranteed to execute in the first iteration,
//!   before any observable side effect.
//! - A load moves only if no write in the loop may alias it.

use std::cell::OnceCell;

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::Chains;
use imp_analysis::memory::{MemoryAccess, RegionAccesses};
use imp_ir::{Block, CsrMap, Effects, Function, Inst, Loop, Loops, Op, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Change, Context};

/// An instruction with any of these effects is never hoisted.
const MUTATING_EFFECTS: Effects =
    Effects::IO.union(Effects::WRITES_HEAP).union(Effects::WRITES_GLOBAL).union(Effects::ALLOCATES);

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let loop_count = loops.inner_first().len();
    if loop_count == 0 {
        return Change::None;
    }
    let hoists = HoistPlanner::new(func, cx).plan_hoists();
    if hoists.is_empty() {
        return Change::None;
    }
    let mut hoisted = EntitySet::<Inst>::new();
    hoisted.extend(hoists.iter().map(|&(_, inst)| inst));
    func.retain_insts(|inst, _| !hoisted.contains(inst));

    let hoists_by_loop = CsrMap::new(loop_count, &hoists);
    let old_block_count = func.block_count();
    for loop_id in loops.inner_first().filter(|&loop_id| !hoists_by_loop[loop_id].is_empty()) {
        let preheader = func.ensure_preheader(cfg, loops, loop_id);
        for &inst in &hoists_by_loop[loop_id] {
            cx.emit_remark(func[inst].span, || "hoisted this loop-invariant instruction".into());
            func.insert_before_terminator(preheader, inst);
        }
    }
    if func.block_count() > old_block_count { Change::Cfg } else { Change::Instructions }
}

struct HoistPlanner<'a> {
    func: &'a Function,
    cx: &'a Context<'a>,
    loops: &'a Loops,
    chains: &'a Chains,
    /// For each variable whose definition is hoisted, a block in the same loops as the preheader,
    /// which may not exist yet.
    hoisted_blocks: SecondaryMap<Var, Option<Block>>,
    /// The blocks that are guaranteed to execute in the first iteration of their innermost loop.
    guaranteed_blocks: OnceCell<EntitySet<Block>>,
    /// The union of the effects in each loop, including its inner loops.
    loop_effects: OnceCell<SecondaryMap<Loop, Effects>>,
    accesses: OnceCell<FxHashMap<Inst, InstAccesses<'a>>>,
}

/// The memory accesses of one instruction, each with all the accesses to the same region.
type InstAccesses<'a> = SmallVec<[(RegionAccesses<'a>, &'a MemoryAccess); 1]>;

impl<'a> HoistPlanner<'a> {
    fn new(func: &'a Function, cx: &'a Context<'a>) -> Self {
        HoistPlanner {
            func,
            cx,
            loops: cx.loops(func),
            chains: cx.chains(func),
            hoisted_blocks: SecondaryMap::new(),
            guaranteed_blocks: OnceCell::new(),
            loop_effects: OnceCell::new(),
            accesses: OnceCell::new(),
        }
    }

    /// Returns each instruction to hoist, with the outermost loop that it leaves. Definitions
    /// precede their uses.
    fn plan_hoists(mut self) -> Vec<(Loop, Inst)> {
        let HoistPlanner { func, cx, loops, .. } = self;
        let mut hoists = Vec::new();
        // The loops in which an observable side effect precedes the current instruction.
        let mut loops_with_effects = EntitySet::<Loop>::new();
        for &block in cx.cfg(func).reverse_postorder() {
            let Some(innermost) = loops.innermost(block) else { continue };
            for &inst in func.body(block) {
                let follows_side_effect = loops_with_effects.contains(innermost);
                if let Some(loop_id) = self.select_loop(inst, block, innermost, follows_side_effect)
                {
                    hoists.push((loop_id, inst));
                    if let Some(dest) = func[inst].dest {
                        self.hoisted_blocks[dest] = Some(self.get_header_idom(loop_id));
                    }
                } else if cx.effects(func, inst).intersects(Effects::OBSERVABLE) {
                    loops_with_effects.insert(innermost);
                }
            }
        }
        hoists
    }

    /// Returns the immediate dominator of the loop's header, which approximates its preheader.
    fn get_header_idom(&self, loop_id: Loop) -> Block {
        let idom = self.cx.dominators(self.func).idom(self.loops.header(loop_id));
        idom.expect("the entry block is not a loop header")
    }

    #[inline]
    fn is_invariant(&self, inst: Inst, loop_id: Loop) -> bool {
        let HoistPlanner { func, chains, .. } = *self;
        let defining_block = |var: Var| {
            self.hoisted_blocks[var]
                .unwrap_or_else(|| chains.defining_block(func, chains.value(var.into())))
        };
        func[inst].uses().all(|var| !self.loops.contains(loop_id, defining_block(var)))
    }

    /// Returns the outermost loop that `inst`, in `block` of the loop `innermost`, should be
    /// hoisted out of.
    fn select_loop(
        &self,
        inst: Inst,
        block: Block,
        innermost: Loop,
        follows_side_effect: bool,
    ) -> Option<Loop> {
        let HoistPlanner { func, cx, loops, .. } = *self;
        let effects = cx.effects(func, inst);
        if effects.intersects(MUTATING_EFFECTS)
            || func[inst].op == Op::Copy
            || !self.is_invariant(inst, innermost)
        {
            return None;
        }
        if effects.is_pure() {
            let frequencies = cx.frequencies(func);
            let entry_frequency = |loop_id| frequencies[self.get_header_idom(loop_id)];
            return std::iter::successors(Some(innermost), |&inner| loops.parent(inner))
                .take_while(|&loop_id| self.is_invariant(inst, loop_id))
                .min_by(|&a, &b| entry_frequency(a).total_cmp(&entry_frequency(b)))
                .filter(|&loop_id| entry_frequency(loop_id) <= frequencies[block]);
        }
        // A load of a global cannot trap, so it is safe to speculate.
        let may_trap = effects != Effects::READS_GLOBAL;
        let reason = if self.may_be_clobbered(inst, innermost) {
            "a write in the loop may alias this load"
        } else if may_trap && (follows_side_effect || !self.is_guaranteed_to_execute(block)) {
            match func[inst].op {
                Op::Div | Op::Rem => "may divide by zero",
                _ => "may trap, and is not guaranteed to execute before any side effect",
            }
        } else {
            return Some(innermost);
        };
        cx.emit_remark(func[inst].span, || format!("not hoisted: {reason}"));
        None
    }

    /// Whether every path from the header of its innermost loop reaches `block` without taking a
    /// back edge.
    fn is_guaranteed_to_execute(&self, block: Block) -> bool {
        let HoistPlanner { func, cx, loops, .. } = *self;
        let guaranteed_blocks = self.guaranteed_blocks.get_or_init(|| {
            let control = cx.control_dependence(func);
            let mut blocks = EntitySet::new();
            for loop_id in loops.inner_first() {
                let postdominators = control
                    .postdominators(loops.header(loop_id))
                    .take_while(|&block| loops.contains(loop_id, block));
                blocks.extend(
                    postdominators.filter(|&block| loops.innermost(block) == Some(loop_id)),
                );
            }
            blocks
        });
        guaranteed_blocks.contains(block)
    }

    /// Whether the loop may write memory that `inst` reads. Alias analysis runs only if the loop's
    /// effect summary cannot rule that out.
    fn may_be_clobbered(&self, inst: Inst, loop_id: Loop) -> bool {
        let HoistPlanner { func, cx, loops, .. } = *self;
        let loop_effects = self.loop_effects.get_or_init(|| {
            let mut effects = SecondaryMap::<Loop, Effects>::new();
            for loop_id in loops.inner_first() {
                let own_insts =
                    loops.own_blocks(loop_id).iter().flat_map(|&block| func.body(block));
                let child_effects = loops.children(loop_id).iter().map(|&child| effects[child]);
                effects[loop_id] =
                    own_insts.map(|&inst| cx.effects(func, inst)).chain(child_effects).collect();
            }
            effects
        });
        let reads = cx.effects(func, inst);
        let writes = loop_effects[loop_id];
        let may_conflict = (reads.contains(Effects::READS_HEAP)
            && writes.contains(Effects::WRITES_HEAP))
            || (reads.contains(Effects::READS_GLOBAL) && writes.contains(Effects::WRITES_GLOBAL));
        may_conflict && self.may_alias_write(inst, loop_id)
    }

    /// Whether a read by `inst` may alias a write in the loop. Conservatively `true` if the scan
    /// limit is exceeded.
    fn may_alias_write(&self, inst: Inst, loop_id: Loop) -> bool {
        let HoistPlanner { func, cx, loops, chains, .. } = *self;
        let Some(memory) = cx.memory(func) else { return true };
        let accesses = self.accesses.get_or_init(|| {
            let mut accesses = FxHashMap::<Inst, InstAccesses>::default();
            for region in memory.regions() {
                for access in region.accesses {
                    accesses.entry(access.inst).or_default().push((region, access));
                }
            }
            accesses
        });
        let aliases = memory.alias_analysis(func, chains);
        accesses.get(&inst).into_iter().flatten().any(|(region, read)| {
            let loop_accesses = region.in_loop(cx.cfg(func), loops, loop_id, memory.scan_limit);
            loop_accesses.is_none_or(|mut others| {
                others.any(|other| aliases.may_clobber(&other.kind, &read.kind))
            })
        })
    }
}
