//! Optimal means over the long run.
//!
//! Every policy ends in an end component, where all states have the same optimal mean. For any
//! vector h, that lies between the least and the greatest entry of the best r + Ph - h.

use std::collections::HashSet;

use statemill_runtime::Result;

use super::Optimizer;
use super::backward::{Backward, EndComponents, Restricted};
use super::improvement::{Followed, earned, fingerprint};
use super::part::Part;
use super::totals::Totals;
use crate::number::{Number, sum};
use crate::property::Optimum;
use crate::quantity::Quantity;
use crate::solver::qualitative::{Attracting, Joins, both, not};
use crate::solver::resources::Effort;
use crate::solver::system::common_state;
use crate::solver::{Components, EITHER, MAY_HIT, MAY_MISS, Values, certain};
use crate::space::{Row, Rows, State};
use crate::tuning::{LAZINESS, SWEEPS_BEFORE_POLICIES};

/// A mean, a row for each state, and a bound on the relative error of the mean.
type Mean<N> = (N, Vec<Row>, f64);

impl<N: Number> Optimizer<'_, N> {
    /// `is_share` says that each of the `gains` is 0 or 1.
    pub(super) fn long_run(&mut self, gains: &[N], is_share: bool) -> Result<Vec<Quantity>> {
        let backward = self.backward();
        let all = vec![true; self.graph.len()];
        let ends = backward.end_components(&all, &|_| true)?;
        // The states whose optimal mean is just 0 or 1, since a policy can or must keep to that.
        let is_just = |mean: f64, is_best: bool| {
            let is_own = |row: usize| gains[row] == N::of(mean);
            if !is_best {
                let others = self.having(|row| ends.is_inner[row] && !is_own(row));
                return backward.attractor(&all, &others, Joins::BySome).map(|marks| not(&marks));
            }
            let own = backward.end_components(&all, &is_own)?;
            let (goal, open) = (own.marks(), not(&own.marks()));
            self.stay(&backward, &goal, &|row| own.is_inner[row]);
            backward.surely(&open, &goal, backward.attractor(&open, &goal, Joins::BySome)?)
        };
        let is_max = self.optimum == Optimum::Max;
        let is_one = |is_best| if is_share { is_just(1.0, is_best) } else { Ok(not(&all)) };
        // The search for the best comes last, so that its policy stands.
        let [is_zero, is_one] = match is_max {
            true => [is_just(0.0, false)?, is_one(true)?],
            false => is_one(false).and_then(|is_one| Ok([is_just(0.0, true)?, is_one]))?,
        };
        let flag = |(&zero, &one)| {
            if zero {
                MAY_MISS
            } else if one {
                MAY_HIT
            } else {
                EITHER
            }
        };
        let flags = Vec::from_iter(is_zero.iter().zip(&is_one).map(flag));
        let open = both(&not(&is_zero), &not(&is_one));

        let mut values = Values::of_flags(&flags);
        let mut stays = values.clone();
        for members in ends.members().iter().filter(|members| open[members[0] as usize]) {
            let (mean, error) = self.optimal_mean(&backward, &ends, members, gains)?;
            for &member in members {
                stays.values[member as usize] = mean.clone();
                stays.errors[member as usize] = error;
            }
        }
        Totals { ends: Some(&ends), stays: Some(&stays), ..self.totals(&backward, &open, false) }
            .solve(&mut values)?;
        self.keep(backward);
        let mean = |&root: &State| match flags[root as usize] {
            flags if is_share => values.probability(root, flags),
            MAY_MISS => certain::<N>(0.0),
            _ => values.positive(root),
        };
        Ok(self.roots.iter().map(mean).collect())
    }

    /// That of the end component with these `members`, and its relative error. They get its policy.
    fn optimal_mean(
        &self,
        backward: &Backward,
        ends: &EndComponents,
        members: &[State],
        gains: &[N],
    ) -> Result<(N, f64)> {
        let place =
            |state: usize| members.partition_point(|&member| (member as usize) < state) as State;
        let mut part = Part {
            choices: vec![0],
            rows: Rows::with_capacity(0, 0),
            gains: Vec::new(),
            error: 0.0,
        };
        let mut origins = Vec::new();
        for &member in members {
            for row in self.graph.rows(member).filter(|&row| ends.is_inner[row]) {
                let weights = &self.solver.weights[self.solver.matrix.span(row as Row)];
                let targets = self.graph.targets(row).iter().map(|&to| place(to as usize));
                part.add_row(
                    &mut Vec::from_iter(targets.zip(weights.iter().cloned())),
                    N::of(0.0),
                    weights.len(),
                );
                origins.push(row);
            }
            part.choices.push(origins.len() as Row);
        }
        part.choices.push(origins.len() as Row);
        part.gains = origins.iter().map(|&row| gains[row].clone()).collect();
        let (mean, rows, error) = part.optimal_mean(&self.solver.effort, self.optimum)?;
        for (&member, row) in members.iter().zip(rows) {
            backward.policy.borrow_mut()[member as usize] = origins[row as usize] as Row;
        }
        Ok((mean, error))
    }
}

