//! Guesses the hypothesis: which functions correspond, and how their signatures relate.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use imp_ir::{Const, Form, FuncId, Function, Module, Op, Operand, Type};
use rustc_hash::FxHashMap;

use super::structure::ModuleStructure;
use crate::equivalence::checker::{Pair, Problem, SIDES, SOURCE, TARGET};
use crate::symbolic::{Parameter, ResultRelation};

/// A constant is followed through at most this many calls that pass it on.
const MAX_CALL_CHAIN: usize = 8;

/// Each parameter is bounded separately only for a function with at most this many.
const MAX_BOUNDED_PARAMS: usize = 3;

/// The parameters, by function and index, to which each call passes one constant.
type ConstantParams = FxHashMap<(FuncId, usize), Const>;

/// The current guess at the hypothesis, which is revised when one of its pairs fails.
pub(in crate::equivalence) struct Pairing<'a> {
    problem: &'a Problem<'a>,
    structures: &'a [ModuleStructure<'a>; 2],
    constant_params: [OnceCell<ConstantParams>; 2],
    /// For each source function, its current pair.
    pairs: SecondaryMap<FuncId, Option<Pair>>,
    /// For each source function whose first pair has failed, the pairs left to try, last first.
    alternatives: SecondaryMap<FuncId, Option<Vec<Pair>>>,
}

