//! ANSI text styles. The output streams strip them when colour is disabled.

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const SUCCESS: Style = AnsiColor::Green.on_default().bold();

/// Moves the cursor to the start of the line, and clears the line.
pub const CLEAR_LINE: &str = "\r\x1b[K";
