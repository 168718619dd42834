//! The symbolic state of one program.

use std::rc::Rc;

use imp_ir::arith::Failure;
use imp_ir::{Block, Form, FuncId, InstData, Module, Type, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::World;
use super::term::{Sort, Term, Terms};

/// The content of a variable, or of an element of a private object.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    /// Irrelevant unless `is_defined`.
    pub term: Term,
    /// False for an uninitialised variable, which no instruction may read.
    pub is_assigned: Term,
    /// False also for `undef`, which may only be copied.
    pub is_defined: Term,
    /// The index of the private object that the value refers to. `term` is then an `i64` offset.
    pub object: Option<u32>,
}

impl Value {
    pub fn from_term(term: Term) -> Value {
        Value { term, is_assigned: Term::TRUE, is_defined: Term::TRUE, object: None }
    }

    /// Returns the value of an uninitialised variable of type `ty`.
    pub fn make_unassigned(terms: &mut Terms, ty: Type) -> Value {
        let term = terms.make_uninterpreted("undefined", &[], Sort::Value(ty));
        Value { term, is_assigned: Term::FALSE, is_defined: Term::FALSE, object: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ProgramPoint {
    pub func: FuncId,
    pub block: Block,
    pub inst_index: usize,
}

impl ProgramPoint {
    /// The instruction that executes next.
    pub fn inst(self, module: &Module) -> &InstData {
        let func = &module.funcs[self.func];
        &func[func[self.block].insts[self.inst_index]]
    }
}

/// An activation record. A caller's frame points at its call instruction.
#[derive(Clone)]
pub(crate) struct Frame {
    pub point: ProgramPoint,
    /// Nothing is known of a variable without an entry, so reading it stops the proof.
    pub vars: FxHashMap<Var, Value>,
    /// For an integer result `r`, the frame returns `scale * r + offset`. These two terms stand for
    /// the callers that [`CallMode::EnterAsTail`](super::CallMode) removed from the stack.
    pub continuation: Option<[Term; 2]>,
}

impl Frame {
    /// Creates the frame of a call of function `id` with `args`.
    pub fn new(terms: &mut Terms, module: &Module, id: FuncId, args: &[Value]) -> Frame {
        let func = &module.funcs[id];
        let mut vars = FxHashMap::default();
        // In SSA form every read follows an assignment.
        if func.form != Form::Ssa {
            vars.extend(func.vars().map(|var| (var, Value::make_unassigned(terms, func[var].ty))));
        }
        vars.extend(func.params.iter().copied().zip(args.iter().copied()));
        let sort = func.return_type.map(Sort::Value).filter(|sort| sort.is_integer());
        let continuation = sort.map(|sort| [1, 0].map(|value| terms.make_integer(value, sort)));
        let point = ProgramPoint { func: id, block: func.entry(), inst_index: 0 };
        Frame { point, vars, continuation }
    }
}

/// An array or allocation of constant length, which no term refers to and which is not yet part of
/// the heap. Its elements are like variables, so programs that use it differently can be equivalent.
#[derive(Clone)]
pub(crate) struct PrivateObject {
    /// The allocating instruction. It has no effect on the semantics.
    pub site: ProgramPoint,
    /// The type of a reference to it.
    pub ty: Type,
    /// `None` after `free`.
    pub elements: Option<Vec<Value>>,
}

impl PrivateObject {
    /// Whether a program that exits with this object leaks it.
    pub fn needs_free(&self) -> bool {
        matches!(self.ty, Type::Ptr(_)) && self.elements.is_some()
    }
}

/// How the outermost function ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Return(Option<Term>),
    Halt,
    Trap(Failure),
    AssumeFailed,
    Undefined,
    /// This uninterpreted call does not return: the run ends, or continues for ever, inside it.
    InCall(Term),
    /// The run continues for ever, with no further output.
    Diverge,
}

/// The symbolic state of one program.
#[derive(Clone)]
pub(crate) struct Machine {
    /// The call stack, outermost first.
    pub frames: SmallVec<[Frame; 1]>,
    pub world: World,
    /// No value refers to an entry that is `None`.
    pub objects: Vec<Option<Rc<PrivateObject>>>,
    pub exit: Option<Exit>,
    /// The number of instructions completed since the machine was created. One that takes much
    /// time or memory counts as several.
    pub step_count: usize,
}

impl Machine {
    pub fn new(frame: Frame, world: World) -> Machine {
        let frames = SmallVec::from_buf([frame]);
        Machine { frames, world, objects: Vec::new(), exit: None, step_count: 0 }
    }

    pub fn point(&self) -> ProgramPoint {
        self.frames[self.frames.len() - 1].point
    }

    pub fn object(&self, index: u32) -> Option<&PrivateObject> {
        self.objects.get(index as usize)?.as_deref()
    }

    /// The values of all variables, and of the elements of private objects.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let elements = self.objects.iter().flatten().flat_map(|it| it.elements.iter().flatten());
        self.frames.iter().flat_map(|frame| frame.vars.values()).chain(elements)
    }

    /// Whether a private object would be leaked if the program exited now.
    pub fn has_private_leak(&self) -> bool {
        self.objects.iter().flatten().any(|object| object.needs_free())
    }
}
