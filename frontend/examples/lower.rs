//! Lowers an IMP file and reports the throughput: `cargo run --release --example lower FILE`.
//! Writes the IR to standard output, and the elapsed time or the errors to standard error.

use std::error::Error;
use std::time::Instant;

use imp_frontend::imp;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: lower FILE")?;
    let text = std::fs::read_to_string(path)?;
    let start = Instant::now();
    let result = imp::lower(&text, &imp::Options::default());
    let seconds = start.elapsed().as_secs_f64();
    let module = result.map_err(|errors| {
        for error in &errors {
            let snippet = &text[error.span.range()];
            let help = error.help.as_deref().unwrap_or("");
            eprintln!("at `{snippet}`: {error} ({help})");
        }
        "the program has errors"
    })?;
    imp_ir::verify(&module)?;
    print!("{module}");
    let inst_count = module.size();
    let rate = inst_count as f64 / seconds / 1e6;
    eprintln!("{inst_count} instructions in {seconds:.3} s: {rate:.1} million per second");
    Ok(())
}
