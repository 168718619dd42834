//! The hash table of value numbering, which finds the instructions that apply one operation to the
//! same operands.

use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::discriminant;

use bumpalo::Bump;
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use imp_ir::{Effects, Function, Inst, Op, Operand};
use rustc_hash::FxBuildHasher;

use crate::cache::AnalysisContext;

/// Whether `inst` is a computation that has the same result whenever its operands do. It may trap
/// or not terminate, since then there is no second execution.
#[inline]
pub fn is_repeatable(func: &Function, cx: &AnalysisContext, inst: Inst) -> bool {
    let allowed_effects = Effects::MAY_TRAP | Effects::MAY_DIVERGE | Effects::MAY_BE_UNDEFINED;
    match func[inst].op {
        Op::Copy | Op::Undef | Op::Nop => false,
        Op::Call(_) => allowed_effects.contains(cx.effects(func, inst)),
        op => allowed_effects.contains(op.effects()),
    }
}

/// A map from an expression to one instruction that computes it. `a < b` and `b > a` are the same
/// expression.
///
/// The instructions are their own keys, so the table stores only ids, with linear probing. An
/// instruction that is rewritten after its insertion may no longer be found.
pub struct ExpressionTable<'a> {
    /// The length is a power of two, and more than half of the slots stay empty.
    slots: &'a mut [Slot],
}

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    inst: PackedOption<Inst>,
}

impl<'a> ExpressionTable<'a> {
    /// Allocates in `scratch` a table with room for every instruction of `func`.
    pub fn new(func: &Function, scratch: &'a Bump) -> Self {
        let slot_count = (2 * func.inst_count() + 1).next_power_of_two();
        ExpressionTable { slots: scratch.alloc_slice_fill_default(slot_count) }
    }

    /// Returns the instruction that was last inserted for `op` applied to `args`.
    #[inline]
    pub fn get(&self, func: &Function, op: Op, args: &[Operand]) -> Option<Inst> {
        self.slots[self.find_slot(func, op, args).0].inst.expand()
    }

    /// Inserts `inst`, and returns the instruction that it replaces.
    #[inline]
    pub fn insert(&mut self, func: &Function, inst: Inst) -> Option<Inst> {
        let (index, hash) = self.find_slot(func, func[inst].op, &func[inst].args);
        std::mem::replace(&mut self.slots[index], Slot { hash, inst: inst.into() }).inst.expand()
    }

    /// Returns the index of the slot for `op` applied to `args`, and the hash of that expression.
    #[inline(always)]
    fn find_slot(&self, func: &Function, op: Op, args: &[Operand]) -> (usize, u32) {
        let hash = hash_expression(op, args);
        let mask = self.slots.len() - 1;
        let mut index = hash as usize & mask;
        while let Some(inst) = self.slots[index].inst.expand()
            && !(self.slots[index].hash == hash
                && is_same_expression((op, args), (func[inst].op, &func[inst].args)))
        {
            index = (index + 1) & mask;
        }
        (index, hash)
    }
}

/// Whether two operations with their operands are equal, possibly once two operands are swapped.
#[inline]
pub fn is_same_expression((op, args): (Op, &[Operand]), other: (Op, &[Operand])) -> bool {
    (op, args) == other
        || op.swapped().is_some_and(|swapped| (swapped, &[args[1], args[0]][..]) == other)
}

/// Hashes an expression with its operands in a canonical order.
#[inline]
fn hash_expression(op: Op, args: &[Operand]) -> u32 {
    let encode = |operand: Operand| match operand {
        Operand::Var(var) => 2 * var.index(),
        Operand::Const(id) => 2 * id.index() + 1,
    };
    let mut hasher = FxBuildHasher.build_hasher();
    if let (Some(swapped), &[a, b]) = (op.swapped(), args) {
        let (a, b) = (encode(a), encode(b));
        // These operations have no immediates, and an operand's code fits in 32 bits.
        discriminant(if a > b { &swapped } else { &op }).hash(&mut hasher);
        ((a.min(b) as u64) << 32 | a.max(b) as u64).hash(&mut hasher);
    } else {
        op.hash(&mut hasher);
        for &arg in args {
            encode(arg).hash(&mut hasher);
        }
    }
    hasher.finish() as u32
}
