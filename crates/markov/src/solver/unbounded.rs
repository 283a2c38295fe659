//! Walks of any length: whether they hit, what they earn, and how long they take.

use statemill_runtime::Result;

use super::number::{Number, row_error};
use super::{MAY_HIT, MAY_MISS, Outlook, Solver, Values, certain};
use crate::chain::State;
use crate::quantity::Quantity;

impl<N: Number> Solver<'_, N> {
    /// For each of `roots`, the probability of going through `hold` states to a `goal` state, from
    /// the first to the last of `steps`; or else that this does not happen.
    pub fn until(
        &self,
        hold: &[bool],
        goal: &[bool],
        (first, last): (u64, Option<u64>),
        is_negated: bool,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        // From here on a hit is the outcome that is asked for, so nothing has to be taken from 1.
        let asked = |flags: u8| {
            if is_negated && flags != MAY_HIT | MAY_MISS {
                flags ^ (MAY_HIT | MAY_MISS)
            } else {
                flags
            }
        };
        let of_flags =
            |flags: &[u8]| Values::exactly(flags.iter().map(|&flags| (flags == MAY_HIT).into()));
        let open: Vec<bool> = hold.iter().zip(goal).map(|(&hold, &goal)| hold && !goal).collect();
        let (mut flags, mut values): (Vec<u8>, _);
        if let Some(last) = last {
            flags = goal.iter().map(|&goal| asked(if goal { MAY_HIT } else { MAY_MISS })).collect();
            values = of_flags(&flags);
            self.step_back(&open, None, last - first, &mut values)?;
            self.step_flags_back(&open, last - first, &mut flags)?;
        } else {
            let later_roots = if first > 0 { &Vec::from_iter(self.matrix.states()) } else { roots };
            let outlook = Outlook::new(self.matrix, &open, goal, later_roots);
            flags = outlook.flags.into_iter().map(asked).collect();
            values = of_flags(&flags);
            self.accumulate(
                outlook
                    .components
                    .iter()
                    .filter(|members| flags[members[0] as usize] == MAY_HIT | MAY_MISS),
                &mut values,
            )?;
        }
        if first > 0 {
            // Until the first step that counts, a state that does not hold is a failure.
            let failure = asked(MAY_MISS);
            for part in [1, first - 1] {
                self.step_back(hold, None, part, &mut values)?;
                self.step_flags_back(hold, part, &mut flags)?;
                for state in (0..hold.len()).filter(|&state| !hold[state]) {
                    (flags[state], values.values[state]) =
                        (failure, N::of((failure == MAY_HIT).into()));
                }
            }
        }
        Ok(roots.iter().map(|&root| values.probability(root, flags[root as usize])).collect())
    }

    /// For each of `roots`, the sum of `gains` over the states of a walk, up to and with the first
    /// one that is not in `components`. None of them may be closed.
    pub fn total<'c>(
        &self,
        components: impl Iterator<Item = &'c [State]>,
        gains: impl IntoIterator<Item = f64>,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let (components, mut values) = (Vec::from_iter(components), Values::<N>::exactly(gains));
        // A product can underflow to 0, so only the graph can say what is 0.
        let mut earns: Vec<bool> = values.values.iter().map(|gain| !gain.is_zero()).collect();
        for &members in &components {
            let mut reached =
                members.iter().flat_map(|&member| self.matrix.successors(member)).chain(members);
            let any = reached.any(|&state| earns[state as usize]);
            members.iter().for_each(|&member| earns[member as usize] = any);
        }
        self.accumulate(components.into_iter(), &mut values)?;
        Ok(roots
            .iter()
            .map(
                |&root| {
                    if earns[root as usize] { values.positive(root) } else { certain::<N>(0.0) }
                },
            )
            .collect())
    }

    /// For each of `roots`, the `rewards` of the steps until a walk hits. It is infinite if it may not.
    pub fn reward_to_hit(
        &self,
        outlook: &Outlook,
        rewards: impl Fn(State) -> f64,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let is_sure = |state: State| outlook.flags[state as usize] == MAY_HIT;
        let mut gains = vec![0.0; self.matrix.len()];
        outlook
            .components
            .states()
            .iter()
            .for_each(|&state| gains[state as usize] = rewards(state));
        let components = outlook.components.iter().filter(|members| is_sure(members[0]));
        let totals = self.total(components, gains, roots)?.into_iter().zip(roots);
        Ok(totals
            .map(
                |(total, &root)| {
                    if is_sure(root) { total } else { Quantity::certain(f64::INFINITY) }
                },
            )
            .collect())
    }

    /// The mean and the variance of the steps from `start`, whose outlook this is, until a hit.
    pub fn moments(&self, outlook: &Outlook, start: State) -> Result<Vec<Quantity>> {
        if outlook.flags[start as usize] != MAY_HIT {
            return Ok(vec![Quantity::certain(f64::INFINITY); 2]);
        }
        if let Some(steps) = self.fixed_length(outlook, start) {
            return Ok(vec![certain::<N>(steps.into()), certain::<N>(0.0)]);
        }
        let (open, zeros) = (outlook.components.states(), || {
            Values::<N>::exactly(self.matrix.states().map(|_| 0.0))
        });
        let (mut means, mut squares) = (zeros(), zeros());
        open.iter().for_each(|&state| means.values[state as usize] = N::of(1.0));
        self.accumulate(outlook.components.iter(), &mut means)?;
        // (1 + T)² is 1 + 2T + T², where T is the steps from the next state.
        for &state in open {
            squares.values[state as usize] =
                N::of(1.0).plus(&N::of(2.0).times(&self.after_step(state, &means.values)));
            squares.errors[state as usize] =
                means.errors[state as usize] + row_error::<N>(self.matrix.span(state).len());
        }
        self.accumulate(outlook.components.iter(), &mut squares)?;
        let (mean, square) = (&means.values[start as usize], &squares.values[start as usize]);
        let variance = square.minus(&mean.times(mean));
        let magnification =
            if variance > N::of(0.0) { square.over(&variance).to_double() } else { f64::INFINITY };
        let error = magnification * 3.0 * (squares.errors[start as usize] + N::ROUNDING);
        Ok(vec![means.positive(start), variance.to_quantity(error)])
    }

    /// The number of steps, if every walk from `start` takes the same.
    fn fixed_length(&self, outlook: &Outlook, start: State) -> Option<u32> {
        let mut lengths = vec![0; self.matrix.len()];
        for members in outlook.components.iter() {
            let (&[state], successors) = (members, self.matrix.successors(members[0])) else {
                return None;
            };
            let length = lengths[successors[0] as usize];
            successors
                .iter()
                .all(|&to| to != state && lengths[to as usize] == length)
                .then_some(())?;
            lengths[state as usize] = length + 1;
        }
        Some(lengths[start as usize])
    }
}
