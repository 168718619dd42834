//! Translates one function from the IR to statements, by running the phases in order.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_ir::{Diagnostic, Function, Name, Symbols, Var};

use super::control::{find_for_loop_variables, structure_function};
use super::declarations::{Scope, declare_vars};
use super::expressions::{
    FunctionTypes, coalesce_vars, expand_assignments, merge_blocks, nest_expressions,
    propagate_conversions, reduce_branches,
};
use super::graph::Graph;
use super::results::ResultVariable;
use super::tree::Stmt;
use super::typing::DeclaredType;

/// Maximum number of times that conditions are recovered and then nested in the next expression.
/// Each `and` or `or` inside an operand, as in `f(a and b) or c`, takes one iteration.
const MAX_NESTING_ITERATIONS: usize = 6;

pub(super) struct FunctionBody {
    pub stmts: Vec<Stmt>,
    /// The variables of `stmts`, in order of first occurrence.
    pub vars: Vec<Var>,
    /// The variables whose declarations have a type.
    pub declared_types: SecondaryMap<Var, Option<DeclaredType>>,
}

pub(super) struct FunctionTranslator<'a> {
    pub symbols: &'a Symbols,
    pub types: FunctionTypes<'a>,
    /// The result variables, if the function is `main` and the program prints them.
    pub results: Option<&'a [ResultVariable]>,
    pub flag_name: Name,
    pub merges_vars: bool,
}

impl FunctionTranslator<'_> {
    /// Translates `func`, whose edges this invalidates.
    pub fn translate_function(&self, func: &mut Function) -> Result<FunctionBody, Diagnostic> {
        let results = self.results.unwrap_or_default();
        let mut graph = Graph::new(func);
        if self.merges_vars {
            propagate_conversions(&mut graph);
        }
        for iteration in 1.. {
            merge_blocks(&mut graph);
            nest_expressions(&mut graph, self.types);
            if iteration == MAX_NESTING_ITERATIONS || !reduce_branches(&mut graph) {
                break;
            }
        }
        let usage = graph.count_usage();
        if self.merges_vars {
            let excluded = find_for_loop_variables(&graph, &usage, self.symbols);
            coalesce_vars(&mut graph, self.types, results, &excluded);
        }
        // Merging variables removes copies, which may leave blocks empty.
        expand_assignments(&mut graph, self.types, results);
        merge_blocks(&mut graph);
        reduce_branches(&mut graph);
        merge_blocks(&mut graph);
        let (stmts, has_goto) =
            structure_function(&mut graph, &usage, self.flag_name, self.symbols)?;

        let mut body =
            FunctionBody { stmts, vars: Vec::new(), declared_types: SecondaryMap::new() };
        let mut seen = EntitySet::new();
        for stmt in &mut body.stmts {
            stmt.visit_vars(&mut |var| body.vars.extend(seen.insert(var).then_some(var)));
        }
        self.collect_declared_types(func, &mut body.stmts, &mut body.declared_types);
        let scopes = self.select_scopes(func, &body);
        declare_vars(&mut body.stmts, &scopes, has_goto);
        Ok(body)
    }

    fn collect_declared_types(
        &self,
        func: &Function,
        stmts: &mut [Stmt],
        types: &mut SecondaryMap<Var, Option<DeclaredType>>,
    ) {
        for stmt in stmts {
            if let Some((var, value)) = stmt.as_definition() {
                types[var] = types[var].or(self.types.find_required_type(func, value));
            }
            for body in stmt.split_mut().1 {
                self.collect_declared_types(func, body, types);
            }
        }
    }

    fn select_scopes(&self, func: &Function, body: &FunctionBody) -> SecondaryMap<Var, Scope> {
        let mut scopes = SecondaryMap::new();
        let if_typed = |var, scope| body.declared_types[var].map_or(Scope::Undeclared, |_| scope);
        for &var in &body.vars {
            scopes[var] =
                if self.results.is_some() { Scope::Nested } else { if_typed(var, Scope::Any) };
        }
        for result in self.results.unwrap_or_default() {
            if let &ResultVariable::Local(var) = result {
                scopes[var] = if_typed(var, Scope::TopLevel);
            }
        }
        for &param in &func.params {
            scopes[param] = Scope::Undeclared;
        }
        scopes
    }
}
