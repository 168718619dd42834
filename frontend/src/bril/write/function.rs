//! Translates one IR function to Bril, or reports the first construct that Bril cannot represent.

use std::slice;

use bumpalo::Bump;
use cranelift_entity::{EntityRef, SecondaryMap};
use imp_ir::{
    Block, Const, Diagnostic, FuncId, Function, InstData, Module, Op, Operand, Span, Type, Var,
};

use super::names::{NameTable, NamingContext};
use super::{BrilInst, Printer, TypedName};
use crate::bril::ast::Literal;
use crate::bril::opcode::Opcode;
use crate::bril::types::BrilType;
use crate::bril::{NamingMode, UNLABELLED_BLOCK_STEM};

type WriteResult<T> = Result<T, Box<Diagnostic>>;

/// Returns the error that Bril does not support `feature`.
#[cold]
fn reject_feature(span: Span, feature: impl std::fmt::Display) -> Box<Diagnostic> {
    Diagnostic::new(span, format!("cannot write this as Bril, which has no {feature}")).into()
}

#[inline(always)]
fn translate_type(ty: Type, span: Span) -> WriteResult<BrilType> {
    BrilType::from_ir(ty).ok_or_else(|| match ty {
        Type::Int => reject_feature(span, "unbounded integers (the IR's type `int`)"),
        Type::Array(_) => reject_feature(span, format_args!("arrays (the IR's type `{ty}`)")),
        _ => reject_feature(span, format_args!("type `{ty}`")),
    })
}

fn translate_constant(value: &Const, span: Span) -> WriteResult<Literal> {
    Literal::from_const(value).ok_or_else(|| match value {
        Const::F64(_) => reject_feature(span, "literal for NaN or an infinity"),
        _ => reject_feature(span, "null pointer"),
    })
}

/// Prints the function `id` of `module` to `printer`.
pub(super) fn print_function(
    module: &Module,
    id: FuncId,
    func_names: &NameTable<FuncId>,
    naming: NamingContext,
    printer: &mut impl Printer,
) -> WriteResult<()> {
    let func = &module.funcs[id];
    if func.return_type.is_some() && &func_names[id] == "main" {
        return Err(reject_feature(func.span, "result for `@main`"));
    }
    let arena = Bump::new();
    let writer = FunctionWriter::new(module, func, func_names, naming, &arena);
    let params = func.params.iter().map(|&param| writer.translate_var(param, func.span));
    let result = func.return_type.map(|ty| translate_type(ty, func.span)).transpose()?;
    printer.begin_function(&func_names[id], &params.collect::<WriteResult<Vec<_>>>()?, result);
    writer.print_blocks(printer)?;
    writer.print_epilogue(printer)?;
    printer.end_function();
    Ok(())
}

/// The whole-function facts that are needed before the first instruction is printed.
#[derive(Default)]
struct FunctionSummary {
    /// Whether a block is the target of an explicit terminator.
    is_branch_target: SecondaryMap<Block, bool>,
    is_assigned: SecondaryMap<Var, bool>,
    has_return: bool,
    /// Whether no instruction will be printed.
    is_empty: bool,
    /// Whether there is an explicit `unreachable`, which is printed as a jump to the function's
    /// end.
    has_unreachable: bool,
    /// The number of constants among the arguments of jumps.
    jump_literal_count: usize,
}

impl FunctionSummary {
    fn compute(func: &Function) -> FunctionSummary {
        let mut summary = FunctionSummary { is_empty: true, ..FunctionSummary::default() };
        summary.is_branch_target.resize(func.block_count());
        summary.is_assigned.resize(func.var_count());
        for &param in &func.params {
            summary.is_assigned[param] = true;
        }
        for (block_index, &block) in func.layout.iter().enumerate() {
            let body = func.body(block);
            for &param in &func[block].params {
                summary.is_assigned[param] = true;
            }
            for dest in body.iter().filter_map(|&inst| func[inst].dest) {
                summary.is_assigned[dest] = true;
            }
            summary.is_empty &= body.is_empty();
            if let Some(InstData { op, args, .. }) = find_explicit_terminator(func, block_index) {
                summary.is_empty = false;
                for &target in op.targets() {
                    summary.is_branch_target[target] = true;
                }
                if let Op::Jump(_) = op {
                    summary.jump_literal_count +=
                        args.iter().filter(|it| it.var().is_none()).count();
                }
                summary.has_return |= *op == Op::Return;
                summary.has_unreachable |= *op == Op::Unreachable;
            }
        }
        summary
    }
}

