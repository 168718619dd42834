//! The record of the edits that the editing API makes.

use imp_ir::{Cfg, Const, Edits, Function, Op, Operand};

/// Returns a function with the blocks `entry`, `forward`, `dead` and `done`, and no recorded edits.
fn parse_function() -> Function {
    let text = "fun @main(x: int, y: int) {\nentry:\nprint(x)\nif true goto forward else dead\n\
                forward:\ngoto done\ndead:\ngoto done\ndone:\nreturn\n}";
    let module = imp_ir::text::parse(text).unwrap();
    let mut func = module.funcs[module.main().unwrap()].clone();
    func.take_edits();
    func
}

#[test]
fn operand_replacements_are_classified() {
    let mut func = parse_function();
    let (print, x, y) = (func[func.entry()].insts[0], func.params[0], func.params[1]);
    assert!(!func.replace_arg(print, 0, x.into()));
    assert_eq!(func.take_edits(), Edits::empty());

    assert!(func.replace_all_uses(|var| (var == x).then_some(Operand::Var(y))));
    assert_eq!(func.take_edits(), Edits::RENAMINGS);

    let zero = func.constant(Const::Int(0.into()));
    assert!(func.replace_arg(print, 0, zero));
    assert_eq!(func.take_edits(), Edits::REWRITES);
}

#[test]
fn cfg_simplifications_are_classified() {
    let mut func = parse_function();
    let (entry, done) = (func.entry(), func.layout[3]);
    assert_eq!(func.fold_constant_branch(entry), Some(true));
    assert_eq!(func.take_edits(), Edits::DEAD_EDGES);

    func.bypass_successor(entry, 0);
    assert_eq!((func.take_edits(), func.successors(entry)), (Edits::JUMPS, &[done][..]));

    assert!(func.remove_unreachable_blocks(&Cfg::new(&func)));
    assert_eq!((func.take_edits(), &func.layout[..]), (Edits::DELETIONS, &[entry, done][..]));
}

#[test]
fn mutable_indexing_records_every_kind_of_edit() {
    let mut func = parse_function();
    let print = func[func.entry()].insts[0];
    func[print].op = Op::Write;
    assert_eq!(func.take_edits(), Edits::all());
}
