//! Reaching definitions, as factored use-def chains.
//!
//! Listing every definition that reaches every use takes quadratic space. Here each use points to
//! one [`Value`], and a [`Phi`] is placed at each join where definitions meet:
//!
//! ```text
//! a:  x = 1          b:  x = 2
//!            c:  x = phi(a: 1, b: 2)
//!                print(x)            uses the phi
//! ```
//!
//! This is SSA form without the renaming. So passes written against these chains work on both
//! forms.

mod definition_stacks;
mod untracked;
mod value;

use std::cell::Cell;

use bumpalo::Bump;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use imp_ir::{Args, Block, Cfg, CsrMap, Dominators, Form, Function, Inst, Op, Operand, Var};

pub(crate) use self::definition_stacks::DefinitionStacks;
pub use self::value::{Phi, Value, ValueMap};
use crate::phi_placement::{PhiPlacement, PhiSelection, compute_phi_step_limit};

/// Marks an edge that has no entry in [`Chains::predecessor_indices`].
const UNSET: u32 = u32::MAX;

/// Use-def chains: the definition that reaches each use in the reachable blocks of a function.
pub struct Chains {
    phis: PrimaryMap<Phi, PhiData>,
    /// The id range of each block's phis.
    phi_ranges: SecondaryMap<Block, (u32, u32)>,
    /// For each outgoing edge of a block, its index among the predecessors of its target.
    predecessor_indices: SecondaryMap<Block, [u32; 2]>,
    /// The incoming values of the phis that are not block parameters, one for each predecessor.
    incoming_values: Vec<Value>,
    defining_blocks: Vec<Block>,
    links: UseDefLinks,
    /// The variables whose definitions are linked to their uses only within a block.
    untracked_vars: EntitySet<Var>,
}

struct PhiData {
    block: Block,
    var: Var,
    incoming: Incoming,
}

/// Where the incoming values of a phi are stored.
#[derive(Clone, Copy)]
enum Incoming {
    /// The phi is a block parameter. Its incoming values are this operand of each jump to the
    /// block.
    Param(u32),
    /// The incoming values start at this index of [`Chains::incoming_values`].
    Stored(u32),
    /// The variable is untracked. This range of [`Chains::incoming_values`] has the values that may
    /// arrive along any edge.
    Untracked(u32, u32),
}

enum UseDefLinks {
    /// The value of each variable.
    Ssa(Vec<Value>),
    /// The value of each operand, and the index of each instruction's first operand.
    NonSsa { operands: Vec<Cell<Value>>, starts: Vec<u32> },
}

