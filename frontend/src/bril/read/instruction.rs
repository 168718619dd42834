//! The context-free checks on one instruction: its opcode, the number of its arguments, labels and
//! functions, and its destination. As in brili, the fields that an opcode does not read are ignored.

use imp_ir::{Diagnostic, Name, Op, Span, Type, VarData, find_closest_name};

use crate::bril::ast::{ItemKind, Literal};
use crate::bril::messages::format_arity_error;
use crate::bril::opcode::{OPCODES, Opcode, SPECIAL_OPCODES, TypePattern};
use crate::bril::types::{Annotation, format_type};

/// The unchecked fields of one instruction. The vectors are reused between instructions.
#[derive(Default)]
pub(super) struct InstFields {
    pub dest: Option<Name>,
    pub ty: Option<Annotation>,
    pub value: Option<Literal>,
    pub args: Vec<Name>,
    pub labels: Vec<Name>,
    pub funcs: Vec<Name>,
}

impl InstFields {
    pub fn clear(&mut self) {
        self.dest = None;
        self.ty = None;
        self.value = None;
        self.args.clear();
        self.labels.clear();
        self.funcs.clear();
    }
}

type CheckResult<T> = Result<T, Box<Diagnostic>>;

/// An instruction that has the fields that its opcode requires.
pub(super) struct CheckedInst {
    pub kind: ItemKind,
    pub dest: Option<VarData>,
    pub irregularity: Option<Irregularity>,
}

/// The ways in which an instruction that brili executes is not statically typed core Bril.
#[derive(Clone, Copy)]
pub(super) enum Irregularity {
    MissingAnnotation,
    /// The opcode has no result, so the destination was dropped.
    IgnoredDestination,
    /// It belongs to an extension, has a wrong annotation, or is an infinite constant.
    NeedsDesugaring,
}

/// Checks `fields` against `opcode`. Consumes `fields.ty`, and leaves the arguments of the item in
/// `fields.args`.
#[inline(always)]
pub(super) fn check_instruction(
    opcode: &str,
    fields: &mut InstFields,
    span: Span,
) -> CheckResult<CheckedInst> {
    let (ty, irregularity) = match (fields.dest, fields.ty.take()) {
        (Some(_), Some(annotation)) => {
            (annotation.map_err(|error| error.into_diagnostic(span))?, None)
        }
        (Some(_), None) => (Type::Any, Some(Irregularity::MissingAnnotation)),
        (None, _) => (Type::Any, None),
    };
    let dest = fields.dest.map(|name| VarData { name, ty });
    let mut checker = InstChecker { opcode, span, fields, dest, irregularity };
    let kind = checker.check_opcode()?;
    Ok(CheckedInst { kind, dest: checker.dest, irregularity: checker.irregularity })
}

struct InstChecker<'a> {
    opcode: &'a str,
    span: Span,
    fields: &'a mut InstFields,
    dest: Option<VarData>,
    irregularity: Option<Irregularity>,
}

