//! Store-to-load forwarding and redundant-load elimination, including loop-carried loads. Requires
//! SSA form.
//!
//! ```text
//! goto loop(1)                          first = a[0]; goto loop(1, first)
//! loop(i): x = a[i - 1]           =>    loop(i, x):
//!     y = x * 2; a[i] = y                   y = x * 2; a[i] = y
//!     goto loop(i + 1)                      goto loop(i + 1, y)
//! ```
//!
//! A load is redundant if every path to it loads or stores the same location, with no clobbering
//! write in between. That earlier access also proves that the load cannot trap.
//!
//! If the value is unavailable only on a loop's entry edge, a load is inserted in the preheader
//! (load PRE). That requires the original load to be anticipated at the header: guaranteed to
//! execute in the first iteration, before any observable side effect.

use imp_analysis::memory::{AccessKind, MemoryAccesses, MemoryLocation, Object, RegionAccesses};
use imp_analysis::{AvailableValue, MemoryDependence};
use imp_ir::{Block, Const, Effects, Function, Inst, InstData, Loop, Op, Operand, Type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{assign_before_terminator, materialize_value};
use crate::{Change, Context, ssa};

/// Maximum number of instructions scanned to prove that a load is anticipated at a loop header.
const MAX_ANTICIPATION_SCAN: usize = 200;

struct RedundantLoad {
    load: Inst,
    /// The blocks in which the loaded value is available, each with that value.
    sources: SmallVec<[(Block, AvailableValue); 2]>,
    /// A loop whose preheader must load the value, and the location phi-translated into that
    /// preheader.
    preheader_load: Option<(Loop, MemoryLocation)>,
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let Some(memory) = cx.memory(func) else { return Change::None };
    let redundant_loads = find_redundant_loads(func, cx, memory);
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let mut change = Change::None;
    let mut preheaders = FxHashMap::default();
    for RedundantLoad { load, mut sources, preheader_load } in redundant_loads {
        let InstData { dest: Some(dest), span, .. } = func[load] else { continue };
        cx.emit_remark(span, || match preheader_load {
            Some(_) => {
                "replaced this load with a loop-carried value, loaded once before the loop".into()
            }
            None => "removed this redundant load".into(),
        });
        if let Some((loop_id, location)) = preheader_load {
            let preheader = *preheaders
                .entry(loop_id)
                .or_insert_with(|| func.ensure_preheader(cfg, loops, loop_id));
            let loaded = emit_load(func, preheader, load, &location);
            sources.push((preheader, AvailableValue::Operand(loaded)));
        }
        let value = if let [(_, available)] = sources[..] {
            change |= Change::Operands;
            materialize_value(func, available, func[dest].ty)
        } else {
            // Assign one variable in every source block. SSA repair inserts the phis.
            change = Change::Cfg;
            let var = func.clone_var(dest);
            for (block, available) in sources {
                assign_before_terminator(func, block, var, available, span);
            }
            var.into()
        };
        func[load].replace(Op::Copy, &[value]);
    }
    if change == Change::Cfg {
        ssa::repair_ssa(func);
    }
    change
}

fn find_redundant_loads(
    func: &Function,
    cx: &Context,
    memory: &MemoryAccesses,
) -> Vec<RedundantLoad> {
    let mut dependence = MemoryDependence::new(func, cx, memory);
    let mut redundant_loads = Vec::new();
    for region in memory.regions() {
        for (index, access) in region.accesses.iter().enumerate() {
            let AccessKind::Read(location) = &access.kind else { continue };
            if let Some(load) = analyse_load(func, cx, &mut dependence, region, index, location) {
                redundant_loads.push(load);
            }
            if let Some(clobber) = dependence.clobber
                && let AccessKind::Escape { .. } = clobber.kind
            {
                cx.emit_remark(func[access.inst].span, || {
                    "load not eliminated: a call may clobber it".into()
                });
            }
        }
    }
    redundant_loads
}

/// Searches backward from the load of `location` at `load_index` in `region`. Returns the sources
/// of its value if it is redundant.
fn analyse_load<'a>(
    func: &Function,
    cx: &Context,
    dependence: &mut MemoryDependence<'a>,
    region: RegionAccesses<'a>,
    load_index: usize,
    location: &MemoryLocation,
) -> Option<RedundantLoad> {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let access = &region.accesses[load_index];
    let innermost = loops.innermost(access.block);
    let earlier_in_block =
        &region.accesses[region.block_range(cfg, access.block).start..load_index];
    dependence.start_query(location, access.block, earlier_in_block)?;
    dependence.scan_predecessors(region, innermost.map(|loop_id| loops.header(loop_id)))?;

    let mut preheader_load = None;
    if let Some(loop_id) = innermost
        && let header = loops.header(loop_id)
        && let Some(location_at_header) = dependence.location_at(header).cloned()
    {
        // If a path within the loop has a source, that may be the store that initialises the
        // location, or the address may differ on it. A load in the preheader could then trap.
        let is_safe_to_insert = matches!(location.object, Object::Global(_))
            || (dependence.available_values.is_empty()
                && is_anticipated(func, cx, header, access.inst));
        let entries: SmallVec<[Block; 2]> = loops.entries(loop_id, cfg).collect();
        if is_safe_to_insert && let [entry] = entries[..] {
            preheader_load = Some((
                loop_id,
                dependence.aliases.phi_translate(&location_at_header, entry, header)?,
            ));
        }
        for &predecessor in cfg.predecessors(header) {
            if preheader_load.is_none() || loops.contains(loop_id, predecessor) {
                dependence.scan_edge(region, predecessor, header)?;
            }
        }
        dependence.scan_predecessors(region, None)?;
    }
    if dependence.available_values.is_empty() {
        return None;
    }
    Some(RedundantLoad {
        load: access.inst,
        sources: dependence.available_values[..].into(),
        preheader_load,
    })
}

