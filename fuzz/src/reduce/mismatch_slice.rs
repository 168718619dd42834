//! An estimate, without running any pass, of the code that a wrong output depends on.

use imp_interp::Limits;
use imp_ir::Module;
use imp_validate::Finding;

use super::trace::{MAX_TRACED_STEPS, TraceSummary};
use super::{TestCase, Witness, ir};

/// Returns the backward slice of the first output of `test_case` that is wrong in `finding`, or
/// `None` if there is no such output.
pub(crate) fn slice_first_mismatch(test_case: &TestCase, finding: &Finding) -> Option<Module> {
    let witness = Witness::from_finding(finding, &test_case.input, Limits::default());
    let common_prefix_len = witness.common_prefix_len?;
    let limits = Limits { steps: MAX_TRACED_STEPS, ..witness.limits };
    let test_case = TestCase { input: witness.input, ..test_case.clone() };
    let trace = TraceSummary::record(&test_case, &limits, Some(common_prefix_len));
    let roots = trace.mismatch_calls.into_iter().chain([trace.first_mismatch?]).collect();
    let mut module = test_case.module;
    ir::retain_slice(&mut module, &roots);
    Some(module)
}
