//! The suites of `check`: small programs with assertions, each labelled safe or unsafe.

use crate::{list_files, resolve_project_path};

/// One program of a suite.
pub struct InvariantCase {
    /// The name and the label, as in `up-to-n: holds`.
    pub title: String,
    /// The IMP source.
    pub text: String,
}

impl InvariantCase {
    /// Returns whether the label is `holds`, which means that no execution fails.
    pub fn is_safe(&self) -> bool {
        match self.title.rsplit_once(": ") {
            Some((_, "holds")) => true,
            Some((_, "fails")) => false,
            _ => panic!("the title `{}` does not end in `: holds` or `: fails`", self.title),
        }
    }
}

/// Loads every case in the directory `suite` of `testsuite/programs`, in file order.
pub fn load_cases(suite: &str) -> Vec<InvariantCase> {
    let mut cases = Vec::new();
    for path in list_files(&resolve_project_path("testsuite/programs").join(suite), "imp") {
        let contents = std::fs::read_to_string(path).expect("the suite is readable");
        for case in contents.split("\n// case ").skip(1) {
            let (title, text) = case.split_once('\n').expect("a program follows its title");
            cases.push(InvariantCase { title: title.trim_end().to_owned(), text: text.to_owned() });
        }
    }
    cases
}
