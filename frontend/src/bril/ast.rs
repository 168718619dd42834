//! The abstract syntax tree that both parsers produce. Names are interned but not resolved, and
//! each instruction has the fields that its opcode requires.

use std::ops::Range;

use imp_ir::{Const, Name, Op, Span, Symbols, Type, VarData};

use super::opcode::Opcode;

/// The escape sequences of the text format: each character, and the letter after the backslash.
#[rustfmt::skip]
pub(super) const ESCAPES: [(char, char); 8] = [
    ('\0', '0'), ('\x07', 'a'), ('\x08', 'b'), ('\t', 't'),
    ('\n', 'n'), ('\x0b', 'v'), ('\x0c', 'f'), ('\r', 'r'),
];

/// The declaration of a function. Its [`Body`] is stored apart, and only until it is lowered.
#[derive(Clone)]
pub(super) struct Function {
    pub name: Name,
    /// The span of the name.
    pub span: Span,
    pub params: Vec<VarData>,
    pub result: Option<Type>,
}

impl Function {
    pub fn is_main(&self, symbols: &Symbols) -> bool {
        self.name.number == 0 && symbols.text(self.name.stem) == "main"
    }
}

/// The labels and instructions of a function.
#[derive(Default)]
pub(super) struct Body {
    pub items: Vec<Item>,
    /// The arguments of all the items, concatenated.
    args: Vec<Name>,
    /// Variables whose type is known, although no item need assign them.
    pub declared_vars: Vec<VarData>,
    /// Whether the parser found an instruction that must be desugared. Lowering finds the others.
    pub needs_desugaring: bool,
}

impl Body {
    /// Appends an item that reads the variables `args`.
    #[inline]
    pub fn push_item(&mut self, kind: ItemKind, dest: Option<VarData>, args: &[Name], span: Span) {
        let start = self.args.len() as u32;
        for &arg in args {
            self.args.push(arg);
        }
        let arg_range = start..self.args.len() as u32;
        self.items.push(Item {
            kind,
            dest,
            arg_range,
            span,
            is_implicit: false,
            lacks_annotation: false,
        });
    }

    pub fn last_item_mut(&mut self) -> &mut Item {
        self.items.last_mut().expect("an item has been pushed")
    }

    /// The variables that `item` reads.
    pub fn args(&self, item: &Item) -> &[Name] {
        &self.args[item.arg_range()]
    }

    /// Returns the arguments of `phi`, and the label of each.
    pub fn split_phi_operands(&self, phi: &Item) -> (&[Name], &[Name]) {
        self.args(phi).split_at(phi.arg_range.len() / 2)
    }

    /// Removes all items, and keeps the allocations.
    pub fn clear(&mut self) {
        self.items.clear();
        self.args.clear();
        self.needs_desugaring = false;
    }

    pub fn shrink_to_fit(&mut self) {
        self.items.shrink_to_fit();
        self.args.shrink_to_fit();
    }
}

/// A label or an instruction.
pub(super) struct Item {
    pub kind: ItemKind,
    pub dest: Option<VarData>,
    /// The indices of the item's arguments in its [`Body`].
    arg_range: Range<u32>,
    pub span: Span,
    /// Whether desugaring added the instruction, so that it is not counted.
    pub is_implicit: bool,
    /// Whether the source gives `dest` no type. It then has the type `any`.
    pub lacks_annotation: bool,
}

impl Item {
    pub fn arg_range(&self) -> Range<usize> {
        self.arg_range.start as usize..self.arg_range.end as usize
    }
}

#[derive(Clone, Copy)]
pub(super) enum ItemKind {
    Label(Name),
    Const(Literal),
    Compute(&'static Opcode),
    Jump(Name),
    Branch([Name; 2]),
    Call(Name),
    Return,
    /// Writes the named shadow variable.
    Set(Name),
    /// Reads the shadow variable that has the same name as the destination.
    Get,
    /// Its arguments are followed by its labels: see [`Body::split_phi_operands`].
    Phi,
    Speculate,
    Guard(Name),
    Commit,
    /// Like `id`, but if the argument is unassigned, the destination becomes unassigned. It occurs
    /// only between the steps of desugaring.
    UncheckedCopy,
    /// A run-time error. Only desugaring creates it.
    Unreachable,
}

impl ItemKind {
    /// Returns the target labels of a jump, branch or guard.
    pub fn targets(&self) -> &[Name] {
        match self {
            ItemKind::Jump(target) | ItemKind::Guard(target) => std::slice::from_ref(target),
            ItemKind::Branch(targets) => targets,
            _ => &[],
        }
    }

    /// Returns the operation of an instruction that is in the table of opcodes.
    pub fn op(&self) -> Option<Op> {
        if let ItemKind::Compute(opcode) = self { Some(opcode.op) } else { None }
    }

    pub fn is_terminator(&self) -> bool {
        use ItemKind::*;
        matches!(self, Jump(_) | Branch(_) | Return | Unreachable)
    }

    /// Whether the item may write output, or continue elsewhere than at the next item.
    pub fn may_print_or_branch(&self) -> bool {
        match self {
            ItemKind::Compute(opcode) => opcode.op == Op::Print,
            ItemKind::Call(_) | ItemKind::Guard(_) => true,
            _ => self.is_terminator(),
        }
    }
}

/// A constant that has a Bril literal. A float is not NaN.
#[derive(Clone, Copy, Debug)]
pub(super) enum Literal {
    Int(i64),
    Float(f64),
    Bool(bool),
    Char(char),
}

impl Literal {
    /// Returns `None` if `value` has no literal that all of Bril's tools accept.
    pub fn from_const(value: &Const) -> Option<Literal> {
        match *value {
            Const::I64(value) => Some(Literal::Int(value)),
            Const::Bool(value) => Some(Literal::Bool(value)),
            Const::Char(value) => Some(Literal::Char(value)),
            _ => value.as_f64().filter(|value| value.is_finite()).map(Literal::Float),
        }
    }

    pub fn ty(self) -> Type {
        self.to_const().ty()
    }

    /// Returns the value of a `const` with this literal and the annotation `ty`. As in brili, a
    /// number is rounded down to an `int` unless `ty` is `float`.
    pub fn coerce(self, ty: Type) -> Literal {
        match self {
            Literal::Float(value) if ty != Type::F64 => Literal::Int(value.floor() as i64),
            _ => self,
        }
    }

    pub fn to_const(self) -> Const {
        match self {
            Literal::Int(value) => Const::I64(value),
            Literal::Float(value) => Const::float(value),
            Literal::Bool(value) => Const::Bool(value),
            Literal::Char(value) => Const::Char(value),
        }
    }

    /// Appends the literal to `out` in the text format. JSON differs only for characters.
    pub fn write_to(self, out: &mut String) {
        match self {
            Literal::Int(value) => out.push_str(itoa::Buffer::new().format(value)),
            Literal::Float(value) if value.is_infinite() => {
                out.push_str(if value < 0.0 { "-1e999" } else { "1e999" });
            }
            // The shortest representation that round-trips, always with a point or an exponent.
            Literal::Float(value) => out.push_str(&format!("{value:?}")),
            Literal::Bool(value) => out.push_str(if value { "true" } else { "false" }),
            Literal::Char(value) => match ESCAPES.iter().find(|&&(escaped, _)| escaped == value) {
                Some(&(_, letter)) => out.extend(['\'', '\\', letter, '\'']),
                None => out.extend(['\'', value, '\'']),
            },
        }
    }
}
