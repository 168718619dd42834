//! Generates the inputs on which a region may not terminate: small values, the constants of the
//! program, and values of `nondet` that satisfy the guards after it.

use fastrand::Rng;
use imp_interp::{INFINITE_REPEAT_COUNT, Sequence};
use imp_ir::{IBig, Op};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::paths::Path;
use super::region::Region;
use super::trial::Trial;
use crate::concolic::{TestInput, decode_const, encode_const};
use crate::presburger::{Constraint, SymbolicExpr};

/// The number of values of an infinite sequence that are assumed to precede its cycle, and the
/// maximum length of that cycle.
const MAX_PREFIX_LENGTH: usize = 64;
const MAX_PERIOD: usize = 12;

/// The maximum number of pairs of paths whose guards suggest values of `nondet`.
const MAX_PATH_PAIRS: usize = 200;

pub(super) struct TrialGenerator {
    rng: Rng,
    default_input: TestInput,
    constants: Vec<i128>,
    /// The values at which a result of `nondet` changes the outcome of a guard.
    boundaries: Vec<SymbolicExpr>,
    /// The number of `nondet` instructions outside the region and inside it.
    outer_nondet_count: usize,
    inner_nondet_count: usize,
    read_count: usize,
}

impl TrialGenerator {
    pub fn new(region: &Region, paths: &[Path]) -> Option<TrialGenerator> {
        let module = region.program.module;
        let mut generator = TrialGenerator {
            rng: Rng::with_seed(0),
            default_input: TestInput::default_for(module)?,
            constants: vec![0],
            boundaries: collect_boundaries(paths),
            outer_nondet_count: 0,
            inner_nondet_count: 0,
            read_count: 0,
        };
        for (id, func) in &module.funcs {
            for &block in &func.layout {
                let is_inner = region.blocks.contains(&(id, block));
                for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                    let constants =
                        data.args.iter().filter_map(|&arg| encode_const(func.constant_value(arg)?));
                    generator.constants.extend(constants.filter(|it| it.unsigned_abs() < 1 << 62));
                    match data.op {
                        Op::Nondet if is_inner => generator.inner_nondet_count += 1,
                        Op::Nondet => generator.outer_nondet_count += 1,
                        Op::Read => generator.read_count += 1,
                        _ => {}
                    }
                }
            }
        }
        generator.constants.sort_unstable();
        generator.constants.dedup();
        Some(generator)
    }

    /// Returns trials for the default input and `inputs`, alternating with `count` random ones. Only the last third may be
    /// state-dependent, since those cannot be replayed indefinitely.
    pub fn generate_trials(
        mut self,
        inputs: &[TestInput],
        count: usize,
    ) -> impl Iterator<Item = Trial> {
        let mut seen = IndexSet::<_, FxBuildHasher>::default();
        let trials = (0..count).flat_map(move |index| {
            let first = (index == 0).then_some(&self.default_input);
            let given: Vec<_> =
                first.into_iter().chain(inputs.get(index)).filter_map(convert_input).collect();
            given.into_iter().chain([self.generate_trial(index, 3 * index >= 2 * count)])
        });
        trials.filter(move |trial| seen.insert(trial.clone()))
    }

    fn generate_trial(&mut self, index: usize, is_state_dependent: bool) -> Trial {
        // The first trials have the smallest values, which make the simplest counterexamples.
        let magnitude = [1, 2, 4, 12, 40][self.rng.usize(..=(index / 4).min(4))];
        let mut args = self.default_input.args.clone();
        for arg in &mut args {
            *arg = decode_const(arg.ty(), self.generate_integer(magnitude)).unwrap_or(arg.clone());
        }
        let extra_count = if self.rng.u8(..4) == 0 { self.rng.usize(..4) } else { 0 };
        let outer_count = match self.rng.u8(..4) {
            0 => self.rng.usize(..=self.outer_nondet_count),
            _ => self.outer_nondet_count,
        };
        let nondet_count = outer_count + extra_count * self.inner_nondet_count.min(1);
        let [reads, nondets] = [self.read_count, nondet_count].map(|count| {
            (0..count.min(MAX_PREFIX_LENGTH))
                .map(|_| IBig::from(self.generate_integer(magnitude)))
                .collect()
        });
        let period = match self.rng.u8(..3) {
            _ if self.inner_nondet_count == 0 => 1,
            0 => self.rng.usize(1..=2 * self.inner_nondet_count),
            _ => self.rng.usize(1..=self.inner_nondet_count),
        };
        let cycle = (0..period.min(MAX_PERIOD))
            .map(|_| self.generate_choice(magnitude, is_state_dependent));
        Trial { cycle: cycle.collect(), prefix: TestInput { args, reads, nondets } }
    }

    fn generate_integer(&mut self, magnitude: i128) -> i128 {
        match self.rng.u8(..6) {
            0 => {
                let constant = self.constants[self.rng.usize(..self.constants.len())];
                (constant + self.rng.i128(-1..=1)) * if self.rng.u8(..5) == 0 { -1 } else { 1 }
            }
            1 | 2 => self.rng.i128(0..=magnitude),
            _ => self.rng.i128(-magnitude..=magnitude),
        }
    }

    fn generate_choice(&mut self, magnitude: i128, is_state_dependent: bool) -> SymbolicExpr {
        match self.rng.choice(&self.boundaries) {
            _ if self.inner_nondet_count == 0 => 0.into(),
            Some(value) if (is_state_dependent || value.is_constant()) && self.rng.u8(..3) > 0 => {
                value.clone()
            }
            _ => self.generate_integer(magnitude).into(),
        }
    }
}

