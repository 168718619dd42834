//! The constructs that a program contains. Those of a reduced program are the *trigger* of its bug:
//! a program that lacks one of them is unlikely to fail for the same reason.

use std::collections::BTreeSet;

use cranelift_entity::EntitySet;
use imp_frontend::bril::UNLABELLED_BLOCK_STEM;
use imp_ir::{Const, Function, Module, Op, Symbols, Type};

use crate::reduce::TestCase;

/// An integer beyond this magnitude can overflow in one multiplication.
const MAX_SMALL_INTEGER: u64 = 1 << 31;

/// The number of one-letter names that the generator uses before `v26`.
const LETTER_COUNT: usize = 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Construct {
    /// An operation, other than those that nearly every program has.
    Opcode(&'static str),
    FloatVariable,
    NegativeZero,
    NegativeInteger,
    LargeInteger,
    /// An assignment to a parameter, or a second assignment to a variable.
    Reassignment,
    /// In Bril, a name of the kind that passes invent, such as `a_1`. The reducer shortens it,
    /// unless the finding depends on it.
    InventedVariableName,
    InventedLabel,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ConstructSet(BTreeSet<Construct>);

impl ConstructSet {
    pub fn collect(test_case: &TestCase) -> ConstructSet {
        let Module { funcs, symbols, .. } = &test_case.module;
        let mut constructs = ConstructSet::collect_instructions(&test_case.module);
        if test_case.source.language.is_bril() {
            funcs.values().for_each(|func| constructs.insert_names(func, symbols));
        }
        constructs
    }

    /// Returns the constructs of `module`, except for those of its names.
    pub fn collect_instructions(module: &Module) -> ConstructSet {
        let mut constructs = ConstructSet::default();
        module.funcs.values().for_each(|func| constructs.insert_instructions(func));
        constructs
    }

    pub fn is_superset(&self, other: &ConstructSet) -> bool {
        self.0.is_superset(&other.0)
    }

    /// Returns whether this set has all of `trigger`. An empty trigger characterises no bug, so
    /// only the empty set matches it.
    pub fn matches(&self, trigger: &ConstructSet) -> bool {
        self == trigger || (!trigger.0.is_empty() && self.is_superset(trigger))
    }

    /// Returns whether a reduced program with this set probably has the same bug as one with
    /// `trigger`. Reduction leaves incidental values, so those count only if `trigger` has no opcode.
    pub fn is_duplicate_of(&self, trigger: &ConstructSet) -> bool {
        use Construct::{InventedLabel, InventedVariableName, Opcode};
        let mut required = trigger.clone();
        if trigger.0.iter().any(|construct| matches!(construct, Opcode(_))) {
            required
                .0
                .retain(|kept| matches!(kept, Opcode(_) | InventedVariableName | InventedLabel));
        }
        self.matches(&required)
    }

    /// Removes the constructs that `other` lacks.
    pub fn intersect(&mut self, other: &ConstructSet) {
        self.0.retain(|construct| other.0.contains(construct));
    }

    fn insert_instructions(&mut self, func: &Function) {
        let mut assigned_vars = EntitySet::new();
        assigned_vars.extend(func.params.iter().copied());
        for inst in func.insts() {
            let data = &func[inst];
            if !matches!(data.op, Op::Copy | Op::Print | Op::Return | Op::Jump(_)) {
                self.0.insert(Construct::Opcode(data.op.name()));
            }
            let constants = data.args.iter().filter_map(|&arg| func.constant_value(arg));
            self.0.extend(constants.filter_map(classify_constant));
            if data.dest.is_some_and(|dest| !assigned_vars.insert(dest)) {
                self.0.insert(Construct::Reassignment);
            }
        }
        if func.vars().any(|var| func[var].ty == Type::F64) {
            self.0.insert(Construct::FloatVariable);
        }
    }

    fn insert_names(&mut self, func: &Function, symbols: &Symbols) {
        if !func.vars().all(|var| is_plain_var_name(&symbols.format_name(func[var].name))) {
            self.0.insert(Construct::InventedVariableName);
        }
        if !func.layout.iter().all(|&block| is_plain_label(&symbols.format_name(func[block].name)))
        {
            self.0.insert(Construct::InventedLabel);
        }
    }
}

fn classify_constant(value: &Const) -> Option<Construct> {
    match *value {
        Const::I64(value) if value.unsigned_abs() > MAX_SMALL_INTEGER => {
            Some(Construct::LargeInteger)
        }
        Const::I64(..0) => Some(Construct::NegativeInteger),
        Const::F64(bits) if bits == (-0.0f64).to_bits() => Some(Construct::NegativeZero),
        _ => None,
    }
}

/// Returns whether `name` is a variable name that the generator or the reducer uses by default.
fn is_plain_var_name(name: &str) -> bool {
    let index = name.strip_prefix('v').and_then(|digits| digits.parse::<usize>().ok());
    (name.len() == 1 && name != "_") || index.is_some_and(|index| index >= LETTER_COUNT)
}

/// Returns whether `name` is a label that the generator or the reducer uses by default.
fn is_plain_label(name: &str) -> bool {
    name.starts_with(UNLABELLED_BLOCK_STEM)
        || name.strip_prefix(['l', 'L']).is_some_and(|digits| digits.parse::<usize>().is_ok())
}

#[cfg(test)]
mod tests {
    use imp_validate::{Language, Source};

    use super::*;

    fn is_duplicate(text: &str, earlier_text: &str) -> bool {
        let [constructs, trigger] = [text, earlier_text].map(|text| {
            let source = Source::new("reduced.bril", text, Language::Bril);
            let module = source.lower(&[]).unwrap();
            ConstructSet::collect(&TestCase::new(source, module))
        });
        constructs.is_duplicate_of(&trigger)
    }

    #[test]
    fn values_separate_findings_only_without_opcodes() {
        let multiply = "@main(a: int) { b: int = mul a a; print b; }";
        let multiply_negative = "@main { a: int = const -1; b: int = mul a a; print b; }";
        assert!(is_duplicate(multiply, multiply_negative));
        assert!(!is_duplicate(&multiply.replace("mul", "add"), multiply));

        let signed_zero = "@main { a: float = const -0.0; b: float = const 0.0; print b; }";
        let collision = "@main(a_1: int) { a: int = const 0; a: int = const 1; print a_1; }";
        assert!(!is_duplicate(collision, signed_zero) && !is_duplicate(signed_zero, collision));
        assert!(is_duplicate(collision, collision));
    }
}
