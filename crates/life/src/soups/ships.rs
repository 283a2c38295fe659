//! Spaceships that are followed by arithmetic while nothing is near them.

use std::sync::Arc;

use super::field::{Field, PASS};
use super::separate::{Cycle, Name};
use super::shape::{Cell, Place, Rect, moved};

/// Cells this many steps apart have no neighbour in common.
pub const APART: i32 = 3;
/// The bounds of something that moves steadily may lag and lead by about this much.
const SWAY: i32 = 16;
/// A ship that is near other cells is looked at this often.
const LOOKOUT_GENERATIONS: u64 = 8;

/// Something that moves: one spaceship, or several with one velocity.
pub struct Ship {
    pub cycle: Cycle,
    pub objects: Vec<Name>,
    /// A rectangle that glides at its velocity and always holds it. These are its least and
    /// greatest coordinates at the first phase, times the period.
    pub hull: [[i64; 2]; 2],
}

impl Ship {
    pub fn new(cycle: Cycle, objects: Vec<Name>) -> Self {
        let period = cycle.phases.len() as i64;
        let mut hull = [[i64::MAX; 2], [i64::MIN; 2]];
        for (generation, cells) in (0..).zip(&cycle.phases) {
            for (cell, axis) in cells.iter().flat_map(|cell| [(cell, 0), (cell, 1)]) {
                let place =
                    i64::from(cell[axis]) * period - i64::from(cycle.shift[axis]) * generation;
                hull[0][axis] = hull[0][axis].min(place);
                hull[1][axis] = hull[1][axis].max(place);
            }
        }
        Self { cycle, objects, hull }
    }

    pub fn period(&self) -> u64 {
        self.cycle.phases.len() as u64
    }
}

/// A ship on its way.
pub struct EscapingShip {
    pub ship: Arc<Ship>,
    /// Where its first phase was at generation `since`.
    origin: Place,
    since: u64,
    /// Nothing on the field can meet it before this generation.
    safe_until: u64,
}

impl EscapingShip {
    /// Its zone at `since` must be found empty before it joins the others.
    pub fn new(ship: Arc<Ship>, origin: Place, since: u64) -> Self {
        Self { ship, origin, since, safe_until: since + LOOKOUT_GENERATIONS }
    }

    /// The ends of the hull along `axis` at `generation`, times the period.
    fn ends(&self, axis: usize, generation: u64) -> [i64; 2] {
        let start = i64::from(self.origin[axis]) * self.ship.period() as i64;
        let travel = i64::from(self.ship.cycle.shift[axis]) * (generation - self.since) as i64;
        self.ship.hull.map(|end| start + travel + end[axis])
    }

    fn bounds(&self, generation: u64) -> Rect {
        let period = self.ship.period() as i64;
        let [x, y] = [0, 1].map(|axis| self.ends(axis, generation));
        Rect {
            low: [x[0], y[0]].map(|low| (low + period - 1).div_euclid(period) as i32),
            high: [x[1], y[1]].map(|high| high.div_euclid(period) as i32),
        }
    }

    /// If no other cell is in here at `generation`, none meets the ship before the next lookout.
    pub fn zone(&self, generation: u64) -> Rect {
        let swept = self.bounds(generation).union(self.bounds(generation + LOOKOUT_GENERATIONS));
        swept.grown(LOOKOUT_GENERATIONS as i32 + APART - 1)
    }

    fn cells(&self, generation: u64) -> Vec<Cell> {
        let Cycle { phases, shift } = &self.ship.cycle;
        let periods = ((generation - self.since) / self.ship.period()) as i32;
        let offset = moved(self.origin, shift.map(|step| step * periods));
        phases[self.phase(generation)].iter().map(|&cell| moved(cell, offset)).collect()
    }

    /// Its phase at `generation`, or the one that it would have had.
    fn phase(&self, generation: u64) -> usize {
        (generation as i64 - self.since as i64).rem_euclid(self.ship.period() as i64) as usize
    }

    /// Whether from `generation` on it stays apart from everything in `rect`.
    fn has_left(&self, rect: Rect, generation: u64) -> bool {
        let own = self.bounds(generation);
        (0..2).any(|axis| {
            let speed = self.ship.cycle.shift[axis];
            (speed >= 0 && own.low[axis] >= rect.high[axis] + APART)
                || (speed <= 0 && own.high[axis] <= rect.low[axis] - APART)
        })
    }

