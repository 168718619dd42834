//! Detects the functions that may rely on `and` and `or` not reading their second operand. The IR's
//! operations always read both, which differs only if the second has no value.

use cranelift_entity::SecondaryMap;
use imp_analysis::find_maybe_uninit_uses;
use imp_ir::{Block, Cfg, Dominators, Function, Op, Operand, Var};

/// The number of preceding instructions that are searched for an assignment to an operand.
const MAX_SCAN_LENGTH: usize = 32;

/// Whether the second operand of an `and` or `or` of `func` may be unassigned or `undef`. `uses`
/// has the block of each, and its index in that block.
pub(super) fn may_skip_missing_operand(
    func: &Function,
    uses: &[(Block, usize)],
    has_undef: bool,
) -> bool {
    // These cases cover most functions, and are much cheaper than the analysis.
    let mut is_assigned_on_entry = None;
    let mut is_always_assigned = |&(block, index): &(Block, usize)| {
        let insts = &func[block].insts;
        let Operand::Var(var) = func[insts[index]].args[1] else { return true };
        let mut preceding = insts[..index].iter().rev().take(MAX_SCAN_LENGTH);
        preceding.any(|&inst| func[inst].dest == Some(var))
            || (block != func.entry()
                && is_assigned_on_entry.get_or_insert_with(|| mark_entry_definitions(func))[var])
    };
    if uses.is_empty() || (!has_undef && uses.iter().all(&mut is_always_assigned)) {
        return false;
    }
    let cfg = Cfg::new(func);
    find_maybe_uninit_uses(func, &cfg, &Dominators::new(func, &cfg)).iter().any(|found| {
        let data = &func[found.inst];
        matches!(data.op, Op::And | Op::Or) && data.args[1] == found.var.into()
    })
}

/// Marks the parameters, and the variables that the entry block assigns.
fn mark_entry_definitions(func: &Function) -> SecondaryMap<Var, bool> {
    let mut is_assigned = func.new_var_map(false);
    let dests = func[func.entry()].insts.iter().filter_map(|&inst| func[inst].dest);
    for var in func.params.iter().copied().chain(dests) {
        is_assigned[var] = true;
    }
    is_assigned
}
