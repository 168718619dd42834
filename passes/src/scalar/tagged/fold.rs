//! Folding of type tests, untagging and field reads on tagged values whose constructor is known
//! (the case-of-known-constructor optimisation). Requires SSA form.
//!
//! ```text
//! v = tag(n); r = record(a: v)              v = tag(n); r = record(a: v)
//! p = r is null                       =>    p = false
//! w = field(r, a); m = untag(w)             w = v; m = n
//! ```
//!
//! Tagged values are immutable, so their components always equal the constructor's operands. A type
//! test of a block parameter whose result is known on every incoming edge becomes a boolean block
//! parameter, which jump threading can then use.

use imp_analysis::{Chains, Value};
use imp_ir::{
    Args, Block, CompoundPattern, Const, Function, Inst, InstData, Op, Operand, Pattern, Symbol,
    Symbols, Type,
};
use smallvec::smallvec;

use super::kinds::{InferredTags, TagKind};
use super::{find_definition, has_tagged_values, resolve_copies};
use crate::{Change, Context};

/// Maximum number of record updates, or of compound patterns, that one query looks through.
const MAX_LOOKUP_STEPS: usize = 64;

/// Maximum number of operands that one rewrite may add.
const MAX_ADDED_OPERANDS: usize = 32;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    if !has_tagged_values(func) {
        return Change::None;
    }
    let chains = cx.chains(func);
    let tags = InferredTags::new(func, cx.symbols);
    let mut changed = false;
    let mut phi_tests = Vec::new();
    for inst in func.insts().collect::<Vec<Inst>>() {
        let evaluator = TagEvaluator { func, chains, tags: &tags, symbols: cx.symbols };
        let (op, args) = match evaluator.fold_inst(&func[inst]) {
            Some(Folded::Bool(result)) => (Op::Copy, smallvec![func.constant(Const::Bool(result))]),
            Some(Folded::Copy(source)) => {
                (Op::Copy, smallvec![resolve_copies(func, chains, source)])
            }
            Some(Folded::Inst(op, args)) => (op, args),
            None => {
                if let Some((join, results)) = evaluator.evaluate_test_per_edge(cx, &func[inst]) {
                    phi_tests.push((inst, join, results));
                }
                continue;
            }
        };
        cx.emit_remark(func[inst].span, || "folded: the constructor of this value is known".into());
        func[inst].replace(op, &args);
        changed = true;
    }
    for (test, join, results) in phi_tests {
        let param = func.add_temporary(Type::Bool);
        func[join].params.push(param);
        for (&predecessor, result) in cx.cfg(func).predecessors(join).iter().zip(results) {
            let result = func.constant(Const::Bool(result));
            func.push_jump_arg(predecessor, result);
        }
        func[test].replace(Op::Copy, &[param.into()]);
        changed = true;
    }
    Change::Instructions.when(changed)
}

/// The replacement for a folded instruction.
enum Folded {
    Bool(bool),
    Copy(Operand),
    Inst(Op, Args),
}

/// The result of tracing a field back through record updates.
enum FieldLookup {
    /// The field has this value.
    Value(Operand),
    /// The value is unknown. This is the earliest record found in which the field has that value.
    InRecord(Operand),
}

struct TagEvaluator<'a> {
    func: &'a Function,
    chains: &'a Chains,
    tags: &'a InferredTags,
    symbols: &'a Symbols,
}

