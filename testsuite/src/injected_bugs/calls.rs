//! Bugs in inlining and tail-recursion elimination, injected into the built-in passes' output.

use imp_opt::ir::{Cfg, Function, InstData, Module, Name, Op, Operand, Var};

use super::peephole::{append_copy, get_built_in_pass, replace_uses, run_pass};

fn run_built_in_passes(module: &mut Module, names: &[&str]) {
    for name in names {
        run_pass(module, get_built_in_pass(name));
    }
}

/// Inlines calls and destructs SSA form. Then calls `corrupt` on each function, with the names of
/// the variables that it had before inlining.
fn corrupt_inlining(module: &mut Module, corrupt: fn(&mut Function, &[Name])) {
    run_built_in_passes(module, &["ssa", "dead-functions"]);
    let list_names = |func: &Function| func.vars().map(|var| func[var].name).collect::<Vec<_>>();
    let names_before: Vec<_> =
        module.funcs.values().map(|func| (func.name, list_names(func))).collect();
    run_built_in_passes(module, &["inline", "out-of-ssa"]);
    for func in module.funcs.values_mut() {
        let entry = names_before.iter().find(|(name, _)| *name == func.name);
        let (_, caller_names) = entry.expect("inlining adds no function");
        corrupt(func, caller_names);
    }
}

/// Merges each variable of the callee with the caller's variable of the same name.
pub fn capture_caller_variable(module: &mut Module) {
    corrupt_inlining(module, |func, caller_names| {
        let (caller_vars, mut callee_vars): (Vec<Var>, Vec<Var>) =
            func.vars().partition(|&var| caller_names.contains(&func[var].name));
        callee_vars.retain(|&var| !func[var].name.is_temporary());
        for local in callee_vars {
            let has_same_name = |&&var: &&Var| {
                func[var].name.stem == func[local].name.stem && func[var].ty == func[local].ty
            };
            let Some(&captured) = caller_vars.iter().find(has_same_name) else { continue };
            func.edit_insts(|data| {
                if data.dest == Some(local) {
                    data.dest = Some(captured);
                }
                replace_uses(&mut data.args, local, captured.into());
            });
        }
    });
}

/// Writes a value that the callee computes from an argument back to the caller's variable.
pub fn assign_caller_argument(module: &mut Module) {
    corrupt_inlining(module, |func, caller_names| {
        for block in func.layout.clone() {
            for inst in func.body(block).to_vec() {
                let InstData { dest: Some(dest), ref args, .. } = func[inst] else { continue };
                let Some(argument) = args.first().and_then(|arg| arg.var()) else { continue };
                let is_caller_var = |var: Var| caller_names.contains(&func[var].name);
                if !is_caller_var(dest)
                    && is_caller_var(argument)
                    && func[dest].ty == func[argument].ty
                {
                    append_copy(func, block, argument, dest.into());
                }
            }
        }
    });
}

/// Initialises the callee's locals once, in the caller's entry block.
pub fn hoist_callee_initialisers(module: &mut Module) {
    corrupt_inlining(module, |func, caller_names| {
        let mut initialised = Vec::new();
        for block in func.layout.clone().into_iter().skip(1) {
            for inst in func.body(block).to_vec() {
                let InstData { op: Op::Copy, dest: Some(dest), ref args, .. } = func[inst] else {
                    continue;
                };
                if let value @ Operand::Const(_) = args[0]
                    && !caller_names.contains(&func[dest].name)
                    && !initialised.contains(&dest)
                {
                    initialised.push(dest);
                    func[block].insts.retain(|other| *other != inst);
                    append_copy(func, func.entry(), dest, value);
                }
            }
        }
    });
}

/// Makes the jump that replaces a tail call assign the parameters sequentially.
pub fn assign_parameters_sequentially(module: &mut Module) {
    run_built_in_passes(module, &["ssa", "copy-prop", "ssa"]);
    let before = module.to_string();
    run_built_in_passes(module, &["tail-recursion"]);
    if module.to_string() == before {
        return;
    }
    for func in module.funcs.values_mut() {
        let &[header] = func.successors(func.entry()) else { continue };
        for &predecessor in Cfg::new(func).predecessors(header) {
            let jump = func.terminator(predecessor);
            for (index, param) in func[header].params.clone().into_iter().enumerate() {
                let (assigned, remaining) = func[jump].args.split_at_mut(index + 1);
                replace_uses(remaining, param, assigned[index]);
            }
        }
    }
}
