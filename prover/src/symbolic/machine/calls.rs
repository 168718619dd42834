//! Calls and returns. A callee is either executed, or treated as an uninterpreted function.

use imp_ir::{Const, Effects, FuncId, InstData, Type};
use rustc_hash::FxHashMap;

use super::{Choices, Interruption, Progress, Step, Unsupported, require_public};
use crate::symbolic::memory::World;
use crate::symbolic::state::{Exit, Frame, Machine, Value};
use crate::symbolic::term::{FRESH_OWNER, Operator, Sort, Term};

/// Maximum number of blocks between a call and the return, for [`CallMode::EnterAsTail`].
const MAX_CONTINUATION_BLOCKS: usize = 16;

/// Whether the uninterpreted call that is its argument returns.
pub(crate) const RETURNS: Operator = Operator::Uninterpreted("returns");

/// How to execute a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallMode {
    /// Treats the callee as an uninterpreted function.
    Abstract,
    /// Pushes a frame for the callee.
    Enter,
    /// Replaces the caller's frame. The caller must go on to return an affine function of the result,
    /// with no side effect. Such recursion then runs in one frame, like a loop.
    EnterAsTail,
}

/// The role of a parameter in the uninterpreted function that models a callee.
#[derive(Clone, PartialEq)]
pub(crate) enum Parameter {
    /// It is an argument of the function.
    Shared,
    /// It is an argument of the function, and every call must pass at least this integer.
    AtLeast(Const),
    /// Every call must pass this constant.
    Constant(Const),
    /// It affects only a result that is not shared.
    Ignored,
}

/// What is known of the results of a pair of functions.
#[derive(Clone, PartialEq)]
pub(crate) enum ResultRelation {
    /// They are equal.
    Shared,
    /// They are equal, and at least this integer.
    AtLeast(Const),
    /// Both are this constant.
    Constant(Const),
    /// Both are the shared argument with this index.
    Argument(usize),
    /// Only the source has one.
    Dropped,
}

/// The uninterpreted function that stands for a callee.
#[derive(Clone, Copy)]
pub(crate) struct CallModel<'a> {
    pub name: &'a str,
    /// An upper bound on the side effects.
    pub effects: Effects,
    pub params: &'a [Parameter],
    pub result: &'a ResultRelation,
}

/// The callees of one program that may be uninterpreted.
pub(crate) trait CallModels {
    fn find_model(&self, callee: FuncId) -> Option<CallModel<'_>>;

    /// Whether calls of a closure of `callee` may be uninterpreted.
    fn allows_closure(&self, callee: FuncId) -> bool;
}

