//! One strongly connected part of a process, and value iteration on it.

use std::hint::select_unpredictable;

use statemill_runtime::Result;

use super::backward::NOWHERE;
use super::totals::Totals;
use crate::number::{Number, careful_sum, row_error, sum};
use crate::property::Optimum;
use crate::solver::resources::Effort;
use crate::space::{Graph, Row, Rows, State};
use crate::tuning::{SWEEPS_BEFORE_POLICIES, SWEEPS_PER_LOOK};

/// Stands for the row of a policy that stays in an end component.
pub const STAY: Row = Row::MAX;

/// An `amount` as a share of a positive `value`, unless underflow has spoilt that.
#[inline(always)]
pub fn share_of<N: Number>(amount: &N, value: &N) -> f64 {
    if *value > N::of(N::FLOOR * N::FLOOR) { amount.over(value).to_double() } else { f64::INFINITY }
}

/// Its states have numbers of their own. The last stands for all that is outside, and has no row.
pub struct Part<N> {
    pub choices: Vec<Row>,
    /// Each sums to 1.
    pub rows: Rows<N>,
    pub gains: Vec<N>,
    /// A bound on the relative error of what a row is worth.
    pub error: f64,
}

/// A value and a row for each state, and a bound on the relative error of the values.
pub type Solved<N> = (Vec<N>, Vec<Row>, f64);

impl<N: Number> Part<N> {
    /// The equations of `members`, whose `places` it fills in. The members of an end component share
    /// one. With them comes each row's origin, and the state that has that.
    pub fn new(
        totals: &Totals<N>,
        members: &[State],
        values: &[N],
        places: &mut Vec<u32>,
    ) -> (Self, Vec<(Row, State)>) {
        let (matrix, weights) = (totals.solver.matrix, &totals.solver.weights);
        places.resize(values.len(), NOWHERE);
        let head =
            |state| Some(totals.leader(state)).filter(|&own| own != NOWHERE).unwrap_or(state);
        let heads = Vec::from_iter(members.iter().copied().filter(|&state| head(state) == state));
        (0..).zip(&heads).for_each(|(place, &state)| places[state as usize] = place);
        members.iter().for_each(|&state| places[state as usize] = places[head(state) as usize]);
        let mut sorted = members.to_vec();
        sorted.sort_by_key(|&state| places[state as usize]);
        let outside = heads.len() as State;
        // The places of earlier parts are still there.
        let place = |state: State| match heads.get(places[state as usize] as usize) {
            Some(&own) if own == head(state) => places[state as usize],
            _ => outside,
        };

        let mut part = Self {
            choices: vec![0],
            rows: Rows::with_capacity(0, 0),
            gains: Vec::new(),
            error: 0.0,
        };
        let mut origins = Vec::new();
        let mut entries = Vec::new();
        for (own, together) in (0..).zip(sorted.chunk_by(|a, b| head(*a) == head(*b))) {
            if let Some((value, _)) = totals.stay(together[0]) {
                part.add_row(&mut [(outside, N::of(1.0))], value.clone(), 1);
                origins.push((STAY, together[0]));
            }
            for (state, row) in
                together.iter().flat_map(|&state| totals.rows(state).map(move |row| (state, row)))
            {
                let span = matrix.span(row as Row);
                entries.clear();
                entries.extend(
                    span.clone()
                        .map(|entry| (place(matrix.targets[entry]), weights[entry].clone())),
                );
                entries.retain(|&(to, _)| to != own);
                if entries.is_empty() {
                    continue;
                }
                let on_leaving = sum(span.clone(), &|entry| match matrix.targets[entry] {
                    to if place(to) == outside => weights[entry].times(&values[to as usize]),
                    _ => N::of(0.0),
                });
                part.add_row(&mut entries, totals.gain(row).plus(&on_leaving), span.len());
                origins.push((row as Row, state));
            }
            part.choices.push(part.gains.len() as Row);
        }
        part.choices.push(part.gains.len() as Row);
        (part, origins)
    }

    /// Adds a row that has been made of so many `terms`, and scales it.
    pub fn add_row(&mut self, entries: &mut [(State, N)], gain: N, terms: usize) {
        entries.sort_by_key(|&(to, _)| to);
        let total = sum(0..entries.len(), &|place| entries[place].1.clone());
        for same in entries.chunk_by(|a, b| a.0 == b.0) {
            let weight = match same {
                [(_, only)] => only.clone(),
                _ => careful_sum(&Vec::from_iter(same.iter().map(|(_, weight)| weight.clone()))),
            };
            self.rows.push(same[0].0, weight.over(&total));
        }
        self.rows.end_row();
        self.gains.push(gain.over(&total));
        let is_safe = N::of(1.0).over(&total).is_moderate();
        self.error =
            self.error.max(if is_safe { 3.0 * row_error::<N>(terms) } else { f64::INFINITY });
    }

