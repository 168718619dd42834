//! Ghost variables: the dimensions that describe manually allocated memory.
//!
//! [`Field::Length`] and [`Ghost::AllocationCount`] have one value in each concrete state. Every
//! other ghost variable is a *witness*, which may have any value that satisfies its description. An
//! abstract state represents a concrete state if it contains *some* valid choice of witnesses. So a
//! transfer function may forget a witness or assign it any valid value, but must never assume a
//! constraint on one.
//!
//! A *flag* is a witness that is 1 if its property is known to hold, and otherwise unconstrained.

/// The allocation that a pointer refers to, named after the pointer's origin in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Object(pub u16);

impl Object {
    /// The summary of every allocation whose address has been stored in memory, in a global or in a
    /// closure. It has only the flags [`Field::IsLive`] and [`Ghost::Distinct`].
    pub const ESCAPED: Object = Object(0);

    /// The allocation that the function's return value refers to.
    pub const RESULT: Object = Object(1);
}

/// A property of an [`Object`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Field {
    /// The number of elements.
    Length,
    /// Each element with a smaller index is initialised.
    PrefixEnd,
    /// Each element with an index in `SegmentStart..SegmentEnd` is initialised.
    SegmentStart,
    SegmentEnd,
    /// If this is positive, each initialised element points to the start of an allocation whose
    /// length is at least this.
    PointeeLength,
    /// Each initialised element points into an allocation for which this is a valid `PrefixEnd`.
    PointeePrefixEnd,
    /// The flag that the allocation exists and has not been freed.
    IsLive,
    /// The flag that no element is initialised. Only an allocation of pointers has it.
    IsUnwritten,
}

impl Field {
    /// The fields that describe which elements are initialised. No instruction invalidates them.
    pub const INITIALISATION: [Field; 3] =
        [Field::PrefixEnd, Field::SegmentStart, Field::SegmentEnd];

    /// The numeric fields that describe the elements of an allocation of pointers.
    pub const POINTEE: [Field; 2] = [Field::PointeeLength, Field::PointeePrefixEnd];

    pub const FLAGS: [Field; 2] = [Field::IsLive, Field::IsUnwritten];

    /// Returns whether storing a pointer in the allocation may invalidate this field.
    pub fn describes_contents(self) -> bool {
        Field::POINTEE.contains(&self) || self == Field::IsUnwritten
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ghost {
    Field(Object, Field),
    /// The flag that two objects, in increasing order, are different allocations.
    Distinct(Object, Object),
    /// The number of live allocations, minus that number on entry to the function.
    AllocationCount,
}

impl Ghost {
    /// Returns the objects that this ghost variable describes.
    pub fn objects(self) -> impl Iterator<Item = Object> {
        let objects = match self {
            Ghost::Field(object, _) => [Some(object), None],
            Ghost::Distinct(a, b) => [Some(a), Some(b)],
            Ghost::AllocationCount => [None, None],
        };
        objects.into_iter().flatten()
    }

    /// Returns an integer below 2³⁴ that uniquely identifies this ghost variable.
    pub(super) fn to_key(self) -> u64 {
        let (tag, low, high) = match self {
            Ghost::Field(object, field) => (0, object.0, field as u16),
            Ghost::Distinct(a, b) => (1, a.0, b.0),
            Ghost::AllocationCount => (2, 0, 0),
        };
        (u64::from(high) << 16 | u64::from(low)) << 2 | tag
    }
}
