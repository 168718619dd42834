//! Prints types. A large or recursive type is printed as a name, and gets a declaration.

use imp_ir::{CompoundPattern, Pattern, PatternId, Symbols, Type};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::patterns::PatternStore;
use super::table::DeclaredType;
use crate::imp::write::namespace::Namespace;

/// Maximum number of nodes in a type that is printed without a name.
const MAX_INLINE_NODES: usize = 12;

/// The context of a type, which determines whether it needs parentheses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Union,
    Intersection,
    Complement,
    Element,
}

pub(in crate::imp::write) struct TypeFormatter<'a> {
    symbols: &'a Symbols,
    store: &'a PatternStore,
    namespace: Namespace<'a>,
    /// The patterns that have been printed as names.
    names: IndexMap<PatternId, String, FxBuildHasher>,
}

impl<'a> TypeFormatter<'a> {
    /// Creates a formatter that generates names in `namespace`.
    pub fn new(
        symbols: &'a Symbols,
        store: &'a PatternStore,
        mut namespace: Namespace<'a>,
    ) -> Self {
        for id in store.declared_patterns.iter() {
            namespace.reserve(symbols.text(symbols.patterns[id].name.stem));
        }
        TypeFormatter { symbols, store, namespace, names: IndexMap::default() }
    }

    /// Formats `ty` for use after `is` or before a name.
    pub fn format_type(&mut self, ty: DeclaredType) -> String {
        match ty {
            DeclaredType::Plain(ty) => format_plain_type(ty),
            DeclaredType::Pattern(pattern) => self.format_pattern(pattern, Precedence::Complement),
        }
    }

    /// Returns the declarations of the names that have been printed, and of those that these use.
    pub fn format_declarations(&mut self) -> String {
        let mut text = String::new();
        let mut index = 0;
        while let Some((&id, name)) = self.names.get_index(index) {
            text += &format!("type {name} = ");
            text += &self.format_definition(id, Precedence::Union);
            text.push('\n');
            index += 1;
        }
        text
    }

    /// Whether `pattern` has at most `budget` nodes, a name counting as one. Deducts their number.
    fn fits_budget(&self, pattern: Pattern, budget: &mut usize) -> bool {
        let parts = match pattern {
            Pattern::Named(id) if !self.store.named_patterns.contains(id) => {
                self.symbols.patterns[id].body.parts()
            }
            Pattern::Array(brand) => {
                self.store.element_types.get(&brand).map_or(&[][..], std::slice::from_ref)
            }
            _ => &[],
        };
        let Some(remaining) = budget.checked_sub(1) else { return false };
        *budget = remaining;
        parts.iter().all(|&part| self.fits_budget(part, budget))
    }

    fn format_pattern(&mut self, pattern: Pattern, context: Precedence) -> String {
        match pattern {
            Pattern::Any => "any".to_owned(),
            Pattern::Null => "null".to_owned(),
            Pattern::Int => "int".to_owned(),
            Pattern::Bool => "bool".to_owned(),
            Pattern::Function => unreachable!("`normalise` rejects function values"),
            Pattern::Array(brand) => match self.store.element_types.get(&brand) {
                Some(&element) => self.format_pattern(element, Precedence::Element) + "[]",
                // No array has the brand.
                None => parenthesise("!any".to_owned(), Precedence::Complement, context),
            },
            Pattern::Named(id)
                if !self.store.named_patterns.contains(id)
                    && self.fits_budget(pattern, &mut { MAX_INLINE_NODES }) =>
            {
                self.format_definition(id, context)
            }
            Pattern::Named(id) => self.format_name(id),
        }
    }

    fn format_name(&mut self, id: PatternId) -> String {
        let name = self.symbols.patterns[id].name;
        let stem = if name.is_temporary() { "type" } else { self.symbols.text(name.stem) };
        let name = self.names.entry(id).or_insert_with(|| {
            if self.store.declared_patterns.contains(id) {
                return stem.to_owned();
            }
            let mut chars = stem.chars();
            let initial = chars.next().into_iter().flat_map(char::to_uppercase);
            self.namespace.allocate_name(&initial.chain(chars).collect::<String>())
        });
        name.clone()
    }

    fn format_definition(&mut self, id: PatternId, context: Precedence) -> String {
        let symbols = self.symbols;
        let (text, precedence) = match &symbols.patterns[id].body {
            CompoundPattern::Record(_, parts) if parts.is_empty() => return "{}".to_owned(),
            CompoundPattern::Record(shape, parts) => {
                let fields = symbols.fields(*shape).iter().zip(parts).map(|(&field, &part)| {
                    let ty = self.format_pattern(part, Precedence::Complement);
                    format!("{ty} {}", symbols.text(field))
                });
                return format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "));
            }
            CompoundPattern::Union(parts) | CompoundPattern::Intersection(parts)
                if parts.len() == 1 =>
            {
                return self.format_case(parts[0], context);
            }
            CompoundPattern::Union(parts) if parts.is_empty() => {
                ("!any".to_owned(), Precedence::Complement)
            }
            CompoundPattern::Intersection(parts) if parts.is_empty() => return "any".to_owned(),
            CompoundPattern::Union(parts) => (self.join_cases(parts, " | "), Precedence::Union),
            CompoundPattern::Intersection(parts) => {
                (self.join_cases(parts, " & "), Precedence::Intersection)
            }
            CompoundPattern::Not(part) => {
                let operand = self.format_pattern(*part, Precedence::Complement);
                (format!("!{operand}"), Precedence::Complement)
            }
        };
        parenthesise(text, precedence, context)
    }

    fn join_cases(&mut self, cases: &[Pattern], separator: &str) -> String {
        let cases = cases.iter().map(|&case| self.format_case(case, Precedence::Intersection));
        cases.collect::<Vec<_>>().join(separator)
    }

    /// Formats an operand of a union. An anonymous record is printed in full, whatever its size.
    fn format_case(&mut self, case: Pattern, context: Precedence) -> String {
        match case {
            Pattern::Named(id)
                if matches!(self.symbols.patterns[id].body, CompoundPattern::Record(..)) =>
            {
                self.format_definition(id, context)
            }
            _ => self.format_pattern(case, context),
        }
    }
}

fn parenthesise(text: String, precedence: Precedence, context: Precedence) -> String {
    if precedence < context { format!("({text})") } else { text }
}

fn format_plain_type(ty: Type) -> String {
    match ty.element() {
        Some(element) => format_plain_type(element) + "[]",
        None => ty.to_string(),
    }
}
