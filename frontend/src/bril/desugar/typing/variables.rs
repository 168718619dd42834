//! Represents a source variable by one statically typed variant for each type that it is assigned.
//!
//! If a use may see several types, the variable also has a tag: an `int` that each assignment sets
//! to the number of its type. A variable that is `undef`, or that an unchecked copy left
//! unassigned, has `undef` in every variant.

use imp_ir::{Name, Type, VarData};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::boxes::erase_type;
use super::inference::InferredTypes;
use crate::bril::ast::{Body, Function, ItemKind};
use crate::bril::desugar::emitter::Emitter;
use crate::bril::types::{SCALARS, format_type};

#[derive(Default)]
struct Variable {
    /// The first variant has the name of the variable.
    variants: SmallVec<[(Type, Name); 2]>,
    tag: Option<Name>,
}

pub(super) struct Variables {
    variables: IndexMap<Name, Variable, FxBuildHasher>,
    /// The tag of each type. Those of the scalars are the same in every function.
    type_tags: FxHashMap<Type, i64>,
}

impl Variables {
    /// The tag of a variable that has no value.
    pub const NO_TYPE_TAG: i64 = -1;

    /// Creates the variants that `body` assigns, and the tags that its uses need.
    pub fn new(
        function: &Function,
        body: &Body,
        inferred: &InferredTypes,
        emitter: &mut Emitter,
    ) -> Variables {
        let type_tags = SCALARS.iter().map(|&(_, ty)| ty).zip(0..).collect();
        let mut variables = Variables { variables: IndexMap::default(), type_tags };
        for param in &function.params {
            for ty in inferred.expand_declared_type(param.ty).types {
                variables.get_variant(param.name, ty, emitter);
            }
        }
        for (index, item) in body.items.iter().enumerate() {
            let Some(dest) = item.dest else { continue };
            let types = &inferred.get_result(index).types;
            for &ty in types {
                variables.get_variant(dest.name, ty, emitter);
            }
            if types.is_empty() && dest.ty != Type::Any {
                variables.get_variant(dest.name, dest.ty, emitter);
            }
        }
        for item in &body.items {
            if let (ItemKind::Compute(_), Some(dest)) = (item.kind, item.dest) {
                // An `undef` needs a variant to assign.
                variables.get_first_variant(dest.name, emitter);
            }
            for (index, &name) in body.args(item).iter().enumerate() {
                if inferred.get_arg(item, index).types.len() > 1 {
                    let tag = &mut variables.variables.entry(name).or_default().tag;
                    tag.get_or_insert_with(|| emitter.derive_name(name, "tag"));
                }
            }
        }
        variables
    }

    /// Returns the variant of `name` for values of type `ty`, and declares it if it is new.
    pub fn get_variant(&mut self, name: Name, ty: Type, emitter: &mut Emitter) -> VarData {
        let variants = &mut self.variables.entry(name).or_default().variants;
        let existing = variants.iter().find(|&&(variant_type, _)| variant_type == ty);
        if let Some(&(_, name)) = existing {
            return VarData { name, ty: erase_type(ty) };
        }
        let mut variant = VarData { name, ty: erase_type(ty) };
        if !variants.is_empty() {
            let suffix = format_type(ty).replace('<', "_").replace('>', "");
            variant.name = emitter.derive_name(name, &suffix);
        }
        variants.push((ty, variant.name));
        emitter.body.declared_vars.push(variant);
        variant
    }

    /// Returns the type and the variable of the first variant of `name`, creating one if necessary.
    pub fn get_first_variant(&mut self, name: Name, emitter: &mut Emitter) -> (Type, VarData) {
        let first = self.variables.get(&name).and_then(|variable| variable.variants.first());
        let ty = first.map_or(Type::I64, |&(ty, _)| ty);
        (ty, self.get_variant(name, ty, emitter))
    }

    /// Returns all the variants of `name`. There is at least one.
    pub fn list_variants(&mut self, name: Name, emitter: &mut Emitter) -> Vec<VarData> {
        self.get_first_variant(name, emitter);
        let variants = self.variables[&name].variants.iter();
        variants.map(|&(ty, name)| VarData { name, ty: erase_type(ty) }).collect()
    }

    pub fn get_tag(&self, name: Name) -> Option<Name> {
        self.variables.get(&name)?.tag
    }

    pub fn get_type_tag(&mut self, ty: Type) -> i64 {
        let next_tag = self.type_tags.len() as i64;
        *self.type_tags.entry(ty).or_insert(next_tag)
    }
}
