//! The IR verifier. It checks the invariants that passes and interpreters rely on: structure, types
//! and SSA form.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{
    Block, Cfg, CompoundPattern, Diagnostic, Dominators, Form, Function, Inst, InstData, Module,
    Name, Op, Operand, Pattern, SignatureMismatch, Span, Type, Var, pattern,
};

/// A violated invariant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in @{function}: {message}")]
pub struct VerifyError {
    /// The name of the function, global or pattern that violates it.
    pub function: String,
    /// The source location of the violation.
    pub span: Span,
    /// The description of the violation.
    pub message: String,
}

impl From<VerifyError> for Diagnostic {
    fn from(error: VerifyError) -> Diagnostic {
        Diagnostic::new(error.span, error.message)
    }
}

/// Checks that `module` is well formed.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut names = FxHashSet::default();
    if let Some(duplicate) = module.globals.values().find(|global| !names.insert(global.name)) {
        let name = module.symbols.format_name(duplicate.name);
        let message = format!("the global `@{name}` is defined twice");
        return Err(VerifyError { function: name, span: Span::NONE, message });
    }
    names.clear();
    check_patterns(module)?;
    for func in module.funcs.values() {
        let verifier = Verifier { module, func };
        if !names.insert(func.name) {
            return verifier.report_error(
                func.span,
                format!("`@{}` is defined twice", verifier.format_name(func.name)),
            );
        }
        verifier.check_structure()?;
        verifier.check_variables()?;
        for inst in func.insts() {
            verifier.check_types(inst)?;
        }
        if func.form == Form::Ssa {
            verifier.check_ssa_form()?;
        }
    }
    Ok(())
}

fn check_patterns(module: &Module) -> VerifyResult {
    let symbols = &module.symbols;
    let report_error = |id, violation| {
        let name = symbols.format_name(symbols.patterns[id].name);
        let message = format!("the pattern `@{name}` {violation}");
        Err(VerifyError { function: name, span: Span::NONE, message })
    };
    let mut names = FxHashSet::default();
    for (id, definition) in &symbols.patterns {
        if !names.insert(definition.name) {
            return report_error(id, "is defined twice");
        }
        if !definition.body.parts().iter().all(|&part| is_pattern_defined(part, module)) {
            return report_error(id, "refers to an undefined pattern");
        }
        if let CompoundPattern::Record(shape, parts) = &definition.body
            && symbols.fields(*shape).len() != parts.len()
        {
            return report_error(id, "needs one subpattern for each field");
        }
    }
    match pattern::find_unguarded_cycle(&symbols.patterns) {
        Some(id) => report_error(id, "depends on itself outside any record"),
        None => Ok(()),
    }
}

fn is_pattern_defined(pattern: Pattern, module: &Module) -> bool {
    !matches!(pattern, Pattern::Named(id) if !module.symbols.patterns.is_valid(id))
}

struct Verifier<'a> {
    module: &'a Module,
    func: &'a Function,
}

type VerifyResult = Result<(), VerifyError>;

