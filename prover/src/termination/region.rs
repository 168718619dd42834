//! The region of a goal: its blocks, the locations at which its paths start and end, and the
//! variables that they relate.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use imp_analysis::dataflow::Nest;
use imp_analysis::{CallGraph, FunctionSummary};
use imp_ir::{Block, Cfg, Dominators, FuncId, Inst, Loops, Module, Op, Type, sanitize_line};
use rustc_hash::FxHashSet;

use super::relevance::{BlockSite, Slot, find_live_slots, find_relevant_slots};
use crate::absint::{AnalysisResult, ObligationKind, ProofStatus, Variable};
use crate::presburger::{Budget, Constraint, SymbolicExpr};

/// The maximum number of blocks in a region, including those of its inlined callees.
const MAX_BLOCKS: usize = 400;

/// The maximum number of tracked variables. Any others are arbitrary at each location.
const MAX_VARIABLES: usize = 14;

/// A claim of termination.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal {
    /// After each entry, the loop with this header has finitely many iterations.
    Loop(FuncId, Block),
    /// The function starts no infinite chain of calls within its strongly connected component.
    Recursion(FuncId),
}

struct ControlFlow {
    cfg: Cfg,
    dominators: Dominators,
    wto: Nest,
}

impl ControlFlow {
    fn is_loop_header(&self, block: Block) -> bool {
        self.wto.component_end(self.wto.block_index(block)).is_some()
    }
}

/// The information that all goals of a module share.
pub(super) struct Program<'a> {
    pub module: &'a Module,
    pub analysis: &'a AnalysisResult,
    /// The instructions that may use an unassigned variable.
    pub unassigned_uses: FxHashSet<(FuncId, Inst)>,
    /// The functions with a use that some CFG path reaches without a value.
    partially_assigned: FxHashSet<FuncId>,
    call_graph: CallGraph,
    control_flow: Vec<OnceCell<ControlFlow>>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, analysis: &'a AnalysisResult) -> Program<'a> {
        let summaries: Vec<_> = module.funcs.keys().map(|_| FunctionSummary::default()).collect();
        let uses = analysis.obligations.iter();
        let uses = uses.filter(|it| matches!(it.kind, ObligationKind::Assigned(_)));
        let unproved_uses = uses.clone().filter(|it| it.status == ProofStatus::Unknown);
        Program {
            module,
            analysis,
            unassigned_uses: unproved_uses.map(|it| (it.func, it.inst)).collect(),
            partially_assigned: uses.map(|it| it.func).collect(),
            call_graph: CallGraph::new(module, |id| summaries[id.index()].calls(&module.funcs[id])),
            control_flow: module.funcs.keys().map(|_| OnceCell::new()).collect(),
        }
    }

    fn get_control_flow(&self, id: FuncId) -> &ControlFlow {
        self.control_flow[id.index()].get_or_init(|| {
            let func = &self.module.funcs[id];
            let cfg = Cfg::new(func);
            let dominators = Dominators::new(func, &cfg);
            let wto = Nest::new(func, &cfg, &Loops::new(func, &cfg, &dominators));
            ControlFlow { cfg, dominators, wto }
        })
    }

    fn list_blocks(&self, id: FuncId) -> impl Iterator<Item = BlockSite> {
        self.get_control_flow(id).wto.order().iter().map(move |&block| (id, block))
    }

    /// Returns whether the function `id` has no loop, recursion or tail call.
    fn is_inlinable(&self, id: FuncId) -> bool {
        let flow = self.get_control_flow(id);
        !self.call_graph.is_recursive(id)
            && !self.call_graph.makes_tail_calls(id)
            && !flow.wto.order().iter().any(|&block| flow.is_loop_header(block))
    }

    /// Returns the blocks of the loop, or of the strongly connected component of the call graph.
    fn collect_goal_blocks(&self, goal: Goal) -> Option<Vec<BlockSite>> {
        Some(match goal {
            Goal::Loop(id, header) => {
                let wto = &self.get_control_flow(id).wto;
                let start = wto.block_index(header);
                let component = &wto.order()[start..=wto.component_end(start)?];
                component.iter().map(|&block| (id, block)).collect()
            }
            Goal::Recursion(id) => {
                let members = self.call_graph.components().find(|members| members.contains(&id))?;
                members.iter().flat_map(|&member| self.list_blocks(member)).collect()
            }
        })
    }

    /// Appends to `blocks` those of the inlinable functions that they call, and returns those
    /// functions. Returns `None` if there are too many blocks.
    fn add_inlined_callees(&self, blocks: &mut Vec<BlockSite>) -> Option<BTreeSet<FuncId>> {
        let mut callees = BTreeSet::new();
        for index in 0..=MAX_BLOCKS {
            let Some(&(id, block)) = blocks.get(index) else { return Some(callees) };
            let func = &self.module.funcs[id];
            for &inst in &func[block].insts {
                if let Op::Call(callee) = func[inst].op
                    && self.is_inlinable(callee)
                    && callees.insert(callee)
                {
                    blocks.extend(self.list_blocks(callee));
                }
            }
        }
        None
    }
}

/// A loop header, or the entry of a recursive function.
pub(super) struct Location {
    pub site: BlockSite,
    /// Whether the goal is violated by visiting this location infinitely often.
    pub is_goal: bool,
    /// Whether each variable is live here. By convention, a dead one is zero.
    pub is_live: Vec<bool>,
}

