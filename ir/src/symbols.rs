//! The symbol table of a module.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::interner::Interner;
use crate::{Name, Patterns, Shape, Symbol};

/// The strings, shapes and patterns that a module's instructions refer to by id.
#[derive(Clone, Debug)]
pub struct Symbols {
    strings: Interner,
    shapes: IndexSet<Box<[Symbol]>, FxBuildHasher>,
    /// The named patterns.
    pub patterns: Patterns,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut strings = Interner::new();
        strings.intern("%");
        Symbols { strings, shapes: IndexSet::default(), patterns: Patterns::new() }
    }
}

impl Symbols {
    /// Interns `text`.
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.strings.intern(text)
    }

    /// Returns the symbol of `text`, if it has been interned.
    pub fn find(&self, text: &str) -> Option<Symbol> {
        self.strings.find(text)
    }

    /// The text of `symbol`.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        self.strings.text(symbol)
    }

    /// Sorts `fields` by name, and returns their interned shape with the associated values in that
    /// order. The error is a duplicate field.
    pub fn intern_shape<T>(
        &mut self,
        mut fields: Vec<(Symbol, T)>,
    ) -> Result<(Shape, Vec<T>), Symbol> {
        fields.sort_by_key(|&(field, _)| self.text(field));
        if let Some(duplicates) = fields.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(duplicates[0].0);
        }
        let (names, items): (Vec<_>, _) = fields.into_iter().unzip();
        Ok((Shape::new(self.shapes.insert_full(names.into()).0), items))
    }

    /// The fields of `shape`.
    pub fn fields(&self, shape: Shape) -> &[Symbol] {
        &self.shapes[shape.index()]
    }

    /// Returns the shape that a record of `shape` has once `field` is set, if it has been interned.
    pub fn find_extended_shape(&self, shape: Shape, field: Symbol) -> Option<Shape> {
        let fields = self.fields(shape);
        let Err(index) = self.find_field(fields, field) else { return Some(shape) };
        let extended = [&fields[..index], &[field], &fields[index..]].concat();
        self.shapes.get_index_of(&*extended).map(Shape::new)
    }

    /// Returns the index of `field` in the sorted `fields`, or as the error its insertion index.
    pub fn find_field(&self, fields: &[Symbol], field: Symbol) -> Result<usize, usize> {
        fields.binary_search_by_key(&self.text(field), |&other| self.text(other))
    }

    /// Parses and interns the name `text`. Different texts yield different names.
    pub fn intern_name(&mut self, text: &str) -> Name {
        let last_non_digit = text.bytes().rposition(|byte| !byte.is_ascii_digit());
        match last_non_digit.filter(|&index| matches!(text.as_bytes()[index], b'.' | b'%')) {
            Some(separator_index) => self.intern_numbered_name(text, separator_index),
            None => Name { stem: self.strings.intern(text), number: 0 },
        }
    }

    /// Like [`Symbols::intern_name`], where only digits follow the `.` or `%` at `separator_index`.
    #[inline(never)]
    fn intern_numbered_name(&mut self, text: &str, separator_index: usize) -> Name {
        let (head, digits) = text.split_at(separator_index + 1);
        let number = digits.parse::<i32>().ok().filter(|_| !digits.starts_with('0'));
        match (number, head.strip_suffix('.')) {
            (Some(number), _) if head == "%" => Name { number: number as u32, ..Name::TEMPORARY },
            (Some(number), Some(stem)) if stem != "%" => {
                Name { stem: self.intern(stem), number: number as u32 }
            }
            _ => Name { stem: self.intern(text), number: 0 },
        }
    }

    /// Appends the text of `name` to `out`.
    #[inline(always)]
    pub fn write_name(&self, name: Name, out: &mut String) {
        if name.is_temporary() {
            out.push('%');
        } else {
            out.push_str(self.text(name.stem));
        }
        if name.number != 0 {
            if !name.is_temporary() {
                out.push('.');
            }
            out.push_str(itoa::Buffer::new().format(name.number));
        }
    }

    /// Returns the text of `name`, for messages.
    pub fn format_name(&self, name: Name) -> String {
        let mut text = String::new();
        self.write_name(name, &mut text);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        let mut symbols = Symbols::default();
        let texts = [
            "x",
            "x.1",
            "x1",
            "x.01",
            "x.0",
            "%",
            "%1",
            "%.1",
            "%01",
            ".1",
            "7",
            "",
            "x.99999999999",
        ];
        for text in texts {
            let name = symbols.intern_name(text);
            assert_eq!(symbols.format_name(name), text);
        }
    }
}
