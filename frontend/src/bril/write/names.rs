//! Computes the output identifier of every entity in one namespace (variables, labels or
//! functions), renaming those that would be invalid or would collide.

use std::ops::Index;

use bumpalo::Bump;
use cranelift_entity::{EntityRef, PrimaryMap};
use imp_ir::{Name, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::json::escape_string;
use crate::bril::mangle::demangle_name;
use crate::bril::{BrilFormat, NamingMode};

/// Maps each id of type `K` to its identifier. For JSON output, identifiers are already escaped.
pub(super) struct NameTable<'m, K: EntityRef> {
    entries: PrimaryMap<K, NameEntry<'m>>,
    /// The storage of the identifiers that are not in the symbol table.
    arena: &'m Bump,
    /// The identifiers in use. Computed lazily, since only `generate_name` needs them.
    used_names: Option<FxHashSet<String>>,
    /// The last numeric suffix tried. It only increases, so generating n names takes linear time.
    last_suffix: usize,
}

struct NameEntry<'m> {
    identifier: &'m str,
    is_shadow: bool,
}

/// The symbol table and output options that determine identifiers.
#[derive(Clone, Copy)]
pub(super) struct NamingContext<'m> {
    pub symbols: &'m Symbols,
    pub format: BrilFormat,
    pub mode: NamingMode,
}

impl<'m, K: EntityRef> NameTable<'m, K> {
    /// Builds the table for `names`, which are in id order. `is_mangled` is true only for
    /// variables.
    pub fn new(
        names: impl ExactSizeIterator<Item = Name>,
        naming: NamingContext<'m>,
        is_mangled: bool,
        arena: &'m Bump,
    ) -> Self {
        let mut entries = PrimaryMap::with_capacity(names.len());
        let mut to_rename = Vec::new();
        let mut buffer = String::new();
        for name in names {
            let stem = naming.symbols.text(name.stem);
            let mut identifier = stem;
            if name.number != 0 {
                buffer.clear();
                naming.symbols.write_name(name, &mut buffer);
                identifier = arena.alloc_str(&buffer);
            }
            let may_collide =
                naming.mode == NamingMode::Unique && name.number == 0 && has_numeric_suffix(stem);
            if may_collide || !is_identifier(stem) {
                to_rename.push((entries.next_key(), identifier));
                identifier = "";
            }
            entries.push(NameEntry { identifier, is_shadow: false });
        }
        let mut table = NameTable { entries, arena, used_names: None, last_suffix: 0 };
        match naming.mode {
            NamingMode::Original => {
                table.restore_source_names(to_rename, naming.format, is_mangled)
            }
            NamingMode::Unique => {
                for (id, text) in to_rename {
                    let fresh_name = table.generate_name(text);
                    table.set_name(id, &fresh_name);
                }
            }
        }
        table
    }

    /// Sets each entry in `to_rename`, a list of ids and IR names, to its source name, or to a
    /// fresh identifier if the source name is invalid in `format`.
    fn restore_source_names(
        &mut self,
        to_rename: Vec<(K, &str)>,
        format: BrilFormat,
        is_mangled: bool,
    ) {
        let mut invalid_names = Vec::new();
        for (id, text) in to_rename {
            let (name, is_shadow) =
                if is_mangled { demangle_name(text) } else { (text.to_owned(), false) };
            self.entries[id].is_shadow = is_shadow;
            match format {
                BrilFormat::Json => self.set_name(id, &escape_string(&name)),
                BrilFormat::Text if is_identifier(&name) => self.set_name(id, &name),
                BrilFormat::Text => invalid_names.push((id, name)),
            }
        }
        // A variable and its shadow variable share a source name, and so its replacement.
        let mut replacements = FxHashMap::default();
        for (id, name) in invalid_names {
            let fresh_name = replacements.entry(name).or_insert_with_key(|n| self.generate_name(n));
            self.set_name(id, fresh_name);
        }
    }

    fn set_name(&mut self, id: K, name: &str) {
        self.entries[id].identifier = self.arena.alloc_str(name);
    }

    /// Returns a fresh identifier derived from `hint`.
    pub fn generate_name(&mut self, hint: &str) -> String {
        let mut stem = hint.replace(|c: char| !c.is_ascii() || !is_identifier_byte(c as u8), "_");
        if !is_identifier(&stem) {
            stem.insert(0, '_');
        }
        let used_names = self.used_names.get_or_insert_with(|| {
            self.entries.values().map(|entry| entry.identifier.to_owned()).collect()
        });
        let mut candidate = stem.clone();
        while !used_names.insert(candidate.clone()) {
            self.last_suffix += 1;
            candidate = format!("{stem}_{}", self.last_suffix);
        }
        candidate
    }

    /// Whether `id` is a shadow variable, whose copies are printed as `set` and `get`.
    pub fn is_shadow(&self, id: K) -> bool {
        self.entries[id].is_shadow
    }
}

impl<K: EntityRef> Index<K> for NameTable<'_, K> {
    type Output = str;

    #[inline(always)]
    fn index(&self, id: K) -> &str {
        self.entries[id].identifier
    }
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'%' | b'.')
}

fn is_identifier(text: &str) -> bool {
    let has_valid_start = text.bytes().next().is_some_and(|b| b != b'.' && !b.is_ascii_digit());
    has_valid_start && text.bytes().all(is_identifier_byte)
}

/// Whether `text` is also the printed form of a numbered name. A pass creates such an unnumbered
/// name by reusing the stem `x.1` of `x.1.2`; it collides with `x` numbered 1.
fn has_numeric_suffix(text: &str) -> bool {
    let digit_count = text.bytes().rev().take_while(u8::is_ascii_digit).count();
    let (prefix, digits) = text.as_bytes().split_at(text.len() - digit_count);
    matches!(prefix, [b'%'] | [.., b'.']) && matches!(digits, [b'1'..=b'9', ..])
}
