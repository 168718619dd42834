//! Tests of the type system: records, union types, subtyping and flow typing.

mod errors;
mod flow;
mod model;
mod records;
mod soundness;
mod subtyping;

const TREE_TYPE: &str = "type Tree = null | { int data, Tree left, Tree right }\n";