impl<N: Number> Part<N> {
    /// No row leaves the part.
    fn optimal_mean(&self, effort: &Effort, optimum: Optimum) -> Result<Mean<N>> {
        if let Some(mean) = self.keep_to_best(effort, optimum)? {
            return Ok(mean);
        }
        let wanted = 10.0 * effort.tolerance::<N>();
        let mut biases = vec![N::of(0.0); self.len() + 1];
        let mut steps = self.judge(optimum, &biases);
        for _ in 0..if N::COST == 1 { SWEEPS_BEFORE_POLICIES } else { 0 } {
            effort.monitor.check()?;
            effort.spend(self.rows.size());
            let first = steps.changes[0].clone();
            for (bias, change) in biases.iter_mut().zip(&steps.changes) {
                bias.add_product(&change.minus(&first), &N::of(1.0 - LAZINESS));
            }
            steps = self.judge(optimum, &biases);
            if steps.error <= wanted {
                return Ok((steps.mean, steps.rows, steps.error));
            }
        }
        let mut policy = steps.rows;
        let mut seen = HashSet::new();
        loop {
            self.begin_round(effort)?;
            let (biases, error) = self.biases(effort, optimum, &mut policy)?;
            if !(..1.0).contains(&error) {
                return Ok((N::of(1.0), policy, f64::INFINITY));
            }
            let steps = self.judge(optimum, &biases);
            let is_new = seen.insert(fingerprint(&policy));
            if steps.error <= wanted || !is_new {
                return Ok((steps.mean, steps.rows, steps.error));
            }
            for (state, row) in policy[..self.len()].iter_mut().enumerate() {
                let (own, rounding) = self.change(state, *row as usize, &biases);
                let is_better = steps.changes[state].distance(&own) > rounding.times(&N::of(4.0));
                *row = if is_better { steps.rows[state] } else { *row };
            }
        }
    }

    /// The best gain and a policy for it, if some policy ends up earning it in every step.
    fn keep_to_best(&self, effort: &Effort, optimum: Optimum) -> Result<Option<Mean<N>>> {
        let best = self.gains.iter().reduce(|a, b| if optimum.prefers(b, a) { b } else { a });
        let best = best.expect("an end component has a row");
        let backward = Backward::new(self.graph(), effort.monitor);
        let inside = Vec::from_iter((0..=self.len()).map(|state| state < self.len()));
        let is_best = |row: usize| self.gains[row] == *best;
        let lacking = (0..=self.len()).map(|state| !self.graph().rows(state as State).any(is_best));
        let failing = Restricted(&backward, &is_best).attractor(
            &inside,
            &Vec::from_iter(lacking),
            Joins::ByEvery,
        )?;
        if !failing.contains(&false) {
            return Ok(None);
        }
        backward.attractor(&inside, &not(&failing), Joins::BySome)?;
        Ok(Some((best.clone(), backward.policy.into_inner(), N::ROUNDING)))
    }

