//! `statemill markov`.

mod simulate;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::files;
use super::session::Session;
use super::values::parse_count;
use crate::markov::{Chain, Question};
use crate::{Error, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Estimate how likely the target is and how long it takes, from many trials
    Simulate(simulate::Simulate),
    /// Find the first of many runs that reaches the target without coming back to the start
    Race(simulate::RaceRuns),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Simulate(command) => command.run(session),
            Self::Race(command) => command.run(session),
        }
    }
}

/// A chain and a walk on it.
#[derive(Args)]
struct Walk {
    /// A CSV file with from, to and probability columns; - for standard input; or nokotan
    chain: PathBuf,
    /// The state to start in
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    start: Option<String>,
    /// A state to reach; may be repeated
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    target: Vec<String>,
    /// Cut a walk off after this many steps
    #[arg(long, value_name = "N", default_value_t = Question::DEFAULT_MAX_STEPS, value_parser = parse_count::<u64>)]
    max_steps: u64,
}

impl Walk {
    fn load(self, session: &Session) -> Result<(Chain, Question)> {
        let (chain, usual) = if self.chain == Path::new("nokotan") {
            (Chain::nokotan(), Some(Question::nokotan()))
        } else {
            let (name, source) = files::open(&self.chain)?;
            (Chain::read(&name, source)?, None)
        };
        session.warn(chain.warnings());
        let lacks = |flag: &str| Error::input(format!("this chain needs {flag} STATE"));
        let start = self
            .start
            .or(usual.as_ref().map(|usual| usual.start.clone()))
            .ok_or_else(|| lacks("--start"))?;
        let targets = Some(self.target)
            .filter(|targets| !targets.is_empty())
            .or(usual.map(|usual| usual.targets))
            .ok_or_else(|| lacks("--target"))?;
        let mut question = Question::new(start, targets);
        question.max_steps = self.max_steps;
        Ok((chain, question))
    }
}
