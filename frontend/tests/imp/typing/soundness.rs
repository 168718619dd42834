//! Type soundness: a well-typed program has no type error at run time.
//!
//! Each program is built by inserting random statements and keeping those that type-check, so it
//! lies near the boundary of the well-typed programs. It is then run by a dynamically typed AST
//! interpreter, which must report no type error and print the same output as the lowered IR.

use std::fmt::{self, Display, Formatter};

use fastrand::Rng;
use imp_frontend::imp::{self, Options};
use imp_interp::{BufferedIo, Engine, Executable, Limits};

use super::model::{Fields, Grammar, Type, Value, format_declarations, write_fields};

const GRAMMAR: Grammar = Grammar { shapes: &["f", "f", "fg"], name_count: 1 };

/// The source text of each access-path root, and its storage slot. The first three slots are
/// locals. `s[0]` and `t[0]` are aliases.
const ROOTS: [(&str, usize); 10] = [
    ("a", 0),
    ("a", 0),
    ("a", 0),
    ("b", 1),
    ("b", 1),
    ("c", 2),
    ("g", 3),
    ("s[0]", 4),
    ("t[0]", 4),
    ("s[1]", 5),
];
const GLOBALS: &str = "global g; global (int | null | { any f })[] s, t; s := array(2); t := s;";
const LOCALS: &str = "a := {f: 0}; b := null; c := 0;";

/// An index into [`ROOTS`], and a sequence of one-letter field names.
#[derive(Clone)]
struct AccessPath(usize, &'static str);

#[derive(Clone)]
enum Expr {
    Constant(Value),
    Read(AccessPath),
    Successor(AccessPath),
    Record(Fields<Expr>),
}

#[derive(Clone)]
enum Condition {
    Nondet,
    Is(AccessPath, Type),
    NotNull(AccessPath),
    Not(Box<Condition>),
    And(Box<[Condition; 2]>),
    Or(Box<[Condition; 2]>),
}

#[derive(Clone)]
enum Stmt {
    Assign(AccessPath, Expr),
    Print(Expr),
    If(Condition, [Vec<Stmt>; 2]),
    While(Condition, Vec<Stmt>),
    Jump(&'static str),
    Call,
}

/// Returns a random path, biased towards `hint` so that tests and uses often refer to the same
/// value.
fn generate_path(rng: &mut Rng, hint: Option<&AccessPath>) -> AccessPath {
    let fields = ["", "", "", "f", "f", "g", "ff"][rng.usize(..7)];
    match (hint, rng.u8(..4)) {
        (Some(hint), 0 | 1) => hint.clone(),
        (Some(hint), 2) => AccessPath(hint.0, fields),
        _ => AccessPath(rng.usize(..ROOTS.len()), fields),
    }
}

fn generate_expr(rng: &mut Rng, hint: &AccessPath) -> Expr {
    match rng.u8(..12) {
        0 => Expr::Constant(Value::Null),
        1 => Expr::Constant(Value::Int(rng.i64(0..9))),
        2..5 => Expr::Read(generate_path(rng, Some(hint))),
        5..9 => Expr::Successor(generate_path(rng, Some(hint))),
        _ => {
            let shape = GRAMMAR.shapes[rng.usize(..3)];
            Expr::Record(shape.chars().map(|name| (name, generate_expr(rng, hint))).collect())
        }
    }
}

fn generate_condition(rng: &mut Rng, hint: &AccessPath) -> Condition {
    match rng.u8(..14) {
        0 | 1 => Condition::Nondet,
        2 | 3 => Condition::NotNull(generate_path(rng, Some(hint))),
        4 => Condition::Not(Box::new(generate_condition(rng, hint))),
        5 => {
            Condition::And(Box::new([generate_condition(rng, hint), generate_condition(rng, hint)]))
        }
        6 => {
            Condition::Or(Box::new([generate_condition(rng, hint), generate_condition(rng, hint)]))
        }
        7..10 => Condition::Is(hint.clone(), Type::Int),
        _ => Condition::Is(generate_path(rng, Some(hint)), GRAMMAR.generate_type(rng, 2, 2)),
    }
}

fn generate_statement(rng: &mut Rng, hint: Option<&AccessPath>) -> Stmt {
    let hint = generate_path(rng, hint);
    match rng.u8(..16) {
        0..6 => Stmt::Assign(generate_path(rng, Some(&hint)), generate_expr(rng, &hint)),
        6..9 => Stmt::Print(generate_expr(rng, &hint)),
        9..12 => Stmt::If(
            generate_condition(rng, &hint),
            [vec![generate_statement(rng, Some(&hint))], Vec::new()],
        ),
        12 | 13 => {
            Stmt::While(generate_condition(rng, &hint), vec![generate_statement(rng, Some(&hint))])
        }
        14 if rng.bool() => Stmt::Jump(["break", "continue", "return"][rng.usize(..3)]),
        _ => Stmt::Call,
    }
}

/// Inserts a random statement at a random point of `body`, possibly in a nested block.
fn insert_statement(rng: &mut Rng, body: &mut Vec<Stmt>) {
    let index = rng.usize(..=body.len());
    match body.get_mut(index).filter(|_| rng.u8(..4) > 0) {
        Some(Stmt::If(_, arms)) => {
            let arm = rng.usize(..2);
            insert_statement(rng, &mut arms[arm]);
        }
        Some(Stmt::While(_, inner)) => insert_statement(rng, inner),
        _ => body.insert(index, generate_statement(rng, None)),
    }
}

/// The top-level statements, and the body of the function that they call.
type Bodies = [Vec<Stmt>; 2];

fn format_program(definitions: &[Type], [top_level, function]: &Bodies) -> String {
    let declarations = format_declarations(definitions);
    let top_level = format_block(top_level);
    let function = format_block(function);
    format!(
        "{declarations}{GLOBALS}\nfun callee() {{ {LOCALS}\n{function} }}\n\
         {LOCALS} print 0;\n{top_level}"
    )
}

fn format_block(body: &[Stmt]) -> String {
    let format_statement = |statement: &Stmt| match statement {
        Stmt::Assign(path, value) => format!("{path} := {value};\n"),
        Stmt::Print(value) => format!("print({value});\n"),
        Stmt::If(condition, [a, b]) => {
            format!("if {condition} {{\n{}}} else {{\n{}}}\n", format_block(a), format_block(b))
        }
        Stmt::While(condition, body) => {
            format!("while {condition} and nondet() {{\n{}}}\n", format_block(body))
        }
        Stmt::Jump(keyword) => format!("{keyword};\n"),
        Stmt::Call => "if nondet() { callee() }\n".to_owned(),
    };
    body.iter().map(format_statement).collect()
}

impl Display for AccessPath {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(ROOTS[self.0].0)?;
        for field in self.1.chars() {
            write!(f, ".{field}")?;
        }
        Ok(())
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Expr::Constant(value) => write!(f, "{value}"),
            Expr::Read(path) => write!(f, "{path}"),
            Expr::Successor(path) => write!(f, "{path} + 1"),
            Expr::Record(fields) => write_fields(f, fields),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Condition::Nondet => write!(f, "nondet()"),
            Condition::Is(path, ty) => write!(f, "{path} is {ty}"),
            Condition::NotNull(path) => write!(f, "{path} != null"),
            Condition::Not(condition) => write!(f, "not ({condition})"),
            Condition::And(operands) => write!(f, "({} and {})", operands[0], operands[1]),
            Condition::Or(operands) => write!(f, "({} or {})", operands[0], operands[1]),
        }
    }
}

