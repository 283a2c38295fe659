//! The dense engine on the CPU: bands of the grid on all threads.

mod activity;
mod band;
mod tiling;

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use self::activity::{Activity, Change, PATCH};
use self::band::{Band, StepBand};
use self::tiling::Tiling;
use super::soup::Soup;
use super::stepper::{Fill, Pass, Stepper};
use crate::cells::{BoundingBox, Grid, Population, bits};
use crate::circuit::Circuit;
use crate::kernel::{Kernel, Rows};
use crate::topology::Window;
use crate::tuning::{
    AWAKE_SHARE_TO_SWEEP, CHANGING_SHARE_TO_SKIP, FEWEST_BAND_CELLS, PASSES_BETWEEN_ATTEMPTS,
    PASSES_BETWEEN_SAMPLES,
};

pub struct CpuStepper {
    cpu: Cpu,
    tiling: Tiling,
    kernel: Kernel,
    current: Arc<Grid>,
    /// Between two passes, the grid as it was before the last.
    next: Arc<Grid>,
    /// Whether a whole pass that follows another has the same rules, as it has not if they
    /// alternate and the depth is odd.
    are_passes_alike: bool,
    /// What the next whole pass must step, while that is little.
    activity: Option<Activity>,
    changing_share: f64,
    /// Set for one pass, which must be of the usual depth to show what can be skipped.
    is_quiet: bool,
    /// The whole passes that stepped everything, and the next one of them to look at.
    sweeps: u64,
    next_look: u64,
}

impl CpuStepper {
    pub fn new(
        cpu: Cpu,
        circuit: &Circuit,
        window: Window,
        fill: Fill,
        monitor: Monitor,
    ) -> Result<Self> {
        let tiling = Tiling::new(&cpu, circuit, window);
        let current = match fill {
            Fill::Grid(grid) => grid,
            Fill::Soup(soup) => random_grid(&cpu, window, circuit.planes(), soup, monitor)?,
        };
        Ok(Self {
            kernel: Kernel::new(&cpu, circuit, Rows::Wide(tiling.stride), tiling.plane_len())?,
            cpu,
            tiling,
            current: Arc::new(current),
            next: Arc::new(Grid::new(window.size, circuit.planes())?),
            are_passes_alike: !circuit.alternates() || tiling.depth.is_multiple_of(2),
            activity: None,
            changing_share: 1.0,
            is_quiet: false,
            sweeps: 0,
            next_look: 0,
        })
    }

    /// Steps the `tiles` of each band of `band_rows` that starts at a `top`. Returns their cells.
    fn step_bands(
        &mut self,
        band_rows: u64,
        wanted: impl IntoIterator<Item = (u64, Vec<Range<u64>>)>,
        generations: u64,
        is_odd: bool,
        monitor: Monitor,
    ) -> Result<u64> {
        let Self { cpu, tiling, kernel, current, next, .. } = self;
        let [width, height] = tiling.window.size;
        let band_words = (band_rows / 64 * width) as usize;
        let planes = Arc::make_mut(next).planes.iter_mut();
        let mut planes: Vec<_> = planes.map(|plane| plane.chunks_mut(band_words)).collect();
        let mut bands = Vec::new();
        let mut next_top = 0;
        let mut cells = 0;
        for (top, tiles) in wanted {
            let skipped = ((top - next_top) / band_rows) as usize;
            next_top = top + band_rows;
            let rows = top..height.min(next_top);
            cells += (rows.end - top) * tiles.iter().map(|tile| tile.end - tile.start).sum::<u64>();
            let target = planes.iter_mut().filter_map(|plane| plane.nth(skipped)).collect();
            bands.push(Band { rows, tiles, target });
        }
        let tiling = *tiling;
        let source = &**current;
        let step_band = |band| {
            kernel.lend(|workspace| {
                cpu.vectorized(StepBand {
                    tiling,
                    source,
                    band,
                    generations,
                    is_odd,
                    workspace,
                    monitor,
                })
            })
        };
        if cells < 2 * FEWEST_BAND_CELLS || cpu.threads() == 1 {
            bands.into_iter().try_for_each(step_band)?;
        } else {
            cpu.in_parallel(|| bands.into_par_iter().try_for_each(step_band))?;
        }
        std::mem::swap(current, next);
        Ok(cells)
    }

