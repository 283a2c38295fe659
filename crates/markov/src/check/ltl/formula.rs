//! A path formula over sets of states, with its bounds as whole numbers.

use std::cmp::Reverse;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use statemill_runtime::{Error, Result};

use super::steps::Steps;
use crate::check::Checker;
use crate::property::{Bound, Path, Until};
use crate::space::State;

/// The place of a node, which comes after its operands.
pub type Id = usize;
pub const NEVER: Id = 0;
pub const ALWAYS: Id = 1;

/// The counter of a bound on steps. The others count rewards.
pub const STEPS: usize = 0;
pub const ENDLESS: u64 = u64::MAX;

/// How much a counter must still grow before a goal counts, and how much it may.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Window {
    pub counter: usize,
    pub least: Reverse<u64>,
    pub most: u64,
    /// Whether the counter can still grow, as far as that is known.
    pub may_grow: Id,
}

impl Window {
    pub fn is_open(&self) -> bool {
        self.least.0 == 0
    }

    pub fn lies_within(&self, other: &Self) -> bool {
        self.least.0 >= other.least.0 && self.most <= other.most
    }

    /// What is left of it once its counter has grown by `amount`.
    pub fn after(self, amount: u64) -> Option<Self> {
        let most = if self.most == ENDLESS { ENDLESS } else { self.most.checked_sub(amount)? };
        Some(Self { least: Reverse(self.least.0.saturating_sub(amount)), most, ..self })
    }

    /// Whether it closes on every path.
    pub fn is_deadline(&self) -> bool {
        self.counter == STEPS && self.most != ENDLESS
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(bool),
    /// A set of states, by its number.
    Atom(usize),
    /// A condition, and what must hold with it and without it.
    Choice([Id; 3]),
    Next(Id),
    Until {
        hold: Id,
        goal: Id,
        windows: Box<[Window]>,
    },
}

/// Whether a part of a path is enough to show that a formula holds, and that it fails.
#[derive(Clone, Copy)]
pub struct Class {
    pub is_co_safe: bool,
    pub is_safe: bool,
}

pub struct Ltl {
    pub nodes: IndexSet<Node, DefaultHashBuilder>,
    pub atoms: IndexSet<Vec<bool>, DefaultHashBuilder>,
}

/// The states that agree on all atoms share a letter.
pub struct Letters {
    pub of_states: Vec<u32>,
    /// A state for each.
    pub examples: Vec<State>,
}

impl Default for Ltl {
    fn default() -> Self {
        let nodes = [false, true].map(Node::Constant).into_iter().collect();
        Self { nodes, atoms: IndexSet::default() }
    }
}

impl Ltl {
    pub fn add(&mut self, node: Node) -> Id {
        self.nodes.insert_full(node).0
    }

    pub fn atom(&mut self, states: Vec<bool>) -> Id {
        let number = self.atoms.insert_full(states).0;
        self.add(Node::Atom(number))
    }

    pub fn not(&mut self, operand: Id) -> Id {
        self.add(Node::Choice([operand, NEVER, ALWAYS]))
    }

    pub fn and(&mut self, left: Id, right: Id) -> Id {
        self.add(Node::Choice([left, right, NEVER]))
    }

    pub fn or(&mut self, left: Id, right: Id) -> Id {
        self.add(Node::Choice([left, ALWAYS, right]))
    }

    /// The goal of `node`, if it is an `F` without bounds.
    pub fn eventual_goal(&self, node: Id) -> Option<Id> {
        let Node::Until { hold, goal, windows } = &self.nodes[node] else { return None };
        let holds_always =
            matches!(self.nodes[*hold], Node::Atom(own) if !self.atoms[own].contains(&false));
        (holds_always && windows.is_empty()).then_some(*goal)
    }

    /// Adds the nodes of `path`, and the counters of its bounds to `steps`.
    pub fn add_path(&mut self, checker: &Checker, steps: &mut Steps, path: &Path) -> Result<Id> {
        match path {
            Path::State(formula) => Ok(self.atom(checker.truths(formula)?)),
            Path::Next(goal) => {
                let goal = self.add_path(checker, steps, goal)?;
                Ok(self.add(Node::Next(goal)))
            }
            Path::Until(until) => self.add_until(checker, steps, until, &[]),
            Path::Bounded(until, bounds) => self.add_until(checker, steps, until, bounds),
            Path::Apply(operation, operands) => {
                let operands = operands.iter().map(|own| self.add_path(checker, steps, own));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                operation.fold(&operands, |name, operands| self.apply(name, operands))
            }
        }
    }

