//! Program length needs no stack space, nesting depth is limited, and large programs take linear
//! time.

use imp_frontend::imp::MAX_NESTING_DEPTH;

use crate::{assert_rejected, collect_errors, list_inputs, lower_source, run_source};

/// Runs `test` with an 8 MiB stack, the usual size for a main thread.
fn run_with_main_stack_size(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

/// Returns a program for each recursive construct, nested `depth` levels deep.
fn generate_nested_programs(depth: usize) -> Vec<String> {
    let nest = |prefix: &str, open: &str, innermost: &str, close: &str| {
        format!("{prefix}{}{innermost}{}", open.repeat(depth), close.repeat(depth))
    };
    vec![
        nest("x := ", "(", "1", ")"),
        nest("x := ", "1 + 2 * (", "1", ")"),
        nest("x := ", "- ", "y", ""),
        nest("x := ", "not ", "y", ""),
        nest("fun f(bool b) { return 1 } x := ", "f(a or b and 0 < 1 + 2 * ", "1", ")"),
        nest("a := [0]; x := ", "a[", "0", "]"),
        nest("x := ", "{f: ", "1", "}"),
        nest("", "{", "x++", "}"),
        nest("", "(", "x++", ")"),
        nest("", "if x then ", "x++", ""),
        nest("", "if x { x++ } else { ", "x++", "}"),
        nest("", "while x do ", "x++", " end"),
        nest("", "for i := 1 to 2 { ", "x++", "}"),
        nest("", "do ", "x++", "; while x"),
        nest("", "var x := 1 in ", "x++", " end"),
        nest("", "[", "x++", "]1"),
        nest("x := ", "old(", "y", ")"),
        nest("", "repeat ", "x++", " until x"),
    ]
}

#[test]
fn nesting_works_up_to_the_limit() {
    run_with_main_stack_size(|| {
        for source in generate_nested_programs(MAX_NESTING_DEPTH) {
            assert!(lower_source(&source).size() > 1);
        }
    });
}

#[test]
fn deeper_nesting_is_one_error() {
    run_with_main_stack_size(|| {
        let mut sources = generate_nested_programs(MAX_NESTING_DEPTH + 1);
        sources.push(format!("x := {}", "(".repeat(1_000_000)));
        sources.push("(".repeat(1_000_000));
        sources.push(format!("x := a{}", "[0]".repeat(100_000)));
        for source in sources {
            let messages: Vec<_> =
                collect_errors(&source).into_iter().map(|error| error.message).collect();
            assert_eq!(messages, ["this is nested more than 1000 levels deep"], "{source:.80}");
        }
        let functions = "fun f() { ".repeat(100_000);
        assert_eq!(collect_errors(&functions).len(), 20);
    });
}

#[test]
fn chains_may_have_any_length() {
    assert_eq!(run_source(&format!("x := 0{}", " + 1".repeat(100_000))), "x = 100000");
    assert_eq!(run_source(&format!("x := 1{}", " and 1 or 0".repeat(50_000))), "x = true");
    assert_eq!(run_source(&format!("x := 0\n{}", "x++\n".repeat(1_000_000))), "x = 1000000");
    assert_eq!(run_source(&format!("print len([0{}])", ", 1".repeat(100_000))), "100001");
    let arms: String = (1..20_000).map(|k| format!(" else if x = {k} then print {k}")).collect();
    assert_eq!(run_source(&format!("x := 19999; if x = 0 then skip{arms}")), "19999");
    assert_eq!(run_source(&format!("x := 19999; if x = 0 then skip{arms} end")), "19999");
}

#[test]
fn definite_assignment_is_linear_in_variables_and_exits() {
    let variables: String = (0..20_000).map(|k| format!("v{k} := 1;")).collect();
    let exits = "if c { t := 1; break } if c { halt }\n".repeat(50_000);
    assert_eq!(list_inputs(&format!("while true {{ {variables} {exits} }}")), ["c", "t"]);
}

#[test]
fn long_tokens_are_scanned_up_to_the_limit() {
    let long = "é".repeat(1_000_000);
    assert_eq!(run_source(&format!("{long} := 1 // {long}\nprint \"{long}\"")), long);
    assert_eq!(run_source(&format!("x := 1{} % 7", "0".repeat(6000))), "x = 1");
    assert_eq!(run_source(&format!("{} print 1", "(* (* *)".repeat(100_000))), "1");
    assert_rejected(&format!("x := {}", "9".repeat(1_000_001)), "9", "1000001 digits");
}

#[test]
fn arrays_nest_beyond_ir_type_depth() {
    let array = format!("{}1{}", "[".repeat(260), "]".repeat(260));
    let source = format!("a := {array}; print a, a{}", "[0]".repeat(260));
    run_with_main_stack_size(move || assert_eq!(run_source(&source), format!("{array} 1")));
}
