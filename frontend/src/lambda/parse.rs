//! Parses declarations and terms, and resolves variables to binders. Unclosed parentheses and
//! abstractions are kept on an explicit stack, so nesting depth is not limited by the call stack.

use imp_ir::{Diagnostic, Op, Span, find_closest_name};
use rustc_hash::FxHashMap;

use super::scanner::Scanner;
use super::syntax::{
    Binder, Constant, Constructor, Definition, Global, GlobalData, Program, Term, TermId,
};
use super::{MAX_ARITY, MAX_TOTAL_FREE_VARS};

type Result<T> = std::result::Result<T, Diagnostic>;

/// The binders in scope for each variable name, innermost last.
type Scope<'a> = FxHashMap<&'a str, Vec<Binder>>;

const CONSTANTS: [(&str, Constant); 10] = [
    (".cc", Constant::CallCc),
    (".add", Constant::Arithmetic(Op::Add)),
    (".sub", Constant::Arithmetic(Op::Sub)),
    (".mul", Constant::Arithmetic(Op::Mul)),
    (".div", Constant::Arithmetic(Op::Div)),
    (".le", Constant::Compare(Op::Le)),
    (".eq", Constant::Compare(Op::Eq)),
    (".print", Constant::Print),
    (".stop", Constant::Stop),
    (".type", Constant::Type),
];

#[derive(Clone, Copy)]
pub(super) struct Declaration {
    pub global: Global,
    pub span: Span,
    pub definition: Definition,
    /// For a constructor, the case function of its data type.
    pub case_function: Option<Global>,
}

/// Parses any number of source texts into one program.
#[derive(Default)]
pub(super) struct Parser {
    pub program: Program,
    pub globals_by_name: FxHashMap<String, Global>,
    /// `Some` while `builtins.lc` is parsed: the span in the user's source that its terms are
    /// attributed to.
    pub builtin_span: Option<Span>,
}

/// A construct whose end has not been parsed yet, with the span of its first token.
enum OpenConstruct<'a> {
    Parenthesis(Span),
    Lambda(&'a str, Binder, Span),
}

impl Parser {
    /// Returns the global `name`, creating it without a definition if this is its first occurrence.
    pub fn intern_global(&mut self, name: &str, span: Span) -> Global {
        let span = self.builtin_span.unwrap_or(span);
        *self.globals_by_name.entry(name.into()).or_insert_with(|| {
            self.program.globals.push(GlobalData { name: name.into(), span, definition: None })
        })
    }

    pub fn parse_file(&mut self, mut scanner: Scanner) -> Result<Vec<Declaration>> {
        let mut declarations = Vec::new();
        while !scanner.is_at_end() {
            let first_token = scanner.expect_identifier("a declaration")?;
            if let Err(mut error) =
                self.parse_declaration(first_token, &mut scanner, &mut declarations)
            {
                let forms = "`name := term;`, `axiom name;` or `data list 1 = nil | cons 2;`";
                error.help.get_or_insert(format!("a declaration is {forms}"));
                return Err(error);
            }
        }
        Ok(declarations)
    }

    /// Parses the rest of the declaration that starts with `first_token`, and appends the globals
    /// that it declares to `declarations`.
    fn parse_declaration(
        &mut self,
        first_token: &str,
        scanner: &mut Scanner,
        declarations: &mut Vec<Declaration>,
    ) -> Result<()> {
        if first_token == "data" && !scanner.is_at(":=") {
            self.parse_data(scanner, declarations)?;
        } else {
            declarations.push(self.parse_definition(first_token, scanner)?);
        }
        scanner.expect(";")
    }

