//! A module with edits applied. Entity ids stay valid across edits, because the code that they make
//! dead is removed only from a copy, when the candidate is printed.

use imp_frontend::bril::NamingMode;
use imp_ir::{Const, Form, Function, Inst, InstData, Module, Op};
use imp_passes::{Pass, Pipeline, PipelineOptions};
use imp_validate::Format;
use rustc_hash::FxHashSet;

use super::slice;
use crate::reduce::TestCase;
use crate::reduce::search::{Candidate, Edit};
use crate::reduce::trace::InstRef;

pub(super) type IrEdit = Edit<'static, IrCandidate>;

#[derive(Clone)]
pub(super) struct IrCandidate {
    pub module: Module,
    /// The slicing criteria: instructions that are kept even if their results are unused. These are
    /// the side effects, and the code that was already dead, which may be what triggers the bug.
    pub roots: FxHashSet<InstRef>,
    pub new_args: Vec<(String, Const)>,
    pub format: Format,
}

impl IrCandidate {
    pub fn new(test_case: &TestCase) -> IrCandidate {
        IrCandidate::from_module(
            test_case.module.clone(),
            Format::from_language(test_case.source.language),
        )
    }

    fn from_module(module: Module, format: Format) -> IrCandidate {
        IrCandidate { roots: slice::find_roots(&module), module, new_args: Vec::new(), format }
    }

    /// Translates the program out of SSA form, because few edits handle block parameters.
    pub fn into_non_ssa(mut self) -> IrCandidate {
        if self.module.funcs.values().any(|func| func.form == Form::Ssa) {
            let pipeline = Pipeline::of(Pass::named("out-of-ssa").cloned());
            pipeline
                .run(&mut self.module, PipelineOptions::default())
                .expect("`out-of-ssa` succeeds");
        }
        IrCandidate::from_module(self.module, self.format)
    }

    pub fn inst_mut(&mut self, inst_ref: InstRef) -> &mut InstData {
        &mut self.module.funcs[inst_ref.func][inst_ref.inst]
    }

    /// Replaces `inst_ref` with a `nop` that is not a root.
    pub fn delete_inst(&mut self, inst_ref: InstRef) {
        self.roots.remove(&inst_ref);
        let data = self.inst_mut(inst_ref);
        *data = InstData::new(Op::Nop, None, &[], data.span);
    }

    /// Replaces `terminator` with `op`, which has no operands. In Bril it is left implicit where
    /// the layout allows.
    pub fn replace_terminator(&mut self, terminator: InstRef, op: Op) {
        let is_bril = self.format.is_bril();
        let data = self.inst_mut(terminator);
        data.replace(op, &[]);
        data.implicit = is_bril;
    }

    /// Replaces `inst_ref` with a copy of `value` to the same destination.
    pub fn replace_with_constant(&mut self, inst_ref: InstRef, value: Const) {
        let operand = self.module.funcs[inst_ref.func].constant(value);
        self.inst_mut(inst_ref).replace(Op::Copy, &[operand]);
    }
}

impl Candidate for IrCandidate {
    fn to_text(&self) -> Option<String> {
        let mut module = self.module.clone();
        slice::retain_slice(&mut module, &self.roots);
        for func in module.funcs.values_mut() {
            if self.format.is_bril() {
                expand_non_finite_floats(func);
            }
            func.update_fallthroughs();
            func.compact();
        }
        imp_ir::verify(&module).ok()?;
        self.format.write(&module, NamingMode::Original).ok()
    }

    fn new_args(&self) -> &[(String, Const)] {
        &self.new_args
    }
}

/// Returns the index in the layout of the block that contains `inst`, and the index of `inst` in
/// that block. Returns `None` if an edit has removed `inst` from the layout.
pub(super) fn locate_inst(func: &Function, inst: Inst) -> Option<(usize, usize)> {
    func.layout.iter().enumerate().find_map(|(block_index, &block)| {
        let inst_index = func[block].insts.iter().position(|&other| other == inst)?;
        Some((block_index, inst_index))
    })
}

/// Replaces each NaN or infinite constant with a division by zero, because Bril has no literal
/// for them.
fn expand_non_finite_floats(func: &mut Function) {
    for block in func.layout.clone() {
        for inst in std::mem::take(&mut func[block].insts) {
            let InstData { op, dest, ref args, span, .. } = func[inst];
            let value = args.first().and_then(|&arg| func.constant_value(arg)?.as_f64());
            if let (Op::Copy, Some(dest), Some(value)) = (op, dest, value)
                && !value.is_finite()
            {
                let mut emit_float = |value: f64| {
                    let var = func.add_fresh_var(func[dest].name, func[dest].ty);
                    let operand = func.constant(Const::float(value));
                    func.append_inst(block, InstData::new(Op::Copy, Some(var), &[operand], span));
                    var.into()
                };
                let zero = emit_float(0.0);
                let dividend = if value.is_nan() { zero } else { emit_float(value.signum()) };
                func[inst].replace(Op::FDiv, &[dividend, zero]);
            }
            func[block].insts.push(inst);
        }
    }
}
