//! Finds the point of the follower that corresponds to the leader's cut point.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::step::Stop;
use super::{Explorer, Path, Phase, Status, measure_state};
use crate::equivalence::outcome::Obstacle;
use crate::equivalence::search::strategy::{Alignment, CutPoints};
use crate::symbolic::{Machine, ProgramPoint, Term};

/// Maximum number of times that the follower stops beyond its best point so far.
const MAX_LOOKAHEAD: usize = 24;

/// How well a point of the follower corresponds to the leader's. Greater is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// No later point needs to be considered.
    is_perfect: bool,
    /// The number of equal parts of the world.
    world_match_count: usize,
    /// The leader is at a loop header, and the follower is at one with the same nesting depth.
    has_same_loop_depth: bool,
    /// The number of equalities between variables that hold at the origin and again here.
    preserved_equality_count: usize,
    /// The number of live values that both programs have, and of constants, which are weaker evidence.
    value_match_count: usize,
    constant_match_count: usize,
    /// The follower is at a block with the leader's label, but for its number.
    has_same_stem: bool,
    is_join: bool,
    /// The leader has gone around a loop, and the follower has not moved.
    is_stalled: Reverse<bool>,
}

/// The multiset of the live values of a machine.
type ValueCounts = FxHashMap<Term, usize>;

