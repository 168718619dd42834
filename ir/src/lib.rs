//! The three-address IR that all other crates of imp-opt share.
//!
//! A [`Module`] contains functions and globals. A [`Function`] is an arena: its variables,
//! instructions and basic blocks are stored in dense tables and refer to each other by 32-bit ids.
//! Every operation is described once, by [`Op::describe`] and [`arith`].
//!
//! ```
//! use imp_ir::{Builder, Const, Function, Module, Op, Span, Type};
//!
//! let mut module = Module::default();
//! let [main, entry, x] = ["main", "entry", "x"].map(|text| module.symbols.intern_name(text));
//! let mut builder = Builder::new(Function::new(main, Span::NONE), entry);
//! let x = builder.add_param(x, Type::Int);
//! let one = builder.constant(Const::Int(1.into()));
//! let sum = builder.emit_value(Op::Add, Type::Int, &[x.into(), one]);
//! builder.emit_effect(Op::Print, &[sum]);
//! builder.emit_effect(Op::Return, &[]);
//! module.funcs.push(builder.finish());
//!
//! assert!(imp_ir::verify(&module).is_ok());
//! let text = "fun @main(x: int) {\nentry:\n    %1 = x + 1\n    print(%1)\n    return\n}\n";
//! assert_eq!(module.to_string(), text);
//! assert_eq!(imp_ir::text::parse(text).unwrap().to_string(), text);
//! ```
#![forbid(unsafe_code)]

pub mod arith;
mod builder;
mod cfg;
mod compact;
mod constant;
mod csr_map;
mod diagnostic;
mod dominators;
mod edit;
mod edit_record;
mod entities;
mod function;
mod inst;
mod interner;
mod loops;
mod message;
mod module;
mod name;
mod op;
mod origin;
mod pattern;
mod scc;
mod signature;
mod size_estimate;
mod symbols;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;
mod types;
mod use_lists;
mod verify;

pub use builder::Builder;
pub use cfg::Cfg;
pub use constant::Const;
pub use csr_map::CsrMap;
pub use dashu_int::IBig;
pub use diagnostic::{Diagnostic, Span, escape_token, find_closest_name};
pub use dominators::Dominators;
pub use edit::InstBuilder;
pub use edit_record::Edits;
pub use entities::{Block, ConstId, FuncId, Global, Inst, PatternId, Shape, Symbol, Var};
pub use function::{Form, Function, VarData};
pub use inst::{Args, BlockData, InstData, Operand};
pub use loops::{Loop, Loops};
pub use message::{format_count, sanitize_line};
pub use module::{GlobalData, Module};
pub use name::Name;
pub use op::{Effects, Op, OpInfo};
pub use origin::Origin;
pub use pattern::{CompoundPattern, Pattern, PatternDefinition, Patterns};
pub use scc::strongly_connected_components;
pub use signature::{Signature, SignatureMismatch};
pub use size_estimate::{MAX_PROGRAM_SIZE, MAX_SSA_PROGRAM_SIZE, SizeEstimate};
pub use symbols::Symbols;
pub use types::{ElementType, Type};
pub use verify::{VerifyError, verify};
