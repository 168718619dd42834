//! A function: the arena of its variables, constants, instructions and basic blocks.
//!
//! The tables only grow. An entity is live if [`Function::layout`] reaches it, so deletion removes
//! an id from a list, and [`Function::compact`] reclaims the dead entries.

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::name::NameSupply;
use crate::use_lists::UseLists;
use crate::{
    Block, BlockData, Const, ConstId, Edits, Effects, Inst, InstData, Name, Op, Operand, Span,
    Type, Var, arith,
};

/// A variable's name, which is unique in its function, and its type.
#[derive(Clone, Copy, Debug)]
pub struct VarData {
    /// The name.
    pub name: Name,
    /// The type.
    pub ty: Type,
}

/// Whether a function is in SSA form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// A variable may be assigned many times, and blocks have no parameters.
    #[default]
    NonSsa,
    /// Each variable has one definition, which dominates its uses.
    Ssa,
}

/// A function. Index it with a [`Var`], [`Inst`], [`Block`] or [`ConstId`].
#[derive(Clone, Debug)]
pub struct Function {
    /// The name. Execution starts at `main`.
    pub name: Name,
    /// The source location of the declaration.
    pub span: Span,
    /// The parameters. All other variables start uninitialised.
    pub params: Vec<Var>,
    /// The return type, or `None` if the function returns no value.
    pub return_type: Option<Type>,
    /// Whether the function is in SSA form.
    pub form: Form,
    /// The blocks in textual order. The first is the entry, which has no predecessors.
    pub layout: Vec<Block>,
    pub(crate) vars: PrimaryMap<Var, VarData>,
    pub(crate) insts: PrimaryMap<Inst, InstData>,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    consts: IndexSet<Const, FxBuildHasher>,
    pub(crate) var_names: NameSupply,
    /// From this variable on, a name without a number may be missing from `var_names`. Only
    /// [`Function::add_fresh_var`] needs those, and most functions never call it.
    pub(crate) reserved_var_count: usize,
    block_names: NameSupply,
    pub(crate) edits: Edits,
    pub(crate) use_lists: UseLists,
}

impl Function {
    /// Creates a function with no blocks.
    pub fn new(name: Name, span: Span) -> Function {
        Function {
            name,
            span,
            params: Vec::new(),
            return_type: None,
            form: Form::NonSsa,
            layout: Vec::new(),
            vars: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            consts: IndexSet::default(),
            var_names: NameSupply::default(),
            reserved_var_count: 0,
            block_names: NameSupply::default(),
            edits: Edits::empty(),
            use_lists: UseLists::default(),
        }
    }

    /// Allocates room for the given numbers of additional variables, instructions and blocks.
    pub fn reserve_capacity(&mut self, var_count: usize, inst_count: usize, block_count: usize) {
        self.vars.reserve_exact(var_count);
        self.insts.reserve_exact(inst_count);
        self.blocks.reserve_exact(block_count);
        self.block_names.reserve_capacity(block_count);
        self.layout.reserve_exact(block_count);
    }

    /// Adds a variable called exactly `name`, which must be unused.
    pub fn add_named_var(&mut self, name: Name, ty: Type) -> Var {
        if name.number != 0 {
            self.var_names.reserve(name);
        }
        self.vars.push(VarData { name, ty })
    }

    /// Adds a variable with a fresh name derived from `base_name`.
    pub fn add_fresh_var(&mut self, base_name: Name, ty: Type) -> Var {
        for data in &self.vars.as_values_slice()[self.reserved_var_count..] {
            if data.name.number == 0 {
                self.var_names.reserve(data.name);
            }
        }
        self.reserved_var_count = self.vars.len();
        let name = self.var_names.generate_name(base_name);
        self.vars.push(VarData { name, ty })
    }

    /// Adds a variable with the type of `var`, and a fresh name with the same stem.
    pub fn clone_var(&mut self, var: Var) -> Var {
        let name = self.var_names.generate_numbered_name(self[var].name);
        self.vars.push(VarData { name, ty: self[var].ty })
    }

    /// Adds a temporary.
    pub fn add_temporary(&mut self, ty: Type) -> Var {
        let name = self.var_names.generate_numbered_name(Name::TEMPORARY);
        self.vars.push(VarData { name, ty })
    }

    /// Creates an empty block called exactly `name`, which must be unused. The caller adds it to
    /// the layout.
    pub fn create_named_block(&mut self, name: Name) -> Block {
        self.block_names.reserve(name);
        self.blocks.push(BlockData { name, params: SmallVec::new(), insts: SmallVec::new() })
    }

    /// Creates an empty block with a fresh name derived from `base_name`. The caller adds it to the
    /// layout.
    pub fn create_fresh_block(&mut self, base_name: Name) -> Block {
        let name = self.block_names.generate_name(base_name);
        self.blocks.push(BlockData { name, params: SmallVec::new(), insts: SmallVec::new() })
    }

