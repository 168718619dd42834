//! Translates type expressions and `type` declarations to interned types.

use cranelift_entity::EntityRef;
use imp_ir::{Diagnostic, Symbols, find_closest_name, strongly_connected_components};
use rustc_hash::FxHashMap;

use super::{NameId, Ty, TypeNode, TypeStore};
use crate::imp::ast::{Ident, TypeDefinition, TypeExpr};

impl TypeStore {
    /// Defines the named types of `declarations`, which may be mutually recursive. Returns the
    /// errors.
    pub fn declare_types(
        &mut self,
        declarations: &[TypeDefinition],
        symbols: &Symbols,
    ) -> Vec<Diagnostic> {
        let mut errors = self.declare_names(declarations, symbols);
        let mut bodies = Vec::new();
        // The unguarded references: those that are not under a record or array constructor.
        let mut edges = Vec::new();
        for (index, declaration) in declarations.iter().enumerate() {
            let body = self.resolve_type_expr(declaration.body, symbols).unwrap_or_else(|error| {
                errors.push(error);
                Ty::BOTTOM
            });
            self.map_atoms(body, &mut |types, atom| {
                if let TypeNode::Name(other) = *types.node(atom) {
                    edges.push((NameId::new(index), other));
                }
                atom
            });
            bodies.push(body);
        }
        edges.sort_unstable();
        // A cycle of unguarded references is not contractive. Other names are defined in dependency
        // order, so one unfolding removes all unguarded names from a body.
        for component in strongly_connected_components(declarations.len(), &edges) {
            let id = *component.iter().min().expect("a component is non-empty");
            if component.len() > 1 || edges.binary_search(&(id, id)).is_ok() {
                errors.push(diagnose_unguarded_recursion(declarations[id.index()].name, symbols));
            } else {
                self.definitions[id] = self.unfold(bodies[id.index()]);
            }
        }
        errors
    }

    /// Creates a named type for each of `declarations`, and returns the errors for duplicate names.
    fn declare_names(
        &mut self,
        declarations: &[TypeDefinition],
        symbols: &Symbols,
    ) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        let mut first_spans = FxHashMap::default();
        for TypeDefinition { name, .. } in declarations {
            let (_, ty) = self.create_named_type();
            self.declared.entry(name.symbol).or_insert(ty);
            let first_span = *first_spans.entry(name.symbol).or_insert(name.span);
            if first_span != name.span {
                let message = format!("the type `{}` is defined twice", symbols.text(name.symbol));
                let error = Diagnostic::new(name.span, message).with_help("rename one of them");
                errors.push(error.with_related(first_span, "first defined here"));
            }
        }
        errors
    }

    /// Returns the type that `expr` denotes, or an error if it contains an undefined name.
    pub fn resolve_type_expr(
        &mut self,
        expr: &TypeExpr,
        symbols: &Symbols,
    ) -> Result<Ty, Diagnostic> {
        let mut resolve_all = |operands: &[TypeExpr]| -> Result<Vec<Ty>, Diagnostic> {
            operands.iter().map(|operand| self.resolve_type_expr(operand, symbols)).collect()
        };
        Ok(match *expr {
            TypeExpr::Int => Ty::INT,
            TypeExpr::Bool => Ty::BOOL,
            TypeExpr::Null => Ty::NULL,
            TypeExpr::Any => Ty::ANY,
            TypeExpr::Name(name) => *self
                .declared
                .get(&name.symbol)
                .ok_or_else(|| self.diagnose_undefined_type(name, symbols))?,
            TypeExpr::Array(element) => {
                let element = self.resolve_type_expr(element, symbols)?;
                self.make_array(element)
            }
            TypeExpr::Not(operand) => {
                let operand = self.resolve_type_expr(operand, symbols)?;
                self.complement(operand)
            }
            TypeExpr::Record(names, types) => {
                let fields =
                    names.iter().map(|name| name.symbol).zip(resolve_all(types)?).collect();
                self.make_record(fields)
            }
            TypeExpr::Union(operands) => {
                let operands = resolve_all(operands)?;
                self.union(operands)
            }
            TypeExpr::Intersection(operands) => {
                resolve_all(operands)?.into_iter().fold(Ty::ANY, |a, b| self.intersection(a, b))
            }
        })
    }

    fn diagnose_undefined_type(&self, name: Ident, symbols: &Symbols) -> Diagnostic {
        let text = symbols.text(name.symbol);
        let declared = self.declared.keys().map(|&symbol| symbols.text(symbol));
        let help = match find_closest_name(text, declared.chain(["int", "bool", "null", "any"])) {
            Some(closest) => format!("did you mean `{closest}`?"),
            None => format!(
                "the types are `int`, `bool`, `null`, `any`, arrays, records, and names \
                 declared with `type {text} = ...`"
            ),
        };
        Diagnostic::new(name.span, format!("undefined type `{text}`")).with_help(help)
    }
}

fn diagnose_unguarded_recursion(name: Ident, symbols: &Symbols) -> Diagnostic {
    let text = symbols.text(name.symbol);
    Diagnostic::new(name.span, format!("the type `{text}` is defined in terms of itself"))
        .with_help(format!(
            "recursion must be guarded by a record or an array, as in `null | {{ {text} next }}`"
        ))
}
