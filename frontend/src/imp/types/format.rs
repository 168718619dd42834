//! Pretty-prints types in source syntax, simplified and using declared type names where possible,
//! and prints example values for diagnostics.

use std::cmp::Reverse;

use imp_ir::{Symbol, Symbols};
use rustc_hash::FxHashMap;

use super::{Ty, TypeNode, TypeStore, ValueClass};

/// Maximum number of records and arrays printed for one type or value. The rest is elided as `...`.
const MAX_PRINTED_AGGREGATES: usize = 40;

struct FormattedType {
    text: String,
    /// Whether `text` needs parentheses when it is nested in another type.
    is_union: bool,
}

impl FormattedType {
    fn new_atomic(text: impl Into<String>) -> FormattedType {
        FormattedType { text: text.into(), is_union: false }
    }

    fn into_parenthesised(self) -> String {
        if self.is_union { format!("({})", self.text) } else { self.text }
    }
}

struct TypePrinter<'a> {
    types: &'a mut TypeStore,
    symbols: &'a Symbols,
    /// The types that are being printed, outermost first.
    enclosing_types: Vec<Ty>,
    /// The anonymous types found to be recursive, with their generated names.
    recursive_types: Vec<(Ty, String)>,
    /// The entries of the `where` clause.
    definitions: Vec<String>,
    remaining_aggregates: usize,
}

impl TypeStore {
    /// Formats `ty` in source syntax. An anonymous recursive type gets a generated name:
    /// `X where X = { (int | X) f }`.
    pub fn format_type(&mut self, ty: Ty, symbols: &Symbols) -> String {
        self.format_with_definitions(ty, symbols, |formatted| formatted.text)
    }

    /// Formats `ty` for use after `is` or before a variable name, where a union needs parentheses.
    pub fn format_type_parenthesised(&mut self, ty: Ty, symbols: &Symbols) -> String {
        self.format_with_definitions(ty, symbols, FormattedType::into_parenthesised)
    }

    fn format_with_definitions(
        &mut self,
        ty: Ty,
        symbols: &Symbols,
        to_text: fn(FormattedType) -> String,
    ) -> String {
        let mut printer = TypePrinter {
            types: self,
            symbols,
            enclosing_types: Vec::new(),
            recursive_types: Vec::new(),
            definitions: Vec::new(),
            remaining_aggregates: MAX_PRINTED_AGGREGATES,
        };
        let text = to_text(printer.format_union(ty));
        if printer.definitions.is_empty() {
            return text;
        }
        printer.definitions.sort();
        format!("{text} where {}", printer.definitions.join(", "))
    }

    /// Returns the declared types whose greatest class is `class`, in declaration order.
    fn find_declared_types(&mut self, class: ValueClass) -> Vec<(Symbol, Ty)> {
        if self.declared_by_class.is_none() {
            self.declared_by_class = Some(self.index_declared_types());
        }
        let index = self.declared_by_class.as_ref();
        index.and_then(|index| index.get(&class)).cloned().unwrap_or_default()
    }

    /// Indexes the declared types by their greatest class, which is the most selective key.
    fn index_declared_types(&mut self) -> FxHashMap<ValueClass, Vec<(Symbol, Ty)>> {
        let mut declared: Vec<_> = self.declared.iter().map(|(&name, &ty)| (name, ty)).collect();
        declared.sort_unstable_by_key(|&(_, ty)| ty);
        let mut index = FxHashMap::<_, Vec<_>>::default();
        for (name, ty) in declared {
            let cases = self.compute_cases(ty);
            // Aliases of scalars are skipped, so that `type Age = int` does not rename every `int`.
            if let Some(class) = cases.iter().filter_map(|&case| self.classify_case(case)).max()
                && (cases.len() > 1 || class >= ValueClass::Array)
            {
                index.entry(class).or_default().push((name, ty));
            }
        }
        index
    }

    /// Formats one value of the non-empty type `ty` in source syntax.
    pub fn format_example_value(&mut self, ty: Ty, symbols: &Symbols) -> String {
        let mut remaining_records = MAX_PRINTED_AGGREGATES;
        self.format_bounded_example(ty, symbols, &mut remaining_records)
    }

    fn format_bounded_example(
        &mut self,
        ty: Ty,
        symbols: &Symbols,
        remaining_records: &mut usize,
    ) -> String {
        for (scalar, literal) in [(Ty::NULL, "null"), (Ty::INT, "0"), (Ty::BOOL, "false")] {
            if self.is_subtype(scalar, ty) {
                return literal.to_owned();
            }
        }
        let case = self.find_inhabited_case(ty).unwrap_or(Ty::ANY);
        let Some(mut fields) = self.record_fields(case).filter(|_| *remaining_records > 0) else {
            let is_array = self.classify_case(case) == Some(ValueClass::Array);
            return if is_array { "[]" } else { "{...}" }.to_owned();
        };
        *remaining_records -= 1;
        fields.sort_by_key(|&(name, _)| symbols.text(name));
        let mut field_texts = Vec::new();
        for (name, ty) in fields {
            let value = self.format_bounded_example(ty, symbols, remaining_records);
            field_texts.push(format!("{}: {value}", symbols.text(name)));
        }
        format!("{{{}}}", field_texts.join(", "))
    }
}

