//! Groups findings before they are reduced, selects those to reduce, and deduplicates the results.
//!
//! One serious bug makes a pass fail on most programs, and reducing one program takes as long as
//! testing many. So findings are bucketed by their failure, and each bucket is reduced once before
//! any is reduced twice. Within a bucket, a program that has the trigger of a reduced finding is a
//! probable duplicate, and comes last.

use imp_interp::ExitStatus;
use imp_validate::{Finding, FindingKind, PassFailure};

use super::FindingGroup;
use super::constructs::ConstructSet;
use crate::reduce::slice_first_mismatch;

/// Maximum number of findings that await reduction in one bucket.
const MAX_QUEUE_LENGTH: usize = 16;

/// The probable duplicates of a bucket are reduced until it has this many confirmed duplicates for
/// each distinct finding.
const MAX_EXPECTED_DUPLICATES: usize = 2;

/// The same limit for the findings that look new.
const MAX_UNEXPECTED_DUPLICATES: usize = 6;

/// A bucket is frequent if it has a finding for at least one in this many programs.
const MAX_PROGRAMS_PER_FREQUENT_FINDING: u64 = 8;

#[derive(Default)]
pub(super) struct Triage {
    buckets: Vec<Bucket>,
}

/// The findings in which one pass fails in one way.
struct Bucket {
    first_finding: Finding,
    finding_count: u64,
    /// The findings that await reduction.
    queue: Vec<Entry>,
    /// The exit status of the miscompiled run, for each finding that was taken for reduction.
    taken_statuses: Vec<Option<ExitStatus>>,
    /// The number of findings that are being reduced.
    active_count: usize,
    /// The deduplicated results.
    results: Vec<Entry>,
}

/// A finding, with the properties by which it is compared with others.
pub(super) struct Entry {
    group: FindingGroup,
    /// The constructs of the program. For a result, they are its trigger.
    constructs: ConstructSet,
    /// The constructs that the first wrong output depends on. A large program has nearly every
    /// trigger somewhere, so these tell more.
    slice_constructs: ConstructSet,
}

/// How likely an unreduced finding is to be a new bug, from most to least likely.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Novelty {
    /// No finding of its bucket has been taken.
    NewFailure,
    /// It has a new exit status, or none of the triggers of its bucket.
    Unexplained,
    ProbableDuplicate,
}

/// The findings that are eligible for reduction.
#[derive(Clone, Copy)]
pub(super) struct ReductionFilter {
    pub least_severe_kind: FindingKind,
    pub least_novelty: Novelty,
}

impl Bucket {
    fn assess_novelty(&self, entry: &Entry) -> Novelty {
        if self.taken_statuses.is_empty() {
            return Novelty::NewFailure;
        }
        let is_explained = self.taken_statuses.contains(&get_miscompiled_status(&entry.group))
            && self.results.iter().any(|result| entry.is_explained_by(result));
        if is_explained { Novelty::ProbableDuplicate } else { Novelty::Unexplained }
    }

    /// Returns the key under which the finding to reduce first is the least.
    fn compute_priority(&self, entry: &Entry) -> (Novelty, (usize, u64)) {
        (self.assess_novelty(entry), compute_size_key(&entry.group))
    }

    /// Returns whether a finding with `novelty` is worth reducing now. The message of a crash
    /// identifies it, so one reduction is enough. Otherwise the next waits for the trigger of the
    /// previous one.
    fn should_reduce(&self, novelty: Novelty) -> bool {
        let duplicates_per_result = match novelty {
            Novelty::NewFailure => return true,
            Novelty::Unexplained => MAX_UNEXPECTED_DUPLICATES,
            Novelty::ProbableDuplicate => MAX_EXPECTED_DUPLICATES,
        };
        let duplicate_count = self.taken_statuses.len() - self.results.len();
        self.first_finding.failure.kind() == FindingKind::Differs
            && self.active_count == 0
            && duplicate_count < duplicates_per_result * self.results.len()
    }
}

impl Triage {
    /// Returns the bucket of `finding`, which is created if necessary.
    fn find_bucket(&mut self, finding: &Finding) -> &mut Bucket {
        let existing =
            self.buckets.iter().position(|bucket| bucket.first_finding.is_duplicate_of(finding));
        let index = existing.unwrap_or_else(|| {
            self.buckets.push(Bucket {
                first_finding: finding.clone(),
                finding_count: 0,
                queue: Vec::new(),
                taken_statuses: Vec::new(),
                active_count: 0,
                results: Vec::new(),
            });
            self.buckets.len() - 1
        });
        &mut self.buckets[index]
    }

