//! Each program in `examples/` prints the contents of its `.out` file, on both engines and at each
//! optimisation level.

mod lambda;

use std::path::Path;

use imp_opt::interp::{Engine, ExitStatus};
use imp_opt::passes::Pipeline;
use imp_opt::validate::Verdict;
use imp_opt::{Input, Options, Source, optimise};
use imp_testsuite::{list_files, lower_source, resolve_project_path, run_module};

#[test]
fn examples_print_expected_output() {
    for extension in ["imp", "bril", "lc"] {
        let paths = list_files(&resolve_project_path("examples"), extension);
        assert!(!paths.is_empty(), "there is no .{extension} example");
        for path in paths {
            assert_prints_expected_output(&path);
        }
    }
}

fn assert_prints_expected_output(path: &Path) {
    let source = Source::read(path, None).unwrap();
    let module = lower_source(&source);
    let input = Input::parse(&module, &source.recorded_args().unwrap_or_default()).unwrap();
    let expected = std::fs::read_to_string(path.with_extension("out"))
        .unwrap_or_else(|error| panic!("cannot read the .out file of {}: {error}", source.name))
        .replace("\r\n", "\n");
    for pipeline in
        [Pipeline::default(), Pipeline::textbook(), Pipeline::for_size(), Pipeline::full()]
    {
        let options = Options { verify_each: true, ..Options::new(pipeline) };
        let optimised = optimise(&module, &options, None).unwrap();
        assert_eq!(optimised.validation.unwrap().verdict, Verdict::Same, "{}", source.name);
        for engine in [Engine::Fast, Engine::Reference] {
            let behaviour = run_module(&optimised.module, engine, &input);
            assert_eq!(behaviour.outcome.status, ExitStatus::Finished, "{}", source.name);
            assert_eq!(String::from_utf8_lossy(&behaviour.output), expected, "{}", source.name);
        }
    }
}

#[test]
fn o1_removes_unobserved_quotient_from_euclid() {
    let source = Source::read(&resolve_project_path("examples/euclid.imp"), None).unwrap();
    let module = source.lower(&["r".to_owned()]).unwrap();
    assert_eq!(module.to_string().matches("q = ").count(), 2);
    let optimised = optimise(&module, &Options::new(Pipeline::textbook()), None).unwrap();
    assert_eq!(optimised.module.to_string().matches("q = ").count(), 0);
}
