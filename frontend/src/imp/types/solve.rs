//! Solves set constraints by saturation, and converts the least solution to recursive types.
//!
//! For `z := {f: 1}; while c { z.f := z }`, the type `Z` of `z` at the loop header satisfies
//!
//! ```text
//! Z ⊇ { int f } | W        W ⊇ set_field(Z, f, Z)
//! ```
//!
//! Kleene iteration on types would diverge: `{ int f }`, `{ (int | { int f }) f }`, and so on. This
//! solver iterates only on the top-level *cases* of each type variable, and leaves type variables
//! in their fields: `W` gets the case `{ Z f }`, `Z` then has `{ (int | Z) f }`, and the next
//! iteration adds nothing. There are finitely many such cases. At the fixpoint, each type variable
//! becomes a named type that is defined as the union of its cases.
//!
//! Pearce's "A Calculus for Constraint-Based Flow Typing" eliminates variables by substitution,
//! which fails when a field of a recursive type is read or written. Decomposing into cases, as in
//! Heintze's set-based analysis, has no such restriction.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};
use imp_ir::strongly_connected_components;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::CaseSet;
use super::{Ty, TypeList, TypeNode, TypeOp, TypeStore, TypeVar};

/// Defines a type variable as the least type that includes `op` applied to each of `sources`.
pub(super) struct Constraint {
    op: TypeOp,
    sources: TypeList,
    /// A closed type, or an equivalent type variable.
    solution: Option<Ty>,
}

/// Maps a constraint system, with its type variables renumbered from zero, to their solutions.
type SolutionCache = FxHashMap<Vec<(TypeOp, TypeList)>, Vec<Option<Ty>>>;

/// The state of the fixpoint iteration on one strongly connected component of type variables.
#[derive(Default)]
struct SaturationState {
    cases: FxHashMap<TypeVar, CaseSet>,
    /// For each type variable, the variables whose cases were computed from its cases.
    dependents: FxHashMap<TypeVar, FxHashSet<TypeVar>>,
}

impl TypeStore {
    /// Returns a fresh type variable that includes `op` applied to `source`.
    pub fn create_variable(&mut self, op: TypeOp, source: Ty) -> Ty {
        let sources = TypeList::from_slice(&[source]);
        let var = self.constraints.push(Constraint { op, sources, solution: None });
        self.intern_node(TypeNode::Variable(var))
    }

    /// Adds `source` to the sources of the constraint on `variable`, which must be a type variable.
    pub fn add_lower_bound(&mut self, variable: Ty, source: Ty) {
        let TypeNode::Variable(var) = *self.node(variable) else {
            unreachable!("only a type variable has a constraint")
        };
        let sources = &mut self.constraints[var].sources;
        if source != variable && sources.last() != Some(&source) {
            sources.push(source);
        }
    }

    /// Solves all constraints, one strongly connected component at a time, in dependency order.
    pub fn solve_constraints(&mut self) {
        self.collapse_inclusion_cycles();
        let (edges, has_self_edge) = self.build_dependency_graph();
        let mut cache = SolutionCache::default();
        for mut component in strongly_connected_components(self.constraints.len(), &edges) {
            component.sort_unstable();
            for &var in &component {
                self.substitute_in_constraint(var);
            }
            match component[..] {
                [var] if self.constraints[var].solution.is_some() => {}
                [var] if !has_self_edge[var] => {
                    let Constraint { op, ref sources, .. } = self.constraints[var];
                    let source = self.union(sources.clone());
                    self.constraints[var].solution = Some(self.apply_op(op, source));
                }
                _ => self.solve_component_memoised(&component, &mut cache),
            }
        }
    }

    /// Returns an edge from each type variable to every other variable in its constraint, and
    /// whether each occurs in its own constraint.
    fn build_dependency_graph(&self) -> (Vec<(TypeVar, TypeVar)>, SecondaryMap<TypeVar, bool>) {
        let mut edges = Vec::new();
        let mut has_self_edge = SecondaryMap::new();
        for (var, Constraint { op, sources, .. }) in &self.constraints {
            let mut stack = sources.clone();
            if let TypeOp::SetField(_, value) = *op {
                stack.push(value);
            }
            while let Some(ty) = stack.pop() {
                match self.node(ty) {
                    TypeNode::Variable(other) if *other == var => has_self_edge[var] = true,
                    TypeNode::Variable(other) => edges.push((var, *other)),
                    node => {
                        stack.extend(node.children().iter().copied().filter(|&ty| self.is_open(ty)))
                    }
                }
            }
        }
        (edges, has_self_edge)
    }

