//! Substitutes each temporary that has one definition and one use, in the same block, into its use.
//!
//! ```text
//! %1 = a + b;  %2 = %1 / c;  print(%2)        =>        print (a + b) / c
//! ```
//!
//! That delays the evaluation of the definition. So none of its variables may be assigned in
//! between, and if it has side effects, no other side effect may lie in between. Operands are
//! substituted from last to first, which keeps their side effects in order.

use cranelift_entity::SecondaryMap;
use imp_ir::{Effects, FuncId, Function, Op, Type, Var};
use rustc_hash::FxHashMap;

use crate::imp::write::graph::{Graph, Node, Usage};
use crate::imp::write::tree::{Expr, Stmt, find_leaf_type};
use crate::imp::write::typing::{DeclaredType, Slot, TypeTable};

/// Maximum number of nodes in an expression that is substituted. It also bounds the depth.
const MAX_NESTED_NODES: usize = 100;

/// The types of the variables of one function.
#[derive(Clone, Copy)]
pub(in crate::imp::write) struct FunctionTypes<'a> {
    pub table: &'a TypeTable,
    pub id: FuncId,
}

impl FunctionTypes<'_> {
    pub fn get_var_type(self, func: &Function, var: Var) -> DeclaredType {
        self.table.get_type(Slot::Var(self.id, var), func[var].ty)
    }

    /// Returns the type of `expr`, if it creates an array whose type IMP must take from the context.
    pub fn find_required_type(self, func: &Function, expr: &Expr) -> Option<DeclaredType> {
        let dest = func[expr.inst()?].dest?;
        let ty = func[dest].ty;
        let is_evident = match expr.op()? {
            Op::ArrayOf if !expr.args().is_empty() => {
                // An element that lacks a guard would widen the type, which a test could observe.
                let is_constant = |element: &Expr| matches!(element, Expr::Const(_));
                find_leaf_type(ty) != Type::Any
                    && (!self.table.tests_array_types || expr.args().iter().all(is_constant))
            }
            Op::ArrayOf | Op::NewArray => ty.element() == Some(Type::Int),
            _ => true,
        };
        (!is_evident).then(|| self.get_var_type(func, dest))
    }

    /// Whether `expr` creates an array of `null`s, which `array(n)` would fill with 0.
    pub fn needs_null_fill(self, func: &Function, expr: &Expr) -> bool {
        let inst = expr.inst().filter(|&inst| !self.table.zero_filled.contains(&(self.id, inst)));
        let dest = inst.and_then(|inst| func[inst].dest);
        expr.op() == Some(Op::NewArray)
            && dest.is_some_and(|dest| {
                func[dest].ty.element() == Some(Type::Any)
                    && self.table.may_contain_integer(Slot::Var(self.id, dest))
            })
    }
}

pub(in crate::imp::write) fn nest_expressions(graph: &mut Graph, types: FunctionTypes) {
    let usage = graph.count_usage();
    for &block in &graph.func.layout {
        let nester = Nester {
            func: graph.func,
            types,
            usage: &usage,
            stmts: Vec::new(),
            last_definitions: FxHashMap::default(),
            impure_indices: Vec::new(),
        };
        nester.nest_node(&mut graph.nodes[block]);
    }
}

/// An occurrence of a variable in an expression.
struct Leaf<'a> {
    expr: &'a mut Expr,
    /// The operation that it is an operand of, or `Op::Copy`.
    parent: Op,
    arg_index: usize,
    /// Whether it is always evaluated, and before any side effect of the expression.
    precedes_effects: bool,
}

/// Appends the variables of `expr` to `leaves` in order of evaluation. Clears `precedes_effects` at
/// the first side effect or conditionally evaluated operand.
fn collect_leaves<'a>(
    expr: &'a mut Expr,
    (parent, arg_index): (Op, usize),
    precedes_effects: &mut bool,
    leaves: &mut Vec<Leaf<'a>>,
) {
    if expr.var().is_some() {
        return leaves.push(Leaf { expr, parent, arg_index, precedes_effects: *precedes_effects });
    }
    let Expr::Op(operation) = expr else { return };
    let op = operation.op;
    let mut args: Vec<_> = operation.args.iter_mut().enumerate().collect();
    // `r.f := e` reads `r` after it evaluates `e`.
    if matches!(op, Op::With(_)) {
        args.reverse();
    }
    for (index, arg) in args {
        collect_leaves(arg, (op, index), precedes_effects, leaves);
        *precedes_effects &= !matches!(op, Op::And | Op::Or);
    }
    *precedes_effects &= operation.effects.is_empty();
}

/// The state of the traversal of one block.
struct Nester<'a> {
    func: &'a Function,
    types: FunctionTypes<'a>,
    usage: &'a SecondaryMap<Var, Usage>,
    /// The statements so far. Those that have been substituted are `None`.
    stmts: Vec<Option<Stmt>>,
    last_definitions: FxHashMap<Var, usize>,
    /// The indices of the remaining statements that have side effects.
    impure_indices: Vec<usize>,
}

