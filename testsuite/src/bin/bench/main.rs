//! The benchmark, which is not part of the default build:
//!
//! ```sh
//! cargo build --release --workspace && target/release/bench [SECTION...]
//! ```
//!
//! It times whole `imp-opt` processes, and prints the Markdown tables of `docs/performance.md`.
//! `proofs` selects every section whose name starts with `proofs/`, such as `proofs/pairs`.
//! To add a section, add a module and a row to [`SECTIONS`].
#![forbid(unsafe_code)]

// One module per section.
mod bril;
mod check;
mod fuzz;
mod imp;
mod lambda;
mod llvm;
mod proofs;
mod report;
mod scaling;
mod score;
mod shapes;
mod small;
mod tagged;
mod typing;
mod wasm;

mod command;
mod cpu_time;
mod inputs;
mod stress_programs;
mod table;

use std::process::ExitCode;

use command::CommandLine;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One section of `docs/performance.md`.
struct Section {
    /// The command-line argument that selects it.
    name: &'static str,
    title: &'static str,
    /// Measures the given `imp-opt` executable and prints the results.
    print: fn(&CommandLine) -> Result<()>,
}

impl Section {
    /// Returns whether `argument` is the section's name, or the part of it before a `/`.
    fn is_selected_by(&self, argument: &str) -> bool {
        self.name == argument || self.name.split('/').next() == Some(argument)
    }
}

const SECTIONS: &[Section] = &[
    Section { name: "small", title: "A small program", print: small::print_section },
    Section { name: "scaling", title: "Large programs", print: scaling::print_section },
    Section { name: "score", title: "How much `-O` saves", print: score::print_section },
    Section {
        name: "proofs/benchmarks",
        title: "Proofs",
        print: proofs::benchmarks::print_section,
    },
    Section {
        name: "proofs/irreducible",
        title: "Proofs: irreducible control flow",
        print: proofs::irreducible::print_section,
    },
    Section {
        name: "proofs/external",
        title: "Proofs: Bril's example passes",
        print: proofs::external::print_section,
    },
    Section {
        name: "proofs/pairs",
        title: "Proofs: equivalent pairs",
        print: proofs::pairs::print_section,
    },
    Section {
        name: "proofs/rare-inputs",
        title: "Proofs: rare inputs",
        print: proofs::rare_inputs::print_section,
    },
    Section { name: "llvm", title: "Compile time against LLVM", print: llvm::print_section },
    Section { name: "shapes", title: "Stress tests", print: shapes::print_section },
    Section { name: "wasm", title: "Running Bril", print: wasm::print_section },
    Section { name: "imp", title: "Running IMP", print: imp::print_section },
    Section { name: "tagged", title: "Records and closures", print: tagged::print_section },
    Section { name: "lambda", title: "λc", print: lambda::print_section },
    Section { name: "typing", title: "Typing", print: typing::print_section },
    Section { name: "check", title: "Checking", print: check::print_section },
    Section { name: "bril", title: "Bril pipelines", print: bril::print_section },
    Section { name: "report", title: "The HTML report", print: report::print_section },
    Section { name: "fuzz", title: "Fuzzing", print: fuzz::print_section },
];

fn main() -> ExitCode {
    let selected_names: Vec<String> = std::env::args().skip(1).collect();
    match run_sections(&selected_names) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Runs the sections in `selected_names`, or all sections if it is empty.
fn run_sections(selected_names: &[String]) -> Result<()> {
    let is_known = |name: &str| SECTIONS.iter().any(|section| section.is_selected_by(name));
    if let Some(unknown) = selected_names.iter().find(|name| !is_known(name)) {
        let names: Vec<_> = SECTIONS.iter().map(|section| section.name).collect();
        let expected = names.join(", ");
        return Err(format!("unknown section `{unknown}`; expected one of {expected}").into());
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so the timings are not representative");
    }
    let imp_opt = CommandLine::find_imp_opt()?;
    for section in SECTIONS {
        if selected_names.is_empty()
            || selected_names.iter().any(|name| section.is_selected_by(name))
        {
            println!("## {}\n", section.title);
            (section.print)(&imp_opt)?;
        }
    }
    Ok(())
}
