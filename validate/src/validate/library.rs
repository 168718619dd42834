//! Compares two libraries, which are modules with no `main`, one function at a time.

use std::collections::BTreeMap;

use imp_ir::{Function, GlobalData, Module, Name, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::engines::EngineMismatch;
use super::harness::{Harness, collect_reachable_functions, is_supported_type};
use super::{Baseline, ComparisonMode, Options, Validation, Verdict};

/// The lengths of generated array arguments.
const ARRAY_LENGTHS: [usize; 5] = [0, 1, 2, 3, 5];

/// The length of the other array arguments when one is longer.
const SHORTER_ARRAY_LENGTH: usize = 2;

/// Maximum product of a library's size and its number of harnesses, each of which copies it. The
/// remaining functions are not called, and count as unreached.
const MAX_LINKED_SIZE: usize = 20_000_000;

/// Returns why a function of the library `original` cannot be called in `other`, if one cannot.
pub fn find_library_mismatch(original: &Module, other: &Module) -> Option<String> {
    if other.main().is_some() {
        return Some("it has a `main` function, and the original is a library".into());
    }
    let signatures: FxHashMap<_, _> = other
        .funcs
        .values()
        .map(|func| (other.symbols.format_name(func.name), get_signature(func)))
        .collect();
    original.funcs.values().find_map(|func| {
        let name = original.symbols.format_name(func.name);
        match signatures.get(&name) {
            None => Some(format!("it has no function `{name}`")),
            Some(signature) if *signature == get_signature(func) => None,
            Some(_) => Some(format!("its function `{name}` has other parameter or result types")),
        }
    })
}

fn get_signature(func: &Function) -> (Vec<Type>, Option<Type>) {
    (func.params.iter().map(|&param| func[param].ty).collect(), func.return_type)
}

/// Calls each function of the library `original`, and its counterpart in `other`, on generated
/// arguments. [`find_library_mismatch`] must accept the two.
///
/// # Errors
/// If the engines disagree, which is a bug in one of them.
pub fn compare_libraries(
    original: &Module,
    other: &Module,
    options: &Options,
) -> Result<Validation, Box<EngineMismatch>> {
    let options = Options { user_inputs: Vec::new(), ..options.clone() };
    let block_count = original.funcs.values().map(|func| func.layout.len()).sum();
    let mut total = Validation::new(0, block_count);
    let mut covered = FxHashSet::<(Name, usize)>::default();
    let max_harness_count = (MAX_LINKED_SIZE / original.size().max(1)).max(1);
    // For each function that was called: why no comparison of it was conclusive, if none was.
    let mut reasons = BTreeMap::<String, Option<String>>::new();
    for harness in generate_harnesses(original, other).take(max_harness_count) {
        let [program, other_program] = [original, other].map(|library| harness.link(library));
        let mut baseline = Baseline::new(&program, &options).expect("a harness has a `main`");
        baseline.add_inputs_for(&other_program, &options);
        let validation = baseline.compare(&other_program, ComparisonMode::Strict)?;

        let functions = program.funcs.values().take(program.funcs.len() - 1);
        let blocks =
            functions.flat_map(|func| (0..func.layout.len()).map(|index| (func.name, index)));
        covered
            .extend(blocks.enumerate().filter(|&(bit, _)| validation.covered[bit]).map(|it| it.1));
        total.covered_block_count = covered.len();
        let reason = reasons
            .entry(harness.function.clone())
            .or_insert_with(|| Some(validation.inconclusive_reason.clone().unwrap_or_default()));
        if validation.verdict != Verdict::Inconclusive {
            *reason = None;
        }
        total.merge(validation);
        if let Verdict::Differs(difference) = &mut total.verdict {
            difference.harness = Some(harness);
            return Ok(total);
        }
    }
    if let Some((function, reason)) = reasons.into_iter().find_map(|(name, it)| Some((name, it?))) {
        total.verdict = Verdict::Inconclusive;
        total.inconclusive_reason = Some(format!("in `{function}`, {reason}"));
    }
    Ok(total)
}

/// Returns the harnesses of each function of `original` whose signature has supported types.
fn generate_harnesses<'m>(
    original: &'m Module,
    other: &Module,
) -> impl Iterator<Item = Harness> + use<'m> {
    let other_globals: FxHashSet<_> = other
        .globals
        .values()
        .map(|global| (other.symbols.format_name(global.name), global.ty))
        .collect();
    original.funcs.iter().flat_map(move |(id, func)| {
        let (params, result) = get_signature(func);
        let has_length = params.iter().any(|&ty| ty == Type::Any || ty.element().is_some());
        let array_indices: Vec<_> =
            (0..params.len()).filter(|&index| params[index].element().is_some()).collect();
        let lengths = match params.into_iter().chain(result).all(is_supported_type) {
            false => &[][..],
            true if has_length => &ARRAY_LENGTHS[..],
            true => &ARRAY_LENGTHS[..1],
        };
        let has_several_arrays = array_indices.len() > 1 && !lengths.is_empty();
        let mut globals: Vec<&GlobalData> = Vec::new();
        for callee in collect_reachable_functions(original, id) {
            let callee = &original.funcs[callee];
            globals.extend(callee.insts().filter_map(|inst| match callee[inst].op {
                Op::GetGlobal(global) | Op::SetGlobal(global) => Some(&original.globals[global]),
                _ => None,
            }));
        }
        let mut globals: Vec<String> = (globals.into_iter())
            .map(|global| (original.symbols.format_name(global.name), global.ty))
            .filter(|global| is_supported_type(global.1) && other_globals.contains(global))
            .map(|(name, _)| name)
            .collect();
        globals.sort_unstable();
        globals.dedup();
        let function = original.symbols.format_name(func.name);
        let equal_lengths = lengths.iter().map(|&length| (length, None));
        let longer_params = array_indices.into_iter().filter(move |_| has_several_arrays);
        let unequal_lengths = longer_params.map(|index| (SHORTER_ARRAY_LENGTH, Some(index)));
        equal_lengths.chain(unequal_lengths).map(move |(array_length, longer_param)| Harness {
            function: function.clone(),
            array_length,
            longer_param,
            globals: globals.clone(),
        })
    })
}

impl Validation {
    /// Adds the runs of `other`, the validation of one more harness. A difference takes precedence
    /// over a match, and a match over an inconclusive verdict.
    fn merge(&mut self, other: Validation) {
        if other.verdict != Verdict::Inconclusive {
            self.verdict = other.verdict;
        }
        self.input_count += other.input_count;
        self.completed_input_count += other.completed_input_count;
        self.has_no_output &= other.has_no_output;
        self.inconclusive_reason = self.inconclusive_reason.take().or(other.inconclusive_reason);
        self.cutoffs.extend(other.cutoffs);
    }
}
