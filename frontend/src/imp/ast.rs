//! The abstract syntax tree, allocated in an arena.
//!
//! Its depth equals the nesting depth of the source: sequences, operator chains and `else if`
//! chains are flat slices. The span of a statement or expression includes its parentheses and
//! excludes the trailing `;`.

use imp_ir::{Span, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

/// A parsed source file.
pub(super) struct Program<'a> {
    /// The statements outside any function.
    pub top_level: FunctionBody<'a>,
    pub functions: Vec<Function<'a>>,
    /// The declarators of all `global` declarations, at any depth.
    pub globals: Vec<Declarator<'a>>,
    /// The variables of all `input` declarations, in order.
    pub inputs: Vec<Ident>,
    /// The labels of the form `[x := 1]2`, in source order.
    pub labels: Vec<BlockLabel<'a>>,
    /// All type definitions.
    pub types: Vec<TypeDefinition<'a>>,
    /// Whether the file contains a type definition, a record literal or an `is` test.
    pub uses_types: bool,
    /// Whether the file contains a `print` statement.
    pub has_print: bool,
    /// The expressions, by span, that are ambiguous if they have an integer type.
    pub integer_ambiguities: FxHashMap<Span, IntegerAmbiguity>,
}

/// The label of an elementary block, in the notation of Nielson, Nielson and Hankin.
pub(super) struct BlockLabel<'a> {
    /// The span of the statement or condition, without the brackets.
    pub span: Span,
    pub text: &'a str,
}

/// Syntax that has one reading for a boolean operand and two for an integer. The parser records
/// it, and lowering reports it once the operand's type is known.
#[derive(Clone, Copy)]
pub(super) struct IntegerAmbiguity {
    pub kind: IntegerAmbiguityKind,
    /// The span of the operator or annotation to report.
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) enum IntegerAmbiguityKind {
    /// `&`, `|` or `~`, which are bitwise in C.
    BitwiseOperator,
    /// `!x + 1` or `!x == y`, where C applies `!` to `x` alone.
    NotPrecedence,
    /// `{ word }`, which is a comment in Pascal.
    Annotation,
}

impl<'a> Program<'a> {
    /// Whether any body contains a call of `function`.
    pub fn is_called(&self, function: Symbol) -> bool {
        self.bodies().any(|body| body.summary.callees.contains(&function))
    }

    /// Returns the top-level body, followed by the body of each function.
    pub fn bodies(&self) -> impl Iterator<Item = &FunctionBody<'a>> {
        [&self.top_level].into_iter().chain(self.functions.iter().map(|function| &function.body))
    }
}

pub(super) struct Function<'a> {
    /// The span of the first token.
    pub start: Span,
    pub notation: Notation,
    pub name: Ident,
    pub params: &'a [Declarator<'a>],
    /// The parameters that are copied out on return. One may also be in `params`.
    pub result_params: &'a [Declarator<'a>],
    pub result: Option<&'a TypeExpr<'a>>,
    pub preconditions: &'a [Clause<'a>],
    pub postconditions: &'a [Clause<'a>],
    pub body: FunctionBody<'a>,
}

/// The tradition that a function definition follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notation {
    /// `fun f(a)`
    Function,
    /// `int f(int a)`, where a top-level variable is expected to be in scope.
    C,
    /// `proc p(val a, res r) is`, where a top-level variable is expected to be in scope.
    ValueResult,
    /// `procedure p(a; r)`
    Semicolon,
}

impl Notation {
    /// Whether the function is a procedure with value and result parameters.
    pub fn is_procedure(self) -> bool {
        matches!(self, Notation::ValueResult | Notation::Semicolon)
    }
}

/// An `invariant`, `requires` or `ensures` clause.
#[derive(Clone, Copy)]
pub(super) struct Clause<'a> {
    pub condition: Expr<'a>,
    /// The span of the keyword and the condition.
    pub span: Span,
}

/// The annotations of a loop.
#[derive(Clone, Copy, Default)]
pub(super) struct LoopSpecification<'a> {
    pub invariants: &'a [Clause<'a>],
    /// The components of a lexicographic ranking function.
    pub ranking: &'a [Expr<'a>],
}

/// The statements of a function or of the top level.
pub(super) struct FunctionBody<'a> {
    pub statements: &'a [Stmt<'a>],
    /// The span of the last token, where control falls off the end.
    pub end: Span,
    pub summary: BodySummary,
}

/// Properties of a body, collected by the parser, that lowering needs before traversing it.
#[derive(Default)]
pub(super) struct BodySummary {
    /// The variables that the body assigns or declares.
    pub assigned: FxHashSet<Symbol>,
    /// The functions that the body calls.
    pub callees: FxHashSet<Symbol>,
    /// Whether the body contains a `halt`.
    pub has_halt: bool,
    /// Whether the body contains a `return` with a value.
    pub returns_value: bool,
    /// The definition of each jump label.
    pub jump_labels: FxHashMap<Symbol, Span>,
    /// The last `goto` to each jump label.
    pub last_gotos: FxHashMap<Symbol, Span>,
    /// The variables that occur in an `old(e)`.
    pub old_variables: Vec<Ident>,
}

