//! An untyped syntax tree of nested source spans, for tools that edit source text, such as the
//! test-case reducer.
//!
//! It records little besides containment, so a new construct only needs its children listed.

use imp_ir::Span;

use super::ast::{
    CallExpr, Declarator, Expr, ExprKind, Function, Ident, LoopHeader, Program, Stmt, StmtKind,
    Target,
};
use super::token::Token;

/// A node of the untyped syntax tree.
#[derive(Clone, Debug)]
pub struct SyntaxNode {
    /// The syntactic category.
    pub kind: SyntaxKind,
    /// The source span. For a statement, it excludes the trailing `;`.
    pub span: Span,
    /// The child nodes, in source order.
    pub children: Vec<SyntaxNode>,
}

/// The syntactic category of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxKind {
    /// The root. Its children are the comments, type definitions, functions and top-level
    /// statements, in that order.
    File,
    /// The text between two tokens, if it contains a comment.
    Comment,
    /// A function definition: a name, a parameter list and a body.
    Function,
    /// The body of a function, branch or loop, including any brackets.
    Body,
    /// An assignment: a target and, if it appears in the source, a value.
    Assignment,
    /// An assignment target that is an array element or a record field.
    CompoundTarget,
    /// A `global` declaration.
    Global,
    /// A `print` statement.
    Print,
    /// A `return` statement.
    Return,
    /// Any other statement.
    Statement,
    /// Nodes separated by commas or operators. The span runs from the first to the last.
    List,
    /// A parameter or declared variable, with its initialiser if it has one.
    Declarator,
    /// A field of a record literal, with its value.
    Field,
    /// A call: a name and an argument list.
    Call,
    /// An integer, boolean or string literal.
    Literal,
    /// A use of a variable, including any parentheses.
    Variable,
    /// Any other expression.
    Expression,
    /// The name of a function or a variable.
    Name,
}

impl SyntaxKind {
    /// Whether this is a kind of statement.
    pub fn is_statement(self) -> bool {
        use SyntaxKind::*;
        matches!(self, Assignment | Global | Print | Return | Statement)
    }

    /// Whether this is a kind of expression.
    pub fn is_expression(self) -> bool {
        use SyntaxKind::*;
        matches!(self, Call | Literal | Variable | Expression)
    }
}

impl SyntaxNode {
    /// Iterates over this node and its descendants in preorder.
    pub fn preorder(&self) -> impl Iterator<Item = &SyntaxNode> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// Returns the span from the first child to the last, or `None` for a leaf.
    pub fn children_span(&self) -> Option<Span> {
        Some(self.children.first()?.span.to(self.children.last()?.span))
    }
}

fn make_node(
    kind: SyntaxKind,
    span: Span,
    children: impl IntoIterator<Item = SyntaxNode>,
) -> SyntaxNode {
    SyntaxNode { kind, span, children: children.into_iter().collect() }
}

pub(super) fn build_file(text: &str, tokens: &[Token], program: &Program) -> SyntaxNode {
    let length = text.len() as u32;
    let source_tokens = || tokens[..tokens.len() - 1].iter();
    let starts = std::iter::once(0).chain(source_tokens().map(|token| token.span.end));
    let ends = source_tokens().map(|token| token.span.start).chain([length]);
    let gaps = starts.zip(ends).map(|(start, end)| Span { start, end });
    let comments = gaps.filter(|gap| !text[gap.range()].trim().is_empty());
    let type_spans = program.types.iter().map(|definition| definition.span);
    let children = comments
        .map(|gap| make_node(SyntaxKind::Comment, gap, []))
        .chain(type_spans.map(|span| make_node(SyntaxKind::Statement, span, [])))
        .chain(program.functions.iter().map(build_function))
        .chain(program.top_level.statements.iter().map(build_statement));
    make_node(SyntaxKind::File, Span { start: 0, end: length }, children)
}

fn build_function(function: &Function) -> SyntaxNode {
    let Function { name: ident, params, body, .. } = function;
    let start = body.statements.first().map_or(body.end, |first| first.span);
    let statements = make_node(
        SyntaxKind::Body,
        start.to(body.end),
        body.statements.iter().map(build_statement),
    );
    let children = [
        build_name(*ident),
        build_list(ident.span, params.iter().map(build_declarator)),
        statements,
    ];
    make_node(SyntaxKind::Function, function.start.to(body.end), children)
}

/// Builds a list of `items`. An empty list has an empty span at the end of `preceding`.
fn build_list(preceding: Span, items: impl IntoIterator<Item = SyntaxNode>) -> SyntaxNode {
    let node =
        make_node(SyntaxKind::List, Span { start: preceding.end, end: preceding.end }, items);
    SyntaxNode { span: node.children_span().unwrap_or(node.span), ..node }
}

fn build_name(ident: Ident) -> SyntaxNode {
    make_node(SyntaxKind::Name, ident.span, [])
}

fn build_declarator(declarator: &Declarator) -> SyntaxNode {
    let Declarator { name: ident, value, .. } = declarator;
    let span = value.map_or(ident.span, |value| ident.span.to(value.span));
    make_node(
        SyntaxKind::Declarator,
        span,
        [build_name(*ident)].into_iter().chain(value.map(build_expression)),
    )
}

fn build_body(stmt: &Stmt) -> SyntaxNode {
    match stmt.kind {
        StmtKind::Block(inner) => {
            make_node(SyntaxKind::Body, stmt.span, inner.iter().map(build_statement))
        }
        _ => make_node(SyntaxKind::Body, stmt.span, [build_statement(stmt)]),
    }
}

