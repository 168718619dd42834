//! Code generation for `alloc`, `zeros` and array literals.

use imp_ir::Op;

use super::CodeGenerator;
use crate::vm::compile::select::SelectedInst;
use crate::vm::heap::AllocationSite;
use crate::vm::operations::Opcode;
use crate::vm::program::{Location, Origin, SlowPath};
use crate::vm::word::Word;

impl CodeGenerator<'_> {
    /// If `op` creates an array or an allocation, emits all but the last instruction for `op(args)`
    /// and returns the last.
    pub(super) fn select_allocation(
        &mut self,
        origin: Origin,
        op: Op,
        args: &[Location],
    ) -> Option<SelectedInst> {
        let small_int = |value: usize| Location::Constant(2 * value as Word);
        let (opcode, length) = match op {
            Op::Alloc => (Opcode::Alloc, args[0]),
            Op::NewArray => (Opcode::NewArray, args[0]),
            Op::ArrayOf => (Opcode::NewArray, small_int(args.len())),
            _ => return None,
        };
        let site_index = self.emitter.add_allocation_site(self.create_allocation_site(origin));
        let allocate = self.build_unary(opcode, length).with_extra(site_index);
        if op != Op::ArrayOf {
            return Some(allocate);
        }
        // The destination may also be an element, so the array is built in a temporary.
        let array = self.allocate_temporary();
        self.emitter.emit_assignment(allocate, array);
        let frame_size = self.frame_size;
        for (index, &element) in args.iter().enumerate() {
            let index = small_int(index);
            let store = match element {
                Location::Register(_) => {
                    self.build_binary(Opcode::SetIndexReversed, element, index)
                }
                Location::Constant(_) => self.build_binary(Opcode::SetIndex, index, element),
            };
            self.emitter.emit(store, array, SlowPath::Execute);
            self.frame_size = frame_size;
        }
        Some(self.build_unary(Opcode::Move, Location::Register(array)))
    }

    fn create_allocation_site(&self, origin: Origin) -> AllocationSite {
        let func = &self.module_info.module.funcs[origin.func];
        let data = &func[origin.inst];
        let element_type = data.dest.and_then(|dest| func[dest].ty.element());
        let element_type = element_type.expect("the result is an array or a pointer");
        AllocationSite { element_type, span: data.span }
    }
}
