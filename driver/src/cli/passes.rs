//! `imp-opt passes`: lists the passes and pipelines.

use imp_opt::passes::{Pass, Pipeline, Step};

use crate::console::write_stdout;
use crate::error::CliError;

/// The column at which a pipeline specification is wrapped, excluding its indentation.
const MAX_LINE_WIDTH: usize = 90;

pub fn run_command() -> Result<(), CliError> {
    let mut text = "Passes:\n".to_owned();
    for pass in Pass::all() {
        text += &format!("  {:<18}{}\n", pass.name, pass.summary);
    }
    text += "\nPipelines, in the syntax of --passes (brackets iterate to a fixpoint):\n";
    for (level, pipeline) in
        [("-O1", Pipeline::textbook()), ("-Os", Pipeline::for_size()), ("-O", Pipeline::full())]
    {
        text += &format!("  {level:<5}{}\n", wrap_spec(&pipeline.to_string()));
    }
    text += "\nGroups:\n";
    for group in Step::groups() {
        let names: Vec<_> = group.passes().iter().map(|pass| pass.name).collect();
        text += &format!("  {:<18}{}\n", group.to_string(), names.join(", "));
    }
    text += &format!("\nAppended when the output is Bril:\n  {}\n", Pipeline::bril_lowering());
    write_stdout(&text)
}

/// Wraps the pipeline specification `spec`, aligning continuation lines with the first.
fn wrap_spec(spec: &str) -> String {
    let mut lines = vec![String::new()];
    for item in spec.split_inclusive(' ') {
        match lines.last_mut().filter(|line| line.len() + item.len() <= MAX_LINE_WIDTH) {
            Some(line) => line.push_str(item),
            None => lines.push(item.into()),
        }
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n       ")
}
