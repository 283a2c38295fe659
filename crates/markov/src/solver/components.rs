//! Strongly connected components, and what the graph alone says about a walk's end.

use crate::space::{Matrix, State};

/// A walk from the state can end well.
pub const MAY_HIT: u8 = 1;
/// It can end badly, or go on for ever.
pub const MAY_MISS: u8 = 2;

/// The components of some open states. Each comes after all that it leads to.
pub struct Components {
    states: Vec<State>,
    ends: Vec<u32>,
}

impl Components {
    /// Those that walks from `roots` meet before they leave the `open` states. Tarjan's algorithm.
    pub fn find(matrix: &Matrix, open: impl Fn(State) -> bool, roots: &[State]) -> Self {
        const UNSEEN: u32 = 0;
        const DONE: u32 = u32::MAX;
        let mut components = Self { states: Vec::new(), ends: vec![0] };
        // For each state on the stack, the lowest place there, from 1, that it is known to lead to.
        let mut lowest = vec![UNSEEN; matrix.len()];
        let mut stack = Vec::new();
        let mut path = Vec::<(State, u32, &[State])>::new();
        for &root in roots {
            let mut next = Some(root).filter(|&root| lowest[root as usize] == UNSEEN && open(root));
            loop {
                if let Some(state) = next.take() {
                    stack.push(state);
                    lowest[state as usize] = stack.len() as u32;
                    path.push((state, stack.len() as u32, matrix.successors(state)));
                }
                let Some((state, place, successors)) = path.last_mut() else { break };
                let mut own = lowest[*state as usize];
                while let Some(&to) = successors.first() {
                    match lowest[to as usize] {
                        UNSEEN if open(to) => {
                            next = Some(to);
                            break;
                        }
                        UNSEEN => {}
                        theirs => own = own.min(theirs),
                    }
                    *successors = &successors[1..];
                }
                lowest[*state as usize] = own;
                if next.is_none() {
                    if own == *place {
                        let members = stack
                            .drain(*place as usize - 1..)
                            .inspect(|&member| lowest[member as usize] = DONE);
                        components.states.extend(members);
                        components.ends.push(components.states.len() as u32);
                    }
                    path.pop();
                }
            }
        }
        components
    }

    pub fn iter(&self) -> impl Iterator<Item = &[State]> {
        self.ends.array_windows().map(|&[start, end]| &self.states[start as usize..end as usize])
    }

    /// The states of all the components.
    pub fn states(&self) -> &[State] {
        &self.states
    }

    /// Gives each member all the flags that it leads to. A component without a way out gets `trapped`.
    pub fn spread(&self, matrix: &Matrix, flags: &mut [u8], trapped: u8) {
        for members in self.iter() {
            let reached = |&member: &State| {
                matrix
                    .successors(member)
                    .iter()
                    .fold(flags[member as usize], |all, &to| all | flags[to as usize])
            };
            let all = members.iter().map(reached).fold(0, |all, more| all | more);
            members
                .iter()
                .for_each(|&member| flags[member as usize] = if all == 0 { trapped } else { all });
        }
    }

    /// The components that have no way out.
    pub fn closed<'a>(&'a self, matrix: &'a Matrix) -> impl Iterator<Item = &'a [State]> {
        let mut is_inside = vec![false; matrix.len()];
        self.iter().filter(move |members| {
            members.iter().for_each(|&member| is_inside[member as usize] = true);
            let is_closed = members
                .iter()
                .flat_map(|&member| matrix.successors(member))
                .all(|&to| is_inside[to as usize]);
            members.iter().for_each(|&member| is_inside[member as usize] = false);
            is_closed
        })
    }
}

/// How walks end that go on through `open` states, and hit if they stop in a `goal` state.
pub struct Outlook {
    pub components: Components,
    /// [`MAY_HIT`] and [`MAY_MISS`], for the states that walks from the roots meet.
    pub flags: Vec<u8>,
}

impl Outlook {
    pub fn new(matrix: &Matrix, open: &[bool], goal: &[bool], roots: &[State]) -> Self {
        let components = Components::find(matrix, |state| open[state as usize], roots);
        let flag = |(&open, &goal)| {
            if open {
                0
            } else if goal {
                MAY_HIT
            } else {
                MAY_MISS
            }
        };
        let mut flags: Vec<u8> = open.iter().zip(goal).map(flag).collect();
        components.spread(matrix, &mut flags, MAY_MISS);
        Self { components, flags }
    }
}
