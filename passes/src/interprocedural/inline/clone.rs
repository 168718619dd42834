//! The inlining transformation: replaces calls with clones of their callees, preserving SSA form.
//!
//! Every variable and block of a clone is fresh, so no name is captured and no state is left from
//! an earlier call. In SSA form a parameter is never reassigned, so the arguments are substituted
//! for the parameters. A tail call in the callee remains one only if the inlined call was a tail
//! call, so the maximum stack depth never increases.

use cranelift_entity::SecondaryMap;
use imp_ir::{Args, Block, Function, Inst, InstData, Name, Op, Operand, Var};

/// The label of the continuation block, which an inlined body returns to.
pub(super) const CONTINUATION_LABEL: &str = "after";

/// Inlines each call in `func` for which `get_callee` returns a function. Calls inside the inlined
/// bodies are not visited. The instructions after each call move to a continuation block named
/// after `label`.
pub(super) fn inline_calls<'a>(
    func: &mut Function,
    label: Name,
    get_callee: impl Fn(Inst) -> Option<&'a Function>,
) {
    for original_block in func.layout.clone() {
        let mut block = original_block;
        for inst in std::mem::take(&mut func[original_block].insts) {
            let Some(callee) = get_callee(inst) else {
                func[block].insts.push(inst);
                continue;
            };
            let call = func[inst].clone();
            let is_tail_call = call.op.is_terminator();
            let continuation =
                if is_tail_call { None } else { Some(add_continuation(func, label, call.dest)) };
            let entry = clone_callee(func, callee, &call.args, continuation);
            func.append_inst(block, InstData::new(Op::Jump(entry), None, &[], call.span));
            block = continuation.unwrap_or(block);
        }
    }
}

/// Adds an empty block that receives the call's `result`, if it has one, as a parameter.
fn add_continuation(func: &mut Function, label: Name, result: Option<Var>) -> Block {
    let continuation = func.create_fresh_block(label);
    func.layout.push(continuation);
    func[continuation].params.extend(result);
    continuation
}

/// Clones the body of `callee` into `func`, with `args` substituted for its parameters, and returns
/// the cloned entry block. If there is a `continuation`, returns become jumps to it.
fn clone_callee(
    func: &mut Function,
    callee: &Function,
    args: &[Operand],
    continuation: Option<Block>,
) -> Block {
    let mut mapper = OperandMapper { callee, operands: SecondaryMap::new() };
    for (&param, &arg) in callee.params.iter().zip(args) {
        mapper.operands[param] = Some(arg);
    }
    let mut block_map = SecondaryMap::with_default(func.entry());
    for &block in &callee.layout {
        block_map[block] = func.create_fresh_block(callee[block].name);
        func.layout.push(block_map[block]);
    }
    for &block in &callee.layout {
        let clone = block_map[block];
        func[clone].params =
            callee[block].params.iter().map(|&param| mapper.map_definition(func, param)).collect();
        for original in callee[block].insts.iter().map(|&inst| &callee[inst]) {
            let args: Args =
                original.args.iter().map(|&arg| mapper.map_operand(func, arg)).collect();
            let dest = original.dest.map(|dest| mapper.map_definition(func, dest));
            let mut data = InstData { args, dest, ..*original };
            for target in data.op.targets_mut() {
                *target = block_map[*target];
            }
            func.append_inst(clone, data);
        }
        if let Some(continuation) = continuation {
            redirect_return(func, clone, continuation);
        }
    }
    block_map[callee.entry()]
}

/// If `block` ends in a return or a tail call, makes it pass the result to `continuation` instead.
fn redirect_return(func: &mut Function, block: Block, continuation: Block) {
    let terminator = func.terminator(block);
    let result_param = func[continuation].params.first().copied();
    if let Some(call) = func[terminator].op.without_tail() {
        let result = result_param.map(|param| func.add_temporary(func[param].ty));
        func[terminator].op = call;
        func[terminator].dest = result;
        let args: Args = result.into_iter().map(Operand::from).collect();
        func.append_inst(
            block,
            InstData::new(Op::Jump(continuation), None, &args, func[terminator].span),
        );
    } else if func[terminator].op == Op::Return {
        func[terminator].op = Op::Jump(continuation);
        if result_param.is_none() {
            func[terminator].args.clear();
        }
    }
}

/// Maps the callee's operands to the caller's, creating variables on demand.
struct OperandMapper<'a> {
    callee: &'a Function,
    operands: SecondaryMap<Var, Option<Operand>>,
}

impl OperandMapper<'_> {
    fn map_operand(&mut self, caller: &mut Function, operand: Operand) -> Operand {
        let callee = self.callee;
        match operand {
            Operand::Const(id) => caller.constant(callee[id].clone()),
            Operand::Var(var) => *self.operands[var].get_or_insert_with(|| {
                caller.add_fresh_var(callee[var].name, callee[var].ty).into()
            }),
        }
    }

    fn map_definition(&mut self, caller: &mut Function, var: Var) -> Var {
        self.map_operand(caller, var.into())
            .var()
            .expect("a function parameter is never reassigned")
    }
}
