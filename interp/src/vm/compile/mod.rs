//! The bytecode compiler. It runs in time near-linear in the size of the module.
//!
//! Each function is [lowered](lower) to a low-level IR ([LIR](lir)), optimised by
//! [`block_layout`], [`unroll`], [`copy_propagation`], [`dce`] and [`remainder`], and translated to
//! bytecode by [`codegen`].

mod block_layout;
mod codegen;
mod constant_params;
mod copy_propagation;
mod dce;
mod emitter;
mod inline;
mod lir;
mod lower;
mod remainder;
mod select;
mod unroll;
mod usage;

use imp_ir::{FuncId, Module};

use super::classes::{ClassKind, ClassTable, ClosureEntry};
use super::program::Program;
use codegen::ModuleInfo;
use emitter::Emitter;
use lir::LirFunction;
use lower::Lowerer;
use usage::FunctionUsage;

/// Compiles a verified `module` whose entry point is `main`. If `is_profiling`, each block
/// increments an execution counter.
pub(crate) fn compile_module(module: &Module, main: FuncId, is_profiling: bool) -> Program {
    let _span = tracing::debug_span!("compile to bytecode").entered();
    let classes = ClassTable::new(module);
    let usages = module.funcs.values().map(FunctionUsage::new).collect();
    let mut lowerer = Lowerer::new(module, &classes, &usages, main, is_profiling);
    let module_info = ModuleInfo::new(module, &classes);
    let mut emitter = Emitter::new();
    for id in module.funcs.keys() {
        compile_function(id, None, &mut lowerer, &module_info, &mut emitter);
    }
    let mut linked_classes = classes.clone();
    for (class, kind) in classes.iter() {
        if let ClassKind::Closure { func, capture_count } = *kind {
            let pc = compile_function(
                func,
                Some(capture_count),
                &mut lowerer,
                &module_info,
                &mut emitter,
            );
            let arity = module.funcs[func].params.len() - capture_count;
            linked_classes.set_closure_entry(class, ClosureEntry { arity, pc });
        }
    }
    let (inlined_calls, big_constants) = lowerer.finish();
    emitter.finish(main, inlined_calls, big_constants, linked_classes)
}

/// Compiles function `id` and returns its entry pc. The code is for direct calls if `capture_count`
/// is `None`, and otherwise for closures that capture that many parameters.
fn compile_function(
    id: FuncId,
    capture_count: Option<usize>,
    lowerer: &mut Lowerer,
    module_info: &ModuleInfo,
    emitter: &mut Emitter,
) -> usize {
    let lir = lowerer.lower_function(id, capture_count, true);
    let entry_pc = emitter.start_function(lir.insts[0].origin, capture_count.is_none());
    if lir.inline_depth == 0 {
        optimise_and_emit(lir, module_info, emitter);
        return entry_pc;
    }
    // An inlined call does not check the call depth limit. Near the limit, a guard jumps to a
    // second version of the function, compiled without inlining.
    let guard_pc = emitter.emit_depth_guard(lir.inline_depth);
    optimise_and_emit(lir, module_info, emitter);
    emitter.patch_depth_guard(guard_pc);
    optimise_and_emit(lowerer.lower_function(id, capture_count, false), module_info, emitter);
    entry_pc
}

fn optimise_and_emit(mut lir: LirFunction, module_info: &ModuleInfo, emitter: &mut Emitter) {
    block_layout::lay_out_blocks(&mut lir);
    unroll::unroll_loops(&mut lir);
    copy_propagation::propagate_copies(&mut lir);
    let is_nonlocal = lir.find_nonlocal_registers();
    dce::eliminate_dead_code(&mut lir, &is_nonlocal);
    remainder::combine_remainders(&mut lir);
    codegen::generate_bytecode(&lir, &is_nonlocal, module_info, emitter);
}
