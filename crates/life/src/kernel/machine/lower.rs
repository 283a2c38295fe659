//! A circuit's schedule, unrolled over a block of rows, as operations on whole vectors.

use hashbrown::HashMap;
use statemill_runtime::simd::InstructionSet;
use statemill_vector::Lane::U64;
use statemill_vector::{Address, Binary, Builder, Program};

use super::two_input::{Formulas, Literal};
use super::{PARITY, SOURCE, TARGET};
use crate::circuit::schedule::Schedule;
use crate::circuit::{Circuit, Node, Wire};
use crate::kernel::layout::{Layout, Rows};

/// The operations that step one vector in each row of a block.
pub fn block(set: InstructionSet, circuit: &Circuit, layout: Layout) -> Program {
    // Across wide rows only cells can be shifted cheaply, so their sums must start along the row.
    let transposed = circuit.transposed().filter(|_| matches!(layout.rows, Rows::Wide(_)));
    let circuit = transposed.as_ref().unwrap_or(circuit);
    let mut lowering = Lowering {
        has_three_input_gates: set == InstructionSet::Avx512,
        circuit,
        layout,
        is_local: local_nodes(circuit),
        builder: Builder::default(),
        literals: HashMap::new(),
        formulas: Formulas::default(),
    };
    let schedule = Schedule::new(circuit);
    for entering in -schedule.output_lag..layout.block_rows as i32 + schedule.output_lag {
        for (node, lag) in schedule.lags.iter().enumerate() {
            lowering.read(Wire { node, dx: 0, dy: entering - lag });
        }
        if entering >= schedule.output_lag {
            lowering.store_row(entering - schedule.output_lag);
        }
    }
    // This drops most of the rows that only prime the block.
    lowering.builder.finish()
}

/// For each node, whether it depends on nothing but its own cell.
fn local_nodes(circuit: &Circuit) -> Vec<bool> {
    let mut is_local = Vec::new();
    for node in &circuit.nodes {
        let is_here = |wire: &Wire| wire.dx == 0 && wire.dy == 0 && is_local[wire.node];
        is_local.push(node.inputs().iter().all(is_here));
    }
    is_local
}

struct Lowering<'a> {
    has_three_input_gates: bool,
    circuit: &'a Circuit,
    layout: Layout,
    is_local: Vec<bool>,
    builder: Builder,
    /// The wires that have been read, counted from the block's first cell.
    literals: HashMap<Wire, Literal>,
    formulas: Formulas,
}

impl Lowering<'_> {
    fn address(&self, stream: u8, plane: usize, dx: i32, row: i32) -> Address {
        let plane_start = (8 * plane * self.layout.plane_stride()) as i32;
        Address { stream, bytes: plane_start + row * (self.layout.rows.bits() / 8) as i32 + dx / 8 }
    }

    fn store_row(&mut self, row: i32) {
        for (plane, wire) in self.circuit.outputs.iter().enumerate() {
            let Literal { mut value, is_inverted } = self.read(wire.at(0, row));
            if is_inverted {
                value = self.builder.with_constant(Binary::Xor, U64, value, u64::MAX);
            }
            self.builder.store(U64, self.address(TARGET, plane, 0, row), value);
        }
    }

    fn read(&mut self, wire: Wire) -> Literal {
        if let Some(&literal) = self.literals.get(&wire) {
            return literal;
        }
        let is_narrow = matches!(self.layout.rows, Rows::Narrow(_));
        let literal = match self.circuit.nodes[wire.node] {
            Node::Parity => self.builder.parameter(U64, PARITY).into(),
            _ if wire.dx != 0 && is_narrow => self.shift_within_words(wire),
            _ if wire.dx % 64 != 0 && self.is_local[wire.node] => self.shift_across_words(wire),
            Node::Plane(plane) => {
                let address = self.address(SOURCE, plane, wire.dx, wire.dy);
                self.builder.load(U64, address).into()
            }
            Node::Gate(table, inputs) => {
                let inputs = inputs.map(|input| self.read(input.at(wire.dx, wire.dy)));
                self.gate(table, inputs)
            }
        };
        self.literals.insert(wire, literal);
        literal
    }

    fn gate(&mut self, table: u8, inputs: [Literal; 3]) -> Literal {
        if self.has_three_input_gates {
            self.builder.gate(U64, table, inputs.map(|input| input.value)).into()
        } else {
            self.formulas.gate(&mut self.builder, table, inputs)
        }
    }

    fn shift_within_words(&mut self, wire: Wire) -> Literal {
        let own = self.read(Wire { dx: 0, ..wire });
        let shift = if wire.dx < 0 { Builder::shift_left } else { Builder::shift_right };
        Literal { value: shift(&mut self.builder, U64, own.value, wire.dx.unsigned_abs()), ..own }
    }

    fn shift_across_words(&mut self, wire: Wire) -> Literal {
        let bits = wire.dx.rem_euclid(64);
        let low = self.read(wire.at(-bits, 0));
        let high = self.read(wire.at(64 - bits, 0));
        Literal { value: self.builder.funnel(U64, [low.value, high.value], bits as u32), ..low }
    }
}