    /// Learns from a whole pass, which stepped the patches of `stepped` or else all, what to skip.
    fn look_back(&mut self, stepped: Option<Activity>, generations: u64) {
        let change = Change { before: &self.next, after: &self.current };
        if stepped.is_none() {
            self.sweeps += 1;
            if self.sweeps < self.next_look {
                return;
            }
            self.next_look = self.sweeps + PASSES_BETWEEN_SAMPLES;
            self.changing_share = change.sampled_share(self.sweeps);
            self.is_quiet = false;
            if self.changing_share > CHANGING_SHARE_TO_SKIP {
                return;
            }
            if generations > self.tiling.depth {
                self.is_quiet = true;
                self.next_look = 0;
                return;
            }
            self.next_look = self.sweeps + PASSES_BETWEEN_ATTEMPTS;
        }
        let activity = Activity::after(&self.cpu, self.tiling, change, stepped);
        self.activity = Some(activity).filter(|next| next.awake_share() < AWAKE_SHARE_TO_SWEEP);
    }
}

impl Stepper for CpuStepper {
    fn pass(&mut self, at_most: u64, is_odd: bool, monitor: Monitor) -> Result<Pass> {
        let Tiling { window, depth, busy_depth, band_rows, tile_width, .. } = self.tiling;
        let is_busy = self.activity.is_none() && !self.is_quiet;
        let generations =
            if is_busy && at_most >= busy_depth { busy_depth } else { at_most.min(depth) };
        let activity = self.activity.take();
        if activity.is_some() && generations < depth {
            // This pass makes it useless, but the next whole one is worth a look again.
            self.next_look = 0;
        }
        let activity = activity.filter(|_| generations == depth);
        let cells = match &activity {
            Some(activity) => {
                self.step_bands(PATCH, activity.bands(self.tiling), generations, is_odd, monitor)?
            }
            None => {
                let [width, height] = window.size;
                let tiles = || {
                    let lefts = (0..width).step_by(tile_width as usize);
                    lefts.map(|left| left..width.min(left + tile_width)).collect()
                };
                let bands = (0..height).step_by(band_rows as usize).map(|top| (top, tiles()));
                self.step_bands(band_rows, bands, generations, is_odd, monitor)?
            }
        };
        if generations >= depth && self.are_passes_alike {
            self.look_back(activity, generations);
        }
        Ok(Pass { generations, cell_updates: cells as f64 * generations as f64 })
    }

    fn depth(&self) -> u64 {
        self.tiling.depth
    }

    fn has_settled(&self) -> bool {
        self.activity.as_ref().is_some_and(|activity| activity.awake_share() == 0.0)
    }

    fn changing_share(&self) -> f64 {
        self.changing_share
    }

    fn grid(&mut self) -> Result<Arc<Grid>> {
        Ok(self.current.clone())
    }

    fn population(&mut self) -> Result<Population> {
        Ok(self.cpu.vectorized(Count(&self.current)).into())
    }

    fn bounds(&mut self) -> Result<Option<BoundingBox>> {
        Ok(self.current.bounds())
    }
}

pub(super) fn random_grid(
    cpu: &Cpu,
    window: Window,
    planes: usize,
    soup: Soup,
    monitor: Monitor,
) -> Result<Grid> {
    const GROUPS_PER_TASK: usize = 1 << 12;
    let mut grid = Grid::new(window.size, planes)?;
    let alive = &mut grid.planes[0];
    cpu.in_parallel(|| {
        alive.par_chunks_mut(2 * GROUPS_PER_TASK).enumerate().try_for_each(|(task, words)| {
            for (group, words) in (task * GROUPS_PER_TASK..).zip(words.chunks_mut(2)) {
                let cells = soup.group(group as u64);
                words.copy_from_slice(&[cells as u64, (cells >> 64) as u64][..words.len()]);
            }
            monitor.check()
        })
    })?;
    let end = 64 * alive.len() as u64;
    bits::fill(alive, window.cells() as u64..end, false);
    Ok(grid)
}

/// A grid's population, with the processor's own instruction for counting bits.
struct Count<'a>(&'a Grid);

impl SimdTask for Count<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> u64 {
        self.0.population()
    }
}
