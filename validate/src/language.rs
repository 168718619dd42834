//! The input languages.

use std::path::Path;

use imp_interp::{Input, InputError};
use imp_ir::Module;

/// A language that imp-opt reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// IMP, in any of its syntax variants
    Imp,
    /// The text form of the IR
    Ir,
    /// Bril text
    Bril,
    /// Bril JSON
    Json,
    /// Krivine's λc
    Lc,
}

impl Language {
    /// Returns the language that the extension of `path` implies.
    pub fn from_path(path: &Path) -> Option<Language> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "while" | "wh" | "whl" => Some(Language::Imp),
            extension => clap::ValueEnum::from_str(extension, false).ok(),
        }
    }

    /// Returns whether this is Bril text or Bril JSON.
    pub fn is_bril(self) -> bool {
        matches!(self, Language::Bril | Language::Json)
    }

    /// Parses `args` as the arguments of `main`. Bril and λc require every argument; in the other
    /// languages a missing one is zero.
    pub fn parse_input(
        self,
        module: &Module,
        args: &[impl AsRef<str>],
    ) -> Result<Input, InputError> {
        Input::parse_arguments(module, args, self.is_bril() || self == Language::Lc)
    }

    /// The maximum size of a source file, in bytes. It also keeps every offset representable in a
    /// [`Span`](imp_ir::Span).
    pub(crate) fn max_file_size(self) -> usize {
        match self {
            Language::Json => 256 << 20,
            Language::Imp | Language::Ir | Language::Bril => 64 << 20,
            Language::Lc => 4 << 20,
        }
    }
}
