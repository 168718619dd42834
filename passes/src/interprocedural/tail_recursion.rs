//! Tail-recursion elimination with accumulator introduction: turns a self-recursive call in tail
//! position into a jump to the start of the function. Requires SSA form.
//!
//! ```text
//! fun @fact(n) {                           goto start(n, 1)
//!     if n < 1 return 1            =>      start(n, product):
//!     r = @fact(n - 1)                         if n < 1 return product * 1
//!     return r * n }                           goto start(n - 1, product * n)
//! ```
//!
//! The jump assigns all parameters in parallel, as the call did. Only pure instructions may follow
//! the call, so moving them before it preserves the order of traps, output and non-termination.
//! They may apply integer addition, subtraction and multiplication to the call's result. The loop
//! represents those deferred operations as the affine function `sum + product * result`, which is
//! exact for both unbounded and wrapping integers.

use imp_analysis::{CallGraph, CallSite};
use imp_ir::{Args, Block, Const, FuncId, Function, InstData, Op, Operand};

use crate::manager::ModuleContext;
use crate::{Change, ssa};

/// Maximum number of instructions, and of blocks, scanned between a call and the return.
const MAX_RETURN_DISTANCE: usize = 24;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let graph = module_cx.build_call_graph();
    let mut changed = false;
    for id in graph.top_down() {
        let mut calls = Vec::new();
        for site in graph.self_calls(id) {
            let func = &module_cx.module.funcs[id];
            let span = func[site.inst].span;
            match analyse_call(func, &graph, site) {
                Ok(call) => {
                    module_cx
                        .emit_remark(span, |_| "turned this recursive call into a loop".into());
                    calls.push(call);
                }
                Err(reason) => {
                    module_cx.emit_remark(span, |_| format!("recursion not eliminated: {reason}"))
                }
            }
        }
        if !calls.is_empty() {
            convert_to_loop(module_cx, id, &calls);
            changed = true;
        }
    }
    changed
}

/// A self-recursive call that can be eliminated, with the straight-line path from it to a return.
struct RecursiveCall {
    site: CallSite,
    /// The instructions on the path that do not depend on the call's result. Jump arguments are
    /// represented as copies.
    independent_insts: Vec<InstData>,
    /// The operations applied to the call's result before it is returned, in order.
    result_ops: Vec<ResultOp>,
}

#[derive(Clone, Copy)]
enum ResultOp {
    /// `result op operand`, where `op` is `Add`, `Sub` or `Mul`.
    Binary(Op, Operand),
    Negate,
}

/// Returns the description of the self-recursive call at `site`, or the reason that it cannot be
/// eliminated.
fn analyse_call(
    func: &Function,
    graph: &CallGraph,
    site: &CallSite,
) -> Result<RecursiveCall, &'static str> {
    let mut call =
        RecursiveCall { site: *site, independent_insts: Vec::new(), result_ops: Vec::new() };
    if func[site.inst].op.is_terminator() {
        return Ok(call);
    }
    // Each variable that depends on the call's result, with the operations that compute it.
    let mut dependents: Vec<(Operand, Vec<ResultOp>)> = Vec::new();
    if let Some(result) = func[site.inst].dest {
        dependents.push((result.into(), Vec::new()));
    }
    for data in find_path_to_return(func, site).ok_or("the call is not in tail position")? {
        let find_ops = |arg: &Operand| {
            dependents.iter().find(|(var, _)| var == arg).map(|(_, ops)| ops.clone())
        };
        let arg_ops: Vec<_> = data.args.iter().map(find_ops).collect();
        let (earlier_ops, new_ops) = match (data.op, &arg_ops[..]) {
            (Op::Return, []) => break,
            (Op::Return, [ops]) => {
                call.result_ops =
                    ops.clone().ok_or("the return value does not depend on the call")?;
                break;
            }
            _ if arg_ops.iter().all(Option::is_none) => {
                call.independent_insts.push(data);
                continue;
            }
            (Op::Copy, [Some(ops)]) => (ops, vec![]),
            (op @ (Op::Add | Op::Sub | Op::Mul), [Some(ops), None]) => {
                (ops, vec![ResultOp::Binary(op, data.args[1])])
            }
            (op @ (Op::Add | Op::Mul), [None, Some(ops)]) => {
                (ops, vec![ResultOp::Binary(op, data.args[0])])
            }
            (Op::Sub, [None, Some(ops)]) => {
                (ops, vec![ResultOp::Negate, ResultOp::Binary(Op::Add, data.args[0])])
            }
            _ => return Err("an operation on the call's result cannot be reassociated"),
        };
        let dest = data.dest.expect("an arithmetic instruction has a result");
        dependents.push((dest.into(), [&earlier_ops[..], &new_ops].concat()));
    }
    if !call.result_ops.is_empty() && graph.makes_tail_calls(site.caller) {
        return Err("a tail call in this function would bypass the accumulator");
    }
    Ok(call)
}

