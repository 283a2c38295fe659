//! Random circuits, generated and interpreted, against their gates worked out a cell at a time.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use statemill_runtime::Context;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::Stream;
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::testing::for_all;

use super::lower;
use crate::circuit::{Circuit, Node, Wire};
use crate::kernel::{Kernel, Layout, Rows, block_rows, is_generated};
use crate::rule::Rule;

const RANGE: i32 = 3;
const STRIDE: usize = 16;
const PLANE_LEN: usize = 40 * STRIDE;
/// The words that are stepped, in the first row of a block.
const WORDS: std::ops::Range<usize> = 8 * STRIDE..8 * STRIDE + 8;

/// Gates that read any earlier node, at any offset that keeps the circuit within its range.
fn circuits() -> impl Strategy<Value = Circuit> {
    let wire = || (any::<Index>(), -2..=2, -2..=2);
    let gates = prop::collection::vec((any::<u8>(), [wire(), wire(), wire()]), 1..90);
    (1..=3usize, gates, prop::collection::vec(wire(), 3)).prop_map(|(planes, gates, outputs)| {
        let mut nodes: Vec<_> = (0..planes).map(Node::Plane).chain([Node::Parity]).collect();
        let mut reaches = vec![0; nodes.len()];
        let connect = |reaches: &[i32], (index, dx, dy): (Index, i32, i32)| {
            let node = index.index(reaches.len());
            let room = RANGE - reaches[node];
            Wire { node, dx: dx.clamp(-room, room), dy: dy.clamp(-room, room) }
        };
        for (table, inputs) in gates {
            let inputs = inputs.map(|input| connect(&reaches, input));
            let reach = |wire: Wire| reaches[wire.node] + wire.dx.abs().max(wire.dy.abs());
            reaches.push(inputs.map(reach).into_iter().max().unwrap());
            nodes.push(Node::Gate(table, inputs));
        }
        // The last gates read the most, so they make the outputs.
        let output = |(plane, &(_, dx, dy)): (usize, &(Index, i32, i32))| {
            let node = nodes.len() - 1 - plane;
            let room = RANGE - reaches[node];
            Wire { node, dx: dx.clamp(-room, room), dy: dy.clamp(-room, room) }
        };
        let outputs = outputs[..planes].iter().enumerate().map(output).collect();
        Circuit::of_nodes(nodes, outputs, RANGE as u32)
    })
}

fn shapes() -> impl Strategy<Value = Rows> {
    select(vec![Rows::Narrow(32), Rows::Narrow(64), Rows::Wide(STRIDE)])
}

fn random_plane(plane: usize) -> Vec<u64> {
    let word = |word: usize| {
        let [low, high, ..] = Stream::Cells.block(1, word as u64, plane as u64);
        u64::from(high) << 32 | u64::from(low)
    };
    (0..PLANE_LEN).map(word).collect()
}

fn bit(words: &[u64], place: usize) -> bool {
    words[place / 64] >> (place % 64) & 1 == 1
}

/// Holds the first `block_rows` of `stepped` against the circuit applied to the random planes.
fn check(circuit: &Circuit, rows: Rows, block_rows: usize, is_odd: bool, stepped: &[Vec<u64>]) {
    let len = 64 * PLANE_LEN;
    let read = |values: &[Vec<bool>], wire: Wire, cell: usize| {
        let offset = wire.dx as isize + wire.dy as isize * rows.bits() as isize;
        values[wire.node].get(cell.wrapping_add_signed(offset)) == Some(&true)
    };
    let mut values: Vec<Vec<bool>> = Vec::new();
    for &node in &circuit.nodes {
        values.push(match node {
            Node::Plane(plane) => {
                let words = random_plane(plane);
                (0..len).map(|cell| bit(&words, cell)).collect()
            }
            Node::Parity => vec![is_odd; len],
            Node::Gate(table, inputs) => {
                let row = |cell| {
                    inputs
                        .iter()
                        .fold(0, |row, &wire| 2 * row + u8::from(read(&values, wire, cell)))
                };
                (0..len).map(|cell| table >> row(cell) & 1 == 1).collect()
            }
        });
    }
    let is_spoilt = |cell: usize| match rows {
        Rows::Narrow(bits) => !(RANGE as usize..bits - RANGE as usize).contains(&(cell % bits)),
        Rows::Wide(_) => false,
    };
    for row in 0..block_rows {
        let cells = (64 * WORDS.start..64 * WORDS.end).map(|cell| cell + row * rows.bits());
        for cell in cells.filter(|&cell| !is_spoilt(cell)) {
            for (&wire, plane) in circuit.outputs.iter().zip(stepped) {
                assert_eq!(bit(plane, cell), read(&values, wire, cell), "row {row}, cell {cell}");
            }
        }
    }
}

fn random_circuits(context: &Context) {
    let cpu = Cpu::of(context).unwrap();
    for_all(40, (circuits(), shapes(), any::<bool>()), |(circuit, rows, is_odd)| {
        let has_code = is_generated(&cpu, &circuit);
        assert_eq!(has_code, cpu.instruction_set() != InstructionSet::Portable);
        let mut workspace =
            Kernel::new(&cpu, &circuit, rows, PLANE_LEN).unwrap().workspace().unwrap();
        let planes = 0..circuit.planes();
        for plane in planes.clone() {
            workspace.plane(1, plane).copy_from_slice(&random_plane(plane));
        }
        workspace.step(1, WORDS, is_odd, Monitor::of(context)).unwrap();
        let stepped: Vec<_> = planes.map(|plane| workspace.plane(0, plane).to_vec()).collect();
        let is_block = has_code && matches!(rows, Rows::Wide(_));
        check(&circuit, rows, if is_block { block_rows(&circuit) } else { 1 }, is_odd, &stepped);
    });
}

#[test]
fn random_circuits_on_avx2_avx512_and_neon() {
    for set in InstructionSet::available() {
        random_circuits(&Context::new().with_instruction_set(set));
    }
}

#[test]
fn rules_take_few_operations_a_row() {
    for (rule, target, most) in [
        ("B3/S23", InstructionSet::Avx512, 10),
        ("B3/S23", InstructionSet::Avx2, 22),
        ("B36/S23", InstructionSet::Avx2, 28),
        ("B3678/S34678", InstructionSet::Avx2, 33),
    ] {
        let circuit = Circuit::new(&rule.parse::<Rule>().unwrap().dynamics);
        let computed = |block_rows| {
            let planes = circuit.planes();
            let rows = Rows::Wide(STRIDE);
            let layout = Layout { rows, block_rows, planes, plane_len: PLANE_LEN, padding: 0 };
            lower::block(target, &circuit, layout).operations()
        };
        let operations = computed(9) - computed(8);
        assert!(operations <= most, "{rule} takes {operations} with {target:?}");
    }
}
