//! Prints progress and saves findings while a fuzzing campaign runs.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use imp_opt::format_count;
use imp_opt::fuzz::{FindingGroup, FuzzObserver, FuzzStatistics};

use super::findings::FindingStore;
use crate::console::write_stderr;
use crate::error::CliError;
use crate::style::CLEAR_LINE;

/// The interval between progress updates on a terminal, where each overwrites the previous one.
const TERMINAL_PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// The interval between progress updates in a log, where each adds a line.
const LOG_PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// Prints progress, and saves each finding immediately so that an interrupt loses none.
pub struct CampaignObserver<'a> {
    store: RefCell<FindingStore<'a>>,
    quiet: bool,
    is_terminal: bool,
    start_time: Instant,
    last_update_time: Cell<Instant>,
    save_error: Cell<Option<CliError>>,
}

impl<'a> CampaignObserver<'a> {
    pub fn new(store: FindingStore<'a>, quiet: bool) -> CampaignObserver<'a> {
        let start_time = Instant::now();
        CampaignObserver {
            store: RefCell::new(store),
            quiet,
            is_terminal: io::stderr().is_terminal(),
            start_time,
            last_update_time: Cell::new(start_time),
            save_error: Cell::new(None),
        }
    }

    /// Clears the progress line. Returns the store, and an error if a finding could not be saved.
    pub fn finish(self) -> (FindingStore<'a>, Result<(), CliError>) {
        self.clear_progress();
        (self.store.into_inner(), self.save_error.into_inner().map_or(Ok(()), Err))
    }

    fn clear_progress(&self) {
        if self.is_terminal && !self.quiet {
            write_stderr(CLEAR_LINE);
        }
    }
}

impl FuzzObserver for CampaignObserver<'_> {
    fn on_progress(&self, statistics: &FuzzStatistics) {
        let interval =
            if self.is_terminal { TERMINAL_PROGRESS_INTERVAL } else { LOG_PROGRESS_INTERVAL };
        if self.quiet || self.last_update_time.get().elapsed() < interval {
            return;
        }
        self.last_update_time.set(Instant::now());
        let line = format!(
            "{} s: {}, {} with a finding",
            self.start_time.elapsed().as_secs(),
            format_count(statistics.program_count, "program"),
            format_count(statistics.failing_count, "")
        );
        write_stderr(if self.is_terminal { format!("\r{line}") } else { line + "\n" });
    }

    fn on_finding(&self, group: &FindingGroup) {
        match self.store.borrow_mut().save(group) {
            Ok(_) if self.quiet => {}
            Ok(path) => {
                self.clear_progress();
                write_stderr(format!("saved {}\n", path.display()));
            }
            Err(error) => self.save_error.set(Some(error)),
        }
    }
}
