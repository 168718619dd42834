//! Expression patterns that match the left-hand sides of algebraic simplifications, valid or not.
//!
//! Nearly every identity needs a repeated operand, which independent random choices rarely produce.
//! Patterns are in prefix notation. All occurrences of a metavariable denote the same value.
//!
//! | Token | Meaning |
//! |---|---|
//! | `op`, `cmp`, `logic`, `fop`, `fcmp` | any opcode of that class |
//! | `sum` | `add` or `sub` |
//! | `same` | the previous opcode |
//! | `x`, `y`, `z` | any integer |
//! | `c`, `d` | a nonzero integer constant |
//! | `n`, `m` | a nonzero integer that is not a constant |
//! | `f`, `g`, `h` | any float |
//! | `k`, `l` | a float constant |
//! | `p`, `q` | any boolean |

use super::BrilGenerator;
use super::syntax::{Ty, Var};
use super::values::{
    FLOAT_ARITHMETIC, FLOAT_COMPARISONS, INT_ARITHMETIC, INT_COMPARISONS, LOGICAL_OPS,
    find_opcode_class,
};
use crate::generate::random::RngExt;

#[rustfmt::skip]
const INT_PATTERNS: &[&str] = &[
    "op x x", "op x 0", "op 0 x", "op x 1", "op 1 x", "op x -1", "op -1 x", "op x 2", "op 2 x",
    "op c d", "op c d", "div c d", "op op c d c", "op n n", "op 0 n", "op c n", "div x c",
    "div mul x c c", "div mul x 2 2", "div mul c x c", "mul div x c c", "div mul x n n",
    "mul div x n n", "div add x x 2", "div mul x c d", "div sum x c d", "sub x mul div x c c",
    "op same x c d", "op op x c d", "op c op x d", "op c same d x", "sum sum x c d", "div div x c d",
    "sum sum x y y", "sum sum x y x", "sum x sum x y", "sum x sum y x", "sum x sum y z",
    "op x same y z", "op same x y z", "op op x y x", "op op x n n", "sub 0 sub 0 x", "sub 0 sub x y",
    "op sub 0 x c", "op x sub 0 y", "sum mul x c mul x d", "sum mul x y mul x z", "sum mul x c x",
    "sum div x c div y c", "mul sum x c d", "sub op x y same y x", "sub div n m div m n",
];
#[rustfmt::skip]
const BOOL_PATTERNS: &[&str] = &[
    "cmp x x", "cmp c d", "cmp c c", "cmp x c", "cmp c x", "cmp x 0", "not cmp x y", "not cmp x c",
    "cmp add x 1 x", "cmp x add x 1", "cmp sub x 1 x", "cmp sum x c x", "cmp sum x c d",
    "cmp d sum x c", "cmp sum x 1 y", "cmp x sum y 1", "cmp sub x y 0", "cmp sum x z same y z",
    "cmp add x c add y c", "cmp mul x x 0", "cmp mul x c 0", "cmp mul x c mul y c", "cmp mul x c d",
    "cmp div x c d", "cmp div x c x", "cmp sub 0 x 0", "cmp sub 0 x sub 0 y", "cmp sub c x d",
    "logic cmp x y cmp y x", "logic cmp x y cmp x y", "logic cmp x c cmp x d",
    "logic p p", "logic p true", "logic p false", "logic true p", "logic false p", "not not p",
    "logic true false", "not true", "logic p not p", "not logic p q", "logic not p not q",
    "logic p logic p q", "logic logic p q not q",
];
#[rustfmt::skip]
const FLOAT_PATTERNS: &[&str] = &[
    "fop f f", "fop f f", "fop f 0.0", "fop 0.0 f", "fadd f 0.0", "fmul f 0.0", "fop f -0.0",
    "fop f 1.0", "fop 1.0 f", "fop f -1.0", "fop f 2.0", "fop k l", "fop k l", "fdiv f k", "fdiv f 3.0",
    "fop same f k l", "fadd fadd f k l", "fop fop f k k", "fop same f g h", "fop f same g h",
    "fadd fadd f g h", "fadd f fadd g h", "fsub fadd f g g", "fop fop f g f", "fdiv fmul f g g",
    "fsub 0.0 fsub 0.0 f", "fsub 0.0 fsub f g", "fadd fmul f g fmul f h", "fdiv 1.0 fop f 0.0",
    "fcmp f f", "feq f f", "fcmp k l", "fcmp 0.0 -0.0", "not fcmp f g", "not fcmp f g", "not fcmp f k",
    "logic fcmp f g fcmp f g", "logic fcmp f g fcmp g f", "fcmp fsub f g 0.0", "fcmp fadd f k f",
    "fcmp fmul f f 0.0",
];

