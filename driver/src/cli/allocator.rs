//! The global allocator. The system's own, with its page faults, takes a quarter of the time of `-O`
//! on a large program.

use std::ffi::c_long;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long freed pages stay resident. With the default of a second, the output of a large program
/// adds a seventh to the peak memory. With no delay, `-O` takes up to twice as long.
const PURGE_DELAY_MILLISECONDS: c_long = 50;

pub fn set_purge_delay() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
}
