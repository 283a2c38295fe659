//! Proving that a pattern has settled.
//!
//! It has when the field repeats cell for cell, and every ship has left it for good. What happens
//! at which generation depends on the pattern alone, so the verdict is the same everywhere.

use std::sync::Arc;

use hashbrown::HashMap;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::fate::{Cause, Fate, Limits, Unsettled};
use super::field::{self, Field, Stepper};
use super::growth::Watch;
use super::rule::SoupRule;
use super::separate::{Cycle, Known, Name, remember};
use super::shape::{Cell, Rect, displacement, normalize};
use super::ships::{EscapingShip, EscapingShips, Ship};

pub const PASS: u64 = field::PASS as u64;
/// The proof that a pattern has settled may take this much longer than the settling.
pub const GRACE: u64 = 8192;
/// The generations between two searches for ships, between two for a period, and between two looks
/// at the population. The others are multiples of the first.
const SEARCH_INTERVAL: u64 = 32;
const PERIOD_INTERVAL: u64 = 96;
pub const CROWD_INTERVAL: u64 = 256;
/// The population that an explosion must pass grows by this much a generation, which is more than
/// puffers and replicators do.
pub const CROWD_GROWTH: u64 = 4;
/// A small ship is found at once if its period and [`PASS`] have a common multiple up to this.
const QUICK_PERIOD: u64 = 32;

/// How hard to look for ships.
struct Effort {
    /// The empty cells that must lie around one.
    gap: i32,
    most_side: i32,
    /// The rows in which one changes.
    most_rows: Option<i32>,
    most_cells: usize,
    most_period: u64,
}

impl Effort {
    /// The rare searches with more effort take ships that fly close together as one.
    fn at(generation: u64) -> Self {
        if !generation.is_multiple_of(2048)
            || (generation > GRACE && !generation.is_multiple_of(GRACE))
        {
            return Self {
                gap: 13,
                most_side: 24,
                most_rows: Some(12),
                most_cells: 128,
                most_period: QUICK_PERIOD,
            };
        }
        let most_period = (generation / 8).min(2048);
        Self {
            gap: generation.isqrt() as i32,
            most_side: 4096,
            most_rows: None,
            most_cells: 1 << 14,
            most_period,
        }
    }
}

/// The field at one generation, and when its fingerprint says that it will be the same again.
struct Guess {
    cells: Vec<Cell>,
    since: u64,
    due: u64,
}

/// The field has had `period` at least `since` that generation.
#[derive(Clone, Copy)]
struct Repeat {
    since: u64,
    period: u64,
}

#[derive(Default)]
struct KnownObjects {
    of_clusters: Known<Vec<Name>>,
    names: Known<Name>,
}

/// Runs one pattern after another. What it remembers of them only saves time.
pub struct Settler {
    rule: Arc<SoupRule>,
    pub(super) limits: Limits,
    pub(super) stepper: Stepper,
    pub(super) field: Field,
    /// Where something runs alone, to see whether it is a ship.
    pub(super) trial: Field,
    pub(super) ships: EscapingShips,
    pub(super) generation: u64,
    pub(super) watch: Watch,
    /// The last generation that had each fingerprint, since a ship last came or went.
    fingerprints: HashMap<u64, u64>,
    guess: Option<Guess>,
    repeat: Option<Repeat>,
    /// That of each generation that was counted.
    pub(super) populations: Vec<u64>,
    known_ships: Known<Arc<Ship>>,
    known: KnownObjects,
}

impl Settler {
    /// It steps plainly if there is no `cpu`.
    pub fn new(rule: Arc<SoupRule>, limits: Limits, cpu: Option<&Cpu>) -> Result<Self> {
        let stepper = Stepper::new(&rule, cpu)?;
        let planes = rule.circuit.planes();
        Ok(Self {
            rule,
            limits,
            stepper,
            field: Field::new(planes),
            trial: Field::new(planes),
            ships: EscapingShips::default(),
            generation: 0,
            watch: Watch::default(),
            fingerprints: HashMap::new(),
            guess: None,
            repeat: None,
            populations: Vec::new(),
            known_ships: HashMap::new(),
            known: KnownObjects::default(),
        })
    }

