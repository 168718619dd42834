//! The renaming phase of SSA construction, for the variables that are not in SSA form yet.
//!
//! 1. A preorder walk of the dominator tree links each use to the nearest dominating definition.
//! 2. The phis that no instruction needs are dropped.
//! 3. Each definition gets its own variable, and each phi becomes a block parameter.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use imp_analysis::{PhiPlacement, UndoLog};
use imp_ir::{Block, Cfg, Const, CsrMap, Dominators, Function, Inst, Operand, Var};

/// A definition of a variable that is being renamed.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Definition(u32);
entity_impl!(Definition);

#[derive(Clone, Copy)]
struct DefinitionData {
    /// The original variable, and after renaming the new one.
    var: Var,
    block: Block,
    site: DefinitionSite,
}

#[derive(Clone, Copy)]
enum DefinitionSite {
    /// The block parameter with this index.
    Param(u32),
    /// A new phi.
    Phi {
        is_live: bool,
    },
    Inst(Inst),
}

/// The definition that reaches a use. `None` stands for the variable's value on entry.
type Reaching = PackedOption<Definition>;

/// Renames the variables of `placement` that are not in SSA form, and removes unreachable blocks.
pub(super) fn rename_vars(
    func: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
    placement: &PhiPlacement,
) {
    func.remove_unreachable_blocks(cfg);
    let mut renamer = Renamer {
        cfg,
        phi_vars: CsrMap::new(func.block_count(), &placement.phis),
        definitions: PrimaryMap::with_capacity(placement.phis.len() + func.inst_count()),
        block_definitions: func.new_block_map(0..0),
        uses: Vec::with_capacity(2 * func.inst_count()),
        phi_inputs: Vec::with_capacity(2 * placement.phis.len()),
        first_phi_inputs: func.new_block_map(Default::default()),
        is_function_param: func.new_var_map(false),
    };
    for &param in &func.params {
        renamer.is_function_param[param] = true;
    }
    renamer.link_uses(func, dominators, &placement.non_ssa_vars);
    renamer.mark_live_phis();
    renamer.rename_definitions(func);
    renamer.rename_uses(func);
    renamer.add_jump_args(func);
}

struct Renamer<'a> {
    cfg: &'a Cfg,
    /// The variables of each block's new phis.
    phi_vars: CsrMap<Block, Var>,
    definitions: PrimaryMap<Definition, DefinitionData>,
    /// The ids of each block's definitions: its new phis, its parameters, then its instructions.
    block_definitions: SecondaryMap<Block, Range<u32>>,
    /// Each use, as an instruction and an operand index.
    uses: Vec<(Inst, u32, Reaching)>,
    /// For each edge, the input of each new phi of its target.
    phi_inputs: Vec<Reaching>,
    /// For each outgoing edge of a block, its target and the start of its part of `phi_inputs`.
    first_phi_inputs: SecondaryMap<Block, [(PackedOption<Block>, u32); 2]>,
    is_function_param: SecondaryMap<Var, bool>,
}

