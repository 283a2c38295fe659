//! The results of a study: one a row, and curves over its first axis.

use std::collections::HashMap;
use std::io::Write;

use statemill_runtime::files::Table;
use statemill_runtime::message::field;

use crate::exhibits::chart::{Chart, MAX_CURVES, Marks};
use crate::exhibits::{Exhibit, Exhibits};
use crate::markov::{
    CheckResult, Estimates, Headline, Point, Quantity, Setting, Simulation, SimulationResult,
    Solution, Solve, Source,
};
use crate::{Error, Result};

#[derive(Default)]
pub struct StudyTable {
    is_wanted: bool,
    /// Each cell with its title. A column that is empty throughout is left out.
    rows: Vec<Vec<(String, String)>>,
    /// For each row: its curve's name in two parts, and its point.
    points: Vec<([String; 2], f64, f64)>,
    axes: (String, &'static str),
}

fn cell(title: &str, value: Option<impl ToString>) -> (String, String) {
    (title.into(), value.map(|value| value.to_string()).unwrap_or_default())
}

fn number(title: &str, value: Option<f64>) -> (String, String) {
    cell(title, value.map(|value| format!("{value:?}")))
}

impl StudyTable {
    fn new(
        exhibits: &Exhibits,
        across: Option<&str>,
        example: impl std::fmt::Display,
    ) -> Result<Self> {
        if exhibits.has_plot() && across.is_none() {
            return Err(Error::input(format!(
                "{} needs a list or a range, as in {example}",
                field("plot")
            )));
        }
        Ok(Self {
            is_wanted: exhibits.any(),
            axes: (across.unwrap_or_default().into(), "value"),
            ..Self::default()
        })
    }

    /// Gathers what a plot needs even if no file is to be saved.
    pub fn keep_for_plot(&mut self) {
        self.is_wanted |= !self.axes.0.is_empty();
    }

    pub fn over_constants(source: &Source, exhibits: &Exhibits) -> Result<Self> {
        Self::new(exhibits, source.varied().next(), field("const").is("p=0.1:0.1:0.5"))
    }

    pub fn over_horizons(job: &Solve, exhibits: &Exhibits) -> Result<Self> {
        Self::new(
            exhibits,
            (job.horizons.len() > 1).then_some("within"),
            field("within").is("1:10"),
        )
    }

    fn add(
        &mut self,
        constants: &[(String, Setting)],
        what: &str,
        height: Option<f64>,
        cells: Vec<(String, String)>,
    ) {
        if !self.is_wanted {
            return;
        }
        let settings = constants.iter().map(|(name, value)| cell(name, Some(value)));
        self.rows.push(settings.chain(cells).collect());
        let Some(((_, across), others)) = constants.split_first() else { return };
        let across = across.to_string();
        let across = across.parse().unwrap_or(f64::from(across == "true"));
        let others = Vec::from_iter(others.iter().map(|(name, value)| format!("{name}={value}")));
        self.points.push(([what.into(), others.join(", ")], across, height.unwrap_or(f64::NAN)));
    }

    pub fn add_check(&mut self, Point { constants, report, .. }: &Point<CheckResult>) {
        let result = &report.answer;
        let end = |end: usize| result.range.as_ref().map(|range| &range[end]);
        let cells = vec![
            cell("name", result.name.as_ref()),
            cell("property", Some(&result.property)),
            cell("value", result.value.as_ref()),
            cell("least", end(0)),
            cell("greatest", end(1)),
            number("relative_error", Some(result.relative_error)),
            number("absolute_error", result.absolute_error),
            cell("states", Some(result.states)),
        ];
        let what = result.name.as_ref().unwrap_or(&result.property);
        self.add(constants, what, result.value.as_ref().map(Quantity::to_f64), cells);
    }

    pub(super) fn add_estimates(
        &mut self,
        job: &Simulation,
        constants: &[(String, Setting)],
        found: &Estimates,
    ) {
        for result in &found.estimates {
            self.add_estimate(
                constants,
                job.question.property.as_deref(),
                job.headline(result),
                result,
            );
        }
    }

    pub(super) fn of_estimates(found: &Estimates) -> Self {
        let mut table = Self { is_wanted: true, ..Self::default() };
        found
            .estimates
            .iter()
            .for_each(|result| table.add_estimate(&[], None, result.headline(), result));
        table
    }

