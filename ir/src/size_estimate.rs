//! Limits on program size. Memory use depends on the IR, and not on the length of the source text.

use crate::{Diagnostic, Module, Span};

/// Maximum [`SizeEstimate`] of a program that is loaded.
pub const MAX_PROGRAM_SIZE: usize = 9_000_000;

/// Maximum [`SizeEstimate`] of a program that is converted to SSA form, where it takes up to about
/// 3 GB.
pub const MAX_SSA_PROGRAM_SIZE: usize = 4_000_000;

/// The size of a program, in units of the memory needed to optimise one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct SizeEstimate(usize);

impl SizeEstimate {
    /// Estimates the size of `module`.
    pub fn from_module(module: &Module) -> SizeEstimate {
        let mut size = SizeEstimate::default();
        for func in module.funcs.values() {
            size.add_function(func.params.len());
            for &block in &func.layout {
                size.add_block();
                for &inst in &func[block].insts {
                    size.add_instruction(func[inst].args.len());
                }
            }
        }
        size
    }

    /// Counts a function, without its body.
    pub fn add_function(&mut self, param_count: usize) {
        self.0 += 4 + param_count;
    }

    /// Counts a block, without its instructions.
    pub fn add_block(&mut self) {
        self.0 += 2;
    }

    /// Counts an instruction.
    #[inline]
    pub fn add_instruction(&mut self, operand_count: usize) {
        self.0 += operand_count.div_ceil(4).max(1);
    }

    /// Whether the size is above [`MAX_PROGRAM_SIZE`].
    #[inline]
    pub fn exceeds_limit(self) -> bool {
        self.0 > MAX_PROGRAM_SIZE
    }

    /// Rejects a size above [`MAX_PROGRAM_SIZE`].
    pub fn check_limit(self) -> Result<(), Diagnostic> {
        self.check_against(MAX_PROGRAM_SIZE)
    }

    /// Rejects a size above `limit`.
    pub fn check_against(self, limit: usize) -> Result<(), Diagnostic> {
        if self.0 <= limit {
            return Ok(());
        }
        let message = format!("the program is larger than the limit of {limit} instructions");
        Err(Diagnostic::for_limit(Span::NONE, message)
            .with_help("a block counts as 2, and a function as 4"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_blocks_and_long_lists_count_toward_the_limit() {
        let text = "fun @main(x: int) {\nentry:\nprint(x, x, x, x, x)\nreturn\n}";
        let mut size = SizeEstimate::from_module(&crate::text::parse(text).unwrap());
        size.add_function(MAX_PROGRAM_SIZE - 14);
        assert_eq!(size.check_limit(), Ok(()));
        size.add_instruction(0);
        assert!(size.check_limit().is_err());
    }
}
