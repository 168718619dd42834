//! The search's worklist, scheduled by weighted round-robin over goals.
//!
//! Each goal, such as "this comparison is true", has a queue of traced paths from which it might be
//! reached. Goals that no execution has covered are scheduled more often. So a loop with very many
//! paths cannot starve an uncovered condition elsewhere. Goals far from every target are scheduled less
//! often.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::distance::Proximity;
use super::path::{ConditionKind, EventKind, Goal, Path};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Priority {
    /// At the back of its goal's queue.
    Normal,
    /// At the front of its goal's queue.
    High,
    /// At the front of its goal's queue, which is scheduled without delay if it was empty.
    Immediate,
}

/// A request to derive an input that achieves `goal` from `path`.
pub(super) struct WorkItem {
    pub goal: Goal,
    pub path: Rc<Path>,
    /// The index of the event or loop summary that `goal` refers to, if it refers to one.
    pub index: usize,
}

struct GoalQueue {
    goal: Goal,
    items: VecDeque<WorkItem>,
    is_covered: bool,
    proximity: Proximity,
}

impl GoalQueue {
    /// Returns the virtual time between two items of this queue.
    fn period(&self) -> u64 {
        let is_urgent = self.proximity.is_required && !self.is_covered;
        self.base_period() * if is_urgent { 1 } else { 1 + self.proximity.remoteness }
    }

    fn base_period(&self) -> u64 {
        use ConditionKind::{EdgeCase, NextIndex};
        match (self.goal, self.is_covered) {
            (Goal::Outcome(_, EventKind::Condition(_, EdgeCase | NextIndex(_)), _), true) => 32,
            (Goal::Outcome(_, EventKind::Condition(_, EdgeCase | NextIndex(_)), _), false) => 12,
            (Goal::Outcome(..), true) => 8,
            (Goal::Outcome(..), false) => 1,
            (Goal::RepeatState(_) | Goal::DuplicateIterations | Goal::RepeatIteration, _) => 4,
            (Goal::Divergence(_) | Goal::Factorisation(..) | Goal::SkipIndex(_), _) => 8,
            (Goal::AlternateIterations, _) => 16,
        }
    }
}

#[derive(Default)]
pub(super) struct Worklist {
    queues: Vec<GoalQueue>,
    queue_indices: FxHashMap<Goal, usize>,
    /// The index of each non-empty queue, keyed by the virtual time of its next item.
    schedule: BinaryHeap<Reverse<(u64, usize)>>,
    current_time: u64,
}

impl Worklist {
    /// Records that an execution has achieved `goal`.
    pub fn mark_covered(&mut self, goal: Goal) {
        let index = self.get_or_create_queue(goal);
        self.queues[index].is_covered = true;
        // Ties are broken by queue index, so conditions are negated in order of first execution.
        if let Goal::Outcome(site, kind, outcome) = goal {
            self.get_or_create_queue(Goal::Outcome(site, kind, !outcome));
        }
    }

    pub fn is_covered(&self, goal: Goal) -> bool {
        self.queue_indices.get(&goal).is_some_and(|&index| self.queues[index].is_covered)
    }

    pub fn push(&mut self, item: WorkItem, priority: Priority, proximity: Proximity) {
        let index = self.get_or_create_queue(item.goal);
        let queue = &mut self.queues[index];
        queue.proximity = proximity;
        if queue.items.is_empty() {
            let delay = if priority == Priority::Immediate { 0 } else { queue.period() };
            self.schedule.push(Reverse((self.current_time + delay, index)));
        }
        match priority {
            Priority::Normal => queue.items.push_back(item),
            Priority::High | Priority::Immediate => queue.items.push_front(item),
        }
    }

    pub fn pop(&mut self) -> Option<WorkItem> {
        let Reverse((time, index)) = self.schedule.pop()?;
        let queue = &mut self.queues[index];
        let item = queue.items.pop_front()?;
        self.current_time = time;
        if !queue.items.is_empty() {
            self.schedule.push(Reverse((time + queue.period(), index)));
        }
        Some(item)
    }

    /// Returns the index of the queue of `goal`.
    fn get_or_create_queue(&mut self, goal: Goal) -> usize {
        *self.queue_indices.entry(goal).or_insert_with(|| {
            self.queues.push(GoalQueue {
                goal,
                items: VecDeque::new(),
                is_covered: false,
                proximity: Proximity::default(),
            });
            self.queues.len() - 1
        })
    }
}
