//! Cases with known results: constants, SSA form, and expressions over temporaries.

use cranelift_entity::EntityRef;

use super::Fixture;
use crate::dataflow::*;

/// Formats the lattice values of `names` at the entry of `block`, or returns `None` if it is
/// unreachable.
fn format_constants(fixture: &Fixture, block: &str, names: &str) -> Option<String> {
    let solution = solve(&fixture.func, &fixture.cfg, &ConstantPropagation::new(&fixture.func));
    let values = solution.before(fixture.block(block)).as_ref()?;
    let format_value = |name| match &values[fixture.var(name).index()] {
        LatticeValue::Undefined => "undefined".to_string(),
        LatticeValue::Constant(constant) => constant.as_i64().unwrap().to_string(),
        LatticeValue::Overdefined => "overdefined".to_string(),
    };
    Some(names.split(' ').map(format_value).collect::<Vec<_>>().join(" "))
}

#[test]
fn constants_meet_at_joins_and_loop_headers() {
    let fixture = Fixture::new(
        "fun @main(p: bool) {; entry:; same = 2; i = 0; goto head
        head:; if p goto body else done
        body:; same = 4 / same; i = i + 1; trapping = 1 / 0; goto head
        done:; late = 1; return; }",
    );
    let actual = format_constants(&fixture, "done", "same i trapping late p").unwrap();
    assert_eq!(actual, "2 overdefined overdefined undefined overdefined");
}

#[test]
fn constant_branch_makes_other_successor_unreachable() {
    let fixture = Fixture::new(
        "fun @main() {; entry:; x = 1; c = x > 0; if c goto done else never
        never:; x = 2; goto done
        done:; return; }",
    );
    assert_eq!(format_constants(&fixture, "never", "x"), None);
    assert_eq!(format_constants(&fixture, "done", "x").unwrap(), "1");
}

#[test]
fn repeated_squaring_becomes_overdefined() {
    let squares = "x = x * x;".repeat(100);
    let fixture =
        Fixture::new(&format!("fun @main() {{; a:; x = 3; {squares} goto b; b:; return; }}"));
    assert_eq!(format_constants(&fixture, "b", "x").unwrap(), "overdefined");
}

#[test]
fn jump_defines_target_parameters() {
    let fixture = Fixture::new(
        "ssa fun @main() {; entry:; goto head(1, 2, 3)
        head(a: int, b: int, c: int):; print(a); goto head(b, a, c); }",
    );
    let (func, head) = (&fixture.func, fixture.block("head"));
    assert_eq!(format_constants(&fixture, "head", "a b c").unwrap(), "overdefined overdefined 3");

    let jumps = [func.entry(), head].map(|block| DefinitionSite::Inst(func.terminator(block)));
    let chains = UnfactoredChains::new(func, &fixture.cfg);
    assert_eq!(chains.reaching_definitions(func[head].insts[0], fixture.var("a")), jumps);

    let live =
        solve(func, &fixture.cfg, &GenKill::new(func, Liveness::new(func, VariableScope::All)));
    assert_eq!([func.entry(), head].map(|block| live.before(block).count_ones(..)), [0, 3]);
}

/// Returns the number of expressions in `code`, and the indices of those available after it.
fn find_available_after(scope: VariableScope, code: &str) -> (usize, Vec<usize>) {
    let fixture = Fixture::new(&format!(
        "global @g: int; global @h: int; fun @f() {{; entry:; return; }}
        fun @main(a: int, b: int, c: int, v: array<int>) {{; entry:; {code}; return; }}"
    ));
    let (func, exprs) = (&fixture.func, Expressions::new(&fixture.func, scope));
    let solution = solve(func, &fixture.cfg, &GenKill::new(func, AvailableExpressions(&exprs)));
    (exprs.all().len(), solution.after(func.entry()).ones().collect())
}

#[test]
fn redefining_any_leaf_kills_expression_tree() {
    let code = "%1 = a + b; x = %1 * c; a = 0";
    assert_eq!(find_available_after(VariableScope::Named, code), (2, vec![]));
    assert_eq!(find_available_after(VariableScope::All, code), (2, vec![1]));
    let twice = "%1 = a + b; x = %1 * c; %2 = a + b; y = %2 * c";
    assert_eq!(find_available_after(VariableScope::Named, twice), (2, vec![0, 1]));
}

#[test]
fn stale_temporary_is_not_expanded() {
    for code in ["%1 = a + b; a = 0; x = %1 * c", "%1 = a + b; goto next; next:; x = %1 * c"] {
        assert_eq!(find_available_after(VariableScope::Named, code).0, 1, "{code}");
    }
}

#[test]
fn stores_and_calls_kill_loads() {
    let reads = "%1 = @g; x = %1 + 1; y = v[a]; z = len(v)";
    let after = |code| find_available_after(VariableScope::Named, &format!("{reads}; {code}")).1;
    assert_eq!(after("@h = 1"), [0, 1, 2]);
    assert_eq!(after("@g = 1"), [1, 2]);
    assert_eq!(after("v[b] = 1"), [0, 2]);
    assert_eq!(after("@f()"), [2]);
}

#[test]
fn expression_depth_is_limited() {
    let chain: String = (1..100).map(|n| format!("%{} = %{n} + %{n};", n + 1)).collect();
    let (count, _) = find_available_after(VariableScope::Named, &format!("%1 = a; {chain}"));
    assert_eq!(count, Expressions::MAX_DEPTH);
}
