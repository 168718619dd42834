//! The language features and constructs that are enabled for one program.

use fastrand::Rng;

use super::syntax::Ty;

/// The core of the Bril language, or one of its extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Feature {
    /// Integers, booleans, branches and calls; always used
    Core,
    /// Floating point
    Float,
    /// Pointers, `alloc` and `free`
    #[value(alias = "memory")]
    Mem,
    /// Characters
    Char,
    /// `float2bits` and `bits2float`, if floats are used
    Bitcast,
    /// `set`, `get` and `undef`
    Ssa,
}

impl Feature {
    /// The features that most external passes support.
    pub const COMMON: &[Feature] = &[Feature::Core, Feature::Float, Feature::Mem];
    /// Every feature that the generator supports.
    pub const ALL: &[Feature] =
        &[Self::Core, Self::Float, Self::Mem, Self::Char, Self::Bitcast, Self::Ssa];
}

/// The swarm configuration of one program. Each construct is disabled in many programs, so that a
/// pass that always crashes on it or miscompiles it still reveals its other bugs.
pub(super) struct SwarmConfig {
    features: Vec<Feature>,
    /// The enabled scalar types, each repeated in proportion to its probability.
    pub scalar_types: Vec<Ty>,
    /// Integer constants that overflow when folded, and floats that fold to an infinity or NaN.
    pub boundary_values: bool,
    /// Unreachable code, `nop`, consecutive labels, and branches with identical targets.
    pub degenerate_cfg: bool,
    /// Irreducible control flow, and loops whose header is the entry block.
    pub unstructured_cfg: bool,
    /// Variables that are assigned on only some paths.
    pub partial_definitions: bool,
}

impl SwarmConfig {
    /// Enables a random subset of `allowed_features` and of the optional constructs.
    pub fn new(rng: &mut Rng, allowed_features: &[Feature]) -> SwarmConfig {
        let mut features = Vec::new();
        // Iterating over `ALL` makes the result independent of the order of `allowed_features`.
        for &feature in Feature::ALL {
            let probability_tenths = if Feature::COMMON.contains(&feature) { 5 } else { 3 };
            if rng.u8(..10) < probability_tenths && allowed_features.contains(&feature) {
                features.push(feature);
            }
        }
        let mut scalar_types = vec![Ty::Int, Ty::Int, Ty::Int, Ty::Int, Ty::Bool];
        if features.contains(&Feature::Float) {
            scalar_types.extend([Ty::Float; 3]);
        }
        if features.contains(&Feature::Char) {
            scalar_types.push(Ty::Char);
        }
        SwarmConfig {
            features,
            scalar_types,
            boundary_values: rng.u8(..10) < 5,
            degenerate_cfg: rng.u8(..10) < 5,
            unstructured_cfg: rng.u8(..10) < 6,
            partial_definitions: rng.u8(..10) < 4,
        }
    }

    pub fn has_feature(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