impl Chains {
    /// Computes the chains of `func`, with minimal phi placement. In non-SSA form, that takes
    /// quadratic time in the worst case.
    pub fn new(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Chains {
        Chains::with_untracked_vars(func, cfg, dominators, usize::MAX)
    }

    /// Like [`Chains::new`], in linear time. Any definition of a variable with too many phis is
    /// assumed to reach any upward-exposed use of it.
    pub fn in_linear_time(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Chains {
        Chains::with_untracked_vars(func, cfg, dominators, compute_phi_step_limit(func))
    }

    fn with_untracked_vars(
        func: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        step_limit: usize,
    ) -> Chains {
        let mut chains = Chains {
            phis: PrimaryMap::new(),
            phi_ranges: func.new_block_map((0, 0)),
            predecessor_indices: SecondaryMap::new(),
            incoming_values: Vec::new(),
            defining_blocks: vec![func.entry(); func.inst_count()],
            links: UseDefLinks::Ssa(Vec::new()),
            untracked_vars: EntitySet::new(),
        };
        if func.form == Form::Ssa {
            chains.links = chains.link_variables(func, cfg);
            return chains;
        }
        let PhiPlacement { mut phis, unplaced_vars, .. } =
            PhiPlacement::new(func, cfg, dominators, PhiSelection::Minimal, step_limit);
        chains.untracked_vars = unplaced_vars;
        chains.place_untracked_phis(func, cfg, &mut phis);
        chains.phis.reserve_exact(phis.len());
        chains.create_phis(cfg, &CsrMap::new(func.block_count(), &phis));
        chains.link_untracked_phis(func, cfg);
        chains.links = chains.link_operands(func, cfg, dominators);
        chains
    }

    fn create_phis(&mut self, cfg: &Cfg, placed_vars: &CsrMap<Block, Var>) {
        let mut incoming_count = 0;
        for &block in cfg.reverse_postorder() {
            let first = self.phis.len() as u32;
            for &var in &placed_vars[block] {
                self.phis.push(PhiData { block, var, incoming: Incoming::Stored(incoming_count) });
                if !self.untracked_vars.contains(var) {
                    incoming_count += cfg.predecessors(block).len() as u32;
                }
            }
            self.phi_ranges[block] = (first, self.phis.len() as u32);
        }
        self.incoming_values = vec![Value::Entry(Var::new(0)); incoming_count as usize];
    }

    /// Links each variable of a function in SSA form to its definition.
    fn link_variables(&mut self, func: &Function, cfg: &Cfg) -> UseDefLinks {
        let mut values: Vec<Value> = func.vars().map(Value::Entry).collect();
        self.phis.reserve_exact(func.layout.iter().map(|&block| func[block].params.len()).sum());
        for &block in cfg.reverse_postorder() {
            let first = self.phis.len() as u32;
            for (index, &var) in func[block].params.iter().enumerate() {
                let incoming = Incoming::Param(index as u32);
                values[var.index()] = Value::Phi(self.phis.push(PhiData { block, var, incoming }));
            }
            self.phi_ranges[block] = (first, self.phis.len() as u32);
            for &inst in &func[block].insts {
                self.defining_blocks[inst.index()] = block;
                if let Some(dest) = func[inst].dest {
                    values[dest.index()] = Value::Inst(inst);
                }
            }
        }
        UseDefLinks::Ssa(values)
    }

    /// Links each operand to its reaching definition. Once the phis are placed, that is the nearest
    /// definition that dominates the use.
    fn link_operands(
        &mut self,
        func: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
    ) -> UseDefLinks {
        self.number_edges(func, cfg);
        let mut operands = Vec::with_capacity(2 * func.inst_count());
        let mut starts = vec![0; func.inst_count()];
        let mut stacks = DefinitionStacks::new(func);
        for &block in dominators.preorder() {
            self.enter_block(&mut stacks, block, dominators);
            for &inst in &func[block].insts {
                self.defining_blocks[inst.index()] = block;
                starts[inst.index()] = operands.len() as u32;
                for &arg in &func[inst].args {
                    operands.push(Cell::new(match arg {
                        Operand::Var(var) => stacks.top(var),
                        Operand::Const(id) => Value::Const(id),
                    }));
                }
                if func[inst].args.len() == 1 {
                    // Reserve a slot, so that the instruction can be rewritten into a binary
                    // operation.
                    operands.push(operands[operands.len() - 1].clone());
                }
                if let Some(dest) = func[inst].dest {
                    stacks.push(dest, Value::Inst(inst));
                }
            }
            for (&target, predecessor_index) in
                func.successors(block).iter().zip(self.predecessor_indices[block])
            {
                for phi in self.phis(target) {
                    if let PhiData { var, incoming: Incoming::Stored(first), .. } = self.phis[phi] {
                        self.incoming_values[(first + predecessor_index) as usize] =
                            stacks.top(var);
                    }
                }
            }
        }
        UseDefLinks::NonSsa { operands, starts }
    }

    /// Moves `stacks` to the start of `block`, which must be the next block in preorder.
    #[inline]
    pub(crate) fn enter_block(
        &self,
        stacks: &mut DefinitionStacks,
        block: Block,
        dominators: &Dominators,
    ) {
        stacks.enter_scope(dominators.depth(block));
        for phi in self.phis(block) {
            stacks.push(self.phi_var(phi), Value::Phi(phi));
        }
    }

    fn number_edges(&mut self, func: &Function, cfg: &Cfg) {
        self.predecessor_indices = SecondaryMap::with_default([UNSET; 2]);
        self.predecessor_indices.resize(func.block_count());
        for &block in cfg.reverse_postorder() {
            if self.phis(block).len() == 0 {
                continue;
            }
            for (&from, predecessor_index) in cfg.predecessors(block).iter().zip(0..) {
                // If both edges of a branch lead here, the second occurrence is the second edge.
                let indices = &mut self.predecessor_indices[from];
                let is_second_edge = func.successors(from)[0] != block || indices[0] != UNSET;
                indices[usize::from(is_second_edge)] = predecessor_index;
            }
        }
    }

    /// The value of operand `index` of `inst`.
    #[inline(always)]
    pub fn arg(&self, func: &Function, inst: Inst, index: usize) -> Value {
        match &self.links {
            UseDefLinks::Ssa(_) => self.value(func[inst].args[index]),
            UseDefLinks::NonSsa { operands, starts } => {
                operands[starts[inst.index()] as usize + index].get()
            }
        }
    }

    /// The values of the operands of `inst`.
    #[inline]
    pub fn args<'a>(
        &'a self,
        func: &'a Function,
        inst: Inst,
    ) -> impl ExactSizeIterator<Item = Value> + 'a {
        let (by_operand, by_var): (&[Cell<Value>], &[Value]) = match &self.links {
            UseDefLinks::Ssa(values) => (&[], values),
            UseDefLinks::NonSsa { operands, starts } => {
                (&operands[starts[inst.index()] as usize..], &[])
            }
        };
        func[inst].args.iter().enumerate().map(move |(index, &arg)| {
            match (by_operand.get(index), arg) {
                (Some(value), _) => value.get(),
                (None, Operand::Var(var)) => by_var[var.index()],
                (None, Operand::Const(id)) => Value::Const(id),
            }
        })
    }