/// Returns the terminator of the block at `block_index` in the layout, unless it is omitted.
fn find_explicit_terminator(func: &Function, block_index: usize) -> Option<&InstData> {
    let terminator = &func[func.terminator(func.layout[block_index])];
    if terminator.implicit && func.can_fall_through(block_index) { None } else { Some(terminator) }
}

struct FunctionWriter<'m> {
    module: &'m Module,
    func: &'m Function,
    naming: NamingContext<'m>,
    summary: FunctionSummary,
    func_names: &'m NameTable<'m, FuncId>,
    var_names: NameTable<'m, Var>,
    labels: NameTable<'m, Block>,
    /// The label at the end of the function that `unreachable` jumps to, if one is needed.
    exit_label: Option<String>,
    /// The operand of a synthetic, unreachable `ret`. Bril's type checker requires a `ret` in a
    /// function with a return type, even if passes have proved that the function never returns.
    dummy_result: Option<(String, Type)>,
    /// A fresh variable for each literal argument of a jump, in layout order.
    literal_names: Vec<String>,
}

impl<'m> FunctionWriter<'m> {
    fn new(
        module: &'m Module,
        func: &'m Function,
        func_names: &'m NameTable<'m, FuncId>,
        naming: NamingContext<'m>,
        arena: &'m Bump,
    ) -> Self {
        let summary = FunctionSummary::compute(func);
        let mut var_names =
            NameTable::new(func.vars().map(|var| func[var].name), naming, true, arena);
        let block_names = (0..func.block_count()).map(|index| func[Block::new(index)].name);
        let mut labels = NameTable::new(block_names, naming, false, arena);
        let exit_label =
            if summary.has_unreachable { Some(labels.generate_name("_unreachable")) } else { None };
        let dummy_result = match func.return_type {
            Some(ty) if naming.mode == NamingMode::Unique && !summary.has_return => {
                Some((var_names.generate_name("_never"), ty))
            }
            _ => None,
        };
        let literal_names =
            (0..summary.jump_literal_count).map(|_| var_names.generate_name("_const")).collect();
        Self {
            module,
            func,
            naming,
            summary,
            func_names,
            var_names,
            labels,
            exit_label,
            dummy_result,
            literal_names,
        }
    }

