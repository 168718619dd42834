//! Recognises constructs of other languages, so that an error can name them.

use imp_ir::{Diagnostic, Span};

/// A language feature that is recognised only in order to reject it.
#[derive(Clone, Copy)]
pub(super) enum UnsupportedFeature {
    Threads,
    Exceptions,
    Pointers,
}

impl UnsupportedFeature {
    /// Returns the feature that `word` belongs to. None of these words is reserved: this is called
    /// only after an error has been detected.
    pub fn from_word(word: &str) -> Option<UnsupportedFeature> {
        Some(match &*word.to_ascii_lowercase() {
            "spawn" | "join" | "thread" | "fork" | "par" | "cobegin" | "parallel" | "atomic"
            | "acquire" | "release" | "rendezvous" => UnsupportedFeature::Threads,
            "try" | "catch" | "throw" | "raise" | "finally" | "except" => {
                UnsupportedFeature::Exceptions
            }
            "new" | "malloc" | "alloc" | "free" | "dispose" | "ref" | "deref" => {
                UnsupportedFeature::Pointers
            }
            _ => return None,
        })
    }

    pub fn to_error(self, span: Span) -> Diagnostic {
        let (name, help) = match self {
            UnsupportedFeature::Threads => {
                ("threads", "run the statements sequentially, separated by `;`")
            }
            UnsupportedFeature::Exceptions => (
                "exceptions",
                "exit early with `break`, `return` or `halt`, or report an error with `assert`",
            ),
            UnsupportedFeature::Pointers => {
                ("pointers", "arrays are shared by reference: `p := array(1)`, then `p[0]`")
            }
        };
        Diagnostic::new(span, format!("{name} are not supported")).with_help(help)
    }
}

/// Returns help on the IMP equivalent of `word`, if it is a keyword or function of another
/// language.
pub(super) fn suggest_equivalent(word: &str) -> Option<&'static str> {
    Some(match &*word.to_ascii_lowercase() {
        "write" | "output" => "put the arguments on the same line, or write `print a, b`",
        "writeln" | "println" | "printf" | "puts" => "write `print a, b`",
        "input" => "declare an input with `input x`, or read a number with `x := read()`",
        "read" | "readln" | "scanf" => "write `x := read()`",
        "function" | "procedure" => "a definition has parentheses, as in `fun f() { ... }`",
        "func" | "fn" => "write `fun f(a, b) { ... }`",
        "program" => "remove the `program` header; declarations and statements need none",
        "const" | "local" => "write `var x := e`, or just `x := e`",
        "mod" => "put the divisor of `mod` on the same line, or write `a % b`",
        "div" => "put the divisor of `div` on the same line, or write `a / b`",
        "length" | "size" => "the length of an array is `len(a)`",
        "downto" | "step" | "by" => "write `for (i := a; i >= b; i -= 1)`",
        "in" => "a loop is `for i := a to b do`, and a scoped variable is `var x := e in S end`",
        "invariant" | "decreases" => "write `while b invariant P decreases e do`",
        "requires" | "ensures" => "write `fun f(n) requires P ensures Q { ... }`",
        "forall" | "exists" => "write `forall i :: lo <= i && i < hi ==> P`",
        "match" | "switch" | "case" => "write `if ... else if ...`",
        "struct" | "record" | "class" | "typedef" => "write `type Point = { int x, int y }`",
        "goto" => "a jump label is a name, as in `L1: x := 1; goto L1`",
        _ => return None,
    })
}
