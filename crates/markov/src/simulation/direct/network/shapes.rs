//! Many small expressions as a few shapes, in which only the variables and the constants differ.
//!
//! A network of a thousand reactions has a handful of laws, and a kernel has code for just those.

use std::collections::HashMap;

use indexmap::IndexMap;
use statemill_expr::tree::{Builder, Id, Operator};
use statemill_expr::{Expression, Type};

use crate::simulation::direct::step::FIRST_DRAW;

/// What a column of a shape holds.
#[derive(Clone, Copy)]
pub enum Slot {
    /// The variable whose number is the parameter at this place.
    Variable(usize),
    /// The parameter at this place itself.
    Constant(usize, Type),
    /// The step's draw with this number.
    Draw(usize),
}

pub struct Shape {
    pub expression: Expression,
    pub slots: Vec<Slot>,
    /// Where the numbers of the variables that it assigns start among an instance's parameters.
    pub first_target: usize,
}

/// One use of a shape.
#[derive(Clone, Copy, Default)]
pub struct Instance {
    pub shape: u32,
    pub first_parameter: u32,
}

#[derive(Default)]
pub struct Shapes {
    pub list: Vec<Shape>,
    pub parameters: Vec<u64>,
}

/// Some nodes with all their constants and variables made alike, and which of them are outputs.
#[derive(Default, PartialEq, Eq, Hash)]
struct Outline {
    nodes: Vec<(Operator, Vec<usize>, Type)>,
    outputs: Vec<usize>,
}

impl Outline {
    /// That of some `outputs` of `whole`, and for each of its nodes what was left out.
    fn new(whole: &Expression, outputs: &[Id]) -> (Self, Vec<u64>) {
        let (mut own, mut details) = (Self::default(), Vec::new());
        let mut places = HashMap::<Id, usize>::new();
        let is_constant = |id| matches!(whole.node(id).0, Operator::Constant(_));
        let mut add = |own: &mut Self, id: Id, operands: Vec<usize>| {
            let (operator, detail) = match whole.node(id).0 {
                Operator::Constant(bits) => (Operator::Constant(0), bits),
                Operator::Column(variable @ ..FIRST_DRAW) => (Operator::Column(0), variable as u64),
                other => (other, 0),
            };
            details.push(detail);
            own.nodes.push((operator, operands, whole.node(id).2));
            own.nodes.len() - 1
        };
        let mut pending = Vec::from_iter(outputs.iter().rev().copied());
        while let Some(&id) = pending.last() {
            let operands = whole.node(id).1;
            let is_new = |id: &&Id| !is_constant(**id) && !places.contains_key(id);
            if let Some(&operand) = operands.iter().find(is_new) {
                pending.push(operand);
                continue;
            }
            pending.pop();
            if !places.contains_key(&id) {
                // Each use of a constant has a node, so that two which happen to be equal change no shape.
                let place = |&id: &Id| {
                    if is_constant(id) { add(&mut own, id, Vec::new()) } else { places[&id] }
                };
                let operands = operands.iter().map(place).collect();
                places.insert(id, add(&mut own, id, operands));
            }
        }
        own.outputs = outputs.iter().map(|id| places[id]).collect();
        (own, details)
    }

    /// The shape in which the nodes that `vary` are parameters, and the others have these `details`.
    fn shape(&self, details: &[u64], vary: &[usize]) -> Shape {
        let mut builder = Builder::default();
        let (mut slots, mut ids) = (Vec::new(), Vec::new());
        for (place, &(operator, ref operands, ty)) in self.nodes.iter().enumerate() {
            let mut column = |slot| {
                slots.push(slot);
                Operator::Column(slots.len() - 1)
            };
            let operator = match (operator, vary.binary_search(&place)) {
                (Operator::Column(draw @ FIRST_DRAW..), _) => column(Slot::Draw(draw - FIRST_DRAW)),
                (Operator::Column(_), Ok(parameter)) => column(Slot::Variable(parameter)),
                (Operator::Constant(_), Ok(parameter)) => column(Slot::Constant(parameter, ty)),
                (Operator::Constant(_), _) => Operator::Constant(details[place]),
                _ => operator,
            };
            ids.push(builder.add(
                operator,
                &Vec::from_iter(operands.iter().map(|&own| ids[own])),
                ty,
            ));
        }
        let outputs = Vec::from_iter(self.outputs.iter().map(|&own| ids[own]));
        Shape { expression: builder.finish(&outputs), slots, first_target: vary.len() }
    }
}

impl Shapes {
    /// The shapes of some `pieces` of `whole`, which are outputs with the variables that they assign.
    pub fn new<'a>(
        whole: &Expression,
        pieces: impl ExactSizeIterator<Item = (&'a [Id], &'a [usize])>,
    ) -> (Self, Vec<Instance>) {
        let mut instances = vec![Instance::default(); pieces.len()];
        let mut kinds = IndexMap::<Outline, Vec<_>>::new();
        for (number, (outputs, targets)) in pieces.enumerate() {
            let (outline, details) = Outline::new(whole, outputs);
            kinds.entry(outline).or_default().push((number, details, targets));
        }
        let mut shapes = Self::default();
        for (outline, uses) in kinds {
            let first = &uses[0].1;
            let varies = |&place: &usize| {
                outline.nodes[place].0 == Operator::Column(0)
                    || uses.iter().any(|(_, details, _)| details[place] != first[place])
            };
            let vary = Vec::from_iter((0..first.len()).filter(varies));
            for (number, details, targets) in &uses {
                let [shape, first_parameter] =
                    [shapes.list.len(), shapes.parameters.len()].map(|n| n as u32);
                instances[*number] = Instance { shape, first_parameter };
                shapes.parameters.extend(vary.iter().map(|&place| details[place]));
                shapes.parameters.extend(targets.iter().map(|&target| target as u64));
            }
            shapes.list.push(outline.shape(first, &vary));
        }
        (shapes, instances)
    }

    pub fn of(&self, instance: Instance) -> &Shape {
        &self.list[instance.shape as usize]
    }

    pub fn parameter(&self, instance: Instance, place: usize) -> u64 {
        self.parameters[instance.first_parameter as usize + place]
    }

    /// The variables that `instance` reads.
    pub fn variables(&self, instance: Instance) -> impl Iterator<Item = usize> {
        self.of(instance).slots.iter().filter_map(move |slot| match *slot {
            Slot::Variable(place) => Some(self.parameter(instance, place) as usize),
            _ => None,
        })
    }
}