impl<'a> Pairing<'a> {
    /// Pairs the functions that have the same name, and then recursive ones with the same signature.
    pub fn new(problem: &'a Problem<'a>, structures: &'a [ModuleStructure<'a>; 2]) -> Self {
        let (constant_params, pairs, alternatives) = Default::default();
        let mut pairing = Pairing { problem, structures, constant_params, pairs, alternatives };
        let [source, target] = problem.modules;
        let mut unpaired: indexmap::IndexMap<String, FuncId> =
            target.funcs.keys().map(|id| (problem.format_name(TARGET, id), id)).collect();
        let used_results = problem.modules.map(count_used_results);
        for id in source.funcs.keys() {
            let Some(partner) = unpaired.swap_remove(&problem.format_name(SOURCE, id)) else {
                continue;
            };
            let mut pair = pairing.relate_signatures([id, partner]);
            if target.funcs[partner].form == Form::Ssa
                && pair.result == ResultRelation::Shared
                && used_results[TARGET][partner] < used_results[SOURCE][id]
            {
                pair.result = guess_result(&target.funcs[partner], partner).unwrap_or(pair.result);
            }
            if has_lost_param_use(&source.funcs[id], &target.funcs[partner])
                && let Some(restricted) = pairing.restrict_to_constants(&pair)
            {
                pairing.alternatives[id] = Some(vec![std::mem::replace(&mut pair, restricted)]);
            }
            pairing.pairs[id] = Some(pair);
        }
        for id in source.funcs.keys().filter(|&id| structures[SOURCE].is_recursive(id)) {
            let is_similar = |&partner: &FuncId| {
                structures[TARGET].is_recursive(partner)
                    && list_types(&source.funcs[id]) == list_types(&target.funcs[partner])
            };
            if pairing.pairs[id].is_none()
                && let Some(index) = unpaired.values().position(is_similar)
            {
                let partner = unpaired.swap_remove_index(index).expect("the index is in range").1;
                pairing.pairs[id] = Some(pairing.relate_signatures([id, partner]));
            }
        }
        pairing
    }

    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.pairs.values().flatten().cloned()
    }

    /// Revises the guess after the pair of source function `id` has failed, and returns whether
    /// there is another. A function that is no longer paired is executed in its callers.
    pub fn revise(&mut self, mut id: FuncId) -> bool {
        if self.problem.is_root(id) {
            // A caller may have violated the precondition of a revised pair.
            let is_revised =
                |&id: &FuncId| self.alternatives[id].is_some() && self.pairs[id].is_some();
            let Some(revised) = self.pairs.keys().find(is_revised) else { return false };
            id = revised;
        }
        let failed = self.pairs[id].take().expect("the function is paired");
        if self.alternatives[id].is_none() {
            self.alternatives[id] = Some(self.list_alternatives(&failed));
        }
        self.pairs[id] = self.alternatives[id].as_mut().and_then(Vec::pop);
        true
    }

    fn find_constant_param(&self, side: usize, key: (FuncId, usize)) -> Option<Parameter> {
        let constants = self.constant_params[side]
            .get_or_init(|| guess_constant_params(self.problem.modules[side]));
        constants.get(&key).cloned().map(Parameter::Constant)
    }

    /// If the parameters differ in number, those that only the source has are ignored, and those that
    /// only the target has should be constant.
    fn relate_signatures(&self, funcs: [FuncId; 2]) -> Pair {
        let modules = self.problem.modules;
        let names = SIDES.map(|side| list_param_names(modules[side], funcs[side]));
        let params = SIDES.map(|side| {
            let select_role = |(index, name)| match side {
                _ if names[SOURCE].len() == names[TARGET].len()
                    || names[1 - side].contains(name) =>
                {
                    Parameter::Shared
                }
                SOURCE => Parameter::Ignored,
                _ => self
                    .find_constant_param(side, (funcs[side], index))
                    .unwrap_or(Parameter::Ignored),
            };
            names[side].iter().enumerate().map(select_role).collect()
        });
        let [source_type, target_type] =
            SIDES.map(|side| modules[side].funcs[funcs[side]].return_type);
        let result = if source_type == target_type {
            ResultRelation::Shared
        } else {
            ResultRelation::Dropped
        };
        Pair { funcs, params, result }
    }

    /// Returns `pair` restricted to the constants that its callers seem always to pass, if any.
    fn restrict_to_constants(&self, pair: &Pair) -> Option<Pair> {
        restrict_params(pair, |index| self.find_constant_param(SOURCE, (pair.funcs[SOURCE], index)))
    }

    /// The functions may differ only on arguments that are never passed. A recursive one may also
    /// need a stronger induction hypothesis.
    fn list_alternatives(&self, pair: &Pair) -> Vec<Pair> {
        if !pair.is_unconditional() {
            return Vec::new();
        }
        if pair.result != ResultRelation::Shared {
            return vec![Pair { result: ResultRelation::Shared, ..pair.clone() }];
        }
        let id = pair.funcs[SOURCE];
        let mut alternatives = Vec::from_iter(self.restrict_to_constants(pair));
        if SIDES.iter().all(|&side| self.structures[side].is_recursive(pair.funcs[side])) {
            let (param_types, return_type) = list_types(&self.problem.modules[SOURCE].funcs[id]);
            let make_bound = |ty: Type, value| ty.is_integer().then(|| Const::integer(ty, value));
            let result = return_type.and_then(|ty| make_bound(ty, 0)).map(ResultRelation::AtLeast);
            let stronger = result.map(|result| Pair { result, ..pair.clone() });
            alternatives.extend(stronger.clone());
            let single_indices = (0..param_types.len())
                .filter(|_| (2..=MAX_BOUNDED_PARAMS).contains(&param_types.len()));
            for selected in single_indices.map(Some).chain([None]) {
                let variants = [(Some(pair), 0), (Some(pair), 1), (stronger.as_ref(), 0)];
                alternatives.extend(variants.into_iter().filter_map(|(pair, value)| {
                    restrict_params(pair?, |index| {
                        let is_selected = selected.is_none_or(|selected| selected == index);
                        make_bound(param_types[index], value)
                            .filter(|_| is_selected)
                            .map(Parameter::AtLeast)
                    })
                }));
            }
        }
        alternatives.reverse();
        alternatives
    }
}