    /// Cycle elimination: type variables that include each other are equal, so each such cycle is
    /// unified with its first variable. A loop generates one for each program variable that it
    /// assigns on only some paths.
    fn collapse_inclusion_cycles(&mut self) {
        let mut inclusions = Vec::new();
        for (var, Constraint { op, sources, .. }) in &self.constraints {
            if *op != TypeOp::Identity {
                continue;
            }
            for clause in sources.iter().flat_map(|&source| self.clauses(source)) {
                if let TypeNode::Variable(other) = *self.node(clause) {
                    inclusions.push((var, other));
                }
            }
        }
        for mut component in strongly_connected_components(self.constraints.len(), &inclusions) {
            component.sort_unstable();
            let representative = component[0];
            for &var in &component[1..] {
                self.constraints[var].solution =
                    Some(self.intern_node(TypeNode::Variable(representative)));
                let sources = std::mem::take(&mut self.constraints[var].sources);
                self.constraints[representative].sources.extend(sources);
            }
        }
        for var in self.constraints.keys() {
            self.substitute_in_constraint(var);
        }
    }

    /// Returns `ty` with each type variable replaced with its solution, simplified.
    pub fn apply_solution(&mut self, ty: Ty) -> Ty {
        let closed = self.substitute_solutions(ty);
        self.simplify(closed)
    }

    /// Replaces the type variables in `ty` that already have a solution.
    fn substitute_solutions(&mut self, ty: Ty) -> Ty {
        self.map_variables(ty, &|types, var| {
            types.constraints[var].solution.map(|solution| types.substitute_solutions(solution))
        })
    }

    /// Replaces each type variable in `ty` for which `replace` returns a type.
    fn map_variables(&mut self, ty: Ty, replace: &impl Fn(&mut Self, TypeVar) -> Option<Ty>) -> Ty {
        if !self.is_open(ty) {
            return ty;
        }
        self.map_atoms(ty, &mut |types, atom| match types.node(atom).clone() {
            TypeNode::Variable(var) => replace(types, var).unwrap_or(atom),
            TypeNode::Array(element) => {
                let element = types.map_variables(element, replace);
                types.intern_node(TypeNode::Array(element))
            }
            TypeNode::Record(shape, fields) => {
                let fields: TypeList =
                    fields.iter().map(|&field| types.map_variables(field, replace)).collect();
                types.intern_product(shape, &fields)
            }
            _ => atom,
        })
    }

    /// Returns the operation and sources of the constraint on `var`, with `map` applied to each
    /// type.
    fn map_constraint(
        &mut self,
        var: TypeVar,
        map: impl Fn(&mut Self, Ty) -> Ty,
    ) -> (TypeOp, TypeList) {
        let Constraint { mut op, ref sources, .. } = self.constraints[var];
        let sources = sources.clone().into_iter().map(|ty| map(self, ty)).collect();
        if let TypeOp::SetField(_, value) = &mut op {
            *value = map(self, *value);
        }
        (op, sources)
    }

    fn substitute_in_constraint(&mut self, var: TypeVar) {
        let (op, sources) = self.map_constraint(var, Self::substitute_solutions);
        self.constraints[var].op = op;
        self.constraints[var].sources = sources;
    }

