//! A control-flow graph whose blocks contain statements with nested expressions.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Const, Effects, Function, Inst, Op, Operand, Var};

use super::tree::{Expr, Operation, Stmt};

/// The code of a block.
#[derive(Clone)]
pub(super) struct Node {
    pub stmts: Vec<Stmt>,
    /// The terminator with its operands. Its targets are those of [`Graph::func`].
    pub exit: Expr,
}

impl Default for Node {
    fn default() -> Node {
        Node { stmts: Vec::new(), exit: Expr::Const(Const::NULL) }
    }
}

impl Node {
    /// Returns the expression of each statement and of the exit, each with the variable that it is
    /// assigned to. The statements must not have been expanded.
    pub fn list_roots(&mut self) -> impl Iterator<Item = (Option<&mut Var>, &mut Expr)> {
        let roots = self.stmts.iter_mut().map(|stmt| match stmt {
            Stmt::Assign(Expr::Var(var), value) => (Some(var), value),
            Stmt::Effect(effect) => (None, effect),
            _ => unreachable!("a statement is expanded only when the variables are final"),
        });
        roots.chain([(None, &mut self.exit)])
    }

    /// The condition, if the node ends in a branch.
    pub fn condition_mut(&mut self) -> &mut Expr {
        &mut self.exit.args_mut()[0]
    }
}

/// The number of assignments and reads of a variable. A parameter counts as assigned on entry.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub definition_count: u32,
    pub use_count: u32,
}

pub(super) struct Graph<'a> {
    /// The variables, and the edges. Its other instructions are no longer maintained.
    pub func: &'a mut Function,
    pub nodes: SecondaryMap<Block, Node>,
}

impl<'a> Graph<'a> {
    /// Translates each instruction of `func` to one statement.
    pub fn new(func: &'a mut Function) -> Graph<'a> {
        let mut nodes = func.new_block_map(Node::default());
        for &block in &func.layout {
            let stmts = func.body(block).iter().map(|&inst| match func[inst].dest {
                Some(dest) => Stmt::assign(dest, translate_inst(func, inst)),
                None => Stmt::Effect(translate_inst(func, inst)),
            });
            let exit = translate_inst(func, func.terminator(block));
            nodes[block] = Node { stmts: stmts.collect(), exit };
        }
        Graph { func, nodes }
    }

    /// The operation that terminates `block`, with its current targets.
    pub fn get_terminator(&self, block: Block) -> Op {
        self.func[self.func.terminator(block)].op
    }

    pub fn set_terminator(&mut self, block: Block, op: Op) {
        let terminator = self.func.terminator(block);
        self.func[terminator].op = op;
    }

    pub fn count_usage(&mut self) -> SecondaryMap<Var, Usage> {
        let mut usage = self.func.new_var_map(Usage::default());
        for &param in &self.func.params {
            usage[param].definition_count = 1;
        }
        for &block in &self.func.layout {
            for (dest, expr) in self.nodes[block].list_roots() {
                expr.visit_vars(&mut |var| usage[var].use_count += 1);
                if let Some(&mut dest) = dest {
                    usage[dest].definition_count += 1;
                }
            }
        }
        usage
    }
}

fn translate_inst(func: &Function, inst: Inst) -> Expr {
    let mut args = func[inst].args.iter().map(|&arg| match arg {
        Operand::Var(var) => Expr::Var(var),
        Operand::Const(id) => Expr::Const(func[id].clone()),
    });
    let op = func[inst].op;
    if op == Op::Copy {
        return args.next().expect("a copy has an operand");
    }
    // A single-use expression is evaluated later than before, and never more often.
    let effects = func.effects(inst) - Effects::ALLOCATES - Effects::MAY_BE_UNDEFINED;
    Expr::Op(Box::new(Operation { op, args: args.collect(), inst: Some(inst), effects }))
}
