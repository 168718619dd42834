//! The universe of expressions of a function, and the instructions that kill each.
//!
//! Three-address code splits `(a + b) * c` into `%1 = a + b` and `%1 * c`. With [`VariableScope::Named`]
//! the expression trees are rebuilt: a temporary denotes the expression assigned to it earlier in
//! the block, provided that the expression has not been killed since.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use imp_ir::{ConstId, Effects, Function, Global, Inst, InstData, Op, Operand, Var};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{VariableScope, defined_vars};

/// An expression. Two computations have the same id if they are syntactically equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(u32);
entity_impl!(Expr, "expr");

/// An operand of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExprOperand {
    /// A variable.
    Var(Var),
    /// A constant.
    Const(ConstId),
    /// A global, which a temporary was loaded from.
    Global(Global),
    /// A subexpression, which was assigned to a temporary.
    Expr(Expr),
}

/// An operation and its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExprData {
    /// The operation.
    pub op: Op,
    /// Its operands.
    pub operands: SmallVec<[ExprOperand; 2]>,
}

/// A storage location. Writing it kills the expressions that read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Location {
    Var(Var),
    Global(Global),
    /// Read together with each global, and written by a call.
    AnyGlobal,
    Heap,
}

type Locations = SmallVec<[Location; 4]>;

/// The expressions of one function, in the order of their first computation.
#[derive(Debug)]
pub struct Expressions<'a> {
    func: &'a Function,
    exprs: PrimaryMap<Expr, ExprData>,
    computed: SecondaryMap<Inst, PackedOption<Expr>>,
    readers: FxHashMap<Location, Vec<Expr>>,
}

impl<'a> Expressions<'a> {
    /// Maximum depth of an expression. Deeper ones are omitted, which bounds the cost of printing.
    pub const MAX_DEPTH: usize = 8;

    /// Finds the expressions of `func` over the variables in `scope`.
    pub fn new(func: &'a Function, scope: VariableScope) -> Self {
        let table = Expressions {
            func,
            exprs: PrimaryMap::new(),
            computed: SecondaryMap::new(),
            readers: FxHashMap::default(),
        };
        let mut collector = ExprCollector {
            table,
            scope,
            ids: FxHashMap::default(),
            temporaries: SecondaryMap::new(),
            last_writes: FxHashMap::default(),
            timestamp: 0,
            block_start: 0,
        };
        for &block in &func.layout {
            collector.block_start = collector.timestamp;
            for &inst in &func[block].insts {
                collector.visit_inst(inst);
            }
        }
        collector.table
    }

    /// Every expression, by id.
    pub fn all(&self) -> &PrimaryMap<Expr, ExprData> {
        &self.exprs
    }

    /// The index of the expression that `inst` computes.
    pub(super) fn computed_by(&self, inst: Inst) -> Option<usize> {
        self.computed[inst].map(Expr::index)
    }

    /// The indices of the expressions that `inst` kills.
    pub(super) fn killed_by(&self, inst: Inst) -> impl Iterator<Item = usize> {
        let readers = find_written_locations(self.func, inst)
            .into_iter()
            .filter_map(|location| self.readers.get(&location));
        readers.flatten().map(|expr| expr.index())
    }
}

fn find_written_locations(func: &Function, inst: Inst) -> Locations {
    let mut locations: Locations =
        defined_vars(func, inst).iter().map(|&var| Location::Var(var)).collect();
    let op = func[inst].op;
    match op {
        Op::SetGlobal(global) => locations.push(Location::Global(global)),
        _ if op.effects().contains(Effects::WRITES_GLOBAL) => locations.push(Location::AnyGlobal),
        _ => {}
    }
    if op.effects().contains(Effects::WRITES_HEAP) {
        locations.push(Location::Heap);
    }
    locations
}

/// An expression or a leaf operand, with the locations that it reads and its depth.
#[derive(Clone)]
struct ExprTree {
    root: ExprOperand,
    reads: Locations,
    depth: usize,
}

