//! Static block-frequency estimation (Wu and Larus, "Static Branch Frequency and Program Profile
//! Analysis", 1994). It guides profitability decisions only, and never correctness.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, Function, Loops, Op};

/// The assumed trip count of a loop with one exit.
const ASSUMED_TRIP_COUNT: f64 = 8.0;

/// The assumed probability that a loop's guard enters the loop.
const LOOP_ENTRY_PROBABILITY: f64 = 0.7;

/// Frequencies are clamped to this and its reciprocal, so that deep loop nests do not overflow.
const MAX_FREQUENCY: f64 = 1e100;

/// Returns the estimated execution count of each reachable block, per call of `func`.
pub fn estimate_block_frequencies(
    func: &Function,
    cfg: &Cfg,
    loops: &Loops,
) -> SecondaryMap<Block, f64> {
    let trip_counts = func.new_block_map(1.0);
    let mut estimator = FrequencyEstimator {
        func,
        cfg,
        loops,
        relative_frequencies: func.new_block_map(None),
        trip_counts,
    };
    // The probability that one iteration takes a back edge determines the loop's trip count.
    let mut blocks = Vec::new();
    for loop_id in loops.inner_first() {
        let header = loops.header(loop_id);
        blocks.clear();
        blocks.extend(loops.own_blocks(loop_id));
        blocks.extend(loops.children(loop_id).iter().map(|&child| loops.header(child)));
        blocks.sort_unstable_by_key(|&block| cfg.rpo_index(block));
        estimator.propagate_frequencies(&blocks);
        let back_edge_probability: f64 = loops
            .latches(loop_id, cfg)
            .map(|latch| estimator.compute_edge_frequency(latch, header))
            .sum();
        estimator.trip_counts[header] =
            1.0 / (1.0 - back_edge_probability).max(0.5 / ASSUMED_TRIP_COUNT);
    }
    estimator.propagate_frequencies(cfg.reverse_postorder());
    let mut frequency = func.new_block_map(0.0);
    for &block in cfg.reverse_postorder() {
        frequency[block] = estimator.compute_block_frequency(block);
    }
    scale_irreducible_cycles(func, cfg, loops, &mut frequency);
    frequency
}

/// Multiplies the frequency of the blocks in irreducible cycles, which are not natural loops, by
/// the assumed trip count. A cycle is approximated by the range of the reverse postorder that its
/// retreating edge spans.
fn scale_irreducible_cycles(
    func: &Function,
    cfg: &Cfg,
    loops: &Loops,
    frequency: &mut SecondaryMap<Block, f64>,
) {
    let mut cycle_start = usize::MAX;
    for (index, &block) in cfg.reverse_postorder().iter().enumerate().rev() {
        for &target in func.successors(block) {
            let is_back_edge =
                || loops.loop_with_header(target).is_some_and(|id| loops.contains(id, block));
            if cfg.rpo_index(target) <= index && !is_back_edge() {
                cycle_start = cycle_start.min(cfg.rpo_index(target));
            }
        }
        if index >= cycle_start {
            frequency[block] = clamp_frequency(frequency[block] * ASSUMED_TRIP_COUNT);
        }
    }
}

fn clamp_frequency(frequency: f64) -> f64 {
    frequency.clamp(1.0 / MAX_FREQUENCY, MAX_FREQUENCY)
}

struct FrequencyEstimator<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// For each block, the header of an enclosing loop and the block's frequency relative to it. So
    /// an outer loop need not revisit the blocks of an inner one.
    relative_frequencies: SecondaryMap<Block, Option<(Block, f64)>>,
    /// For a loop header, its execution count per entry of the loop.
    trip_counts: SecondaryMap<Block, f64>,
}

impl FrequencyEstimator<'_> {
    /// Propagates frequencies along forward edges, with the first of `blocks` executing once.
    fn propagate_frequencies(&mut self, blocks: &[Block]) {
        let cfg = self.cfg;
        for &block in &blocks[1..] {
            let forward_predecessors = cfg
                .predecessors(block)
                .iter()
                .filter(|&&from| cfg.rpo_index(from) < cfg.rpo_index(block));
            let entry_frequency: f64 =
                forward_predecessors.map(|&from| self.compute_edge_frequency(from, block)).sum();
            self.relative_frequencies[block] =
                Some((blocks[0], clamp_frequency(entry_frequency * self.trip_counts[block])));
        }
    }

    /// Returns the frequency of `block` in the latest propagation, with path halving as in
    /// union-find.
    fn compute_block_frequency(&mut self, mut block: Block) -> f64 {
        let mut total = 1.0;
        while let Some((mut header, mut relative)) = self.relative_frequencies[block] {
            if let Some((outer, outer_relative)) = self.relative_frequencies[header] {
                header = outer;
                relative = clamp_frequency(relative * outer_relative);
                self.relative_frequencies[block] = Some((header, relative));
            }
            block = header;
            total = clamp_frequency(total * relative);
        }
        total
    }

    /// Whether `to` is the header or the preheader of a loop that `from` is not in.
    fn enters_loop(&self, from: Block, to: Block) -> bool {
        let next = if let &[only] = self.func.successors(to) { only } else { to };
        let entered = self.loops.loop_with_header(to).or(self.loops.loop_with_header(next));
        entered.is_some_and(|loop_id| !self.loops.contains(loop_id, from))
    }

    /// Whether `block` is an infinite loop of one block, or the preheader of one.
    fn is_infinite_loop(&self, block: Block) -> bool {
        matches!(self.func.successors(block), &[next] if self.func.successors(next) == [next])
    }

    fn compute_edge_frequency(&mut self, from: Block, to: Block) -> f64 {
        let Op::Branch([then_block, else_block]) = self.func[self.func.terminator(from)].op else {
            return self.compute_block_frequency(from);
        };
        let other = if to == then_block { else_block } else { then_block };
        let stays_in_loop = |target| {
            self.loops.innermost(from).is_none_or(|loop_id| self.loops.contains(loop_id, target))
        };
        let probability = match (stays_in_loop(to), stays_in_loop(other)) {
            _ if self.is_infinite_loop(to) => 0.0,
            _ if self.is_infinite_loop(other) => 1.0,
            (true, false) => 1.0 - 1.0 / ASSUMED_TRIP_COUNT,
            (false, true) => 1.0 / ASSUMED_TRIP_COUNT,
            _ => match (self.enters_loop(from, to), self.enters_loop(from, other)) {
                (true, false) => LOOP_ENTRY_PROBABILITY,
                (false, true) => 1.0 - LOOP_ENTRY_PROBABILITY,
                _ => 0.5,
            },
        };
        self.compute_block_frequency(from) * probability
    }
}