    /// Runs `cells` to their end. `found` is called with each object, or else with what grows.
    pub fn settle(
        &mut self,
        cells: &[Cell],
        monitor: Monitor,
        mut found: impl FnMut(&Name),
    ) -> Result<Fate> {
        let mut repeat = match self.run(cells, false, monitor)? {
            Ok(repeat) => repeat,
            Err(unsettled) => {
                self.watch.names.iter().for_each(found);
                return Ok(Fate::Unsettled(unsettled));
            }
        };
        if repeat.since > self.limits.generations {
            (repeat.since, _) = self.lifespan(cells, monitor)?;
        }
        if repeat.since > self.limits.generations {
            return Ok(Fate::Unsettled(self.unsettled(Cause::Generations)));
        }
        self.separate(repeat.period, monitor, &mut found)?;
        self.ships().flat_map(|ship| &ship.objects).for_each(found);
        Ok(Fate::Settled(repeat.since))
    }

    /// Calls `found` with each object of `cells`, which must repeat in their place.
    pub fn count_ash(
        &mut self,
        cells: &[Cell],
        monitor: Monitor,
        found: impl FnMut(&Name),
    ) -> Result<()> {
        self.field.restart(cells);
        let start = self.field.cells();
        let mut period = 0;
        while period == 0 || (!self.field.is_asleep() && self.field.cells() != start) {
            monitor.check()?;
            self.field.advance(&self.stepper, monitor)?;
            period += PASS;
        }
        self.separate(period, monitor, found)
    }

    /// Calls `found` with each object of the field, which has `period`.
    fn separate(
        &mut self,
        period: u64,
        monitor: Monitor,
        mut found: impl FnMut(&Name),
    ) -> Result<()> {
        self.field.start_tracing();
        (0..period / PASS).try_for_each(|_| self.field.advance(&self.stepper, monitor))?;
        self.field.take_clusters(|cluster| {
            objects_of(&self.rule, &mut self.known, cluster, monitor, &mut found)
        })
    }

    /// The first generation from which the population repeats, and the population then. The cells
    /// must be known to settle.
    pub fn lifespan(&mut self, cells: &[Cell], monitor: Monitor) -> Result<(u64, u64)> {
        let Ok(Repeat { period, .. }) = self.run(cells, true, monitor)? else {
            return Err(Error::system("a pattern that had settled did not do so again"));
        };
        let end = self.generation;
        (0..period / PASS).try_for_each(|_| self.advance(monitor))?;
        let counted = |generation: u64| self.populations[generation as usize];
        let repeating = |generation: u64| {
            let alike = end + (period - (end - generation) % period) % period;
            counted(alike) - self.ships.population(alike) + self.ships.population(generation)
        };
        let last_odd =
            (0..end).rev().find(|&generation| counted(generation) != repeating(generation));
        let lifespan = last_odd.map_or(0, |generation| generation + 1);
        Ok((lifespan, counted(lifespan)))
    }

    /// The objects of a cluster that repeats.
    pub fn objects(&mut self, cluster: &mut [Cell], monitor: Monitor) -> Result<Vec<Name>> {
        let mut objects = Vec::new();
        let found = |name: &Name| objects.push(name.clone());
        objects_of(&self.rule, &mut self.known, cluster, monitor, found)?;
        Ok(objects)
    }

    /// Those that left the last pattern.
    pub fn ships(&self) -> impl Iterator<Item = &Arc<Ship>> {
        self.ships.escaping.iter().map(|escaping| &escaping.ship)
    }

