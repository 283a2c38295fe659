//! From a list of transitions, of which the first that fits applies, to the smallest diagram.
//!
//! A node is made of the transitions that still fit, each with the sets of states that it has yet
//! to meet. Where neighbours may come in any order, a cell may meet any of those sets. So no
//! permutation is ever spelled out.

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

use super::{Diagram, MAX_EDGES, Symmetry};

/// With their variables and rotations spelled out.
const MAX_TRANSITIONS: usize = 1 << 22;
/// The times that a transition may be held against a state: a second or two.
const MAX_STEPS: usize = 1 << 27;

pub(super) type Interned<T> = IndexSet<T, DefaultHashBuilder>;

/// A set of states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct States([u64; 4]);

impl States {
    fn combine(self, other: Self, words: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| words(self.0[word], other.0[word])))
    }

    fn and(self, other: Self) -> Self {
        self.combine(other, |own, others| own & others)
    }

    fn without(self, other: Self) -> Self {
        self.combine(other, |own, others| own & !others)
    }

    fn members(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let word = self.0.iter().position(|&word| word != 0)?;
            let bit = self.0[word].trailing_zeros() as usize;
            self.0[word] &= self.0[word] - 1;
            Some(64 * word + bit)
        })
    }
}

impl FromIterator<u8> for States {
    fn from_iter<I: IntoIterator<Item = u8>>(states: I) -> Self {
        let mut set = Self::default();
        for state in states {
            set.0[usize::from(state / 64)] |= 1 << (state % 64);
        }
        set
    }
}

/// The number of a set of states. 0 has them all.
type SetId = u32;
/// The number of a list of sets. 0 is the empty list.
type ListId = u32;

/// A transition that fits so far.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Candidate {
    /// What the remaining cells must meet.
    rest: ListId,
    next: u8,
}

/// What is known of a list of sets.
#[derive(Default)]
struct Facts {
    /// Whether any cells meet it.
    is_sure: bool,
    /// The last round of tidying that saw it.
    seen_in: u32,
    /// If the order is free: the states that leave each shorter list. They are found on demand.
    choices: Vec<(States, ListId)>,
}

pub struct Builder {
    states: usize,
    /// The centre comes first.
    offsets: Vec<(i32, i32)>,
    symmetry: Symmetry,
    sets: Interned<States>,
    /// Each is a set and the list after it.
    lists: Interned<(SetId, ListId)>,
    facts: Vec<Facts>,
    transitions: Vec<Candidate>,
    /// Neighbours' states that no transition tells apart.
    classes: Vec<States>,
    known: Vec<HashMap<Vec<Candidate>, u32>>,
    nodes: Vec<Interned<Vec<u32>>>,
    rounds: u32,
    steps: usize,
}

impl Builder {
    pub fn new(states: usize, offsets: Vec<(i32, i32)>, symmetry: Symmetry) -> Self {
        let all: States = (0..states).map(|state| state as u8).collect();
        Self {
            states,
            symmetry,
            sets: [all].into_iter().collect(),
            lists: [(SetId::MAX, 0)].into_iter().collect(),
            facts: vec![Facts { is_sure: true, ..Facts::default() }],
            transitions: Vec::new(),
            classes: vec![all],
            known: vec![HashMap::new(); offsets.len()],
            nodes: vec![Interned::default(); offsets.len()],
            offsets,
            rounds: 0,
            steps: 0,
        }
    }

    /// Fails if `more` transitions, each with its rotations, would be too many.
    pub fn check_room(&self, more: usize) -> Result<(), String> {
        let images = if let Symmetry::Listed(orders) = &self.symmetry { orders.len() } else { 1 };
        if more.saturating_mul(images) > MAX_TRANSITIONS.saturating_sub(self.transitions.len()) {
            return Err(format!(
                "with its bound variables and rotations the table passes the limit of \
                 {MAX_TRANSITIONS} transitions"
            ));
        }
        Ok(())
    }

    /// Adds a transition, with a set for each cell. Earlier ones take precedence.
    pub fn add(&mut self, cells: &[States], next: u8) {
        let mut sets: Vec<SetId> =
            cells.iter().map(|&set| self.sets.insert_full(set).0 as SetId).collect();
        let images: Vec<Vec<SetId>> = match &self.symmetry {
            Symmetry::Listed(orders) => {
                orders.iter().map(|order| order.iter().map(|&cell| sets[cell]).collect()).collect()
            }
            Symmetry::Any => {
                sets[1..].sort_unstable();
                vec![sets]
            }
        };
        for image in images {
            let rest = self.list_of(&image);
            self.transitions.push(Candidate { rest, next });
        }
    }

    /// A cell that no transition fits stays as it is.
    pub fn finish(mut self) -> Result<Diagram, String> {
        self.find_classes();
        let mut cells = vec![self.sets[0]; self.offsets.len()];
        for state in (0..self.states).map(|state| state as u8) {
            cells[0] = [state].into_iter().collect();
            self.add(&cells, state);
        }
        let transitions = std::mem::take(&mut self.transitions);
        self.node(0, transitions)?;
        let Self { states, offsets, symmetry, nodes, .. } = self;
        let levels = nodes.into_iter().map(|nodes| nodes.into_iter().flatten().collect()).collect();
        Ok(Diagram { states, offsets, levels, symmetry })
    }

