//! Use lists: for each variable, the operands that read it.
//!
//! Each operand has a node in a doubly linked list of its variable. The node also remembers that
//! variable, so an instruction can be edited freely and relinked afterwards, by comparing its
//! operands with its nodes.

use std::iter;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};

use crate::{Block, BlockData, Inst, InstData, Operand, Var};

/// The node of one operand.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Use(u32);
entity_impl!(Use, "use");

#[derive(Clone, Copy, Debug)]
struct UseData {
    user: Inst,
    /// The variable in whose list the node is. A constant operand is in none.
    var: PackedOption<Var>,
    previous: PackedOption<Use>,
    next: PackedOption<Use>,
}

#[derive(Clone, Copy, Debug, Default)]
struct UseList {
    first: PackedOption<Use>,
    length: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct InstLinks {
    /// The block that contains the instruction, or `None` if no block in the layout does.
    block: PackedOption<Block>,
    /// The nodes of its operands are `first_use..first_use + use_count`.
    first_use: u32,
    use_count: u32,
    /// Whether the instruction may have been edited since it was linked.
    is_stale: bool,
    /// Whether the instruction is in [`UseLists::edited_insts`].
    is_reported: bool,
}

/// The use lists of one function. They are all empty until the first update.
#[derive(Debug, Default)]
pub(crate) struct UseLists {
    lists: SecondaryMap<Var, UseList>,
    insts: Vec<InstLinks>,
    uses: PrimaryMap<Use, UseData>,
    /// The layout at the last update. It is a public field, so its edits are not recorded.
    layout: Vec<Block>,
    /// Whether every edit since the last update has maintained the lists.
    is_current: bool,
    edited_insts: Vec<Inst>,
}

/// The lists are derived data, which most clones never need.
impl Clone for UseLists {
    fn clone(&self) -> UseLists {
        UseLists::default()
    }
}

impl UseLists {
    #[inline]
    pub fn is_current(&self) -> bool {
        self.is_current
    }

    /// Records that instructions may have been added, moved or removed.
    #[inline]
    pub fn invalidate_blocks(&mut self) {
        self.is_current = false;
    }

    /// Records that `inst` may have been edited.
    #[inline]
    pub fn invalidate_inst(&mut self, inst: Inst) {
        self.is_current = false;
        if let Some(links) = self.insts.get_mut(inst.index()) {
            links.is_stale = true;
        }
    }

    /// Accounts for an edit of `inst`, whose operands are now `args`.
    #[inline]
    pub fn update_inst(&mut self, inst: Inst, args: &[Operand]) {
        if self.insts.get(inst.index()).is_some_and(|links| links.block.is_some()) {
            self.link_operands(inst, args);
        }
    }

    /// Accounts for the replacement of operand `index` of `inst` with `operand`.
    #[inline]
    pub fn update_arg(&mut self, inst: Inst, index: usize, operand: Operand) {
        if let Some(links) = self.insts.get(inst.index())
            && links.block.is_some()
            && !links.is_stale
        {
            self.move_use(Use::new(links.first_use as usize + index), operand.var());
            self.report_edit(inst);
        }
    }

    /// Relinks the instructions that have been added, edited, moved or removed.
    pub fn update(
        &mut self,
        layout: &[Block],
        blocks: &PrimaryMap<Block, BlockData>,
        insts: &PrimaryMap<Inst, InstData>,
        var_count: usize,
    ) {
        if self.is_current && self.layout == layout {
            return;
        }
        if self.insts.is_empty() {
            self.uses.reserve(3 * insts.len());
            self.edited_insts.reserve(insts.len());
        }
        self.is_current = true;
        layout.clone_into(&mut self.layout);
        self.lists.resize(var_count);
        self.insts.resize(insts.len(), InstLinks::default());

        let mut is_present = vec![false; insts.len()];
        for &block in layout {
            for &inst in &blocks[block].insts {
                is_present[inst.index()] = true;
                let links = &mut self.insts[inst.index()];
                if links.is_stale || links.block != block.into() {
                    links.block = block.into();
                    self.link_operands(inst, &insts[inst].args);
                }
            }
        }
        for (inst, is_present) in insts.keys().zip(is_present) {
            if !is_present && self.insts[inst.index()].block.take().is_some() {
                self.link_operands(inst, &[]);
            }
        }
    }

