//! The flags that say how to read a chain.

use std::path::PathBuf;

use clap::Args;
use statemill_runtime::memory::parse_bytes;
use statemill_runtime::text::quote;

use super::table::Table;
use crate::cli::session::Session;
use crate::markov::{self, Reading};
use crate::{Error, Result};

#[derive(Args)]
pub struct Source {
    /// A matrix or edge list (.csv, .xlsx, .ods), .mtx, .tra, or a model in PRISM's language, JANI or SBML; - for standard input; or nokotan
    chain: PathBuf,
    /// Set constants, as in N=16,p=0.5; `check` and `simulate` also take p=0.1,0.2 and p=0.1:0.1:0.5
    #[arg(long = "const", value_name = "NAME=VALUE")]
    constants: Vec<String>,
    /// The labels of an explicit chain [default: the .lab file beside a .tra file]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// What each step or unit of time earns: files of STATE,REWARD lines, .srew or .trew, or the name of a model's rewards
    #[arg(long, value_name = "FILE|NAME")]
    rewards: Vec<String>,
    /// Make a chain of a decision process, by a table of states and actions
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The numbers are rates in continuous time; a matrix may be a generator
    #[arg(long)]
    rates: bool,
    /// Scale every row to sum to 1
    #[arg(long)]
    normalize: bool,
    /// Take the columns as the sources
    #[arg(long)]
    transpose: bool,
    #[command(flatten)]
    table: Table,
    /// The memory for a model's states, and for solving [default: half of what is free]
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub max_memory: Option<u64>,
}

/// A piece between commas that has no `=` goes on with the list before it.
fn parse_constants(flags: &[String]) -> Result<Vec<(String, String)>> {
    let mut constants = Vec::<(String, String)>::new();
    for flag in flags {
        for (place, piece) in flag.split(',').enumerate() {
            match (piece.split_once('='), constants.last_mut()) {
                (Some((name, value)), _) => {
                    let name = name.trim();
                    if constants.iter().any(|(known, _)| known == name) {
                        return Err(
                            Error::input(format!("{} is set twice", quote(name))).at("--const")
                        );
                    }
                    constants.push((name.into(), value.trim().into()));
                }
                (None, Some((_, values))) if place > 0 => *values += &format!(",{piece}"),
                _ => {
                    return Err(
                        Error::input(format!("{} is not like N=16", quote(piece))).at("--const")
                    );
                }
            }
        }
    }
    Ok(constants)
}

impl Source {
    pub fn open(&self, session: &Session) -> Result<markov::Source> {
        let mut reading = Reading::new()
            .with_normalize(self.normalize)
            .with_transpose(self.transpose)
            .with_rates(self.rates)
            .with_layout(self.table.layout());
        reading.max_memory = self.max_memory;
        let constants = parse_constants(&self.constants)?;
        let files = &session.files;
        let has_rewards = !self.rewards.is_empty();
        let mut source =
            markov::Source::open(files, &self.chain, &reading, self.labels.is_some(), has_rewards)?;
        constants.iter().for_each(|(name, value)| source.set_constant(name, value));
        self.labels.iter().try_for_each(|path| source.open_labels(files, path))?;
        source.open_rewards(files, &self.rewards)?;
        self.policy.iter().try_for_each(|path| source.open_policy(files, path))?;
        Ok(source)
    }
}
