//! Early termination of the dataflow solver, which otherwise always runs to its fixpoint.

use std::cell::Cell;

use imp_analysis::dataflow::{Analysis, Direction, Edge};
use imp_ir::{Block, Function, Inst};

/// An analysis that behaves like `inner` until it is cancelled. From then on every block's transfer
/// function returns bottom, so each block changes at most once more, and the solver terminates with
/// a meaningless solution.
pub(super) struct Cancellable<'a, A> {
    inner: &'a A,
    is_cancelled: Cell<bool>,
}

impl<'a, A> Cancellable<'a, A> {
    pub fn new(inner: &'a A) -> Self {
        Cancellable { inner, is_cancelled: Cell::new(false) }
    }

    pub fn cancel(&self) {
        self.is_cancelled.set(true);
    }
}

impl<A: Analysis> Analysis for Cancellable<'_, A> {
    type Fact = A::Fact;

    const DIRECTION: Direction = A::DIRECTION;
    const NARROWING_ROUNDS: usize = A::NARROWING_ROUNDS;

    fn bottom(&self) -> A::Fact {
        self.inner.bottom()
    }

    fn boundary(&self) -> A::Fact {
        self.inner.boundary()
    }

    fn join(&self, fact: &mut A::Fact, other: &A::Fact) {
        self.inner.join(fact, other);
    }

    fn transfer(&self, inst: Inst, fact: &mut A::Fact) {
        self.inner.transfer(inst, fact);
    }

    fn transfer_block(&self, func: &Function, block: Block, fact: &mut A::Fact) {
        if self.is_cancelled.get() {
            *fact = self.inner.bottom();
        } else {
            self.inner.transfer_block(func, block, fact);
        }
    }

    fn transfer_edge(&self, edge: Edge, fact: &A::Fact) -> Option<A::Fact> {
        self.inner.transfer_edge(edge, fact)
    }

    fn widen(&self, block: Block, old: &A::Fact, new: &mut A::Fact) {
        self.inner.widen(block, old, new);
    }

    fn narrow(&self, block: Block, old: &A::Fact, new: &mut A::Fact) {
        self.inner.narrow(block, old, new);
    }
}