/// An occurrence of an identifier.
#[derive(Clone, Copy)]
pub(super) struct Ident {
    pub symbol: Symbol,
    pub span: Span,
}

/// A parameter, or one variable of a declaration.
#[derive(Clone, Copy)]
pub(super) struct Declarator<'a> {
    pub name: Ident,
    pub ty: Option<&'a TypeExpr<'a>>,
    pub value: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) enum StmtKind<'a> {
    Skip,
    /// `target := value`, or the compound assignment `target op= value`. `x++` is `x += 1`.
    Assign {
        target: Target<'a>,
        op: Option<Operator>,
        value: &'a Expr<'a>,
    },
    /// `x, y := e, f`
    ParallelAssign(&'a [(Target<'a>, Expr<'a>)]),
    /// `input x, y`. The variables are in `Program::inputs`.
    Input,
    Declare(&'a [Declarator<'a>]),
    Global(&'a [Declarator<'a>]),
    Call(&'a CallExpr<'a>),
    Block(&'a [Stmt<'a>]),
    /// An `if` and all of its `else if`s.
    If {
        arms: &'a [IfArm<'a>],
        else_branch: Option<&'a Stmt<'a>>,
    },
    Loop(&'a LoopHeader<'a>, &'a Stmt<'a>, Option<&'a LoopSpecification<'a>>),
    /// `repeat body until condition`. `do body while b` has the condition `not b`.
    Repeat {
        body: &'a [Stmt<'a>],
        until: &'a Expr<'a>,
    },
    /// `name:`, which labels the next statement of its sequence.
    Label(Ident),
    Goto(Ident),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
    Halt,
    Print(&'a [Expr<'a>]),
    Assert(&'a Expr<'a>),
    Assume(&'a Expr<'a>),
    /// The Hoare annotation `{ condition }`.
    Annotation(&'a Expr<'a>),
}

/// The left-hand side of an assignment.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Variable(Ident),
    Element(&'a IndexExpr<'a>),
    Field(&'a FieldExpr<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct IfArm<'a> {
    pub condition: Expr<'a>,
    pub body: Stmt<'a>,
}

/// The header of a loop that evaluates its condition before each iteration.
#[derive(Clone, Copy)]
pub(super) enum LoopHeader<'a> {
    While(Expr<'a>),
    /// `for counter := from to to`
    Range {
        counter: Ident,
        from: Expr<'a>,
        to: Expr<'a>,
    },
    /// `for (n)`
    Count(Expr<'a>),
    /// `for (init; condition; step)`
    CStyle {
        init: &'a [Stmt<'a>],
        condition: Expr<'a>,
        step: &'a [Stmt<'a>],
    },
}

#[derive(Clone, Copy)]
pub(super) struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

/// Lowering a large program is bound by memory latency, so no variant has more than one pointer:
/// the less common variants that need a slice store a reference to it.
#[derive(Clone, Copy)]
pub(super) enum ExprKind<'a> {
    Int(i64),
    /// An integer literal that does not fit in `Int`.
    BigInt {
        negative: bool,
        digits: &'a &'a str,
    },
    Bool(bool),
    /// A string literal, with its escape sequences decoded.
    String(&'a &'a str),
    Variable(Ident),
    Negate(&'a Expr<'a>),
    Not(&'a Expr<'a>),
    /// A single arithmetic operation or comparison.
    Binary(Operator, &'a [Expr<'a>; 2]),
    Chain(&'a OperatorChain<'a>),
    And(&'a &'a [Expr<'a>]),
    Or(&'a &'a [Expr<'a>]),
    Call(&'a CallExpr<'a>),
    Array(&'a &'a [Expr<'a>]),
    Record(&'a RecordLiteral<'a>),
    Is(&'a IsExpr<'a>),
    Element(&'a IndexExpr<'a>),
    Field(&'a FieldExpr<'a>),
    /// `?` or `*`: a nondeterministic integer.
    Choice,
    /// The initial value of `int a[length]`.
    NewArray(&'a Expr<'a>),
    Quantifier(&'a Quantifier<'a>),
    Old(&'a OldExpr<'a>),
}

/// `forall variable :: body` or `exists variable :: body`. The bounds are those that `body` states,
/// so no value outside them affects the result.
pub(super) struct Quantifier<'a> {
    pub is_universal: bool,
    pub variable: Ident,
    pub lower: Bound<'a>,
    pub upper: Bound<'a>,
    pub body: Expr<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    pub value: Expr<'a>,
    pub is_strict: bool,
}

/// `old(operand)`
pub(super) struct OldExpr<'a> {
    pub operand: Expr<'a>,
    /// The program variables in `operand`, which have their values at the function's entry.
    pub variables: &'a [Ident],
}

/// A binary operator that does not short-circuit.
#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub(super) enum Operator { Add, Sub, Mul, Div, Rem, Eq, Ne, Lt, Le, Gt, Ge }

/// Two or more left-associative arithmetic operators of the same precedence.
pub(super) struct OperatorChain<'a> {
    pub first: Expr<'a>,
    pub rest: &'a [(Operator, Expr<'a>)],
}

