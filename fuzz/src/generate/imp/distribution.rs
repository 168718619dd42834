//! The probabilities of the generator's choices, which are drawn once for each program.

use fastrand::Rng;

use super::expressions::{EXPRESSION_TABLE, ExprGenerator};
use super::records::RECORD_STATEMENT_TABLE;
use super::statements::{STATEMENT_TABLE, StatementEmitter};
use crate::generate::random::{RngExt, SwarmTable};

pub(super) struct Distribution {
    pub statements: SwarmTable<StatementEmitter>,
    pub expressions: SwarmTable<ExprGenerator>,
    /// `None` if the program has no records.
    pub record_statements: Option<SwarmTable<StatementEmitter>>,
    pub has_arrays: bool,
    /// The percentage of constants that are near a limit of a 32-bit or 64-bit integer.
    pub boundary_percent: u8,
    /// The percentage of operands that are constants.
    pub constant_percent: u8,
    /// The percentage of assignments whose result is printed immediately.
    pub print_percent: u8,
}

impl Distribution {
    pub fn new(rng: &mut Rng, has_records: bool) -> Distribution {
        Distribution {
            boundary_percent: rng.choose_from(&[0, 5, 15, 50]),
            constant_percent: rng.choose_from(&[15, 30, 30, 60]),
            print_percent: rng.choose_from(&[10, 25, 45, 70]),
            has_arrays: rng.bool(),
            statements: SwarmTable::new(rng, STATEMENT_TABLE),
            expressions: SwarmTable::new(rng, EXPRESSION_TABLE),
            record_statements: has_records.then(|| SwarmTable::new(rng, RECORD_STATEMENT_TABLE)),
        }
    }

    pub fn has_records(&self) -> bool {
        self.record_statements.is_some()
    }
}
