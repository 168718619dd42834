//! The description of a pass: its name, its transform function and its scheduling properties.

use std::fmt;
use std::sync::Arc;

use imp_analysis::Change;
use imp_ir::{Edits, Form, Function, Module};

use super::budget::SizeLimit;
use super::context::{Context, FunctionTransform};
use super::module_context::ModuleContext;

/// A named transform. A pipeline identifies its passes by name.
#[derive(Clone)]
pub struct Pass {
    /// The name used by `--passes`, `--skip` and dumps.
    pub name: &'static str,
    /// A one-line description.
    pub summary: &'static str,
    pub(crate) transform: Transform,
    /// The form that the pass requires, or `None` if it accepts both.
    pub(crate) required_form: Option<Form>,
    /// The form that the pass converts to, if it is a conversion.
    pub(crate) output_form: Option<Form>,
    /// No fixpoint may contain the pass, because it changes form, undoes another pass or does not
    /// converge.
    pub(crate) runs_once: bool,
    /// Bril cannot be emitted without the pass, so `--skip` leaves it in the Bril lowering.
    pub(crate) is_required: bool,
    /// The kinds of edit that can create work for the pass. It is skipped on a function that has
    /// had none of them since its last run.
    pub(crate) enabling_edits: Edits,
    /// The pass's own edits create no work for it.
    pub(crate) is_idempotent: bool,
    /// A function pass that is not built in, and so may add an `undef`.
    pub(crate) may_add_undef: bool,
    /// The limit that caps the code-growth budget before the pass runs.
    pub(crate) size_limit: Option<SizeLimit>,
}

#[derive(Clone)]
pub(crate) enum Transform {
    Function(FunctionTransform),
    /// Invalidates the functions that it edits, and returns whether there were any.
    Interprocedural(fn(&mut ModuleContext) -> bool),
    /// Has no access to the manager, which verifies the module and discards its caches afterwards.
    Module(Arc<dyn Fn(&mut Module) -> bool + Send + Sync>),
}

impl Pass {
    const fn new(name: &'static str, transform: Transform, summary: &'static str) -> Pass {
        Pass {
            name,
            summary,
            transform,
            required_form: None,
            output_form: None,
            runs_once: false,
            is_required: false,
            enabling_edits: Edits::all(),
            is_idempotent: false,
            may_add_undef: false,
            size_limit: None,
        }
    }

    /// Creates a pass that transforms one function at a time.
    pub const fn function(
        name: &'static str,
        run: fn(&mut Function, &Context) -> Change,
        summary: &'static str,
    ) -> Pass {
        let mut pass = Pass::local(name, run, summary);
        pass.may_add_undef = true;
        pass
    }

    /// Creates a built-in function pass, which adds no `undef`.
    pub(crate) const fn local(
        name: &'static str,
        run: FunctionTransform,
        summary: &'static str,
    ) -> Pass {
        Pass::new(name, Transform::Function(run), summary)
    }

    /// Creates a pass that may edit the whole module. `run` returns whether it changed anything.
    pub fn module(
        name: &'static str,
        run: impl Fn(&mut Module) -> bool + Send + Sync + 'static,
        summary: &'static str,
    ) -> Pass {
        Pass::new(name, Transform::Module(Arc::new(run)), summary)
    }

    /// Creates a built-in module pass, which preserves the analyses of unchanged functions.
    pub(crate) const fn interprocedural(
        name: &'static str,
        run: fn(&mut ModuleContext) -> bool,
        summary: &'static str,
    ) -> Pass {
        Pass::new(name, Transform::Interprocedural(run), summary)
    }

    /// Declares that the pass requires `form`. A pipeline inserts the conversion before it.
    pub const fn needs(mut self, form: Form) -> Pass {
        self.required_form = Some(form);
        self
    }

    /// Excludes the pass from fixpoints.
    pub const fn run_once(mut self) -> Pass {
        self.runs_once = true;
        self
    }

    pub(crate) const fn converts_to(mut self, form: Form) -> Pass {
        self.output_form = Some(form);
        self.run_once()
    }

    pub(crate) const fn required(mut self) -> Pass {
        self.is_required = true;
        self
    }

    /// Declares that `edits` cannot create work for the pass.
    pub(crate) const fn unaffected_by(mut self, edits: Edits) -> Pass {
        self.enabling_edits = edits.complement();
        self
    }

    pub(crate) const fn idempotent(mut self) -> Pass {
        self.is_idempotent = true;
        self
    }

    pub(crate) const fn with_size_limit(mut self, limit: SizeLimit) -> Pass {
        self.size_limit = Some(limit);
        self
    }
}

impl PartialEq for Pass {
    fn eq(&self, other: &Pass) -> bool {
        self.name == other.name && self.size_limit == other.size_limit
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
