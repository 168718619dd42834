//! The rows of `--per-statement` for the constructs that the textbook's language lacks, or that
//! lowering would otherwise remove.

use super::{analyze_imp, assert_contains_lines};
use crate::shell::Shell;

fn analyze_statements(program: &str, args: &str) -> String {
    analyze_imp(program, &format!("{args} --per-statement"))
}

#[test]
fn loops_and_unreachable_statements_are_listed() {
    let program = "for i := 1 to n { skip }\nfor (2) { break; x := 1 }\nrepeat n-- until n < 0";
    let output = analyze_statements(program, "liveness --equations");
    assert_contains_lines(
        &output,
        "1      1     i := 1 to n
         2      1     i <= old(n)
         3      1     skip
         4      1     i := i + 1
         5      2     times := (2)
         6      2     times > 0
         7      2     break
         8      2     x := 1 (unreachable)
         9      2     times := times - 1 (unreachable)
         10     3     n--
         11     3     n < 0",
    );
    let flow = "flow = {(1,2), (2,3), (2,5), (3,4), (4,2), (5,6), (6,7), (6,10), (7,10), (10,11), (11,10)}";
    assert_contains_lines(&output, &format!("final = {{11}}\n{flow}"));
}

#[test]
fn constant_conditions_have_both_edges() {
    let program = "x := 1; if false then x := 2 else skip; while true do skip; y := x";
    assert_contains_lines(
        &analyze_statements(program, "constants"),
        "7      {x = ⊤, y = ⊤}  {x = ⊤, y = ⊤}",
    );
    let intervals = analyze_statements(program, "intervals");
    assert_contains_lines(&intervals, "3      unreachable  unreachable");
    assert_contains_lines(&intervals, "7      unreachable  unreachable");
}

#[test]
fn loop_without_exit_edge_is_kept_if_types_depend_on_it() {
    let program = "x := null; while true { x := 1; break }; print x + 1";
    assert_contains_lines(&analyze_statements(program, "use-def"), "5   {3}");
}

#[test]
fn compound_condition_has_one_label() {
    let program = "if x > 0 and not (x - 1 > 8 or p) then skip else y := x - 1; p := true";
    assert_contains_lines(
        &analyze_statements(program, "available-exprs"),
        "label  entry    exit\n 1      {}       {x - 1}\n 2      {x - 1}  {x - 1}",
    );
    assert_contains_lines(&analyze_statements(program, "liveness"), "1      {}    {p, x}");
    let program = "if x > 0 and not (x - 1 > 8) then skip else skip";
    assert_contains_lines(
        &analyze_statements(program, "intervals"),
        "2      {1 <= x <= 9}  {1 <= x <= 9}\n 3      {}             {}",
    );
}

#[test]
fn short_circuit_operand_does_not_constrain_other_edge() {
    let program = "if x != 0 and 10 / x > 1 then skip else skip";
    assert_contains_lines(&analyze_statements(program, "signs"), "3      {}        {}");
}

#[test]
fn only_observed_variables_are_live_at_exit() {
    let program = "x := 1; y := 2";
    assert_contains_lines(&analyze_statements(program, "liveness"), "2      {}     {}");
    let output = analyze_statements(program, "liveness --observe x --equations");
    assert_contains_lines(&output, "2      {x}    {x}");
    assert_contains_lines(&output, "LV_exit(2) = {x}");
}

#[test]
fn shadowed_and_local_variables_are_distinct() {
    let program = "fun f(n) { s += n; return s }\n x := 1; { var x = f(x); print x }; print x";
    let output = analyze_statements(program, "use-def");
    assert_contains_lines(&output, "ud  n    s\n 1   {?}  {?}\n 2   {}   {1}");
    assert_contains_lines(
        &output,
        "ud  x    x.1
         3   {}   {}
         4   {3}  {}
         5   {}   {4}
         6   {3}  {}",
    );
}

