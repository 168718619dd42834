//! Strongly connected components, by Kosaraju's algorithm.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::CsrMap;

/// Returns the strongly connected components of the graph with the ids below `node_count` as nodes,
/// in reverse topological order.
///
/// In reverse postorder, a node's component consists of the nodes that reach it and are in no
/// earlier component.
pub fn strongly_connected_components<K: EntityRef>(
    node_count: usize,
    edges: &[(K, K)],
) -> Vec<Vec<K>> {
    let reversed: Vec<_> = edges.iter().map(|&(from, to)| (to, from)).collect();
    let predecessors = CsrMap::new(node_count, &reversed);
    let mut is_assigned = SecondaryMap::<K, bool>::with_capacity(node_count);
    let mut components = Vec::new();
    for root in compute_postorder(node_count, &CsrMap::new(node_count, edges)).into_iter().rev() {
        let mut members = Vec::new();
        let mut worklist = vec![root];
        while let Some(node) = worklist.pop() {
            if !is_assigned[node] {
                is_assigned[node] = true;
                members.push(node);
                worklist.extend(&predecessors[node]);
            }
        }
        if !members.is_empty() {
            components.push(members);
        }
    }
    components.reverse();
    components
}

fn compute_postorder<K: EntityRef>(node_count: usize, successors: &CsrMap<K, K>) -> Vec<K> {
    let mut visited = vec![false; node_count];
    let mut mark_visited = |node: K| !std::mem::replace(&mut visited[node.index()], true);
    let mut postorder = Vec::new();
    let mut stack = Vec::new();
    for start in (0..node_count).map(K::new) {
        if mark_visited(start) {
            stack.push((start, successors[start].iter()));
        }
        while let Some((node, remaining_successors)) = stack.last_mut() {
            match remaining_successors.find(|&&next| mark_visited(next)) {
                Some(&next) => stack.push((next, successors[next].iter())),
                None => {
                    postorder.push(*node);
                    stack.pop();
                }
            }
        }
    }
    postorder
}
