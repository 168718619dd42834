//! The budget of the concolic search, as a function of the [`Options`].

use imp_interp::Limits;

use super::{DEFAULT_RANDOM_INPUT_COUNT, Options, SearchEffort};

/// The work units of [`SearchEffort::Normal`].
const NORMAL_BUDGET: usize = 40_000;

/// Above this many instructions, the normal budget is also limited to [`LARGE_BUDGET_PER_INST`] for
/// each of them, which takes about a quarter of the time of the rest of the validation.
const LARGE_PROGRAM_SIZE: usize = 4_000;
const LARGE_BUDGET_PER_INST: usize = 2;

/// The work units of [`SearchEffort::Full`], for each random input.
const FULL_BUDGET_PER_INPUT: usize = 25 * NORMAL_BUDGET / DEFAULT_RANDOM_INPUT_COUNT;

#[derive(Clone, Copy)]
pub(super) struct SearchSettings {
    pub budget: usize,
    pub is_exhaustive: bool,
    /// The limits of a user input, which a solved input never exceeds.
    pub user_limits: Limits,
}

impl SearchSettings {
    /// Returns the settings for `options` and an original of `size` instructions, or
    /// `None` if there is no search.
    pub fn new(options: &Options, size: usize) -> Option<SearchSettings> {
        let budget = match options.search_effort {
            SearchEffort::Off => 0,
            SearchEffort::Normal if options.random_input_count < DEFAULT_RANDOM_INPUT_COUNT => 0,
            SearchEffort::Normal if size > LARGE_PROGRAM_SIZE => {
                NORMAL_BUDGET.min(LARGE_BUDGET_PER_INST * size)
            }
            SearchEffort::Normal => NORMAL_BUDGET,
            SearchEffort::Full => FULL_BUDGET_PER_INPUT.saturating_mul(options.random_input_count),
        };
        let is_exhaustive = options.search_effort == SearchEffort::Full;
        (budget > 0).then_some(SearchSettings {
            budget,
            is_exhaustive,
            user_limits: options.limits,
        })
    }
}
