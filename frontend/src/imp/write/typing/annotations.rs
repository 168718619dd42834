//! Reads the type annotations of signatures, globals and new arrays from the source of a module.
//!
//! An array is matched with its declaration by source location, and the others by name. The type
//! checker rejects an annotation that no longer applies.

use imp_ir::{
    CompoundPattern, Module, Name, Op, Pattern, PatternDefinition, Span, Symbol, Symbols, Type,
};
use rustc_hash::FxHashMap;

use super::inference::Slot;
use super::patterns::PatternStore;
use crate::imp::ast::{Declarator, Program, Stmt, StmtKind, TypeExpr};
use crate::imp::parse_and_run;
use crate::imp::write::tree::find_leaf_type;

/// Returns the type that `source` declares for each slot of `module` that contains tagged values.
pub(super) fn read_annotations(
    source: &str,
    module: &mut Module,
    store: &mut PatternStore,
) -> Vec<(Slot, Pattern)> {
    let annotations = parse_and_run(source, |program, source_symbols| {
        let matches = match_annotations(program, &source_symbols, module);
        let mut translator = TypeTranslator {
            source_symbols: &source_symbols,
            symbols: &mut module.symbols,
            store,
            declared: FxHashMap::default(),
        };
        translator.translate_definitions(program);
        Ok(matches.into_iter().map(|(slot, ty)| (slot, translator.translate_type(ty))).collect())
    });
    annotations.unwrap_or_default()
}

fn match_annotations<'a>(
    program: &Program<'a>,
    source_symbols: &Symbols,
    module: &Module,
) -> Vec<(Slot, &'a TypeExpr<'a>)> {
    let to_source_symbol = |name: Name| source_symbols.find(module.symbols.text(name.stem));
    let functions: FxHashMap<_, _> =
        program.functions.iter().map(|it| (it.name.symbol, it)).collect();
    let globals: FxHashMap<_, _> =
        program.globals.iter().filter_map(|it| Some((it.name.symbol, it.ty?))).collect();
    let mut matches = Vec::new();
    let mut add_match = |slot, ty: Option<Type>, annotation: Option<&'a TypeExpr<'a>>| {
        if ty.map(find_leaf_type) == Some(Type::Any) {
            matches.extend(annotation.map(|annotation| (slot, annotation)));
        }
    };
    let mut initialisers = FxHashMap::default();
    program.bodies().for_each(|body| collect_initialisers(body.statements, &mut initialisers));
    for (id, func) in &module.funcs {
        for data in func.insts().map(|inst| &func[inst]) {
            if let (Op::NewArray | Op::ArrayOf, Some(dest)) = (data.op, data.dest) {
                add_match(
                    Slot::Var(id, dest),
                    Some(func[dest].ty),
                    initialisers.get(&data.span).copied(),
                );
            }
        }
        let Some(function) = to_source_symbol(func.name).and_then(|it| functions.get(&it)) else {
            continue;
        };
        add_match(Slot::Result(id), func.return_type, function.result);
        let params: FxHashMap<_, _> =
            function.params.iter().filter_map(|it| Some((it.name.symbol, it.ty?))).collect();
        for &param in &func.params {
            let annotation = to_source_symbol(func[param].name).and_then(|it| params.get(&it));
            add_match(Slot::Var(id, param), Some(func[param].ty), annotation.copied());
        }
    }
    for (global, data) in &module.globals {
        let annotation = to_source_symbol(data.name).and_then(|it| globals.get(&it));
        add_match(Slot::Global(global), Some(data.ty), annotation.copied());
    }
    matches
}

/// Adds the type of each declaration in `stmts` to `types`, by the spans that the instruction of its
/// initialiser may have.
fn collect_initialisers<'a>(stmts: &[Stmt<'a>], types: &mut FxHashMap<Span, &'a TypeExpr<'a>>) {
    for stmt in stmts {
        match stmt.kind {
            StmtKind::Declare(declarators) => {
                for &Declarator { name, ty, value, .. } in declarators {
                    if let (Some(ty @ TypeExpr::Array(_)), Some(value)) = (ty, value) {
                        types.extend([(value.span, ty), (name.span.to(value.span), ty)]);
                    }
                }
            }
            StmtKind::Block(body) | StmtKind::Repeat { body, .. } => {
                collect_initialisers(body, types)
            }
            StmtKind::Loop(_, body, _) => collect_initialisers(std::slice::from_ref(body), types),
            StmtKind::If { arms, else_branch } => {
                for body in arms.iter().map(|arm| &arm.body).chain(else_branch) {
                    collect_initialisers(std::slice::from_ref(body), types);
                }
            }
            _ => {}
        }
    }
}

struct TypeTranslator<'a> {
    source_symbols: &'a Symbols,
    symbols: &'a mut Symbols,
    store: &'a mut PatternStore,
    declared: FxHashMap<Symbol, Pattern>,
}

impl TypeTranslator<'_> {
    fn translate_symbol(&mut self, symbol: Symbol) -> Symbol {
        self.symbols.intern(self.source_symbols.text(symbol))
    }

    fn translate_definitions(&mut self, program: &Program) {
        let mut ids = Vec::new();
        for definition in &program.types {
            let name = Name { stem: self.translate_symbol(definition.name.symbol), number: 0 };
            let body = CompoundPattern::Union(Vec::new());
            let id = self.symbols.patterns.push(PatternDefinition { name, body });
            self.store.named_patterns.insert(id);
            self.store.declared_patterns.insert(id);
            self.declared.insert(definition.name.symbol, Pattern::Named(id));
            ids.push(id);
        }
        for (definition, id) in program.types.iter().zip(ids) {
            let cases = match definition.body {
                TypeExpr::Union(cases) => self.translate_types(cases),
                body => vec![self.translate_type(body)],
            };
            self.symbols.patterns[id].body = CompoundPattern::Union(cases);
        }
    }

    fn translate_types(&mut self, types: &[TypeExpr]) -> Vec<Pattern> {
        types.iter().map(|ty| self.translate_type(ty)).collect()
    }

    fn translate_type(&mut self, ty: &TypeExpr) -> Pattern {
        let body = match *ty {
            TypeExpr::Int => return Pattern::Int,
            TypeExpr::Bool => return Pattern::Bool,
            TypeExpr::Null => return Pattern::Null,
            TypeExpr::Any => return Pattern::Any,
            TypeExpr::Name(name) => {
                return self.declared.get(&name.symbol).copied().unwrap_or(Pattern::Any);
            }
            TypeExpr::Array(element) => {
                let element = self.translate_type(element);
                return self.store.define_array(element, self.symbols);
            }
            TypeExpr::Record(names, types) => {
                let types = self.translate_types(types);
                let names = names.iter().map(|name| self.translate_symbol(name.symbol));
                let fields = names.zip(types).collect();
                let (shape, types) =
                    self.symbols.intern_shape(fields).expect("the parser rejects duplicate fields");
                CompoundPattern::Record(shape, types)
            }
            TypeExpr::Not(operand) => CompoundPattern::Not(self.translate_type(operand)),
            TypeExpr::Union(types) => CompoundPattern::Union(self.translate_types(types)),
            TypeExpr::Intersection(types) => {
                CompoundPattern::Intersection(self.translate_types(types))
            }
        };
        PatternStore::define(body, self.symbols)
    }
}
