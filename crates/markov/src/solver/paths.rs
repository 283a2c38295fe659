//! The probabilities of paths.

use statemill_runtime::Result;

use super::{Components, EITHER, MAY_HIT, MAY_MISS, Outlook, Solver, Span, Values, certain};
use crate::number::{Number, row_error};
use crate::quantity::Quantity;
use crate::space::{Graph, Matrix, State};

/// Going through `hold` states to a `goal` state, from the `first` to the `last` moment; or not.
#[derive(Clone, PartialEq)]
pub struct Until {
    pub hold: Vec<bool>,
    pub goal: Vec<bool>,
    pub first: Span,
    pub last: Option<Span>,
    pub is_negated: bool,
}

impl Until {
    pub fn eventually(goal: Vec<bool>) -> Self {
        Self {
            hold: vec![true; goal.len()],
            goal,
            first: Span::Steps(0),
            last: None,
            is_negated: false,
        }
    }

    pub fn is_unbounded(&self) -> bool {
        self.first.is_zero() && self.last.is_none()
    }

    /// The states that a walk goes on from.
    pub fn undecided(&self) -> Vec<bool> {
        self.hold.iter().zip(&self.goal).map(|(&hold, &goal)| hold && !goal).collect()
    }

    /// Flags in which a hit is the outcome that is asked for, so that nothing has to be taken from 1.
    pub(super) fn asked(&self, flags: u8) -> u8 {
        if self.is_negated && flags != EITHER { flags ^ EITHER } else { flags }
    }

    /// The probability of each state when no time is left, and its flags.
    pub(super) fn at_end<N: Number>(&self) -> (Values<N>, Vec<u8>) {
        let flag = |&goal: &bool| self.asked(if goal { MAY_HIT } else { MAY_MISS });
        let flags = Vec::from_iter(self.goal.iter().map(flag));
        (Values::of_flags(&flags), flags)
    }

    /// Until the first moment that counts, a state that does not hold is a failure.
    pub(super) fn fail_unless_held<N: Number>(&self, values: &mut Values<N>, flags: &mut [u8]) {
        let failure = self.asked(MAY_MISS);
        for state in (0..flags.len()).filter(|&state| !self.hold[state]) {
            flags[state] = failure;
            values.values[state] = N::of((failure == MAY_HIT).into());
        }
    }

    /// How walks from `roots` may end, if they have all the time that they need.
    pub fn outlook(&self, matrix: &Matrix, roots: &[State]) -> Outlook {
        let mut outlook = Outlook::new(matrix, &self.undecided(), &self.goal, roots);
        outlook.flags.iter_mut().for_each(|flags| *flags = self.asked(*flags));
        outlook
    }

    /// Whether any path from each of `roots` is as asked, even one that loops for ever against all odds.
    pub fn is_possible(&self, graph: Graph, roots: &[State]) -> Vec<bool> {
        let open = self.undecided();
        let components = Components::find(graph, |state| open[state as usize], roots);
        let ends_well = |(&open, &goal): (&bool, &bool)| !open && goal != self.is_negated;
        let mut is_possible = Vec::from_iter(open.iter().zip(&self.goal).map(ends_well));
        for members in components.iter() {
            let mut onward = members.iter().flat_map(|&member| graph.successors(member));
            let loops = members.len() > 1 || graph.successors(members[0]).contains(&members[0]);
            let any = self.is_negated && loops || onward.any(|&to| is_possible[to as usize]);
            members.iter().for_each(|&member| is_possible[member as usize] = any);
        }
        roots.iter().map(|&root| is_possible[root as usize]).collect()
    }
}