    fn parse_definition(
        &mut self,
        first_token: &str,
        scanner: &mut Scanner,
    ) -> Result<Declaration> {
        let is_axiom = first_token == "axiom" && !scanner.is_at(":=");
        let name = if is_axiom { scanner.expect_identifier("a name")? } else { first_token };
        let span = scanner.last_span;
        let global = self.intern_global(name, span);
        if let Some(builtin_span) = &mut self.builtin_span {
            *builtin_span = self.program.globals[global].span;
        }
        let definition = if is_axiom {
            Definition::Axiom
        } else {
            scanner.expect(":=")?;
            Definition::Term(self.parse_term(scanner)?)
        };
        Ok(Declaration { global, span, definition, case_function: None })
    }

    fn parse_data(
        &mut self,
        scanner: &mut Scanner,
        declarations: &mut Vec<Declaration>,
    ) -> Result<()> {
        let name = scanner.expect_identifier("a type name")?;
        let span = scanner.last_span;
        let case_function = self.intern_global(&format!("{name}%case"), span);
        let parameter_count = parse_count(scanner)?;
        scanner.expect("=")?;
        let mut constructors = Vec::new();
        while constructors.is_empty() || scanner.accept("|") {
            let name = scanner.expect_identifier("a constructor name")?;
            let span = scanner.last_span;
            if constructors.len() == MAX_ARITY {
                let message = format!("a type may have at most {MAX_ARITY} constructors");
                return Err(Diagnostic::new(span, message));
            }
            constructors.push((self.intern_global(name, span), span, parse_count(scanner)?));
        }
        // A Scott-encoded value selects its own branch, so the case function is the identity.
        let binder = self.program.binders.push("value".into());
        let body = self.add_term(Term::Variable(binder), span)?;
        let definition = Definition::Term(self.add_term(Term::Lambda(binder, body), span)?);
        declarations.push(Declaration {
            global: case_function,
            span,
            definition,
            case_function: None,
        });
        let branch_count = constructors.len();
        let is_lazy_integer = self.builtin_span.is_some();
        let case_function = Some(case_function);
        for (index, (global, span, field_count)) in constructors.into_iter().enumerate() {
            let constructor =
                Constructor { parameter_count, field_count, branch_count, index, is_lazy_integer };
            let definition = Definition::Constructor(constructor);
            declarations.push(Declaration { global, span, definition, case_function });
        }
        Ok(())
    }

