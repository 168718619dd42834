//! Guards: code that never fails, and shows the type checker what an instruction relies on.
//!
//! ```text
//! n = untag(v)          =>        assert v is int; n := v
//! p = v == w            =>        p := { value: v } == { value: w }
//! ```
//!
//! Optimisation makes them necessary, for example when it reuses the result of a type test.

use imp_ir::{FuncId, Function, Inst, InstData, Module, Op, Operand, Pattern, Shape, Span, Type};
use rustc_hash::FxHashMap;

/// An instruction of a module.
pub(in crate::imp::write) type Site = (FuncId, Inst);

#[derive(Clone, Copy)]
pub(super) enum Check {
    /// Asserts that the operand has this type.
    Is(Pattern),
    /// Wraps both operands of a comparison in records, since any two records may be compared.
    CompareAsFields,
}

pub(in crate::imp::write) struct Guard {
    pub site: Site,
    pub(super) arg_index: usize,
    pub(super) check: Check,
    /// Whether the class of the operand contains a value that the instruction does not accept.
    pub may_be_needed: bool,
}

pub(in crate::imp::write) fn insert_guards<'a>(
    module: &mut Module,
    guards: impl Iterator<Item = &'a Guard>,
) {
    let mut guards_by_site = FxHashMap::<Site, Vec<&Guard>>::default();
    guards.for_each(|guard| guards_by_site.entry(guard.site).or_default().push(guard));
    if guards_by_site.is_empty() {
        return;
    }
    let field = module.symbols.intern("value");
    let (wrapper, _) = module.symbols.intern_shape(vec![(field, ())]).expect("there is one field");
    for (id, func) in &mut module.funcs {
        for block in func.layout.clone() {
            let mut emitter = GuardEmitter {
                func,
                wrapper,
                insts: Vec::new(),
                asserted_types: FxHashMap::default(),
            };
            for inst in std::mem::take(&mut emitter.func[block].insts) {
                for guard in guards_by_site.get(&(id, inst)).into_iter().flatten() {
                    emitter.emit_guard(guard);
                }
                emitter.insts.push(inst);
                if let Some(dest) = emitter.func[inst].dest {
                    emitter.asserted_types.remove(&dest.into());
                }
            }
            func[block].insts = emitter.insts.into();
        }
    }
}

/// Rebuilds the instruction list of one block.
struct GuardEmitter<'a> {
    func: &'a mut Function,
    /// A shape with one field.
    wrapper: Shape,
    insts: Vec<Inst>,
    /// The last type that was asserted of each variable since it was assigned.
    asserted_types: FxHashMap<Operand, Pattern>,
}

impl GuardEmitter<'_> {
    fn emit_guard(&mut self, guard: &Guard) {
        let inst = guard.site.1;
        let InstData { mut args, span, .. } = self.func[inst].clone();
        match guard.check {
            Check::Is(Pattern::Any) => {}
            Check::Is(pattern) => {
                let operand = &mut args[guard.arg_index];
                // A test narrows only a variable.
                if operand.var().is_none() {
                    *operand = self.emit_value(Op::Copy, Type::Any, *operand, span);
                }
                if self.asserted_types.insert(*operand, pattern) != Some(pattern) {
                    let condition = self.emit_value(Op::Is(pattern), Type::Bool, *operand, span);
                    let assertion = InstData::new(Op::Assert, None, &[condition], span);
                    self.insts.push(self.func.create_inst(assertion));
                }
            }
            Check::CompareAsFields => {
                for operand in &mut args {
                    *operand = self.emit_value(Op::Record(self.wrapper), Type::Any, *operand, span);
                }
            }
        }
        self.func[inst].args = args;
    }

    fn emit_value(&mut self, op: Op, ty: Type, operand: Operand, span: Span) -> Operand {
        let dest = self.func.add_temporary(ty);
        self.insts.push(self.func.create_inst(InstData::new(op, Some(dest), &[operand], span)));
        dest.into()
    }
}
