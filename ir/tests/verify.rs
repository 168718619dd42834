//! The verifier rejects each violated invariant, in parsed text and after an edit.

use imp_ir::text::parse;
use imp_ir::{FuncId, Function, Global, Module, Op, Operand, Var, verify};

/// Asserts that `text`, in which a semicolon ends a line, is rejected with `message`.
fn assert_rejected(text: &str, message: &str) {
    let error = parse(&text.replace(';', "\n")).expect_err(text);
    assert!(error.message.contains(message), "`{error}` for {text}");
}

#[test]
fn blocks_must_be_well_formed() {
    let cases = [
        ("", "must start with a block"),
        ("a:; nop()", "block `a` must end in"),
        ("a:; b:; return", "block `a` must end in"),
        ("a:; return; return", "only a block's last instruction"),
        ("a:; implicit @f(); return", "implicit transfer of control"),
        ("a:; implicit return; b:; return", "implicit transfer of control"),
        ("a:; goto b; b:; implicit goto b", "implicit transfer of control"),
        ("a:; goto b; b:; implicit if true goto c else b; c:; return", "implicit transfer"),
        ("a:; goto a", "the entry block cannot be a branch target"),
        ("a:; goto b(1); b(x: int):; return", "parameters outside an `ssa fun`"),
    ];
    for (body, message) in cases {
        assert_rejected(&format!("fun @f() {{; {body}; }}"), message);
    }
    assert_rejected("fun @f(x: int, x: int) {; a:; return; }", "a parameter is listed twice");
}

#[test]
fn types_must_match_signatures() {
    let cases = [
        ("x = 1 + 1L", "needs `int` as operand 2, not `i64`"),
        ("x = 1.0 + 1.0", "needs an integer as operand 1"),
        ("x = 1 +. 1", "needs `f64` as operand 1"),
        ("x = true < false", "needs an integer or a character"),
        ("x = true", "produces `bool`, not `int`"),
        ("x = not(true, true)", "takes 1 operand, not 2"),
        ("x = len(1)", "needs an array"),
        ("x: array<int> = array(1, true)", "needs `int` as operand 2"),
        ("x = load(null<array<int>>)", "needs a pointer"),
        ("read()", "needs a destination"),
        ("x = print(1)", "takes no destination"),
        ("print(\"text\")", "needs a value as operand 1"),
        ("assert(1)", "needs `bool`"),
        ("@g = true", "needs `int` as operand 1"),
        ("x: bool = @g", "produces `int`, not `bool`"),
        ("@f()", "takes 1 operand, not 0"),
        ("x = @f(1)", "takes no destination"),
        ("return 1; b:", "takes 0 operands, not 1"),
        ("if n goto b else b; b:", "needs `bool`"),
    ];
    for (line, message) in cases {
        assert_rejected(
            &format!("global @g: int; fun @f(n: int) {{; a:; {line}; return; }}"),
            message,
        );
    }
    assert_rejected("fun @f() -> int {; a:; return; }", "takes 1 operand, not 0");
}

#[test]
fn ssa_form_has_one_dominating_definition() {
    let cases = [
        ("x = 1; x = 2", "`x` is assigned twice"),
        ("p = not(p)", "`p` is assigned twice"),
        ("goto b(1, 2); b(x: int, x: int):", "`x` is assigned twice"),
        ("x = x + 1", "does not dominate"),
        ("var x: int; print(x)", "does not dominate"),
        ("if p goto b else c; b:; x = 1; goto c; c:; print(x)", "does not dominate"),
        ("goto b; b(x: int):", "takes 1 operand, not 0"),
        ("goto b(p); b(x: int):", "needs `int` as operand 1"),
        ("if p goto b else b; b(x: int):", "`if` cannot target a block with parameters"),
    ];
    for (lines, message) in cases {
        assert_rejected(&format!("ssa fun @f(p: bool) {{; a:; {lines}; return; }}"), message);
    }
}

/// Applies `edit` to a well-formed module, and returns the verifier's error message.
fn verify_after_edit(edit: impl FnOnce(&mut Module, FuncId)) -> String {
    let text = "global @g: int\nfun @main(x: int, y: int) {\na:\nprint(x)\ngoto b\nb:\nreturn\n}";
    let mut module = parse(text).unwrap();
    let main = module.main().unwrap();
    edit(&mut module, main);
    verify(&module).unwrap_err().message
}

#[test]
fn invalid_ids_and_layouts_are_rejected() {
    fn first_inst(func: &mut Function) -> &mut imp_ir::InstData {
        let inst = func.insts().next().unwrap();
        &mut func[inst]
    }
    type Edit = fn(&mut Function);
    let cases: [(Edit, &str); 8] = [
        (|f| f.layout.truncate(1), "the target is not a block of this function"),
        (|f| f.layout.push(f.layout[1]), "duplicate label `b`"),
        (
            |f| f.insert_before_terminator(f.layout[1], f[f.entry()].insts[0]),
            "an instruction that occurs twice",
        ),
        (
            |f| first_inst(f).args[0] = Operand::Var(Var::from_u32(9)),
            "not a variable of this function",
        ),
        (
            |f| first_inst(f).args[0] = Operand::Const(imp_ir::ConstId::from_u32(9)),
            "not a constant",
        ),
        (|f| first_inst(f).op = Op::Call(FuncId::from_u32(9)), "function does not exist"),
        (|f| first_inst(f).op = Op::SetGlobal(Global::from_u32(9)), "global does not exist"),
        (
            |f| {
                let duplicate = f.add_named_var(f[f.params[0]].name, imp_ir::Type::Int);
                f.params.push(duplicate);
            },
            "duplicate variable name `x`",
        ),
    ];
    for (edit, message) in cases {
        let found = verify_after_edit(|module, main| edit(&mut module.funcs[main]));
        assert!(found.contains(message), "`{found}` is not `{message}`");
    }
}

#[test]
fn functions_and_globals_have_unique_names() {
    let function =
        verify_after_edit(|module, main| _ = module.funcs.push(module.funcs[main].clone()));
    assert_eq!(function, "`@main` is defined twice");
    let global =
        verify_after_edit(|module, _| _ = module.globals.push(module.globals[Global::from_u32(0)]));
    assert_eq!(global, "the global `@g` is defined twice");
}

#[test]
fn tagged_operations_are_type_checked() {
    let cases = [
        ("v = tag(1L)", "needs `int` or `bool`"),
        ("v = tag(null)", "needs `int` or `bool`"),
        ("v = tag(1, \"int\")", "needs an array"),
        ("x: f64 = untag(null)", "produces an `int`, a `bool` or an array"),
        ("r = record(a: 1)", "needs `any` as operand 1"),
        ("r = record(a: null, a: null)", "duplicate field `a`"),
        ("p = null is @Missing", "undefined pattern `@Missing`"),
        ("c = closure @f()", "must take and return only `any`"),
        ("c = closure @g(null, null)", "captures at most"),
        ("apply()", "takes 1 operand, not 0"),
        ("tail @g(null); b:", "the return type of its caller"),
        ("tail apply(null); b:", "needs a function that returns `any`"),
    ];
    for (line, message) in cases {
        let g = "fun @g(v: any) -> any {; a:; return v; }";
        assert_rejected(&format!("{g}; fun @f() {{; a:; {line}; return; }}"), message);
    }
    assert_rejected("pattern @A = or(int, @B); pattern @B = not(@A)", "depends on itself");
    assert_rejected("pattern @A = or(); pattern @A = or()", "defined twice");
}
