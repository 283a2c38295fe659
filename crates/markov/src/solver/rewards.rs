//! What walks earn, and how long they take. No reward here is negative.

use statemill_runtime::Result;

use super::{Components, MAY_HIT, Outlook, Solver, Span, Values, certain};
use crate::number::{Number, row_error};
use crate::quantity::Quantity;
use crate::space::{State, Time};

/// What the length of a walk is measured in.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Steps,
    /// Only for continuous time.
    Time,
}

impl<N: Number> Solver<'_, N> {
    /// For each of `roots`, the sum of `gains` over the states of a walk, up to and with the first
    /// one that is not in `components`. None of them may be closed.
    fn total<'c>(
        &self,
        components: impl Iterator<Item = &'c [State]>,
        mut gains: Values<N>,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let components = Vec::from_iter(components);
        // A product can underflow to 0, so only the graph can say what is 0.
        let mut earns: Vec<bool> = gains.values.iter().map(|gain| !gain.is_zero()).collect();
        for &members in &components {
            let mut reached =
                members.iter().flat_map(|&member| self.matrix.successors(member)).chain(members);
            let any = reached.any(|&state| earns[state as usize]);
            members.iter().for_each(|&member| earns[member as usize] = any);
        }
        self.accumulate(components.into_iter(), &mut gains)?;
        let total = |&root: &State| {
            if earns[root as usize] { gains.positive(root) } else { certain::<N>(0.0) }
        };
        Ok(roots.iter().map(total).collect())
    }

    /// For each of `roots`, the `rewards` until a walk hits. It is infinite if it may not.
    pub fn reward_to_hit(
        &self,
        outlook: &Outlook,
        rewards: &[f64],
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let is_sure = |state: State| outlook.flags[state as usize] == MAY_HIT;
        let mut gains = vec![0.0; self.matrix.len()];
        for &state in outlook.components.states() {
            gains[state as usize] = rewards[state as usize];
        }
        let components = outlook.components.iter().filter(|members| is_sure(members[0]));
        let totals = self.total(components, Values::exactly(gains), roots)?;
        Ok(or_infinite(totals, roots, is_sure))
    }

    /// For each of `roots`, all the `rewards` that a walk ever earns.
    pub fn reward_for_ever(&self, rewards: &[f64], roots: &[State]) -> Result<Vec<Quantity>> {
        let components = Components::find(self.matrix, |_| true, roots);
        let mut is_endless = vec![0; rewards.len()];
        let mut is_recurrent = vec![false; rewards.len()];
        for &state in components.closed(self.matrix).flatten() {
            is_endless[state as usize] = u8::from(rewards[state as usize] > 0.0);
            is_recurrent[state as usize] = true;
        }
        components.spread(self.matrix, &mut is_endless, 0);
        let is_finite = |state: State| is_endless[state as usize] == 0;
        let finite = components
            .iter()
            .filter(|members| !is_recurrent[members[0] as usize] && is_finite(members[0]));
        let totals = self.total(finite, Values::exactly(rewards.iter().copied()), roots)?;
        Ok(or_infinite(totals, roots, is_finite))
    }

    /// For each of `spans` and each of `roots`, the `rewards` during the span, or if `only_last` the
    /// reward at its end.
    pub fn reward_in_spans(
        &self,
        rewards: &[f64],
        spans: &[Span],
        only_last: bool,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let all = vec![true; rewards.len()];
        let at_end =
            Values::exactly(rewards.iter().map(|&reward| if only_last { reward } else { 0.0 }));
        let gains = (!only_last).then_some(rewards);
        let sums = self.look_back_by_each(&all, gains, spans, &at_end, roots)?;
        let mut earns = Vec::from_iter(rewards.iter().map(|&reward| u8::from(reward > 0.0)));
        let open = Vec::from_iter(earns.iter().map(|&earns| only_last || earns == 0));
        // The state after the last step earns nothing.
        let earlier = |&span: &Span| match span {
            Span::Steps(steps) if !only_last => Span::Steps(steps.saturating_sub(1)),
            _ => span,
        };
        Span::in_order(&Vec::from_iter(spans.iter().map(earlier)), |place, more| {
            self.flags_back(&open, more, &mut earns)?;
            let counts = only_last || !spans[place].is_zero();
            let value = |(number, &root): (State, &State)| {
                let earns = counts && earns[root as usize] != 0;
                if earns { sums[place].positive(number) } else { certain::<N>(0.0) }
            };
            Ok((0..).zip(roots).map(value).collect())
        })
    }

    /// For each of `roots`, the visits to `counted` states until a walk hits or no longer can.
    ///
    /// In continuous time a visit lasts until the walk is in another state.
    pub fn visits(
        &self,
        outlook: &Outlook,
        counted: &[bool],
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let hopeful = || {
            outlook
                .components
                .iter()
                .filter(|members| outlook.flags[members[0] as usize] & MAY_HIT != 0)
        };
        let mut gains = Values::exactly(counted.iter().map(|&is_counted| is_counted.into()));
        if self.time == Time::Continuous {
            for &state in hopeful().flatten().filter(|&&state| counted[state as usize]) {
                gains.values[state as usize] = self.weight_to(state, |to| to != state);
                gains.errors[state as usize] = row_error::<N>(self.matrix.span(state).len());
            }
        }
        self.total(hopeful(), gains, roots)
    }

    /// For each of `roots`, the mean and then the variance of how long it takes to hit.
    pub fn moments(
        &self,
        outlook: &Outlook,
        clock: Clock,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let is_sure = |state: State| outlook.flags[state as usize] == MAY_HIT;
        let lengths = self.fixed_lengths(outlook, clock);
        let settled = |root: State| match lengths[root as usize] {
            _ if !is_sure(root) => Some([f64::INFINITY; 2].map(Quantity::certain)),
            length => length.map(|length| [length.into(), 0.0].map(certain::<N>)),
        };
        if let Some(all) = roots.iter().map(|&root| settled(root)).collect::<Option<Vec<_>>>() {
            return Ok(all.concat());
        }
        let sure = || outlook.components.iter().filter(|members| is_sure(members[0]));
        let pace = |state: State| match (clock, self.time) {
            (Clock::Steps, Time::Continuous) => self.weight_to(state, |_| true),
            _ => N::of(1.0),
        };
        let rounding = |state: State| row_error::<N>(self.matrix.span(state).len());
        let mut means = Values::<N>::exactly(self.matrix.states().map(|_| 0.0));
        let mut squares = means.clone();
        for &state in sure().flatten() {
            means.values[state as usize] = pace(state);
            means.errors[state as usize] =
                if self.time == Time::Continuous { rounding(state) } else { 0.0 };
        }
        self.accumulate(sure(), &mut means)?;
        for &state in sure().flatten() {
            squares.values[state as usize] = match clock {
                // (1 + T)² is 1 + 2T + T², where T is the steps from the next state.
                Clock::Steps => {
                    pace(state).plus(&N::of(2.0).times(&self.after_step(state, &means.values)))
                }
                Clock::Time => N::of(2.0).times(&means.values[state as usize]),
            };
            squares.errors[state as usize] = means.errors[state as usize] + rounding(state);
        }
        self.accumulate(sure(), &mut squares)?;
        let solved = |root: State| {
            let [mean, square] = [&means, &squares].map(|values| &values.values[root as usize]);
            let variance = square.minus(&mean.times(mean));
            let error = squares.errors[root as usize]
                + 2.0 * means.errors[root as usize]
                + 3.0 * N::ROUNDING;
            let variance = match variance > N::of(0.0) {
                true => variance.to_quantity(square.over(&variance).to_double() * error),
                false => Quantity::within_margin(0.0, f64::INFINITY),
            };
            [means.positive(root), variance]
        };
        Ok(roots.iter().flat_map(|&root| settled(root).unwrap_or_else(|| solved(root))).collect())
    }

    /// For each state, how long it takes to stop if every walk from it takes the same.
    fn fixed_lengths(&self, outlook: &Outlook, clock: Clock) -> Vec<Option<u32>> {
        let mut lengths = vec![Some(0); self.matrix.len()];
        outlook.components.states().iter().for_each(|&state| lengths[state as usize] = None);
        for members in outlook.components.iter().filter(|_| clock == Clock::Steps) {
            let &[state] = members else { continue };
            let successors = self.matrix.successors(state);
            let length = lengths[successors[0] as usize];
            if successors.iter().all(|&to| lengths[to as usize] == length) {
                lengths[state as usize] = length.map(|length| length + 1);
            }
        }
        lengths
    }
}

fn or_infinite(
    totals: Vec<Quantity>,
    roots: &[State],
    is_finite: impl Fn(State) -> bool,
) -> Vec<Quantity> {
    let value =
        |(total, &root)| if is_finite(root) { total } else { Quantity::certain(f64::INFINITY) };
    totals.into_iter().zip(roots).map(value).collect()
}
