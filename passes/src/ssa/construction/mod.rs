//! Construction of pruned SSA form (Cytron et al., "Efficiently Computing Static Single Assignment
//! Form and the Control Dependence Graph", 1991). Each definition gets its own variable, and each
//! live phi becomes a block parameter.
//!
//! ```text
//! a: x = 1; goto c               a: x = 1; goto c(x)
//! b: x = 2; goto c         =>    b: x.1 = 2; goto c(x.1)
//! c: print(x)                    c(x.2): print(x.2)
//! ```
//!
//! Only the variables that violate SSA form are renamed, so the same code repairs SSA form after a
//! pass has duplicated some definitions. Reading an uninitialised variable is undefined behaviour.
//! Such a use is replaced with zero, so that later passes can move it freely. So is `undef`, even
//! in a function that is already in SSA form.
//!
//! The number of phis can be quadratic. A function that needs too many stays in non-SSA form, and
//! the passes that require SSA form skip it.

mod rename;

use cranelift_entity::EntitySet;
use imp_analysis::{PhiPlacement, PhiSelection, compute_phi_step_limit};
use imp_ir::{Cfg, Dominators, Form, Function, Var};

use self::rename::rename_vars;
use crate::manager::replace_undefs;
use crate::{Change, Context};

/// A block with more predecessors than this is split into a tree of join blocks.
const MAX_UNSPLIT_PREDECESSORS: usize = 32;

/// Maximum number of predecessors of each block in that tree.
const JOIN_TREE_FAN_IN: usize = 8;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    if func.form == Form::Ssa {
        return Change::Instructions.when(replace_undefs(func));
    }
    let has_split_joins = split_large_joins(func, cx.cfg(func));
    let updated_cfg = has_split_joins.then(|| Cfg::new(func));
    let updated_dominators = updated_cfg.as_ref().map(|cfg| Dominators::new(func, cfg));
    let cfg = updated_cfg.as_ref().unwrap_or_else(|| cx.cfg(func));
    let dominators = updated_dominators.as_ref().unwrap_or_else(|| cx.dominators(func));

    let step_limit = compute_phi_step_limit(func);
    let placement = PhiPlacement::new(func, cfg, dominators, PhiSelection::Pruned, step_limit);
    if !placement.unplaced_vars.is_empty() {
        cx.report_phi_limit(func.span);
        return Change::Cfg.when(has_split_joins);
    }
    rename_vars(func, cfg, dominators, &placement);
    replace_undefs(func);
    func.form = Form::Ssa;
    Change::Cfg
}

/// Restores SSA form after a pass has given some variables several definitions, for example by
/// cloning blocks. Block parameters count as definitions.
pub(crate) fn repair_ssa(func: &mut Function) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    let placement = PhiPlacement::new(func, &cfg, &dominators, PhiSelection::Pruned, usize::MAX);
    rename_vars(func, &cfg, &dominators, &placement);
}

/// Like [`repair_ssa`], for a pass that creates any number of variables. Returns the variables
/// whose phis exceed the limit. If there are any, nothing is changed.
pub(crate) fn try_repair_ssa(func: &mut Function) -> Result<(), EntitySet<Var>> {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    let step_limit = compute_phi_step_limit(func);
    let placement = PhiPlacement::new(func, &cfg, &dominators, PhiSelection::Pruned, step_limit);
    if !placement.unplaced_vars.is_empty() {
        return Err(placement.unplaced_vars);
    }
    rename_vars(func, &cfg, &dominators, &placement);
    Ok(())
}

/// Routes the incoming edges of each block with very many predecessors through a tree of join
/// blocks. Returns whether it added any block.
///
/// Every edge passes an argument for every parameter, which is quadratic if each predecessor
/// assigns a different variable. In the tree, such a variable is a parameter of only one block per
/// level. Where that saves nothing, `simplify-cfg` removes the tree again.
fn split_large_joins(func: &mut Function, cfg: &Cfg) -> bool {
    let old_block_count = func.layout.len();
    for &join in cfg.reverse_postorder() {
        if cfg.predecessors(join).len() <= MAX_UNSPLIT_PREDECESSORS {
            continue;
        }
        let mut predecessors = cfg.predecessors(join).to_vec();
        predecessors.sort_unstable_by_key(|&predecessor| cfg.rpo_index(predecessor));
        // Back edges and entry edges get separate trees. Merging them would create a new loop
        // header.
        let entry_count = predecessors
            .partition_point(|&predecessor| cfg.rpo_index(predecessor) < cfg.rpo_index(join));
        let latches = predecessors.split_off(entry_count);
        for mut level in [latches, predecessors] {
            while level.len() > JOIN_TREE_FAN_IN {
                let groups = level.chunks(JOIN_TREE_FAN_IN);
                level = groups.map(|group| func.split_predecessors(group, join)).collect();
            }
        }
    }
    func.layout.len() > old_block_count
}
