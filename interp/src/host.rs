//! The I/O interface between a running program and its host.

use std::io;

use imp_ir::IBig;

/// The I/O environment of a run.
pub trait Host {
    /// Writes program output. The implementation is responsible for buffering. An error terminates
    /// the run with [`Limit::Output`](crate::Limit::Output).
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Returns the result of `read()`. `None` makes the instruction trap.
    fn read(&mut self) -> Option<IBig>;

    /// Returns the result of `nondet()`.
    fn nondet(&mut self) -> IBig;

    /// If the remaining results of `nondet()` are periodic, returns the current offset in the
    /// period. Equal offsets imply equal future results, so non-termination can be proved for a
    /// run that calls `nondet()`.
    fn nondet_phase(&self) -> Option<usize> {
        None
    }
}

/// An in-memory host with predefined input and buffered output.
#[derive(Clone, Debug, Default)]
pub struct BufferedIo {
    /// The values that `read()` returns, in order. It traps once they are exhausted.
    pub reads: Vec<IBig>,
    /// The values that `nondet()` returns, in order. It returns 0 once they are exhausted.
    pub nondets: Vec<IBig>,
    /// The output written so far.
    pub output: Vec<u8>,
    next_read: usize,
    next_nondet: usize,
}

impl BufferedIo {
    /// Creates a host with the inputs `reads` and `nondets`, and an empty output buffer.
    pub fn new(reads: Vec<IBig>, nondets: Vec<IBig>) -> BufferedIo {
        BufferedIo { reads, nondets, ..BufferedIo::default() }
    }
}

impl Host for BufferedIo {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.output.extend_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self) -> Option<IBig> {
        self.next_read += 1;
        self.reads.get(self.next_read - 1).cloned()
    }

    fn nondet(&mut self) -> IBig {
        self.next_nondet += 1;
        self.nondets.get(self.next_nondet - 1).cloned().unwrap_or_default()
    }
}
