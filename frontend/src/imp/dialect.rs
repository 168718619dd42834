//! Detects how a file delimits the bodies of loops and branches.
//!
//! In `while b do c1; c2`, the loop ends at the `;` in Winskel's book, and extends to an `end` in
//! Software Foundations. No bounded lookahead distinguishes the two, but token counts do: only the
//! second dialect has more closing keywords (closers) than `begin`s.

use rustc_hash::FxHashSet;

use super::token::{
    Token, TokenKind, starts_with_assigned_keyword, starts_with_field_access,
    starts_with_update_operator,
};

/// The rules that delimit bodies in one file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    /// Whether `do` and `then` open a sequence that ends at a closing keyword. Otherwise they take
    /// a single statement.
    pub uses_closers: bool,
    /// Whether a header without `do` or `then` also opens a sequence, as in `while (b) ... end`.
    pub bare_headers_use_closers: bool,
    /// Whether an `else if` on one line shares the closing keyword of the first `if`.
    pub else_if_shares_closer: bool,
    pub scope_delimiting: ScopeDelimiting,
}

/// Which bodies after `var x := e in` and `proc p() is` extend to a closing keyword. Token counts
/// do not determine this, so the parser tries each alternative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScopeDelimiting {
    ExceptBlocks,
    All,
    /// A procedure's body is a single statement.
    ExceptBlocksAndProcedures,
}

impl ScopeDelimiting {
    pub const ALTERNATIVES: [Self; 3] =
        [Self::ExceptBlocks, Self::All, Self::ExceptBlocksAndProcedures];

    /// Whether the body after `keyword`, whose first token is `first`, has a closing keyword.
    pub fn has_closer(self, keyword: TokenKind, first: TokenKind) -> bool {
        match self {
            ScopeDelimiting::All => true,
            ScopeDelimiting::ExceptBlocksAndProcedures if keyword == TokenKind::Is => false,
            _ => !first.opens_block(),
        }
    }
}

/// Returns the dialect of `tokens`. Also reclassifies each `begin` or closing keyword that is used
/// as a variable as a `Name`.
pub(super) fn detect_dialect(tokens: &mut [Token], scope_delimiting: ScopeDelimiting) -> Dialect {
    reclassify_variables(tokens);
    let counts = TokenCounts::from_tokens(tokens, scope_delimiting);
    let unmatched_closers = counts.closers.saturating_sub(counts.begins);
    // In Software Foundations, every `if` has its own closing keyword, even after an `else`.
    let has_closer_per_header =
        unmatched_closers == counts.openers && counts.openers.cast_signed() == counts.headers;
    let expected_closers =
        counts.openers.saturating_sub(counts.else_ifs) + counts.unbracketed_functions;
    Dialect {
        uses_closers: unmatched_closers > 0,
        bare_headers_use_closers: !has_closer_per_header && unmatched_closers > expected_closers,
        else_if_shares_closer: !has_closer_per_header,
        scope_delimiting,
    }
}

#[derive(Default)]
struct TokenCounts {
    /// The number of `begin`, `in` and `is` tokens that need a closing keyword.
    begins: usize,
    closers: usize,
    /// The number of `if`, `while` and `for` tokens that precede a body.
    headers: isize,
    /// The number of `then` and `do` tokens.
    openers: usize,
    /// The number of `else if` pairs on one line that have a `then`.
    else_ifs: usize,
    /// The number of functions whose body starts with neither a bracket nor a keyword.
    unbracketed_functions: usize,
}

impl TokenCounts {
    fn from_tokens(tokens: &[Token], scope_delimiting: ScopeDelimiting) -> TokenCounts {
        let mut counts = TokenCounts::default();
        let mut in_else_if = false;
        let mut in_elif = false;
        let mut may_be_in_header = false;
        // The parenthesis depth inside a function signature, or `None` outside one.
        let mut signature_depth = None;
        for (index, token) in tokens.iter().enumerate() {
            // Most tokens are operands and operators, which `match` would mispredict.
            if signature_depth.is_none() && !token.kind.is_keyword() {
                continue;
            }
            let previous = index.checked_sub(1).map(|index| tokens[index].kind);
            match token.kind {
                TokenKind::Begin => counts.begins += 1,
                TokenKind::In | TokenKind::Is => {
                    let has_closer =
                        scope_delimiting.has_closer(token.kind, tokens[index + 1].kind);
                    counts.begins += usize::from(has_closer);
                }
                TokenKind::ElseIf => in_elif = true,
                TokenKind::Then if in_elif => in_elif = false,
                // `do S while b` and `if b goto L` have no body after their header.
                TokenKind::Do
                    if previous.is_none_or(precedes_statement)
                        || (token.starts_line && !may_be_in_header) =>
                {
                    counts.headers -= 1;
                }
                TokenKind::Goto
                    if !token.starts_line && !previous.is_none_or(precedes_statement) =>
                {
                    counts.headers -= 1;
                }
                TokenKind::If | TokenKind::While | TokenKind::For => {
                    counts.headers += 1;
                    in_else_if = previous == Some(TokenKind::Else) && !token.starts_line;
                    in_elif = false;
                }
                TokenKind::Then | TokenKind::Do => {
                    counts.openers += 1;
                    counts.else_ifs += usize::from(in_else_if && token.kind == TokenKind::Then);
                }
                TokenKind::Fun => signature_depth = Some(0),
                TokenKind::OpenParen => signature_depth = signature_depth.map(|depth| depth + 1),
                TokenKind::CloseParen if signature_depth > Some(1) => {
                    signature_depth = signature_depth.map(|depth| depth - 1);
                }
                TokenKind::CloseParen if signature_depth.take().is_some() => {
                    counts.unbracketed_functions +=
                        usize::from(!has_body_opener(&tokens[index + 1..]));
                }
                kind => counts.closers += usize::from(kind.is_closer()),
            }
            may_be_in_header =
                matches!(token.kind, TokenKind::While | TokenKind::For | TokenKind::Fun)
                    || (may_be_in_header && !precedes_statement(token.kind));
        }
        counts
    }
}

