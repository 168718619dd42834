//! Procedures with result parameters, and files that have no top-level statement.

use imp_frontend::imp::LIBRARY_INITIALISER;

use crate::{
    assert_rejected, collect_errors, execute_module, list_inputs, lower_source, run_source,
};

#[test]
fn result_parameters_are_copied_out() {
    let body = "q := a / b; r := a % b";
    for (header, closer, call) in [
        ("proc p(val a, b res q, r) is", "end;", "call p(17, 5, x, y)"),
        ("proc p(val a, val b, res q, res r) is {", "}", "p(17, 5, x, y)"),
        ("proc p(val a, b, res q, r) is (", ") end", "p(17, 5; x, y)"),
        ("procedure p(a, b; q, r) begin", "end;", "p(17, 5; x, y)"),
    ] {
        assert_eq!(
            run_source(&format!("{header} {body} {closer} {call}")),
            "x = 3|y = 2",
            "{header}"
        );
    }
    assert_eq!(run_source("proc p(val a res r) is r := a + 1; call p(1, x)"), "x = 2");
}

#[test]
fn results_survive_recursion_and_early_returns() {
    let fibonacci = "begin
        proc fib(val z, u, res v) is
          if z < 3 then v := u + 1 else (call fib(z - 1, u, v); call fib(z - 2, v, v))
        end;
        call fib(10, 0, y)
      end";
    assert_eq!(run_source(fibonacci), "y = 55");
    let pair = "procedure f(n; a, b) begin
        if n = 0 { b := 1; return }
        f(n - 1; b, a); b += a
      end
      f(10; x, y)";
    assert_eq!(run_source(pair), "x = 55|y = 89");
    assert_eq!(
        run_source("procedure swap(a, b; b, a) {} x := 1; y := 2; swap(x, y; x, y)"),
        "x = 2|y = 1"
    );
    assert_eq!(
        run_source("procedure p(; bool b, int[] a) { b := true; a := [1] } p(; x, y)"),
        "x = true|y = [1]"
    );
}

#[test]
fn halting_procedure_assigns_no_result() {
    assert_eq!(
        run_source("procedure p(; r, s) { r := 5; s := 6; halt } x := 1; y := 2; p(; x, y)"),
        "x = 1|y = 2"
    );
}

#[test]
fn invalid_calls_show_the_correct_form() {
    let define =
        |call| format!("procedure p(a; r) {{ r := a }} proc q(val a res r) is {{ r := a }} {call}");
    assert_rejected(&define("p(1, x)"), "p(1, x)", "call it as `p(a; r)`");
    assert_rejected(&define("call q(1)"), "call q(1)", "call it as `q(a, r)`");
    assert_rejected(&define("y := q(1, x)"), "q(1, x)", "has no value");
    assert_rejected(&define("call q(1, 2)"), "2", "not a variable");
    assert_rejected("procedure p(; r, s) {} p(; x, x)", "x", "earlier target");
    assert_rejected("procedure p(; r) { return 1 } p(; x)", "1", "assign it to a result");
    assert_rejected("proc p(res r, val a) is skip", "val", "before the `res` parameters");
}

#[test]
fn free_variable_is_rejected_where_the_notation_would_share_it() {
    for source in [
        "proc p(val a) is { t := a } t := 0; call p(1)",
        "proc p(val a res r) is { t += a; r := t } call p(1, x)",
        "int t; void p() { t = 1; } p();",
    ] {
        assert_rejected(source, "t", "shared with the rest of the program, or local");
    }
    assert_eq!(run_source("global t; proc p(val a) is { t := a } call p(1)"), "t = 1");
    assert_eq!(run_source("procedure p(a; r) { t := a; r := t } t := 7; p(1; x)"), "t = 7|x = 1");
}

#[test]
fn sole_procedure_is_run() {
    let source = "proc p(val n, m res k) is { t := n - m; k := t + free }";
    assert_eq!(list_inputs(source), ["n", "m", "free"]);
    assert_eq!(execute_module(&lower_source(source), &[5, 3, 10]).0, "k = 12\n");
    let recursive = "procedure f(n; r) { if n = 0 then r := 1 else { f(n - 1; r); r *= n } }";
    assert_eq!(execute_module(&lower_source(recursive), &[5]).0, "r = 120\n");
}

#[test]
fn file_of_functions_is_a_library() {
    let list_functions = |source| {
        let module = lower_source(source);
        let names = module.funcs.values().map(|func| module.symbols.format_name(func.name));
        names.collect::<Vec<_>>()
    };
    assert_eq!(list_functions("global g; fun f() { return g } fun h() { halt }"), ["f", "h"]);
    assert_eq!(list_functions("global g = 1; fun f() { return g }"), ["f", LIBRARY_INITIALISER]);
}

#[test]
fn lone_procedure_needs_no_end() {
    for body in [
        "if n = 0 then r := 1 else call fac(n - 1, r); r := r * n fi",
        "r := 1; while n > 0 do r := r * n; n := n - 1 od",
        "\n  r := 1;\n  while n > 0 do (r := r * n; n := n - 1)",
        "% the factorial\n  if n > 0 then r := 4 else r := 0 fi;\n  r := r * 6",
    ] {
        let module = lower_source(&format!("proc fac(val n res r) is {body}"));
        assert_eq!(execute_module(&module, &[4]).0, "r = 24\n", "{body}");
    }
    let unclosed = "proc p(val a res r) is\n  r := a;\n  r := r + 1\ncall p(1, x)";
    assert!(!collect_errors(unclosed).is_empty());
    assert_eq!(run_source("procedure p(a; r); begin r := a end; p(2; x)"), "x = 2");
}
