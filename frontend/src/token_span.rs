//! The span of a lexer's current token.

use imp_ir::Span;
use logos::{Lexer, Logos};

/// Returns the span of the token that `lexer` has just scanned.
///
/// `lexer.span().into()` compiles to one vector load of both offsets. The lexer has just stored
/// them separately, so that load fails store-to-load forwarding, and stalls on every token.
#[inline(always)]
pub(crate) fn get_token_span<'t, T: Logos<'t, Source = str>>(lexer: &Lexer<'t, T>) -> Span {
    let start = lexer.span().start as u32;
    Span { start, end: start + lexer.slice().len() as u32 }
}
