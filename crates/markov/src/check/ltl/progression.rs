//! What a formula still asks of a path, state after state. This is a deterministic automaton whose
//! states are only made when a path meets them.

use hashbrown::HashMap;
use statemill_runtime::Result;

use super::diagrams::{Diagram, Diagrams, FALSE, Obligation, TRUE};
use super::formula::{Id, Letters, Ltl, Node, Window};
use super::steps::Amounts;
use crate::space::State;

pub struct Progression<'a> {
    ltl: &'a Ltl,
    amounts: &'a Amounts,
    letters: Letters,
    diagrams: Diagrams,
    /// For each letter so far and each node: what that asks of the states after one with the letter.
    asked: Vec<Vec<Diagram>>,
    /// By what was asked, the number of the step's amounts, and the letter that it leads to.
    steps: HashMap<[u32; 3], Diagram>,
}

impl<'a> Progression<'a> {
    pub fn new(ltl: &'a Ltl, amounts: &'a Amounts, states: usize) -> Self {
        let letters = ltl.letters(states);
        let asked = vec![Vec::new(); letters.examples.len()];
        Self { ltl, amounts, letters, diagrams: Diagrams::default(), asked, steps: HashMap::new() }
    }

    /// What the formula `root` asks of the rest of a path that starts in `state`.
    pub fn start(&mut self, root: Id, state: State) -> Result<Diagram> {
        let letter = self.letters.of_states[state as usize];
        self.read(letter)?;
        Ok(self.asked[letter as usize][root])
    }

    /// What is left of `asked` after a step to the state `to` that adds these `amounts` to the counters.
    #[inline]
    pub fn step(&mut self, asked: Diagram, amounts: u32, to: State) -> Result<Diagram> {
        let key = [asked, amounts, self.letters.of_states[to as usize]];
        match self.steps.get(&key) {
            Some(&known) => Ok(known),
            None => self.read(key[2]).and_then(|()| self.substitute(key)),
        }
    }

    pub fn bytes(&self) -> usize {
        self.diagrams.bytes() + 32 * self.steps.len()
    }

    fn read(&mut self, letter: u32) -> Result<()> {
        let (ltl, letter) = (self.ltl, letter as usize);
        for node in self.asked[letter].len()..ltl.nodes.len() {
            let own = match &ltl.nodes[node] {
                &Node::Constant(holds) => holds.into(),
                &Node::Atom(atom) => ltl.atoms[atom][self.letters.examples[letter] as usize].into(),
                Node::Choice(operands) => {
                    self.diagrams.choose(operands.map(|own| self.asked[letter][own]))?
                }
                Node::Next(_) => self.diagrams.of(Obligation { node, windows: Box::default() })?,
                Node::Until { windows, .. } => {
                    self.meet(Obligation { node, windows: windows.clone() }, letter)?
                }
            };
            self.asked[letter].push(own);
        }
        Ok(())
    }

    /// What is left of `obligation` after a state with `letter`.
    fn meet(&mut self, obligation: Obligation, letter: usize) -> Result<Diagram> {
        let asked = &self.asked[letter];
        let (hold, goal) = match self.ltl.nodes[obligation.node] {
            Node::Until { hold, goal, .. } => (asked[hold], asked[goal]),
            Node::Next(goal) => return Ok(asked[goal]),
            _ => unreachable!("nothing else waits"),
        };
        let windows = || obligation.windows.iter();
        let now = if windows().all(Window::is_open) { goal } else { FALSE };
        let is_hopeless = |own: &Window| {
            own.is_deadline() && own.most == 0 || !own.is_open() && asked[own.may_grow] == FALSE
        };
        if now == TRUE || hold == FALSE || windows().any(is_hopeless) {
            return Ok(now);
        }
        let later = self.diagrams.of(obligation)?;
        let later = self.diagrams.choose([hold, later, FALSE])?;
        self.diagrams.choose([now, TRUE, later])
    }

    fn substitute(&mut self, key @ [asked, amounts, letter]: [u32; 3]) -> Result<Diagram> {
        let Some(branch) = self.diagrams.branch(asked) else { return Ok(asked) };
        if let Some(&known) = self.steps.get(&key) {
            return Ok(known);
        }
        let &Obligation { node, ref windows } = &self.diagrams.obligations[branch.obligation];
        let after = |own: &Window| own.after(self.amounts[amounts as usize][own.counter]);
        let condition = match windows.iter().map(after).collect() {
            Some(windows) => self.meet(Obligation { node, windows }, letter as usize)?,
            None => FALSE,
        };
        let high = self.substitute([branch.high, amounts, letter])?;
        let low = self.substitute([branch.low, amounts, letter])?;
        let left = self.diagrams.choose([condition, high, low])?;
        self.steps.insert(key, left);
        Ok(left)
    }
}
