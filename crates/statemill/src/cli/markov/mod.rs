//! `statemill markov`.

mod check;
mod describe;
pub mod estimates;
mod fit;
mod race;
mod simulate;
mod solve;
mod source;
mod table;
mod walk;

use clap::{Args, Subcommand};

use self::source::Source;
use super::session::{Describe, Session};
use super::values::parse_count;
use super::words::{counted, rounded};
use crate::Result;
use crate::markov::{self, Limits, Point, Quantity, Question};

#[derive(Subcommand)]
pub enum Command {
    /// Compute how likely the target is and how long it takes, with a bound on the error
    Solve(solve::SolveChain),
    /// Estimate the same from many trials
    Simulate(Box<simulate::Simulate>),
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

/// A chain and a walk on it.
#[derive(Args)]
struct Route {
    #[command(flatten)]
    source: Source,
    /// The state to start in; `solve` also takes several, `all`, or shares as in a:0.9,b:0.1 [default: the chain's initial state]
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    start: Option<String>,
    /// States to reach: names, a label or a PRISM formula; may be repeated
    #[arg(long, value_name = "STATES", allow_negative_numbers = true)]
    target: Vec<String>,
    /// In place of a target, a property such as 'P=? [ F<=20 "full" ]' or 'R=? [ F done ]'; `simulate` takes several
    #[arg(long, conflicts_with = "target")]
    property: Vec<String>,
}

impl Route {
    fn open(
        &self,
        session: &Session,
        count_visits: Option<String>,
    ) -> Result<(markov::Source, Question)> {
        let source = self.source.open(session)?;
        let mut question = Question::default().with_targets(self.target.clone());
        question.start = self.start.clone();
        question.property = (!self.property.is_empty()).then(|| self.property.join("\n;"));
        question.rewards = source.rewards().map(String::from);
        question.count_visits = count_visits;
        Ok((source, question))
    }
}

/// Prints one result of a study as a `line`, or the only result of a job in full.
fn report_point<T: serde::Serialize + Describe>(
    session: &Session,
    point: &Point<T>,
    line: impl FnOnce(&T) -> String,
) -> Result<()> {
    let answer = &point.report.answer;
    session.emit(point, || {
        if point.constants.is_empty() {
            return answer.describe_with(&point.report.run).to_string();
        }
        let settings = point
            .constants
            .iter()
            .map(|(name, value)| format!("{:10}  ", format!("{name}={value}")));
        format!("{}{}\n", String::from_iter(settings), line(answer))
    })
}

#[derive(Args)]
struct Effort {
    /// The bound on each value's relative error that is wanted
    #[arg(long, value_name = "ERROR", default_value = "1e-6")]
    precision: f64,
    /// Give up on a value after about this many multiplications
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT_MAX_OPERATIONS, value_parser = parse_count::<u64>)]
    max_operations: u64,
}

impl Effort {
    fn limits(&self, source: &Source) -> Limits {
        let mut limits = Limits::default();
        limits.max_memory = source.max_memory;
        limits.precision = self.precision;
        limits.max_operations = self.max_operations;
        limits
    }
}

/// A quantity with the digits that its error leaves it.
fn digits_of(quantity: &Quantity) -> String {
    let digits = (-quantity.relative_error().log10()).clamp(1.0, 15.0) as usize;
    match quantity.to_f64() {
        _ if quantity.is_text() || quantity.to_bool().is_some() => quantity.to_string(),
        f64::INFINITY => "infinite".into(),
        _ if quantity.relative_error() >= 1.0 => {
            format!("0 ± {:.0e}", power_above(quantity.to_f64().abs() + quantity.absolute_error()))
        }
        // Only the graph may say that a probability is 1.
        value if value < 1.0 && rounded(value, digits) == "1" => value.to_string(),
        value => rounded(value, digits),
    }
}

fn power_above(bound: f64) -> f64 {
    10f64.powf(bound.log10().ceil())
}

fn accuracy(relative_error: f64, absolute_error: Option<f64>) -> String {
    match absolute_error {
        Some(bound) => format!(
            "absolute error under {:.0e} where terms cancel or a value is tiny",
            power_above(bound)
        ),
        None if relative_error == 0.0 => "exact".into(),
        None => format!("relative error under {:.0e}", power_above(relative_error)),
    }
}

fn size(states: usize, transitions: usize) -> String {
    format!("{}, {}", counted(states, "state"), counted(transitions, "transition"))
}
