//! A symbol table that can be cleared cheaply between functions.

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{EntityRef, SecondaryMap};
use imp_ir::{Name, Symbol};
use rustc_hash::FxHashMap;

/// The number of entries that a table indexed by symbol grows by.
const GROWTH_STEP: usize = 256;

/// A map from names to ids. Most names have no numeric suffix, and are looked up without hashing.
pub(super) struct NameMap<T: ReservedValue + Copy> {
    unnumbered: SecondaryMap<Symbol, PackedOption<T>>,
    /// The occupied keys of `unnumbered`, so that `clear` is linear in the number of insertions.
    occupied: Vec<Symbol>,
    numbered: FxHashMap<Name, T>,
}

impl<T: ReservedValue + Copy> Default for NameMap<T> {
    fn default() -> Self {
        NameMap {
            unnumbered: SecondaryMap::new(),
            occupied: Vec::new(),
            numbered: FxHashMap::default(),
        }
    }
}

impl<T: ReservedValue + Copy> NameMap<T> {
    #[inline(always)]
    pub fn get(&self, name: Name) -> Option<T> {
        match name.number {
            0 => self.unnumbered[name.stem].expand(),
            _ => self.numbered.get(&name).copied(),
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, name: Name, id: T) {
        if name.number == 0 {
            // Most new names are also new symbols, and the table is slow to grow by one entry.
            if self.unnumbered.get(name.stem).is_none() {
                self.unnumbered.resize(name.stem.index() + GROWTH_STEP);
            }
            self.unnumbered[name.stem] = id.into();
            self.occupied.push(name.stem);
        } else {
            self.numbered.insert(name, id);
        }
    }

    pub fn clear(&mut self) {
        for stem in self.occupied.drain(..) {
            self.unnumbered[stem] = None.into();
        }
        self.numbered = FxHashMap::default();
    }
}
