//! Generates a proof goal for every way in which an instruction may trap or have undefined
//! behaviour, and tests goals against abstract states.

use std::ops::Range;

use imp_analysis::{Interval, Undefinedness};
use imp_ir::{Block, Effects, Function, Inst, Op, Operand, Span, Type, Var};

use super::unassigned::MaybeUnassigned;
use crate::absint::memory::ALLOCATION_COUNT;
use crate::absint::numeric::{AbstractState, Dim, Field, Object};
use crate::absint::obligation::ObligationKind;
use crate::absint::operand::{make_bounds_check, read_operand};

/// The number of preceding instructions that are searched for the source variables of a goal.
const MAX_SLICE_DISTANCE: usize = 40;

/// The number of operands of each such instruction that are followed.
const MAX_SLICE_OPERANDS: usize = 8;

/// An obligation that has no status yet.
pub struct ProofGoal {
    pub block: Block,
    pub inst: Inst,
    pub kind: ObligationKind,
    /// The source variables and globals that the reported invariant should describe.
    pub relevant_dims: Vec<Dim>,
    /// The object that a `load`, `store` or `free` accesses.
    object: Option<Object>,
    /// Whether no allocation is live on entry to the function.
    is_in_program_entry: bool,
}

impl ProofGoal {
    /// Records `object`, the object of the instruction's first operand, if this is a memory goal.
    pub(super) fn set_object(&mut self, object: Option<Object>) {
        use Field::*;
        let fields = match self.kind {
            ObligationKind::Load => &[IsLive, Length, PrefixEnd, SegmentStart, SegmentEnd][..],
            ObligationKind::Store => &[IsLive, Length],
            ObligationKind::Free => &[IsLive],
            _ => return,
        };
        self.object = object;
        self.relevant_dims.extend(fields.iter().filter_map(|&field| Some(object?.field(field))));
    }

    /// Returns whether `state`, the state just before the goal's instruction, implies the goal.
    pub fn is_satisfied(&self, func: &Function, state: &AbstractState) -> bool {
        use ObligationKind::*;
        let data = &func[self.inst];
        let operand = |index: usize| read_operand(func, state, data.args[index]);
        let is_nonzero = |index| state.proves(&operand(index), |value| value.is_nonzero);
        let is_within = |low, high| {
            state.proves(&operand(0), |value| Interval::new(low, high).contains(value.range))
        };
        match self.kind {
            Assigned(var) => {
                let undefinedness = state.value(Dim::Var(var)).undefinedness;
                !undefinedness.intersects(Undefinedness::invalid_for(data.op))
            }
            Load => self.object.is_some_and(|object| {
                state.is_accessible(object, &operand(0))
                    && state.is_initialised(object, &operand(0))
            }),
            Store => self.object.is_some_and(|object| state.is_accessible(object, &operand(0))),
            Free => self.object.is_some_and(|object| state.is_live(object)) && is_within(0, 0),
            Leak => {
                self.is_in_program_entry
                    && state.entails(&state.resolve_alias(ALLOCATION_COUNT).at_most(0))
            }
            Tag | Fail | Unreachable => false,
            AllocSize => is_within(1, Interval::INFINITY),
            // A constant operand may rule out the trap.
            _ if !func.effects(self.inst).contains(Effects::MAY_TRAP) => true,
            Assertion => is_nonzero(0),
            Division => is_nonzero(1),
            Index => make_bounds_check(&operand(0), &operand(1)).iter().all(|c| state.entails(c)),
            ArraySize => is_within(0, Interval::INFINITY),
            // The code points between the two ranges are surrogates.
            CharCode => is_within(0, 0xd7ff) || is_within(0xe000, u32::from(char::MAX).into()),
        }
    }
}

/// The terminators of a function that may exit the program while memory is allocated.
#[derive(Clone, Copy)]
pub(super) struct LeakChecks {
    pub at_halt: bool,
    pub at_return: bool,
    /// Whether the function is `main` and is never called, so its allocation count is absolute.
    pub is_program_entry: bool,
}

