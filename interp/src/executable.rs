//! A module prepared for repeated execution on one engine.

use imp_ir::{Const, FuncId, Module};

use crate::{Host, Limits, Outcome, Profile, reference, vm};

/// The engine that executes a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// The register-based bytecode VM.
    #[default]
    Fast,
    /// The reference interpreter, which defines the semantics of the IR.
    Reference,
}

/// A module that is compiled once and run on many inputs, from any number of threads.
pub struct Executable<'m> {
    module: &'m Module,
    main: FuncId,
    is_profiling: bool,
    /// `None` for the reference interpreter, which executes `module` directly.
    program: Option<vm::Program>,
}

impl<'m> Executable<'m> {
    /// Prepares `module` for `engine`. The module must be verified and have a `main` function.
    pub fn new(module: &'m Module, engine: Engine) -> Self {
        Self::build(module, engine, false)
    }

    /// Like [`Executable::new`], but adds the block counters that [`Executable::profile`] requires,
    /// which slows execution.
    pub fn with_profiling(module: &'m Module, engine: Engine) -> Self {
        Self::build(module, engine, true)
    }

    fn build(module: &'m Module, engine: Engine, is_profiling: bool) -> Self {
        let main = module.main().expect("an executable module has a `main` function");
        let program = match engine {
            Engine::Fast => Some(vm::compile_module(module, main, is_profiling)),
            Engine::Reference => None,
        };
        Executable { module, main, is_profiling, program }
    }

    /// Runs `main` on `args` within `limits`, performing I/O through `host`.
    ///
    /// # Panics
    /// If the types of `args` differ from the parameter types of `main`.
    pub fn run(&self, args: &[Const], host: &mut dyn Host, limits: &Limits) -> Outcome {
        self.execute(args, host, limits, &mut Profile::default())
    }

    /// Like [`Executable::run`], and also returns the execution count of each basic block.
    ///
    /// # Panics
    /// If `self` was not created by [`Executable::with_profiling`].
    pub fn profile(
        &self,
        args: &[Const],
        host: &mut dyn Host,
        limits: &Limits,
    ) -> (Outcome, Profile) {
        assert!(self.is_profiling, "`profile` requires `Executable::with_profiling`");
        let mut profile = Profile::new(self.module);
        (self.execute(args, host, limits, &mut profile), profile)
    }

    fn execute(
        &self,
        args: &[Const],
        host: &mut dyn Host,
        limits: &Limits,
        profile: &mut Profile,
    ) -> Outcome {
        let main = &self.module.funcs[self.main];
        let param_types = main.params.iter().map(|&param| main[param].ty);
        assert!(
            param_types.eq(args.iter().map(Const::ty)),
            "`args` must match the parameter types of `main`"
        );
        match &self.program {
            Some(program) => vm::run_program(self.module, program, args, host, limits, profile),
            None => reference::run_module(self.module, args, host, limits, profile),
        }
    }
}
