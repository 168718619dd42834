//! Boundary-value tests: functions that only compute and print, called with many extreme arguments.
//!
//! An invalid simplification is detected only if its pattern is generated, is executed, and is
//! evaluated on a counterexample. With branches and reassignments, the three rarely coincide. A
//! boundary test evaluates dozens of patterns directly on its parameters, so that every pattern is
//! evaluated on every argument.

use super::BrilGenerator;
use super::calls::FunctionInfo;
use super::distribution::Distribution;
use super::features::Feature;
use super::scope::Invariant;
use super::syntax::{Ty, Var};
use crate::generate::random::RngExt;

/// The number of times that `main` calls each boundary test with constant arguments.
const CONSTANT_CALL_COUNT: usize = 6;

impl BrilGenerator {
    /// Emits a boundary test for each type in a random subset of `int`, `bool` and `float`.
    pub(super) fn emit_boundary_tests(&mut self) -> Vec<FunctionInfo> {
        let mut types = vec![Ty::Int, Ty::Bool];
        if self.config.has_feature(Feature::Float) {
            types.push(Ty::Float);
        }
        types.retain(|_| self.rng.flip_coin(70));
        let mut tests = Vec::new();
        for ty in types {
            tests.push(self.emit_boundary_test(ty));
        }
        tests
    }

    /// Emits a boundary test that consists mostly of patterns for the type `ty`.
    fn emit_boundary_test(&mut self, ty: Ty) -> FunctionInfo {
        self.distribution = Distribution {
            constant_percent: 5,
            overwrite_percent: 0,
            ..Distribution::new(&mut self.rng, &self.config)
        };
        let test = self.declare_entry_function(false);
        self.begin_function(&test, 0);
        for param in &mut self.function.scope {
            param.invariant = Invariant::ReadOnly;
        }
        for _ in 0..self.rng.usize(15..=40) {
            self.with_nested_scope(|this| {
                if this.rng.flip_coin(15) {
                    this.emit_commuted_ops();
                } else {
                    this.emit_pattern(ty);
                }
            });
        }
        self.end_function();
        test
    }

    /// Calls `test` with the program's inputs, and then with boundary values. Adjacent arguments
    /// are often equal.
    pub(super) fn emit_boundary_test_calls(&mut self, test: &FunctionInfo) {
        self.emit_call(test, &self.function.params.clone());
        for _ in 0..CONSTANT_CALL_COUNT {
            let mut args: Vec<Var> = Vec::new();
            for &ty in &test.params {
                let arg = match args.last() {
                    Some(&previous) if previous.ty == ty && self.rng.bool() => previous,
                    _ => self.emit_boundary_value(ty),
                };
                args.push(arg);
            }
            self.emit_call(test, &args);
        }
    }

    /// Computes a value of type `ty` that is likely to refute an invalid identity.
    fn emit_boundary_value(&mut self, ty: Ty) -> Var {
        match (ty, self.rng.u8(..6)) {
            (Ty::Int, 0 | 1) if self.config.boundary_values => self.emit_near_max_int(),
            (Ty::Int, 2) if self.config.boundary_values => self.emit_int(i64::MIN),
            (Ty::Float, 0 | 1) if self.config.boundary_values => self.emit_non_finite_float(),
            (Ty::Float, 2) => self.define_mutable(ty, "const -0.0"),
            (Ty::Float, 3) => {
                let tenths = self.rng.i32(-99..=99);
                self.define_mutable(ty, format_args!("const {:?}", f64::from(tenths) / 10.0))
            }
            _ => self.emit_constant(ty),
        }
    }
}
