//! Properties of the whole file that decide how a construct is read.
//!
//! A file that contains such a construct is parsed twice: the first parse collects the properties.

use imp_ir::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Parser;
use crate::imp::ast::{Notation, TypeExpr};
use crate::imp::token::{Token, TokenKind, starts_with_pair};

/// An assignment operator, classified by its meaning inside an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AssignmentOperator {
    /// `:=` or a variant that can only assign.
    ColonEquals,
    /// `=`, which is also equality.
    Equals,
    /// `<-`, which is also `<` followed by a negation.
    Arrow,
}

impl AssignmentOperator {
    /// Returns the operator that `tokens` starts with, if any.
    pub fn from_tokens(tokens: &[Token]) -> Option<Self> {
        match tokens.first()?.kind {
            TokenKind::Assign => Some(Self::ColonEquals),
            TokenKind::Equals => Some(Self::Equals),
            _ if starts_with_pair(tokens, TokenKind::Lt, TokenKind::Minus) => Some(Self::Arrow),
            _ => None,
        }
    }
}

pub(super) struct FileConventions {
    /// The operators of all assignments outside ambiguous braces.
    pub assignment_operators: Vec<AssignmentOperator>,
    /// The functions that return `bool`.
    pub predicates: FxHashSet<Symbol>,
    /// The number of `val` parameters of each procedure that has `res` parameters.
    pub value_param_counts: FxHashMap<Symbol, usize>,
}

impl Parser<'_> {
    pub(super) fn collect_conventions(&self) -> FileConventions {
        let predicates = self.functions.iter().filter(|f| matches!(f.result, Some(TypeExpr::Bool)));
        let procedures = (self.functions.iter())
            .filter(|f| f.notation == Notation::ValueResult && !f.result_params.is_empty());
        FileConventions {
            assignment_operators: self.assignment_operators.clone(),
            predicates: predicates.map(|function| function.name.symbol).collect(),
            value_param_counts: procedures.map(|f| (f.name.symbol, f.params.len())).collect(),
        }
    }
}
