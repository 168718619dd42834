//! Links the program with its overrides and the built-ins, so that each global has exactly one
//! definition, and builds the entry term.

use imp_ir::{Diagnostic, Span, find_closest_name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::parse::{Declaration, Parser};
use super::scanner::Scanner;
use super::syntax::{Constant, Definition, Global, Program, Term, TermId};
use super::{EntryPoint, Options};

type Result<T> = std::result::Result<T, Diagnostic>;

const BUILTINS: &str = include_str!("builtins.lc");

/// Maximum number of unbound names reported for one program.
const MAX_ERRORS: usize = 20;

/// Maximum number of integer arguments. Each is free in the applications to all later ones, so the
/// total number of free variables is quadratic in this count.
const MAX_ARGUMENTS: usize = 4_000;

/// Maximum number of machine steps that [`infer_parameter_names`] simulates.
const MAX_INFERENCE_STEPS: usize = 1_000;

/// The parsed entry point, before it is applied to the integer arguments.
#[derive(Clone, Copy)]
enum EntryTerms {
    /// `main`, or the term to evaluate.
    Single(TermId),
    /// `extractor` is the built-in `witness%extract`, which takes the other two as arguments.
    Witness { extractor: TermId, proof: TermId, decider: TermId },
}

/// Parses the program `text`, and applies the overrides and entry point of `options`.
///
/// # Errors
///
/// The first malformed declaration or, if there is none, the unbound names.
pub fn link_program(
    text: &str,
    options: &Options,
) -> std::result::Result<Program, Vec<Diagnostic>> {
    let mut parser = Parser::default();
    let entry_terms = parse_sources(&mut parser, text, options).map_err(|error| vec![error])?;
    let mut program = parser.program;
    let errors = diagnose_unbound_names(&program);
    if !errors.is_empty() {
        return Err(errors);
    }
    inline_integer_globals(&mut program);
    let entry_term = build_entry_term(&mut program, entry_terms, options);
    program.entry_term = Some(entry_term.map_err(|error| vec![error])?);
    Ok(program)
}

/// Declares `program.arguments`, and returns the application of `entry_terms` to them.
fn build_entry_term(
    program: &mut Program,
    entry_terms: EntryTerms,
    options: &Options,
) -> Result<TermId> {
    let (EntryTerms::Single(last_term) | EntryTerms::Witness { decider: last_term, .. }) =
        entry_terms;
    let span = program.terms[last_term].span;
    let names = infer_parameter_names(program, last_term);
    let default_count =
        if matches!(options.entry_point, EntryPoint::Main) { names.len() } else { 0 };
    let argument_count = options.argument_count.unwrap_or(default_count);
    if argument_count > MAX_ARGUMENTS {
        let message =
            format!("a program takes at most {MAX_ARGUMENTS} integers, not {argument_count}");
        return Err(Diagnostic::new(span, message));
    }
    for index in 0..argument_count {
        let name = names.get(index).map_or("argument", String::as_str);
        program.arguments.push(program.binders.push(name.into()));
    }
    match entry_terms {
        EntryTerms::Single(term) => Ok(apply_to_arguments(program, term, span)),
        EntryTerms::Witness { extractor, proof, decider } => {
            let mut application = extractor;
            for term in [proof, decider] {
                let argument = apply_to_arguments(program, term, span);
                application = program.add_term(Term::Apply(application, argument), span);
            }
            Ok(application)
        }
    }
}

fn apply_to_arguments(program: &mut Program, function: TermId, span: Span) -> TermId {
    let mut application = function;
    for binder in program.arguments.clone() {
        let argument = program.add_term(Term::Variable(binder), span);
        application = program.add_term(Term::Apply(application, argument), span);
    }
    application
}

/// Parses the program, its overrides, its entry point and the built-ins, in that order.
fn parse_sources(parser: &mut Parser, text: &str, options: &Options) -> Result<EntryTerms> {
    let (entry_kind, term_spans) = match options.entry_point {
        EntryPoint::Main => (EntryPoint::Main, vec![]),
        EntryPoint::Eval(term) => (EntryPoint::Eval(()), vec![term]),
        EntryPoint::Witness(proof, decider) => (EntryPoint::Witness((), ()), vec![proof, decider]),
    };
    parser.program.entry_kind = entry_kind;
    let appended_starts =
        term_spans.iter().chain(&options.overrides).map(|span| span.start as usize);
    let program_span = Span::from(0..appended_starts.min().unwrap_or(text.len()));
    let declarations = load_file(parser, Scanner::new(text, program_span))?;
    let mut overrides = Vec::new();
    for &span in &options.overrides {
        overrides.extend(load_file(parser, Scanner::new(text, span))?);
    }
    let entry_terms = parse_entry_point(parser, text, options.entry_point)?;
    load_builtins(parser, &declarations, &overrides, options);
    check_overrides(&parser.program, &declarations, &overrides)?;
    Ok(entry_terms)
}

/// Parses one file and defines its globals, replacing any definitions from earlier files.
fn load_file(parser: &mut Parser, scanner: Scanner) -> Result<Vec<Declaration>> {
    let declarations = parser.parse_file(scanner)?;
    let mut declared_spans = FxHashMap::default();
    for &Declaration { global, span, definition, .. } in &declarations {
        let data = &mut parser.program.globals[global];
        if let Some(first) = declared_spans.insert(global, span) {
            return Err(Diagnostic::new(span, format!("`{}` is declared twice", data.name))
                .with_related(first, "first declared here")
                .with_help("use --override to replace it"));
        }
        data.span = span;
        data.definition = Some(definition);
    }
    Ok(declarations)
}

fn parse_entry_point(
    parser: &mut Parser,
    text: &str,
    entry_point: EntryPoint<Span>,
) -> Result<EntryTerms> {
    match entry_point {
        EntryPoint::Main => resolve_main(parser).map(EntryTerms::Single),
        EntryPoint::Eval(span) => parse_complete_term(parser, text, span).map(EntryTerms::Single),
        EntryPoint::Witness(proof_span, decider_span) => {
            let proof = parse_complete_term(parser, text, proof_span)?;
            let decider = parse_complete_term(parser, text, decider_span)?;
            let global = parser.intern_global("witness%extract", proof_span);
            let extractor = parser.program.add_term(Term::Global(global), proof_span);
            Ok(EntryTerms::Witness { extractor, proof, decider })
        }
    }
}

/// Parses the range `span` of `text` as one term, with no trailing input.
fn parse_complete_term(parser: &mut Parser, text: &str, span: Span) -> Result<TermId> {
    let mut scanner = Scanner::new(text, span);
    let term = parser.parse_term(&mut scanner)?;
    if !scanner.is_at_end() {
        return Err(scanner.diagnose_unexpected("the end of the term"));
    }
    Ok(term)
}

/// Returns a term that references the global `main`.
fn resolve_main(parser: &mut Parser) -> Result<TermId> {
    let Some(&main) = parser.globals_by_name.get("main") else {
        return Err(Diagnostic::new(Span::NONE, "the program does not define `main`")
            .with_help("add `main := term;`, or pass a term with --eval"));
    };
    Ok(parser.program.add_term(Term::Global(main), parser.program.globals[main].span))
}

/// Parses `builtins.lc` and applies those of its definitions that are enabled for this program.
fn load_builtins(
    parser: &mut Parser,
    declarations: &[Declaration],
    overrides: &[Declaration],
    options: &Options,
) {
    let nat_constructors =
        find_replaceable_nat(parser, declarations, overrides).filter(|_| !options.no_builtins);
    let user_global_count = parser.program.globals.len();
    // A built-in, and any global that it introduces, is attributed to the user's first mention of
    // it.
    parser.builtin_span = Some(nat_constructors.map_or(Span::NONE, |[zero, _]| zero.span));
    let builtins = parser.parse_file(Scanner::new(BUILTINS, Span::from(0..BUILTINS.len())));
    for Declaration { global, definition, .. } in builtins.expect("`builtins.lc` is valid") {
        let data = &mut parser.program.globals[global];
        let is_enabled = if data.name.starts_with("nat%") {
            nat_constructors.is_some() && overrides.iter().all(|other| other.global != global)
        } else if data.name.starts_with("witness%") {
            matches!(options.entry_point, EntryPoint::Witness(..))
        } else {
            !options.no_builtins && matches!(data.definition, None | Some(Definition::Axiom))
        };
        if is_enabled || global.as_u32() as usize >= user_global_count {
            data.definition = Some(definition);
        }
    }
    if let Some([zero, succ]) = nat_constructors {
        for (constructor, name) in [(zero, "nat%zero"), (succ, "nat%succ")] {
            let replacement = Term::Global(parser.globals_by_name[name]);
            let replacements = FxHashMap::from_iter([(constructor.global, replacement)]);
            replace_global_uses(&mut parser.program, &replacements);
        }
    }
}

/// Returns the zero and successor constructors of `nat`, if it can be represented by lazy integers.
///
/// A program that never mentions a `nat%` name applies numbers directly to their case branches, and
/// so depends on the unary representation.
fn find_replaceable_nat(
    parser: &Parser,
    declarations: &[Declaration],
    overrides: &[Declaration],
) -> Option<[Declaration; 2]> {
    let program = &parser.program;
    let nat_case = *parser.globals_by_name.get("nat%case")?;
    let constructors: Vec<_> =
        declarations.iter().copied().filter(|decl| decl.case_function == Some(nat_case)).collect();
    let [zero, succ] = constructors.try_into().ok()?;
    let has_arity = |decl: Declaration, arity| match decl.definition {
        Definition::Constructor(c) => c.parameter_count == 0 && c.field_count == arity,
        _ => false,
    };
    let declared = declarations.iter().map(|decl| decl.global).filter(|&global| global != nat_case);
    let mentions_nat_builtin = iter_global_uses(program)
        .chain(declared)
        .any(|global| program.globals[global].name.starts_with("nat%"));
    let is_overridden =
        overrides.iter().any(|decl| [zero.global, succ.global, nat_case].contains(&decl.global));
    if has_arity(zero, 0) && has_arity(succ, 1) && mentions_nat_builtin && !is_overridden {
        Some([zero, succ])
    } else {
        None
    }
}

fn iter_global_uses(program: &Program) -> impl Iterator<Item = Global> {
    program.terms.values().filter_map(|data| match data.term {
        Term::Global(global) => Some(global),
        _ => None,
    })
}

/// Rejects an override that neither replaces a declaration nor is used. Otherwise a misspelt
/// override would be silently ignored.
fn check_overrides(
    program: &Program,
    declarations: &[Declaration],
    overrides: &[Declaration],
) -> Result<()> {
    let declared = declarations.iter().map(|decl| decl.global);
    let referenced: FxHashSet<_> = iter_global_uses(program).chain(declared.clone()).collect();
    let name_of = |global: Global| program.globals[global].name.as_str();
    let is_unused = |decl: &&Declaration| {
        !referenced.contains(&decl.global)
            && decl.case_function.is_none()
            && !name_of(decl.global).ends_with("%case")
    };
    let Some(unused) = overrides.iter().find(is_unused) else { return Ok(()) };
    let message =
        format!("`{}` overrides no declaration and is never used", name_of(unused.global));
    let closest = find_closest_name(name_of(unused.global), declared.map(name_of));
    let help = closest.map(|closest| format!("did you mean `{closest}`?"));
    Err(Diagnostic { help, ..Diagnostic::new(unused.span, message) })
}

/// Returns an error for each global that has no definition, up to [`MAX_ERRORS`].
fn diagnose_unbound_names(program: &Program) -> Vec<Diagnostic> {
    let globals = || program.globals.values();
    let make_error = |name: &str, span| {
        let defined = globals().filter(|data| data.definition.is_some()).map(|data| &data.name);
        let candidates = defined.chain(program.binders.values()).map(String::as_str);
        let help = match find_closest_name(name, candidates.filter(|&candidate| candidate != name))
        {
            _ if name.starts_with("nat%") => {
                "the built-in arithmetic requires `data nat 0 = zero | succ 1;`".into()
            }
            Some(closest) => format!("did you mean `{closest}`?"),
            None => format!("define it with `{name} := term;`, or assume it with `axiom {name};`"),
        };
        Diagnostic::new(span, format!("`{name}` is not bound")).with_help(help)
    };
    let unbound = globals().filter(|data| data.definition.is_none()).take(MAX_ERRORS);
    unbound.map(|data| make_error(&data.name, data.span)).collect()
}

/// Inlines each global that is defined as an integer literal, so that after `n := 5;` the name `n`
/// is a valid operand of a primitive, like a variable bound to 5.
fn inline_integer_globals(program: &mut Program) {
    let mut literals = FxHashMap::default();
    for (global, data) in &program.globals {
        if let Some(Definition::Term(body)) = data.definition
            && let literal @ Term::Integer(_) = &program.terms[body].term
        {
            literals.insert(global, literal.clone());
        }
    }
    replace_global_uses(program, &literals);
}

/// Replaces every use of a key of `replacements` with its value, which must be a closed term.
fn replace_global_uses(program: &mut Program, replacements: &FxHashMap<Global, Term>) {
    for data in program.terms.values_mut() {
        if let Term::Global(global) = data.term
            && let Some(replacement) = replacements.get(&global)
        {
            data.term = replacement.clone();
        }
    }
}

/// Runs `term` symbolically on an empty stack until an abstraction lacks an argument, and returns
/// the names of its leading binders. Returns no names if the head becomes statically unknown.
fn infer_parameter_names(program: &Program, term: TermId) -> Vec<String> {
    // `None`, as the head or on the stack, is a statically unknown term.
    let mut head = Some(term);
    let mut stack = Vec::new();
    for _ in 0..MAX_INFERENCE_STEPS {
        let Some(term) = head else { break };
        head = match program.terms[term].term {
            Term::Apply(function, argument) => {
                stack.push(Some(argument));
                Some(function)
            }
            Term::Lambda(..) if stack.is_empty() => {
                let binders = program.leading_binders(term);
                return binders.map(|binder| program.binders[binder].clone()).collect();
            }
            Term::Lambda(_, body) => {
                stack.pop();
                Some(body)
            }
            Term::Global(global) => match program.globals[global].definition {
                Some(Definition::Term(body)) => Some(body),
                _ => None,
            },
            Term::Constant(Constant::CallCc) => stack.last_mut().and_then(Option::take),
            Term::Constant(Constant::Fix { count, index }) if stack.len() >= count => {
                let depth = stack.len();
                let function = stack[depth - 1 - index];
                stack[depth - count..].fill(None);
                function
            }
            _ => None,
        };
    }
    Vec::new()
}
