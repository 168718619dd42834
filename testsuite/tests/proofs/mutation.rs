//! Small random edits of the IR, each of which imitates a class of compiler bugs.

use fastrand::Rng;
use imp_opt::ir::{
    self, Block, Const, Effects, Function, Inst, InstData, Module, Op, Operand, Type,
};

/// A mutation is tried on at most this many random instructions.
const MAX_ATTEMPTS: usize = 60;

pub struct Mutation {
    pub name: &'static str,
    /// Edits the instruction, or returns `None` without any change if it does not apply.
    edit: fn(&mut Site, &mut Rng) -> Option<()>,
}

pub static MUTATIONS: &[Mutation] = &[
    Mutation { name: "replace operator", edit: replace_operator },
    Mutation { name: "replace constant", edit: replace_constant },
    Mutation { name: "replace variable", edit: replace_variable },
    Mutation { name: "replace reference", edit: replace_reference },
    Mutation { name: "ignore wrapping", edit: compare_difference_with_zero },
    Mutation { name: "ignore NaN", edit: invert_float_comparison },
    Mutation { name: "replace with undef", edit: replace_with_undef },
    Mutation { name: "delete instruction", edit: delete_instruction },
    Mutation { name: "duplicate instruction", edit: duplicate_instruction },
    Mutation { name: "reorder side effects", edit: reorder_side_effects },
    Mutation { name: "retarget edge", edit: retarget_edge },
];

impl Mutation {
    /// Returns a well-formed copy of `module` with this mutation at one random instruction.
    pub fn create_mutant(&self, module: &Module, rng: &mut Rng) -> Option<Module> {
        let mut positions = Vec::new();
        for (id, func) in &module.funcs {
            for &block in &func.layout {
                positions.extend((0..func[block].insts.len()).map(|index| (id, block, index)));
            }
        }
        rng.shuffle(&mut positions);
        let mut mutant = module.clone();
        for (id, block, index) in positions.into_iter().take(MAX_ATTEMPTS) {
            let func = &mut mutant.funcs[id];
            let inst = func[block].insts[index];
            if (self.edit)(&mut Site { func, block, index, inst }, rng).is_some() {
                mutant.funcs[id].update_fallthroughs();
                if ir::verify(&mutant).is_ok() {
                    return Some(mutant);
                }
                mutant.funcs[id] = module.funcs[id].clone();
            }
        }
        None
    }
}

/// The instruction to mutate, which is at `index` in `block`.
struct Site<'a> {
    func: &'a mut Function,
    block: Block,
    index: usize,
    inst: Inst,
}

impl Site<'_> {
    fn data(&mut self) -> &mut InstData {
        &mut self.func[self.inst]
    }

    /// Inserts `op(args)` before the instruction, and returns its result, which has type `ty`.
    fn insert_operation(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        let (dest, span) = (self.func.add_temporary(ty), self.data().span);
        let inst = self.func.create_inst(InstData::new(op, Some(dest), args, span));
        self.func[self.block].insts.insert(self.index, inst);
        Operand::Var(dest)
    }

    /// Replaces a random operand, if its type satisfies `is_eligible`, with another variable.
    fn replace_operand(&mut self, rng: &mut Rng, is_eligible: fn(Type) -> bool) -> Option<()> {
        let index = rng.choice(0..self.data().args.len())?;
        let operand = self.data().args[index];
        let ty = Some(self.func.type_of(operand)).filter(|&ty| is_eligible(ty))?;
        let func = &*self.func;
        let defined = func.insts().filter_map(|inst| func[inst].dest).chain(func.params.clone());
        let candidates: Vec<_> =
            defined.filter(|&var| func[var].ty == ty && operand.var() != Some(var)).collect();
        self.data().args[index] = Operand::Var(rng.choice(candidates)?);
        Some(())
    }
}

