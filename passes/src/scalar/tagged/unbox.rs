//! Unboxing of phis: replaces a block parameter that contains a tagged value with one parameter per
//! component. Requires SSA form.
//!
//! ```text
//!     r = record(x: a, y: b); goto loop(r)            goto loop(a, b)
//! loop(s):                                    =>  loop(x, y): s = record(x: x, y: y)
//!     t = with(s, x: c); goto loop(t)                 goto loop(c, y)
//! ```
//!
//! The parameter must have the same tag on every path. The block reconstructs an equal value from
//! the components, which is unobservable because tagged values have no identity. `fold-tags` then
//! replaces reads of the components with the new parameters.
//!
//! Parameters connected by jumps, copies and record updates form a *phi web*, which is unboxed as a
//! unit. That is always profitable for a scalar or an array. For a record or a closure, some
//! instruction must read a component, and the value must escape (be used in boxed form) less often
//! than it passes through a phi.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::Chains;
use imp_ir::{Args, Block, CsrMap, Function, InstData, Op, Type, Var};
use smallvec::smallvec;

use super::kinds::{InferredTags, TagKind};
use super::{find_definition, has_tagged_values};
use crate::{Change, Context};

/// Maximum number of parameters that one parameter is split into.
const MAX_COMPONENTS: usize = 16;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    if !has_tagged_values(func) {
        return Change::None;
    }
    let unboxed = select_unboxed_vars(func, cx, &InferredTags::new(func, cx.symbols));
    let has_unboxed_param =
        |&block: &Block| func[block].params.iter().any(|&param| unboxed[param].is_some());
    let blocks = func.layout.iter().copied().filter(has_unboxed_param);
    let old_params: Vec<_> = blocks.map(|block| (block, func[block].params.clone())).collect();
    if old_params.is_empty() {
        return Change::None;
    }
    let (cfg, dominators) = (cx.cfg(func), cx.dominators(func));
    for &(block, _) in &old_params {
        split_params(func, cx, block, &unboxed);
    }
    // A jump argument may be a former parameter. The new chains link it to its new constructor.
    let chains = Chains::new(func, cfg, dominators);
    for (block, params) in &old_params {
        for &predecessor in cfg.predecessors(*block) {
            split_jump_args(func, cx, &chains, predecessor, params, &unboxed);
        }
    }
    Change::Instructions
}

/// The tag of each variable that is selected for unboxing.
type UnboxedVars = SecondaryMap<Var, Option<TagKind>>;

/// How a variable, or a whole web, is used.
#[derive(Clone, Copy, Default)]
struct WebUsage {
    has_component_read: bool,
    /// The total estimated frequency of the uses in boxed form.
    escape_frequency: f64,
    /// The highest estimated frequency of a phi.
    phi_frequency: f64,
}

/// Returns the members of the webs that are profitable to unbox.
fn select_unboxed_vars(func: &Function, cx: &Context, tags: &InferredTags) -> UnboxedVars {
    let mut unboxed = UnboxedVars::new();
    let (members, neighbors) = build_webs(func, cx, tags);
    if members.is_empty() {
        return unboxed;
    }
    let usage = collect_usage(func, cx, &members);
    let mut visited = EntitySet::new();
    for root in members.iter() {
        if !visited.insert(root) {
            continue;
        }
        // Breadth-first search, with `web` as the queue.
        let mut web = vec![root];
        let mut total = WebUsage::default();
        let mut next_index = 0;
        while let Some(&var) = web.get(next_index) {
            for &neighbor in &neighbors[var] {
                if visited.insert(neighbor) {
                    web.push(neighbor);
                }
            }
            total.has_component_read |= usage[var].has_component_read;
            total.escape_frequency += usage[var].escape_frequency;
            total.phi_frequency = total.phi_frequency.max(usage[var].phi_frequency);
            next_index += 1;
        }
        // Tagging a scalar or an array does not allocate.
        let is_reboxing_free =
            matches!(tags.get_kind(root.into()), Some(TagKind::Scalar(_) | TagKind::Array(..)));
        if is_reboxing_free
            || (total.has_component_read && total.escape_frequency < total.phi_frequency)
        {
            for var in web {
                unboxed[var] = tags.get_kind(var.into());
            }
        }
    }
    unboxed
}

