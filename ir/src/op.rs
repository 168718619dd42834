//! The operations, and the one table that describes them. Their arithmetic is in [`crate::arith`].

use crate::signature::{Signature, TypeClass, TypePattern};
use crate::{Block, FuncId, Global, Pattern, Shape, Symbol, Type};

/// The opcode of an instruction, with its immediate arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `x = a`
    Copy,
    /// `x = undef()`: a value that may be copied. Any other use is undefined behaviour.
    Undef,
    /// `nop()`
    Nop,

    /// `x = a + b`
    Add,
    /// `x = a - b`
    Sub,
    /// `x = a * b`
    Mul,
    /// `x = a / b`, truncated toward zero.
    Div,
    /// `x = a % b`, with the sign of `a`.
    Rem,
    /// `x = a == b`
    Eq,
    /// `x = a != b`
    Ne,
    /// `x = a < b`
    Lt,
    /// `x = a <= b`
    Le,
    /// `x = a > b`
    Gt,
    /// `x = a >= b`
    Ge,
    /// `x = not(a)`
    Not,
    /// `x = a & b`
    And,
    /// `x = a | b`
    Or,

    /// `x = a +. b`
    FAdd,
    /// `x = a -. b`
    FSub,
    /// `x = a *. b`
    FMul,
    /// `x = a /. b`
    FDiv,
    /// `x = a ==. b`
    FEq,
    /// `x = a <. b`
    FLt,
    /// `x = a <=. b`
    FLe,
    /// `x = a >. b`
    FGt,
    /// `x = a >=. b`
    FGe,

    /// `x = char2int(c)`
    CharToInt,
    /// `c = int2char(x)`
    IntToChar,
    /// `x = float2bits(f)`
    FloatToBits,
    /// `f = bits2float(x)`
    BitsToFloat,

    /// `a = zeros(n)`
    NewArray,
    /// `a = array(x, y, ...)`
    ArrayOf,
    /// `n = len(a)`
    Length,
    /// `x = a[i]`
    Index,
    /// `a[i] = x`
    SetIndex,

    /// `p = alloc(n)`
    Alloc,
    /// `free(p)`
    Free,
    /// `x = load(p)`
    Load,
    /// `store(p, x)`
    Store,
    /// `q = ptradd(p, n)`. The offset wraps at 64 bits, and may leave the allocation.
    PtrAdd,

    /// `v = tag(x)`, of an integer or a boolean.
    Tag,
    /// `v = tag(a, "brand")`. A pattern tests only the brand of an array, and not its elements.
    TagArray(Symbol),
    /// `x: T = untag(v)`
    Untag(Type),
    /// `p = v is pattern`
    Is(Pattern),
    /// `r = record(f: a, g: b)`. The operands are in the shape's order.
    Record(Shape),
    /// `v = field(r, f)`
    Field(Symbol),
    /// `s = with(r, f: v)`: a copy of `r`, with the field set or added.
    With(Symbol),
    /// `c = closure @f(a, ...)`: the partial application of `@f` to its first arguments.
    Closure(FuncId),

    /// `x = @g`
    GetGlobal(Global),
    /// `@g = x`
    SetGlobal(Global),

    /// `print(a, b, ...)`: writes the operands, separated by spaces and followed by a newline.
    Print,
    /// `write(a, "text", ...)`: writes the operands, with no separator or newline.
    Write,
    /// `x = read()`
    Read,
    /// `x = nondet()`
    Nondet,
    /// `assert(c)`
    Assert,
    /// `assume(c)`
    Assume,
    /// `x = @f(a, ...)`. The result may be dropped.
    Call(FuncId),
    /// `v = apply(c, b, ...)`: calls a function value. The result may be dropped.
    Apply,

    /// `goto b(a, ...)`. In SSA form, the operands are the block arguments.
    Jump(Block),
    /// `if c goto yes else no`. Its targets take no parameters.
    Branch([Block; 2]),
    /// `return`, or `return a`.
    Return,
    /// `tail @f(a, ...)`: a call that replaces the current stack frame.
    TailCall(FuncId),
    /// `tail apply(c, b, ...)`
    TailApply,
    /// `fail("text", a, ...)`: traps, with the operands as the message.
    Fail,
    /// `halt()`: terminates the program normally, from any function.
    Halt,
    /// `unreachable()`: executing it is undefined behaviour.
    Unreachable,
}

