//! Answers as tables and plots, which the command and Python save alike.

#![allow(missing_docs, reason = "only the two front ends use it")]

pub mod chart;
pub mod life;
pub mod markov;
pub mod matrix;
pub mod numbers;
pub mod soups;
mod style;
pub mod sweep;
pub mod sync;

use std::io::Write;
use std::path::Path;

use statemill_runtime::files::{Files, Output};

use self::chart::{Chart, Size};
use crate::{Error, Result};

/// An answer that may have a table and a plot.
pub trait Exhibit {
    fn write_csv(&self, _: &mut dyn Write) -> Result<()> {
        Err(Error::input("this job has no table to save"))
    }

    fn chart(&self) -> Result<Chart> {
        Err(Error::input("this job has no plot to save"))
    }
}

/// Where a job's table and plot are to go.
#[derive(Default)]
pub struct Exhibits {
    csv: Option<Output>,
    plot: Option<(Output, chart::Format)>,
    size: Size,
}

impl Exhibits {
    /// Fails now, not after the job, if either could not be saved.
    pub fn new(files: &Files, csv: Option<&Path>, plot: Option<&Path>) -> Result<Self> {
        let csv = files.optional_output(csv, &["csv"])?;
        let plot = plot.map(|path| files.output_by_name(path, &chart::FORMATS, |_| false));
        Ok(Self { csv, plot: plot.transpose()?, size: Size::default() })
    }

    #[must_use]
    pub fn with_size(self, size: Size) -> Self {
        Self { size, ..self }
    }

    pub fn has_plot(&self) -> bool {
        self.plot.is_some()
    }

    pub fn any(&self) -> bool {
        self.csv.is_some() || self.plot.is_some()
    }

    /// Saves both, even if one fails.
    pub fn save(&self, answer: &impl Exhibit) -> Result<()> {
        let table =
            self.csv.iter().try_for_each(|csv| csv.write(|target| answer.write_csv(target)));
        let plot = self.plot.iter().try_for_each(|(plot, format)| {
            plot.write(|target| answer.chart()?.write(*format, self.size, target))
        });
        table.and(plot)
    }

    /// Saves both after a job with this `outcome`. If the job stopped early, `answer` is only a
    /// part, which goes into files of its own that the error names.
    pub fn save_after(&self, outcome: Result<()>, answer: &impl Exhibit) -> Result<()> {
        let Err(mut stop) = outcome else { return self.save(answer) };
        if let Some(csv) = &self.csv {
            stop = csv.write_part(stop, |target| answer.write_csv(target));
        }
        if let Some((plot, format)) = &self.plot {
            stop =
                plot.write_part(stop, |target| answer.chart()?.write(*format, self.size, target));
        }
        Err(stop)
    }
}
