//! What a simulation saves: its study, or its trace, or its hitting times, or else its estimates.

use std::io::Write;

use statemill_runtime::files::Output;
use statemill_runtime::message::field;

use super::distribution::Distribution;
use super::study::StudyTable;
use super::trace::write_paths;
use crate::exhibits::chart::Chart;
use crate::exhibits::{Exhibit, Exhibits};
use crate::markov::{Estimates, Point, Simulation, SimulationResult, Source};
use crate::{Context, Error, Result};

pub struct SimulationExhibits<'a> {
    exhibits: &'a Exhibits,
    pub study: Option<StudyTable>,
    /// The answer, where no constant varies.
    only: Option<Estimates>,
    paths: Option<Output>,
}

impl<'a> SimulationExhibits<'a> {
    /// Has `job` gather what `exhibits` and a file of `paths` will show, or fails if there will be no such thing.
    pub fn new(
        job: &mut Simulation,
        source: &Source,
        exhibits: &'a Exhibits,
        paths: Option<Output>,
    ) -> Result<Self> {
        if paths.is_some() && job.trace.variables.is_empty() {
            return Err(Error::input(format!("{} is for {}", field("save_paths"), field("trace"))));
        }
        if paths.is_some() && job.trace.paths == 0 {
            job.trace.paths = u64::MAX;
        }
        let is_study = source.varied().next().is_some();
        match (is_study, job.trace.variables.is_empty()) {
            _ if !exhibits.any() && paths.is_none() => {}
            (true, false) => {
                return Err(Error::input(
                    "a trace is saved for one value of each constant, not for a range",
                ));
            }
            (false, true) if job.has_hitting_time()? => job.distribution = true,
            (false, true) if exhibits.has_plot() => return Err(nothing_to_plot()),
            _ => {}
        }
        let study = is_study.then(|| StudyTable::over_constants(source, exhibits)).transpose()?;
        Ok(Self { exhibits, study, only: None, paths })
    }

    pub fn add(&mut self, job: &Simulation, point: &Point<Estimates>) {
        match &mut self.study {
            Some(table) => table.add_estimates(job, &point.constants, &point.report.answer),
            None => {
                self.only = (self.exhibits.any() || self.paths.is_some())
                    .then(|| point.report.answer.clone())
            }
        }
    }

    /// Saves what there is, after a run of `job` that had this `outcome`.
    pub fn save(
        self,
        context: &Context,
        job: &Simulation,
        source: &Source,
        outcome: Result<()>,
    ) -> Result<()> {
        if let Some((file, trace)) =
            self.paths.as_ref().zip(self.only.as_ref().and_then(|only| only.trace.as_ref()))
        {
            file.write(|target| write_paths(trace, target))?;
        }
        let saved = match (&self.study, &self.only) {
            (Some(table), _) => return table.save(self.exhibits, outcome),
            (_, Some(only))
                if only.trace.is_none()
                    && hitting_times(only).is_some()
                    && only.distribution.is_some() =>
            {
                self.exhibits.save(&Distribution::new(context, source, job, only)?)
            }
            (_, only) => only.iter().try_for_each(|only| self.exhibits.save(only)),
        };
        saved.and(outcome)
    }
}

fn nothing_to_plot() -> Error {
    Error::input(format!(
        "{} needs {}, a range of constants, or the hitting times of one property with F or U",
        field("plot"),
        field("trace")
    ))
}

fn hitting_times(result: &Estimates) -> Option<&SimulationResult> {
    let [estimate] = &result.estimates[..] else { return None };
    estimate.has_hitting_time().then_some(estimate)
}

impl Exhibit for Estimates {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        match (&self.trace, hitting_times(self)) {
            (Some(trace), _) => trace.write_csv(target),
            (_, Some(estimate)) => estimate.write_csv(target),
            _ => StudyTable::of_estimates(self).write_csv(target),
        }
    }

    fn chart(&self) -> Result<Chart> {
        match (&self.trace, hitting_times(self)) {
            (Some(trace), _) => trace.chart(),
            (_, Some(estimate)) => estimate.chart(),
            _ => Err(nothing_to_plot()),
        }
    }
}