    /// Whether along some axis it is beyond `other` at `generation`, and at least as fast.
    fn outruns(&self, other: &Self, generation: u64) -> bool {
        let [own_period, other_period] =
            [self, other].map(|escaping| escaping.ship.period() as i64);
        (0..2).any(|axis| {
            let lead = self.ends(axis, generation)[0] * other_period
                - other.ends(axis, generation)[1] * own_period;
            let gain = i64::from(self.ship.cycle.shift[axis]) * other_period
                - i64::from(other.ship.cycle.shift[axis]) * own_period;
            gain >= 0 && lead >= i64::from(APART) * own_period * other_period
        })
    }
}

/// The ships that were taken off a field. No two of them will ever meet.
#[derive(Default)]
pub struct EscapingShips {
    pub escaping: Vec<EscapingShip>,
    next_lookout: u64,
    /// For each of their periods, their cells at each generation modulo that period.
    populations: Vec<Vec<u64>>,
}

impl EscapingShips {
    pub fn admits(&self, new: &EscapingShip, generation: u64) -> bool {
        let is_apart =
            |old: &EscapingShip| old.outruns(new, generation) || new.outruns(old, generation);
        self.escaping.iter().all(is_apart)
    }

    pub fn add(&mut self, escaping: EscapingShip) {
        self.next_lookout = self.next_lookout.min(escaping.safe_until);
        self.count(&escaping, 1);
        self.escaping.push(escaping);
    }

    fn count(&mut self, escaping: &EscapingShip, times: i64) {
        let phases = &escaping.ship.cycle.phases;
        let known = self.populations.iter().position(|counts| counts.len() == phases.len());
        let place = known.unwrap_or_else(|| {
            self.populations.push(vec![0; phases.len()]);
            self.populations.len() - 1
        });
        for (generation, count) in (0..).zip(&mut self.populations[place]) {
            *count =
                count.wrapping_add_signed(times * phases[escaping.phase(generation)].len() as i64);
        }
    }

    /// Puts back the ships that something may soon meet, and says whether there were any. It must
    /// be called before each pass.
    #[inline(always)]
    pub fn keep_lookout(&mut self, field: &mut Field, generation: u64) -> bool {
        let before = self.escaping.len();
        while generation >= self.next_lookout {
            self.look_out(field, generation);
        }
        self.escaping.len() < before
    }

    fn look_out(&mut self, field: &mut Field, generation: u64) {
        self.next_lookout = u64::MAX;
        let Some(extent) = field.extent() else { return };
        for (place, escaping) in self.escaping.iter_mut().enumerate() {
            if escaping.safe_until <= generation {
                let zone = escaping.zone(generation);
                let distance = zone.distance_to(extent).max(0) as u64;
                if distance == 0 && field.bounds_within(zone).is_some() {
                    let met = self.escaping.remove(place);
                    self.count(&met, -1);
                    field.set(&met.cells(generation), true);
                    // The field has grown faster than light, so all must look again.
                    self.escaping.iter_mut().for_each(|escaping| escaping.safe_until = 0);
                    self.next_lookout = 0;
                    return;
                }
                // Each may close in on the other by a cell a generation.
                let spare = distance / 2 / PASS as u64 * PASS as u64;
                escaping.safe_until = generation + LOOKOUT_GENERATIONS + spare;
            }
            self.next_lookout = self.next_lookout.min(escaping.safe_until);
        }
    }

    /// Whether from `generation` on all stay apart from everything in `rect`.
    pub fn has_left(&self, rect: Rect, generation: u64) -> bool {
        self.escaping.iter().all(|escaping| escaping.has_left(rect, generation))
    }

    /// Their cells at `generation`, as if they had always been on their way.
    pub fn population(&self, generation: u64) -> u64 {
        self.populations.iter().map(|counts| counts[generation as usize % counts.len()]).sum()
    }

    /// Whether a pattern whose bounds were `earlier` at generation `since` and are `later` now gains
    /// on a ship that left before that, and lies ahead of it.
    pub fn is_one_chased(&self, [earlier, later]: [Rect; 2], since: u64, now: u64) -> bool {
        self.escaping.iter().filter(|escaping| escaping.since < since).any(|escaping| {
            let [then, own] = [since, now].map(|generation| escaping.bounds(generation));
            own.distance_to(later) > 0 && own.distance_to(later) < then.distance_to(earlier) - SWAY
        })
    }

    /// Their cells at `generation` that lie in `rect`.
    pub fn cells_within(&self, rect: Rect, generation: u64) -> impl Iterator<Item = Cell> {
        let near =
            self.escaping.iter().filter(move |it| it.bounds(generation).distance_to(rect) <= 0);
        near.flat_map(move |escaping| escaping.cells(generation))
            .filter(move |&[x, y, _]| rect.distance_to(Rect::at([x, y])) <= 0)
    }
}
