//! A rule that soups can be counted in, and its plain step.

use statemill_runtime::message::job;
use statemill_runtime::{Error, Result};

use super::shape::{Cell, moved};
use crate::circuit::Circuit;
use crate::rule::Rule;
use crate::rule::dynamics::{Condition, Orientation, Table, block_offsets, weight};

/// A rule of two states on a 3x3 block, which leaves empty space empty.
pub struct SoupRule {
    /// Whether the middle of each block is alive in the next generation.
    pub table: Table,
    pub circuit: Circuit,
    pub orientations: Vec<Orientation>,
    /// The places that a cell touches, its own among them.
    offsets: Vec<(i32, i32)>,
}

/// A live cell, as a cell that it touches sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    pub touched: Cell,
    /// Its weight in the block around that one.
    pub weight: u16,
    /// Its place in the list of live cells.
    pub source: u32,
}

impl SoupRule {
    pub fn new(rule: &Rule) -> Result<Self> {
        let refusal = |why: &str| {
            Error::input(format!("cannot count objects in the rule `{rule}`: {why}")).with_help(
                format!(
                    "a census needs a life-like or isotropic rule on the unbounded plane; {} takes any",
                    job("life identify")
                ),
            )
        };
        let dynamics = &rule.dynamics;
        if rule.topology.is_some_and(|topology| topology.is_limited()) {
            return Err(refusal("its grid is bounded"));
        }
        if dynamics.states != 2 {
            return Err(refusal("it has more than two states"));
        }
        let [test] = &dynamics.tests[..] else { return Err(refusal("it is a rule table")) };
        let Condition::Block(tables) = &test.condition else {
            return Err(refusal("it is a Larger than Life rule"));
        };
        if dynamics.alternates() || dynamics.fills_the_void() {
            return Err(refusal("with B0 its background is not empty"));
        }
        let orientations = rule.symmetries();
        let is_hexagonal = orientations.len() == Orientation::hexagonal().count();
        let offsets = block_offsets().filter(|(dx, dy)| !is_hexagonal || dx * dy >= 0).collect();
        Ok(Self { table: tables[0], circuit: Circuit::new(dynamics), orientations, offsets })
    }

    /// What each of `cells` touches, sorted by the cell that is touched.
    pub fn touches(&self, cells: &[Cell]) -> Vec<Touch> {
        let mut touches = Vec::with_capacity(cells.len() * self.offsets.len());
        for &(dx, dy) in &self.offsets {
            let weight = weight(-dx, -dy) as u16;
            let touch = |(source, &cell)| Touch { touched: moved(cell, [dx, dy]), weight, source };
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
        blocks.filter(|block| self.table[block_of(block)]).map(|block| block[0].touched).collect()
    }
}

/// The index into a [`Table`] of the cell that all of `touches` touch.
pub fn block_of(touches: &[Touch]) -> usize {
    touches.iter().map(|touch| usize::from(touch.weight)).sum()
}