    /// Solves the sorted `component`, unless `cache` has a system that is equal up to renaming. A
    /// repeated loop thus gets identical type ids, whose properties are already memoised.
    fn solve_component_memoised(&mut self, component: &[TypeVar], cache: &mut SolutionCache) {
        let renumber = |types: &mut Self, var| {
            let index = component.binary_search(&var).ok()?;
            Some(types.intern_node(TypeNode::Variable(TypeVar::new(index))))
        };
        let key = component
            .iter()
            .map(|&var| self.map_constraint(var, |types, ty| types.map_variables(ty, &renumber)))
            .collect();
        let solutions = cache.entry(key).or_insert_with(|| {
            self.solve_component(component);
            component.iter().map(|&var| self.constraints[var].solution).collect()
        });
        for (&var, &solution) in component.iter().zip(&*solutions) {
            self.constraints[var].solution = solution;
        }
    }

    fn solve_component(&mut self, component: &[TypeVar]) {
        let cases = self.saturate_component(component);
        let mut named_types = Vec::new();
        for &var in component {
            let body = self.union(cases.get(&var).map(CaseSet::to_list).unwrap_or_default());
            if self.is_open(body) {
                let (name, named_type) = self.create_named_type();
                self.constraints[var].solution = Some(named_type);
                named_types.push((var, name, body));
            } else {
                self.constraints[var].solution = Some(body);
            }
        }
        for &(_, name, body) in &named_types {
            self.definitions[name] = self.substitute_solutions(body);
        }
        // A loop often preserves its entry type. Reusing that id keeps later types independent of
        // the loop.
        for (var, name, _) in named_types {
            let Constraint { op, ref sources, .. } = self.constraints[var];
            let entry_type = sources[0];
            if op == TypeOp::Identity
                && !self.is_open(entry_type)
                && self.is_subtype(self.definitions[name], entry_type)
            {
                self.constraints[var].solution = Some(entry_type);
            }
        }
    }

    /// Returns the cases of each variable of `component` at the least fixpoint. The worklist is
    /// processed round-robin, in source order.
    fn saturate_component(&mut self, component: &[TypeVar]) -> FxHashMap<TypeVar, CaseSet> {
        let mut state = SaturationState::default();
        let mut worklist: BTreeSet<TypeVar> = component.iter().copied().collect();
        let mut next = worklist.first().copied();
        while let Some(var) = next
            && self.charge_steps(1)
        {
            worklist.remove(&var);
            let Constraint { op, ref sources, .. } = self.constraints[var];
            let mut new_cases = TypeList::new();
            for source in sources.clone() {
                for case in self.compute_current_cases(source, var, &mut state) {
                    let result = self.apply_to_case(op, case);
                    new_cases.extend(self.compute_current_cases(result, var, &mut state));
                }
            }
            let set = state.cases.entry(var).or_default();
            let mut changed = false;
            for case in new_cases {
                changed |= self.insert_case(set, case);
            }
            if changed {
                worklist.extend(state.dependents.get(&var).into_iter().flatten());
            }
            next = worklist.range(var..).chain(worklist.first()).next().copied();
        }
        state.cases
    }

    /// Like [`Self::expand_variables`], but omits the records that have a field with no cases yet.
    fn compute_current_cases(
        &mut self,
        ty: Ty,
        dependent: TypeVar,
        state: &mut SaturationState,
    ) -> TypeList {
        let mut cases = self.expand_variables(ty, dependent, state);
        cases.retain(|&mut case| match self.node(case).clone() {
            TypeNode::Record(_, fields) => fields
                .iter()
                .all(|&field| !self.expand_variables(field, dependent, state).is_empty()),
            _ => true,
        });
        cases
    }

    /// Returns the cases of `ty`, with each top-level type variable replaced with its current
    /// cases, and without closed cases that are empty. Registers `dependent` to be recomputed when
    /// one of those variables changes.
    fn expand_variables(
        &mut self,
        ty: Ty,
        dependent: TypeVar,
        state: &mut SaturationState,
    ) -> TypeList {
        let expanded = self.map_atoms(ty, &mut |types, atom| {
            let TypeNode::Variable(var) = *types.node(atom) else { return atom };
            state.dependents.entry(var).or_default().insert(dependent);
            types.union(state.cases.get(&var).map(CaseSet::to_list).unwrap_or_default())
        });
        let cases = self.split_into_cases(expanded);
        self.charge_steps(cases.len());
        cases.iter().copied().filter(|&case| self.is_open(case) || !self.is_empty(case)).collect()
    }
}
