//! Searches against the direction of a process's transitions.

use std::cell::RefCell;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use crate::solver::Components;
use crate::solver::qualitative::{Attracting, Joins};
use crate::space::{Graph, Row, State};

/// The end component of a state that is in none.
pub const NOWHERE: State = State::MAX;

pub struct Backward<'a> {
    pub graph: Graph<'a>,
    monitor: Monitor<'a>,
    /// For each state, the rows that may lead to it, each with its own state.
    starts: Vec<usize>,
    sources: Vec<(Row, State)>,
    /// A row for each state. Each search puts in those that bear its result out.
    pub policy: RefCell<Vec<Row>>,
}

/// The same with only some of its rows.
pub struct Restricted<'a>(pub &'a Backward<'a>, pub &'a dyn Fn(usize) -> bool);

/// The largest sets of states in which a policy can stay for ever, and visit them all.
pub struct EndComponents {
    /// For each state, one member of its end component, or [`NOWHERE`].
    pub leaders: Vec<State>,
    /// For each row, whether it belongs to one.
    pub is_inner: Vec<bool>,
}

impl<'a> Backward<'a> {
    pub fn new(graph: Graph<'a>, monitor: Monitor<'a>) -> Self {
        let mut starts = vec![0; graph.len() + 2];
        graph.targets.iter().for_each(|&to| starts[to as usize + 2] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let mut sources = vec![(0, 0); graph.targets.len()];
        for state in graph.states() {
            for row in graph.rows(state) {
                for &to in graph.targets(row) {
                    let next = &mut starts[to as usize + 1];
                    sources[*next] = (row as Row, state);
                    *next += 1;
                }
            }
        }
        let policy = Vec::from_iter(graph.states().map(|state| graph.rows(state).start as Row));
        Self { graph, monitor, starts, sources, policy: policy.into() }
    }

    fn sources(&self, state: State) -> impl Iterator<Item = (usize, usize)> {
        let sources = &self.sources[self.starts[state as usize]..self.starts[state as usize + 1]];
        sources.iter().map(|&(row, from)| (row as usize, from as usize))
    }

    /// Changes the policy only where it would never come to the `targets`.
    pub fn lead_to(&self, targets: &[bool]) -> Result<()> {
        let all = vec![true; targets.len()];
        let mut is_chosen = vec![false; self.graph.starts.len()];
        self.policy.borrow().iter().for_each(|&row| is_chosen[row as usize] = true);
        let arriving =
            Restricted(self, &|row| is_chosen[row]).attractor(&all, targets, Joins::BySome)?;
        self.attractor(&all, &arriving, Joins::BySome).map(drop)
    }

    /// Those among the `open` states, with only the `usable` rows.
    pub fn end_components(
        &self,
        open: &[bool],
        usable: &dyn Fn(usize) -> bool,
    ) -> Result<EndComponents> {
        let graph = self.graph;
        let mut leaders = Vec::from_iter(open.iter().map(|&open| if open { 0 } else { NOWHERE }));
        let mut members = crate::space::marked(open);
        let mut is_inner = vec![false; graph.starts.len() - 1];
        members
            .iter()
            .flat_map(|&state| graph.rows(state))
            .for_each(|row| is_inner[row] = usable(row));
        let mut counts = vec![0; graph.len()];
        let mut is_first = true;
        loop {
            self.monitor.check()?;
            let mut has_changed = std::mem::take(&mut is_first);
            let mut gone = Vec::new();
            for &state in &members {
                let own = leaders[state as usize];
                for row in graph.rows(state) {
                    if is_inner[row]
                        && graph.targets(row).iter().any(|&to| leaders[to as usize] != own)
                    {
                        is_inner[row] = false;
                        has_changed = true;
                    }
                }
                counts[state as usize] =
                    graph.rows(state).filter(|&row| is_inner[row]).count() as u32;
                gone.extend((counts[state as usize] == 0).then_some(state));
            }
            if !has_changed {
                return Ok(EndComponents { leaders, is_inner });
            }
            while let Some(state) = gone.pop() {
                leaders[state as usize] = NOWHERE;
                for (row, from) in self.sources(state) {
                    if std::mem::take(&mut is_inner[row]) {
                        counts[from] -= 1;
                        gone.extend((counts[from] == 0).then_some(from as State));
                    }
                }
            }
            members.retain(|&state| leaders[state as usize] != NOWHERE);
            let onward = |state| {
                graph.rows(state).filter(|&row| is_inner[row]).flat_map(|row| graph.targets(row))
            };
            for component in Components::by(graph.len(), onward, |_| true, &members).iter() {
                component.iter().for_each(|&state| leaders[state as usize] = component[0]);
            }
        }
    }
}

impl EndComponents {
    /// The members of each, in order.
    pub fn members(&self) -> Vec<Vec<State>> {
        let leader = |state: &State| self.leaders[*state as usize];
        let mut all =
            Vec::from_iter((0..self.leaders.len() as State).filter(|own| leader(own) != NOWHERE));
        all.sort_by_key(leader);
        all.chunk_by(|a, b| leader(a) == leader(b)).map(Vec::from).collect()
    }

    pub fn marks(&self) -> Vec<bool> {
        self.leaders.iter().map(|&leader| leader != NOWHERE).collect()
    }
}

impl Attracting for Backward<'_> {
    fn attractor(&self, open: &[bool], targets: &[bool], joins: Joins) -> Result<Vec<bool>> {
        Restricted(self, &|_| true).attractor(open, targets, joins)
    }
}

impl Attracting for Restricted<'_> {
    fn attractor(&self, open: &[bool], targets: &[bool], joins: Joins) -> Result<Vec<bool>> {
        let Self(backward @ Backward { graph, .. }, usable) = self;
        backward.monitor.check()?;
        let mut policy = backward.policy.borrow_mut();
        let mut inside = targets.to_vec();
        let mut queue = crate::space::marked(targets);
        let mut is_seen = vec![false; graph.starts.len()];
        // For `ByEvery`: how many usable rows of each state have been seen, and how many it has.
        let mut counts = vec![[0u32; 2]; if let Joins::ByEvery = joins { graph.len() } else { 0 }];
        let mut next = 0;
        while let Some(&state) = queue.get(next) {
            next += 1;
            for (row, from) in backward.sources(state) {
                if inside[from]
                    || !open[from]
                    || std::mem::replace(&mut is_seen[row], true)
                    || !usable(row)
                {
                    continue;
                }
                inside[from] = match joins {
                    Joins::BySome => true,
                    Joins::Within(safe) => graph.targets(row).iter().all(|&to| safe[to as usize]),
                    Joins::ByEvery => {
                        let [seen, all] = &mut counts[from];
                        if *seen == 0 {
                            *all =
                                graph.rows(from as State).filter(|&row| usable(row)).count() as u32;
                        }
                        *seen += 1;
                        seen == all
                    }
                };
                if inside[from] {
                    policy[from] = row as Row;
                    queue.push(from as State);
                }
            }
        }
        for state in (0..counts.len()).filter(|&state| open[state] && !inside[state]) {
            let avoiding = graph.rows(state as State).find(|&row| usable(row) && !is_seen[row]);
            policy[state] = avoiding.map_or(policy[state], |row| row as Row);
        }
        Ok(inside)
    }
}
