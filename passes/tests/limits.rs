//! Fixpoints, the iteration limit and the code-growth budget.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use imp_ir::{Form, Module};
use imp_passes::{Change, Pass, Pipeline, PipelineOptions, PipelineStatistics};

/// The length of the chains, which exceeds the iteration limit.
const CHAIN_LENGTH: usize = 150;

fn run_pipeline(pipeline: &Pipeline, text: &str) -> (Module, PipelineStatistics) {
    let mut module = imp_ir::text::parse(text).unwrap();
    let options = PipelineOptions { verify: true, ..PipelineOptions::default() };
    let statistics = pipeline.run(&mut module, options).unwrap();
    (module, statistics)
}

fn run_passes(passes: &str, text: &str) -> (Module, PipelineStatistics) {
    run_pipeline(&passes.parse().unwrap(), text)
}

/// Returns a program in which each function passes `k + 1` to the next, and returns its result plus
/// 1.
fn generate_call_chain(main_body: &str, last_body: &str) -> String {
    let mut text = format!("fun @main(x: int) {{\nentry:\n{main_body}\nreturn\n}}\n");
    for index in 0..CHAIN_LENGTH {
        let next = index + 1;
        text += &format!(
            "fun @f{index}(k: int) -> int {{\nentry:\nj = k + 1\nr = @f{next}(j)\ns = r + 1\nreturn s\n}}\n"
        );
    }
    text + &format!("fun @f{CHAIN_LENGTH}(k: int) -> int {{\nentry:\n{last_body}\n}}\n")
}

#[test]
fn constants_cross_a_call_chain_in_one_run() {
    let text = generate_call_chain("r = @f0(0)\nprint(r)", "return k");
    let (module, _) = run_passes("constant-args, [const-prop]", &text);
    assert!(module.to_string().contains(&format!("print({})", 2 * CHAIN_LENGTH)));
}

#[test]
fn dead_values_leave_a_call_chain_in_one_run() {
    let text = generate_call_chain("r = @f0(x)", "print(0)\nreturn k");
    let (module, _) = run_passes("dead-args, [dce]", &text);
    for func in module.funcs.values().skip(1) {
        assert_eq!((func.params.len(), func.return_type), (0, None));
    }
}

#[test]
fn repeated_deep_expression_is_eliminated_in_one_run() {
    let mut text = "fun @main(x: int) {\nentry:\n".to_owned();
    for name in ["a", "b"] {
        text += &format!("{name}0 = x * x\n");
        for index in 1..=CHAIN_LENGTH {
            text += &format!("{name}{index} = {name}{} * x\n", index - 1);
        }
    }
    text += &format!("print(a{CHAIN_LENGTH}, b{CHAIN_LENGTH})\nreturn\n}}");
    let (module, _) = run_passes("cse, [copy-prop, dce]", &text);
    assert_eq!(module.size(), CHAIN_LENGTH + 3);
}

#[test]
fn pass_that_reports_a_change_in_every_run_stops_at_the_iteration_limit() {
    static RUN_COUNT: AtomicUsize = AtomicUsize::new(0);
    let oscillate = Pass::function(
        "oscillate",
        |_, _| {
            RUN_COUNT.fetch_add(1, Relaxed);
            Change::Instructions
        },
        "",
    );
    // The limit is reset between the two fixpoints.
    let pipeline = Pipeline::of([oscillate.clone()]).then(Pipeline::of([oscillate]));
    let (_, statistics) = run_pipeline(&pipeline, "fun @main() {\nentry:\nreturn\n}");
    assert_eq!(statistics.oscillating, ["oscillate"]);
    assert_eq!(RUN_COUNT.load(Relaxed), 2 * statistics.iteration_count);
}

#[test]
fn nested_fixpoints_do_not_multiply_the_iteration_limit() {
    // Each branch is folded only in the iteration after the one before it.
    let mut text = "fun @main(x: int) {\nentry:\ny = x\n".to_owned();
    for index in 0..400 {
        text += &format!(
            "c = y == x\nif c goto join{index} else square{index}\n\
             square{index}:\ny = y * y\ngoto join{index}\njoin{index}:\n"
        );
    }
    let (_, statistics) = run_passes("[[cleanup], licm]", &(text + "print(y)\nreturn\n}"));
    assert!(statistics.oscillating.contains(&"simplify"), "{statistics:?}");
    let simplify = statistics.timings.iter().find(|timing| timing.pass == "simplify").unwrap();
    assert_eq!(simplify.run_count, 100);
}

