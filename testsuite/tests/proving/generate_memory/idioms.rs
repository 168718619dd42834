//! Generates IR programs that manage memory with correct idioms, and injects errors into them.
//!
//! Between the statements of a correct program, `p` and `q` point to the start of different, fully
//! initialised allocations of `pn` and `qn` elements. Each of the two elements of `m` points to its
//! own allocation of at least two elements. `s` and `t` are positive, and `r` is a temporary.
//! A function takes ownership of `p`, borrows `q` and `m`, and returns `p` with its length in `@n`.

use fastrand::Rng;

use super::control_flow::Labels;
use crate::proving::generate::choose_from;

/// The offsets that replace a correct one. The largest ones wrap when they are added.
const WRONG_OFFSETS: [&str; 8] =
    ["-1L", "1L", "2L", "3L", "a", "s", "9223372036854775807L", "-9223372036854775808L"];

pub fn generate_functions(rng: &mut Rng) -> String {
    let error_percentage = [0, 2, 5, 12][rng.usize(..4)];
    let has_rows = rng.u8(..3) == 0;
    let mut generator =
        IdiomGenerator { rng, error_percentage, has_rows, labels: Labels::default() };
    generator.generate_callee() + &generator.generate_main()
}

struct IdiomGenerator<'a> {
    rng: &'a mut Rng,
    /// The probability that an error is injected at each opportunity.
    error_percentage: u8,
    /// Whether the program stores pointers in `m`.
    has_rows: bool,
    labels: Labels,
}