/// Classifies the uses of each variable in `members`.
fn collect_usage(
    func: &Function,
    cx: &Context,
    members: &EntitySet<Var>,
) -> SecondaryMap<Var, WebUsage> {
    let mut usage = SecondaryMap::<Var, WebUsage>::new();
    for &block in &func.layout {
        let frequency = cx.frequencies(func)[block];
        for &param in &func[block].params {
            usage[param].phi_frequency = frequency;
        }
        for data in func[block].insts.iter().map(|&inst| &func[inst]) {
            for (index, arg) in data.args.iter().enumerate() {
                let Some(var) = arg.var().filter(|&var| members.contains(var)) else { continue };
                if find_destination_var(func, data, index)
                    .is_some_and(|dest| members.contains(dest))
                {
                    continue;
                }
                match (data.op, index) {
                    (Op::Untag(_) | Op::Field(_) | Op::Apply | Op::TailApply, 0) => {
                        usage[var].has_component_read = true;
                    }
                    _ => usage[var].escape_frequency += frequency,
                }
            }
        }
    }
    usage
}

/// Returns the variable that operand `index` of `data` flows into, unchanged or with one field
/// updated.
fn find_destination_var(func: &Function, data: &InstData, index: usize) -> Option<Var> {
    match (data.op, index) {
        (Op::Jump(target), _) => Some(func[target].params[index]),
        (Op::Copy | Op::With(_), 0) => data.dest,
        _ => None,
    }
}

/// Returns the nodes and adjacency lists of an undirected graph whose connected components are the
/// webs. The nodes are the block parameters with a known tag, and their copies and updates.
fn build_webs(
    func: &Function,
    cx: &Context,
    tags: &InferredTags,
) -> (EntitySet<Var>, CsrMap<Var, Var>) {
    let can_unbox = |&var: &Var| {
        let constructor =
            tags.get_kind(var.into()).and_then(|kind| kind.to_constructor(cx.symbols));
        func[var].ty == Type::Any
            && constructor.is_some_and(|(_, types)| types.len() <= MAX_COMPONENTS)
    };
    let mut members = EntitySet::new();
    let mut edges = Vec::new();
    for &block in cx.cfg(func).reverse_postorder() {
        members.extend(func[block].params.iter().copied().filter(can_unbox));
        for data in func[block].insts.iter().map(|&inst| &func[inst]) {
            for (index, arg) in data.args.iter().enumerate() {
                if let Some(source) = arg.var().filter(|&source| members.contains(source))
                    && let Some(dest) = find_destination_var(func, data, index).filter(can_unbox)
                {
                    members.insert(dest);
                    edges.extend([(source, dest), (dest, source)]);
                }
            }
        }
    }
    (members, CsrMap::new(func.var_count(), &edges))
}

/// Replaces each `unboxed` parameter of `block` with its components, and reconstructs it from them
/// at the start of the block.
fn split_params(func: &mut Function, cx: &Context, block: Block, unboxed: &UnboxedVars) {
    let span = func[func[block].insts[0]].span;
    let mut constructors = Vec::new();
    for param in std::mem::take(&mut func[block].params) {
        let Some((op, types)) = unboxed[param].and_then(|kind| kind.to_constructor(cx.symbols))
        else {
            func[block].params.push(param);
            continue;
        };
        cx.emit_remark(span, || format!("unboxed {}", cx.describe_var(func, param)));
        let mut components = Args::new();
        for ty in types {
            let component = func.add_fresh_var(func[param].name, ty);
            func[block].params.push(component);
            components.push(component.into());
        }
        constructors.push(func.create_inst(InstData::new(op, Some(param), &components, span)));
    }
    func[block].insts.insert_many(0, constructors);
}

/// Makes the jump that terminates `predecessor` pass components for each of the target's
/// `old_params` that is `unboxed`.
fn split_jump_args(
    func: &mut Function,
    cx: &Context,
    chains: &Chains,
    predecessor: Block,
    old_params: &[Var],
    unboxed: &UnboxedVars,
) {
    let jump = func.terminator(predecessor);
    for (arg, &param) in std::mem::take(&mut func[jump].args).into_iter().zip(old_params) {
        let constructor = find_definition(func, chains, arg)
            .filter(|data| TagKind::from_constructor(func, data).is_some());
        let components: Args = match (unboxed[param], constructor) {
            (None, _) => smallvec![arg],
            (Some(_), Some(constructor)) => constructor.args.clone(),
            (Some(TagKind::Record(shape)), None) => {
                let read_field = |&field| func.emit_op(predecessor, Op::Field(field), &[arg]);
                cx.symbols.fields(shape).iter().map(read_field).collect()
            }
            (Some(_), None) => unreachable!("a web contains every parameter that flows into it"),
        };
        func[jump].args.extend(components);
    }
}
