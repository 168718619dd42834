//! The input of an IR transformation: the best test case and its trace.

use imp_ir::{Function, InstData};

use super::candidate::IrCandidate;
use crate::reduce::trace::{InstRef, TraceSummary};

pub(super) struct IrContext {
    /// The best test case, without any edits.
    pub base: IrCandidate,
    pub trace: TraceSummary,
}

impl IrContext {
    /// Iterates over every instruction of the module, with the function that contains it.
    pub fn iter_insts(&self) -> impl Iterator<Item = (InstRef, &Function, &InstData)> {
        self.base.module.funcs.iter().flat_map(|(func_id, func)| {
            func.insts().map(move |inst| (InstRef::new(func_id, inst), func, &func[inst]))
        })
    }
}
