//! Wide rules on the CPU by running sums, a generation at a time, where there are cells.

mod tile;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use self::tile::StepTile;
use super::cpu::random_grid;
use super::frame::Frame;
use super::stepper::{Fill, Pass, Stepper};
use crate::cells::Grid;
use crate::circuit::sums::Sums;
use crate::tuning::{FEWEST_BAND_CELLS, SUMMED_TILE_CELLS};

pub struct SummingStepper {
    cpu: Cpu,
    sums: Arc<Sums>,
    frame: Frame,
    current: Arc<Grid>,
    next: Arc<Grid>,
    /// Room for sums. Fresh memory would spend longer on page faults than on the cells.
    idle: Mutex<Vec<Vec<u32>>>,
}

impl SummingStepper {
    pub fn new(
        cpu: Cpu,
        sums: Arc<Sums>,
        frame: Frame,
        fill: Fill,
        monitor: Monitor,
    ) -> Result<Self> {
        let current = Arc::new(match fill {
            Fill::Grid(grid) => grid,
            Fill::Soup(soup) => random_grid(&cpu, frame.window, sums.planes(), soup, monitor)?,
        });
        let next = Arc::new(Grid::new(frame.window.size, sums.planes())?);
        Ok(Self { cpu, sums, frame, current, next, idle: Mutex::default() })
    }

    /// The columns and the rows that may have cells in the next generation.
    fn reachable(&self) -> [Range<u64>; 2] {
        let size = self.frame.window.size;
        if self.sums.fills_the_void {
            return size.map(|side| 0..side);
        }
        let Some(bounds) = self.current.bounds() else { return [0..0, 0..0] };
        [0, 1].map(|axis| {
            let margin = self.sums.margins[axis];
            let first = bounds.first()[axis] as u64;
            let end = bounds.last()[axis] as u64 + 1 + margin;
            let wraps = !self.frame.window.walls[axis] && (first < margin || end > size[axis]);
            if wraps { 0..size[axis] } else { first.saturating_sub(margin)..end.min(size[axis]) }
        })
    }
}

impl Stepper for SummingStepper {
    fn pass(&mut self, _: u64, _: bool, monitor: Monitor) -> Result<Pass> {
        let [columns, rows] = self.reachable();
        let stepped = [columns.end - columns.start, rows.end - rows.start];
        let Self { cpu, sums, frame, current, next, idle } = self;
        let width = frame.window.size[0];
        // Bands start at multiples of 64 rows, so that no two share a word of the grid.
        let first_top = rows.start / 64 * 64;
        let threads = (stepped[0] * stepped[1] / FEWEST_BAND_CELLS).clamp(1, cpu.threads() as u64);
        let band_rows = (rows.end - first_top).div_ceil(threads).max(1).next_multiple_of(64);
        let mut planes = Vec::new();
        for plane in &mut Arc::make_mut(next).planes {
            plane.fill(0);
            let below = &mut plane[(first_top / 64 * width) as usize..];
            planes.push(below.chunks_mut((band_rows / 64 * width) as usize));
        }
        let bands: Vec<(u64, Vec<&mut [u64]>)> = (first_top..rows.end)
            .step_by(band_rows as usize)
            .map(|top| (top, planes.iter_mut().filter_map(Iterator::next).collect()))
            .collect();

        let idle = &*idle;
        let idle = || idle.lock().expect("nothing panics while it is held");
        let step_band = |(top, mut target): (u64, Vec<&mut [u64]>)| {
            let mut room = idle().pop().unwrap_or_default();
            for left in columns.clone().step_by(SUMMED_TILE_CELLS as usize) {
                cpu.vectorized(StepTile {
                    sums,
                    frame: *frame,
                    source: current,
                    columns: left..columns.end.min(left + SUMMED_TILE_CELLS),
                    rows: top.max(rows.start)..rows.end.min(top + band_rows),
                    target: &mut target,
                    target_top: top,
                    room: &mut room,
                    monitor,
                })?;
            }
            idle().push(room);
            Ok(())
        };
        let outcome: Result<()> = match threads {
            1 => bands.into_iter().try_for_each(step_band),
            _ => cpu.in_parallel(|| bands.into_par_iter().try_for_each(step_band)),
        };
        outcome?;
        std::mem::swap(current, next);
        Ok(Pass::over(stepped, 1))
    }

    fn depth(&self) -> u64 {
        1
    }

    fn grid(&mut self) -> Result<Arc<Grid>> {
        Ok(self.current.clone())
    }
}
