//! Generates small programs that stress the relational domain: a few counters that are compared
//! with each other.

use fastrand::Rng;

const VARIABLES: [&str; 5] = ["a", "b", "x", "y", "z"];
const COMPARISONS: [&str; 7] = ["<", "<", "<=", ">", ">=", "==", "!="];

/// Returns an integer that is usually small, and sometimes a boundary value.
pub fn generate_integer(rng: &mut Rng) -> i64 {
    match rng.u8(..20) {
        0 => i64::MAX - rng.i64(0..3),
        1 => i64::MIN + rng.i64(0..3),
        2 => (1 << rng.u8(30..63)) - rng.i64(0..2),
        3..6 => rng.i64(-20..100),
        _ => rng.i64(-2..6),
    }
}

pub fn choose_from<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Returns an IMP program with nested loops, a global, an array, and a function that may recurse.
pub fn generate_loop_program(rng: &mut Rng) -> String {
    let body = generate_statements(rng, 1);
    let result = generate_expression(rng);
    let main = generate_statements(rng, 3);
    let initialisers: String =
        ["x", "y", "z"].map(|var| format!("{var} := {}\n", rng.i8(-1..4))).concat();
    let body = body.replace("v[", "w[").replace("len(v)", "len(w)");
    let result = result.replace("len(v)", "g");
    format!(
        "global g\nfun f(a, b) {{\n{initialisers}w := array(3)\nif a <= 0 {{ return b }}\n{body}\
         return {result}\n}}\n{initialisers}v := array(n)\n{main}"
    )
}

fn generate_statements(rng: &mut Rng, depth: u8) -> String {
    (0..rng.u8(1..5)).map(|_| generate_statement(rng, depth) + "\n").collect()
}

fn generate_statement(rng: &mut Rng, depth: u8) -> String {
    let var = choose_from(rng, &["a", "b", "x", "x", "y", "y", "z", "g"]);
    let condition = generate_condition(rng);
    match rng.u8(if depth == 0 { 6 } else { 0 }..18) {
        0..2 => format!("while {condition} {{\n{}}}", generate_statements(rng, depth - 1)),
        2..4 => format!(
            "while {var} < {} {{\n{}{var}++ }}",
            generate_expression(rng),
            generate_statements(rng, depth - 1)
        ),
        4..6 => {
            let [then_body, else_body] = [(); 2].map(|()| generate_statements(rng, depth - 1));
            format!("if {condition} {{\n{then_body}}} else {{\n{else_body}}}")
        }
        6 => format!("assert {condition} or {}", generate_condition(rng)),
        7 => format!("assume {condition} or {}", generate_condition(rng)),
        8 => format!("if {condition} {{ v[{var}] := 1 }}"),
        9 => format!("{var} := f({var} - 1, {})", generate_expression(rng)),
        10..14 => format!("{var} += {}", rng.i8(-2..4)),
        _ => format!("{var} := {}", generate_expression(rng)),
    }
}

fn generate_condition(rng: &mut Rng) -> String {
    match rng.u8(..6) {
        0 => "nondet() > 0".into(),
        1 => format!("{} % 2 = {}", choose_from(rng, &VARIABLES), rng.i8(-1..2)),
        _ => format!(
            "{} {} {}",
            choose_from(rng, &VARIABLES),
            choose_from(rng, &COMPARISONS),
            generate_expression(rng)
        ),
    }
}

fn generate_expression(rng: &mut Rng) -> String {
    let (a, b) = (choose_from(rng, &VARIABLES), choose_from(rng, &VARIABLES));
    match rng.u8(..12) {
        0..2 => generate_integer(rng).to_string(),
        2..4 => a.into(),
        4 => choose_from(rng, &["g", "len(v)"]).into(),
        5..8 => format!("{a} {} {b}", choose_from(rng, &["+", "+", "-", "-", "*", "/", "%"])),
        8 => format!(
            "({a} + {b}) {} {}",
            choose_from(rng, &["/", "%"]),
            choose_from(rng, &["2", "3", "-2"])
        ),
        _ => format!("{a} {} {}", choose_from(rng, &["+", "-", "*"]), rng.i8(-2..5)),
    }
}

