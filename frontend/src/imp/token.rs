//! Token kinds and the rules that scan them. All syntax variants of an operator or keyword have the
//! same kind.

use imp_ir::{Span, Symbol};
use logos::{Lexer, Logos};

/// The words that mean `else if`.
pub(super) const ELSE_IF_WORDS: [&str; 3] = ["elif", "elsif", "elseif"];

/// A token and its source span.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: TokenKind,
    /// Whether this is the first token on its line.
    pub starts_line: bool,
    /// The interned lexeme of an identifier or keyword. Most keywords may also be identifiers.
    pub symbol: Symbol,
    pub span: Span,
}

/// The kind of a token. `<-`, `++`, `--` and `->` are two tokens each, which the parser combines by
/// context, so that `x<-1` can be a comparison.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(extras = LexerState)]
#[logos(skip r"[ \t\x0b\x0c]+")]
#[logos(skip r"[\u{a0}\u{feff}\u{3000}]")]
#[rustfmt::skip]
pub(super) enum TokenKind {
    #[regex(r"_|\p{XID_Start}", scan_name)]                     Name,
    #[regex("[0-9]+")]                                          Number,
    #[token("\"", scan_string)]                                 String,

    #[regex("::?=|≔|←")]                                        Assign,
    /// Assignment after a statement's target, and equality elsewhere.
    #[token("=")]                                               Equals,
    #[token("+=")]                                              PlusAssign,
    #[token("-=")]                                              MinusAssign,
    #[token("*=")]                                              StarAssign,
    #[token("/=")]                                              SlashAssign,
    #[token("%=")]                                              PercentAssign,

    #[token("+")]                                               Plus,
    #[regex("-|−")]                                             Minus,
    #[regex(r"\*|×")]                                           Star,
    #[token("/")]                                               Slash,
    #[token("%")]                                               Percent,
    #[token("==")]                                              Eq,
    #[regex("!=|<>|≠")]                                         Ne,
    #[token("<")]                                               Lt,
    #[regex("<=|≤")]                                            Le,
    #[token(">")]                                               Gt,
    #[regex(">=|≥")]                                            Ge,
    #[regex("!|~|¬")]                                           Not,
    #[regex("&&?|∧")]                                           And,
    #[regex(r"\|\|?|∨")]                                        Or,
    #[regex("==>|⇒|⟹")]                                         Implies,
    #[regex("<==>|⇔|⟺")]                                        Iff,
    #[token("∀")]                                               Forall,
    #[token("∃")]                                               Exists,
    /// A nondeterministic integer. `(*)` is one only after `if` or `while`.
    #[token("?")] #[token("(*)")]                               Choice,

    #[token("(")]                                               OpenParen,
    #[token(")")]                                               CloseParen,
    #[token("[")]                                               OpenBracket,
    #[token("]")]                                               CloseBracket,
    /// The `]` of a labelled statement or condition, with the label: `]1`, `]^1` or `]¹`.
    #[regex(r"\][ \t]*([0-9]+|[⁰¹²³⁴-⁹]+|\^[ \t]*[0-9A-Za-z_]+)")] CloseLabel,
    #[token("{")]                                               OpenBrace,
    #[token("}")]                                               CloseBrace,
    #[token(",")]                                               Comma,
    #[token(";")]                                               Semicolon,
    #[token(":")]                                               Colon,
    #[token(".")]                                               Dot,

    #[regex("[\n\r]")]                                          Newline,
    #[regex("//|#", scan_line_comment)]
    #[token("/*", scan_block_comment)]
    #[token("(*", scan_nested_comment)]                         Comment,

    // The `[` that matches a `CloseLabel`, and the `.` that ends a function or the program.
    OpenLabel, FullStop,

    // Reserved words, with `not`, `and` and `or` above.
    If, Then, Else, While, Do, True, False,
    // Words that `contextual_keywords` resolves. `In` and `Is` precede a body.
    ElseIf, Goto, In, Is,
    // Keywords that `dialect` reclassifies as `Name` where they are used as variables.
    Begin, End, EndIf, EndLoop,
    // Keywords that are accepted wherever the parser expects a name.
    For, To, Repeat, Until, Break, Continue, Skip, Halt, Return, Print, Assert, Assume,
    Fun, Var, Int, Bool, Global,

    // Lexical errors. The parser reports them, and recovers as from any syntax error.
    Unknown, UnterminatedString, UnterminatedComment,

    EndOfFile,
}

impl TokenKind {
    /// Returns the keyword kind of `word`, which may be all lower case or all upper case, or `Name`
    /// if it is not a keyword.
    pub fn from_word(word: &str) -> TokenKind {
        if word.bytes().all(|byte| byte.is_ascii_uppercase()) {
            TokenKind::from_lower_case(&word.to_ascii_lowercase())
        } else {
            TokenKind::from_lower_case(word)
        }
    }