impl InstChecker<'_> {
    #[cold]
    fn make_error(&self, message: String) -> Box<Diagnostic> {
        Diagnostic::new(self.span, message).into()
    }

    #[inline(always)]
    fn reject<T>(&self, message: String) -> CheckResult<T> {
        Err(self.make_error(message))
    }

    #[cold]
    fn require_desugaring(&mut self) {
        self.irregularity.get_or_insert(Irregularity::NeedsDesugaring);
    }

    #[inline(always)]
    fn check_opcode(&mut self) -> CheckResult<ItemKind> {
        // The argument counts of `call` and `ret` depend on a signature, so lowering checks them.
        let arg_count = self.fields.args.len();
        Ok(match self.opcode {
            "const" => {
                self.fields.args.clear();
                self.check_signature(0, 0, Some(TypePattern::T))?;
                ItemKind::Const(self.check_literal()?)
            }
            "jmp" => {
                self.check_signature(0, 1, None)?;
                ItemKind::Jump(self.fields.labels[0])
            }
            "br" => {
                self.check_signature(1, 2, None)?;
                ItemKind::Branch([self.fields.labels[0], self.fields.labels[1]])
            }
            "call" => ItemKind::Call(self.check_call()?),
            "ret" => {
                self.check_signature(arg_count, 0, None)?;
                ItemKind::Return
            }
            "set" => {
                self.check_signature(2, 0, None)?;
                // The first argument names the shadow variable, and is not a use.
                ItemKind::Set(self.fields.args.remove(0))
            }
            "get" => {
                self.check_signature(0, 0, Some(TypePattern::T))?;
                ItemKind::Get
            }
            name => {
                let Some(opcode) = Opcode::find_by_name(name) else {
                    return self.check_extension();
                };
                let arg_count = opcode.operands.map_or(arg_count, <[TypePattern]>::len);
                self.check_signature(arg_count, 0, opcode.result)?;
                if matches!(opcode.op, Op::Alloc) {
                    self.check_alloc()?;
                }
                ItemKind::Compute(opcode)
            }
        })
    }

    #[cold]
    fn check_extension(&mut self) -> CheckResult<ItemKind> {
        self.require_desugaring();
        match self.opcode {
            "speculate" => self.check_signature(0, 0, None).map(|()| ItemKind::Speculate),
            "commit" => self.check_signature(0, 0, None).map(|()| ItemKind::Commit),
            "guard" => {
                self.check_signature(1, 1, None).map(|()| ItemKind::Guard(self.fields.labels[0]))
            }
            "phi" => {
                self.check_signature(self.fields.labels.len(), 0, Some(TypePattern::T))?;
                self.fields.args.append(&mut self.fields.labels);
                Ok(ItemKind::Phi)
            }
            name => {
                let error = Diagnostic::new(self.span, format!("unknown opcode `{name}`"));
                let candidates = OPCODES
                    .iter()
                    .map(|opcode| opcode.name)
                    .chain(SPECIAL_OPCODES.map(|(name, _)| name));
                Err(Box::new(match find_closest_name(name, candidates) {
                    Some(closest) => error.with_help(format!("did you mean `{closest}`?")),
                    None => error,
                }))
            }
        }
    }

    /// Checks for exactly `arg_count` arguments, at least `label_count` labels, and a destination
    /// if there is a `result`.
    #[inline(always)]
    fn check_signature(
        &mut self,
        arg_count: usize,
        label_count: usize,
        result: Option<TypePattern>,
    ) -> CheckResult<()> {
        let InstFields { args, labels, .. } = &*self.fields;
        if args.len() != arg_count {
            return self.reject(format_arity_error(self.opcode, "argument", arg_count, args.len()));
        }
        if labels.len() < label_count {
            return self.reject(format_arity_error(
                self.opcode,
                "label",
                label_count,
                labels.len(),
            ));
        }
        match (result, self.dest) {
            (Some(_), None) => {
                let opcode = self.opcode;
                return self
                    .reject(format!("`{opcode}` returns a value, so it needs a destination"));
            }
            (None, Some(_)) => {
                self.dest = None;
                self.irregularity = Some(Irregularity::IgnoredDestination);
            }
            (Some(TypePattern::Exact(ty)), Some(dest)) if ty != dest.ty => {
                self.require_desugaring();
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the callee.
    #[inline(always)]
    fn check_call(&self) -> CheckResult<Name> {
        if let Some(Irregularity::MissingAnnotation) = self.irregularity {
            return self.reject("the destination of a `call` needs a `type`".to_owned());
        }
        match self.fields.funcs.first() {
            Some(&callee) => Ok(callee),
            None => self.reject(format_arity_error("call", "function", 1, 0)),
        }
    }

    fn check_alloc(&self) -> CheckResult<()> {
        match (self.dest.map(|dest| dest.ty), self.irregularity) {
            (_, Some(Irregularity::MissingAnnotation)) => {
                self.reject("the destination of an `alloc` needs a `type`".to_owned())
            }
            (Some(ty), _) if ty.element().is_none() => {
                self.reject(format!("`alloc` returns a pointer, not `{}`", format_type(ty)))
            }
            _ => Ok(()),
        }
    }

    /// Returns the `value` field. A number is converted to the annotated type, if that is exact.
    #[inline(always)]
    fn check_literal(&mut self) -> CheckResult<Literal> {
        let (Some(value), Some(VarData { ty, .. })) = (self.fields.value, self.dest) else {
            return self.reject("`const` needs a `value`".to_owned());
        };
        // An integer that overflows `i64` is parsed as a float of at least this magnitude.
        let overflow_threshold = -(i64::MIN as f64);
        let literal = match (value, ty) {
            (Literal::Int(_), Type::I64)
            | (Literal::Bool(_), Type::Bool)
            | (Literal::Char(_), Type::Char) => return Ok(value),
            (Literal::Float(number), Type::F64) if number.is_finite() => return Ok(value),
            (Literal::Int(integer), Type::F64) => return Ok(Literal::Float(integer as f64)),
            (Literal::Float(_), Type::F64) => value,
            (Literal::Float(number), _) if number.abs() >= overflow_threshold => {
                return self.reject("this number does not fit in a 64-bit `int`".to_owned());
            }
            // JSON has a single number type, and some tools serialise 2 as `2.0`.
            (Literal::Float(number), Type::I64) if number.fract() == 0.0 => {
                return Ok(Literal::Int(number as i64));
            }
            _ => value,
        };
        self.require_desugaring();
        Ok(literal)
    }
}
