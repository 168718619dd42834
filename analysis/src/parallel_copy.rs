//! Parallel-copy sequentialisation (Boissinot, Darte, Rastello, de Dinechin and Guillon,
//! "Revisiting Out-of-SSA Translation", 2009), for block arguments and tail calls.
//!
//! ```text
//! (a, b, c) = (b, a, a)    =>    c = a; t = a; a = b; b = t
//! ```

use std::hash::Hash;

use imp_ir::{Operand, Var};
use rustc_hash::FxHashMap;

/// The source of a copy: a constant, or a location that another copy may overwrite.
pub trait CopySource: Copy {
    /// The destination of a copy, such as a variable or a register.
    type Dest: Copy + Eq + Hash;

    /// Returns the source that reads `dest`.
    fn from_dest(dest: Self::Dest) -> Self;

    /// Returns the location that this source reads, or `None` for a constant.
    fn as_dest(self) -> Option<Self::Dest>;
}

impl CopySource for Operand {
    type Dest = Var;

    fn from_dest(dest: Var) -> Operand {
        Operand::Var(dest)
    }

    fn as_dest(self) -> Option<Var> {
        self.var()
    }
}

/// Returns a sequence of `(dest, source)` copies that is equivalent to executing `copies`
/// simultaneously. The destinations of `copies` must be distinct. Self-copies are omitted.
///
/// Each cycle is broken by saving one of its destinations in `get_temporary(dest)`. That temporary
/// is dead before the next one is requested, so every cycle may use the same one.
pub fn sequentialize_parallel_copy<S: CopySource>(
    copies: &[(S::Dest, S)],
    mut get_temporary: impl FnMut(S::Dest) -> S::Dest,
) -> Vec<(S::Dest, S)> {
    let nontrivial_copies =
        || copies.iter().copied().filter(|&(dest, source)| source.as_dest() != Some(dest));
    let mut pending: FxHashMap<S::Dest, S> = nontrivial_copies().collect();
    let mut reader_counts = FxHashMap::<S::Dest, usize>::default();
    for source in nontrivial_copies().filter_map(|(_, source)| source.as_dest()) {
        *reader_counts.entry(source).or_default() += 1;
    }

    // A copy is ready when no pending copy reads its destination. Emitting it may make the copy
    // into its source ready.
    let mut sequence = Vec::with_capacity(pending.len());
    for (mut dest, _) in nontrivial_copies() {
        while reader_counts.get(&dest).is_none_or(|&count| count == 0)
            && let Some(source) = pending.remove(&dest)
        {
            sequence.push((dest, source));
            let Some(source) = source.as_dest() else { break };
            reader_counts.entry(source).and_modify(|count| *count -= 1);
            dest = source;
        }
    }
    // Only cycles remain, such as a swap.
    for (cycle_start, _) in nontrivial_copies() {
        if !pending.contains_key(&cycle_start) {
            continue;
        }
        let temporary = get_temporary(cycle_start);
        sequence.push((temporary, S::from_dest(cycle_start)));
        let mut dest = cycle_start;
        while let Some(source) = pending.remove(&dest).and_then(S::as_dest) {
            let saved_source = if source == cycle_start { temporary } else { source };
            sequence.push((dest, S::from_dest(saved_source)));
            dest = source;
        }
    }
    sequence
}

#[cfg(test)]
mod tests {
    use cranelift_entity::EntityRef;
    use imp_ir::ConstId;

    use super::*;

    #[test]
    fn sequentialization_preserves_all_copies_of_four_variables() {
        let vars = [0, 1, 2, 3].map(Var::new);
        let mut sources = vars.map(Operand::Var).to_vec();
        sources.push(Operand::Const(ConstId::new(0)));
        let read = |values: &[u64], source: Operand| source.var().map_or(99, |v| values[v.index()]);
        for combination in 0..5usize.pow(4) {
            let copies =
                vars.map(|dest| (dest, sources[combination / 5usize.pow(dest.as_u32()) % 5]));
            let mut values = [10, 11, 12, 13, 0];
            let expected = copies.map(|(_, source)| read(&values, source));
            for (dest, source) in sequentialize_parallel_copy(&copies, |_| Var::new(4)) {
                assert_ne!(source, dest.into(), "{copies:?}");
                values[dest.index()] = read(&values, source);
            }
            assert_eq!(values[..4], expected, "{copies:?}");
        }
    }
}
