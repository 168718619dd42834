//! Lowers one function: partitions its instructions into basic blocks, and resolves labels and
//! callees.

mod operands;

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Diagnostic, FuncId, Function, InstData, Name, Op, Operand, Span};

use super::ModuleLowerer;
use super::short_circuit::may_skip_missing_operand;
use crate::bril::UNLABELLED_BLOCK_STEM;
use crate::bril::ast::{self, Body, Item, ItemKind};
use crate::bril::messages::{format_arity_error, format_return_arity_error};
use crate::bril::types::{contains_any, format_type};

struct FunctionLowerer<'f> {
    cx: &'f mut ModuleLowerer,
    source: &'f ast::Function,
    body: &'f Body,
    func: Function,
    /// Whether each variable so far has one type, which its uses accept. If not, `func` is invalid.
    is_static: bool,
    /// The block of each `and` and `or`, and its index in that block.
    logic_insts: Vec<(Block, usize)>,
    has_undef: bool,
    /// The block that the next instruction is appended to. `None` after a terminator.
    current_block: Option<Block>,
}

/// Returns the IR for a function. Returns `None` if it needs desugaring, or if `cx` has an error.
pub(super) fn lower_function(
    source: &ast::Function,
    body: &Body,
    cx: &mut ModuleLowerer,
) -> Option<Function> {
    let mut lowerer = FunctionLowerer::new(source, body, cx);
    lowerer.check_entry_uses();
    lowerer.lower_items();
    lowerer.check_has_return();
    lowerer.terminate_last_block();
    let FunctionLowerer { cx, func, is_static, logic_insts, has_undef, .. } = lowerer;
    let mut types = func.vars().map(|var| func[var].ty).chain(source.result);
    let is_complete = cx.errors.is_empty()
        && is_static
        && !body.needs_desugaring
        && !types.any(contains_any)
        && !may_skip_missing_operand(&func, &logic_insts, has_undef);
    is_complete.then_some(func)
}

/// Returns the IR for a function that has been checked and desugared.
pub(super) fn lower_desugared_function(
    source: &ast::Function,
    body: &Body,
    cx: &mut ModuleLowerer,
) -> Function {
    let mut lowerer = FunctionLowerer::new(source, body, cx);
    lowerer.lower_items();
    lowerer.terminate_last_block();
    assert!(lowerer.is_static && lowerer.cx.errors.is_empty(), "desugared code is well typed");
    lowerer.func
}

impl<'f> FunctionLowerer<'f> {
    /// Creates a lowerer, and declares all variables and labels.
    fn new(source: &'f ast::Function, body: &'f Body, cx: &'f mut ModuleLowerer) -> Self {
        let items = &body.items;
        cx.labels.clear();
        cx.vars.clear();
        cx.shadows.clear();
        let mut func = Function::new(source.name, source.span);
        func.return_type = source.result;
        // A label stands for at most one implicit jump. Most destinations are distinct.
        let is_label = |item: &&Item| matches!(item.kind, ItemKind::Label(_));
        let label_count = items.iter().filter(is_label).count();
        func.reserve_capacity(
            items.len().saturating_sub(3 * label_count),
            items.len() + 1,
            label_count + 1,
        );
        let mut lowerer = FunctionLowerer {
            cx,
            source,
            body,
            func,
            is_static: true,
            logic_insts: Vec::new(),
            has_undef: false,
            current_block: None,
        };
        lowerer.declare_params();
        lowerer.declare_items();
        lowerer
    }

    #[cold]
    fn report_error(&mut self, span: Span, message: String) {
        self.cx.errors.push(Diagnostic::new(span, message));
    }

    fn format_name(&self, name: Name) -> String {
        self.cx.symbols.format_name(name)
    }

    fn declare_params(&mut self) {
        for &param in &self.source.params {
            if self.cx.vars.get(param.name).is_some() {
                let message = format!("duplicate parameter `{}`", self.format_name(param.name));
                self.report_error(self.source.span, message);
            }
            let var = self.declare_var(param);
            self.func.params.push(var);
        }
    }

