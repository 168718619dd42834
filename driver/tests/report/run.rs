//! The page of a pipeline run.

use crate::browser::Browser;
use crate::shell::{RunResult, Shell, get_example_path};

const ADD_PROGRAM: &str = "@main(a: int, b: int) {\n  c: int = add a b;\n  print c;\n}\n";

/// Counts the graph nodes that overlap another node, and the sampled edge points inside a node.
const COUNT_COLLISIONS_SCRIPT: &str = "
    const nodes = [...document.querySelectorAll('.node')].map(({ style }) =>
        new DOMRect(...[style.left, style.top, style.width, style.height].map(parseFloat)));
    const overlaps = (a, b) =>
        a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const points = [...document.querySelectorAll('.edge path:not(.arrowhead)')].flatMap((path) =>
        Array.from({ length: path.getTotalLength() / 4 }, (_, i) => path.getPointAtLength(4 * i))
            .map(({ x, y }) => new DOMRect(x, y)));
    [...nodes, ...points].filter((a) => nodes.some((b) => overlaps(a, b))).length";

/// Runs the binary with `--html`, and opens the page with the URL fragment `fragment`.
pub fn open_report(
    browser: &mut Browser,
    shell: &Shell,
    args: &[&str],
    fragment: &str,
) -> RunResult {
    let run = shell.run(&[args, &["--html", "page.html"]].concat());
    browser.open_page(&shell.resolve_path("page.html"), fragment);
    run
}

/// Opens the report of `euclid.imp`. Only the remainder is observed, so the quotient is dead.
fn open_euclid_report(browser: &mut Browser, shell: &Shell, fragment: &str) -> RunResult {
    open_report(
        browser,
        shell,
        &["-O1", "--observe", "r", &get_example_path("euclid.imp")],
        fragment,
    )
    .assert_exit_code(0)
}

pub fn header_matches_command_line_summary(browser: &mut Browser) {
    let run = open_report(browser, &Shell::new(), &["-O", &get_example_path("gcd.imp")], "")
        .assert_exit_code(0);
    assert_eq!(browser.get_visible_texts("#verdict .badge"), ["same"]);
    let metrics = browser.get_visible_texts(".metric strong");
    let header = browser.get_visible_texts("#verdict").remove(0);
    let (verdict, proof) = header.split_once("; ").expect("the header has the proof's result");
    run.assert_stderr_contains(&format!("verdict  {verdict}\n"))
        .assert_stderr_contains(&format!("proof  {proof}\n"))
        .assert_stderr_contains(&format!("instructions  {} ", metrics[0].replace('→', "->")))
        .assert_stderr_contains(&format!("executed  {} ", metrics[1].replace('→', "->")));
    assert_eq!(browser.get_visible_texts("#chart .curve").len(), 2);
    browser.assert_text_visible("#chart text", "fix");
}

pub fn keys_navigate_passes_and_url_restores_state(browser: &mut Browser) {
    let shell = Shell::new();
    open_euclid_report(browser, &shell, "");
    assert_eq!(browser.get_visible_texts("#step h2"), ["as lowered"]);
    assert!(browser.get_visible_texts("nav .pass.no-op").is_empty());
    for (key, pass) in [("End", "dce"), ("ArrowLeft", "as lowered"), ("ArrowRight", "dce")] {
        browser.press_keys(key);
        assert_eq!(browser.get_visible_texts("#step h2"), [pass]);
    }

    let fragment = browser.evaluate_script("location.hash.slice(1)");
    open_euclid_report(browser, &shell, fragment.as_str().unwrap());
    assert_eq!(browser.get_visible_texts("#step h2"), ["dce"]);
    let summary = browser.get_visible_texts("#step p").remove(0);
    shell.run(&["passes"]).assert_stdout_contains(&summary[1..summary.len() - 1]);
    assert_eq!(browser.get_visible_texts("#ir .removed .text"), ["q = 0", "q = q + 1"]);
    browser.assert_text_visible("#remarks li", "line 6");

    browser.click_element("nav button.iteration", "no-op");
    browser.click_element("nav .pass.no-op", "");
    browser.assert_text_visible("#step", "changed nothing");
}

