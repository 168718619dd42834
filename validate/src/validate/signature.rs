//! Checks that two programs accept the same inputs.

use imp_interp::list_main_parameters;
use imp_ir::{Module, Type};

/// Returns why `other` cannot be run on the inputs of `original`, if it cannot. The parameters of
/// `main` are matched by index and type, not by name.
pub fn find_signature_mismatch(original: &Module, other: &Module) -> Option<String> {
    let expected = list_main_parameters(original)?;
    let Some(found) = list_main_parameters(other) else {
        return Some("it has no `main` function".into());
    };
    if expected.iter().map(|(_, ty)| ty).eq(found.iter().map(|(_, ty)| ty)) {
        return None;
    }
    Some(format!(
        "its `main` takes ({}), where the original takes ({})",
        format_parameters(&found),
        format_parameters(&expected)
    ))
}

fn format_parameters(params: &[(String, Type)]) -> String {
    params.iter().map(|(name, ty)| format!("{name}: {ty}")).collect::<Vec<_>>().join(", ")
}