bitflags::bitflags! {
    /// The side effects of an operation: what it may do besides computing a result from its
    /// operands.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u16 {
        /// May terminate the program: a run-time error, a failed `assume`, or `halt`.
        const MAY_TRAP = 1;
        /// May not terminate.
        const MAY_DIVERGE = 1 << 1;
        /// Reads input or writes output.
        const IO = 1 << 2;
        /// Reads an array element or a memory location.
        const READS_HEAP = 1 << 3;
        /// Writes an array element, or writes or frees a memory location.
        const WRITES_HEAP = 1 << 4;
        /// Reads a global.
        const READS_GLOBAL = 1 << 5;
        /// Writes a global.
        const WRITES_GLOBAL = 1 << 6;
        /// Returns a new object on each execution, so two results are never equal.
        const ALLOCATES = 1 << 7;
        /// Has undefined behaviour for some operands: it may be deleted, but not speculated.
        const MAY_BE_UNDEFINED = 1 << 8;
        /// Is a terminator.
        const TERMINATOR = 1 << 9;
    }
}

impl Effects {
    /// The side effects that an instruction that may trap must not be moved across.
    pub const OBSERVABLE: Effects = Self::IO.union(Self::MAY_TRAP).union(Self::MAY_DIVERGE);

    /// Whether the instruction may be deleted if its result is unused.
    pub fn is_removable_if_unused(self) -> bool {
        let unobservable =
            Self::READS_HEAP | Self::READS_GLOBAL | Self::ALLOCATES | Self::MAY_BE_UNDEFINED;
        unobservable.contains(self)
    }

    /// Whether the instruction is a total function of its operands, and so safe to speculate.
    pub fn is_pure(self) -> bool {
        self.is_empty()
    }
}

/// An operation's row in the table.
#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    /// The name in the text form, in profiles and in messages.
    pub name: &'static str,
    /// The infix symbol, or `""`.
    pub symbol: &'static str,
    /// The operand and result types.
    pub signature: Signature,
    /// The side effects, for arbitrary operands.
    pub effects: Effects,
}

impl Op {
    /// Every operation that has no immediate argument.
    #[rustfmt::skip]
    pub const WITHOUT_IMMEDIATES: [Op; 53] = {
        use Op::*;
        [
            Copy, Undef, Nop, Add, Sub, Mul, Div, Rem, Eq, Ne, Lt, Le, Gt, Ge, Not, And, Or,
            FAdd, FSub, FMul, FDiv, FEq, FLt, FLe, FGt, FGe,
            CharToInt, IntToChar, FloatToBits, BitsToFloat,
            NewArray, ArrayOf, Length, Index, SetIndex, Alloc, Free, Load, Store, PtrAdd,
            Print, Write, Read, Nondet, Assert, Assume, Return, Halt, Unreachable,
            Tag, Apply, TailApply, Fail,
        ]
    };

