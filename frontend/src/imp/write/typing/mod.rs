//! Recovers the types that lowering erased.
//!
//! The IR has one type for all tagged values, and its `untag` and `field` are unchecked. IMP needs
//! the types of signatures and arrays, and accepts `v + 1` only if it can show that `v` is an `int`.
//!
//! | Module | Purpose |
//! |---|---|
//! | `classes` | Sets of tagged values, and their unification |
//! | `inference` | Finds the class of each variable, and what each instruction requires of it |
//! | `brands` | Keeps apart the array types that a test distinguishes |
//! | `patterns` | Represents types |
//! | `table` | Turns classes into types |
//! | `annotations` | Reads the types that the source declared, which are preferred |
//! | `guards` | Inserts `assert v is T` where the type checker cannot show a requirement |
//! | `format` | Prints types and their declarations |
//!
//! A type is an IR [`Pattern`](imp_ir::Pattern), like the operand of a type test.

mod annotations;
mod brands;
mod classes;
mod format;
mod guards;
mod inference;
mod patterns;
mod table;

pub(super) use format::TypeFormatter;
pub(super) use guards::{Guard, Site, insert_guards};
pub(super) use inference::Slot;
pub(super) use table::{DeclaredType, TypeTable};
