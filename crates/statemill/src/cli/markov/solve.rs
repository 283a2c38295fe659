//! `statemill markov solve`.

use std::path::PathBuf;

use clap::Args;

use super::{Effort, Route, accuracy, digits_of, size};
use crate::Result;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, aligned, counted, describe_run};
use crate::exhibits::markov::StudyTable;
use crate::markov::{Quantity, Solution, Solve};

#[derive(Args)]
pub struct SolveChain {
    #[command(flatten)]
    route: Route,
    /// Also find the probability of a hit within this many steps or this time: 30, 1,2,5 or 0:0.5:10
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    within: Option<String>,
    /// Find the mean number of visits to these states; starting in one is a visit
    #[arg(long, value_name = "STATES", allow_negative_numbers = true)]
    count_visits: Option<String>,
    /// Give fractions
    #[arg(long)]
    exact: bool,
    /// Save the results as a table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save them as curves over --within, one for each start (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    effort: Effort,
}

impl SolveChain {
    pub fn run(self, session: &Session) -> Result<()> {
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let mut job = Solve::default()
            .with_exact(self.exact)
            .with_limits(self.effort.limits(&self.route.source));
        self.within.iter().try_for_each(|within| job.set_within(within))?;
        let mut table = StudyTable::over_horizons(&job, &exhibits)?;
        let (source, question) = self.route.open(session, self.count_visits)?;
        let report = job.with_question(question).run_each(&session.context, &source)?;
        let solutions = &report.answer;
        solutions.iter().for_each(|solution| table.add_solution(solution));
        if solutions.len() == 1 || session.settings.json {
            solutions
                .iter()
                .try_for_each(|solution| session.report(&report.with_answer(solution.clone())))?;
        } else {
            let footer = summary(solutions).with("time", describe_run(&report.run, Solution::WORK));
            session.print(&format!("{}\n{footer}", in_columns(solutions)))?;
        }
        table.save(&exhibits, Ok(()))
    }
}

/// The values of a solution that do not depend on its horizon, each with its label.
fn lasting_values(solution: &Solution) -> impl Iterator<Item = (&'static str, &Quantity)> {
    let is_discrete = solution.mean_time.is_none();
    let values = [
        ("mean time", solution.mean_time.as_ref()),
        ("variance of time", solution.variance_time.as_ref()),
        ("mean steps", Some(&solution.mean_steps)),
        ("variance of steps", Some(&solution.variance_steps).filter(|_| is_discrete)),
        ("mean visits", solution.mean_visits.as_ref()),
        ("mean reward", solution.mean_reward.as_ref()),
    ];
    values.into_iter().filter_map(|(label, value)| Some((label, value?)))
}

/// A line for each solution.
fn in_columns(solutions: &[Solution]) -> String {
    let cells = |solution: &Solution| {
        let within = solution
            .within
            .map(|steps| steps.to_string())
            .or(solution.within_time.map(|time| time.to_string()));
        let keys = [
            ("start", solution.start.clone()),
            ("within", within),
            ("probability", solution.within_probability.as_ref().map(digits_of)),
        ];
        let values = [("hit probability", &solution.hit_probability)]
            .into_iter()
            .chain(lasting_values(solution));
        let values = values
            .filter(|(label, _)| !label.starts_with("variance"))
            .map(|(label, value)| (label, Some(digits_of(value))));
        Vec::from_iter(
            keys.into_iter().chain(values).filter_map(|(label, cell)| Some((label, cell?))),
        )
    };
    let titles = cells(&solutions[0]).into_iter().map(|(label, _)| label.to_owned()).collect();
    let row = |solution| cells(solution).into_iter().map(|(_, cell)| cell).collect();
    let rows = Vec::from_iter([titles].into_iter().chain(solutions.iter().map(row)));
    aligned(&rows).map(|line| line + "\n").collect()
}

fn summary(solutions: &[Solution]) -> Facts {
    let relative = solutions.iter().map(|solution| solution.relative_error).fold(0.0, f64::max);
    let absolute = solutions.iter().filter_map(|solution| solution.absolute_error).reduce(f64::max);
    Facts::default()
        .with("chain", size(solutions[0].states, solutions[0].transitions))
        .with("accuracy", accuracy(relative, absolute))
}

impl Describe for Solution {
    const WORK: &'static str = "states";

    fn describe(&self) -> Facts {
        let within = match self.within_time {
            Some(time) => format!("within time {time}"),
            None => format!("within {}", counted(self.within.unwrap_or(0), "step")),
        };
        Facts::default()
            .with("chain", size(self.states, self.transitions))
            .with("hit probability", digits_of(&self.hit_probability))
            .maybe(&within, self.within_probability.as_ref().map(digits_of))
            .with_all(lasting_values(self).map(|(label, value)| (label, digits_of(value))))
            .with("accuracy", accuracy(self.relative_error, self.absolute_error))
    }
}
