//! Compares candidates by their lines of text, which unlike entity ids survive reparsing.

use rustc_hash::FxHashMap;

use super::TestCase;

/// The multiset of the lines of a program.
#[derive(Clone, Default)]
pub(super) struct LineCounts(FxHashMap<String, usize>);

impl LineCounts {
    pub fn count(test_case: &TestCase) -> LineCounts {
        let mut counts = FxHashMap::default();
        for line in test_case.source.text().lines() {
            *counts.entry(line.to_owned()).or_default() += 1;
        }
        LineCounts(counts)
    }

    fn get_count(&self, line: &str) -> usize {
        self.0.get(line).copied().unwrap_or(0)
    }

    pub fn contains(&self, other: &LineCounts) -> bool {
        other.0.iter().all(|(line, &count)| self.get_count(line) >= count)
    }

    pub fn intersect(&mut self, other: &LineCounts) {
        for (line, count) in &mut self.0 {
            *count = other.get_count(line).min(*count);
        }
    }
}
