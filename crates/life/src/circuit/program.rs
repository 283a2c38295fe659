//! A circuit as a list of passes over arrays of words, for the engines that interpret it.
//!
//! A tile is one flat array of bits, `row_bits` to a row, so a neighbouring cell is always at
//! the same distance. What spills from one row into the next only spoils the tile's margins.

use std::collections::HashMap;

use super::{Circuit, Node, Wire};

/// Passes start and end on whole vectors of this many words.
pub const ALIGNMENT: usize = 8;

/// An array that a pass reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Array {
    Current(usize),
    Next(usize),
    Temporary(usize),
}

/// A word of an array, counted from the place of the first word that is being stepped.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub array: Array,
    pub offset: isize,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Gate(u8, [Place; 3]),
    /// Moves the bits down by 1 to 63 places, filling up from the next word.
    Shift(u32, Place),
    /// All ones in odd generations.
    Parity,
}

#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub operation: Operation,
    pub result: Place,
    /// How many more words it covers than are being stepped, because later passes read around them.
    pub extra: usize,
}

pub struct Program {
    pub passes: Vec<Pass>,
    pub temporaries: usize,
    /// No pass goes further than this before or after the words that are being stepped.
    pub reach: usize,
    /// The same for the temporaries alone.
    pub temporary_reach: usize,
}

/// A step reads earlier steps, each at an offset in words.
struct Step {
    kind: Kind,
    inputs: Vec<(usize, isize)>,
}

#[derive(Clone, Copy)]
enum Kind {
    Plane(usize),
    Gate(u8),
    Shift(u32),
    Parity,
}

impl Program {
    pub fn new(circuit: &Circuit, row_bits: usize) -> Self {
        let (steps, outputs) = lower(circuit, row_bits as isize);
        let extents = extents(&steps);
        let mut last_uses = vec![0; steps.len()];
        for (id, step) in steps.iter().enumerate() {
            step.inputs.iter().for_each(|&(input, _)| last_uses[input] = id);
        }
        let mut program = Self { passes: Vec::new(), temporaries: 0, reach: 0, temporary_reach: 0 };
        let mut arrays = Vec::new();
        let mut free = Vec::new();
        for (id, (step, [first, last])) in steps.iter().zip(extents).enumerate() {
            let array = match (step.kind, outputs.iter().position(|&output| output == id)) {
                (Kind::Plane(plane), _) => Array::Current(plane),
                (_, Some(plane)) => Array::Next(plane),
                _ => free.pop().unwrap_or_else(|| {
                    program.temporaries += 1;
                    Array::Temporary(program.temporaries - 1)
                }),
            };
            arrays.push(array);
            let reach = first.unsigned_abs().max(last.unsigned_abs());
            program.reach = program.reach.max(reach);
            if let Array::Temporary(_) = array {
                program.temporary_reach = program.temporary_reach.max(reach);
            }
            let place = |input: usize| Place {
                array: arrays[step.inputs[input].0],
                offset: first + step.inputs[input].1,
            };
            let operation = match step.kind {
                Kind::Plane(_) => continue,
                Kind::Gate(table) => Operation::Gate(table, [0, 1, 2].map(place)),
                Kind::Shift(bits) => Operation::Shift(bits, place(0)),
                Kind::Parity => Operation::Parity,
            };
            program.passes.push(Pass {
                operation,
                result: Place { array, offset: first },
                extra: (last - first) as usize,
            });
            for &(input, _) in step.inputs.iter().filter(|&&(input, _)| last_uses[input] == id) {
                if matches!(arrays[input], Array::Temporary(_)) && !free.contains(&arrays[input]) {
                    free.push(arrays[input]);
                }
            }
        }
        program
    }
}

/// Makes each sideways read a step of its own. Also returns the step that writes each plane.
fn lower(circuit: &Circuit, row_bits: isize) -> (Vec<Step>, Vec<usize>) {
    let mut steps = Vec::new();
    let mut step_of = Vec::<usize>::new();
    let mut shifts = HashMap::new();
    let mut read = |steps: &mut Vec<Step>, source: usize, wire: Wire| {
        let distance = wire.dx as isize + wire.dy as isize * row_bits;
        let bits = distance.rem_euclid(64) as u32;
        let mut shift = || {
            steps.push(Step { kind: Kind::Shift(bits), inputs: vec![(source, 0)] });
            steps.len() - 1
        };
        let step = if bits == 0 {
            source
        } else {
            *shifts.entry((source, bits)).or_insert_with(&mut shift)
        };
        (step, distance.div_euclid(64))
    };
    for node in &circuit.nodes {
        let inputs =
            node.inputs().iter().map(|&wire| read(&mut steps, step_of[wire.node], wire)).collect();
        let kind = match *node {
            Node::Plane(plane) => Kind::Plane(plane),
            Node::Gate(table, _) => Kind::Gate(table),
            Node::Parity => Kind::Parity,
        };
        step_of.push(steps.len());
        steps.push(Step { kind, inputs });
    }
    let mut outputs = Vec::new();
    for &wire in &circuit.outputs {
        let (step, offset) = read(&mut steps, step_of[wire.node], wire);
        let is_read =
            steps.iter().any(|later| later.inputs.iter().any(|&(input, _)| input == step));
        if offset == 0
            && !is_read
            && !outputs.contains(&step)
            && !matches!(steps[step].kind, Kind::Plane(_))
        {
            outputs.push(step);
        } else {
            outputs.push(steps.len());
            steps.push(Step {
                kind: Kind::Gate(super::table(|a, _, _| a)),
                inputs: vec![(step, offset); 3],
            });
        }
    }
    (steps, outputs)
}

/// For each step, how far its start and end lie from those of the words that are being stepped.
fn extents(steps: &[Step]) -> Vec<[isize; 2]> {
    let mut extents = vec![[0isize; 2]; steps.len()];
    for (id, step) in steps.iter().enumerate().rev() {
        let whole = |words: isize| {
            words.unsigned_abs().next_multiple_of(ALIGNMENT) as isize * words.signum()
        };
        let [first, last] = extents[id].map(whole);
        extents[id] = [first, last];
        for &(input, offset) in &step.inputs {
            let beyond = isize::from(matches!(step.kind, Kind::Shift(_)));
            extents[input] = [
                extents[input][0].min(first + offset),
                extents[input][1].max(last + offset + beyond),
            ];
        }
    }
    extents
}
