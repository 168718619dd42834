//! Steers a campaign away from the frequent bugs that it has found, which mask the rare ones.
//!
//! Generating a program costs far less than starting an external command. So several programs are
//! generated, and only the one with the fewest known triggers is tested. A seed still determines
//! its program.

use std::ops::Range;

use super::config::FuzzConfig;
use super::constructs::ConstructSet;

/// The number of consecutive seeds from which one is selected.
const SEEDS_PER_SELECTION: u64 = 12;

/// One test in this many is not steered, because a new bug may need the constructs of a known one.
const UNSTEERED_TEST_PERIOD: u64 = 3;

/// Returns how many seeds the test with `test_index` may select from. A bounded range of seeds is
/// tested in full.
pub(super) fn count_selectable_seeds(config: &FuzzConfig, test_index: u64) -> u64 {
    let is_steered = config.options.external_passes.has_commands()
        && config.seeds.end == u64::MAX
        && !test_index.is_multiple_of(UNSTEERED_TEST_PERIOD);
    if is_steered { SEEDS_PER_SELECTION } else { 1 }
}

/// Returns the seed in `seeds` whose program matches the fewest `triggers`. Among those that match
/// none, the largest tests the most. Otherwise the smallest is the least likely to hit a known bug.
pub(super) fn select_seed(
    config: &FuzzConfig,
    seeds: Range<u64>,
    triggers: &[ConstructSet],
) -> u64 {
    if seeds.end - seeds.start == 1 {
        return seeds.start;
    }
    let compute_rank = |&seed: &u64| {
        let test_case = config.generate_test_case(seed);
        let constructs = ConstructSet::collect(&test_case);
        let match_count = triggers.iter().filter(|trigger| constructs.matches(trigger)).count();
        let size = test_case.module.size() as isize;
        (match_count, if match_count == 0 { -size } else { size })
    };
    seeds.min_by_key(compute_rank).expect("`seeds` is not empty")
}

#[cfg(test)]
mod tests {
    use imp_passes::Pipeline;
    use imp_validate::{Language, Options, Source};

    use super::*;
    use crate::reduce::TestCase;

    fn create_external_config() -> FuzzConfig {
        let mut options = Options::new(Pipeline::of([]));
        options.external_passes.commands.push("cat".into());
        FuzzConfig::new(options)
    }

    #[test]
    fn selected_programs_lack_the_trigger() {
        let text = "@main(a: float) { b: float = fmul a a; print b; }";
        let source = Source::new("reduced.bril", text, Language::Bril);
        let module = source.lower(&[]).unwrap();
        let triggers = [ConstructSet::collect(&TestCase::new(source, module))];
        let config = create_external_config();
        let has_fmul = |seed| config.generate_source(seed).text().contains("fmul");
        for seeds in [0..12, 12..24, 24..36] {
            assert!(seeds.clone().any(has_fmul));
            assert!(!has_fmul(select_seed(&config, seeds, &triggers)));
        }
    }

    #[test]
    fn bounded_seed_range_is_not_steered() {
        let config = create_external_config();
        assert_eq!(count_selectable_seeds(&config, 1), SEEDS_PER_SELECTION);
        assert_eq!(count_selectable_seeds(&config, UNSTEERED_TEST_PERIOD), 1);
        assert_eq!(count_selectable_seeds(&FuzzConfig { seeds: 0..100, ..config }, 1), 1);
    }
}
