//! A random program generator for tagged values.
//!
//! Each use of a tagged value is guarded by a type test or directly follows its construction, so
//! no run has undefined behaviour. A function calls only itself and earlier functions, and every
//! closure takes one argument.

use fastrand::Rng;

const PRELUDE: &str = "
pattern @A = record(a: any)
pattern @AB = record(a: any, b: any)
pattern @Record = or(@A, @AB, @ABC)
pattern @ABC = record(a: any, b: any, c: any)
pattern @List = or(null, @Cell)
pattern @Cell = record(a: int, b: @List)
pattern @Some = not(null)
global @g: any
global @fuel: int
";

const PATTERNS: [&str; 10] =
    ["null", "int", "bool", "function", "array(\"T\")", "@A", "@AB", "@List", "@Cell", "@Some"];

const FUNCTION_COUNT: usize = 4;

/// Returns the IR text of the program for `seed`.
pub fn generate_program_text(seed: u64) -> String {
    let mut generator = ProgramGenerator {
        rng: Rng::with_seed(seed),
        text: PRELUDE.into(),
        label_count: 0,
        callee_count: 0,
    };
    for index in 0..FUNCTION_COUNT {
        generator.callee_count = index;
        generator.emit_function(index);
    }
    generator.callee_count = FUNCTION_COUNT;
    generator.emit_lines("fun @main(n: int) {; entry:; v0 = tag(n); v1: any = null");
    generator.emit_body();
    generator.emit_lines("print(v0, v1, v2, n, cells); return; }");
    generator.text
}

struct ProgramGenerator {
    rng: Rng,
    text: String,
    label_count: usize,
    /// The number of functions that the current function may call.
    callee_count: usize,
}

impl ProgramGenerator {
    /// Appends `lines`, in which `;` is a line separator.
    fn emit_lines(&mut self, lines: &str) {
        self.text += &lines.replace(';', "\n");
        self.text.push('\n');
    }

    fn create_label(&mut self) -> String {
        self.label_count += 1;
        format!("l{}", self.label_count)
    }

    fn choose_var(&mut self) -> String {
        format!("v{}", self.rng.u8(..4))
    }

    /// Emits function `index`. The global `@fuel` bounds recursion, direct or through closures.
    fn emit_function(&mut self, index: usize) {
        self.emit_lines(&format!("fun @f{index}(v0: any, v1: any) -> any {{; entry:; n = 1"));
        let exit_kind = self.rng.u8(..5);
        self.emit_lines("f = @fuel; f = f + 1; @fuel = f; p = f > 60; if p goto spent else on");
        self.emit_lines("spent:; return v1; on:");
        self.emit_body();
        let [a, b] = [self.choose_var(), self.choose_var()];
        let callee = self.rng.usize(..=index);
        match exit_kind {
            0 => self.emit_lines(&format!("tail @f{callee}({a}, {b})")),
            1 => self.emit_lines(&format!("c = closure @f{callee}({a}); tail apply(c, {b})")),
            2 => {
                self.emit_lines(&format!("p = {a} is function; if p goto call else back"));
                self.emit_lines(&format!("call:; tail apply({a}, {b}); back:; return {b}"));
            }
            _ => self.emit_lines(&format!("return {a}")),
        }
        self.emit_lines("}");
    }

    fn emit_body(&mut self) {
        self.emit_lines("cells: array<any> = zeros(2); v2 = record(a: v0, b: v1); v3 = tag(n)");
        self.emit_statements(2);
    }

    fn emit_statements(&mut self, depth: usize) {
        for _ in 0..self.rng.u8(1..6) {
            self.emit_statement(depth);
        }
    }

