//! Compares dominators and loops with their definitions, on random and often irreducible CFGs.

use std::collections::BTreeSet;

use imp_ir::testing::CfgGenerator;
use imp_ir::{Block, Cfg, Dominators, Function, Loops};

type Blocks = BTreeSet<Block>;

/// A function, with dominance computed by brute force.
struct Graph {
    func: Function,
    cfg: Cfg,
    reachable: Blocks,
    /// The pairs `(a, b)` where `b` cannot be reached once `a` is removed.
    dominance: BTreeSet<(Block, Block)>,
}

impl Graph {
    fn generate(seed: u64) -> Graph {
        let mut rng = fastrand::Rng::with_seed(seed);
        let generator = CfgGenerator {
            block_count: rng.usize(1..28),
            max_distance: rng.choice([2, 4, 28]).unwrap(),
            ..CfgGenerator::default()
        };
        let module = generator.generate_module(&mut rng, "", |_| String::new());
        let func = module.funcs[module.main().unwrap()].clone();
        let reachable = find_reachable(&func, func.entry(), None);
        let mut dominance = BTreeSet::new();
        for &a in &reachable {
            let reachable_without_a = find_reachable(&func, func.entry(), Some(a));
            dominance.extend(reachable.difference(&reachable_without_a).map(|&b| (a, b)));
        }
        Graph { cfg: Cfg::new(&func), func, reachable, dominance }
    }

    fn dominates(&self, a: Block, b: Block) -> bool {
        self.dominance.contains(&(a, b))
    }

    fn filter_blocks(&self, keep: impl Fn(Block) -> bool) -> Blocks {
        self.reachable.iter().copied().filter(|&block| keep(block)).collect()
    }

    /// Returns the block of the dominator `chain` that all the others dominate.
    fn find_deepest(&self, chain: &Blocks) -> Option<Block> {
        chain.iter().copied().find(|&b| chain.iter().all(|&a| self.dominates(a, b)))
    }

    fn predecessors(&self, block: Block) -> Blocks {
        self.filter_blocks(|from| self.func.successors(from).contains(&block))
    }

    /// Returns the natural loop of `header`, which is empty if it has no back edge.
    fn find_natural_loop(&self, header: Block) -> Blocks {
        let mut latches = self.predecessors(header);
        latches.retain(|&latch| self.dominates(header, latch));
        self.filter_blocks(|block| {
            if block == header {
                !latches.is_empty()
            } else {
                !find_reachable(&self.func, block, Some(header)).is_disjoint(&latches)
            }
        })
    }
}

/// Returns the blocks that are reachable from `start` without passing through `avoided`.
fn find_reachable(func: &Function, start: Block, avoided: Option<Block>) -> Blocks {
    let (mut visited, mut worklist) = (Blocks::new(), vec![start]);
    while let Some(block) = worklist.pop() {
        if Some(block) != avoided && visited.insert(block) {
            worklist.extend(func.successors(block));
        }
    }
    visited
}

/// Converts `list` to a set, and asserts that it has no duplicates.
fn to_unique_set(list: &[Block]) -> Blocks {
    let set: Blocks = list.iter().copied().collect();
    assert_eq!(set.len(), list.len(), "{list:?} repeats a block");
    set
}

fn for_each_graph(check: impl Fn(u64, &Graph, &Dominators)) {
    for seed in 0..1000 {
        let graph = Graph::generate(seed);
        check(seed, &graph, &Dominators::new(&graph.func, &graph.cfg));
    }
}

#[test]
fn random_cfgs_include_irreducible_cycles_and_deep_nests() {
    let (mut irreducible_count, mut nested_count) = (0, 0);
    for graph in (0..200).map(Graph::generate) {
        let Graph { func, cfg, reachable, .. } = &graph;
        let is_irreducible =
            |from, to| cfg.rpo_index(to) <= cfg.rpo_index(from) && !graph.dominates(to, from);
        let has_irreducible_edge =
            |&from: &Block| func.successors(from).iter().any(|&to| is_irreducible(from, to));
        irreducible_count += usize::from(reachable.iter().any(has_irreducible_edge));
        let loops = Loops::new(func, cfg, &Dominators::new(func, cfg));
        nested_count += usize::from(reachable.iter().any(|&block| loops.depth(block) >= 3));
    }
    assert!(
        irreducible_count >= 20 && nested_count >= 20,
        "{irreducible_count} irreducible, {nested_count} nested"
    );
}

#[test]
fn cfg_orders_exactly_the_reachable_blocks() {
    for_each_graph(|seed, graph @ Graph { func, cfg, reachable, .. }, _| {
        assert_eq!(to_unique_set(cfg.reverse_postorder()), *reachable, "seed {seed}");
        for &block in &func.layout {
            assert_eq!(cfg.is_reachable(block), reachable.contains(&block), "seed {seed}");
        }
        for &block in reachable {
            assert_eq!(cfg.reverse_postorder()[cfg.rpo_index(block)], block, "seed {seed}");
            let sources: Blocks = cfg.predecessors(block).iter().copied().collect();
            assert_eq!(sources, graph.predecessors(block), "seed {seed}");
            for source in
                sources.into_iter().filter(|&from| cfg.rpo_index(from) >= cfg.rpo_index(block))
            {
                assert!(find_reachable(func, block, None).contains(&source), "seed {seed}");
            }
        }
    });
}

