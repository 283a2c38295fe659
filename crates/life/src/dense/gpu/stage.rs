//! A circuit's schedule as one stage of `stream.cu`'s pipeline, in CUDA C.

use std::collections::HashSet;

use statemill_runtime::gpu::Source;

use crate::circuit::schedule::Schedule;
use crate::circuit::{Circuit, Node, Wire};

/// Adds `resident.cuh` and what it includes. It still needs `WORDS`, `ROWS` and `WARPS`.
pub fn resident(source: Source, circuit: &Circuit) -> Source {
    source
        .header("resident.cuh", include_str!("resident.cuh"))
        .header("row.cuh", include_str!("whole_row.cuh"))
        .header("stage.cuh", to_cuda(circuit))
        .constant("u32 PLANES", circuit.planes())
}

/// `struct Stage`. Its `advance` replaces a row by an earlier row's next generation, and its
/// `prime` only takes the row in.
pub fn to_cuda(circuit: &Circuit) -> String {
    let schedule = Schedule::new(circuit);
    let fields: String = kept_values(&schedule)
        .map(|(id, age)| format!("    Row v{id}_{age} = filled_row(0);\n"))
        .collect();
    let method = |name: &str, has_output: bool| {
        let body = statements(circuit, &schedule, has_output).join("\n        ");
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

fn statements(circuit: &Circuit, schedule: &Schedule, has_output: bool) -> Vec<String> {
    let mut needed: Vec<bool> = schedule.kept.iter().map(|&kept| has_output || kept > 0).collect();
    for (id, node) in circuit.nodes.iter().enumerate().rev() {
        if needed[id] {
            node.inputs().iter().for_each(|wire| needed[wire.node] = true);
        }
    }
    let mut statements = Vec::new();
    let mut shifted = HashSet::new();
    let mut read = |statements: &mut Vec<String>, lag: i32, wire: Wire| {
        let value = format!("v{}_{}", wire.node, schedule.age(lag, wire));
        if wire.dx == 0 {
            return value;
        }
        let side = if wire.dx < 0 { "left" } else { "right" };
        let name = format!("{value}_{side}{}", wire.dx.abs());
        if shifted.insert(name.clone()) {
            statements.push(format!("const Row {name} = shifted<{}>({value});", wire.dx));
        }
        name
    };
    for (id, node) in circuit.nodes.iter().enumerate().filter(|&(id, _)| needed[id]) {
        let value = match node {
            Node::Plane(plane) => format!("planes[{plane}]"),
            Node::Parity => "filled_row(-is_odd)".into(),
            Node::Gate(table, inputs) => {
                let inputs = inputs.map(|wire| read(&mut statements, schedule.lags[id], wire));
                format!("gate<{table:#04x}>({})", inputs.join(", "))
            }
        };
        statements.push(format!("const Row v{id}_0 = {value};"));
    }
    for (plane, &wire) in circuit.outputs.iter().enumerate().filter(|_| has_output) {
        let value = read(&mut statements, schedule.output_lag, wire);
        statements.push(format!("planes[{plane}] = {value};"));
    }
    let ageing = |(id, age): (usize, i32)| format!("v{id}_{age} = v{id}_{};", age - 1);
    statements.extend(kept_values(schedule).map(ageing));
    statements
}

/// Each node with each age that it is kept at, the oldest first.
fn kept_values(schedule: &Schedule) -> impl Iterator<Item = (usize, i32)> {
    let nodes = schedule.kept.iter().enumerate();
    nodes.flat_map(|(id, &kept)| (1..=kept).rev().map(move |age| (id, age)))
}
