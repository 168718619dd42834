//! Gives a value to each second operand of `and` and `or` that may have none.
//!
//! The IR's operations read both operands. So such a variable `x` gets a companion `x.value`, which
//! is equal to it whenever it has a value, and otherwise arbitrary. Instructions compute with the
//! companion, and `x` remains only in implicit checks. Those are dead code, so after optimisation
//! only the companion's initialisation can remain, where a branch would cost at every execution.
//!
//! ```text
//!                             x.value = const false;
//! x = lt a b;           =>    x.value = lt a b; x = id x.value;
//! ...                         ...
//! y = and c x;                y = and c x.value;
//! print x;                    _t = not x; print x.value;
//! ```

use imp_ir::{Diagnostic, Name, Op, Type, VarData};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::bril::ast::{Body, Function, Item, ItemKind, Literal};
use crate::bril::desugar::emitter::{Emitter, select_opcode};

/// The companion of each variable that has one.
type Companions = IndexMap<Name, Name, FxBuildHasher>;

/// Rewrites the statically typed `body` so that no `and` or `or` reads one of `operands` as its
/// second operand. `body` already checks them where the first operand does not decide the result.
pub(super) fn initialise_operands(
    function: &Function,
    body: &mut Body,
    operands: &[Name],
    emitter: &mut Emitter,
) -> Result<(), Diagnostic> {
    if operands.is_empty() {
        return Ok(());
    }
    emitter.begin_body(function, body);
    emitter.body.declared_vars = body.declared_vars.clone();
    let names = close_under_copies(body, operands).into_iter();
    let companions: Companions = names.map(|it| (it, emitter.derive_name(it, "value"))).collect();
    emit_initial_values(function, body, &companions, emitter);
    for item in &body.items {
        emitter.span = item.span;
        emit_item(item, body.args(item), &companions, emitter);
    }
    *body = emitter.finish_body();
    emitter.check_budget()
}

/// Returns `names`, and every variable that copies connect to one of them.
fn close_under_copies(body: &Body, names: &[Name]) -> IndexSet<Name, FxBuildHasher> {
    let mut neighbours = FxHashMap::<Name, SmallVec<[Name; 2]>>::default();
    for item in &body.items {
        if let (Some(Op::Copy), Some(dest)) = (item.kind.op(), item.dest) {
            let source = body.args(item)[0];
            neighbours.entry(dest.name).or_default().push(source);
            neighbours.entry(source).or_default().push(dest.name);
        }
    }
    let mut closure: IndexSet<_, _> = names.iter().copied().collect();
    let mut index = 0;
    while let Some(name) = closure.get_index(index) {
        closure.extend(neighbours.remove(name).unwrap_or_default());
        index += 1;
    }
    closure
}

/// Initialises each companion. A constant that its variable is assigned anyway is preferred, since
/// the companion may then be constant.
fn emit_initial_values(
    function: &Function,
    body: &Body,
    companions: &Companions,
    emitter: &mut Emitter,
) {
    let mut constants = FxHashMap::default();
    for item in &body.items {
        if let (ItemKind::Const(Literal::Bool(value)), Some(dest)) = (item.kind, item.dest) {
            constants.entry(dest.name).or_insert(value);
        }
    }
    for (name, &companion) in companions {
        emitter.assign_boolean(companion, constants.get(name) == Some(&true));
    }
    for param in &function.params {
        if let Some(&name) = companions.get(&param.name) {
            emit_copy(name, param.name, emitter);
        }
    }
}

fn emit_item(item: &Item, args: &[Name], companions: &Companions, emitter: &mut Emitter) {
    let op = item.kind.op();
    let checked_args = match op {
        Some(Op::Undef) => return emitter.emit_for(item, item.kind, item.dest, args),
        Some(Op::Copy) => &[],
        Some(Op::And | Op::Or) => &args[..1],
        _ => args,
    };
    for arg in checked_args.iter().filter(|&arg| companions.contains_key(arg)) {
        emitter.emit_operation("not", Type::Bool, &[*arg]);
    }
    let rename = |name: Name| *companions.get(&name).unwrap_or(&name);
    let renamed_args: SmallVec<[Name; 2]> = args.iter().copied().map(rename).collect();
    let renamed_dest = item.dest.map(|dest| VarData { name: rename(dest.name), ..dest });
    emitter.emit_for(item, item.kind, renamed_dest, &renamed_args);
    if let Some(dest) = item.dest
        && let Some(&companion) = companions.get(&dest.name)
    {
        // A copy propagates `undef`, and fails if its source is unassigned.
        emit_copy(dest.name, if op == Some(Op::Copy) { args[0] } else { companion }, emitter);
    }
}

fn emit_copy(name: Name, source: Name, emitter: &mut Emitter) {
    emitter.emit_implicit(select_opcode("id"), Some(VarData { name, ty: Type::Bool }), &[source]);
}