pub fn diffs_reconstruct_output_in_every_language(browser: &mut Browser) {
    let shell = Shell::new();
    let convert_example = |format, name| {
        shell.run(&["--emit", format, &get_example_path(name), "-o", &format!("p.{format}")])
    };
    convert_example("json", "harmonic.bril").assert_exit_code(0);
    convert_example("ir", "arrays.imp").assert_exit_code(0);
    for file in
        [&get_example_path("procedures.imp"), &get_example_path("squares.bril"), "p.json", "p.ir"]
    {
        let run =
            open_report(browser, &shell, &["-O", "--emit", "ir", file], "").assert_exit_code(0);
        browser.press_keys("End");
        browser.evaluate_script("document.getElementById('unfold')?.click()");
        let expected: Vec<_> = run.stdout.lines().map(str::trim).collect();
        assert_eq!(browser.get_visible_texts("#ir .line:not(.removed) .text"), expected, "{file}");
    }
}

pub fn selection_is_tracked_across_source_ir_and_passes(browser: &mut Browser) {
    let shell = Shell::new();
    open_euclid_report(browser, &shell, "");
    browser.click_element("#source .line", "q := q + 1");
    assert_eq!(browser.get_visible_texts("#ir .selected .text"), ["q = q + 1"]);
    browser.assert_text_visible("#inspector h3", "removed by dce");

    browser.click_element("#ir .line", "b <= r");
    assert_eq!(
        browser.get_visible_texts("#ir .def .text"),
        ["fun @main(a: int, b: int) {", "r = a", "r = r - b"]
    );
    assert_eq!(browser.get_visible_texts("#source .def .gutter"), ["2", "5"]);

    browser.click_element("#source .name", "b");
    assert_eq!(browser.get_visible_texts("#ir .highlight"), ["b"; 3]);
    browser.press_keys("Escape");
    assert!(browser.get_visible_texts(".selected, .def, .use").is_empty());

    // The keyboard can select a variable too.
    browser.evaluate_script("document.getElementById('source').focus()");
    browser.press_keys("ArrowDown ArrowDown v");
    browser.assert_text_visible("#inspector h3", "r in");
    assert_eq!(browser.get_visible_texts("#ir .use .highlight"), ["r"; 3]);
    browser.assert_text_visible("#ir .use", "r = r - b");
}

pub fn graph_shows_loops_counts_and_coverage(browser: &mut Browser) {
    let shell = Shell::new();
    open_report(browser, &shell, &["-O1", &get_example_path("gcd.imp")], "view=graph&func=gcd")
        .assert_exit_code(0);
    assert_eq!(browser.get_visible_texts(".edge.back").len(), 2);
    assert_eq!(browser.get_visible_texts(".node.loop-header .count"), ["×4"]);
    assert_eq!(browser.get_visible_texts(".node.unreached").len(), 1);
    browser.assert_text_visible(".node.unreached", "print(steps, a, b)");
    let colour = "getComputedStyle(document.querySelector(node + ' .block-label')).backgroundColor";
    let colours =
        browser.evaluate_script(&format!("['.node', '.node.loop-header'].map((node) => {colour})"));
    assert_ne!(colours[0], colours[1]);

    browser.press_keys("ArrowRight");
    assert_eq!(browser.get_visible_texts("#graph .drawing").len(), 2);
    browser.assert_text_visible("#graph h3", "Before");
}

