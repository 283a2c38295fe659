//! Whether a pattern repeats, and what it is called if it does.

mod apgcode;

use serde::Serialize;
use statemill_runtime::{Context, Report, Result};

use crate::cells::{BoundingBox, Cells, Census, Population};
use crate::job::Job;
use crate::topology::Surface;
use crate::universe::{Stop, Universe};

/// How a pattern behaves in the long run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// No cell is left.
    Empty,
    /// Nothing changes.
    StillLife,
    /// It repeats in its place.
    Oscillator,
    /// It repeats further on.
    Spaceship,
    /// It was not seen to repeat.
    Unknown,
}

/// What [`identify`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Identity {
    /// The rule and the grid, as Golly writes them.
    pub rule: String,
    /// What the pattern is, or what it turns into.
    pub kind: Kind,
    /// The fewest generations after which it repeats.
    pub period: Option<u128>,
    /// How far it moves to the right and down in a period.
    pub displacement: Option<[i128; 2]>,
    /// Its name in Catagolue. Only a pattern of two states on the unbounded plane has one.
    pub apgcode: Option<String>,
    /// The generations before it starts to repeat: 0 if the pattern itself comes back.
    pub settles_after: Option<u128>,
    /// The population at that time.
    pub population: Option<Population>,
    /// The generations that were searched.
    pub generations: u128,
    /// Why the search ended early, if it did.
    pub stopped: Option<Stop>,
}

/// Searches the generations of `job` for one that repeats.
///
/// It finds any period of the pattern itself, and one that sets in within a third of the search.
pub fn identify(context: &Context, job: &Job) -> Result<Report<Identity>> {
    let mut universe = Universe::new(context, job)?;
    let cycle = find_cycle(&mut universe, job.generations)?;
    let Report { answer: summary, run, .. } = universe.summary()?;
    let mut identity = Identity {
        rule: summary.rule,
        kind: Kind::Unknown,
        period: None,
        displacement: None,
        apgcode: None,
        settles_after: None,
        population: None,
        generations: summary.generations,
        stopped: summary.stopped,
    };
    if let Some((period, displacement)) = cycle {
        let (settles_after, population) = find_start(context, job, period)?;
        identity.kind = match (period, displacement) {
            _ if summary.bounding_box.is_none()
                && !universe.world.rule.dynamics.fills_the_void() =>
            {
                Kind::Empty
            }
            (1, [0, 0]) => Kind::StillLife,
            (_, [0, 0]) => Kind::Oscillator,
            _ => Kind::Spaceship,
        };
        let prefix = match identity.kind {
            Kind::StillLife => format!("xs{population}"),
            Kind::Spaceship => format!("xq{period}"),
            _ => format!("xp{period}"),
        };
        identity.apgcode =
            shortest_code(&mut universe, period)?.map(|code| format!("{prefix}_{code}"));
        (identity.period, identity.displacement) = (Some(period), Some(displacement));
        (identity.settles_after, identity.population) = (Some(settles_after), Some(population));
    }
    Ok(Report::new(identity, run))
}

/// One generation, kept to compare later ones with.
struct Snapshot {
    generation: u128,
    census: Census,
    cells: Cells,
}

impl Snapshot {
    fn of(universe: &mut Universe) -> Result<Self> {
        Ok(Self {
            generation: universe.generation(),
            census: universe.census()?,
            cells: universe.cells()?,
        })
    }

    /// How far `universe`, which has `census`, has moved since this, if it has only moved.
    fn displacement_to(
        &self,
        universe: &mut Universe,
        census: &Census,
    ) -> Result<Option<[i128; 2]>> {
        let (dynamics, topology) = (&universe.world.rule.dynamics, universe.world.topology);
        let is_out_of_phase =
            dynamics.alternates() && (universe.generation() - self.generation) % 2 == 1;
        if is_out_of_phase
            || census.population != self.census.population
            || census.bounds.map(BoundingBox::size) != self.census.bounds.map(BoundingBox::size)
        {
            return Ok(None);
        }
        let [from, to] =
            [&self.census, census].map(|census| census.bounds.map_or([0; 2], BoundingBox::first));
        let displacement = [0, 1].map(|axis| to[axis] - from[axis]);
        // What moves towards a wall or a twist will not go on as it has.
        let may_move = |axis: usize| {
            topology.size[axis] == 0
                || (topology.surface != Surface::Plane
                    && topology.window(topology.size).tiles_the_plane())
        };
        if (0..2).any(|axis| displacement[axis] != 0 && !may_move(axis)) {
            return Ok(None);
        }
        let check = || Ok(());
        let [earlier, later] = [self.cells.moved(displacement), universe.cells()?];
        let (earlier, later) =
            (earlier.to_tree(check)?.canonical(), later.to_tree(check)?.canonical());
        Ok((earlier.leaves.iter().eq(&later.leaves) && earlier.branches.iter().eq(&later.branches))
            .then_some(displacement))
    }
}

/// Brent's method: compare each generation with the start, and with the last power of two.
fn find_cycle(universe: &mut Universe, generations: u128) -> Result<Option<(u128, [i128; 2])>> {
    let mut snapshots = vec![Snapshot::of(universe)?];
    for taken in 1..=generations {
        universe.advance(1)?;
        if universe.stopped().is_some() {
            break;
        }
        let census = universe.census()?;
        for snapshot in &snapshots {
            if let Some(displacement) = snapshot.displacement_to(universe, &census)? {
                return Ok(Some((universe.generation() - snapshot.generation, displacement)));
            }
        }
        if taken.is_power_of_two() {
            snapshots.truncate(1);
            snapshots.push(Snapshot::of(universe)?);
        }
    }
    Ok(None)
}

/// The first generation that comes back `period` later, and its population.
fn find_start(context: &Context, job: &Job, period: u128) -> Result<(u128, Population)> {
    let (mut behind, mut ahead) = (Universe::new(context, job)?, Universe::new(context, job)?);
    ahead.advance(period)?;
    let mut taken = 0;
    loop {
        let (snapshot, census) = (Snapshot::of(&mut behind)?, ahead.census()?);
        if taken == job.generations || snapshot.displacement_to(&mut ahead, &census)?.is_some() {
            return Ok((taken, census.population));
        }
        behind.advance(1)?;
        ahead.advance(1)?;
        taken += 1;
    }
}

/// The shortest code of any phase and orientation, and of those the first in ASCII order.
fn shortest_code(universe: &mut Universe, period: u128) -> Result<Option<String>> {
    let dynamics = universe.world.rule.dynamics.clone();
    if dynamics.states > 2 || universe.world.topology.is_limited() {
        return Ok(None);
    }
    let mut best = None;
    for _ in 0..period {
        // The odd generations of such a rule are stored inverted, and would not run as they are.
        if !dynamics.alternates() || universe.generation().is_multiple_of(2) {
            let Some(codes) = apgcode::encodings(&universe.cells()?, &dynamics)? else {
                return Ok(None);
            };
            best = codes.into_iter().chain(best).min_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        }
        universe.advance(1)?;
    }
    Ok(best)
}
