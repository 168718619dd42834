//! A string interner that stores all of its strings in one buffer.

use std::hash::BuildHasher;

use cranelift_entity::{EntityRef, PrimaryMap};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::Symbol;

/// Maximum length in bytes of a text that is stored in its [`Key`].
const MAX_PACKED_LENGTH: usize = 7;

/// A bijection between strings and consecutive symbols.
#[derive(Clone, Debug)]
pub(crate) struct Interner {
    buffer: String,
    /// The text of symbol `i` is `buffer[offsets[i]..offsets[i + 1]]`.
    offsets: Vec<u32>,
    keys: PrimaryMap<Symbol, Key>,
    /// The symbols, hashed by key.
    table: HashTable<Symbol>,
}

/// A short text itself, or the hash of a long one. Most identifiers are short, so a lookup compares
/// one word and does not read the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key(u64);

impl Key {
    #[inline]
    fn new(text: &str) -> Key {
        if text.len() > MAX_PACKED_LENGTH {
            // No packed key has its highest bit set.
            return Key(FxBuildHasher.hash_one(text.as_bytes()) | 1 << 63);
        }
        // The leading 1 marks the length.
        Key(text.bytes().fold(1, |packed, byte| packed << 8 | u64::from(byte)))
    }

    #[inline]
    fn compute_hash(self) -> u64 {
        FxBuildHasher.hash_one(self.0)
    }
}

impl Interner {
    pub fn new() -> Interner {
        Interner {
            buffer: String::new(),
            offsets: vec![0],
            keys: PrimaryMap::new(),
            table: HashTable::new(),
        }
    }

    /// Returns the symbol of `text`, if it has one.
    pub fn find(&self, text: &str) -> Option<Symbol> {
        self.find_with_key(text, Key::new(text))
    }

    /// Returns the symbol of `text`, adding one if necessary.
    #[inline(always)]
    pub fn intern(&mut self, text: &str) -> Symbol {
        let key = Key::new(text);
        self.find_with_key(text, key).unwrap_or_else(|| self.insert(text, key))
    }

    #[inline(always)]
    fn find_with_key(&self, text: &str, key: Key) -> Option<Symbol> {
        let has_key = |&symbol: &Symbol| self.keys[symbol] == key;
        let found = if text.len() <= MAX_PACKED_LENGTH {
            self.table.find(key.compute_hash(), has_key)
        } else {
            self.table
                .find(key.compute_hash(), |symbol| has_key(symbol) && self.text(*symbol) == text)
        };
        found.copied()
    }

    #[inline(never)]
    fn insert(&mut self, text: &str, key: Key) -> Symbol {
        self.buffer.push_str(text);
        self.offsets.push(self.buffer.len().try_into().expect("the size of a source is limited"));
        let symbol = self.keys.push(key);
        self.table
            .insert_unique(key.compute_hash(), symbol, |&other| self.keys[other].compute_hash());
        symbol
    }

    /// The text of `symbol`.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        &self.buffer
            [self.offsets[symbol.index()] as usize..self.offsets[symbol.index() + 1] as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_texts_have_distinct_symbols() {
        let mut interner = Interner::new();
        let lengths = 1..2 * MAX_PACKED_LENGTH;
        let texts = lengths.flat_map(|length| ["\0", "\x01", "é"].map(|unit| unit.repeat(length)));
        for (index, text) in texts.chain([String::new()]).enumerate() {
            assert_eq!(interner.find(&text), None);
            let symbol = interner.intern(&text);
            assert_eq!((symbol.index(), interner.text(symbol)), (index, &*text));
            assert_eq!(interner.intern(&text), symbol);
        }
    }
}