    /// Adds the unreduced finding in `entry` to its bucket.
    pub fn enqueue_finding(&mut self, entry: Entry) {
        let bucket = self.find_bucket(&entry.group.finding);
        bucket.finding_count += 1;
        let mut queue = std::mem::take(&mut bucket.queue);
        queue.push(entry);
        queue.sort_by_cached_key(|entry| bucket.compute_priority(entry));
        queue.truncate(MAX_QUEUE_LENGTH);
        bucket.queue = queue;
    }

    /// Returns whether a finding of `kind` has been enqueued.
    pub fn has_kind(&self, kind: FindingKind) -> bool {
        self.buckets.iter().any(|bucket| bucket.first_finding.failure.kind() == kind)
    }

    /// Returns the triggers of the bugs that affect many of the `program_count` programs tested.
    pub fn list_frequent_triggers(&self, program_count: u64) -> Vec<ConstructSet> {
        self.buckets
            .iter()
            .filter(|bucket| {
                bucket.finding_count * MAX_PROGRAMS_PER_FREQUENT_FINDING >= program_count
            })
            .flat_map(|bucket| bucket.results.iter().map(|result| result.constructs.clone()))
            .collect()
    }

    /// Removes and returns the finding to reduce next, among those that `filter` admits: the most
    /// novel, then the most severe, then the smallest.
    pub fn take_next_finding(&mut self, filter: ReductionFilter) -> Option<ReductionTask> {
        let mut priorities = Vec::new();
        for (bucket_index, bucket) in self.buckets.iter().enumerate() {
            let kind = bucket.first_finding.failure.kind();
            for (index, entry) in bucket.queue.iter().enumerate() {
                let (novelty, size_key) = bucket.compute_priority(entry);
                if kind <= filter.least_severe_kind
                    && novelty <= filter.least_novelty
                    && bucket.should_reduce(novelty)
                {
                    priorities.push((novelty, kind, size_key, bucket_index, index));
                }
            }
        }
        let (novelty, .., bucket_index, index) = priorities.into_iter().min()?;
        let bucket = &mut self.buckets[bucket_index];
        let group = bucket.queue.remove(index).group;
        bucket.taken_statuses.push(get_miscompiled_status(&group));
        bucket.active_count += 1;
        Some(ReductionTask { group, novelty, bucket_index })
    }

    /// Records the result of `task`, and returns it unless it is a duplicate: its program has the
    /// trigger of an earlier result of its bucket, or was not reduced far enough to tell.
    pub fn finish_task(&mut self, task: ReductionTask) -> Option<&FindingGroup> {
        let bucket = &mut self.buckets[task.bucket_index];
        bucket.active_count -= 1;
        let entry = Entry::new(task.group);
        if !entry.group.is_reduced && !bucket.results.is_empty() {
            return None;
        }
        let mut results = bucket.results.iter_mut();
        if let Some(result) =
            results.find(|result| entry.constructs.is_duplicate_of(&result.constructs))
        {
            result.constructs.intersect(&entry.constructs);
            result.slice_constructs.intersect(&entry.slice_constructs);
            result.group.duplicate_seeds.push(entry.group.seed);
            return None;
        }
        bucket.results.push(entry);
        bucket.results.last().map(|result| &result.group)
    }

    /// Returns the results, the most severe first.
    pub fn into_sorted_groups(self) -> Vec<FindingGroup> {
        let results = self.buckets.into_iter().flat_map(|bucket| bucket.results);
        let mut groups: Vec<FindingGroup> = results.map(|result| result.group).collect();
        groups.sort_by_cached_key(|group| {
            (group.finding.failure.severity(), compute_size_key(group))
        });
        groups
    }
}

/// A finding that was taken for reduction.
#[derive(Clone)]
pub(super) struct ReductionTask {
    pub group: FindingGroup,
    pub novelty: Novelty,
    bucket_index: usize,
}

impl Entry {
    pub fn new(group: FindingGroup) -> Entry {
        let slice = slice_first_mismatch(&group.test_case, &group.finding).unwrap_or_default();
        Entry {
            constructs: ConstructSet::collect(&group.test_case),
            slice_constructs: ConstructSet::collect_instructions(&slice),
            group,
        }
    }

    fn is_explained_by(&self, result: &Entry) -> bool {
        self.constructs.matches(&result.constructs)
            && self.slice_constructs.is_superset(&result.slice_constructs)
    }
}

/// Returns a key that orders findings by instruction count, and then by seed.
fn compute_size_key(group: &FindingGroup) -> (usize, u64) {
    (group.test_case.module.size(), group.seed)
}

fn get_miscompiled_status(group: &FindingGroup) -> Option<ExitStatus> {
    match &group.finding.failure {
        PassFailure::Miscompilation(mismatch) => Some(mismatch.found.outcome.status),
        _ => None,
    }
}
