//! Generates IR programs with and without memory errors.

mod aliasing;
mod control_flow;
mod idioms;

use fastrand::Rng;

/// The globals and the functions that each program may use.
const LIBRARY: &str = "
global @n: i64
global @saved: ptr<i64>
fun @allocate(n: i64) -> ptr<i64> {\nentry:\n p = alloc(n)\n return p\n}
fun @forward(n: i64) -> ptr<i64> {\nentry:\n tail @allocate(n)\n}
fun @release(p: ptr<i64>) {\nentry:\n free(p)\n return\n}
fun @release_saved() {\nentry:\n p = @saved\n free(p)\n return\n}
fun @release_row(m: ptr<ptr<i64>>) {\nentry:\n p = load(m)\n free(p)\n return\n}
fun @indirect(v: any) -> any {\nentry:\n @release_saved()\n return v\n}
fun @put(m: ptr<ptr<i64>>, p: ptr<i64>) {\nentry:\n store(m, p)\n return\n}
fun @get(m: ptr<ptr<i64>>) -> ptr<i64> {\nentry:\n p = load(m)\n return p\n}
fun @select(c: bool, p: ptr<i64>, q: ptr<i64>) -> ptr<i64> {
entry:\n if c goto yes else no\nyes:\n return p\nno:\n return q\n}
fun @fill(p: ptr<i64>, i: i64, n: i64) {
entry:\n c = i < n\n if c goto more else done\ndone:\n return
more:\n r = ptradd(p, i)\n store(r, i)\n i = i + 1L\n @fill(p, i, n)\n return\n}
";

pub fn generate_memory_program(rng: &mut Rng) -> String {
    let functions = match rng.u8(..5) {
        0 => idioms::generate_functions(rng),
        _ => aliasing::generate_functions(rng),
    };
    LIBRARY.lines().chain(functions.lines()).map(|line| annotate_type(line.trim()) + "\n").collect()
}

/// If `line` assigns a local variable, adds its type, which its name determines.
fn annotate_type(line: &str) -> String {
    let Some((name, value)) = line.split_once(" = ").filter(|_| !line.starts_with('@')) else {
        return line.to_owned();
    };
    let ty = match name {
        "c" => "bool",
        "v" => "any",
        "p" | "q" | "r" | "u" | "w" => "ptr<i64>",
        "m" | "e" | "z" => "ptr<ptr<i64>>",
        "o" => "ptr<ptr<ptr<i64>>>",
        _ => "i64",
    };
    format!("{name}: {ty} = {value}")
}