/// Whether a statement must start after a token of this `kind`.
fn precedes_statement(kind: TokenKind) -> bool {
    use TokenKind::*;
    kind.is_closer()
        || matches!(kind, Semicolon | OpenBrace | CloseBrace | Begin | Then | Else | Do)
}

/// Whether a bracket or keyword opens a function's body. `tokens` follow its parameter list.
fn has_body_opener(tokens: &[Token]) -> bool {
    use TokenKind::*;
    // Skip the result type, which may itself contain brackets.
    let mut expects_type = false;
    let mut bracket_depth = 0;
    for token in tokens {
        match token.kind {
            Fun => break,
            OpenBrace | OpenParen if expects_type || bracket_depth > 0 => bracket_depth += 1,
            CloseBrace | CloseParen if bracket_depth > 0 => {
                expects_type = false;
                bracket_depth -= 1;
            }
            _ if bracket_depth > 0 => {}
            Minus | Gt | Colon | Or | And | Not => expects_type = true,
            OpenBracket | CloseBracket | Semicolon => {}
            _ if expects_type => expects_type = false,
            kind => return kind.opens_block() || matches!(kind, Do | Is | Equals),
        }
    }
    false
}

/// Reclassifies `begin` and closing keywords that are used as variables. Each occurrence is
/// classified by its adjacent tokens, so one file may use `done` in both ways.
fn reclassify_variables(tokens: &mut [Token]) {
    let mut variables = FxHashSet::default();
    let mut undecided_indices = Vec::new();
    for index in 0..tokens.len() {
        let token = tokens[index];
        if token.kind != TokenKind::Begin && !token.kind.is_closer() {
            continue;
        }
        let (before, after) = (&tokens[..index], &tokens[index + 1..]);
        let previous = before.last().map(|previous| previous.kind);
        let is_operand = match previous {
            // `( begin` may also be two nested blocks.
            Some(TokenKind::OpenParen) if token.kind == TokenKind::Begin => {
                after[0].kind.is_infix()
                    || matches!(after[0].kind, TokenKind::CloseParen | TokenKind::Comma)
            }
            // The `:` may follow a field name or a jump label.
            Some(TokenKind::Colon) => {
                after[0].kind.is_infix()
                    || matches!(after[0].kind, TokenKind::CloseBrace | TokenKind::Comma)
            }
            _ => expects_operand(before) || ends_with_prefix_update(before, token),
        };
        let is_field = previous == Some(TokenKind::Dot) || after[0].kind == TokenKind::Colon;
        let is_target = is_field
            || starts_with_assigned_keyword(&tokens[index..])
            || after[0].kind == TokenKind::OpenBracket
            || starts_with_field_access(after);
        if is_target || (is_operand && !token.starts_line) {
            tokens[index].kind = TokenKind::Name;
            variables.insert(token.symbol);
        } else if is_operand
            || (matches!(previous, Some(TokenKind::Return | TokenKind::Colon))
                && !token.starts_line)
        {
            undecided_indices.push(index);
        }
    }
    for index in undecided_indices {
        if variables.contains(&tokens[index].symbol) {
            tokens[index].kind = TokenKind::Name;
        }
    }
}

/// Whether `before` ends with a `++` or `--` that starts a statement and is adjacent to `word`.
fn ends_with_prefix_update(before: &[Token], word: Token) -> bool {
    let [leading @ .., first, second] = before else { return false };
    let starts_statement =
        first.starts_line || leading.last().is_none_or(|token| !token.kind.ends_operand());
    starts_with_update_operator(&[*first, *second])
        && starts_statement
        && second.span.end == word.span.start
}

/// Whether the token after `before` must be an operand or a name to declare.
pub(super) fn expects_operand(before: &[Token]) -> bool {
    use TokenKind::*;
    let kind_before =
        |count: usize| before.len().checked_sub(count).map_or(Semicolon, |i| before[i].kind);
    let is_operator = |kind: TokenKind| kind.is_infix() || kind.is_assignment() || kind == Not;
    match kind_before(1) {
        Plus | Minus => !starts_with_update_operator(&before[before.len().saturating_sub(2)..]),
        If | ElseIf | While | Goto | OpenParen | OpenBracket | OpenLabel | Comma => true,
        // The type of `x is int`.
        Int | Bool if kind_before(2) == Name && !before[before.len() - 1].starts_line => false,
        // These keywords are variables after an operator, and types after `:` or `->`.
        For | To | Until | Print | Assert | Assume | Fun | Var | Int | Bool | Global => {
            !is_operator(kind_before(2)) && kind_before(2) != Colon
        }
        CloseBracket => {
            let is_type = kind_before(2) == OpenBracket
                && matches!(kind_before(3), Int | Bool | CloseBracket);
            is_type && !matches!(kind_before(4), Gt | Colon)
        }
        kind => is_operator(kind),
    }
}
