//! Compares the gen/kill analyses with their definitions, by searching the paths of random
//! functions.

use std::collections::BTreeSet;

use imp_ir::testing::CfgGenerator;
use imp_ir::{Block, Function, Inst, InstData, Op, Operand};

use super::Fixture;
use crate::dataflow::*;

fn generate_fixture(seed: u64) -> Fixture {
    let mut rng = fastrand::Rng::with_seed(seed);
    let generator = CfgGenerator {
        block_count: rng.usize(1..9),
        terminators: &[(1, "return"), (2, "goto $random"), (3, "if p goto $random else $random")],
        ..CfgGenerator::default()
    };
    let module = generator.generate_module(&mut rng, "a: int, b: int, c: int, ", |rng| {
        let mut body = String::new();
        for _ in 0..rng.usize(0..4) {
            let [dest, left, right] = ['c', 'b', 'c'].map(|last| rng.char('a'..=last));
            body += &format!("{dest} = {left} + {right}\n");
        }
        body
    });
    Fixture::from_module(module)
}

/// Returns the first instruction that satisfies `predicate` on each path from `inst`, excluding
/// `inst`. `None` represents a path that reaches the function's entry or an exit instead.
fn find_first_matches(
    Fixture { func, cfg, .. }: &Fixture,
    direction: Direction,
    inst: Inst,
    predicate: impl Fn(&InstData) -> bool,
) -> BTreeSet<Option<Inst>> {
    let mut edges = Vec::new();
    for &block in cfg.reverse_postorder() {
        edges.extend(func[block].insts.windows(2).map(|pair| (pair[0], pair[1])));
        let successor_starts = func.successors(block).iter().map(|&next| func[next].insts[0]);
        edges.extend(successor_starts.map(|first| (func.terminator(block), first)));
    }
    if direction == Direction::Backward {
        for (from, to) in &mut edges {
            std::mem::swap(from, to);
        }
    }
    let mut found = BTreeSet::new();
    let mut visited = BTreeSet::new();
    let mut worklist = vec![inst];
    while let Some(current) = worklist.pop() {
        let next: Vec<_> =
            edges.iter().filter(|edge| edge.0 == current).map(|edge| edge.1).collect();
        if next.is_empty() {
            found.insert(None);
        }
        for neighbour in next {
            if predicate(&func[neighbour]) {
                found.insert(Some(neighbour));
            } else if visited.insert(neighbour) {
                worklist.push(neighbour);
            }
        }
    }
    found
}

/// Asserts that the input set of each instruction contains exactly the indices for which `expected`
/// holds.
fn assert_solution<P: Problem>(
    fixture: &Fixture,
    problem: P,
    expected: impl Fn(Inst, usize) -> bool,
) {
    let analysis = GenKill::new(&fixture.func, problem);
    let solution = solve(&fixture.func, &fixture.cfg, &analysis);
    for &block in fixture.cfg.reverse_postorder() {
        solution.replay(&fixture.func, &analysis, block, |inst, set| {
            for index in 0..analysis.problem.size() {
                assert_eq!(set[index], expected(inst, index), "{inst} of\n{}", fixture.module);
            }
        });
    }
}

#[test]
fn reaching_definitions_match_path_search() {
    for fixture in (0..300).map(generate_fixture) {
        let (func, chains) = (&fixture.func, UnfactoredChains::new(&fixture.func, &fixture.cfg));
        for &inst in fixture.cfg.reverse_postorder().iter().flat_map(|&block| &func[block].insts) {
            for var in func[inst].uses() {
                let last = find_first_matches(&fixture, Direction::Backward, inst, |i| {
                    i.dest == Some(var)
                });
                let sites: Vec<_> = last
                    .iter()
                    .map(|i| i.map_or(DefinitionSite::Entry, DefinitionSite::Inst))
                    .collect();
                assert_eq!(
                    chains.reaching_definitions(inst, var),
                    sites,
                    "{inst} of\n{}",
                    fixture.module
                );
            }
        }
    }
}

