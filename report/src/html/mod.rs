//! The self-contained HTML report. `docs/report.md` describes its contents.
//!
//! A [`Recorder`] observes [`optimise`](imp_validate::optimise), and collects the page's data as
//! JSON. The scripts in `page/` render that data, and never interpret its strings as markup.
//!
//! ```
//! use imp_passes::Pipeline;
//! use imp_report::html::Recorder;
//! use imp_validate::{Language, Options, Source, optimise};
//!
//! let source = Source::new("demo.imp", "print (x + 1) - (y + 1)", Language::Imp);
//! let module = source.lower(&[]).unwrap();
//! let options = Options { remarks: true, ..Options::new(Pipeline::textbook()) };
//! let mut recorder = Recorder::new(&source, &module, &options).unwrap();
//! let result = optimise(&module, &options, Some(&mut |snapshot| recorder.record_pass(snapshot)));
//! assert!(recorder.render_page(result.as_ref().map_err(Box::as_ref)).contains("x - y"));
//! ```

mod block_counts;
mod check;
mod dataflow;
mod listing;
mod recorder;
mod span_map;
mod template;
mod verdict;

pub use check::render_check_page;
pub use recorder::{ProgramTooLarge, Recorder};