#[test]
fn dominator_tree_matches_definition() {
    for_each_graph(|seed, graph, tree| {
        for &b in &graph.reachable {
            let strict_dominators = graph.filter_blocks(|a| a != b && graph.dominates(a, b));
            assert_eq!(tree.idom(b), graph.find_deepest(&strict_dominators), "seed {seed}");
            assert_eq!(tree.depth(b), strict_dominators.len(), "seed {seed}");
            for &a in &graph.func.layout {
                assert_eq!(tree.dominates(a, b), graph.dominates(a, b), "seed {seed}");
            }
            for &a in &graph.reachable {
                let common_dominators =
                    graph.filter_blocks(|c| graph.dominates(c, a) && graph.dominates(c, b));
                assert_eq!(
                    Some(tree.common_dominator(a, b)),
                    graph.find_deepest(&common_dominators),
                    "seed {seed}"
                );
            }
        }
    });
}

#[test]
fn dominance_frontiers_match_definition() {
    for_each_graph(|seed, graph, tree| {
        let frontiers = tree.compute_frontiers(&graph.func, &graph.cfg);
        for &a in &graph.reachable {
            let expected = graph.filter_blocks(|join| {
                let dominates_predecessor =
                    graph.predecessors(join).iter().any(|&from| graph.dominates(a, from));
                dominates_predecessor && (a == join || !graph.dominates(a, join))
            });
            assert_eq!(to_unique_set(&frontiers[a]), expected, "seed {seed}");
        }
    });
}

#[test]
fn preorder_keeps_subtrees_together_and_follows_forward_edges() {
    for_each_graph(|seed, graph @ Graph { cfg, .. }, tree| {
        let order = tree.preorder();
        assert_eq!(to_unique_set(order), graph.reachable, "seed {seed}");
        for (index, &block) in order.iter().enumerate() {
            let subtree = tree.subtree(block);
            assert!(order[index..].starts_with(subtree), "seed {seed}");
            assert_eq!(
                to_unique_set(subtree),
                graph.filter_blocks(|b| graph.dominates(block, b)),
                "seed {seed}"
            );
            let children = subtree.iter().filter(|&&child| tree.idom(child) == Some(block));
            assert!(children.is_sorted_by_key(|&child| cfg.rpo_index(child)), "seed {seed}");
            for from in cfg.predecessors(block).iter().filter(|from| !order[..index].contains(from))
            {
                assert!(find_reachable(&graph.func, block, None).contains(from), "seed {seed}");
            }
        }
    });
}

#[test]
fn natural_loops_match_definition() {
    for_each_graph(|seed, graph @ Graph { func, cfg, .. }, tree| {
        let loops = Loops::new(func, cfg, tree);
        let bodies: Vec<_> =
            graph.reachable.iter().map(|&h| (h, graph.find_natural_loop(h))).collect();
        let enclosing_headers = |block| -> Blocks {
            bodies.iter().filter(|(_, body)| body.contains(&block)).map(|&(h, _)| h).collect()
        };
        for &block in &func.layout {
            let headers = enclosing_headers(block);
            assert_eq!(loops.depth(block), headers.len(), "seed {seed}");
            let innermost = loops.innermost(block).map(|loop_id| loops.header(loop_id));
            assert_eq!(innermost, graph.find_deepest(&headers), "seed {seed}");
            assert_eq!(
                loops.loop_with_header(block).is_some(),
                headers.contains(&block),
                "seed {seed}"
            );
        }
        for loop_id in loops.inner_first() {
            let (header, blocks) = (loops.header(loop_id), loops.blocks(loop_id, cfg));
            let body = graph.find_natural_loop(header);
            assert_eq!((blocks[0], &to_unique_set(&blocks)), (header, &body), "seed {seed}");
            assert_eq!(
                graph.filter_blocks(|block| loops.contains(loop_id, block)),
                body,
                "seed {seed}"
            );
            let own_blocks = graph.filter_blocks(|block| loops.innermost(block) == Some(loop_id));
            assert_eq!(to_unique_set(loops.own_blocks(loop_id)), own_blocks, "seed {seed}");

            let mut outer = enclosing_headers(header);
            outer.remove(&header);
            let parent = loops.parent(loop_id);
            assert_eq!(parent.map(|l| loops.header(l)), graph.find_deepest(&outer), "seed {seed}");
            assert!(parent.is_none_or(|parent| loop_id < parent), "seed {seed}");
            let children =
                loops.inner_first().filter(|&inner| loops.parent(inner) == Some(loop_id));
            assert_eq!(loops.children(loop_id), children.collect::<Vec<_>>(), "seed {seed}");
        }
    });
}

#[test]
fn deep_loop_nest_does_not_overflow_the_stack() {
    const DEPTH: usize = 50_000;
    let mut text = "fun @main(p: bool) {\nentry:\n goto head0\n".to_string();
    text.extend((0..DEPTH).map(|n| format!("head{n}:\n goto head{}\n", n + 1)));
    text += &format!("head{DEPTH}:\n goto latch{DEPTH}\n");
    let latch = |n| format!("latch{}:\n if p goto head{n} else latch{n}\n", n + 1);
    text.extend((0..DEPTH).rev().map(latch));
    let module = imp_ir::text::parse(&(text + "latch0:\n return\n}")).unwrap();
    let func = &module.funcs[module.main().unwrap()];
    let cfg = Cfg::new(func);
    let loops = Loops::new(func, &cfg, &Dominators::new(func, &cfg));
    assert_eq!(loops.depth(func.layout[DEPTH + 1]), DEPTH);
}