fn replace_operator(site: &mut Site, rng: &mut Rng) -> Option<()> {
    use Op::*;
    let groups: [&[Op]; 7] = [
        &[Add, Sub, Mul, Div, Rem],
        &[Eq, Ne, Lt, Le, Gt, Ge],
        &[And, Or],
        &[FAdd, FSub, FMul, FDiv],
        &[FEq, FLt, FLe, FGt, FGe],
        &[Assert, Assume],
        &[Read, Nondet],
    ];
    let op = site.data().op;
    let group = groups.into_iter().find(|group| group.contains(&op))?;
    let alternatives: Vec<Op> = group.iter().copied().filter(|&other| other != op).collect();
    site.data().op = rng.choice(alternatives)?;
    Some(())
}

fn replace_constant(site: &mut Site, rng: &mut Rng) -> Option<()> {
    let index = rng.choice(0..site.data().args.len())?;
    let operand = site.data().args[index];
    let replacement = match *site.func.constant_value(operand)? {
        Const::Int(ref value) => Const::Int(value + rng.choice([-1, 1, 1i128 << 64])?),
        Const::I64(value) => Const::I64(value.wrapping_add(rng.choice([-1, 1, i64::MIN])?)),
        Const::F64(bits) => Const::float(rng.choice([-f64::from_bits(bits), f64::NAN])?),
        Const::Bool(value) => Const::Bool(!value),
        _ => return None,
    };
    site.data().args[index] = site.func.constant(replacement);
    Some(())
}

/// The new variable may be uninitialised.
fn replace_variable(site: &mut Site, rng: &mut Rng) -> Option<()> {
    site.replace_operand(rng, |_| true)
}

/// The new pointer or array may alias the old one.
fn replace_reference(site: &mut Site, rng: &mut Rng) -> Option<()> {
    site.replace_operand(rng, |ty| ty.element().is_some())
}

/// `a < b` becomes `a - b < 0`, which differs only if the subtraction wraps.
fn compare_difference_with_zero(site: &mut Site, _: &mut Rng) -> Option<()> {
    let InstData { op, args, .. } = site.data().clone();
    if !matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge) || site.func.type_of(args[0]) != Type::I64 {
        return None;
    }
    let operands =
        [site.insert_operation(Op::Sub, &args, Type::I64), site.func.constant(Const::I64(0))];
    site.data().replace(op, &operands);
    Some(())
}

/// `a <. b` becomes `not(a >=. b)`, which differs only on NaN.
fn invert_float_comparison(site: &mut Site, _: &mut Rng) -> Option<()> {
    let InstData { op, args, .. } = site.data().clone();
    let inverse = match op {
        Op::FLt => Op::FGe,
        Op::FLe => Op::FGt,
        Op::FGt => Op::FLe,
        Op::FGe => Op::FLt,
        _ => return None,
    };
    let opposite = site.insert_operation(inverse, &args, Type::Bool);
    site.data().replace(Op::Not, &[opposite]);
    Some(())
}

fn replace_with_undef(site: &mut Site, _: &mut Rng) -> Option<()> {
    site.data().dest?;
    site.data().replace(Op::Undef, &[]);
    Some(())
}

fn delete_instruction(site: &mut Site, _: &mut Rng) -> Option<()> {
    site.func.body(site.block).get(site.index)?;
    site.func[site.block].insts.remove(site.index);
    Some(())
}

fn duplicate_instruction(site: &mut Site, _: &mut Rng) -> Option<()> {
    let data = site.data().clone();
    if data.op.is_terminator() || data.op.effects().is_pure() {
        return None;
    }
    let copy = site.func.create_inst(data);
    site.func[site.block].insts.insert(site.index, copy);
    Some(())
}

/// Moves an instruction with side effects to just after the next one in its block.
fn reorder_side_effects(site: &mut Site, _: &mut Rng) -> Option<()> {
    let has_effects = |&inst: &Inst| site.func.effects(inst) != Effects::empty();
    let (first, rest) = site.func.body(site.block)[site.index..].split_first()?;
    let distance = 1 + rest.iter().position(has_effects).filter(|_| has_effects(first))?;
    site.func[site.block].insts[site.index..=site.index + distance].rotate_left(1);
    Some(())
}

/// The new edge may add or remove a cycle.
fn retarget_edge(site: &mut Site, rng: &mut Rng) -> Option<()> {
    let block = *rng.choice(&site.func.layout)?;
    *rng.choice(site.data().op.targets_mut())? = block;
    Some(())
}
