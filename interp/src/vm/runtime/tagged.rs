//! The slow paths for tagged values: allocation, adding a field, structural equality, pattern
//! matching and type errors.

use imp_ir::{Op, Symbol};

use super::{Runtime, SlowPathInst};
use crate::Limit;
use crate::fault::{ExpectedTag, Fault};
use crate::tagged::{self, AggregateKind, ValueView};
use crate::vm::classes::ClassKind;
use crate::vm::word::Word;

impl Runtime<'_> {
    /// Evaluates `inst`, which has a tagged operand or result.
    pub(super) fn evaluate_tagged(&mut self, inst: &SlowPathInst) -> Result<Word, Fault> {
        let symbols = &self.module.symbols;
        let kind = match inst.data.op {
            Op::Is(pattern) => {
                let value = inst.read_typed(&self.executor, 0);
                return Ok(
                    tagged::matches_pattern(value, pattern, symbols, &mut self.meter)?.into()
                );
            }
            Op::Eq | Op::Ne => return Ok(self.compare_tagged(inst)?.into()),
            Op::Untag(ty) => return Err(ExpectedTag::Type(ty).into()),
            Op::Field(field) => return Err(ExpectedTag::RecordWithField(field).into()),
            Op::With(field) => return self.update_record(inst, field),
            Op::Record(shape) => ClassKind::Record(symbols.fields(shape).into()),
            Op::Closure(func) => ClassKind::Closure { func, capture_count: inst.operands.len() },
            op => unreachable!("`{}` has no slow path", op.name()),
        };
        let slots: Vec<_> = inst.read_all_typed(&self.executor).map(|value| value.word).collect();
        Ok(self.allocate_record(kind, &slots)?)
    }

    /// Evaluates `inst`, which is `==` or `!=` on tagged values.
    pub(super) fn compare_tagged(&mut self, inst: &SlowPathInst) -> Result<bool, Limit> {
        let [a, b] = [0, 1].map(|index| inst.read_typed(&self.executor, index));
        Ok(tagged::are_equal(a, b, &mut self.meter)? == (inst.data.op == Op::Eq))
    }

    /// Evaluates `inst`, which is a `with` that sets `field`.
    fn update_record(&mut self, inst: &SlowPathInst, field: Symbol) -> Result<Word, Fault> {
        let record = inst.read_typed(&self.executor, 0);
        let value = inst.read_word(&self.executor, 1);
        let Some(AggregateKind::Record(fields)) = record.aggregate_kind() else {
            return Err(ExpectedTag::Record.into());
        };
        let mut fields = fields.to_vec();
        let mut slots = (0..).map_while(|index| Some(record.child(index)?.word)).collect();
        tagged::set_field(&mut fields, &mut slots, field, value, &self.module.symbols);
        Ok(self.allocate_record(ClassKind::Record(fields.into()), &slots)?)
    }

    /// Allocates a record or closure. The values in `slots` survive a collection because they are
    /// reachable from the instruction's operand registers.
    fn allocate_record(&mut self, kind: ClassKind, slots: &[Word]) -> Result<Word, Limit> {
        self.meter.charge_allocation(size_of_val(slots))?;
        let heap_limit = self.heap_limit();
        let (heap, roots) = self.executor.heap_and_roots(self.current_metadata().frame_size);
        let class = heap.records.classes.intern(kind);
        heap.allocate_record(class, slots, heap_limit, roots, &mut self.meter)
    }

    /// Fails if the callee of the `apply` instruction `inst` is not a closure of the right arity.
    pub(super) fn check_callee(&self, inst: &SlowPathInst) -> Result<(), Fault> {
        let arity = inst.operands.len() - 1;
        // A tail call has already overwritten its operands. It pushes no frame, so an invalid
        // callee is its only reason to take the slow path.
        let is_valid = inst.data.op == Op::Apply && {
            let callee = inst.read_word(&self.executor, 0);
            self.heap().records.find_entry_pc(callee, arity).is_some()
        };
        if is_valid { Ok(()) } else { Err(ExpectedTag::Function { arity }.into()) }
    }
}
