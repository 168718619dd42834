//! The coinduction hypothesis: pairs of functions whose calls are treated as one uninterpreted
//! function, which stands for the target's. Every pair must itself be proved.
//!
//! The hypothesis applies only to calls inside the bodies being proved, and a call that does not
//! return must be matched in the other program. So `f(x) = 0` is not proved equal to `f(x) = f(x)`.

use cranelift_entity::SecondaryMap;
use imp_ir::text::Printer;
use imp_ir::{FuncId, Function, Module, Name, Op, Var};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::problem::{Problem, SIDES, SOURCE, TARGET, list_ops};
use crate::symbolic::{CallModel, CallModels, Parameter, ResultRelation};

/// A source function and a target function, and how their signatures relate.
#[derive(Clone)]
pub(crate) struct Pair {
    pub funcs: [FuncId; 2],
    /// The role of each parameter. The shared ones correspond in order.
    pub params: [Vec<Parameter>; 2],
    pub result: ResultRelation,
}

impl Pair {
    /// Whether the functions must agree on all arguments, and on their results.
    pub fn is_unconditional(&self) -> bool {
        self.result != ResultRelation::Dropped
            && self.params.iter().flatten().all(|role| *role == Parameter::Shared)
    }

    fn is_well_typed(&self, problem: &Problem) -> bool {
        let funcs = SIDES.map(|side| &problem.modules[side].funcs[self.funcs[side]]);
        let mut shared = [Vec::new(), Vec::new()];
        for side in SIDES {
            if self.params[side].len() != funcs[side].params.len() {
                return false;
            }
            for (role, &param) in self.params[side].iter().zip(&funcs[side].params) {
                let ty = funcs[side][param].ty;
                match role {
                    Parameter::Shared => shared[side].push((role, ty)),
                    Parameter::AtLeast(bound) if bound.ty() == ty && ty.is_integer() => {
                        shared[side].push((role, ty));
                    }
                    Parameter::Constant(value) if value.ty() == ty => {}
                    Parameter::Ignored if side == SOURCE => {}
                    _ => return false,
                }
            }
        }
        let return_types = funcs.map(|func| func.return_type);
        shared[SOURCE] == shared[TARGET]
            && match &self.result {
                ResultRelation::Shared => return_types[SOURCE] == return_types[TARGET],
                ResultRelation::AtLeast(bound) if !bound.ty().is_integer() => false,
                ResultRelation::AtLeast(value) | ResultRelation::Constant(value) => {
                    return_types == [Some(value.ty()); 2]
                }
                ResultRelation::Argument(index) => {
                    shared[SOURCE].get(*index).is_some_and(|it| return_types == [Some(it.1); 2])
                }
                ResultRelation::Dropped => return_types[TARGET].is_none(),
            }
    }
}

#[derive(Clone)]
struct NamedPair {
    pair: Pair,
    names: [String; 2],
}

pub(crate) struct Hypothesis<'a> {
    pub problem: &'a Problem<'a>,
    /// The pair of each function, for each side.
    pairs: [SecondaryMap<FuncId, Option<NamedPair>>; 2],
}

impl<'a> Hypothesis<'a> {
    /// Assumes each of `pairs` that is well typed, and shares no function with an earlier one.
    pub fn new(problem: &'a Problem<'a>, pairs: impl IntoIterator<Item = Pair>) -> Self {
        let mut hypothesis = Hypothesis { problem, pairs: Default::default() };
        for pair in pairs.into_iter().filter(|pair| pair.is_well_typed(problem)) {
            if SIDES.iter().all(|&side| hypothesis.pair(side, pair.funcs[side]).is_none()) {
                let names = SIDES.map(|side| problem.format_name(side, pair.funcs[side]));
                let named = NamedPair { pair, names };
                for side in SIDES {
                    hypothesis.pairs[side][named.pair.funcs[side]] = Some(named.clone());
                }
            }
        }
        hypothesis
    }

    /// The pair that contains function `id` of `side`.
    pub fn pair(&self, side: usize, id: FuncId) -> Option<&Pair> {
        self.pairs[side][id].as_ref().map(|named| &named.pair)
    }

    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.pairs[SOURCE].values().flatten().map(|named| &named.pair)
    }

    /// Whether function `id` of `side` is assumed to agree, on all arguments, with the function of
    /// the same name.
    pub fn is_interchangeable(&self, side: usize, id: FuncId) -> bool {
        self.pairs[side][id].as_ref().is_some_and(|NamedPair { pair, names }| {
            pair.is_unconditional() && names[SOURCE] == names[TARGET]
        })
    }

    /// Whether the functions of `pair` have the same text up to the names of their labels and
    /// variables, and they and their callees are interchangeable, so that they run in lockstep.
    pub fn is_unchanged(&self, pair: &Pair) -> bool {
        let modules = self.problem.modules;
        let funcs = SIDES.map(|side| &modules[side].funcs[pair.funcs[side]]);
        let format_function = |side: usize| format_canonically(modules[side], funcs[side]);
        pair.is_unconditional()
            && pair.result == ResultRelation::Shared
            && funcs[SOURCE].size() == funcs[TARGET].size()
            && list_ops(funcs[SOURCE])
                .filter_map(Op::callee)
                .all(|id| self.is_interchangeable(SOURCE, id))
            && format_function(SOURCE) == format_function(TARGET)
    }
}

/// Returns the text of `func`, with its labels and its variables numbered in order of first
/// occurrence. The renaming is injective, so it preserves behaviour.
fn format_canonically(module: &Module, func: &Function) -> String {
    let make_name = |number| Name { number, ..Name::TEMPORARY };
    let mut renamed = func.clone();
    let mut vars = IndexSet::<Var, FxBuildHasher>::from_iter(func.params.iter().copied());
    for (&block, number) in func.layout.iter().zip(1..) {
        renamed[block].name = make_name(number);
        vars.extend(&func[block].params);
        for &inst in &func[block].insts {
            vars.extend(func[inst].uses().chain(func[inst].dest));
        }
    }
    for (var, number) in vars.into_iter().zip(1..) {
        renamed[var].name = make_name(number);
    }
    Printer::new(module).write_function(&renamed).finish()
}

/// The hypothesis, as it applies to the calls of one side.
pub(super) struct SideModels<'a>(pub &'a Hypothesis<'a>, pub usize);

impl CallModels for SideModels<'_> {
    fn find_model(&self, callee: FuncId) -> Option<CallModel<'_>> {
        let &SideModels(hypothesis, side) = self;
        let NamedPair { pair, names } = hypothesis.pairs[side][callee].as_ref()?;
        let effects = hypothesis.problem.pair_effects(pair.funcs);
        let name = &names[SOURCE];
        Some(CallModel { name, effects, params: &pair.params[side], result: &pair.result })
    }

    fn allows_closure(&self, callee: FuncId) -> bool {
        self.0.is_interchangeable(self.1, callee)
    }
}
