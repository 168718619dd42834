//! The precision and running time of `check`.

use imp_opt::check::{Options, Report, Verdict, check};
use imp_testsuite::large_programs::generate_mixed_program;
use imp_testsuite::{invariants, lower_imp};

use crate::Result;
use crate::command::CommandLine;
use crate::cpu_time::measure_in_process;
use crate::table::{Table, format_milliseconds};

/// Prints one table for the loop-invariant suite, and one for large programs.
pub fn print_section(_: &CommandLine) -> Result<()> {
    println!("{}", measure_invariant_suite()?);
    println!("{}", measure_large_programs()?);
    Ok(())
}

fn measure_invariant_suite() -> Result<Table> {
    let cases = invariants::load_cases("invariants");
    let mut table = Table::default();
    for (is_safe, label, expected_verdict) in
        [(true, "True", "proved"), (false, "False", "refuted")]
    {
        let mut verdicts = Vec::new();
        let mut durations = Vec::new();
        for case in cases.iter().filter(|case| case.is_safe() == is_safe) {
            verdicts.push(check_program(&case.text).overall_verdict());
            durations.push(measure_in_process(|| check_program(&case.text))?);
        }
        durations.sort_by(f64::total_cmp);
        let count_verdicts = |name| verdicts.iter().filter(|&&verdict| verdict == name).count();
        let correct_count = count_verdicts(expected_verdict);
        table.add_row().set_cell("Assertions", label).set_cell("Programs", verdicts.len());
        table.set_cell("Decided", correct_count);
        table.set_cell("Incorrect", verdicts.len() - correct_count - count_verdicts("unknown"));
        table.set_cell("Median time", format_milliseconds(durations[durations.len() / 2]));
        table.set_cell("Maximum time", format_milliseconds(durations[durations.len() - 1]));
    }
    Ok(table)
}

fn measure_large_programs() -> Result<Table> {
    let mut table = Table::default();
    for (description, text) in [
        ("Array loops", generate_array_loops(100)),
        ("Array loops", generate_array_loops(1_000)),
        ("Mixed, many functions", generate_mixed_program(20, 400)),
        ("Mixed, one function", generate_mixed_program(1, 8_500)),
    ] {
        let report = check_program(&text);
        table.add_row().set_cell("Program", description).set_cell("Lines", text.lines().count());
        for verdict in Verdict::NAMES {
            table.set_cell(verdict, report.count_verdicts(verdict));
        }
        table.set_cell("Over budget", if report.over_budget { "yes" } else { "no" });
        table.set_cell("Time", format_milliseconds(measure_in_process(|| check_program(&text))?));
    }
    Ok(table)
}

fn check_program(text: &str) -> Report {
    check(&lower_imp(text), &Options::default()).expect("an IMP program has a `main`")
}

/// Returns `function_count` functions of ten lines each, including the call. Every fiftieth
/// function has an off-by-one error.
fn generate_array_loops(function_count: usize) -> String {
    let format_function = |index| {
        let comparison = if index % 50 == 49 { "<=" } else { "<" };
        format!(
            "fun fill{index}(n) {{\n assume n >= 0\n a := array(n); s := 0\n \
             for (i := 0; i {comparison} n; i++) {{\n a[i] := s\n s += {index}\n }}\n \
             assert s >= 0\n}}\nif which = {index} {{ fill{index}(size) }}\n"
        )
    };
    (0..function_count).map(format_function).collect()
}
