//! Dense constant propagation, with a lattice value for every variable at every block.
//!
//! Each variable ascends a lattice of height three: undefined, one constant, overdefined. A branch
//! on a constant propagates nothing along its other edge, which makes this the *conditional
//! constant* algorithm of Wegman and Zadeck, "Constant Propagation with Conditional Branches",
//! 1991.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use imp_ir::{Const, Function, Inst, InstData, Op, Operand, arith};
use smallvec::SmallVec;

use super::{Analysis, Direction, Edge, defined_vars};

/// Maximum bit length of a constant. A longer integer is overdefined, so that repeated squaring
/// cannot exhaust memory.
const MAX_CONSTANT_BITS: usize = 1024;

/// The lattice value of one variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LatticeValue {
    /// No path defines the variable.
    Undefined,
    /// Every path that defines the variable assigns this constant.
    Constant(Rc<Const>),
    /// The variable is not known to be constant (NAC).
    Overdefined,
}

impl LatticeValue {
    fn from_constant(constant: Const) -> LatticeValue {
        match &constant {
            Const::Int(int) if size_of_val(int.as_sign_words().1) * 8 > MAX_CONSTANT_BITS => {
                LatticeValue::Overdefined
            }
            _ => LatticeValue::Constant(Rc::new(constant)),
        }
    }

    fn join(&mut self, other: &LatticeValue) {
        if *self == LatticeValue::Undefined {
            self.clone_from(other);
        } else if self != other && *other != LatticeValue::Undefined {
            *self = LatticeValue::Overdefined;
        }
    }

    fn as_constant(&self) -> Option<&Const> {
        match self {
            LatticeValue::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}

/// The analysis. A fact lists the lattice values by variable id, or is `None` at an unreachable
/// point.
#[derive(Debug)]
pub struct ConstantPropagation<'a> {
    func: &'a Function,
    /// Whether a branch on a constant has only one executable edge. Otherwise this is Kildall's
    /// algorithm. The default is `true`.
    pub is_conditional: bool,
    /// Whether every variable is overdefined at the entry, as the parameters are. The default is
    /// `false`.
    pub starts_overdefined: bool,
}

impl<'a> ConstantPropagation<'a> {
    /// Creates the analysis of `func`.
    pub fn new(func: &'a Function) -> Self {
        ConstantPropagation { func, is_conditional: true, starts_overdefined: false }
    }

    fn evaluate_operand(&self, operand: Operand, values: &[LatticeValue]) -> LatticeValue {
        match operand {
            Operand::Var(var) => values[var.index()].clone(),
            Operand::Const(id) => LatticeValue::from_constant(self.func[id].clone()),
        }
    }
}

impl Analysis for ConstantPropagation<'_> {
    type Fact = Option<Vec<LatticeValue>>;

    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self) -> Self::Fact {
        None
    }

    fn boundary(&self) -> Self::Fact {
        let initial_value = if self.starts_overdefined {
            LatticeValue::Overdefined
        } else {
            LatticeValue::Undefined
        };
        let mut values = vec![initial_value; self.func.var_count()];
        for param in &self.func.params {
            values[param.index()] = LatticeValue::Overdefined;
        }
        Some(values)
    }

    fn join(&self, fact: &mut Self::Fact, other: &Self::Fact) {
        match (fact.as_mut(), other) {
            (Some(values), Some(others)) => {
                for (value, other) in values.iter_mut().zip(others) {
                    value.join(other);
                }
            }
            (Some(_), None) => {}
            (None, _) => fact.clone_from(other),
        }
    }

    fn transfer(&self, inst: Inst, fact: &mut Self::Fact) {
        let Some(values) = fact else { return };
        let InstData { op, dest, ref args, .. } = self.func[inst];
        // All operands are read first: a jump may swap two parameters.
        let operands: SmallVec<[_; 2]> =
            args.iter().map(|&arg| self.evaluate_operand(arg, values)).collect();
        if let Some(dest) = dest {
            values[dest.index()] = evaluate(op, &operands);
        } else {
            for (param, value) in defined_vars(self.func, inst).iter().zip(operands) {
                values[param.index()] = value;
            }
        }
    }

    fn transfer_edge(&self, edge: Edge, fact: &Self::Fact) -> Option<Self::Fact> {
        let terminator = &self.func[self.func.terminator(edge.from)];
        let (Op::Branch(_), Some(values)) = (terminator.op, fact) else { return None };
        let may_be_taken = match self.evaluate_operand(terminator.args[0], values) {
            _ if !self.is_conditional => true,
            LatticeValue::Undefined => false,
            LatticeValue::Constant(condition) => *condition == Const::Bool(edge.index == 0),
            LatticeValue::Overdefined => true,
        };
        if may_be_taken { None } else { Some(self.bottom()) }
    }
}

fn evaluate(op: Op, operands: &[LatticeValue]) -> LatticeValue {
    match op {
        Op::Undef => return LatticeValue::Undefined,
        Op::Copy => return operands[0].clone(),
        // A callee need not read its arguments.
        Op::Call(_) | Op::Apply => return LatticeValue::Overdefined,
        _ if operands.contains(&LatticeValue::Undefined) => return LatticeValue::Undefined,
        _ => {}
    }
    let constants: Option<SmallVec<[_; 2]>> =
        operands.iter().map(LatticeValue::as_constant).collect();
    let result = constants.and_then(|constants| arith::evaluate(op, &constants)?.ok());
    let result = result.filter(|constant| !constant.is_noncanonical_nan());
    result.map_or(LatticeValue::Overdefined, LatticeValue::from_constant)
}
