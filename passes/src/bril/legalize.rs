//! Legalisation: expands the operations that Bril does not have. Accepts SSA and non-SSA form.
//!
//! ```text
//! r = a % b      =>    q = a / b; p = q * b; r = a - p
//! c = a != b     =>    e = a == b; c = not(e)
//! @f(x)          =>    unused = @f(x)             if `@f` returns a value
//! ```
//!
//! Equality of booleans is expanded into `and`, `or` and `not`. Each expansion traps for exactly
//! the same operands as the original instruction.

use cranelift_entity::SecondaryMap;
use imp_ir::{Args, FuncId, Function, InstBuilder, Op, Operand, Type};
use smallvec::smallvec;

use crate::Change;
use crate::manager::ModuleContext;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let mut result_types = SecondaryMap::new();
    for (id, func) in &module_cx.module.funcs {
        result_types[id] = func.return_type;
    }
    let mut any_changed = false;
    for id in module_cx.module.funcs.keys() {
        let changed = legalize_function(&mut module_cx.module.funcs[id], &result_types);
        module_cx.invalidate_function(id, Change::Instructions.when(changed));
        any_changed |= changed;
    }
    any_changed
}

/// Returns whether `func` changed.
fn legalize_function(
    func: &mut Function,
    result_types: &SecondaryMap<FuncId, Option<Type>>,
) -> bool {
    let mut changed = false;
    let may_be_illegal = |op| matches!(op, Op::Call(_) | Op::Rem | Op::Eq | Op::Ne);
    for block in func.layout.clone() {
        if !func.body(block).iter().any(|&inst| may_be_illegal(func[inst].op)) {
            continue;
        }
        for inst in std::mem::take(&mut func[block].insts) {
            let op = func[inst].op;
            if let (Op::Call(callee), None) = (op, func[inst].dest) {
                if let Some(ty) = result_types[callee] {
                    func[inst].dest = Some(func.add_temporary(ty));
                    changed = true;
                }
            } else if let &[lhs, rhs] = &func[inst].args[..] {
                let mut builder = InstBuilder { span: func[inst].span, func, block };
                if let Some((op, args)) = expand_binary_op(&mut builder, op, lhs, rhs) {
                    func[inst].replace(op, &args);
                    changed = true;
                }
            }
            func[block].insts.push(inst);
        }
    }
    changed
}

/// If `lhs op rhs` is illegal, emits its expansion except for the last instruction, and returns
/// that instruction's operation and operands.
fn expand_binary_op(
    builder: &mut InstBuilder,
    op: Op,
    lhs: Operand,
    rhs: Operand,
) -> Option<(Op, Args)> {
    Some(match (op, builder.func.type_of(lhs)) {
        (Op::Rem, _) => {
            let quotient = builder.emit(Op::Div, &[lhs, rhs]);
            (Op::Sub, smallvec![lhs, builder.emit(Op::Mul, &[quotient, rhs])])
        }
        (Op::Eq | Op::Ne, Type::Bool) => {
            let both = builder.emit(Op::And, &[lhs, rhs]);
            let either = builder.emit(Op::Or, &[lhs, rhs]);
            if op == Op::Eq {
                (Op::Or, smallvec![both, builder.emit(Op::Not, &[either])])
            } else {
                (Op::And, smallvec![either, builder.emit(Op::Not, &[both])])
            }
        }
        (Op::Ne, _) => (Op::Not, smallvec![builder.emit(Op::Eq, &[lhs, rhs])]),
        _ => return None,
    })
}
