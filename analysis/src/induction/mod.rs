//! Induction variables of one loop in SSA form, as chains of recurrences (Bachmann, Wang and Zima,
//! "Chains of Recurrences", 1994).
//!
//! A recurrence lists a value in iteration 0, then its first difference, its second difference, and
//! so on, as in LLVM's scalar evolution. Here `i` is `[0, 1]`, `i * n` is `[0, n]`, and `s` is
//! `[5, 0, n]`:
//!
//! ```text
//! goto loop(0, 5)
//! loop(i, s): t = i * n; goto loop(i + 1, s + t)
//! ```
//!
//! Only sums and products are used, so the recurrences are also valid for wrapping integers.

mod exit_condition;
mod terms;

use imp_ir::{Block, Function, Inst, Loop, Loops, Op, Operand, Var};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub use self::exit_condition::ExitCondition;
pub use self::terms::{Term, TermData, Terms};
use crate::cache::AnalysisContext;
use crate::chains::Chains;

/// Maximum length of a recurrence, which suffices for a sum of squares.
const MAX_RECURRENCE_LENGTH: usize = 4;

/// Maximum number of terms for one loop, which also bounds their depth.
const MAX_TERMS: usize = 1_000;

/// A chain of recurrences. The first entry has the value's type; for a pointer, the others are
/// offsets.
pub type Recurrence = SmallVec<[Term; MAX_RECURRENCE_LENGTH]>;

/// A recurrence, plus optionally a header parameter whose own recurrence is not yet solved.
#[derive(Clone, PartialEq)]
struct Evolution {
    param: Option<Var>,
    recurrence: Recurrence,
}

/// The induction variables of one loop.
pub struct InductionVariables<'a> {
    /// The loop.
    pub loop_id: Loop,
    /// The loop-invariant terms that the recurrences refer to.
    pub terms: Terms,
    evolutions: FxHashMap<Var, Evolution>,
    loops: &'a Loops,
    chains: &'a Chains,
}

impl<'a> InductionVariables<'a> {
    /// Analyses the loop `loop_id` of `func`, which is in SSA form.
    pub fn new(func: &Function, cx: &AnalysisContext<'a>, loop_id: Loop) -> Self {
        let (cfg, loops, chains) = (cx.cfg(func), cx.loops(func), cx.chains(func));
        let mut induction = InductionVariables {
            loop_id,
            terms: Terms::default(),
            evolutions: FxHashMap::default(),
            loops,
            chains,
        };
        let params = &func[loops.header(loop_id)].params;
        let zero = induction.terms.intern_constant(0);
        induction.evolutions.extend(
            params.iter().map(|&param| {
                (param, Evolution { param: Some(param), recurrence: smallvec![zero] })
            }),
        );
        let entries: SmallVec<[Block; 2]> = loops.entries(loop_id, cfg).collect();
        let latches: SmallVec<[Block; 2]> = loops.latches(loop_id, cfg).collect();
        // Solving one parameter may make another solvable, if it is that one's increment.
        for iteration in 1..=MAX_RECURRENCE_LENGTH {
            for &inst in loops.own_blocks(loop_id).iter().flat_map(|&block| func.body(block)) {
                induction.visit_inst(func, inst);
            }
            if iteration == MAX_RECURRENCE_LENGTH {
                break;
            }
            let mut solved_any = false;
            for index in 0..params.len() {
                solved_any |= induction.solve_param(func, index, &entries, &latches);
            }
            if !solved_any {
                break;
            }
        }
        induction
    }

    /// The recurrence of `var`, which is defined in the loop.
    pub fn recurrence(&self, var: Var) -> Option<&Recurrence> {
        self.evolutions
            .get(&var)
            .filter(|evolution| evolution.param.is_none())
            .map(|evolution| &evolution.recurrence)
    }

    /// Whether `operand` is defined outside the loop.
    pub fn is_invariant(&self, func: &Function, operand: Operand) -> bool {
        !self
            .loops
            .contains(self.loop_id, self.chains.defining_block(func, self.chains.value(operand)))
    }

    fn find_evolution(&mut self, func: &Function, operand: Operand) -> Option<Evolution> {
        if self.is_invariant(func, operand) {
            return Some(Evolution {
                param: None,
                recurrence: smallvec![self.terms.intern_operand(func, operand)],
            });
        }
        self.evolutions.get(&operand.var()?).cloned()
    }

