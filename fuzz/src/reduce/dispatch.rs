//! Selects the transformations for the language of a test case.

use imp_interp::Limits;
use imp_validate::{Language, Source};

use super::search::Reducer;
use super::{InterestingnessTest, ReductionControl, TestCase, Witness, bril_lines, imp, ir};

/// Reduces `test_case`, whose failing run is `witness`, while `interestingness_test` accepts it.
/// Returns the smallest test case found and the number of calls to `interestingness_test`.
///
/// A program without a `main` function is returned unchanged.
pub fn reduce_while(
    test_case: TestCase,
    witness: Witness,
    control: ReductionControl,
    interestingness_test: InterestingnessTest,
) -> (TestCase, usize) {
    if test_case.module.main().is_none() {
        return (test_case, 0);
    }
    let mut test_candidate = |candidate: &TestCase, limits: &Limits| {
        interestingness_test(&candidate.module, &candidate.input, limits)
    };
    let mut reducer = Reducer::new(make_editable(test_case), witness, control, &mut test_candidate);
    reduce_best(&mut reducer);
    (reducer.best, reducer.test_count)
}

/// Returns `test_case` in a language that has transformations. A lambda-calculus program is reduced
/// as the IR that it compiles to.
pub(super) fn make_editable(mut test_case: TestCase) -> TestCase {
    if test_case.source.language == Language::Lc {
        let text = test_case.module.to_string();
        test_case.source = Source::new(&test_case.source.name, text, Language::Ir);
        test_case.module = test_case.source.lower(&[]).expect("printed IR parses");
    }
    test_case
}

/// Runs all the transformations for the language of `reducer.best`.
pub(super) fn reduce_best(reducer: &mut Reducer) {
    let _span = tracing::info_span!("reduce").entered();
    if reducer.best.source.language == Language::Imp {
        return imp::reduce_source(reducer);
    }
    if reducer.best.is_desugared() {
        bril_lines::reduce_lines(reducer);
    }
    ir::reduce_module(reducer);
}