impl TagEvaluator<'_> {
    fn fold_inst(&self, data: &InstData) -> Option<Folded> {
        match (data.op, &data.args[..]) {
            (Op::Untag(ty), &[value]) => {
                let payload = self.find_payload(value)?;
                (self.func.type_of(payload) == ty).then_some(Folded::Copy(payload))
            }
            (Op::Tag, &[payload]) => {
                let untag =
                    self.find_definition(payload).filter(|def| matches!(def.op, Op::Untag(_)))?;
                Some(Folded::Copy(untag.args[0]))
            }
            (Op::Is(pattern), &[value]) => self.evaluate_test(value, pattern).map(Folded::Bool),
            (Op::Field(field), &[record]) => match self.look_up_field(record, field) {
                FieldLookup::Value(value) => Some(Folded::Copy(value)),
                FieldLookup::InRecord(earliest) if earliest == record => None,
                FieldLookup::InRecord(earliest) => Some(Folded::Inst(data.op, smallvec![earliest])),
            },
            (Op::With(field), &[record, value]) => self.fold_update(record, field, value),
            (Op::Eq | Op::Ne, &[lhs, rhs]) if self.func.is_tagged_operation(data) => {
                self.fold_equality(data.op, lhs, rhs)
            }
            _ => None,
        }
    }

    fn find_definition(&self, operand: Operand) -> Option<&InstData> {
        find_definition(self.func, self.chains, operand)
    }

    /// Returns the scalar or array that was tagged to produce `value`.
    fn find_payload(&self, value: Operand) -> Option<Operand> {
        let definition = self.find_definition(value)?;
        matches!(definition.op, Op::Tag | Op::TagArray(_)).then(|| definition.args[0])
    }

    fn look_up_field(&self, record: Operand, field: Symbol) -> FieldLookup {
        let mut earliest = record;
        for _ in 0..MAX_LOOKUP_STEPS {
            let Some(definition) = self.find_definition(earliest) else {
                return FieldLookup::InRecord(earliest);
            };
            match definition.op {
                Op::With(updated) if updated == field => {
                    return FieldLookup::Value(definition.args[1]);
                }
                Op::With(_) => earliest = definition.args[0],
                Op::Record(shape) => {
                    return match self.symbols.find_field(self.symbols.fields(shape), field) {
                        Ok(index) => FieldLookup::Value(definition.args[index]),
                        Err(_) => FieldLookup::InRecord(earliest),
                    };
                }
                _ => return FieldLookup::InRecord(earliest),
            }
        }
        FieldLookup::InRecord(record)
    }

    /// Folds `with(record, field: value)` into the constructor of `record`, or past an earlier
    /// update of the same field.
    fn fold_update(&self, record: Operand, field: Symbol, value: Operand) -> Option<Folded> {
        let definition = self.find_definition(record)?;
        match definition.op {
            Op::With(updated) if updated == field => {
                Some(Folded::Inst(definition.op, smallvec![definition.args[0], value]))
            }
            Op::Record(shape) if definition.args.len() <= MAX_ADDED_OPERANDS => {
                let mut args = definition.args.clone();
                match self.symbols.find_field(self.symbols.fields(shape), field) {
                    Ok(index) => args[index] = value,
                    Err(index) => args.insert(index, value),
                }
                Some(Folded::Inst(
                    Op::Record(self.symbols.find_extended_shape(shape, field)?),
                    args,
                ))
            }
            _ => None,
        }
    }

    fn fold_equality(&self, op: Op, lhs: Operand, rhs: Operand) -> Option<Folded> {
        match (self.tags.get_kind(lhs), self.tags.get_kind(rhs)) {
            (Some(lhs_kind), Some(rhs_kind)) if lhs_kind != rhs_kind => {
                Some(Folded::Bool(op == Op::Ne))
            }
            (Some(TagKind::Null), Some(_)) => Some(Folded::Bool(op == Op::Eq)),
            (Some(TagKind::Scalar(_)), Some(_)) => {
                Some(Folded::Inst(op, smallvec![self.find_payload(lhs)?, self.find_payload(rhs)?]))
            }
            (None, Some(TagKind::Null)) if op == Op::Eq => {
                Some(Folded::Inst(Op::Is(Pattern::Null), smallvec![lhs]))
            }
            _ => None,
        }
    }

    /// If `data` is a type test of a block parameter, and its result is known on every incoming
    /// edge, returns the block and those results in predecessor order.
    fn evaluate_test_per_edge(&self, cx: &Context, data: &InstData) -> Option<(Block, Vec<bool>)> {
        let Op::Is(pattern) = data.op else { return None };
        let param @ Value::Phi(_) = self.chains.value(data.args[0]) else { return None };
        let join = self.chains.defining_block(self.func, param);
        let predecessors = cx.cfg(self.func).predecessors(join);
        if predecessors.len() > MAX_ADDED_OPERANDS {
            return None;
        }
        let results = predecessors.iter().map(|&predecessor| {
            let arg = self.chains.phi_translate(self.func, data.args[0], predecessor, join);
            self.evaluate_test(arg, pattern)
        });
        Some((join, results.collect::<Option<_>>()?))
    }

    /// Returns the result of `value is pattern`, if it is known.
    fn evaluate_test(&self, value: Operand, pattern: Pattern) -> Option<bool> {
        let mut fuel = MAX_LOOKUP_STEPS;
        self.match_pattern(Some(value), pattern, &mut fuel)
    }

    /// Returns whether `value` matches `pattern`, if that is known. A `value` of `None` is unknown.
    /// Each compound pattern consumes one unit of `fuel`, which also bounds the recursion depth.
    fn match_pattern(
        &self,
        value: Option<Operand>,
        pattern: Pattern,
        fuel: &mut usize,
    ) -> Option<bool> {
        let kind = value.and_then(|value| self.tags.get_kind(value));
        let id = match pattern {
            Pattern::Any => return Some(true),
            Pattern::Named(id) => id,
            atom => return kind.map(|kind| matches_atom(kind, atom)),
        };
        *fuel = fuel.checked_sub(1)?;
        match &self.symbols.patterns[id].body {
            CompoundPattern::Not(inner) => {
                self.match_pattern(value, *inner, fuel).map(|matches| !matches)
            }
            CompoundPattern::Union(patterns) => {
                evaluate_or(patterns.iter().map(|&inner| self.match_pattern(value, inner, fuel)))
            }
            CompoundPattern::Intersection(patterns) => {
                evaluate_and(patterns.iter().map(|&inner| self.match_pattern(value, inner, fuel)))
            }
            &CompoundPattern::Record(shape, _) if kind? != TagKind::Record(shape) => Some(false),
            CompoundPattern::Record(shape, patterns) => {
                let fields = self.symbols.fields(*shape).iter();
                let values = fields.map(|&field| match self.look_up_field(value?, field) {
                    FieldLookup::Value(value) => Some(value),
                    FieldLookup::InRecord(_) => None,
                });
                evaluate_and(
                    values
                        .zip(patterns)
                        .map(|(value, &inner)| self.match_pattern(value, inner, fuel)),
                )
            }
        }
    }
}

/// Whether a value of `kind` matches the non-compound pattern `atom`.
fn matches_atom(kind: TagKind, atom: Pattern) -> bool {
    match (kind, atom) {
        (TagKind::Array(_, brand), Pattern::Array(expected_brand)) => brand == expected_brand,
        (TagKind::Null, Pattern::Null)
        | (TagKind::Scalar(Type::Int), Pattern::Int)
        | (TagKind::Scalar(Type::Bool), Pattern::Bool)
        | (TagKind::Closure(..), Pattern::Function) => true,
        _ => false,
    }
}

/// Short-circuit disjunction in three-valued logic, where `None` is unknown.
fn evaluate_or(operands: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for operand in operands {
        match operand {
            Some(true) => return Some(true),
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

/// Short-circuit conjunction in three-valued logic, by De Morgan's law.
fn evaluate_and(operands: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let negate = |operand: Option<bool>| operand.map(|value| !value);
    negate(evaluate_or(operands.map(negate)))
}