/// Returns a function with `count` loops in sequence, each of which can be fully unrolled.
fn generate_loops(count: usize) -> String {
    let mut text = "fun @main() {\nentry:\n".to_owned();
    for index in 0..count {
        text += &format!(
            "i = 0\ngoto loop{index}\nloop{index}:\nc = i < 40\nif c goto body{index} else done{index}\n\
             body{index}:\nprint(i)\ni = i + 1\ngoto loop{index}\ndone{index}:\n"
        );
    }
    text + "return\n}"
}

#[test]
fn exhausted_growth_budget_is_reported() {
    let get_limited_passes =
        |count| run_passes("copy-prop, full-unroll", &generate_loops(count)).1.budget_limited;
    assert_eq!(get_limited_passes(1), [""; 0]);
    assert_eq!(get_limited_passes(5), ["full-unroll"]);
}

#[test]
fn inner_loop_that_cannot_be_unrolled_is_charged_to_the_growth_budget() {
    // Every value is known in each iteration, but the inner loop has no induction variable.
    let text = format!(
        "fun @main() {{\nentry:\ni = 0\ngoto outer\nouter:\nc = i < 8\nif c goto start else done\n\
         start:\nj = 1\nx = i\ngoto inner\ninner:\n{}j = j * 2\nd = j < 3\nif d goto inner else next\n\
         next:\nprint(x)\ni = i + 1\ngoto outer\ndone:\nreturn\n}}",
        "x = x * 3\nx = x % 1009\n".repeat(35),
    );
    let (module, statistics) = run_passes("[cleanup], full-unroll", &text);
    assert_eq!(statistics.budget_limited, ["full-unroll"]);
    assert_eq!(module.to_string(), run_passes("cleanup", &text).0.to_string());
}

#[test]
fn evaluation_reports_an_exhausted_growth_budget() {
    // With a parameter, `main` cannot be replaced as a whole.
    let text = generate_loops(1).replace("@main()", "@main(x: int)").replace("i < 40", "i < 400");
    assert_eq!(run_passes("copy-prop, evaluate", &text).1.budget_limited, ["evaluate"]);
}

#[test]
fn module_pass_does_not_refill_the_growth_budget() {
    let unroll = || "copy-prop, full-unroll".parse::<Pipeline>().unwrap();
    let touch = Pipeline::of([Pass::module("touch", |_| true, "").run_once()]);
    let (expected, _) = run_pipeline(&unroll(), &generate_loops(5));
    let (actual, _) = run_pipeline(&unroll().then(touch).then(unroll()), &generate_loops(5));
    assert_eq!(actual.to_string(), expected.to_string());
}

/// Returns `depth` nested branches that each assign their own variable, which is printed at the
/// end.
fn generate_nested_branches(depth: usize) -> String {
    let mut text = "fun @main(x: int) {\nentry:\n".to_owned();
    for level in 0..depth {
        text += &format!("v{level} = 0\n");
    }
    for level in 0..depth {
        text += &format!(
            "c = x > {level}\nif c goto then{level} else join{level}\nthen{level}:\nv{level} = x + {level}\n"
        );
    }
    for level in (0..depth).rev() {
        text += &format!("goto join{level}\njoin{level}:\nprint({level})\n");
    }
    for level in 0..depth {
        text += &format!("print(v{level})\n");
    }
    text + "return\n}"
}

#[test]
fn ssa_destruction_adds_few_copies_to_nested_branches() {
    let text = generate_nested_branches(100);
    let original_size = imp_ir::text::parse(&text).unwrap().size();
    let (module, statistics) = run_pipeline(&Pipeline::full(), &text);
    assert_eq!(statistics.budget_limited, [""; 0]);
    assert_eq!(statistics.phi_limited, [""; 0]);
    assert!(module.size() < original_size + 50, "{original_size} grew to {}", module.size());
}

#[test]
fn ssa_destruction_adds_few_copies_to_a_wide_join() {
    let arms = expand_levels(
        "c = n == #\nif c goto set# else next#\nset#:\nflag# = 1\ngoto join\nnext#:\n",
    );
    let text = format!(
        "fun @main(n: int) {{\nentry:\n{}{arms}goto join\njoin:\n{}return\n}}",
        expand_levels("flag# = 0\n"),
        expand_levels("print(flag#)\n"),
    );
    let original_size = imp_ir::text::parse(&text).unwrap().size();
    let (module, statistics) = run_pipeline(&Pipeline::full(), &text);
    assert_eq!(statistics.phi_limited, [""; 0]);
    assert!(module.size() < original_size + 50, "{original_size} grew to {}", module.size());
}

