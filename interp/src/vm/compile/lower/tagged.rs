//! Lowers operations on tagged values, to bitwise operations and comparisons where possible.

use imp_ir::{CompoundPattern, InstData, Op, Pattern, Type};

use super::{FunctionScope, Lowerer};
use crate::vm::classes::ClassKind;
use crate::vm::compile::lir::{LirInst, LirOp};
use crate::vm::executor::Register;
use crate::vm::program::Location::{self, Constant};
use crate::vm::word::{self, Class, Word};

/// Selects the class in a tagged word.
const CLASS_MASK: Word = u32::MAX as Word;

/// A pattern test of the form `(word & mask) comparison expected`.
struct MaskedComparison {
    comparison: Op,
    mask: Word,
    expected: Word,
}

impl Lowerer<'_> {
    /// Lowers `data`, which has a tagged operand or result.
    pub(super) fn lower_tagged(
        &mut self,
        scope: &FunctionScope,
        data: &InstData,
        args: &[Location],
        dest: Option<Register>,
    ) {
        let ty = data.args.first().map(|&arg| scope.func.type_of(arg));
        let build =
            |op, dest, args: &[Location]| LirInst::new(LirOp::Ir(op), dest, args, scope.origin);
        let inst = match (data.op, ty) {
            (Op::Tag, Some(Type::Int)) => build(Op::Copy, dest, args),
            (Op::TagArray(brand), Some(ty)) => {
                let class = self.classes.get_class(&ClassKind::Array(ty, brand));
                build(Op::Or, dest, &[args[0], Constant(class.to_word(0))])
            }
            // `null` has a unique representation, so a bitwise comparison suffices.
            (Op::Eq | Op::Ne, _) if args.contains(&Constant(word::NULL)) => {
                build(data.op, dest, args)
            }
            // An `int` comparison takes the slow path unless both operands are small integers.
            (Op::Eq | Op::Ne, _) => build(data.op, dest, args).with_operand_type(Some(Type::Int)),
            (Op::Is(pattern), _) => match self.lower_pattern(pattern) {
                Some(MaskedComparison { comparison, mask: Word::MAX, expected }) => {
                    build(comparison, dest, &[args[0], Constant(expected)])
                }
                Some(MaskedComparison { comparison, mask, expected }) => {
                    let masked = self.allocate_register();
                    self.emit(build(Op::And, Some(masked), &[args[0], Constant(mask)]));
                    build(comparison, dest, &[Location::Register(masked), Constant(expected)])
                }
                None => build(data.op, dest, args),
            },
            (op, _) => build(op, dest, args),
        };
        self.emit(inst);
    }

    /// Returns the masked comparison that is equivalent to matching `pattern`, if there is one.
    fn lower_pattern(&self, pattern: Pattern) -> Option<MaskedComparison> {
        let get_body = |id| &self.module.symbols.patterns[id].body;
        let (comparison, pattern) = match pattern {
            Pattern::Named(id) if matches!(get_body(id), CompoundPattern::Not(_)) => {
                (Op::Ne, get_body(id).parts()[0])
            }
            _ => (Op::Eq, pattern),
        };
        let (mask, expected) = match pattern {
            Pattern::Any => (0, 0),
            Pattern::Null => (Word::MAX, word::NULL),
            Pattern::Bool => (CLASS_MASK, Class::BOOL.to_word(0)),
            Pattern::Function => (Class::CLOSURE_MASK, Class::CLOSURE_MASK),
            Pattern::Named(id) => {
                let CompoundPattern::Record(shape, subpatterns) = get_body(id) else { return None };
                if subpatterns.iter().any(|&subpattern| subpattern != Pattern::Any) {
                    return None;
                }
                let fields = self.module.symbols.fields(*shape).into();
                (CLASS_MASK, self.classes.get_class(&ClassKind::Record(fields)).to_word(0))
            }
            Pattern::Int | Pattern::Array(_) => return None,
        };
        Some(MaskedComparison { comparison, mask, expected })
    }

    /// In a closure entry, loads the captured prefix of `params` from the closure in register 0.
    pub(super) fn emit_capture_loads(&mut self, scope: &FunctionScope, params: &[Location]) {
        for (index, &param) in params.iter().take(self.capture_count.unwrap_or(0)).enumerate() {
            let Location::Register(dest) = param else {
                unreachable!("a captured parameter has a register")
            };
            let args = [Location::Register(0), Constant(index as Word)];
            self.emit(LirInst::new(LirOp::LoadCapture, Some(dest), &args, scope.origin));
        }
    }
}