impl Explorer<'_, '_, '_> {
    /// Runs the follower as far as the facts decide, and ends the path at the best point on the way.
    /// If none is acceptable, the path is split, and stays open.
    pub(super) fn follow_to_cut_point(&mut self, path: &mut Path) -> Result<Status, Obstacle> {
        let side = self.follower;
        let partner = self.find_partner(self.leader, &path.state.machines[self.leader]);
        let partner = partner.filter(|_| self.cx.strategy.alignment == Alignment::Label);
        let mut leader_values = None;
        let mut best: Option<(Score, Path, usize)> = None;
        let mut lookahead = 0;
        let stop = loop {
            let score = self.score_point(path, partner, &mut leader_values);
            if let Some(score) = score.filter(|score| best.as_ref().is_none_or(|it| *score > it.0))
            {
                if score.is_perfect {
                    path.phase = Phase::Lead;
                    return self.arrive_at_node(path, false);
                }
                self.cx.charge_work(measure_state(&path.state))?;
                (best, lookahead) = (Some((score, path.clone(), self.result.script.len())), 0);
            }
            lookahead += usize::from(best.is_some());
            match self.step_side(path, side) {
                Ok(Stop::Moved) if lookahead < MAX_LOOKAHEAD => {}
                stop => break stop,
            }
            if best.is_none()
                && self.needs_loop_invariant(path, side)
                && self.score_point(path, partner, &mut leader_values).is_none()
            {
                return self.arrive_at_node(path, true);
            }
        };
        if let Some((_, best_path, script_length)) = best {
            self.result.script.truncate(script_length);
            *path = Path { phase: Phase::Lead, ..best_path };
            return self.arrive_at_node(path, false);
        }
        if let Stop::Undecided(formula) = stop? {
            self.split_path(path, formula)?;
        }
        Ok(Status::Open)
    }

    /// Returns the score of the follower's current point, or `None` if it is not acceptable.
    fn score_point(
        &mut self,
        path: &Path,
        partner: Option<ProgramPoint>,
        leader_values: &mut Option<ValueCounts>,
    ) -> Option<Score> {
        let strategy = self.cx.strategy;
        let [leader, follower] = [self.leader, self.follower].map(|it| &path.state.machines[it]);
        let [leader_structure, structure] =
            [self.leader, self.follower].map(|it| &self.cx.structures[it]);
        let leader_origin = &self.origin.state.machines[self.leader];
        let is_unmoved = follower.step_count == 0 && !self.origin.is_entry;
        let has_looped = leader.step_count > 0 && leader.point() == leader_origin.point();
        if is_unmoved && (has_looped || strategy.alignment == Alignment::Lockstep) {
            return None;
        }
        let perfect = Score { is_perfect: true, ..Score::default() };
        if let Some(partner) = partner {
            return (follower.frames.len() == 1 && follower.point() == partner).then_some(perfect);
        }
        let is_loop_aligned = matches!(strategy.cut_points, CutPoints::Headers | CutPoints::Bodies)
            && matches!(strategy.alignment, Alignment::Lockstep | Alignment::Values);
        if is_loop_aligned && !self.is_cut_point(self.follower, follower) {
            return None;
        }
        if strategy.alignment == Alignment::Lockstep {
            return Some(perfect);
        }
        if !is_loop_aligned && leader.world.io != follower.world.io {
            return None;
        }
        let leader_values =
            leader_values.get_or_insert_with(|| self.count_values(self.leader, leader));
        let values = self.count_values(self.follower, follower);
        let count_matches =
            |(term, &count): (_, &usize)| leader_values.get(term).map_or(0, |&it| count.min(it));
        let [value_match_count, constant_match_count] = [false, true].map(|is_constant| {
            let selected = values
                .iter()
                .filter(|it| self.cx.solver.terms.as_constant(*it.0).is_some() == is_constant);
            selected.map(count_matches).sum()
        });
        let has_unmatched_value = values.keys().any(|term| !leader_values.contains_key(term));
        let point = follower.point();
        let has_same_stem = point.inst_index == 0
            && strategy.alignment != Alignment::Unstructured
            && structure.label_stem(point) == leader_structure.label_stem(leader.point());
        if !is_loop_aligned && !has_same_stem && has_unmatched_value {
            return None;
        }
        let is_join = structure.is_join(point);
        let [a, b] = [leader.world, follower.world];
        let world_match_count = [a.io == b.io, a.heap == b.heap, a.globals == b.globals]
            .into_iter()
            .filter(|&it| it)
            .count();
        let is_stalled = is_unmoved
            && leader_structure.rank_frames(leader) <= leader_structure.rank_frames(leader_origin);
        let is_header = leader_structure.is_header(leader.point());
        let has_same_loop_depth = !is_loop_aligned
            && strategy.alignment != Alignment::Unstructured
            && is_header
            && structure.is_header(point)
            && structure.count_enclosing_loops(follower)
                == leader_structure.count_enclosing_loops(leader);
        let is_identical = a == b && values == *leader_values && has_same_loop_depth == is_header;
        Some(Score {
            is_perfect: has_same_stem && is_join && is_identical && !is_stalled,
            has_same_loop_depth,
            world_match_count,
            preserved_equality_count: if has_looped {
                self.count_preserved_equalities(leader, follower)
            } else {
                0
            },
            value_match_count,
            constant_match_count,
            has_same_stem,
            is_join,
            is_stalled: Reverse(is_stalled),
        })
    }

    fn count_preserved_equalities(&mut self, leader: &Machine, follower: &Machine) -> usize {
        let [leader_origin, follower_origin] =
            [self.leader, self.follower].map(|it| &self.origin.state.machines[it]);
        if follower.point() != follower_origin.point() {
            return 0;
        }
        let list_changes = |origin: &Machine, current: &Machine| -> FxHashSet<(Term, Term)> {
            let [before, after] = [origin, current].map(|it| &it.frames[it.frames.len() - 1].vars);
            before
                .iter()
                .filter_map(|(var, value)| Some((value.term, after.get(var)?.term)))
                .collect()
        };
        let changes = list_changes(leader_origin, leader);
        self.cx.solver.work += changes.len();
        changes.intersection(&list_changes(follower_origin, follower)).count()
    }

    fn count_values(&mut self, side: usize, machine: &Machine) -> ValueCounts {
        let mut counts = ValueCounts::default();
        for (depth, frame) in machine.frames.iter().enumerate() {
            let live = self.cx.structures[side].list_live_vars(machine, depth);
            self.cx.solver.work += 2 + live.len() / 4;
            for value in live.iter().filter_map(|var| frame.vars.get(var)) {
                if value.is_defined != Term::FALSE {
                    *counts.entry(value.term).or_default() += 1;
                }
            }
        }
        counts
    }
}
