//! Parses the syntax of `--passes`, which is also how a pipeline prints.
//!
//! ```text
//! steps = step ("," step)*
//! step  = PASS ("<size-limit>" | "<no-growth>")? | GROUP | "[" steps "]"
//! ```
//!
//! Brackets repeat their steps to a fixpoint. A list without any is repeated as a whole.

use std::str::FromStr;

use imp_ir::find_closest_name;

use crate::manager::{Pass, Pipeline, SizeLimit, Step};

/// Maximum depth of brackets. Each level multiplies the iteration count; `-O` has three.
const MAX_NESTING_DEPTH: usize = 8;

/// The names of transformations in textbooks and other compilers, with the pass that performs each.
/// They are suggestions for error messages, and not aliases.
#[rustfmt::skip]
const STANDARD_NAMES: &[(&[&str], &str)] = &[
    (&["early-cse", "gcse", "common-subexpression-elimination"], "cse"),
    (&["lvn", "value-numbering"], "gvn"),
    (&["sccp", "constant-propagation"], "const-prop"),
    (&["fold", "constant-folding", "const-fold", "instcombine", "instsimplify", "peephole"], "simplify"),
    (&["copy-propagation"], "copy-prop"),
    (&["adce", "tdce", "dead-code-elimination"], "dce"),
    (&["globaldce"], "dead-functions"),
    (&["mem2reg", "to-ssa"], "ssa"),
    (&["from-ssa", "reg2mem"], "out-of-ssa"),
    (&["factor-phis"], "share-args"),
    (&["lcm", "lazy-code-motion", "partial-redundancy-elimination"], "pre"),
    (&["vrp", "value-range-propagation", "correlated-propagation"], "ranges"),
    (&["jump-threading"], "thread"),
    (&["code-hoisting", "gvn-hoist"], "hoist"),
    (&["cross-jumping", "tail-merging", "gvn-sink"], "merge-tails"),
    (&["loop-unswitch", "simple-loop-unswitch"], "unswitch"),
    (&["loop-invariant-code-motion"], "licm"),
    (&["final-value-replacement", "indvars", "loop-deletion"], "closed-form"),
    (&["flatten", "loop-unroll-full"], "full-unroll"),
    (&["lsr", "strength-reduce", "strength-reduction", "loop-reduce"], "strength"),
    (&["loop-unroll"], "unroll"),
    (&["budget"], "unroll<size-limit>"),
    (&["loop-rotate"], "rotate"),
    (&["unroll-copies"], "alternate"),
    (&["infer-effects", "function-attrs"], "effects"),
    (&["tco", "tre", "tailcallelim"], "tail-recursion"),
    (&["ipcp", "ipsccp"], "constant-args"),
    (&["deadargelim"], "dead-args"),
    (&["load-elim", "store-forwarding"], "forward"),
    (&["dse", "dead-store-elimination"], "dead-stores"),
    (&["sroa", "scalar-replacement"], "promote"),
    (&["global-opt", "globalopt"], "globals"),
    (&["partial-eval", "partial-evaluation"], "evaluate"),
    (&["devirtualize"], "known-calls"),
    (&["canonicalize-constants"], "respell"),
    (&["materialize-constants"], "place-constants"),
    (&["block-placement"], "layout"),
];

/// An error in the text of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParsePipelineError {
    /// No pass or group has this name.
    #[error("there is no pass `{name}`; {}", format_help(*.suggestion))]
    UnknownPass {
        /// The name as written.
        name: String,
        /// The pass with this standard name, or with a similar name.
        suggestion: Option<&'static str>,
    },
    /// The text does not follow the grammar.
    #[error("expected {expected} at column {column}")]
    Syntax {
        /// What the grammar allows there.
        expected: &'static str,
        /// The column, in characters from 1.
        column: usize,
    },
    /// A fixpoint contains this run-once pass.
    #[error("`{0}` is a run-once pass, so it cannot be inside brackets")]
    RunOnceInFixpoint(&'static str),
    /// The brackets nest too deeply.
    #[error("brackets nest more than {MAX_NESTING_DEPTH} deep")]
    TooDeep,
}

fn format_help(suggestion: Option<&str>) -> String {
    match suggestion {
        Some(name) => format!("did you mean `{name}`?"),
        None => "`imp-opt passes` lists them".into(),
    }
}