    fn list_of(&mut self, sets: &[SetId]) -> ListId {
        sets.iter().rev().fold(0, |rest, &set| {
            let (id, is_new) = self.lists.insert_full((set, rest));
            if is_new {
                let is_sure = set == 0 && self.facts[rest as usize].is_sure;
                self.facts.push(Facts { is_sure, ..Facts::default() });
            }
            id as ListId
        })
    }

    fn sets_of(&self, mut list: ListId) -> Vec<SetId> {
        let mut sets = Vec::new();
        while list != 0 {
            let (set, rest) = self.lists[list as usize];
            sets.push(set);
            list = rest;
        }
        sets
    }

    fn find_classes(&mut self) {
        let mut is_for_neighbours = vec![false; self.sets.len()];
        for &(_, rest) in self.lists.iter().filter(|&&(_, rest)| rest != 0) {
            is_for_neighbours[self.lists[rest as usize].0 as usize] = true;
        }
        for (&set, _) in self.sets.iter().zip(is_for_neighbours).filter(|&(_, is_used)| is_used) {
            let halves = self.classes.iter().flat_map(|class| [class.and(set), class.without(set)]);
            self.classes = halves.filter(|&class| class != States::default()).collect();
        }
    }

    /// A state that meets a set and a larger one had better use up the smaller.
    fn find_choices(&mut self, list: ListId) {
        let sets = self.sets_of(list);
        for place in (0..sets.len()).filter(|&place| place == 0 || sets[place - 1] != sets[place]) {
            let own = self.sets[sets[place] as usize];
            let others = sets.iter().map(|&set| self.sets[set as usize]);
            let smaller = others.filter(|&other| other != own && other.and(own) == other);
            let states = smaller.fold(own, States::without);
            let rest = self.list_of(&[&sets[..place], &sets[place + 1..]].concat());
            self.facts[list as usize].choices.push((states, rest));
        }
        self.spend_on_lists(sets.len());
    }

    /// A new list costs about as much time and memory as this many steps.
    fn spend_on_lists(&mut self, sets: usize) {
        const STEPS_PER_LIST: usize = 16;
        self.steps += STEPS_PER_LIST * sets;
    }

    /// The node of `level` that decides between `candidates`, or below the last level the state.
    fn node(&mut self, level: usize, mut candidates: Vec<Candidate>) -> Result<u32, String> {
        if level == self.offsets.len() {
            return Ok(candidates[0].next.into());
        }
        self.tidy(&mut candidates);
        if let Some(&node) = self.known[level].get(&candidates) {
            return Ok(node);
        }
        let classes = match level {
            0 => (0..self.states).map(|state| [state as u8].into_iter().collect()).collect(),
            _ => self.classes.clone(),
        };
        let first_of = |class: &States| class.members().next().expect("no class is empty");
        let firsts = classes.iter().map(|class| first_of(class) as u8).collect();
        let mut fitting = self.advance(level, &candidates, firsts)?;
        let mut children = vec![0; self.states];
        for class in classes {
            let child = self.node(level + 1, std::mem::take(&mut fitting[first_of(&class)]))?;
            class.members().for_each(|state| children[state] = child);
        }
        let node = self.nodes[level].insert_full(children).0 as u32;
        self.known[level].insert(candidates, node);
        if self.nodes.iter().map(Interned::len).sum::<usize>() * self.states > MAX_EDGES {
            return Err(format!("its decision diagram passes the limit of {MAX_EDGES} edges"));
        }
        Ok(node)
    }

    /// For each state in `open`, the candidates that are left if the cell of `level` is in it.
    fn advance(
        &mut self,
        level: usize,
        candidates: &[Candidate],
        mut open: States,
    ) -> Result<Vec<Vec<Candidate>>, String> {
        let mut fitting = vec![Vec::new(); self.states];
        self.steps += self.states;
        let is_free = level > 0 && self.symmetry == Symmetry::Any;
        for &Candidate { rest: list, next } in candidates {
            if is_free && self.facts[list as usize].choices.is_empty() {
                self.find_choices(list);
            }
            let (set, rest) = self.lists[list as usize];
            let in_order = [(self.sets[set as usize], rest)];
            let choices = if is_free { &self.facts[list as usize].choices[..] } else { &in_order };
            for &(states, rest) in choices {
                self.steps += 1;
                for state in states.and(open).members() {
                    fitting[state].push(Candidate { rest, next });
                    self.steps += 1;
                }
                if self.facts[rest as usize].is_sure {
                    open = open.without(states);
                }
            }
            if self.steps > MAX_STEPS {
                return Err(format!(
                    "making its decision diagram passes the limit of {MAX_STEPS} steps"
                ));
            }
        }
        Ok(fitting)
    }

    /// Drops what cannot matter, and sorts what may come in any order, so that equal nodes meet.
    fn tidy(&mut self, candidates: &mut Vec<Candidate>) {
        self.rounds += 1;
        candidates.retain(|candidate| {
            let seen_in = &mut self.facts[candidate.rest as usize].seen_in;
            std::mem::replace(seen_in, self.rounds) != self.rounds
        });
        if let Some(&last) = candidates.last().filter(|last| self.facts[last.rest as usize].is_sure)
        {
            let others = candidates.iter().rposition(|candidate| candidate.next != last.next);
            candidates.truncate(others.map_or(0, |place| place + 1));
            candidates.push(last);
        }
        candidates.chunk_by_mut(|a, b| a.next == b.next).for_each(<[_]>::sort_unstable);
    }
}
