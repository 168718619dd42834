//! Test inputs, and the interpreter I/O that supplies them.

use std::cell::RefCell;
use std::io;

use imp_interp::{Host, Input, Sequence, SequenceCursor};
use imp_ir::{Const, Function, IBig, Module, Op, Type, Var};

/// All the input of one execution. Unlike an [`Input`], its sequences are run-length encoded, and
/// so may be very long or infinite.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TestInput {
    /// The arguments of `main`.
    pub args: Vec<Const>,
    /// The results of `read`.
    pub reads: Sequence,
    /// The results of `nondet`, which returns 0 after the last.
    pub nondets: Sequence,
}

impl From<Input> for TestInput {
    fn from(Input { args, reads, nondets }: Input) -> TestInput {
        TestInput { args, reads: Sequence::from_iter(reads), nondets: Sequence::from_iter(nondets) }
    }
}

impl TestInput {
    /// Returns the input in which every number is zero. Returns `None` if `module` has no `main`,
    /// or if `main` has a parameter that cannot be passed on a command line.
    pub(crate) fn default_for(module: &Module) -> Option<TestInput> {
        let main = &module.funcs[module.main()?];
        let default_arg = |&param: &Var| match main[param].ty {
            Type::Char => Some(Const::Char('a')),
            ty => is_scalar(ty).then(|| Const::zero(ty)),
        };
        let args = main.params.iter().map(default_arg).collect::<Option<_>>()?;
        Some(TestInput { args, ..TestInput::default() })
    }

    /// Returns the unquoted command-line arguments that pass this input to `imp-opt run`.
    pub fn to_run_args(&self, module: &Module) -> Vec<String> {
        let mut run_args = self.format_main_args(module);
        for (option, sequence) in [("--read", &self.reads), ("--nondet", &self.nondets)] {
            if !sequence.is_empty() {
                run_args.push(format!("{option}={sequence}"));
            }
        }
        run_args
    }

    /// Formats the arguments of `main`, such as `["x=1", "y=2"]`.
    pub fn format_main_args(&self, module: &Module) -> Vec<String> {
        Input { args: self.args.clone(), ..Input::default() }.format_arguments(module)
    }
}

/// Returns whether `main` has parameters, or any function contains a `read` or a `nondet`.
pub(super) fn has_input(module: &Module) -> bool {
    let reads_stream =
        |func: &Function| func.insts().any(|inst| matches!(func[inst].op, Op::Read | Op::Nondet));
    module.main().is_some_and(|main| !module.funcs[main].params.is_empty())
        || module.funcs.values().any(reads_stream)
}

/// Returns whether a value of type `ty` contains no reference.
pub(crate) fn is_scalar(ty: Type) -> bool {
    matches!(ty, Type::Int | Type::I64 | Type::F64 | Type::Bool | Type::Char)
}

/// Supplies the `read` and `nondet` values of a [`TestInput`], each followed by zeros, and discards
/// output.
pub(crate) struct InputStreams {
    reads: RefCell<SequenceCursor>,
    nondets: RefCell<SequenceCursor>,
}

impl InputStreams {
    pub fn new(input: &TestInput) -> InputStreams {
        InputStreams {
            reads: RefCell::new(input.reads.clone().into_iter()),
            nondets: RefCell::new(input.nondets.clone().into_iter()),
        }
    }

    /// Returns a lower bound on how many consecutive copies of `reads` and `nondets` come next.
    pub(super) fn count_repeats(&self, reads: &[IBig], nondets: &[IBig]) -> u64 {
        self.reads
            .borrow()
            .count_repetitions(reads)
            .min(self.nondets.borrow().count_repetitions(nondets))
    }

    /// Skips `count` of the copies that [`InputStreams::count_repeats`] found.
    pub(super) fn skip_repeats(&self, reads: &[IBig], nondets: &[IBig], count: u64) {
        self.reads.borrow_mut().skip_values(count * reads.len() as u64);
        self.nondets.borrow_mut().skip_values(count * nondets.len() as u64);
    }

    /// Returns how many `read` values and how many `nondet` values have been consumed.
    pub(super) fn count_consumed_values(&self) -> [u64; 2] {
        [&self.reads, &self.nondets].map(|cursor| cursor.borrow().consumed_count())
    }

    /// Returns `input` with each sequence truncated or zero-padded to the values consumed so far.
    pub(super) fn get_consumed_input(&self, input: &TestInput) -> TestInput {
        TestInput {
            args: input.args.clone(),
            reads: input.reads.resized(self.reads.borrow().consumed_count()),
            nondets: input.nondets.resized(self.nondets.borrow().consumed_count()),
        }
    }
}

impl Host for &InputStreams {
    fn write(&mut self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn read(&mut self) -> Option<IBig> {
        Some(self.reads.borrow_mut().next().unwrap_or_default())
    }

    fn nondet(&mut self) -> IBig {
        self.nondets.borrow_mut().next().unwrap_or_default()
    }

    fn nondet_phase(&self) -> Option<usize> {
        self.nondets.borrow().phase()
    }
}