    /// The number of states inside.
    pub fn len(&self) -> usize {
        self.choices.len() - 2
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph {
            choices: Some(&self.choices),
            starts: &self.rows.starts,
            targets: &self.rows.targets,
        }
    }

    /// What `row` is worth, if each state is worth its `value`.
    #[inline(always)]
    pub fn worth<'v>(&self, row: Row, value: impl Fn(usize) -> &'v N) -> N
    where
        N: 'v,
    {
        let Rows { targets, weights, .. } = &self.rows;
        let term = |entry: usize| weights[entry].times(value(targets[entry] as usize));
        self.gains[row as usize].plus(&sum(self.rows.span(row), &term))
    }

    /// The first of the best rows of `state`, and its worth.
    #[inline(always)]
    pub fn best<'v>(
        &self,
        state: usize,
        optimum: Optimum,
        value: impl Fn(usize) -> &'v N + Copy,
    ) -> (Row, N)
    where
        N: 'v,
    {
        let first = self.choices[state];
        let mut best = (first, self.worth(first, value));
        for row in first + 1..self.choices[state + 1] {
            let own = self.worth(row, value);
            best = select_unpredictable(optimum.prefers(&own, &best.1), (row, own), best);
        }
        best
    }

    pub fn solve(&self, effort: &Effort, optimum: Optimum) -> Result<Solved<N>> {
        let mut bounds = vec![[0.0; 2].map(N::of); self.len() + 1];
        let error = if N::COST == 1 { self.enclose(effort, optimum, &mut bounds)? } else { None };
        // A policy that is greedy for the bound on its own side achieves that bound.
        let side = usize::from(optimum == Optimum::Min);
        let greedy = |state| self.best(state, optimum, |to| &bounds[to][side]).0;
        let policy = Vec::from_iter((0..self.len()).map(greedy));
        match error {
            Some(error) => {
                Ok((bounds.iter().map(|own| own[side].clone()).collect(), policy, error))
            }
            None => self.improve(effort, optimum, policy),
        }
    }

    /// Raises two vectors from 0. The first stays below the solution. The second is inflated in each
    /// sweep, so once it rises by far less than that, a true step would lower it. It is then above
    /// the solution. Returns their relative distance, unless they are slow to meet.
    fn enclose(
        &self,
        effort: &Effort,
        optimum: Optimum,
        bounds: &mut [[N; 2]],
    ) -> Result<Option<f64>> {
        let inflation = (effort.tolerance::<N>() / 10.0).max(8.0 * self.error);
        let wanted = 100.0 * inflation;
        let mut is_proven = false;
        let mut earlier = f64::INFINITY;
        for sweeps in (1..=SWEEPS_BEFORE_POLICIES).take_while(|_| inflation < 1e-3) {
            effort.monitor.check()?;
            effort.spend(self.rows.size());
            let factors = [-self.error, if is_proven { self.error } else { inflation }];
            let [rise, gap] = self.sweep(optimum, factors.map(|share| N::of(1.0 + share)), bounds);
            is_proven |= rise <= inflation / 2.0;
            if is_proven && gap <= wanted {
                return Ok(Some(gap + 2.0 * N::ROUNDING));
            }
            if sweeps % (4 * SWEEPS_PER_LOOK) == 0 {
                let [now, goal] =
                    if is_proven { [gap, wanted] } else { [rise, inflation] }.map(libm::log);
                let looks = (now - goal) / (std::mem::replace(&mut earlier, now) - now).abs();
                if looks * 4.0 * SWEEPS_PER_LOOK as f64 > (SWEEPS_BEFORE_POLICIES - sweeps) as f64 {
                    break;
                }
            }
        }
        Ok(None)
    }

    /// Returns the greatest relative rise of an upper bound, and the widest relative gap.
    fn sweep(&self, optimum: Optimum, factors: [N; 2], bounds: &mut [[N; 2]]) -> [f64; 2] {
        let [mut rise, mut gap] = [0f64; 2];
        for state in 0..self.len() {
            let low = self.best(state, optimum, |to| &bounds[to][0]).1.times(&factors[0]);
            let high = self.best(state, optimum, |to| &bounds[to][1]).1.times(&factors[1]);
            let share = |of: &N| share_of(&high.minus(of), of);
            rise = rise.max(share(&bounds[state][1]));
            gap = gap.max(share(&low));
            bounds[state] = [low, high];
        }
        [rise, gap]
    }
}
