//! The inputs of a program are exactly the variables that it may read before it assigns them.

use std::collections::BTreeSet;

use fastrand::Rng;
use imp_ir::{Cfg, Function, Var};

use crate::{list_inputs, lower_source};

#[test]
fn inputs_are_ordered_by_name() {
    assert_eq!(list_inputs("global g; int d; x := b + a + B + g + d"), ["B", "a", "b"]);
}

#[test]
fn result_printing_counts_as_a_read() {
    assert_eq!(list_inputs("if c then x := 1"), ["c", "x"]);
    assert_eq!(list_inputs("if c then x := 1; print c"), ["c"]);
    assert_eq!(list_inputs("if c then halt; x := 1"), ["c", "x"]);
    assert_eq!(list_inputs("fun f() { halt } y := 1; x := f()"), ["x"]);
}

#[test]
fn inputs_include_reads_on_any_path() {
    assert_eq!(list_inputs("if c then x := 1 else x := 2"), ["c"]);
    assert_eq!(list_inputs("if c then halt else x := 2; print x"), ["c"]);
    assert_eq!(list_inputs("while c do x := 1"), ["c", "x"]);
    assert_eq!(list_inputs("repeat x := 1 until x"), [""; 0]);
    assert_eq!(list_inputs("while true { x := 1; if c { break } y := 1 }"), ["c", "y"]);
    assert_eq!(list_inputs("repeat if c then continue; x := 1 until x"), ["c", "x"]);
}

fn generate_statement(rng: &mut Rng, depth: u32, in_loop: bool) -> String {
    let [x, y] = [(); 2].map(|()| rng.char('a'..='f'));
    let choice = rng.u32(..if depth == 0 { 8 } else { 15 });
    let mut generate_body = |in_loop| {
        let count = rng.u32(..5);
        (0..count).map(|_| generate_statement(rng, depth - 1, in_loop) + "; ").collect::<String>()
    };
    match choice {
        0 if in_loop => "break".to_owned(),
        1 if in_loop => "continue".to_owned(),
        2 => format!("{x} := {y}"),
        3 if x == y => "halt".to_owned(),
        4 if x == y => format!("int {x}"),
        5 if x == y => format!("{x} := stop(1)"),
        ..8 => format!("{x} := 1"),
        8 => format!("if input and {x} {{ {} }}", generate_body(in_loop)),
        9 | 10 => format!(
            "if input {{ {} }} else {{ {} }}",
            generate_body(in_loop),
            generate_body(in_loop)
        ),
        11 => format!(
            "while true {{ {} if input {{ break }} {} }}",
            generate_body(true),
            generate_body(true)
        ),
        12 => format!("repeat {} until {x} or input", generate_body(true)),
        13 => format!("for {x} := 1 to input {{ {} }}", generate_body(true)),
        _ => format!("for (; input; {x} := {y}) {{ {} }}", generate_body(true)),
    }
}

/// Returns the variables that are live at the entry of `func`, by round-robin iteration to a
/// fixpoint.
fn compute_entry_liveness(func: &Function) -> BTreeSet<Var> {
    let mut live_in = vec![BTreeSet::new(); func.block_count()];
    loop {
        let before = live_in.clone();
        for &block in func.layout.iter().rev() {
            let successors = func.successors(block).iter();
            let mut live: BTreeSet<Var> =
                successors.flat_map(|next| &live_in[next.as_u32() as usize]).copied().collect();
            for &inst in func[block].insts.iter().rev() {
                live.retain(|&var| Some(var) != func[inst].dest);
                live.extend(func[inst].uses());
            }
            live_in[block.as_u32() as usize] = live;
        }
        if live_in == before {
            return live_in.swap_remove(func.entry().as_u32() as usize);
        }
    }
}

#[test]
fn inputs_equal_live_in_of_entry_block() {
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let statements: Vec<_> = (0..4).map(|_| generate_statement(&mut rng, 3, false)).collect();
        let source = format!("fun stop(n) {{ if n {{ halt }} t++ }} {}", statements.join("; "));
        let module = lower_source(&source);
        let main = &module.funcs[module.main().unwrap()];
        assert_eq!(compute_entry_liveness(main), main.params.iter().copied().collect(), "{source}");
        for func in module.funcs.values() {
            assert!(
                compute_entry_liveness(func).iter().all(|var| func.params.contains(var)),
                "{source}"
            );
            assert_eq!(Cfg::new(func).reverse_postorder().len(), func.layout.len(), "{source}");
        }
    }
}
