//! `statemill sync`.

mod sample;
pub mod solve;

use clap::Subcommand;

use super::session::Session;
use crate::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Find a shortest reset word for each automaton in a file
    Solve(solve::Solve),
    /// Draw random automata, and count their shortest reset lengths
    Sample(sample::Draw),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Solve(command) => command.run(session),
            Self::Sample(command) => command.run(session),
        }
    }
}
