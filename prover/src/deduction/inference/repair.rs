//! Changes an argument of `main` so that a sampled run passes the `assume` at which it stopped. Random
//! arguments rarely satisfy a precondition such as `x = X` or `n >= 500`.

use fastrand::Rng;
use imp_interp::reference::{RuntimeValueKind, Stepper};
use imp_ir::{Const, IBig, Op, Operand};

use crate::deduction::structure::ProgramStructure;

/// Maximum distance of a new argument from the value that it is compared with.
const MAX_DISTANCE: i32 = 40;

/// An executed comparison of two integers in `main`.
pub(super) struct Comparison {
    op: Op,
    /// The value of each operand, and its index among the parameters of `main` if it is one.
    operands: [(IBig, Option<usize>); 2],
}

impl Comparison {
    /// Returns the comparison that `stepper` executes next, if there is one.
    pub fn from_current_inst(program: &ProgramStructure, stepper: &Stepper) -> Option<Comparison> {
        let data = stepper.current_inst();
        let is_comparison = matches!(data.op, Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge);
        if !is_comparison || stepper.is_in_call() {
            return None;
        }
        let func = program.functions[stepper.func()].func;
        let read_operand = |operand| match operand {
            Operand::Const(id) => match &func[id] {
                Const::Int(value) => Some((value.clone(), None)),
                _ => None,
            },
            Operand::Var(var) => match stepper.get_var(var)?.kind() {
                RuntimeValueKind::Constant(Const::Int(value)) => {
                    Some((value.clone(), func.params.iter().position(|&param| param == var)))
                }
                _ => None,
            },
        };
        let operands = [read_operand(data.args[0])?, read_operand(data.args[1])?];
        Some(Comparison { op: data.op, operands })
    }

    /// Returns the index and the value of an argument that gives the comparison its other result.
    pub fn choose_argument(&self, rng: &mut Rng) -> Option<(usize, IBig)> {
        let first_side = rng.usize(..2);
        let (side, index) = [first_side, 1 - first_side]
            .into_iter()
            .find_map(|side| Some((side, self.operands[side].1?)))?;
        let mut values = self.operands.clone().map(|(value, _)| value);
        let result = self.evaluate(&values);
        let distance = rng.i32(1..=MAX_DISTANCE);
        [distance, -distance, 0].into_iter().find_map(|offset| {
            values[side] = &values[1 - side] + offset;
            (self.evaluate(&values) != result).then(|| (index, values[side].clone()))
        })
    }

    fn evaluate(&self, [left, right]: &[IBig; 2]) -> bool {
        match self.op {
            Op::Eq | Op::Ne => (left == right) == (self.op == Op::Eq),
            Op::Lt | Op::Ge => (left < right) == (self.op == Op::Lt),
            _ => (left > right) == (self.op == Op::Gt),
        }
    }
}