    #[inline(always)]
    fn translate_var(&self, var: Var, span: Span) -> WriteResult<TypedName<'_>> {
        Ok((&self.var_names[var], translate_type(self.func[var].ty, span)?))
    }

    fn needs_label(&self, block: Block) -> bool {
        // brilirs cannot call a function with an empty body, and a label is not counted.
        let pads_empty_body = self.naming.mode == NamingMode::Unique && self.summary.is_empty;
        self.summary.is_branch_target[block]
            || self.naming.symbols.text(self.func[block].name.stem) != UNLABELLED_BLOCK_STEM
            || pads_empty_body
    }

    fn print_blocks(&self, printer: &mut impl Printer) -> WriteResult<()> {
        let func = self.func;
        let mut translated = BrilInst::default();
        let mut literal_names = self.literal_names.iter();
        for (block_index, &block) in func.layout.iter().enumerate() {
            if self.needs_label(block) {
                printer.print_label(&self.labels[block]);
            }
            for &param in &func[block].params {
                let dest = Some(self.translate_var(param, func.span)?);
                printer.print_instruction(&BrilInst { opcode: "get", dest, ..BrilInst::default() });
            }
            let has_terminator = find_explicit_terminator(func, block_index).is_some();
            for &inst in if has_terminator { &func[block].insts } else { func.body(block) } {
                let data = &func[inst];
                if self.naming.mode == NamingMode::Unique {
                    self.declare_unassigned_uses(data, printer)?;
                }
                if let Op::Jump(target) = data.op {
                    self.print_phi_operands(data, target, &mut literal_names, printer)?;
                }
                self.translate_inst(data, &mut translated)?;
                printer.print_instruction(&translated);
            }
        }
        Ok(())
    }

    /// Prints a `set` for each argument of `jump`, of the shadow variable of its parameter in
    /// `target`. A literal argument is first assigned to the next of `literal_names`.
    fn print_phi_operands(
        &self,
        jump: &InstData,
        target: Block,
        literal_names: &mut slice::Iter<String>,
        printer: &mut impl Printer,
    ) -> WriteResult<()> {
        for (&param, &arg) in self.func[target].params.iter().zip(&jump.args) {
            let (shadow, ty) = self.translate_var(param, jump.span)?;
            let operand = match arg {
                Operand::Var(var) => &self.var_names[var],
                Operand::Const(id) => {
                    let name = literal_names.next().expect("each literal argument has a name");
                    let value = Some(translate_constant(&self.func[id], jump.span)?);
                    let dest = Some((name.as_str(), ty));
                    printer.print_instruction(&BrilInst {
                        opcode: "const",
                        dest,
                        value,
                        ..BrilInst::default()
                    });
                    name
                }
            };
            let args = vec![shadow, operand];
            printer.print_instruction(&BrilInst { opcode: "set", args, ..BrilInst::default() });
        }
        Ok(())
    }

    fn print_epilogue(&self, printer: &mut impl Printer) -> WriteResult<()> {
        if let Some(label) = &self.exit_label {
            printer.print_label(label);
        }
        if let Some((name, ty)) = &self.dummy_result {
            let dest = Some((name.as_str(), translate_type(*ty, self.func.span)?));
            printer.print_instruction(&BrilInst { opcode: "undef", dest, ..BrilInst::default() });
            let args = vec![name.as_str()];
            printer.print_instruction(&BrilInst { opcode: "ret", args, ..BrilInst::default() });
        }
        Ok(())
    }

    /// Prints an `undef` for each operand of `data` that is never assigned.
    ///
    /// Bril's type checkers infer a variable's type from an assignment, and passes may have removed
    /// all of them. Reading such a variable is undefined behaviour, so the extra instruction does
    /// not affect the count of any defined execution.
    fn declare_unassigned_uses(
        &self,
        data: &InstData,
        printer: &mut impl Printer,
    ) -> WriteResult<()> {
        for var in data.uses().filter(|&var| !self.summary.is_assigned[var]) {
            let dest = Some(self.translate_var(var, data.span)?);
            printer.print_instruction(&BrilInst { opcode: "undef", dest, ..BrilInst::default() });
        }
        Ok(())
    }

    /// Overwrites `inst`, whose vectors are reused, with the translation of `data`.
    #[inline(always)]
    fn translate_inst<'s>(&'s self, data: &InstData, inst: &mut BrilInst<'s>) -> WriteResult<()> {
        let InstData { op, dest, ref args, span, .. } = *data;
        inst.opcode = self.select_opcode(data)?;
        inst.callee = None;
        inst.value = None;
        inst.args.clear();
        inst.labels.clear();
        inst.dest = dest.map(|dest| self.translate_var(dest, span)).transpose()?;
        for &target in op.targets() {
            inst.labels.push(&self.labels[target]);
        }
        if let Op::Jump(_) = op {
            // Its arguments are printed as `set` instructions.
            return Ok(());
        }
        for &arg in args {
            match arg {
                Operand::Var(var) if self.var_names.is_shadow(var) => inst.opcode = "get",
                Operand::Var(var) => inst.args.push(&self.var_names[var]),
                Operand::Const(id) if op == Op::Copy => {
                    inst.opcode = "const";
                    inst.value = Some(translate_constant(&self.func[id], span)?);
                }
                Operand::Const(id) => {
                    translate_type(self.func[id].ty(), span)?;
                    return Err(reject_feature(span, "constant operands"));
                }
            }
        }
        match (op, dest) {
            (Op::Copy, Some(dest)) if self.var_names.is_shadow(dest) => {
                inst.opcode = "set";
                inst.dest = None;
                inst.args.insert(0, &self.var_names[dest]);
            }
            (Op::Call(callee), None) if self.module.funcs[callee].return_type.is_some() => {
                return Err(reject_feature(span, "call that discards its result"));
            }
            (Op::Call(callee), _) => inst.callee = Some(&self.func_names[callee]),
            (Op::Unreachable, _) => inst.labels.extend(self.exit_label.as_deref()),
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn select_opcode(&self, data: &InstData) -> WriteResult<&'static str> {
        let span = data.span;
        Ok(match data.op {
            Op::Jump(_) | Op::Unreachable => "jmp",
            Op::Branch(_) => "br",
            Op::Call(_) => "call",
            Op::Return => "ret",
            Op::GetGlobal(_) | Op::SetGlobal(_) => return Err(reject_feature(span, "globals")),
            Op::Copy => "id",
            op => {
                let first_type = data.args.first().map(|&arg| self.func.type_of(arg));
                let Some(opcode) = Opcode::find_by_op(op, first_type) else {
                    let ty = first_type.map(|ty| translate_type(ty, span)).transpose()?;
                    let suffix = ty.map_or(String::new(), |ty| format!(" on `{ty}`"));
                    return Err(reject_feature(span, format!("operation `{}`{suffix}", op.name())));
                };
                opcode.name
            }
        })
    }
}
