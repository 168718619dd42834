//! Arena compaction: removes deleted entities, so that side tables stay proportional to live code.

use std::mem;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};

use crate::{Block, BlockData, Function, InstData, Operand, Var};

impl Function {
    /// Renumbers variables, instructions and blocks densely, in layout order. Names are preserved,
    /// and all earlier ids become invalid.
    pub fn compact(&mut self) {
        let mut block_map = vec![PackedOption::<Block>::default(); self.blocks.len()];
        for (index, block) in self.layout.iter().enumerate() {
            block_map[block.index()] = Block::new(index).into();
        }

        let mut vars = Vec::with_capacity(self.vars.len());
        let mut var_map = vec![PackedOption::<Var>::default(); self.vars.len()];
        let mut renumber = |var: &mut Var| {
            if var_map[var.index()].is_none() {
                var_map[var.index()] = Var::new(vars.len()).into();
                vars.push(self.vars[*var]);
            }
            *var = var_map[var.index()].unwrap();
        };
        for param in &mut self.params {
            renumber(param);
        }

        let inst_count = self.layout.iter().map(|&block| self.blocks[block].insts.len()).sum();
        let mut live_insts = PrimaryMap::with_capacity(inst_count);
        let mut live_blocks = PrimaryMap::with_capacity(self.layout.len());
        for block in &mut self.layout {
            let BlockData { name, params, insts } = &mut self.blocks[*block];
            for param in params.iter_mut() {
                renumber(param);
            }
            for inst in insts.iter_mut() {
                let old = &mut self.insts[*inst];
                let mut data = InstData { args: mem::take(&mut old.args), ..*old };
                for arg in &mut data.args {
                    if let Operand::Var(var) = arg {
                        renumber(var);
                    }
                }
                if let Some(dest) = &mut data.dest {
                    renumber(dest);
                }
                for target in data.op.targets_mut() {
                    *target = block_map[target.index()].expect("a target is in the layout");
                }
                *inst = live_insts.push(data);
            }
            let (params, insts) = (mem::take(params), mem::take(insts));
            *block = live_blocks.push(BlockData { name: *name, params, insts });
        }
        vars.shrink_to_fit();
        (self.vars, self.insts, self.blocks) = (vars.into(), live_insts, live_blocks);
        self.reserved_var_count = 0;
        self.discard_use_lists();
    }
}
