//! The residual code of a trace: the dynamic instructions that it could not execute, followed by
//! instructions that reconstruct its final static state.
//!
//! The interpreter borrows the function during the trace, so the code is built in a separate
//! buffer.

use imp_interp::reference::{RuntimeValue, RuntimeValueKind};
use imp_ir::{Args, Block, Const, Function, InstData, Op, Operand, Span, Type, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone)]
pub(super) enum ResidualOperand {
    Var(Var),
    Const(Const),
    /// An index into [`ResidualCode::temporary_types`].
    Temporary(usize),
}

struct ResidualInst {
    op: Op,
    dest: Option<ResidualOperand>,
    args: SmallVec<[ResidualOperand; 2]>,
    span: Span,
}

#[derive(Default)]
pub(super) struct ResidualCode {
    insts: Vec<ResidualInst>,
    temporary_types: Vec<Type>,
    /// The heap objects materialised so far, keyed by their identity in the interpreter.
    objects: FxHashMap<usize, ResidualOperand>,
    /// The estimated instruction count. Copies are free, and each constant operand counts as an
    /// instruction because it may have to be materialised.
    pub size: usize,
}

impl ResidualCode {
    pub fn push(
        &mut self,
        op: Op,
        dest: Option<ResidualOperand>,
        args: &[ResidualOperand],
        span: Span,
    ) {
        if op != Op::Copy {
            self.size +=
                1 + args.iter().filter(|arg| matches!(arg, ResidualOperand::Const(_))).count();
        }
        self.insts.push(ResidualInst { op, dest, args: args.into(), span });
    }

    /// Appends an instruction that computes `op` into a new temporary of type `ty`, and returns
    /// that.
    pub fn emit(
        &mut self,
        op: Op,
        ty: Type,
        args: &[ResidualOperand],
        span: Span,
    ) -> ResidualOperand {
        let dest = ResidualOperand::Temporary(self.temporary_types.len());
        self.temporary_types.push(ty);
        self.push(op, Some(dest.clone()), args, span);
        dest
    }

    /// Whether every constant operand has a literal. A non-canonical NaN has none.
    pub fn is_representable(&self) -> bool {
        let mut args = self.insts.iter().flat_map(|inst| &inst.args);
        !args.any(
            |arg| matches!(arg, ResidualOperand::Const(constant) if constant.is_noncanonical_nan()),
        )
    }

    /// Like [`ResidualCode::materialize`], for a value that is only read, and that the trace may
    /// mutate afterwards. Its objects are not reused by later calls.
    pub fn materialize_snapshot(
        &mut self,
        value: &RuntimeValue,
        ty: Type,
        span: Span,
    ) -> ResidualOperand {
        let operand = self.materialize(value, ty, span);
        self.objects.clear();
        operand
    }

    /// Emits code that constructs `value` and every object reachable from it, preserving aliasing.
    /// The recursion depth is bounded by the nesting depth of `ty`.
    pub fn materialize(&mut self, value: &RuntimeValue, ty: Type, span: Span) -> ResidualOperand {
        let (identity, offset) = match value.kind() {
            RuntimeValueKind::Constant(constant) => {
                return ResidualOperand::Const(constant.clone());
            }
            RuntimeValueKind::Dangling => return ResidualOperand::Const(Const::zero(ty)),
            RuntimeValueKind::Reference { identity, offset } => (identity, offset),
        };
        let base = self.objects.get(&identity).cloned();
        let base = base.unwrap_or_else(|| self.materialize_object(&value.elements(), ty, span));
        self.objects.insert(identity, base.clone());
        self.emit_pointer_offset(base, offset, ty, span)
    }

    /// Emits an array or an allocation that contains `elements`, where `None` is uninitialised.
    fn materialize_object(
        &mut self,
        elements: &[Option<RuntimeValue>],
        ty: Type,
        span: Span,
    ) -> ResidualOperand {
        let element_type = ty.element().expect("a heap object has an element type");
        let length = elements.len();
        let values: Vec<Option<ResidualOperand>> = elements
            .iter()
            .map(|element| Some(self.materialize(element.as_ref()?, element_type, span)))
            .collect();
        if let Type::Array(_) = ty {
            let values: Vec<ResidualOperand> = values.into_iter().flatten().collect();
            let zero = Const::zero(element_type);
            if values
                .iter()
                .all(|value| matches!(value, ResidualOperand::Const(constant) if *constant == zero))
            {
                let length = ResidualOperand::Const(Const::Int(length.into()));
                return self.emit(Op::NewArray, ty, &[length], span);
            }
            return self.emit(Op::ArrayOf, ty, &values, span);
        }
        let length = ResidualOperand::Const(Const::I64(length as i64));
        let base = self.emit(Op::Alloc, ty, &[length], span);
        // Each address is computed from the previous one, so that equal strides share one constant.
        let mut pointer = base.clone();
        let mut pointer_offset = 0;
        for (offset, value) in (0..).zip(values) {
            if let Some(value) = value {
                pointer = self.emit_pointer_offset(pointer, offset - pointer_offset, ty, span);
                pointer_offset = offset;
                self.push(Op::Store, None, &[pointer.clone(), value], span);
            }
        }
        base
    }

    fn emit_pointer_offset(
        &mut self,
        pointer: ResidualOperand,
        offset: i64,
        ty: Type,
        span: Span,
    ) -> ResidualOperand {
        if offset == 0 {
            return pointer;
        }
        self.emit(Op::PtrAdd, ty, &[pointer, ResidualOperand::Const(Const::I64(offset))], span)
    }

    /// Appends the code to `block` of `func`.
    pub fn append_to(self, func: &mut Function, block: Block) {
        let temporaries: Vec<Var> =
            self.temporary_types.iter().map(|&ty| func.add_temporary(ty)).collect();
        for ResidualInst { op, dest, args, span } in self.insts {
            let mut lower_operand = |operand| match operand {
                ResidualOperand::Var(var) => Operand::Var(var),
                ResidualOperand::Const(constant) => func.constant(constant),
                ResidualOperand::Temporary(index) => temporaries[index].into(),
            };
            let dest = dest.and_then(|dest| lower_operand(dest).var());
            let args: Args = args.into_iter().map(lower_operand).collect();
            func.append_inst(block, InstData::new(op, dest, &args, span));
        }
    }
}
