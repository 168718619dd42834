//! Assignments, and the other statements that may occur in a `for` header.

use imp_ir::Diagnostic;
use rustc_hash::FxHashSet;

use super::conventions::AssignmentOperator;
use super::{ParseResult, Parser};
use crate::imp::ast::{CallExpr, Expr, ExprKind, Operator, Stmt, StmtKind, Target};
use crate::imp::token::{TokenKind, starts_with_assignment, starts_with_update_operator};

impl<'a> Parser<'a> {
    /// Parses an assignment, a call or a declaration: the statements allowed in a `for` header.
    pub(super) fn parse_simple_statement(&mut self) -> ParseResult<Stmt<'a>> {
        let start = self.peek().span;
        let kind = if self.at_declaration() {
            self.parse_declaration()?
        } else if self.at_double_minus() {
            self.parse_prefix_decrement()?
        } else if let Some((op, one)) = self.eat_update_operator() {
            let operand = self.parse_statement_head()?;
            StmtKind::Assign { target: self.convert_to_target(operand)?, op: Some(op), value: one }
        } else {
            self.parse_assignment_or_call()?
        };
        Ok(Stmt { kind, span: self.span_from(start) })
    }

    /// Parses `--target`, which is an error if the `--` could start a comment.
    fn parse_prefix_decrement(&mut self) -> ParseResult<StmtKind<'a>> {
        let is_attached = self.is_double_minus_attached();
        let (op, one) = self.eat_update_operator().expect("the current token starts `--`");
        let checkpoint = self.checkpoint();
        if let Ok(head) = self.parse_statement_head()
            && head.is_assignable()
            && self.is_decrement(&head, is_attached)
        {
            return Ok(StmtKind::Assign {
                target: self.convert_to_target(head)?,
                op: Some(op),
                value: one,
            });
        }
        // Skip the presumed comment, so that its words cause no further errors.
        self.backtrack(checkpoint);
        while !self.peek().starts_line {
            self.advance();
        }
        Err(Self::diagnose_double_minus(one.span).into())
    }

    fn parse_assignment_or_call(&mut self) -> ParseResult<StmtKind<'a>> {
        let head = self.parse_statement_head()?;
        if let ExprKind::Call(call) = head.kind
            && !self.peek_kind().is_assignment()
        {
            return self.finish_call_statement(call);
        }
        if self.peek_kind() == TokenKind::Comma {
            return self.parse_parallel_assignment(head);
        }
        if !starts_with_assignment(self.remaining_tokens())
            && !starts_with_update_operator(self.remaining_tokens())
        {
            return Err(self.diagnose_missing_assignment());
        }
        let target = self.convert_to_target(head)?;
        if let Some((op, one)) = self.eat_update_operator() {
            return Ok(StmtKind::Assign { target, op: Some(op), value: one });
        }
        let op = match self.peek_kind() {
            TokenKind::PlusAssign => Some(Operator::Add),
            TokenKind::MinusAssign => Some(Operator::Sub),
            TokenKind::StarAssign => Some(Operator::Mul),
            TokenKind::SlashAssign => Some(Operator::Div),
            TokenKind::PercentAssign => Some(Operator::Rem),
            _ => None,
        };
        let operator = self.peek();
        if op.is_some() {
            self.advance();
        } else {
            self.eat_assignment();
        }
        let value = self.parse_boxed_expression()?;
        self.check_chained_assignment(operator, value)?;
        Ok(StmtKind::Assign { target, op, value })
    }

    /// Parses the rest of `x, y := e, f`, where `first` is `x`.
    #[inline(never)]
    fn parse_parallel_assignment(&mut self, first: Expr<'a>) -> ParseResult<StmtKind<'a>> {
        let first_comma = self.checkpoint();
        self.advance();
        let rest = self.parse_separated(Self::parse_statement_head);
        let (Ok(rest), true) = (rest, self.eat_assignment()) else {
            self.backtrack(first_comma);
            return Err(self.diagnose_missing_assignment());
        };
        let heads = [&[first], rest].concat();
        let values = self.parse_expression_list()?;
        if values.len() != heads.len() {
            let message = format!(
                "the number of targets is {}, but the number of values is {}",
                heads.len(),
                values.len()
            );
            let error = Diagnostic::new(self.span_from(first.span), message);
            return Err(error.with_help("write one value for each target: `x, y := y, x`").into());
        }
        self.build_parallel_assignment(&heads, values.iter().copied())
    }

    /// Parses `read x, y` or `read(x, y)` as `x, y := read(), read()`.
    pub(super) fn parse_read(&mut self) -> ParseResult<StmtKind<'a>> {
        let callee = self.expect_name("`read`")?;
        let call = self.arena.alloc(CallExpr { callee, args: &[], results: &[] });
        self.parse_targets(Expr { kind: ExprKind::Call(call), span: callee.span })
    }

    /// Parses `havoc x, y` as `x, y := ?, ?`.
    pub(super) fn parse_havoc(&mut self) -> ParseResult<StmtKind<'a>> {
        let span = self.advance().span;
        self.parse_targets(Expr { kind: ExprKind::Choice, span })
    }

    /// Parses a list of targets, which may be in parentheses, and assigns `value` to each.
    fn parse_targets(&mut self, value: Expr<'a>) -> ParseResult<StmtKind<'a>> {
        let is_parenthesised = self.eat(TokenKind::OpenParen);
        let heads = self.parse_separated(Self::parse_statement_head)?;
        if is_parenthesised {
            self.expect(TokenKind::CloseParen, "`,` or `)`")?;
        }
        let [head] = *heads else {
            return self.build_parallel_assignment(heads, std::iter::repeat(value));
        };
        let target = self.convert_to_target(head)?;
        Ok(StmtKind::Assign { target, op: None, value: self.arena.alloc(value) })
    }

    fn build_parallel_assignment(
        &mut self,
        heads: &[Expr<'a>],
        values: impl Iterator<Item = Expr<'a>>,
    ) -> ParseResult<StmtKind<'a>> {
        check_independent_targets(heads)?;
        let mut assignments = Vec::new();
        for (&head, value) in heads.iter().zip(values) {
            assignments.push((self.convert_to_target(head)?, value));
        }
        Ok(StmtKind::ParallelAssign(self.arena.alloc_slice_copy(&assignments)))
    }

    /// Parses a name followed by any arguments, indices and field accesses.
    pub(super) fn parse_statement_head(&mut self) -> ParseResult<Expr<'a>> {
        if !self.peek_kind().may_be_name() {
            return Err(self.diagnose_missing_statement());
        }
        let operand = self.parse_variable_or_call()?;
        self.parse_suffixes(operand)
    }

    fn convert_to_target(&mut self, head: Expr<'a>) -> ParseResult<Target<'a>> {
        match head.kind {
            ExprKind::Variable(name) => {
                self.summary.assigned.insert(name.symbol);
                Ok(Target::Variable(name))
            }
            ExprKind::Element(element) => Ok(Target::Element(element)),
            ExprKind::Field(field) => {
                self.convert_to_target(head.split_field_path().0).map(|_| Target::Field(field))
            }
            _ => Err(Self::diagnose_invalid_target(head.span)),
        }
    }

    /// Consumes the operator of an assignment or initialiser, and records that the file uses it.
    pub(super) fn eat_assignment(&mut self) -> bool {
        if let Some(operator) = AssignmentOperator::from_tokens(self.remaining_tokens())
            && !self.assignment_operators.contains(&operator)
        {
            self.assignment_operators.push(operator);
        }
        self.eat_assignment_operator()
    }

    /// Consumes any syntax variant of `:=`.
    pub(super) fn eat_assignment_operator(&mut self) -> bool {
        self.eat(TokenKind::Assign)
            || self.eat(TokenKind::Equals)
            || self.eat_pair(TokenKind::Lt, TokenKind::Minus)
    }

    /// Consumes `++` or `--` if it is present, and returns its operator and the implicit operand 1.
    fn eat_update_operator(&mut self) -> Option<(Operator, &'a Expr<'a>)> {
        if !starts_with_update_operator(self.remaining_tokens()) {
            return None;
        }
        let (first, second) = (self.advance(), self.advance());
        let op = if first.kind == TokenKind::Plus { Operator::Add } else { Operator::Sub };
        let one = Expr { kind: ExprKind::Int(1), span: first.span.to(second.span) };
        Some((op, self.arena.alloc(one)))
    }
}

/// Rejects a target that depends on an earlier one, as in `i, a[i] := 1, 2`. Languages differ on
/// whether it sees the old value or the new one.
pub(super) fn check_independent_targets(targets: &[Expr]) -> ParseResult<()> {
    let mut assigned = FxHashSet::default();
    let mut has_store = false;
    for target in targets {
        let (root, fields) = target.split_field_path();
        let reads_assigned_location = |expr: &Expr| match expr.kind {
            ExprKind::Variable(name) => assigned.contains(&name.symbol),
            _ => false,
        };
        let reads_element = |expr: &Expr| matches!(expr.kind, ExprKind::Element(_));
        let has_stale_index = matches!(root.kind, ExprKind::Element(element)
            if has_store && element.index.contains(&reads_element));
        if has_stale_index || target.contains(&reads_assigned_location) {
            let message = "this target could use the value before or after an earlier target";
            let error = Diagnostic::new(target.span, message);
            return Err(error
                .with_help("write separate assignments, in the intended order")
                .into());
        }
        match root.kind {
            ExprKind::Variable(name) if fields.is_empty() => _ = assigned.insert(name.symbol),
            ExprKind::Element(_) => has_store = true,
            _ => {}
        }
    }
    Ok(())
}