/// Returns an IR module with random, possibly irreducible CFGs. It uses `int` or `i64`, long-lived
/// booleans, variables that may be unassigned, and mutually recursive calls.
pub fn generate_random_cfg(rng: &mut Rng) -> String {
    let (ty, literal_suffix) = if rng.u8(..3) == 0 { ("int", "") } else { ("i64", "L") };
    let mut text = format!("global @g: {ty}\n");
    let mut generator = CfgGenerator { rng, ty, literal_suffix, block_count: 0 };
    for name in ["main", "f", "h"] {
        text += &generator.generate_function(name);
    }
    text
}

struct CfgGenerator<'a> {
    rng: &'a mut Rng,
    ty: &'a str,
    literal_suffix: &'a str,
    block_count: u8,
}

impl CfgGenerator<'_> {
    fn generate_function(&mut self, name: &str) -> String {
        let ty = self.ty;
        let is_main = name == "main";
        let result = if is_main { String::new() } else { format!(" -> {ty}") };
        let mut text = format!("fun @{name}(a: {ty}, b: {ty}){result} {{\nentry:\n");
        text += &format!(
            "x: {ty} = {}\ny: {ty} = {}\n",
            self.generate_constant(),
            self.generate_constant()
        );
        text += &format!("p = a < b\nq: bool = {}\n", self.rng.bool());
        text += if self.rng.u8(..4) == 0 { "if p goto init else b0\n" } else { "goto init\n" };
        text += &format!("init:\nz: {ty} = {}\ngoto b0\n", self.generate_constant());
        self.block_count = self.rng.u8(2..if is_main { 9 } else { 5 });
        for block in 0..self.block_count {
            text += &format!("b{block}:\n");
            for _ in 0..self.rng.u8(..4) {
                text += &(self.generate_instruction() + "\n");
            }
            text += &(self.generate_terminator(block, is_main) + "\n");
        }
        text + "}\n"
    }

    fn generate_instruction(&mut self) -> String {
        let ty = self.ty;
        let (a, b) = (self.generate_operand(), self.generate_operand());
        let var = choose_from(self.rng, &VARIABLES);
        let flag = choose_from(self.rng, &["p", "q"]);
        match self.rng.u8(..40) {
            0..12 => format!("{var}: {ty} = {var} + {}{}", self.rng.i8(-2..4), self.literal_suffix),
            12..20 => format!(
                "{var}: {ty} = {a} {} {b}",
                choose_from(self.rng, &["+", "+", "-", "-", "*", "/", "%"])
            ),
            20..24 => format!("{var}: {ty} = {a}"),
            24..28 => format!("{flag} = {a} {} {b}", choose_from(self.rng, &COMPARISONS)),
            28..32 => format!(
                "{flag}: bool = {}",
                choose_from(self.rng, &["p & q", "p | q", "not(p)", "q", "p == q"])
            ),
            32 => format!("{}({flag})", choose_from(self.rng, &["assert", "assume"])),
            33..35 => format!("{var}: {ty} = @g"),
            35..37 => format!("@g = {a}"),
            37 if self.rng.u8(..3) == 0 => format!("{var}: {ty} = undef()"),
            _ => format!("{var}: {ty} = @{}({a}, {b})", choose_from(self.rng, &["f", "h"])),
        }
    }

    fn generate_terminator(&mut self, block: u8, is_main: bool) -> String {
        let (a, b) = (self.generate_operand(), self.generate_operand());
        let other = self.rng.u8(..self.block_count);
        let next = block + 1;
        let comparison = choose_from(self.rng, &COMPARISONS);
        match self.rng.u8(if next == self.block_count { 8 } else { 0 }..11) {
            0..3 => format!("t = {a} {comparison} {b}\nif t goto b{next} else b{other}"),
            3..6 => format!("t = {a} {comparison} {b}\nif t goto b{other} else b{next}"),
            6..8 => format!("if {} goto b{next} else b{other}", choose_from(self.rng, &["p", "q"])),
            8 => format!("goto b{other}"),
            _ if is_main => "return".into(),
            9 if self.rng.bool() => {
                format!("tail @{}({a}, {b})", choose_from(self.rng, &["f", "h"]))
            }
            _ => format!("return {a}"),
        }
    }

    fn generate_operand(&mut self) -> String {
        if self.rng.u8(..4) == 0 {
            self.generate_constant()
        } else {
            choose_from(self.rng, &VARIABLES).into()
        }
    }

    fn generate_constant(&mut self) -> String {
        format!("{}{}", generate_integer(self.rng), self.literal_suffix)
    }
}
