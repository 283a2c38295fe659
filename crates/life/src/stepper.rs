//! What the dense engine needs from a device: a finite grid that it can step.

use std::sync::Arc;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use crate::cells::{Census, Grid, Population};
use crate::soup::Soup;

/// What a new stepper starts with.
pub enum Fill {
    Grid(Grid),
    Soup(Soup),
}

pub trait Stepper: Send {
    /// Takes from 1 to `at_most` generations, or none if it fails, and returns how many.
    ///
    /// `is_odd` says whether the first of them starts from an odd generation.
    fn pass(&mut self, at_most: u64, is_odd: bool, monitor: Monitor) -> Result<u64>;

    /// The generations in a pass that is not cut short.
    fn depth(&self) -> u64;

    /// Returns once the passes so far have really ended.
    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn grid(&mut self) -> Result<Arc<Grid>>;

    fn census(&mut self) -> Result<Census> {
        let grid = self.grid()?;
        Ok(Census { population: Population(grid.population().into()), bounds: grid.bounds() })
    }
}
