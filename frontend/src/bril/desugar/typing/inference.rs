//! Flow-sensitive type inference: a sparse dataflow analysis over a graph of values.
//!
//! The graph has a node for each instruction, and one for each variable at the entry of each block
//! where it is live. The latter are created on demand, by searching backward from the uses, as in
//! Braun et al., "Simple and Efficient Construction of Static Single Assignment Form", 2013.

use imp_ir::{Name, Op, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::type_set::TypeSet;
use crate::bril::ast::{Body, Function, Item, ItemKind};
use crate::bril::opcode::TypePattern;

/// The declaration of each function of the program.
pub(in crate::bril) type Signatures = FxHashMap<Name, Function>;

/// The number of nodes for each item, and for each function, beyond which the remaining queries are
/// answered flow-insensitively. Otherwise the graph could have quadratic size.
const MAX_NODES_PER_ITEM: usize = 16;
const BASE_NODE_LIMIT: usize = 100_000;

/// An index into the nodes. The first nodes are the items of the body.
type Node = usize;

/// The index of a basic block. The entry block is 0, and has no items.
type BlockIndex = usize;

/// The types of the arguments and results of one function's instructions.
pub(super) struct InferredTypes {
    sets: Vec<TypeSet>,
    /// The node that each argument reads, indexed like the arguments of the body.
    arg_nodes: Vec<Node>,
    /// The types of the values that are stored, passed or returned as `any` in the whole program.
    pub boxed: TypeSet,
}

impl InferredTypes {
    pub fn compute(
        function: &Function,
        body: &Body,
        signatures: &Signatures,
        boxed: &TypeSet,
    ) -> InferredTypes {
        let graph = ValueGraph::build(body);
        let mut inferred = InferredTypes {
            sets: vec![TypeSet::default(); graph.users.len()],
            arg_nodes: graph.arg_nodes,
            boxed: boxed.clone(),
        };
        let param_types: FxHashMap<_, _> =
            function.params.iter().map(|param| (param.name, param.ty)).collect();
        for (name, node) in graph.initial_values {
            inferred.sets[node] = match param_types.get(&name) {
                Some(&ty) => inferred.expand_declared_type(ty),
                None => TypeSet { may_be_unassigned: true, ..TypeSet::default() },
            };
        }
        for (node, item) in body.items.iter().enumerate() {
            inferred.sets[node] = inferred.infer_result(item, &TypeSet::default(), signatures);
        }
        let mut worklist: Vec<Node> = (0..graph.users.len()).collect();
        while let Some(node) = worklist.pop() {
            for &user in &graph.users[node] {
                let incoming = match body.items.get(user) {
                    Some(item) => inferred.infer_result(item, &inferred.sets[node], signatures),
                    None => inferred.sets[node].clone(),
                };
                if inferred.sets[user].union_with(&incoming) {
                    worklist.push(user);
                }
            }
        }
        inferred
    }

    /// Returns the states of the destination of the item at `item_index`, after it executes.
    pub fn get_result(&self, item_index: usize) -> &TypeSet {
        &self.sets[item_index]
    }

    /// Returns the states of argument `arg_index` of `item`, before it executes.
    pub fn get_arg(&self, item: &Item, arg_index: usize) -> &TypeSet {
        &self.sets[self.arg_nodes[item.arg_range().start + arg_index]]
    }

    /// Returns the types of the values of a parameter, result or element that is declared as `ty`.
    pub fn expand_declared_type(&self, ty: Type) -> TypeSet {
        if ty == Type::Any { self.boxed.clone() } else { TypeSet::from_type(ty) }
    }

    /// The transfer function. No result depends on an argument other than `first_arg`.
    fn infer_result(&self, item: &Item, first_arg: &TypeSet, signatures: &Signatures) -> TypeSet {
        let Some(dest) = item.dest else { return TypeSet::default() };
        let opcode = match item.kind {
            ItemKind::Const(literal) => return TypeSet::from_type(literal.coerce(dest.ty).ty()),
            ItemKind::Call(callee) => {
                let result = signatures[&callee].result.expect("the callee returns a value");
                return self.expand_declared_type(result);
            }
            ItemKind::Compute(opcode) => opcode,
            _ => return first_arg.clone(),
        };
        let pointers = first_arg.types.iter().filter_map(|&ty| Some((ty, ty.element()?)));
        let mut result = TypeSet::default();
        match (opcode.op, opcode.result) {
            (_, Some(TypePattern::Exact(ty))) => return TypeSet::from_type(ty),
            (Op::Alloc, _) => return TypeSet::from_type(dest.ty),
            (Op::Undef, _) => result.may_be_undef = true,
            (Op::PtrAdd, _) => result.types = pointers.map(|(pointer, _)| pointer).collect(),
            (Op::Load, _) => {
                for (_, element) in pointers {
                    result.union_with(&self.expand_declared_type(element));
                }
            }
            _ => result = TypeSet { may_be_unassigned: false, ..first_arg.clone() },
        }
        result
    }

    /// Returns the scalar types that `body` stores, passes or returns as `any`.
    pub fn collect_boxed(
        &self,
        function: &Function,
        body: &Body,
        signatures: &Signatures,
    ) -> TypeSet {
        let mut boxed = TypeSet::default();
        for item in &body.items {
            for index in 0..body.args(item).len() {
                let is_boxed = match item.kind {
                    ItemKind::Call(callee) => signatures[&callee].params[index].ty == Type::Any,
                    ItemKind::Return => function.result == Some(Type::Any),
                    ItemKind::Compute(opcode) if opcode.op == Op::Store && index == 1 => {
                        self.get_arg(item, 0).types.iter().any(|ty| ty.element() == Some(Type::Any))
                    }
                    _ => false,
                };
                for &ty in &self.get_arg(item, index).types {
                    if is_boxed && ty.element().is_none() {
                        boxed.insert(ty);
                    }
                }
            }
        }
        boxed
    }
}

#[derive(Default)]
struct ValueGraph {
    /// The nodes whose types depend on each node.
    users: Vec<SmallVec<[Node; 2]>>,
    arg_nodes: Vec<Node>,
    /// The node of each variable at the start of the function.
    initial_values: Vec<(Name, Node)>,
    /// The last assignment to each variable in each block.
    last_definitions: FxHashMap<(Name, BlockIndex), Node>,
    entry_nodes: FxHashMap<(Name, BlockIndex), Node>,
    /// The entry nodes that are not yet connected to their predecessors.
    unconnected: Vec<(Name, BlockIndex, Node)>,
}

impl ValueGraph {
    fn build(body: &Body) -> ValueGraph {
        let (item_blocks, predecessors) = partition_blocks(body);
        let users = vec![SmallVec::new(); body.items.len()];
        let mut graph = ValueGraph { users, ..ValueGraph::default() };
        for (node, (item, &block)) in body.items.iter().zip(&item_blocks).enumerate() {
            for (index, &name) in body.args(item).iter().enumerate() {
                let arg_node = graph.find_value(name, block);
                graph.arg_nodes.push(arg_node);
                if index == 0 {
                    graph.users[arg_node].push(node);
                }
            }
            if let Some(dest) = item.dest {
                graph.last_definitions.insert((dest.name, block), node);
            }
        }
        let mut remaining_budget = BASE_NODE_LIMIT + MAX_NODES_PER_ITEM * body.items.len();
        // A node for each variable that joins all of its values, anywhere in the function.
        let mut summaries = FxHashMap::default();
        while let Some((name, block, node)) = graph.unconnected.pop() {
            if block == 0 {
                graph.initial_values.push((name, node));
            } else if let Some(rest) = remaining_budget.checked_sub(predecessors[block].len()) {
                remaining_budget = rest;
                for &predecessor in &predecessors[block] {
                    let source = graph.find_value(name, predecessor);
                    graph.users[source].push(node);
                }
            } else {
                let summary = *summaries.entry(name).or_insert_with(|| {
                    let summary = graph.add_node();
                    graph.initial_values.push((name, summary));
                    summary
                });
                graph.users[summary].push(node);
            }
        }
        for (node, item) in body.items.iter().enumerate() {
            graph.users[node].extend(item.dest.and_then(|dest| summaries.get(&dest.name).copied()));
        }
        graph
    }

    fn add_node(&mut self) -> Node {
        self.users.push(SmallVec::new());
        self.users.len() - 1
    }

    /// Returns the node for `name` after the items of `block` that have been visited.
    fn find_value(&mut self, name: Name, block: BlockIndex) -> Node {
        let key = (name, block);
        if let Some(&node) = self.last_definitions.get(&key).or(self.entry_nodes.get(&key)) {
            return node;
        }
        let node = self.add_node();
        self.entry_nodes.insert(key, node);
        self.unconnected.push((name, block, node));
        node
    }
}

/// Returns the block of each item of `body`, and the predecessors of each block.
fn partition_blocks(body: &Body) -> (Vec<BlockIndex>, Vec<SmallVec<[BlockIndex; 2]>>) {
    let mut item_blocks = Vec::with_capacity(body.items.len());
    let mut predecessors = vec![SmallVec::new(), SmallVec::from_slice(&[0])];
    let mut label_blocks = FxHashMap::default();
    let mut falls_through = true;
    for item in &body.items {
        if !falls_through {
            predecessors.push(SmallVec::new());
        } else if let ItemKind::Label(_) = item.kind {
            predecessors.push(SmallVec::from_slice(&[predecessors.len() - 1]));
        }
        let block = predecessors.len() - 1;
        if let ItemKind::Label(label) = item.kind {
            label_blocks.insert(label, block);
        }
        item_blocks.push(block);
        falls_through = !item.kind.is_terminator();
    }
    for (item, &block) in body.items.iter().zip(&item_blocks) {
        for label in item.kind.targets() {
            predecessors[label_blocks[label]].push(block);
        }
    }
    (item_blocks, predecessors)
}
