//! Type checks and their error messages. A message states which value could reach the use, and
//! which type test would exclude it.

use imp_ir::{Diagnostic, Type, find_closest_name};

use super::Lowerer;
use super::plan::TypingPhase;
use super::variable::Storage;
use crate::imp::MAX_ERRORS;
use crate::imp::ast::{Expr, ExprKind, FieldExpr};
use crate::imp::types::{Ty, ValueClass};

/// Maximum length, in bytes, of an expression that is quoted in a help message.
const MAX_QUOTED_BYTES: usize = 60;

impl Lowerer<'_> {
    pub(super) fn format_type(&mut self, ty: Ty) -> String {
        self.types.format_type(ty, &self.module.symbols)
    }

    /// Whether `found` is a subtype of `expected`. Always true during `Infer`, when types contain
    /// type variables.
    #[inline]
    pub(super) fn conforms(&mut self, found: Ty, expected: Ty) -> bool {
        found == expected
            || self.plan.phase == TypingPhase::Infer
            || self.types.is_subtype(found, expected)
    }

    /// Records that there is a type error, which forces the `Check` phase. Returns whether the
    /// caller should report it now.
    pub(super) fn flag_type_error(&mut self) -> bool {
        self.plan.needs_inference = true;
        self.plan.phase == TypingPhase::Check
            && self.type_errors.len() < MAX_ERRORS
            && !self.has_invalid_annotation
    }

    /// Checks that `found`, the type of `expr`, conforms to `expected`. `explain` may extend the
    /// error, and returns the help to use if no type test would fix it.
    #[inline]
    pub(super) fn require_type(
        &mut self,
        found: Ty,
        expected: Ty,
        expr: &Expr,
        explain: impl FnOnce(&mut Self, Diagnostic) -> (Diagnostic, String),
    ) {
        if !self.conforms(found, expected) && self.flag_type_error() {
            let description = format!("`{}`", self.format_type(expected));
            let error = self.diagnose_type_mismatch(expr, &description, found, expected);
            let (error, help) = explain(self, error);
            self.report_mismatch(error.with_help(help), expr, found, expected);
        }
    }

    #[cold]
    pub(super) fn require_int(&mut self, found: Ty, expr: &Expr) {
        self.require_type(found, Ty::INT, expr, |this, error| {
            let help = match this.types.find_unique_element_type(found) {
                _ if found == Ty::BOOL => {
                    "a boolean does not convert to an integer; write `if b then x := 1 else x := 0`"
                }
                Some(_) => "index the array, as in `a[i]`",
                None if found == Ty::NULL => "assign it an integer first",
                None => "select a field, as in `r.f`",
            };
            (error, help.to_owned())
        });
    }

    /// Returns the error for `expr`, whose type `found` is not a subtype of `allowed`.
    /// `description` names `allowed` in the message.
    pub(super) fn diagnose_type_mismatch(
        &mut self,
        expr: &Expr,
        description: &str,
        found: Ty,
        allowed: Ty,
    ) -> Diagnostic {
        if !self.types.is_overlapping(found, allowed) {
            return Diagnostic::new(
                expr.span,
                format!("expected {description}, found `{}`", self.format_type(found)),
            );
        }
        let offending = self.types.difference(found, allowed);
        let ty = self.format_type(offending);
        let value = self.types.format_example_value(offending, &self.module.symbols);
        let example =
            if value.contains(':') { format!(", such as `{value}`") } else { String::new() };
        Diagnostic::new(
            expr.span,
            format!("expected {description}, but this may be `{ty}`{example}"),
        )
    }

    /// Reports the type error `error` about `expr`. If `found` overlaps `allowed`, the help
    /// suggests a type test.
    pub(super) fn report_mismatch(
        &mut self,
        mut error: Diagnostic,
        expr: &Expr,
        found: Ty,
        allowed: Ty,
    ) {
        let offending = self.types.difference(found, allowed);
        let valid = self.types.narrow(found, allowed);
        if valid != Ty::BOTTOM {
            error.help = Some(self.suggest_type_test(expr, valid, offending));
        }
        if self.type_errors.iter().all(|other| other.span != error.span) {
            self.attach_origin(expr, offending, &mut error);
            self.type_errors.push(error);
        }
        // Narrow the variable, so that later uses do not repeat the error.
        let (root, fields) = expr.split_field_path();
        if let ExprKind::Variable(name) = root.kind
            && let Some(id) = self.lookup_variable(name.symbol)
        {
            let accepted = self.build_path_type(&fields, allowed);
            self.narrow_variable(id, self.flow_type(id), accepted);
        }
    }

    fn suggest_type_test(&mut self, expr: &Expr, valid: Ty, offending: Ty) -> String {
        let symbols = &self.module.symbols;
        let [valid_text, offending_text] =
            [valid, offending].map(|ty| self.types.format_type_parenthesised(ty, symbols));
        // A type with a `where` cannot be written in a program.
        let sort_key = |text: &str| (text.contains(" where "), text.len());
        let negation = format!("!{offending_text}");
        let test = if offending_text == "null" {
            "!= null".to_owned()
        } else if !offending_text.starts_with('!') && sort_key(&negation) < sort_key(&valid_text) {
            format!("is {negation}")
        } else {
            format!("is {valid_text}")
        };
        let text = &self.source[expr.span.range()];
        match expr.split_field_path().0.kind {
            ExprKind::Variable(_) if text.len() <= MAX_QUOTED_BYTES => {
                format!("test it first: `if {text} {test}`")
            }
            ExprKind::Element(element)
                if text.len() <= MAX_QUOTED_BYTES && self.build_access_path(element).is_some() =>
            {
                format!("test it first, with no call or store in between: `if {text} {test}`")
            }
            _ => format!("assign it to a variable, and test that: `if v {test}`"),
        }
    }

    /// Returns the union of the cases of `ty` that satisfy `is_valid`, if another case does not and
    /// the error should be reported now.
    fn find_valid_cases(&mut self, ty: Ty, is_valid: impl Fn(&Self, Ty) -> bool) -> Option<Ty> {
        if self.plan.phase == TypingPhase::Infer {
            return None;
        }
        let mut cases = self.types.compute_cases(ty);
        let case_count = cases.len();
        cases.retain(|case| is_valid(self, *case));
        if cases.len() < case_count && self.flag_type_error() {
            Some(self.types.union(cases))
        } else {
            None
        }
    }

    /// Checks that `found`, the type of the base of `field`, is a record type and, if `is_read`,
    /// that it has the field.
    pub(super) fn require_record(&mut self, found: Ty, field: &FieldExpr, is_read: bool) {
        let symbol = field.name.symbol;
        let is_valid = |this: &Self, case| {
            if is_read {
                this.types.field_type(case, symbol).is_some()
            } else {
                matches!(this.types.classify_case(case), Some(ValueClass::Record(_)))
            }
        };
        let Some(allowed) = self.find_valid_cases(found, is_valid) else { return };
        let cases = self.types.compute_cases(found);
        let field_names = cases.iter().filter_map(|&case| self.types.record_fields(case)).flatten();
        let name = self.symbol_text(symbol);
        let help =
            match find_closest_name(name, field_names.map(|(other, _)| self.symbol_text(other))) {
                Some(other) => format!("did you mean `{other}`?"),
                None if found == Ty::ANY => {
                    format!("test it first, with a type such as `is {{ int {name} }}`")
                }
                None if found == Ty::INT => format!(
                    "create a record with `{{ {name}: ... }}`; \
                 a parameter or result with no type is `int`"
                ),
                None if cases.iter().any(|&case| self.types.record_fields(case).is_some()) => {
                    format!("add the field first, by assigning to `.{name}`")
                }
                None => format!("create a record with `{{ {name}: ... }}`"),
            };
        let description =
            if is_read { format!("a record with a field `{name}`") } else { "a record".to_owned() };
        let error = self
            .diagnose_type_mismatch(&field.record, &description, found, allowed)
            .with_help(help);
        self.report_mismatch(error, &field.record, found, allowed);
    }

    /// Checks that `found`, the type of `expr`, has only arrays of one IR type, and returns that
    /// type.
    pub(super) fn require_arrays(&mut self, found: Ty, expr: &Expr) -> Type {
        let cases = if self.types.is_open(found) {
            Default::default()
        } else {
            self.types.compute_cases(found)
        };
        let mut representations = Vec::new();
        for &case in cases.iter() {
            if let Some(element) = self.types.element_type(case) {
                representations.push((case, self.types.compute_array_ir_type(element)));
            }
        }
        let representation = match representations.first() {
            Some(&(_, first)) => first,
            None => self.types.compute_array_ir_type(Ty::INT),
        };
        if let Some(allowed) = self
            .find_valid_cases(found, |_, case| representations.contains(&(case, representation)))
        {
            let description = if representations.len() < cases.len() {
                "an array"
            } else {
                "a single array type"
            };
            let error = self
                .diagnose_type_mismatch(expr, description, found, allowed)
                .with_help(self.suggest_array_creation(expr));
            self.report_mismatch(error, expr, found, allowed);
        }
        representation
    }

    fn suggest_array_creation(&self, expr: &Expr) -> String {
        let ExprKind::Variable(name) = expr.kind else {
            return "create an array with `array(n)` or `[1, 2, 3]`".to_owned();
        };
        let is_global = self
            .lookup_variable(name.symbol)
            .is_some_and(|id| matches!(self.variables[id].storage, Storage::Global(_)));
        let global = if is_global { "global " } else { "" };
        let name = self.symbol_text(name.symbol);
        format!("assign it `array(n)` or `[1, 2, 3]` first, or declare `{global}int[] {name}`")
    }
}
