//! The flow-sensitive type environment, and its join at control-flow merges.
//!
//! The environment is one table with a log of its changes. A join examines only the log entries
//! since its previous edge, so a variable that keeps its default type costs nothing.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use imp_ir::{Span, Symbol, Type};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Lowerer;
use super::plan::TypingPhase;
use super::variable::{Storage, VariableId};
use crate::imp::types::Ty;

/// The type of a variable at one program point, and the origin of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FlowType {
    pub ty: Ty,
    pub origin: Origin,
}

/// A node in the graph of definitions that reach a variable. Only error messages use it, so only
/// `Check` builds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin(u32);
entity_impl!(Origin);

impl Origin {
    /// No definition is recorded: the variable has its default type.
    pub const NONE: Origin = Origin(u32::MAX - 1);
}

#[derive(Clone, Copy)]
pub(super) enum OriginKind {
    Parameter(Span, Ty),
    Assignment(Span, Ty),
    /// An assignment to `field`. The other fields originate from `before`.
    FieldUpdate {
        span: Span,
        ty: Ty,
        field: Symbol,
        before: Origin,
    },
    /// A type test that restricted the values to this type.
    Narrowed(Origin, Ty),
    Join(Origin, Origin),
}

#[derive(Default)]
pub(super) struct TypeEnvironment {
    /// The flow type of each variable. `None` means its default type.
    current: SecondaryMap<VariableId, Option<FlowType>>,
    /// Each updated variable and its previous entry, in order.
    log: Vec<(VariableId, Option<FlowType>)>,
    pub origins: PrimaryMap<Origin, OriginKind>,
}

/// The join of the environments on a block's incoming edges.
#[derive(Default)]
pub(super) struct EnvironmentJoin {
    /// The length of the log at the most recent edge.
    log_length: Option<usize>,
    /// For each variable changed since the first edge: its entry on that edge, and the join over
    /// all edges.
    changed: Option<Box<JoinEntries>>,
}

type JoinEntries = IndexMap<VariableId, [Option<FlowType>; 2], FxBuildHasher>;

impl EnvironmentJoin {
    /// Returns each changed variable, its entry on the first edge, and the join over all edges.
    pub fn into_changes(
        self,
    ) -> impl Iterator<Item = (VariableId, Option<FlowType>, Option<FlowType>)> {
        self.changed
            .into_iter()
            .flat_map(|changes| *changes)
            .map(|(id, [first, joined])| (id, first, joined))
    }
}

impl TypeEnvironment {
    #[inline]
    pub fn get(&self, id: VariableId) -> Option<FlowType> {
        self.current[id]
    }

    #[inline]
    pub fn set(&mut self, id: VariableId, flow_type: Option<FlowType>) {
        if self.get(id) != flow_type {
            self.log.push((id, self.current[id]));
            self.current[id] = flow_type;
        }
    }

    /// Sets the back-edge operand of `header`, the join at a loop header, to `back`.
    pub fn add_back_edge(&mut self, header: Origin, back: Origin) {
        if let Some(OriginKind::Join(_, back_edge)) = self.origins.get_mut(header) {
            *back_edge = back;
        }
    }

    /// Adds the new log entries to `join`, and returns the variables changed since its previous
    /// edge.
    fn replay_log(&self, join: &mut EnvironmentJoin) -> Vec<VariableId> {
        let log_length = join.log_length.replace(self.log.len()).unwrap_or(self.log.len());
        let mut ids = Vec::new();
        for &(id, old) in &self.log[log_length..] {
            join.changed.get_or_insert_default().entry(id).or_insert([old; 2]);
            ids.push(id);
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

impl Lowerer<'_> {
    #[inline]
    pub(super) fn default_flow_type(&self, id: VariableId) -> FlowType {
        FlowType { ty: self.plan.variables[id].default_type, origin: Origin::NONE }
    }

    #[inline]
    pub(super) fn flow_type(&self, id: VariableId) -> FlowType {
        self.environment.get(id).unwrap_or_else(|| self.default_flow_type(id))
    }

    pub(super) fn set_flow_type(&mut self, id: VariableId, flow_type: FlowType) {
        let plan = self.plan.variables[id];
        if flow_type.ty == plan.default_type && plan.representation != Type::Any {
            self.environment.set(id, None);
            return;
        }
        if let Some(variable) = self.variables.get(id)
            && let Storage::Global(_) = variable.storage
        {
            self.current.refined_globals.insert(id);
        }
        self.environment.set(id, Some(flow_type));
    }

    pub(super) fn record_origin(&mut self, origin_kind: OriginKind) -> Origin {
        if self.plan.phase == TypingPhase::Check {
            self.environment.origins.push(origin_kind)
        } else {
            Origin::NONE
        }
    }

    /// Joins the current environment into `join`.
    #[inline]
    pub(super) fn join_environment(&mut self, join: &mut EnvironmentJoin) {
        let log_length = self.environment.log.len();
        let previous_log_length = *join.log_length.get_or_insert(log_length);
        if previous_log_length == log_length {
            return;
        }
        for id in self.environment.replay_log(join) {
            let [_, joined] = &mut join.changed.get_or_insert_default()[&id];
            if *joined != self.environment.get(id) {
                let old = joined.unwrap_or(self.default_flow_type(id));
                let new = self.flow_type(id);
                let ty = self.types.join(old.ty, new.ty);
                *joined = Some(FlowType {
                    ty,
                    origin: self.record_origin(OriginKind::Join(old.origin, new.origin)),
                });
            }
        }
    }

    /// Replaces the current environment with the one at the start of the block of `join`.
    #[inline]
    pub(super) fn restore_environment(&mut self, mut join: EnvironmentJoin) {
        if !self.environment.log.is_empty() {
            self.environment.replay_log(&mut join);
            for (id, _, joined) in join.into_changes() {
                self.environment.set(id, joined);
            }
        }
    }
}
