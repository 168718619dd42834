//! Rewrites each instruction for the types that its arguments may have. Where there are several, it
//! branches on the variable's tag, with one statically typed instruction or run-time error for each.
//!
//! ```text
//! x: int = const 1;              x: int = const 1; x.tag: int = const 0;
//! ...                            ...
//! x: bool = const true;    =>    x.bool: bool = const true; x.tag: int = const 1;
//! ...                            ...
//! print x;                       if x.tag is 0 { print x; } else { print x.bool; }
//! ```

mod calls;
mod copies;
mod memory;
mod operands;

use imp_ir::{Diagnostic, Name, Op, Type, VarData};
use smallvec::SmallVec;

use super::boxes::erase_type;
use super::inference::{InferredTypes, Signatures};
use super::short_circuit::initialise_operands;
use super::variables::Variables;
use crate::bril::ast::{Body, Function, Item, ItemKind};
use crate::bril::desugar::emitter::Emitter;
use crate::bril::opcode::{Opcode, TypePattern};

/// Maximum number of combinations of the argument types of one `print`. Bril cannot print part of a
/// line, so each combination needs an instruction.
const MAX_PRINT_COMBINATIONS: usize = 4096;

type EmitResult = Result<(), Diagnostic>;

struct Specializer<'a, 'e> {
    function: &'a Function,
    body: &'a Body,
    inferred: &'a InferredTypes,
    signatures: &'a Signatures,
    variables: Variables,
    /// Whether the function has unchecked copies, so that `undef` may stand for unassigned.
    has_unchecked_copies: bool,
    /// Whether every execution of the program reaches the current item before it prints anything.
    is_at_program_start: bool,
    /// The second operands of `and` and `or` that may have no value when they are not needed.
    skippable_operands: Vec<Name>,
    emitter: &'a mut Emitter<'e>,
}

/// Returns the statically typed signature and body for `function`.
pub(super) fn specialize_function(
    function: &Function,
    body: &Body,
    inferred: &InferredTypes,
    signatures: &Signatures,
    emitter: &mut Emitter,
) -> Result<(Function, Body), Diagnostic> {
    emitter.begin_body(function, body);
    let is_unchecked_copy = |item: &Item| matches!(item.kind, ItemKind::UncheckedCopy);
    let mut specializer = Specializer {
        function,
        body,
        inferred,
        signatures,
        variables: Variables::new(function, body, inferred, emitter),
        has_unchecked_copies: body.items.iter().any(is_unchecked_copy),
        is_at_program_start: function.is_main(emitter.symbols),
        skippable_operands: Vec::new(),
        emitter,
    };
    let params = specializer.emit_prologue()?;
    for item in &body.items {
        specializer.emitter.span = item.span;
        specializer.emit_item(item)?;
        specializer.emitter.check_budget()?;
        specializer.is_at_program_start &= !item.kind.may_print_or_branch();
    }
    let Specializer { skippable_operands, .. } = specializer;
    let function = Function { params, result: function.result.map(erase_type), ..function.clone() };
    let mut body = emitter.finish_body();
    initialise_operands(&function, &mut body, &skippable_operands, emitter)?;
    Ok((function, body))
}

impl Specializer<'_, '_> {
    /// Initialises the variables, and returns the statically typed parameters.
    fn emit_prologue(&mut self) -> Result<Vec<VarData>, Diagnostic> {
        self.initialise_unassigned_sources();
        let mut params = Vec::new();
        for &VarData { name, ty } in &self.function.params {
            if ty == Type::Any {
                let pointer = self.emitter.derive_name(name, "box");
                params.push(VarData { name: pointer, ty: erase_type(ty) });
                self.receive_box(pointer, name, ty)?;
            } else {
                params.push(self.get_variant(name, ty));
                self.assign_tag(name, ty);
            }
        }
        Ok(params)
    }

    fn emit_item(&mut self, item: &Item) -> EmitResult {
        match (item.kind, item.dest) {
            (ItemKind::Const(literal), Some(dest)) => {
                let literal = literal.coerce(dest.ty);
                self.emit_assignment(item, ItemKind::Const(literal), literal.ty(), &[]);
            }
            (ItemKind::Compute(opcode), _) => self.emit_operation(item, opcode)?,
            (ItemKind::UncheckedCopy, _) => self.emit_copy(item)?,
            (ItemKind::Call(callee), _) => self.emit_call(item, callee)?,
            (ItemKind::Branch(_), _) => {
                let condition = self.convert_arg(item, 0, Type::Bool)?;
                self.emitter.emit_for(item, item.kind, None, &[condition]);
            }
            (ItemKind::Return, _) if let Some(ty) = self.function.result => {
                self.emit_return(item, ty)?;
            }
            _ => self.emitter.emit_clone(self.body, item),
        }
        Ok(())
    }