    fn apply(&mut self, name: &str, operands: &[Id]) -> Result<Id> {
        let choice = match (name, operands) {
            ("!", &[operand]) => return Ok(self.not(operand)),
            ("&", &[left, right]) => return Ok(self.and(left, right)),
            ("|", &[left, right]) => return Ok(self.or(left, right)),
            ("=>", &[left, right]) => [left, right, ALWAYS],
            ("<=>" | "=", &[left, right]) => [left, right, self.not(right)],
            ("!=", &[left, right]) => [left, self.not(right), right],
            ("?", &[condition, then, ref others @ ..]) => {
                let otherwise = if let &[last] = others { last } else { self.apply(name, others)? };
                [condition, then, otherwise]
            }
            _ => return Err(Error::input(format!("`{name}` takes numbers, and a path is none"))),
        };
        Ok(self.add(Node::Choice(choice)))
    }

    fn add_until(
        &mut self,
        checker: &Checker,
        steps: &mut Steps,
        Until { hold, goal, window, is_negated }: &Until,
        bounds: &[Bound],
    ) -> Result<Id> {
        let mut windows = Vec::new();
        if let Some((end, _)) = window.first.as_ref().or(window.last.as_ref()) {
            if checker.held.is_continuous() {
                return Err(end.place.error(
                    "in continuous time, a bound on time within LTL, or a lower one beside other bounds, is not supported",
                ));
            }
            windows.push(steps.window(checker, &Bound { rewards: None, window: window.clone() })?);
        }
        for bound in bounds {
            windows.push(steps.window(checker, bound)?);
        }
        let [hold, goal] =
            [self.add_path(checker, steps, hold)?, self.add_path(checker, steps, goal)?];
        let until = self.add(Node::Until { hold, goal, windows: windows.into() });
        Ok(if *is_negated { self.not(until) } else { until })
    }

    /// By its form alone: a `U` that may wait for ever is only co-safe, and its negation only safe.
    pub fn class(&self, root: Id) -> Class {
        const BOTH: Class = Class { is_co_safe: true, is_safe: true };
        let meet = |a: Class, b: Class| Class {
            is_co_safe: a.is_co_safe && b.is_co_safe,
            is_safe: a.is_safe && b.is_safe,
        };
        let mut classes = Vec::<Class>::new();
        for node in &self.nodes[..=root] {
            classes.push(match *node {
                Node::Constant(_) | Node::Atom(_) => BOTH,
                Node::Next(goal) => classes[goal],
                Node::Until { hold, goal, ref windows } => {
                    let own = Class { is_safe: windows.iter().any(Window::is_deadline), ..BOTH };
                    meet(own, meet(classes[hold], classes[goal]))
                }
                Node::Choice([condition, then, otherwise]) => {
                    let plain = classes[condition];
                    let negated = Class { is_co_safe: plain.is_safe, is_safe: plain.is_co_safe };
                    let own = match [then, otherwise] {
                        [ALWAYS, _] | [_, NEVER] => plain,
                        [NEVER, _] | [_, ALWAYS] => negated,
                        _ => meet(plain, negated),
                    };
                    meet(own, meet(classes[then], classes[otherwise]))
                }
            });
        }
        classes[root]
    }

    pub fn letters(&self, states: usize) -> Letters {
        let mut letters = Letters { of_states: vec![0; states], examples: vec![0] };
        for atom in &self.atoms {
            let mut finer = HashMap::new();
            letters.examples.clear();
            for (state, (letter, &holds)) in (0..).zip(letters.of_states.iter_mut().zip(atom)) {
                *letter = *finer.entry((*letter, holds)).or_insert_with(|| {
                    letters.examples.push(state);
                    letters.examples.len() as u32 - 1
                });
            }
        }
        letters
    }
}
