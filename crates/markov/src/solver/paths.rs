//! The probabilities of paths.

use statemill_runtime::Result;

use super::{Components, MAY_HIT, MAY_MISS, Outlook, Solver, Span, Values, certain};
use crate::number::{Number, row_error};
use crate::quantity::Quantity;
use crate::space::{Matrix, State};

const EITHER: u8 = MAY_HIT | MAY_MISS;

/// Going through `hold` states to a `goal` state, from the `first` to the `last` moment; or not.
#[derive(Clone)]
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
    fn asked(&self, flags: u8) -> u8 {
        if self.is_negated && flags != EITHER { flags ^ EITHER } else { flags }
    }

    /// How walks from `roots` may end, if they have all the time that they need.
    pub fn outlook(&self, matrix: &Matrix, roots: &[State]) -> Outlook {
        let mut outlook = Outlook::new(matrix, &self.undecided(), &self.goal, roots);
        outlook.flags.iter_mut().for_each(|flags| *flags = self.asked(*flags));
        outlook
    }

    /// Whether any path from each of `roots` is as asked, even one that loops for ever against all odds.
    pub fn is_possible(&self, matrix: &Matrix, roots: &[State]) -> Vec<bool> {
        let Outlook { components, mut flags } = self.outlook(matrix, roots);
        for members in components.iter().filter(|_| self.is_negated) {
            if members.len() > 1 || matrix.find(members[0], members[0]).is_some() {
                flags[members[0] as usize] |= MAY_HIT;
            }
        }
        components.spread(matrix, &mut flags, 0);
        roots.iter().map(|&root| flags[root as usize] & MAY_HIT != 0).collect()
    }
}

fn of_flags<N: Number>(flags: &[u8]) -> Values<N> {
    Values::exactly(flags.iter().map(|&flags| (flags == MAY_HIT).into()))
}

fn probabilities<N: Number>(values: &Values<N>, flags: &[u8], roots: &[State]) -> Vec<Quantity> {
    roots.iter().map(|&root| values.probability(root, flags[root as usize])).collect()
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
                let at_end =
                    path.goal.iter().map(|&goal| path.asked(if goal { MAY_HIT } else { MAY_MISS }));
                let mut flags = Vec::from_iter(at_end);
                let mut values = of_flags(&flags);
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
            // Until the first moment that counts, a state that does not hold is a failure. But one
            // step can reach a goal just then.
            let mut span = path.first;
            if let Span::Steps(steps) = span {
                self.pass(&path.hold, Span::Steps(1), &mut values, &mut flags, &all)?;
                span = Span::Steps(steps - 1);
            }
            let failure = path.asked(MAY_MISS);
            for state in (0..flags.len()).filter(|&state| !path.hold[state]) {
                flags[state] = failure;
                values.values[state] = N::of((failure == MAY_HIT).into());
            }
            self.pass(&path.hold, span, &mut values, &mut flags, roots)?;
        }
        Ok(probabilities(&values, &flags, roots))
    }

    fn eventually(&self, path: &Until, roots: &[State]) -> Result<(Values<N>, Vec<u8>)> {
        let Outlook { components, flags } = path.outlook(self.matrix, roots);
        let mut values = of_flags(&flags);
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

    /// For each of `spans` and each of `roots`, the probability of going through `open` states to a
    /// `goal` state within it. One series of products serves all the spans.
    pub fn within(
        &self,
        open: &[bool],
        goal: &[bool],
        spans: &[Span],
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let mut flags =
            Vec::from_iter(goal.iter().map(|&goal| if goal { MAY_HIT } else { MAY_MISS }));
        let sums = self.look_back_by_each(open, None, spans, &of_flags(&flags), roots)?;
        let mut order = Vec::from_iter(0..spans.len());
        order.sort_by(|&a, &b| spans[a].to_f64().total_cmp(&spans[b].to_f64()));
        let mut results = vec![Vec::new(); spans.len()];
        let mut reached = None;
        for place in order {
            let span = spans[place];
            self.flags_back(open, reached.map_or(span, |reached| span.after(reached)), &mut flags)?;
            reached = Some(span);
            let probability = |(number, &root): (State, &State)| {
                sums[place].probability(number, flags[root as usize])
            };
            results[place] = (0..).zip(roots).map(probability).collect();
        }
        Ok(results.concat())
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
