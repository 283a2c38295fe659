//! Finding a replicator at the edge of a pattern.
//!
//! One that is new may yet be destroyed by what made it. So it must be seen twice, far apart.

use std::collections::BTreeSet;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use crate::soups::settle::{PASS, Settler};
use crate::soups::shape::{Cell, Rect, moved};

/// The empty cells that must lie around one, and the most that it may measure.
const GAP: i32 = 12;
const MOST_SIDE: i32 = 64;
/// It must have made its copies by then.
const MOST_GENERATIONS: u64 = 512;
const MOST_COPIES: usize = 8;
/// How far the edge must have moved between the two times.
const FLIGHT: i32 = 160;
/// An edge is left alone for this long after something there was tried in vain.
const PAUSE: u64 = 256;

/// What has been seen at one edge.
#[derive(Clone, Copy, Default)]
pub struct Front {
    due: u64,
    /// Where the edge was when it first had a replicator.
    first_line: Option<i32>,
}

impl Settler {
    /// Looks at what lies furthest out on each side of the field, whose `bounds` these are. If a
    /// replicator has got away and `may_conclude`, returns the copies that it turns into.
    pub(super) fn escaped_replicator(
        &mut self,
        bounds: Rect,
        may_conclude: bool,
        monitor: Monitor,
    ) -> Result<Option<usize>> {
        for (side, (axis, direction)) in [(0, -1), (0, 1), (1, -1), (1, 1)].into_iter().enumerate()
        {
            let Front { due, first_line } = self.watch.fronts[side];
            let line = if direction < 0 { bounds.low[axis] } else { bounds.high[axis] };
            let is_decisive = |first: i32| may_conclude && (line - first) * direction >= FLIGHT;
            if self.generation < due || !first_line.is_none_or(is_decisive) {
                continue;
            }
            let mut edge = bounds;
            (edge.low[axis], edge.high[axis]) = (line, line);
            let outermost = self.field.bounds_within(edge).map(|cells| Rect::at(cells.low));
            let near = outermost.and_then(|place| self.with_all_near(place, GAP, MOST_SIDE));
            let Some((own, true)) = near else { continue };
            let mut cells = self.field.cells_within(own);
            cells.sort_unstable();
            let offsets = self.replicate(&cells, monitor)?;
            let front = &mut self.watch.fronts[side];
            if offsets.iter().all(|offset| offset[axis].signum() != direction) {
                front.due = self.generation + PAUSE;
            } else if front.first_line.replace(line).is_some() {
                return Ok(Some(offsets.len()));
            }
        }
        Ok(None)
    }

    /// Where the sorted `cells` alone put their copies, if in twice the time they put them twice as
    /// far away, as a replicator whose copies cancel does.
    fn replicate(&mut self, cells: &[Cell], monitor: Monitor) -> Result<Vec<[i32; 2]>> {
        self.trial.restart(cells);
        self.trial.start_counting();
        let mut expected = Vec::new();
        for pass in 1..=2 * MOST_GENERATIONS / PASS {
            let is_early = pass <= MOST_GENERATIONS / PASS;
            self.trial.advance(&self.stepper, monitor)?;
            let population = self.trial.populations().map_or(0, |[.., last]| last as usize);
            if self.trial.is_asleep()
                || population > 256 * cells.len()
                || (!is_early && expected.iter().all(|&(due, _)| due < pass))
            {
                break;
            }
            if population.is_multiple_of(cells.len())
                && (2..=MOST_COPIES).contains(&(population / cells.len()))
                && let Some(offsets) = copies_of(cells, self.trial.cells())
            {
                if expected.iter().any(|(due, doubled)| *due == pass && *doubled == offsets) {
                    return Ok(offsets);
                }
                let doubled = offsets.iter().map(|offset| offset.map(|step| 2 * step));
                expected.extend(is_early.then(|| (2 * pass, Vec::from_iter(doubled))));
            }
        }
        Ok(Vec::new())
    }
}

/// The offsets of the copies of the sorted `original`, if `all` is made of nothing else.
fn copies_of(original: &[Cell], all: Vec<Cell>) -> Option<Vec<[i32; 2]>> {
    let mut left = BTreeSet::from_iter(all);
    let mut offsets = Vec::new();
    while let Some(first) = left.first() {
        let offset = [0, 1].map(|axis| first[axis] - original[0][axis]);
        if !original.iter().all(|&cell| left.remove(&moved(cell, offset))) {
            return None;
        }
        offsets.push(offset);
    }
    Some(offsets)
}
