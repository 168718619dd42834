//! The heuristics of one attempt to find a certificate, and the order of the attempts.

use crate::equivalence::checker::{SOURCE, TARGET};

/// Where the leading program stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CutPoints {
    /// At loop headers, and at the joins whose labels both programs have.
    Labels,
    /// At every join.
    Joins,
    /// At loop headers. The paths between them are enumerated.
    Headers,
    /// At the start of each loop body, where the exit tests have shown that an iteration follows.
    Bodies,
    /// Nowhere. Each loop is unrolled, or analysed apart from the other program.
    None,
}

/// Where the other program stops, once the leading one has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Alignment {
    /// At the block with the same label, or else as for `Values`.
    Label,
    /// At its next cut point.
    Lockstep,
    /// Where most of its values equal the leader's.
    Values,
    /// At any block where the leader has all of its values, even in the middle of a loop.
    Unstructured,
}

/// What an invariant may state. Each kind includes the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Inference {
    Equalities,
    /// The comparisons that guard the leader's back edges, and values that are functions of others.
    Guards,
    /// Linear relations, and closed forms that are linear in the iteration count.
    Affine,
    /// Inequalities, guessed from initial values and branch conditions.
    Bounds,
    /// Closed forms up to degree three.
    Polynomial,
}

/// How calls of paired functions are executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Calls {
    /// All are uninterpreted.
    Abstract,
    /// A call is uninterpreted if the other program makes it too, and is executed otherwise.
    Matched,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Strategy {
    /// The side that runs first, and whose cut points decide the nodes.
    pub leader: usize,
    pub cut_points: CutPoints,
    pub alignment: Alignment,
    pub inference: Inference,
    pub calls: Calls,
    pub allocates_privately: bool,
    /// Whether only back edges share a node, so that no join loses a path condition.
    pub is_path_sensitive: bool,
    /// How often a loop that only one program is in is unrolled, before it needs an invariant.
    pub max_unrolling: usize,
    /// The relative amount of work that an attempt may do.
    pub weight: usize,
}

/// How two functions differ, which suggests the strategy that is likely to succeed.
pub(super) struct Features {
    pub has_different_calls: bool,
    pub has_different_memory_accesses: bool,
    pub has_duplicated_blocks: bool,
    pub is_small: bool,
}

/// Suits a pass that keeps most of the CFG, and takes linear time.
const BY_LABEL: Strategy = Strategy {
    leader: TARGET,
    cut_points: CutPoints::Labels,
    alignment: Alignment::Label,
    inference: Inference::Equalities,
    calls: Calls::Abstract,
    allocates_privately: false,
    is_path_sensitive: false,
    max_unrolling: 3,
    weight: 4,
};

/// Returns the strategies to try, in order.
pub(super) fn list_strategies(features: &Features) -> Vec<Strategy> {
    let &Features {
        has_different_calls, has_different_memory_accesses, has_duplicated_blocks, ..
    } = features;
    let calls = if has_different_calls { Calls::Matched } else { Calls::Abstract };
    let by_label = |inference| Strategy { calls, inference, ..BY_LABEL };
    let by_value = |inference| Strategy {
        cut_points: CutPoints::Joins,
        alignment: Alignment::Values,
        ..by_label(inference)
    };
    // It may have to repeat all that partial evaluation executed.
    let private =
        Strategy { allocates_privately: true, weight: 16, ..by_label(Inference::Equalities) };
    let is_restructured = has_different_calls || has_duplicated_blocks;
    let candidates = [
        (true, BY_LABEL),
        (is_restructured, by_value(Inference::Guards)),
        (has_different_memory_accesses, private),
        (has_different_calls, by_label(Inference::Equalities)),
        (!is_restructured, by_value(Inference::Guards)),
        (
            features.is_small,
            Strategy { leader: SOURCE, calls: Calls::Matched, ..by_value(Inference::Guards) },
        ),
        (true, by_label(Inference::Affine)),
        (has_duplicated_blocks, by_value(Inference::Affine)),
        (true, by_label(Inference::Bounds)),
        (true, Strategy { cut_points: CutPoints::Headers, ..by_label(Inference::Guards) }),
        (is_restructured, by_value(Inference::Bounds)),
    ];
    let mut strategies: Vec<_> = candidates.iter().filter(|it| it.0).map(|it| it.1).collect();
    if features.is_small {
        strategies.extend(list_label_free_strategies());
    }
    strategies
}

/// The strategies for programs that were written independently. They take exponential time.
fn list_label_free_strategies() -> Vec<Strategy> {
    let base = Strategy {
        inference: Inference::Bounds,
        weight: 3,
        calls: Calls::Matched,
        is_path_sensitive: true,
        ..BY_LABEL
    };
    let mut strategies = Vec::new();
    for (cut_points, alignment) in [
        (CutPoints::Bodies, Alignment::Lockstep),
        (CutPoints::Headers, Alignment::Lockstep),
        (CutPoints::Bodies, Alignment::Values),
        (CutPoints::Headers, Alignment::Values),
        (CutPoints::Headers, Alignment::Unstructured),
    ] {
        strategies.extend([TARGET, SOURCE].map(|leader| Strategy {
            leader,
            cut_points,
            alignment,
            ..base
        }));
    }
    let polynomial =
        Strategy { inference: Inference::Polynomial, alignment: Alignment::Lockstep, ..base };
    strategies.extend([
        Strategy { cut_points: CutPoints::None, max_unrolling: 32, ..base },
        Strategy { cut_points: CutPoints::Bodies, ..polynomial },
        Strategy { cut_points: CutPoints::Bodies, alignment: Alignment::Values, ..polynomial },
        Strategy {
            cut_points: CutPoints::Bodies,
            alignment: Alignment::Values,
            leader: SOURCE,
            ..polynomial
        },
        Strategy { cut_points: CutPoints::None, max_unrolling: 1, ..polynomial },
    ]);
    strategies
}
