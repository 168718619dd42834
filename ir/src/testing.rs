//! A generator of random, often irreducible control-flow graphs, for property tests. It requires
//! the `testing` feature.

use fastrand::Rng;

use crate::{Module, text};

/// The shape of the CFGs to generate.
///
/// The blocks are labelled `l0`, `l1` and so on, and are followed by an exit block. No edge leads
/// to `l0`, so it can be the entry.
#[derive(Clone, Copy, Debug)]
pub struct CfgGenerator<'a> {
    /// The number of blocks before the exit block. It must be positive.
    pub block_count: usize,
    /// A `$random` target of block `i` is in `i - max_distance..i + max_distance`, so this must be
    /// at least 2. Short jumps produce deep dominator trees and nested loops; long ones produce
    /// irreducible cycles.
    pub max_distance: usize,
    /// The terminators in the text form, each with its relative frequency. `$next` stands for the
    /// following block, and each `$random` for a random block.
    pub terminators: &'a [(usize, &'a str)],
}

impl Default for CfgGenerator<'_> {
    /// A small graph with every kind of edge. Its branches test the variable `p`.
    fn default() -> Self {
        CfgGenerator {
            block_count: 8,
            max_distance: usize::MAX,
            terminators: &[
                (1, "return"),
                (1, "goto $random"),
                (8, "goto $next"),
                (4, "if p goto $random else $random"),
                (6, "if p goto $random else $next"),
                (8, "if p goto $next else $random"),
            ],
        }
    }
}

impl CfgGenerator<'_> {
    /// Returns a module that contains only `@main`, whose parameters are `param_prefix` followed by
    /// `p: bool`. `generate_body` returns the lines of each block before its terminator.
    pub fn generate_module(
        &self,
        rng: &mut Rng,
        param_prefix: &str,
        generate_body: impl FnMut(&mut Rng) -> String,
    ) -> Module {
        let blocks = self.generate_blocks(rng, generate_body);
        let source = format!("fun @main({param_prefix}p: bool) {{\n{blocks}return\n}}");
        text::parse(&source).unwrap_or_else(|error| panic!("{error:?} in generated IR:\n{source}"))
    }

    /// Returns the text of the blocks, up to and including the label of the exit block.
    /// `generate_body` returns the lines of each block before its terminator.
    pub fn generate_blocks(
        &self,
        rng: &mut Rng,
        mut generate_body: impl FnMut(&mut Rng) -> String,
    ) -> String {
        let mut blocks = String::new();
        for index in 0..self.block_count {
            let body = generate_body(rng);
            let terminator = self.generate_terminator(rng, index);
            blocks += &format!("l{index}:\n{body}{terminator}\n");
        }
        blocks + &format!("l{}:\n", self.block_count)
    }

    fn generate_terminator(&self, rng: &mut Rng, block_index: usize) -> String {
        let weighted_templates: Vec<&str> = (self.terminators.iter())
            .flat_map(|&(frequency, template)| std::iter::repeat_n(template, frequency))
            .collect();
        let template = rng.choice(weighted_templates).expect("`terminators` is not empty");
        let mut terminator = template.replace("$next", &format!("l{}", block_index + 1));
        let first_target = block_index.saturating_sub(self.max_distance).max(1);
        let end_target = block_index.saturating_add(self.max_distance).min(self.block_count + 1);
        while terminator.contains("$random") {
            let target = rng.usize(first_target..end_target);
            terminator = terminator.replacen("$random", &format!("l{target}"), 1);
        }
        terminator
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_modules_verify_and_respect_max_distance() {
        let generator = CfgGenerator { max_distance: 2, ..CfgGenerator::default() };
        for seed in 0..100 {
            let rng = &mut Rng::with_seed(seed);
            let module = generator.generate_module(rng, "x: int, ", |_| "print(x)\n".into());
            assert!(crate::verify(&module).is_ok(), "{module}");
            let func = &module.funcs[module.main().unwrap()];
            assert_eq!(func.layout.len(), generator.block_count + 1);
            for (index, &block) in func.layout.iter().enumerate() {
                let nearby =
                    &func.layout[index.saturating_sub(2)..func.layout.len().min(index + 2)];
                assert!(func.successors(block).iter().all(|to| nearby.contains(to)), "{module}");
            }
        }
    }
}
