//! The size metric that reduction minimises, and the lints that it must not make worse.

use cranelift_entity::EntitySet;
use imp_analysis::dataflow::{GenKill, Liveness, VariableScope, defined_vars, solve};
use imp_ir::{Cfg, Const, Function, Module, Op, Type};

use super::TestCase;

/// The size of a test case, ordered lexicographically. Every accepted edit strictly decreases it,
/// so reduction terminates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SizeMetric {
    function_count: usize,
    inst_count: usize,
    non_copy_count: usize,
    /// The total number of operands, parameters and blocks.
    entity_count: usize,
    /// The number of constant operands that are not in [`list_simple_constants`].
    complex_constant_count: usize,
    byte_count: usize,
}

impl SizeMetric {
    pub fn measure(test_case: &TestCase) -> SizeMetric {
        let byte_count = test_case.source.text().len();
        let mut size = SizeMetric { byte_count, ..SizeMetric::default() };
        for func in test_case.module.funcs.values() {
            size.function_count += 1;
            size.inst_count += func.size();
            size.entity_count += func.params.len() + func.layout.len();
            for inst in func.insts() {
                let data = &func[inst];
                size.non_copy_count += usize::from(data.op != Op::Copy);
                size.entity_count += data.args.len();
                let constants = data.args.iter().filter_map(|&arg| func.constant_value(arg));
                size.complex_constant_count +=
                    constants.filter(|value| !is_simple_constant(value)).count();
            }
        }
        size
    }
}

/// Returns the constants that may replace a value of type `ty`, simplest first.
pub(super) fn list_simple_constants(ty: Type) -> Vec<Const> {
    match ty {
        Type::Int | Type::I64 => [0, 1, 2, -1].map(|value| Const::integer(ty, value)).into(),
        Type::F64 => [0.0, 1.0].map(Const::float).into(),
        Type::Bool => [false, true].map(Const::Bool).into(),
        Type::Char => vec![Const::Char('a')],
        _ => Vec::new(),
    }
}

pub(super) fn is_simple_constant(value: &Const) -> bool {
    list_simple_constants(value.ty()).contains(value)
}

/// Counts of constructs that the IR verifier accepts, but that other tools, such as Bril's
/// `brilck`, may reject. A pass that fails on one is not necessarily buggy, so no edit may add any.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LintCounts {
    /// Variables that some path reads before assigning them.
    maybe_uninitialised_vars: usize,
    /// Uses, even unreachable ones, of a variable that has no definition.
    undefined_uses: usize,
    /// Non-void functions without a `return`, and paths that reach the end of a non-void function.
    missing_returns: usize,
}

impl LintCounts {
    pub fn measure(module: &Module) -> LintCounts {
        let mut counts = LintCounts::default();
        for func in module.funcs.values() {
            counts.maybe_uninitialised_vars += count_maybe_uninitialised_vars(func);
            counts.undefined_uses += count_undefined_uses(func);
            counts.missing_returns += count_missing_returns(func);
        }
        counts
    }

    /// Returns whether any count is greater than the corresponding one in `other`.
    pub fn exceeds(self, other: LintCounts) -> bool {
        self.maybe_uninitialised_vars > other.maybe_uninitialised_vars
            || self.undefined_uses > other.undefined_uses
            || self.missing_returns > other.missing_returns
    }
}

/// Counts the variables, other than parameters, that are live into the entry block.
fn count_maybe_uninitialised_vars(func: &Function) -> usize {
    let liveness = GenKill::new(func, Liveness::new(func, VariableScope::All));
    let solution = solve(func, &Cfg::new(func), &liveness);
    let live_bits = solution.before(func.entry()).ones();
    let live_vars = live_bits.map(|bit| liveness.problem.variables()[bit]);
    live_vars.filter(|var| !func.params.contains(var)).count()
}

fn count_undefined_uses(func: &Function) -> usize {
    let mut defined = EntitySet::new();
    defined.extend(func.params.iter().copied());
    defined.extend(func.insts().flat_map(|inst| defined_vars(func, inst)).copied());
    let uses = func.insts().flat_map(|inst| func[inst].uses());
    uses.filter(|&var| !defined.contains(var)).count()
}

fn count_missing_returns(func: &Function) -> usize {
    let count_op = |op| func.insts().filter(|&inst| func[inst].op == op).count();
    let never_returns = func.return_type.is_some() && count_op(Op::Return) == 0;
    usize::from(never_returns) + count_op(Op::Unreachable)
}