    /// Returns this operation's row in the table of operations.
    #[rustfmt::skip]
    #[inline(always)]
    pub const fn describe(self) -> OpInfo {
        use {TypeClass::*, Effects as E, Signature as S, TypePattern::*};
        const INT: TypePattern = Is(Type::Int);
        const I64: TypePattern = Is(Type::I64);
        const F64: TypePattern = Is(Type::F64);
        const BOOL: TypePattern = Is(Type::Bool);
        const CHAR: TypePattern = Is(Type::Char);
        const ANY: TypePattern = Is(Type::Any);
        const CALL: E = E::all().difference(E::TERMINATOR);
        const PURE: E = E::empty();
        const ARITHMETIC: S = S::with_result(&[T, T], T).with_class(Integer);
        const EQUALITY: S = S::with_result(&[T, T], BOOL).with_class(Equatable);
        const COMPARISON: S = S::with_result(&[T, T], BOOL).with_class(Ordered);
        const LOGIC: S = S::with_result(&[BOOL, BOOL], BOOL);
        const FLOAT: S = S::with_result(&[F64, F64], F64);
        const FLOAT_COMPARISON: S = S::with_result(&[F64, F64], BOOL);

        let (name, symbol, signature, effects) = match self {
            Op::Copy         => ("copy",        "",    S::with_result(&[T], T), PURE),
            Op::Undef        => ("undef",       "",    S::with_result(&[], T), PURE),
            Op::Nop          => ("nop",         "",    S::without_result(&[]), PURE),
            Op::Add          => ("add",         "+",   ARITHMETIC, PURE),
            Op::Sub          => ("sub",         "-",   ARITHMETIC, PURE),
            Op::Mul          => ("mul",         "*",   ARITHMETIC, PURE),
            Op::Div          => ("div",         "/",   ARITHMETIC, E::MAY_TRAP),
            Op::Rem          => ("rem",         "%",   ARITHMETIC, E::MAY_TRAP),
            Op::Eq           => ("eq",          "==",  EQUALITY, PURE),
            Op::Ne           => ("ne",          "!=",  EQUALITY, PURE),
            Op::Lt           => ("lt",          "<",   COMPARISON, PURE),
            Op::Le           => ("le",          "<=",  COMPARISON, PURE),
            Op::Gt           => ("gt",          ">",   COMPARISON, PURE),
            Op::Ge           => ("ge",          ">=",  COMPARISON, PURE),
            Op::Not          => ("not",         "",    S::with_result(&[BOOL], BOOL), PURE),
            Op::And          => ("and",         "&",   LOGIC, PURE),
            Op::Or           => ("or",          "|",   LOGIC, PURE),
            Op::FAdd         => ("fadd",        "+.",  FLOAT, PURE),
            Op::FSub         => ("fsub",        "-.",  FLOAT, PURE),
            Op::FMul         => ("fmul",        "*.",  FLOAT, PURE),
            Op::FDiv         => ("fdiv",        "/.",  FLOAT, PURE),
            Op::FEq          => ("feq",         "==.", FLOAT_COMPARISON, PURE),
            Op::FLt          => ("flt",         "<.",  FLOAT_COMPARISON, PURE),
            Op::FLe          => ("fle",         "<=.", FLOAT_COMPARISON, PURE),
            Op::FGt          => ("fgt",         ">.",  FLOAT_COMPARISON, PURE),
            Op::FGe          => ("fge",         ">=.", FLOAT_COMPARISON, PURE),
            Op::CharToInt    => ("char2int",    "",    S::with_result(&[CHAR], I64), PURE),
            Op::IntToChar    => ("int2char",    "",    S::with_result(&[I64], CHAR), E::MAY_TRAP),
            Op::FloatToBits  => ("float2bits",  "",    S::with_result(&[F64], I64), PURE),
            Op::BitsToFloat  => ("bits2float",  "",    S::with_result(&[I64], F64), PURE),
            Op::NewArray     => ("zeros",       "",    S::with_result(&[INT], ArrayOfT), E::ALLOCATES.union(E::MAY_TRAP)),
            Op::ArrayOf      => ("array",       "",    S::with_result(&[T], ArrayOfT).variadic(), E::ALLOCATES),
            Op::Length       => ("len",         "",    S::with_result(&[ArrayOfT], INT), PURE),
            Op::Index        => ("index",       "",    S::with_result(&[ArrayOfT, INT], T), E::READS_HEAP.union(E::MAY_TRAP)),
            Op::SetIndex     => ("setindex",    "",    S::without_result(&[ArrayOfT, INT, T]), E::WRITES_HEAP.union(E::MAY_TRAP)),
            Op::Alloc        => ("alloc",       "",    S::with_result(&[I64], PtrToT), E::ALLOCATES.union(E::MAY_BE_UNDEFINED)),
            Op::Free         => ("free",        "",    S::without_result(&[PtrToT]), E::WRITES_HEAP.union(E::MAY_BE_UNDEFINED)),
            Op::Load         => ("load",        "",    S::with_result(&[PtrToT], T), E::READS_HEAP.union(E::MAY_BE_UNDEFINED)),
            Op::Store        => ("store",       "",    S::without_result(&[PtrToT, T]), E::WRITES_HEAP.union(E::MAY_BE_UNDEFINED)),
            Op::PtrAdd       => ("ptradd",      "",    S::with_result(&[PtrToT, I64], PtrToT), PURE),
            Op::Tag          => ("tag",         "",    S::with_result(&[T], ANY).with_class(Taggable), PURE),
            Op::TagArray(_)  => ("tag",         "",    S::with_result(&[ArrayOfT], ANY), PURE),
            Op::Untag(_)     => ("untag",       "",    S::CONTEXTUAL, E::MAY_BE_UNDEFINED),
            Op::Is(_)        => ("is",          "",    S::with_result(&[ANY], BOOL), PURE),
            Op::Record(_)    => ("record",      "",    S::with_result(&[ANY], ANY).variadic(), PURE),
            Op::Field(_)     => ("field",       "",    S::with_result(&[ANY], ANY), E::MAY_BE_UNDEFINED),
            Op::With(_)      => ("with",        "",    S::with_result(&[ANY, ANY], ANY), E::MAY_BE_UNDEFINED),
            Op::Closure(_)   => ("closure",     "",    S::with_result(&[ANY], ANY).variadic(), PURE),
            Op::GetGlobal(_) => ("getglobal",   "",    S::CONTEXTUAL, E::READS_GLOBAL),
            Op::SetGlobal(_) => ("setglobal",   "",    S::CONTEXTUAL, E::WRITES_GLOBAL),
            Op::Print        => ("print",       "",    S::without_result(&[AnyValue]).variadic(), E::IO.union(E::READS_HEAP)),
            Op::Write        => ("write",       "",    S::without_result(&[AnyOrText]).variadic(), E::IO.union(E::READS_HEAP)),
            Op::Read         => ("read",        "",    S::with_result(&[], INT), E::IO.union(E::MAY_TRAP)),
            Op::Nondet       => ("nondet",      "",    S::with_result(&[], INT), E::IO),
            Op::Assert       => ("assert",      "",    S::without_result(&[BOOL]), E::MAY_TRAP),
            Op::Assume       => ("assume",      "",    S::without_result(&[BOOL]), E::MAY_TRAP),
            Op::Call(_)      => ("call",        "",    S::CONTEXTUAL, CALL),
            Op::Apply        => ("apply",       "",    S::with_result(&[ANY], ANY).variadic(), CALL),
            Op::Jump(_)      => ("goto",        "",    S::CONTEXTUAL, E::TERMINATOR),
            Op::Branch(_)    => ("branch",      "",    S::without_result(&[BOOL]), E::TERMINATOR),
            Op::Return       => ("return",      "",    S::CONTEXTUAL, E::TERMINATOR),
            Op::TailCall(_)  => ("tail call",   "",    S::CONTEXTUAL, E::all()),
            Op::TailApply    => ("tail apply",  "",    S::CONTEXTUAL, E::all()),
            Op::Fail         => ("fail",        "",    S::without_result(&[AnyOrText]).variadic(), E::TERMINATOR.union(E::MAY_TRAP).union(E::READS_HEAP)),
            Op::Halt         => ("halt",        "",    S::without_result(&[]), E::TERMINATOR.union(E::MAY_TRAP)),
            Op::Unreachable  => ("unreachable", "",    S::without_result(&[]), E::TERMINATOR.union(E::MAY_BE_UNDEFINED)),
        };
        OpInfo { name, symbol, signature, effects }
    }

