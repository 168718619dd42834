//! Lowers the AST to three-address code. Name resolution and type checking happen in the same
//! traversal; `inference` explains how a forward traversal obtains the types at a loop header.
//!
//! Operands are evaluated from left to right without defensive copies. That is sound because no
//! expression can assign a local variable, and reading a global loads it into a temporary.
//!
//! Unreachable code is checked like any other, but emits no instructions.

mod ambiguity;
mod arrays;
mod assignment;
mod call;
mod cfg_builder;
mod condition;
mod definite_assignment;
mod element_narrowing;
mod elementary_blocks;
mod empty_blocks;
mod entry;
mod environment;
mod error_origin;
mod expression;
mod function;
mod globals;
mod inference;
mod jumps;
mod loops;
mod narrowing;
mod plan;
mod procedures;
mod quantifier;
mod records;
mod result_variables;
mod scope;
mod specification;
mod statement;
mod tags;
mod type_errors;
mod type_listing;
mod value;
mod variable;
mod variable_types;
mod zero;

use cranelift_entity::PrimaryMap;
use imp_ir::{Diagnostic, FuncId, Module, Name, Op, Span, Symbol, Symbols};
use rustc_hash::FxHashMap;
use tracing::info_span;

use self::call::{Callee, FunctionSignature};
use self::cfg_builder::BlockNames;
use self::definite_assignment::AssignedSet;
pub use self::elementary_blocks::ElementaryBlock;
use self::elementary_blocks::{ElementaryBlockRecorder, attach_labels};
use self::environment::TypeEnvironment;
use self::error_origin::OriginQuery;
use self::function::{FunctionRole, FunctionState};
use self::plan::TypingPlan;
use self::result_variables::HaltFlag;
use self::tags::TagTables;
use self::type_listing::TypeRecorder;
pub use self::type_listing::{FunctionTypes, ProgramPoint};
use self::variable::{Variable, VariableId};
use super::ast::Program;
use super::types::{Ty, TypeStore};
use super::{BASE_TYPING_STEPS, MAX_ERRORS, Options, TYPING_STEPS_PER_BYTE};

/// Proof that an error has been reported. Code that depends on the failed construct reports nothing
/// further.
struct ErrorReported;

type LowerResult<T> = Result<T, ErrorReported>;

/// Lowers `program`, which was parsed from `source`, to a module.
pub(super) fn lower_program(
    program: &Program,
    source: &str,
    symbols: Symbols,
    options: &Options,
) -> Result<Module, Vec<Diagnostic>> {
    Ok(run_phases(program, source, symbols, options, None, None)?.module)
}

/// Returns the type of each variable before each statement of `program`.
pub(super) fn list_types(
    program: &Program,
    source: &str,
    symbols: Symbols,
) -> Result<Vec<FunctionTypes>, Vec<Diagnostic>> {
    let options = Options::default();
    let lowerer =
        run_phases(program, source, symbols, &options, Some(TypeRecorder::default()), None)?;
    Ok(lowerer.type_recorder.map(|type_recorder| type_recorder.functions).unwrap_or_default())
}

/// Lowers `program` with separate basic blocks for each elementary block, and lists those.
pub(super) fn list_elementary_blocks(
    program: &Program,
    source: &str,
    symbols: Symbols,
) -> Result<(Module, Vec<ElementaryBlock>), Vec<Diagnostic>> {
    let options = Options::default();
    let lower = |branches_on_literals| {
        let recorder = ElementaryBlockRecorder::new(branches_on_literals);
        run_phases(program, source, symbols.clone(), &options, None, Some(recorder))
    };
    // A program may be well typed only because `while true` has no exit edge.
    let lowerer = lower(true).or_else(|_| lower(false))?;
    let Lowerer { mut module, elementary_blocks, is_library, .. } = lowerer;
    let mut blocks = elementary_blocks.map_or(Vec::new(), |recorder| recorder.blocks);
    attach_labels(&mut blocks, &program.labels).map_err(|error| vec![error])?;
    // The top level of a library is lowered as `main`, and then renamed.
    let main = module.symbols.intern_name("main");
    if let Some(initialiser) = module.funcs.values().last().filter(|_| is_library) {
        for block in blocks.iter_mut().filter(|block| block.function == main) {
            block.function = initialiser.name;
        }
    }
    Ok((module, blocks))
}

