//! Random sampling for both generators, including swarm testing (Groce et al., "Swarm Testing",
//! 2012).
//!
//! In swarm testing each program omits some constructs and favours others. That finds more bugs
//! than one fixed distribution, because constructs compete for space in a program, and some
//! suppress the bugs that others trigger.

use fastrand::Rng;

/// Sampling operations that [`Rng`] lacks. Each consumes one draw.
pub(super) trait RngExt {
    /// Returns `true` with a probability of `percent` in 100.
    fn flip_coin(&mut self, percent: u8) -> bool;

    /// Returns a uniformly random element of `choices`, which must not be empty.
    fn choose_from<T: Copy>(&mut self, choices: &[T]) -> T;
}

impl RngExt for Rng {
    fn flip_coin(&mut self, percent: u8) -> bool {
        self.u8(..100) < percent
    }

    fn choose_from<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.usize(..choices.len())]
    }
}

/// A discrete distribution with randomised weights. Each choice is stored once per unit of weight.
pub(super) struct SwarmTable<T>(Vec<T>);

impl<T: Copy> SwarmTable<T> {
    /// Multiplies each weight in `base_weights` by a random factor, which may be zero. The first
    /// choice also keeps its base weight, so the table is never empty.
    pub fn new(rng: &mut Rng, base_weights: &[(usize, T)]) -> Self {
        let (fallback_weight, fallback) = base_weights[0];
        let mut choices = vec![fallback; fallback_weight];
        for &(weight, choice) in base_weights {
            let factor = rng.choose_from(&[0, 1, 1, 3]);
            choices.extend(std::iter::repeat_n(choice, weight * factor));
        }
        SwarmTable(choices)
    }

    /// Returns a choice, with probability proportional to its weight.
    pub fn sample(&self, rng: &mut Rng) -> T {
        rng.choose_from(&self.0)
    }
}