    /// The value of `operand`, which in SSA form does not depend on the use.
    #[inline]
    pub fn value(&self, operand: Operand) -> Value {
        match (operand, &self.links) {
            (Operand::Const(id), _) => Value::Const(id),
            (Operand::Var(var), UseDefLinks::Ssa(values)) => values[var.index()],
            (Operand::Var(_), UseDefLinks::NonSsa { .. }) => {
                unreachable!("in non-SSA form, a value depends on the use")
            }
        }
    }

    /// In SSA form, returns the operands of the definition of `operand`, if it is the binary
    /// operation `op`.
    #[inline]
    pub fn match_binary(
        &self,
        func: &Function,
        op: Op,
        operand: Operand,
    ) -> Option<(Operand, Operand)> {
        let Value::Inst(inst) = self.value(operand) else { return None };
        (func[inst].op == op).then(|| (func[inst].args[0], func[inst].args[1]))
    }

    /// In SSA form, returns `(x, c)` if `operand` is defined as `x + c`, and `(x, -c)` if it is
    /// defined as `x - c`, for a constant `c`.
    pub fn match_constant_offset(
        &self,
        func: &Function,
        operand: Operand,
    ) -> Option<(Operand, i64)> {
        [(Op::Add, 1), (Op::Sub, -1)].into_iter().find_map(|(op, sign)| {
            let (base, step) = self.match_binary(func, op, operand)?;
            Some((base, func.constant_value(step)?.as_i64()?.checked_mul(sign)?))
        })
    }

    /// Phi translation, in SSA form: returns the argument that `from` passes if `operand` is a
    /// parameter of `to`, and otherwise `operand`.
    #[inline]
    pub fn phi_translate(
        &self,
        func: &Function,
        operand: Operand,
        from: Block,
        to: Block,
    ) -> Operand {
        match self.value(operand) {
            Value::Phi(phi) if self.phis[phi].block == to => {
                self.operand(func, self.incoming_value(func, phi, from))
            }
            _ => operand,
        }
    }

    /// The operand that denotes `value`, wherever it is
    /// [available](crate::CurrentDefinitions::is_available).
    #[inline]
    pub fn operand(&self, func: &Function, value: Value) -> Operand {
        match value {
            Value::Const(id) => Operand::Const(id),
            Value::Entry(var) => var.into(),
            Value::Inst(inst) => func[inst].dest.expect("a definition has a destination").into(),
            Value::Phi(phi) => self.phis[phi].var.into(),
        }
    }

    /// The block that defines `value`. Constants and arguments belong to the entry.
    #[inline]
    pub fn defining_block(&self, func: &Function, value: Value) -> Block {
        match value {
            Value::Const(_) | Value::Entry(_) => func.entry(),
            Value::Inst(inst) => self.defining_blocks[inst.index()],
            Value::Phi(phi) => self.phis[phi].block,
        }
    }

    /// The phis of `block`. In SSA form, those are its parameters in order.
    #[inline]
    pub fn phis(&self, block: Block) -> impl ExactSizeIterator<Item = Phi> + Clone + use<> {
        let (first, end) = self.phi_ranges[block];
        (first..end).map(Phi::from_u32)
    }

