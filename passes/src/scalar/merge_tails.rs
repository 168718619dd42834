//! Tail merging, or cross-jumping: moves the instructions that end every predecessor of a join
//! block into that block. Requires SSA form.
//!
//! ```text
//! a: print(1); x = read(); goto c(x)         a: print(1); goto c
//! b: print(2); y = read(); goto c(y)   =>    b: print(2); goto c
//! c(z): print(z)                             c: x = read(); print(x)
//! ```
//!
//! Two tails are equal if they differ only in the names of the variables that they define. Every
//! path executes the same instructions as before.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Function, Inst, Op, Operand, Var};

use crate::{Change, Context};

/// For a variable, the block that defines it and the number of instructions between its definition
/// and the terminator. It is filled in for the predecessors of each join.
type Definitions = SecondaryMap<Var, Option<(Block, usize)>>;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let cfg = cx.cfg(func);
    let mut definitions = Definitions::new();
    // The parameters that received a result of a merged tail, each with that result.
    let mut replacements = SecondaryMap::<Var, Option<Var>>::new();
    let mut changed = false;
    // In postorder, a merged tail does not move again while uses of its results await replacement.
    for &join in cfg.reverse_postorder().iter().rev() {
        // The results of a tail have no use outside its block, unless that block dominates `join`.
        let predecessors @ &[first, _, ..] = cfg.predecessors(join) else { continue };
        let ends_in_jump = |&block: &Block| func[func.terminator(block)].op == Op::Jump(join);
        if cfg.is_cycle_header(join) || !predecessors.iter().all(ends_in_jump) {
            continue;
        }
        for &block in predecessors {
            for (distance, &inst) in func.body(block).iter().rev().enumerate() {
                if let Some(dest) = func[inst].dest {
                    definitions[dest] = Some((block, distance));
                }
            }
        }
        let length = find_common_tail_length(func, &definitions, predecessors);
        if length > 0 {
            cx.emit_remark(func[get_tail(func, first, length)[0]].span, || {
                "merged the identical instructions that end every path to a join".into()
            });
            merge_tails(func, &definitions, join, predecessors, length, &mut replacements);
            changed = true;
        }
    }
    if changed {
        func.replace_all_uses(|var| replacements[var].map(Operand::from));
    }
    Change::Instructions.when(changed)
}

/// Returns the last `length` instructions of `block` before its terminator.
fn get_tail(func: &Function, block: Block, length: usize) -> &[Inst] {
    let body = func.body(block);
    &body[body.len() - length..]
}

/// Returns the length of the shortest tail of `block` that defines `operand`.
fn find_defining_length(
    definitions: &Definitions,
    block: Block,
    operand: Operand,
) -> Option<usize> {
    let (defining_block, distance) = definitions[operand.var()?]?;
    (defining_block == block).then_some(distance + 1)
}

/// Returns the greatest length at which the tails of all `predecessors` are equal, and their jumps
/// pass corresponding results at the same indices. It scans each block backward once.
fn find_common_tail_length(
    func: &Function,
    definitions: &Definitions,
    predecessors: &[Block],
) -> usize {
    let (first, others) = (predecessors[0], &predecessors[1..]);
    let mut max_length = func.body(first).len();
    for &other in others {
        max_length = max_length.min(func.body(other).len());
        let [first_args, other_args] =
            [first, other].map(|block| &func[func.terminator(block)].args);
        for (&x, &y) in first_args.iter().zip(other_args) {
            let lengths = [(first, x), (other, y)]
                .map(|(block, arg)| find_defining_length(definitions, block, arg));
            // Arguments that do not correspond must be defined before the tail.
            if lengths[0] != lengths[1] {
                max_length = lengths
                    .into_iter()
                    .flatten()
                    .fold(max_length, |max, length| max.min(length - 1));
            }
        }
    }
    let (mut common_length, mut required_length) = (0, 0);
    for length in 1..=max_length {
        for &other in others {
            let Some(defining_length) = match_insts(func, definitions, [first, other], length)
            else {
                return common_length;
            };
            required_length = required_length.max(defining_length);
        }
        if required_length <= length {
            common_length = length;
        }
    }
    common_length
}

/// Compares the instructions that start the tails of `length` in the blocks `a` and `b`. If they
/// correspond, returns the length of the shortest tail that defines their differing operands.
fn match_insts(
    func: &Function,
    definitions: &Definitions,
    [a, b]: [Block; 2],
    length: usize,
) -> Option<usize> {
    let [x, y] = [a, b].map(|block| &func[get_tail(func, block, length)[0]]);
    if x.op != y.op
        || x.dest.map(|dest| func[dest].ty) != y.dest.map(|dest| func[dest].ty)
        || x.args.len() != y.args.len()
    {
        return None;
    }
    let mut required_length = 0;
    for (&arg_a, &arg_b) in x.args.iter().zip(&y.args).filter(|(arg_a, arg_b)| arg_a != arg_b) {
        let defining_length = find_defining_length(definitions, a, arg_a)?;
        if find_defining_length(definitions, b, arg_b) != Some(defining_length) {
            return None;
        }
        required_length = required_length.max(defining_length);
    }
    Some(required_length)
}

/// Moves the tail of the first of `predecessors` to the start of `join`, and deletes the others.
fn merge_tails(
    func: &mut Function,
    definitions: &Definitions,
    join: Block,
    predecessors: &[Block],
    length: usize,
    replacements: &mut SecondaryMap<Var, Option<Var>>,
) {
    let tail = get_tail(func, predecessors[0], length).to_vec();
    let args = &func[func.terminator(predecessors[0])].args;
    let mut is_kept = Vec::new();
    for (&param, &arg) in func[join].params.iter().zip(args) {
        let defining_length = find_defining_length(definitions, predecessors[0], arg);
        replacements[param] = defining_length.filter(|&defining| defining <= length).and(arg.var());
        is_kept.push(replacements[param].is_none());
    }
    func.retain_params(join, predecessors, |index| is_kept[index]);
    for &predecessor in predecessors {
        let end = func.body(predecessor).len();
        func[predecessor].insts.drain(end - length..end);
    }
    func[join].insts.insert_from_slice(0, &tail);
}
