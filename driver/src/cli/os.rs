//! The platform-specific parts of the driver: signals and file descriptor paths.

#[cfg(not(unix))]
pub use fallback::*;
#[cfg(unix)]
pub use unix::*;

/// A function that cleans up after a termination signal, then calls its argument, which terminates
/// the process as the signal would have done.
type SignalHandler = fn(&dyn Fn());

#[cfg(unix)]
mod unix {
    use std::path::{Path, PathBuf};
    use std::process::Command;
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::{Handle, Signals};
    use signal_hook::low_level::emulate_default_handler;

    use super::SignalHandler;

    /// Returns the canonical path of the file that standard input is redirected from, if known.
    pub fn resolve_stdin_path() -> Option<PathBuf> {
        Path::new("/dev/stdin").canonicalize().ok()
    }

    /// Returns whether `path` names a file descriptor of this process, like `/dev/fd/3`.
    pub fn is_file_descriptor_path(path: &Path) -> bool {
        let parent = path.parent().and_then(|parent| parent.canonicalize().ok());
        parent.is_some() && parent == Path::new("/dev/fd").canonicalize().ok()
    }

    /// Makes a write beyond `ulimit -f` return an error instead of terminating the process.
    pub fn ignore_file_size_signal() {
        let unused_flag = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(SIGXFSZ, unused_flag).expect("SIGXFSZ can be caught");
    }

    /// A thread that handles termination signals.
    pub struct SignalListener(Handle);

    impl SignalListener {
        /// Starts a thread that calls `handler` on SIGINT, SIGQUIT and SIGTERM.
        pub fn spawn(handler: SignalHandler) -> SignalListener {
            let mut signals =
                Signals::new([SIGINT, SIGQUIT, SIGTERM]).expect("these signals can be caught");
            let handle = signals.handle();
            std::thread::spawn(move || {
                for signal in &mut signals {
                    handler(&|| drop(emulate_default_handler(signal)));
                }
            });
            SignalListener(handle)
        }

        /// Handles SIGHUP too, unless it is ignored: a handler would defeat `nohup`.
        pub fn add_hangup_signal(&self) {
            if !is_hangup_ignored() {
                self.0.add_signal(SIGHUP).expect("SIGHUP can be caught");
            }
        }
    }

    /// Returns whether SIGHUP is ignored. `sigaction` has no safe binding, but a child process
    /// inherits an ignored disposition, so it survives the signal exactly in that case.
    fn is_hangup_ignored() -> bool {
        let status = Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status();
        status.is_ok_and(|status| status.success())
    }
}

/// Other platforms have no file descriptor paths, and keep their default handling of Ctrl-C.
#[cfg(not(unix))]
mod fallback {
    use std::path::{Path, PathBuf};

    use super::SignalHandler;

    pub fn resolve_stdin_path() -> Option<PathBuf> {
        None
    }

    pub fn is_file_descriptor_path(_path: &Path) -> bool {
        false
    }

    pub fn ignore_file_size_signal() {}

    pub struct SignalListener;

    impl SignalListener {
        pub fn spawn(_handler: SignalHandler) -> SignalListener {
            SignalListener
        }

        pub fn add_hangup_signal(&self) {}
    }
}
