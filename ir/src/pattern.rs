//! Patterns: the sets of tagged values that [`Op::Is`](crate::Op::Is) tests for.
//!
//! Patterns are flat, like three-address code: a compound pattern has a name, and its parts are
//! atoms or other names. So recursive patterns need no special form, and no consumer recurses.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::{Name, PatternId, Shape, Symbol};

/// A set of tagged values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Every value.
    Any,
    /// `null`.
    Null,
    /// The integers.
    Int,
    /// `true` and `false`.
    Bool,
    /// The function values.
    Function,
    /// The arrays that were tagged with this brand.
    Array(Symbol),
    /// A reference to a [`PatternDefinition`].
    Named(PatternId),
}

/// A pattern composed of other patterns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CompoundPattern {
    /// The records with exactly these fields, each matching its pattern.
    Record(Shape, Vec<Pattern>),
    /// The values in any of these.
    Union(Vec<Pattern>),
    /// The values in all of these.
    Intersection(Vec<Pattern>),
    /// The complement of this pattern.
    Not(Pattern),
}

/// A compound pattern and its name. It may refer to itself, but only through a record's field.
#[derive(Clone, Debug)]
pub struct PatternDefinition {
    /// Unique among patterns.
    pub name: Name,
    /// The right-hand side of the definition.
    pub body: CompoundPattern,
}

/// The named patterns of a module.
pub type Patterns = PrimaryMap<PatternId, PatternDefinition>;

impl Pattern {
    /// The patterns that are written as a keyword.
    pub(crate) const KEYWORDS: [(Pattern, &str); 5] = [
        (Pattern::Any, "any"),
        (Pattern::Null, "null"),
        (Pattern::Int, "int"),
        (Pattern::Bool, "bool"),
        (Pattern::Function, "function"),
    ];
}

impl CompoundPattern {
    /// The direct subpatterns.
    pub fn parts(&self) -> &[Pattern] {
        match self {
            CompoundPattern::Record(_, parts)
            | CompoundPattern::Union(parts)
            | CompoundPattern::Intersection(parts) => parts,
            CompoundPattern::Not(part) => std::slice::from_ref(part),
        }
    }
}

/// Finds, by depth-first search, a pattern whose recursion is not guarded by a record. Matching it
/// would not terminate.
pub(crate) fn find_unguarded_cycle(patterns: &Patterns) -> Option<PatternId> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum VisitState {
        #[default]
        Unvisited,
        OnStack,
        Finished,
    }
    let mut states = SecondaryMap::<PatternId, VisitState>::new();
    let mut stack = Vec::new();
    for root in patterns.keys() {
        stack.push((root, 0));
        while let Some((id, part_index)) = stack.pop() {
            let body = &patterns[id].body;
            let is_done =
                states[id] == VisitState::Finished || matches!(body, CompoundPattern::Record(..));
            let Some(&part) = body.parts().get(part_index).filter(|_| !is_done) else {
                states[id] = VisitState::Finished;
                continue;
            };
            states[id] = VisitState::OnStack;
            stack.push((id, part_index + 1));
            match part {
                Pattern::Named(part) if states[part] == VisitState::OnStack => return Some(part),
                Pattern::Named(part) => stack.push((part, 0)),
                _ => {}
            }
        }
    }
    None
}
