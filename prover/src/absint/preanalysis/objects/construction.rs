//! Computes the [`Objects`] of a function.
//!
//! A phi is placed for each live pointer at each join, and the redundant ones are then removed
//! (Aycock and Horspool, "Simple generation of static single-assignment form", 2000).

use cranelift_entity::SecondaryMap;
use imp_analysis::dataflow::{Nest, defined_vars};
use imp_ir::{Block, Function, Inst, Op, Var};

use super::{EdgeObjects, InstObjects, Objects};
use crate::absint::numeric::Object;
use crate::absint::operand::is_pointer;
use crate::absint::preanalysis::liveness::Liveness;

/// The maximum number of pointer variables that have an object at one program point. The number of
/// `Distinct` flags is quadratic in it.
const MAX_TRACKED_POINTERS: usize = 48;

/// The maximum number of passes that remove redundant phis. Each level of a loop nest needs one.
const MAX_SIMPLIFICATION_PASSES: usize = 16;

impl Objects {
    pub fn new(func: &Function, wto: &Nest, liveness: &Liveness) -> Objects {
        let mut builder = SsaBuilder::new(func, wto, liveness);
        for &block in wto.order() {
            builder.visit_block(block);
        }
        builder.remove_redundant_phis();
        builder.number_definitions();
        builder.build_objects()
    }
}

/// The index of a definition in [`SsaBuilder::definitions`].
type DefinitionId = usize;

/// The definition of each live pointer variable that has one.
type Environment = Vec<(Var, DefinitionId)>;

struct Definition {
    var: Var,
    /// The block of a phi.
    phi_block: Option<Block>,
    /// For a redundant phi, the definition that replaces it.
    replacement: Option<DefinitionId>,
    object: Option<Object>,
}

/// An instruction that uses or defines a pointer, with the environments before and after it.
struct InstRecord {
    inst: Inst,
    result: Option<DefinitionId>,
    environments: [Environment; 2],
}

struct SsaBuilder<'a> {
    func: &'a Function,
    liveness: &'a Liveness,
    predecessors: SecondaryMap<Block, Vec<Block>>,
    /// Those of the parameters come first.
    definitions: Vec<Definition>,
    params: Environment,
    entries: SecondaryMap<Block, Environment>,
    exits: SecondaryMap<Block, Environment>,
    records: Vec<InstRecord>,
}

fn look_up(environment: &Environment, var: Var) -> Option<DefinitionId> {
    environment.iter().find(|&&(other, _)| other == var).map(|&(_, id)| id)
}