impl Nester<'_> {
    fn nest_node(mut self, node: &mut Node) {
        for mut stmt in std::mem::take(&mut node.stmts) {
            let index = self.stmts.len();
            if let Stmt::Assign(_, expr) | Stmt::Effect(expr) = &mut stmt {
                self.nest_operands(expr);
                if !expr.is_pure() {
                    self.impure_indices.push(index);
                }
            }
            if let Some((dest, _)) = stmt.as_definition() {
                self.last_definitions.insert(dest, index);
            }
            self.stmts.push(Some(stmt));
        }
        self.nest_operands(&mut node.exit);
        node.stmts = self.stmts.into_iter().flatten().collect();
    }

    fn nest_operands(&mut self, root: &mut Expr) {
        let mut leaves = Vec::new();
        collect_leaves(root, (Op::Copy, 0), &mut true, &mut leaves);
        for leaf in leaves.into_iter().rev() {
            if let Some((index, value)) = self.find_movable_definition(leaf.expr)
                && self.can_substitute(value, &leaf)
            {
                *leaf.expr = self.take_definition(index);
            }
        }
        self.nest_record_update(root);
    }

    /// Returns the index and the value of the definition of `operand`, if this is its only use and
    /// it can be moved after all the statements so far.
    fn find_movable_definition(&self, operand: &Expr) -> Option<(usize, &Expr)> {
        let var = operand.var()?;
        if self.usage[var] != (Usage { definition_count: 1, use_count: 1 }) {
            return None;
        }
        let index = *self.last_definitions.get(&var)?;
        let (_, value) = self.stmts[index].as_ref()?.as_definition()?;
        let mut is_movable = value.count_nodes() <= MAX_NESTED_NODES
            && (value.is_pure() || self.impure_indices.last() == Some(&index));
        value.visit_vars(&mut |var| {
            is_movable &= self.last_definitions.get(&var).is_none_or(|&other| other < index);
        });
        is_movable.then_some((index, value))
    }

    fn take_definition(&mut self, index: usize) -> Expr {
        self.impure_indices.pop_if(|last| *last == index);
        match self.stmts[index].take() {
            Some(Stmt::Assign(_, value)) => value,
            _ => unreachable!("`index` is that of a definition"),
        }
    }

    /// Whether IMP accepts `value` at `leaf`, with the same meaning.
    fn can_substitute(&self, value: &Expr, leaf: &Leaf) -> bool {
        let name = self.func[leaf.expr.var().expect("a leaf is a variable")].name;
        let effects = value.collect_effects();
        let is_result = leaf.parent == Op::Return && self.func.return_type.is_none();
        // The assignments of the results may be reordered. A numbered version of a result would
        // otherwise need a name of its own while the old value is live.
        let is_allowed = match is_result {
            true => name.number != 0 && Effects::READS_GLOBAL.contains(effects),
            false => name.is_temporary(),
        };
        let is_array = matches!(value.op(), Some(Op::NewArray | Op::ArrayOf));
        let has_right_type = match leaf.parent {
            _ if self.types.needs_null_fill(self.func, value) => false,
            Op::Copy | Op::Call(_) | Op::SetGlobal(_) => true,
            Op::Return if !is_result => true,
            // The previous value of a tagged variable may suggest another element type.
            Op::TagArray(_) if is_array && !self.types.table.has_only_int_arrays => false,
            _ => self.types.find_required_type(self.func, value).is_none(),
        };
        is_allowed
            && has_right_type
            && (effects.is_empty() || leaf.precedes_effects)
            && !matches!(value.op(), Some(Op::With(_)))
            && (value.is_path() || (leaf.parent, leaf.arg_index) != (Op::SetIndex, 0))
    }

    /// Substitutes a record update for the value that `root` stores, if it updates the record that
    /// the store replaces. The two are then one assignment, such as `a[i].f := e`.
    fn nest_record_update(&mut self, root: &mut Expr) {
        let load = match root.op() {
            Some(Op::With(field)) => Op::Field(field),
            Some(Op::SetGlobal(global)) => Op::GetGlobal(global),
            Some(Op::SetIndex) => Op::Index,
            _ => return,
        };
        let Some((operand, address)) = root.args_mut().split_last_mut() else { return };
        if address.iter().all(|arg| arg.op().is_none())
            && operand.var().is_some_and(|var| self.func[var].name.is_temporary())
            && let Some((index, value)) = self.find_movable_definition(operand)
            && matches!(value.op(), Some(Op::With(_)))
            && value.args()[0].is_same(&Expr::new(load, address.to_vec()))
        {
            *operand = self.take_definition(index);
        }
    }
}
