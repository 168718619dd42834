//! Chooses distinct IMP identifiers. A name keeps its stem, and gets a number only if that is taken.

use imp_ir::{Name, Symbols};
use logos::Logos;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::imp::token::TokenKind;

/// The stem of the names of temporaries: `t1`, `t2`, ...
const TEMPORARY_STEM: &str = "t";

fn is_identifier(text: &str) -> bool {
    let mut lexer = TokenKind::lexer(text);
    lexer.next() == Some(Ok(TokenKind::Name)) && lexer.span() == (0..text.len())
}

/// Whether a variable may be called `text`. Most keywords qualify.
pub(super) fn is_variable_name(text: &str) -> bool {
    let kind = TokenKind::from_word(text);
    is_identifier(text) && (kind.may_be_name() || kind.is_closer() || kind == TokenKind::Begin)
}

/// The identifiers that are in use in one scope.
#[derive(Default)]
pub(super) struct Namespace<'a> {
    parent: Option<&'a Namespace<'a>>,
    /// Whether a keyword is renamed even if it is not reserved.
    avoids_keywords: bool,
    used_names: FxHashSet<String>,
    last_suffixes: FxHashMap<String, u32>,
}

impl<'a> Namespace<'a> {
    pub fn new(avoids_keywords: bool) -> Self {
        Namespace { avoids_keywords, ..Namespace::default() }
    }

    /// Creates a scope whose names differ from those of `self`.
    pub fn create_child(&'a self) -> Self {
        Namespace { parent: Some(self), ..Namespace::new(self.avoids_keywords) }
    }

    pub fn reserve(&mut self, name: &str) {
        self.used_names.insert(name.to_owned());
    }

    fn is_used(&self, name: &str) -> bool {
        self.used_names.contains(name) || self.parent.is_some_and(|parent| parent.is_used(name))
    }

    /// Reserves `name`, and returns whether it is valid and was unused.
    fn try_reserve(&mut self, name: &str) -> bool {
        let is_avoided = self.avoids_keywords && TokenKind::from_word(name) != TokenKind::Name;
        let is_available = is_variable_name(name) && !is_avoided && !self.is_used(name);
        is_available && self.used_names.insert(name.to_owned())
    }

    /// Returns an unused identifier: `stem` if possible, and otherwise `stem` with a number.
    pub fn allocate_name(&mut self, stem: &str) -> String {
        let stem = sanitise_stem(stem);
        if self.try_reserve(&stem) { stem } else { self.allocate_numbered_name(stem) }
    }

    fn allocate_numbered_name(&mut self, mut stem: String) -> String {
        if stem.ends_with(|c: char| c.is_ascii_digit()) {
            stem.push('_');
        }
        loop {
            let suffix = self.last_suffixes.entry(stem.clone()).or_default();
            *suffix += 1;
            let name = format!("{stem}{suffix}");
            if self.try_reserve(&name) {
                return name;
            }
        }
    }

    /// Returns a distinct identifier for each of `names`. A generated identifier never takes the
    /// stem of another name.
    pub fn allocate_names(&mut self, names: &[Name], symbols: &Symbols) -> Vec<String> {
        let mut identifiers = vec![String::new(); names.len()];
        for is_numbered in [false, true] {
            for (name, identifier) in names.iter().zip(&mut identifiers) {
                let stem = symbols.text(name.stem);
                if (name.number != 0) == is_numbered && self.try_reserve(stem) {
                    *identifier = stem.to_owned();
                }
            }
        }
        for (name, identifier) in names.iter().zip(&mut identifiers) {
            if name.is_temporary() {
                *identifier = self.allocate_numbered_name(TEMPORARY_STEM.to_owned());
            } else if identifier.is_empty() {
                *identifier = self.allocate_name(symbols.text(name.stem));
            }
        }
        identifiers
    }
}

/// Returns `stem`, with the characters that an identifier cannot contain replaced.
fn sanitise_stem(stem: &str) -> String {
    if is_identifier(stem) {
        return stem.to_owned();
    }
    let replaced = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if is_identifier(&replaced) { replaced } else { format!("_{replaced}") }
}
