//! Resource limits of a run.

use imp_ir::IBig;

/// The resource limits of one run. The default, intended for interactive runs, does not bound the
/// running time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Maximum number of executed instructions.
    pub steps: u64,
    /// Maximum total cost, roughly in nanoseconds, of the operations that do not take constant
    /// time: big-integer arithmetic, allocation, large frames and output. Together with `steps`,
    /// it bounds the running time.
    pub work: u64,
    /// Maximum call depth, including `main`.
    pub depth: usize,
    /// Maximum size in bytes of all arrays, allocations, big integers and call frames.
    pub memory: usize,
    /// Maximum size in bits of an integer. Results of up to 128 bits are always allowed.
    pub int_bits: usize,
    /// Whether allocations may be live at normal termination, as under a garbage collector.
    /// Otherwise a leak is undefined behaviour.
    pub allows_leaks: bool,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            steps: u64::MAX,
            work: u64::MAX,
            depth: 10_000_000,
            memory: 1 << 30,
            int_bits: 1 << 24,
            allows_leaks: false,
        }
    }
}

/// Returns the number of limbs (machine words) in the magnitude of `value`. Memory and work are
/// accounted per limb.
#[inline]
pub(crate) fn count_limbs(value: &IBig) -> usize {
    value.as_sign_words().1.len()
}