    fn emit_operation(&mut self, item: &Item, opcode: &Opcode) -> EmitResult {
        match (opcode.op, opcode.operands, opcode.result) {
            (Op::Copy, ..) => self.emit_copy(item),
            (Op::Undef, ..) => {
                self.emit_undef(item);
                Ok(())
            }
            (Op::Print, ..) => self.emit_print(item),
            (Op::And | Op::Or, ..) => self.emit_short_circuit(item, opcode.op),
            (Op::Alloc, ..) => self.emit_alloc(item),
            (Op::Load | Op::Store | Op::PtrAdd | Op::Free, ..) => {
                self.emit_pointer_operation(item, opcode.op)
            }
            (_, Some(patterns), Some(TypePattern::Exact(result_type))) => {
                let mut args = SmallVec::<[Name; 2]>::new();
                for (index, pattern) in patterns.iter().enumerate() {
                    let &TypePattern::Exact(ty) = pattern else {
                        unreachable!("only an opcode with a polymorphic result is polymorphic")
                    };
                    args.push(self.convert_arg(item, index, ty)?);
                }
                self.emit_assignment(item, item.kind, result_type, &args);
                Ok(())
            }
            _ => {
                self.emitter.emit_clone(self.body, item);
                Ok(())
            }
        }
    }

    /// Emits `and` or `or`, which does not read its second argument if the first decides it.
    fn emit_short_circuit(&mut self, item: &Item, op: Op) -> EmitResult {
        let lhs = self.convert_arg(item, 0, Type::Bool)?;
        let rhs_states = self.inferred.get_arg(item, 1);
        let rhs = self.get_variant(self.body.args(item)[1], Type::Bool).name;
        if rhs_states.types[..] != [Type::Bool]
            || rhs_states.may_be_undef
            || rhs_states.may_be_unassigned
        {
            self.is_at_program_start = false;
            let [check, done] = ["_check", "_done"].map(|stem| self.emitter.generate_name(stem));
            let targets = if op == Op::And { [check, done] } else { [done, check] };
            self.emitter.emit_implicit(ItemKind::Branch(targets), None, &[lhs]);
            self.emitter.emit_label(check);
            self.convert_arg(item, 1, Type::Bool)?;
            self.check_has_value(rhs, Type::Bool);
            self.emitter.emit_label(done);
            self.skippable_operands.push(rhs);
        }
        self.emit_assignment(item, item.kind, Type::Bool, &[lhs, rhs]);
        Ok(())
    }

    fn emit_print(&mut self, item: &Item) -> EmitResult {
        let mut args = Vec::new();
        let mut ambiguous_indices = Vec::new();
        let mut combination_count = 1_usize;
        for (index, &name) in self.body.args(item).iter().enumerate() {
            let types = &self.inferred.get_arg(item, index).types;
            args.push(match types.first() {
                Some(&ty) => self.get_variant(name, ty).name,
                None => self.variables.get_first_variant(name, self.emitter).1.name,
            });
            if types.len() > 1 {
                ambiguous_indices.push(index);
                combination_count = combination_count.saturating_mul(types.len());
            }
        }
        if combination_count > MAX_PRINT_COMBINATIONS {
            let message = format!(
                "the arguments of this `print` have more than the limit of \
                 {MAX_PRINT_COMBINATIONS} combinations of types"
            );
            return Err(Diagnostic::for_limit(item.span, message));
        }
        self.emit_print_combinations(item, &mut args, &ambiguous_indices)
    }

    /// Emits a `print` of `args` for each combination of the types of those at `indices`.
    fn emit_print_combinations(
        &mut self,
        item: &Item,
        args: &mut [Name],
        indices: &[usize],
    ) -> EmitResult {
        let Some((&index, remaining_indices)) = indices.split_first() else {
            self.emitter.emit_for(item, item.kind, None, args);
            return self.emitter.check_budget();
        };
        self.dispatch_on_arg(item, index, &mut |this, _, variant| {
            args[index] = variant;
            this.emit_print_combinations(item, args, remaining_indices)
        })
    }

    fn get_variant(&mut self, name: Name, ty: Type) -> VarData {
        self.variables.get_variant(name, ty, self.emitter)
    }

    /// Replaces `item` with `kind args`, which assigns a value of type `ty` to its destination.
    fn emit_assignment(&mut self, item: &Item, kind: ItemKind, ty: Type, args: &[Name]) {
        let name = item.dest.expect("an instruction with a result has a destination").name;
        let variant = self.get_variant(name, ty);
        self.emitter.emit_for(item, kind, Some(variant), args);
        self.assign_tag(name, ty);
    }

    /// Records that `name` now has type `ty`, if a use needs to know.
    fn assign_tag(&mut self, name: Name, ty: Type) {
        if let Some(tag) = self.variables.get_tag(name) {
            self.emitter.assign_integer(tag, self.variables.get_type_tag(ty));
        }
    }
}
