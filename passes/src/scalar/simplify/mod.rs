//! Constant folding and algebraic simplification: a peephole optimiser in the style of LLVM's
//! InstCombine. Accepts SSA and non-SSA form.
//!
//! ```text
//! a = x + 1          a = x + 1
//! b = y + 1    =>    b = y + 1
//! c = a - b          c = x - y
//! ```
//!
//! Each rule replaces one instruction with another that has the same result for all operands, and
//! traps for the same operands. Rewriting terminates because every rule moves toward a canonical
//! form: a constant, a copy, or operands that are defined earlier. `rules.rs` is the table of
//! identities, and `sums.rs` cancels terms in linear expressions.

mod rules;
mod sums;

use imp_analysis::{Chains, CurrentDefinitions, Value};
use imp_ir::{Const, Form, Function, Inst, Op, Type};
use smallvec::{SmallVec, smallvec};

use super::constant_folding::fold_constants;
use crate::{Change, Context, Worklist};

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (dominators, chains) = (cx.dominators(func), cx.chains(func));
    let worklist = cx.take_worklist(func);
    if func.form == Form::Ssa {
        func.update_use_lists();
    }
    let definitions = CurrentDefinitions::new(func);
    let mut simplifier = Simplifier { func, chains, definitions, worklist, context: cx };
    let mut change = Change::None;
    for &block in dominators.preorder() {
        if !simplifier.worklist.intersects_block(block) {
            continue;
        }
        simplifier.definitions.enter_block(block, dominators, chains);
        for inst_index in 0..simplifier.func[block].insts.len() {
            let inst = simplifier.func[block].insts[inst_index];
            if simplifier.worklist.contains(inst) {
                change |= simplifier.simplify_inst(inst);
                simplifier.definitions.visit_inst(simplifier.func, inst);
            }
        }
    }
    change
}

/// The replacement for an instruction's operation and operands.
struct Rewrite {
    op: Op,
    args: SmallVec<[Value; 2]>,
}

impl Rewrite {
    fn copy(source: Value) -> Rewrite {
        Rewrite::unary(Op::Copy, source)
    }

    fn unary(op: Op, arg: Value) -> Rewrite {
        Rewrite { op, args: smallvec![arg] }
    }

    fn binary(op: Op, lhs: Value, rhs: Value) -> Rewrite {
        Rewrite { op, args: smallvec![lhs, rhs] }
    }
}

/// The state of the traversal at the current instruction, and the queries that rules use.
struct Simplifier<'a> {
    func: &'a mut Function,
    chains: &'a Chains,
    /// The definition of each variable that reaches the current instruction.
    definitions: CurrentDefinitions,
    worklist: Worklist<'a>,
    context: &'a Context<'a>,
}

impl Simplifier<'_> {
    /// Rewrites `inst` until no rule matches, and adds to the worklist the users that may match now.
    fn simplify_inst(&mut self, inst: Inst) -> Change {
        let mut change = Change::None;
        while let Some(rewrite) = self.find_rewrite(inst) {
            self.context.emit_remark(self.func[inst].span, || "simplified this expression".into());
            change |= if rewrite.op.is_terminator() { Change::Cfg } else { Change::Operands };
            self.apply_rewrite(inst, &rewrite);
        }
        // A rule examines the definitions of its operands, and looks through copies on both sides.
        let is_copy = |value| matches!(self.get_definition(value), Some((Op::Copy, _)));
        if let Some(dest) = self.func[inst].dest
            && (self.worklist.is_seed(inst)
                || change != Change::None
                || is_copy(Value::Inst(inst))
                || self.chains.args(self.func, inst).any(is_copy))
        {
            self.worklist.insert_users(self.func, dest);
        }
        change
    }

    /// Returns the first matching rewrite for `inst`, if all of its operands are available.
    fn find_rewrite(&mut self, inst: Inst) -> Option<Rewrite> {
        let op = self.func[inst].op;
        if matches!(op, Op::Copy | Op::Jump(_)) {
            return None;
        }
        let rewrite = match self.func[inst].args.len() {
            1 => match self.resolve_arg(inst, 0) {
                Value::Const(arg) => {
                    Rewrite::copy(Value::Const(fold_constants(self.func, op, &[arg])?))
                }
                arg => rules::simplify_unary(self, op, arg)?,
            },
            2 => match (self.resolve_arg(inst, 0), self.resolve_arg(inst, 1)) {
                (Value::Const(lhs), Value::Const(rhs)) => {
                    Rewrite::copy(Value::Const(fold_constants(self.func, op, &[lhs, rhs])?))
                }
                (lhs, rhs) => rules::simplify_binary(self, op, lhs, rhs)
                    .or_else(|| sums::cancel_terms(self, op, lhs, rhs))?,
            },
            _ => return None,
        };
        if rewrite.args.iter().all(|&arg| self.is_available(arg)) { Some(rewrite) } else { None }
    }

    fn apply_rewrite(&mut self, inst: Inst, rewrite: &Rewrite) {
        let old_vars: SmallVec<[_; 2]> = self.func[inst].uses().collect();
        self.chains.rewrite_inst(self.func, inst, rewrite.op, &rewrite.args);
        for var in old_vars {
            if self.func.form == Form::Ssa && self.func.count_uses(var) == 1 {
                self.worklist.insert_users(self.func, var);
            }
        }
    }

    /// Returns operand `index` of `inst`, looking through one copy whose source is available. That
    /// lets a single traversal build on the instructions that it has just simplified.
    #[inline(always)]
    fn resolve_arg(&self, inst: Inst, index: usize) -> Value {
        let arg = self.chains.arg(self.func, inst, index);
        if let Some((Op::Copy, copy)) = self.get_definition(arg) {
            let source = self.chains.arg(self.func, copy, 0);
            if self.is_available(source) {
                return source;
            }
        }
        arg
    }

    /// Whether the current instruction can use `value`: its variable has not been redefined.
    fn is_available(&self, value: Value) -> bool {
        self.definitions.is_available(self.func, self.chains, value)
    }

    /// Returns the instruction that defines `value`, with its operation.
    fn get_definition(&self, value: Value) -> Option<(Op, Inst)> {
        match value {
            Value::Inst(inst) => Some((self.func[inst].op, inst)),
            _ => None,
        }
    }

    /// Returns the operands of the instruction that defines `value`, if it is the binary `op`.
    fn match_binary(&self, op: Op, value: Value) -> Option<(Value, Value)> {
        let (_, inst) = self.get_definition(value).filter(|&(actual_op, _)| actual_op == op)?;
        Some((self.resolve_arg(inst, 0), self.resolve_arg(inst, 1)))
    }

    /// Whether using the operands of `value` instead of `value` is profitable in itself. In SSA
    /// form that requires `value` to have no other use. Otherwise the live ranges overlap, which
    /// costs a copy in SSA destruction.
    fn is_profitable_to_bypass(&self, value: Value) -> bool {
        self.func.form == Form::NonSsa || self.chains.count_uses(self.func, value) <= 1
    }

    fn get_constant(&self, value: Value) -> Option<&Const> {
        match value {
            Value::Const(id) => Some(&self.func[id]),
            _ => None,
        }
    }

    fn get_integer(&self, value: Value) -> Option<i64> {
        self.get_constant(value)?.as_i64()
    }

    fn type_of(&self, value: Value) -> Type {
        self.func.type_of(self.chains.operand(self.func, value))
    }

    fn intern_constant(&mut self, constant: Const) -> Value {
        Value::Const(self.func.intern_constant(constant))
    }
}