fn build_statement(&Stmt { kind, span }: &Stmt) -> SyntaxNode {
    let make_statement =
        |children: Vec<SyntaxNode>| make_node(SyntaxKind::Statement, span, children);
    match kind {
        StmtKind::Skip
        | StmtKind::Input
        | StmtKind::Label(_)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Halt => make_statement(Vec::new()),
        StmtKind::ParallelAssign(assignments) => make_statement(
            // The values of `read x, y` do not appear in the source.
            (assignments.iter().filter(|(_, value)| value.span.start != span.start))
                .map(|(_, value)| build_expression(value))
                .collect(),
        ),
        StmtKind::Assign { target, value, .. } => build_assignment(target, value, span),
        StmtKind::Declare(declarators) => {
            make_statement(vec![build_list(span, declarators.iter().map(build_declarator))])
        }
        StmtKind::Global(declarators) => make_node(
            SyntaxKind::Global,
            span,
            [build_list(span, declarators.iter().map(build_declarator))],
        ),
        StmtKind::Call(call) => make_statement(vec![build_call(call, span)]),
        StmtKind::Block(_) => make_statement(vec![build_body(&Stmt { kind, span })]),
        StmtKind::If { arms, else_branch } => {
            let arms = arms
                .iter()
                .flat_map(|arm| [build_expression(&arm.condition), build_body(&arm.body)]);
            make_statement(arms.chain(else_branch.map(build_body)).collect())
        }
        StmtKind::Loop(header, inner, _) => {
            make_statement([build_loop_header(header), vec![build_body(inner)]].concat())
        }
        StmtKind::Repeat { body, until } => {
            let inner = SyntaxNode {
                kind: SyntaxKind::Body,
                ..build_list(span, body.iter().map(build_statement))
            };
            make_statement(vec![inner, build_expression(until)])
        }
        StmtKind::Return(value) => make_node(SyntaxKind::Return, span, value.map(build_expression)),
        StmtKind::Print(args) => make_node(
            SyntaxKind::Print,
            span,
            [build_list(span, args.iter().map(build_expression))],
        ),
        StmtKind::Assert(condition)
        | StmtKind::Assume(condition)
        | StmtKind::Annotation(condition) => make_statement(vec![build_expression(condition)]),
    }
}

fn build_assignment(target: Target, value: &Expr, span: Span) -> SyntaxNode {
    let target = match target {
        Target::Variable(ident) => build_name(ident),
        Target::Element(access) => make_node(
            SyntaxKind::CompoundTarget,
            access.span,
            [&access.array, &access.index].map(build_expression),
        ),
        Target::Field(access) => {
            make_node(SyntaxKind::CompoundTarget, access.span, [build_expression(&access.record)])
        }
    };
    // The values of `x++` and `read x` do not appear in the source.
    let is_in_source = value.span.start >= target.span.end && value.span != span;
    let mut children = vec![target];
    if is_in_source {
        children.push(build_expression(value));
    }
    make_node(SyntaxKind::Assignment, span, children)
}

fn build_loop_header(header: &LoopHeader) -> Vec<SyntaxNode> {
    match header {
        LoopHeader::While(operand) | LoopHeader::Count(operand) => vec![build_expression(operand)],
        LoopHeader::Range { counter, from, to } => {
            vec![build_name(*counter), build_expression(from), build_expression(to)]
        }
        LoopHeader::CStyle { init, condition, step } => {
            let leading = init.iter().map(build_statement).chain([build_expression(condition)]);
            leading.chain(step.iter().map(build_statement)).collect()
        }
    }
}

fn build_call(CallExpr { callee, args, .. }: &CallExpr, span: Span) -> SyntaxNode {
    make_node(
        SyntaxKind::Call,
        span,
        [build_name(*callee), build_list(callee.span, args.iter().map(build_expression))],
    )
}

fn build_expression(&Expr { kind, span }: &Expr) -> SyntaxNode {
    let make_expression =
        |children: Vec<SyntaxNode>| make_node(SyntaxKind::Expression, span, children);
    match kind {
        ExprKind::Int(_) | ExprKind::BigInt { .. } | ExprKind::Bool(_) | ExprKind::String(_) => {
            make_node(SyntaxKind::Literal, span, [])
        }
        ExprKind::Choice | ExprKind::NewArray(_) | ExprKind::Quantifier(_) | ExprKind::Old(_) => {
            make_expression(Vec::new())
        }
        ExprKind::Variable(ident) => make_node(SyntaxKind::Variable, span, [build_name(ident)]),
        ExprKind::Negate(operand) | ExprKind::Not(operand) => {
            make_expression(vec![build_expression(operand)])
        }
        ExprKind::Binary(_, operands) => {
            make_expression(operands.iter().map(build_expression).collect())
        }
        ExprKind::Chain(chain) => {
            let operands =
                [&chain.first].into_iter().chain(chain.rest.iter().map(|(_, operand)| operand));
            make_expression(vec![build_list(span, operands.map(build_expression))])
        }
        ExprKind::And(operands) | ExprKind::Or(operands) | ExprKind::Array(operands) => {
            make_expression(vec![build_list(span, operands.iter().map(build_expression))])
        }
        ExprKind::Call(call) => build_call(call, span),
        ExprKind::Record(record) => {
            let build_field = |(name, value): (&Ident, &Expr)| {
                make_node(SyntaxKind::Field, name.span.to(value.span), [build_expression(value)])
            };
            make_expression(vec![build_list(
                span,
                record.names.iter().zip(record.values).map(build_field),
            )])
        }
        ExprKind::Field(access) => make_expression(vec![build_expression(&access.record)]),
        ExprKind::Is(test) => make_expression(vec![build_expression(&test.subject)]),
        ExprKind::Element(access) => {
            make_expression(vec![build_expression(&access.array), build_expression(&access.index)])
        }
    }
}
