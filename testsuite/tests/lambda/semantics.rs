//! The semantics of λc terms, declarations and overrides, and the diagnostics for invalid programs.

use imp_opt::interp::Engine;
use imp_opt::{Input, Language, Source};
use imp_testsuite::krivine::Termination;
use imp_testsuite::{lower_source, run_module};

use super::{make_source, read_example, run_differential};

const DECLARATIONS: &str =
    "data list 1 = nil | cons 2; data nat 0 = zero | succ 1; axiom unproved; n := 5;";

fn collect_output(source: Source, arguments: &[i64]) -> String {
    let (output, termination) = run_differential(source, arguments, 1_000_000);
    assert_eq!(termination, Termination::Normal);
    output
}

fn add_override(mut source: Source, text: &str) -> Source {
    let span = source.append(Source::new("new.lc", text, Language::Lc)).unwrap();
    source.lambda.overrides.push(span);
    source
}

/// Returns the source location and message of the first compile-time or run-time error.
fn format_first_error(source: &Source) -> String {
    let error = match source.lower(&[]) {
        Err(mut errors) => errors.remove(0),
        Ok(module) => {
            run_module(&module, Engine::Fast, &Input::default()).outcome.error.unwrap().diagnostic
        }
    };
    format!("{} {}", source.format_location(error.span), error.message)
}

#[test]
fn eval_prints_value_of_term() {
    for (term, value) in [
        ("-7", "-7"),
        (".div -7 2 \\x.x", "-3"),
        (".mul n 100000000000000000000 (λx. x)", "500000000000000000000"),
        ("(\\x x. x) 1 2", "2"),
        ("(\\x y. x) 1 ((\\x. x x) (\\x. x x))", "1"),
        (".cc (\\k. k 1 2)", "1"),
        (".cc (\\k x. .print x (.le 2 x 9 (k (\\_. .add x 1 (\\y. y))))) 1", "1\n2"),
        (".add 1 .type", "<function>"),
        ("cons .type 1", "<function>"),
        (
            "cons .type (succ zero) (cons .type unproved (nil 0))",
            "cons (succ zero) (cons unproved nil)",
        ),
        ("list%case (cons .type 1 2) 0 (\\a b. b)", "2"),
        ("succ zero 0 (\\p. p)", "zero"),
        ("nat%mul (succ (succ zero)) (nat%sub (nat%of 9) (nat%div (nat%of 7) (nat%of 2)))", "12"),
        ("nat%le zero zero (nat%eq zero (succ zero) 1 (nat%sub zero (succ zero))) 2", "0"),
        ("peirce (\\k. k 4 .type)", "4"),
        ("excluded_middle (\\p. p) (\\refute. refute 8)", "8"),
        (".fix_3_2 (\\a b c. 1) (\\a b c. c) (\\a b. \\c. a)", "1"),
    ] {
        assert_eq!(
            collect_output(make_source(DECLARATIONS, &[term]), &[]),
            format!("{value}\n"),
            "{term}"
        );
    }
    assert_eq!(collect_output(make_source(DECLARATIONS, &[".print 1 .stop"]), &[]), "1\n");
}

#[test]
fn functions_and_constructors_accept_40_arguments() {
    let numbers: String = (1..=40).map(|n| format!(" {n}")).collect();
    let text =
        format!("data t 0 = wide 40; pick := \\{}. .sub x30 x2;", numbers.replace(' ', " x"));
    let evaluate = |term: String| collect_output(make_source(&text, &[&term]), &[]);
    assert_eq!(evaluate(format!("wide{numbers}")), format!("wide{numbers}\n"));
    assert_eq!(evaluate(format!("wide{numbers} pick (\\y. y)")), "28\n");
}

#[test]
fn infinite_value_is_truncated() {
    let module = lower_source(&make_source(DECLARATIONS, &[".fix_1_1 succ"]));
    let output = run_module(&module, Engine::Fast, &Input::default()).output;
    assert!(
        String::from_utf8(output).unwrap().trim_end_matches([')', '\n']).ends_with("(succ ...")
    );
}

#[test]
fn main_accepts_any_number_of_arguments() {
    let text = "main := \\a. .print a (\\b. .print b .stop);";
    let outputs = [&[][..], &[1], &[1, 2], &[1, 2, 3]]
        .map(|arguments| collect_output(make_source(text, &[]), arguments));
    assert_eq!(outputs, ["", "1\n", "1\n2\n", "1\n2\n"]);
    let module = lower_source(&make_source(
        "go := .fix_1_1 (\\go a b. go b a); main := .cc (\\k. go);",
        &[],
    ));
    assert!(module.to_string().starts_with("fun @main(a: int, b: int)"));
}

