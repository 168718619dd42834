//! Bril types, variables and labels, and their text form.

use std::fmt::{self, Display};

use super::names::NameStyle;

pub(super) const INT_POINTER: Ty = Ty::Ptr(&Ty::Int);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    Int,
    Bool,
    Float,
    Char,
    Ptr(&'static Ty),
}

impl Ty {
    /// Returns the type of a pointer to `self`.
    pub fn to_pointer(self) -> Ty {
        Ty::Ptr(match self {
            Ty::Int => &Ty::Int,
            Ty::Bool => &Ty::Bool,
            Ty::Float => &Ty::Float,
            Ty::Char => &Ty::Char,
            Ty::Ptr(Ty::Int) => &INT_POINTER,
            Ty::Ptr(_) => unreachable!("`ptr<int>` is the only pointer type stored in memory"),
        })
    }

    pub fn pointee(self) -> Option<Ty> {
        if let Ty::Ptr(pointee) = self { Some(*pointee) } else { None }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Ty::Ptr(_))
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Int => f.write_str("int"),
            Ty::Bool => f.write_str("bool"),
            Ty::Float => f.write_str("float"),
            Ty::Char => f.write_str("char"),
            Ty::Ptr(pointee) => write!(f, "ptr<{pointee}>"),
        }
    }
}

/// A variable. Every function numbers its variables from zero, so functions share names, often
/// with different types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Var {
    pub index: u16,
    pub ty: Ty,
    pub style: NameStyle,
}

impl Display for Var {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.style.write_var_name(f, self.index)
    }
}

/// Formats `vars` as an operand list, with a space before each operand.
pub(super) fn format_operands(vars: &[Var]) -> impl Display {
    fmt::from_fn(move |f| vars.iter().try_for_each(|var| write!(f, " {var}")))
}

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub index: u16,
    pub style: NameStyle,
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(".")?;
        self.style.write_label_name(f, self.index)
    }
}
