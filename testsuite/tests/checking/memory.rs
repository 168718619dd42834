//! The memory-safety suite: model-labelled Bril programs whose sizes are arguments.
//!
//! Each program of `testsuite/programs/memory` is safe. Its comments are the labels:
//!
//! | Comment | Meaning |
//! |---|---|
//! | ``# fails KIND: `OLD` => `NEW` `` | With `OLD` replaced by `NEW`, a check of this kind fails |
//! | `# unknown KIND` | One check of this kind is beyond the analysis |

use imp_opt::check::{PropertyKind, Report};
use imp_opt::{Language, Source};
use imp_testsuite::{list_files, lower_source, resolve_project_path};

use super::check_with_cross_validation;

/// Returns the path and the text of each program.
fn load_programs() -> Vec<(String, String)> {
    let paths = list_files(&resolve_project_path("testsuite/programs/memory"), "bril");
    assert!(!paths.is_empty());
    let load = |path| (format!("{path:?}"), std::fs::read_to_string(path).unwrap());
    paths.iter().map(load).collect()
}

fn check_bril(title: &str, text: &str) -> Report {
    let module = lower_source(&Source::new("test.bril", text, Language::Bril));
    check_with_cross_validation(&module, false, title)
}

/// Returns the lower-case kind of each check in `report` whose verdict is named `verdict`.
fn collect_kind_names(report: &Report, verdict: &str) -> Vec<String> {
    let properties = report.properties.iter().filter(|property| property.verdict.name() == verdict);
    let names = properties.map(|property| match property.kind {
        PropertyKind::Safety(_, _, kind) => format!("{kind:?}").to_lowercase(),
        kind => panic!("termination was not requested, but {kind:?} is checked"),
    });
    names.collect()
}

#[test]
fn safe_programs_are_proved() {
    for (path, text) in load_programs() {
        let report = check_bril(&path, &text);
        let expected: Vec<_> =
            text.lines().filter_map(|line| line.strip_prefix("# unknown ")).collect();
        assert_eq!(collect_kind_names(&report, "unknown"), expected, "{path}");
        assert_eq!(report.count_verdicts("refuted"), 0, "{path}");
    }
}

#[test]
fn injected_errors_are_refuted() {
    for (path, text) in load_programs() {
        let (labels, program) = text.split_once("\n\n").unwrap();
        for label in labels.lines().filter_map(|line| line.strip_prefix("# fails ")) {
            let [kind, old, _, new, _] = label.split('`').collect::<Vec<_>>()[..] else {
                panic!("{path} has the malformed label {label}");
            };
            let title = format!("{path}, {label}");
            assert_eq!(program.matches(old).count(), 1, "{title}");
            let report = check_bril(&title, &program.replace(old, new));
            let kind = kind.trim_end_matches(": ").to_owned();
            assert!(collect_kind_names(&report, "refuted").contains(&kind), "{title}");
        }
    }
}

#[test]
fn invariants_use_source_names() {
    let path = resolve_project_path("testsuite/programs/memory/sum.bril");
    let report = check_bril("sum", &std::fs::read_to_string(path).unwrap());
    let invariants: Vec<_> = report.properties.iter().map(|it| it.invariant.as_str()).collect();
    for expected in ["live(a)", "i < len(a)", "initialised(a)", "live allocations = 0"] {
        assert!(
            invariants.iter().any(|text| text.contains(expected)),
            "{expected}: {invariants:?}"
        );
    }
}
