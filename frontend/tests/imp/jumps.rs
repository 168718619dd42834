//! Three-address code: jump labels and `goto`.

use std::collections::BTreeSet;

use imp_frontend::imp::{self, Options};

use crate::{assert_rejected, execute_module, list_inputs, lower_source, run_source};

#[test]
fn goto_forms_loops() {
    let source = "
        i = 1
        s = 0
    L1: t = 8 * i
        s = s + t
        i = i + 1
        if i <= 10 goto L1
        ifFalse s > 0 goto done
        print s
  done:";
    assert_eq!(run_source(source), "440");
    assert_eq!(run_source("goto test; body: print a[0]; halt; test: a := [4]; goto body"), "4");
    assert_eq!(run_source("while 1 do while 1 do goto end od od; print 0; end: print 1"), "1");
}

#[test]
fn flow_types_follow_jumps() {
    let source = "goto init; use: print r.f; if r.f > 1 goto out; r.f++; goto use
        init: r := {f: 1}; goto use; out:";
    assert_eq!(run_source(source), "1|2");
    let bypassed_test =
        "fun f(int | null x) { if x is null goto b; a: print x + 1; b: goto a } skip";
    assert_rejected(bypassed_test, "x", "expected `int`");
}

#[test]
fn invalid_jumps_are_rejected() {
    assert_rejected("loop: goto lop", "lop", "did you mean `loop`?");
    assert_rejected("L: skip; L: skip", "L", "defined twice");
    assert_rejected("goto L; while c { L: skip }", "L", "into a block");
    assert_rejected("L: skip; fun f() { goto L }", "L", "no label `L`");
    assert_rejected("if (c) then L: x := 1", ":", "needs `{ }`");
    assert_rejected("ifFalse c then skip", "then", "`goto`");
}

const VARIABLES: [&str; 3] = ["a", "b", "c"];

/// An instruction of a random program. A variable is an index in `VARIABLES`, and a target is the
/// index of an instruction.
#[derive(Clone, Copy)]
enum Instruction {
    AssignInteger(usize, usize),
    AssignRecord(usize, usize),
    Copy(usize, usize),
    Print(usize),
    Goto(usize),
    /// Jumps if the variable `fuel` is odd after a decrement, and halts if it is zero.
    Branch(usize),
}

fn generate_instruction(rng: &mut fastrand::Rng, length: usize) -> Instruction {
    let (variable, other) = (rng.usize(..VARIABLES.len()), rng.usize(..VARIABLES.len()));
    match rng.u8(..9) {
        0 | 1 => Instruction::AssignInteger(variable, rng.usize(1..100)),
        2 => Instruction::AssignRecord(variable, rng.usize(1..100)),
        3 => Instruction::Copy(variable, other),
        4 | 5 => Instruction::Print(variable),
        6 => Instruction::Goto(rng.usize(..length)),
        _ => Instruction::Branch(rng.usize(..length)),
    }
}

fn format_program(program: &[Instruction]) -> String {
    let format_line = |(index, &instruction): (usize, &Instruction)| {
        let statement = match instruction {
            Instruction::AssignInteger(x, value) => format!("{} = {value}", VARIABLES[x]),
            Instruction::AssignRecord(x, value) => format!("{} = {{f: {value}}}", VARIABLES[x]),
            Instruction::Copy(x, y) => format!("{} = {}", VARIABLES[x], VARIABLES[y]),
            Instruction::Print(x) => {
                format!("if {0} is int {{ print {0} }} else {{ print -{0}.f }}", VARIABLES[x])
            }
            Instruction::Goto(target) => format!("goto L{target}"),
            Instruction::Branch(target) => {
                format!("fuel--; if fuel == 0 {{ halt }} if fuel % 2 goto L{target}")
            }
        };
        format!("L{index}: {statement}\n")
    };
    format!(
        "fuel = 20; print 0\n{}",
        program.iter().enumerate().map(format_line).collect::<String>()
    )
}

/// Returns the variables that some path reads before assigning, by searching from the entry.
fn find_inputs(program: &[Instruction]) -> Vec<&'static str> {
    let is_input = |&variable: &usize| {
        let (mut visited, mut worklist) = (BTreeSet::new(), vec![0]);
        while let Some(index) = worklist.pop() {
            match program.get(index).filter(|_| visited.insert(index)) {
                Some(&(Instruction::Copy(_, x) | Instruction::Print(x))) if x == variable => {
                    return true;
                }
                Some(
                    &(Instruction::AssignInteger(x, _)
                    | Instruction::AssignRecord(x, _)
                    | Instruction::Copy(x, _)),
                ) if x == variable => {}
                Some(&Instruction::Goto(target)) => worklist.push(target),
                Some(&Instruction::Branch(target)) => worklist.extend([target, index + 1]),
                Some(_) => worklist.push(index + 1),
                None => {}
            }
        }
        false
    };
    (0..VARIABLES.len()).filter(is_input).map(|variable| VARIABLES[variable]).collect()
}

/// Returns the output of `program` with every input 0, or `None` if it does not terminate. A record
/// is represented by the negation of its field.
fn interpret(program: &[Instruction]) -> Option<String> {
    let (mut values, mut fuel, mut index) = ([0; VARIABLES.len()], 20, 0);
    let mut output = "0\n".to_owned();
    for _ in 0..1000 {
        let Some(&instruction) = program.get(index) else { return Some(output) };
        index += 1;
        match instruction {
            Instruction::AssignInteger(x, value) => values[x] = value as i64,
            Instruction::AssignRecord(x, value) => values[x] = -(value as i64),
            Instruction::Copy(x, y) => values[x] = values[y],
            Instruction::Print(x) => output += &format!("{}\n", values[x]),
            Instruction::Goto(target) => index = target,
            Instruction::Branch(_) if fuel == 1 => return Some(output),
            Instruction::Branch(target) => {
                fuel -= 1;
                index = if fuel % 2 == 1 { target } else { index };
            }
        }
    }
    None
}

#[test]
fn random_jumps_agree_with_a_direct_interpreter() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut terminated_count = 0;
    for _ in 0..3000 {
        let length = rng.usize(1..12);
        let program: Vec<_> = (0..length).map(|_| generate_instruction(&mut rng, length)).collect();
        let source = format_program(&program);
        let inputs = list_inputs(&source);
        assert_eq!(inputs, find_inputs(&program), "{source}");
        if let Some(expected) = interpret(&program) {
            let (output, outcome) = execute_module(&lower_source(&source), &vec![0; inputs.len()]);
            assert_eq!((output, outcome.error), (expected, None), "{source}");
            terminated_count += 1;
        }
    }
    assert!(terminated_count > 1500, "{terminated_count}");
}

#[test]
fn many_labels_are_lowered() {
    let count = 20_000;
    let format_line =
        |k| format!("L{k}: t{k} = t{} + 1; if t{k} < 0 goto L{}\n", k - 1, k * 7 % count + 1);
    let source =
        format!("t0 = 0\n{}print t{count}", (1..=count).map(format_line).collect::<String>());
    assert!(imp::lower(&source, &Options::default()).unwrap().size() > 3 * count);
}
