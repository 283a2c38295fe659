//! A circuit's schedule, unrolled over a block of rows, as operations on whole vectors.

use hashbrown::HashMap;

use super::two_input::{Formulas, Literal, Operations, Value};
use super::{Address, Base, Logic, ONES_SLOT, Operation, PARITY_SLOT, Target};
use crate::circuit::schedule::Schedule;
use crate::circuit::{Circuit, Node, Wire};
use crate::kernel::layout::{Layout, Rows};

/// The operations that step one vector in each row of a block.
pub fn block(target: Target, circuit: &Circuit, layout: Layout) -> Vec<Operation<Value>> {
    // Across wide rows only cells can be shifted cheaply, so their sums must start along the row.
    let transposed = circuit.transposed().filter(|_| matches!(layout.rows, Rows::Wide(_)));
    let circuit = transposed.as_ref().unwrap_or(circuit);
    let mut lowering = Lowering {
        target,
        circuit,
        layout,
        is_local: local_nodes(circuit),
        operations: Operations::default(),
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
    without_unread(lowering.operations)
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

/// Drops what no store depends on, such as most of the rows that only prime the block.
fn without_unread(operations: Operations) -> Vec<Operation<Value>> {
    let mut is_read = vec![false; operations.len()];
    for (value, operation) in operations.iter().enumerate().rev() {
        is_read[value] |= matches!(operation, Operation::Store(..));
        if is_read[value] {
            operation.inputs().iter().for_each(|&input| is_read[input] = true);
        }
    }
    let mut kept = Vec::new();
    let mut new_values = Vec::new();
    for (operation, is_read) in operations.into_iter().zip(is_read) {
        new_values.push(kept.len());
        if is_read {
            kept.push(operation.map(|input| new_values[input]));
        }
    }
    kept
}

struct Lowering<'a> {
    target: Target,
    circuit: &'a Circuit,
    layout: Layout,
    is_local: Vec<bool>,
    operations: Operations,
    /// The wires that have been read, counted from the block's first cell.
    literals: HashMap<Wire, Literal>,
    formulas: Formulas,
}

impl Lowering<'_> {
    fn add(&mut self, operation: Operation<Value>) -> Value {
        self.operations.insert_full(operation).0
    }

    fn address(&self, base: Base, plane: usize, dx: i32, row: i32) -> Address {
        let plane_start = (8 * plane * self.layout.plane_stride()) as i32;
        Address { base, bytes: plane_start + row * (self.layout.rows.bits() / 8) as i32 + dx / 8 }
    }

    fn store_row(&mut self, row: i32) {
        for (plane, wire) in self.circuit.outputs.iter().enumerate() {
            let Literal { mut value, is_inverted } = self.read(wire.at(0, row));
            if is_inverted {
                let ones = self.add(Operation::Load(Address::slot(ONES_SLOT)));
                value = self.add(Operation::Logic(Logic::Xor, [value, ones]));
            }
            self.add(Operation::Store(self.address(Base::Target, plane, 0, row), [value]));
        }
    }

    fn read(&mut self, wire: Wire) -> Literal {
        if let Some(&literal) = self.literals.get(&wire) {
            return literal;
        }
        let is_narrow = matches!(self.layout.rows, Rows::Narrow(_));
        let literal = match self.circuit.nodes[wire.node] {
            Node::Parity => self.add(Operation::Load(Address::slot(PARITY_SLOT))).into(),
            _ if wire.dx != 0 && is_narrow => self.shift_within_words(wire),
            _ if wire.dx % 64 != 0 && self.is_local[wire.node] => self.shift_across_words(wire),
            Node::Plane(plane) => {
                let address = self.address(Base::Source, plane, wire.dx, wire.dy);
                self.add(Operation::Load(address)).into()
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
        if self.target == Target::Avx512 {
            self.add(Operation::Table(table, inputs.map(|input| input.value))).into()
        } else {
            self.formulas.gate(&mut self.operations, table, inputs)
        }
    }

    fn shift_within_words(&mut self, wire: Wire) -> Literal {
        let own = self.read(Wire { dx: 0, ..wire });
        Literal { value: self.add(Operation::Shift(wire.dx, [own.value])), ..own }
    }

    fn shift_across_words(&mut self, wire: Wire) -> Literal {
        let bits = wire.dx.rem_euclid(64);
        let low = self.read(wire.at(-bits, 0));
        let high = self.read(wire.at(64 - bits, 0));
        let value = if self.target == Target::Avx512 {
            self.add(Operation::Funnel(bits as u8, [low.value, high.value]))
        } else {
            let lowered = self.add(Operation::Shift(bits, [low.value]));
            let raised = self.add(Operation::Shift(bits - 64, [high.value]));
            self.add(Operation::Logic(Logic::Or, [lowered, raised]))
        };
        Literal { value, ..low }
    }
}
