//! The typing rules for operations on values, and the mapping from types to IR types.
//!
//! On closed types, each rule returns its exact result, simplified. On an open type, it returns a
//! fresh type variable and records the constraint that defines it. The same code therefore performs
//! both type checking and constraint generation.

use imp_ir::{Symbol, Type};

use super::cases::CaseSet;
use super::{Ty, TypeList, TypeNode, TypeOp, TypeStore};

impl TypeStore {
    /// Returns the non-empty cases of `ty`, reduced but not necessarily minimal.
    pub fn compute_cases(&mut self, ty: Ty) -> TypeList {
        let simplified = self.simplify(ty);
        self.clauses(simplified)
    }

    /// Returns a type equivalent to `ty` that is a reduced union of non-empty cases.
    pub fn simplify(&mut self, ty: Ty) -> Ty {
        if let Some(cached) = self.info[ty].simplified {
            return cached;
        }
        let mut set = CaseSet::default();
        for &case in self.split_into_cases(ty).iter() {
            if !self.is_empty(case) {
                // A non-empty clause of array literals is equivalent to its positive literal.
                let case = match self.element_type(case) {
                    Some(element) => self.intern_node(TypeNode::Array(element)),
                    None => case,
                };
                self.insert_case(&mut set, case);
            }
        }
        let simplified = self.union(set.to_list());
        self.info[simplified].simplified = Some(simplified);
        *self.info[ty].simplified.insert(simplified)
    }

    /// Returns the result type of `op` on an operand of type `ty`.
    pub fn apply_op(&mut self, op: TypeOp, ty: Ty) -> Ty {
        if self.is_open(ty) || matches!(op, TypeOp::SetField(_, value) if self.is_open(value)) {
            return self.create_variable(op, ty);
        }
        let results: TypeList =
            self.compute_cases(ty).iter().map(|&case| self.apply_to_case(op, case)).collect();
        let result = self.union(results);
        self.simplify(result)
    }

    /// Returns the result type of `op` on `case`, or the bottom type if it does not apply.
    pub(super) fn apply_to_case(&mut self, op: TypeOp, case: Ty) -> Ty {
        let result = match op {
            TypeOp::Identity => Some(case),
            TypeOp::GetField(field) => self.field_type(case, field),
            TypeOp::GetElement => self.element_type(case),
            TypeOp::SetField(field, value) => self.record_fields(case).map(|mut fields| {
                fields.retain(|&(name, _)| name != field);
                fields.push((field, value));
                self.intern_record(fields)
            }),
        };
        result.unwrap_or(Ty::BOTTOM)
    }

    /// Returns the type of `field`, if `case` is a record type that has it.
    pub fn field_type(&self, case: Ty, field: Symbol) -> Option<Ty> {
        let TypeNode::Record(shape, types) = self.node(case) else { return None };
        Some(types[self.field_names(*shape).binary_search(&field).ok()?])
    }

    /// Returns the least upper bound of `a` and `b`: the type at a control-flow merge.
    pub fn join(&mut self, a: Ty, b: Ty) -> Ty {
        let are_closed = !self.is_open(a) && !self.is_open(b);
        if a == b || b == Ty::BOTTOM || (are_closed && self.is_subtype(b, a)) {
            return a;
        }
        if a == Ty::BOTTOM || (are_closed && self.is_subtype(a, b)) {
            return b;
        }
        let union = self.union([a, b]);
        self.apply_op(TypeOp::Identity, union)
    }

    /// Returns `ty` narrowed by a successful type test against `test`, which must be closed.
    pub fn narrow(&mut self, ty: Ty, test: Ty) -> Ty {
        if !self.is_open(ty) && self.is_subtype(ty, test) {
            return ty;
        }
        let intersection = self.intersection(ty, test);
        self.apply_op(TypeOp::Identity, intersection)
    }

    /// Returns a type that accepts the same values of `subject` as `test`, with field types widened
    /// to `any` where possible. A run-time test that distinguishes a leaf from an inner node then
    /// does not traverse the tree.
    pub fn minimise_type_test(&mut self, subject: Ty, test: Ty) -> Ty {
        let mut cases = self.compute_cases(test);
        let rejected = self.difference(subject, test);
        cases.retain(|case| self.is_overlapping(*case, subject));
        for case in &mut cases {
            let TypeNode::Record(shape, ref fields) = *self.node(*case) else { continue };
            let mut fields = TypeList::from_slice(fields);
            for index in 0..fields.len() {
                let field = std::mem::replace(&mut fields[index], Ty::ANY);
                let widened = self.intern_product(shape, &fields);
                if self.is_overlapping(widened, rejected) {
                    fields[index] = field;
                }
            }
            *case = self.intern_product(shape, &fields);
        }
        self.union(cases)
    }

    /// Returns the record type with `fields`, whose names must be distinct.
    pub fn make_record(&mut self, fields: Vec<(Symbol, Ty)>) -> Ty {
        let record = self.intern_record(fields);
        self.flatten_open_type(record)
    }

    /// Returns the type of arrays of `element`.
    pub fn make_array(&mut self, element: Ty) -> Ty {
        let array = self.intern_node(TypeNode::Array(element));
        self.flatten_open_type(array)
    }

    /// Binds an open `ty` to a fresh type variable, so that constraints have nesting depth one.
    fn flatten_open_type(&mut self, ty: Ty) -> Ty {
        if self.is_open(ty) { self.create_variable(TypeOp::Identity, ty) } else { ty }
    }

    /// Returns the element type, if `ty` is a single array type.
    pub fn find_unique_element_type(&mut self, ty: Ty) -> Option<Ty> {
        let simplified = if self.is_open(ty) { ty } else { self.simplify(ty) };
        match *self.node(simplified) {
            TypeNode::Array(element) => Some(element),
            _ => None,
        }
    }

    /// Returns the IR type that represents `ty`: untagged for `int`, `bool` or a single array type,
    /// and otherwise the tagged type `any`.
    #[inline]
    pub fn compute_ir_type(&mut self, ty: Ty) -> Type {
        match ty {
            Ty::INT => Type::Int,
            Ty::BOOL => Type::Bool,
            _ if self.is_open(ty) => Type::Any,
            _ => self.compute_nested_ir_type(ty),
        }
    }

    /// Returns the IR type of the closed type `ty`. Arrays that exceed the IR's nesting limit, such
    /// as `type T = T[]`, are tagged.
    fn compute_nested_ir_type(&mut self, mut ty: Ty) -> Type {
        // The IR type at the current array depth, for each possible innermost element type.
        let mut of_any = Type::Any;
        let mut of_int = Type::Int;
        let mut of_bool = Type::Bool;
        while let Some(element) = self.find_unique_element_type(ty) {
            let nested = [of_any, of_int, of_bool].map(Type::array);
            let [Some(any), Some(int), Some(bool)] = nested else { return Type::Any };
            [of_any, of_int, of_bool] = [any, int, bool];
            ty = element;
        }
        match self.simplify(ty) {
            Ty::INT => of_int,
            Ty::BOOL => of_bool,
            _ => of_any,
        }
    }

    /// Returns the untagged IR type of an array of `element`.
    pub fn compute_array_ir_type(&mut self, element: Ty) -> Type {
        let of_any = Type::Any.array().expect("`any` is a valid element type");
        self.compute_ir_type(element).array().unwrap_or(of_any)
    }
}
