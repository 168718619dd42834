//! Allocations, pointer aliases, and loads and stores that may or may not alias.

use super::BrilGenerator;
use super::scope::{Binding, Invariant};
use super::syntax::{INT_POINTER, Ty, Var};
use crate::generate::random::RngExt;

impl Invariant {
    /// The number of initialised elements at and after a pointer with this invariant.
    fn accessible_length(self) -> i64 {
        if let Invariant::InBounds { index, length } = self { length - index } else { 1 }
    }
}

impl BrilGenerator {
    /// Returns a pointer of type `ty` to at least `min_length` initialised elements. Allocates if
    /// none is in scope, and returns `None` if that is not allowed at the insertion point.
    pub(super) fn choose_pointer(&mut self, ty: Ty, min_length: i64) -> Option<Var> {
        let existing = self.choose_var(|binding| {
            binding.var.ty == ty && binding.invariant.accessible_length() >= min_length
        });
        existing.or_else(|| self.emit_allocation(ty))
    }

    /// Returns the number of initialised elements at and after `pointer`.
    pub(super) fn get_accessible_length(&self, pointer: Var) -> i64 {
        self.get_invariant(pointer).map_or(1, Invariant::accessible_length)
    }

    fn choose_any_pointer(&mut self) -> Option<Var> {
        let existing = self.choose_var(|binding| binding.var.ty.is_pointer());
        existing.or_else(|| self.emit_allocation(INT_POINTER))
    }

    /// Emits the allocations at the start of a function. Their sizes are often equal, so a pass
    /// that treats `alloc` as pure merges them.
    pub(super) fn emit_initial_allocations(&mut self) {
        self.emit_allocation(INT_POINTER);
        for _ in 0..self.rng.usize(..=2) {
            let element_type = match self.rng.u8(..5) {
                0 => self.choose_scalar_type(),
                1 => INT_POINTER,
                _ => Ty::Int,
            };
            self.emit_allocation(element_type.to_pointer());
        }
    }

    /// Allocates and initialises an array, and returns its base pointer, of type `ty`. Returns
    /// `None` if the function may not keep an allocation, or if the insertion point does not
    /// dominate all later returns, which must free it.
    fn emit_allocation(&mut self, ty: Ty) -> Option<Var> {
        if self.function.nesting_depth > 0 || self.function.allocations.is_none() {
            return None;
        }
        let length = self.rng.choose_from(&[2, 2, 2, 3]);
        let size = self.emit_int(length);
        let first_value = self.choose_stored_value(ty)?;
        let invariant = Invariant::InBounds { index: 0, length };
        let base = self.define_var(invariant, ty, format_args!("alloc {size}"));
        self.function.allocations.as_mut()?.push(base);
        self.emit_inst(format_args!("store {base} {first_value}"));
        for index in 1..length {
            let offset = self.emit_int(index);
            let invariant = Invariant::InBounds { index, length };
            let address = self.define_var(invariant, ty, format_args!("ptradd {base} {offset}"));
            let value = match first_value.ty {
                Ty::Ptr(_) => first_value,
                scalar_type => self.choose_operand(scalar_type),
            };
            self.emit_inst(format_args!("store {address} {value}"));
        }
        Some(base)
    }

    /// Frees the function's allocations, often printing one element of each first.
    pub(super) fn free_allocations(&mut self) {
        for base in self.function.allocations.clone().unwrap_or_default() {
            if self.rng.flip_coin(60) && base.ty != INT_POINTER.to_pointer() {
                let address = self.emit_in_bounds_ptradd(base);
                let value = self.emit_load(address);
                self.emit_print(&[value]);
            }
            self.emit_inst(format_args!("free {base}"));
        }
    }

    /// Returns a value to store through a pointer of `pointer_type`.
    fn choose_stored_value(&mut self, pointer_type: Ty) -> Option<Var> {
        match pointer_type.pointee()? {
            pointee @ Ty::Ptr(_) => self.choose_pointer(pointee, 1),
            pointee => Some(self.choose_operand(pointee)),
        }
    }

    pub(super) fn emit_load(&mut self, pointer: Var) -> Var {
        let ty = pointer.ty.pointee().expect("`pointer` has a pointer type");
        self.define_or_overwrite(ty, format_args!("load {pointer}"))
    }

    pub(super) fn emit_store(&mut self, pointer: Var) {
        if let Some(value) = self.choose_stored_value(pointer.ty) {
            self.emit_inst(format_args!("store {pointer} {value}"));
        }
    }

    /// Stores through `pointer` with a probability of `store_percent` in 100. Otherwise loads into
    /// a new variable, so that the value stays available to redundant-load elimination.
    pub(super) fn emit_store_or_load(&mut self, pointer: Var, store_percent: u8) {
        if self.rng.flip_coin(store_percent) {
            self.emit_store(pointer);
        } else {
            let ty = pointer.ty.pointee().expect("`pointer` has a pointer type");
            self.define_mutable(ty, format_args!("load {pointer}"));
        }
    }

    /// Emits a store or a load through `pointer`, with equal probability.
    fn emit_access(&mut self, pointer: Var) {
        if self.rng.bool() {
            self.emit_store(pointer);
        } else {
            self.emit_load(pointer);
        }
    }

    pub(super) fn emit_random_access(&mut self) {
        match self.choose_any_pointer() {
            Some(pointer) => self.emit_access(pointer),
            None => self.emit_temporary_allocations(),
        }
    }

