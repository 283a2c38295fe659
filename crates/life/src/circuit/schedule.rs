//! The order in which a circuit is worked out while rows stream through registers.
//!
//! Rows enter one at a time. Each gate is computed as late as its readers allow, and a node that is
//! read in several rows keeps its last few values. The GPU's stages and the CPU's blocks follow it.

use super::{Circuit, Node, Wire};

pub struct Schedule {
    /// For each node, how many rows behind the entering one it is computed.
    pub lags: Vec<i32>,
    /// For each node, how many of its earlier values are kept.
    pub kept: Vec<i32>,
    /// How many rows behind the entering one the next generation is ready.
    pub output_lag: i32,
}

impl Schedule {
    pub fn new(circuit: &Circuit) -> Self {
        let output_lag = circuit.range as i32;
        let mut lags = vec![i32::MAX; circuit.nodes.len()];
        let mut reads = Vec::new();
        let mut read = |lags: &mut [i32], lag: i32, wire: Wire| {
            lags[wire.node] = lags[wire.node].min(lag - wire.dy);
            reads.push((lag, wire));
        };
        for &wire in &circuit.outputs {
            read(&mut lags, output_lag, wire);
        }
        for (id, node) in circuit.nodes.iter().enumerate().rev() {
            if let Node::Plane(_) = node {
                lags[id] = 0;
            }
            let lag = lags[id];
            for &wire in node.inputs() {
                read(&mut lags, lag, wire);
            }
        }
        let mut schedule = Self { kept: vec![0; lags.len()], lags, output_lag };
        for (lag, wire) in reads {
            schedule.kept[wire.node] = schedule.kept[wire.node].max(schedule.age(lag, wire));
        }
        schedule
    }

    /// The values that are kept for each word of a row.
    pub fn registers(&self) -> u32 {
        self.kept.iter().sum::<i32>() as u32
    }

    /// The most earlier values that any node keeps.
    pub fn memory(&self) -> u32 {
        self.kept.iter().copied().max().unwrap_or(0) as u32
    }

    /// How many rows ago the value was computed that a gate of `lag` reads through `wire`.
    pub fn age(&self, lag: i32, wire: Wire) -> i32 {
        lag - wire.dy - self.lags[wire.node]
    }
}