/// Returns the instructions that execute after the call at `site`, up to and including a return.
/// Returns `None` if that path is too long, or contains a branch or an impure instruction.
fn find_path_to_return(func: &Function, site: &CallSite) -> Option<Vec<InstData>> {
    let insts = &func[site.block].insts;
    let following_count =
        insts.iter().rev().take(MAX_RETURN_DISTANCE).position(|&inst| inst == site.inst)?;
    let mut remaining = &insts[insts.len() - following_count..];
    let mut path = Vec::new();
    for _ in 0..MAX_RETURN_DISTANCE {
        let (&terminator, body) = remaining.split_last()?;
        if path.len() + body.len() > MAX_RETURN_DISTANCE
            || !body.iter().all(|&inst| func.effects(inst).is_pure())
        {
            return None;
        }
        path.extend(body.iter().map(|&inst| func[inst].clone()));
        let InstData { op, ref args, span, .. } = func[terminator];
        let target = match op {
            Op::Jump(target) => target,
            Op::Return => {
                path.push(func[terminator].clone());
                return Some(path);
            }
            _ => return None,
        };
        // A path that returns is acyclic, so no argument is a parameter of `target`, and the copies
        // can be sequential.
        for (&param, &arg) in func[target].params.iter().zip(args) {
            path.push(InstData::new(Op::Copy, Some(param), &[arg], span));
        }
        remaining = &func[target].insts;
    }
    None
}

/// The deferred operations on a result, as the function `sum + product * result`. An accumulator
/// that the function does not need is `None`.
#[derive(Clone, Copy)]
struct Accumulators {
    sum: Option<Operand>,
    product: Option<Operand>,
}

impl Accumulators {
    fn to_args(self) -> impl Iterator<Item = Operand> {
        self.sum.into_iter().chain(self.product)
    }

    /// Emits `sum op (product * value)` before the terminator of `block`, and returns its result.
    fn emit_application(
        self,
        func: &mut Function,
        block: Block,
        op: Op,
        mut value: Operand,
    ) -> Operand {
        if let Some(product) = self.product {
            value = func.emit_op(block, Op::Mul, &[product, value]);
        }
        if let Some(sum) = self.sum {
            value = func.emit_op(block, op, &[sum, value]);
        }
        value
    }

    /// Emits and returns the accumulators that apply `result_op` first, and then `self`.
    fn emit_composition(
        self,
        func: &mut Function,
        block: Block,
        result_op: ResultOp,
    ) -> Accumulators {
        let product =
            || self.product.expect("a multiplication or negation has a product accumulator");
        let factor = match result_op {
            ResultOp::Binary(Op::Mul, factor) => factor,
            ResultOp::Negate => func.constant(Const::integer(func.type_of(product()), -1)),
            ResultOp::Binary(op, term) => {
                return Accumulators {
                    sum: Some(self.emit_application(func, block, op, term)),
                    ..self
                };
            }
        };
        Accumulators { product: Some(func.emit_op(block, Op::Mul, &[product(), factor])), ..self }
    }
}

/// Makes the entry block of function `id` a loop header, and replaces `calls` with back edges to
/// it.
fn convert_to_loop(module_cx: &mut ModuleContext, id: FuncId, calls: &[RecursiveCall]) {
    let func = &mut module_cx.module.funcs[id];
    let header = func.entry();
    let preheader = prepend_entry_block(func);
    let mut add_accumulator = |name: &str, identity: i64| {
        let ty = func.return_type.expect("a function with an accumulator has a result");
        let accumulator = func.add_fresh_var(module_cx.module.symbols.intern_name(name), ty);
        let identity = func.constant(Const::integer(ty, identity));
        func[header].params.push(accumulator);
        func.push_jump_arg(preheader, identity);
        Operand::from(accumulator)
    };
    let result_ops = || calls.iter().flat_map(|call| &call.result_ops);
    let is_additive = |op: &ResultOp| matches!(op, ResultOp::Binary(Op::Add | Op::Sub, _));
    let mut accumulators = Accumulators { sum: None, product: None };
    if result_ops().any(is_additive) {
        accumulators.sum = Some(add_accumulator("sum", 0));
    }
    if !result_ops().all(is_additive) {
        accumulators.product = Some(add_accumulator("product", 1));
    }

    for call in calls {
        replace_with_back_edge(func, call, header, accumulators);
    }
    for block in func.layout.clone() {
        let terminator = func.terminator(block);
        if let (Op::Return, &[result]) = (func[terminator].op, &func[terminator].args[..]) {
            func[terminator].args[0] = accumulators.emit_application(func, block, Op::Add, result);
        }
    }
    ssa::repair_ssa(func);
    module_cx.invalidate_function(id, Change::Cfg);
}

/// Adds and returns a new entry block, which passes the function's parameters to the old entry
/// block as block arguments.
fn prepend_entry_block(func: &mut Function) -> Block {
    let old_entry = func.entry();
    func[old_entry].params = func.params.iter().copied().collect();
    let args: Args = func.params.iter().map(|&param| param.into()).collect();
    let new_entry = func.add_jump_block(old_entry, &args, func.span);
    func.layout.rotate_right(1);
    new_entry
}

/// Replaces `call` and the rest of its block with a jump to `header` that passes the updated
/// accumulators.
fn replace_with_back_edge(
    func: &mut Function,
    call: &RecursiveCall,
    header: Block,
    mut accumulators: Accumulators,
) {
    let CallSite { block, inst, .. } = call.site;
    while func[block].insts.last() != Some(&inst) {
        func[block].insts.pop();
    }
    func[inst].op = Op::Jump(header);
    func[inst].dest = None;
    for data in &call.independent_insts {
        let clone = func.create_inst(data.clone());
        func.insert_before_terminator(block, clone);
    }
    for &result_op in call.result_ops.iter().rev() {
        accumulators = accumulators.emit_composition(func, block, result_op);
    }
    func[inst].args.extend(accumulators.to_args());
}
