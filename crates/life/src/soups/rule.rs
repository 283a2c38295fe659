//! A rule that soups can be counted in, and its plain step.

use statemill_runtime::message::job;
use statemill_runtime::{Error, Result};

use super::shape::{ALIVE, Cell, Place, moved, place_of};
use crate::circuit::Circuit;
use crate::cycles::apgcode;
use crate::rule::Rule;
use crate::rule::dynamics::{CENTRE, Condition, Orientation, Table, block_offsets, weight};

/// The weight of a dying cell in its own block, which is above those of a [`Table`].
pub const DYING: usize = 512;

/// A rule on a 3x3 block, with two states or with Generations, which leaves empty space empty.
pub struct SoupRule {
    /// Whether the middle of each block is alive in the next generation, unless it is dying.
    pub table: Table,
    pub states: i32,
    /// For each state, the pictures of an apgcode that its cells are in.
    pub layers: Vec<u16>,
    pub circuit: Circuit,
    pub orientations: Vec<Orientation>,
    /// The places that a cell touches, its own among them.
    offsets: Vec<(i32, i32)>,
}

/// A cell, as a cell that it touches sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    pub touched: Place,
    /// Its weight in the block around that one.
    pub weight: u16,
    /// Its place in the list of cells.
    pub source: u32,
}

impl SoupRule {
    pub fn new(rule: &Rule) -> Result<Self> {
        let refusal = |why: &str| {
            Error::input(format!("cannot count objects in the rule `{rule}`: {why}")).with_help(
                format!(
                    "a census needs a life-like, isotropic or Generations rule on the unbounded plane; {} takes any",
                    job("life identify")
                ),
            )
        };
        let dynamics = &rule.dynamics;
        if rule.topology.is_some_and(|topology| topology.is_limited()) {
            return Err(refusal("its grid is bounded"));
        }
        if !dynamics.is_generations() {
            return Err(refusal("it has more than two states, and is no Generations rule"));
        }
        let Condition::Block(tables) = &dynamics.tests[0].condition else {
            return Err(refusal("it is a Larger than Life rule"));
        };
        if dynamics.alternates() || dynamics.fills_the_void() {
            return Err(refusal("with B0 its background is not empty"));
        }
        let orientations = rule.symmetries();
        let is_hexagonal = orientations.len() == Orientation::hexagonal().count();
        let offsets = block_offsets().filter(|(dx, dy)| !is_hexagonal || dx * dy >= 0).collect();
        Ok(Self {
            table: tables[0],
            states: dynamics.states as i32,
            layers: apgcode::layers_by_state(rule),
            circuit: Circuit::new(dynamics),
            orientations,
            offsets,
        })
    }

    /// What each of `cells` touches, sorted by the cell that is touched.
    pub fn touches(&self, cells: &[Cell]) -> Vec<Touch> {
        let mut touches = Vec::with_capacity(cells.len() * self.offsets.len());
        for &(dx, dy) in &self.offsets {
            let weights = [if (dx, dy) == (0, 0) { DYING } else { 0 }, weight(-dx, -dy)];
            let touch = |(source, &cell): (u32, &Cell)| Touch {
                touched: moved(place_of(cell), [dx, dy]),
                weight: weights[usize::from(cell[2] == ALIVE)] as u16,
                source,
            };
            touches.extend((0..).zip(cells).map(touch));
        }
        // Sorted cells give sorted runs, which this sort only has to merge.
        touches.sort_by_key(|touch| touch.touched);
        touches
    }

    /// The next generation, sorted.
    pub fn step(&self, cells: &[Cell]) -> Vec<Cell> {
        let touches = self.touches(cells);
        let blocks = touches.chunk_by(|a, b| a.touched == b.touched);
        let next = |block: &[Touch]| {
            let [x, y] = block[0].touched;
            Some([x, y, self.next_touched(cells, block)]).filter(|&[.., state]| state != 0)
        };
        blocks.filter_map(next).collect()
    }

    /// The next state of the place that all of `touches`, which come from `cells`, touch.
    pub fn next_touched(&self, cells: &[Cell], touches: &[Touch]) -> i32 {
        let block = block_of(touches);
        let dying = || touches.iter().find(|touch| usize::from(touch.weight) == DYING);
        let state = match (block >= DYING).then(dying).flatten() {
            Some(own) => cells[own.source as usize][2],
            None => i32::from(block & CENTRE != 0),
        };
        self.next(state, block % DYING)
    }

    /// The next state of a cell in `state`, with the live cells of `block`.
    pub fn next(&self, state: i32, block: usize) -> i32 {
        match state {
            0 | ALIVE if self.table[block] => ALIVE,
            _ if state == 0 || state + 1 == self.states => 0,
            _ => state + 1,
        }
    }
}

/// The index into a [`Table`] of the cell that all of `touches` touch, and perhaps [`DYING`].
pub fn block_of(touches: &[Touch]) -> usize {
    touches.iter().map(|touch| usize::from(touch.weight)).sum()
}
