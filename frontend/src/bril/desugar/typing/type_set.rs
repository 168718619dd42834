//! The lattice of type inference.

use imp_ir::Type;
use smallvec::{SmallVec, smallvec};

/// The states that a variable may be in at one program point.
#[derive(Clone, Default, PartialEq)]
pub(super) struct TypeSet {
    /// The types of its possible values, sorted. `any` is not the type of a value.
    pub types: SmallVec<[Type; 4]>,
    pub may_be_undef: bool,
    pub may_be_unassigned: bool,
}

impl TypeSet {
    pub fn from_type(ty: Type) -> TypeSet {
        TypeSet { types: smallvec![ty], ..TypeSet::default() }
    }

    pub fn insert(&mut self, ty: Type) -> bool {
        let Err(index) = self.types.binary_search(&ty) else { return false };
        self.types.insert(index, ty);
        true
    }

    /// Adds the states of `other`, and returns whether any is new.
    pub fn union_with(&mut self, other: &TypeSet) -> bool {
        let mut has_changed = (other.may_be_undef && !self.may_be_undef)
            || (other.may_be_unassigned && !self.may_be_unassigned);
        self.may_be_undef |= other.may_be_undef;
        self.may_be_unassigned |= other.may_be_unassigned;
        for &ty in &other.types {
            has_changed |= self.insert(ty);
        }
        has_changed
    }
}