impl Location {
    /// Returns whether every variable of `expr` is live here.
    pub fn can_evaluate(&self, expr: &SymbolicExpr) -> bool {
        expr.variables().all(|var| self.is_live[var])
    }
}

pub(super) struct Region<'a> {
    pub program: &'a Program<'a>,
    pub goal: Goal,
    /// The blocks of the goal and of `inlined_callees`.
    pub blocks: FxHashSet<BlockSite>,
    pub inlined_callees: BTreeSet<FuncId>,
    pub locations: Vec<Location>,
    pub relevant: BTreeSet<Slot>,
    /// The tracked variables. Symbolic variable `i` is `variables[i]` at the start of a path.
    pub variables: Vec<Slot>,
}

impl<'a> Region<'a> {
    /// Returns the region of `goal`, unless it is too large.
    pub fn new(program: &'a Program<'a>, goal: Goal, budget: &mut Budget) -> Option<Region<'a>> {
        let module = program.module;
        (budget.remaining() > 0).then_some(())?;
        let mut blocks = program.collect_goal_blocks(goal)?;
        budget.charge(20 * blocks.len());
        let inlined_callees = program.add_inlined_callees(&mut blocks)?;
        let relevant = find_relevant_slots(module, &blocks, &inlined_callees);
        let live_in = find_live_slots(module, &blocks, &relevant);
        let is_goal = |(id, block): BlockSite| match goal {
            Goal::Loop(func, header) => (id, block) == (func, header),
            Goal::Recursion(_) => {
                block == module.funcs[id].entry() && !inlined_callees.contains(&id)
            }
        };
        let mut sites = blocks.clone();
        sites.retain(|&it| is_goal(it) || program.get_control_flow(it.0).is_loop_header(it.1));
        let is_live = |slot: &Slot, site: &BlockSite| {
            matches!(slot, Slot::Global(_)) || live_in[site].contains(slot)
        };
        let tracked = relevant.iter().filter(|slot| sites.iter().any(|site| is_live(slot, site)));
        let variables: Vec<_> = tracked.copied().take(MAX_VARIABLES).collect();
        let to_location = |&site: &BlockSite| Location {
            site,
            is_goal: is_goal(site),
            is_live: variables.iter().map(|slot| is_live(slot, &site)).collect(),
        };
        let locations = sites.iter().map(to_location).collect();
        let blocks = blocks.into_iter().collect();
        Some(Region { program, goal, blocks, inlined_callees, locations, relevant, variables })
    }

    pub fn find_location(&self, site: BlockSite) -> Option<usize> {
        self.locations.iter().position(|location| location.site == site)
    }

    /// Returns the source name of each variable.
    pub fn format_names(&self) -> Vec<String> {
        let module = self.program.module;
        let format_slot = |&slot: &Slot| {
            let name = module.symbols.format_name(match slot {
                Slot::Local(func, var) => module.funcs[func][var].name,
                Slot::Global(global) => module.globals[global].name,
            });
            let name = sanitize_line(&name).to_string();
            if let Type::Array(_) = slot.get_type(module) { format!("len({name})") } else { name }
        };
        self.variables.iter().map(format_slot).collect()
    }

    /// Returns the variables whose invariants at `location` are used. An invariant does not
    /// constrain an unassigned variable, so a function that may have one is excluded.
    fn list_analysed_variables(&self, location: &Location) -> Vec<Option<Variable>> {
        let is_excluded = self.program.partially_assigned.contains(&location.site.0);
        let to_variable = |(&slot, &is_live): (&Slot, &bool)| match slot {
            _ if is_excluded || !is_live => None,
            Slot::Local(_, var) => Some(Variable::Local(var)),
            Slot::Global(global) => Some(Variable::Global(global)),
        };
        self.variables.iter().zip(&location.is_live).map(to_variable).collect()
    }

    /// Returns the invariant that abstract interpretation computed at `location`.
    pub fn collect_invariant(&self, location: &Location) -> Vec<Constraint> {
        let (func, block) = location.site;
        self.program.analysis.collect_invariant(
            func,
            block,
            &self.list_analysed_variables(location),
        )
    }

    /// Returns a disjunction that holds if `location` is the first goal location that an execution
    /// visits after it enters the region.
    pub fn collect_initial_states(&self, location: &Location) -> Vec<Vec<Constraint>> {
        let Program { module, analysis, .. } = self.program;
        let (id, header) = location.site;
        let (func, flow) = (&module.funcs[id], self.program.get_control_flow(id));
        let variables = self.list_analysed_variables(location);
        let mut entering = flow.cfg.predecessors(header).to_vec();
        entering.retain(|&block| !self.blocks.contains(&(id, block)));
        let is_plain_jump = |&block: &Block| func[func.terminator(block)].args.is_empty();
        let has_single_entry = (self.blocks.iter())
            .all(|&(owner, block)| owner != id || flow.dominators.dominates(header, block));
        if header == func.entry() || !has_single_entry || !entering.iter().all(is_plain_jump) {
            return analysis.collect_disjuncts(location.site, false, &variables);
        }
        let states_after = |block| analysis.collect_disjuncts((id, block), true, &variables);
        entering.into_iter().flat_map(states_after).collect()
    }
}
