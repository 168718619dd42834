//! Generates seeded random test inputs that are likely to distinguish two programs: small numbers,
//! the program's constants and their neighbours, the boundary values of each type, and mutations of
//! inputs that increased coverage.

use cranelift_entity::SecondaryMap;
use fastrand::Rng;
use imp_interp::{Input, list_main_parameters};
use imp_ir::{Const, Function, IBig, Module, Op, Type, Var};
use rustc_hash::FxHashSet;

#[rustfmt::skip]
const SPECIAL_FLOATS: [f64; 12] = [
    0.0, -0.0, 1.0, -1.0, 0.1, 1e16, 1e300, -1e300, 1e-300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];
const SAMPLE_CHARS: [char; 8] = ['a', 'b', 'z', 'A', '0', '~', 'é', '\u{10ffff}'];

/// The number of inputs that are generated before the corpus is first mutated.
const INPUTS_BEFORE_MUTATION: usize = 8;

/// The percentage of edge cases among the values of successive inputs. One edge case often aborts
/// an execution early, so some inputs have none.
const EDGE_CASE_PERCENTAGES: [u8; 4] = [0, 30, 70, 100];

/// The probability, in percent, that a mutated value is an edge case.
const MUTATION_EDGE_CASE_PERCENT: u8 = 80;

/// Returns the next result of `nondet()` from `rng`. Zero is frequent, so that loops terminate.
pub fn generate_nondet_value(rng: &mut Rng) -> IBig {
    match rng.u8(..10) {
        0..3 => 0,
        3..5 => 1,
        5..9 => rng.i64(-10..=10),
        _ => rng.i64(-1000..=1000),
    }
    .into()
}

/// A deterministic generator of inputs for one module.
pub struct InputGenerator {
    rng: Rng,
    param_types: Vec<Type>,
    has_read: bool,
    has_nondet: bool,
    integer_constants: Vec<IBig>,
    /// The integer constants in comparisons, near which off-by-one errors are observable.
    thresholds: Vec<IBig>,
    /// The float and character constants.
    other_constants: Vec<Const>,
    /// The inputs to mutate.
    corpus: Vec<Input>,
    generated_count: usize,
}

/// The part of an input that is set to a boundary value.
#[derive(Clone, Copy)]
enum InputSlot {
    Argument(usize),
    FirstRead,
}

impl InputGenerator {
    /// Returns a generator for `module`, or `None` if it has no `main`.
    pub fn new(module: &Module, seed: u64) -> Option<InputGenerator> {
        let mut generator = InputGenerator {
            rng: Rng::with_seed(seed),
            param_types: list_main_parameters(module)?.into_iter().map(|(_, ty)| ty).collect(),
            has_read: false,
            has_nondet: false,
            integer_constants: Vec::new(),
            thresholds: Vec::new(),
            other_constants: Vec::new(),
            corpus: Vec::new(),
            generated_count: 0,
        };
        let mut seen = FxHashSet::default();
        for func in module.funcs.values() {
            generator.scan_function(func, &mut seen);
        }
        Some(generator)
    }

    /// Records the input instructions and constants of `func`. `seen` contains the constants that
    /// are already recorded, each with whether it was compared.
    fn scan_function<'a>(&mut self, func: &'a Function, seen: &mut FxHashSet<(&'a Const, bool)>) {
        // The constant last copied to each variable in layout order. Bril has no constant operands.
        let mut copied = SecondaryMap::<Var, Option<&Const>>::new();
        for inst in func.insts() {
            let data = &func[inst];
            self.has_read |= data.op == Op::Read;
            self.has_nondet |= data.op == Op::Nondet;
            let is_comparison = data.op.negated().is_some();
            for &arg in &data.args {
                if let Some(constant) = func.constant_value(arg).or_else(|| copied[arg.var()?])
                    && seen.insert((constant, is_comparison))
                {
                    self.add_constant(constant, is_comparison);
                }
            }
            if let (Some(dest), Op::Copy) = (data.dest, data.op) {
                copied[dest] = func.constant_value(data.args[0]);
            }
        }
    }

    fn add_constant(&mut self, constant: &Const, is_threshold: bool) {
        let value = match constant {
            Const::Int(value) => value.clone(),
            Const::I64(value) => (*value).into(),
            Const::F64(_) | Const::Char(_) => return self.other_constants.push(constant.clone()),
            _ => return,
        };
        if is_threshold {
            self.thresholds.push(value.clone());
        }
        self.integer_constants.push(value);
    }

    /// Returns up to `max_count` boundary-value inputs. In each, one integer is within 1 of a
    /// constant that the program compares with.
    pub fn generate_boundary_inputs(&mut self, max_count: usize) -> Vec<Input> {
        let indices = (0..self.param_types.len()).filter(|&i| self.param_types[i].is_integer());
        let mut slots: Vec<_> = indices.map(InputSlot::Argument).collect();
        if self.has_read {
            slots.push(InputSlot::FirstRead);
        }
        let values = ([0i64, 1, -1].into_iter())
            .flat_map(|offset| self.thresholds.iter().map(move |threshold| threshold + offset));
        let cases = values.flat_map(|value| slots.iter().map(move |&slot| (slot, value.clone())));
        let cases: Vec<_> = cases.take(max_count).collect();

        let mut inputs = Vec::new();
        for (slot, value) in cases {
            let mut input = self.generate_random_input(0);
            match slot {
                InputSlot::Argument(index) => {
                    input.args[index] = saturate_to_type(self.param_types[index], value);
                }
                InputSlot::FirstRead => input.reads[0] = value,
            }
            inputs.push(input);
        }
        inputs
    }

