//! The effects of instructions and functions on manually allocated memory.

use imp_analysis::dataflow::Nest;
use imp_ir::{Function, Inst, Op};

use super::objects::Objects;
use crate::absint::memory::ALLOCATION_COUNT;
use crate::absint::numeric::{Dim, Field, Ghost, Object};
use crate::absint::operand::is_pointer;

/// What an instruction or a function, with its transitive callees, may do.
#[derive(Clone, Copy, Default)]
pub struct MemoryEffects {
    /// Whether pointers and allocations are modelled. If not, the other fields are false.
    pub is_tracked: bool,
    pub allocates: bool,
    pub frees: bool,
    pub stores: bool,
    /// Whether a pointer may escape: to memory, a global or a closure.
    pub stores_pointers: bool,
}

impl MemoryEffects {
    pub const ALL: MemoryEffects = MemoryEffects {
        is_tracked: true,
        allocates: true,
        frees: true,
        stores: true,
        stores_pointers: true,
    };

    /// Returns the effects of `inst` itself, without those of its callee.
    pub fn from_inst(func: &Function, inst: Inst) -> MemoryEffects {
        let data = &func[inst];
        let has_pointer = data.args.iter().any(|&arg| is_pointer(func.type_of(arg)))
            || data.dest.is_some_and(|dest| is_pointer(func[dest].ty));
        MemoryEffects {
            is_tracked: has_pointer,
            allocates: data.op == Op::Alloc,
            frees: data.op == Op::Free,
            stores: data.op == Op::Store,
            stores_pointers: has_pointer && find_escaping_operands(func, inst).next().is_some(),
        }
    }

    pub fn union(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects {
            is_tracked: self.is_tracked || other.is_tracked,
            allocates: self.allocates || other.allocates,
            frees: self.frees || other.frees,
            stores: self.stores || other.stores,
            stores_pointers: self.stores_pointers || other.stores_pointers,
        }
    }

    pub fn changes_allocation_count(self) -> bool {
        self.allocates || self.frees
    }
}

/// Returns the indices of the pointer operands that `inst` may retain beyond its execution, other
/// than in a variable.
pub fn find_escaping_operands(func: &Function, inst: Inst) -> impl Iterator<Item = usize> + '_ {
    use Op::*;
    let args = &func[inst].args;
    let first_index = match func[inst].op {
        Copy | Jump(_) | PtrAdd | Load | Free | Call(_) | TailCall(_) | Return => args.len(),
        Print | Write | Fail => args.len(),
        Store => 1,
        _ => 0,
    };
    (first_index..args.len()).filter(move |&index| is_pointer(func.type_of(args[index])))
}

/// Returns the dimension under which the modifications of `ghost` are recorded. Ghost variables
/// that the same instructions modify share one.
pub(super) fn to_definition_key(ghost: Ghost) -> Dim {
    match ghost {
        Ghost::AllocationCount | Ghost::Field(_, Field::Length) => Dim::Ghost(ghost),
        Ghost::Field(object, field) if Field::INITIALISATION.contains(&field) => {
            object.field(Field::PrefixEnd)
        }
        _ => Object::ESCAPED.field(Field::IsLive),
    }
}

/// Returns each [definition key](to_definition_key) that a block may modify, with the block index,
/// in order. The definition of an object modifies its length. `get_effects` includes the effects of
/// an instruction's callee.
pub(super) fn collect_ghost_definitions(
    func: &Function,
    wto: &Nest,
    objects: &Objects,
    get_effects: impl Fn(Inst) -> MemoryEffects,
) -> Vec<(Dim, usize)> {
    let mut definitions = Vec::new();
    for (block_index, &block) in wto.order().iter().enumerate() {
        for &successor in func.successors(block) {
            let phis = objects.on_edge(block, successor).into_iter().flat_map(|edge| &edge.copies);
            let index = wto.block_index(successor);
            definitions.extend(phis.map(|(object, _)| (object.field(Field::Length), index)));
        }
        for &inst in &func[block].insts {
            let effects = get_effects(inst);
            let mut dims =
                Vec::from_iter(objects.of_result(inst).map(|it| it.field(Field::Length)));
            if effects.changes_allocation_count() {
                dims.push(ALLOCATION_COUNT);
            }
            if effects.frees || effects.stores_pointers {
                dims.push(Object::ESCAPED.field(Field::IsLive));
            }
            if effects.stores {
                let operands =
                    (0..func[inst].args.len()).filter_map(|i| objects.of_operand(inst, i));
                dims.extend(operands.map(|object| object.field(Field::PrefixEnd)));
            }
            definitions.extend(dims.into_iter().map(|dim| (dim, block_index)));
        }
    }
    definitions.sort_by_key(|&(_, block_index)| block_index);
    definitions
}
