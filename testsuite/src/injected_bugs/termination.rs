//! Bugs that make a terminating program run until it exhausts a resource limit. Its state keeps
//! changing, so cycle detection does not find them.

use imp_opt::ir::{Const, Module, Op};

use super::peephole::{Cursor, Expr, rewrite_insts};

/// Rewrites `x - 1` to `x`. A count-down loop or recursion then exhausts whichever resource its
/// body consumes: steps, work, memory, call depth or integer size.
pub fn drop_decrement(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let [minuend, subtrahend] = cursor.match_binary(Op::Sub)?;
        let is_decrement = cursor.resolve_constant(subtrahend)?.as_i64() == Some(1);
        is_decrement.then_some(Expr::Use(minuend))
    });
}

/// Folds the entry branch of a recursive function as if its condition were false, which removes
/// the usual base case.
pub fn drop_base_case(module: &mut Module) {
    for (id, func) in module.funcs.iter_mut() {
        let is_recursive = Cursor::iter_all(func).any(|cursor| cursor.data().op == Op::Call(id));
        let terminator = func.terminator(func.entry());
        if is_recursive && matches!(func[terminator].op, Op::Branch(_)) {
            func[terminator].args[0] = func.constant(Const::Bool(false));
        }
    }
}
