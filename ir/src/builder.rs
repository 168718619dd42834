//! Builds a function in layout order, for front ends.

use crate::{Block, Const, Function, Inst, InstData, Name, Op, Operand, Span, Type, Var};

/// A function under construction, with an insertion point at the end of the current block.
#[derive(Debug)]
pub struct Builder {
    /// The function under construction.
    pub func: Function,
    /// The span of the instructions emitted next.
    pub span: Span,
    current_block: Block,
}

impl Builder {
    /// Starts `func` with an entry block called `entry`.
    pub fn new(mut func: Function, entry: Name) -> Builder {
        let current_block = func.create_named_block(entry);
        func.layout.push(current_block);
        Builder { span: func.span, func, current_block }
    }

    /// Adds a parameter.
    pub fn add_param(&mut self, name: Name, ty: Type) -> Var {
        let var = self.func.add_named_var(name, ty);
        self.func.params.push(var);
        var
    }

    /// Interns `value` and returns it as an operand.
    pub fn constant(&mut self, value: Const) -> Operand {
        self.func.constant(value)
    }

    /// The block that instructions are appended to.
    pub fn current_block(&self) -> Block {
        self.current_block
    }

    /// Whether the current block has its terminator.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        let last = self.func[self.current_block].insts.last();
        last.is_some_and(|&inst| self.func[inst].op.is_terminator())
    }

    /// Appends `block` to the layout and makes it current. If the previous block has no terminator,
    /// it gets a jump to `block`.
    pub fn start_block(&mut self, block: Block) {
        if !self.is_terminated() {
            self.emit_effect(Op::Jump(block), &[]);
        }
        self.func.layout.push(block);
        self.current_block = block;
    }

    /// Emits an instruction. After a terminator, it starts a new, unreachable block.
    pub fn emit(&mut self, op: Op, dest: Option<Var>, args: &[Operand]) -> Inst {
        if self.is_terminated() {
            let unreachable = self.func.create_fresh_block(self.func[self.current_block].name);
            self.start_block(unreachable);
        }
        self.func.append_inst(self.current_block, InstData::new(op, dest, args, self.span))
    }

    /// Emits an instruction with no result, which may be a terminator.
    pub fn emit_effect(&mut self, op: Op, args: &[Operand]) -> Inst {
        self.emit(op, None, args)
    }

    /// Emits an instruction that assigns a new temporary of type `ty`, and returns the temporary.
    pub fn emit_value(&mut self, op: Op, ty: Type, args: &[Operand]) -> Operand {
        let dest = self.func.add_temporary(ty);
        self.emit(op, Some(dest), args);
        dest.into()
    }

    /// Returns the function, whose last block must have a terminator.
    pub fn finish(self) -> Function {
        assert!(self.is_terminated(), "the last block of a function ends in a terminator");
        self.func
    }
}