    #[inline]
    fn visit_inst(&mut self, func: &Function, inst: Inst) {
        let data = &func[inst];
        if let (Op::Add | Op::Sub | Op::Mul | Op::PtrAdd, Some(dest)) = (data.op, data.dest)
            && self.terms.count() < MAX_TERMS
        {
            match self.combine_operands(func, data.op, data.args[0], data.args[1]) {
                Some(evolution) => self.evolutions.insert(dest, evolution),
                None => self.evolutions.remove(&dest),
            };
        }
    }

    fn combine_operands(
        &mut self,
        func: &Function,
        op: Op,
        a: Operand,
        b: Operand,
    ) -> Option<Evolution> {
        let (a, b) = (self.find_evolution(func, a)?, self.find_evolution(func, b)?);
        let param = match (op, a.param, b.param) {
            (_, None, None) => None,
            (Op::Add | Op::Sub | Op::PtrAdd, param, None) | (Op::Add, None, param) => param,
            _ => return None,
        };
        let mut recurrence = match op {
            Op::Mul => self.multiply_recurrences(&a.recurrence, &b.recurrence)?,
            _ => self.add_recurrences(op, &a.recurrence, &b.recurrence, param.is_none()),
        };
        while recurrence.len() > 1
            && self.terms.as_constant(recurrence[recurrence.len() - 1]) == Some(0)
        {
            recurrence.pop();
        }
        Some(Evolution { param, recurrence })
    }

    fn add_recurrences(&mut self, op: Op, a: &[Term], b: &[Term], has_base: bool) -> Recurrence {
        let zero = self.terms.intern_constant(0);
        let entry = |index: usize| {
            let op = if op == Op::PtrAdd && !(has_base && index == 0) { Op::Add } else { op };
            self.terms.intern_binary(
                op,
                *a.get(index).unwrap_or(&zero),
                *b.get(index).unwrap_or(&zero),
            )
        };
        (0..a.len().max(b.len())).map(entry).collect()
    }

    /// The product rule: if an iteration adds `da` to `a` and `db` to `b`, it adds
    /// `da * (b + db) + a * db` to `a * b`.
    fn multiply_recurrences(&mut self, a: &[Term], b: &[Term]) -> Option<Recurrence> {
        if a.is_empty() || b.is_empty() {
            return Some(Recurrence::new());
        }
        if a.len() + b.len() - 1 > MAX_RECURRENCE_LENGTH {
            return None;
        }
        let next_b = self.add_recurrences(Op::Add, b, &b[1..], false);
        let (left, right) =
            (self.multiply_recurrences(&a[1..], &next_b)?, self.multiply_recurrences(a, &b[1..])?);
        let mut product = self.add_recurrences(Op::Add, &left, &right, false);
        product.insert(0, self.terms.intern_binary(Op::Mul, a[0], b[0]));
        Some(product)
    }

    /// Solves header parameter `index`, if every back edge adds the same known recurrence to it.
    /// Returns whether it did.
    fn solve_param(
        &mut self,
        func: &Function,
        index: usize,
        entries: &[Block],
        latches: &[Block],
    ) -> bool {
        let param = func[self.loops.header(self.loop_id)].params[index];
        let incoming_arg = |&from: &Block| func[func.terminator(from)].args[index];
        let evolution = |latch| {
            self.evolutions
                .get(&incoming_arg(latch).var()?)
                .filter(|evolution| evolution.param == Some(param))
        };
        let Some(next) =
            evolution(&latches[0]).filter(|next| next.recurrence.len() < MAX_RECURRENCE_LENGTH)
        else {
            return false;
        };
        let is_integer_or_pointer =
            func[param].ty.is_integer() || matches!(func[param].ty, imp_ir::Type::Ptr(_));
        if !is_integer_or_pointer || latches.iter().any(|latch| evolution(latch) != Some(next)) {
            return false;
        }
        let mut recurrence = next.recurrence.clone();
        let start = match entries {
            [only] => self.terms.intern_operand(func, incoming_arg(only)),
            _ => self.terms.intern_initial(index),
        };
        recurrence.insert(0, start);
        self.evolutions.insert(param, Evolution { param: None, recurrence });
        true
    }
}
