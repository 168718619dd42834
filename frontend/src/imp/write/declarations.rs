//! Declares the few variables that need it, each in the innermost block that is possible.
//!
//! A variable needs a declaration if it is assigned a new array whose type is not evident. In a
//! program that prints its result variables, every other variable needs one too, inside a block, or
//! it would be printed.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_ir::Var;

use super::tree::{LoopHeader, Stmt};

/// Where a variable must be declared.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Scope {
    #[default]
    Undeclared,
    /// At any depth.
    Any,
    /// Outside all blocks, as a result variable must.
    TopLevel,
    /// Inside a block.
    Nested,
}

/// Inserts a declaration into `body` for each variable that has a scope in `scopes`. If `body`
/// `has_goto`, an assignment may be bypassed, so none becomes a declaration.
pub(super) fn declare_vars(
    body: &mut Vec<Stmt>,
    scopes: &SecondaryMap<Var, Scope>,
    has_goto: bool,
) {
    let mut placer = DeclarationPlacer {
        scopes,
        total_counts: SecondaryMap::new(),
        seen_counts: SecondaryMap::new(),
        declared: EntitySet::new(),
    };
    // Each variable with the first top-level statement that mentions it.
    let mut first_mentions = Vec::new();
    let mut last_indices = SecondaryMap::<Var, usize>::new();
    for (index, stmt) in body.iter_mut().enumerate() {
        stmt.visit_vars(&mut |var| {
            if placer.total_counts[var] == 0 && scopes[var] != Scope::Undeclared {
                first_mentions.push((var, index));
            }
            placer.total_counts[var] += 1;
            last_indices[var] = index;
        });
    }
    if first_mentions.is_empty() {
        return;
    }
    if !has_goto {
        body.iter_mut().for_each(|stmt| placer.visit_stmt(stmt));
    }
    first_mentions.retain(|&(var, _)| !placer.declared.contains(var));

    let nested = first_mentions.iter().filter(|&&(var, _)| scopes[var] == Scope::Nested);
    let block_range = nested
        .map(|&(var, first)| if has_goto { 0..body.len() } else { first..last_indices[var] + 1 })
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    let (mut outer_stmts, mut block_stmts) = (Vec::new(), Vec::new());
    for (var, index) in first_mentions {
        let is_nested = scopes[var] == Scope::Nested;
        let is_in_block = block_range.as_ref().is_some_and(|range| range.contains(&index));
        if !has_goto && is_nested == is_in_block && find_initialised_var(&body[index]) == Some(var)
        {
            convert_to_declaration(&mut body[index]);
        } else if is_nested {
            block_stmts.push(Stmt::Declare(var, None));
        } else {
            outer_stmts.push(Stmt::Declare(var, None));
        }
    }
    if let Some(range) = block_range {
        block_stmts.extend(body.drain(range.clone()));
        body.insert(range.start, Stmt::Block(block_stmts));
    }
    body.splice(0..0, outer_stmts);
}

/// Returns the variable that `stmt` assigns, if it does not also read it.
fn find_initialised_var(stmt: &Stmt) -> Option<Var> {
    stmt.as_definition().filter(|&(var, value)| !value.mentions(var)).map(|(var, _)| var)
}

fn convert_to_declaration(stmt: &mut Stmt) {
    if let Stmt::Assign(target, value) = stmt
        && let Some(var) = target.var()
    {
        *stmt = Stmt::Declare(var, Some(value.take()));
    }
}

/// Converts the first assignment of a variable in a nested sequence to its declaration, if that
/// sequence contains all of its occurrences.
struct DeclarationPlacer<'a> {
    scopes: &'a SecondaryMap<Var, Scope>,
    total_counts: SecondaryMap<Var, u32>,
    seen_counts: SecondaryMap<Var, u32>,
    declared: EntitySet<Var>,
}

impl DeclarationPlacer<'_> {
    fn visit_stmt(&mut self, stmt: &mut Stmt) {
        // The scope of these bodies includes the rest of the statement.
        let has_wide_scope =
            matches!(stmt, Stmt::Loop(LoopHeader::RepeatUntil(_) | LoopHeader::CStyle(..), _));
        let (exprs, mut bodies) = stmt.split_mut();
        let mut wide_scope = None;
        if has_wide_scope {
            let body = bodies.remove(0);
            wide_scope = Some((self.visit_sequence(body), body));
        }
        exprs.into_iter().for_each(|expr| expr.visit_vars(&mut |var| self.seen_counts[var] += 1));
        for body in bodies {
            let candidates = self.visit_sequence(body);
            self.close_scope(candidates, body);
        }
        if let Some((candidates, body)) = wide_scope {
            self.close_scope(candidates, body);
        }
    }

    /// Returns each variable whose first occurrence initialises it in `stmts`, with that index.
    fn visit_sequence(&mut self, stmts: &mut [Stmt]) -> Vec<(Var, usize)> {
        let mut candidates = Vec::new();
        for (index, stmt) in stmts.iter_mut().enumerate() {
            if let Some(var) = find_initialised_var(stmt)
                && self.seen_counts[var] == 0
                && matches!(self.scopes[var], Scope::Any | Scope::Nested)
            {
                candidates.push((var, index));
            }
            self.visit_stmt(stmt);
        }
        candidates
    }

    fn close_scope(&mut self, candidates: Vec<(Var, usize)>, stmts: &mut [Stmt]) {
        for (var, index) in candidates {
            if self.seen_counts[var] == self.total_counts[var] {
                self.declared.insert(var);
                convert_to_declaration(&mut stmts[index]);
            }
        }
    }
}
