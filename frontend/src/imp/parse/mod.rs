//! A recursive-descent parser. This module has the parser's state and token cursor. Each submodule
//! implements one part of the grammar, or of error reporting and recovery.

mod ambiguity;
mod annotation;
mod assignment;
mod body;
mod call;
mod control;
mod conventions;
mod declaration;
mod errors;
mod expression;
mod function;
mod indentation;
mod labels;
mod quantifier;
mod recovery;
mod specification;
mod statement;
mod types;

use std::cell::OnceCell;

use bumpalo::Bump;
use imp_ir::{Diagnostic, Span, Symbol, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::conventions::{AssignmentOperator, FileConventions};
use super::MAX_NESTING_DEPTH;
use super::ast::{
    BlockLabel, BodySummary, Declarator, Function, FunctionBody, Ident, IntegerAmbiguity, Program,
    Stmt, TypeDefinition,
};
use super::contextual_keywords::is_function_definition;
use super::dialect::{self, Dialect, ScopeDelimiting};
use super::token::{Token, TokenKind, is_word, starts_with_assignment, starts_with_pair};

/// The result of a parsing function. The error is boxed to keep recursive stack frames small.
type ParseResult<T> = Result<T, Box<Diagnostic>>;

/// Parses `tokens`, which were scanned from `text`, into an AST allocated in `arena`.
pub(super) fn parse_program<'a>(
    text: &'a str,
    tokens: Vec<Token>,
    symbols: &Symbols,
    arena: &'a Bump,
) -> Result<Program<'a>, Vec<Diagnostic>> {
    let parse = |tokens, delimiting| parse_in_dialect(text, tokens, delimiting, symbols, arena);
    let may_have_scopes = ["in", "IN", "is", "IS"].iter().any(|word| symbols.find(word).is_some());
    if !may_have_scopes || !tokens.iter().any(|t| matches!(t.kind, TokenKind::In | TokenKind::Is)) {
        return parse(tokens, ScopeDelimiting::ExceptBlocks);
    }
    // The alternatives need different numbers of closing keywords. If none fits, the one that
    // parses furthest has the most relevant errors.
    let mut best_errors: Vec<Diagnostic> = Vec::new();
    for delimiting in ScopeDelimiting::ALTERNATIVES {
        let errors = match parse(tokens.clone(), delimiting) {
            Ok(program) => return Ok(program),
            Err(errors) => errors,
        };
        if best_errors.first().is_none_or(|best| best.span < errors[0].span) {
            best_errors = errors;
        }
    }
    Err(best_errors)
}

fn parse_in_dialect<'a>(
    text: &'a str,
    mut tokens: Vec<Token>,
    delimiting: ScopeDelimiting,
    symbols: &Symbols,
    arena: &'a Bump,
) -> Result<Program<'a>, Vec<Diagnostic>> {
    let dialect = dialect::detect_dialect(&mut tokens, delimiting);
    let mut parser = Parser::new(text, tokens, symbols, dialect, None, arena);
    let mut statements = parser.parse_top_level();
    if parser.needs_conventions && parser.errors.is_empty() {
        let conventions = parser.collect_conventions();
        parser = Parser::new(text, parser.tokens, symbols, dialect, Some(conventions), arena);
        statements = parser.parse_top_level();
    }
    if parser.errors.is_empty() {
        parser.check_truth_value_names(symbols);
    }
    if !parser.errors.is_empty() {
        return Err(parser.errors);
    }
    let end = parser.previous().span;
    // Backtracking may have recorded a label twice.
    parser.labels.sort_by_key(|label| label.span);
    parser.labels.dedup_by_key(|label| label.span);
    Ok(Program {
        top_level: FunctionBody { statements, end, summary: parser.summary },
        functions: parser.functions,
        globals: parser.globals,
        inputs: parser.inputs,
        labels: parser.labels,
        types: parser.types,
        uses_types: parser.uses_types,
        has_print: parser.has_print,
        integer_ambiguities: parser.integer_ambiguities,
    })
}

