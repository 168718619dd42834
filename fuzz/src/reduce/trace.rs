//! A summary of the failing run's execution trace, which predicts the edits that preserve the
//! finding.

use std::cell::Cell;
use std::io;

use imp_interp::reference::{self, TraceEvent};
use imp_interp::{BufferedIo, Host, Limits, parse_value};
use imp_ir::{Block, Const, FuncId, IBig, Inst, Module, Op, Var};
use rustc_hash::FxHashMap;

use super::TestCase;

/// Maximum number of steps that are traced of a terminating run.
pub(super) const MAX_TRACED_STEPS: u64 = 100_000;

/// Identifies an instruction within a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InstRef {
    pub func: FuncId,
    pub inst: Inst,
}

impl InstRef {
    pub fn new(func: FuncId, inst: Inst) -> InstRef {
        InstRef { func, inst }
    }
}

/// The values and branch targets of one run. For an instruction that executes repeatedly, it keeps
/// the last values before the first output mismatch or, if there are none, the first after it.
#[derive(Default)]
pub(super) struct TraceSummary {
    /// The instruction that printed the first byte on which the original and the optimised program
    /// differ.
    pub first_mismatch: Option<InstRef>,
    /// The calls that were active at `first_mismatch`, the outermost first.
    pub mismatch_calls: Vec<InstRef>,
    /// The result of each instruction, if it is representable as a constant.
    pub results: FxHashMap<InstRef, Const>,
    /// The operand values of each executed instruction.
    pub operands: FxHashMap<InstRef, Vec<Option<Const>>>,
    /// The target that each conditional branch took last. Within a call that returned, these edges
    /// form no cycle.
    pub last_targets: FxHashMap<InstRef, Block>,
    /// The call stack during recording: the known variable values of each frame.
    frames: Vec<FxHashMap<Var, Const>>,
}

impl TraceSummary {
    /// Traces `test_case` on the reference interpreter. The optimised program prints the same
    /// first `common_prefix_len` bytes.
    pub fn record(test_case: &TestCase, limits: &Limits, common_prefix_len: Option<usize>) -> Self {
        let TestCase { module, input, .. } = test_case;
        let main = &module.funcs[module.main().expect("a test case has a `main` function")];
        let main_frame = main.params.iter().copied().zip(input.args.iter().cloned()).collect();
        let mut summary = TraceSummary { frames: vec![main_frame], ..TraceSummary::default() };
        let bytes_written = Cell::new(0);
        let mut io =
            ByteCountingIo { input: input.to_buffered_io(), bytes_written: &bytes_written };
        reference::trace(module, &input.args, &mut io, limits, &mut |event| {
            summary.record_event(module, &event);
            if summary.first_mismatch.is_some() {
                return;
            }
            let inst_ref = InstRef::new(event.func, event.inst);
            summary.mismatch_calls.truncate(event.depth - 1);
            if common_prefix_len.is_some_and(|length| bytes_written.get() > length) {
                summary.first_mismatch = Some(inst_ref);
            } else {
                summary.mismatch_calls.push(inst_ref);
            }
        });
        if summary.first_mismatch.is_none() {
            summary.mismatch_calls.clear();
        }
        summary
    }

    fn record_event(&mut self, module: &Module, event: &TraceEvent) {
        let inst_ref = InstRef::new(event.func, event.inst);
        let func = &module.funcs[event.func];
        let data = &func[event.inst];
        // The frame of an indirect call or a tail call starts empty: its arguments are not tracked.
        self.frames.resize_with(event.depth, FxHashMap::default);
        let frame = self.frames.last_mut().expect("the frame of `main` is on the stack");
        let evaluate_operand =
            |&arg| func.constant_value(arg).or_else(|| frame.get(&arg.var()?)).cloned();
        let operands: Vec<Option<Const>> = data.args.iter().map(evaluate_operand).collect();
        for (var, value_text) in &event.assigned {
            let Ok(value) = parse_value(value_text, func[*var].ty) else { continue };
            if self.first_mismatch.is_none() || !self.results.contains_key(&inst_ref) {
                self.results.insert(inst_ref, value.clone());
            }
            frame.insert(*var, value);
        }
        match data.op {
            Op::Branch([if_true, if_false]) => {
                let is_taken = operands[0] == Some(Const::Bool(true));
                self.last_targets.insert(inst_ref, if is_taken { if_true } else { if_false });
            }
            Op::Call(callee) if event.assigned.is_empty() => {
                let args = module.funcs[callee].params.iter().zip(&operands);
                let known_args = args.filter_map(|(&param, value)| Some((param, value.clone()?)));
                self.frames.push(known_args.collect());
            }
            Op::TailCall(_) | Op::TailApply => frame.clear(),
            _ => {}
        }
        if self.first_mismatch.is_none() || !self.operands.contains_key(&inst_ref) {
            self.operands.insert(inst_ref, operands);
        }
    }

    pub fn was_executed(&self, inst_ref: InstRef) -> bool {
        self.operands.contains_key(&inst_ref)
    }
}

/// Discards the program's output, and exposes its length while the program runs.
struct ByteCountingIo<'a> {
    input: BufferedIo,
    bytes_written: &'a Cell<usize>,
}

impl Host for ByteCountingIo<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes_written.set(self.bytes_written.get() + bytes.len());
        Ok(())
    }

    fn read(&mut self) -> Option<IBig> {
        self.input.read()
    }

    fn nondet(&mut self) -> IBig {
        self.input.nondet()
    }
}
