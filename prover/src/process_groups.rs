//! Tracks the process groups of child processes, so that a signal handler can kill them all.

use std::io;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::os;

/// A set of running process groups. Each has one child process and its descendants.
///
/// Only Unix has process groups. Elsewhere, killing one has no effect.
#[derive(Debug, Default)]
pub struct ProcessGroups {
    ids: Mutex<Vec<u32>>,
}

impl ProcessGroups {
    /// Returns an empty set.
    pub const fn new() -> ProcessGroups {
        ProcessGroups { ids: Mutex::new(Vec::new()) }
    }

    /// Starts `command` as the leader of a new group, whose id is its process id.
    ///
    /// # Errors
    /// If `command` cannot be started.
    pub fn spawn_leader(&self, command: &mut Command) -> io::Result<Child> {
        os::set_process_group(command);
        // The lock is taken first, so that `kill_all` cannot miss the new group.
        let mut ids = self.lock_ids();
        let child = command.spawn()?;
        ids.push(child.id());
        Ok(child)
    }

    /// Kills the group `group_id`, and removes it from the set.
    pub fn kill_group(&self, group_id: u32) {
        os::kill_process_group(group_id);
        self.lock_ids().retain(|&id| id != group_id);
    }

    /// Kills every group, and then calls `exit`. Until it returns, the other methods block.
    pub fn kill_all<T>(&self, exit: impl FnOnce() -> T) -> T {
        let ids = self.lock_ids();
        for &group_id in ids.iter() {
            os::kill_process_group(group_id);
        }
        exit()
    }

    fn lock_ids(&self) -> MutexGuard<'_, Vec<u32>> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
