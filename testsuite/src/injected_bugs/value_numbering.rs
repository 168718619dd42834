//! Bugs in value numbering, redundant-load elimination and dead-store elimination.

use imp_opt::ir::{Const, Effects, InstData, Module, Op};

use super::peephole::{Cursor, Expr, delete_insts, find_unique_def, rewrite_insts};

/// Returns the result of an earlier instruction of the block for which `is_equivalent` holds, if
/// that result is still available at `cursor`.
fn find_leader<'f>(cursor: Cursor<'f>, is_equivalent: impl Fn(Cursor<'f>) -> bool) -> Option<Expr> {
    cursor.data().dest?;
    cursor.iter_preceding().filter(|&earlier| is_equivalent(earlier)).find_map(|earlier| {
        let leader = earlier.data().dest?.into();
        (cursor.find_available_def(leader)?.index == earlier.index).then_some(Expr::Use(leader))
    })
}

/// Returns whether two instructions have the same operation, operands and result type.
fn is_same_expression(cursor: Cursor, other: Cursor) -> bool {
    let (a, b) = (cursor.data(), other.data());
    let get_result_type = |data: &InstData| data.dest.map(|dest| cursor.func[dest].ty);
    a.op == b.op && a.args == b.args && get_result_type(a) == get_result_type(b)
}

fn is_pure_binary(cursor: Cursor) -> bool {
    cursor.data().op.effects().is_pure() && cursor.data().args.len() == 2
}

/// Returns the instructions strictly between `earlier` and `later`, which are in one block.
fn iter_between<'f>(earlier: Cursor, later: Cursor<'f>) -> impl Iterator<Item = &'f InstData> {
    later.iter_preceding().take(later.index - earlier.index - 1).map(Cursor::data)
}

fn is_call(data: &InstData) -> bool {
    matches!(data.op, Op::Call(_))
}

fn merge_constants(module: &mut Module, are_equal: fn(&Const, &Const) -> bool) {
    rewrite_insts(module, |cursor| {
        let value = cursor.as_constant()?;
        find_leader(cursor, |earlier| {
            earlier.as_constant().is_some_and(|other| are_equal(value, other))
        })
    });
}

pub fn merge_constants_across_types(module: &mut Module) {
    merge_constants(module, |a, b| {
        let to_integer = |value: &Const| value.as_i64().or(value.as_bool().map(i64::from));
        let converts_to = |a: &Const, b| {
            to_integer(a).is_some_and(|n| to_integer(b) == Some(n) || *b == Const::float(n as f64))
        };
        converts_to(a, b) || converts_to(b, a)
    });
}

pub fn merge_signed_zeros(module: &mut Module) {
    merge_constants(module, |a, b| a.as_f64().is_some() && a.as_f64() == b.as_f64());
}

fn treat_as_commutative(module: &mut Module, op: Op) {
    rewrite_insts(module, |cursor| {
        let [a, b] = cursor.match_binary(op)?;
        find_leader(cursor, |earlier| earlier.match_binary(op) == Some([b, a]))
    });
}

pub fn commute_sub(module: &mut Module) {
    treat_as_commutative(module, Op::Sub);
}

pub fn commute_div(module: &mut Module) {
    treat_as_commutative(module, Op::Div);
}

pub fn commute_less(module: &mut Module) {
    treat_as_commutative(module, Op::Lt);
}

pub fn reuse_overwritten_leader(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        if !is_pure_binary(cursor) {
            return None;
        }
        let earlier = cursor
            .iter_preceding()
            .find(|&earlier| is_same_expression(cursor, earlier) && cursor.is_available(earlier))?;
        Some(Expr::Use(earlier.data().dest?.into()))
    });
}

/// Numbers a whole function in layout order, where variables have at most one definition.
pub fn reuse_without_dominance(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        if !is_pure_binary(cursor) {
            return None;
        }
        let func = cursor.func;
        let earlier = Cursor::iter_all(func)
            .take_while(|other| other.inst() != cursor.inst())
            .find(|&other| is_same_expression(cursor, other))?;
        let has_def = |var| Cursor::iter_all(func).any(|other| other.data().dest == Some(var));
        let is_single_assignment = |var| !has_def(var) || find_unique_def(func, var).is_some();
        let leader = earlier.data().dest?;
        let may_reuse = cursor.data().uses().chain([leader]).all(is_single_assignment);
        may_reuse.then_some(Expr::Use(leader.into()))
    });
}

/// Numbers the instructions for which `predicate` holds as if they had no side effects.
fn treat_as_pure(module: &mut Module, predicate: fn(&InstData) -> bool) {
    rewrite_insts(module, |cursor| {
        find_leader(cursor, |earlier| {
            predicate(cursor.data()) && is_same_expression(cursor, earlier)
        })
    });
}

pub fn merge_calls(module: &mut Module) {
    treat_as_pure(module, is_call);
}

pub fn merge_reads(module: &mut Module) {
    treat_as_pure(module, |data| matches!(data.op, Op::Read | Op::Nondet));
}

pub fn merge_allocations(module: &mut Module) {
    treat_as_pure(module, |data| data.op == Op::Alloc);
}

/// Reuses an earlier load, if `is_no_alias(write, load)` holds for every write between the two.
fn eliminate_loads(module: &mut Module, is_no_alias: fn(&InstData, &InstData) -> bool) {
    rewrite_insts(module, |cursor| {
        let load = cursor.data();
        if load.op != Op::Load {
            return None;
        }
        let is_clobber = |data: &InstData| {
            data.op.effects().contains(Effects::WRITES_HEAP) && !is_no_alias(data, load)
        };
        find_leader(cursor, |earlier| {
            is_same_expression(cursor, earlier) && !iter_between(earlier, cursor).any(is_clobber)
        })
    });
}

pub fn reuse_load_across_store(module: &mut Module) {
    eliminate_loads(module, |write, load| write.op == Op::Store && write.args[0] != load.args[0]);
}

pub fn reuse_load_across_call(module: &mut Module) {
    eliminate_loads(module, |write, _| is_call(write));
}

/// Deletes a store whose location is later overwritten or freed, if `is_no_alias(read, store)`
/// holds for every read before that.
fn eliminate_stores(module: &mut Module, is_no_alias: fn(&InstData, &InstData) -> bool) {
    delete_insts(module, |cursor| {
        let Some([pointer, _]) = cursor.match_binary(Op::Store) else { return false };
        let func = cursor.func;
        func[cursor.block].insts[cursor.index + 1..]
            .iter()
            .map(|&inst| &func[inst])
            .take_while(|data| {
                let may_read = matches!(data.op, Op::Load | Op::Call(_));
                data.dest != pointer.var() && (!may_read || is_no_alias(data, cursor.data()))
            })
            .any(|data| matches!(data.op, Op::Store | Op::Free) && data.args[0] == pointer)
    });
}

pub fn delete_store_read_by_alias(module: &mut Module) {
    eliminate_stores(module, |read, store| read.op == Op::Load && read.args[0] != store.args[0]);
}

pub fn delete_store_read_by_callee(module: &mut Module) {
    eliminate_stores(module, |read, _| is_call(read));
}