/// A saved cursor, for backtracking.
#[derive(Clone, Copy)]
struct Checkpoint {
    cursor: usize,
    indent_index: usize,
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    dialect: Dialect,
    arena: &'a Bump,
    /// The index of the current token: the first that has not been consumed.
    cursor: usize,
    /// The number of statements and expressions that enclose the current token.
    depth: usize,
    /// The number of enclosing bodies of functions, branches and loops.
    body_depth: usize,
    /// Whether the innermost sequence is the body of `do S while b`.
    is_in_do_body: bool,
    /// Whether the current token is in a clause or a quantifier, where comparisons may chain.
    is_in_specification: bool,
    /// The variables of the enclosing quantifiers.
    bound_variables: Vec<Symbol>,
    /// The number of enclosing blocks that are delimited by parentheses.
    paren_block_depth: usize,
    /// The token index directly after the most recent parenthesised block.
    paren_block_end: usize,
    /// The index of the token that defines the current indentation: the first on this line that
    /// belongs to the innermost open block.
    indent_index: usize,
    /// The header whose single-statement body has just ended, if the indentation of the next
    /// statement must be checked against it.
    single_statement_header: Option<indentation::StatementHeader>,
    /// The `else`, in the statement just parsed, that is indented less than its own `if`.
    dedented_else: Option<Token>,
    /// The first header that was closed by the keyword of another construct, and that keyword.
    mismatched_closer: Option<(Token, Token)>,
    /// The statements parsed so far in all open sequences, innermost last.
    statement_stack: Vec<Stmt<'a>>,
    /// The summary of the function being parsed, or of the top level.
    summary: BodySummary,
    functions: Vec<Function<'a>>,
    globals: Vec<Declarator<'a>>,
    inputs: Vec<Ident>,
    labels: Vec<BlockLabel<'a>>,
    types: Vec<TypeDefinition<'a>>,
    type_names: FxHashSet<Symbol>,
    uses_types: bool,
    has_print: bool,
    /// The names of all functions that the file defines, computed on first use.
    function_names: OnceCell<FxHashSet<Symbol>>,
    /// The number of occurrences of each word, computed on first use.
    word_counts: OnceCell<FxHashMap<Symbol, usize>>,
    integer_ambiguities: FxHashMap<Span, IntegerAmbiguity>,
    /// The distinct assignment operators parsed so far.
    assignment_operators: Vec<AssignmentOperator>,
    /// The result of the first parse, or `None` during that parse.
    conventions: Option<FileConventions>,
    /// Whether a construct depends on `conventions`, so that the file must be parsed again.
    needs_conventions: bool,
    errors: Vec<Diagnostic>,
    /// Whether the nesting or error limit was reached, so that the rest of the file is skipped.
    is_aborted: bool,
}

impl<'a> Parser<'a> {
    fn new(
        text: &'a str,
        tokens: Vec<Token>,
        symbols: &Symbols,
        dialect: Dialect,
        conventions: Option<FileConventions>,
        arena: &'a Bump,
    ) -> Self {
        Parser {
            text,
            type_names: types::collect_type_names(text, &tokens, symbols),
            function_names: OnceCell::new(),
            tokens,
            dialect,
            arena,
            cursor: 0,
            depth: 0,
            body_depth: 0,
            is_in_do_body: false,
            is_in_specification: false,
            bound_variables: Vec::new(),
            paren_block_depth: 0,
            paren_block_end: 0,
            indent_index: 0,
            single_statement_header: None,
            dedented_else: None,
            mismatched_closer: None,
            statement_stack: Vec::new(),
            summary: BodySummary::default(),
            functions: Vec::new(),
            globals: Vec::new(),
            inputs: Vec::new(),
            labels: Vec::new(),
            types: Vec::new(),
            uses_types: false,
            has_print: false,
            word_counts: OnceCell::new(),
            integer_ambiguities: FxHashMap::default(),
            assignment_operators: Vec::new(),
            conventions,
            needs_conventions: false,
            errors: Vec::new(),
            is_aborted: false,
        }
    }

    /// Whether the file defines a function called `symbol`.
    fn is_function_name(&self, symbol: Symbol) -> bool {
        let collect_names = || {
            let indices =
                (0..self.tokens.len()).filter(|&i| is_function_definition(&self.tokens, i));
            indices.map(|index| self.tokens[index].symbol).collect()
        };
        self.function_names.get_or_init(collect_names).contains(&symbol)
    }

