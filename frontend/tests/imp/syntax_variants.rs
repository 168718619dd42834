//! All syntax variants of a construct lower to the same IR.

use crate::{assert_same_ir, lower_source, run_source};

#[test]
fn assignment_variants_are_equivalent() {
    assert_same_ir(&["x := y", "x = y", "x ::= y", "x <- y", "x<-y", "x ← y;", "x := y;;"]);
    assert_same_ir(&["x := x + 1", "x += 1", "x++", "x ++;", "++x"]);
    assert_same_ir(&["x := x - 1", "x -= 1", "x--", "--x"]);
    assert_same_ir(&["x := x * 2; x := x / 3; x := x % (4 + y)", "x *= 2; x /= 3; x %= 4 + y"]);
    assert_same_ir(&["a := [1]; a[0] := a[0] + 1", "a := [1]; a[0] += 1", "a := [1]; a[0]++"]);
}

#[test]
fn body_variants_are_equivalent() {
    assert_same_ir(&[
        "while x > 0 { x--; y++ } z := 1",
        "while (x > 0) { x--; y++; }; z := 1",
        "while x > 0 do { x--; y++ }; z := 1",
        "while x > 0 do (x--; y++); z := 1",
        "while (x > 0) (x--; y++) z := 1",
        "while x > 0 do begin x--; y++ end; z := 1",
        "while x > 0 do x--; y++ end; z := 1",
        "while x > 0 do x--; y++ od z := 1",
        "while x > 0 do x--; y++; done; z := 1",
        "while x > 0 do x--; y++ endwhile; z := 1",
        "while x > 0 do x--; y++ end while; z := 1",
        "while (x > 0) x--; y++ end; z := 1",
        "WHILE x > 0 DO x--;; y++ END;; z := 1",
        "begin while x > 0 do x--; y++ end; z := 1 end",
    ]);
}

#[test]
fn if_variants_are_equivalent() {
    assert_same_ir(&[
        "if a then x := 1 else x := 2",
        "if (a) x = 1; else x = 2;",
        "if a { x := 1 } else { x := 2 }",
        "if a { x := 1 }\nelse { x := 2 }",
        "if a then x := 1 else x := 2 fi",
        "if a then x := 1; else x := 2; endif",
        "if a then x := 1 else x := 2 end if",
        "IF a THEN x ::= 1 ELSE x ::= 2 FI",
    ]);
    assert_same_ir(&[
        "if a then x := 1",
        "if a then x := 1 else skip",
        "if (a) { x = 1; } else {}",
        "if a then x := 1 end",
    ]);
}

#[test]
fn else_if_variants_are_equivalent() {
    assert_same_ir(&[
        "if a then x := 1 else if b then x := 2 else x := 3; y := 4",
        "if (a) x = 1; else if (b) x = 2; else x = 3; y = 4;",
        "if a { x := 1 } else { if b { x := 2 } else { x := 3 } } y := 4",
        "if a then x := 1 else if b then x := 2 else x := 3 end; y := 4",
        "if a then x := 1 else\nif b then x := 2 else x := 3 end end; y := 4",
        "if a then x := 1 else if b then x := 2 else x := 3 end end; y := 4",
        "if a then x := 1 else if b { x := 2 } else { x := 3 } end; y := 4",
    ]);
}

#[test]
fn else_binds_to_nearest_if() {
    assert_same_ir(&[
        "if a then if b then x := 1 else x := 2",
        "if a { if b { x := 1 } else { x := 2 } }",
    ]);
}

#[test]
fn loop_variants_are_equivalent() {
    assert_same_ir(&[
        "for i := 1 to n do s += i",
        "for i = 1 to n { s += i }",
        "for (i := 1 to n) s += i",
        "FOR i := 1 TO n DO s += i END",
    ]);
    assert_same_ir(&["for (n + 1) s++", "for (n) + 1 do s++ done", "for (n + 1) { s++ }"]);
    assert_same_ir(&["for (i = 0; i < n; i++) s += i", "for (i := 0; i < n; ++i) { s += i }"]);
    assert_same_ir(&["repeat x++; y++ until x > 3", "REPEAT x++; y++; UNTIL (x > 3);"]);
    assert_eq!(run_source("for (i = 0, j = 5; i < j; i++, j--); for (;;) break"), "i = 3|j = 2");
}