/// The state of a pattern that is being instantiated.
struct PatternState {
    remaining_tokens: std::str::Split<'static, char>,
    /// The variable of each leaf token seen so far.
    leaves: Vec<(&'static str, Var)>,
    previous_op: &'static str,
}

impl BrilGenerator {
    /// Instantiates a random pattern for the type `ty`, and returns its result. The result of a
    /// float pattern may be a boolean.
    pub(super) fn emit_pattern(&mut self, ty: Ty) -> Var {
        let patterns = match ty {
            Ty::Float => FLOAT_PATTERNS,
            Ty::Bool => BOOL_PATTERNS,
            _ => INT_PATTERNS,
        };
        let remaining_tokens = self.rng.choose_from(patterns).split(' ');
        let mut state = PatternState { remaining_tokens, leaves: Vec::new(), previous_op: "add" };
        self.emit_pattern_term(&mut state, true)
    }

    fn emit_pattern_term(&mut self, state: &mut PatternState, is_root: bool) -> Var {
        let op = match state.remaining_tokens.next().expect("every opcode has all its operands") {
            "not" => {
                let operand = self.emit_pattern_term(state, false);
                return self.define_mutable(Ty::Bool, format_args!("not {operand}"));
            }
            "op" => self.rng.choose_from(INT_ARITHMETIC),
            "sum" => self.rng.choose_from(&["add", "sub"]),
            "cmp" => self.rng.choose_from(INT_COMPARISONS),
            "logic" => self.rng.choose_from(LOGICAL_OPS),
            "fop" => self.rng.choose_from(FLOAT_ARITHMETIC),
            "fcmp" => self.rng.choose_from(FLOAT_COMPARISONS),
            "same" => state.previous_op,
            token if find_opcode_class(token).is_some() => token,
            token => return self.emit_pattern_leaf(token, state),
        };
        state.previous_op = op;
        let lhs = self.emit_pattern_term(state, false);
        let rhs = self.emit_pattern_term(state, false);
        if is_root && self.rng.flip_coin(12) {
            // Reassigning a leaf before the root executes makes even a valid rule inapplicable.
            let (_, leaf) = self.rng.choose_from(&state.leaves);
            self.clobber_var(leaf);
        }
        let result = self.emit_binary_op(op, [lhs, rhs], is_root);
        if !is_root && self.rng.flip_coin(70) {
            self.clear_pending_print(result);
        }
        result
    }

    /// Returns the variable for `token`, which is a metavariable or a literal.
    fn emit_pattern_leaf(&mut self, token: &'static str, state: &mut PatternState) -> Var {
        if let Some(&(_, var)) = state.leaves.iter().find(|(leaf, _)| *leaf == token) {
            return var;
        }
        let var = match token {
            "x" | "y" | "z" => self.choose_operand(Ty::Int),
            "c" | "d" => self.emit_nonzero_constant(),
            "n" | "m" => self.emit_opaque_nonzero(),
            "f" | "g" | "h" => self.choose_operand(Ty::Float),
            "k" | "l" => self.emit_constant(Ty::Float),
            "p" | "q" => self.choose_operand(Ty::Bool),
            "true" | "false" => self.define_mutable(Ty::Bool, format_args!("const {token}")),
            _ if let Ok(value) = token.parse() => self.emit_int(value),
            _ => self.define_mutable(Ty::Float, format_args!("const {token}")),
        };
        state.leaves.push((token, var));
        var
    }
}
