//! The output formats.

use imp_frontend::bril::{self, BrilFormat, NamingMode};
use imp_frontend::imp;
use imp_ir::text::Printer;
use imp_ir::{Diagnostic, Form, Module, Span};
use imp_passes::{Pipeline, PipelineOptions};

use crate::dot::write_dot;
use crate::language::Language;

/// A format that imp-opt writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The text form of the IR
    Ir,
    /// Structured IMP
    Imp,
    /// Bril text
    Bril,
    /// Bril JSON
    Json,
    /// Control-flow graphs for Graphviz
    Dot,
}

impl Format {
    /// Returns the default format for a program in `language`: the input format for Bril, else IR.
    pub fn from_language(language: Language) -> Format {
        match language {
            Language::Bril => Format::Bril,
            Language::Json => Format::Json,
            Language::Imp | Language::Ir | Language::Lc => Format::Ir,
        }
    }

    /// Returns whether this is Bril text or Bril JSON.
    pub fn is_bril(self) -> bool {
        matches!(self, Format::Bril | Format::Json)
    }

    /// Returns whether writing is a translation, whose result is read back and validated.
    pub(crate) fn is_translation(self) -> bool {
        self.is_bril() || self == Format::Imp
    }

    /// Returns the text of `module`. `naming_mode` applies only to Bril.
    ///
    /// # Errors
    /// If the format is IMP or Bril, and `module` has a construct that it cannot express.
    pub fn write(self, module: &Module, naming_mode: NamingMode) -> Result<String, Diagnostic> {
        let _span = tracing::info_span!("write").entered();
        match self {
            Format::Ir => Ok(Printer::new(module).write_module().finish()),
            Format::Imp => write_imp(module, None),
            Format::Bril => bril::write_module(module, BrilFormat::Text, naming_mode),
            Format::Json => bril::write_module(module, BrilFormat::Json, naming_mode),
            Format::Dot => Ok(write_dot(module)),
        }
    }

    /// Parses `text` that [`Format::write`] returned, so that the writer is validated too. Returns
    /// `None` for the formats that print a module without translating it.
    pub(crate) fn reparse(self, text: &str) -> Option<Result<Module, Vec<Diagnostic>>> {
        let _span = tracing::info_span!("reparse").entered();
        match self {
            Format::Imp => Some(imp::lower(text, &imp::Options::default())),
            Format::Bril => Some(bril::read_text(text)),
            Format::Json => Some(bril::read_json(text)),
            Format::Ir | Format::Dot => None,
        }
    }
}

/// Returns `module` as structured IMP. Unlike [`imp::write_module`], it accepts SSA form.
///
/// `source` is the IMP text that `module` derives from, if any. It supplies the declared types.
///
/// # Errors
/// If `module` has a construct that IMP cannot express.
pub fn write_imp(module: &Module, source: Option<&str>) -> Result<String, Diagnostic> {
    if module.funcs.values().all(|func| func.form == Form::NonSsa) {
        return imp::write_module(module, source);
    }
    let mut module = module.clone();
    let destruction: Pipeline = "out-of-ssa".parse().expect("the registry has this pass");
    destruction
        .run(&mut module, PipelineOptions::default())
        .map_err(|error| Diagnostic::new(Span::NONE, error.to_string()))?;
    imp::write_module(&module, source)
}
