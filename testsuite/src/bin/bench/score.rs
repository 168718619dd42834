//! The reduction in dynamic instruction count on Bril's benchmarks, and a per-pass ablation study.
//!
//! A score is the geometric mean, over the benchmarks, of the dynamic instruction count after
//! optimisation divided by that before. Lower is better.

use std::path::Path;

use imp_opt::interp::Engine;
use imp_opt::ir::Module;
use imp_opt::passes::Pipeline;
use imp_opt::validate::Behaviour;
use imp_opt::{Input, Optimised, Options, Source};
use imp_testsuite::{list_files, run_module};

use crate::Result;
use crate::command::CommandLine;
use crate::inputs::find_bril_benchmarks;
use crate::table::{Table, compute_geometric_mean};

/// Ratios are clamped to this minimum, so that one loop with a closed form cannot dominate the
/// mean.
const MIN_DYNAMIC_RATIO: f64 = 0.05;

/// The maximum code growth is taken over the programs with more instructions than this.
const SMALL_PROGRAM_SIZE: usize = 100;

/// The passes that are not ablated: without them the output is not Bril, or no other pass runs.
const REQUIRED_PASSES: [&str; 4] = ["ssa", "out-of-ssa", "legalize", "place-constants"];

struct Benchmark {
    source: Source,
    module: Module,
    input: Input,
    original_run: Behaviour,
}

/// For each benchmark, the optimised program's instruction counts divided by the original's.
#[derive(Default)]
struct CountRatios {
    dynamic: Vec<f64>,
    code_size: Vec<f64>,
}

/// The results of `-O` with one pass skipped.
struct Ablation {
    pass_name: &'static str,
    score: f64,
    /// The largest factor by which one benchmark's dynamic count exceeds its count under `-O`.
    worst_regression: f64,
    score_without_args: f64,
}

/// Prints the score of each optimisation level, and of `-O` without each of its passes.
pub fn print_section(_: &CommandLine) -> Result<()> {
    let Some(directory) = find_bril_benchmarks() else { return Ok(()) };
    let mut with_args = Vec::new();
    let mut without_args = Vec::new();
    for path in list_files(&directory, "bril") {
        if !path.with_extension("prof").is_file() {
            continue;
        }
        match load_benchmark(&path) {
            Ok(benchmark) if benchmark.input.args.is_empty() => without_args.push(benchmark),
            Ok(benchmark) => with_args.push(benchmark),
            Err(error) => eprintln!("note: skipped {}: {error}", path.display()),
        }
    }

    let mut table = Table::default();
    for (level, pipeline) in [("`-O1`", Pipeline::textbook()), ("`-O`", Pipeline::full())] {
        for (label, benchmarks) in [("with arguments", &with_args), ("without", &without_args)] {
            table.add_row().set_cell("Level", level);
            table.set_cell("Programs", format!("{} {label}", benchmarks.len()));
            measure_ratios(benchmarks, &pipeline)?.fill_row(&mut table, benchmarks);
        }
    }
    println!("{table}");
    println!("{}", run_ablation_study(&with_args, &without_args)?);
    Ok(())
}

/// Returns the scores with each pass skipped, the highest (worst) score first.
fn run_ablation_study(with_args: &[Benchmark], without_args: &[Benchmark]) -> Result<Table> {
    let baseline = measure_ratios(with_args, &Pipeline::full())?;
    let mut ablations = Vec::new();
    for pass in Pipeline::full().with_bril_lowering().passes() {
        if REQUIRED_PASSES.contains(&pass.name) {
            continue;
        }
        let pipeline = Pipeline::full().without(pass.name);
        let ratios = measure_ratios(with_args, &pipeline)?;
        let regressions =
            ratios.dynamic.iter().zip(&baseline.dynamic).map(|(ablated, full)| ablated / full);
        ablations.push(Ablation {
            pass_name: pass.name,
            score: ratios.compute_score(),
            worst_regression: regressions.fold(1.0, f64::max),
            score_without_args: measure_ratios(without_args, &pipeline)?.compute_score(),
        });
    }
    ablations.sort_by(|a, b| b.score.total_cmp(&a.score));

    let mut table = Table::default();
    for ablation in ablations {
        table.add_row().set_cell("Skipped pass", format!("`{}`", ablation.pass_name));
        table.set_cell("Score", format!("{:.4}", ablation.score));
        table.set_cell("Worst regression", format!("{:.2}×", ablation.worst_regression));
        table.set_cell("Score without arguments", format!("{:.4}", ablation.score_without_args));
    }
    Ok(table)
}

/// Loads and runs the benchmark at `path`. Fails if it uses an unsupported Bril extension.
fn load_benchmark(path: &Path) -> Result<Benchmark> {
    let source = Source::read(path, None)?;
    let module = source.lower(&[]).map_err(|errors| errors[0].message.clone())?;
    let input = Input::parse(&module, &source.recorded_args().unwrap_or_default())?;
    let original_run = run_module(&module, Engine::Fast, &input);
    Ok(Benchmark { source, module, input, original_run })
}

fn measure_ratios(benchmarks: &[Benchmark], pipeline: &Pipeline) -> Result<CountRatios> {
    let mut ratios = CountRatios::default();
    for Benchmark { source, module, input, original_run } in benchmarks {
        let options = Options::new(pipeline.clone()).with_bril_lowering(source);
        let optimised = Optimised::without_validation(module.clone(), &options, None)
            .map_err(|finding| finding.describe(module))?;
        let optimised_run = run_module(&optimised.module, Engine::Fast, input);
        if optimised_run.output != original_run.output {
            return Err(format!("the output of {} differs after {pipeline}", source.name).into());
        }
        let dynamic_ratio =
            optimised_run.outcome.executed as f64 / original_run.outcome.executed as f64;
        ratios.dynamic.push(dynamic_ratio.max(MIN_DYNAMIC_RATIO));
        ratios.code_size.push(optimised.module.size() as f64 / module.size() as f64);
    }
    Ok(ratios)
}

impl CountRatios {
    fn compute_score(&self) -> f64 {
        compute_geometric_mean(&self.dynamic)
    }

    /// Writes a summary of these ratios, measured on `benchmarks`, to the current row of `table`.
    fn fill_row(&self, table: &mut Table, benchmarks: &[Benchmark]) {
        let mean_growth = self.code_size.iter().sum::<f64>() / self.code_size.len() as f64;
        let mut max_growth: f64 = 0.0;
        for (&growth, benchmark) in self.code_size.iter().zip(benchmarks) {
            if benchmark.module.size() > SMALL_PROGRAM_SIZE {
                max_growth = max_growth.max(growth);
            }
        }
        table.set_cell("Score", format!("{:.4}", self.compute_score()));
        table.set_cell("Regressions", self.dynamic.iter().filter(|&&ratio| ratio > 1.0).count());
        table.set_cell("Mean code growth", format!("{mean_growth:.2}×"));
        table.set_cell("Maximum code growth", format!("{max_growth:.2}×"));
    }
}
