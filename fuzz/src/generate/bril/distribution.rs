//! The probabilities of the generator's choices, which are redrawn for each test unit.

use fastrand::Rng;

use super::features::SwarmConfig;
use super::statements::{StatementEmitter, build_statement_table};
use crate::generate::random::{RngExt, SwarmTable};

pub(super) struct Distribution {
    pub statements: SwarmTable<StatementEmitter>,
    /// The percentage of operands that are new constants.
    pub constant_percent: u8,
    /// The percentage of results that overwrite an existing variable.
    pub overwrite_percent: u8,
    /// The percentage of statements whose results are printed immediately.
    pub print_percent: u8,
    /// The percentage of edges to the next block that fall through, without a `jmp`.
    pub fallthrough_percent: u8,
}

impl Distribution {
    pub fn new(rng: &mut Rng, config: &SwarmConfig) -> Distribution {
        Distribution {
            constant_percent: rng.choose_from(&[5, 15, 30, 70]),
            overwrite_percent: rng.choose_from(&[5, 25, 40, 70]),
            print_percent: rng.choose_from(&[0, 10, 30, 60]),
            fallthrough_percent: rng.choose_from(&[0, 50, 80, 100]),
            statements: SwarmTable::new(rng, &build_statement_table(config)),
        }
    }
}
