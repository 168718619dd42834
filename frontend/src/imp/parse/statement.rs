//! Statement dispatch, and the statements that have no body.

use imp_ir::Diagnostic;

use super::{ParseResult, Parser};
use crate::imp::ast::{Stmt, StmtKind};
use crate::imp::token::{
    TokenKind, starts_with_assigned_keyword, starts_with_field_access, starts_with_update_operator,
};

/// A function that parses one kind of statement.
type StatementParser<'a> = fn(&mut Parser<'a>) -> ParseResult<StmtKind<'a>>;

impl<'a> Parser<'a> {
    /// Whether the current token can start a statement.
    pub(super) fn at_statement(&self) -> bool {
        self.peek_kind().may_be_name()
            || self.at_block()
            || matches!(
                self.peek_kind(),
                TokenKind::If | TokenKind::While | TokenKind::Goto | TokenKind::OpenLabel
            )
            || starts_with_update_operator(self.remaining_tokens())
    }

    /// Whether the current token starts an assignment target, and so is a variable even if it is a
    /// keyword.
    pub(super) fn at_target(&self) -> bool {
        use TokenKind::*;
        let takes_bracket =
            matches!(self.peek_kind(), Print | Return | Assert | Assume | Int | Bool);
        self.peek_kind().may_be_name()
            && (starts_with_assigned_keyword(self.remaining_tokens())
                || starts_with_field_access(&self.remaining_tokens()[1..])
                || (self.peek_nth(1).kind == OpenBracket && !takes_bracket))
    }

    pub(super) fn parse_statement(&mut self) -> ParseResult<Stmt<'a>> {
        let first = self.peek();
        if !matches!(first.kind, TokenKind::Int | TokenKind::Bool)
            && let Some(ty) = self.try_parse_declared_type()
        {
            let kind = StmtKind::Declare(self.parse_declarators(Some(ty))?);
            return Ok(Stmt { kind, span: self.span_from(first.span) });
        }
        let kind = match first.kind {
            TokenKind::Name if self.peek_nth(1).kind.is_assignment() => {
                return self.parse_simple_statement();
            }
            TokenKind::Name => match self.find_word_statement() {
                Some(parse) => parse(self)?,
                None => return self.parse_simple_statement(),
            },
            TokenKind::OpenLabel => return self.parse_labelled(Self::parse_statement, |s| s.span),
            _ if self.at_target() => return self.parse_simple_statement(),
            _ if self.at_block() => return self.parse_block(),
            TokenKind::If => self.parse_if()?,
            TokenKind::While | TokenKind::For => self.parse_pretest_loop()?,
            TokenKind::Repeat => self.parse_repeat()?,
            TokenKind::Do => self.parse_do_while()?,
            TokenKind::Var => return self.parse_scoped_declaration(),
            _ => return self.parse_keyword_statement(),
        };
        Ok(Stmt { kind, span: self.span_from(first.span) })
    }

    fn parse_keyword_statement(&mut self) -> ParseResult<Stmt<'a>> {
        let parse: StatementParser = match self.peek_kind() {
            TokenKind::Skip => |_| Ok(StmtKind::Skip),
            TokenKind::Break => |_| Ok(StmtKind::Break),
            TokenKind::Continue => |_| Ok(StmtKind::Continue),
            TokenKind::Halt => Self::parse_halt,
            TokenKind::Return => Self::parse_return,
            TokenKind::Print => Self::parse_print,
            TokenKind::Assert => |parser| parser.parse_boxed_condition().map(StmtKind::Assert),
            TokenKind::Assume => |parser| parser.parse_boxed_condition().map(StmtKind::Assume),
            TokenKind::Goto => Self::parse_goto,
            TokenKind::Global => Self::parse_global,
            TokenKind::Fun => return Err(self.diagnose_nested_function()),
            _ => return self.parse_simple_statement(),
        };
        let start = self.advance().span;
        Ok(Stmt { kind: parse(self)?, span: self.span_from(start) })
    }

    /// Returns the parser of the statement at the current token, if it starts with an unreserved
    /// word that has an operand on the same line.
    #[inline(never)]
    pub(super) fn find_word_statement(&self) -> Option<StatementParser<'a>> {
        let next = self.peek_nth(1);
        let operand = if next.kind == TokenKind::OpenParen { self.peek_nth(2) } else { next };
        let has_name = operand.kind.may_be_name();
        let has_bare_name = next.kind.may_be_name();
        let parse_print = |parser: &mut Self| {
            parser.advance();
            parser.parse_print()
        };
        let statements: [(&str, bool, StatementParser); 8] = [
            ("output", true, parse_print),
            ("write", true, parse_print),
            ("read", has_name, Self::parse_read),
            ("havoc", has_name, Self::parse_havoc),
            ("input", has_bare_name, Self::parse_input),
            ("call", has_bare_name, Self::parse_call_keyword),
            ("ifFalse", true, Self::parse_if_false),
            ("iffalse", true, Self::parse_if_false),
        ];
        let mut matching = statements.into_iter().filter(|&(word, has_operand, _)| {
            has_operand && !next.starts_line && self.at_word(word)
        });
        matching.next().map(|(_, _, parse)| parse)
    }

    /// Parses `input x, y`.
    fn parse_input(&mut self) -> ParseResult<StmtKind<'a>> {
        let keyword = self.advance().span;
        for &name in self.parse_separated(|parser| parser.expect_name("a variable name"))? {
            let is_first_use = self.summary.assigned.insert(name.symbol);
            if self.body_depth > 0 || !is_first_use {
                let message = "`input` here could declare a program input or read a number";
                let help = "to declare an input, put `input x` at top level, before any other \
                            declaration or assignment of `x`; to read a number, write `read x`";
                return Err(Diagnostic::new(keyword.to(name.span), message).with_help(help).into());
            }
            self.inputs.push(name);
        }
        Ok(StmtKind::Input)
    }

    fn parse_halt(&mut self) -> ParseResult<StmtKind<'a>> {
        self.summary.has_halt = true;
        self.eat_pair(TokenKind::OpenParen, TokenKind::CloseParen);
        Ok(StmtKind::Halt)
    }

    fn parse_return(&mut self) -> ParseResult<StmtKind<'a>> {
        self.check_return_line_break()?;
        let next = self.peek();
        let is_end = self.at_sequence_end() && !self.summary.assigned.contains(&next.symbol);
        let is_bare = next.starts_line
            || matches!(next.kind, TokenKind::Semicolon | TokenKind::CloseLabel)
            || is_end;
        self.summary.returns_value |= !is_bare;
        Ok(StmtKind::Return(if is_bare { None } else { Some(self.parse_boxed_expression()?) }))
    }

    /// Parses the arguments of `print`. The parentheses enclose the argument list in
    /// `print (a, b)`, but a subexpression in `print (a + b) * 2`. The token after the first
    /// expression inside them distinguishes the two.
    fn parse_print(&mut self) -> ParseResult<StmtKind<'a>> {
        self.has_print = true;
        self.check_print_line_break()?;
        let checkpoint = self.checkpoint();
        if self.eat(TokenKind::OpenParen) {
            let is_list = if self.peek_kind() == TokenKind::CloseParen {
                true
            } else {
                self.parse_expression()?;
                self.peek_kind() == TokenKind::Comma
            };
            self.backtrack(checkpoint);
            if is_list {
                return self.parse_bracketed_list(TokenKind::CloseParen).map(StmtKind::Print);
            }
        }
        self.parse_expression_list().map(StmtKind::Print)
    }
}
