//! Formats abstract states as constraints over source variables.

use imp_analysis::Interval;
use imp_ir::Type;
use imp_ir::text::Printer;

use super::Domain;
use super::budget::Budget;
use super::numeric::{AbstractState, Congruence, Constraint, Dim, Field, Ghost, LinearExpr};
use super::operand::is_wrapping;
use super::partition::{PartitionedState, join_all};
use super::preanalysis::FunctionInfo;
use crate::presburger::format_sum;

/// The maximum number of disjuncts in a formatted invariant. More are replaced by their join.
const MAX_DISJUNCTS: usize = 4;

/// A bound of at least this magnitude is omitted, since it only reflects the range of `i64`.
const BOUND_DISPLAY_LIMIT: i128 = 1 << 62;

/// The same limit where memory is modelled, in which large bounds also reflect the maximum length of
/// an allocation.
const INDEX_BOUND_DISPLAY_LIMIT: i128 = 1 << 52;

#[derive(Clone, Copy)]
pub(super) struct FactFormatter<'a> {
    pub info: &'a FunctionInfo<'a>,
    pub budget: &'a Budget,
}

impl FactFormatter<'_> {
    /// Returns whether `dim` describes a source variable or global.
    fn is_displayed(&self, dim: Dim) -> bool {
        let ty = self.info.type_of(dim);
        let has_source_name = match dim {
            Dim::Var(var) => !self.info.func[var].name.is_temporary(),
            Dim::Ghost(Ghost::Field(object, field)) if !field.describes_contents() => {
                let var = self.info.objects.variable_of(object);
                var.is_some_and(|var| self.is_displayed(Dim::Var(var)))
            }
            other => matches!(other, Dim::Global(_) | Dim::Ghost(Ghost::AllocationCount)),
        };
        has_source_name && self.info.has_dimension(ty) && ty != Type::Any
    }

    /// Formats the projection of the union of `states` onto `dims`. The result may be a disjunction
    /// if `allow_disjunction` is set; otherwise it describes their join.
    pub fn format_invariant<'s>(
        &self,
        dims: &[Dim],
        states: impl Iterator<Item = &'s AbstractState>,
        allow_disjunction: bool,
    ) -> String {
        let budget = self.budget;
        let max_disjuncts = if allow_disjunction { MAX_DISJUNCTS } else { 1 };
        let mut disjuncts = Vec::<AbstractState>::new();
        for state in states {
            let displayed = dims.iter().filter(|&&dim| self.is_displayed(dim));
            let targets = displayed.map(|&dim| (dim, state.resolve_alias(dim))).collect();
            let Ok(projection) = state.compute_image(targets, budget) else { continue };
            if !disjuncts.iter().any(|other| other.includes(&projection, budget)) {
                disjuncts.retain(|other| !projection.includes(other, budget));
                disjuncts.push(projection);
            }
            if disjuncts.len() > max_disjuncts {
                disjuncts = join_all(disjuncts, budget).into_iter().collect();
            }
        }
        format_disjunction(disjuncts.iter().map(|state| self.format_state(state)).collect())
    }

    /// Formats each fact about source variables in the join of `states`. Returns `None` for bottom.
    pub fn format_join<'s>(
        &self,
        states: impl Iterator<Item = &'s AbstractState>,
    ) -> Option<Vec<String>> {
        Some(self.format_state(&self.join_displayed(states)?))
    }

    /// Formats the interval in each of `states` of every variable for which the first and the last
    /// differ. The result is sorted by the name of the variable.
    pub fn format_changed_intervals(
        &self,
        states: [&PartitionedState; 3],
    ) -> Vec<(String, [String; 3])> {
        let states = states.map(|state| self.join_displayed(state.states()));
        let mut dims: Vec<_> =
            states.iter().flatten().flat_map(|it| it.constrained_dims()).collect();
        dims.retain(|&dim| self.info.type_of(dim) != Type::Bool);
        dims.sort_by_cached_key(|&dim| (self.format_dim(dim), dim));
        dims.dedup();
        let rows = dims.into_iter().map(|dim| {
            let ranges = states.each_ref().map(|state| Some(state.as_ref()?.value(dim).range));
            (self.format_dim(dim), ranges.map(format_interval))
        });
        rows.filter(|(_, [first, _, last])| first != last).collect()
    }

    /// Returns the join of `states`, projected onto the source variables, or `None` for bottom.
    fn join_displayed<'s>(
        &self,
        states: impl Iterator<Item = &'s AbstractState>,
    ) -> Option<AbstractState> {
        let projections = states.cloned().filter_map(|mut state| {
            let mut hidden = state.constrained_dims();
            hidden.retain(|&dim| !self.is_displayed(dim));
            state.forget(&hidden, self.budget).ok()?;
            Some(state)
        });
        join_all(projections, self.budget)
    }

    fn format_state(&self, state: &AbstractState) -> Vec<String> {
        let mut dims = state.constrained_dims();
        dims.sort_by_cached_key(|&dim| self.format_dim(dim));
        let mut relations = state.collect_relations(&dims);
        relations.retain(|relation| relation.expr.terms().len() > 1);
        let values = dims.iter().flat_map(|&dim| self.format_value(state, dim));
        values.chain(relations.iter().map(|relation| self.format_relation(relation))).collect()
    }

    /// Formats the non-relational facts about `dim`.
    fn format_value(&self, state: &AbstractState, dim: Dim) -> Vec<String> {
        let name = self.format_dim(dim);
        let ty = self.info.type_of(dim);
        if ty == Type::Bool {
            let constant = state.value(dim).as_constant();
            return constant.map(|value| format!("{name} = {}", value != 0)).into_iter().collect();
        }
        match dim {
            Dim::Ghost(Ghost::Field(_, Field::IsLive)) => {
                return if state.has_flag(dim) { vec![name] } else { Vec::new() };
            }
            Dim::Ghost(Ghost::Field(object, Field::SegmentStart | Field::SegmentEnd))
                if state.value(object.field(Field::SegmentEnd)).range.high <= 0 =>
            {
                return Vec::new();
            }
            _ => {}
        }
        let value = state.value(dim).restrict_to_domain(self.budget.domain);
        if let Some(constant) = value.as_constant() {
            return vec![format!("{name} = {constant}")];
        }
        let Interval { low, high } = value.range;
        let (mut show_low, mut show_high) = state.find_irredundant_bounds(dim);
        let may_be_index = self.info.tracks_memory() && is_wrapping(ty);
        let limit = if may_be_index { INDEX_BOUND_DISPLAY_LIMIT } else { BOUND_DISPLAY_LIMIT };
        show_low &= low > -limit && (low != 0 || !matches!(ty, Type::Array(_)));
        show_high &= high < limit;
        let is_sign_domain = self.budget.domain == Domain::Signs;
        let mut facts = Vec::new();
        match (show_low, show_high) {
            (true, true) => facts.push(format!("{low} <= {name} <= {high}")),
            (true, false) if low == 1 && is_sign_domain => facts.push(format!("{name} > 0")),
            (true, false) => facts.push(format!("{name} >= {low}")),
            (false, true) if high == -1 && is_sign_domain => facts.push(format!("{name} < 0")),
            (false, true) => facts.push(format!("{name} <= {high}")),
            (false, false) => {}
        }
        let Congruence { modulus, residue } = value.congruence;
        if modulus > 1 {
            facts.push(format!("{name} ≡ {residue} (mod {modulus})"));
        }
        if value.is_nonzero && low < 0 && high > 0 && residue == 0 {
            facts.push(format!("{name} != 0"));
        }
        facts
    }

    /// Formats a constraint, such as `x + y = 3 * i`, `i < n` or `x - y <= 10`.
    fn format_relation(&self, Constraint { expr, is_equality }: &Constraint) -> String {
        let terms_with_sign = |sign: i64| -> Vec<(Dim, i64)> {
            let terms = expr.terms().iter().map(|&(dim, coefficient)| (dim, coefficient * sign));
            terms.filter(|&(_, coefficient)| coefficient > 0).collect()
        };
        let (positive, negative) = (terms_with_sign(1), terms_with_sign(-1));
        let constant = expr.constant().unwrap_or_default();
        let homogeneous = expr.add_constant(-constant);
        let sum = |terms: &[(Dim, i64)], constant| self.format_sum(terms, constant);
        match (is_equality, constant) {
            (true, _) if positive.len() >= negative.len() => {
                format!("{} = {}", sum(&positive, 0), sum(&negative, -constant))
            }
            (true, _) => format!("{} = {}", sum(&negative, 0), sum(&positive, constant)),
            _ if negative.is_empty() => format!("{} >= {}", sum(&positive, 0), -constant),
            (_, 0) => format!("{} <= {}", sum(&negative, 0), sum(&positive, 0)),
            (_, -1) => format!("{} < {}", sum(&negative, 0), sum(&positive, 0)),
            (_, ..0) => format!("{} >= {}", self.format_expr(&homogeneous), -constant),
            _ => format!("{} <= {constant}", self.format_expr(&homogeneous.scale(-1))),
        }
    }

    /// Formats `expr` with its positive terms first.
    pub fn format_expr(&self, expr: &LinearExpr) -> String {
        let mut terms = expr.terms().to_vec();
        terms.sort_by_key(|&(_, coefficient)| coefficient < 0);
        self.format_sum(&terms, expr.constant().unwrap_or_default())
    }

    fn format_sum(&self, terms: &[(Dim, i64)], constant: i128) -> String {
        let terms = terms.iter().map(|&(dim, factor)| (self.format_dim(dim), factor.into()));
        format_sum(terms, constant)
    }

    fn format_dim(&self, dim: Dim) -> String {
        let FunctionInfo { module, func, .. } = self.info;
        let name = match dim {
            Dim::Var(var) | Dim::OldVar(var) => func[var].name,
            Dim::Global(global) | Dim::OldGlobal(global) => module.globals[global].name,
            Dim::Argument(index) => func[func.params[index as usize]].name,
            Dim::Ghost(Ghost::AllocationCount) => return "live allocations".to_owned(),
            Dim::Ghost(Ghost::Field(object, _)) => {
                func[self.info.objects.variable_of(object).expect("the object is displayed")].name
            }
            _ => unreachable!("{dim:?} has no name to format"),
        };
        let mut text = module.symbols.format_name(name);
        if text.contains(char::is_control) {
            text = Printer::new(module).write_name(name).finish();
        }
        let function_name = match (dim, self.info.type_of(dim)) {
            (Dim::Ghost(Ghost::Field(_, Field::Length)), _) | (_, Type::Array(_)) => "len",
            (Dim::Ghost(Ghost::Field(_, Field::PrefixEnd)), _) => "initialised",
            (Dim::Ghost(Ghost::Field(_, Field::SegmentStart)), _) => "initialised_from",
            (Dim::Ghost(Ghost::Field(_, Field::SegmentEnd)), _) => "initialised_to",
            (Dim::Ghost(Ghost::Field(_, Field::IsLive)), _) => "live",
            (_, Type::Ptr(_)) => "offset",
            _ => return text,
        };
        format!("{function_name}({text})")
    }
}

