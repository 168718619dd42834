//! Test-case reduction: minimises a program and its input while preserving a finding.
//!
//! As in C-Reduce (Regehr et al., "Test-Case Reduction for C Compiler Bugs", 2012), a set of
//! transformations runs to a fixpoint. Each proposes a list of edits, guided by a trace of the
//! failing run (`trace`), and delta debugging keeps as many of them as possible (`search`). IMP is
//! edited as source text (`imp`), and the other languages as IR (`ir`). An external command is slow to
//! start, so it receives many candidates (`speculation`) in one program (`packing`).
//! `docs/reducing.md` lists the transformations.
//!
//! ```
//! use imp_fuzz::reduce::{ReductionControl, TestCase, reduce};
//! use imp_ir::{Module, Op};
//! use imp_passes::{Pass, Pipeline};
//! use imp_validate::{Language, Options, Source, optimise};
//!
//! let delete_asserts = |module: &mut Module| {
//!     module.funcs.values_mut().any(|func| func.retain_insts(|_, data| data.op != Op::Assert))
//! };
//! let options = Options::new(Pipeline::of([Pass::module("delete-asserts", delete_asserts, "")]));
//! let text = "y := x * 3\nif y > 5 {\n  assert y < 9\n}\nprint y\n";
//! let source = Source::new("demo.imp", text, Language::Imp);
//! let module = source.lower(&[]).unwrap();
//! let finding = optimise(&module, &options, None).unwrap_err();
//!
//! let test_case = TestCase::new(source, module);
//! let reduction = reduce(test_case, *finding, &options, ReductionControl::default());
//! assert_eq!(reduction.test_case.source.text(), "assert false\n");
//! ```

mod bril_lines;
mod dispatch;
mod imp;
mod ir;
mod line_counts;
mod metrics;
mod mismatch_slice;
mod names;
mod oracle;
mod packed_oracle;
mod packing;
mod search;
mod speculation;
mod stages;
mod subsets;
mod trace;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use imp_interp::{Engine, Input, Limits, list_main_parameters};
use imp_ir::{Const, Module};
use imp_validate::{Language, Source};

use crate::os;
pub use dispatch::reduce_while;
pub(crate) use mismatch_slice::slice_first_mismatch;
pub use oracle::check_pipeline;
pub use stages::{Reduction, reduce};

/// A program and an input.
#[derive(Clone, Debug)]
pub struct TestCase {
    /// The source text.
    pub source: Source,
    /// The result of lowering `source`. It is reduced only if it has a `main` function.
    pub module: Module,
    /// The input to run `module` on.
    pub input: Input,
    /// The observed variables that `source` was lowered with.
    pub observed_vars: Vec<String>,
}

impl TestCase {
    /// Creates a test case in which every argument is zero. `source` must lower to `module`.
    pub fn new(source: Source, module: Module) -> TestCase {
        let params = list_main_parameters(&module).unwrap_or_default();
        let args = params.into_iter().map(|(_, ty)| Const::zero(ty)).collect();
        TestCase {
            source,
            module,
            input: Input { args, ..Input::default() },
            observed_vars: Vec::new(),
        }
    }

    /// Returns whether the source is Bril that `module` does not translate literally.
    fn is_desugared(&self) -> bool {
        self.source.language.is_bril() && self.module.origin.is_some()
    }

    /// Returns the source text with an `ARGS:` comment that lists the arguments. If the text has
    /// such a comment, that one is updated. The text is unchanged if there are no arguments, if one
    /// contains whitespace, or for JSON.
    pub fn format_with_args(&self) -> String {
        let text = self.source.text();
        let args = self.input.format_arguments(&self.module);
        if args.is_empty() || args.iter().any(|arg| arg.contains(char::is_whitespace)) {
            return text.into();
        }
        let (comment_marker, args) = match self.source.language {
            Language::Json => return text.into(),
            Language::Bril => {
                let values: Vec<&str> = args.iter().map(|arg| strip_param_name(arg)).collect();
                ("#", values.join(" "))
            }
            Language::Imp | Language::Ir | Language::Lc => ("//", args.join(" ")),
        };
        let Some((old_args, (before, mut after))) =
            self.source.recorded_args().zip(text.split_once("ARGS:"))
        else {
            return format!("{comment_marker} ARGS: {args}\n{text}");
        };
        for old_arg in old_args {
            after = &after.trim_start()[old_arg.len()..];
        }
        format!("{before}ARGS: {args}{after}")
    }
}

/// Returns the value of an argument of the form `name=value`, or else `arg` itself.
fn strip_param_name(arg: &str) -> &str {
    arg.split_once('=').map_or(arg, |(_, value)| value)
}

/// Cancellation and progress reporting for a reduction. By default it runs to a fixpoint.
#[derive(Clone, Copy, Default)]
pub struct ReductionControl<'a> {
    /// No test starts after this instant.
    pub deadline: Option<Instant>,
    /// No test starts once this flag is set.
    pub stop_flag: Option<&'a AtomicBool>,
    /// Called with each candidate that becomes the best test case.
    pub on_progress: Option<&'a dyn Fn(&TestCase)>,
}

impl ReductionControl<'_> {
    /// Returns whether `deadline` has passed or `stop_flag` is set.
    pub fn should_stop(&self) -> bool {
        os::get_remaining_time(self.deadline).is_zero()
            || self.stop_flag.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}

/// The failing run that demonstrates a finding.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The input of the run.
    pub input: Input,
    /// Resource limits that the run stays within, or that stop it if it does not terminate.
    pub limits: Limits,
    /// The length in bytes of the correct prefix of the output, if known.
    pub common_prefix_len: Option<usize>,
    /// The engine that is trusted to replay the run.
    pub engine: Engine,
}

/// The predicate that reduction preserves. It receives a candidate, with a suggested input and
/// resource limits, and returns a witness if the candidate still reproduces the finding.
pub type InterestingnessTest<'a> = &'a mut dyn FnMut(&Module, &Input, &Limits) -> Option<Witness>;