impl Step<'_> {
    pub(super) fn return_value(&mut self, mut result: Option<Value>) -> Result<(), Interruption> {
        if let (Some(Value { term, .. }), Some([scale, offset])) =
            (&mut result, self.frame().continuation)
        {
            let product = self.encoder.terms.make_product(scale, *term);
            *term = self.encoder.terms.make_sum(product, 1, offset);
        }
        if self.machine.frames.len() == 1 {
            let term = require_public(result.as_slice())?.first().copied();
            return Err(Interruption::Exit(Exit::Return(term)));
        }
        self.machine.frames.pop();
        self.complete_inst(self.machine.point().inst(self.encoder.module), result);
        Ok(())
    }

    pub(super) fn execute_call(
        &mut self,
        data: &InstData,
        args: &[Value],
    ) -> Result<(), Interruption> {
        let result = match (data.op.callee(), self.choices.call_mode) {
            (None, _) => {
                let call =
                    self.apply_call("apply".into(), Effects::all(), &require_public(args)?)?;
                let sort = Sort::Value(Type::Any);
                Some(self.encoder.terms.make_uninterpreted("result", &[call], sort))
            }
            (Some(_), None) => return Err(Interruption::Stop(Progress::NeedsCallMode)),
            (Some(id), Some(CallMode::Abstract)) => self.apply_model(id, &require_public(args)?)?,
            (Some(id), Some(mode)) => return Ok(self.enter_callee(data, id, args, mode)?),
        };
        let result = result.map(Value::from_term);
        if data.op.is_terminator() {
            return self.return_value(result);
        }
        self.complete_inst(data, result);
        Ok(())
    }

    fn enter_callee(
        &mut self,
        data: &InstData,
        id: FuncId,
        args: &[Value],
        mode: CallMode,
    ) -> Result<(), Unsupported> {
        let mut frame = Frame::new(self.encoder.terms, self.encoder.module, id, args);
        if data.op.is_terminator() {
            frame.continuation = self.frame().continuation;
            *self.frame() = frame;
        } else if mode == CallMode::EnterAsTail {
            frame.continuation = self.summarise_continuation(data, id)?;
            *self.frame() = frame;
        } else {
            self.machine.frames.push(frame);
        }
        Ok(())
    }

    /// Executes the rest of the caller, for an arbitrary result of the call `data` and an arbitrary
    /// world after it, and returns that as the continuation of the callee `id`.
    fn summarise_continuation(
        &mut self,
        data: &InstData,
        id: FuncId,
    ) -> Result<Option<[Term; 2]>, Unsupported> {
        let return_type = self.encoder.module.funcs[id].return_type;
        if return_type != self.encoder.func.return_type {
            return Err(Unsupported::Call);
        }
        let mut frame = self.frame().clone();
        let terms = &mut *self.encoder.terms;
        let result = return_type.map(|ty| terms.make_fresh_symbol(Sort::Value(ty)));
        frame.vars.extend(data.dest.zip(result.map(Value::from_term)));
        frame.point.inst_index += 1;
        let [io, heap, globals] = [(); 3].map(|()| terms.make_fresh_symbol(Sort::State));
        let mut caller = Machine::new(frame, World { io, heap, globals });
        for _ in 0..MAX_CONTINUATION_BLOCKS {
            caller.advance(terms, self.environment, Choices::default())?;
        }
        let returned = match caller.exit {
            Some(Exit::Return(returned)) if caller.world == World { io, heap, globals } => returned,
            _ => return Err(Unsupported::Call),
        };
        let Some((result, returned)) =
            result.zip(returned).filter(|it| terms.sort(it.0).is_integer())
        else {
            return if returned == result { Ok(None) } else { Err(Unsupported::Call) };
        };
        let [offset, unit] = [0, 1].map(|value| {
            let binding = (result, terms.make_integer(value, terms.sort(result)));
            terms.substitute(returned, FRESH_OWNER, &mut FxHashMap::from_iter([binding]))
        });
        let (offset, unit) = offset.zip(unit).ok_or(Unsupported::Call)?;
        let scale = terms.make_sum(unit, -1, offset);
        let product = terms.make_product(scale, result);
        let is_affine = terms.make_sum(product, 1, offset) == returned
            && terms.max_owner(scale).max(terms.max_owner(offset)) < FRESH_OWNER;
        if is_affine { Ok(Some([scale, offset])) } else { Err(Unsupported::Call) }
    }

    /// Applies the uninterpreted function for callee `id`, and returns its result.
    fn apply_model(&mut self, id: FuncId, args: &[Term]) -> Result<Option<Term>, Interruption> {
        let model = self.environment.call_models.find_model(id).ok_or(Unsupported::Call)?;
        let mut shared_args = Vec::new();
        for (param, &arg) in model.params.iter().zip(args) {
            match param {
                Parameter::Shared => shared_args.push(arg),
                Parameter::AtLeast(bound) => {
                    let is_below = self.encoder.terms.make_less_than_constant(arg, bound);
                    if self.decide_condition(is_below)? {
                        return Err(Unsupported::Call.into());
                    }
                    shared_args.push(arg);
                }
                Parameter::Constant(value)
                    if self.encoder.terms.as_constant(arg) != Some(value) =>
                {
                    return Err(Unsupported::Call.into());
                }
                Parameter::Constant(_) | Parameter::Ignored => {}
            }
        }
        let call = self.apply_call(format!("call {}", model.name), model.effects, &shared_args)?;
        let terms = &mut *self.encoder.terms;
        let return_type = self.encoder.module.funcs[id].return_type;
        Ok(return_type.map(Sort::Value).map(|sort| match model.result {
            ResultRelation::Shared => terms.make_uninterpreted("result", &[call], sort),
            ResultRelation::AtLeast(bound) => {
                let bound = terms.make_constant(bound.clone());
                let result = terms.make_uninterpreted("result", &[call], sort);
                terms.make_maximum(result, bound)
            }
            ResultRelation::Constant(value) => terms.make_constant(value.clone()),
            ResultRelation::Argument(index) => shared_args[*index],
            ResultRelation::Dropped => {
                terms.make_uninterpreted("result", &[&[call], args].concat(), sort)
            }
        }))
    }

    /// Applies a call to the parts of the world that `effects` allow it to access, and returns the
    /// term of its outcome. Calls with the same `label` are the same function.
    fn apply_call(
        &mut self,
        label: String,
        effects: Effects,
        args: &[Term],
    ) -> Result<Term, Interruption> {
        let mut world = self.machine.world;
        let writes_heap = Effects::WRITES_HEAP | Effects::ALLOCATES;
        let parts = [
            (&mut world.io, Effects::IO, Effects::IO, "io-after"),
            (&mut world.heap, Effects::READS_HEAP, writes_heap, "heap-after"),
            (&mut world.globals, Effects::READS_GLOBAL, Effects::WRITES_GLOBAL, "globals-after"),
        ];
        let accessed =
            parts.iter().filter(|(_, reads, writes, _)| effects.intersects(*reads | *writes));
        let inputs: Vec<Term> =
            accessed.map(|(part, ..)| **part).chain(args.iter().copied()).collect();
        let call = self.encoder.apply_named(label, &inputs, Sort::State);

        let failures = Effects::MAY_TRAP | Effects::MAY_DIVERGE | Effects::MAY_BE_UNDEFINED;
        let exit = match effects & (failures | Effects::IO) {
            Effects::MAY_DIVERGE => Exit::Diverge,
            // With no way to fail, the case is impossible, and any exit is sound for the source.
            cause if Effects::MAY_BE_UNDEFINED.contains(cause) => Exit::Undefined,
            _ => Exit::InCall(call),
        };
        let returns = self.encoder.terms.intern_apply(RETURNS, &[call], Sort::BOOL);
        self.require_condition(returns, exit)?;
        for (part, _, writes, projection) in parts {
            if effects.intersects(writes) {
                *part = self.encoder.terms.make_uninterpreted(projection, &[call], Sort::State);
            }
        }
        self.machine.world = world;
        Ok(call)
    }
}