/// Whether every path from `header` reaches `load` before any back edge or observable side effect.
fn is_anticipated(func: &Function, cx: &Context, header: Block, load: Inst) -> bool {
    let cfg = cx.cfg(func);
    let is_bounds_checked = |inst: Inst| matches!(func[inst].op, Op::Index | Op::SetIndex);
    let mut worklist: SmallVec<[Block; 4]> = smallvec![header];
    let mut scanned_count = 0;
    'paths: while let Some(block) = worklist.pop() {
        for &inst in &func[block].insts {
            if inst == load {
                continue 'paths;
            }
            scanned_count += 1;
            // Two bounds checks raise the same kind of error, so they may be reordered.
            let is_observable = cx.effects(func, inst).intersects(Effects::OBSERVABLE)
                && !(is_bounds_checked(inst) && is_bounds_checked(load));
            if is_observable || scanned_count > MAX_ANTICIPATION_SCAN {
                return false;
            }
        }
        let successors = func.successors(block);
        let has_back_edge =
            successors.iter().any(|&successor| cfg.rpo_index(successor) <= cfg.rpo_index(block));
        if successors.is_empty() || has_back_edge {
            return false;
        }
        worklist.extend_from_slice(successors);
    }
    true
}

/// Emits a load of `location`, with the same operation as `original`, before the terminator of
/// `block`. Returns its result.
fn emit_load(
    func: &mut Function,
    block: Block,
    original: Inst,
    location: &MemoryLocation,
) -> Operand {
    let mut data = func[original].clone();
    if let Some(base) = location.base_reference() {
        let is_array = matches!(func.type_of(base), Type::Array(_));
        let offset_type = if is_array { Type::Int } else { Type::I64 };
        let mut offset = func.constant(Const::integer(offset_type, location.constant_offset()));
        for &(operand, coefficient) in location.offset_terms() {
            let coefficient = func.constant(Const::integer(offset_type, coefficient));
            let product = func.emit_op(block, Op::Mul, &[operand, coefficient]);
            offset = func.emit_op(block, Op::Add, &[product, offset]);
        }
        data.args = if is_array {
            smallvec![base, offset]
        } else {
            smallvec![func.emit_op(block, Op::PtrAdd, &[base, offset])]
        };
    }
    let dest = func.clone_var(data.dest.expect("a load has a result"));
    let load = func.create_inst(InstData { dest: Some(dest), ..data });
    func.insert_before_terminator(block, load);
    dest.into()
}
