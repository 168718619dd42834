//! Rejects what IMP cannot express, and rewrites the instructions that it has no syntax for.
//!
//! | Instruction | Becomes |
//! |---|---|
//! | `tail @f(a)` | A call and a `return` |
//! | `unreachable()` | `assert(false)` and `halt()` |
//! | `undef()`, or a read of a variable that may be unassigned | The zero value |
//! | An operand `null<array<T>>` | `array()` |
//! | `return 0`, if the function always returns 0 and no caller uses that | `return` |

use cranelift_entity::EntitySet;
use imp_analysis::find_maybe_uninit_uses;
use imp_ir::{
    Cfg, Const, Diagnostic, Dominators, Form, Function, Inst, InstData, Module, Op, Operand,
    Pattern, Span, Symbols, Type,
};

use super::tree::find_leaf_type;
use crate::imp::LIBRARY_INITIALISER;

pub(super) fn diagnose_inexpressible(span: Span, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(span, format!("this program cannot be written as IMP: {cause}"))
        .with_help("the IR can express every program: use --emit ir")
}

/// Returns a normalised copy of `module`, or the first construct that IMP cannot express.
pub(super) fn normalise_module(module: &Module) -> Result<Module, Diagnostic> {
    check_entry_function(module)?;
    for global in module.globals.values() {
        check_type(global.ty, Span::NONE)?;
    }
    module.funcs.values().try_for_each(check_function)?;
    let mut pattern_parts = module.symbols.patterns.values().flat_map(|it| it.body.parts());
    if pattern_parts.any(|&part| part == Pattern::Function) {
        return Err(diagnose_inexpressible(Span::NONE, "IMP has no function values"));
    }
    let mut module = module.clone();
    module.funcs.values_mut().for_each(normalise_function);
    remove_unused_results(&mut module);
    Ok(module)
}

fn check_entry_function(module: &Module) -> Result<(), Diagnostic> {
    let Some(main) = module.main() else { return Ok(()) };
    let func = &module.funcs[main];
    func.params.iter().try_for_each(|&param| check_type(func[param].ty, func.span))?;
    let calls_main = |func: &Function| func.insts().any(|it| func[it].op.callee() == Some(main));
    let cause = if func.params.iter().any(|&param| func[param].ty != Type::Int) {
        "the inputs of an IMP program are integers, and a parameter of `main` is not"
    } else if func.return_type.is_some() || module.funcs.values().any(calls_main) {
        "the top level of an IMP program cannot be called or return a value, as `main` does"
    } else {
        return Ok(());
    };
    Err(diagnose_inexpressible(func.span, cause))
}

fn check_type(ty: Type, span: Span) -> Result<(), Diagnostic> {
    let cause = match (ty, find_leaf_type(ty)) {
        (Type::Ptr(_), _) => "IMP has no pointers",
        (_, Type::I64) => "IMP's integers are unbounded, and `i64` wraps at 64 bits",
        (_, Type::F64) => "IMP has no floating-point numbers",
        (_, Type::Char) => "IMP has no characters",
        _ => return Ok(()),
    };
    Err(diagnose_inexpressible(span, cause))
}

fn check_function(func: &Function) -> Result<(), Diagnostic> {
    if func.form == Form::Ssa {
        return Err(diagnose_inexpressible(
            func.span,
            "IMP has no block parameters, as SSA form has",
        ));
    }
    let mut signature = func.params.iter().map(|&param| func[param].ty).chain(func.return_type);
    signature.try_for_each(|ty| check_type(ty, func.span))?;
    for data in func.insts().map(|inst| &func[inst]) {
        for operand in data.args.iter().copied().chain(data.dest.map(Operand::Var)) {
            check_type(func.type_of(operand), data.span)?;
        }
        let cause = match data.op {
            Op::Closure(_) | Op::Apply | Op::TailApply | Op::Is(Pattern::Function) => {
                "IMP has no function values"
            }
            Op::Fail => "IMP has no run-time error with a message, as `fail` has",
            _ => continue,
        };
        return Err(diagnose_inexpressible(data.span, cause));
    }
    Ok(())
}

/// Whether `inst` is `assert(false)` or `assume(false)`.
pub(super) fn is_failing_check(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].op, Op::Assert | Op::Assume)
        && func.constant_value(func[inst].args[0]) == Some(&Const::Bool(false))
}

