//! One cell at a time, straight from the rule's description.

use std::sync::Arc;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::stepper::{Fill, Pass, Stepper};
use crate::cells::Grid;
use crate::rule::dynamics::{Condition, Dynamics, Test, block_offsets, weight};
use crate::topology::Window;

pub struct PlainStepper {
    dynamics: Arc<Dynamics>,
    window: Window,
    grid: Arc<Grid>,
}

impl PlainStepper {
    pub fn new(
        dynamics: Arc<Dynamics>,
        window: Window,
        fill: Fill,
        monitor: Monitor,
    ) -> Result<Self> {
        let grid = match fill {
            Fill::Grid(grid) => grid,
            Fill::Soup(soup) => grid_of(window, dynamics.planes(), monitor, |[x, y]| {
                soup.is_alive(y * window.size[0] + x).into()
            })?,
        };
        Ok(Self { dynamics, window, grid: Arc::new(grid) })
    }

    fn answer(&self, test: &Test, [x, y]: [u64; 2], is_odd: bool) -> bool {
        let counts = |dx: i32, dy: i32| {
            let source = self.window.source([x as i64 + i64::from(dx), y as i64 + i64::from(dy)]);
            test.counted.contains(&source.map_or(0, |cell| self.grid.get(cell)))
        };
        match &test.condition {
            Condition::Block(tables) => {
                let members = block_offsets().filter(|&(dx, dy)| counts(dx, dy));
                tables[usize::from(is_odd)][members.map(|(dx, dy)| weight(dx, dy)).sum::<usize>()]
            }
            Condition::Total { reaches, accepted } => {
                let range = reaches.len() as i32 - 1;
                let column = |dx: i32| {
                    let reach = reaches[dx.unsigned_abs() as usize] as i32;
                    (-reach..=reach).filter(|&dy| counts(dx, dy)).count() as u32
                };
                let total = (-range..=range).map(column).sum();
                accepted[usize::from(counts(0, 0))].iter().any(|range| range.contains(&total))
            }
        }
    }
}

fn grid_of(
    window: Window,
    planes: usize,
    monitor: Monitor,
    state: impl Fn([u64; 2]) -> u8,
) -> Result<Grid> {
    let mut grid = Grid::new(window.size, planes)?;
    for y in 0..grid.height {
        for x in 0..grid.width {
            monitor.check()?;
            grid.fill([x, y], 1, state([x, y]));
        }
    }
    Ok(grid)
}

impl Stepper for PlainStepper {
    fn pass(&mut self, _: u64, is_odd: bool, monitor: Monitor) -> Result<Pass> {
        self.grid = Arc::new(grid_of(self.window, self.dynamics.planes(), monitor, |cell| {
            let tests = self.dynamics.tests.iter().enumerate();
            let answers =
                tests.map(|(number, test)| usize::from(self.answer(test, cell, is_odd)) << number);
            self.dynamics.next(self.grid.get(cell).into(), answers.sum())
        })?);
        Ok(Pass::over(self.window.size, 1))
    }

    fn depth(&self) -> u64 {
        1
    }

    fn grid(&mut self) -> Result<Arc<Grid>> {
        Ok(self.grid.clone())
    }
}
