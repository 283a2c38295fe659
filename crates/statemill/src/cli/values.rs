//! The values of flags.

use clap::Args;
pub use statemill_runtime::number::{parse_count, parse_probability};

use crate::{Result, Share};

#[derive(Args)]
pub struct Seed {
    /// What decides the random draws [default: a new one, which is reported]
    #[arg(long, value_parser = parse_count::<u64>)]
    seed: Option<u64>,
}

impl Seed {
    pub fn or_random(&self) -> Result<u64> {
        self.of(&Share::default())
    }

    /// The seed that all parts of a job have.
    pub fn of(&self, share: &Share) -> Result<u64> {
        share.seed(self.seed)
    }

    pub fn is_given(&self) -> bool {
        self.seed.is_some()
    }
}