    /// The generations that the last pattern was run for.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    fn run(
        &mut self,
        cells: &[Cell],
        is_known_to_settle: bool,
        monitor: Monitor,
    ) -> Result<Result<Repeat, Unsettled>> {
        self.field.restart(cells);
        self.ships = EscapingShips::default();
        self.generation = 0;
        self.populations.clear();
        self.watch.restart(cells.len());
        self.forget_periods();
        let budget = self.limits.generations.next_multiple_of(PASS);
        loop {
            if self.generation == if is_known_to_settle { 0 } else { budget } {
                self.start_counting();
            }
            self.advance(monitor)?;
            if self.generation.is_multiple_of(SEARCH_INTERVAL) {
                monitor.check()?;
                self.take_look();
                if let Some(cause) = self.excess() {
                    self.name_excess(cause);
                    return Ok(Err(self.unsettled(cause)));
                }
                if self.repeat.is_none() {
                    self.seek_ships(monitor)?;
                }
                if self.repeat.is_none() && self.generation.is_multiple_of(PERIOD_INTERVAL) {
                    self.seek_period();
                }
            }
            if self.ships.keep_lookout(&mut self.field, self.generation) {
                self.forget_periods();
            }
            if self.repeat.is_none() && self.field.is_asleep() {
                self.repeat = Some(Repeat { since: self.generation, period: PASS });
            }
            if let Some(repeat) = self.repeat.filter(|_| self.have_ships_left()) {
                return Ok(Ok(repeat));
            }
            if self.generation == budget + GRACE {
                return self.last_verdict(monitor).map(Err);
            }
            if self.generation >= self.watch.due
                && !is_known_to_settle
                && self.repeat.is_none()
                && let Some(unsettled) = self.seek_growth(monitor)?
            {
                return Ok(Err(unsettled));
            }
        }
    }

    /// Keeps the population of each generation from now on.
    pub(super) fn start_counting(&mut self) {
        if self.populations.is_empty() {
            self.field.start_counting();
            self.populations.push(self.population());
        }
    }

    #[inline(always)]
    fn advance(&mut self, monitor: Monitor) -> Result<()> {
        self.field.advance(&self.stepper, monitor)?;
        for (later, on_field) in (1..).zip(self.field.populations().into_iter().flatten()) {
            self.populations
                .push(u64::from(on_field) + self.ships.population(self.generation + later));
        }
        self.generation += PASS;
        Ok(())
    }

    pub(super) fn population(&self) -> u64 {
        self.field.population() + self.ships.population(self.generation)
    }

    pub(super) fn unsettled(&self, cause: Cause) -> Unsettled {
        Unsettled {
            cause,
            period: None,
            generation: self.generation,
            population: self.population(),
        }
    }

    fn excess(&self) -> Option<Cause> {
        let crowd = self.limits.population + CROWD_GROWTH * self.generation;
        // A tile has fewer cells than three times its bytes, which spares most patterns the count.
        let may_be_crowded = 3 * self.field.bytes() > crowd;
        if self.generation.is_multiple_of(CROWD_INTERVAL)
            && may_be_crowded
            && self.field.population() > crowd
        {
            return Some(Cause::Explosion);
        }
        (self.field.bytes() > self.limits.bytes).then_some(Cause::Memory)
    }

    fn have_ships_left(&self) -> bool {
        self.ships.escaping.is_empty()
            || self.field.extent().is_none()
            || self
                .field
                .past_extent()
                .is_some_and(|rect| self.ships.has_left(rect, self.generation))
    }

    fn forget_periods(&mut self) {
        self.fingerprints.clear();
        self.fingerprints.shrink_to(1024);
        self.guess = None;
        self.repeat = None;
    }

    /// A fingerprint that comes back suggests a period, and the cells one period later prove it.
    fn seek_period(&mut self) {
        let now = self.generation;
        if let Some(Guess { cells, since, .. }) = self.guess.take_if(|guess| guess.due == now)
            && cells == self.field.cells()
        {
            self.repeat = Some(Repeat { since, period: now - since });
        } else if let Some(before) = self.fingerprints.insert(self.field.fingerprint(), now) {
            let due = 2 * now - before;
            if self.guess.as_ref().is_none_or(|guess| due < guess.due) {
                self.guess = Some(Guess { cells: self.field.cells(), since: now, due });
            }
        }
    }

    /// Takes off the field each ship that is alone, and that no other ship can meet.
    fn seek_ships(&mut self, monitor: Monitor) -> Result<()> {
        let effort = Effort::at(self.generation);
        let mut tried = Vec::<Rect>::new();
        for place in self.field.restless_places(effort.most_rows) {
            if tried.iter().any(|rect| rect.distance_to(place) <= 0) {
                continue;
            }
            let near = self.with_all_near(place, effort.gap, effort.most_side);
            let Some((bounds, is_alone)) = near else { continue };
            // A large pattern may have thousands of places, and few that are worth remembering.
            if tried.len() == 16 {
                tried.remove(0);
            }
            tried.push(bounds);
            if !is_alone {
                continue;
            }
            let cells = self.field.cells_within(bounds);
            let Some(ship) = self.ship_of(&cells, &effort, monitor)? else { continue };
            let escaping = EscapingShip::new(ship, bounds.low, self.generation);
            if self.field.bounds_within(escaping.zone(self.generation)) == Some(bounds)
                && self.ships.admits(&escaping, self.generation)
            {
                self.field.set(&cells, false);
                self.ships.add(escaping);
                self.forget_periods();
            }
        }
        Ok(())
    }

    /// The bounds of the cells of `place`, grown until a gap surrounds them or they are too large,
    /// and whether it was the gap.
    pub(super) fn with_all_near(
        &self,
        place: Rect,
        gap: i32,
        most_side: i32,
    ) -> Option<(Rect, bool)> {
        let mut bounds = self.field.bounds_within(place)?;
        while bounds.longer_side() <= most_side {
            match self.field.bounds_within(bounds.grown(gap))? {
                same if same == bounds => return Some((bounds, true)),
                larger => bounds = larger,
            }
        }
        Some((bounds, false))
    }

    fn ship_of(
        &mut self,
        cells: &[Cell],
        effort: &Effort,
        monitor: Monitor,
    ) -> Result<Option<Arc<Ship>>> {
        if cells.len() > effort.most_cells {
            return Ok(None);
        }
        let mut shape = cells.to_vec();
        normalize(&mut shape);
        if let Some(ship) = self.known_ships.get(&shape) {
            let is_in_reach = whole_passes(ship.period()) <= effort.most_period;
            return Ok(is_in_reach.then(|| ship.clone()));
        }
        if !self.moves_alone(&shape, effort.most_period, monitor)? {
            return Ok(None);
        }
        let Ok(cycle) = Cycle::of(&self.rule, &shape, monitor)? else { return Ok(None) };
        let objects = cycle.objects(&self.rule, &mut self.known.names, monitor)?;
        let ship = Arc::new(Ship::new(cycle, objects));
        remember(&mut self.known_ships, shape, ship.clone());
        Ok(Some(ship))
    }

    /// Whether `shape` comes back elsewhere within `generations`.
    fn moves_alone(&mut self, shape: &[Cell], generations: u64, monitor: Monitor) -> Result<bool> {
        self.trial.restart(shape);
        self.trial.start_counting();
        for _ in 0..generations / PASS {
            self.trial.advance(&self.stepper, monitor)?;
            let population = self.trial.populations().map_or(0, |[.., last]| last as usize);
            if self.trial.is_asleep() || population > 16 * shape.len() + 1024 {
                break;
            }
            if population == shape.len()
                && let Some(shift) = displacement(shape, &self.trial.cells())
            {
                return Ok(shift != [0; 2]);
            }
        }
        Ok(false)
    }
}

/// The least multiple of `period` that is a number of passes.
pub fn whole_passes(period: u64) -> u64 {
    (period * PASS) >> period.trailing_zeros().min(PASS.ilog2())
}

fn objects_of(
    rule: &SoupRule,
    known: &mut KnownObjects,
    cluster: &mut [Cell],
    monitor: Monitor,
    found: impl FnMut(&Name),
) -> Result<()> {
    normalize(cluster);
    if let Some(objects) = known.of_clusters.get(&*cluster) {
        objects.iter().for_each(found);
        return Ok(());
    }
    let objects = match Cycle::of(rule, cluster, monitor)? {
        Ok(cycle) => cycle.objects(rule, &mut known.names, monitor)?,
        Err(name) => vec![name],
    };
    objects.iter().for_each(found);
    remember(&mut known.of_clusters, cluster.to_vec(), objects);
    Ok(())
}