/// Formats `interval` as `[0, +∞]`. `None` is the empty interval.
fn format_interval(interval: Option<Interval>) -> String {
    let Some(Interval { low, high }) = interval else { return "⊥".to_owned() };
    let low = if low > -BOUND_DISPLAY_LIMIT { low.to_string() } else { "-∞".to_owned() };
    let high = if high < BOUND_DISPLAY_LIMIT { high.to_string() } else { "+∞".to_owned() };
    format!("[{low}, {high}]")
}

/// Formats a disjunction of conjunctions, with the facts common to all `disjuncts` factored out.
fn format_disjunction(disjuncts: Vec<Vec<String>>) -> String {
    let mut conjuncts = disjuncts.first().cloned().unwrap_or_default();
    conjuncts.retain(|fact| disjuncts.iter().all(|facts| facts.contains(fact)));
    let residuals = disjuncts.into_iter().map(|mut facts| {
        facts.retain(|fact| !conjuncts.contains(fact));
        if facts.len() > 1 { format!("({})", facts.join(" and ")) } else { facts.concat() }
    });
    let residuals: Vec<_> = residuals.collect();
    if !residuals.is_empty() && !residuals.iter().any(String::is_empty) {
        conjuncts.push(residuals.join(" or "));
    }
    conjuncts.join(", ")
}
