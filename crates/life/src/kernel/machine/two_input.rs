//! A three-input gate as the fewest two-input ones, given those that have been worked out already.
//!
//! Every value is kept in the form that is 0 where its inputs are. Such functions need no
//! complements, and take no more gates than any others (Knuth, TAOCP 7.1.2).

use hashbrown::HashMap;
use statemill_vector::Lane::U64;
use statemill_vector::{Binary, Builder, Value, compose};

/// A value or its complement. Without three-input gates a complement is left to the reader.
#[derive(Clone, Copy)]
pub struct Literal {
    pub value: Value,
    pub is_inverted: bool,
}

impl From<Value> for Literal {
    fn from(value: Value) -> Self {
        Self { value, is_inverted: false }
    }
}

/// A function of a gate's inputs, as its table.
type Function = u8;

const VARIABLES: [Function; 3] = [0xf0, 0xcc, 0xaa];
const LOGIC: [Binary; 4] = [Binary::Xor, Binary::And, Binary::Or, Binary::AndNot];

/// Steps that each make a function from two earlier ones.
type Formula = Vec<(Binary, [Function; 2])>;

/// The formulas found so far, by the functions at hand and the one that was wanted.
#[derive(Default)]
pub struct Formulas(HashMap<(Vec<Function>, Function), Formula>);

impl Formulas {
    pub fn gate(&mut self, builder: &mut Builder, table: u8, inputs: [Literal; 3]) -> Literal {
        let mut known: Vec<(Function, Value)> = Vec::new();
        let mut arguments = [0; 3];
        // The outer inputs pair up first: they are a cell's two sides, which other gates add too.
        for place in [0, 2, 1] {
            let Literal { value, is_inverted } = inputs[place];
            if known.iter().all(|&(_, other)| other != value) {
                known.push((VARIABLES[known.len()], value));
            }
            let (variable, _) = known.iter().find(|&&(_, other)| other == value).expect("it is");
            arguments[place] = if is_inverted { !variable } else { *variable };
        }
        let function = compose(table, arguments);
        let is_inverted = function & 1 == 1;
        let wanted = if is_inverted { !function } else { function };

        add_existing(builder, &mut known);
        let at_hand = known.iter().map(|&(function, _)| function).collect();
        let formula = self.0.entry((at_hand, wanted));
        for &(logic, parts) in &*formula.or_insert_with_key(|(at_hand, _)| search(at_hand, wanted))
        {
            let values = parts.map(|part| value_of(&known, part).expect("parts come first"));
            let value = builder.binary(logic, U64, values[0], values[1]);
            known.push((apply(logic, parts), value));
        }
        Literal { value: value_of(&known, wanted).expect("the formula makes it"), is_inverted }
    }
}

fn value_of(known: &[(Function, Value)], wanted: Function) -> Option<Value> {
    known.iter().find(|&&(function, _)| function == wanted).map(|&(_, value)| value)
}

fn apply(logic: Binary, [a, b]: [Function; 2]) -> Function {
    match logic {
        Binary::Xor => a ^ b,
        Binary::And => a & b,
        Binary::Or => a | b,
        _ => a & !b,
    }
}

/// Adds every function of the `known` ones that `builder` computes anyway.
fn add_existing(builder: &Builder, known: &mut Vec<(Function, Value)>) {
    let mut later = 1;
    while later < known.len() {
        for earlier in 0..later {
            let pair = [known[earlier], known[later]];
            let swapped = (Binary::AndNot, [pair[1], pair[0]]);
            for (logic, parts) in LOGIC.map(|logic| (logic, pair)).into_iter().chain([swapped]) {
                let function = apply(logic, parts.map(|(function, _)| function));
                if let Some(value) = builder.existing(logic, U64, parts.map(|(_, value)| value))
                    && value_of(known, function).is_none()
                {
                    known.push((function, value));
                }
            }
        }
        later += 1;
    }
}

/// Lists all functions of one gate, of two, and so on, until `wanted` is among them.
fn search(at_hand: &[Function], wanted: Function) -> Formula {
    let mut last_steps = [None; 256];
    let mut by_cost = vec![at_hand.to_vec()];
    while !at_hand.contains(&wanted) && last_steps[usize::from(wanted)].is_none() {
        let parts_cost = by_cost.len() - 1;
        let mut found = Vec::new();
        // Even splits come first, since their halves run side by side.
        for lesser in (0..=parts_cost / 2).rev() {
            for &b in &by_cost[parts_cost - lesser] {
                for &a in &by_cost[lesser] {
                    let swapped = (Binary::AndNot, [b, a]);
                    for step in LOGIC.map(|logic| (logic, [a, b])).into_iter().chain([swapped]) {
                        let function = apply(step.0, step.1);
                        let last_step = &mut last_steps[usize::from(function)];
                        if last_step.is_none() && !at_hand.contains(&function) {
                            *last_step = Some(step);
                            found.push(function);
                        }
                    }
                }
            }
        }
        by_cost.push(found);
    }
    let mut formula = Formula::new();
    let mut pending = vec![wanted];
    while let Some(function) = pending.pop() {
        if let Some(step @ (_, parts)) = last_steps[usize::from(function)] {
            formula.push(step);
            pending.extend(parts);
        }
    }
    formula.reverse();
    formula
}