#[test]
fn liveness_matches_path_search() {
    for fixture in (0..300).map(generate_fixture) {
        let variables = VariableScope::All.collect_variables(&fixture.func);
        assert_solution(
            &fixture,
            Liveness::new(&fixture.func, VariableScope::All),
            |inst, index| {
                let reads = |data: &InstData| data.uses().any(|var| var == variables[index]);
                let uses_or_defines =
                    |data: &InstData| reads(data) || data.dest == Some(variables[index]);
                let next = find_first_matches(&fixture, Direction::Forward, inst, uses_or_defines);
                next.iter().flatten().any(|&next| reads(&fixture.func[next]))
            },
        );
    }
}

#[test]
fn available_and_very_busy_expressions_match_path_search() {
    for fixture in (0..300).map(generate_fixture) {
        let (func, exprs) = (&fixture.func, Expressions::new(&fixture.func, VariableScope::All));
        let terms = |index: usize| &exprs.all()[Expr::from_u32(index as u32)].operands;
        let computes = |data: &InstData, index| {
            let operands =
                data.args.iter().filter_map(|arg| Operand::var(*arg)).map(ExprOperand::Var);
            data.op == Op::Add && operands.eq(terms(index).iter().copied())
        };
        let kills = |data: &InstData, index| {
            data.dest.is_some_and(|dest| terms(index).contains(&ExprOperand::Var(dest)))
        };
        let find_nearest = |direction, inst, index| {
            find_first_matches(&fixture, direction, inst, |i| computes(i, index) || kills(i, index))
        };
        assert_solution(&fixture, AvailableExpressions(&exprs), |inst, index| {
            let last = find_nearest(Direction::Backward, inst, index);
            last.iter().all(|last| last.is_some_and(|last| !kills(&func[last], index)))
        });
        assert_solution(&fixture, VeryBusyExpressions(&exprs), |inst, index| {
            let next = find_nearest(Direction::Forward, inst, index);
            next.iter().all(|next| next.is_some_and(|next| computes(&func[next], index)))
        });
    }
}

/// Returns whether some path from `start` reaches an exit without visiting `excluded`.
fn can_exit_without(func: &Function, start: Block, excluded: Option<Block>) -> bool {
    let mut visited = BTreeSet::from_iter(excluded);
    let mut worklist = vec![start];
    while let Some(block) = worklist.pop() {
        if visited.insert(block) {
            if func.successors(block).is_empty() {
                return true;
            }
            worklist.extend(func.successors(block));
        }
    }
    false
}

#[test]
fn post_dominators_and_control_dependence_match_path_search() {
    for Fixture { module, func, cfg } in (0..600).map(generate_fixture) {
        let blocks = cfg.reverse_postorder();
        if !blocks.iter().all(|&block| can_exit_without(&func, block, None)) {
            continue;
        }
        let solution =
            solve(&func, &cfg, &GenKill::new(&func, PostDominatorSets::new(&func, &cfg)));
        let post_dominance = PostDominance::new(&func, &cfg, &solution);
        let post_dominates = |a, b| !can_exit_without(&func, b, Some(a));
        for (layout_index, &a) in func.layout.iter().enumerate() {
            for &b in blocks {
                let get_parent = |&block: &Block| post_dominance.immediate_post_dominator(block);
                let is_ancestor = std::iter::successors(Some(b), get_parent).any(|it| it == a);
                assert_eq!(solution.before(b)[layout_index], post_dominates(a, b), "{module}");
                assert_eq!(is_ancestor, post_dominates(a, b), "{module}");

                let is_dependent = (a == b || !post_dominates(a, b))
                    && func.successors(b).iter().any(|&successor| post_dominates(a, successor));
                let has_edge = post_dominance.controlling_edges(a).iter().any(|it| it.from == b);
                assert_eq!(has_edge, is_dependent, "{module}");
            }
        }
    }
}