impl<'a> SsaBuilder<'a> {
    fn new(func: &'a Function, wto: &Nest, liveness: &'a Liveness) -> SsaBuilder<'a> {
        let mut builder = SsaBuilder {
            func,
            liveness,
            predecessors: SecondaryMap::new(),
            definitions: Vec::new(),
            params: Vec::new(),
            entries: SecondaryMap::new(),
            exits: SecondaryMap::new(),
            records: Vec::new(),
        };
        for &block in wto.order() {
            for &successor in func.successors(block) {
                builder.predecessors[successor].push(block);
            }
        }
        let pointers = func.params.iter().filter(|&&var| is_pointer(func[var].ty));
        for &var in pointers.take(MAX_TRACKED_POINTERS) {
            let id = builder.add_definition(var, None);
            builder.params.push((var, id));
        }
        builder
    }

    fn add_definition(&mut self, var: Var, phi_block: Option<Block>) -> DefinitionId {
        self.definitions.push(Definition { var, phi_block, replacement: None, object: None });
        self.definitions.len() - 1
    }

    fn visit_block(&mut self, block: Block) {
        let mut environment = self.compute_entry_environment(block);
        self.entries[block] = environment.clone();
        let func = self.func;
        for &inst in &func[block].insts {
            let dead_vars = &self.liveness.dead_after[inst];
            let data = &func[inst];
            let mut vars =
                data.uses().chain(defined_vars(func, inst).iter().chain(dead_vars).copied());
            if is_pointer_tail_call(func, inst) || vars.any(|var| is_pointer(func[var].ty)) {
                let before = environment.clone();
                let result = self.visit_inst(inst, &mut environment);
                environment.retain(|(var, _)| !dead_vars.contains(var));
                environment.truncate(MAX_TRACKED_POINTERS);
                let environments = [before, environment.clone()];
                self.records.push(InstRecord { inst, result, environments });
            }
        }
        self.exits[block] = environment;
    }

    /// Returns the environment at the entry of `block`, and creates its phis.
    fn compute_entry_environment(&mut self, block: Block) -> Environment {
        if block == self.func.entry() {
            // No edge could provide the first operand of a phi here.
            let is_loop_header = !self.predecessors[block].is_empty();
            return if is_loop_header { Vec::new() } else { self.params.clone() };
        }
        let mut environment = Environment::new();
        for &predecessor in &self.predecessors[block] {
            let dead_vars = &self.liveness.dead_on_edge[predecessor];
            for &(var, id) in &self.exits[predecessor] {
                let is_new = look_up(&environment, var).is_none();
                if is_new && !dead_vars.contains(&(block, var)) {
                    environment.push((var, id));
                }
            }
            environment.truncate(MAX_TRACKED_POINTERS);
        }
        if self.predecessors[block].len() > 1 {
            for (var, id) in &mut environment {
                *id = self.add_definition(*var, Some(block));
            }
        }
        environment
    }

    /// Updates `environment` for the variables that `inst` assigns. Returns its new definition.
    fn visit_inst(&mut self, inst: Inst, environment: &mut Environment) -> Option<DefinitionId> {
        let func = self.func;
        let data = &func[inst];
        let dests = defined_vars(func, inst);
        let mut result = None;
        let mut bindings = Environment::new();
        for (index, &dest) in dests.iter().enumerate().filter(|&(_, &it)| is_pointer(func[it].ty)) {
            let id = match data.op {
                Op::Copy | Op::PtrAdd | Op::Jump(_) => {
                    data.args[index].var().and_then(|var| look_up(environment, var))
                }
                Op::Alloc | Op::Load | Op::Call(_) => {
                    result = Some(self.add_definition(dest, None));
                    result
                }
                _ => None,
            };
            bindings.extend(id.map(|id| (dest, id)));
        }
        environment.retain(|(var, _)| !dests.contains(var));
        environment.extend(bindings);
        result
    }

    fn resolve(&self, mut id: DefinitionId) -> DefinitionId {
        while let Some(replacement) = self.definitions[id].replacement {
            id = replacement;
        }
        id
    }

    /// Replaces each phi whose operands, other than itself, are all the same definition.
    fn remove_redundant_phis(&mut self) {
        for _ in 0..MAX_SIMPLIFICATION_PASSES {
            let mut has_changed = false;
            for id in 0..self.definitions.len() {
                let Definition { var, phi_block: Some(block), replacement: None, .. } =
                    self.definitions[id]
                else {
                    continue;
                };
                let mut operands = (self.predecessors[block].iter())
                    .map(|&from| look_up(&self.exits[from], var).map(|it| self.resolve(it)))
                    .filter(|&operand| operand != Some(id));
                let first = operands.next().flatten();
                if first.is_some() && operands.all(|operand| operand == first) {
                    self.definitions[id].replacement = first;
                    has_changed = true;
                }
            }
            if !has_changed {
                return;
            }
        }
    }

    /// Assigns an object to each definition that remains, while there are unused ones.
    fn number_definitions(&mut self) {
        let remaining = self.definitions.iter_mut().filter(|it| it.replacement.is_none());
        for (definition, index) in remaining.zip(Object::RESULT.0 + 1..=u16::MAX) {
            definition.object = Some(Object(index));
        }
    }

    fn to_object(&self, id: DefinitionId) -> Option<Object> {
        self.definitions[self.resolve(id)].object
    }

    fn find_object(&self, environment: &Environment, var: Var) -> Option<Object> {
        self.to_object(look_up(environment, var)?)
    }

    /// Returns the sorted objects of `environment`, and those of the function's interface.
    fn collect_scope(&self, environment: &Environment) -> Vec<Object> {
        let objects = environment.iter().chain(&self.params).filter_map(|it| self.to_object(it.1));
        let mut scope: Vec<_> = objects.chain([Object::ESCAPED]).collect();
        scope.sort_unstable();
        scope.dedup();
        scope
    }

    fn build_inst_objects(&self, record: &InstRecord) -> InstObjects {
        let InstRecord { inst, result, environments: [before, after] } = record;
        let args = self.func[*inst].args.iter();
        let operands = args.map(|arg| self.find_object(before, arg.var()?)).collect();
        let mut result = result.and_then(|id| self.to_object(id));
        let in_scope = self.collect_scope(after);
        let mut dead = self.collect_scope(before);
        dead.extend(result);
        dead.retain(|object| !in_scope.contains(object));
        if is_pointer_tail_call(self.func, *inst) {
            result = Some(Object::RESULT);
        }
        InstObjects { operands, result, in_scope, dead }
    }

    /// Returns `None` if the edge `from` → `to` has no effect on any object.
    fn build_edge_objects(&self, from: Block, to: Block) -> Option<EdgeObjects> {
        let (exit, entry) = (&self.exits[from], &self.entries[to]);
        let phis =
            entry.iter().map(|it| &self.definitions[it.1]).filter(|it| it.phi_block == Some(to));
        let copies: Vec<_> =
            phis.filter_map(|phi| Some((phi.object?, self.find_object(exit, phi.var)))).collect();
        let in_scope = self.collect_scope(entry);
        let mut dead = self.collect_scope(exit);
        dead.retain(|object| !in_scope.contains(object));
        (!copies.is_empty() || !dead.is_empty()).then_some(EdgeObjects { copies, in_scope, dead })
    }

    fn build_objects(&self) -> Objects {
        let func = self.func;
        let mut objects = Objects::default();
        objects.variables.extend(func.return_type.map(|ty| (Object::RESULT, (None, ty))));
        for &Definition { var, object, .. } in &self.definitions {
            objects.variables.extend(object.map(|object| (object, (Some(var), func[var].ty))));
        }
        for (index, &var) in func.params.iter().enumerate() {
            objects.params.extend(self.find_object(&self.params, var).map(|it| (index, it)));
        }
        for record in &self.records {
            objects.insts.insert(record.inst, self.build_inst_objects(record));
        }
        for (to, predecessors) in self.predecessors.iter() {
            for &from in predecessors {
                objects.edges.extend(self.build_edge_objects(from, to).map(|it| ((from, to), it)));
            }
        }
        objects
    }
}

fn is_pointer_tail_call(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].op, Op::TailCall(_)) && func.return_type.is_some_and(is_pointer)
}