    /// r + Ph - h for one `row` of `state`, and a bound on its rounding.
    #[inline]
    fn change(&self, state: usize, row: usize, biases: &[N]) -> (N, N) {
        let Rows { targets, weights, .. } = &self.rows;
        let term = |entry: usize| {
            weights[entry].times(&biases[targets[entry] as usize].minus(&biases[state]))
        };
        let span = self.rows.span(row as Row);
        let size =
            sum(span.clone(), &|entry| term(entry).distance(&N::of(0.0))).plus(&self.gains[row]);
        (self.gains[row].plus(&sum(span, &term)), size.times(&N::of(self.error)))
    }

    fn judge(&self, optimum: Optimum, biases: &[N]) -> Judgement<N> {
        let mut rounding = N::of(0.0);
        let (mut rows, mut changes) = (Vec::new(), Vec::new());
        for state in 0..self.len() {
            let of_rows =
                self.graph().rows(state as State).map(|row| (row, self.change(state, row, biases)));
            let mut best: Option<(usize, N)> = None;
            for (row, (change, own)) in of_rows {
                rounding = rounding.greatest(own);
                if best.as_ref().is_none_or(|(_, best)| optimum.prefers(&change, best)) {
                    best = Some((row, change));
                }
            }
            let (row, change) = best.expect("a state has a row");
            rows.push(row as Row);
            changes.push(change);
        }
        let [low, high] = [N::least, N::greatest]
            .map(|end| changes.iter().cloned().reduce(end).expect("it has states"));
        let (low, high) = (low.minus(&rounding), high.plus(&rounding));
        let error =
            if low > N::of(0.0) { high.minus(&low).over(&low).to_double() } else { f64::INFINITY };
        Judgement {
            mean: low.plus(&high).over(&N::of(2.0)).greatest(N::of(0.0)),
            rows,
            changes,
            error,
        }
    }

    /// Leads all walks into the best class of the `policy`. Returns what a walk from each state earns
    /// above the mean until it is in a common state, and a bound on the relative error of the parts of that.
    fn biases(
        &self,
        effort: &Effort,
        optimum: Optimum,
        policy: &mut Vec<Row>,
    ) -> Result<(Vec<N>, f64)> {
        let states = Vec::from_iter(0..self.len() as State);
        let followed = Followed::new(self, policy);
        let components = Components::find(&followed.matrix, |_| true, &states);
        let classes = Vec::from_iter(components.closed(&followed.matrix));
        let mut best = (classes[0], None);
        let gain = |state: State| self.gains[policy[state as usize] as usize].clone();
        for &class in classes.iter().filter(|_| classes.len() > 1) {
            let (mean, _) = followed.solver(effort).class_mean(class, &gain, &mut Vec::new())?;
            if best.1.as_ref().is_none_or(|best| optimum.prefers(&mean, best)) {
                best = (class, Some(mean));
            }
        }
        let anchor = common_state(&followed.matrix, best.0);
        *policy = self.leading_to(effort, std::mem::take(policy), best.0)?;

        let followed = Followed::new(self, policy);
        let solver = followed.solver(effort);
        let components = Components::find(&followed.matrix, |state| state != anchor, &states);
        let gain = |state: State| self.gains[policy[state as usize] as usize].clone();
        let until_anchor = |gain: &dyn Fn(State) -> N| {
            let gains =
                states.iter().map(|&state| if state == anchor { N::of(0.0) } else { gain(state) });
            let (values, error) = earned(&solver, &components, gains)?;
            Result::<_>::Ok((gain(anchor).plus(&solver.after_step(anchor, &values)), values, error))
        };
        let (per_round, earnings, error) = until_anchor(&gain)?;
        let (round, times, more) = until_anchor(&|_| N::of(1.0))?;
        let mean = per_round.over(&round);
        let biases = earnings.iter().zip(&times).map(|(own, time)| own.minus(&mean.times(time)));
        Ok((biases.collect(), error + more))
    }
}

/// What some biases say.
struct Judgement<N> {
    mean: N,
    /// A bound on its relative error, which also holds for the mean of these rows.
    error: f64,
    rows: Vec<Row>,
    changes: Vec<N>,
}
