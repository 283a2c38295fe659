//! The total of any wide neighbourhood, from a few taps into running sums of the cells.
//!
//! Summing the cells along a direction, and taking the weights' differences along it, leaves the
//! total as it is. A square is then four taps at its corners, and any other shape with straight
//! sides a few more. Sums may start anywhere and may overflow, since the taps cancel both.

use statemill_runtime::gpu::from_cuda;

use crate::rule::weights::{Total, Weights};
use crate::tuning::TAPS_PER_SUM;

/// A step across and down. None goes up, or along a row to the left.
pub type Direction = (i32, i32);

/// The first sum goes down the columns, and leaves only a shape's outline.
const FIRST_DIRECTIONS: [Direction; 2] = [(0, 1), (0, 2)];
const DIRECTIONS: [Direction; 5] = [(1, 0), (2, 0), (0, 1), (1, 1), (-1, 1)];
/// Enough for a star, and for the Gaussian's product of two tents.
const MAX_DIRECTIONS: usize = 4;

/// A place in the running sums, relative to a cell, and its weight.
#[from_cuda("../dense/gpu/sums.cu")]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Tap;

/// A Generations rule on a total.
#[derive(Debug)]
pub struct Sums {
    pub states: usize,
    /// What a cell in each state adds to the sums.
    pub values: Vec<u8>,
    /// Each sum adds to every value the finished one a step back.
    pub directions: Vec<Direction>,
    /// For all cells, or for the even and for the odd cells of a triangular grid.
    pub taps: Vec<Vec<Tap>>,
    /// The least total and the number of further ones, in each range for birth and for survival.
    pub accepted: [Vec<[u32; 2]>; 2],
    /// No tap lies this far to a side, or this far up or down.
    pub margins: [u64; 2],
    pub fills_the_void: bool,
}

#[derive(Clone)]
struct Plan {
    directions: Vec<Direction>,
    taps: Vec<Vec<Tap>>,
}

impl Sums {
    pub fn new(total: &Total, states: usize) -> Self {
        let flips: &[i32] = if total.is_triangular { &[1, -1] } else { &[1] };
        let first = |direction: Direction| Plan {
            directions: vec![direction],
            taps: flips.iter().map(|&flip| outline(&total.weights, flip, direction.1)).collect(),
        };
        let plans = FIRST_DIRECTIONS.map(|direction| first(direction).best(&DIRECTIONS));
        let Plan { directions, taps } =
            plans.into_iter().min_by_key(Plan::cost).expect("there are two");
        let margin = |axis: usize| {
            let distances = taps.iter().flatten().map(|tap| [tap.dx, tap.dy][axis].abs());
            distances.fold(total.weights.reach[axis], i32::max) as u64 + 1
        };
        let only_the_live = || (0..states).map(|state| u8::from(state == 1)).collect();
        let accepted = total.accepted.each_ref().map(|ranges| {
            ranges.iter().map(|it| [*it.start() as u32, it.end().abs_diff(*it.start())]).collect()
        });
        Self {
            states,
            values: total.state_weights.clone().unwrap_or_else(only_the_live),
            margins: [0, 1].map(margin),
            directions,
            taps,
            accepted,
            fills_the_void: total.accepts(false, total.of_the_void()),
        }
    }

    pub fn planes(&self) -> usize {
        (self.states - 1).ilog2() as usize + 1
    }

    pub fn tap_count(&self) -> usize {
        self.taps.iter().map(Vec::len).sum()
    }
}

impl Plan {
    fn cost(&self) -> usize {
        TAPS_PER_SUM * self.directions.len() + self.taps.iter().map(Vec::len).sum::<usize>()
    }

    /// The cheapest plan that goes on from this one with any of `directions`.
    fn best(self, directions: &[Direction]) -> Self {
        let mut best = self.clone();
        for (place, &direction) in directions.iter().enumerate() {
            if self.directions.len() < MAX_DIRECTIONS {
                let longer = Self {
                    directions: [&self.directions[..], &[direction]].concat(),
                    taps: self.taps.iter().map(|taps| differences(taps, direction)).collect(),
                };
                best = std::cmp::min_by_key(best, longer.best(&directions[place..]), Self::cost);
            }
        }
        best
    }
}

/// The taps, in reading order, into a sum that goes down by `step`. A `flip` of -1 turns the
/// weights upside down.
fn outline(weights: &Weights, flip: i32, step: i32) -> Vec<Tap> {
    let [across, down] = weights.reach;
    let mut taps = Vec::new();
    for dy in -down - step..=down {
        for dx in -across..=across {
            let weight = weights.at(dx, flip * dy) - weights.at(dx, flip * (dy + step));
            if weight != 0 {
                taps.push(Tap { dx, dy, weight });
            }
        }
    }
    taps
}

/// The taps that read the same total from one more sum.
fn differences(taps: &[Tap], (dx, dy): Direction) -> Vec<Tap> {
    let behind = |tap: &Tap| Tap { dx: tap.dx - dx, dy: tap.dy - dy, weight: -tap.weight };
    let mut all: Vec<_> = taps.iter().copied().chain(taps.iter().map(behind)).collect();
    all.sort_by_key(|tap| (tap.dy, tap.dx));
    let places = all.chunk_by(|a, b| (a.dx, a.dy) == (b.dx, b.dy));
    let merged =
        places.map(|same| Tap { weight: same.iter().map(|it| it.weight).sum(), ..same[0] });
    merged.filter(|tap| tap.weight != 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::Rule;

    #[test]
    fn shapes_with_straight_sides_take_few_taps_at_any_range() {
        for shape in "MNBD+X*#HA3LG".chars() {
            let rule: Rule = format!("R47,C2,S1,B1,N{shape}").parse().unwrap();
            let taps = Sums::new(rule.dynamics.totals().next().unwrap(), 2).tap_count();
            assert!(taps <= 64, "N{shape} takes {taps} taps");
        }
    }
}