    /// Declares all labels and variables up front, since a use may precede its definition.
    fn declare_items(&mut self) {
        for &data in &self.body.declared_vars {
            self.declare_var(data);
        }
        let mut label_spans = SecondaryMap::<Block, Span>::new();
        for item in &self.body.items {
            if let Some(dest) = item.dest {
                self.declare_var(dest);
            }
            let ItemKind::Label(name) = item.kind else { continue };
            if let Some(first) = self.cx.labels.get(name) {
                let message = format!("the label `.{}` is defined twice", self.format_name(name));
                let error = Diagnostic::new(item.span, message);
                self.cx.errors.push(error.with_related(label_spans[first], "first defined here"));
            } else {
                let block = self.func.create_named_block(name);
                self.cx.labels.insert(name, block);
                label_spans[block] = item.span;
            }
        }
    }

    /// Reports uses of never-assigned variables at the start of `@main`.
    ///
    /// In general such a use is an error only if it is executed. Every execution reaches the
    /// instructions of `@main` up to the first `print`, call or terminator, with no output before
    /// them, so those uses can be reported statically.
    fn check_entry_uses(&mut self) {
        let FunctionLowerer { source, body, .. } = *self;
        // An instruction that was dropped because of an error may have been the assignment.
        if !source.is_main(&self.cx.symbols) || !self.cx.errors.is_empty() {
            return;
        }
        for item in &body.items {
            let read_count = match item.kind {
                ItemKind::Phi => 0,
                ItemKind::Compute(opcode) if matches!(opcode.op, Op::And | Op::Or) => 1,
                _ => body.args(item).len(),
            };
            for &name in &body.args(item)[..read_count] {
                if self.cx.vars.get(name).is_none() {
                    let dests = body.items.iter().filter_map(|item| item.dest);
                    let defined = source.params.iter().copied().chain(dests).map(|data| data.name);
                    let error =
                        self.cx.diagnose_undefined(("variable", ""), name, item.span, defined);
                    self.cx.errors.push(error);
                }
            }
            if item.kind.may_print_or_branch() {
                break;
            }
        }
    }

    /// The IR's entry block must have no predecessors, so a leading label can name it only if it
    /// is not a branch target.
    fn needs_unlabelled_entry(&self) -> bool {
        let items = &self.body.items;
        let Some(Item { kind: ItemKind::Label(first), .. }) = items.first() else { return true };
        items.iter().any(|item| item.kind.targets().contains(first))
    }

    /// Returns the current block, starting an unlabelled one if there is none.
    fn ensure_block(&mut self) -> Block {
        *self.current_block.get_or_insert_with(|| {
            let block =
                self.func.create_fresh_block(self.cx.symbols.intern_name(UNLABELLED_BLOCK_STEM));
            self.func.layout.push(block);
            block
        })
    }

    /// Terminates the current block, if any, with an `op` that is excluded from instruction counts.
    fn emit_implicit_terminator(&mut self, op: Op, span: Span) {
        if let Some(block) = self.current_block.take() {
            let terminator = InstData { implicit: true, ..InstData::new(op, None, &[], span) };
            self.func.append_inst(block, terminator);
        }
    }

    /// Reports a function with a return type that can only fall off its end.
    fn check_has_return(&mut self) {
        let ast::Function { name, span, result, .. } = *self.source;
        if let Some(ty) = result
            && self.current_block.is_some()
            && !self.body.items.iter().any(|item| matches!(item.kind, ItemKind::Return))
        {
            let name = self.format_name(name);
            let message = format!("`@{name}` returns `{}`, but has no `ret`", format_type(ty));
            self.report_error(span, message);
        }
    }

    /// Handles control falling off the end of the function.
    fn terminate_last_block(&mut self) {
        let op = if self.source.result.is_some() { Op::Unreachable } else { Op::Return };
        self.emit_implicit_terminator(op, self.source.span);
    }

    fn lower_items(&mut self) {
        if self.needs_unlabelled_entry() {
            self.ensure_block();
        }
        for item in &self.body.items {
            self.lower_item(item);
        }
    }

    #[inline(always)]
    fn lower_item(&mut self, item: &Item) {
        let Some(op) = self.select_op(item) else { return };
        if let (ItemKind::Label(_), Op::Jump(block)) = (item.kind, op) {
            self.emit_implicit_terminator(op, item.span);
            self.func.layout.push(block);
            self.current_block = Some(block);
            return;
        }
        let dest = item.dest.map(|dest| self.declare_var(dest));
        let mut data =
            InstData { implicit: item.is_implicit, ..InstData::new(op, dest, &[], item.span) };
        match (item.kind, item.dest) {
            (ItemKind::Const(literal), _) => data.args.push(self.func.constant(literal.to_const())),
            (ItemKind::Get, Some(dest)) => {
                data.args.push(Operand::Var(self.declare_shadow(dest.name, dest.ty)));
            }
            _ => {}
        }
        self.resolve_operands(item, &mut data);
        let block = self.ensure_block();
        match op {
            Op::And | Op::Or => self.logic_insts.push((block, self.func[block].insts.len())),
            Op::Undef => self.has_undef = true,
            _ => {}
        }
        self.func.append_inst(block, data);
        if item.kind.is_terminator() {
            self.current_block = None;
        }
    }