    /// The operation's name.
    pub fn name(self) -> &'static str {
        self.describe().name
    }

    /// The side effects for arbitrary operands. [`Function::effects`](crate::Function::effects)
    /// also uses constant operands.
    #[inline]
    pub fn effects(self) -> Effects {
        self.describe().effects
    }

    /// Whether the operation terminates a basic block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.effects().contains(Effects::TERMINATOR)
    }

    /// The function that the operation calls, or creates a closure of.
    #[inline]
    pub fn callee(mut self) -> Option<FuncId> {
        self.callee_mut().copied()
    }

    /// Mutable access to [`Op::callee`].
    #[inline]
    pub fn callee_mut(&mut self) -> Option<&mut FuncId> {
        match self {
            Op::Call(func) | Op::TailCall(func) | Op::Closure(func) => Some(func),
            _ => None,
        }
    }

    /// For a tail call, the ordinary call of the same function.
    #[inline]
    pub fn without_tail(self) -> Option<Op> {
        match self {
            Op::TailCall(func) => Some(Op::Call(func)),
            Op::TailApply => Some(Op::Apply),
            _ => None,
        }
    }

    /// The branch targets.
    #[inline]
    pub fn targets(&self) -> &[Block] {
        match self {
            Op::Jump(target) => std::slice::from_ref(target),
            Op::Branch(targets) => targets,
            _ => &[],
        }
    }

    /// Mutable access to [`Op::targets`].
    #[inline]
    pub fn targets_mut(&mut self) -> &mut [Block] {
        match self {
            Op::Jump(target) => std::slice::from_mut(target),
            Op::Branch(targets) => targets,
            _ => &mut [],
        }
    }

    /// The operation that computes the same result with its two operands swapped.
    #[inline]
    pub fn swapped(self) -> Option<Op> {
        use Op::*;
        Some(match self {
            Add | Mul | Eq | Ne | And | Or | FAdd | FMul | FEq => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            FLt => FGt,
            FLe => FGe,
            FGt => FLt,
            FGe => FLe,
            _ => return None,
        })
    }

    /// The comparison that is true exactly when this one is false. Float comparisons have none,
    /// because of NaN.
    #[inline]
    pub fn negated(self) -> Option<Op> {
        use Op::*;
        Some(match self {
            Eq => Ne,
            Ne => Eq,
            Lt => Ge,
            Le => Gt,
            Gt => Le,
            Ge => Lt,
            _ => return None,
        })
    }
}
