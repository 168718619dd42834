//! Pairs of programs for `imp-opt diff`, in `testsuite/programs/pairs`.
//!
//! Each directory is a suite, and each file contains the pairs of one kind:
//!
//! ```text
//! === name: An optional one-line comment.
//! the first program
//! ---
//! the second program
//! ```
//!
//! A program is Bril if it contains `@main`, and IMP otherwise. The pairs are model-labelled.

use imp_opt::ir::Module;
use imp_opt::validate::{self, Baseline, ComparisonMode, Verdict};
use imp_opt::{Language, Source};

use crate::{list_files, lower_source, resolve_project_path};

/// A directory of pairs.
#[derive(Clone, Copy, Debug)]
pub enum PairSuite {
    /// Equivalent programs, in the style of two independent authors.
    Equivalent,
    /// Nearly equivalent programs. Neither refines the other, so a proof of one is unsound.
    Different,
    /// Programs that differ only on inputs that sampling misses.
    RareInputs,
}

/// Two programs with the same inputs.
pub struct ProgramPair {
    /// The stem of the pair's file.
    pub kind: String,
    /// The name in the pair's header.
    pub name: String,
    /// The lowered programs.
    pub modules: [Module; 2],
}

impl ProgramPair {
    /// Returns `kind/name`.
    pub fn format_path(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    /// Returns the verdict of testing the programs against each other, as `imp-opt diff` does.
    pub fn compare_by_testing(&self, options: &validate::Options) -> Verdict {
        let [original, other] = &self.modules;
        let mut baseline = Baseline::new(original, options).expect("the original has a `main`");
        baseline.add_inputs_for(other, options);
        baseline.compare(other, ComparisonMode::Strict).expect("the engines agree").verdict
    }
}

/// Loads and lowers every pair of `suite`, in file order. Panics if one is malformed.
pub fn load_pairs(suite: PairSuite) -> Vec<ProgramPair> {
    let directory = resolve_project_path("testsuite/programs/pairs").join(match suite {
        PairSuite::Equivalent => "equivalent",
        PairSuite::Different => "different",
        PairSuite::RareInputs => "rare-inputs",
    });
    let mut pairs = Vec::new();
    for path in list_files(&directory, "txt") {
        let kind = path.file_stem().expect("the file has a name").to_string_lossy();
        let contents = std::fs::read_to_string(&path).expect("the suite is readable");
        let entries = contents.strip_prefix("=== ").expect("the file starts with a header");
        pairs.extend(entries.split("\n=== ").map(|entry| parse_pair(&kind, entry)));
    }
    assert!(!pairs.is_empty(), "{} contains no pair", directory.display());
    pairs
}

/// Parses `entry`, which is the text of one pair after `=== `.
fn parse_pair(kind: &str, entry: &str) -> ProgramPair {
    let (header, programs) = entry.split_once('\n').expect("programs follow the header");
    let name = header.split_once(": ").map_or(header, |(name, _)| name);
    let Some((first, second)) = programs.split_once("\n---\n") else {
        panic!("{kind}/{name} has no `---` line");
    };
    let modules = [first, second].map(|text| {
        let language = if text.contains("@main") { Language::Bril } else { Language::Imp };
        lower_source(&Source::new(name, text, language))
    });
    let mismatch = validate::find_signature_mismatch(&modules[0], &modules[1]);
    assert_eq!(mismatch, None, "{kind}/{name}");
    ProgramPair { kind: kind.to_owned(), name: name.to_owned(), modules }
}
