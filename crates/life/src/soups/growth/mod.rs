//! Recognising guns, puffers and replicators long before the budget ends.
//!
//! No verdict comes before a pattern has outgrown its window. From then on its cells are counted.
//! Growth is linear once the population is regular, and the rectangle that held the pattern when
//! that began repeats cell for cell. Whatever is still on its way in there, such as a stream towards
//! an eater, keeps it from repeating.

mod codes;
mod replicator;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use self::codes::{Linear, PERIODS, by_slope, steady_from};
use self::replicator::Front;
use super::fate::{Cause, Limits, Unsettled};
use super::separate::Name;
use super::settle::{CROWD_GROWTH, CROWD_INTERVAL, GRACE, PASS, Settler, whole_passes};
use super::shape::{Cell, Rect};

/// The population must have been regular for this long.
const REGULAR_GENERATIONS: usize = 2048;
/// The cells may take this many of the population's periods to repeat.
const MOST_MULTIPLES: u64 = 12;
/// The generations between two looks for a replicator, in a pattern with a longer side than this.
const FRONT_INTERVAL: u64 = 32;
const WATCHED_SIDE: i32 = Limits::WINDOW / 2;
/// Irregular growth must have spread within each such stretch of the later half of its life.
const SPREAD_GENERATIONS: u64 = 1024;
const FIRST_IRREGULAR_GENERATION: u64 = 2 * GRACE;

/// A pattern at one generation.
#[derive(Clone, Copy)]
struct Look {
    generation: u64,
    population: u64,
    /// Those of the field, which lacks the ships.
    bounds: Option<Rect>,
}

/// The cells of a rectangle that should repeat, since the population does.
struct Core {
    rect: Rect,
    cells: Vec<Cell>,
    growth: Linear,
    /// When they are next compared, and when for the last time.
    due: u64,
    last: u64,
}

/// What has been seen of one pattern's growth.
#[derive(Default)]
pub struct Watch {
    /// When [`Settler::seek_growth`] next has something to do.
    pub due: u64,
    /// What it grows by, once it has been given up.
    pub names: Vec<Name>,
    looks: Vec<Look>,
    fronts: [Front; 4],
    /// When its populations are next looked at, once they are counted.
    period_due: Option<u64>,
    core: Option<Core>,
}

impl Watch {
    pub fn restart(&mut self, population: usize) {
        let mut looks = std::mem::take(&mut self.looks);
        looks.clear();
        looks.push(Look { generation: 0, population: population as u64, bounds: None });
        *self = Self { due: u64::MAX, looks, ..Self::default() };
    }

    /// Twice the sum of the population up to `end`, between the looks as if it were straight.
    fn summed_population(&self, end: u64) -> u128 {
        let stretches = self.looks.array_windows().filter(|[from, _]| from.generation < end);
        let area = |[from, to]: &[Look; 2]| {
            let [part, whole] = [end.min(to.generation), to.generation]
                .map(|until| u128::from(until - from.generation));
            let [first, last] = [from, to].map(|look| u128::from(look.population));
            part * (first * (2 * whole - part) + last * part) / whole
        };
        stretches.map(area).sum()
    }

    fn name_by_slope(&self) -> Option<Name> {
        let age = self.looks.last()?.generation;
        by_slope(self.summed_population(age / 4), self.summed_population(age))
    }

    fn keeps_spreading(&self) -> bool {
        let age = self.looks.last().map_or(0, |look| look.generation);
        let mut hull: Option<Rect> = None;
        let mut last_spread = 0;
        self.looks.iter().all(|look| {
            let wider = hull.into_iter().chain(look.bounds).reduce(Rect::union);
            if std::mem::replace(&mut hull, wider) != wider {
                last_spread = look.generation;
            }
            look.generation < age / 2 || look.generation < last_spread + SPREAD_GENERATIONS
        })
    }
}

impl Settler {
    /// Notes the population and the bounds now and then, and starts to watch a large pattern.
    pub(super) fn take_look(&mut self) {
        let now = self.generation;
        let is_due = now.is_multiple_of(CROWD_INTERVAL);
        if !is_due && now != CROWD_INTERVAL / 2 {
            return;
        }
        let bounds = is_due.then(|| self.field.bounds()).flatten();
        let population = self.population();
        self.watch.looks.push(Look { generation: now, population, bounds });
        if bounds.is_some_and(|it| it.longer_side() > WATCHED_SIDE || self.has_outgrown_window(it))
        {
            self.watch.due = now;
        }
    }

    fn has_outgrown_window(&self, bounds: Rect) -> bool {
        (0..2).any(|axis| bounds.size()[axis] > self.limits.window[axis])
            || self.ships.escaping.len() > Limits::SHIPS
    }

    /// Gives the pattern up if it has shown that it grows.
    pub(super) fn seek_growth(&mut self, monitor: Monitor) -> Result<Option<Unsettled>> {
        let now = self.generation;
        if let Some(growth) = self.repeated_growth() {
            return self.linear_verdict(growth, monitor).map(Some);
        }
        if self.watch.period_due.is_some_and(|due| due <= now) && self.watch.core.is_none() {
            self.watch.core = self.core();
            self.watch.period_due = Some(now + now / 8);
        }
        if let Some(bounds) = self.field.bounds().filter(|_| now.is_multiple_of(FRONT_INTERVAL)) {
            let is_large = self.has_outgrown_window(bounds);
            if let Some(copies) = self.escaped_replicator(bounds, is_large, monitor)? {
                // The second half of its life is the first half of each copy's.
                self.watch.names.extend(by_slope(1, (1 + copies as u128).pow(2)));
                return Ok(Some(self.unsettled(Cause::Replicator)));
            }
            if is_large && self.watch.period_due.is_none() {
                self.start_counting();
                self.watch.period_due = Some(now + REGULAR_GENERATIONS as u64);
            }
        }
        // The hardest search for ships has just been made.
        let is_overdue = now >= FIRST_IRREGULAR_GENERATION && now.is_multiple_of(GRACE);
        if is_overdue
            && self.limits.is_hasty
            && self.watch.period_due.is_some()
            && self.linear().is_none()
            && self.name_irregular()
        {
            return Ok(Some(self.unsettled(Cause::IrregularGrowth)));
        }
        let next_look = (now + 1).next_multiple_of(FRONT_INTERVAL);
        self.watch.due = self.watch.core.as_ref().map_or(next_look, |core| core.due.min(next_look));
        Ok(None)
    }

