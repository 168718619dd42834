//! Shell quoting, for the replay commands in reports.

/// Returns `arg`, quoted so that a POSIX shell reads it as one argument.
pub fn quote_for_shell(arg: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(arg).expect("quoting fails only on NUL, which is allowed").into_owned()
}

/// Like [`quote_for_shell`], but quotes only the value of `name=value` if the name needs no
/// quoting.
pub fn quote_program_argument(arg: &str) -> String {
    match arg.split_once('=') {
        Some((name, value)) if quote_for_shell(name) == name => {
            format!("{name}={}", quote_for_shell(value))
        }
        _ => quote_for_shell(arg),
    }
}
