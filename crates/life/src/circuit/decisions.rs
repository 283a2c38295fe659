//! A decision diagram as gates, one for each further way that a node can go.

use std::collections::HashMap;

use super::search::{GateSearch, Signal, Truth};
use super::{Builder, Node, Wire};
use crate::rule::diagram::Diagram;
use crate::tuning::MAX_DECISION_GATES;

/// One bit of the next state, from some node on.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Fixed(bool),
    Computed(Wire),
}

/// The gates and the outputs, unless the gates are too many.
pub(super) fn decide(diagram: &Diagram, planes: usize) -> Option<(Builder, Vec<Wire>)> {
    let mut builder = Builder::default();
    let signal =
        |plane| Signal { wire: builder.add(Node::Plane(plane)), truth: Truth::variable(plane) };
    let planes: Vec<_> = (0..planes).map(signal).collect();
    let cell = planes[0].wire;
    let mut decisions =
        Decisions { diagram, builder, planes, values: HashMap::new(), members: HashMap::new() };
    let mut outputs = Vec::new();
    for bit in 0..decisions.planes.len() {
        outputs.push(match decisions.value(0, 0, bit)? {
            Value::Fixed(value) => decisions.builder.logic([cell; 3], |_, _, _| value),
            Value::Computed(wire) => wire,
        });
    }
    Some((decisions.builder, outputs))
}

struct Decisions<'a> {
    diagram: &'a Diagram,
    builder: Builder,
    planes: Vec<Signal>,
    /// By level, node and bit.
    values: HashMap<(usize, u32, usize), Value>,
    /// For some sets of states, whether a cell is in one of them. All neighbours share these.
    members: HashMap<Vec<bool>, Wire>,
}

impl Decisions<'_> {
    fn value(&mut self, level: usize, node: u32, bit: usize) -> Option<Value> {
        let Some(&(dx, dy)) = self.diagram.offsets.get(level) else {
            return Some(Value::Fixed(node >> bit & 1 == 1));
        };
        if let Some(&value) = self.values.get(&(level, node, bit)) {
            return Some(value);
        }
        let children = self.diagram.children(level, node).iter();
        let branches: Vec<_> =
            children.map(|&child| self.value(level + 1, child, bit)).collect::<Option<_>>()?;
        let mut value = branches[0];
        for (state, &branch) in branches.iter().enumerate().skip(1) {
            if !branches[..state].contains(&branch) {
                let takes_it = self.member(branches.iter().map(|&it| it == branch).collect());
                value = Value::Computed(self.select(takes_it.at(dx, dy), branch, value));
                if self.builder.0.len() > MAX_DECISION_GATES {
                    return None;
                }
            }
        }
        self.values.insert((level, node, bit), value);
        Some(value)
    }

    fn member(&mut self, states: Vec<bool>) -> Wire {
        let Self { builder, planes, members, .. } = self;
        *members.entry(states).or_insert_with_key(|states| {
            let target = Truth::of(|state| states.get(state) == Some(&true));
            let care = Truth::of(|state| state < states.len());
            GateSearch::new(builder, planes.clone()).find(target, care).wire
        })
    }

    fn select(&mut self, condition: Wire, when_set: Value, when_clear: Value) -> Wire {
        if [when_set, when_clear] == [Value::Fixed(true), Value::Fixed(false)] {
            return condition;
        }
        let wire = |value| if let Value::Computed(wire) = value { wire } else { condition };
        let read = |value, input| if let Value::Fixed(fixed) = value { fixed } else { input };
        self.builder.logic([condition, wire(when_set), wire(when_clear)], |is_set, set, clear| {
            if is_set { read(when_set, set) } else { read(when_clear, clear) }
        })
    }
}
