//! Deterministic generators of large IMP programs.
//!
//! The fuzzer's generators target corner cases. These produce ordinary code in bulk, of which an
//! optimiser can remove some but not most. Every program terminates.

use fastrand::Rng;

/// The number of local variables in each function.
const VARIABLE_COUNT: usize = 24;

/// The maximum nesting depth of branches and loops.
const MAX_NESTING_DEPTH: usize = 3;

/// Returns `line_count` conditional increments of one variable. Every definition of that variable
/// reaches every later use, so unfactored use-def chains have quadratic size.
pub fn generate_guarded_increments(line_count: usize) -> String {
    "if (n < x) { x := x + 1 }\n".repeat(line_count)
}

/// Returns a program with one input, `n`, and `function_count` functions of `statement_count`
/// statements each: arithmetic, constants, copies, dead assignments, branches and counted loops.
pub fn generate_mixed_program(function_count: usize, statement_count: usize) -> String {
    let mut generator = MixedProgramGenerator { rng: Rng::with_seed(1), text: String::new() };
    for index in 0..function_count {
        generator.emit_function(index, statement_count);
    }
    for index in 0..function_count {
        generator.emit_line(format!("work{index}(n)"));
    }
    generator.text
}

struct MixedProgramGenerator {
    rng: Rng,
    text: String,
}

impl MixedProgramGenerator {
    fn emit_function(&mut self, index: usize, statement_count: usize) {
        self.emit_line(format!("fun work{index}(n) {{"));
        // Initial values that depend on `n` prevent constant folding of the whole function.
        for variable in 0..VARIABLE_COUNT {
            self.emit_line(format!("x{variable} := n - {variable}"));
        }
        self.emit_statements(statement_count, 0);
        self.emit_line("print x0, x1, x2, x3, x4, x5, x6, x7\n}");
    }

    /// Emits `statement_count` statements, including nested ones, at nesting depth `depth`.
    fn emit_statements(&mut self, statement_count: usize, depth: usize) {
        let mut remaining = statement_count;
        while remaining > 0 {
            let nested_count = self.rng.usize(3..24);
            let can_nest = depth < MAX_NESTING_DEPTH && nested_count < remaining;
            match self.rng.u8(..25) {
                0..3 if can_nest => {
                    self.emit_branch(nested_count, depth);
                    remaining -= nested_count;
                }
                3 if can_nest => {
                    self.emit_counted_loop(nested_count, depth);
                    remaining -= nested_count;
                }
                _ => self.emit_simple_statement(),
            }
            remaining -= 1;
        }
    }

    fn emit_branch(&mut self, statement_count: usize, depth: usize) {
        let left = self.choose_variable();
        let right = self.choose_variable();
        let then_count = self.rng.usize(1..statement_count);
        self.emit_line(format!("if {left} < {right} {{"));
        self.emit_statements(then_count, depth + 1);
        self.emit_line("} else {");
        self.emit_statements(statement_count - then_count, depth + 1);
        self.emit_line("}");
    }

    fn emit_counted_loop(&mut self, statement_count: usize, depth: usize) {
        self.emit_line(format!("for (k{depth} := 0; k{depth} < n; k{depth}++) {{"));
        self.emit_statements(statement_count, depth + 1);
        self.emit_line("}");
    }

    fn emit_simple_statement(&mut self) {
        let target = self.choose_variable();
        let left = self.choose_variable();
        let right = self.choose_variable();
        let literal = self.rng.u8(1..100);
        let operator = if self.rng.bool() { '+' } else { '-' };
        // The division by two bounds the values, whatever the length of the program.
        let statement = match self.rng.u8(..28) {
            0 => format!("print {left}"),
            1..3 => format!("{target} := {literal}"),
            3..6 => format!("{target} := {left}"),
            6..11 => format!("{target} := ({left} {operator} {literal}) / 2"),
            11..16 => format!("{target} := ({left} {operator} n) / 2"),
            _ => format!("{target} := ({left} {operator} {right}) / 2"),
        };
        self.emit_line(statement);
    }

    fn choose_variable(&mut self) -> String {
        format!("x{}", self.rng.usize(..VARIABLE_COUNT))
    }

    fn emit_line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use imp_opt::passes::Pipeline;
    use imp_opt::validate::Verdict;
    use imp_opt::{Options, optimise};

    #[test]
    fn o1_removes_5_to_50_percent_of_mixed_program() {
        let module = crate::lower_imp(&super::generate_mixed_program(3, 300));
        let optimised = optimise(&module, &Options::new(Pipeline::textbook()), None).unwrap();
        assert_eq!(optimised.validation.unwrap().verdict, Verdict::Same);
        let remaining_percent = 100 * optimised.module.size() / module.size();
        assert!((50..95).contains(&remaining_percent), "{remaining_percent}% remains");
    }
}
