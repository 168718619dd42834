//! A small peephole-rewriting framework: a cursor that looks back through its basic block, and
//! drivers that replace or delete instructions.

use imp_opt::ir::{Block, Const, Function, Inst, InstData, Module, Op, Operand, Type, Var};
use imp_opt::passes::{Pass, Pipeline, PipelineOptions};

/// A program point: the instruction at `index` in `block`.
#[derive(Clone, Copy)]
pub struct Cursor<'f> {
    pub func: &'f Function,
    pub block: Block,
    pub index: usize,
}

impl<'f> Cursor<'f> {
    /// Returns a cursor at each instruction of `func`, in layout order.
    pub fn iter_all(func: &'f Function) -> impl Iterator<Item = Cursor<'f>> {
        let iter_block = move |block: Block| {
            (0..func[block].insts.len()).map(move |index| Cursor { func, block, index })
        };
        func.layout.iter().copied().flat_map(iter_block)
    }

    /// Returns a cursor at the terminator of `block`.
    pub fn at_terminator(func: &'f Function, block: Block) -> Cursor<'f> {
        Cursor { func, block, index: func.body(block).len() }
    }

    pub fn inst(self) -> Inst {
        self.func[self.block].insts[self.index]
    }

    pub fn data(self) -> &'f InstData {
        &self.func[self.inst()]
    }

    /// Returns the two operands, if the instruction is the binary operation `op`.
    pub fn match_binary(self, op: Op) -> Option<[Operand; 2]> {
        if self.data().op != op {
            return None;
        }
        self.data().args[..].try_into().ok()
    }

    /// The type of the first operand.
    pub fn operand_type(self) -> Option<Type> {
        Some(self.func.type_of(*self.data().args.first()?))
    }

    /// Returns the preceding instructions of the block, nearest first.
    pub fn iter_preceding(self) -> impl Iterator<Item = Cursor<'f>> {
        (0..self.index).rev().map(move |index| Cursor { index, ..self })
    }

    /// Returns the definition of `operand` in this block that reaches the cursor.
    pub fn find_local_def(self, operand: Operand) -> Option<Cursor<'f>> {
        let var = operand.var()?;
        self.iter_preceding().find(|earlier| earlier.data().dest == Some(var))
    }

    /// Like [`Cursor::find_local_def`], if the expression that it computes is still available.
    pub fn find_available_def(self, operand: Operand) -> Option<Cursor<'f>> {
        self.find_local_def(operand).filter(|&def| self.is_available(def))
    }

    /// Returns whether no operand of `earlier`, in this block, has been redefined since.
    pub fn is_available(self, earlier: Cursor) -> bool {
        let is_older = |def: Cursor| def.index < earlier.index;
        earlier.data().args.iter().all(|&arg| self.find_local_def(arg).is_none_or(is_older))
    }

    /// Returns the constant, if the instruction is a copy of one.
    pub fn as_constant(self) -> Option<&'f Const> {
        match self.data() {
            InstData { op: Op::Copy, args, .. } => self.func.constant_value(*args.first()?),
            _ => None,
        }
    }

    /// Returns the value of `operand`, if its local or its only definition is a constant.
    pub fn resolve_constant(self, operand: Operand) -> Option<&'f Const> {
        let Some(var) = operand.var() else { return self.func.constant_value(operand) };
        self.find_local_def(operand).or_else(|| find_unique_def(self.func, var))?.as_constant()
    }
}

/// Returns the definition of `var`, if it has exactly one and is not a parameter.
pub fn find_unique_def(func: &Function, var: Var) -> Option<Cursor<'_>> {
    let mut defs = Cursor::iter_all(func).filter(|cursor| cursor.data().dest == Some(var));
    match (defs.next(), defs.next()) {
        (Some(def), None) if !func.params.contains(&var) => Some(def),
        _ => None,
    }
}

/// The right-hand side of a rewrite rule.
#[derive(Clone)]
pub enum Expr {
    Use(Operand),
    Constant(Const),
    Apply(Op, Vec<Expr>),
}

/// Replaces each instruction for which `rule` returns an expression, in layout order.
pub fn rewrite_insts(module: &mut Module, rule: impl Fn(Cursor) -> Option<Expr>) {
    for func in module.funcs.values_mut() {
        for block in func.layout.clone() {
            for inst in func[block].insts.clone() {
                let index = func[block].insts.iter().position(|&other| other == inst);
                let index = index.expect("a rewrite deletes no instruction");
                let Some(expr) = rule(Cursor { func, block, index }) else { continue };
                let mut new_insts = Vec::new();
                let (op, args) = lower_expr(func, expr, inst, &mut new_insts);
                func[inst].replace(op, &args);
                func[block].insts.insert_many(index, new_insts);
            }
        }
    }
}

/// Returns the operation and operands of the root of `expr`. Appends the instructions for its
/// subexpressions to `new_insts`, with the span of `inst`.
fn lower_expr(
    func: &mut Function,
    expr: Expr,
    inst: Inst,
    new_insts: &mut Vec<Inst>,
) -> (Op, Vec<Operand>) {
    let (op, children) = match expr {
        Expr::Use(operand) => return (Op::Copy, vec![operand]),
        Expr::Constant(value) => return (Op::Copy, vec![func.constant(value)]),
        Expr::Apply(op, children) => (op, children),
    };
    let mut operands = Vec::new();
    for child in children {
        match lower_expr(func, child, inst, new_insts) {
            (Op::Copy, args) => operands.push(args[0]),
            (op, args) => {
                let dest = func.add_temporary(func.type_of(args[0]));
                new_insts.push(func.create_inst(InstData::new(
                    op,
                    Some(dest),
                    &args,
                    func[inst].span,
                )));
                operands.push(dest.into());
            }
        }
    }
    (op, operands)
}

/// Deletes the instructions for which `is_dead` holds. All are selected before any is deleted.
pub fn delete_insts(module: &mut Module, is_dead: impl Fn(Cursor) -> bool) {
    for func in module.funcs.values_mut() {
        let dead: Vec<Inst> =
            Cursor::iter_all(func).filter(|&cursor| is_dead(cursor)).map(Cursor::inst).collect();
        func.retain_insts(|inst, _| !dead.contains(&inst));
    }
}

/// Inserts `dest = source` before the terminator of `block`.
pub fn append_copy(func: &mut Function, block: Block, dest: Var, source: Operand) {
    let inst = func.create_inst(InstData::new(Op::Copy, Some(dest), &[source], func.span));
    func.insert_before_terminator(block, inst);
}

/// Replaces each use of `var` in `args` with `replacement`.
pub fn replace_uses(args: &mut [Operand], var: Var, replacement: Operand) {
    for arg in args {
        if arg.var() == Some(var) {
            *arg = replacement;
        }
    }
}

/// Returns the built-in pass `name`, which must exist.
pub fn get_built_in_pass(name: &str) -> Pass {
    Pass::named(name).unwrap_or_else(|| panic!("there is no built-in pass `{name}`")).clone()
}

/// Runs `pass`, which must not fail, on `module`.
pub fn run_pass(module: &mut Module, pass: Pass) {
    Pipeline::of([pass]).run(module, PipelineOptions::default()).expect("a built-in pass succeeds");
}
