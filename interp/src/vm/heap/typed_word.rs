//! The VM's implementation of [`ValueView`].

use std::borrow::Cow;

use imp_ir::{Const, Type};

use super::Heap;
use crate::tagged::{AggregateKind, ValueView};
use crate::vm::classes::{ClassKind, ClassLayout};
use crate::vm::word::{self, Class, Word};

/// A word with the static type and the heap that are needed to decode it.
#[derive(Clone, Copy)]
pub(in crate::vm) struct TypedWord<'h> {
    pub heap: &'h Heap,
    pub word: Word,
    pub ty: Type,
}

impl<'h> TypedWord<'h> {
    /// Decodes the word. Arrays and pointers decode to null.
    #[inline(always)]
    pub fn to_const(self) -> Const {
        self.heap.decode_const(self.word, self.ty)
    }

    /// Returns the class layout, or `None` for an untagged value or a small integer.
    fn layout(&self) -> Option<&'h ClassLayout> {
        let layout = self.heap.records.classes.get_layout(Class::from_word(self.word));
        layout.filter(|_| self.ty == Type::Any)
    }

    /// Returns the type of a tagged or untagged array, and `None` for any other value.
    fn array_type(&self) -> Option<Type> {
        match (self.ty, self.layout().map(|layout| &layout.kind)) {
            (ty @ Type::Array(_), _) | (_, Some(&ClassKind::Array(ty, _))) => Some(ty),
            _ => None,
        }
    }
}

impl ValueView for TypedWord<'_> {
    #[inline(always)]
    fn as_scalar(&self) -> Option<Cow<'_, Const>> {
        if self.aggregate_kind().is_some() || self.array_type().is_some() {
            return None;
        }
        Some(Cow::Owned(self.to_const()))
    }

    fn aggregate_kind(&self) -> Option<AggregateKind<'_>> {
        self.layout()?.aggregate_kind()
    }

    fn child(&self, index: usize) -> Option<Self> {
        let (word, ty) = match self.array_type() {
            Some(ty) => (*self.heap.elements(self.word)?.get(index)?, ty.element()?),
            None if index >= self.layout()?.slot_count => return None,
            None => (self.heap.records.load_slot(self.word, index)?, Type::Any),
        };
        Some(TypedWord { heap: self.heap, word, ty })
    }

    /// The identity is even for an array, and odd for a record or closure.
    fn identity(&self) -> u64 {
        match self.array_type() {
            Some(_) => (word::extract_payload(self.word) as u64) << 1,
            None => self.word,
        }
    }
}
