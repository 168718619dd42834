//! Scalar replacement of aggregates (SROA): replaces a small allocation or array with one variable
//! per element. Requires SSA form.
//!
//! ```text
//! p = alloc(2); q = ptradd(p, 1)
//! store(q, x); y = load(q)          =>    p.1 = x; y = p.1
//! free(p)
//! ```
//!
//! The object must have a constant length and must not escape, and every access must have a
//! constant, in-bounds offset. Then no access can trap, and nothing else can alias the elements.
//! A function whose elements would exceed the limit on phis is left unchanged.

use cranelift_entity::EntitySet;
use imp_analysis::memory::{AccessKind, MemoryAccess, MemoryAccesses, Object, as_allocation};
use imp_ir::{Const, Function, Inst, InstData, Op, Operand, Var};
use rustc_hash::FxHashMap;

use crate::{Change, Context, ssa};

/// Maximum length of an object that is replaced with variables.
const MAX_ELEMENTS: usize = 256;

/// An object that is a candidate for scalar replacement.
#[derive(Clone, Copy)]
struct Aggregate {
    allocation: Inst,
    length: usize,
}

type Aggregates = FxHashMap<Object, Aggregate>;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let Some(memory) = cx.memory(func) else { return Change::None };
    let mut aggregates = find_small_aggregates(func, memory);
    if !aggregates.is_empty() {
        reject_unsafe_aggregates(func, cx, memory, &mut aggregates);
    }
    if aggregates.is_empty() {
        return Change::None;
    }
    let original = func.clone();
    let mut allocation_spans = Vec::new();
    let mut elements = ElementVars::default();
    for &MemoryAccess { inst, ref kind, .. } in iter_accesses(memory) {
        let Some(aggregate) = kind.object().and_then(|object| aggregates.get(&object)) else {
            continue;
        };
        match kind {
            AccessKind::Read(location) => {
                let var =
                    elements.get_or_create(func, aggregate.allocation, location.constant_offset());
                func[inst].replace(Op::Copy, &[var.into()]);
            }
            AccessKind::Write(location, value) => {
                func[inst].dest = Some(elements.get_or_create(
                    func,
                    aggregate.allocation,
                    location.constant_offset(),
                ));
                func[inst].replace(Op::Copy, &[*value]);
            }
            AccessKind::Free(_) => func.replace_with_nop(inst),
            _ => allocation_spans.push(func[inst].span),
        }
    }
    replace_allocations(func, &aggregates, elements);
    if ssa::try_repair_ssa(func).is_err() {
        *func = original;
        cx.report_phi_limit(func.span);
        return Change::None;
    }
    for span in allocation_spans {
        cx.emit_remark(span, || "replaced this aggregate with scalar variables".into());
    }
    Change::Cfg
}

fn iter_accesses(memory: &MemoryAccesses) -> impl Iterator<Item = &MemoryAccess> {
    memory.regions().flat_map(|region| region.accesses)
}

/// Returns the objects allocated in `func` with a constant length of at most [`MAX_ELEMENTS`].
fn find_small_aggregates(func: &Function, memory: &MemoryAccesses) -> Aggregates {
    let mut aggregates = Aggregates::default();
    for access in iter_accesses(memory) {
        if let AccessKind::Allocate(object) = access.kind
            && let Some(length) =
                as_allocation(func, access.inst).and_then(|allocation| allocation.length)
            && length <= MAX_ELEMENTS
        {
            aggregates.insert(object, Aggregate { allocation: access.inst, length });
        }
    }
    aggregates
}

/// Removes from `aggregates` each object that escapes, or has an access whose offset is not a
/// constant within its bounds.
fn reject_unsafe_aggregates(
    func: &Function,
    cx: &Context,
    memory: &MemoryAccesses,
    aggregates: &mut Aggregates,
) {
    let reject = |aggregates: &mut Aggregates, object, reason: &str| {
        if let Some(aggregate) = aggregates.remove(&object) {
            cx.emit_remark(func[aggregate.allocation].span, || {
                format!("not replaced with scalars: {reason}")
            });
        }
    };
    // The instructions that use their first operand only as an address, so that it does not escape.
    let mut address_users = EntitySet::<Inst>::new();
    for access in iter_accesses(memory) {
        if let AccessKind::Read(location) | AccessKind::Write(location, _) = &access.kind
            && let Some(aggregate) = aggregates.get(&location.object)
            && location.constant_index(aggregate.length).is_none()
        {
            reject(aggregates, location.object, "an index is not a constant within its bounds");
        }
        if matches!(access.kind.object(), Some(Object::Heap(_)))
            && !matches!(access.kind, AccessKind::Allocate(_))
        {
            address_users.insert(access.inst);
        }
    }
    let aliases = memory.alias_analysis(func, cx.chains(func));
    for inst in func.insts() {
        let InstData { op, dest, ref args, .. } = func[inst];
        for (index, &arg) in args.iter().enumerate() {
            if func.type_of(arg).element().is_none() || (index == 0 && address_users.contains(inst))
            {
                continue;
            }
            let object = aliases.location_of(arg).object;
            let is_derived_pointer =
                dest.is_some_and(|dest| aliases.location_of(dest.into()).object == object);
            if !is_derived_pointer && op != Op::Length {
                reject(aggregates, object, "a reference to it escapes");
            }
        }
    }
}

/// The variables that replace the accessed elements.
#[derive(Default)]
struct ElementVars {
    /// The variable for each allocation and offset.
    vars: FxHashMap<(Inst, i64), Var>,
    /// For each allocation, the copies that initialise its variables. They are not in a block yet.
    initializers: FxHashMap<Inst, Vec<Inst>>,
}

impl ElementVars {
    fn get_or_create(&mut self, func: &mut Function, allocation: Inst, offset: i64) -> Var {
        *self.vars.entry((allocation, offset)).or_insert_with(|| {
            let base = func[func[allocation].dest.expect("an allocation has a result")];
            let ty = base.ty.element().expect("an aggregate has an element type");
            let var = func.add_fresh_var(base.name, ty);
            let explicit_value = as_allocation(func, allocation)
                .and_then(|object| object.elements.get(offset as usize));
            let value = explicit_value.copied().unwrap_or_else(|| func.constant(Const::zero(ty)));
            let initializer = func.create_copy(var, value, func[allocation].span);
            self.initializers.entry(allocation).or_default().push(initializer);
            var
        })
    }
}

/// Replaces each allocation of `aggregates` with the initialisers of its `elements`, and folds each
/// query of its length.
fn replace_allocations(func: &mut Function, aggregates: &Aggregates, mut elements: ElementVars) {
    let get_aggregate = |base: Operand| aggregates.get(&Object::Heap(base));
    for block in func.layout.clone() {
        for inst in std::mem::take(&mut func[block].insts) {
            let InstData { op, dest, .. } = func[inst];
            let constant = match dest {
                Some(dest) if get_aggregate(dest.into()).is_some() => {
                    Some(Const::zero(func[dest].ty))
                }
                _ if op == Op::Length => get_aggregate(func[inst].args[0])
                    .map(|aggregate| Const::Int(aggregate.length.into())),
                _ => None,
            };
            if let Some(constant) = constant {
                let constant = func.constant(constant);
                func[inst].replace(Op::Copy, &[constant]);
                func[block].insts.extend(elements.initializers.remove(&inst).unwrap_or_default());
            }
            func[block].insts.push(inst);
        }
    }
}
