//! What the dense engine needs from a device: a finite grid that it can step.

use std::sync::Arc;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::soup::Soup;
use crate::cells::{BoundingBox, Grid, Measures, Population};

/// What a new stepper starts with.
pub enum Fill {
    Grid(Grid),
    Soup(Soup),
}

/// What a stepper did at once.
pub struct Pass {
    pub generations: u64,
    /// Without the cells that it skipped.
    pub cell_updates: f64,
}

impl Pass {
    /// `generations` of every cell of a grid.
    pub fn over([width, height]: [u64; 2], generations: u64) -> Self {
        Self { generations, cell_updates: width as f64 * height as f64 * generations as f64 }
    }
}

pub trait Stepper: Send {
    /// Takes from 1 to `at_most` generations, or none if it fails.
    ///
    /// `is_odd` says whether the first of them starts from an odd generation.
    fn pass(&mut self, at_most: u64, is_odd: bool, monitor: Monitor) -> Result<Pass>;

    /// The generations in a pass that is not cut short.
    fn depth(&self) -> u64;

    /// Returns once the passes so far have really ended.
    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether it is known that a whole pass changes nothing.
    fn has_settled(&self) -> bool {
        false
    }

    /// About what share of the grid the last passes changed, if that is known.
    fn changing_share(&self) -> f64 {
        1.0
    }

    fn grid(&mut self) -> Result<Arc<Grid>>;

    fn population(&mut self) -> Result<Population> {
        Ok(self.grid()?.population().into())
    }

    fn bounds(&mut self) -> Result<Option<BoundingBox>> {
        Ok(self.grid()?.bounds())
    }

    fn measures(&mut self) -> Result<Measures> {
        Ok(Measures { population: self.population()?, bounds: self.bounds()? })
    }
}
