//! Generators of stress tests: programs that are large in one dimension each, to expose superlinear
//! time, memory or code growth. Every program terminates when all its inputs are 0.

use fastrand::Rng;
use imp_testsuite::large_programs::generate_guarded_increments;

/// A family of programs with one size parameter.
pub struct StressTest {
    /// The size at which the benchmark measures it.
    pub size: usize,
    /// What the size counts, as in "nested loops".
    pub unit: &'static str,
    /// The file name suffix, which selects the language.
    pub suffix: &'static str,
    /// Returns the program of the given size.
    pub generate: fn(usize) -> String,
}

impl StressTest {
    const fn new(
        size: usize,
        unit: &'static str,
        suffix: &'static str,
        generate: fn(usize) -> String,
    ) -> StressTest {
        StressTest { size, unit, suffix, generate }
    }

    /// Returns the argument that `run` requires. Only Bril's inputs have no default value.
    pub fn run_arg(&self) -> Option<&'static str> {
        if self.suffix == ".bril" { Some("0") } else { None }
    }
}

pub const STRESS_TESTS: &[StressTest] = &[
    StressTest::new(100_000, "terms in a sum", ".imp", generate_sum),
    StressTest::new(20_000, "arms of `else if`", ".imp", generate_else_if_chain),
    StressTest::new(2_000, "arms that each set a flag", ".imp", generate_flag_chain),
    StressTest::new(100_000, "sequential `if`s", ".imp", generate_guarded_increments),
    StressTest::new(10_000, "conditions in an `and`", ".imp", generate_conjunction),
    StressTest::new(30_000, "statements in a basic block", ".imp", generate_basic_block),
    StressTest::new(5_000, "live variables", ".imp", generate_live_variables),
    StressTest::new(4_000, "`break`s in a loop", ".imp", generate_breaks),
    StressTest::new(4_000, "variables that a loop shifts", ".imp", generate_shift_register),
    StressTest::new(450, "nested loops", ".imp", generate_loop_nest),
    StressTest::new(5_000, "sequential loops", ".imp", generate_loop_sequence),
    StressTest::new(5_000, "calls in a chain", ".imp", generate_call_chain),
    StressTest::new(5_000, "callers of one function", ".imp", generate_callers),
    StressTest::new(5_000, "globals", ".imp", generate_globals),
    StressTest::new(10_000, "array accesses", ".imp", generate_array_accesses),
    StressTest::new(1_000_000, "lines of output", ".imp", generate_print_loop),
    StressTest::new(3_000, "branches over the next block (Bril)", ".bril", generate_forward_edges),
    StressTest::new(10_000, "branches to the previous block (Bril)", ".bril", generate_back_edges),
    StressTest::new(10_000, "branches to random blocks (Bril)", ".bril", generate_random_cfg),
    StressTest::new(10_000, "fallthrough cases (Bril)", ".bril", generate_fallthrough_cases),
    StressTest::new(
        4_000,
        "nested branches with own variables (Bril)",
        ".bril",
        generate_nested_branches,
    ),
    StressTest::new(4_000, "overlapping back edges (Bril)", ".bril", generate_overlapping_loops),
    StressTest::new(2_000, "definitions in a chain (λc)", ".lc", generate_definition_chain),
];

/// Concatenates `format_line(index)` and a newline for each index in `0..count`.
fn join_lines(count: usize, mut format_line: impl FnMut(usize) -> String) -> String {
    let mut text = String::new();
    for index in 0..count {
        text += &format_line(index);
        text.push('\n');
    }
    text
}

fn generate_sum(term_count: usize) -> String {
    format!("print x{}", join_lines(term_count, |i| [" + x", " + y", " + z * 3"][i % 3].into()))
}

fn generate_else_if_chain(arm_count: usize) -> String {
    join_lines(arm_count, |i| format!("if x == {i} {{ y := {} }} else", i * 7 % 1001)) + "skip\n"
}

