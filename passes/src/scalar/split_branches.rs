//! Branch splitting: turns a branch on `&` or `|` into two branches, as in short-circuit
//! evaluation. Requires SSA form.
//!
//! ```text
//! c = p & q                          if p goto second else no
//! if c goto yes else no        =>    second: if q goto yes else no
//! ```
//!
//! The condition must have no other use, so no path executes more instructions than before. Later
//! passes then know the value of each condition on both outgoing edges, and `sink` can move the
//! computation of `q` into the second block.

use imp_analysis::Value;
use imp_ir::{Function, InstData, Op};

use crate::{Change, Context};

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let chains = cx.chains(func);
    func.update_use_lists();
    let mut change = Change::None;
    let mut worklist = func.layout.clone();
    while let Some(block) = worklist.pop() {
        let branch = func.terminator(block);
        let Op::Branch(targets @ [then_block, else_block]) = func[branch].op else { continue };
        let condition @ Value::Inst(inst) = chains.arg(func, branch, 0) else { continue };
        let (op @ (Op::And | Op::Or), &[lhs, rhs]) = (func[inst].op, &func[inst].args[..]) else {
            continue;
        };
        if chains.count_uses(func, condition) > 1 {
            continue;
        }
        let rhs_block = func.add_block(block);
        func.append_inst(
            rhs_block,
            InstData::new(Op::Branch(targets), None, &[rhs], func[branch].span),
        );
        let lhs_targets =
            if op == Op::And { [rhs_block, else_block] } else { [then_block, rhs_block] };
        func.set_branch(block, lhs, lhs_targets);
        worklist.extend([block, rhs_block]);
        change = Change::Cfg;
    }
    change
}