/// Returns the unconditional `pair` with the roles that `select_role` returns, if it returns any.
fn restrict_params(pair: &Pair, select_role: impl Fn(usize) -> Option<Parameter>) -> Option<Pair> {
    let indices = (0..pair.params[SOURCE].len()).filter(|_| pair.is_unconditional());
    let roles: Vec<_> =
        indices.map(|index| select_role(index).unwrap_or(Parameter::Shared)).collect();
    Some(Pair { params: [roles.clone(), roles], ..pair.clone() })
        .filter(|it| !it.is_unconditional())
}

/// Whether `source` reads a parameter that `target` does not.
fn has_lost_param_use(source: &Function, target: &Function) -> bool {
    let is_read =
        |func: &Function, param| func.insts().any(|inst| func[inst].uses().any(|var| var == param));
    source
        .params
        .iter()
        .zip(&target.params)
        .any(|(&a, &b)| !is_read(target, b) && is_read(source, a))
}

/// Returns the types of the parameters and of the result.
fn list_types(func: &Function) -> (Vec<Type>, Option<Type>) {
    (func.params.iter().map(|&param| func[param].ty).collect(), func.return_type)
}

/// Returns, for each function, the number of calls that assign its result.
fn count_used_results(module: &Module) -> SecondaryMap<FuncId, usize> {
    let mut counts = SecondaryMap::new();
    for data in module.funcs.values().flat_map(|func| func.insts().map(|inst| &func[inst])) {
        if let (Op::Call(callee), Some(_)) = (data.op, data.dest) {
            counts[callee] += 1;
        }
    }
    counts
}

/// Returns the constant or parameter that function `id` returns, other than from a call of itself.
fn guess_result(func: &Function, id: FuncId) -> Option<ResultRelation> {
    let insts = || func.insts().map(|inst| &func[inst]);
    let is_recursive_result =
        |var| insts().any(|data| data.op == Op::Call(id) && data.dest == Some(var));
    let returned =
        insts().filter(|data| data.op == Op::Return).filter_map(|data| data.args.first());
    let mut results =
        returned.filter(|it| !it.var().is_some_and(is_recursive_result)).map(|&operand| {
            match operand {
                Operand::Const(constant) => Some(ResultRelation::Constant(func[constant].clone())),
                Operand::Var(var) => {
                    func.params.iter().position(|&it| it == var).map(ResultRelation::Argument)
                }
            }
        });
    let first = results.next()??;
    results.all(|other| other.as_ref() == Some(&first)).then_some(first)
}

fn list_param_names(module: &Module, id: FuncId) -> Vec<String> {
    let func = &module.funcs[id];
    func.params.iter().map(|&param| module.symbols.format_name(func[param].name)).collect()
}

/// Returns the parameters, by function and index, to which each call passes one constant, directly
/// or through parameters of its caller.
fn guess_constant_params(module: &Module) -> ConstantParams {
    // `None` marks a parameter that varies.
    let mut values = FxHashMap::<(FuncId, usize), Option<Const>>::default();
    for _ in 0..MAX_CALL_CHAIN {
        for (caller, func) in &module.funcs {
            let mut param_indices = SecondaryMap::new();
            for (index, &param) in func.params.iter().enumerate() {
                param_indices[param] = Some(index);
            }
            for data in func.insts().map(|inst| &func[inst]) {
                let (Op::Call(callee) | Op::TailCall(callee)) = data.op else { continue };
                for (index, &arg) in data.args.iter().enumerate() {
                    let passed = match (arg, arg.var().and_then(|var| param_indices[var])) {
                        (Operand::Const(id), _) => Some(func[id].clone()),
                        (_, Some(own)) if module.main() != Some(caller) => {
                            match values.get(&(caller, own)) {
                                Some(value) => value.clone(),
                                None => continue,
                            }
                        }
                        _ => None,
                    };
                    let value = values.entry((callee, index)).or_insert(passed.clone());
                    if *value != passed {
                        *value = None;
                    }
                }
            }
        }
    }
    values.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