    fn add_estimate(
        &mut self,
        constants: &[(String, Setting)],
        property: Option<&str>,
        Headline { name: what, value: estimate, low, high, is_approximate, .. }: Headline,
        result: &SimulationResult,
    ) {
        let holds = result
            .test
            .map(|test| test.holds.map_or("undecided".into(), |holds| holds.to_string()));
        let cells = vec![
            cell("name", result.name.as_ref()),
            cell("property", result.property.as_ref()),
            cell("holds", holds),
            number("estimate", estimate),
            number("low", low),
            number("high", high),
            cell("trials", Some(result.trials)),
            cell("hits", Some(result.hits)),
            cell("censored", Some(result.censored)),
            cell("seed", Some(result.seed)),
            cell("approximate", is_approximate.then_some(true)),
        ];
        self.axes.1 = if self.rows.is_empty() || self.axes.1 == what { what } else { "value" };
        let title = result.name.as_deref().or(result.property.as_deref()).or(property);
        self.add(constants, title.unwrap_or(what), estimate, cells);
    }

    pub fn add_solution(&mut self, solution: &Solution) {
        let cells = vec![
            cell("start", solution.start.as_ref()),
            cell("within", solution.within),
            number("within_time", solution.within_time),
            cell("within_probability", solution.within_probability.as_ref()),
            cell("hit_probability", Some(&solution.hit_probability)),
            cell("mean_time", solution.mean_time.as_ref()),
            cell("variance_time", solution.variance_time.as_ref()),
            cell("mean_steps", Some(&solution.mean_steps)),
            cell("variance_steps", Some(&solution.variance_steps)),
            cell("mean_visits", solution.mean_visits.as_ref()),
            cell("mean_reward", solution.mean_reward.as_ref()),
            number("relative_error", Some(solution.relative_error)),
            number("absolute_error", solution.absolute_error),
        ];
        self.add(&[], "", None, cells);
        self.axes =
            (if solution.within_time.is_some() { "time" } else { "steps" }.into(), "probability");
        let across = solution.within_time.or(solution.within.map(|steps| steps as f64));
        if let Some((across, height)) =
            across.zip(solution.within_probability.as_ref()).filter(|_| self.is_wanted)
        {
            let names = [
                "The probability of a hit so far".into(),
                solution.start.clone().unwrap_or_default(),
            ];
            self.points.push((names, across, height.to_f64()));
        }
    }

    /// Saves the results, or if the study's `outcome` is an error those so far, as a part.
    pub fn save(&self, exhibits: &Exhibits, outcome: Result<()>) -> Result<()> {
        if self.rows.is_empty() { outcome } else { exhibits.save_after(outcome, self) }
    }
}

impl Exhibit for StudyTable {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        let Some(first) = self.rows.first() else { return Ok(()) };
        let is_used = |&column: &usize| self.rows.iter().any(|row| !row[column].1.is_empty());
        let columns = Vec::from_iter((0..first.len()).filter(is_used));
        let mut table = Table::new(target, columns.iter().map(|&column| &first[column].0))?;
        for row in &self.rows {
            table.row_of(columns.iter().map(|&column| &row[column].1))?;
        }
        table.finish()
    }

    fn chart(&self) -> Result<Chart> {
        let Some(([title, _], ..)) = self.points.first() else {
            return Err(Error::input("there is nothing to plot"));
        };
        let is_one_measure = self.points.iter().all(|([what, _], ..)| what == title);
        let mut places = HashMap::new();
        let mut curves = Vec::<(String, Vec<(f64, f64)>)>::new();
        for (names, across, height) in &self.points {
            let place = *places.entry(names).or_insert_with(|| {
                let parts =
                    names[usize::from(is_one_measure)..].iter().filter(|name| !name.is_empty());
                curves.push((Vec::from_iter(parts.cloned()).join(", "), Vec::new()));
                curves.len() - 1
            });
            curves[place].1.extend(height.is_finite().then_some((*across, *height)));
        }
        if curves.len() > MAX_CURVES {
            return Err(Error::limit(format!(
                "{} curves are more than the {MAX_CURVES} that a plot tells apart",
                curves.len()
            )));
        }
        curves.iter_mut().for_each(|(_, points)| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
        let marks = Marks::Curves { across: self.axes.0.clone(), curves };
        Ok(Chart::new(if is_one_measure { title } else { "" }, ["", self.axes.1], marks))
    }
}