fn generate_flag_chain(arm_count: usize) -> String {
    join_lines(arm_count, |i| format!("y{i} := 0"))
        + &join_lines(arm_count, |i| format!("if x == {i} {{ y{i} := 1 }} else"))
        + "skip\n"
}

fn generate_conjunction(condition_count: usize) -> String {
    let conditions = join_lines(condition_count, |i| format!("x != {i} * y and"));
    format!("if {conditions} true {{ print x }}")
}

fn generate_basic_block(statement_count: usize) -> String {
    let mut rng = Rng::with_seed(1);
    join_lines(statement_count, |_| {
        format!("x{} := (x{} + x{} * 3) % 1009", rng.u8(..20), rng.u8(..20), rng.u8(..20))
    })
}

fn generate_live_variables(variable_count: usize) -> String {
    let initialisers = join_lines(variable_count, |i| format!("v{i} := n + {i}"));
    let body = join_lines(variable_count, |i| {
        format!("if v{i} < k {{ v{i} := v{} + 1 }}", (i + 1) % variable_count)
    });
    format!("{initialisers}for k := 0 to n {{\n{body}}}")
}

fn generate_breaks(break_count: usize) -> String {
    let initialisers = join_lines(break_count, |i| format!("v{i} := 0"));
    let body = join_lines(break_count, |i| format!("v{i} += x; if v{i} > y {{ break }}"));
    format!("{initialisers}while x > 0 {{ x--\n{body}}}")
}

fn generate_shift_register(length: usize) -> String {
    let initialisers = join_lines(length + 1, |i| format!("v{i} := 0"));
    let shifts = join_lines(length, |i| format!("v{i} := v{}", i + 1));
    format!("{initialisers}while x > 0 {{ x--\n{shifts}v{length} := x }}\nprint v0")
}

fn generate_loop_nest(depth: usize) -> String {
    join_lines(depth, |i| format!("for (i{i} := 0; i{i} < n; i{i}++) {{ s += i{i}"))
        + &"}".repeat(depth)
        + "\nprint s"
}

fn generate_loop_sequence(loop_count: usize) -> String {
    join_lines(loop_count, |i| format!("for i := 0 to n {{ s := (s + i * {i}) % 1000 }}"))
}

fn generate_call_chain(length: usize) -> String {
    let callers = join_lines(length, |i| {
        format!("fun f{i}(a) {{ if a < 0 {{ return a }} return f{}(a + 1) + 1 }}", i + 1)
    });
    format!("{callers}fun f{length}(a) {{ return a }}\nprint f0(x)")
}

fn generate_callers(caller_count: usize) -> String {
    let callers = join_lines(caller_count, |i| {
        format!("fun f{i}(a) {{ return g(a, {i}) + g({i}, a) }}\nprint f{i}(x)")
    });
    callers + "fun g(a, b) { if a < b { return a * b } print a; return a - b }"
}

fn generate_globals(global_count: usize) -> String {
    join_lines(global_count, |i| format!("global g{i}\nif x > {i} {{ g{i} := g{} + x }}", i / 2))
}

fn generate_array_accesses(access_count: usize) -> String {
    let updates = join_lines(access_count / 2, |i| format!("a[{}] := a[{}] + x", i + 1, i / 2));
    format!("a := array({access_count})\n{updates}print a")
}

fn generate_print_loop(trip_count: usize) -> String {
    format!("for i := 1 to {trip_count} {{ print i, i * i }}")
}

/// Wraps `body` in a Bril `@main(n)` that first defines `one` and `x`, and finally prints `x`.
fn wrap_in_bril_main(body: &str) -> String {
    format!("@main(n: int) {{\none: int = const 1; x: int = const 0;\n{body} print x;\n}}\n")
}