impl Renamer<'_> {
    fn link_uses(&mut self, func: &Function, dominators: &Dominators, vars: &[Var]) {
        let mut is_renamed = func.new_var_map(false);
        for &var in vars {
            is_renamed[var] = true;
        }
        let mut current = vec![Reaching::default(); func.var_count()];
        let mut undo_log = UndoLog::<(Var, Reaching)>::with_capacity(2 * func.inst_count());
        for &block in dominators.preorder() {
            for (var, previous) in undo_log.enter_scope(dominators.depth(block)) {
                current[var.index()] = previous;
            }
            let first_definition = self.definitions.len() as u32;
            let mut define = |current: &mut [Reaching], var: Var, site| {
                let definition = self.definitions.push(DefinitionData { var, block, site });
                undo_log
                    .push((var, std::mem::replace(&mut current[var.index()], definition.into())));
            };
            for &var in &self.phi_vars[block] {
                define(&mut current, var, DefinitionSite::Phi { is_live: false });
            }
            for (&param, index) in func[block].params.iter().zip(0..) {
                if is_renamed[param] {
                    define(&mut current, param, DefinitionSite::Param(index));
                }
            }
            for &inst in &func[block].insts {
                for (arg, index) in func[inst].args.iter().zip(0..) {
                    if let Some(var) = arg.var().filter(|&var| is_renamed[var]) {
                        self.uses.push((inst, index, current[var.index()]));
                    }
                }
                if let Some(dest) = func[inst].dest.filter(|&dest| is_renamed[dest]) {
                    define(&mut current, dest, DefinitionSite::Inst(inst));
                }
            }
            self.block_definitions[block] = first_definition..self.definitions.len() as u32;
            for (edge_index, &target) in func.successors(block).iter().enumerate() {
                self.first_phi_inputs[block][edge_index] =
                    (target.into(), self.phi_inputs.len() as u32);
                self.phi_inputs
                    .extend(self.phi_vars[target].iter().map(|var| current[var.index()]));
            }
        }
    }

    /// Returns the inputs of the new phis of `target` on the edge from `source`.
    fn get_phi_inputs(&self, source: Block, target: Block) -> &[Reaching] {
        let [first_edge, second_edge] = self.first_phi_inputs[source];
        let (_, start) = if first_edge.0 == target.into() { first_edge } else { second_edge };
        &self.phi_inputs[start as usize..][..self.phi_vars[target].len()]
    }

    /// Marks the phis that an instruction uses, directly or through other phis.
    fn mark_live_phis(&mut self) {
        let mut worklist = Vec::with_capacity(self.uses.len());
        worklist.extend(self.uses.iter().filter_map(|&(.., reaching)| reaching.expand()));
        while let Some(definition) = worklist.pop() {
            let DefinitionData { block, ref mut site, .. } = self.definitions[definition];
            if let DefinitionSite::Phi { is_live: is_live @ false } = site {
                *is_live = true;
                let phi_index = definition.index() - self.block_definitions[block].start as usize;
                for &source in self.cfg.predecessors(block) {
                    worklist.extend(self.get_phi_inputs(source, block)[phi_index].expand());
                }
            }
        }
    }

    /// Gives each definition its own variable. The first in reverse postorder keeps the original.
    fn rename_definitions(&mut self, func: &mut Function) {
        let mut is_defined = self.is_function_param.clone();
        for &block in self.cfg.reverse_postorder() {
            for id in self.block_definitions[block].clone() {
                let DefinitionData { var, site, .. } = &mut self.definitions[Definition(id)];
                if let DefinitionSite::Phi { is_live: false } = site {
                    continue;
                }
                if std::mem::replace(&mut is_defined[*var], true) {
                    *var = func.clone_var(*var);
                }
                match *site {
                    DefinitionSite::Param(index) => func[block].params[index as usize] = *var,
                    DefinitionSite::Phi { .. } => func[block].params.push(*var),
                    DefinitionSite::Inst(inst) => func[inst].dest = Some(*var),
                }
            }
        }
    }

    /// Returns the operand for a use of the original `var` that `reaching` reaches.
    fn rename_use(&self, func: &mut Function, var: Var, reaching: Reaching) -> Operand {
        match reaching.expand() {
            Some(definition) => self.definitions[definition].var.into(),
            None if self.is_function_param[var] => var.into(),
            None => func.constant(Const::zero(func[var].ty)),
        }
    }

    fn rename_uses(&self, func: &mut Function) {
        for &(inst, index, reaching) in &self.uses {
            let var = func[inst].args[index as usize].var().expect("a use is a variable");
            func[inst].args[index as usize] = self.rename_use(func, var, reaching);
        }
    }

    /// Passes the inputs of the live phis as arguments. Only jumps have arguments, so the edges of
    /// conditional branches are split.
    fn add_jump_args(&self, func: &mut Function) {
        let mut live_phis = Vec::new();
        for &block in self.cfg.reverse_postorder() {
            let definitions = self.block_definitions[block].clone().map(Definition);
            let phis = definitions.zip(self.phi_vars[block].iter().enumerate());
            live_phis.clear();
            live_phis.extend(phis.filter_map(|(definition, phi)| {
                let site = self.definitions[definition].site;
                matches!(site, DefinitionSite::Phi { is_live: true }).then_some(phi)
            }));
            if live_phis.is_empty() {
                continue;
            }
            for &source in self.cfg.predecessors(block) {
                let jump = func.split_edge(source, block);
                let inputs = self.get_phi_inputs(source, block);
                func[jump].args.reserve(live_phis.len());
                for &(phi_index, &var) in &live_phis {
                    let arg = self.rename_use(func, var, inputs[phi_index]);
                    func[jump].args.push(arg);
                }
            }
        }
    }
}
