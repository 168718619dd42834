//! Per-function facts for interprocedural passes. They are cached until the function changes, so an
//! iteration rescans only changed functions.

use std::cell::OnceCell;

use cranelift_entity::EntitySet;
use imp_ir::{Block, Effects, FuncId, Function, Inst, Op, Operand, Var};

/// The lazily computed summary of one function.
#[derive(Default)]
pub struct FunctionSummary {
    size: OnceCell<usize>,
    calls: OnceCell<Vec<(Block, Inst)>>,
    used_vars: OnceCell<EntitySet<Var>>,
    /// The side effects of its instructions other than calls.
    pub effects: OnceCell<Effects>,
    /// Whether its loops and its direct recursion are proved to terminate.
    pub terminates: OnceCell<bool>,
}

impl FunctionSummary {
    /// The number of instructions, excluding jumps, most of which become fallthroughs.
    pub fn size(&self, func: &Function) -> usize {
        let count_jumps = |block| usize::from(func.successors(block).len() == 1);
        *self.size.get_or_init(|| {
            func.layout.iter().map(|&block| func[block].insts.len() - count_jumps(block)).sum()
        })
    }

    /// The calls, tail calls and closure creations, in layout order.
    pub fn calls(&self, func: &Function) -> &[(Block, Inst)] {
        self.calls.get_or_init(|| {
            let with_block =
                |&block: &Block| func[block].insts.iter().map(move |&inst| (block, inst));
            let insts = func.layout.iter().flat_map(with_block);
            let is_call = |op: Op| op.callee().is_some() || op.without_tail().is_some();
            insts.filter(|&(_, inst)| is_call(func[inst].op)).collect()
        })
    }

    /// The variables that `func`, whose id is `id`, uses. Uses that only feed its own recursion are
    /// ignored: a parameter passed unchanged at its own index, and a recursive call's result that
    /// is returned.
    pub fn used_vars(&self, func: &Function, id: FuncId) -> &EntitySet<Var> {
        self.used_vars.get_or_init(|| {
            let mut used = EntitySet::with_capacity(func.var_count());
            let mut latest_result = None;
            for data in func.insts().map(|inst| &func[inst]) {
                match data.op {
                    Op::Call(callee) | Op::TailCall(callee) if callee == id => {
                        let pairs = data.args.iter().zip(&func.params);
                        let changed_args =
                            pairs.filter(|&(&arg, &param)| arg != Operand::Var(param));
                        used.extend(changed_args.filter_map(|(arg, _)| arg.var()));
                        latest_result = data.dest;
                    }
                    Op::Return => {
                        used.extend(data.uses().filter(|&var| Some(var) != latest_result))
                    }
                    _ => used.extend(data.uses()),
                }
            }
            used
        })
    }
}