/// The state of a scan of the function. Timestamps count instructions.
struct ExprCollector<'a> {
    table: Expressions<'a>,
    scope: VariableScope,
    ids: FxHashMap<ExprData, Expr>,
    /// The expression last assigned to each temporary, with the timestamp of the assignment.
    temporaries: SecondaryMap<Var, Option<(ExprTree, usize)>>,
    /// The timestamp of the last write to each location.
    last_writes: FxHashMap<Location, usize>,
    timestamp: usize,
    /// The timestamp just before the current block.
    block_start: usize,
}

impl ExprCollector<'_> {
    fn visit_inst(&mut self, inst: Inst) {
        self.timestamp += 1;
        let func = self.table.func;
        if let Some(dest) = func[inst].dest {
            self.temporaries[dest] = self.build_tree(inst).map(|tree| (tree, self.timestamp));
        }
        self.last_writes.extend(
            find_written_locations(func, inst)
                .into_iter()
                .map(|location| (location, self.timestamp)),
        );
    }

    /// Returns the expression that `inst` computes, if a second evaluation would have the same
    /// result.
    fn build_tree(&mut self, inst: Inst) -> Option<ExprTree> {
        let InstData { op, ref args, .. } = self.table.func[inst];
        let allowed_effects = Effects::MAY_TRAP | Effects::MAY_BE_UNDEFINED | Effects::READS_HEAP;
        match op {
            Op::Copy => return self.build_operand_tree(args[0]),
            Op::GetGlobal(global) => {
                let reads = smallvec![Location::Global(global), Location::AnyGlobal];
                return Some(ExprTree { root: ExprOperand::Global(global), reads, depth: 0 });
            }
            _ if args.is_empty() || !allowed_effects.contains(op.effects()) => return None,
            _ => {}
        }
        let operands: Vec<ExprTree> =
            args.iter().map(|&arg| self.build_operand_tree(arg)).collect::<Option<_>>()?;
        let depth = 1 + operands.iter().map(|tree| tree.depth).max()?;
        if depth > Expressions::MAX_DEPTH {
            return None;
        }
        let mut reads: Locations = operands.iter().flat_map(|tree| &tree.reads).copied().collect();
        if op.effects().contains(Effects::READS_HEAP) {
            reads.push(Location::Heap);
        }
        reads.sort_unstable();
        reads.dedup();
        let terms = operands.iter().map(|tree| tree.root).collect();
        let expr = self.intern(ExprData { op, operands: terms }, &reads);
        self.table.computed[inst] = expr.into();
        Some(ExprTree { root: ExprOperand::Expr(expr), reads, depth })
    }

    fn build_operand_tree(&self, operand: Operand) -> Option<ExprTree> {
        match operand {
            Operand::Const(id) => {
                Some(ExprTree { root: ExprOperand::Const(id), reads: smallvec![], depth: 0 })
            }
            Operand::Var(var) if self.scope.includes(self.table.func, var) => Some(ExprTree {
                root: ExprOperand::Var(var),
                reads: smallvec![Location::Var(var)],
                depth: 0,
            }),
            Operand::Var(temporary) => {
                let (tree, assigned_at) = self.temporaries[temporary].as_ref()?;
                let is_unchanged = |location| {
                    self.last_writes.get(location).is_none_or(|written_at| written_at < assigned_at)
                };
                (*assigned_at > self.block_start && tree.reads.iter().all(is_unchanged))
                    .then(|| tree.clone())
            }
        }
    }

    fn intern(&mut self, data: ExprData, reads: &[Location]) -> Expr {
        let Expressions { exprs, readers, .. } = &mut self.table;
        *self.ids.entry(data).or_insert_with_key(|data| {
            let expr = exprs.push(data.clone());
            for &location in reads {
                readers.entry(location).or_default().push(expr);
            }
            expr
        })
    }
}
