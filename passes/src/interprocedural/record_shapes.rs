//! Interns the record shapes (hidden classes) that result from adding a field to a record of known
//! shape. It does not edit any instruction. Requires SSA form.
//!
//! ```text
//! r = record(x: a)
//! s = with(r, y: b)          `fold-tags` can now rewrite this as record(x: a, y: b)
//! ```
//!
//! This is a separate module pass because function passes run in parallel, with read-only access to
//! the shape table.

use imp_ir::Op;

use crate::manager::ModuleContext;
use crate::scalar::tagged::has_tagged_values;
use crate::scalar::tagged::kinds::InferredTags;

/// Maximum field count of a shape that this pass interns. Adding `n` fields one at a time creates
/// shapes with `n * n / 2` fields in total.
const MAX_SHAPE_FIELDS: usize = 32;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let symbols = &mut module_cx.module.symbols;
    let mut changed = false;
    for func in module_cx.module.funcs.values().filter(|func| has_tagged_values(func)) {
        if !func.insts().any(|inst| matches!(func[inst].op, Op::With(_))) {
            continue;
        }
        // Tag inference runs only to discover the shape transitions. Its result is discarded.
        InferredTags::with_shape_transitions(func, |shape, new_field| {
            if let Some(existing) = symbols.find_extended_shape(shape, new_field) {
                return Some(existing);
            }
            let fields = symbols.fields(shape);
            if fields.len() >= MAX_SHAPE_FIELDS {
                return None;
            }
            let extended = fields.iter().chain([&new_field]).map(|&field| (field, ())).collect();
            changed = true;
            Some(symbols.intern_shape(extended).expect("`new_field` is not in `shape`").0)
        });
    }
    if changed {
        // Passes that had converged may now make progress.
        for state in module_cx.function_states.values_mut() {
            state.reschedule_passes();
        }
    }
    changed
}
