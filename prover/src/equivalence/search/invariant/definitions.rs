//! Finds slots that are a function of other slots, such as a quotient, an element or a global that one
//! program carries around a loop and the other recomputes or reads.

use rustc_hash::FxHashMap;

use super::Generaliser;
use crate::symbolic::{Sort, Term, TermData};

/// Definitions are sought only among at most this many symbols, since that takes cubic time.
const MAX_SYMBOLS: usize = 24;

impl Generaliser<'_, '_> {
    /// Replaces a symbol of `slots` with a term over the others, if in each of `columns` that term
    /// has the symbol's value.
    pub(super) fn substitute_definitions(
        &mut self,
        slots: &mut [Option<Term>],
        columns: &[Vec<Option<Term>>],
    ) {
        let is_definition = |index: usize| {
            let symbol = TermData::Symbol { owner: self.owner, index: index as u32 };
            let is_defined = columns.iter().all(|column| column[index].is_some());
            slots[index].filter(|&slot| is_defined && *self.solver.terms.data(slot) == symbol)
        };
        let mut symbols: Vec<_> =
            (0..slots.len()).filter_map(|index| Some((is_definition(index)?, index))).collect();
        if symbols.len() > MAX_SYMBOLS {
            return;
        }
        for (symbol, index) in symbols.clone().into_iter().rev() {
            let others: Vec<_> =
                symbols.iter().copied().filter(|other| other.0 != symbol).collect();
            let is_value = self.solver.terms.sort(symbol) != Sort::State;
            let mut templates = columns.iter().filter(|_| is_value);
            let Some(definition) =
                templates.find_map(|it| self.find_definition(it, index, &others, columns))
            else {
                continue;
            };
            let mut bindings = FxHashMap::from_iter([(symbol, definition)]);
            for slot in slots.iter_mut().flatten() {
                *slot =
                    self.solver.terms.substitute(*slot, self.owner, &mut bindings).unwrap_or(*slot);
            }
            symbols = others;
        }
    }

    /// Returns a term over `symbols` that equals slot `index` in all `columns`, guessed from `template`.
    fn find_definition(
        &mut self,
        template: &[Option<Term>],
        index: usize,
        symbols: &[(Term, usize)],
        columns: &[Vec<Option<Term>>],
    ) -> Option<Term> {
        let value = template[index]?;
        let mut candidates = Vec::from_iter(self.restate_application(template, value, symbols));
        let terms = &mut self.solver.terms;
        let Sort::Value(ty) = terms.sort(value) else { return None };
        for &(symbol, slot) in symbols {
            for [key, _] in terms
                .list_global_writes(template[slot]?)
                .into_iter()
                .filter(|write| write[1] == value)
            {
                candidates.push(terms.make_global(symbol, key, ty));
            }
        }
        self.solver.work += 8 * columns.len() * candidates.len();
        candidates.into_iter().find(|&definition| {
            columns.iter().all(|column| {
                let mut bindings =
                    symbols.iter().filter_map(|it| Some((it.0, column[it.1]?))).collect();
                terms.substitute(definition, self.owner, &mut bindings) == column[index]
            })
        })
    }

    /// Returns the application `value` with each argument that a slot of `template` has replaced by
    /// that slot's symbol.
    fn restate_application(
        &mut self,
        template: &[Option<Term>],
        value: Term,
        symbols: &[(Term, usize)],
    ) -> Option<Term> {
        let terms = &mut self.solver.terms;
        let TermData::Apply(operator, args) = terms.data(value).clone() else { return None };
        let restate = |arg: Term| {
            let symbol = symbols.iter().find(|it| template[it.1] == Some(arg)).map(|it| it.0);
            symbol.or(Some(arg).filter(|&arg| terms.max_owner(arg) < self.owner))
        };
        let args: Vec<Term> = args.into_iter().map(restate).collect::<Option<_>>()?;
        Some(terms.make_apply(operator, &args, terms.sort(value)))
    }
}
