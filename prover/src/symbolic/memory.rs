//! The heap and the globals as terms, and the rules for reading and overwriting their elements.
//!
//! Their operators are uninterpreted: equal terms denote equal states, and nothing else is assumed but
//! these rules.

use imp_ir::{Const, Type};

use super::term::{Operator, Sort, Term, TermData, Terms};

/// A read or write looks back over at most this many writes.
const MAX_WRITES_SCANNED: usize = 64;

const WRITE: Operator = Operator::Uninterpreted("write-element");
const SET_GLOBAL: Operator = Operator::Uninterpreted("set-global");
pub(super) const GET_GLOBAL: Operator = Operator::Uninterpreted("get-global");
pub(super) const ELEMENT: Operator = Operator::Uninterpreted("element");
pub(super) const NEW_OBJECT: Operator = Operator::Uninterpreted("new-object");

/// The state of a program besides its variables.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct World {
    /// The history of input and output. Its first argument is the history before it.
    pub io: Term,
    pub heap: Term,
    pub globals: Term,
}

impl World {
    /// Allocates `length` elements, and returns a reference of `sort` to them.
    pub(super) fn allocate(&mut self, terms: &mut Terms, sort: Sort, length: Term) -> Term {
        let label = terms.intern_label(format!("allocate {sort:?}"));
        self.heap = terms.intern_apply(Operator::Named(label), &[self.heap, length], Sort::State);
        terms.intern_apply(NEW_OBJECT, &[self.heap, length], sort)
    }

    /// Writes an element. An earlier write of it is dropped, whatever was written in between.
    pub(super) fn write_element(
        &mut self,
        terms: &mut Terms,
        base: Term,
        index: Term,
        value: Term,
    ) {
        let mut later_writes = vec![[base, index, value]];
        let mut heap = self.heap;
        let kept_count = loop {
            match terms
                .match_apply(heap, WRITE)
                .filter(|_| later_writes.len() < MAX_WRITES_SCANNED / 4)
            {
                Some(&[earlier, old_base, old_index, _])
                    if (old_base, old_index) == (base, index) =>
                {
                    self.heap = earlier;
                    break later_writes.len();
                }
                Some(&[earlier, base, index, value]) => {
                    later_writes.push([base, index, value]);
                    heap = earlier;
                }
                _ => break 1,
            }
        };
        for &[base, index, value] in later_writes[..kept_count].iter().rev() {
            self.heap = terms.intern_apply(WRITE, &[self.heap, base, index, value], Sort::State);
        }
    }

    /// Returns a heap with the same allocations, which is all that the validity of a store depends on.
    pub(super) fn skip_writes(&self, terms: &Terms) -> Term {
        let earlier =
            std::iter::successors(Some(self.heap), |&it| Some(terms.match_apply(it, WRITE)?[0]));
        earlier.take(MAX_WRITES_SCANNED).last().unwrap_or(self.heap)
    }

    pub(super) fn write_global(&mut self, terms: &mut Terms, key: Term, value: Term) {
        self.globals = terms.intern_apply(SET_GLOBAL, &[self.globals, key, value], Sort::State);
    }

    /// The globals at the start of the program, which are all zero.
    pub fn make_initial_globals(terms: &mut Terms) -> Term {
        terms.make_uninterpreted("initial-globals", &[], Sort::State)
    }

    /// Whether the output of `prefix` is a prefix of that of `io`, by the structure of the terms.
    pub fn extends_history(terms: &Terms, mut io: Term, prefix: Term) -> bool {
        while io > prefix {
            match terms.data(io) {
                TermData::Apply(_, args) if !args.is_empty() => io = args[0],
                _ => break,
            }
        }
        io == prefix
    }
}

impl Terms {
    /// Returns the value, of type `ty`, that `globals` has for the global that `key` names.
    pub fn make_global(&mut self, mut globals: Term, key: Term, ty: Type) -> Term {
        // A key that is a symbol of an invariant may denote any global.
        let is_name = |key| matches!(self.data(key), TermData::Apply(Operator::Named(_), args) if args.is_empty());
        let is_known_key = is_name(key);
        for _ in 0..MAX_WRITES_SCANNED {
            match self.match_apply(globals, SET_GLOBAL) {
                Some(&[_, written_key, value]) if written_key == key => return value,
                Some(&[earlier, written_key, _]) if is_known_key && is_name(written_key) => {
                    globals = earlier
                }
                _ => break,
            }
        }
        if globals == World::make_initial_globals(self) {
            return self.make_constant(Const::zero(ty));
        }
        self.intern_apply(GET_GLOBAL, &[globals, key], Sort::Value(ty))
    }

    /// Returns the key and value of each recent write in `globals`, latest first.
    pub fn list_global_writes(&self, globals: Term) -> Vec<[Term; 2]> {
        let writes = std::iter::successors(self.match_apply(globals, SET_GLOBAL), |args| {
            self.match_apply(args[0], SET_GLOBAL)
        });
        writes.take(MAX_WRITES_SCANNED).map(|args| [args[1], args[2]]).collect()
    }

    /// Returns the element, of `sort`, at `offset` from `base`.
    pub(super) fn make_element(
        &mut self,
        heap: Term,
        base: Term,
        offset: Term,
        sort: Sort,
    ) -> Term {
        self.find_write(heap, base, offset)
            .unwrap_or_else(|heap| self.intern_apply(ELEMENT, &[heap, base, offset], sort))
    }

    /// Read over write: returns the value last written to the element at `offset` from `base`, or
    /// else the oldest heap in which the element is known to be the same. Elements are distinct if
    /// their types differ, or if they have one base and offsets that differ by a constant.
    pub(super) fn find_write(
        &mut self,
        mut heap: Term,
        base: Term,
        offset: Term,
    ) -> Result<Term, Term> {
        for _ in 0..MAX_WRITES_SCANNED {
            let Some(&[earlier, written_base, written_offset, value]) =
                self.match_apply(heap, WRITE)
            else {
                break;
            };
            if (written_base, written_offset) == (base, offset) {
                return Ok(value);
            }
            let is_distinct = self.sort(written_base) != self.sort(base)
                || written_base == base && self.make_equal(written_offset, offset) == Term::FALSE;
            if !is_distinct {
                break;
            }
            heap = earlier;
        }
        Err(heap)
    }
}
