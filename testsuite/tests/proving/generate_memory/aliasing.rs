//! Generates short, arbitrary sequences of operations on a few allocations of at most two elements.
//!
//! `p`, `q` and `r` point to integers, and `m` and `z` to pointers. Most statements only change
//! which of them alias or have escaped, so whether an access or a `free` fails depends on that.

use fastrand::Rng;

use super::control_flow::Labels;
use crate::proving::generate::choose_from;

/// In each template, `X` and `Y` stand for pointers to integers, and `M` and `N` for pointers to
/// pointers.
const POINTER_TEMPLATES: &[&str] = &[
    "X = Y",
    "u = X\n X = Y\n Y = u",
    "c = a < b\n X = @select(c, X, Y)",
    "X = alloc(1L)\n store(X, a)",
    "X = @forward(2L)\n @fill(X, 0L, 2L)",
    "free(X)\n X = alloc(2L)\n store(X, a)",
    "free(X)",
    "@release(X)",
    "x = load(X)",
    "x = load(X)\n free(Y)",
    "w = ptradd(X, 1L)\n x = load(w)",
    "w = ptradd(X, 1L)\n store(w, a)",
    "@saved = X",
    "@saved = X\n @release_saved()",
    "@saved = X\n v = closure @indirect()\n v = apply(v, v)",
];

const CONTAINER_TEMPLATES: &[&str] = &[
    "M = N",
    "o = alloc(1L)\n store(o, N)\n M = load(o)\n free(o)",
    "store(M, X)",
    "@put(M, X)",
    "u = alloc(1L)\n store(M, u)",
    "u = alloc(2L)\n @put(M, u)",
    "u = ptradd(X, 1L)\n store(M, u)",
    "X = load(M)",
    "X = @get(M)",
    "@release_row(M)",
    "u = load(M)\n x = load(u)",
    "u = @get(M)\n u = ptradd(u, 1L)\n store(u, a)",
];

pub fn generate_functions(rng: &mut Rng) -> String {
    let has_containers = rng.bool();
    let mut generator = AliasingGenerator { rng, has_containers, labels: Labels::default() };
    generator.generate_callee() + &generator.generate_main()
}

struct AliasingGenerator<'a> {
    rng: &'a mut Rng,
    has_containers: bool,
    labels: Labels,
}

impl AliasingGenerator<'_> {
    fn generate_callee(&mut self) -> String {
        let mut text = "fun @f(p: ptr<i64>, q: ptr<i64>, m: ptr<ptr<i64>>, z: ptr<ptr<i64>>, \
            a: i64, b: i64) -> ptr<i64> {\nentry:\n r = p\n"
            .to_owned();
        for _ in 0..self.rng.u8(1..3) {
            text += &self.generate_statement(1, "a > 0L");
        }
        text + &self.instantiate("return X\n}")
    }

    fn generate_main(&mut self) -> String {
        let mut text = "fun @main(a: i64, b: i64) {\nentry:\n".to_owned();
        for pointer in ["p", "q"] {
            text += &format!("{pointer} = alloc(2L)\n store({pointer}, a)\n");
            text += &format!("w = ptradd({pointer}, 1L)\n store(w, a)\n");
        }
        text += "r = p\n m = alloc(1L)\n z = m\n";
        if self.has_containers {
            text += &self.instantiate("store(m, X)");
        }
        for _ in 0..self.rng.u8(1..5) {
            text += &self.generate_statement(2, "a < 3L");
        }
        if self.has_containers && self.rng.bool() {
            text += &self.instantiate("u = load(M)\n u = ptradd(u, 1L)\n x = load(u)");
        }
        text + "free(p)\n free(q)\n free(m)\n return\n}\n"
    }

    /// Returns a statement with at most `depth` levels of nesting. `call_condition` guards a call of
    /// `@f`, and bounds its recursion.
    fn generate_statement(&mut self, depth: u8, call_condition: &str) -> String {
        match self.rng.u8(if depth == 0 { 3 } else { 0 }..10) {
            choice @ 0..3 => {
                let body: String = (0..self.rng.u8(1..3))
                    .map(|_| self.generate_statement(depth - 1, call_condition))
                    .collect();
                if choice == 0 {
                    return self.labels.format_if("a < b", &body, "");
                }
                let counter = format!("j{depth}");
                self.labels.format_loop(&counter, "0L", &format!("{counter} < b"), "1L", &body)
            }
            3 => {
                let call = self.instantiate("x = a - 1L\n r = @f(X, Y, M, N, x, b)");
                self.labels.format_if(call_condition, &call, "")
            }
            choice => {
                let is_container = self.has_containers && choice < 8;
                let templates = if is_container { CONTAINER_TEMPLATES } else { POINTER_TEMPLATES };
                let template = choose_from(self.rng, templates);
                self.instantiate(template)
            }
        }
    }

    /// Returns `template` with a random variable for each of its metavariables.
    fn instantiate(&mut self, template: &str) -> String {
        let mut text = format!("{template}\n");
        for metavariable in ['X', 'Y'] {
            text = text.replace(metavariable, choose_from(self.rng, &["p", "q", "r"]));
        }
        for metavariable in ['M', 'N'] {
            text = text.replace(metavariable, choose_from(self.rng, &["m", "z"]));
        }
        text
    }
}
