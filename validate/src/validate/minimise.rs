//! Input minimisation: moves the numbers of an input towards zero while a property holds.

use imp_interp::Input;
use imp_ir::{Const, IBig};

/// Maximum number of arguments that [`list_simpler_inputs`] varies.
const MAX_VARIED_ARGS: usize = 32;

/// Maximum number of values that it varies in each stream.
const MAX_VARIED_STREAM_VALUES: usize = 8;

/// A list of values that a run consumes.
#[derive(Clone, Copy)]
enum Stream {
    Reads,
    Nondets,
}

impl Stream {
    const ALL: [Stream; 2] = [Stream::Reads, Stream::Nondets];

    fn values(self, input: &Input) -> &[IBig] {
        match self {
            Stream::Reads => &input.reads,
            Stream::Nondets => &input.nondets,
        }
    }

    fn values_mut(self, input: &mut Input) -> &mut Vec<IBig> {
        match self {
            Stream::Reads => &mut input.reads,
            Stream::Nondets => &mut input.nondets,
        }
    }
}

/// Moves each integer of `input` towards zero in turn, by binary search, while `predicate` holds.
/// `predicate` must hold for `input`, and holds for the result.
pub(super) fn bisect_input(mut input: Input, predicate: impl Fn(&Input) -> bool) -> Input {
    let bisect = |input: &mut Input, value: i64, assign: &dyn Fn(&mut Input, i64)| {
        let boundary = bisect_towards_zero(value, |candidate| {
            assign(input, candidate);
            predicate(input)
        });
        assign(input, boundary);
    };
    for index in 0..input.args.len() {
        let ty = input.args[index].ty();
        if let Some(value) = input.args[index].as_i64() {
            bisect(&mut input, value, &|input, n| input.args[index] = Const::integer(ty, n));
        }
    }
    for stream in Stream::ALL {
        for index in 0..stream.values(&input).len() {
            if let Ok(value) = i64::try_from(&stream.values(&input)[index]) {
                bisect(&mut input, value, &|input, n| stream.values_mut(input)[index] = n.into());
            }
        }
    }
    input
}

/// Returns 0 if `predicate` holds for it, or else a number between 0 and `value` for which
/// `predicate` holds while it does not for the next number towards zero.
fn bisect_towards_zero(value: i64, mut predicate: impl FnMut(i64) -> bool) -> i64 {
    if value == 0 || predicate(0) {
        return 0;
    }
    let (mut rejected, mut accepted) = (0i64, value);
    while rejected.abs_diff(accepted) > 1 {
        let middle = rejected.midpoint(accepted);
        if predicate(middle) {
            accepted = middle;
        } else {
            rejected = middle;
        }
    }
    accepted
}

/// Returns the inputs that are one edit simpler than `input`: a stream is truncated, or a number
/// is nearer to zero.
pub(super) fn list_simpler_inputs(input: &Input) -> Vec<Input> {
    let mut candidates = Vec::new();
    let mut add_candidate = |edit: &dyn Fn(&mut Input)| {
        let mut candidate = input.clone();
        edit(&mut candidate);
        if candidate != *input && !candidates.contains(&candidate) {
            candidates.push(candidate);
        }
    };
    for stream in Stream::ALL {
        let values = stream.values(input);
        for length in [0, values.len() / 2, values.len().saturating_sub(1)] {
            add_candidate(&|candidate| stream.values_mut(candidate).truncate(length));
        }
        for (index, value) in values.iter().enumerate().take(MAX_VARIED_STREAM_VALUES) {
            for simpler in list_simpler_integers(value) {
                add_candidate(&|candidate| stream.values_mut(candidate)[index] = simpler.clone());
            }
        }
    }
    for (index, arg) in input.args.iter().enumerate().take(MAX_VARIED_ARGS) {
        for simpler in list_simpler_constants(arg) {
            add_candidate(&|candidate| candidate.args[index] = simpler.clone());
        }
    }
    candidates
}

fn list_simpler_integers(n: &IBig) -> [IBig; 4] {
    [IBig::ZERO, n.signum(), n / 2, n - n.signum()]
}

fn list_simpler_constants(constant: &Const) -> Vec<Const> {
    match constant {
        Const::Int(n) => list_simpler_integers(n).map(Const::Int).to_vec(),
        Const::I64(n) => [0, n.signum(), n / 2, n - n.signum()].map(Const::I64).to_vec(),
        Const::F64(0) | Const::Char(_) => Vec::new(),
        Const::F64(_) => vec![Const::float(0.0), Const::float(1.0)],
        _ => vec![Const::zero(constant.ty())],
    }
}