#[test]
fn comparison_and_logic_variants_are_equivalent() {
    assert_same_ir(&["b := x = y", "b := x == y", "b = (x = y)", "b = x == y"]);
    assert_same_ir(&["b := x != y", "b := x <> y", "b := x ≠ y"]);
    assert_same_ir(&["b := x <= y and x >= z", "b := x ≤ y ∧ x ≥ z", "b := x <= y & x >= z"]);
    assert_same_ir(&["b := not x", "b := !x", "b := ¬x", "b := NOT x"]);
    assert_same_ir(&["b := not x = y", "b := ~x = y", "b := ~(x = y)"]);
    assert_same_ir(&["b := x < y or y < z", "b := x < y | y < z"]);
    assert_same_ir(&["b := x and y", "b := x && y", "b := x AND y"]);
    assert_same_ir(&["b := x or y", "b := x || y", "b := x ∨ y", "b := x OR y"]);
}

#[test]
fn declaration_variants_are_equivalent() {
    assert_same_ir(&[
        "fun f(a, b) { return a + b } print f(1, 2)",
        "def f(int a, int b) -> int { return a + b; }\nprint(f(1, 2));",
        "proc f(a: int, b: int): int begin return a + b end; print f(1, 2)",
        "print f(1, 2); fun f(a, b) return a + b",
        "def f(a, b)\n  return a + b\nend\nprint f(1, 2)",
        "FUN f(a, b) DO RETURN a + b END PRINT f(1, 2)",
    ]);
    assert_same_ir(&[
        "int x, y = 2;",
        "var x; var y := 2",
        "x := 0; y := 2",
        "var x: int, y: int = 2",
    ]);
    assert_same_ir(&["x := read()", "x := input", "x := INPUT", "x := READ()"]);
}

#[test]
fn comments_are_ignored() {
    assert_same_ir(&[
        "x := 1; y := 2",
        "x := 1 // é\ny := 2 # ∀",
        "x := /* * / */ 1 /* two\nlines */ y := 2",
        "(* a (* nested *) one *) x := 1; y := (**) 2",
        "(* a (* flat one *) x := 1; y := 2 (* another *)",
    ]);
}

#[test]
fn line_endings_and_whitespace_do_not_affect_ir() {
    let source = "// sum\nwhile n > 0 do\n  s += n # add\n  n--\nend\nprint s\n";
    assert_same_ir(&[
        source,
        source.trim_end(),
        &format!("\u{feff}{source}"),
        &source.replace('\n', "\r\n"),
        &source.replace('\n', "\r"),
        &source.replace(' ', "\t"),
        &source.replace(' ', "\u{a0}"),
    ]);
}

#[test]
fn identifiers_accept_primes_and_unicode() {
    let source = "x' := 1; größe := x' + 1; σ₁ := größe * 2; _x'' := σ₁";
    assert_eq!(run_source(source), "_x'' = 4|größe = 2|x' = 1|σ₁ = 4");
    let text = lower_source(source).to_string();
    assert_eq!(imp_ir::text::parse(&text).unwrap().to_string(), text);
}

#[test]
fn contextual_keywords_are_recognised() {
    assert_same_ir(&[
        "if x <= 1 then y := 3 else y := 4",
        "TEST x <= 1 THEN y ::= 3 ELSE y ::= 4 FI",
        "IFB (x <= 1) THEN y ::= 3 ELSE y ::= 4 FI",
        "begin if x <= 1 then y := 3 else y := 4 end.",
    ]);
    assert_same_ir(&[
        "while true do if not false then break",
        "while True do if not False then break",
        "while (tt) do if ¬ff then break",
    ]);
}

#[test]
fn contextual_keywords_are_valid_identifiers() {
    assert_eq!(run_source("tt := 0; if tt then print 1 else print 2"), "2");
    assert_eq!(run_source("if (tt) + ff = 0 then print 1"), "1");
    assert_eq!(run_source("fun f(ff) { if ff { return 1 } } print f(7)"), "1");
    assert_eq!(run_source("if TEST < 1 then IFB := 2"), "IFB = 2|TEST = 0");
}

#[test]
fn non_latin_identifier_gets_no_keyword_suggestion() {
    crate::assert_rejected("变量名 x", "x", "an assignment is");
}
