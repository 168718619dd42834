//! Name-collision tests: small functions in which a pass must invent a name, and its likely choice
//! is taken.
//!
//! Value numbering and SSA construction rename a variable that is assigned twice. A collision is
//! observable only if the other variable is live across that, which random code rarely achieves.

use super::BrilGenerator;
use super::calls::FunctionInfo;
use super::names::NameStyle;
use super::syntax::{Ty, Var};

impl BrilGenerator {
    /// Emits a collision test for each name style, if the program has colliding names. Each takes
    /// two `int` arguments.
    pub(super) fn emit_collision_tests(&mut self) -> Vec<FunctionInfo> {
        let styles = self.name_styles.list_colliding_var_styles();
        styles.iter().map(|&style| self.emit_collision_test(style)).collect()
    }

    /// Emits a function that assigns `a` repeatedly in one block, while the parameter `a_1` is live, as
    /// is the variable `a_2` of another block. The names are those of `style`.
    fn emit_collision_test(&mut self, style: NameStyle) -> FunctionInfo {
        let test = FunctionInfo { params: vec![Ty::Int; 2], ..self.declare_entry_function(false) };
        let [param, renamed, local] = [0, 1, 2].map(|index| Var { index, ty: Ty::Int, style });
        self.write_text(format_args!(
            "{test}({param}: int, {renamed}: int) {{
  {local}: int = sub {param} {renamed};
.l1:
  {renamed}: int = add {renamed} {renamed};
  {renamed}: int = mul {renamed} {renamed};
  {renamed}: int = add {renamed} {renamed};
.l2:
  print {param} {renamed} {local};
}}
"
        ));
        test
    }
}
