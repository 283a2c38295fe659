//! Boolean combinations of obligations, as ordered binary decision diagrams.
//!
//! `F<=3 a` implies `F<=5 a`, and the diagrams know it. Otherwise `G (r => F<=100 a)` would have a
//! state for every set of deadlines, and not just for the nearest one.

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use statemill_runtime::{Error, Result};

use super::formula::{Id, Window};

/// Equal functions have equal numbers.
pub type Diagram = u32;
pub const FALSE: Diagram = 0;
pub const TRUE: Diagram = 1;

/// Work on a diagram recurses once for each of its levels.
const MAX_LEVELS: u16 = 1000;
const MAX_BRANCHES: usize = 10_000_000;

/// What an `X` or a `U` still asks of the rest of a path. Each comes before those that it implies.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Obligation {
    pub node: Id,
    /// What is left of the node's own.
    pub windows: Box<[Window]>,
}

impl Obligation {
    /// Only the last window may differ, so that those which imply each other are neighbours.
    fn implies(&self, other: &Self) -> bool {
        self.node == other.node
            && self.windows.split_last().zip(other.windows.split_last()).is_none_or(
                |((own, ours), (wider, theirs))| ours == theirs && own.lies_within(wider),
            )
    }
}

/// `high` if the obligation with this number is met, and else `low`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Branch {
    pub obligation: usize,
    pub high: Diagram,
    pub low: Diagram,
}

#[derive(Default)]
pub struct Diagrams {
    pub obligations: IndexSet<Obligation, DefaultHashBuilder>,
    branches: IndexSet<Branch, DefaultHashBuilder>,
    levels: Vec<u16>,
    chosen: HashMap<[Diagram; 3], Diagram>,
}

impl Diagrams {
    /// The root of `diagram`, unless that is a constant.
    pub fn branch(&self, diagram: Diagram) -> Option<Branch> {
        diagram.checked_sub(2).map(|number| self.branches[number as usize])
    }

    pub fn of(&mut self, obligation: Obligation) -> Result<Diagram> {
        let obligation = self.obligations.insert_full(obligation).0;
        self.join(Branch { obligation, high: TRUE, low: FALSE })
    }

    /// `then` where `condition` holds, and else `otherwise`.
    pub fn choose(
        &mut self,
        operands @ [condition, then, otherwise]: [Diagram; 3],
    ) -> Result<Diagram> {
        match operands {
            [FALSE, ..] => return Ok(otherwise),
            [_, TRUE, FALSE] => return Ok(condition),
            _ if condition == TRUE || then == otherwise => return Ok(then),
            _ if let Some(&known) = self.chosen.get(&operands) => return Ok(known),
            _ => {}
        }
        let roots = operands.iter().filter_map(|&own| Some(self.branch(own)?.obligation));
        let obligation =
            roots.min_by_key(|&own| &self.obligations[own]).expect("it has a condition");
        let high = self.choose(operands.map(|own| self.if_met(own, obligation)))?;
        let low = self.choose(operands.map(|own| self.unless_met(own, obligation)))?;
        let result = self.join(Branch { obligation, high, low })?;
        self.chosen.insert(operands, result);
        Ok(result)
    }

    fn if_met(&self, mut diagram: Diagram, obligation: usize) -> Diagram {
        let follows =
            |own: &Branch| self.obligations[obligation].implies(&self.obligations[own.obligation]);
        while let Some(branch) = self.branch(diagram).filter(follows) {
            diagram = branch.high;
        }
        diagram
    }

    fn unless_met(&self, diagram: Diagram, obligation: usize) -> Diagram {
        self.branch(diagram)
            .filter(|own| own.obligation == obligation)
            .map_or(diagram, |own| own.low)
    }

    fn join(&mut self, branch @ Branch { obligation, high, low }: Branch) -> Result<Diagram> {
        if self.if_met(low, obligation) == high {
            return Ok(low);
        }
        let levels_of =
            |own: Diagram| own.checked_sub(2).map_or(0, |own| self.levels[own as usize]);
        let levels = 1 + levels_of(high).max(levels_of(low));
        if levels > MAX_LEVELS {
            return Err(Error::limit(format!(
                "this path waits for more than {MAX_LEVELS} things at once"
            )));
        }
        if self.branches.len().max(self.chosen.len() / 4) >= MAX_BRANCHES {
            return Err(Error::limit(format!(
                "with its bounds written out, this path has more than {MAX_BRANCHES} parts"
            )));
        }
        let (number, is_new) = self.branches.insert_full(branch);
        self.levels.extend(is_new.then_some(levels));
        Ok(number as Diagram + 2)
    }

    /// Roughly the memory that they take.
    pub fn bytes(&self) -> usize {
        80 * self.obligations.len() + 48 * self.branches.len() + 32 * self.chosen.len()
    }
}
