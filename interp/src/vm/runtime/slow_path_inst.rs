//! Operand access for an instruction on the slow path.

use imp_ir::{Function, IBig, InstData};

use crate::vm::executor::Executor;
use crate::vm::heap::TypedWord;
use crate::vm::program::Location;
use crate::vm::word::Word;

/// An IR instruction that the runtime executes, with the locations of its operands.
#[derive(Clone, Copy)]
pub(super) struct SlowPathInst<'a> {
    pub func: &'a Function,
    pub data: &'a InstData,
    pub operands: &'a [Location],
}

impl SlowPathInst<'_> {
    /// Returns the raw value of operand `index`.
    #[inline]
    pub fn read_word(&self, executor: &Executor, index: usize) -> Word {
        match self.operands[index] {
            Location::Register(register) => executor.read_register(register),
            Location::Constant(word) => word,
        }
    }

    /// Returns the value of operand `index` with its static type.
    #[inline]
    pub fn read_typed<'e>(&self, executor: &'e Executor, index: usize) -> TypedWord<'e> {
        let word = self.read_word(executor, index);
        let ty = self.func.type_of(self.data.args[index]);
        TypedWord { heap: &executor.storage().heap, word, ty }
    }

    /// Returns the values of all operands with their static types.
    #[inline]
    pub fn read_all_typed<'e>(
        &self,
        executor: &'e Executor,
    ) -> impl Iterator<Item = TypedWord<'e>> {
        (0..self.operands.len()).map(|index| self.read_typed(executor, index))
    }

    /// Returns the effective address of a `load`, `store` or `ptradd`, as a handle and an offset:
    /// the pointer in operand 0, plus operand `offset_index` if that is present.
    pub fn compute_address(&self, executor: &Executor, offset_index: usize) -> (usize, i64) {
        let (handle, offset) = executor.storage().heap.resolve_pointer(self.read_word(executor, 0));
        let has_offset = offset_index < self.operands.len();
        let delta = if has_offset { self.read_word(executor, offset_index) } else { 0 };
        (handle, offset.wrapping_add(delta as i64))
    }

    /// Returns the two `int` operands. Small integers are materialised in `scratch`.
    #[inline(always)]
    pub fn read_int_pair<'e>(
        &self,
        executor: &'e Executor,
        scratch: &'e mut [Option<IBig>; 2],
    ) -> (&'e IBig, &'e IBig) {
        let heap = &executor.storage().heap;
        let [scratch_a, scratch_b] = scratch;
        (
            heap.decode_int(self.read_word(executor, 0), scratch_a),
            heap.decode_int(self.read_word(executor, 1), scratch_b),
        )
    }
}