impl Verifier<'_> {
    fn report_error(&self, span: Span, message: impl Into<String>) -> VerifyResult {
        Err(VerifyError {
            function: self.format_name(self.func.name),
            span,
            message: message.into(),
        })
    }

    fn format_name(&self, name: Name) -> String {
        self.module.symbols.format_name(name)
    }

    fn check_structure(&self) -> VerifyResult {
        let func = self.func;
        if func.layout.first().is_none_or(|&entry| !func[entry].params.is_empty()) {
            return self.report_error(
                func.span,
                "a function must start with a block that has no parameters",
            );
        }
        let (mut layout_blocks, mut labels) = (EntitySet::new(), FxHashSet::default());
        for &block in &func.layout {
            if !layout_blocks.insert(block) || !labels.insert(func[block].name) {
                return self.report_error(
                    func.span,
                    format!("duplicate label `{}`", self.format_name(func[block].name)),
                );
            }
        }
        let (mut seen_insts, mut seen_blocks) = (EntitySet::new(), EntitySet::new());
        for (index, &block) in func.layout.iter().enumerate() {
            let label = || self.format_name(func[block].name);
            let span = func[block].insts.last().map_or(func.span, |&last| func[last].span);
            if func[block].insts.last().is_none_or(|&last| !func[last].op.is_terminator()) {
                return self.report_error(
                    span,
                    format!("block `{}` must end in `goto`, `if` or `return`", label()),
                );
            }
            if func.form == Form::NonSsa && !func[block].params.is_empty() {
                return self.report_error(
                    span,
                    format!("block `{}` has parameters outside an `ssa fun`", label()),
                );
            }
            if let Some(&misplaced) =
                func.body(block).iter().find(|&&inst| func[inst].op.is_terminator())
            {
                return self.report_error(
                    func[misplaced].span,
                    "only a block's last instruction may be a terminator",
                );
            }
            if !func[block].insts.iter().all(|&inst| seen_insts.insert(inst)) {
                return self.report_error(
                    span,
                    format!("block `{}` contains an instruction that occurs twice", label()),
                );
            }
            seen_blocks.insert(block);
            self.check_implicit_insts(index, &seen_blocks)?;
            self.check_edges(block, &layout_blocks)?;
        }
        Ok(())
    }

    /// Checks that no cycle of control flow consists of implicit instructions, which no step limit
    /// would stop. `seen_blocks` is the layout up to and including `block_index`.
    fn check_implicit_insts(
        &self,
        block_index: usize,
        seen_blocks: &EntitySet<Block>,
    ) -> VerifyResult {
        let func = self.func;
        for &inst in &func[func.layout[block_index]].insts {
            let InstData { op, span, implicit: true, .. } = func[inst] else { continue };
            let is_allowed = match op {
                Op::Jump(_) | Op::Branch(_) => {
                    !op.targets().iter().any(|&target| seen_blocks.contains(target))
                }
                Op::Call(_) | Op::Apply => false,
                _ => !op.is_terminator() || func.can_fall_through(block_index),
            };
            if !is_allowed {
                return self.report_error(
                    span,
                    "only a forward jump or branch, or a fallthrough off the end, may be an \
                     implicit transfer of control",
                );
            }
        }
        Ok(())
    }

    fn check_edges(&self, block: Block, layout_blocks: &EntitySet<Block>) -> VerifyResult {
        let InstData { op, span, .. } = self.func[self.func.terminator(block)];
        for &target in op.targets() {
            let message = if !layout_blocks.contains(target) {
                "the target is not a block of this function"
            } else if target == self.func.entry() {
                "the entry block cannot be a branch target; add a block before it"
            } else if matches!(op, Op::Branch(_)) && !self.func[target].params.is_empty() {
                "`if` cannot target a block with parameters; split the edge with a `goto`"
            } else {
                continue;
            };
            return self.report_error(span, message);
        }
        Ok(())
    }

    /// Checks that the variables in use exist and have distinct names.
    fn check_variables(&self) -> VerifyResult {
        let func = self.func;
        let (mut seen, mut names) = (EntitySet::new(), FxHashSet::default());
        if !func.params.iter().all(|&param| seen.insert(param)) {
            return self.report_error(func.span, "a parameter is listed twice");
        }
        seen.clear();
        let params = func.params.iter().chain(func.layout.iter().flat_map(|&b| &func[b].params));
        let referenced = func.insts().flat_map(|inst| func[inst].uses().chain(func[inst].dest));
        for var in params.copied().chain(referenced) {
            let Some(data) = func.vars.get(var) else {
                return self
                    .report_error(func.span, format!("{var} is not a variable of this function"));
            };
            if seen.insert(var) && !names.insert(data.name) {
                return self.report_error(
                    func.span,
                    format!("duplicate variable name `{}`", self.format_name(data.name)),
                );
            }
        }
        Ok(())
    }

    fn check_types(&self, inst: Inst) -> VerifyResult {
        let (func, module) = (self.func, self.module);
        let InstData { op, dest, ref args, span, .. } = func[inst];
        for &arg in args {
            if let Operand::Const(id) = arg
                && id.index() >= func.const_count()
            {
                return self.report_error(span, format!("{id} is not a constant of this function"));
            }
        }
        let found: SmallVec<[Type; 8]> = args.iter().map(|&arg| func.type_of(arg)).collect();
        let result = dest.map(|dest| func[dest].ty);
        let expect = |operands: &[Type], result_type| {
            check_exact_types((operands, result_type), (&found, result))
        };
        let types_of = |func: &Function, vars: &[Var]| -> SmallVec<[Type; 8]> {
            vars.iter().map(|&var| func[var].ty).collect()
        };
        let any_types = |count| SmallVec::<[Type; 8]>::from_elem(Type::Any, count);
        self.check_references(&func[inst]).or_else(|message| self.report_error(span, message))?;
        let checked = match op {
            Op::TailCall(callee) => {
                let callee = &module.funcs[callee];
                expect(&types_of(callee, &callee.params), None)
            }
            Op::Apply => expect(&any_types(args.len().max(1)), result.and(Some(Type::Any))),
            Op::TailApply => expect(&any_types(args.len().max(1)), None),
            Op::Untag(ty) => expect(&[Type::Any], Some(ty)),
            Op::Record(shape) => {
                expect(&any_types(module.symbols.fields(shape).len()), Some(Type::Any))
            }
            Op::Call(callee) => {
                let callee = &module.funcs[callee];
                expect(&types_of(callee, &callee.params), result.and(callee.return_type))
            }
            Op::GetGlobal(global) => expect(&[], Some(module.globals[global].ty)),
            Op::SetGlobal(global) => expect(&[module.globals[global].ty], None),
            Op::Jump(target) => expect(&types_of(func, &func[target].params), None),
            Op::Return => expect(func.return_type.as_slice(), None),
            _ => op.describe().signature.check(&found, result),
        };
        checked
            .or_else(|mismatch| self.report_error(span, format!("this `{}` {mismatch}", op.name())))
    }

    /// Checks that the function, global or pattern that an instruction refers to exists and is
    /// compatible with it.
    fn check_references(&self, data: &InstData) -> Result<(), &'static str> {
        let Module { funcs, globals, .. } = self.module;
        let is_tagged = |func: &Function| {
            func.return_type == Some(Type::Any)
                && func.params.iter().all(|&p| func[p].ty == Type::Any)
        };
        Err(match data.op {
            op if op.callee().is_some_and(|callee| !funcs.is_valid(callee)) => {
                "the called function does not exist"
            }
            Op::GetGlobal(global) | Op::SetGlobal(global) if !globals.is_valid(global) => {
                "the global does not exist"
            }
            Op::Is(pattern) if !is_pattern_defined(pattern, self.module) => {
                "the pattern does not exist"
            }
            Op::Untag(ty) if !matches!(ty, Type::Int | Type::Bool | Type::Array(_)) => {
                "`untag` produces an `int`, a `bool` or an array"
            }
            Op::Closure(callee) if !is_tagged(&funcs[callee]) => {
                "the function of a closure must take and return only `any`"
            }
            Op::Closure(callee) if data.args.len() > funcs[callee].params.len() => {
                "a closure captures at most as many values as its function has parameters"
            }
            Op::TailCall(callee) if funcs[callee].return_type != self.func.return_type => {
                "a tail call needs a callee with the return type of its caller"
            }
            Op::TailApply if self.func.return_type != Some(Type::Any) => {
                "`tail apply` needs a function that returns `any`"
            }
            _ => return Ok(()),
        })
    }

    fn check_ssa_form(&self) -> VerifyResult {
        let func = self.func;
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        // For each variable, its defining block and the first instruction index there that may use
        // it.
        let mut definitions = SecondaryMap::<Var, Option<(Block, usize)>>::new();
        for &block in &func.layout {
            let params = if block == func.entry() { &func.params[..] } else { &func[block].params };
            let results = func[block].insts.iter().zip(1..);
            let results =
                results.filter_map(|(&inst, next)| Some((func[inst].dest?, next, func[inst].span)));
            for (var, index, span) in params.iter().map(|&var| (var, 0, func.span)).chain(results) {
                if definitions[var].replace((block, index)).is_some() {
                    return self.report_error(
                        span,
                        format!(
                            "`{}` is assigned twice in SSA form",
                            self.format_name(func[var].name)
                        ),
                    );
                }
            }
        }
        for &block in cfg.reverse_postorder() {
            for (index, &inst) in func[block].insts.iter().enumerate() {
                let dominates_use = |(def_block, first_index)| {
                    if def_block == block {
                        first_index <= index
                    } else {
                        dominators.dominates(def_block, block)
                    }
                };
                if let Some(var) =
                    func[inst].uses().find(|&var| !definitions[var].is_some_and(dominates_use))
                {
                    let name = self.format_name(func[var].name);
                    return self.report_error(
                        func[inst].span,
                        format!("the definition of `{name}` does not dominate this use"),
                    );
                }
            }
        }
        Ok(())
    }
}

/// Checks that the operand and result types are exactly the expected ones.
fn check_exact_types(
    expected: (&[Type], Option<Type>),
    found: (&[Type], Option<Type>),
) -> Result<(), SignatureMismatch> {
    if expected.0.len() != found.0.len() {
        return Err(SignatureMismatch::Count { expected: expected.0.len(), found: found.0.len() });
    }
    for (index, (expected, &found)) in expected.0.iter().zip(found.0).enumerate() {
        if *expected != found {
            return Err(SignatureMismatch::Operand {
                index,
                expected: format!("`{expected}`"),
                found,
            });
        }
    }
    match (expected.1, found.1) {
        (Some(_), None) => Err(SignatureMismatch::MissingResult),
        (None, Some(_)) => Err(SignatureMismatch::UnexpectedResult),
        (Some(expected), Some(found)) if expected != found => {
            Err(SignatureMismatch::Result { expected: format!("`{expected}`"), found })
        }
        _ => Ok(()),
    }
}
