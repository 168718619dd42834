//! Differential testing of the engines on random programs with arbitrary control flow.

use std::collections::HashSet;

use fastrand::Rng;
use imp_interp::{BufferedIo, Limits};
use imp_ir::testing::CfgGenerator;

use crate::run_with_input;

/// Instruction templates. `$x` is an operand, and `#x` a destination, of the type with letter `x`.
#[rustfmt::skip]
const INSTRUCTIONS: &[&str] = &[
    "#n = $n", "#n = $n + $n", "#n = $n - $n", "#n = $n * $n", "#n = $n / $n", "#n = $n % 7",
    "#k = $k", "#k = $k + $k", "#k = $k * $k", "#k = $k / $k", "#k = float2bits($f)",
    "#f = $f", "#f = $f -. $f", "#f = $f /. $f", "#f = bits2float($k)",
    "#b = $b", "#b = $n <= $n", "#b = $k > $k", "#b = not($b)", "#b = $b == $b",
    "#a = array($n, $n, $n)", "#a = $a", "#n = $a[1]", "$a[0] = $n", "#n = len($a)",
    "#p = alloc(3L)", "#p = ptradd($p, $k)", "store($p, $k)", "store($p, $k); #k = load($p)",
    "#n = @g", "@g = $n", "#n = @f($n, $k, $n)", "@f($n, $k, 0)", "nop()",
    "t = $n + 1; s = 5; t = s - t; #n = t * t", "print($n, $k, $f, $b, $a)", "print($n)",
    "q: i64 = k0 / k1; q: i64 = k1 * q; #b = k0 == q", "q: i64 = k1 / 3L; q: i64 = q * 3L; #b = q != $k",
    "#n = @recurse($n, 2)", "#n = @recurse(1, 2)", "#a = array(4, $n)", "r: ptr<i64> = alloc(2L); free(r)",
    "#n = @small($n, $k)", "#n = @nested($n)", "#k = $k % $k", "#k = $k - $k", "#f = $f *. $f",
    "q: i64 = $k / $k; #k = q * $k; #k = $k - $k", "q: i64 = k0 / k1; q: i64 = q * k1; #k = k0 - q",
    "r: ptr<i64> = ptradd($p, $k); #k = $k; store(r, $k); #k = load(r)",
    "t = $n * $n; #n = t + $n", "t = $n - $n; #n = $n; #n = t", "g: f64 = $f *. $f; #f = g +. $f",
];

/// Templates that often terminate the run, and so are selected rarely.
const FAULTING_INSTRUCTIONS: &[&str] =
    &["#n = undef()", "#b = undef()", "free($p)", "assume($b)", "#n = $a[$n]"];

/// Terminator templates, with their relative frequencies. `$c` is one of [`CONDITIONS`].
const TERMINATORS: &[(usize, &str)] = &[
    (1, "implicit goto $next"),
    (1, "goto $random"),
    (1, "if $b goto $random else $random"),
    (1, "b0 = $c; if b0 goto $random else $random"),
    (2, "c = $c; if c goto $random else $random"),
];

const CONDITIONS: &[&str] = &["$n < $n", "$n != $n", "$k >= $k", "$f <. $f", "$b & $b", "not($b)"];

/// The letter, name and sample constants of each type.
const TYPES: [(char, &str, &[&str]); 6] = [
    ('n', "int", &["1", "-2", "3", "4611686018427387903", "-99999999999999999999"]),
    ('k', "i64", &["0L", "1L", "-1L", "4294967296L"]),
    ('f', "f64", &["0.0", "-1.5", "1e300"]),
    ('b', "bool", &["true", "false"]),
    ('a', "array<int>", &[]),
    ('p', "ptr<i64>", &[]),
];

/// Functions that the VM inlines. One has a maybe-uninitialised variable.
const INLINABLE_FUNCTIONS: &str =
    "fun @small(x: int, y: i64) -> int {;entry:; c = y < 0L; if c goto one else two
    one:; z = 9 / x; goto two; two:; c = x > 2; if c goto big else other; big:; return x
    other:; c = x == 1; if c goto use_z else last; use_z:; return z; last:; x = x + 1; return x;}
    fun @nested(x: int) -> int {;entry:; y = @small(x, -1L); y = y * x; return y;}";

/// A function that is never inlined, and whose parameters are often constant at every call site.
const RECURSIVE_FUNCTION: &str =
    "fun @recurse(x: int, step: int) -> int {;entry:; c = x > 3; if c goto base else body
    body:; y = x + step; y = @recurse(y, step); return y; base:; return step;}";

const BLOCK_COUNT: usize = 7;

fn choose_one<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Replaces each `$x` and `#x` in `template` with a random operand, condition or destination.
fn expand_template(rng: &mut Rng, template: &str) -> String {
    let mut text = String::new();
    let mut chars = template.chars();
    while let Some(sigil) = chars.next() {
        if !matches!(sigil, '$' | '#') {
            text.push(sigil);
            continue;
        }
        let letter = chars.next();
        if letter == Some('c') {
            let condition = choose_one(rng, CONDITIONS);
            text += &expand_template(rng, condition);
            continue;
        }
        let (name, ty, constants) = TYPES.into_iter().find(|row| Some(row.0) == letter).unwrap();
        text += &match sigil {
            '#' => format!("{name}{}: {ty}", rng.u8(..3)),
            _ if !constants.is_empty() && rng.u8(..3) == 0 => choose_one(rng, constants).into(),
            _ => format!("{name}{}", rng.u8(..3)),
        };
    }
    text
}

/// Returns a random function body whose last block contains the template `exit`.
fn generate_body(rng: &mut Rng, exit: &str) -> String {
    let mut text = String::from("entry:;");
    for ((name, ty, constants), number) in TYPES.into_iter().flat_map(|t| [0, 1, 2].map(|n| (t, n)))
    {
        let value = match name {
            'a' => "zeros(2)",
            'p' => "alloc(2L)",
            _ => choose_one(rng, constants),
        };
        text += &match rng.u8(..40) {
            0 => format!("var {name}{number}: {ty};"),
            _ => format!("{name}{number}: {ty} = {value};"),
        };
    }
    let generator = CfgGenerator {
        block_count: BLOCK_COUNT,
        terminators: TERMINATORS,
        ..CfgGenerator::default()
    };
    let blocks = generator.generate_blocks(rng, |rng| {
        let mut template = String::new();
        for _ in 0..rng.u8(..5) {
            let choices = if rng.u8(..30) == 0 { FAULTING_INSTRUCTIONS } else { INSTRUCTIONS };
            template += &format!("{};", choose_one(rng, choices));
        }
        template
    });
    text + &expand_template(rng, &format!("implicit goto l0;{blocks}{exit};"))
}

#[test]
fn engines_agree_on_random_programs() {
    let mut statuses = HashSet::new();
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let callee = generate_body(rng, "n0 = x - z; return $n");
        let main = generate_body(rng, "return");
        let text = format!(
            "global @g: int; fun @f(x: int, y: i64, z: int) -> int {{;{callee}}}
             fun @main() {{;{main}}};{INLINABLE_FUNCTIONS};{RECURSIVE_FUNCTION}"
        );
        let limits = Limits {
            steps: rng.u64(..600),
            depth: rng.usize(1..8),
            int_bits: 500,
            ..Limits::default()
        };
        statuses.insert(run_with_input(&text, &[], &BufferedIo::default(), &limits).outcome.status);
    }
    assert!(statuses.len() >= 10, "too few distinct exit statuses: {statuses:?}");
}
