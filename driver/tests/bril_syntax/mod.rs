//! `--syntax bril`, and the analyses of Bril's course.

use serde_json::{Value, json};

use crate::shell::{Shell, get_example_path};

const DIAMOND: &str = "@main(c: bool, a: int) {\n  x: int = const 1;\n  br c .left .b1;\n.left:\n  y: int = add a x;\n  jmp .end;\n  nop;\n.b1:\n  z: char = const 'z';\n.end:\n  print x;\n}\n";
const LOOP_AT_ENTRY: &str = "@main(c: bool) {\n.top:\n  br c .top .end;\n.end:\n}\n";

/// Returns the `column` of each block of `program` under `analysis`, by block name.
fn analyze_column(program: &str, analysis: &str, column: &str) -> Value {
    let shell = Shell::new().with_file("p.bril", program);
    let run = shell.run(&["analyze", analysis, "--syntax", "bril", "--json", "p.bril"]);
    let report: Value = serde_json::from_str(&run.assert_exit_code(0).stdout).unwrap();
    let blocks = report["functions"][0]["blocks"].as_array().unwrap().iter();
    blocks.map(|block| (block["name"].as_str().unwrap(), block[column].clone())).collect()
}

#[test]
fn defined_variables_accumulate_along_any_path() {
    let expected = json!({
        "b2": ["x"], "left": ["x", "y"], "b3": null, "b1": ["x", "z"], "end": ["x", "y", "z"],
    });
    assert_eq!(analyze_column(DIAMOND, "defined", "out"), expected);
}

#[test]
fn entry_block_is_added_before_a_jump_target() {
    let expected = json!({ "entry1": [], "top": ["top"], "end": [] });
    assert_eq!(analyze_column(LOOP_AT_ENTRY, "dominators", "frontier"), expected);
}

#[test]
fn expressions_and_constants_have_bril_syntax() {
    assert_eq!(analyze_column(DIAMOND, "available-exprs", "out")["left"], json!(["add a x"]));
    assert_eq!(analyze_column(DIAMOND, "constants", "out")["b2"]["x"], "1");
}

#[test]
fn traces_and_graphs_have_bril_syntax() {
    let shell = Shell::new().with_file("p.bril", DIAMOND);
    shell
        .run(&["run", "--trace", "--syntax", "bril", "p.bril", "true", "2"])
        .assert_stderr_contains("@main/b2")
        .assert_stderr_contains("y: int = add a x;");
    shell
        .run(&["--emit", "dot", "--syntax", "bril", "p.bril"])
        .assert_stdout_contains(r".b2:\l  x: int = const 1;\l  br c .left .b1;\l");
}

#[test]
fn dump_as_lowered_is_an_equivalent_bril_program() {
    let shell = Shell::new();
    let example = get_example_path("harmonic.bril");
    shell.run(&["--keep-ssa", &example, "-o", "ssa.bril"]).assert_exit_code(0);
    for file in [&example, "ssa.bril"] {
        let run = shell.run(&["-q", "--dump-after", "all", "--syntax", "bril", file]);
        assert!(run.stderr.starts_with("# as lowered\n@main(n: int) {\n.b1:\n"), "{}", run.stderr);
        shell
            .run_with_stdin(&run.stderr, &["diff", "--lang", "bril", file, "-"])
            .assert_exit_code(0);
    }
}

#[test]
fn dumps_show_what_bril_cannot_express() {
    let args = ["-O", "--dump-after", "all", "--diff", "--syntax", "bril"];
    Shell::new()
        .run(&[&args[..], &[&get_example_path("squares.bril")]].concat())
        .assert_exit_code(0)
        .assert_stderr_contains("+.test(sum.1: int, i.1: int):")
        .assert_stderr_contains("+  jmp .test(0, 1);");
}

#[test]
fn bril_syntax_needs_a_bril_program_and_no_dump_directory() {
    let shell = Shell::new().with_file("p.imp", "print x").with_file("p.bril", DIAMOND);
    shell
        .run(&["--syntax", "bril", "p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("is not one");
    shell.run(&["--syntax", "bril", "--dump-dir", "dumps", "p.bril"]).assert_exit_code(2);
    shell.run(&["--dump-dir", "dumps", "p.bril"]).assert_exit_code(0);
}
