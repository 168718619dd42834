//! Phi placement: a variable needs a phi in the iterated dominance frontier of the blocks that
//! define it (Cytron, Ferrante, Rosen, Wegman and Zadeck, "Efficiently Computing Static Single
//! Assignment Form and the Control Dependence Graph", 1991).

mod frontiers;

use std::ops::ControlFlow;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use imp_ir::{Block, Cfg, CsrMap, Dominators, Function, Var};

use self::frontiers::Frontiers;
use crate::path_exploration::{ExplorationOrder, LivePoint, PathExplorer};

/// Liveness is computed only for a variable with this many phis.
const MAX_UNPRUNED_PHIS: usize = 12;

/// The linear step limit is `BASE_STEP_LIMIT + STEPS_PER_INST * inst_count`.
const BASE_STEP_LIMIT: usize = 400_000;
const STEPS_PER_INST: usize = 128;

/// The steps that an operand of a phi counts as. A visit of a block, which allocates nothing, is
/// one.
const STEPS_PER_OPERAND: usize = 8;

/// The steps that each definition of a variable may take once the shared limit is exhausted.
const STEPS_PER_DEFINITION: usize = 64;

/// Returns a step limit that is linear in the size of `func`. The number of phis can be quadratic:
/// `n` nested branches that each assign their own variable need `n * n / 2`.
pub fn compute_phi_step_limit(func: &Function) -> usize {
    BASE_STEP_LIMIT + STEPS_PER_INST * func.inst_count()
}

/// Which phis to place.
#[derive(Clone, Copy, PartialEq)]
pub enum PhiSelection {
    /// Minimal SSA, which includes dead phis. A pass that adds a use of a variable must be able to
    /// query its value first.
    Minimal,
    /// Pruned SSA: at least the live phis. After jump threading, each join may be in the frontier
    /// of all earlier ones, and dead phis would take quadratic space.
    Pruned,
}

/// The phis that the variables of a function need.
pub struct PhiPlacement {
    /// Each block and variable that need a phi, besides the block parameters, ordered by variable.
    pub phis: Vec<(Block, Var)>,
    /// The variables that are not in SSA form: they have several definitions, or a use that no
    /// definition dominates. No other variable has a phi.
    pub non_ssa_vars: Vec<Var>,
    /// The variables whose phis exceeded the step limit, and are omitted.
    pub unplaced_vars: EntitySet<Var>,
}

impl PhiPlacement {
    /// Places the phis of `func`.
    pub fn new(
        func: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        selection: PhiSelection,
        step_limit: usize,
    ) -> PhiPlacement {
        let occurrences = Occurrences::new(func, dominators, selection);
        let mut placer = PhiPlacer {
            cfg,
            dominators,
            occurrences: &occurrences,
            frontiers: Frontiers::new(func, cfg, dominators),
            liveness: Liveness {
                explorer: PathExplorer::new(cfg, ExplorationOrder::DepthFirst),
                remaining_steps: step_limit,
            },
            selection,
            remaining_steps: step_limit,
            phi_marks: func.new_block_map(None.into()),
            worklist: Vec::with_capacity(func.layout.len()),
            phis: Vec::with_capacity(func.inst_count()),
        };
        let mut unplaced_vars = EntitySet::new();
        for &var in &occurrences.non_ssa_vars {
            let is_needed =
                selection == PhiSelection::Minimal || !occurrences.use_blocks[var].is_empty();
            if is_needed && !placer.try_place_var(var) {
                unplaced_vars.insert(var);
            }
        }
        PhiPlacement { phis: placer.phis, non_ssa_vars: occurrences.non_ssa_vars, unplaced_vars }
    }
}

struct PhiPlacer<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    occurrences: &'a Occurrences,
    frontiers: Frontiers,
    liveness: Liveness<'a>,
    selection: PhiSelection,
    remaining_steps: usize,
    /// The last variable that has a phi in each block, so the table is never cleared.
    phi_marks: SecondaryMap<Block, PackedOption<Var>>,
    worklist: Vec<Block>,
    phis: Vec<(Block, Var)>,
}

