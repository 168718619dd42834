//! The host environment of `imp-opt run`.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use imp_opt::interp::Host;
use imp_opt::ir::IBig;
use imp_opt::prover::sampling::generate_nondet_value;
use imp_opt::{Sequence, SequenceCursor};

use crate::args::ExecutionArgs;
use crate::console::check_write;
use crate::error::CliError;
use crate::integer_reader::IntegerReader;

const OUTPUT_BUFFER_SIZE: usize = 1 << 16;

/// Connects a running program to the standard streams and a seeded random number generator.
pub struct StdioHost {
    stdout: BufWriter<StdoutLock<'static>>,
    /// Whether every write is flushed, for a terminal or to interleave output with a trace.
    is_unbuffered: bool,
    write_error: Option<io::Error>,
    reader: IntegerReader,
    /// The values of `--read`, which replace `reader`.
    read_values: Option<SequenceCursor>,
    /// The values of `--nondet`, which replace `rng`.
    nondet_values: Option<SequenceCursor>,
    rng: fastrand::Rng,
}

impl StdioHost {
    pub fn new(args: &ExecutionArgs, is_tracing: bool) -> Result<StdioHost, CliError> {
        Ok(StdioHost {
            stdout: BufWriter::with_capacity(OUTPUT_BUFFER_SIZE, io::stdout().lock()),
            is_unbuffered: is_tracing || io::stdout().is_terminal(),
            write_error: None,
            reader: IntegerReader::open(args.input.as_deref())?,
            read_values: args.read.clone().map(Sequence::into_iter),
            nondet_values: args.nondet.clone().map(Sequence::into_iter),
            rng: fastrand::Rng::with_seed(args.seed),
        })
    }

    /// Returns the reason why `read` failed before the end of its input, if it did.
    pub fn take_read_error(&mut self) -> Option<String> {
        self.reader.error.take()
    }

    pub fn has_write_error(&self) -> bool {
        self.write_error.is_some()
    }

    /// Flushes standard output. Fails if this or an earlier write failed, except on a broken pipe.
    pub fn finish(mut self) -> Result<(), CliError> {
        let result = match self.write_error {
            Some(error) => Err(error),
            None => self.stdout.flush(),
        };
        check_write("standard output", result)
    }
}

impl Host for StdioHost {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut result = self.stdout.write_all(bytes);
        if self.is_unbuffered && result.is_ok() {
            result = self.stdout.flush();
        }
        if let Err(error) = result {
            let kind = error.kind();
            self.write_error = Some(error);
            return Err(kind.into());
        }
        Ok(())
    }

    fn read(&mut self) -> Option<IBig> {
        if let Some(values) = &mut self.read_values {
            return values.next();
        }
        // Show any prompt before blocking. A write error recurs at a later write.
        let _ = self.stdout.flush();
        self.reader.next()
    }

    fn nondet(&mut self) -> IBig {
        match &mut self.nondet_values {
            Some(values) => values.next().unwrap_or_default(),
            None => generate_nondet_value(&mut self.rng),
        }
    }
}