/// An operation was applied to a value of the wrong type.
struct TypeError;

type EvalResult<T> = Result<T, TypeError>;

struct Interpreter<'a> {
    definitions: &'a [Type],
    function: &'a [Stmt],
    slots: Vec<Value>,
    nondets: std::slice::Iter<'a, bool>,
    output: String,
}

impl Interpreter<'_> {
    fn next_nondet(&mut self) -> bool {
        self.nondets.next() == Some(&true)
    }

    fn resolve_path(&mut self, &AccessPath(root, fields): &AccessPath) -> EvalResult<&mut Value> {
        fields.chars().try_fold(&mut self.slots[ROOTS[root].1], |value, field| match value {
            Value::Record(fields) => fields.get_mut(&field).ok_or(TypeError),
            _ => Err(TypeError),
        })
    }

    fn store_value(
        &mut self,
        &AccessPath(root, fields): &AccessPath,
        value: Value,
    ) -> EvalResult<()> {
        let (prefix, last) = fields.split_at(fields.len().saturating_sub(1));
        match (self.resolve_path(&AccessPath(root, prefix))?, last.chars().next()) {
            (target, None) => *target = value,
            (Value::Record(fields), Some(last)) => _ = fields.insert(last, value),
            _ => return Err(TypeError),
        }
        Ok(())
    }

    fn evaluate_expr(&mut self, expr: &Expr) -> EvalResult<Value> {
        match expr {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Read(path) => self.resolve_path(path).cloned(),
            Expr::Successor(path) => match self.resolve_path(path)? {
                Value::Int(value) => Ok(Value::Int(*value + 1)),
                _ => Err(TypeError),
            },
            Expr::Record(fields) => {
                let fields =
                    fields.iter().map(|(&name, field)| Ok((name, self.evaluate_expr(field)?)));
                fields.collect::<EvalResult<_>>().map(Value::Record)
            }
        }
    }

    fn evaluate_condition(&mut self, condition: &Condition) -> EvalResult<bool> {
        let definitions = self.definitions;
        Ok(match condition {
            Condition::Nondet => self.next_nondet(),
            Condition::Is(path, ty) => ty.contains(self.resolve_path(path)?, definitions),
            Condition::NotNull(path) => *self.resolve_path(path)? != Value::Null,
            Condition::Not(condition) => !self.evaluate_condition(condition)?,
            Condition::And(operands) => {
                self.evaluate_condition(&operands[0])? && self.evaluate_condition(&operands[1])?
            }
            Condition::Or(operands) => {
                self.evaluate_condition(&operands[0])? || self.evaluate_condition(&operands[1])?
            }
        })
    }

    fn execute_call(&mut self, body: &[Stmt]) -> EvalResult<()> {
        let locals = [Value::Record([('f', Value::Int(0))].into()), Value::Null, Value::Int(0)];
        let caller_locals: Vec<_> = self.slots.splice(..3, locals).collect();
        self.execute_block(body)?;
        self.slots.splice(..3, caller_locals);
        Ok(())
    }

    /// Executes `body`. Returns `break`, `continue` or `return` if such a statement exited it
    /// early.
    fn execute_block(&mut self, body: &[Stmt]) -> EvalResult<Option<&'static str>> {
        for statement in body {
            let mut jump = None;
            match statement {
                Stmt::Assign(path, expr) => {
                    let value = self.evaluate_expr(expr)?;
                    self.store_value(path, value)?;
                }
                Stmt::Print(expr) => {
                    let value = self.evaluate_expr(expr)?;
                    self.output += &format!("{value}\n");
                }
                Stmt::If(condition, arms) => {
                    let arm = usize::from(!self.evaluate_condition(condition)?);
                    jump = self.execute_block(&arms[arm])?;
                }
                Stmt::While(condition, body) => {
                    while jump.is_none()
                        && self.evaluate_condition(condition)?
                        && self.next_nondet()
                    {
                        jump = self.execute_block(body)?.filter(|&keyword| keyword != "continue");
                    }
                    jump = jump.filter(|&keyword| keyword == "return");
                }
                Stmt::Jump(keyword) => jump = Some(*keyword),
                Stmt::Call if self.next_nondet() => self.execute_call(self.function)?,
                Stmt::Call => {}
            }
            if jump.is_some() {
                return Ok(jump);
            }
        }
        Ok(None)
    }
}