    /// Whether the current token is `word`, used as a keyword that takes an operand. It is not if
    /// it is an assignment target, or if the file defines a function of that name.
    fn at_word(&self, word: &str) -> bool {
        let token = self.peek();
        is_word(self.text, token, word)
            && !starts_with_assignment(&self.remaining_tokens()[1..])
            && self.peek_nth(1).kind.starts_operand()
            && !self.is_function_name(token.symbol)
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint { cursor: self.cursor, indent_index: self.indent_index }
    }

    /// Moves the cursor back to `checkpoint`, unless parsing has been aborted.
    fn backtrack(&mut self, checkpoint: Checkpoint) {
        if !self.is_aborted {
            self.cursor = checkpoint.cursor;
            self.indent_index = checkpoint.indent_index;
        }
    }

    /// Returns the tokens after the parsed text at `span`.
    fn tokens_after(&self, span: Span) -> &[Token] {
        let index = self.tokens.partition_point(|token| token.span.start < span.end);
        &self.tokens[index.min(self.tokens.len() - 1)..]
    }

    fn peek(&self) -> Token {
        self.tokens[self.cursor]
    }

    fn peek_kind(&self) -> TokenKind {
        self.peek().kind
    }

    fn peek_nth(&self, offset: usize) -> Token {
        self.tokens[(self.cursor + offset).min(self.tokens.len() - 1)]
    }

    fn previous(&self) -> Token {
        self.tokens[self.cursor.saturating_sub(1)]
    }

    /// Returns the tokens from the current one to the end of the file.
    fn remaining_tokens(&self) -> &[Token] {
        &self.tokens[self.cursor..]
    }

    fn lexeme(&self, token: Token) -> &'a str {
        &self.text[token.span.range()]
    }

    /// Returns the span from `start` to the last consumed token.
    fn span_from(&self, start: Span) -> Span {
        start.to(self.previous().span)
    }

    /// Consumes and returns the current token. The cursor never moves past `EndOfFile`.
    fn advance(&mut self) -> Token {
        let token = self.peek();
        if token.kind != TokenKind::EndOfFile {
            self.cursor += 1;
            if self.peek().starts_line {
                self.indent_index = self.cursor;
            }
        }
        token
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.peek_kind() == kind;
        if found {
            self.advance();
        }
        found
    }

    /// Consumes the two-token operator `first` `second` if it is present, and returns whether it
    /// was.
    fn eat_pair(&mut self, first: TokenKind, second: TokenKind) -> bool {
        let found = starts_with_pair(self.remaining_tokens(), first, second);
        if found {
            self.advance();
            self.advance();
        }
        found
    }

    /// Whether the current token has the given `kind` and is on the same line as the previous one.
    fn at_on_same_line(&self, kind: TokenKind) -> bool {
        self.peek_kind() == kind && !self.peek().starts_line
    }

    fn expect(&mut self, kind: TokenKind, expected: &str) -> ParseResult<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.diagnose_unexpected_token(expected)) }
    }

    #[inline(always)]
    fn expect_name(&mut self, expected: &str) -> ParseResult<Ident> {
        if !self.peek_kind().may_be_name() {
            return Err(self.diagnose_missing_name(expected));
        }
        let Token { symbol, span, .. } = self.advance();
        Ok(Ident { symbol, span })
    }

    /// Parses one or more items, separated by commas.
    fn parse_separated<T: Copy>(
        &mut self,
        mut parse_item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<&'a [T]> {
        let mut items = SmallVec::<[T; 4]>::new();
        while items.is_empty() || self.eat(TokenKind::Comma) {
            items.push(parse_item(self)?);
        }
        Ok(self.arena.alloc_slice_copy(&items))
    }

    /// Runs `parse` with `depth` incremented, and enforces the nesting limit. Every recursive cycle
    /// of the grammar calls this.
    fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth >= MAX_NESTING_DEPTH {
            return Err(self.report_nesting_limit());
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}