#[test]
fn witness_extraction_prints_witness_or_fails() {
    let text = read_example("excluded-middle.lc");
    assert_eq!(collect_output(make_source(&text, &["proof", "decide"]), &[37]), "37\n");
    let without_witness =
        run_differential(make_source(&text, &["proof 3", "\\x yes no. no"]), &[], 1_000);
    assert_eq!(without_witness.1, Termination::Stuck("no witness".into()));
}

#[test]
fn overrides_replace_declarations_by_name() {
    let mut unary =
        make_source(&read_example("arithmetic.lc"), &["nat%add (succ zero) (succ zero)"]);
    assert_eq!(collect_output(unary.clone(), &[]), "2\n");
    assert_eq!(collect_output(add_override(unary.clone(), "nat%add := \\m n. m;"), &[]), "1\n");
    unary.lambda.no_builtins = true;
    assert_eq!(collect_output(unary, &[]), "succ (succ zero)\n");

    let overrides =
        "n := 6; unproved := same; same := \\x. x; nil := 7; list%case := \\l. .print n l;";
    assert_eq!(
        collect_output(
            add_override(make_source(DECLARATIONS, &["list%case (unproved nil)"]), overrides),
            &[]
        ),
        "6\n7\n"
    );
    assert_eq!(collect_output(make_source("peirce := 1;", &["peirce"]), &[]), "1\n");
    let misspelt = add_override(make_source(DECLARATIONS, &["n"]), "n := 1;\nunprooved := 2;");
    assert_eq!(
        format_first_error(&misspelt),
        "new.lc:2:1 `unprooved` overrides no declaration and is never used"
    );
}

#[test]
fn errors_report_source_location() {
    for (text, expected) in [
        ("main := \\x. y;", "1:13 `y` is not bound"),
        ("main := (\\x. x) x;", "1:17 `x` is not bound"),
        ("f := 1\nmain := f;", "2:1 expected `;`, found `main`"),
        ("main := (1 // )\n", "1:10 expected `)`, found the end of the input"),
        ("main := \\. 1;", "1:10 expected a variable, found `.`"),
        ("main := ;", "1:9 expected a term, found `;`"),
        ("main = 1;", "1:6 expected `:=`, found `=`"),
        ("main := 1x;", "1:9 `1x` is not an integer"),
        ("main := .fix_2_3;", "1:9 `.fix_2_3` is not a constant"),
        ("main := .show 1;", "1:9 `.show` is not a constant"),
        ("axiom;", "1:6 expected a name, found `;`"),
        ("data t 0 = a | ;", "1:16 expected a constructor name, found `;`"),
        ("data t 0 = a 257;", "1:14 expected a count from 0 to 256"),
        ("data t 0 = a | a;", "1:16 `a` is declared twice"),
        ("main := .print 1 .type;", "1:18 stuck: the constant `.type` cannot be run"),
        ("main := a 1;\naxiom a;", "2:7 stuck: the axiom `a` cannot be run"),
        ("main := (\\f. f 1) 5;", "1:14 stuck: the integer 5 cannot be run"),
        (
            "main := .add 1 (\\x. x) .stop;",
            "1:17 stuck: `.add` was given a term that is not an integer",
        ),
        ("main := .div 1 0 .stop;", "1:9 division by zero"),
        ("data nat 0 = z | s 1;\nmain := nat%div z z .stop;", "2:9 division by zero"),
    ] {
        assert_eq!(format_first_error(&make_source(text, &[])), format!("test.lc:{expected}"));
    }
    assert_eq!(
        format_first_error(&make_source("", &[])),
        "test.lc the program does not define `main`"
    );
    assert_eq!(
        format_first_error(&make_source(DECLARATIONS, &["n )"])),
        "<term>:1:3 expected the end of the term, found `)`"
    );
}

#[test]
fn terms_nest_to_any_depth() {
    let depth = 20_000;
    for (open, close) in
        [("(", ")"), ("(\\x. x) (", ")"), ("(\\x. ", ") 1"), (".eq 0 1 .type (", ")")]
    {
        let text =
            format!("main := {} .print 1 .stop {};", open.repeat(depth), close.repeat(depth));
        assert_eq!(
            run_module(&lower_source(&make_source(&text, &[])), Engine::Fast, &Input::default())
                .output,
            b"1\n"
        );
    }
}
