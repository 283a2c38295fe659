//! Any rule on a 3x3 block, as a decision diagram that looks at one cell after another.

mod build;
mod summaries;

pub use self::build::{Builder, States};

/// The most nodes times states. Golly's largest rule has less than a hundredth of it.
pub const MAX_EDGES: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagram {
    pub states: usize,
    /// The cell that each level looks at.
    pub offsets: Vec<(i32, i32)>,
    /// For each level, node and state: a node of the next level, or from the last level the cell's
    /// next state. The first level has one node.
    pub levels: Vec<Vec<u32>>,
    pub symmetry: Symmetry,
}

/// The rearrangements of the neighbours that are known to change nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symmetry {
    /// Each lists, for each level, the level whose cell it takes.
    Listed(Vec<Vec<usize>>),
    Any,
}

impl Diagram {
    /// The next state of a cell, if `state_at` gives those around it.
    pub fn next(&self, state_at: impl Fn(i32, i32) -> u8) -> u8 {
        let follow = |node: u32, (level, &(dx, dy)): (usize, &(i32, i32))| {
            self.children(level, node)[usize::from(state_at(dx, dy))]
        };
        self.offsets.iter().enumerate().fold(0, follow) as u8
    }

    pub fn children(&self, level: usize, node: u32) -> &[u32] {
        &self.levels[level][node as usize * self.states..][..self.states]
    }

    pub fn nodes(&self, level: usize) -> usize {
        self.levels[level].len() / self.states
    }

    /// Whether the rule is known to be the same after the rotation or reflection `map`.
    pub fn is_invariant_under(&self, map: impl Fn(i32, i32) -> (i32, i32)) -> bool {
        let level_of =
            |&(dx, dy): &(i32, i32)| self.offsets.iter().position(|&offset| offset == map(dx, dy));
        let order: Option<Vec<usize>> = self.offsets.iter().map(level_of).collect();
        order.is_some_and(|order| match &self.symmetry {
            Symmetry::Listed(orders) => orders.contains(&order),
            Symmetry::Any => true,
        })
    }
}