    /// Whether the terminator of `layout[block_index]` can be a fallthrough.
    pub fn can_fall_through(&self, block_index: usize) -> bool {
        let InstData { op, args, .. } = &self[self.terminator(self.layout[block_index])];
        match self.layout.get(block_index + 1) {
            Some(&next) => *op == Op::Jump(next) && args.is_empty(),
            None => matches!(op, Op::Return | Op::Unreachable) && args.is_empty(),
        }
    }

    /// Returns the id of `value` in the constant pool, adding it if necessary.
    pub fn intern_constant(&mut self, value: Const) -> ConstId {
        ConstId::new(self.consts.insert_full(value).0)
    }

    /// Interns `value` and returns it as an operand.
    pub fn constant(&mut self, value: Const) -> Operand {
        Operand::Const(self.intern_constant(value))
    }

    /// The value of `operand`, if it is a constant.
    #[inline]
    pub fn constant_value(&self, operand: Operand) -> Option<&Const> {
        match operand {
            Operand::Var(_) => None,
            Operand::Const(id) => Some(&self[id]),
        }
    }

    /// The type of `operand`.
    #[inline]
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Var(var) => self[var].ty,
            Operand::Const(id) => self[id].ty(),
        }
    }

    /// Returns the side effects of `inst`, refined by its constant operands: `x / 2` cannot trap.
    #[inline]
    pub fn effects(&self, inst: Inst) -> Effects {
        let InstData { op, args, .. } = &self[inst];
        let last_constant = || self.constant_value(args[args.len() - 1]);
        let last_integer = || last_constant().and_then(Const::as_i64);
        let cannot_trap = match op {
            Op::Div | Op::Rem => last_constant().is_some_and(|divisor| divisor.as_i64() != Some(0)),
            Op::Assert | Op::Assume => last_constant() == Some(&Const::Bool(true)),
            Op::NewArray => last_integer().is_some_and(|size| size >= 0),
            Op::IntToChar => last_integer().is_some_and(|code| arith::int_to_char(code).is_ok()),
            _ => false,
        };
        if cannot_trap { op.effects() - Effects::MAY_TRAP } else { op.effects() }
    }

    /// Whether `data` constructs or inspects a tagged value, as opposed to only copying it.
    #[inline]
    pub fn is_tagged_operation(&self, data: &InstData) -> bool {
        use Op::*;
        match data.op {
            Tag | TagArray(_) | Untag(_) | Is(_) | Record(_) | Field(_) | With(_) | Closure(_)
            | Apply | TailApply => true,
            Eq | Ne => self.type_of(data.args[0]) == Type::Any,
            _ => false,
        }
    }

    /// The entry block.
    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        *self[block].insts.last().expect("a block ends in a terminator")
    }

    /// The instructions of `block` before its terminator.
    #[inline]
    pub fn body(&self, block: Block) -> &[Inst] {
        self[block].insts.split_last().expect("a block ends in a terminator").1
    }

    /// The successors of `block` in the control-flow graph.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self[self.terminator(block)].op.targets()
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.layout.iter().flat_map(|&block| self[block].insts.iter().copied())
    }

    /// Every variable in the arena, used or not.
    #[inline]
    pub fn vars(&self) -> impl ExactSizeIterator<Item = Var> + use<> {
        // Unlike `keys`, a range has a trusted length, so collecting it is vectorised.
        (0..self.vars.len() as u32).map(Var::from_bits)
    }

    /// The number of instructions, excluding implicit terminators.
    pub fn size(&self) -> usize {
        let count_insts = |&block: &Block| {
            let insts = &self[block].insts;
            insts.len() - usize::from(insts.last().is_some_and(|&last| self[last].implicit))
        };
        self.layout.iter().map(count_insts).sum()
    }

    /// The length of a side table indexed by [`Var`].
    pub fn var_count(&self) -> usize {
        self.vars.len()
    }

    /// The length of a side table indexed by [`Inst`], which includes deleted instructions.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// The length of a side table indexed by [`Block`].
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The length of a side table indexed by [`ConstId`].
    pub fn const_count(&self) -> usize {
        self.consts.len()
    }

    /// Allocates a side table with `default` for every variable.
    pub fn new_var_map<T: Clone>(&self, default: T) -> SecondaryMap<Var, T> {
        new_side_table(self.var_count(), default)
    }

    /// Allocates a side table with `default` for every block.
    pub fn new_block_map<T: Clone>(&self, default: T) -> SecondaryMap<Block, T> {
        new_side_table(self.block_count(), default)
    }
}

fn new_side_table<K: EntityRef, T: Clone>(length: usize, default: T) -> SecondaryMap<K, T> {
    let mut table = SecondaryMap::with_default(default);
    table.resize(length);
    table
}

/// Implements `func[id]` as `func.table[id]`.
macro_rules! index_by {
    ($id:ty, $data:ty, $table:ident) => {
        impl Index<$id> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, id: $id) -> &$data {
                &self.$table[id]
            }
        }
    };
}
index_by!(Var, VarData, vars);
index_by!(Inst, InstData, insts);
index_by!(Block, BlockData, blocks);

impl Index<ConstId> for Function {
    type Output = Const;

    #[inline]
    fn index(&self, id: ConstId) -> &Const {
        &self.consts[id.index()]
    }
}
