//! A persistent singly linked list. Tails are shared, so cloning copies one pointer.

use std::rc::Rc;

#[derive(Clone)]
pub(super) struct List<T>(Option<Rc<(T, List<T>)>>);

impl<T: Clone> List<T> {
    pub const EMPTY: List<T> = List(None);

    pub fn prepend(self, head: T) -> List<T> {
        List(Some(Rc::new((head, self))))
    }

    pub fn pop(&mut self) -> Option<T> {
        let (head, tail) = Rc::unwrap_or_clone(self.0.take()?);
        *self = tail;
        Some(head)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.as_deref(), |(_, tail)| tail.0.as_deref())
            .map(|(item, _)| item)
    }
}
