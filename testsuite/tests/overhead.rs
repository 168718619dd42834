//! Bounds on what optimisation may cost a small Bril program: executed instructions under `-O` if
//! its loops hardly run, and code size under `-Os`.

use imp_opt::interp::Engine;
use imp_opt::ir::Module;
use imp_opt::passes::Pipeline;
use imp_opt::{Input, Language, Optimised, Options, Source};
use imp_testsuite::{list_files, lower_source, resolve_project_path, run_module};

/// Reads the programs whose first parameter is the trip count of their loops.
fn read_short_loops() -> Vec<Source> {
    let paths = list_files(&resolve_project_path("testsuite/programs/short-loops"), "bril");
    assert!(!paths.is_empty());
    paths.iter().map(|path| Source::read(path, None).unwrap()).collect()
}

fn optimise_source(source: &Source, pipeline: Pipeline) -> Module {
    let options = Options::new(pipeline).with_bril_lowering(source);
    let optimised = Optimised::without_validation(lower_source(source), &options, None);
    optimised.unwrap_or_else(|_| panic!("a pass failed on {}", source.name)).module
}

#[test]
fn short_loops_cost_at_most_two_instructions_or_five_percent() {
    for source in read_short_loops() {
        let (original, optimised) =
            (lower_source(&source), optimise_source(&source, Pipeline::full()));
        let param_count = original.funcs[original.main().unwrap()].params.len();
        for trip_count in 0..=3 {
            let args = [trip_count, 5, 7].map(|value| value.to_string());
            let input = Input::parse(&original, &args[..param_count]).unwrap();
            let [before, after] =
                [&original, &optimised].map(|module| run_module(module, Engine::Fast, &input));
            assert_eq!(before.output, after.output, "{}", source.name);
            let (before, after) = (before.outcome.executed, after.outcome.executed);
            assert!(
                after <= before + (before / 20).max(2),
                "{} executes {after} instructions instead of {before} at trip count {trip_count}",
                source.name
            );
        }
    }
}

#[test]
fn size_level_does_not_duplicate_constants() {
    let programs = [
        // A constant that two branches use.
        "@main(b: bool, c: bool) { x: int = const 5; br b .l .r; .l: br c .m .j; .m: print b x; ret;
         .r: br c .n .j; .n: print x; .j: }",
        // A constant that two edges pass to a phi.
        "@main(a: int, b: bool, c: bool) { x: int = const 5; br b .l .r; .l: br c .m .j;
         .m: x: int = add a a; jmp .j; .r: br c .n .j; .n: x: int = mul a a; .j: print x; }",
        // Constants without a literal, which are computed from the same zero.
        "@main { one: float = const 1; zero: float = const 0; a: float = fdiv one zero;
         b: float = fdiv zero zero; print a b; }",
    ];
    let sources = programs.map(|text| Source::new("test.bril", text, Language::Bril));
    for source in sources.into_iter().chain(read_short_loops()) {
        let optimised = optimise_source(&source, Pipeline::for_size());
        assert!(optimised.size() <= lower_source(&source).size(), "{}\n{optimised}", source.text());
    }
}