/// Looks up a built-in pass. The error suggests the intended name.
impl FromStr for Pass {
    type Err = ParsePipelineError;

    fn from_str(name: &str) -> Result<Pass, ParsePipelineError> {
        Pass::named(name).cloned().ok_or_else(|| ParsePipelineError::UnknownPass {
            name: name.into(),
            suggestion: suggest_name(name),
        })
    }
}

fn suggest_name(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase().replace(['_', ' '], "-");
    let standard = STANDARD_NAMES.iter().find(|(names, _)| names.contains(&name.as_str()));
    let pass_names = || Pass::all().iter().map(|pass| pass.name);
    standard
        .map(|&(_, pass_name)| pass_name)
        .or_else(|| pass_names().find(|&pass_name| pass_name == name))
        .or_else(|| find_closest_name(&name, pass_names()))
}

impl FromStr for Pipeline {
    type Err = ParsePipelineError;

    fn from_str(text: &str) -> Result<Pipeline, ParsePipelineError> {
        let mut parser = Parser { text, rest: text };
        let steps = parser.parse_steps(0)?;
        if !parser.rest.is_empty() {
            return Err(parser.report_expected("`,`"));
        }
        if steps.iter().any(|step| matches!(step, Step::Fixpoint(_))) {
            return Ok(Pipeline::from_steps(steps));
        }
        Ok(Pipeline::of(steps.iter().flat_map(Step::passes).cloned()))
    }
}

/// A recursive-descent parser.
struct Parser<'a> {
    text: &'a str,
    /// The suffix of `text` that has not been consumed.
    rest: &'a str,
}

impl Parser<'_> {
    fn parse_steps(&mut self, depth: usize) -> Result<Vec<Step>, ParsePipelineError> {
        let mut steps = vec![self.parse_step(depth)?];
        while self.consume_token(',') {
            steps.push(self.parse_step(depth)?);
        }
        Ok(steps)
    }

    fn parse_step(&mut self, depth: usize) -> Result<Step, ParsePipelineError> {
        if self.consume_token('[') {
            return self.parse_fixpoint(depth + 1);
        }
        let length = self.rest.find([',', '[', ']']).unwrap_or(self.rest.len());
        let name = self.rest[..length].trim_end();
        if name.is_empty() {
            return Err(self.report_expected("a pass name"));
        }
        self.rest = &self.rest[length..];
        if let Some(group) = Step::groups().into_iter().find(|group| group.to_string() == name) {
            return Ok(group);
        }
        for limit in SizeLimit::ALL {
            if let Some(name) = name.strip_suffix(limit.parameter()) {
                return Ok(Step::Pass(name.parse::<Pass>()?.with_size_limit(limit)));
            }
        }
        Ok(Step::Pass(name.parse()?))
    }

    /// Parses the rest of a fixpoint, after its `[`.
    fn parse_fixpoint(&mut self, depth: usize) -> Result<Step, ParsePipelineError> {
        if depth > MAX_NESTING_DEPTH {
            return Err(ParsePipelineError::TooDeep);
        }
        let fixpoint = Step::Fixpoint(self.parse_steps(depth)?);
        if !self.consume_token(']') {
            return Err(self.report_expected("`,` or `]`"));
        }
        match fixpoint.passes().iter().find(|pass| pass.runs_once) {
            Some(pass) => Err(ParsePipelineError::RunOnceInFixpoint(pass.name)),
            None => Ok(fixpoint),
        }
    }

    /// Skips white space, then consumes `token` if it is next, and returns whether it was.
    fn consume_token(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    fn report_expected(&self, expected: &'static str) -> ParsePipelineError {
        let consumed = &self.text[..self.text.len() - self.rest.len()];
        ParsePipelineError::Syntax { expected, column: consumed.chars().count() + 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn standard_names_suggest_valid_steps_and_are_not_aliases() {
        for &(names, pass_name) in STANDARD_NAMES {
            assert!(pass_name.parse::<Pipeline>().is_ok(), "{pass_name}");
            for &name in names {
                let expected = ParsePipelineError::UnknownPass {
                    name: name.into(),
                    suggestion: Some(pass_name),
                };
                assert_eq!(name.parse::<Pipeline>().unwrap_err(), expected);
            }
        }
    }
}
