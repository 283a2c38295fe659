//! A circuit as one stage of `stream.cu`'s pipeline, in CUDA C.
//!
//! Rows enter one at a time. Each gate is computed as late as its readers allow, and a node that is
//! read in several rows keeps its last few values.

use std::collections::HashSet;

use crate::circuit::{Circuit, Node, Wire};

pub struct Stage<'a> {
    circuit: &'a Circuit,
    /// For each node, how many rows behind the entering one it is computed.
    lags: Vec<i32>,
    /// For each node, how many of its earlier values are kept.
    kept: Vec<i32>,
}

impl<'a> Stage<'a> {
    pub fn new(circuit: &'a Circuit) -> Self {
        let count = circuit.nodes.len();
        let mut stage = Self { circuit, lags: vec![i32::MAX; count], kept: vec![0; count] };
        let mut reads: Vec<(i32, Wire)> =
            circuit.outputs.iter().map(|&wire| (circuit.range as i32, wire)).collect();
        let note = |lags: &mut [i32], (lag, wire): (i32, Wire)| {
            lags[wire.node] = lags[wire.node].min(lag - wire.dy)
        };
        reads.iter().for_each(|&read| note(&mut stage.lags, read));
        for (id, node) in circuit.nodes.iter().enumerate().rev() {
            if let Node::Plane(_) = node {
                stage.lags[id] = 0;
            }
            for &wire in node.inputs() {
                reads.push((stage.lags[id], wire));
                note(&mut stage.lags, reads[reads.len() - 1]);
            }
        }
        for (lag, wire) in reads {
            stage.kept[wire.node] = stage.kept[wire.node].max(stage.age(lag, wire));
        }
        stage
    }

    /// The registers that the stage holds for each word of a lane.
    pub fn registers(&self) -> u32 {
        self.kept.iter().sum::<i32>() as u32
    }

    /// The most earlier values that any node keeps.
    pub fn memory(&self) -> u32 {
        self.kept.iter().copied().max().unwrap_or(0) as u32
    }

    /// `struct Stage`. Its `advance` replaces a row by an earlier row's next generation, and its
    /// `prime` only takes the row in.
    pub fn to_cuda(&self) -> String {
        let fields: String = self
            .kept_values()
            .map(|(id, age)| format!("    Row v{id}_{age} = filled_row(0);\n"))
            .collect();
        let method = |name: &str, has_output: bool| {
            let body = self.statements(has_output).join("\n        ");
            format!(
                "    __device__ void {name}(Row (&planes)[PLANES], u32 is_odd) {{\n        {body}\n    }}\n"
            )
        };
        format!(
            "#pragma once\n#include \"row.cuh\"\nstruct Stage {{\n{fields}{}{}}};\n",
            method("prime", false),
            method("advance", true)
        )
    }

    fn statements(&self, has_output: bool) -> Vec<String> {
        let Circuit { nodes, outputs, range, .. } = self.circuit;
        let mut needed: Vec<bool> = self.kept.iter().map(|&kept| has_output || kept > 0).collect();
        for (id, node) in nodes.iter().enumerate().rev() {
            if needed[id] {
                node.inputs().iter().for_each(|wire| needed[wire.node] = true);
            }
        }
        let (mut statements, mut shifted) = (Vec::new(), HashSet::new());
        let mut read = |statements: &mut Vec<String>, lag: i32, wire: Wire| {
            let value = format!("v{}_{}", wire.node, self.age(lag, wire));
            if wire.dx == 0 {
                return value;
            }
            let name =
                format!("{value}_{}{}", if wire.dx < 0 { "left" } else { "right" }, wire.dx.abs());
            if shifted.insert(name.clone()) {
                statements.push(format!("const Row {name} = shifted<{}>({value});", wire.dx));
            }
            name
        };
        for (id, node) in nodes.iter().enumerate().filter(|&(id, _)| needed[id]) {
            let value = match node {
                Node::Plane(plane) => format!("planes[{plane}]"),
                Node::Parity => "filled_row(-is_odd)".into(),
                Node::Gate(table, inputs) => {
                    format!(
                        "gate<{table:#04x}>({})",
                        inputs.map(|wire| read(&mut statements, self.lags[id], wire)).join(", ")
                    )
                }
            };
            statements.push(format!("const Row v{id}_0 = {value};"));
        }
        for (plane, &wire) in outputs.iter().enumerate().filter(|_| has_output) {
            let value = read(&mut statements, *range as i32, wire);
            statements.push(format!("planes[{plane}] = {value};"));
        }
        statements.extend(
            self.kept_values().map(|(id, age)| format!("v{id}_{age} = v{id}_{};", age - 1)),
        );
        statements
    }

    /// Each node with each age that it is kept at, the oldest first.
    fn kept_values(&self) -> impl Iterator<Item = (usize, i32)> {
        self.kept
            .iter()
            .enumerate()
            .flat_map(|(id, &kept)| (1..=kept).rev().map(move |age| (id, age)))
    }

    /// How many rows ago the value was computed that a gate of `lag` reads through `wire`.
    fn age(&self, lag: i32, wire: Wire) -> i32 {
        lag - wire.dy - self.lags[wire.node]
    }
}
