//! The reports of imp-opt.
//!
//! | Item | Output |
//! |---|---|
//! | [`analyze`] | Per-block tables of dataflow facts, as text or JSON |
//! | [`HotSpots`] | An execution profile by function, source line, operation and block |
//! | [`CheckFormatter`] | The verdicts of `check`, as annotated source or JSON |
//! | [`Scoreboard`] | The matrix and the ranking of `compare`, as text, JSON or CSV |
//! | [`html`] | A self-contained page for a pipeline run, or for the verdicts of `check` |
//!
//! This example prints the live variables of a loop:
//!
//! ```
//! use imp_report::analyze::{Analysis, analyze};
//! use imp_validate::{Language, Source};
//!
//! let text = "sum := 0; while n > 0 { sum := sum + n; n := n - 1 }; print sum";
//! let source = Source::new("sum.imp", text, Language::Imp);
//! let module = source.lower(&[]).unwrap();
//!
//! let report = analyze(&module, Analysis::Liveness, false, &|_| None).unwrap();
//! println!("{report}");
//!
//! let json = serde_json::to_value(&report).unwrap();
//! let entry_block = &json["functions"][0]["blocks"][0];
//! assert_eq!(entry_block["in"], serde_json::json!(["n"]));
//! assert_eq!(entry_block["out"], serde_json::json!(["n", "sum"]));
//! ```
#![forbid(unsafe_code)]

pub mod analyze;
mod check;
pub mod html;
mod profile;
mod scoreboard;
mod sort;

pub use check::CheckFormatter;
pub use profile::HotSpots;
pub use scoreboard::{GradedProgram, Scoreboard};
