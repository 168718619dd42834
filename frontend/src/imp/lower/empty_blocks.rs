//! Removes the forwarding blocks, which contain only a jump, that nested statements produce.
//!
//! ```text
//! then:  x = 1; goto endif            then:  x = 1; goto while
//! endif: goto while             =>
//! ```

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use imp_ir::{Block, Function, Op, Symbol};
use rustc_hash::FxHashMap;

/// Maps each removed block to a later block on its chain of jumps.
type Forwarding = SecondaryMap<Block, PackedOption<Block>>;

pub(super) fn remove_empty_blocks(func: &mut Function) {
    let mut forwarding = Forwarding::new();
    for &block in func.layout[1..].iter().rev() {
        if let [inst] = func[block].insts[..]
            && let Op::Jump(target) = func[inst].op
        {
            // An empty infinite loop must keep one block.
            let target = resolve_forwarding(&mut forwarding, target);
            if target != block {
                forwarding[block] = target.into();
            }
        }
    }
    func.layout.retain(|&block| forwarding[block].is_none());

    let mut next_numbers = FxHashMap::<Symbol, u32>::default();
    for index in 0..func.layout.len() {
        let block = func.layout[index];
        let terminator = func.terminator(block);
        for target in func[terminator].op.targets_mut() {
            *target = resolve_forwarding(&mut forwarding, *target);
        }
        if let Op::Branch([if_true, if_false]) = func[terminator].op
            && if_true == if_false
        {
            func[terminator].replace(Op::Jump(if_true), &[]);
        }
        // Renumber the remaining blocks consecutively, in layout order.
        let next_number = next_numbers.entry(func[block].name.stem).or_default();
        func[block].name.number = *next_number;
        *next_number += 1;
    }
}

/// Returns the end of the chain of jumps from `block`, with path halving as in union-find.
fn resolve_forwarding(forwarding: &mut Forwarding, mut block: Block) -> Block {
    while let Some(next) = forwarding[block].expand() {
        let grandparent = forwarding[next].expand().unwrap_or(next);
        forwarding[block] = grandparent.into();
        block = grandparent;
    }
    block
}
