//! Executes the IR on either of two engines.
//!
//! The [`reference`](mod@reference) interpreter walks the IR and defines its semantics. The
//! register-based bytecode VM is the default engine. It produces the same output, exit status and
//! instruction count.
//!
//! ```
//! use imp_interp::{BufferedIo, Engine, Executable, ExitStatus, Limits};
//! use imp_ir::Const;
//!
//! let text = "fun @main(x: int) {\nentry:\n y = x * x\n print(y)\n return\n}\n";
//! let module = imp_ir::text::parse(text).unwrap();
//! let executable = Executable::new(&module, Engine::Fast);
//!
//! let mut io = BufferedIo::default();
//! let outcome = executable.run(&[Const::Int(12.into())], &mut io, &Limits::default());
//! assert_eq!((outcome.status, outcome.executed), (ExitStatus::Finished, 3));
//! assert_eq!(io.output, b"144\n");
//! ```

mod bounds;
mod executable;
mod fault;
mod host;
mod input;
mod limits;
mod meter;
mod outcome;
mod print;
mod profile;
pub mod reference;
mod sequence;
mod tagged;
mod vm;

pub use executable::{Engine, Executable};
pub use host::{BufferedIo, Host};
pub use input::{Input, InputError, list_main_parameters, parse_value};
pub use limits::Limits;
pub use outcome::{ExitStatus, Limit, Outcome, RuntimeError, UndefinedBehaviour};
pub use profile::Profile;
pub use sequence::{INFINITE_REPEAT_COUNT, Sequence, SequenceCursor};
