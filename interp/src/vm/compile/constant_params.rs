//! Finds the parameters that receive the same constant at every call site, so that calls can omit
//! them.
//!
//! `-O` creates many of these in Bril, where a constant costs an instruction and an argument is
//! free. The analysis uses the pass-through jump functions of Callahan, Cooper, Kennedy and
//! Torczon, *Interprocedural constant propagation* (1986).

use cranelift_entity::{PrimaryMap, SecondaryMap};
use imp_ir::{FuncId, Function, Module, Op, Operand, Var};

use super::usage::FunctionUsage;
use crate::vm::word::{self, Word};

/// The constant-propagation lattice. A value changes at most twice, so the analysis is linear.
#[derive(Clone, Copy, PartialEq)]
enum LatticeValue {
    Unreached,
    Constant(Word),
    Overdefined,
}

/// The lattice value of each parameter. The parameters of all functions are numbered consecutively.
pub(super) struct ConstantParams {
    /// The number of each function's first parameter.
    first_params: PrimaryMap<FuncId, usize>,
    values: Vec<LatticeValue>,
}

impl ConstantParams {
    pub fn new(module: &Module, main: FuncId, usages: &PrimaryMap<FuncId, FunctionUsage>) -> Self {
        let mut params = ConstantParams { first_params: PrimaryMap::new(), values: Vec::new() };
        for (id, func) in &module.funcs {
            params.first_params.push(params.values.len());
            params.values.extend(func.params.iter().map(|&param| {
                let is_overdefined = id == main || usages[id][param].has_multiple_defs;
                if is_overdefined { LatticeValue::Overdefined } else { LatticeValue::Unreached }
            }));
        }
        let mut edges = Vec::new();
        for id in module.funcs.keys() {
            params.visit_call_sites(module, id, &usages[id], &mut edges);
        }
        params.propagate_values(edges);
        params
    }

    /// Returns the value of parameter `index` of `func`, if it is constant.
    pub fn get_constant(&self, func: FuncId, index: usize) -> Option<Word> {
        match self.values[self.first_params[func] + index] {
            LatticeValue::Constant(word) => Some(word),
            _ => None,
        }
    }

    /// Meets each argument in `caller` into the callee's parameter. For an argument that is itself
    /// a parameter, appends a pass-through edge `(source, target)` to `edges` instead.
    fn visit_call_sites(
        &mut self,
        module: &Module,
        caller: FuncId,
        usage: &FunctionUsage,
        edges: &mut Vec<(usize, usize)>,
    ) {
        let func = &module.funcs[caller];
        let mut param_numbers = SecondaryMap::<Var, Option<usize>>::new();
        for (&param, number) in func.params.iter().zip(self.first_params[caller]..) {
            param_numbers[param] = Some(number);
        }
        for data in func.insts().map(|inst| &func[inst]) {
            match data.op {
                Op::Call(callee) | Op::TailCall(callee) => {
                    for (&arg, target) in data.args.iter().zip(self.first_params[callee]..) {
                        if let Some(source) = arg.var().and_then(|var| param_numbers[var]) {
                            edges.push((source, target));
                        } else {
                            self.meet_into(target, evaluate_operand(func, usage, arg));
                        }
                    }
                }
                Op::Closure(callee) => {
                    let param_count = module.funcs[callee].params.len();
                    let values = &mut self.values[self.first_params[callee]..][..param_count];
                    values.fill(LatticeValue::Overdefined);
                }
                _ => {}
            }
        }
    }

    /// Propagates values along the pass-through `edges` to a fixpoint.
    fn propagate_values(&mut self, mut edges: Vec<(usize, usize)>) {
        edges.sort_unstable();
        let mut worklist: Vec<_> = edges.iter().map(|&(source, _)| source).collect();
        worklist.dedup();
        while let Some(param) = worklist.pop() {
            let start = edges.partition_point(|&(source, _)| source < param);
            for &(_, target) in edges[start..].iter().take_while(|&&(source, _)| source == param) {
                if self.meet_into(target, self.values[param]) {
                    worklist.push(target);
                }
            }
        }
    }

    /// Meets `value` into the value of `param`, and returns whether that changed it.
    fn meet_into(&mut self, param: usize, value: LatticeValue) -> bool {
        let old = self.values[param];
        self.values[param] = match (old, value) {
            (LatticeValue::Unreached, other) | (other, LatticeValue::Unreached) => other,
            _ if old == value => old,
            _ => LatticeValue::Overdefined,
        };
        self.values[param] != old
    }
}

fn evaluate_operand(func: &Function, usage: &FunctionUsage, operand: Operand) -> LatticeValue {
    let constant = match operand {
        Operand::Var(var) => usage[var].constant,
        Operand::Const(id) => Some(id),
    };
    let word = constant.and_then(|id| word::encode_const(&func[id]).ok());
    word.map_or(LatticeValue::Overdefined, LatticeValue::Constant)
}