    /// What is known of a pattern whose budget has ended.
    pub(super) fn last_verdict(&mut self, monitor: Monitor) -> Result<Unsettled> {
        if let Some(growth) = self.linear() {
            return self.linear_verdict(growth, monitor);
        }
        let cause = if self.name_irregular() { Cause::IrregularGrowth } else { Cause::Generations };
        Ok(self.unsettled(cause))
    }

    /// Names a pattern that has exploded, or has spread over too much memory.
    pub(super) fn name_excess(&mut self, cause: Cause) {
        if cause == Cause::Explosion {
            self.watch.names.extend(self.watch.name_by_slope());
        } else if self.generation >= GRACE {
            self.name_irregular();
        }
    }

    /// Whether the pattern that has been given up in `state` is on its way to fill the plane.
    pub(super) fn is_explosive(&self, state: Unsettled) -> bool {
        let Watch { looks, names, .. } = &self.watch;
        if state.cause == Cause::Replicator {
            return names.iter().any(|name| codes::SUPERLINEAR.contains(&&**name));
        }
        let half_way = looks.iter().find(|look| 2 * look.generation >= state.generation);
        let has_sped_up = half_way.is_some_and(|look| 5 * state.population > 14 * look.population);
        let is_fast = state.population > 2 * CROWD_GROWTH * state.generation;
        state.population > self.limits.population && (has_sped_up || is_fast)
    }

    fn name_irregular(&mut self) -> bool {
        self.watch
            .names
            .extend(self.watch.name_by_slope().filter(|_| self.watch.keeps_spreading()));
        !self.watch.names.is_empty()
    }

    fn linear(&self) -> Option<Linear> {
        Linear::of_end(&self.populations, REGULAR_GENERATIONS)
    }

    fn core(&self) -> Option<Core> {
        let growth = self.linear()?;
        let regular = self.populations.len() - steady_from(&self.populations, growth.period);
        let since = self.generation + 1 - regular as u64;
        let mut looks = self.watch.looks.iter().filter(|look| look.generation >= since);
        let (since, rect) = looks.find_map(|look| Some((look.generation, look.bounds?)))?;
        if self.ships.is_one_chased([rect, self.field.bounds()?], since, self.generation) {
            return None;
        }
        let stride = whole_passes(growth.period as u64);
        let [due, last] = [1, MOST_MULTIPLES].map(|multiple| self.generation + multiple * stride);
        Some(Core { rect, cells: self.all_cells_within(rect), growth, due, last })
    }

    /// The growth whose core has come back now, if there is one.
    fn repeated_growth(&mut self) -> Option<Linear> {
        let now = self.generation;
        let core = self.watch.core.take_if(|core| core.due <= now)?;
        let period = core.growth.period;
        let growth = self.linear().filter(|growth| growth.period == period)?;
        if core.cells == self.all_cells_within(core.rect) {
            return Some(growth);
        }
        let due = core.due + whole_passes(period as u64);
        self.watch.core = (due <= core.last).then_some(Core { due, ..core });
        None
    }

    fn all_cells_within(&self, rect: Rect) -> Vec<Cell> {
        let mut cells = self.field.cells_within(rect);
        cells.extend(self.ships.cells_within(rect, self.generation));
        cells.sort_unstable();
        cells
    }

    /// Names each gun and puffer by its own population. If they do not add up to the `whole` growth,
    /// they need each other, and the pattern is named as one.
    fn linear_verdict(&mut self, whole: Linear, monitor: Monitor) -> Result<Unsettled> {
        let period = whole.period as u64;
        let unsettled = Unsettled { period: Some(period), ..self.unsettled(Cause::LinearGrowth) };
        let Self { field, trial, stepper, .. } = self;
        field.start_tracing();
        (0..2 * whole_passes(period) / PASS).try_for_each(|_| field.advance(stepper, monitor))?;
        // Two engines that are out of step have half the period of each.
        let regular = (2 * PERIODS * whole.period).max(256);
        let mut names = Vec::new();
        let mut rate = 0.0;
        let mut populations = Vec::new();
        field.take_clusters(|cluster| {
            trial.restart(cluster);
            trial.start_counting();
            populations.clear();
            while populations.len() < regular + regular / 4
                && !trial.is_asleep()
                && populations.last().is_none_or(|&last| last < 16 * unsettled.population)
            {
                trial.advance(stepper, monitor)?;
                populations.extend(trial.populations().into_iter().flatten().map(u64::from));
            }
            let end = populations.len().checked_sub(regular).map(|start| &populations[start..]);
            if let Some(own) = end.and_then(Linear::of) {
                names.push(own.code(&populations));
                rate += own.rate();
            }
            monitor.check()
        })?;
        let adds_up = (rate / whole.rate() - 1.0).abs() < 1e-9;
        self.watch.names = if adds_up { names } else { vec![whole.code(&self.populations)] };
        Ok(unsettled)
    }
}
