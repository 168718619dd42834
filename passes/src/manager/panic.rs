//! Turns a panic in a pass into an error value.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::pass::Pass;

thread_local! {
    /// Whether a panic on this thread will be caught, and so must not be printed.
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// The source location of the latest caught panic, as " at FILE:LINE:COLUMN".
    static PANIC_LOCATION: Cell<String> = const { Cell::new(String::new()) };
}

impl Pass {
    /// Calls `action` as the manager calls every pass: a panic prints nothing, and its location and
    /// message become the error. The caller must then discard whatever `action` was editing.
    pub fn catch_panic<T>(action: impl FnOnce() -> T) -> Result<T, String> {
        install_panic_hook();
        let was_catching = IS_CATCHING.replace(true);
        let result = panic::catch_unwind(AssertUnwindSafe(action));
        IS_CATCHING.set(was_catching);
        result.map_err(|payload| {
            let formatted = payload.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(payload.downcast_ref::<&str>().copied());
            format!("panicked{}: {}", PANIC_LOCATION.take(), message.unwrap_or("no message"))
        })
    }
}

fn install_panic_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| match info.location() {
            Some(location) if IS_CATCHING.get() => PANIC_LOCATION.set(format!(" at {location}")),
            _ => previous_hook(info),
        }));
    });
}
