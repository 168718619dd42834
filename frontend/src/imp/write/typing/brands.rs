//! Brands, which identify the element type of a tagged array. A type test of the written program
//! must distinguish the same arrays as the test of a brand.

use std::collections::BTreeSet;

use cranelift_entity::EntitySet;
use imp_ir::{Diagnostic, Module, Op, Pattern, Span, Symbol, Symbols, Type};
use rustc_hash::FxHashMap;

use super::inference::Inference;
use crate::imp::write::normalise::diagnose_inexpressible;
use crate::imp::write::tree::find_leaf_type;

pub(super) fn find_tested_brands(module: &Module) -> BTreeSet<Symbol> {
    let mut worklist = Vec::new();
    for func in module.funcs.values() {
        for inst in func.insts() {
            if let Op::Is(pattern) = func[inst].op {
                worklist.push(pattern);
            }
        }
    }
    let (mut brands, mut visited) = (BTreeSet::new(), EntitySet::new());
    while let Some(pattern) = worklist.pop() {
        match pattern {
            Pattern::Array(brand) => _ = brands.insert(brand),
            Pattern::Named(id) if visited.insert(id) => {
                worklist.extend(module.symbols.patterns[id].body.parts());
            }
            _ => {}
        }
    }
    brands
}

/// Ensures that arrays with different brands have different types, if a test can distinguish them.
/// The element type of each then also contains a record that no other does.
pub(super) fn separate_brands(
    inference: &mut Inference,
    tested_brands: &BTreeSet<Symbol>,
    is_library: bool,
    symbols: &mut Symbols,
) -> Result<(), Diagnostic> {
    for &brand in tested_brands {
        match parse_plain_brand(symbols.text(brand)) {
            Some(ty) => {
                inference.brands.entry(brand).or_insert((ty, inference.classes.create_class()));
            }
            None if is_library => {
                let cause = format!(
                    "the library tests for an array of `{}`, and only its callers determine that type",
                    symbols.text(brand)
                );
                return Err(diagnose_inexpressible(Span::NONE, cause));
            }
            None => {}
        }
    }
    if tested_brands.is_empty() || inference.brands.len() < 2 {
        return Ok(());
    }
    let mut brand_of_type = FxHashMap::default();
    for (index, (&brand, &(ty, class))) in inference.brands.iter().enumerate() {
        let classes = &mut inference.classes;
        let is_exact = find_leaf_type(ty) != Type::Any || classes.get_data(class).is_open;
        let key = (ty, (!is_exact).then(|| classes.find_leader(class)));
        if let Some(other) = brand_of_type.insert(key, brand)
            && (tested_brands.contains(&brand) || tested_brands.contains(&other))
        {
            let [first, second] = [other, brand].map(|brand| symbols.text(brand));
            let cause = format!(
                "a type test distinguishes arrays of `{first}` from arrays of `{second}`, and the \
                 two have the same inferred type"
            );
            return Err(diagnose_inexpressible(Span::NONE, cause));
        }
        if !is_exact {
            let field = symbols.intern(&format!("brand{index}"));
            let (shape, _) = symbols.intern_shape(vec![(field, ())]).expect("there is one field");
            classes.get_data(class).shapes.insert(shape);
        }
    }
    Ok(())
}

/// Returns the type of the arrays that lowering gives the brand `text`, if it has no tagged values.
fn parse_plain_brand(text: &str) -> Option<Type> {
    let leaf_text = text.trim_end_matches("[]");
    let leaf = [Type::Int, Type::Bool].into_iter().find(|ty| ty.to_string() == leaf_text)?;
    (0..=text.matches("[]").count()).try_fold(leaf, |ty, _| ty.array())
}
