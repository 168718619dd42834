//! Removes the loop with which lowering fills a new array of tagged values with the integer 0.
//! `array(n)` does that itself if the element type contains `int`.
//!
//! ```text
//!       a = zeros(n); z = tag(0); i = n; goto for
//! for:  p = i > 0; if p goto do else done        =>        a := array(n)
//! do:   i = i - 1; a[i] = z; goto for
//! ```

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, Const, Function, Inst, Module, Op, Operand, Var};
use rustc_hash::FxHashSet;

use super::typing::Site;

/// Removes the loops from `module`, and returns the allocations that they filled.
pub(super) fn remove_zero_fills(module: &mut Module) -> FxHashSet<Site> {
    let mut allocations = FxHashSet::default();
    for (id, func) in &mut module.funcs {
        if func.insts().all(|inst| func[inst].op != Op::NewArray) {
            continue;
        }
        let cfg = Cfg::new(func);
        let matcher = FillMatcher::new(func, &cfg);
        let fills: Vec<Fill> =
            func.layout.iter().filter_map(|&it| matcher.match_fill(it)).collect();
        let mut filled_values = FxHashSet::default();
        for fill in fills {
            allocations.insert((id, fill.allocation));
            filled_values.insert(fill.value);
            func[fill.preheader].insts.retain(|inst| *inst != fill.counter_init);
            func.set_jump(fill.preheader, fill.exit);
        }
        func.remove_unreachable_blocks(&Cfg::new(func));
        for var in func.insts().flat_map(|inst| func[inst].uses()) {
            filled_values.remove(&var);
        }
        func.retain_insts(|_, data| data.dest.is_none_or(|dest| !filled_values.contains(&dest)));
    }
    allocations
}

struct Fill {
    preheader: Block,
    exit: Block,
    allocation: Inst,
    counter_init: Inst,
    /// The variable that contains the tagged 0.
    value: Var,
}

struct FillMatcher<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    use_counts: SecondaryMap<Var, u32>,
    /// Whether each variable is a parameter, or is assigned anything but a tagged 0.
    may_be_nonzero: SecondaryMap<Var, bool>,
}

impl<'a> FillMatcher<'a> {
    fn new(func: &'a Function, cfg: &'a Cfg) -> Self {
        let mut matcher = FillMatcher {
            func,
            cfg,
            use_counts: SecondaryMap::new(),
            may_be_nonzero: SecondaryMap::new(),
        };
        func.params.iter().for_each(|&param| matcher.may_be_nonzero[param] = true);
        for data in func.insts().map(|inst| &func[inst]) {
            data.uses().for_each(|var| matcher.use_counts[var] += 1);
            if let Some(dest) = data.dest {
                matcher.may_be_nonzero[dest] |=
                    data.op != Op::Tag || !matcher.is_integer(data.args[0], 0);
            }
        }
        matcher
    }

    fn is_integer(&self, operand: Operand, value: u8) -> bool {
        self.func.constant_value(operand) == Some(&Const::Int(value.into()))
    }

    /// Returns the loop at `header`, if it only fills the array that its preheader allocates.
    fn match_fill(&self, header: Block) -> Option<Fill> {
        let func = self.func;
        let (&[test, branch], &[body, exit]) = (&func[header].insts[..], func.successors(header))
        else {
            return None;
        };
        let &[step, store] = func.body(body) else { return None };
        let (test, step, store) = (&func[test], &func[step], &func[store]);
        let (counter, condition) = (step.dest?, test.dest?);
        let is_fill = [test.op, step.op, store.op] == [Op::Gt, Op::Sub, Op::SetIndex]
            && [test.args[0], step.args[0], store.args[1]] == [counter.into(); 3]
            && (self.is_integer(test.args[1], 0) && self.is_integer(step.args[1], 1))
            && func[branch].args[0] == condition.into()
            && func.successors(body) == [header]
            && self.cfg.predecessors(body).len() == 1
            && (self.use_counts[counter], self.use_counts[condition]) == (3, 1);
        let value = store.args.last()?.var().filter(|&var| is_fill && !self.may_be_nonzero[var])?;
        let &[first, second] = self.cfg.predecessors(header) else { return None };
        let preheader = if first == body { second } else { first };

        // Only the definitions of the value and the counter may follow the allocation.
        let mut insts =
            func.body(preheader).iter().copied().rev().filter(|&it| func[it].dest != Some(value));
        let (counter_init, allocation) = (insts.next()?, insts.next()?);
        let is_whole_array = func.successors(preheader) == [header]
            && (func[allocation].op, func[allocation].dest) == (Op::NewArray, store.args[0].var())
            && (func[counter_init].op, func[counter_init].dest) == (Op::Copy, Some(counter))
            && func[counter_init].args == func[allocation].args;
        is_whole_array.then_some(Fill { preheader, exit, allocation, counter_init, value })
    }
}
