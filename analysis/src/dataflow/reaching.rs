//! Reaching definitions: the assignments that reach a point along some path without being killed.
//!
//! ```text
//! in[b] = ∪ out[p] over the predecessors p      out[b] = gen[b] ∪ (in[b] − kill[b])
//! ```
//!
//! The entry counts as a definition of every variable. Without that, a variable that is assigned
//! on one path only would seem to have one definition at the join.

use imp_ir::{Cfg, CsrMap, Function, Inst, Var};
use rustc_hash::FxHashMap;

use super::{
    BitSet, Direction, GenKill, Paths, Problem, Transfer, VariableScope, defined_vars, solve,
};

/// The site of a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DefinitionSite {
    /// The function's entry: the variable is a parameter, or uninitialised.
    Entry,
    /// An instruction. For a block's parameter, it is a jump to that block.
    Inst(Inst),
}

/// One assignment of one variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    /// The variable.
    pub var: Var,
    /// Where it is assigned.
    pub site: DefinitionSite,
}

/// The reaching-definitions problem. Its sets contain indices into
/// [`ReachingDefinitions::definitions`].
#[derive(Debug)]
pub struct ReachingDefinitions {
    definitions: Vec<Definition>,
    by_var: CsrMap<Var, usize>,
    by_inst: CsrMap<Inst, usize>,
}

impl ReachingDefinitions {
    /// Creates the problem for the variables of `func` that are in `scope`.
    pub fn new(func: &Function, scope: VariableScope) -> ReachingDefinitions {
        let (mut definitions, mut by_inst) = (Vec::new(), Vec::new());
        for inst in func.insts() {
            for &var in defined_vars(func, inst).iter().filter(|&&var| scope.includes(func, var)) {
                by_inst.push((inst, definitions.len()));
                definitions.push(Definition { var, site: DefinitionSite::Inst(inst) });
            }
        }
        let at_entry = |var| Definition { var, site: DefinitionSite::Entry };
        definitions.extend(scope.collect_variables(func).into_iter().map(at_entry));
        let by_var: Vec<_> = definitions.iter().map(|definition| definition.var).zip(0..).collect();
        ReachingDefinitions {
            definitions,
            by_var: CsrMap::new(func.var_count(), &by_var),
            by_inst: CsrMap::new(func.inst_count(), &by_inst),
        }
    }

    /// The definition that each set element denotes: the assignments in layout order, then those of
    /// the entry.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }

    /// The indices of the definitions of `var`.
    pub fn definitions_of_var(&self, var: Var) -> &[usize] {
        &self.by_var[var]
    }

    /// The indices of the definitions that `inst` generates.
    pub fn definitions_of_inst(&self, inst: Inst) -> &[usize] {
        &self.by_inst[inst]
    }
}

impl Problem for ReachingDefinitions {
    const DIRECTION: Direction = Direction::Forward;
    const PATHS: Paths = Paths::Any;

    fn size(&self) -> usize {
        self.definitions.len()
    }

    fn boundary(&self) -> BitSet {
        let mut set = BitSet::with_capacity(self.size());
        set.extend(
            (0..self.size()).filter(|&index| self.definitions[index].site == DefinitionSite::Entry),
        );
        set
    }

    fn effect(&self, inst: Inst, transfer: &mut Transfer) {
        for &index in self.definitions_of_inst(inst) {
            for &other in self.definitions_of_var(self.definitions[index].var) {
                if other != index {
                    transfer.kill(other);
                }
            }
            transfer.generate(index);
        }
    }
}

/// Unfactored use-def chains: for every use, the list of the definitions that reach it.
#[derive(Debug)]
pub struct UnfactoredChains {
    chains: FxHashMap<(Inst, Var), Vec<DefinitionSite>>,
}

impl UnfactoredChains {
    /// Solves reaching definitions for `func`, and derives the chains from the solution.
    pub fn new(func: &Function, cfg: &Cfg) -> UnfactoredChains {
        UnfactoredChains::with_scope(func, cfg, VariableScope::All)
    }

    /// Like [`UnfactoredChains::new`], for only the variables in `scope`.
    pub fn with_scope(func: &Function, cfg: &Cfg, scope: VariableScope) -> UnfactoredChains {
        let analysis = GenKill::new(func, ReachingDefinitions::new(func, scope));
        let solution = solve(func, cfg, &analysis);
        let problem = &analysis.problem;
        let mut chains = FxHashMap::default();
        for &block in cfg.reverse_postorder() {
            solution.replay(func, &analysis, block, |inst, reaching| {
                for var in func[inst].uses() {
                    let indices = problem
                        .definitions_of_var(var)
                        .iter()
                        .filter(|&&index| reaching.contains(index));
                    let mut sites: Vec<_> =
                        indices.map(|&index| problem.definitions[index].site).collect();
                    sites.sort_unstable();
                    chains.insert((inst, var), sites);
                }
            });
        }
        UnfactoredChains { chains }
    }

    /// The definitions that reach the use of `var` by `inst`, sorted. There are none if `inst` is
    /// unreachable or does not read `var`.
    pub fn reaching_definitions(&self, inst: Inst, var: Var) -> &[DefinitionSite] {
        self.chains.get(&(inst, var)).map_or(&[], Vec::as_slice)
    }
}