fn normalise_function(func: &mut Function) {
    let cfg = Cfg::new(func);
    func.remove_unreachable_blocks(&cfg);
    func.retain_insts(|_, data| data.op != Op::Nop);
    for inst in func.insts().collect::<Vec<_>>() {
        if let (Op::Undef, Some(dest)) = (func[inst].op, func[inst].dest) {
            let zero = func.constant(Const::zero(func[dest].ty));
            func[inst].replace(Op::Copy, &[zero]);
        }
    }
    let mut unassigned = EntitySet::new();
    let uses = find_maybe_uninit_uses(func, &cfg, &Dominators::new(func, &cfg));
    unassigned.extend(uses.iter().map(|it| it.var).filter(|var| !func.params.contains(var)));
    let initialisers: Vec<Inst> = unassigned
        .iter()
        .map(|var| {
            let zero = func.constant(Const::zero(func[var].ty));
            func.create_copy(var, zero, func.span)
        })
        .collect();
    let entry = func.entry();
    func[entry].insts.insert_from_slice(0, &initialisers);

    for block in func.layout.clone() {
        let mut insts = Vec::with_capacity(func[block].insts.len());
        for inst in std::mem::take(&mut func[block].insts) {
            normalise_inst(func, inst, &mut insts);
        }
        func[block].insts = insts.into();
    }
}

/// Appends the replacement of `inst` to `insts`.
fn normalise_inst(func: &mut Function, inst: Inst, insts: &mut Vec<Inst>) {
    let span = func[inst].span;
    for index in 0..func[inst].args.len() {
        if let Some(&Const::Null(ty @ Type::Array(_))) = func.constant_value(func[inst].args[index])
        {
            let array = func.add_temporary(ty);
            insts.push(func.create_inst(InstData::new(Op::ArrayOf, Some(array), &[], span)));
            func[inst].args[index] = array.into();
        }
    }
    match func[inst].op {
        Op::TailCall(callee) => {
            let result = func.return_type.map(|ty| func.add_temporary(ty));
            let call = InstData::new(Op::Call(callee), result, &func[inst].args, span);
            insts.push(func.create_inst(call));
            func[inst].replace(Op::Return, result.map(Operand::Var).as_slice());
        }
        Op::Unreachable => {
            if !insts.last().is_some_and(|&last| is_failing_check(func, last)) {
                let args = [func.constant(Const::Bool(false))];
                insts.push(func.create_inst(InstData::new(Op::Assert, None, &args, span)));
            }
            func[inst].replace(Op::Halt, &[]);
        }
        _ => {}
    }
    insts.push(inst);
}

/// Whether `func` has the name and the parameters of the function that initialises a library.
pub(super) fn is_library_initialiser(func: &Function, symbols: &Symbols) -> bool {
    symbols.text(func.name.stem) == LIBRARY_INITIALISER && func.params.is_empty()
}

/// Removes the results that no instruction reads from calls, and then from the functions that only
/// return 0, which is what falling off the end does.
fn remove_unused_results(module: &mut Module) {
    let mut has_used_result = EntitySet::new();
    for func in module.funcs.values_mut() {
        let mut used_vars = EntitySet::new();
        used_vars.extend(func.insts().flat_map(|inst| func[inst].uses()));
        let mut is_temporary = func.new_var_map(false);
        func.vars().for_each(|var| is_temporary[var] = func[var].name.is_temporary());
        func.edit_insts(|data| {
            let Op::Call(callee) = data.op else { return };
            data.dest = data.dest.filter(|&dest| used_vars.contains(dest) || !is_temporary[dest]);
            if data.dest.is_some() {
                has_used_result.insert(callee);
            }
        });
    }
    for (id, func) in &mut module.funcs {
        // Only its result distinguishes a function of that name from the generated one.
        if is_library_initialiser(func, &module.symbols) {
            continue;
        }
        let zero = func.constant(Const::zero(Type::Int));
        let mut returns = func.insts().filter(|&inst| func[inst].op == Op::Return);
        let returns_only_zero = returns.all(|inst| func[inst].args[..] == [zero]);
        drop(returns);
        if returns_only_zero && func.return_type == Some(Type::Int) && !has_used_result.contains(id)
        {
            func.return_type = None;
            func.edit_insts(|data| {
                if data.op == Op::Return {
                    data.args.clear();
                }
            });
        }
    }
}