impl TypePrinter<'_> {
    /// Formats `ty` as a union of named types and cases.
    fn format_union(&mut self, ty: Ty) -> FormattedType {
        let cases = self.types.compute_cases(ty);
        if cases.is_empty() {
            return FormattedType::new_atomic("!any");
        }
        if cases.iter().any(|&case| self.types.classify_case(case).is_none()) {
            return self.format_complement(ty);
        }
        let mut uncovered_cases = cases.to_vec();
        let mut members = self.cover_with_names(ty, &mut uncovered_cases);
        let is_expanded = !uncovered_cases.is_empty();
        self.enclosing_types.push(ty);
        for case in uncovered_cases {
            members.push((self.compute_sort_key(case), self.format_case(case)));
        }
        self.enclosing_types.pop();
        members.sort();
        let texts: Vec<_> = members.into_iter().map(|(_, text)| text).collect();
        let formatted = FormattedType { text: texts.join(" | "), is_union: texts.len() > 1 };
        match self.recursive_types.iter().find(|&&(recursive, _)| recursive == ty) {
            Some((_, name)) if is_expanded => {
                self.definitions.push(format!("{name} = {}", formatted.text));
                FormattedType::new_atomic(name)
            }
            _ => formatted,
        }
    }

    /// Returns the key that orders `case` in a union: `int`, `bool` and `null` come first.
    fn compute_sort_key(&self, case: Ty) -> ValueClass {
        self.types
            .classify_case(case)
            .map_or(ValueClass::Array, |class| class.min(ValueClass::Array))
    }

    /// Formats `ty`, which has a case of negative literals only, as `!T` or else as `any`.
    fn format_complement(&mut self, ty: Ty) -> FormattedType {
        let complement = self.types.complement(ty);
        let cases = self.types.compute_cases(complement);
        if cases.iter().all(|&case| self.types.classify_case(case).is_some()) && !cases.is_empty() {
            let operand = self.format_union(complement).into_parenthesised();
            return FormattedType::new_atomic(format!("!{operand}"));
        }
        FormattedType::new_atomic("any")
    }

    /// Greedily covers `cases`, the cases of `ty`, with declared or enclosing subtypes of `ty`.
    /// Removes the covered cases, and returns the names used, each with its sort key.
    fn cover_with_names(&mut self, ty: Ty, cases: &mut Vec<Ty>) -> Vec<(ValueClass, String)> {
        let mut classes: Vec<_> =
            cases.iter().filter_map(|&case| self.types.classify_case(case)).collect();
        classes.sort_unstable();
        classes.dedup();
        let declared = classes.iter().flat_map(|&class| self.types.find_declared_types(class));
        let mut candidates: Vec<_> = declared.map(|(name, ty)| (Some(name), ty)).collect();
        candidates.extend(self.recursive_types.iter().map(|&(recursive, _)| (None, recursive)));
        candidates.extend(self.enclosing_types.iter().map(|&enclosing| (None, enclosing)));
        candidates.retain(|&(_, candidate)| self.types.is_subtype(candidate, ty));
        // Prefer a type that is equivalent to `ty`, and then the type with the most cases.
        candidates.sort_by_cached_key(|&(_, candidate)| {
            (
                !self.types.is_subtype(ty, candidate),
                Reverse(self.types.compute_cases(candidate).len()),
            )
        });
        let mut names = Vec::new();
        let mut covered = Ty::BOTTOM;
        for (name, candidate) in candidates {
            let extended = self.types.union([covered, candidate]);
            let previous_count = cases.len();
            cases.retain(|&case| !self.types.is_subtype(case, extended));
            if cases.len() < previous_count {
                let text = match name {
                    Some(name) => self.symbols.text(name).to_owned(),
                    None => self.name_recursive_type(candidate),
                };
                names.push((ValueClass::Array, text));
                covered = extended;
            }
        }
        names
    }

    /// Returns the generated name of the recursive type `ty`, distinct from all declared names.
    fn name_recursive_type(&mut self, ty: Ty) -> String {
        if let Some((_, name)) = self.recursive_types.iter().find(|&&(other, _)| other == ty) {
            return name.clone();
        }
        let letters = ["X", "Y", "Z"].map(String::from).into_iter();
        let is_used = |name: &String| {
            self.recursive_types.iter().any(|(_, other)| other == name)
                || self.types.declared.keys().any(|&other| self.symbols.text(other) == name)
        };
        let name = letters.chain((1..).map(|n| format!("X{n}"))).find(|name| !is_used(name));
        let name = name.expect("the sequence of candidate names is infinite");
        self.recursive_types.push((ty, name.clone()));
        name
    }

    fn format_case(&mut self, case: Ty) -> String {
        match *self.types.node(case) {
            TypeNode::Int => return "int".to_owned(),
            TypeNode::Bool => return "bool".to_owned(),
            TypeNode::Null => return "null".to_owned(),
            _ if self.remaining_aggregates == 0 => return "...".to_owned(),
            _ => self.remaining_aggregates -= 1,
        }
        if let Some(element) = self.types.element_type(case) {
            let element = self.format_union(element).into_parenthesised();
            let is_complement = element.starts_with('!');
            return if is_complement { format!("({element})[]") } else { format!("{element}[]") };
        }
        let mut fields = self.types.record_fields(case).unwrap_or_default();
        if fields.is_empty() {
            return "{}".to_owned();
        }
        fields.sort_by_key(|&(name, _)| self.symbols.text(name));
        let mut field_texts = Vec::new();
        for (name, ty) in fields {
            let field_type = self.format_union(ty).into_parenthesised();
            field_texts.push(format!("{field_type} {}", self.symbols.text(name)));
        }
        format!("{{ {} }}", field_texts.join(", "))
    }
}
