//! The pages of `--html`, tested in headless Chromium. Without it, or on a platform other than Unix,
//! the tests are reported as ignored.

mod browser;
mod check;
mod run;
#[path = "../shell/mod.rs"]
mod shell;

use std::sync::{Arc, Mutex, PoisonError};

use browser::Browser;
use libtest_mimic::{Arguments, Trial};

type NamedTest = (&'static str, fn(&mut Browser));

/// Pairs each test with its name.
macro_rules! name_tests {
    ($($test:path,)*) => { [$((stringify!($test), $test)),*] };
}

const TESTS: &[NamedTest] = &name_tests![
    run::header_matches_command_line_summary,
    run::keys_navigate_passes_and_url_restores_state,
    run::diffs_reconstruct_output_in_every_language,
    run::selection_is_tracked_across_source_ir_and_passes,
    run::graph_shows_loops_counts_and_coverage,
    run::graph_layout_has_no_overlaps,
    run::dataflow_view_converges_to_analyze_output,
    run::miscompilation_opens_at_failing_pass,
    run::crashing_pass_shows_its_stderr,
    run::program_text_is_not_interpreted_as_markup,
    run::page_adapts_to_viewport_and_colour_scheme,
    run::oversized_graph_shows_notice_and_code_view_works,
    run::omitted_snapshot_shows_notice,
    check::verdicts_appear_below_their_source_lines,
];

fn main() {
    let executable = browser::find_executable();
    // The tests share one browser. A failing test drops it, and the next test launches another.
    let shared_browser = Arc::new(Mutex::new(None));
    let create_trial = |&(name, test): &NamedTest| {
        let is_ignored = executable.is_none();
        let executable = executable.clone();
        let shared_browser = shared_browser.clone();
        let run_test = move || {
            let executable = executable.ok_or("this test needs Unix, and `chromium` on PATH")?;
            let mut guard = shared_browser.lock().unwrap_or_else(PoisonError::into_inner);
            let mut browser = guard.take().unwrap_or_else(|| Browser::launch(&executable));
            test(&mut browser);
            *guard = Some(browser);
            Ok(())
        };
        Trial::test(name, run_test).with_ignored_flag(is_ignored)
    };
    let trials = TESTS.iter().map(create_trial).collect();
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    drop(shared_browser);
    conclusion.exit();
}
