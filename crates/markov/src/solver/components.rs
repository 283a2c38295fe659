//! Strongly connected components, and what the graph alone says about a walk's end.

use crate::space::{Graph, Matrix, State};

/// A walk from the state can end well.
pub const MAY_HIT: u8 = 1;
/// It can end badly, or go on for ever.
pub const MAY_MISS: u8 = 2;
pub const EITHER: u8 = MAY_HIT | MAY_MISS;

/// The components of some open states. Each comes after all that it leads to.
pub struct Components {
    states: Vec<State>,
    ends: Vec<u32>,
}

impl Components {
    /// Those that walks from `roots` meet before they leave the `open` states.
    pub fn find<'a>(
        graph: impl Into<Graph<'a>>,
        open: impl Fn(State) -> bool,
        roots: &[State],
    ) -> Self {
        let graph = graph.into();
        Self::by(graph.len(), |state| graph.successors(state).iter(), open, roots)
    }

    /// The same for so many `states` with any `successors`, by Tarjan's algorithm. A member comes
    /// after those that it leads to, as far as the cycles allow.
    pub fn by<'a, I: Iterator<Item = &'a State>>(
        states: usize,
        successors: impl Fn(State) -> I,
        open: impl Fn(State) -> bool,
        roots: &[State],
    ) -> Self {
        const UNSEEN: u32 = 0;
        const DONE: u32 = u32::MAX;
        let mut components = Self { states: Vec::new(), ends: vec![0] };
        // For each state, the earliest visit that it is known to lead back to.
        let mut lowest = vec![UNSEEN; states];
        let mut visits = 0;
        // The states that have been left, and wait for their component.
        let mut stack = Vec::new();
        // Each state with its visit, the height of the stack then, and its other successors.
        let mut path = Vec::<(State, u32, u32, I)>::new();
        for &root in roots {
            let mut next = Some(root).filter(|&root| lowest[root as usize] == UNSEEN && open(root));
            let mut returned = DONE;
            loop {
                if let Some(state) = next.take() {
                    visits += 1;
                    lowest[state as usize] = visits;
                    path.push((state, visits, stack.len() as u32, successors(state)));
                }
                let Some((state, visit, height, onward)) = path.last_mut() else { break };
                let mut own = lowest[*state as usize].min(std::mem::replace(&mut returned, DONE));
                for &to in onward {
                    match lowest[to as usize] {
                        UNSEEN if open(to) => {
                            next = Some(to);
                            break;
                        }
                        UNSEEN => {}
                        theirs => own = own.min(theirs),
                    }
                }
                lowest[*state as usize] = own;
                if next.is_some() {
                    continue;
                }
                stack.push(*state);
                if own == *visit {
                    let members = stack.drain(*height as usize..);
                    components.states.extend(members.inspect(|&own| lowest[own as usize] = DONE));
                    components.ends.push(components.states.len() as u32);
                } else {
                    returned = own;
                }
                path.pop();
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
            let more = |all, more| Some(all | more).filter(|&all| all != EITHER);
            let all = members.iter().map(reached).try_fold(0, more).unwrap_or(EITHER);
            members
                .iter()
                .for_each(|&member| flags[member as usize] = if all == 0 { trapped } else { all });
        }
    }

    /// The components that have no way out.
    pub fn closed<'a>(&'a self, matrix: &'a Matrix) -> impl Iterator<Item = &'a [State]> {
        let mut is_inside = vec![false; matrix.len()];
        self.iter().filter(move |members| {
            if members.len() == matrix.len() {
                return true;
            }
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
