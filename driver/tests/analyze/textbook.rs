//! The worked examples of Nielson, Nielson and Hankin, "Principles of Program Analysis", and of Aho,
//! Lam, Sethi and Ullman, "Compilers".

use super::{analyze_imp, assert_contains_lines};

const FACTORIAL: &str =
    "[y := x]1; [z := 1]2; while [y > 1]3 do ([z := z * y]4; [y := y - 1]5); [y := 0]6";

#[test]
fn reaching_definitions_of_factorial() {
    let output = analyze_imp(FACTORIAL, "reaching-defs --equations");
    assert_contains_lines(
        &output,
        "label  entry                                exit
         1      {(x,?), (y,?), (z,?)}                {(x,?), (y,1), (z,?)}
         2      {(x,?), (y,1), (z,?)}                {(x,?), (y,1), (z,2)}
         3      {(x,?), (y,1), (y,5), (z,2), (z,4)}  {(x,?), (y,1), (y,5), (z,2), (z,4)}
         4      {(x,?), (y,1), (y,5), (z,2), (z,4)}  {(x,?), (y,1), (y,5), (z,4)}
         5      {(x,?), (y,1), (y,5), (z,4)}         {(x,?), (y,5), (z,4)}
         6      {(x,?), (y,1), (y,5), (z,2), (z,4)}  {(x,?), (y,6), (z,2), (z,4)}",
    );
    assert_contains_lines(
        &output,
        "init = 1
         final = {6}
         flow = {(1,2), (2,3), (3,4), (3,6), (4,5), (5,3)}
         RD_entry(1) = {(x,?), (y,?), (z,?)}
         RD_entry(2) = RD_exit(1)
         RD_entry(3) = RD_exit(2) ∪ RD_exit(5)",
    );
}

#[test]
fn available_expressions() {
    let program = "[x := a+b]1; [y := a*b]2; while [y > a+b]3 do ([a := a+1]4; [x := a+b]5)";
    assert_contains_lines(
        &analyze_imp(program, "available-exprs --equations"),
        r"label  kill                   gen
          1      {}                     {a + b}
          2      {}                     {a * b}
          3      {}                     {a + b}
          4      {a + b, a * b, a + 1}  {}
          5      {}                     {a + b}

          init = 1
          final = {3}
          flow = {(1,2), (2,3), (3,4), (4,5), (5,3)}
          AE_entry(1) = {}
          AE_entry(2) = AE_exit(1)
          AE_entry(3) = AE_exit(2) ∩ AE_exit(5)
          AE_entry(4) = AE_exit(3)
          AE_entry(5) = AE_exit(4)
          AE_exit(1) = AE_entry(1) ∪ {a + b}
          AE_exit(2) = AE_entry(2) ∪ {a * b}
          AE_exit(3) = AE_entry(3) ∪ {a + b}
          AE_exit(4) = AE_entry(4) \ {a + b, a * b, a + 1}
          AE_exit(5) = AE_entry(5) ∪ {a + b}

          label  entry    exit
          1      {}       {a + b}
          2      {a + b}  {a + b, a * b}
          3      {a + b}  {a + b}
          4      {a + b}  {}
          5      {}       {a + b}",
    );
}

#[test]
fn available_expressions_are_greatest_solution() {
    assert_contains_lines(
        &analyze_imp("[z := x+y]1; while [true]2 do [skip]3", "available-exprs"),
        "label  entry    exit
         1      {}       {x + y}
         2      {x + y}  {x + y}
         3      {x + y}  {x + y}",
    );
}

#[test]
fn reaching_definitions() {
    let program = "[x := 5]1; [y := 1]2; while [x > 1]3 do ([y := x*y]4; [x := x-1]5)";
    assert_contains_lines(
        &analyze_imp(program, "reaching-defs"),
        "label  kill                   gen
         1      {(x,?), (x,1), (x,5)}  {(x,1)}
         2      {(y,?), (y,2), (y,4)}  {(y,2)}
         3      {}                     {}
         4      {(y,?), (y,2), (y,4)}  {(y,4)}
         5      {(x,?), (x,1), (x,5)}  {(x,5)}

         label  entry                         exit
         1      {(x,?), (y,?)}                {(x,1), (y,?)}
         2      {(x,1), (y,?)}                {(x,1), (y,2)}
         3      {(x,1), (x,5), (y,2), (y,4)}  {(x,1), (x,5), (y,2), (y,4)}
         4      {(x,1), (x,5), (y,2), (y,4)}  {(x,1), (x,5), (y,4)}
         5      {(x,1), (x,5), (y,4)}         {(x,5), (y,4)}",
    );
}

#[test]
fn very_busy_expressions() {
    let program = "if [a > b]1 then ([x := b-a]2; [y := a-b]3) else ([y := b-a]4; [x := a-b]5)";
    assert_contains_lines(
        &analyze_imp(program, "very-busy"),
        "label  entry           exit
         1      {b - a, a - b}  {b - a, a - b}
         2      {b - a, a - b}  {a - b}
         3      {a - b}         {}
         4      {b - a, a - b}  {a - b}
         5      {a - b}         {}",
    );
}

