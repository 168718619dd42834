//! The symbolic semantics of the instructions that do not transfer control.

use imp_ir::arith::Failure;
use imp_ir::text::Printer;
use imp_ir::{Const, Function, Global, InstData, Module, Op, Type};
use smallvec::{SmallVec, smallvec};

use super::memory::{NEW_OBJECT, World};
use super::term::{Operator, Sort, Term, TermData, Terms};

/// How an instruction ends the run if its precondition is false.
#[derive(Clone, Copy)]
pub(super) enum Violation {
    Trap(Failure),
    AssumeFailed,
    Undefined,
}

/// The meaning of one instruction on given operands.
pub(super) struct Transition {
    pub precondition: Option<(Term, Violation)>,
    pub result: Option<Term>,
    pub world: World,
}

/// Encodes the instructions of one function.
pub(super) struct Encoder<'a> {
    pub terms: &'a mut Terms,
    pub module: &'a Module,
    pub func: &'a Function,
    /// Whether nothing can distinguish one NaN from another, so that a float term stands for any.
    pub ignores_nan_bits: bool,
}

impl Encoder<'_> {
    pub fn encode_constant(&mut self, constant: &Const) -> Term {
        match constant {
            // Symbols are specific to a module, so strings are identified by their text.
            Const::Text(symbol) => {
                let text = format!("{:?}", self.module.symbols.text(*symbol));
                self.apply_named(text, &[], Sort::Value(Type::Text))
            }
            _ => self.terms.make_constant(constant.clone()),
        }
    }

    pub fn apply_named(&mut self, name: String, args: &[Term], sort: Sort) -> Term {
        let label = self.terms.intern_label(name);
        self.terms.intern_apply(Operator::Named(label), args, sort)
    }

    /// Encodes `data`, which is not a terminator, a call, a copy or `undef`.
    pub fn encode_inst(&mut self, data: &InstData, args: &[Term], world: World) -> Transition {
        let mut step = Transition { precondition: None, result: None, world };
        let result_type = data.dest.map(|dest| self.func[dest].ty);
        let sort = result_type.map_or(Sort::State, Sort::Value);
        match (data.op, args) {
            (Op::Nop, _) => {}
            (Op::Assert, &[condition]) => {
                step.precondition = Some((condition, Violation::Trap(Failure::Assertion)));
            }
            (Op::Assume, &[condition]) => {
                step.precondition = Some((condition, Violation::AssumeFailed));
            }
            (Op::Print | Op::Write | Op::Read | Op::Nondet, _) => {
                self.encode_io(data.op, args, &mut step);
            }
            (Op::GetGlobal(global), _) => {
                let (key, ty) = (self.encode_global(global), self.module.globals[global].ty);
                step.result = Some(self.terms.make_global(world.globals, key, ty));
            }
            (Op::SetGlobal(global), &[value]) => {
                let key = self.encode_global(global);
                step.world.write_global(self.terms, key, value);
            }
            (Op::NewArray | Op::ArrayOf | Op::Length | Op::Index | Op::SetIndex, _) => {
                self.encode_array_operation(data.op, args, sort, &mut step);
            }
            (Op::Alloc | Op::Free | Op::Load | Op::Store, _) => {
                self.encode_pointer_operation(data.op, args, sort, &mut step);
            }
            (op, _) if self.func.is_tagged_operation(data) && !matches!(op, Op::Eq | Op::Ne) => {
                self.encode_tagged_operation(op, args, sort, &mut step);
            }
            (op, _) => {
                let ty = result_type.expect("arithmetic has a result");
                step.precondition = self.encode_arithmetic_precondition(op, args);
                let identity =
                    self.match_float_identity(op, args).filter(|_| self.ignores_nan_bits);
                step.result =
                    Some(identity.unwrap_or_else(|| self.terms.make_operation(op, args, ty)));
            }
        }
        step
    }

    /// Returns the operand that `op` returns unchanged, except that it makes a NaN canonical.
    fn match_float_identity(&self, op: Op, args: &[Term]) -> Option<Term> {
        let is = |term, value| self.terms.as_constant(term) == Some(&Const::float(value));
        match (op, args) {
            (Op::FMul | Op::FDiv, &[x, one]) | (Op::FMul, &[one, x]) if is(one, 1.0) => Some(x),
            (Op::FAdd, &[x, zero] | &[zero, x]) if is(zero, -0.0) => Some(x),
            (Op::FSub, &[x, zero]) if is(zero, 0.0) => Some(x),
            _ => None,
        }
    }

    fn encode_arithmetic_precondition(
        &mut self,
        op: Op,
        args: &[Term],
    ) -> Option<(Term, Violation)> {
        let terms = &mut *self.terms;
        match (op, args) {
            (Op::Div | Op::Rem, &[_, divisor]) => {
                let zero = terms.make_integer(0, terms.sort(divisor));
                let is_non_zero = terms.make_operation(Op::Ne, &[divisor, zero], Type::Bool);
                Some((is_non_zero, Violation::Trap(Failure::DivisionByZero)))
            }
            (Op::IntToChar, &[code]) => {
                let is_valid = match terms.as_constant(code) {
                    Some(&Const::I64(code)) => {
                        Term::from_bool(imp_ir::arith::int_to_char(code).is_ok())
                    }
                    _ => terms.make_uninterpreted("is-char-code", args, Sort::BOOL),
                };
                Some((is_valid, Violation::Trap(Failure::CharCode)))
            }
            _ => None,
        }
    }

    fn encode_io(&mut self, op: Op, args: &[Term], step: &mut Transition) {
        let mut operands: SmallVec<[Term; 4]> = smallvec![step.world.io];
        operands.extend_from_slice(args);
        let refers_to_heap = |&arg: &Term| {
            matches!(self.terms.sort(arg), Sort::Value(Type::Any | Type::Array(_) | Type::Ptr(_)))
        };
        // The heap has its own sort, so it cannot be mistaken for an operand.
        if args.iter().any(refers_to_heap) {
            operands.push(step.world.heap);
        }
        let io = self.terms.make_uninterpreted(op.name(), &operands, Sort::State);
        step.world.io = io;
        if let Op::Read | Op::Nondet = op {
            step.result = Some(self.terms.make_uninterpreted("input-value", &[io], Sort::INT));
        }
        if op == Op::Read {
            let has_input = self.terms.make_uninterpreted("has-input", &[io], Sort::BOOL);
            step.precondition = Some((has_input, Violation::Trap(Failure::Input)));
        }
    }

    fn encode_global(&mut self, global: Global) -> Term {
        let data = self.module.globals[global];
        let name = format!("global {} {}", data.ty, self.module.symbols.format_name(data.name));
        self.apply_named(name, &[], Sort::State)
    }

    fn encode_array_operation(&mut self, op: Op, args: &[Term], sort: Sort, step: &mut Transition) {
        let heap = step.world.heap;
        let zero = self.terms.make_integer(0, Sort::INT);
        let (length, is_valid) = match (op, args) {
            (Op::NewArray, &[length]) => {
                (length, self.terms.make_operation(Op::Ge, &[length, zero], Type::Bool))
            }
            (Op::ArrayOf, _) => (self.terms.make_integer(args.len(), Sort::INT), Term::TRUE),
            (Op::Length, _) => (self.encode_length(args[0]), Term::TRUE),
            _ => {
                let length = self.encode_length(args[0]);
                let above = self.terms.make_operation(Op::Ge, &[args[1], zero], Type::Bool);
                let below = self.terms.make_less(args[1], length);
                (length, self.terms.make_and(above, below))
            }
        };
        step.precondition = Some((is_valid, Violation::Trap(Failure::Index)));
        match (op, args) {
            (Op::Length, _) => step.result = Some(length),
            (Op::Index, &[array, index]) => {
                step.result = Some(self.terms.make_element(heap, array, index, sort))
            }
            (Op::SetIndex, &[array, index, value]) => {
                step.world.write_element(self.terms, array, index, value);
            }
            _ => {
                let array = step.world.allocate(self.terms, sort, length);
                for (index, &value) in args.iter().enumerate().filter(|_| op == Op::ArrayOf) {
                    let index = self.terms.make_integer(index, Sort::INT);
                    step.world.write_element(self.terms, array, index, value);
                }
                step.result = Some(array);
            }
        }
    }

    fn encode_length(&mut self, array: Term) -> Term {
        match self.terms.data(array) {
            TermData::Apply(NEW_OBJECT, args) => args[1],
            TermData::Const(Const::Null(_)) => self.terms.make_integer(0, Sort::INT),
            _ => self.terms.intern_apply(Operator::Pure(Op::Length), &[array], Sort::INT),
        }
    }

    fn encode_pointer_operation(
        &mut self,
        op: Op,
        args: &[Term],
        sort: Sort,
        step: &mut Transition,
    ) {
        let heap = step.world.heap;
        let is_valid = if op == Op::Alloc {
            step.result = Some(step.world.allocate(self.terms, sort, args[0]));
            let zero = self.terms.make_integer(0, Sort::I64);
            self.terms.make_less(zero, args[0])
        } else if op == Op::Free {
            step.world.heap = self.terms.make_uninterpreted("free", &[heap, args[0]], Sort::State);
            self.terms.make_uninterpreted("can-free", &[heap, args[0]], Sort::BOOL)
        } else {
            let (base, offset) = self.terms.split_pointer(args[0]);
            if op == Op::Store {
                let heap = step.world.skip_writes(self.terms);
                step.world.write_element(self.terms, base, offset, args[1]);
                self.terms.make_uninterpreted("can-store", &[heap, base, offset], Sort::BOOL)
            } else {
                step.result = Some(self.terms.make_element(heap, base, offset, sort));
                match self.terms.find_write(heap, base, offset) {
                    Ok(_) => Term::TRUE,
                    Err(heap) => {
                        self.terms.make_uninterpreted("can-load", &[heap, base, offset], Sort::BOOL)
                    }
                }
            }
        };
        step.precondition = Some((is_valid, Violation::Undefined));
    }

    /// Tagged values are immutable, so each operation is a function of its operands. Its name
    /// includes its immediate argument, as text, since ids are specific to a module.
    fn encode_tagged_operation(
        &mut self,
        op: Op,
        args: &[Term],
        sort: Sort,
        step: &mut Transition,
    ) {
        let symbols = &self.module.symbols;
        let immediate = match op {
            Op::TagArray(symbol) | Op::Field(symbol) | Op::With(symbol) => {
                symbols.text(symbol).to_owned()
            }
            Op::Record(shape) => {
                let fields = symbols.fields(shape).iter().map(|&field| symbols.text(field));
                format!("{:?}", fields.collect::<Vec<_>>())
            }
            Op::Closure(callee) => symbols.format_name(self.module.funcs[callee].name),
            Op::Is(pattern) => Printer::new(self.module).write_pattern(pattern).finish(),
            Op::Untag(ty) => ty.to_string(),
            _ => String::new(),
        };
        let name = format!("{} {immediate}", op.name());
        if op.effects().contains(imp_ir::Effects::MAY_BE_UNDEFINED) {
            let is_valid = self.apply_named(format!("can-{name}"), &args[..1], Sort::BOOL);
            step.precondition = Some((is_valid, Violation::Undefined));
        }
        step.result = Some(self.apply_named(name, args, sort));
    }
}
