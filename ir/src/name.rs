//! Interned names. After parsing, nothing is looked up by string.
//!
//! A name is a stem and a number, so that a pass can derive `x.2` from `x` without allocating a
//! string, and names are stable from one dump to the next.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::Symbol;

/// The name of a variable, block, function or global: `x`, `x.2`, or the temporary `%2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    /// The identifier from the source.
    pub stem: Symbol,
    /// Distinguishes names with the same stem; 0 is not printed.
    pub number: u32,
}

impl Name {
    /// The name that temporaries are derived from.
    pub const TEMPORARY: Name = Name { stem: Symbol::TEMPORARY_STEM, number: 0 };

    /// Whether this is the name of a compiler-generated temporary.
    pub fn is_temporary(self) -> bool {
        self.stem == Name::TEMPORARY.stem
    }
}

/// Generates names that differ from all that it has generated or reserved.
#[derive(Clone, Default)]
pub(crate) struct NameSupply {
    max_numbers: FxHashMap<Symbol, u32>,
}

impl NameSupply {
    /// Allocates room for `additional` more stems.
    pub(crate) fn reserve_capacity(&mut self, additional: usize) {
        self.max_numbers.reserve(additional);
    }

    /// Marks `name` as used.
    pub(crate) fn reserve(&mut self, name: Name) {
        let max_number = self.max_numbers.entry(name.stem).or_default();
        *max_number = name.number.max(*max_number);
    }

    /// Returns an unused name with the stem of `base_name`: the bare stem if that is unused.
    pub(crate) fn generate_name(&mut self, base_name: Name) -> Name {
        let first = u32::from(base_name.is_temporary());
        let number =
            self.max_numbers.entry(base_name.stem).and_modify(|n| *n += 1).or_insert(first);
        Name { stem: base_name.stem, number: *number }
    }

    /// Returns an unused name with the stem of `base_name` and a number.
    pub(crate) fn generate_numbered_name(&mut self, base_name: Name) -> Name {
        let number = self.max_numbers.entry(base_name.stem).or_default();
        *number += 1;
        Name { stem: base_name.stem, number: *number }
    }
}

impl fmt::Debug for NameSupply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("NameSupply")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Symbols;

    #[test]
    fn fresh_names_avoid_reserved_ones() {
        let (mut symbols, mut supply) = (Symbols::default(), NameSupply::default());
        supply.reserve(symbols.intern_name("x.4"));
        let fresh = ["x", "y", "y", "%"]
            .map(|base_name| supply.generate_name(symbols.intern_name(base_name)));
        assert_eq!(fresh.map(|name| symbols.format_name(name)), ["x.5", "y", "y.1", "%1"]);
    }
}
