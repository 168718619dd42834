//! Static estimation of how often each function is called, for the inlining heuristics.

use cranelift_entity::SecondaryMap;
use imp_analysis::CallGraph;
use imp_ir::FuncId;

use crate::manager::ModuleContext;

/// The assumed number of invocations of a recursive or address-taken function, per call from
/// outside its strongly connected component.
const ASSUMED_CALLS_PER_ENTRY: f64 = 16.0;

/// Estimates saturate at this value, so that a deep call chain does not overflow to infinity.
const MAX_CALL_COUNT: f64 = 1e100;

/// Returns the estimated number of calls of each function in one execution of the program. Block
/// frequencies are propagated top-down through the call graph.
pub(super) fn estimate_call_counts(
    module_cx: &ModuleContext,
    graph: &CallGraph,
) -> SecondaryMap<FuncId, f64> {
    let mut call_counts = SecondaryMap::<FuncId, f64>::new();
    for scc in graph.components().rev() {
        let sites = scc.iter().flat_map(|&id| graph.calls_to(id));
        let entry_sites = sites.filter(|site| !graph.is_recursive_call(site));
        let mut count: f64 =
            entry_sites.map(|site| call_counts[site.caller] * module_cx.call_frequency(site)).sum();
        if scc.iter().any(|&id| graph.is_exported(id)) {
            count += 1.0;
        }
        if graph.is_recursive(scc[0]) || graph.is_address_taken(scc[0]) {
            count *= ASSUMED_CALLS_PER_ENTRY;
        }
        for &id in scc {
            call_counts[id] = count.min(MAX_CALL_COUNT);
        }
    }
    call_counts
}
