//! Copy propagation and elimination of trivial phis. Accepts SSA and non-SSA form.
//!
//! ```text
//! b = a              b = a
//! c = b + 1    =>    c = a + 1
//! a = 0              a = 0
//! print(b)           print(b)       `a` has been redefined
//! ```
//!
//! A use of a copy is replaced with the copy's source, provided that the same definition of the
//! source reaches both the copy and the use. A phi whose operands are all copies of one value is
//! treated as a copy of that value. `dce` then removes the unused copies.

use bumpalo::collections::Vec;
use imp_analysis::{Chains, CurrentDefinitions, Phi, Value, ValueMap};
use imp_ir::{Cfg, Form, Function, Op};

use crate::{Change, Context, Worklist};

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, chains) = (cx.cfg(func), cx.chains(func));
    let worklist = cx.take_worklist(func);
    let mut forest = CopyForest {
        chains,
        sources: chains.new_value_map(cx.scratch, None),
        copies: Vec::new_in(cx.scratch),
    };
    forest.collect_copies(func, cfg, &worklist);
    forest.collect_trivial_phis(func, cfg);
    if forest.copies.is_empty() {
        return Change::None;
    }
    Change::Operands.when(match func.form {
        Form::Ssa => replace_every_use(func, &mut forest),
        Form::NonSsa => replace_where_available(func, cx, &mut forest),
    })
}

/// In SSA form, a source is available wherever its copy is. Returns whether any operand changed.
fn replace_every_use(func: &mut Function, forest: &mut CopyForest) -> bool {
    let mut changed = false;
    while let Some(copy) = forest.copies.pop() {
        let var = forest.chains.operand(func, copy).var().expect("a copy has a destination");
        changed |= func.replace_uses(var, forest.chains.operand(func, forest.find_root(copy)));
    }
    changed
}

/// Replaces each use of a copy whose source has not been redefined. Returns whether there was any.
fn replace_where_available(func: &mut Function, cx: &Context, forest: &mut CopyForest) -> bool {
    let (dominators, chains) = (cx.dominators(func), forest.chains);
    let mut definitions = CurrentDefinitions::new(func);
    let mut changed = false;
    for &block in dominators.preorder() {
        definitions.enter_block(block, dominators, chains);
        for inst_index in 0..func[block].insts.len() {
            let inst = func[block].insts[inst_index];
            for arg_index in 0..func[inst].args.len() {
                let arg = chains.arg(func, inst, arg_index);
                if let Some(source) = forest.find_available_source(func, &definitions, arg) {
                    changed |= chains.set_arg(func, inst, arg_index, source);
                }
            }
            definitions.visit_inst(func, inst);
        }
    }
    changed
}

/// A forest in which each copy points to its source. A root is a value that is not a copy.
struct CopyForest<'a> {
    chains: &'a Chains,
    sources: ValueMap<'a, Option<Value>>,
    /// The values that have a source.
    copies: Vec<'a, Value>,
}

impl CopyForest<'_> {
    fn collect_copies(&mut self, func: &Function, cfg: &Cfg, worklist: &Worklist) {
        for &block in cfg.reverse_postorder() {
            if !worklist.intersects_block(block) {
                continue;
            }
            for &inst in &func[block].insts {
                if worklist.contains(inst) && matches!(func[inst].op, Op::Copy) {
                    let root = self.find_root(self.chains.arg(func, inst, 0));
                    self.link_copy(Value::Inst(inst), root);
                }
            }
        }
    }

    fn collect_trivial_phis(&mut self, func: &Function, cfg: &Cfg) {
        for &block in cfg.reverse_postorder() {
            for mut phi in self.chains.phis(block) {
                while let Some(input) = self.find_unique_input(func, cfg, phi) {
                    self.link_copy(Value::Phi(phi), input);
                    // If `input` is a loop-header phi that uses `phi`, it may now be trivial too.
                    let Value::Phi(outer_phi) = input else { break };
                    phi = outer_phi;
                }
            }
        }
    }

    fn link_copy(&mut self, copy: Value, source: Value) {
        self.sources[copy] = Some(source);
        self.copies.push(copy);
    }

    /// Returns the only operand of `phi` other than `phi` itself, looking through copies.
    #[inline(always)]
    fn find_unique_input(&mut self, func: &Function, cfg: &Cfg, phi: Phi) -> Option<Value> {
        let mut unique_input = None;
        for input in self.chains.incoming_values(func, cfg, phi) {
            let root = self.find_root(input);
            if root != Value::Phi(phi) && *unique_input.get_or_insert(root) != root {
                return None;
            }
        }
        unique_input
    }

    /// Returns the root of the copy chain that starts at `value`, and links `value` directly to it.
    #[inline]
    fn find_root(&mut self, value: Value) -> Value {
        let Some(mut root) = self.sources[value] else { return value };
        while let Some(source) = self.sources[root] {
            root = source;
        }
        self.sources[value] = Some(root);
        root
    }

    /// If `value` is a copy, returns its root, or else its immediate source, whichever is first
    /// available in `definitions`.
    #[inline]
    fn find_available_source(
        &mut self,
        func: &Function,
        definitions: &CurrentDefinitions,
        value: Value,
    ) -> Option<Value> {
        let root = self.find_root(value);
        if root == value {
            return None;
        }
        if definitions.is_available(func, self.chains, root) {
            return Some(root);
        }
        let Value::Inst(copy) = value else { return None };
        let source = self.chains.arg(func, copy, 0);
        if definitions.is_available(func, self.chains, source) { Some(source) } else { None }
    }
}