    /// The phi that is parameter `index` of `block`.
    #[inline]
    pub fn param_phi(&self, block: Block, index: usize) -> Phi {
        Phi::from_u32(self.phi_ranges[block].0 + index as u32)
    }

    /// The index of `phi` among the phis of its block.
    #[inline]
    pub fn param_index(&self, phi: Phi) -> usize {
        (phi.as_u32() - self.phi_ranges[self.phis[phi].block].0) as usize
    }

    /// The variable that `phi` defines.
    #[inline]
    pub fn phi_var(&self, phi: Phi) -> Var {
        self.phis[phi].var
    }

    /// The incoming value of `phi` from the predecessor `from`.
    #[inline(always)]
    pub fn incoming_value(&self, func: &Function, phi: Phi, from: Block) -> Value {
        let PhiData { block, incoming, .. } = self.phis[phi];
        match incoming {
            Incoming::Param(index) => self.value(func[func.terminator(from)].args[index as usize]),
            Incoming::Stored(first) => {
                // If both edges of a branch lead here, they carry the same value.
                let [first_edge, second_edge] = self.predecessor_indices[from];
                let is_first_edge = second_edge == UNSET
                    || (first_edge != UNSET && func.successors(from)[0] == block);
                let predecessor_index = if is_first_edge { first_edge } else { second_edge };
                self.incoming_values[(first + predecessor_index) as usize]
            }
            Incoming::Untracked(first, _) => self.incoming_values[first as usize],
        }
    }

    /// The incoming values of `phi`, in the order of [`Cfg::predecessors`] unless its variable is
    /// [untracked](Chains::is_tracked).
    #[inline]
    pub fn incoming_values<'a>(
        &'a self,
        func: &'a Function,
        cfg: &'a Cfg,
        phi: Phi,
    ) -> impl Iterator<Item = Value> + 'a {
        let PhiData { block, incoming, .. } = self.phis[phi];
        let predecessors = cfg.predecessors(block);
        let count = match incoming {
            Incoming::Untracked(first, end) => (end - first) as usize,
            _ => predecessors.len(),
        };
        (0..count).map(
            #[inline(always)]
            move |index| match incoming {
                Incoming::Stored(first) | Incoming::Untracked(first, _) => {
                    self.incoming_values[first as usize + index]
                }
                Incoming::Param(param_index) => self
                    .value(func[func.terminator(predecessors[index])].args[param_index as usize]),
            },
        )
    }

    /// Allocates a table in `scratch`, with `initial` for every value.
    pub fn new_value_map<'a, T: Clone>(&self, scratch: &'a Bump, initial: T) -> ValueMap<'a, T> {
        ValueMap::new(scratch, self.defining_blocks.len(), self.phis.len(), initial)
    }

    /// In SSA form, returns the number of uses of `value`, or 0 for a constant. The use lists must be
    /// [up to date](Function::update_use_lists).
    #[inline]
    pub fn count_uses(&self, func: &Function, value: Value) -> usize {
        self.operand(func, value).var().map_or(0, |var| func.count_uses(var))
    }

    /// Sets operand `index` of `inst` to `value`, which must be available there and equal to the
    /// old operand. Returns whether the operand changed.
    #[inline]
    pub fn set_arg(&self, func: &mut Function, inst: Inst, index: usize, value: Value) -> bool {
        if let UseDefLinks::NonSsa { operands, starts } = &self.links {
            operands[starts[inst.index()] as usize + index].set(value);
        }
        func.replace_arg(inst, index, self.operand(func, value))
    }

    /// Replaces `inst` by `op` applied to `args`, which must be available there. The operand count
    /// must not grow, except from one to two.
    pub fn rewrite_inst(&self, func: &mut Function, inst: Inst, op: Op, args: &[Value]) {
        let old_count = func[inst].args.len();
        assert!(
            args.len() <= old_count || (old_count, args.len()) == (1, 2),
            "the operand count cannot grow"
        );
        let operands: Args = args.iter().map(|&value| self.operand(func, value)).collect();
        func.replace_inst(inst, op, &operands);
        for (index, &value) in args.iter().enumerate() {
            self.set_arg(func, inst, index, value);
        }
    }
}