    /// Adds `input` to the corpus, so that some later inputs are mutations of it.
    pub fn add_to_corpus(&mut self, input: Input) {
        self.corpus.push(input);
    }

    /// Returns the next input. The first is all zeros, the default input of `imp-opt run`.
    pub fn generate_input(&mut self) -> Input {
        self.generated_count += 1;
        if self.generated_count == 1 {
            let args = self.param_types.iter().map(|&ty| Const::zero(ty)).collect();
            return Input { args, ..Input::default() };
        }
        if self.generated_count > INPUTS_BEFORE_MUTATION
            && !self.corpus.is_empty()
            && self.rng.bool()
        {
            let original = self.corpus[self.rng.usize(..self.corpus.len())].clone();
            return self.mutate_input(original);
        }
        let index = self.generated_count % EDGE_CASE_PERCENTAGES.len();
        self.generate_random_input(EDGE_CASE_PERCENTAGES[index])
    }

    fn generate_random_input(&mut self, edge_case_percent: u8) -> Input {
        let param_types = self.param_types.clone().into_iter();
        let args = param_types.map(|ty| self.generate_value(ty, edge_case_percent)).collect();
        let read_count = if self.has_read { [4, 12, 40, 40][self.rng.usize(..4)] } else { 0 };
        let reads = (0..read_count).map(|_| self.generate_integer(edge_case_percent / 3)).collect();
        let nondet_count = if self.has_nondet { 40 } else { 0 };
        let nondets = (0..nondet_count).map(|_| generate_nondet_value(&mut self.rng)).collect();
        Input { args, reads, nondets }
    }

    /// Returns `input` with one value replaced.
    fn mutate_input(&mut self, mut input: Input) -> Input {
        let arg_count = input.args.len();
        let stream_length = input.reads.len() + input.nondets.len();
        if stream_length > 0 && (arg_count == 0 || self.rng.bool()) {
            let stream = if self.rng.usize(..stream_length) < input.reads.len() {
                &mut input.reads
            } else {
                &mut input.nondets
            };
            // The first few values are the most likely to be consumed.
            let index = self.rng.usize(..stream.len()).min(self.rng.usize(..8));
            stream[index] = self.generate_integer(MUTATION_EDGE_CASE_PERCENT);
        } else if arg_count > 0 {
            let index = self.rng.usize(..arg_count);
            let other_index = self.rng.usize(..arg_count);
            let ty = self.param_types[index];
            input.args[index] = match (self.rng.u8(..4), input.args[other_index].as_i64()) {
                (0, Some(other)) if ty.is_integer() => {
                    Const::integer(ty, other.saturating_add(self.rng.i64(-1..=1)))
                }
                _ => self.generate_value(ty, MUTATION_EDGE_CASE_PERCENT),
            };
        }
        input
    }

    /// Returns a value of type `ty`. A number is small unless it is an edge case, which has a
    /// probability of `edge_case_percent` percent.
    fn generate_value(&mut self, ty: Type, edge_case_percent: u8) -> Const {
        let is_edge_case = self.rng.u8(..100) < edge_case_percent;
        let program_constant = (self.rng.choice(&self.other_constants))
            .filter(|constant| constant.ty() == ty && self.rng.u8(..3) == 0)
            .cloned();
        match ty {
            Type::Int | Type::I64 => saturate_to_type(ty, self.generate_integer(edge_case_percent)),
            Type::Bool => Const::Bool(self.rng.bool()),
            Type::F64 if !is_edge_case => Const::float(f64::from(self.rng.i32(-30..100)) / 10.0),
            Type::F64 => {
                let special = SPECIAL_FLOATS[self.rng.usize(..SPECIAL_FLOATS.len())];
                program_constant.unwrap_or(Const::float(special))
            }
            Type::Char => {
                let sample = SAMPLE_CHARS[self.rng.usize(..SAMPLE_CHARS.len())];
                program_constant.unwrap_or(Const::Char(sample))
            }
            _ => Const::zero(ty),
        }
    }

    fn generate_integer(&mut self, edge_case_percent: u8) -> IBig {
        if self.rng.u8(..100) >= edge_case_percent {
            return self.rng.i64(0..=12).into();
        }
        let offset = [0, 0, 1, -1][self.rng.usize(..4)];
        match (self.rng.u8(..10), self.rng.choice(&self.integer_constants)) {
            (0..4, Some(constant)) => constant + offset,
            (0..6, _) => self.rng.i64(-9..=1).into(),
            (6, _) => self.rng.i64(-200..=1000).into(),
            _ => {
                let power_of_two = IBig::ONE << [31, 32, 62, 63, 63, 64][self.rng.usize(..6)];
                if self.rng.bool() { power_of_two + offset } else { -power_of_two + offset }
            }
        }
    }
}

/// Returns the value of the integer type `ty` that is nearest to `value`.
fn saturate_to_type(ty: Type, value: IBig) -> Const {
    let limit = if value < IBig::ZERO { i64::MIN } else { i64::MAX };
    if ty == Type::Int { Const::Int(value) } else { Const::I64(value.try_into().unwrap_or(limit)) }
}