impl IdiomGenerator<'_> {
    /// Returns `correct`, or with a small probability one of `wrong`.
    fn inject<'s>(&mut self, correct: &'s str, wrong: &[&'s str]) -> &'s str {
        if self.rng.u8(..100) < self.error_percentage {
            choose_from(self.rng, wrong)
        } else {
            correct
        }
    }

    fn generate_main(&mut self) -> String {
        let mut text = "fun @main(a: i64, b: i64) {\nentry:\n d = 2L\n".to_owned();
        for (size, argument) in [("s", "a"), ("t", "b")] {
            text += &format!("{size} = {argument}\n");
            text += &self.labels.format_if(&format!("{size} < 1L"), &format!("{size} = 1L\n"), "");
        }
        text += &(self.generate_allocation("p") + &self.generate_allocation("q"));
        text += "m = alloc(2L)\n";
        if self.has_rows {
            let row = self.generate_row() + "e = ptradd(m, k)\n store(e, r)\n";
            let end = self.inject("2L", &["1L", "3L"]);
            text += &self.labels.format_loop("k", "0L", &format!("k < {end}"), "1L", &row);
        }
        text += &self.generate_statements(2);
        text += &(self.generate_read("p") + &self.generate_free("p"));
        text += &(self.generate_read("q") + &self.generate_free("q"));
        if self.has_rows {
            let body = "e = ptradd(m, k)\n r = load(e)\n free(r)\n";
            let end = self.inject("2L", &["1L", "3L"]);
            text += &self.labels.format_loop("k", "0L", &format!("k < {end}"), "1L", body);
        }
        text + "free(m)\n" + choose_from(self.rng, &["return\n}\n", "return\n}\n", "halt()\n}\n"])
    }

    fn generate_callee(&mut self) -> String {
        let header = "fun @f(p: ptr<i64>, pn: i64, q: ptr<i64>, qn: i64, m: ptr<ptr<i64>>, \
            a: i64, s: i64, d: i64) -> ptr<i64> {\nentry:\n t = 2L\n b = d\n";
        let body = self.generate_statements(1);
        let exit = self.inject("", &["free(q)\n", "free(p)\n", "p = q\n", "halt()\nrest:\n"]);
        format!("{header}{body}{exit}@n = pn\n return p\n}}\n")
    }

    fn generate_statements(&mut self, depth: u8) -> String {
        (0..self.rng.u8(1..4)).map(|_| self.generate_statement(depth)).collect()
    }

    fn generate_statement(&mut self, depth: u8) -> String {
        let pointer = choose_from(self.rng, &["p", "q"]);
        let condition = choose_from(self.rng, &["a < b", "a > 1L", "s == t", "pn < qn", "b != 2L"]);
        match self.rng.u8(if depth == 0 { 4 } else { 0 }..if self.has_rows { 20 } else { 15 }) {
            0..2 => {
                let [yes, no] = [(); 2].map(|()| self.generate_statements(depth - 1));
                self.labels.format_if(condition, &yes, &no)
            }
            2..4 => {
                let (counter, body) = (format!("j{depth}"), self.generate_statements(depth - 1));
                let condition = format!("{counter} < {}", choose_from(self.rng, &["2L", "b"]));
                self.labels.format_loop(&counter, "0L", &condition, "1L", &body)
            }
            4 => self.generate_free("p") + &self.generate_allocation("p"),
            5 => {
                let replacement = self.generate_allocation("u") + &self.generate_free("p");
                replacement + self.inject("p = u\n pn = un\n", &["p = u\n", "p = q\n pn = qn\n"])
            }
            6 => {
                // The condition is evaluated twice, and each time guards one of two frees.
                let [first, second] = [(); 2].map(|()| self.generate_free("u"));
                let other = self.inject(condition, &["a < 3L", "s < t"]);
                let text =
                    self.generate_allocation("u") + &self.labels.format_if(condition, &first, "");
                text + &self.labels.format_if(other, "", &second)
            }
            7 => {
                let text = self.generate_alias(condition);
                text + self.inject("x = load(r)\n", &["free(r)\n", "@release(r)\n"])
            }
            8 => {
                let swap = "r = p\n p = q\n q = r\n x = pn\n pn = qn\n qn = x\n";
                let swap = self.inject(swap, &["r = p\n p = q\n q = r\n", "q = p\n"]);
                format!("{swap}{}{swap}", self.generate_read("p"))
            }
            9 => self.generate_read(pointer),
            10 => self.generate_guarded_access(pointer),
            11 => self.generate_fill(pointer),
            12 => {
                let release = self.inject("", &["@release_saved()\n", "r = @saved\n free(r)\n"]);
                format!("@saved = {pointer}\n{release}")
            }
            13..15 => {
                let args =
                    self.inject("p, pn, q, qn", &["p, pn, p, pn", "q, qn, p, pn", "p, qn, q, pn"]);
                let call = format!("x = d - 1L\n p = @f({args}, m, a, s, x)\n pn = @n\n");
                self.labels.format_if("d > 0L", &call, "")
            }
            _ => self.generate_row_statement(),
        }
    }

    /// Returns code that assigns `r` a pointer to the start of `p` or of `q`.
    fn generate_alias(&mut self, condition: &str) -> String {
        match self.rng.u8(..3) {
            0 => format!("c = {condition}\n r = @select(c, p, q)\n"),
            1 => self.labels.format_if(condition, "r = p\n", "r = q\n"),
            _ => {
                let offset = choose_from(self.rng, &WRONG_OFFSETS);
                let inverse = self.inject("x", &WRONG_OFFSETS);
                format!("r = ptradd(p, {offset})\n x = 0L - {offset}\n r = ptradd(r, {inverse})\n")
            }
        }
    }

    /// Returns code that allocates and initialises `pointer`.
    fn generate_allocation(&mut self, pointer: &str) -> String {
        let length = choose_from(self.rng, &["1L", "2L", "3L", "s", "s", "t"]);
        let allocator = choose_from(self.rng, &["alloc", "alloc", "@allocate", "@forward"]);
        let fill = self.generate_fill(pointer);
        format!("{pointer}n = {length}\n {pointer} = {allocator}({pointer}n)\n{fill}")
    }

    fn generate_free(&mut self, pointer: &str) -> String {
        let free = format!("{}({pointer})\n", choose_from(self.rng, &["free", "free", "@release"]));
        let twice = free.repeat(2);
        let interior = format!("r = ptradd({pointer}, 1L)\n free(r)\n");
        let then_store = format!("{free} store({pointer}, 0L)\n");
        self.inject(&free, &["", "", &twice, &interior, &then_store]).to_owned()
    }

    /// Returns code that stores to each element of `pointer`.
    fn generate_fill(&mut self, pointer: &str) -> String {
        let store = format!("r = ptradd({pointer}, i)\n store(r, i)\n");
        let start = self.inject("0L", &["1L", "-1L"]);
        let step = self.inject("1L", &["2L"]);
        let condition = format!("i {} {pointer}n", self.inject("<", &["<="]));
        match self.rng.u8(..8) {
            0 => format!("@fill({pointer}, {start}, {pointer}n)\n"),
            1 => {
                let last = format!("x = {pointer}n - {}\n", self.inject("1L", &["0L", "2L"]));
                last + &self.labels.format_loop(
                    "i",
                    "x",
                    &format!("i >= {start}"),
                    &format!("-{step}"),
                    &store,
                )
            }
            2 => {
                let body = format!("store(w, i)\n w = ptradd(w, {step})\n");
                let walk = self.labels.format_loop("i", start, &condition, "1L", &body);
                format!("w = {pointer}\n{walk}")
            }
            3 => {
                let first = self.inject("1L", &["2L"]);
                let rest = self.labels.format_loop("i", first, &condition, step, &store);
                format!("{rest}i = {start}\n{store}")
            }
            4 => {
                // A run of stores in a random order, and a loop for the remaining elements.
                let mut indices = ["0L", "1L", "2L"].map(|index| self.inject(index, &["1L", "3L"]));
                self.rng.shuffle(&mut indices);
                let stores = indices.map(|index| {
                    format!("i = {index}\n{}", self.labels.format_if(&condition, &store, ""))
                });
                stores.concat() + &self.labels.format_loop("i", "3L", &condition, step, &store)
            }
            _ => {
                let guard = self.inject("0L < 1L", &["i != 1L", "a < b"]);
                let body = self.labels.format_if(guard, &store, "");
                self.labels.format_loop("i", start, &condition, step, &body)
            }
        }
    }

    /// Returns code that loads the first, the last or each element of `pointer`.
    fn generate_read(&mut self, pointer: &str) -> String {
        let load = format!("r = ptradd({pointer}, i)\n x = load(r)\n");
        match self.rng.u8(..4) {
            0 => format!("i = {}\n{load}", self.inject("0L", &WRONG_OFFSETS)),
            1 => format!("i = {pointer}n - {}\n{load}", self.inject("1L", &["0L", "2L"])),
            _ => {
                let condition = format!("i {} {pointer}n", self.inject("<", &["<="]));
                self.labels.format_loop("i", "0L", &condition, "1L", &load)
            }
        }
    }

    /// Returns an access at an arbitrary index, through an interior pointer, with a bounds check.
    fn generate_guarded_access(&mut self, pointer: &str) -> String {
        let access = choose_from(self.rng, &["x = load(r)", "store(r, 0L)"]);
        let access = format!("r = ptradd({pointer}, a)\n r = ptradd(r, b)\n {access}\n");
        let upper = format!("i {} {pointer}n", self.inject("<", &["<="]));
        let inner = self.labels.format_if(&upper, &access, "");
        let lower = self.inject("i >= 0L", &["i >= -1L", "a >= 0L"]);
        format!("i = a + b\n{}", self.labels.format_if(lower, &inner, ""))
    }

    /// Returns code that assigns `r` a new row, whose first two elements are initialised.
    fn generate_row(&mut self) -> String {
        let length = choose_from(self.rng, &["2L", "3L"]);
        let length = self.inject(length, &["1L"]);
        let second = self.inject("w = ptradd(r, 1L)\n store(w, 0L)\n", &[""]);
        let second = if length == "1L" { "" } else { second };
        let extra = self.inject("", &["r = ptradd(r, 1L)\n", "free(r)\n", "r = q\n"]);
        format!("r = alloc({length})\n store(r, 0L)\n{second}{extra}")
    }

    /// Returns code that accesses or replaces a row of `m`, possibly through an alias of `m`.
    fn generate_row_statement(&mut self) -> String {
        let element = self.inject("0L", &["2L", "-1L"]);
        let mut text = format!("e = ptradd(m, {element})\n");
        if self.rng.u8(..3) == 0 {
            text += "o = alloc(1L)\n store(o, e)\n e = load(o)\n free(o)\n";
        }
        let get = choose_from(self.rng, &["load", "@get"]);
        if self.rng.bool() {
            let release = format!("r = {get}(e)\n free(r)\n");
            let release = choose_from(self.rng, &[&release, "@release_row(e)\n"]);
            let release = self.inject(release, &[""]).to_owned();
            let row = self.generate_row();
            let put = choose_from(self.rng, &["store(e, r)\n", "@put(e, r)\n"]);
            text += &format!("{release}{row}{}", self.inject(put, &["", "store(e, p)\n"]));
        } else {
            text += self.inject("", &["@put(e, q)\n", "store(e, p)\n", "@release_row(e)\n"]);
        }
        let index = self.inject("1L", &WRONG_OFFSETS);
        text + &format!("r = {get}(m)\n r = ptradd(r, {index})\n x = load(r)\n")
    }
}
