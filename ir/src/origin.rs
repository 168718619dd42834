//! What a front end knows about a program that its IR does not express.

use crate::{Diagnostic, Span};

/// The source of a module that is not a literal translation of it. Passes ignore it.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The source text, which the spans of the module index into.
    pub text: String,
    /// The number of instructions in the source. `None` once a pass has run on the module.
    pub inst_count: Option<usize>,
    /// The violations of the language's static rules that do not prevent execution, in source order.
    pub warnings: Vec<Diagnostic>,
    /// The run-time errors that were lowered to `unreachable()`, each with that instruction's span.
    pub runtime_errors: Vec<Diagnostic>,
}

impl Origin {
    /// Returns the message for an `unreachable()` at `span`, if it stands for a run-time error.
    pub fn describe_runtime_error(&self, span: Span) -> Option<String> {
        let mut messages: Vec<&str> = Vec::new();
        for error in self.runtime_errors.iter().filter(|error| error.span == span) {
            if !messages.contains(&&*error.message) {
                messages.push(&error.message);
            }
        }
        (!messages.is_empty()).then(|| messages.join(", or "))
    }
}
