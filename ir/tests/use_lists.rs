//! The use lists agree with a scan of the function after any sequence of edits.

use fastrand::Rng;
use imp_ir::testing::CfgGenerator;
use imp_ir::{Cfg, Const, Function, Inst, InstData, Op, Operand, Span, Var};

fn generate_function(rng: &mut Rng) -> Function {
    let generate_body = |rng: &mut Rng| {
        let [x, y, z] = [(); 3].map(|()| rng.char('a'..='d'));
        format!("{x} = {y} + {z}\nprint({x}, {y}, 1)\n")
    };
    let params = "a: int, b: int, c: int, d: int, ";
    let module = CfgGenerator::default().generate_module(rng, params, generate_body);
    module.funcs[module.main().unwrap()].clone()
}

/// The reference implementation of [`Function::users`].
fn scan_users(func: &Function, var: Var) -> Vec<Inst> {
    let list_uses =
        |inst: Inst| func[inst].uses().filter(move |&used| used == var).map(move |_| inst);
    let mut users: Vec<_> = func.insts().flat_map(list_uses).collect();
    users.sort();
    users
}

/// Applies one random edit. Returns whether it is of a kind that maintains the use lists.
fn edit_randomly(func: &mut Function, rng: &mut Rng) -> bool {
    let block = rng.choice(func.layout.clone()).unwrap();
    let Some(&inst) = rng.choice(func.body(block)) else { return true };
    let var = rng.choice(func.vars()).unwrap();
    let mut operands: Vec<Operand> = func.vars().map(Operand::Var).collect();
    operands.push(func.constant(Const::Int(7.into())));
    rng.shuffle(&mut operands);
    let args = &operands[..rng.usize(1..4)];
    let edit_index = rng.usize(..10);
    match edit_index {
        0 => _ = func.replace_arg(inst, 0, args[0]),
        1 => func.replace_inst(inst, Op::Print, args),
        2 => _ = func.replace_uses(var, args[0]),
        3 => func[inst].replace(Op::Print, args),
        4 => _ = func.retain_insts(|other, _| other != inst),
        5 => {
            let added = func.create_inst(InstData::new(Op::Print, None, args, Span::NONE));
            func.insert_before_terminator(block, added);
        }
        6 => _ = func.replace_all_uses(|other| (other == var).then_some(args[0])),
        7 => _ = func.clone_block(block),
        8 => func.layout = Cfg::new(func).reverse_postorder().to_vec(),
        _ => func.compact(),
    }
    edit_index <= 2
}

#[test]
fn use_lists_match_scan_after_random_edits() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut func = generate_function(rng);
        func.update_use_lists();
        for _ in 0..30 {
            if !edit_randomly(&mut func, rng) {
                func.update_use_lists();
            }
            for var in func.vars() {
                let mut users: Vec<_> = func.users(var).collect();
                users.sort();
                assert_eq!(users, scan_users(&func, var), "seed {seed}, {var}");
                assert_eq!(func.count_uses(var), users.len(), "seed {seed}, {var}");
            }
        }
    }
}

#[test]
fn replace_uses_finds_a_use_added_since_the_last_update() {
    let mut func = generate_function(&mut Rng::with_seed(0));
    func.update_use_lists();
    let (inst, old_var, new_var) = (func[func.entry()].insts[0], func.params[0], func.params[1]);
    func[inst].args.push(old_var.into());
    assert!(func.replace_uses(old_var, new_var.into()));
    assert_eq!(scan_users(&func, old_var), []);
}

#[test]
fn edited_insts_include_the_last_user_of_a_variable() {
    let text = "fun @main(x: int, y: int) {\nentry:\nprint(x)\nprint(x)\nprint(y)\nreturn\n}";
    let module = imp_ir::text::parse(text).unwrap();
    let mut func = module.funcs[module.main().unwrap()].clone();
    let insts: Vec<_> = func.insts().collect();
    let take_edited_insts = |func: &mut Function| {
        let mut log = Vec::new();
        func.take_edited_insts(&mut log);
        log.sort();
        log
    };
    assert_eq!(take_edited_insts(&mut func), insts);
    assert_eq!(take_edited_insts(&mut func), []);
    func[insts[1]].args[0] = func.params[1].into();
    assert_eq!(take_edited_insts(&mut func), insts[..2]);
}