    fn emit_statement(&mut self, depth: usize) {
        let [x, a, b] = [self.choose_var(), self.choose_var(), self.choose_var()];
        let field = ["a", "b"][self.rng.usize(..2)];
        let callee = self.rng.choice(0..self.callee_count);
        let guard_with = |pattern: &str, action: String| (format!("{a} is {pattern}"), action);
        let (condition, action) = match (self.rng.u8(..26), callee) {
            (0..3, _) if depth > 0 => return self.emit_loop(depth - 1),
            (3..6, _) if depth > 0 => return self.emit_if_else(depth - 1),
            (6 | 7, _) => guard_with("@Record", format!("{x} = field({a}, a)")),
            (8, _) => guard_with("@AB", format!("{x} = field({a}, b)")),
            (9..12, _) => guard_with("@Record", format!("{a} = with({a}, {field}: {b})")),
            (12, _) => guard_with("@AB", format!("{x} = with({a}, c: {b})")),
            (13 | 14, _) => guard_with("int", format!("m = untag({a}); n = n + m; {a} = tag(n)")),
            (15, _) => {
                guard_with("bool", format!("p: bool = untag({a}); p = not(p); {x} = tag(p)"))
            }
            (16, _) => guard_with("function", format!("{x} = apply({a}, {b})")),
            (17, _) => {
                guard_with("array(\"T\")", format!("u: array<any> = untag({a}); u[0] = {b}"))
            }
            (18, _) => ("n == 7".into(), format!("fail(\"at \", {a}); {}:", self.create_label())),
            (19, Some(callee)) => {
                return self.emit_lines(&format!("{x}: any = @f{callee}({a}, {b})"));
            }
            (20 | 21, Some(callee)) => {
                return self.emit_lines(&format!("{x} = closure @f{callee}({a})"));
            }
            _ => return self.emit_unguarded_statement(&x, &a, &b),
        };
        let [if_true, done] = [self.create_label(), self.create_label()];
        self.emit_lines(&format!("p = {condition}; if p goto {if_true} else {done}"));
        self.emit_lines(&format!("{if_true}:; {action}; goto {done}; {done}:"));
    }

    fn emit_unguarded_statement(&mut self, x: &str, a: &str, b: &str) {
        let line = match self.rng.u8(..15) {
            0 => format!("{x} = record(a: {a})"),
            1 | 2 => format!("{x} = record(a: {a}, b: {b})"),
            3 => format!("{x} = record(a: {a}, b: null, c: {b})"),
            4 => format!("{x}: any = null"),
            5 => format!("{x} = tag({})", self.rng.u8(..3)),
            6 => format!("m = n * 9223372036854775807; {x} = tag(m)"),
            7 => format!("p = {a} == {b}; {x} = tag(p)"),
            8 => format!("{x} = tag(cells, \"T\")"),
            9 => format!("cells[0] = {a}"),
            10 => format!("{x}: any = cells[0]"),
            11 => format!("@g = {a}"),
            12 => format!("{x}: any = @g"),
            _ => format!("print({a})"),
        };
        self.emit_lines(&line);
    }

    fn emit_if_else(&mut self, depth: usize) {
        let [if_true, if_false, done] =
            [self.create_label(), self.create_label(), self.create_label()];
        let condition = match self.rng.u8(..4) {
            0 => "n < 2".into(),
            1 => format!("{} != {}", self.choose_var(), self.choose_var()),
            _ => format!("{} is {}", self.choose_var(), self.rng.choice(PATTERNS).unwrap()),
        };
        self.emit_lines(&format!("p = {condition}; if p goto {if_true} else {if_false}"));
        for label in [if_true, if_false] {
            self.emit_lines(&format!("{label}:"));
            self.emit_statements(depth);
            self.emit_lines(&format!("goto {done}"));
        }
        self.emit_lines(&format!("{done}:"));
    }

    fn emit_loop(&mut self, depth: usize) {
        let [header, body, done] = [self.create_label(), self.create_label(), self.create_label()];
        self.emit_lines(&format!("i{depth} = n % 4; goto {header}; {header}:; p = i{depth} > 0"));
        self.emit_lines(&format!("if p goto {body} else {done}; {body}:"));
        self.emit_statements(depth);
        self.emit_lines(&format!("i{depth} = i{depth} - 1; goto {header}; {done}:"));
    }
}
