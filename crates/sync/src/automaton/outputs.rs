//! What a Mealy or Moore machine lets its observer see.

use indexmap::IndexSet;

#[derive(Debug, PartialEq, Eq)]
pub struct Outputs {
    pub names: IndexSet<String>,
    /// For each transition, the number of its output. A Moore machine shows its target's.
    pub of_transitions: Vec<u32>,
    /// What each state of a Moore machine shows before any input.
    pub of_states: Option<Vec<u32>>,
    /// Whether the names are rows of bits, in which `-` may be seen as 0 or as 1.
    pub has_open_bits: bool,
}

impl Outputs {
    /// Whether an observer might see the same for both.
    pub fn look_alike(&self, one: u32, other: u32) -> bool {
        one == other
            || (self.has_open_bits
                && bits_agree(&self.names[one as usize], &self.names[other as usize]))
    }

    /// For each thing that may be seen, the states of the `(output, state)` that could show it.
    pub fn split(&self, mut shown: Vec<(u32, u32)>, mut visit: impl FnMut(Box<[u32]>)) {
        shown.sort_unstable();
        shown.dedup();
        if self.has_open_bits {
            return self.split_by_bits(&shown, 0, &mut visit);
        }
        for same in shown.chunk_by(|one, other| one.0 == other.0) {
            visit(same.iter().map(|&(_, state)| state).collect());
        }
    }

    fn split_by_bits(
        &self,
        shown: &[(u32, u32)],
        first: usize,
        visit: &mut impl FnMut(Box<[u32]>),
    ) {
        let bit = |output: u32, place: usize| self.names[output as usize].as_bytes()[place];
        let has = |place, value| shown.iter().any(|&(output, _)| bit(output, place) == value);
        let width = self.names[0].len();
        let Some(place) = (first..width).find(|&place| has(place, b'0') && has(place, b'1')) else {
            let mut states = Vec::from_iter(shown.iter().map(|&(_, state)| state));
            states.sort_unstable();
            states.dedup();
            return visit(states.into());
        };
        for unseen in [b'1', b'0'] {
            let fitting = shown.iter().filter(|&&(output, _)| bit(output, place) != unseen);
            self.split_by_bits(&Vec::from_iter(fitting.copied()), place + 1, visit);
        }
    }
}

/// Whether two rows of `0`, `1` and `-` differ only where one has `-`.
pub fn bits_agree(one: &str, other: &str) -> bool {
    one.bytes().zip(other.bytes()).all(|(one, other)| one == other || one == b'-' || other == b'-')
}