    /// Returns the IR operation for `item`, or `None` after reporting an error. For a label, this
    /// is the fall-through jump to its block.
    fn select_op(&mut self, item: &Item) -> Option<Op> {
        match item.kind {
            ItemKind::Const(_) | ItemKind::Set(_) | ItemKind::Get => Some(Op::Copy),
            ItemKind::Compute(opcode) => Some(opcode.op),
            ItemKind::Label(label) | ItemKind::Jump(label) => {
                self.resolve_label(label, item.span).map(Op::Jump)
            }
            ItemKind::Branch([then_label, else_label]) => {
                let then_block = self.resolve_label(then_label, item.span);
                let else_block = self.resolve_label(else_label, item.span);
                Some(Op::Branch([then_block?, else_block?]))
            }
            ItemKind::Call(name) => self.resolve_callee(name, item).map(Op::Call),
            ItemKind::Return => self.select_return_op(item),
            ItemKind::Unreachable => Some(Op::Unreachable),
            // The function needs desugaring, so only the names matter.
            ItemKind::Guard(label) => self.resolve_label(label, item.span).map(|_| Op::Nop),
            ItemKind::Phi | ItemKind::Speculate | ItemKind::Commit | ItemKind::UncheckedCopy => {
                Some(Op::Nop)
            }
        }
    }

    fn resolve_label(&mut self, label: Name, span: Span) -> Option<Block> {
        let block = self.cx.labels.get(label);
        if block.is_none() {
            let labels = self.body.items.iter().filter_map(|item| match item.kind {
                ItemKind::Label(name) => Some(name),
                _ => None,
            });
            let error = self.cx.diagnose_undefined(("label", "."), label, span, labels);
            self.cx.errors.push(error);
        }
        block
    }

    /// Returns the function `name`. Reports an error and returns `None` if it is undefined, or if
    /// the argument count of `call`, or the presence of a destination, does not match its signature.
    fn resolve_callee(&mut self, name: Name, call: &Item) -> Option<FuncId> {
        let Some(id) = self.cx.func_ids.get(name) else {
            let defined = self.cx.declarations.values().map(|function| function.name);
            let error = self.cx.diagnose_undefined(("function", "@"), name, call.span, defined);
            self.cx.errors.push(error);
            return None;
        };
        let callee = &self.cx.declarations[id];
        let arg_count = self.body.args(call).len();
        let name = || format!("@{}", self.format_name(name));
        let message = match (callee.result, call.dest.map(|dest| dest.ty)) {
            _ if callee.params.len() != arg_count => {
                format_arity_error(&name(), "argument", callee.params.len(), arg_count)
            }
            (None, Some(_)) => {
                format!("`{}` returns no value, so its call takes no destination", name())
            }
            (Some(ty), None) => {
                let ty = format_type(ty);
                format!("`{}` returns `{ty}`, so its call needs a destination", name())
            }
            (Some(ty), Some(found)) if ty != found => {
                self.is_static = false;
                return Some(id);
            }
            _ => return Some(id),
        };
        let error = Diagnostic::new(call.span, message).with_related(callee.span, "defined here");
        self.cx.errors.push(error);
        None
    }

    /// Returns `Op::Return`. Reports an error and returns `None` if `ret` has too many arguments.
    /// One that lacks its argument is an error only if it is executed: passes add such a `ret` to
    /// terminate a function's last block, which is often unreachable.
    fn select_return_op(&mut self, ret: &Item) -> Option<Op> {
        let ast::Function { name, result, .. } = *self.source;
        let (arg_count, expected_count) =
            (self.body.args(ret).len(), usize::from(result.is_some()));
        if arg_count <= expected_count {
            self.is_static &= arg_count == expected_count;
            return Some(Op::Return);
        }
        let message = format_return_arity_error(&self.format_name(name), result, arg_count);
        self.report_error(ret.span, message);
        None
    }
}
