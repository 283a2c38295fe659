//! Answers as tables and plots, which the command and Python save alike.

#![allow(missing_docs, reason = "only the two front ends use it")]

pub mod chart;
pub mod life;
pub mod markov;
pub mod matrix;
pub mod numbers;
pub mod soups;
pub mod sweep;
pub mod sync;

use std::io::Write;
use std::path::Path;

use statemill_runtime::files::{Files, Output};

use self::chart::Chart;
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
}

impl Exhibits {
    /// Fails now, not after the job, if either could not be saved.
    pub fn new(files: &Files, csv: Option<&Path>, plot: Option<&Path>) -> Result<Self> {
        let with_format =
            |output: Output| output.choose(&chart::FORMATS).map(|format| (output, format));
        Ok(Self {
            csv: files.optional_output(csv)?,
            plot: files.optional_output(plot)?.map(with_format).transpose()?,
        })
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
            plot.write(|target| answer.chart()?.write(*format, target))
        });
        table.and(plot)
    }
}