/// Returns `input` as a trial, if its `nondet` values have a short period.
fn convert_input(input: &TestInput) -> Option<Trial> {
    if input.nondets.length() < INFINITE_REPEAT_COUNT {
        return Some(Trial { prefix: input.clone(), cycle: vec![0.into()] });
    }
    let values: Vec<_> = input.nondets.clone().into_iter().take(2 * MAX_PREFIX_LENGTH).collect();
    let is_periodic = |start: usize, period: usize| {
        values[start..].windows(period + 1).all(|it| it[0] == it[period])
    };
    let period = (1..=MAX_PERIOD).find(|&period| is_periodic(MAX_PREFIX_LENGTH, period))?;
    let start = (0..=MAX_PREFIX_LENGTH).find(|&start| is_periodic(start, period))?;
    let cycle = values[start..start + period]
        .iter()
        .map(|it| i64::try_from(it).ok().map(|it| i128::from(it).into()));
    let nondets = Sequence::from_iter(values[..start].iter().cloned());
    Some(Trial {
        prefix: TestInput { nondets, ..input.clone() },
        cycle: cycle.collect::<Option<_>>()?,
    })
}

/// Solves each constraint on two consecutive `paths` that relates one result of `nondet` to the
/// state, and returns the solutions and their neighbours.
fn collect_boundaries(paths: &[Path]) -> Vec<SymbolicExpr> {
    let mut boundaries = IndexSet::<_, FxBuildHasher>::default();
    let with_choices = paths.iter().filter(|path| !path.choices.is_empty());
    let pairs = with_choices.flat_map(|first| {
        let successors =
            paths.iter().filter(|next| Some(next.source) == first.target && next.target.is_some());
        successors.map(move |next| (first, next))
    });
    for (first, next) in pairs.take(MAX_PATH_PAIRS) {
        let Some(both) = first.transition.compose(&next.transition) else { continue };
        for (constraint, &choice) in
            both.guard.iter().flat_map(|it| first.choices.iter().map(move |choice| (it, choice)))
        {
            let mut rest = constraint.expr().clone();
            let sign = rest.coefficient(choice).signum();
            let offset = if let Constraint::NonPositive(_) = constraint { -sign } else { 1 };
            rest.set_coefficient(choice, 0);
            if sign != 0 && both.is_state_expr(&rest) {
                boundaries.extend(
                    [0, offset].into_iter().filter_map(|it| rest.checked_affine(-sign, it)),
                );
            }
        }
    }
    boundaries.into_iter().collect()
}