impl PhiPlacer<'_> {
    /// Places the phis of `var` and returns `true`, unless that exceeds the step limit.
    fn try_place_var(&mut self, var: Var) -> bool {
        let def_blocks = &self.occurrences.def_blocks[var];
        self.worklist.clear();
        for &(block, is_param) in def_blocks {
            self.worklist.push(block);
            if is_param {
                self.phi_marks[block] = var.into();
            }
        }
        let step_limit = self.remaining_steps.max(STEPS_PER_DEFINITION * def_blocks.len());
        let min_depth = self.find_min_phi_depth(var);
        let first_phi_index = self.phis.len();
        let mut step_count = 0;
        let mut is_pruned = false;
        while step_count <= step_limit
            && let Some(block) = self.worklist.pop()
        {
            self.frontiers.visit_frontier(block, var, min_depth, |join| {
                step_count += 1;
                if self.phi_marks[join] != var.into()
                    && (!is_pruned || self.liveness.explorer.is_live_in(var, join))
                {
                    step_count += STEPS_PER_OPERAND * self.cfg.predecessors(join).len();
                    self.phi_marks[join] = var.into();
                    self.phis.push((join, var));
                    self.worklist.push(join);
                    if self.phis.len() == first_phi_index + MAX_UNPRUNED_PHIS
                        && self.selection == PhiSelection::Pruned
                    {
                        is_pruned = self.liveness.try_explore(var, self.occurrences);
                    }
                }
                if step_count > step_limit {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        }
        self.remaining_steps = self.remaining_steps.saturating_sub(step_count);
        if step_count > step_limit {
            self.phis.truncate(first_phi_index);
        }
        step_count <= step_limit
    }

    /// Returns the least depth in the dominator tree at which `var` may need a phi. If one
    /// definition dominates all other occurrences, `var` is live only below it. That is usual
    /// after cloning, and saves computing the live range.
    fn find_min_phi_depth(&self, var: Var) -> usize {
        let (defs, uses) = (&self.occurrences.def_blocks[var], &self.occurrences.use_blocks[var]);
        match defs.first() {
            Some(&(root, _))
                if self.selection == PhiSelection::Pruned
                    && defs.iter().all(|&(block, _)| self.dominators.dominates(root, block))
                    && uses
                        .iter()
                        .all(|&block| block != root && self.dominators.dominates(root, block)) =>
            {
                self.dominators.depth(root) + 1
            }
            _ => 0,
        }
    }
}

/// The live range of the variable whose phis are being pruned.
struct Liveness<'a> {
    explorer: PathExplorer<'a>,
    /// Once this is zero, only the phis of variables with short live ranges are pruned.
    remaining_steps: usize,
}

impl Liveness<'_> {
    /// Explores the live range of `var` and returns `true`, unless that exceeds the step limit.
    fn try_explore(&mut self, var: Var, occurrences: &Occurrences) -> bool {
        let def_blocks = &occurrences.def_blocks[var];
        let step_limit = self.remaining_steps.max(STEPS_PER_DEFINITION * def_blocks.len());
        let defs = def_blocks.iter().map(|&(block, _)| block);
        let uses = occurrences.use_blocks[var].iter().map(|&block| (block, LivePoint::Entry));
        let mut step_count = 0;
        let result = self.explorer.explore_live_range(var, defs, uses, |_, _| {
            step_count += 1;
            if step_count > step_limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        self.remaining_steps = self.remaining_steps.saturating_sub(step_count);
        result.is_continue()
    }
}

/// The definitions and uses of the variables that are not in SSA form.
struct Occurrences {
    non_ssa_vars: Vec<Var>,
    /// The blocks that define each variable, and whether they do so as a block parameter.
    def_blocks: CsrMap<Var, (Block, bool)>,
    /// The blocks with an upward-exposed use of each variable. Empty unless the phis are pruned.
    use_blocks: CsrMap<Var, Block>,
}

impl Occurrences {
    fn new(func: &Function, dominators: &Dominators, selection: PhiSelection) -> Occurrences {
        let mut is_non_ssa = func.new_var_map(false);
        // In a preorder scan, a variable that is still in SSA form has only this definition.
        let mut last_def_blocks = vec![PackedOption::<Block>::default(); func.var_count()];
        for param in &func.params {
            last_def_blocks[param.index()] = func.entry().into();
        }
        let mut definitions = Vec::with_capacity(func.inst_count() + func.var_count());
        let use_capacity =
            if selection == PhiSelection::Pruned { 2 * func.inst_count() } else { 0 };
        let mut exposed_uses = Vec::with_capacity(use_capacity);
        for &block in dominators.preorder() {
            for &param in &func[block].params {
                is_non_ssa[param] |= last_def_blocks[param.index()].is_some();
                last_def_blocks[param.index()] = block.into();
                definitions.push((param, (block, true)));
            }
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                for var in data.uses().filter(|var| last_def_blocks[var.index()] != block.into()) {
                    let def_block = last_def_blocks[var.index()].expand();
                    is_non_ssa[var] = is_non_ssa[var]
                        || !def_block.is_some_and(|def| dominators.dominates(def, block));
                    if selection == PhiSelection::Pruned {
                        exposed_uses.push((var, block));
                    }
                }
                if let Some(dest) = data.dest {
                    is_non_ssa[dest] |= last_def_blocks[dest.index()].is_some();
                    last_def_blocks[dest.index()] = block.into();
                    definitions.push((dest, (block, false)));
                }
            }
        }
        definitions.retain(|&(var, _)| is_non_ssa[var]);
        exposed_uses.retain(|&(var, _)| is_non_ssa[var]);
        // The maps need no entries past the last of those variables.
        let non_ssa_vars: Vec<Var> = func.vars().filter(|&var| is_non_ssa[var]).collect();
        let var_count = non_ssa_vars.last().map_or(0, |var| var.index() + 1);
        Occurrences {
            def_blocks: CsrMap::new(var_count, &definitions),
            use_blocks: CsrMap::new(
                if exposed_uses.is_empty() { 0 } else { var_count },
                &exposed_uses,
            ),
            non_ssa_vars,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the placement for `depth` nested branches, of which the innermost assigns `x`.
    fn place_in_nest(depth: usize, step_limit: usize) -> PhiPlacement {
        let mut text = "fun @main(x: int, p: bool) {\nentry:\n".to_owned();
        for level in 0..depth {
            text += &format!("if p goto then{level} else join{level}\nthen{level}:\n");
        }
        text += "x = 1\n";
        for level in (0..depth).rev() {
            text += &format!("goto join{level}\njoin{level}:\n");
        }
        let module = imp_ir::text::parse(&(text + "print(x)\nreturn\n}")).unwrap();
        let func = &module.funcs[module.main().unwrap()];
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        PhiPlacement::new(func, &cfg, &dominators, PhiSelection::Minimal, step_limit)
    }

    #[test]
    fn placement_stops_at_step_limit() {
        // At each level one frontier block is visited, and its phi has two operands.
        let placement = place_in_nest(10, 170);
        assert_eq!((placement.phis.len(), placement.unplaced_vars.iter().count()), (10, 0));
        let placement = place_in_nest(10, 169);
        assert_eq!((placement.phis.len(), placement.unplaced_vars.iter().count()), (0, 1));
    }

    #[test]
    fn pruned_placement_stays_below_a_dominating_definition() {
        let text = "fun @main(p: bool) {\nentry:\ngoto loop\nloop:\ngoto body\nbody:\nx = 1\n\
                    if p goto then else join\nthen:\nx = 2\ngoto join\njoin:\nprint(x)\ngoto loop\n}";
        let module = imp_ir::text::parse(text).unwrap();
        let func = &module.funcs[module.main().unwrap()];
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        let count_phis =
            |selection| PhiPlacement::new(func, &cfg, &dominators, selection, 1_000).phis.len();
        assert_eq!([PhiSelection::Minimal, PhiSelection::Pruned].map(count_phis), [2, 1]);
    }

    #[test]
    fn variable_with_few_phis_is_placed_past_step_limit() {
        assert_eq!(place_in_nest(2, 0).phis.len(), 2);
    }
}