#[test]
fn loop_condition_controls_its_body_and_itself() {
    let program = "while x > 0 { if y > 0 { break }; x-- }; print x";
    assert_contains_lines(
        &analyze_statements(program, "control-dependence"),
        "label  branches  edges    controls
         1      {2}       {2 → 4}  {2}
         2      {1}       {1 → 2}  {1, 3, 4}
         3      {2}       {2 → 3}  {}
         4      {2}       {2 → 4}  {}
         5      {}        {}       {}",
    );
    assert_contains_lines(
        &analyze_statements(program, "dominators"),
        "label  idom  dominators  frontier
         1      -     {1}         {1}
         2      1     {1, 2}      {1, 5}",
    );
}

#[test]
fn labels_select_view_and_name_rows() {
    let program = "[x := 1]10; y := x; [z := y]^12; skip";
    assert_contains_lines(
        &analyze_imp(program, "liveness"),
        "10     1     x := 1
         11     1     y := x
         12     1     z := y
         13     1     skip",
    );
    for args in ["liveness --per-block", "liveness -O1"] {
        assert_contains_lines(&analyze_imp(program, args), "fun main()\n entry:");
    }
}

#[test]
fn fields_are_named_in_expressions() {
    let program = "r := {f: 1, g: 2}; x := r.f + r.g; var x = 1, x = 2";
    assert_contains_lines(&analyze_statements(program, "very-busy"), "2      {r.f + r.g}  {}");
    let output = analyze_statements(program, "reaching-defs");
    assert_contains_lines(&output, "3      {(r,1), (x,2)}  {(r,1), (x,3)}");
}

#[test]
fn duplicate_label_is_rejected() {
    let shell = Shell::new().with_file("p.imp", "[x := 1]1; [y := 2]1");
    let run = shell.run(&["analyze", "liveness", "p.imp"]).assert_exit_code(2);
    run.assert_stderr_contains("the label `1` is used twice");
}

#[test]
fn conditional_goto_is_one_statement() {
    let program = "L: x = x - 1\n ifFalse x < 0 goto L\n goto M\n x = 1\n M: print x";
    assert_contains_lines(
        &analyze_imp(program, "liveness"),
        "B1:
           line 1  L: x = x - 1
           line 2  ifFalse x < 0 goto L
         B2:
           line 3  goto M
         B3: (unreachable)
           line 4  x = 1
         B4:
           line 5  M: print x",
    );
    let output = analyze_statements(program, "liveness --equations");
    assert_contains_lines(&output, "flow = {(1,2), (2,1), (2,3), (3,5)}");
}

#[test]
fn result_parameters_are_live_at_exit_of_procedure() {
    let program = "proc p(val a res q, r) is ([q := a]1; [r := q]2); [call p(z, x, y)]3";
    let output = analyze_imp(program, "liveness --equations");
    assert_contains_lines(&output, "LV_exit(2) = {q, r}");
    assert_contains_lines(&output, "3      {x, y}  {z}");
}

#[test]
fn contract_adds_no_variable() {
    let program = "fun f(n) ensures result > n { return n + 1 }";
    assert_contains_lines(&analyze_statements(program, "liveness"), "1      {n}    {}");
}

#[test]
fn library_has_tables_for_its_functions_and_initialiser() {
    let output = analyze_statements("global g = 7\n fun f(n) { return n + g }", "available-exprs");
    assert_contains_lines(&output, "1      {}     {n + g}");
    assert_contains_lines(&output, "2      1     global g = 7");
}

#[test]
fn large_program_is_rejected() {
    let shell = Shell::new().with_file("p.imp", &"x := x + 1\n".repeat(3_000));
    for analysis in ["reaching-defs", "use-def", "post-dominators"] {
        let run = shell.run(&["analyze", analysis, "--per-statement", "p.imp"]);
        run.assert_exit_code(2).assert_stderr_contains("the limit is 4000000");
    }
    let shell = shell.with_file("long.imp", &format!("skip{}", " ".repeat(4 << 20)));
    let run = shell.run(&["analyze", "loops", "--per-statement", "long.imp"]);
    run.assert_exit_code(2).assert_stderr_contains("the limit is 4 MiB");
}
