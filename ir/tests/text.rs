//! The text form round-trips, and parse errors name their location and cause.

use std::collections::HashSet;

use fastrand::Rng;
use imp_ir::text::parse;
use imp_ir::{Builder, Const, Function, GlobalData, IBig, Module, Op, Operand, Span, Type};

const EVERY_OP: &str = include_str!("every_op.ir");

#[test]
fn every_operation_round_trips() {
    let module = parse(EVERY_OP).unwrap();
    assert_eq!(module.to_string(), EVERY_OP);

    let ops = module.funcs.values().flat_map(|func| func.insts().map(|inst| func[inst].op.name()));
    let ops: HashSet<_> = ops.collect();
    let ops_with_immediates = [
        "getglobal",
        "setglobal",
        "call",
        "goto",
        "branch",
        "untag",
        "is",
        "record",
        "field",
        "with",
        "closure",
        "tail call",
    ];
    assert_eq!(
        ops,
        Op::WITHOUT_IMMEDIATES.map(Op::name).into_iter().chain(ops_with_immediates).collect()
    );
}

#[test]
fn whitespace_and_comments_are_ignored() {
    let variants = [
        format!("\u{feff}{}", EVERY_OP.replace('\n', "\r\n")),
        EVERY_OP.replace('\n', " // a: comment\n\n# another\n"),
        EVERY_OP.replace("    ", "\t").trim_end().to_string(),
    ];
    for text in variants {
        assert_eq!(parse(&text).unwrap().to_string(), EVERY_OP);
    }
}

#[test]
fn implicit_instructions_round_trip() {
    let text = "fun @f() {\na:\n    implicit p: bool = true\n    implicit if p goto b else c\n\
                b:\n    implicit nop()\n    return\nc:\n    implicit return\n}\n";
    assert_eq!(parse(text).unwrap().to_string(), text);
}

#[test]
fn implicit_terminators_are_not_counted() {
    let size =
        |prefix| parse(&format!("fun @f() {{\na:\n{prefix} goto b\nb:\n{prefix} return\n}}"));
    assert_eq!(["", "implicit"].map(|prefix| size(prefix).unwrap().size()), [2, 0]);
}

/// Builds a module that uses `name_text` as every kind of name, in every syntactic context.
fn build_module_with_name(name_text: &str) -> Module {
    let mut module = Module::default();
    let [name, entry, other] =
        [name_text, "the entry", "other one"].map(|s| module.symbols.intern_name(s));
    let global = module.globals.push(GlobalData { name, ty: Type::Int });
    let mut builder = Builder::new(Function::new(name, Span::NONE), entry);
    builder.func.return_type = Some(Type::Int);
    let var = builder.add_param(name, Type::Int);
    let (x, block) = (Operand::from(var), builder.func.create_named_block(name));
    builder.start_block(block);
    builder.emit(Op::Copy, Some(var), &[x]);
    builder.emit(Op::Rem, Some(var), &[x, x]);
    builder.emit(Op::GetGlobal(global), Some(var), &[]);
    builder.emit_effect(Op::SetGlobal(global), &[x]);
    builder.emit_effect(Op::Call(module.funcs.next_key()), &[x]);
    let (condition, exit) =
        (builder.func.add_named_var(other, Type::Bool), builder.func.create_named_block(other));
    builder.emit_effect(Op::Branch([block, exit]), &[condition.into()]);
    builder.start_block(exit);
    builder.emit_effect(Op::Return, &[x]);
    module.funcs.push(builder.finish());

    let mut builder = Builder::new(Function::new(other, Span::NONE), name);
    let array = Operand::from(builder.func.add_named_var(name, Type::Int.array().unwrap()));
    let zero = builder.constant(Const::zero(Type::Int));
    let element = builder.func.add_named_var(other, Type::Int);
    builder.emit(Op::Index, Some(element), &[array, zero]);
    builder.emit_effect(Op::SetIndex, &[array, zero, element.into()]);
    builder.emit_effect(Op::Return, &[]);
    module.funcs.push(builder.finish());
    module
}