pub(super) struct CallExpr<'a> {
    pub callee: Ident,
    pub args: &'a [Expr<'a>],
    /// The variables that receive the result parameters.
    pub results: &'a [Ident],
}

/// `array[index]`
#[derive(Clone, Copy)]
pub(super) struct IndexExpr<'a> {
    pub array: Expr<'a>,
    pub index: Expr<'a>,
    pub span: Span,
}

/// `record.name`
#[derive(Clone, Copy)]
pub(super) struct FieldExpr<'a> {
    pub record: Expr<'a>,
    pub name: Ident,
    pub span: Span,
}

impl<'a> Expr<'a> {
    /// Whether this is a variable, an array element or a record field.
    pub fn is_assignable(&self) -> bool {
        matches!(self.kind, ExprKind::Variable(_) | ExprKind::Element(_) | ExprKind::Field(_))
    }

    /// Whether this is a binary, chained or logical operation enclosed in parentheses.
    pub fn is_parenthesised_operation(&self) -> bool {
        let first_operand = match self.kind {
            ExprKind::Binary(_, [first, _]) => first,
            ExprKind::Chain(chain) => &chain.first,
            ExprKind::And([first, ..]) | ExprKind::Or([first, ..]) => first,
            _ => return false,
        };
        self.span.start < first_operand.span.start
    }

    /// Returns the direct subexpressions.
    pub fn operands(&self) -> Vec<&'a Expr<'a>> {
        use ExprKind::*;
        match self.kind {
            Int(_) | BigInt { .. } | Bool(_) | String(_) | Variable(_) | Choice => Vec::new(),
            Negate(operand) | Not(operand) | NewArray(operand) => vec![operand],
            Binary(_, operands) => operands.iter().collect(),
            Chain(chain) => {
                let rest = chain.rest.iter().map(|(_, operand)| operand);
                [&chain.first].into_iter().chain(rest).collect()
            }
            And(operands) | Or(operands) | Array(operands) => operands.iter().collect(),
            Call(call) => call.args.iter().collect(),
            Record(record) => record.values.iter().collect(),
            Is(test) => vec![&test.subject],
            Element(element) => vec![&element.array, &element.index],
            Field(field) => vec![&field.record],
            Quantifier(quantifier) => vec![&quantifier.body],
            Old(old) => vec![&old.operand],
        }
    }

    /// Whether this expression or any subexpression satisfies `predicate`.
    pub fn contains(&self, predicate: &impl Fn(&Expr) -> bool) -> bool {
        predicate(self) || self.operands().iter().any(|operand| operand.contains(predicate))
    }

    /// Appends to `free` the variables outside any `old` that neither `bound` nor a quantifier in
    /// this expression binds.
    pub fn collect_free_variables(&self, bound: &mut Vec<Symbol>, free: &mut Vec<Ident>) {
        let outer_count = bound.len();
        match self.kind {
            ExprKind::Variable(name) if !bound.contains(&name.symbol) => free.push(name),
            ExprKind::Quantifier(quantifier) => bound.push(quantifier.variable.symbol),
            ExprKind::Old(_) => return,
            _ => {}
        }
        for operand in self.operands() {
            operand.collect_free_variables(bound, free);
        }
        bound.truncate(outer_count);
    }

    /// Splits `e.f.g` into the root `e` and its field accesses, innermost first.
    pub fn split_field_path(&self) -> (Expr<'a>, Vec<&'a FieldExpr<'a>>) {
        let mut root = *self;
        let mut fields = Vec::new();
        while let ExprKind::Field(field) = root.kind {
            fields.push(field);
            root = field.record;
        }
        fields.reverse();
        (root, fields)
    }
}

/// `{ name: value, ... }`
pub(super) struct RecordLiteral<'a> {
    pub names: &'a [Ident],
    pub values: &'a [Expr<'a>],
}

/// `subject is ty`
pub(super) struct IsExpr<'a> {
    pub subject: Expr<'a>,
    pub ty: TypeExpr<'a>,
}

/// `type name = body`
pub(super) struct TypeDefinition<'a> {
    pub name: Ident,
    pub body: &'a TypeExpr<'a>,
    pub span: Span,
}

/// A type annotation.
#[derive(Clone, Copy)]
pub(super) enum TypeExpr<'a> {
    Int,
    Bool,
    Null,
    Any,
    Name(Ident),
    Array(&'a TypeExpr<'a>),
    /// The field names, and their types in the same order.
    Record(&'a [Ident], &'a [TypeExpr<'a>]),
    Not(&'a TypeExpr<'a>),
    Union(&'a [TypeExpr<'a>]),
    Intersection(&'a [TypeExpr<'a>]),
}