/// Returns a chain of `block_count` blocks, in which block `i` branches to block `select_target(i)`
/// or to block `i + 1`.
fn generate_branch_chain(
    block_count: usize,
    mut select_target: impl FnMut(usize) -> usize,
) -> String {
    let blocks = join_lines(block_count, |i| {
        let target = select_target(i);
        format!(".l{i}: x: int = add x one; c: bool = lt x n; br c .l{target} .l{};", i + 1)
    });
    wrap_in_bril_main(&format!("{blocks}.l{block_count}:"))
}

fn generate_forward_edges(block_count: usize) -> String {
    generate_branch_chain(block_count, |i| block_count.min(i + 2))
}

fn generate_back_edges(block_count: usize) -> String {
    generate_branch_chain(block_count, |i| i.saturating_sub(1))
}

fn generate_random_cfg(block_count: usize) -> String {
    let mut rng = Rng::with_seed(1);
    generate_branch_chain(block_count, |_| rng.usize(..block_count))
}

/// Returns the equivalent of a C `switch` whose cases have no `break`.
fn generate_fallthrough_cases(case_count: usize) -> String {
    let dispatch = join_lines(case_count, |i| {
        format!("k: int = const {i}; c: bool = eq n k; br c .c{i} .t{i};\n.t{i}:")
    });
    let cases = join_lines(case_count, |i| format!(".c{i}: x: int = add x n; x: int = mul x x;"));
    wrap_in_bril_main(&format!("{dispatch} ret;\n{cases}"))
}

/// Returns nested branches that each assign their own variable, which takes quadratically many phis.
fn generate_nested_branches(depth: usize) -> String {
    let initialisers = join_lines(depth, |i| format!("v{i}: int = const 0;"));
    let branches = join_lines(depth, |i| {
        format!(
            "k: int = const {i}; c: bool = gt n k; br c .t{i} .j{i};\n.t{i}: v{i}: int = add n k;"
        )
    });
    let joins = join_lines(depth, |i| format!(".j{}: x: int = add x n;", depth - 1 - i));
    let prints = join_lines(depth, |i| format!("print v{i};"));
    wrap_in_bril_main(&format!("{initialisers}{branches}{joins}{prints}"))
}

/// Returns blocks that each assign their own variable, and of which block `i` may branch back to
/// block `i / 2`. They form a deep loop nest in which every variable is live-out.
fn generate_overlapping_loops(block_count: usize) -> String {
    let blocks = join_lines(block_count, |i| {
        let update = format!("v{i}: int = add x n; x: int = sub x one;");
        format!(".l{i}: {update} c: bool = gt x n; br c .l{} .l{};", i / 2, i + 1)
    });
    let prints = join_lines(block_count, |i| format!("print v{i};"));
    wrap_in_bril_main(&format!("{blocks}.l{block_count}:\n{prints}"))
}

fn generate_definition_chain(length: usize) -> String {
    join_lines(length, |i| format!("f{i} := \\a k. .add a {i} (\\b. f{} b k);", i + 1))
        + &format!("f{length} := \\a k. k a;\nmain := f0 1 (\\r. .print r .stop);\n")
}

#[cfg(test)]
mod tests {
    use imp_opt::passes::Pipeline;
    use imp_opt::validate::Verdict;
    use imp_opt::{Language, Options, Source, optimise};

    #[test]
    fn full_pipeline_converges_with_bounded_code_growth() {
        for test in super::STRESS_TESTS {
            let name = test.unit;
            let language = Language::from_path(format!("program{}", test.suffix).as_ref()).unwrap();
            let module =
                imp_testsuite::lower_source(&Source::new(name, (test.generate)(120), language));
            let optimised = optimise(&module, &Options::new(Pipeline::full()), None).unwrap();
            assert_eq!(optimised.validation.unwrap().verdict, Verdict::Same, "{name}");
            assert!(optimised.statistics.oscillating.is_empty(), "{name}");
            let size_before = module.size();
            let size_after = optimised.module.size();
            assert!(size_after <= 3 * size_before, "{name}: {size_before} grew to {size_after}");
        }
    }
}
