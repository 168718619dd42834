//! Structural equality (`==`) and pattern matching (`is`) on tagged values, shared by both engines.
//!
//! Both traversals use an explicit stack, since a linked list may have a million records. Records
//! share children, so a small DAG can represent an exponentially large tree. The traversals
//! therefore memoise a sample of the nodes that they visit.

use std::borrow::Cow;

use imp_ir::{CompoundPattern, Const, FuncId, Pattern, PatternId, Symbol, Symbols, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::Limit;
use crate::limits::count_limbs;
use crate::meter::Meter;

/// A traversal memoises one visit in this many. No node is memoised twice, so the visit count is
/// at most this factor higher than with full memoisation.
const MEMO_INTERVAL: usize = 32;

const COST_PER_VISIT: usize = 16;

/// The kind of a tagged value that has children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AggregateKind<'a> {
    /// A record with these field names. Its children are the field values.
    Record(&'a [Symbol]),
    /// A closure of this function. Its children are the captured values.
    Closure(FuncId),
    /// An array with this type and brand. Its children are the elements.
    Array(Type, Symbol),
}

/// An engine-independent, read-only view of a value, for printing, equality and pattern matching.
pub(crate) trait ValueView: Sized {
    /// Returns the value as a constant, or `None` if it is an array, record or closure. Any pointer
    /// may be returned as null.
    fn as_scalar(&self) -> Option<Cow<'_, Const>>;

    /// Returns `None` for a scalar and for an untagged array.
    fn aggregate_kind(&self) -> Option<AggregateKind<'_>>;

    /// Returns the element, field or captured value at `index`, or `None` if it is out of range.
    fn child(&self, index: usize) -> Option<Self>;

    /// Returns a unique identifier of the heap object. Tagging an array preserves its identity.
    fn identity(&self) -> u64;
}

/// Sets `field` to `value` in the record given by the parallel lists `fields` and `values`. A new
/// field is inserted in sorted order.
pub(crate) fn set_field<V>(
    fields: &mut Vec<Symbol>,
    values: &mut Vec<V>,
    field: Symbol,
    value: V,
    symbols: &Symbols,
) {
    match symbols.find_field(fields, field) {
        Ok(index) => values[index] = value,
        Err(index) => {
            fields.insert(index, field);
            values.insert(index, value);
        }
    }
}

/// Evaluates `a == b`. Records and closures are compared structurally, and arrays by identity.
pub(crate) fn are_equal<V: ValueView>(a: V, b: V, meter: &mut Meter) -> Result<bool, Limit> {
    let mut worklist: SmallVec<[(V, V); 8]> = smallvec![(a, b)];
    let mut visited = FxHashSet::default();
    let mut visit_count = 0;
    while let Some((a, b)) = worklist.pop() {
        meter.charge(COST_PER_VISIT)?;
        match (a.aggregate_kind(), b.aggregate_kind()) {
            (None, None) if are_scalars_equal(&a, &b, meter)? => {}
            (Some(kind), Some(other_kind)) if kind == other_kind => {
                let pair = (a.identity(), b.identity());
                if pair.0 == pair.1 || visited.contains(&pair) {
                    continue;
                }
                visit_count += 1;
                if visit_count % MEMO_INTERVAL == 0 {
                    visited.insert(pair);
                }
                if let AggregateKind::Array(..) = kind {
                    return Ok(false);
                }
                for index in 0.. {
                    match (a.child(index), b.child(index)) {
                        (Some(a), Some(b)) => worklist.push((a, b)),
                        (None, None) => break,
                        _ => return Ok(false),
                    }
                }
            }
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn are_scalars_equal<V: ValueView>(a: &V, b: &V, meter: &mut Meter) -> Result<bool, Limit> {
    let a = a.as_scalar();
    if let Some(Const::Int(number)) = a.as_deref() {
        meter.charge(count_limbs(number))?;
    }
    Ok(a == b.as_scalar())
}

/// Evaluates `value is pattern`.
pub(crate) fn matches_pattern<V: ValueView + Clone>(
    value: V,
    pattern: Pattern,
    symbols: &Symbols,
    meter: &mut Meter,
) -> Result<bool, Limit> {
    let mut stack = SmallVec::<[MatchFrame<V>; 8]>::new();
    let mut memo = FxHashMap::default();
    let mut visit_count = 0;
    let mut action = MatchAction::Match(value, pattern);
    loop {
        meter.charge(COST_PER_VISIT)?;
        let result = match action {
            MatchAction::Match(value, Pattern::Named(pattern)) => {
                let mut frame = MatchFrame { value, pattern, next_index: 0, is_memoised: false };
                let Some(&result) = memo.get(&frame.memo_key()) else {
                    // Tail-call elimination keeps the stack small on a linked list.
                    if stack.last().is_some_and(|top| top.is_in_tail_position(symbols)) {
                        stack.pop();
                    }
                    visit_count += 1;
                    frame.is_memoised = visit_count % MEMO_INTERVAL == 0;
                    action = frame.resume(false, symbols);
                    stack.push(frame);
                    continue;
                };
                result
            }
            MatchAction::Match(value, atom) => matches_atom(&value, atom),
            MatchAction::Return(result) => {
                if let Some(frame) = stack.pop()
                    && frame.is_memoised
                {
                    memo.insert(frame.memo_key(), result);
                }
                result
            }
        };
        let Some(frame) = stack.last_mut() else { return Ok(result) };
        action = frame.resume(result, symbols);
    }
}

/// A match of `value` against a compound pattern that is in progress.
struct MatchFrame<V> {
    value: V,
    pattern: PatternId,
    /// The index of the next subpattern to match.
    next_index: usize,
    is_memoised: bool,
}

/// The next step of [`matches_pattern`].
enum MatchAction<V> {
    /// Match a value against a subpattern.
    Match(V, Pattern),
    /// Pop the top frame, with this result.
    Return(bool),
}

/// An equivalence class of values that match the same patterns.
#[derive(PartialEq, Eq, Hash)]
enum ValueKey {
    Atom(Pattern),
    /// A record, by identity.
    Record(u64),
}

impl<V: ValueView + Clone> MatchFrame<V> {
    /// Frames with equal keys have equal results.
    fn memo_key(&self) -> (ValueKey, PatternId) {
        let value_key = match classify_value(&self.value) {
            Some(atom) => ValueKey::Atom(atom),
            None => ValueKey::Record(self.value.identity()),
        };
        (value_key, self.pattern)
    }

    /// Returns whether the frame will only forward the result of the current subpattern.
    fn is_in_tail_position(&self, symbols: &Symbols) -> bool {
        let body = &symbols.patterns[self.pattern].body;
        !self.is_memoised
            && !matches!(body, CompoundPattern::Not(_))
            && self.next_index == body.parts().len()
    }

    /// Returns the next action, given `last_result`, the result of the previous subpattern.
    fn resume(&mut self, last_result: bool, symbols: &Symbols) -> MatchAction<V> {
        let body = &symbols.patterns[self.pattern].body;
        let index = self.next_index;
        self.next_index += 1;
        let is_union = matches!(body, CompoundPattern::Union(_));
        match (body, body.parts().get(index)) {
            (CompoundPattern::Not(_), None) => MatchAction::Return(!last_result),
            (&CompoundPattern::Record(shape, _), _)
                if index == 0
                    && self.value.aggregate_kind()
                        != Some(AggregateKind::Record(symbols.fields(shape))) =>
            {
                MatchAction::Return(false)
            }
            // A union short-circuits on a match; a record or intersection on a mismatch.
            _ if index > 0 && last_result == is_union => MatchAction::Return(last_result),
            (_, None) => MatchAction::Return(!is_union),
            (CompoundPattern::Record(..), Some(&subpattern)) => {
                let field = self.value.child(index).expect("the record has the pattern's shape");
                MatchAction::Match(field, subpattern)
            }
            (_, Some(&subpattern)) => MatchAction::Match(self.value.clone(), subpattern),
        }
    }
}

fn matches_atom(value: &impl ValueView, atom: Pattern) -> bool {
    atom == Pattern::Any || classify_value(value) == Some(atom)
}

/// Returns the most specific atomic pattern that `value` matches, or `None` for a record.
fn classify_value(value: &impl ValueView) -> Option<Pattern> {
    match value.aggregate_kind() {
        Some(AggregateKind::Record(_)) => None,
        Some(AggregateKind::Closure(_)) => Some(Pattern::Function),
        Some(AggregateKind::Array(_, brand)) => Some(Pattern::Array(brand)),
        None => Some(match *value.as_scalar()? {
            Const::Int(_) => Pattern::Int,
            Const::Bool(_) => Pattern::Bool,
            _ => Pattern::Null,
        }),
    }
}
