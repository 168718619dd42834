//! The call graph, and its strongly connected components (SCCs).

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use imp_ir::{Block, CsrMap, FuncId, Inst, Module, Op};

/// A direct call, which may be a tail call.
#[derive(Clone, Copy)]
pub struct CallSite {
    /// The function that contains the call.
    pub caller: FuncId,
    /// The called function.
    pub callee: FuncId,
    /// The block that contains the call.
    pub block: Block,
    /// The call instruction.
    pub inst: Inst,
}

/// The direct calls and closure references between the functions of a module.
pub struct CallGraph {
    outgoing: CsrMap<FuncId, CallSite>,
    incoming: CsrMap<FuncId, CallSite>,
    /// The functions that each function creates a closure of.
    closures: CsrMap<FuncId, FuncId>,
    address_taken: EntitySet<FuncId>,
    tail_callers: EntitySet<FuncId>,
    /// Every function, callers first, with the members of an SCC adjacent.
    order: Vec<FuncId>,
    /// The first member of each function's strongly connected component.
    leaders: SecondaryMap<FuncId, Option<FuncId>>,
    main: Option<FuncId>,
}

impl CallGraph {
    /// Builds the graph. `calls_of` returns the [`calls`](crate::FunctionSummary::calls) of a
    /// function.
    pub fn new<'a>(module: &Module, calls_of: impl Fn(FuncId) -> &'a [(Block, Inst)]) -> CallGraph {
        let mut sites = Vec::new();
        let mut closures = Vec::new();
        let mut tail_callers = EntitySet::new();
        for (caller, func) in &module.funcs {
            for &(block, inst) in calls_of(caller) {
                let op = func[inst].op;
                if op.without_tail().is_some() {
                    tail_callers.insert(caller);
                }
                match op {
                    Op::Call(callee) | Op::TailCall(callee) => {
                        sites.push(CallSite { caller, callee, block, inst });
                    }
                    Op::Closure(referenced) => closures.push((caller, referenced)),
                    _ => {}
                }
            }
        }
        let func_count = module.funcs.len();
        let group_sites_by = |key: fn(&CallSite) -> FuncId| {
            CsrMap::new(
                func_count,
                &sites.iter().map(|site| (key(site), *site)).collect::<Vec<_>>(),
            )
        };
        let mut graph = CallGraph {
            outgoing: group_sites_by(|site| site.caller),
            incoming: group_sites_by(|site| site.callee),
            closures: CsrMap::new(func_count, &closures),
            address_taken: EntitySet::new(),
            tail_callers,
            order: Vec::with_capacity(func_count),
            leaders: SecondaryMap::new(),
            main: module.main(),
        };
        graph.address_taken.extend(closures.iter().map(|&(_, referenced)| referenced));
        let edges: Vec<_> = sites.iter().map(|site| (site.caller, site.callee)).collect();
        for component in imp_ir::strongly_connected_components(func_count, &edges).into_iter().rev()
        {
            for &func in &component {
                graph.leaders[func] = Some(component[0]);
            }
            graph.order.extend(component);
        }
        graph
    }

    /// The call sites in `caller`.
    pub fn calls_in(&self, caller: FuncId) -> &[CallSite] {
        &self.outgoing[caller]
    }

    /// The call sites whose target is `callee`.
    pub fn calls_to(&self, callee: FuncId) -> &[CallSite] {
        &self.incoming[callee]
    }

    /// Every function. Except in recursion, a caller comes before its callees.
    pub fn top_down(&self) -> impl DoubleEndedIterator<Item = FuncId> {
        self.order.iter().copied()
    }

    /// The SCCs in bottom-up order: callees first.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[FuncId]> {
        self.order.chunk_by(|&a, &b| self.leaders[a] == self.leaders[b]).rev()
    }

    /// The representative of the SCC of `func`.
    pub fn component_leader(&self, func: FuncId) -> FuncId {
        self.leaders[func].expect("every function is in a component")
    }

    /// Whether the caller and callee of `site` are in the same SCC.
    pub fn is_recursive_call(&self, site: &CallSite) -> bool {
        self.leaders[site.caller] == self.leaders[site.callee]
    }

    /// Whether `func` is directly or mutually recursive.
    pub fn is_recursive(&self, func: FuncId) -> bool {
        self.outgoing[func].iter().any(|site| self.is_recursive_call(site))
    }

    /// The directly recursive call sites in `func`.
    pub fn self_calls(&self, func: FuncId) -> impl Iterator<Item = &CallSite> + Clone {
        self.outgoing[func].iter().filter(move |site| site.callee == func)
    }

    /// Whether `func` contains a tail call, and so may return a value that none of its `return`s
    /// does.
    pub fn makes_tail_calls(&self, func: FuncId) -> bool {
        self.tail_callers.contains(func)
    }

    /// Whether a closure of `func` exists, so that any `apply` may call it.
    pub fn is_address_taken(&self, func: FuncId) -> bool {
        self.address_taken.contains(func)
    }

    /// Whether `func` has callers besides its call sites, so that it must keep its signature.
    pub fn is_exported(&self, func: FuncId) -> bool {
        self.is_root(func) || self.is_address_taken(func)
    }

    /// A module with no `main` is a library, in which every function is a root.
    fn is_root(&self, func: FuncId) -> bool {
        self.main.is_none_or(|main| main == func)
    }

    /// Returns the functions reachable from a root through calls and closures.
    pub fn find_reachable(&self, module: &Module) -> FixedBitSet {
        let mut worklist: Vec<_> = module.funcs.keys().filter(|&func| self.is_root(func)).collect();
        let mut reachable = FixedBitSet::with_capacity(module.funcs.len());
        while let Some(func) = worklist.pop() {
            if !reachable.put(func.index()) {
                worklist.extend(self.outgoing[func].iter().map(|site| site.callee));
                worklist.extend(&self.closures[func]);
            }
        }
        reachable
    }
}
