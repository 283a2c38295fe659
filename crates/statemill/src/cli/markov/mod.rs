//! `statemill markov`.

mod check;
mod describe;
mod distribution;
mod fit;
mod race;
mod simulate;
mod solve;
mod walk;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use statemill_runtime::memory::parse_bytes;
use statemill_runtime::text::quote;

use super::embedding::Input;
use super::session::Session;
use super::values::parse_count;
use super::words::rounded;
use crate::markov::{Chain, Limits, Quantity, Question, Reading};
use crate::{Error, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Compute how likely the target is and how long it takes, with a bound on the error
    Solve(solve::SolveChain),
    /// Estimate the same from many trials
    Simulate(simulate::Simulate),
    /// Compute the values of properties in the PRISM language
    Check(check::CheckProperties),
    /// Find the classes, periods, absorbing states and stationary distribution
    Describe(describe::DescribeChain),
    /// Print sample paths
    Walk(walk::WalkPaths),
    /// Find the first of many runs that reaches the target without coming back to the start
    Race(race::RaceRuns),
    /// Make a chain from observed sequences
    Fit(fit::FitChain),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Solve(command) => command.run(session),
            Self::Simulate(command) => command.run(session),
            Self::Check(command) => command.run(session),
            Self::Describe(command) => command.run(session),
            Self::Walk(command) => command.run(session),
            Self::Race(command) => command.run(session),
            Self::Fit(command) => command.run(session),
        }
    }
}

/// A chain, and how to read it.
#[derive(Args)]
struct Source {
    /// A matrix or edge list (.csv), .mtx, .tra or a PRISM model; - for standard input; or nokotan
    chain: PathBuf,
    /// Set open constants of a PRISM model, as in N=16,p=0.5; may be repeated
    #[arg(long = "const", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = parse_constant)]
    constants: Vec<(String, String)>,
    /// The labels of an explicit chain [default: the .lab file beside a .tra file]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// What each step earns: a file of STATE,REWARD lines, or the name of a PRISM model's rewards
    #[arg(long, alias = "reward", value_name = "FILE|NAME")]
    rewards: Option<String>,
    /// Scale every row to sum to 1
    #[arg(long)]
    normalize: bool,
    /// Take the columns as the sources
    #[arg(long)]
    transpose: bool,
    /// The memory for a model's states, and for solving [default: half of what is free]
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    max_memory: Option<u64>,
}

fn parse_constant(text: &str) -> Result<(String, String)> {
    let (name, value) = text
        .split_once('=')
        .ok_or_else(|| Error::input(format!("{} is not like N=16", quote(text))))?;
    Ok((name.trim().into(), value.trim().into()))
}

impl Source {
    fn load(&self, session: &Session) -> Result<Chain> {
        let mut reading = Reading::new();
        (reading.normalize, reading.transpose) = (self.normalize, self.transpose);
        (reading.constants, reading.max_memory) = (self.constants.clone(), self.max_memory);
        let mut chain = match session.take_input() {
            Some(Input::Matrix(states, entries)) => Chain::from_entries(states, entries, &reading)?,
            _ if self.chain == Path::new("nokotan") => Chain::nokotan(),
            _ => session.open(&self.chain).and_then(|(name, source)| {
                Chain::read(&session.context, &name, source, &reading)
            })?,
        };
        session.warn(chain.warnings());
        let is_explicit =
            self.chain.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tra"));
        let beside = Some(self.chain.with_extension("lab"))
            .filter(|path| is_explicit && (path.exists() || session.given_file(path).is_some()));
        if let Some(path) = self.labels.clone().or(beside) {
            session.open(&path).and_then(|(name, source)| chain.read_labels(&name, source))?;
        }
        if let Some(path) = self.rewards.as_deref().filter(|path| !chain.has_rewards(path)) {
            session
                .open(Path::new(path))
                .and_then(|(name, source)| chain.read_rewards(&name, source))?;
        }
        Ok(chain)
    }
}

/// A chain and a walk on it.
#[derive(Args)]
struct Route {
    #[command(flatten)]
    source: Source,
    /// The state to start in [default: the chain's initial state]
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    start: Option<String>,
    /// States to reach: names, a label or a PRISM formula; may be repeated
    #[arg(long, value_name = "STATES", allow_negative_numbers = true)]
    target: Vec<String>,
    /// In place of a target, a property such as 'P=? [ F<=20 "full" ]' or 'R=? [ F done ]'
    #[arg(long, conflicts_with = "target")]
    property: Option<String>,
}

impl Route {
    fn load(&self, session: &Session, count_visits: Option<String>) -> Result<(Chain, Question)> {
        let mut question = Question::default();
        (question.start, question.targets, question.property) =
            (self.start.clone(), self.target.clone(), self.property.clone());
        (question.rewards, question.count_visits) = (self.source.rewards.clone(), count_visits);
        Ok((self.source.load(session)?, question))
    }
}

#[derive(Args)]
struct Effort {
    /// Give up on a value after about this many multiplications
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT_MAX_OPERATIONS, value_parser = parse_count::<u64>)]
    max_operations: u64,
}

impl Effort {
    fn limits(&self, source: &Source) -> Limits {
        let mut limits = Limits::default();
        (limits.max_memory, limits.max_operations) = (source.max_memory, self.max_operations);
        limits
    }
}

/// A quantity with the digits that its error leaves it.
fn digits_of(quantity: &Quantity) -> String {
    let digits = (-quantity.relative_error().log10()).clamp(6.0, 15.0) as usize;
    match quantity.to_f64() {
        _ if quantity.is_text() || quantity.to_bool().is_some() => quantity.to_string(),
        f64::INFINITY => "infinite".into(),
        // Only the graph may say that a probability is 1.
        value if value < 1.0 && rounded(value, digits) == "1" => value.to_string(),
        value => rounded(value, digits),
    }
}

fn accuracy(relative_error: f64) -> String {
    if relative_error == 0.0 {
        "exact".into()
    } else {
        format!("relative error under {:.0e}", 10f64.powf(relative_error.log10().ceil()))
    }
}

fn size(states: usize, transitions: usize) -> String {
    format!(
        "{}, {}",
        super::words::counted(states, "state"),
        super::words::counted(transitions, "transition")
    )
}