#[test]
fn ssa_destruction_adds_few_copies_to_early_exits() {
    // Each variable is 0 on the exits before its assignment, and a copy of `n` on the others.
    let expand = |template: &str| -> String {
        (0..100).map(|index| template.replace('#', &index.to_string())).collect()
    };
    let text = format!(
        "fun @main(n: int) {{\nentry:\n{}{}goto join\njoin:\n{}return\n}}",
        expand("v# = 0\n"),
        expand("c = read()\np = c < #\nif p goto join else next#\nnext#:\nv# = n\n"),
        expand("print(v#)\n"),
    );
    let original_size = imp_ir::text::parse(&text).unwrap().size();
    let (module, _) = run_pipeline(&Pipeline::full(), &text);
    assert!(module.size() < 2 * original_size, "{original_size} grew to {}", module.size());
}

#[test]
fn function_with_too_many_phis_stays_in_non_ssa_form() {
    let text = generate_nested_branches(500);
    let (module, statistics) = run_passes("ssa, [cleanup]", &text);
    assert_eq!(statistics.phi_limited, ["ssa"]);
    assert_eq!(statistics.budget_limited, [""; 0]);
    assert_eq!(module.funcs[module.main().unwrap()].form, Form::NonSsa);
    // The last variables are untracked. Both of their definitions stay, and reach their use.
    let result = module.to_string();
    for expected in ["v499 = 0", "v499 = x + 499", "print(v499)"] {
        assert!(result.contains(expected), "{expected}");
    }
}

/// Returns a branch whose arms are `then_arm` and `else_arm`.
fn generate_diamond(then_arm: &str, else_arm: &str) -> String {
    format!(
        "fun @main(n: int) {{\nentry:\np = n < 0\nif p goto a else b\n\
         a:\n{then_arm}goto c\nb:\n{else_arm}goto c\nc:\nreturn\n}}"
    )
}

#[test]
fn long_common_heads_and_tails_are_merged_in_one_run() {
    // Each instruction uses the result of the one before it.
    let chain = "x = n * n\n".to_owned() + &"x = x * n\nprint(x)\n".repeat(CHAIN_LENGTH);
    let heads = generate_diamond(&format!("{chain}print(1)\n"), &format!("{chain}print(2)\n"));
    let tails = generate_diamond(&format!("print(1)\n{chain}"), &format!("print(2)\n{chain}"));
    for (pass, text) in [("hoist", heads), ("merge-tails", tails)] {
        let (module, _) = run_passes(&format!("{pass}, [dce]"), &text);
        assert_eq!(module.to_string().matches("print(").count(), CHAIN_LENGTH + 2, "{pass}");
    }
}

/// Returns `main` with 500 nested branches. In each template, `#` stands for the level: `prologue`
/// precedes the branches, `store` is inside its branch, and `load` defines `t` after them.
fn generate_nested_stores(prologue: &str, store: &str, load: &str) -> String {
    let joins: String = (0..500).rev().map(|level| format!("goto j{level}\nj{level}:\n")).collect();
    format!(
        "fun @main(n: int) {{\nentry:\n{}{}{joins}{}return\n}}",
        expand_levels(prologue),
        expand_levels(&format!("p = n > #\nif p goto t# else j#\nt#:\n{store}\n")),
        expand_levels(&format!("{load}\nprint(t)\n")),
    )
}

fn expand_levels(template: &str) -> String {
    (0..500).map(|level| template.replace('#', &level.to_string())).collect()
}

#[test]
fn globals_beyond_the_phi_limit_remain_globals() {
    let text =
        expand_levels("global @g#: int\n") + &generate_nested_stores("", "@g# = n", "t = @g#");
    let (module, statistics) = run_passes("globals", &text);
    assert_eq!(statistics.phi_limited, ["globals"]);
    let result = module.to_string();
    assert!(!result.contains("@g0 = n") && !result.contains("= @g0\n"));
    assert!(result.contains("@g499 = n") && result.contains("= @g499\n"));
}

#[test]
fn aggregates_beyond_the_phi_limit_remain_in_memory() {
    let text = generate_nested_stores("a#: ptr<int> = alloc(1L)\n", "store(a#, n)", "t = load(a#)");
    let (module, statistics) = run_passes("promote", &text);
    assert_eq!(statistics.phi_limited, ["promote"]);
    assert_eq!(module.to_string(), run_passes("ssa", &text).0.to_string());
}

#[test]
fn omissions_under_no_growth_are_not_reported() {
    let function = format!("fun @f(k: int) {{\nentry:\n{}return\n}}", "print(k)\n".repeat(10));
    let calls = format!("fun @main(x: int) {{\nentry:\n{}return\n}}\n", "@f(x)\n".repeat(40));
    for (passes, text) in [("inline", calls + &function), ("full-unroll", generate_loops(5))] {
        let get_limited_passes =
            |ssa| run_passes(&format!("{ssa}, copy-prop, {passes}"), &text).1.budget_limited;
        assert_eq!(get_limited_passes("ssa<size-limit>"), [passes]);
        assert_eq!(get_limited_passes("ssa<no-growth>"), [""; 0]);
    }
}
