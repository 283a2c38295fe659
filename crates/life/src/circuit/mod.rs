//! A rule as three-input gates that work on a whole word of cells at once.
//!
//! A gate may read any node at a neighbouring cell. That is how sums are shared: a column's sum is
//! one node, and the cells on either side read it too.

mod compile;
mod decisions;
pub mod lookup;
pub mod program;
pub mod schedule;
mod search;
pub mod sums;
mod totals;

use std::sync::Arc;

use indexmap::IndexSet;

use self::lookup::Lookup;
use self::sums::Sums;
use crate::tuning::{GATES_PER_LOOKED_UP_CELL, GATES_PER_SUMMED_CELL, GATES_PER_TAP};

/// A node's value at the cell `dx` to the right of and `dy` below the one being computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wire {
    pub node: usize,
    pub dx: i32,
    pub dy: i32,
}

impl Wire {
    pub fn at(self, dx: i32, dy: i32) -> Self {
        Self { node: self.node, dx: self.dx + dx, dy: self.dy + dy }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// One bit of the cells' states.
    Plane(usize),
    /// Set in odd generations.
    Parity,
    /// Bit `4a + 2b + c` of the table.
    Gate(u8, [Wire; 3]),
}

impl Node {
    pub fn inputs(&self) -> &[Wire] {
        if let Self::Gate(_, inputs) = self { inputs } else { &[] }
    }
}

/// How cells are stepped under a rule that would take too many gates.
#[derive(Clone, Debug)]
pub enum Gateless {
    Lookup(Arc<Lookup>),
    Sums(Arc<Sums>),
}

#[derive(Clone, Debug)]
pub struct Circuit {
    /// A gate's inputs come before it.
    pub nodes: Vec<Node>,
    /// For each plane, its next value.
    pub outputs: Vec<Wire>,
    /// How far a cell sees.
    pub range: u32,
    /// For each axis, whether the rule is the same when that one is reversed.
    pub mirrors: [bool; 2],
    /// Whether it is the same when the axes are swapped.
    is_transposable: bool,
    /// If it is set, the nodes are only the planes.
    pub gateless: Option<Gateless>,
}

impl Circuit {
    /// The `nodes` that `outputs` need, with no symmetry that is known.
    #[cfg(test)]
    pub fn of_nodes(nodes: Vec<Node>, outputs: Vec<Wire>, range: u32) -> Self {
        let (nodes, outputs) = without_unneeded(nodes, outputs);
        Self { nodes, outputs, range, mirrors: [false; 2], is_transposable: false, gateless: None }
    }

    /// The same rule with its sums along the rows first, if its symmetry gives that.
    pub fn transposed(&self) -> Option<Self> {
        let swap = |wire: &mut Wire| std::mem::swap(&mut wire.dx, &mut wire.dy);
        let mut circuit = self.is_transposable.then(|| self.clone())?;
        for node in &mut circuit.nodes {
            if let Node::Gate(_, inputs) = node {
                inputs.iter_mut().for_each(swap);
            }
        }
        circuit.outputs.iter_mut().for_each(swap);
        Some(circuit)
    }

    /// Whether odd generations follow another rule than even ones.
    pub fn alternates(&self) -> bool {
        self.nodes.contains(&Node::Parity)
    }

    pub fn planes(&self) -> usize {
        self.outputs.len()
    }

    pub fn gates(&self) -> usize {
        self.nodes.iter().filter(|node| matches!(node, Node::Gate(..))).count()
    }

    /// The gates that would take about as long as this rule does.
    pub fn cost(&self) -> usize {
        match &self.gateless {
            None => self.gates().max(1),
            Some(Gateless::Lookup(_)) => GATES_PER_LOOKED_UP_CELL,
            Some(Gateless::Sums(sums)) => GATES_PER_SUMMED_CELL + GATES_PER_TAP * sums.tap_count(),
        }
    }
}

/// The table of the gate that computes `function`.
pub fn table(function: impl Fn(bool, bool, bool) -> bool) -> u8 {
    (0..8).map(|row| u8::from(function(row & 4 != 0, row & 2 != 0, row & 1 != 0)) << row).sum()
}

/// The low bit of the sum of three bits.
pub const SUM: u8 = 0x96;
/// The high bit of the sum of three bits.
pub const CARRY: u8 = 0xe8;

/// Life in eight gates, a circuit that binary-banter published. Two gates add up each line of three
/// cells, and two add one side's low bit to the cell's neighbours in its own line. These four finish.
pub mod conway {
    /// Of the other side's low bit, that sum's low bit and the cell: an odd count, or 2 and alive.
    pub const MAY_LIVE: u8 = 0x3e;
    /// Of that gate, the cell and that sum's carry: whether the low bits made a pair.
    pub const PAIRED: u8 = 0xa4;
    /// Of that gate and both sides' high bits: exactly one is set.
    pub const EXACTLY_ONE: u8 = 0x16;
    /// Of the three gates above.
    pub const LIVES: u8 = 0xa8;
}

/// Gives a repeated gate a single node.
#[derive(Clone, Default)]
struct Builder(IndexSet<Node>);

impl Builder {
    fn add(&mut self, node: Node) -> Wire {
        Wire { node: self.0.insert_full(node).0, dx: 0, dy: 0 }
    }

    fn gate(&mut self, table: u8, inputs: [Wire; 3]) -> Wire {
        self.add(Node::Gate(table, inputs))
    }

    fn logic(&mut self, inputs: [Wire; 3], function: impl Fn(bool, bool, bool) -> bool) -> Wire {
        self.gate(table(function), inputs)
    }
}

/// Whether each of `nodes` is needed for `outputs`.
fn needed<'a>(
    nodes: impl DoubleEndedIterator<Item = &'a Node> + ExactSizeIterator,
    outputs: &[Wire],
) -> Vec<bool> {
    let mut needed = vec![false; nodes.len()];
    outputs.iter().for_each(|wire| needed[wire.node] = true);
    for (id, node) in nodes.enumerate().rev() {
        if needed[id] {
            node.inputs().iter().for_each(|wire| needed[wire.node] = true);
        }
    }
    needed
}

/// The nodes that `outputs` need, and the outputs in their new numbers.
fn without_unneeded(nodes: Vec<Node>, mut outputs: Vec<Wire>) -> (Vec<Node>, Vec<Wire>) {
    let needed = needed(nodes.iter(), &outputs);
    let mut new_ids = Vec::new();
    let mut kept = Vec::new();
    for (mut node, needed) in nodes.into_iter().zip(needed) {
        new_ids.push(kept.len());
        if let Node::Gate(_, inputs) = &mut node {
            inputs.iter_mut().for_each(|wire| wire.node = new_ids[wire.node]);
        }
        kept.extend(needed.then_some(node));
    }
    outputs.iter_mut().for_each(|wire| wire.node = new_ids[wire.node]);
    (kept, outputs)
}
