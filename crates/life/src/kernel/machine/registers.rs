//! Giving each value a register. When none is free, the value that is needed last gives way
//! (Belady, 1966): it is stored in the scratch, unless it can be loaded from where it came from.

use super::two_input::Value;
use super::two_input::compose;
use super::{Address, FIRST_SPILL_SLOT, Instruction, Logic, Operation};

pub fn allocate(operations: &[Operation<Value>], registers: Vec<u8>) -> Vec<Instruction> {
    let mut uses = vec![Vec::new(); operations.len()];
    for (time, operation) in operations.iter().enumerate().rev() {
        operation.inputs().iter().for_each(|&input| uses[input].push(time));
    }
    let mut allocator = Allocator {
        instructions: Vec::new(),
        homes: vec![None; operations.len()],
        uses,
        free: registers,
        held: Vec::new(),
        free_slots: Vec::new(),
        slots: FIRST_SPILL_SLOT,
    };
    for (value, &operation) in operations.iter().enumerate() {
        match operation {
            // It is loaded when it is first read.
            Operation::Load(address) => allocator.homes[value] = Some(Home::Given(address)),
            _ => allocator.compute(value, operation),
        }
    }
    allocator.instructions
}

/// Where a value lies in memory.
#[derive(Clone, Copy)]
enum Home {
    Given(Address),
    Slot(usize),
}

struct Allocator {
    instructions: Vec<Instruction>,
    homes: Vec<Option<Home>>,
    /// For each value, the operations that will still read it, the next one last.
    uses: Vec<Vec<Value>>,
    free: Vec<u8>,
    held: Vec<(Value, u8)>,
    free_slots: Vec<usize>,
    slots: usize,
}

impl Allocator {
    fn compute(&mut self, value: Value, operation: Operation<Value>) {
        // The inputs are needed soonest, so none gives way to another.
        let mut placed = operation.map(|input| self.fetch(input));
        let inputs = operation.inputs();
        let is_spent = |input: &Value| self.uses[*input][0] == value;
        // A table overwrites its first input, so that must be a spent one, or a copy.
        let overwritten = match &mut placed {
            Operation::Table(table, registers) => {
                match inputs.iter().position(is_spent) {
                    Some(place) => move_to_front(table, registers, place),
                    None => registers[0] = self.copy(registers[0]),
                }
                Some(registers[0])
            }
            _ => None,
        };
        inputs.iter().for_each(|&input| self.note_use(input));
        let result = match (placed, overwritten) {
            (Operation::Store(..), _) => {
                return self.instructions.push(Instruction { operation: placed, result: 0 });
            }
            (_, Some(register)) => register,
            (_, None) => self.vacate(),
        };
        self.free.retain(|&register| register != result);
        self.held.push((value, result));
        self.instructions.push(Instruction { operation: placed, result });
    }

    /// The register that holds `value`, once it does.
    fn fetch(&mut self, value: Value) -> u8 {
        if let Some(&(_, register)) = self.held.iter().find(|&&(other, _)| other == value) {
            return register;
        }
        let address = match self.homes[value].expect("a value without a register has a home") {
            Home::Given(address) => address,
            Home::Slot(slot) => Address::slot(slot),
        };
        let result = self.vacate();
        self.instructions.push(Instruction { operation: Operation::Load(address), result });
        self.held.push((value, result));
        result
    }

    fn copy(&mut self, register: u8) -> u8 {
        let result = self.vacate();
        let operation = Operation::Logic(Logic::Or, [register; 2]);
        self.instructions.push(Instruction { operation, result });
        result
    }

    /// Frees the register and the slot of `value`, if this was its last use.
    fn note_use(&mut self, value: Value) {
        self.uses[value].pop();
        if self.uses[value].is_empty() {
            let place = self.held.iter().position(|&(other, _)| other == value);
            self.free.extend(place.map(|place| self.held.swap_remove(place).1));
            if let Some(Home::Slot(slot)) = self.homes[value] {
                self.free_slots.push(slot);
            }
        }
    }

    /// A register that holds nothing.
    fn vacate(&mut self) -> u8 {
        if let Some(register) = self.free.pop() {
            return register;
        }
        let next_use = |&place: &usize| self.uses[self.held[place].0].last();
        let place = (0..self.held.len()).max_by_key(next_use).expect("there are registers");
        let (value, register) = self.held.swap_remove(place);
        if self.homes[value].is_none() {
            let slot = self.free_slots.pop().unwrap_or(self.slots);
            self.slots = self.slots.max(slot + 1);
            self.homes[value] = Some(Home::Slot(slot));
            let operation = Operation::Store(Address::slot(slot), [register]);
            self.instructions.push(Instruction { operation, result: 0 });
        }
        register
    }
}

/// Swaps input number `place` with the first, and changes the table to match.
fn move_to_front(table: &mut u8, inputs: &mut [u8; 3], place: usize) {
    let mut variables = [0xf0, 0xcc, 0xaa];
    variables.swap(0, place);
    inputs.swap(0, place);
    *table = compose(*table, variables);
}