#[test]
fn very_busy_expressions_are_greatest_solution() {
    assert_contains_lines(
        &analyze_imp("(while [x > 1]1 do [skip]2); [x := x+1]3", "very-busy"),
        "label  entry    exit
         1      {x + 1}  {x + 1}
         2      {x + 1}  {x + 1}
         3      {x + 1}  {}",
    );
}

#[test]
fn live_variables() {
    let program = "[x := 2]1; [y := 4]2; [x := 1]3;
        (if [y > x]4 then [z := y]5 else [z := y*y]6); [x := z]7";
    assert_contains_lines(
        &analyze_imp(program, "liveness"),
        "label  kill  gen
         1      {x}   {}
         2      {y}   {}
         3      {x}   {}
         4      {}    {x, y}
         5      {z}   {y}
         6      {z}   {y}
         7      {x}   {z}

         label  entry   exit
         1      {}      {}
         2      {}      {y}
         3      {y}     {x, y}
         4      {x, y}  {y}
         5      {y}     {z}
         6      {y}     {z}
         7      {z}     {}",
    );
}

#[test]
fn use_def_and_def_use_chains() {
    let program = "[x := 0]1; [x := 3]2; (if [z = x]3 then [z := 0]4 else [z := x]5);
        [y := x]6; [x := y+z]7";
    assert_contains_lines(
        &analyze_imp(program, "use-def"),
        "ud  x    y    z
         1   {}   {}   {}
         2   {}   {}   {}
         3   {2}  {}   {?}
         4   {}   {}   {}
         5   {2}  {}   {}
         6   {2}  {}   {}
         7   {}   {6}  {4, 5}",
    );
    assert_contains_lines(
        &analyze_imp(program, "def-use"),
        "du  x          y    z
         1   {}         {}   {}
         2   {3, 5, 6}  {}   {}
         3   {}         {}   {}
         4   {}         {}   {7}
         5   {}         {}   {7}
         6   {}         {7}  {}
         7   {}         {}   {}
         ?   {}         {}   {3}",
    );
}

#[test]
fn constant_propagation() {
    let program = "[x := 6]1; [y := 3]2; while [x > y]3 do ([x := x-1]4; [z := y*y]5)";
    assert_contains_lines(
        &analyze_imp(program, "constants"),
        "label  entry                  exit
         1      {x = ⊤, y = ⊤, z = ⊤}  {x = 6, y = ⊤, z = ⊤}
         2      {x = 6, y = ⊤, z = ⊤}  {x = 6, y = 3, z = ⊤}
         3      {x = ⊤, y = 3, z = ⊤}  {x = ⊤, y = 3, z = ⊤}
         4      {x = ⊤, y = 3, z = ⊤}  {x = ⊤, y = 3, z = ⊤}
         5      {x = ⊤, y = 3, z = ⊤}  {x = ⊤, y = 3, z = 9}",
    );
}

/// The flow graph of figure 9.13 of "Compilers".
#[test]
fn reaching_definitions_of_three_address_code() {
    let program = "i = m - 1
        j = n
        a = u1
    L2: i = i + 1
        j = j - 1
        if i < j goto L4
        a = u2
    L4: i = u3
        if j > 0 goto L2";
    assert_contains_lines(
        &analyze_imp(program, "reaching-defs"),
        "block  gen           kill              in                        out
         B1     {d1, d2, d3}  {d4, d5, d6, d7}  {}                        {d1, d2, d3}
         B2     {d4, d5}      {d1, d2, d7}      {d1, d2, d3, d5, d6, d7}  {d3, d4, d5, d6}
         B3     {d6}          {d3}              {d3, d4, d5, d6}          {d4, d5, d6}
         B4     {d7}          {d1, d4}          {d3, d4, d5, d6}          {d3, d5, d6, d7}",
    );
}

/// The code of figure 8.7 of "Compilers", whose leaders are instructions 1, 2, 3, 10, 12 and 13.
#[test]
fn basic_blocks_and_loops_of_three_address_code() {
    let program = "int a[800]; i = 1
    L2: j = 1
    L3: t1 = 10 * i
        t2 = t1 + j
        t3 = 8 * t2
        t4 = t3 - 88
        a[t4] = 0
        j = j + 1
        if j <= 10 goto L3
        i = i + 1
        if i <= 10 goto L2
        i = 1
    L13: t5 = i - 1
        t6 = 88 * t5
        a[t6] = 1
        i = i + 1
        if i <= 10 goto L13";
    assert_contains_lines(
        &analyze_imp(program, "loops"),
        "header  line  depth  within  blocks        latches  exits
         B2      2     1      -       {B2, B3, B4}  {B4}     {B5}
         B3      3     2      B2      {B3}          {B3}     {B4}
         B6      13    1      -       {B6}          {B6}     {exit}",
    );
}