    /// Emits two accesses through one pointer, separated by code that may read or write the same
    /// location.
    pub(super) fn emit_interfering_accesses(&mut self) {
        let Some(pointer) = self.choose_any_pointer() else {
            return self.emit_temporary_allocations();
        };
        self.emit_store_or_load(pointer, 40);
        match self.rng.u8(..10) {
            0..2 => self.emit_random_call_with(Some(pointer)),
            2 => self.emit_random_if(|this| this.emit_store_or_load(pointer, 40)),
            3 => self.emit_statement(),
            4 => self.reassign_pointer(pointer),
            _ => {
                let alias = self.emit_may_alias(pointer);
                self.emit_store_or_load(alias, 65);
            }
        }
        self.emit_store_or_load(pointer, 40);
    }

    /// Creates an alias of a pointer, and then stores through the alias or reassigns the original.
    pub(super) fn emit_alias_statement(&mut self) {
        let Some(pointer) = self.choose_any_pointer() else {
            return self.emit_temporary_allocations();
        };
        let alias = self.emit_may_alias(pointer);
        if self.rng.bool() { self.emit_store(alias) } else { self.reassign_pointer(pointer) }
    }

    /// Assigns a random pointer to `pointer`, if it is mutable.
    fn reassign_pointer(&mut self, pointer: Var) {
        if let Some(source) = self.choose_pointer(pointer.ty, 1)
            && self.is_mutable(pointer)
        {
            self.emit_assignment(pointer, format_args!("id {source}"));
        }
    }

    /// Returns a pointer that must or may alias `pointer`.
    fn emit_may_alias(&mut self, pointer: Var) -> Var {
        let ty = pointer.ty;
        let is_double_pointer = |binding: &Binding| binding.var.ty.pointee() == Some(ty);
        match self.rng.u8(..10) {
            0..3 if let Some(address) = self.choose_var(is_double_pointer) => {
                if self.rng.flip_coin(70) {
                    self.emit_inst(format_args!("store {address} {pointer}"));
                }
                self.emit_load(address)
            }
            0 | 3 => self.define_mutable(ty, format_args!("id {pointer}")),
            4 => {
                let copy = self.define_mutable(ty, format_args!("id {pointer}"));
                self.emit_random_if(|this| this.reassign_pointer(copy));
                copy
            }
            // `(pointer + offset) - offset`, where the offset is not a constant.
            5 => {
                let offset = self.emit_opaque_remainder(4);
                let zero = self.emit_int(0);
                let displaced = self.create_var(ty);
                let negated_offset = self.create_var(Ty::Int);
                self.emit_assignment(displaced, format_args!("ptradd {pointer} {offset}"));
                self.emit_assignment(negated_offset, format_args!("sub {zero} {offset}"));
                self.define_mutable(ty, format_args!("ptradd {displaced} {negated_offset}"))
            }
            1 | 6 => self.choose_pointer(ty, 1).unwrap_or(pointer),
            _ => self.emit_in_bounds_ptradd(pointer),
        }
    }

    /// Returns a pointer to a random element of the allocation that `pointer` points into.
    fn emit_in_bounds_ptradd(&mut self, pointer: Var) -> Var {
        let (index, length) = match self.get_invariant(pointer) {
            Some(Invariant::InBounds { index, length }) => (index, length),
            _ => (0, 1),
        };
        let new_index = self.rng.i64(0..length);
        let offset = self.emit_int(new_index - index);
        let invariant = Invariant::InBounds { index: new_index, length };
        self.define_var(invariant, pointer.ty, format_args!("ptradd {pointer} {offset}"))
    }

    /// Emits a loop over an array, or a loop-invariant access that is guarded by a bounds check
    /// and therefore must not be hoisted.
    pub(super) fn emit_array_loop(&mut self) {
        let array = self.choose_var(|binding| {
            binding.var.ty.is_pointer() && binding.invariant.accessible_length() > 1
        });
        let Some(base) = array.filter(|_| self.is_within_cost_limit(40)) else {
            return self.emit_random_access();
        };
        let length = self.get_accessible_length(base);
        let access_element = |this: &mut Self, index: Var| {
            let address = this.define_mutable(base.ty, format_args!("ptradd {base} {index}"));
            for _ in 0..this.rng.usize(1..=3) {
                let pointer = this.rng.choose_from(&[address, address, base]);
                this.emit_access(pointer);
            }
        };
        if self.rng.flip_coin(70) {
            return self.emit_constant_loop(length, access_element);
        }
        let index = self.emit_opaque_remainder(5);
        let zero = self.emit_int(0);
        let end = self.emit_int(length);
        let lower_check = self.define_read_only(Ty::Bool, format_args!("ge {index} {zero}"));
        let upper_check = self.define_read_only(Ty::Bool, format_args!("lt {index} {end}"));
        let in_bounds =
            self.define_read_only(Ty::Bool, format_args!("and {lower_check} {upper_check}"));
        self.emit_constant_loop(2, |this, _| {
            this.emit_if(in_bounds, true, |this| access_element(this, index));
        });
    }

    /// Emits allocations that are freed within the statement, which is therefore valid in a loop.
    /// Their pointers never enter the scope, so they cannot escape.
    pub(super) fn emit_temporary_allocations(&mut self) {
        let pointer_type = self.choose_scalar_type().to_pointer();
        let size = self.emit_int(1);
        let pointers = [self.create_var(pointer_type), self.create_var(pointer_type)];
        let pointers = &pointers[..self.rng.usize(1..=2)];
        for &pointer in pointers {
            self.emit_assignment(pointer, format_args!("alloc {size}"));
        }
        for &pointer in pointers {
            self.emit_store(pointer);
        }
        if self.rng.bool() {
            self.emit_random_if(|this| this.emit_store(pointers[0]));
        }
        for &pointer in pointers {
            if self.rng.flip_coin(85) {
                self.emit_load(pointer);
            }
            self.emit_inst(format_args!("free {pointer}"));
        }
    }
}
