//! The page of `check`.

use crate::browser::Browser;
use crate::run::open_report;
use crate::shell::Shell;

const PROGRAM: &str = "assume y > 0 // </script><img src=x>
print x / y
assert 2 * x != 84
";

pub fn verdicts_appear_below_their_source_lines(browser: &mut Browser) {
    let shell = Shell::new().with_file("p.imp", PROGRAM);
    let mut run = open_report(browser, &shell, &["check", "p.imp"], "").assert_exit_code(1);
    assert_eq!(browser.get_visible_texts("#verdict .badge"), ["refuted"]);
    browser.assert_text_visible("#line-1", "</script><img src=x>");
    browser.assert_text_visible("#line-2 + .check", "the divisor is not zero");
    browser.assert_text_visible("#line-3 + .check", "the assertion can fail");
    browser.assert_text_visible("#line-3 + .check:focus .replay", "x=42");
    let notes = browser.get_visible_texts(".check dd");
    let verdicts =
        browser.get_visible_texts(".check .badge").into_iter().map(|verdict| verdict + ":");
    for text in notes.into_iter().chain(verdicts) {
        run = run.assert_stdout_contains(&text);
    }

    browser.press_keys("ArrowLeft");
    assert_eq!(browser.evaluate_script("location.hash"), "#check-1");
    browser.click_element("#totals button", "1 refuted");
    assert_eq!(browser.get_visible_texts(".check").len(), 1);
}