    /// Moves the instructions that were relinked since the previous call to the end of `log`.
    pub fn take_edited_insts(&mut self, log: &mut Vec<Inst>) {
        for inst in &self.edited_insts {
            self.insts[inst.index()].is_reported = false;
        }
        log.append(&mut self.edited_insts);
    }

    #[inline]
    pub fn users(&self, var: Var) -> impl Iterator<Item = Inst> + '_ {
        let first = self.get_list(var).first.expand();
        let nodes = iter::successors(first, |&node| self.uses[node].next.expand());
        nodes.map(|node| self.uses[node].user)
    }

    #[inline]
    pub fn count_uses(&self, var: Var) -> usize {
        self.get_list(var).length as usize
    }

    #[inline]
    pub fn get_parent_block(&self, inst: Inst) -> Option<Block> {
        self.insts.get(inst.index())?.block.expand()
    }

    #[inline]
    fn get_list(&self, var: Var) -> UseList {
        assert!(!self.layout.is_empty(), "`update_use_lists` has not been called");
        self.lists[var]
    }

    /// Returns the first use of `var`, as an instruction and an operand index.
    #[inline]
    pub fn get_first_use(&self, var: Var) -> Option<(Inst, usize)> {
        let node = self.lists[var].first.expand()?;
        let user = self.uses[node].user;
        Some((user, node.index() - self.insts[user.index()].first_use as usize))
    }

    #[inline]
    fn link_operands(&mut self, inst: Inst, args: &[Operand]) {
        let InstLinks { mut first_use, use_count, .. } = self.insts[inst.index()];
        if args.len() <= use_count as usize {
            for index in 0..use_count {
                let var = args.get(index as usize).and_then(|arg| arg.var());
                self.move_use(Use(first_use + index), var);
            }
        } else {
            for index in 0..use_count {
                self.move_use(Use(first_use + index), None);
            }
            first_use = self.uses.len() as u32;
            for arg in args {
                let data = self.link_use(self.uses.next_key(), inst, arg.var());
                self.uses.push(data);
            }
        }
        let links = &mut self.insts[inst.index()];
        (links.first_use, links.use_count, links.is_stale) = (first_use, args.len() as u32, false);
        self.report_edit(inst);
    }

    /// Moves `node` to the list of `var`.
    #[inline(always)]
    fn move_use(&mut self, node: Use, var: Option<Var>) {
        let UseData { user, var: old_var, .. } = self.uses[node];
        if old_var != var.into() {
            if let Some(old_var) = old_var.expand() {
                self.unlink_use(node, old_var);
            }
            self.uses[node] = self.link_use(node, user, var);
        }
    }

    /// Puts `node` at the front of the list of `var`, and returns the data to store for it.
    #[inline(always)]
    fn link_use(&mut self, node: Use, user: Inst, var: Option<Var>) -> UseData {
        let mut next = None.into();
        if let Some(var) = var {
            let list = &mut self.lists[var];
            next = std::mem::replace(&mut list.first, node.into());
            list.length += 1;
            if let Some(next) = next.expand() {
                self.uses[next].previous = node.into();
            }
        }
        UseData { user, var: var.into(), previous: None.into(), next }
    }

    #[inline]
    fn unlink_use(&mut self, node: Use, var: Var) {
        let UseData { previous, next, .. } = self.uses[node];
        let list = &mut self.lists[var];
        match previous.expand() {
            Some(previous) => self.uses[previous].next = next,
            None => list.first = next,
        }
        if let Some(next) = next.expand() {
            self.uses[next].previous = previous;
        }
        list.length -= 1;
        if list.length == 1 {
            let last_user = self.uses[list.first.unwrap()].user;
            self.report_edit(last_user);
        }
    }

    #[inline]
    fn report_edit(&mut self, inst: Inst) {
        if !std::mem::replace(&mut self.insts[inst.index()].is_reported, true) {
            self.edited_insts.push(inst);
        }
    }
}