/// Returns the proof goals of `func`, in layout order.
pub(super) fn collect_goals(
    func: &Function,
    maybe_unassigned: &MaybeUnassigned,
    leak_checks: LeakChecks,
) -> Vec<ProofGoal> {
    let mut goals = Vec::new();
    let mut preceding = Vec::new();
    for &block in &func.layout {
        for &inst in &func[block].insts {
            let create_goal = |kind, relevant_dims| ProofGoal {
                block,
                inst,
                kind,
                relevant_dims,
                object: None,
                is_in_program_entry: leak_checks.is_program_entry,
            };
            for &var in maybe_unassigned.operands_of(inst) {
                goals.push(create_goal(ObligationKind::Assigned(var), Vec::new()));
            }
            let data = &func[inst];
            if let Some((kind, operands)) = classify_op(data.op, leak_checks) {
                let mut roots: Vec<_> =
                    data.args[operands].iter().filter_map(|arg| arg.var()).collect();
                if matches!(data.op, Op::Load | Op::Store) {
                    roots.extend(find_index_var(func, &preceding, data.args[0]));
                }
                let condition = if data.op == Op::Assert { data.span } else { Span::NONE };
                let mut relevant_dims = find_source_dims(func, &preceding, roots, condition);
                if kind == ObligationKind::Leak && leak_checks.is_program_entry {
                    relevant_dims.push(ALLOCATION_COUNT);
                }
                goals.push(create_goal(kind, relevant_dims));
            }
            preceding.push(inst);
        }
    }
    goals
}

/// Returns the obligation of `op`, if it has one, and the indices of the operands that it
/// constrains.
fn classify_op(op: Op, leak_checks: LeakChecks) -> Option<(ObligationKind, Range<usize>)> {
    use ObligationKind::*;
    Some(match op {
        Op::Assert => (Assertion, 0..1),
        Op::Div | Op::Rem => (Division, 1..2),
        Op::Index | Op::SetIndex => (Index, 0..2),
        Op::NewArray => (ArraySize, 0..1),
        Op::IntToChar => (CharCode, 0..1),
        Op::Fail => (Fail, 0..0),
        Op::Alloc => (AllocSize, 0..1),
        Op::Load => (Load, 0..1),
        Op::Store => (Store, 0..1),
        Op::Free => (Free, 0..1),
        Op::Halt if leak_checks.at_halt => (Leak, 0..0),
        Op::Return if leak_checks.at_return => (Leak, 0..0),
        Op::Untag(_) | Op::Field(_) | Op::With(_) | Op::Apply | Op::TailApply => (Tag, 0..0),
        Op::Unreachable => (Unreachable, 0..0),
        // A callee has its own obligations, and `read` is assumed to return an integer.
        Op::Call(_) | Op::TailCall(_) | Op::Read | Op::Assume | Op::Halt => return None,
        _ => {
            let may_fail = op.effects().intersects(Effects::MAY_TRAP | Effects::MAY_BE_UNDEFINED);
            assert!(!may_fail, "`{}` may fail, but has no obligation", op.name());
            return None;
        }
    })
}

/// Returns the index operand of the `ptradd` among the `preceding` instructions that last assigned
/// `pointer`, unless it increments `pointer` itself.
fn find_index_var(func: &Function, preceding: &[Inst], pointer: Operand) -> Option<Var> {
    let mut nearest = preceding.iter().rev().take(MAX_SLICE_DISTANCE).map(|&inst| &func[inst]);
    let definition = nearest.find(|data| data.dest == pointer.var())?;
    if definition.op != Op::PtrAdd || definition.args[0] == pointer {
        return None;
    }
    definition.args[1].var()
}

/// Returns the source variables and globals from which `roots` are computed, by slicing backward
/// through the temporaries and booleans that the `preceding` instructions define. Branches within
/// the span `condition` implement its `and` and `or` operators, so their operands are included.
fn find_source_dims(
    func: &Function,
    preceding: &[Inst],
    roots: Vec<Var>,
    condition: Span,
) -> Vec<Dim> {
    let mut vars = roots;
    let mut dims = Vec::new();
    for data in preceding.iter().rev().take(MAX_SLICE_DISTANCE).map(|&inst| &func[inst]) {
        let is_in_condition = data.span != Span::NONE && condition.to(data.span) == condition;
        let is_in_slice = data.dest.is_some_and(|dest| {
            vars.contains(&dest) && (func[dest].name.is_temporary() || func[dest].ty == Type::Bool)
        });
        match data.op {
            Op::Branch(_) if is_in_condition => vars.extend(data.uses()),
            Op::GetGlobal(global) if is_in_slice => dims.push(Dim::Global(global)),
            Op::Call(_) | Op::Apply | Op::Index | Op::Load => {}
            _ if is_in_slice => vars.extend(data.uses().take(MAX_SLICE_OPERANDS)),
            _ => {}
        }
    }
    dims.extend(vars.into_iter().filter(|&var| !func[var].name.is_temporary()).map(Dim::Var));
    dims.sort_unstable();
    dims.dedup();
    dims
}