impl<N: Number> Solver<'_, N> {
    /// For each of `roots`, the probability that the first transition leads to a `goal` state.
    pub fn next(&self, goal: &[bool], roots: &[State]) -> Vec<Quantity> {
        let mut values = Values::exactly([0.0]);
        let probability = |&root: &State| {
            let successors = self.matrix.successors(root);
            let flags =
                successors.iter().map(|&to| if goal[to as usize] { MAY_HIT } else { MAY_MISS });
            values.values[0] =
                self.weight_to(root, |to| goal[to as usize]).over(&self.weight_to(root, |_| true));
            values.errors[0] = 2.0 * row_error::<N>(successors.len());
            values.probability(0, flags.fold(0, |all, more| all | more))
        };
        roots.iter().map(probability).collect()
    }

    /// For each of `roots`, the probability of `path`.
    pub fn until(&self, path: &Until, roots: &[State]) -> Result<Vec<Quantity>> {
        let all = Vec::from_iter(self.matrix.states().filter(|_| !path.first.is_zero()));
        let later_roots = if path.first.is_zero() { roots } else { &all };
        let (mut values, mut flags) = match path.last {
            None => self.eventually(path, later_roots)?,
            Some(last) => {
                let (mut values, mut flags) = path.at_end();
                self.pass(
                    &path.undecided(),
                    last.after(path.first),
                    &mut values,
                    &mut flags,
                    later_roots,
                )?;
                (values, flags)
            }
        };
        if !path.first.is_zero() {
            // One step can reach a goal just at the first moment that counts.
            let mut span = path.first;
            if let Span::Steps(steps) = span {
                self.pass(&path.hold, Span::Steps(1), &mut values, &mut flags, &all)?;
                span = Span::Steps(steps - 1);
            }
            path.fail_unless_held(&mut values, &mut flags);
            self.pass(&path.hold, span, &mut values, &mut flags, roots)?;
        }
        Ok(values.probabilities(&flags, roots))
    }

    fn eventually(&self, path: &Until, roots: &[State]) -> Result<(Values<N>, Vec<u8>)> {
        let Outlook { components, flags } = path.outlook(self.matrix, roots);
        let mut values = Values::of_flags(&flags);
        self.accumulate(
            components.iter().filter(|members| flags[members[0] as usize] == EITHER),
            &mut values,
        )?;
        Ok((values, flags))
    }

    /// Takes probabilities and their flags a `span` back in time.
    fn pass(
        &self,
        open: &[bool],
        span: Span,
        values: &mut Values<N>,
        flags: &mut Vec<u8>,
        roots: &[State],
    ) -> Result<()> {
        self.flags_back(open, span, flags)?;
        let unsettled =
            Vec::from_iter(roots.iter().copied().filter(|&root| flags[root as usize] == EITHER));
        self.look_back(open, None, span, values, &unsettled)?;
        for &root in roots.iter().filter(|&&root| flags[root as usize] != EITHER) {
            values.values[root as usize] = N::of((flags[root as usize] == MAY_HIT).into());
        }
        Ok(())
    }

    /// For each of `spans` and each of `roots`, the probability of `path` with that as its last
    /// moment. One series of products serves all the spans.
    pub fn within(&self, path: &Until, spans: &[Span], roots: &[State]) -> Result<Vec<Quantity>> {
        let (open, (at_end, mut flags)) = (path.undecided(), path.at_end());
        let sums = self.look_back_by_each(&open, None, spans, &at_end, roots)?;
        Span::in_order(spans, |place, more| {
            self.flags_back(&open, more, &mut flags)?;
            let probability = |(number, &root): (State, &State)| {
                sums[place].probability(number, flags[root as usize])
            };
            Ok((0..).zip(roots).map(probability).collect())
        })
    }

    /// For each of `roots`, the probability of both `paths`, and then that of the second. Neither has bounds.
    pub fn both(&self, paths: &[Until; 2], roots: &[State]) -> Result<Vec<Quantity>> {
        let all = Vec::from_iter(self.matrix.states());
        let (first, first_flags) = self.eventually(&paths[0], &all)?;
        let (second, second_flags) = self.eventually(&paths[1], &all)?;
        // Once either is settled, the two are independent.
        let is_open = |state: usize| first_flags[state] == EITHER && second_flags[state] == EITHER;
        let mut joint = first.clone();
        let mut flags = vec![0; all.len()];
        for state in 0..all.len() {
            let [a, b] = [first_flags[state], second_flags[state]];
            let product = first.values[state].times(&second.values[state]);
            joint.values[state] = if is_open(state) { N::of(0.0) } else { product };
            joint.errors[state] += second.errors[state];
            flags[state] =
                if is_open(state) { 0 } else { (a & b & MAY_HIT) | ((a | b) & MAY_MISS) };
        }
        let components = Components::find(self.matrix, |state| is_open(state as usize), roots);
        components.spread(self.matrix, &mut flags, MAY_MISS);
        self.accumulate(components.iter(), &mut joint)?;
        let pair = |&root: &State| {
            [
                joint.probability(root, flags[root as usize]),
                second.probability(root, second_flags[root as usize]),
            ]
        };
        Ok(roots.iter().flat_map(pair).collect())
    }

    /// The probability that a walk from `start` first leaves the `open` states into a `goal` state
    /// within each of the spans of steps that end at `ends`.
    pub fn arrivals(
        &self,
        open: &[bool],
        goal: &[bool],
        start: State,
        ends: &[u64],
    ) -> Result<Vec<Quantity>> {
        let mut values = Vec::from_iter(goal.iter().map(|&goal| N::of(goal.into())));
        let mut shares = Vec::new();
        let mut share = values[start as usize].to_double();
        let mut step = 0;
        for &end in ends {
            while step < end {
                self.effort.monitor.check()?;
                // A walk that has arrived does not arrive again.
                let earlier = |state: State| {
                    if open[state as usize] { self.after_step(state, &values) } else { N::of(0.0) }
                };
                values = self.matrix.states().map(earlier).collect();
                share += values[start as usize].to_double();
                step += 1;
                self.effort.spend(self.weights.len() as u64);
                if !self.effort.can_afford(0) {
                    return Err(self.effort.out_of_effort(format!("only {step} steps were taken")));
                }
            }
            shares.push(certain::<N>(std::mem::take(&mut share)));
        }
        Ok(shares)
    }
}