    fn from_lower_case(word: &str) -> TokenKind {
        match word {
            "if" => TokenKind::If,
            "then" => TokenKind::Then,
            "else" => TokenKind::Else,
            "while" => TokenKind::While,
            "do" => TokenKind::Do,
            "true" | "True" => TokenKind::True,
            "false" | "False" => TokenKind::False,
            "not" => TokenKind::Not,
            "and" => TokenKind::And,
            "or" => TokenKind::Or,
            "begin" => TokenKind::Begin,
            "end" => TokenKind::End,
            "fi" | "endif" => TokenKind::EndIf,
            "od" | "done" | "endwhile" | "endfor" => TokenKind::EndLoop,
            "for" => TokenKind::For,
            "to" => TokenKind::To,
            "repeat" => TokenKind::Repeat,
            "until" => TokenKind::Until,
            "break" => TokenKind::Break,
            "continue" => TokenKind::Continue,
            "skip" => TokenKind::Skip,
            "halt" => TokenKind::Halt,
            "return" => TokenKind::Return,
            "print" => TokenKind::Print,
            "assert" => TokenKind::Assert,
            "assume" => TokenKind::Assume,
            "fun" | "def" | "proc" => TokenKind::Fun,
            "var" => TokenKind::Var,
            "int" => TokenKind::Int,
            "bool" => TokenKind::Bool,
            "global" => TokenKind::Global,
            _ => TokenKind::Name,
        }
    }

    /// Whether this is a keyword other than the operators `not`, `and` and `or`.
    pub fn is_keyword(self) -> bool {
        (TokenKind::If as u8..=TokenKind::Global as u8).contains(&(self as u8))
    }

    /// Whether the parser accepts this token as an identifier.
    #[rustfmt::skip]
    pub fn may_be_name(self) -> bool {
        use TokenKind::*;
        matches!(self, Name | For | To | Repeat | Until | Break | Continue | Skip | Halt | Return
            | Print | Assert | Assume | Fun | Var | Int | Bool | Global)
    }

    /// Whether this is `end`, `fi`, `od` or one of their variants.
    pub fn is_closer(self) -> bool {
        matches!(self, TokenKind::End | TokenKind::EndIf | TokenKind::EndLoop)
    }

    /// Whether this is `{`, `(` or `begin`.
    pub fn opens_block(self) -> bool {
        matches!(self, TokenKind::OpenBrace | TokenKind::OpenParen | TokenKind::Begin)
    }

    /// Whether this is a single-token assignment operator.
    #[rustfmt::skip]
    pub fn is_assignment(self) -> bool {
        use TokenKind::*;
        matches!(self, Assign | Equals | PlusAssign | MinusAssign | StarAssign | SlashAssign
            | PercentAssign)
    }

    /// Whether this token can be the last one of an integer operand.
    pub fn ends_operand(self) -> bool {
        matches!(
            self,
            TokenKind::Name | TokenKind::Number | TokenKind::CloseParen | TokenKind::CloseBracket
        )
    }

    /// Whether this token can be the first one of an expression, other than a bracket or brace.
    #[rustfmt::skip]
    pub fn starts_operand(self) -> bool {
        use TokenKind::*;
        self.may_be_name() || matches!(self, Number | String | True | False | Minus | Not
            | OpenParen | Choice | Forall | Exists)
    }

    /// Whether this is a binary operator.
    #[rustfmt::skip]
    pub fn is_infix(self) -> bool {
        use TokenKind::*;
        matches!(self, Plus | Minus | Star | Slash | Percent | Equals | Eq | Ne | Lt | Le | Gt
            | Ge | And | Or | Implies | Iff)
    }
}

/// Whether `token` is the name `word`, in lower case or all in upper case.
pub(super) fn is_word(text: &str, token: Token, word: &str) -> bool {
    token.kind == TokenKind::Name && token.span.range().len() == word.len() && {
        let lexeme = &text[token.span.range()];
        lexeme == word || lexeme == word.to_ascii_uppercase()
    }
}

/// Whether `tokens` starts with `first` and `second`, with no space between them.
pub(super) fn starts_with_pair(tokens: &[Token], first: TokenKind, second: TokenKind) -> bool {
    let [left, right, ..] = tokens else { return false };
    left.kind == first && right.kind == second && left.span.end == right.span.start
}

/// Whether `tokens` starts with a `.` and a field name on the same line. The `.` after a keyword
/// otherwise ends a function.
pub(super) fn starts_with_field_access(tokens: &[Token]) -> bool {
    matches!(tokens, [dot, field, ..] if dot.kind == TokenKind::Dot && !field.starts_line)
}