#[test]
fn names_round_trip() {
    let special_names = "if goto else return var implicit fun ssa global print int ptr true null \
                 inf NaN inf.1 true.2 infinity % %1 %0 %01 %.1 %1.2 %x x.1 x.0 x.01 \
                 x.2147483648 1e5 -inf";
    let fragments =
        ["a", "_", "%", ".", "1", "0", "'", "`", "\\", " ", "\n", "\r", "é", ":", "=", "#"];
    let mut rng = Rng::with_seed(1);
    let mut generate_name =
        || (0..rng.usize(..5)).map(|_| rng.choice(fragments).unwrap()).collect();
    let name_texts =
        special_names.split(' ').map(String::from).chain((0..3000).map(|_| generate_name()));
    for name_text in name_texts {
        let text = build_module_with_name(&name_text).to_string();
        let module = parse(&text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        assert_eq!(module.to_string(), text);
        assert_eq!(
            module.symbols.format_name(module.funcs.values().next().unwrap().name),
            name_text
        );
    }
}

fn generate_constant(rng: &mut Rng) -> Const {
    match rng.u8(..8) {
        0 => Const::Int(IBig::from(rng.i64(..)) << rng.usize(..200)),
        1 => Const::I64(rng.i64(..) >> rng.u8(..64)),
        2 => Const::float(f64::from_bits(rng.u64(..))),
        3 => Const::float(f64::from(rng.i32(-99..99)) * 10f64.powi(rng.i32(-25..25))),
        4 => Const::Bool(rng.bool()),
        5 => Const::Char(rng.char(..)),
        6 => Const::Char(rng.char('\0'..'\u{100}')),
        _ => {
            let wrap = if rng.bool() { Type::pointer } else { Type::array };
            let scalar = rng.choice(Type::SCALARS).unwrap();
            Const::Null((0..rng.usize(1..=256)).fold(scalar, |ty, _| wrap(ty).unwrap()))
        }
    }
}

#[test]
fn constants_round_trip() {
    for seed in 0..3000 {
        let (mut rng, mut module) = (Rng::with_seed(seed), Module::default());
        let string: String = (0..rng.usize(..8)).map(|_| rng.char('\0'..'\u{a0}')).collect();
        let (value, main) = (generate_constant(&mut rng), module.symbols.intern_name("main"));
        let mut builder = Builder::new(Function::new(main, Span::NONE), main);
        let text = Const::Text(module.symbols.intern(&string));
        let args = [value.clone(), text].map(|constant| builder.constant(constant));
        builder.emit_effect(Op::Write, &args);
        builder.emit_effect(Op::Return, &[]);
        module.funcs.push(builder.finish());

        let parsed = parse(&module.to_string()).unwrap_or_else(|error| panic!("{error}: {module}"));
        let func = &parsed.funcs[parsed.main().unwrap()];
        let args = &func[func.insts().next().unwrap()].args;
        assert_eq!(func.constant_value(args[0]), Some(&value));
        let Some(&Const::Text(text)) = func.constant_value(args[1]) else {
            panic!("no text: {parsed}")
        };
        assert_eq!(parsed.symbols.text(text), string);
    }
}

fn assert_rejected(text: &str, span_text: &str, message: &str) {
    let error = parse(text).expect_err(text);
    assert!(error.message.contains(message), "`{error}` for\n{text}");
    assert_eq!(&text[error.span.range()], span_text, "`{error}` for\n{text}");
}

#[test]
fn instruction_errors_name_location_and_cause() {
    let cases = [
        ("x = y", "y", "`y` is never assigned or declared"),
        ("goto nowhere", "nowhere", "undefined label `nowhere`"),
        ("@f()", "f", "undefined function `@f`"),
        ("x = @g", "g", "undefined global `@g`"),
        ("prnt(1)", "prnt", "unknown operation `prnt`"),
        ("x = 1 -1", "-1", "an operator with a space on each side"),
        ("x = 1 + 2 + 3", "+", "expected the end of the line"),
        ("x = $", "$", "expected a variable or a constant"),
        ("x = é", "é", "expected a variable or a constant"),
        ("x: word = 1", "word", "expected a type"),
        ("x: ptr<array<int>> = undef()", "ptr", "do not mix"),
        ("x = 1\nx = 1 < 2", "x", "`x` is `bool` here and `int` elsewhere"),
        ("print(9223372036854775808L)", "9223372036854775808L", "not a value of its type"),
        ("print('ab')", "'ab'", "not a value of its type"),
        ("print(null<int>)", "null<int>", "only a pointer or an array"),
        ("write(\"\\q\")", "\"\\q\"", "unknown escape"),
        ("print(1 2)", "2", "expected `,` or `)`"),
        ("if true goto entry", "\n", "expected `else`, found the end of the line"),
        ("entry:", "entry", "duplicate label `entry`"),
    ];
    for (line, span_text, message) in cases {
        assert_rejected(&format!("fun @main() {{\nentry:\n{line}\nreturn\n}}"), span_text, message);
    }
}

#[test]
fn declaration_errors_name_location_and_cause() {
    let function = "fun @f() {\nentry:\nreturn\n}\n";
    assert_rejected(&function.repeat(2), "f", "`@f` is defined twice");
    assert_rejected("global @g: int\nglobal @g: int", "g", "`@g` is defined twice");
    assert_rejected("fun @f() {\nreturn\n}", "return", "expected a label");
    assert_rejected("fun @f() {\nentry:\nreturn\n", "", "expected `}`, found the end of the file");
    assert_rejected("x = 1", "x", "expected `fun @name(...) {`");
    assert_rejected("global g: int", "g", "expected `@`");
    assert_rejected("ssa global @g: int", "global", "expected `fun @name(...) {`");
}

#[test]
fn mutated_text_is_rejected_with_a_valid_span_or_round_trips() {
    let original: Vec<char> = EVERY_OP.chars().collect();
    for seed in 0..5000 {
        let (mut rng, mut chars) = (Rng::with_seed(seed), original.clone());
        let (start, source_start) = (rng.usize(..chars.len() - 12), rng.usize(..chars.len() - 12));
        let (removed, added) = (rng.usize(..12), rng.usize(..12));
        chars.splice(
            start..start + removed,
            original[source_start..source_start + added].iter().copied(),
        );
        if rng.u8(..8) == 0 {
            chars.truncate(start + added);
        }
        let text: String = chars.into_iter().collect();
        match parse(&text).map(|module| module.to_string()) {
            Ok(printed) => assert_eq!(parse(&printed).unwrap().to_string(), printed),
            Err(error) => assert!(text.get(error.span.range()).is_some(), "seed {seed}"),
        }
    }
}