fn generate_well_typed_program(rng: &mut Rng, definitions: &[Type]) -> Bodies {
    let mut bodies = Bodies::default();
    for _ in 0..50 {
        let mut candidate = bodies.clone();
        let body_index = usize::from(rng.u8(..4) == 0);
        insert_statement(rng, &mut candidate[body_index]);
        let source = format_program(definitions, &candidate);
        let errors = imp::lower(&source, &Options::default()).err().unwrap_or_default();
        let is_expected_error =
            |text: &str| text.starts_with("expected") || text.ends_with("not in a loop");
        assert!(
            errors.iter().all(|error| is_expected_error(&error.message)),
            "{source}\n{errors:?}"
        );
        if errors.is_empty() {
            bodies = candidate;
        }
    }
    bodies
}

#[test]
fn well_typed_programs_match_dynamic_interpreter() {
    let mut output_line_count = 0;
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let definitions = [GRAMMAR.generate_definition(&mut rng)];
        let bodies = generate_well_typed_program(&mut rng, &definitions);
        let source = format_program(&definitions, &bodies);
        let module = crate::lower_source(&source);
        for _ in 0..20 {
            let nondets: Vec<_> = (0..10).map(|_| rng.u8(..3) > 0).collect();
            let mut interpreter = Interpreter {
                definitions: &definitions,
                function: &bodies[1],
                slots: vec![Value::Int(0); 6],
                nondets: nondets.iter(),
                output: "0\n".to_owned(),
            };
            assert!(
                interpreter.execute_call(&bodies[0]).is_ok(),
                "a type error on {nondets:?} in\n{source}"
            );

            let padded_nondets =
                nondets.iter().chain(&[false; 500]).map(|&nondet| u8::from(nondet).into());
            let mut io = BufferedIo::new(Vec::new(), padded_nondets.collect());
            let executable = Executable::new(&module, Engine::Reference);
            assert_eq!(executable.run(&[], &mut io, &Limits::default()).error, None, "{source}");
            assert_eq!(String::from_utf8_lossy(&io.output), interpreter.output, "{source}");
            output_line_count += interpreter.output.lines().count();
        }
    }
    assert!(output_line_count > 3000, "{output_line_count}");
}
