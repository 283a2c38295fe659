//! One cell at a time, straight from the rule's description.

use std::sync::Arc;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::frame::Frame;
use super::stepper::{Fill, Pass, Stepper};
use crate::cells::Grid;
use crate::rule::dynamics::{Condition, Dynamics, Test, block_offsets, weight};
use crate::topology::Window;

pub struct PlainStepper {
    dynamics: Arc<Dynamics>,
    frame: Frame,
    grid: Arc<Grid>,
}

impl PlainStepper {
    pub fn new(
        dynamics: Arc<Dynamics>,
        frame: Frame,
        fill: Fill,
        monitor: Monitor,
    ) -> Result<Self> {
        let window = frame.window;
        let grid = match fill {
            Fill::Grid(grid) => grid,
            Fill::Soup(soup) => grid_of(window, dynamics.planes(), monitor, |[x, y]| {
                soup.is_alive(y * window.size[0] + x).into()
            })?,
        };
        Ok(Self { dynamics, frame, grid: Arc::new(grid) })
    }

    fn state_near(&self, [x, y]: [u64; 2], dx: i32, dy: i32) -> u8 {
        let point = [x as i64 + i64::from(dx), y as i64 + i64::from(dy)];
        self.frame.window.source(point).map_or(0, |cell| self.grid.get(cell))
    }

    fn next(&self, cell: [u64; 2], is_odd: bool) -> u8 {
        if let Some(diagram) = &self.dynamics.diagram {
            return diagram.next(|dx, dy| self.state_near(cell, dx, dy));
        }
        let tests = self.dynamics.tests.iter().enumerate();
        let answers =
            tests.map(|(number, test)| usize::from(self.answer(test, cell, is_odd)) << number);
        self.dynamics.next(self.grid.get(cell).into(), answers.sum())
    }

    fn answer(&self, test: &Test, cell: [u64; 2], is_odd: bool) -> bool {
        let counts = |dx, dy| test.counted.contains(&self.state_near(cell, dx, dy));
        match &test.condition {
            Condition::Block(tables) => {
                let members = block_offsets().filter(|&(dx, dy)| counts(dx, dy));
                tables[usize::from(is_odd)][members.map(|(dx, dy)| weight(dx, dy)).sum::<usize>()]
            }
            Condition::Total(total) => {
                let is_upside_down = total.is_triangular && self.frame.is_odd(cell);
                let term = |(dx, dy): (i32, i32)| {
                    let factor = match &total.state_weights {
                        Some(factors) => factors[usize::from(self.state_near(cell, dx, dy))],
                        None => counts(dx, dy).into(),
                    };
                    i32::from(factor) * total.weights.at(dx, if is_upside_down { -dy } else { dy })
                };
                total.accepts(counts(0, 0), total.weights.offsets().map(term).sum())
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
        let window = self.frame.window;
        let next = |cell| self.next(cell, is_odd);
        self.grid = Arc::new(grid_of(window, self.dynamics.planes(), monitor, next)?);
        Ok(Pass::over(window.size, 1))
    }

    fn depth(&self) -> u64 {
        1
    }

    fn grid(&mut self) -> Result<Arc<Grid>> {
        Ok(self.grid.clone())
    }
}
