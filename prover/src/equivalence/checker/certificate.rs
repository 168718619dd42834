//! The certificate of one pair of functions: a product graph with an invariant at each node.

use std::collections::BTreeMap;

use crate::symbolic::{Choices, Facts, Machine, Term};

/// The states of the source and the target, and a path condition.
///
/// It denotes the concrete pairs of states that some values of its symbols produce while satisfying
/// `facts`. So a symbol that occurs in both machines states an equality between the programs.
#[derive(Clone)]
pub(crate) struct ProductState {
    pub machines: [Machine; 2],
    pub facts: Facts,
}

/// The terms that replace the symbols of a node.
pub(crate) type Bindings = Vec<(Term, Term)>;

/// One step of a proof script. A script is the preorder listing of a tree, which forks at each
/// `Split` and ends at each `Refute`, `Finish` and `Jump`.
#[derive(Clone)]
pub(crate) enum Command {
    /// Runs the machine of this side until it stops.
    Advance(usize, Choices),
    /// Moves a private object of this side to its heap.
    Publish(usize, u32),
    /// Considers the case where the formula is true, and then the case where it is false.
    Split(Term),
    /// Adds a formula, with its truth value, that the path condition implies.
    Assume(Term, bool),
    /// The path condition is contradictory.
    Refute,
    /// The target's behaviour on this path refines the source's.
    Finish,
    /// The state is an instance of the invariant of the node with this id.
    Jump(u32, Bindings),
}

/// A pair of cut points. It binds the symbols whose owner is its id.
#[derive(Clone)]
pub(crate) struct Node {
    pub invariant: ProductState,
    /// A ranking function, which decreases where only one program iterates from this node to itself.
    pub measure: Option<Term>,
    pub script: Vec<Command>,
}

#[derive(Clone)]
pub(crate) struct Certificate {
    /// The script from the entries of the functions, whose symbols have owner 0.
    pub entry_script: Vec<Command>,
    pub nodes: BTreeMap<u32, Node>,
}
