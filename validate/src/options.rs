//! The options of a translation: its passes, its output format and its validation.

use std::sync::Arc;

use imp_frontend::bril::NamingMode;
use imp_ir::{Diagnostic, Module};
use imp_passes::Pipeline;

use crate::dot::write_dot_in_syntax;
use crate::external::ExternalPasses;
use crate::format::{Format, write_imp};
use crate::language::Language;
use crate::proof::ProofOptions;
use crate::source::Source;
use crate::syntax::Syntax;
use crate::validate;

/// The passes to run, and how to emit and validate their result.
#[derive(Clone, Debug)]
pub struct Options {
    /// The external passes, which run first.
    pub external_passes: ExternalPasses,
    /// The built-in and library passes.
    pub pipeline: Pipeline,
    /// The language that the program was read from. [`Language::Ir`] is valid for any module.
    pub language: Language,
    /// The output format, or `None` to emit nothing.
    pub format: Option<Format>,
    /// Whether the result is in SSA form, which Bril expresses with `set` and `get`. Set it before
    /// calling [`Options::with_output_format`].
    pub keeps_ssa: bool,
    /// The syntax of the code in [`Format::Dot`].
    pub syntax: Syntax,
    /// The arguments for the `ARGS:` comment of emitted IMP or Bril text.
    pub recorded_args: Option<String>,
    /// The IMP source, whose declared types emitted IMP keeps.
    pub imp_source: Option<Arc<str>>,
    /// The validation options, or `None` to skip validation.
    pub validation: Option<validate::Options>,
    /// The options of the proof that follows validation, or `None` to skip the proof. It runs the
    /// built-in and library passes a second time.
    pub proof: Option<ProofOptions>,
    /// Whether to verify the IR after every pass.
    pub verify_each: bool,
    /// Whether to collect optimisation remarks.
    pub remarks: bool,
}

impl Options {
    /// Returns options that run `pipeline`, validate it on generated inputs and try a quick proof.
    pub fn new(pipeline: Pipeline) -> Options {
        Options {
            external_passes: ExternalPasses::default(),
            pipeline,
            language: Language::Ir,
            format: None,
            keeps_ssa: false,
            syntax: Syntax::Ir,
            recorded_args: None,
            imp_source: None,
            validation: Some(validate::Options::default()),
            proof: Some(ProofOptions::default()),
            verify_each: false,
            remarks: false,
        }
    }

    /// Emits the result for `source` in `format`, and adds the lowering passes that this needs.
    pub fn with_output_format(mut self, source: &Source, format: Format) -> Options {
        self.language = source.language;
        self.format = Some(format);
        if (source.language, format) == (Language::Imp, Format::Imp) {
            self.imp_source = Some(source.text().into());
        }
        if source.language.is_bril() || self.imp_source.is_some() {
            self.recorded_args = source.recorded_args().map(|args| args.join(" "));
        }
        if self.keeps_ssa {
            // The other passes of the Bril lowering are optional, or need non-SSA form.
            let names = if format.is_bril() { "ssa,legalize,place-constants" } else { "ssa" };
            let lowering = names.parse().expect("the registry has these passes");
            self.pipeline = self.pipeline.without("out-of-ssa").then(lowering);
            return self;
        }
        if format.is_bril() { self.with_bril_lowering(source) } else { self }
    }

    /// Appends the Bril lowering passes, so that instruction counts match those of the emitted
    /// Bril. They are omitted for Bril input with an empty pipeline, which round-trips unchanged.
    pub fn with_bril_lowering(mut self, source: &Source) -> Options {
        self.language = source.language;
        let pipeline_input = if self.external_passes.commands.is_empty() {
            source.language
        } else {
            self.external_passes.format.language()
        };
        if !pipeline_input.is_bril() || self.has_built_in_passes() {
            self.pipeline = self.pipeline.with_bril_lowering();
        }
        self
    }

    pub(crate) fn has_built_in_passes(&self) -> bool {
        !self.pipeline.is_empty()
    }

    /// Returns the text of `module` for a dump: IMP if that is the output format, and otherwise the
    /// IR in [`Options::syntax`]. A module that IMP cannot express is shown as IR, with the reason.
    pub fn format_dump(&self, module: &Module) -> String {
        if self.format != Some(Format::Imp) {
            return self.syntax.format_module(module);
        }
        write_imp(module, self.imp_source.as_deref())
            .unwrap_or_else(|error| format!("// {}\n{module}", error.message))
    }

    pub(crate) fn emit_module(
        &self,
        module: &Module,
        format: Format,
    ) -> Result<String, Diagnostic> {
        if format == Format::Dot {
            return Ok(write_dot_in_syntax(module, self.syntax));
        }
        // A source may use one name for several variables, which is safe only until code moves.
        let naming_mode =
            if self.has_built_in_passes() { NamingMode::Unique } else { NamingMode::Original };
        let text = match format {
            Format::Imp => write_imp(module, self.imp_source.as_deref())?,
            _ => format.write(module, naming_mode)?,
        };
        Ok(match &self.recorded_args {
            Some(args) if format == Format::Bril => format!("# ARGS: {args}\n{text}"),
            Some(args) if format == Format::Imp => format!("// ARGS: {args}\n{text}"),
            _ => text,
        })
    }
}
