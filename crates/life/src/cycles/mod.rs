//! Finding when a pattern repeats, and the code that names it if it does.

pub mod apgcode;
pub mod marks;
pub mod stated;
pub mod visible;

use statemill_runtime::{Context, Result};

use crate::cells::{BoundingBox, Cells, Measures, Population};
use crate::evolution::Evolution;
use crate::topology::Surface;
use crate::universe::Universe;

/// One generation, kept to compare later ones with.
struct Snapshot {
    generation: u128,
    measures: Measures,
    cells: Cells,
}

impl Snapshot {
    fn of(universe: &mut Universe) -> Result<Self> {
        Ok(Self {
            generation: universe.generation(),
            measures: universe.measures()?,
            cells: universe.cells()?,
        })
    }

    /// How far `universe`, which has `measures`, has moved since this, if it has only moved.
    fn displacement_to(
        &self,
        universe: &mut Universe,
        measures: &Measures,
    ) -> Result<Option<[i128; 2]>> {
        let dynamics = &universe.setup.rule.dynamics;
        let topology = universe.setup.topology;
        let is_out_of_phase =
            dynamics.alternates() && (universe.generation() - self.generation) % 2 == 1;
        if is_out_of_phase
            || measures.population != self.measures.population
            || measures.bounds.map(BoundingBox::size) != self.measures.bounds.map(BoundingBox::size)
        {
            return Ok(None);
        }
        let [from, to] = [&self.measures, measures]
            .map(|measures| measures.bounds.map_or([0; 2], BoundingBox::first));
        let displacement = [0, 1].map(|axis| to[axis] - from[axis]);
        // What moves towards a wall or a twist will not go on as it has.
        let may_move = |axis: usize| {
            topology.size[axis] == 0
                || (topology.surface != Surface::Plane
                    && topology.window(topology.size).tiles_the_plane())
        };
        let turns_over = dynamics.is_triangular() && (displacement[0] + displacement[1]) % 2 != 0;
        if turns_over || (0..2).any(|axis| displacement[axis] != 0 && !may_move(axis)) {
            return Ok(None);
        }
        Ok(self.cells.moved(displacement).same_as(&universe.cells()?)?.then_some(displacement))
    }
}

/// Brent's method: compare each generation with the start, and with the last power of two.
pub fn find_cycle(universe: &mut Universe, generations: u128) -> Result<Option<(u128, [i128; 2])>> {
    let mut snapshots = vec![Snapshot::of(universe)?];
    for taken in 1..=generations {
        universe.advance(1)?;
        if universe.stopped().is_some() {
            break;
        }
        let measures = universe.measures()?;
        for snapshot in &snapshots {
            if let Some(displacement) = snapshot.displacement_to(universe, &measures)? {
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
pub fn find_start(context: &Context, job: &Evolution, period: u128) -> Result<(u128, Population)> {
    let mut behind = Universe::new(context, job)?;
    let mut ahead = Universe::new(context, job)?;
    ahead.advance(period)?;
    let mut taken = 0;
    loop {
        let snapshot = Snapshot::of(&mut behind)?;
        let measures = ahead.measures()?;
        if taken == job.generations || snapshot.displacement_to(&mut ahead, &measures)?.is_some() {
            return Ok((taken, measures.population));
        }
        behind.advance(1)?;
        ahead.advance(1)?;
        taken += 1;
    }
}

/// The shortest code of any phase and orientation, and of those the first in ASCII order.
pub fn shortest_code(universe: &mut Universe, period: u128) -> Result<Option<String>> {
    let dynamics = universe.setup.rule.dynamics.clone();
    if universe.setup.topology.is_limited() {
        return Ok(None);
    }
    let orientations = universe.setup.rule.symmetries();
    let mut best = None;
    for _ in 0..period {
        // The odd generations of such a rule are stored inverted, and would not run as they are.
        if !dynamics.alternates() || universe.generation().is_multiple_of(2) {
            let Some(points) = apgcode::points(&universe.cells()?, universe.rule())? else {
                return Ok(None);
            };
            best = apgcode::shortest(&points, &orientations, best);
        }
        universe.advance(1)?;
    }
    Ok(best)
}
