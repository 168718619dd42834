//! Recovers `if`, `while` and `repeat` from a control-flow graph.
//!
//! The method is Ramsey's ("Beyond Relooper: Recursive Translation of Unstructured Control Flow to
//! Structured Control Flow", 2022): the statements nest as the dominator tree does. His target has
//! labelled blocks, and IMP does not. So a jump that is not a fallthrough, a `break` or a `continue`
//! is replaced by a copy of its target if that is small, and otherwise sets a flag.
//!
//! | Module | Purpose |
//! |---|---|
//! | `placement` | Decides where in the tree each block goes |
//! | `labels` | Translates jumps, and keeps the flags |
//! | `structure` | Builds the statements |
//! | `loop_syntax` | Chooses among `while`, `repeat` and `for` |

mod labels;
mod loop_syntax;
mod placement;
mod structure;

pub(super) use loop_syntax::find_for_loop_variables;
pub(super) use structure::structure_function;
