//! The arena-allocated AST. Each binder has a unique id, so variable capture cannot occur.

use cranelift_entity::{PrimaryMap, entity_impl};
use imp_ir::{IBig, Op, Span};
use smallvec::SmallVec;

use super::EntryPoint;

/// An index into [`Program::terms`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TermId(u32);
entity_impl!(TermId, "term");

/// The variable bound by one abstraction `\x.`
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binder(u32);
entity_impl!(Binder, "binder");

/// A top-level name: an index into [`Program::globals`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Global(u32);
entity_impl!(Global, "global");

/// A λc term. Subterms are referenced by id.
#[derive(Clone, Debug)]
pub enum Term {
    /// A bound variable.
    Variable(Binder),
    /// A reference to a top-level name.
    Global(Global),
    /// An integer literal.
    Integer(IBig),
    /// A primitive.
    Constant(Constant),
    /// An abstraction, with its body.
    Lambda(Binder, TermId),
    /// An application of a function to an argument.
    Apply(TermId, TermId),
}

/// A primitive. Its name starts with a dot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// `.cc`: call with current continuation.
    CallCc,
    /// `.fix_n_i`: the fixpoint combinator for mutually recursive functions.
    Fix {
        /// The number of functions, `n`.
        count: usize,
        /// The zero-based index of the selected function, `i - 1`.
        index: usize,
    },
    /// `.add`, `.sub`, `.mul` or `.div`.
    Arithmetic(Op),
    /// `.le` or `.eq`.
    Compare(Op),
    /// `.print`: prints an integer.
    Print,
    /// `.stop`: terminates the program.
    Stop,
    /// `.type`: an erased type, which is stuck in head position.
    Type,
    /// `.show`: prints its argument's value and terminates. Valid only in `builtins.lc`.
    Show,
}

/// The definition of a global.
#[derive(Clone, Copy, Debug)]
pub enum Definition {
    /// `name := term;`
    Term(TermId),
    /// `axiom name;`
    Axiom,
    /// A constructor of a `data` declaration.
    Constructor(Constructor),
}

/// A data constructor. Values are Scott-encoded: a constructor selects one of the case branches on
/// the stack, and applies it to its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constructor {
    /// The number of type parameters of the data type.
    pub parameter_count: usize,
    /// The constructor's arity.
    pub field_count: usize,
    /// The number of constructors of the data type.
    pub branch_count: usize,
    /// The index of this constructor in the declaration.
    pub index: usize,
    /// Whether this is the built-in lazy integer, which is printed as its field alone.
    pub is_lazy_integer: bool,
}

/// The name and definition of a global.
#[derive(Clone, Debug)]
pub struct GlobalData {
    /// The source name.
    pub name: String,
    /// The span of the declaration or, if there is none, of the first use.
    pub span: Span,
    /// Always `Some` in a linked program.
    pub definition: Option<Definition>,
}

/// A term with its span and free variables.
#[derive(Clone, Debug)]
pub struct TermData {
    /// The term.
    pub term: Term,
    /// The source span.
    pub span: Span,
    /// The free variables, sorted and deduplicated.
    pub free_vars: SmallVec<[Binder; 4]>,
}

/// A source file with its overrides applied.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The term arena.
    pub terms: PrimaryMap<TermId, TermData>,
    /// The source name of each binder.
    pub binders: PrimaryMap<Binder, String>,
    /// The top-level names.
    pub globals: PrimaryMap<Global, GlobalData>,
    /// The variables that are bound to the integer arguments.
    pub arguments: Vec<Binder>,
    /// The term that is run on the empty stack. Its only free variables are `arguments`.
    pub entry_term: Option<TermId>,
    /// The kind of entry point that `entry_term` was built for.
    pub entry_kind: EntryPoint<()>,
    /// The sum of the lengths of all [`TermData::free_vars`].
    pub(super) free_var_count: usize,
}

impl Program {
    /// Adds `term` to the arena, computing its free variables.
    pub(super) fn add_term(&mut self, term: Term, span: Span) -> TermId {
        let free_in = |id: TermId| self.terms[id].free_vars.iter().copied();
        let mut free_vars: SmallVec<_> = match term {
            Term::Variable(binder) => [binder].into_iter().collect(),
            Term::Lambda(binder, body) => free_in(body).filter(|&other| other != binder).collect(),
            Term::Apply(function, argument) => free_in(function).chain(free_in(argument)).collect(),
            Term::Global(_) | Term::Integer(_) | Term::Constant(_) => SmallVec::new(),
        };
        free_vars.sort();
        free_vars.dedup();
        self.free_var_count += free_vars.len();
        self.terms.push(TermData { term, span, free_vars })
    }

    /// Returns the binders of the nested abstractions at the root of `term`, outermost first.
    pub(super) fn leading_binders(&self, mut term: TermId) -> impl Iterator<Item = Binder> {
        std::iter::from_fn(move || {
            let Term::Lambda(binder, body) = self.terms[term].term else { return None };
            term = body;
            Some(binder)
        })
    }
}
