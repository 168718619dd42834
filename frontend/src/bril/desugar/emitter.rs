//! Builds the body that a desugaring step replaces a function's body with.

use std::mem;

use imp_ir::{Diagnostic, Name, Origin, Span, Symbols, Type, VarData};
use rustc_hash::FxHashSet;

use crate::bril::ast::{Body, Function, Item, ItemKind, Literal};
use crate::bril::opcode::Opcode;

/// The number of items that all steps together may emit for a program, besides
/// [`ITEMS_PER_SOURCE_ITEM`]. Some expansions are quadratic, and this bounds them to about 200 MB.
const BASE_ITEM_BUDGET: usize = 2_000_000;
const ITEMS_PER_SOURCE_ITEM: usize = 5;

pub(super) struct Emitter<'a> {
    pub symbols: &'a mut Symbols,
    pub origin: &'a mut Origin,
    /// The span of the source item that is being rewritten.
    pub span: Span,
    pub body: Body,
    /// The variables and labels of the current function.
    used_names: FxHashSet<Name>,
    /// The last numeric suffix tried in the current function.
    last_suffix: usize,
    remaining_budget: usize,
}

impl<'a> Emitter<'a> {
    pub fn new(
        functions: &[(Function, Body)],
        symbols: &'a mut Symbols,
        origin: &'a mut Origin,
    ) -> Emitter<'a> {
        let item_count: usize = functions.iter().map(|(_, body)| body.items.len()).sum();
        Emitter {
            symbols,
            origin,
            span: Span::NONE,
            body: Body::default(),
            used_names: FxHashSet::default(),
            last_suffix: 0,
            remaining_budget: BASE_ITEM_BUDGET + ITEMS_PER_SOURCE_ITEM * item_count,
        }
    }

    /// Starts a replacement for `body`, which belongs to `function`.
    pub fn begin_body(&mut self, function: &Function, body: &Body) {
        self.span = function.span;
        self.last_suffix = 0;
        self.used_names = function.params.iter().map(|param| param.name).collect();
        self.used_names.extend(body.declared_vars.iter().map(|data| data.name));
        for item in &body.items {
            self.used_names.extend(body.args(item));
            self.used_names.extend(item.dest.map(|dest| dest.name));
            if let ItemKind::Label(name) | ItemKind::Set(name) = item.kind {
                self.used_names.insert(name);
            }
        }
    }

    pub fn finish_body(&mut self) -> Body {
        mem::take(&mut self.body)
    }

    /// Fails if too many items have been emitted. A step calls this in each loop that may be long.
    pub fn check_budget(&self) -> Result<(), Diagnostic> {
        if self.remaining_budget > 0 {
            return Ok(());
        }
        let message = format!(
            "expanding speculation, `phi` and dynamic types adds more than the limit of \
             {BASE_ITEM_BUDGET} instructions"
        );
        Err(Diagnostic::for_limit(self.span, message))
    }

    /// Returns an unused name that starts with `stem`.
    pub fn generate_name(&mut self, stem: &str) -> Name {
        let mut name = self.symbols.intern_name(stem);
        while !self.used_names.insert(name) {
            self.last_suffix += 1;
            name = self.symbols.intern_name(&format!("{stem}.{}", self.last_suffix));
        }
        name
    }

    /// Returns an unused name such as `base.suffix`.
    pub fn derive_name(&mut self, base: Name, suffix: &str) -> Name {
        self.generate_name(&format!("{}.{suffix}", self.symbols.format_name(base)))
    }

    pub fn generate_temporary(&mut self, ty: Type) -> VarData {
        VarData { name: self.generate_name("_t"), ty }
    }

    /// Emits an instruction that is counted, or a label.
    pub fn emit_explicit(&mut self, kind: ItemKind, dest: Option<VarData>, args: &[Name]) {
        self.remaining_budget = self.remaining_budget.saturating_sub(1 + args.len() / 8);
        self.body.push_item(kind, dest, args, self.span);
    }

    /// Emits an instruction that is not counted. A jump or branch must go forward.
    pub fn emit_implicit(&mut self, kind: ItemKind, dest: Option<VarData>, args: &[Name]) {
        self.emit_explicit(kind, dest, args);
        self.body.last_item_mut().is_implicit = true;
    }

    /// Emits a replacement for `item`, which is counted if `item` is.
    pub fn emit_for(&mut self, item: &Item, kind: ItemKind, dest: Option<VarData>, args: &[Name]) {
        self.emit_explicit(kind, dest, args);
        let emitted = self.body.last_item_mut();
        emitted.is_implicit = item.is_implicit;
        emitted.lacks_annotation = item.lacks_annotation;
    }

    /// Emits `item`, which belongs to `body`, unchanged.
    pub fn emit_clone(&mut self, body: &Body, item: &Item) {
        self.emit_for(item, item.kind, item.dest, body.args(item));
    }

    pub fn emit_label(&mut self, label: Name) {
        self.emit_explicit(ItemKind::Label(label), None, &[]);
    }

    /// Emits an implicit jump to `label`, unless the last item is a terminator.
    pub fn emit_jump(&mut self, label: Name) {
        if !self.body.items.last().is_some_and(|item| item.kind.is_terminator()) {
            self.emit_implicit(ItemKind::Jump(label), None, &[]);
        }
    }

    /// Emits an implicit branch on `condition`, and the label of its true target. Returns the label
    /// of its false target, which the caller must emit.
    pub fn emit_branch(&mut self, condition: Name) -> Name {
        let labels = [self.generate_name("_then"), self.generate_name("_else")];
        self.emit_implicit(ItemKind::Branch(labels), None, &[condition]);
        self.emit_label(labels[0]);
        labels[1]
    }

    /// Emits the implicit instruction `opcode args`, and returns its result, which has type `ty`.
    pub fn emit_operation(&mut self, opcode: &str, ty: Type, args: &[Name]) -> Name {
        let dest = self.generate_temporary(ty);
        self.emit_implicit(select_opcode(opcode), Some(dest), args);
        dest.name
    }

    /// Emits the implicit instruction `name: int = const value`.
    pub fn assign_integer(&mut self, name: Name, value: i64) {
        let dest = VarData { name, ty: Type::I64 };
        self.emit_implicit(ItemKind::Const(Literal::Int(value)), Some(dest), &[]);
    }

    /// Emits the implicit instruction `name: bool = const value`.
    pub fn assign_boolean(&mut self, name: Name, value: bool) {
        let dest = VarData { name, ty: Type::Bool };
        self.emit_implicit(ItemKind::Const(Literal::Bool(value)), Some(dest), &[]);
    }

    /// Returns a temporary that contains `value`.
    pub fn emit_integer(&mut self, value: i64) -> Name {
        let name = self.generate_temporary(Type::I64).name;
        self.assign_integer(name, value);
        name
    }

    /// Returns a temporary that contains the result of the comparison `opcode lhs rhs`.
    pub fn emit_comparison(&mut self, opcode: &str, lhs: Name, rhs: i64) -> Name {
        let rhs = self.emit_integer(rhs);
        self.emit_operation(opcode, Type::Bool, &[lhs, rhs])
    }

    /// Emits a terminator that reports `message` as a run-time error.
    pub fn emit_runtime_error(&mut self, message: &str) {
        self.emit_unreachable(Diagnostic::new(self.span, message));
    }

    /// Emits the run-time error `message` for the case that `condition` is true.
    pub fn emit_error_if(&mut self, condition: Name, message: &str) {
        let valid_label = self.emit_branch(condition);
        self.emit_runtime_error(message);
        self.emit_label(valid_label);
    }

    /// Like [`Self::emit_runtime_error`], for an implementation limit that brili does not have.
    pub fn emit_limit_error(&mut self, message: &str) {
        self.emit_unreachable(Diagnostic::for_limit(self.span, message));
    }

    fn emit_unreachable(&mut self, error: Diagnostic) {
        self.origin.runtime_errors.push(error);
        self.emit_explicit(ItemKind::Unreachable, None, &[]);
    }
}

/// Returns the kind of instruction for `name`, which must be in the table of opcodes.
pub(super) fn select_opcode(name: &str) -> ItemKind {
    ItemKind::Compute(Opcode::find_by_name(name).expect("desugaring emits only known opcodes"))
}