    /// Parses a term, stopping at the first token that cannot continue it.
    pub fn parse_term<'a>(&mut self, scanner: &mut Scanner<'a>) -> Result<TermId> {
        let mut scope = Scope::default();
        // Each open construct is paired with the partial application that precedes it.
        let mut stack = Vec::<(OpenConstruct<'a>, Option<TermId>)>::new();
        let mut application = None;
        loop {
            let argument = if scanner.accept("(") {
                stack.push((OpenConstruct::Parenthesis(scanner.last_span), application.take()));
                continue;
            } else if scanner.accept("\\") || scanner.accept("λ") {
                let start = scanner.last_span;
                for name in parse_binder_names(scanner)? {
                    let binder = self.program.binders.push(name.into());
                    scope.entry(name).or_default().push(binder);
                    stack.push((OpenConstruct::Lambda(name, binder, start), application.take()));
                }
                continue;
            } else if let Some(atom) = self.parse_atom(scanner, &scope)? {
                self.add_term(atom, scanner.last_span)?
            } else {
                let inner = application.ok_or_else(|| scanner.diagnose_unexpected("a term"))?;
                let Some((construct, outer)) = stack.pop() else { return Ok(inner) };
                application = outer;
                match construct {
                    OpenConstruct::Parenthesis(start) => {
                        scanner
                            .expect(")")
                            .map_err(|error| error.with_related(start, "unclosed `(`"))?;
                        inner
                    }
                    OpenConstruct::Lambda(name, binder, start) => {
                        scope.entry(name).or_default().pop();
                        self.add_term(Term::Lambda(binder, inner), start.to(scanner.last_span))?
                    }
                }
            };
            application = Some(match application {
                Some(function) => {
                    let span = self.program.terms[function].span.to(scanner.last_span);
                    self.add_term(Term::Apply(function, argument), span)?
                }
                None => argument,
            });
        }
    }

    /// Parses a name, an integer or a constant. Returns `None` if none is next.
    fn parse_atom(&mut self, scanner: &mut Scanner, scope: &Scope) -> Result<Option<Term>> {
        let checkpoint = *scanner;
        if let Some(name) = scanner.scan_identifier() {
            if scanner.is_at(":=") {
                // `name` starts the next declaration, so the `;` before it is missing.
                *scanner = checkpoint;
                return Ok(None);
            }
            return Ok(Some(match scope.get(name).and_then(|binders| binders.last()) {
                Some(&binder) => Term::Variable(binder),
                None => Term::Global(self.intern_global(name, scanner.last_span)),
            }));
        }
        if let Some(lexeme) = scanner.scan_number() {
            let value = lexeme.parse().map_err(|_| {
                Diagnostic::new(scanner.last_span, format!("`{lexeme}` is not an integer"))
            })?;
            return Ok(Some(Term::Integer(value)));
        }
        let constant = match scanner.scan_token(".", char::is_alphabetic) {
            Some(".show") if self.builtin_span.is_some() => Constant::Show,
            Some(name) => resolve_constant(name, scanner.last_span)?,
            None => return Ok(None),
        };
        Ok(Some(Term::Constant(constant)))
    }

    /// Adds `term` to the program, enforcing [`MAX_TOTAL_FREE_VARS`] on the user's terms.
    fn add_term(&mut self, term: Term, span: Span) -> Result<TermId> {
        if self.program.free_var_count > MAX_TOTAL_FREE_VARS && self.builtin_span.is_none() {
            let message =
                format!("subterms have more than {MAX_TOTAL_FREE_VARS} free variables in total");
            return Err(
                Diagnostic::new(span, message).with_help("split this term into definitions")
            );
        }
        Ok(self.program.add_term(term, self.builtin_span.unwrap_or(span)))
    }
}

/// Parses the `x y z.` that follows a `\`.
fn parse_binder_names<'a>(scanner: &mut Scanner<'a>) -> Result<Vec<&'a str>> {
    let mut names = vec![scanner.expect_identifier("a variable")?];
    while !scanner.accept(".") {
        names.push(scanner.expect_identifier("a variable or `.`")?);
    }
    Ok(names)
}

/// Parses an optional number of parameters or fields, which defaults to 0.
fn parse_count(scanner: &mut Scanner) -> Result<usize> {
    let count = scanner.scan_number().map_or(Some(0), |lexeme| lexeme.parse().ok());
    count.filter(|&count| count <= MAX_ARITY).ok_or_else(|| {
        Diagnostic::new(scanner.last_span, format!("expected a count from 0 to {MAX_ARITY}"))
    })
}

/// Returns the constant `name`, which includes the leading dot.
fn resolve_constant(name: &str, span: Span) -> Result<Constant> {
    if let Some(&(_, constant)) = CONSTANTS.iter().find(|(candidate, _)| *candidate == name) {
        return Ok(constant);
    }
    if let Some((count, index)) = name.strip_prefix(".fix_").and_then(|rest| rest.split_once('_'))
        && let (Ok(count), Ok(index)) = (count.parse(), index.parse::<usize>())
        && (1..=count).contains(&index)
        && count <= MAX_ARITY
    {
        return Ok(Constant::Fix { count, index: index - 1 });
    }
    let candidates = CONSTANTS.map(|(candidate, _)| candidate);
    let help = match find_closest_name(name, candidates) {
        _ if name.starts_with(".fix") => {
            format!("write `.fix_n_i`, with 1 <= i <= n <= {MAX_ARITY}")
        }
        Some(closest) => format!("did you mean `{closest}`?"),
        None => format!("the constants are {} and .fix_n_i", candidates.join(", ")),
    };
    Err(Diagnostic::new(span, format!("`{name}` is not a constant")).with_help(help))
}
