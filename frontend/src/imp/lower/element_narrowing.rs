//! Narrowing of array elements, such as `a[i]` or `board.rows[i][0]`.
//!
//! A tested element is typed like a variable until a store, call or assignment may change it. Its
//! default type is `any`, which means that only the array's element type is known.

use imp_ir::Symbol;
use smallvec::SmallVec;

use super::Lowerer;
use super::environment::FlowType;
use super::variable::{Storage, VariableId};
use crate::imp::ast::{ExprKind, IndexExpr};
use crate::imp::types::{Ty, TypeOp};

/// Maximum number of elements that are tracked at a time in one function.
const MAX_TRACKED_ELEMENTS: usize = 16;

/// The access path from a variable to an element.
#[derive(PartialEq, Eq)]
pub(super) struct AccessPath {
    root: VariableId,
    /// The selectors, from the element back to the root.
    selectors: SmallVec<[Selector; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Selector {
    Field(Symbol),
    Variable(VariableId),
    Literal(i64),
}

impl AccessPath {
    pub fn references(&self, id: VariableId) -> bool {
        self.root == id || self.selectors.contains(&Selector::Variable(id))
    }
}

impl Lowerer<'_> {
    /// Returns the access path of `element`, if each of its indices is a variable or a literal.
    pub(super) fn build_access_path(&self, element: &IndexExpr) -> Option<AccessPath> {
        let mut current = ExprKind::Element(element);
        let mut selectors = SmallVec::new();
        loop {
            let (base, selector) = match current {
                ExprKind::Variable(name) => {
                    return Some(AccessPath {
                        root: self.lookup_variable(name.symbol)?,
                        selectors,
                    });
                }
                ExprKind::Field(field) => (field.record, Selector::Field(field.name.symbol)),
                ExprKind::Element(&IndexExpr { array, index, .. }) => match index.kind {
                    ExprKind::Variable(name) => {
                        (array, Selector::Variable(self.lookup_variable(name.symbol)?))
                    }
                    ExprKind::Int(index) => (array, Selector::Literal(index)),
                    _ => return None,
                },
                _ => return None,
            };
            current = base.kind;
            selectors.push(selector);
        }
    }

    /// Starts tracking `element`, and returns its pseudo-variable and flow type.
    pub(super) fn track_element(&mut self, element: &IndexExpr) -> Option<(VariableId, FlowType)> {
        let path = self.build_access_path(element)?;
        let mut element_type = self.flow_type(path.root).ty;
        for selector in path.selectors.iter().rev() {
            let op = match *selector {
                Selector::Field(field) => TypeOp::GetField(field),
                Selector::Variable(_) | Selector::Literal(_) => TypeOp::GetElement,
            };
            element_type = self.types.apply_op(op, element_type);
        }
        let id =
            self.find_tracked_element(element).unwrap_or_else(|| self.add_element_variable(path));
        let mut flow_type = self.flow_type(id);
        if flow_type.ty == Ty::ANY {
            flow_type.ty = element_type;
        }
        Some((id, flow_type))
    }

    fn add_element_variable(&mut self, path: AccessPath) -> VariableId {
        let id = self.add_variable(self.variables[path.root].name, Storage::Element, 0);
        self.plan.variables[id].default_type = Ty::ANY;
        if self.current.tracked_elements.len() == MAX_TRACKED_ELEMENTS {
            self.current.tracked_elements.remove(0);
        }
        self.current.tracked_elements.push((path, id));
        id
    }

    #[inline]
    pub(super) fn find_tracked_element(&self, element: &IndexExpr) -> Option<VariableId> {
        if self.current.tracked_elements.is_empty() {
            return None;
        }
        let path = self.build_access_path(element)?;
        self.current
            .tracked_elements
            .iter()
            .find(|(tracked_path, _)| *tracked_path == path)
            .map(|&(_, id)| id)
    }

    /// Whether no call or store can change which element the pseudo-variable `id` denotes.
    pub(super) fn is_local_element(&self, id: VariableId) -> bool {
        let is_local = |id: VariableId| matches!(self.variables[id].storage, Storage::Local(_));
        let is_stable = |AccessPath { root, selectors }: &AccessPath| {
            is_local(*root)
                && !matches!(selectors[0], Selector::Variable(index) if !is_local(index))
                && selectors[1..].iter().all(|selector| matches!(selector, Selector::Field(_)))
        };
        self.current
            .tracked_elements
            .iter()
            .any(|(path, tracked_id)| *tracked_id == id && is_stable(path))
    }

    /// Resets the flow type of each tracked element whose path satisfies `may_have_changed`.
    #[inline]
    pub(super) fn invalidate_elements(&mut self, may_have_changed: impl Fn(&AccessPath) -> bool) {
        for (path, id) in &self.current.tracked_elements {
            if may_have_changed(path) {
                self.environment.set(*id, None);
            }
        }
    }
}
