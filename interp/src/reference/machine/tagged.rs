//! The semantics of operations on tagged values: records, closures and tagged arrays.

use imp_ir::{Const, FuncId, Op, Symbol};

use super::{Machine, Values};
use crate::fault::{ExpectedTag, Fault};
use crate::reference::value::{BoxedKind, Value};
use crate::tagged;

impl Machine<'_> {
    /// Evaluates the current instruction, `op(args)`, which has a tagged operand or result.
    pub(super) fn evaluate_tagged(&mut self, op: Op, args: &[Value]) -> Result<Value, Fault> {
        let symbols = &self.module.symbols;
        match (op, args) {
            (Op::Tag, [value]) => Ok(value.clone()),
            (Op::TagArray(brand), _) => {
                let ty = self.func().type_of(self.current_inst().args[0]);
                self.heap.create_boxed(BoxedKind::Array(ty, brand), args.to_vec(), &mut self.meter)
            }
            (Op::Untag(ty), [value]) => value.untag(ty).ok_or(ExpectedTag::Type(ty).into()),
            (Op::Is(pattern), [value]) => {
                let is_match =
                    tagged::matches_pattern(value.clone(), pattern, symbols, &mut self.meter)?;
                Ok(Value::Scalar(Const::Bool(is_match)))
            }
            (Op::Eq | Op::Ne, [a, b]) => {
                let is_equal = tagged::are_equal(a.clone(), b.clone(), &mut self.meter)?;
                Ok(Value::Scalar(Const::Bool(is_equal == (op == Op::Eq))))
            }
            (Op::Record(shape), _) => {
                let kind = BoxedKind::Record(symbols.fields(shape).into());
                self.heap.create_boxed(kind, args.to_vec(), &mut self.meter)
            }
            (Op::Field(field), [record]) => {
                get_field(record, field).ok_or(ExpectedTag::RecordWithField(field).into())
            }
            (Op::With(field), [record, value]) => self.update_record(record, field, value.clone()),
            (Op::Closure(func), _) => {
                self.heap.create_boxed(BoxedKind::Closure(func), args.to_vec(), &mut self.meter)
            }
            _ => unreachable!("a verified `{}` has the correct operand count", op.name()),
        }
    }

    /// Returns a copy of `record` in which `field` is set to `value`.
    fn update_record(
        &mut self,
        record: &Value,
        field: Symbol,
        value: Value,
    ) -> Result<Value, Fault> {
        let Some((BoxedKind::Record(fields), values)) = record.as_boxed() else {
            return Err(ExpectedTag::Record.into());
        };
        let (mut fields, mut values) = (fields.to_vec(), values.to_vec());
        tagged::set_field(&mut fields, &mut values, field, value, &self.module.symbols);
        self.heap.create_boxed(BoxedKind::Record(fields.into()), values, &mut self.meter)
    }

    /// Returns the callee of `apply(args)` and its arguments: the captured values of the closure
    /// `args[0]`, followed by the rest of `args`.
    pub(super) fn resolve_closure_call(&self, args: &[Value]) -> Result<(FuncId, Values), Fault> {
        let explicit_args = &args[1..];
        match args[0].as_boxed() {
            Some((&BoxedKind::Closure(func), captured))
                if captured.len() + explicit_args.len() == self.module.funcs[func].params.len() =>
            {
                Ok((func, captured.iter().chain(explicit_args).cloned().collect()))
            }
            _ => Err(ExpectedTag::Function { arity: explicit_args.len() }.into()),
        }
    }
}

/// Returns the value of `field`, or `None` if `record` is not a record with that field.
fn get_field(record: &Value, field: Symbol) -> Option<Value> {
    let (BoxedKind::Record(fields), values) = record.as_boxed()? else { return None };
    let index = fields.iter().position(|&name| name == field)?;
    Some(values[index].clone())
}
