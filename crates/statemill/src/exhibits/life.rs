//! The population over time, as tables and plots.

use std::io::Write;

use statemill_runtime::files::Table;

use super::Exhibit;
use super::chart::{Chart, Marks};
use crate::Result;
use crate::life::{Population, Populations};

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
