//! The population over time, as tables and plots.

use std::io::Write;
use std::path::PathBuf;

use statemill_runtime::files::{Files, Table};

use super::chart::{Chart, Format, Marks, Size};
use super::{Exhibit, Exhibits};
use crate::Result;
use crate::life::{Population, Populations};

/// Where the populations of a run are to go. Each name says whether it is a table or a plot.
pub struct PopulationFiles(Vec<Exhibits>);

impl PopulationFiles {
    /// Fails now, not after the run, if any could not be saved.
    pub fn new(files: &Files, paths: &[PathBuf]) -> Result<Self> {
        let formats = [("csv", None), ("svg", Some(Format::Svg)), ("png", Some(Format::Png))];
        let claim = |path: &PathBuf| {
            Ok(match files.output_by_name(path, &formats, |_| false)? {
                (output, None) => Exhibits { csv: Some(output), ..Exhibits::default() },
                (output, Some(format)) => {
                    Exhibits { plot: Some((output, format)), ..Exhibits::default() }
                }
            })
        };
        paths.iter().map(claim).collect::<Result<_>>().map(Self)
    }

    #[must_use]
    pub fn with_size(self, size: Size) -> Self {
        Self(self.0.into_iter().map(|file| file.with_size(size)).collect())
    }

    /// As [`Exhibits::save_after`].
    pub fn save_after(&self, outcome: Result<()>, populations: &Populations) -> Result<()> {
        if outcome.is_ok() {
            return self.0.iter().map(|file| file.save(populations)).fold(Ok(()), Result::and);
        }
        self.0.iter().fold(outcome, |outcome, file| file.save_after(outcome, populations))
    }
}

impl Exhibit for Populations {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        let mut table = Table::new(target, ["generation", "population"])?;
        for (generation, population) in &self.counts {
            table.row(&[generation, population])?;
        }
        table.finish()
    }

    fn chart(&self) -> Result<Chart> {
        let point = |(generation, population): &(u128, Population)| {
            (*generation as f64, population.to_f64())
        };
        let line = Marks::Line(self.counts.iter().map(point).collect());
        Ok(Chart::new(
            format!("Population under {}", self.end.rule),
            ["generation", "population"],
            line,
        ))
    }
}