/// Whether `tokens` starts with `++` or `--`.
pub(super) fn starts_with_update_operator(tokens: &[Token]) -> bool {
    starts_with_pair(tokens, TokenKind::Plus, TokenKind::Plus)
        || starts_with_pair(tokens, TokenKind::Minus, TokenKind::Minus)
}

/// Whether `tokens`, which follow the first word of a statement, start with an assignment or update
/// operator that makes that word a target.
pub(super) fn starts_with_assignment(tokens: &[Token]) -> bool {
    match tokens {
        [first, ..] if first.kind.is_assignment() => true,
        // In `print --x` and `end --x`, the `--` is a prefix of the operand after it.
        [sign, _, operand, ..] if starts_with_update_operator(tokens) => {
            let has_operand = !operand.starts_line
                && matches!(
                    operand.kind,
                    TokenKind::Name | TokenKind::Number | TokenKind::OpenParen
                );
            !sign.starts_line && !has_operand
        }
        _ => starts_with_pair(tokens, TokenKind::Lt, TokenKind::Minus),
    }
}

/// Whether the keyword at the start of `tokens` is the target of an assignment or update. It is not
/// in `end -- loop`, where the space before the `--` suggests a comment.
pub(super) fn starts_with_assigned_keyword(tokens: &[Token]) -> bool {
    let [keyword, rest @ ..] = tokens else { return false };
    let may_be_comment = starts_with_pair(rest, TokenKind::Minus, TokenKind::Minus)
        && keyword.span.end < rest[0].span.start;
    starts_with_assignment(rest) && !may_be_comment
}

/// Lexer state that persists between tokens.
#[derive(Default)]
pub(super) struct LexerState {
    /// Whether a nested `(*` was left unclosed, which shows that comments in this file do not nest.
    has_flat_comments: bool,
    /// Whether a `%` has started a comment.
    pub has_percent_comment: bool,
}

/// Consumes input up to the first character that satisfies `is_terminator`, or to the end.
fn consume_until(lexer: &mut Lexer<TokenKind>, is_terminator: impl FnMut(char) -> bool) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(is_terminator).unwrap_or(rest.len()));
}

/// Scans the rest of an identifier: letters and digits of any script, combining accents,
/// underscores and primes.
fn scan_name(lexer: &mut Lexer<TokenKind>) {
    consume_until(lexer, |c| {
        !(c.is_alphanumeric() || matches!(c, '_' | '\'' | '′' | '\u{300}'..='\u{36f}'))
    });
}

/// Scans the rest of a string literal, which cannot span lines.
fn scan_string(lexer: &mut Lexer<TokenKind>) -> TokenKind {
    let mut is_escaped = false;
    consume_until(lexer, |c| {
        let is_terminator = matches!(c, '\n' | '\r') || (c == '"' && !is_escaped);
        is_escaped = c == '\\' && !is_escaped;
        is_terminator
    });
    if !lexer.remainder().starts_with('"') {
        return TokenKind::UnterminatedString;
    }
    lexer.bump(1);
    TokenKind::String
}

pub(super) fn scan_line_comment(lexer: &mut Lexer<TokenKind>) {
    consume_until(lexer, |c| matches!(c, '\n' | '\r'));
}

fn scan_block_comment(lexer: &mut Lexer<TokenKind>) -> TokenKind {
    scan_comment_until(lexer, "*/")
}

/// Scans the rest of a `(* *)` comment. These nest in Coq and ML but not in Pascal, so nesting is
/// used if it terminates the comment.
pub(super) fn scan_nested_comment(lexer: &mut Lexer<TokenKind>) -> TokenKind {
    if !lexer.extras.has_flat_comments {
        if let Some(length) = find_nested_comment_end(lexer.remainder().as_bytes()) {
            lexer.bump(length);
            return TokenKind::Comment;
        }
        lexer.extras.has_flat_comments = true;
    }
    scan_comment_until(lexer, "*)")
}

/// Returns the length of the prefix of `rest` that closes one open `(*`, counting nested comments.
fn find_nested_comment_end(rest: &[u8]) -> Option<usize> {
    let mut depth = 1;
    let mut length = 0;
    while depth > 0 {
        match rest.get(length..length + 2)? {
            b"(*" => depth += 1,
            b"*)" => depth -= 1,
            _ => {
                length += 1;
                continue;
            }
        }
        length += 2;
    }
    Some(length)
}

fn scan_comment_until(lexer: &mut Lexer<TokenKind>, closer: &str) -> TokenKind {
    let rest = lexer.remainder();
    let (length, kind) = match rest.find(closer) {
        Some(offset) => (offset + closer.len(), TokenKind::Comment),
        None => (rest.len(), TokenKind::UnterminatedComment),
    };
    lexer.bump(length);
    kind
}