/// Runs the typing phases that `program` needs, and returns the state after the last one.
fn run_phases<'a>(
    program: &'a Program<'a>,
    source: &'a str,
    symbols: Symbols,
    options: &'a Options,
    type_recorder: Option<TypeRecorder>,
    elementary_blocks: Option<ElementaryBlockRecorder>,
) -> Result<Lowerer<'a>, Vec<Diagnostic>> {
    let mut types = TypeStore::new(BASE_TYPING_STEPS + TYPING_STEPS_PER_BYTE * source.len());
    let mut errors = types.declare_types(&program.types, &symbols);
    let mut lowerer = Lowerer::new(program, source, symbols, options, types, TypingPlan::default());
    lowerer.elementary_blocks = elementary_blocks;
    if errors.is_empty() {
        lowerer.run_phase()?;
        if lowerer.plan.needs_inference
            || type_recorder.is_some()
            || lowerer.observes_array_identity()
        {
            lowerer = lowerer.infer_and_check(type_recorder)?;
        }
    }
    errors.append(&mut lowerer.errors);
    errors.append(&mut lowerer.type_errors);
    errors.sort_by_key(|error| error.span);
    // The bounds of a quantifier and the operands of `decreases` are lowered twice.
    errors.dedup();
    errors.truncate(MAX_ERRORS);
    if errors.is_empty() { Ok(lowerer) } else { Err(errors) }
}

struct Lowerer<'a> {
    program: &'a Program<'a>,
    source: &'a str,
    options: &'a Options,
    module: Module,
    /// The state of the function being lowered.
    current: FunctionState<'a>,
    /// The variables of all functions, and the globals.
    variables: PrimaryMap<VariableId, Variable>,
    globals: FxHashMap<Symbol, VariableId>,
    callees: FxHashMap<Symbol, Callee>,
    /// The index of the source function that is lowered as the module's entry function, if any.
    entry_function: Option<usize>,
    /// Whether the module has no entry function.
    is_library: bool,
    /// The id in the module of each source function, by index.
    func_ids: Vec<FuncId>,
    /// The built-ins that need no parentheses, except those whose name the program assigns.
    bare_built_ins: Vec<(Symbol, Op)>,
    assigned: AssignedSet,
    halt_flag: Option<HaltFlag>,
    block_names: BlockNames,
    /// Errors other than type errors. Each aborts the lowering of its statement.
    errors: Vec<Diagnostic>,

    types: TypeStore,
    plan: TypingPlan,
    environment: TypeEnvironment,
    tags: TagTables,
    signatures: Vec<FunctionSignature>,
    /// The identifiers that denote `null`: those that the program never assigns.
    null_symbols: Vec<Symbol>,
    /// The number of loops entered so far, which is the index of the next.
    loop_count: usize,
    /// For each global, whether a call of each function may assign it. Computed on demand.
    global_writers: FxHashMap<VariableId, Vec<bool>>,
    /// The globals whose initial value cannot have been read by any call lowered so far.
    unread_initial_values: Vec<VariableId>,
    /// The target, span and type of each assignment to a global, for error messages.
    global_assignments: Vec<(VariableId, Span, Ty)>,
    /// Whether a type test has been lowered. From then on, variables have the empty type in
    /// unreachable code.
    has_tested_types: bool,
    /// Whether an `=` or `!=` with tagged operands has been lowered.
    compares_tagged_values: bool,
    /// Whether a type annotation was invalid, in which case type errors are suppressed.
    has_invalid_annotation: bool,
    type_errors: Vec<Diagnostic>,
    origin_queries: Vec<OriginQuery>,
    /// The last statement that started before the step budget was exhausted.
    last_statement_span: Span,
    type_recorder: Option<TypeRecorder>,
    elementary_blocks: Option<ElementaryBlockRecorder>,
}

