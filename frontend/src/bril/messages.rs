//! Error messages shared by the parser, the desugaring and the lowering.

use imp_ir::{Diagnostic, Name, Symbols, Type};

use super::types::format_type;

/// Returns `warning`, prefixed with the name of the `function` that contains it.
pub(super) fn make_warning(warning: Diagnostic, function: Name, symbols: &Symbols) -> Diagnostic {
    let message = format!("in `@{}`, {}", symbols.format_name(function), warning.message);
    Diagnostic { message, ..warning }
}

/// Formats an arity error, such as "`add` takes 2 arguments, not 1".
pub(super) fn format_arity_error(name: &str, noun: &str, expected: usize, found: usize) -> String {
    let plural = if expected == 1 { "" } else { "s" };
    format!("`{name}` takes {expected} {noun}{plural}, not {found}")
}

/// Formats the error that `ret` has `arg_count` arguments in `function`, which returns `result`.
pub(super) fn format_return_arity_error(
    function: &str,
    result: Option<Type>,
    arg_count: usize,
) -> String {
    let Some(ty) = result else {
        return format!("`@{function}` has no return type, so `ret` takes no argument");
    };
    let arity_error = format_arity_error("ret", "argument", 1, arg_count);
    format!("`@{function}` returns `{}`, so {arity_error}", format_type(ty))
}
