//! `imp-opt analyze`: its views, equations, chains and widening.

mod generated;
mod statements;
mod textbook;

use crate::shell::Shell;

/// Returns the output of `imp-opt analyze` with the space-separated `args` for the IMP `program`.
fn analyze_imp(program: &str, args: &str) -> String {
    analyze_file("p.imp", program, args)
}

fn analyze_file(name: &str, program: &str, args: &str) -> String {
    let args: Vec<_> = ["analyze"].into_iter().chain(args.split(' ')).chain([name]).collect();
    Shell::new().with_file(name, program).run(&args).assert_exit_code(0).stdout
}

/// Asserts that `output` has the lines of `expected` consecutively, ignoring their indentation.
#[track_caller]
fn assert_contains_lines(output: &str, expected: &str) {
    let expected: Vec<_> = expected.trim().lines().map(str::trim).collect();
    let lines: Vec<_> = output.lines().map(str::trim).collect();
    assert!(lines.windows(expected.len()).any(|window| window == expected), "{output}");
}

const COUNTER: &str = "x := 0; while x < 100 do x := x + 1";

#[test]
fn standard_widening_jumps_to_infinity_and_narrowing_recovers_bound() {
    let output = analyze_imp(COUNTER, "intervals --trace --widening standard --per-statement");
    assert_contains_lines(
        &output,
        "Iteration 2
         Widening at 2
           x: [0, 0] ∇ [0, 1] = [0, +∞]
         label  entry           exit             changed
         2      {x >= 0}        {x >= 0}         yes
         3      {0 <= x <= 99}  {1 <= x <= 100}  yes

         Iteration 3
         Narrowing at 2
           x: [0, +∞] Δ [0, 100] = [0, 100]",
    );
    let descending = "x := 5; while x > -7 do x := x - 1";
    // The polyhedral widening is a join while the number of equalities decreases.
    for (analysis, operands) in [("intervals", "[5, 5] ∇ [4, 5]"), ("relations", "[4, 5] ∇ [3, 5]")]
    {
        let output = analyze_imp(descending, &format!("{analysis} --trace --widening standard"));
        assert_contains_lines(&output, &format!("Widening at while\n x: {operands} = [-∞, 5]"));
        assert_contains_lines(&output, "Narrowing at while\n x: [-∞, 5] Δ [-7, 5] = [-7, 5]");
    }
}

#[test]
fn threshold_widening_stops_at_loop_bound() {
    let output = analyze_imp(COUNTER, "intervals --trace --json");
    let report: serde_json::Value = serde_json::from_str(&output).unwrap();
    let iterations = report["functions"][0]["iterations"].as_array().unwrap();
    let steps = iterations[1..].iter().map(|visits| &visits[0]["extrapolation"]);
    assert!(steps.clone().all(|step| step["operator"] == "widening"));
    let results: Vec<_> = steps.map(|step| &step["bounds"][0]["result"]).collect();
    assert_eq!(results, ["[0, 1]", "[0, 99]", "[0, 100]"]);
}

#[test]
fn equations_of_basic_blocks_have_their_gen_and_kill_sets() {
    assert_contains_lines(
        &analyze_imp(COUNTER, "liveness --equations"),
        "in[entry] = out[entry] − {x}
         in[while] = out[while] ∪ {x}
         in[do] = (out[do] − {x}) ∪ {x}
         in[done] = out[done] ∪ {x}
         out[entry] = in[while]
         out[while] = in[do] ∪ in[done]
         out[do] = in[while]
         out[done] = {}",
    );
    assert_contains_lines(
        &analyze_imp(COUNTER, "constants --equations"),
        "in[entry] = ι
         in[while] = out[entry] ⊔ out[do]
         in[do] = f_while→do(out[while])
         in[done] = f_while→done(out[while])
         out[entry] = f_entry(in[entry])",
    );
}

const BRIL_BRANCH: &str = "@main(p: bool) {
  x: int = const 1;
  br p .left .join;
.left:
  x: int = add x x;
.join:
  print x;
}";

#[test]
fn bril_has_chains_and_control_dependence() {
    let analyze =
        |analysis| analyze_file("p.bril", BRIL_BRANCH, &format!("{analysis} --syntax bril"));
    assert_contains_lines(
        &analyze("use-def"),
        "use  code               variable  definitions
         2    br p .left .join;  p         {?}
         3    x: int = add x x;  x         {1}
         5    print x;           x         {1, 3}",
    );
    assert_contains_lines(
        &analyze("def-use"),
        "definition  code               variable  uses
         ?           -                  p         {2}
         1           x: int = const 1;  x         {3, 5}
         3           x: int = add x x;  x         {5}",
    );
    assert_contains_lines(
        &analyze("post-dominators"),
        "block  ipdom  postdominators  frontier
         b1     join   {b1, join}      {}
         left   join   {left, join}    {b1}
         join   -      {join}          {}",
    );
    assert_contains_lines(
        &analyze("control-dependence"),
        "block  branches  edges        controls
         b1     {}        {}           {left}
         left   {b1}      {b1 → left}  {}
         join   {}        {}           {}",
    );
}

#[test]
fn branch_in_infinite_loop_controls_only_its_arms() {
    assert_contains_lines(
        &analyze_imp("while true { if x > 0 { x := 0 }; print x }", "control-dependence"),
        "while  {}        {}              {then}
         then   {while}   {while → then}  {}
         endif  {}        {}              {}",
    );
}

#[test]
fn inapplicable_options_are_rejected() {
    let shell = Shell::new().with_file("p.imp", COUNTER).with_file("p.bril", BRIL_BRANCH);
    for (args, message) in [
        ("liveness --per-statement p.bril", "p.bril is not one"),
        ("liveness --per-statement -O1 p.imp", "cannot be combined with passes"),
        ("liveness --widening standard p.imp", "not `liveness`"),
        ("loops --equations p.imp", "does not apply to `loops`"),
    ] {
        let args: Vec<_> = ["analyze"].into_iter().chain(args.split(' ')).collect();
        shell.run(&args).assert_exit_code(2).assert_stderr_contains(message);
    }
}