pub fn graph_layout_has_no_overlaps(browser: &mut Browser) {
    let nested = "while i < n { j := 0; while j < i { if j == m { break }; if j > 5 { continue };
        j := j + 1; if j % 2 == 0 { print j } else { print i } }; i := i + 1 }";
    let irreducible =
        "@main(c: bool) {\n br c .a .b;\n.a:\n br c .a .b;\n.b:\n br c .a .end;\n.end:\n}";
    let shell =
        Shell::new().with_file("nested.imp", nested).with_file("irreducible.bril", irreducible);
    for file in ["nested.imp", "irreducible.bril"] {
        open_report(browser, &shell, &["--no-validate", file], "view=graph").assert_exit_code(0);
        assert!(browser.get_visible_texts(".edge.back").len() >= 2);
        assert_eq!(browser.evaluate_script(COUNT_COLLISIONS_SCRIPT), 0, "{file}");
    }
}

pub fn dataflow_view_converges_to_analyze_output(browser: &mut Browser) {
    let (shell, file) = (Shell::new(), get_example_path("euclid.imp"));
    for analysis in ["liveness", "reaching-defs", "intervals"] {
        open_report(browser, &shell, &[&file], &format!("view=dataflow&analysis={analysis}"))
            .assert_exit_code(0);
        browser.assert_text_visible(".node .set", "not yet visited");
        browser.press_keys(&["."; 30].join(" "));
        browser.assert_text_visible("aside", "fixpoint");

        let report = shell.run(&["analyze", analysis, "--json", "--trace", &file]).stdout;
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        let function = &report["functions"][0];
        let visits = function["iterations"].as_array().unwrap().iter();
        let visits: Vec<_> = visits.flat_map(|iteration| iteration.as_array().unwrap()).collect();
        let final_facts = function["blocks"].as_array().unwrap().iter().flat_map(|block| {
            let last = visits.iter().rfind(|visit| visit["block"] == block["name"]).unwrap();
            ["in", "out"].map(|side| serde_json::from_value(last[side].clone()).unwrap())
        });
        let expected: Vec<_> =
            final_facts.map(|set: Vec<String>| format!("{{{}}}", set.join(", "))).collect();
        assert_eq!(browser.get_visible_texts(".node .set"), expected);
        browser.press_keys(",");
        browser.assert_text_visible(
            ".toolbar",
            &format!("visit {} of {}", visits.len() - 1, visits.len()),
        );
    }
}

pub fn miscompilation_opens_at_failing_pass(browser: &mut Browser) {
    let shell = Shell::new().with_file("p.bril", ADD_PROGRAM);
    let passes = ["--pass-cmd", "cat", "--pass-cmd", "sed s/add/sub/"];
    let run =
        open_report(browser, &shell, &[&passes[..], &["p.bril"]].concat(), "").assert_exit_code(1);
    assert_eq!(browser.get_visible_texts("#verdict .badge"), ["differs"]);
    assert_eq!(browser.get_visible_texts("#step h2"), ["sed s/add/sub/"]);
    let [input, before, after] = browser.get_visible_texts("#finding pre").try_into().unwrap();
    run.assert_stderr_contains(&format!(
        "input: {input}\nbefore: finished, printing\n    {before}\n"
    ))
    .assert_stderr_contains(&format!("after: finished, printing\n    {after}\n"));
    // The instructions that the external pass printed are mapped back to the source.
    browser.click_element("#ir .added", "a - b");
    browser.assert_text_visible("#source .selected", "c: int = add a b;");
}

pub fn crashing_pass_shows_its_stderr(browser: &mut Browser) {
    let shell = Shell::new().with_file("p.bril", ADD_PROGRAM);
    open_report(browser, &shell, &["--pass-cmd", "echo no $((6 * 7)) >&2; exit 3", "p.bril"], "")
        .assert_exit_code(1);
    assert_eq!(browser.get_visible_texts("#verdict .badge"), ["crash"]);
    browser.assert_text_visible("#finding pre", "no 42");
}

