//! Names the allocation that each pointer operand of a function refers to.
//!
//! This is SSA construction for pointers, in which `ptradd` counts as a copy. An [`Object`] is
//! defined by a parameter, an `alloc`, a `load`, a call, or a phi that merges different objects. It
//! denotes the allocation from the most recent execution of that definition. So two pointers with
//! the same object must alias, and facts about an object admit strong updates.
//!
//! ```text
//! a = alloc(n); p = a         a and p have object 1
//! loop: p = ptradd(p, 1)      object 1: the phi of p is redundant
//!       b = @grow(b)          the operand has the object of a phi, and the result a new one
//! ```

mod construction;

use imp_ir::{Block, Inst, Type, Var};
use rustc_hash::FxHashMap;

use crate::absint::numeric::{AbstractState, Field, Object};
use crate::absint::operand::is_pointer;

/// The objects of a function. A pointer that has none, such as `null`, may refer to any allocation.
#[derive(Default)]
pub struct Objects {
    /// The variable that the definition of each object assigns, and its type.
    variables: FxHashMap<Object, (Option<Var>, Type)>,
    /// The index and the object of each pointer parameter that has one.
    pub params: Vec<(usize, Object)>,
    insts: FxHashMap<Inst, InstObjects>,
    edges: FxHashMap<(Block, Block), EdgeObjects>,
}

/// The objects at an instruction that uses or defines a pointer.
#[derive(Default)]
pub struct InstObjects {
    operands: Vec<Option<Object>>,
    /// The object that the instruction defines.
    pub result: Option<Object>,
    /// The objects that are in scope after the instruction.
    pub in_scope: Vec<Object>,
    /// The objects that go out of scope at the instruction.
    pub dead: Vec<Object>,
}

/// The objects on a CFG edge that has a phi, or on which an object goes out of scope.
pub struct EdgeObjects {
    /// The object of each phi of the target block, and its operand for this edge.
    pub copies: Vec<(Object, Option<Object>)>,
    /// The objects that are in scope in the target block.
    pub in_scope: Vec<Object>,
    pub dead: Vec<Object>,
}

impl Objects {
    pub fn at_inst(&self, inst: Inst) -> Option<&InstObjects> {
        self.insts.get(&inst)
    }

    pub fn on_edge(&self, from: Block, to: Block) -> Option<&EdgeObjects> {
        self.edges.get(&(from, to))
    }

    /// Returns the object of operand `index` of `inst`.
    pub fn of_operand(&self, inst: Inst, index: usize) -> Option<Object> {
        *self.at_inst(inst)?.operands.get(index)?
    }

    /// Returns the object that `inst` defines.
    pub fn of_result(&self, inst: Inst) -> Option<Object> {
        self.at_inst(inst)?.result
    }

    /// Returns the variable after which `object` is named in reports.
    pub fn variable_of(&self, object: Object) -> Option<Var> {
        self.variables.get(&object)?.0
    }

    /// Returns the objects through which the function can reach its caller's allocations.
    pub fn interface(&self) -> impl Iterator<Item = Object> + '_ {
        self.params.iter().map(|&(_, object)| object).chain([Object::ESCAPED])
    }

    /// Returns whether the elements of `object` are pointers.
    pub fn contains_pointers(&self, object: Object) -> bool {
        let ty = self.variables.get(&object).and_then(|(_, ty)| ty.element());
        ty.is_some_and(is_pointer)
    }

    /// Returns the fields of `object` that are not flags.
    pub fn numeric_fields(&self, object: Object) -> impl Iterator<Item = Field> + use<> {
        let has_pointees = self.contains_pointers(object);
        let pointee_fields = Field::POINTEE.into_iter().filter(move |_| has_pointees);
        [Field::Length].into_iter().chain(Field::INITIALISATION).chain(pointee_fields)
    }

    /// Returns whether `a` and `b` are pointers of different types, which never alias.
    pub fn have_different_types(&self, a: Object, b: Object) -> bool {
        matches!([a, b].map(|it| self.variables.get(&it)), [Some((_, a)), Some((_, b))] if a != b)
    }

    /// Returns whether `a` and `b` are provably different allocations in `state`.
    pub fn are_distinct(&self, state: &AbstractState, a: Object, b: Option<Object>) -> bool {
        b.is_some_and(|b| self.have_different_types(a, b) || state.has_flag(a.distinct_from(b)))
    }
}