impl<'a> Lowerer<'a> {
    fn new(
        program: &'a Program<'a>,
        source: &'a str,
        mut symbols: Symbols,
        options: &'a Options,
        types: TypeStore,
        plan: TypingPlan,
    ) -> Self {
        let block_names = BlockNames::new(&mut symbols);
        let main = symbols.intern_name("main");
        let current =
            FunctionState::new(main, &program.top_level, FunctionRole::TopLevel, block_names.entry);
        let mut intern_unassigned = |words: &[&str]| -> Vec<Symbol> {
            let is_unassigned =
                |word: &_| !program.bodies().any(|body| body.summary.assigned.contains(word));
            words.iter().map(|word| symbols.intern(word)).filter(is_unassigned).collect()
        };
        let reads = intern_unassigned(&["input", "INPUT", "read", "READ"]).into_iter();
        let nondets = intern_unassigned(&["nondet", "NONDET"]).into_iter();
        let bare_built_ins = reads
            .map(|name| (name, Op::Read))
            .chain(nondets.map(|name| (name, Op::Nondet)))
            .collect();
        let null_symbols =
            intern_unassigned(if program.uses_types { &["null", "NULL"] } else { &["null"] });
        Lowerer {
            program,
            options,
            module: Module { symbols, ..Module::default() },
            current,
            variables: PrimaryMap::new(),
            globals: FxHashMap::default(),
            callees: FxHashMap::default(),
            entry_function: None,
            is_library: false,
            func_ids: Vec::new(),
            bare_built_ins,
            assigned: AssignedSet::default(),
            halt_flag: None,
            block_names,
            errors: Vec::new(),
            source,
            types,
            plan,
            environment: TypeEnvironment::default(),
            tags: TagTables::default(),
            signatures: Vec::new(),
            null_symbols,
            loop_count: 0,
            global_writers: FxHashMap::default(),
            unread_initial_values: Vec::new(),
            global_assignments: Vec::new(),
            has_tested_types: false,
            compares_tagged_values: false,
            has_invalid_annotation: false,
            type_errors: Vec::new(),
            origin_queries: Vec::new(),
            last_statement_span: program
                .types
                .first()
                .map_or(program.top_level.end, |definition| definition.name.span),
            type_recorder: None,
            elementary_blocks: None,
        }
    }

    /// Returns a new `Lowerer` that keeps only the symbols, the types, the plan and the
    /// setting of the elementary block recorder.
    fn restart(self) -> Self {
        let mut symbols = self.module.symbols;
        symbols.patterns.clear();
        let mut lowerer =
            Lowerer::new(self.program, self.source, symbols, self.options, self.types, self.plan);
        lowerer.elementary_blocks = (self.elementary_blocks)
            .map(|recorder| ElementaryBlockRecorder::new(recorder.branches_on_literals));
        lowerer
    }

    /// Runs the `Infer` and `Check` phases after `Speculate`, and returns the final state.
    fn infer_and_check(
        mut self,
        type_recorder: Option<TypeRecorder>,
    ) -> Result<Self, Vec<Diagnostic>> {
        self.plan.begin_inference();
        let mut lowerer = self.restart();
        info_span!("infer").in_scope(|| lowerer.run_phase())?;
        lowerer.record_initial_types();
        info_span!("solve").in_scope(|| lowerer.plan.solve(&mut lowerer.types));

        let is_listing_types = type_recorder.is_some();
        lowerer = Lowerer { type_recorder, ..lowerer.restart() };
        lowerer.run_phase()?;
        if lowerer.observes_array_identity() && !is_listing_types {
            lowerer.plan.allocates_empty_arrays = true;
            lowerer = lowerer.restart();
            lowerer.run_phase()?;
        }
        lowerer.resolve_origin_queries();
        Ok(lowerer)
    }

    /// Traverses the whole program once. Returns an error if the step budget is exhausted.
    fn run_phase(&mut self) -> Result<(), Vec<Diagnostic>> {
        self.declare_globals();
        self.declare_functions();
        self.check_uncalled_main();
        self.create_halt_flag();
        self.lower_functions();
        if !self.types.is_budget_exhausted() {
            return Ok(());
        }
        let help = format!(
            "type checking is limited to {BASE_TYPING_STEPS} steps plus {TYPING_STEPS_PER_BYTE} \
             per source byte; use fewer unions of records with the same fields, or split the \
             function"
        );
        Err(vec![
            Diagnostic::new(
                self.last_statement_span,
                "the types are too complex: the type checker exceeded its step budget",
            )
            .with_help(help),
        ])
    }

    fn symbol_text(&self, symbol: Symbol) -> &str {
        self.module.symbols.text(symbol)
    }

    fn is_aborted(&self) -> bool {
        self.errors.len() >= MAX_ERRORS || self.types.is_budget_exhausted()
    }

    #[cold]
    fn report_error(&mut self, error: Diagnostic) -> ErrorReported {
        if !self.is_aborted() {
            self.errors.push(error);
        }
        ErrorReported
    }
}

/// Returns the IR name for `symbol` with no numeric suffix.
fn make_unnumbered_name(symbol: Symbol) -> Name {
    Name { stem: symbol, number: 0 }
}