pub fn program_text_is_not_interpreted_as_markup(browser: &mut Browser) {
    let markup = "</script><!--<script><img src=x onerror=alert(1)>&amp; {data} 😀";
    let main = serde_json::json!({ "name": "main", "instrs": [
        { "label": markup },
        { "op": "const", "dest": markup, "type": "int", "value": 1 },
        { "op": "print", "args": [markup] },
    ]});
    let bril = serde_json::json!({ "functions": [main, { "name": markup, "instrs": [] }] });
    let shell = Shell::new()
        .with_file("<img>.imp", &format!("print \"{markup}\"; x := 1 + 2; print x"))
        .with_file("<img>.json", &bril.to_string());
    for file in ["<img>.json", "<img>.imp"] {
        open_report(browser, &shell, &["-O1", file], "func=main").assert_exit_code(0);
        browser.assert_text_visible("h1", file);
        for (key, selector) in [("3", ".node"), ("2", ".node"), ("1", "#ir")] {
            browser.press_keys(key);
            browser.assert_text_visible(selector, markup);
            assert_eq!(
                browser.evaluate_script("document.querySelectorAll('img, script').length"),
                2
            );
        }
    }
    // Spans are in bytes in Rust, and in UTF-16 code units in the page.
    browser.click_element("#ir .line", "1 + 2");
    assert!(browser.get_visible_texts("#source .highlight").concat().ends_with("1+2"));
}

pub fn page_adapts_to_viewport_and_colour_scheme(browser: &mut Browser) {
    open_report(browser, &Shell::new(), &["-O", &get_example_path("procedures.imp")], "")
        .assert_exit_code(0);
    browser.set_viewport_width(360);
    for keys in ["End", "2", "3"] {
        browser.press_keys(keys);
        let overflow =
            "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.evaluate_script(overflow), 0, "{keys}");
    }
    let background = "getComputedStyle(document.body).backgroundColor";
    let light_background = browser.evaluate_script(background);
    browser.set_colour_scheme("dark");
    assert_ne!(browser.evaluate_script(background), light_background);
    browser.click_element("#theme", "");
    assert_eq!(browser.evaluate_script(background), light_background);
}

pub fn oversized_graph_shows_notice_and_code_view_works(browser: &mut Browser) {
    let program = "if (n < x) { x := x + 1 }\n".repeat(2_500) + "dead := n * 2; print x";
    let shell = Shell::new().with_file("p.imp", &program);
    open_report(browser, &shell, &["--passes", "dce", "--no-validate", "p.imp"], "view=graph")
        .assert_exit_code(0);
    assert!(shell.read_file("page.html").len() < 10_000_000);
    browser.assert_text_visible(".metric", "10,003 → 10,002");
    browser.assert_text_visible("#graph", "too large to draw");
    browser.press_keys("3");
    browser.assert_text_visible("#dataflow", "too large");
    browser.press_keys("1 End");
    assert_eq!(browser.get_visible_texts("#ir .removed .text"), ["dead = n * 2"]);
    browser.assert_text_visible("#source .changed", "dead := n * 2");
}

pub fn omitted_snapshot_shows_notice(browser: &mut Browser) {
    // With these names, the program as lowered exhausts the budget for listings.
    let name = "x".repeat(100_000);
    let program =
        format!("{name} := 1 + 2; unused := 3\n") + &format!("print {name}\n").repeat(210);
    let shell = Shell::new().with_file("p.imp", &program);
    open_report(browser, &shell, &["--passes", "dce,const-prop", "--no-validate", "p.imp"], "")
        .assert_exit_code(0);
    assert!(browser.get_visible_texts("#omitted").is_empty());
    browser.press_keys("ArrowRight");
    assert_eq!(browser.get_visible_texts("#step h2"), ["dce"]);
    browser.assert_text_visible("#omitted", "exceeds the size limits");
    assert!(browser.get_visible_texts("#ir").is_empty());
    browser.press_keys("End");
    browser.assert_text_visible("#step .tag", "includes the omitted passes");
    browser.assert_text_visible("#ir .removed", "unused = 3");
}
