//! Cleanup on a termination signal such as Ctrl-C: kills the external passes, runs the command's
//! hook, waits for any file write to complete, and kills the SMT solvers.

use std::sync::{LazyLock, Mutex, Once, OnceLock};

use crate::os::SignalListener;

static LISTENER: LazyLock<SignalListener> = LazyLock::new(|| SignalListener::spawn(handle_signal));

static TERMINATION_HOOK: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

/// The signal handler acquires this lock before it terminates the process.
static CRITICAL_SECTION: Mutex<()> = Mutex::new(());

/// Installs the handler for all termination signals. Later calls have no effect.
pub fn install_handler() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| LISTENER.add_hangup_signal());
}

/// Registers `hook` to run before a signal terminates the process.
pub fn set_termination_hook(hook: impl Fn() + Send + Sync + 'static) {
    assert!(TERMINATION_HOOK.set(Box::new(hook)).is_ok(), "the termination hook is already set");
    install_handler();
}

/// Runs `operation`, deferring termination until it returns. SIGHUP is only deferred after
/// [`install_handler`], which starts a process and so would slow down every file write.
pub fn run_uninterrupted<T>(operation: impl FnOnce() -> T) -> T {
    LazyLock::force(&LISTENER);
    let _guard = CRITICAL_SECTION.lock();
    operation()
}

fn handle_signal(terminate: &dyn Fn()) {
    imp_opt::kill_external_passes(|| {
        if let Some(hook) = TERMINATION_HOOK.get() {
            hook();
        }
        let _guard = CRITICAL_SECTION.lock();
        imp_opt::kill_solvers(terminate);
    });
}
