//! Optimal values over a given number of steps.

use std::ops::Range;

use statemill_runtime::{Error, Result};

use super::Optimizer;
use crate::number::{Number, row_error};
use crate::quantity::Quantity;
use crate::solver::transient::MAX_EXACT_STEPS;
use crate::solver::{EITHER, MAY_HIT, MAY_MISS, Span, Until, Values, certain};
use crate::space::{MAX_PLAN_ROWS, Row, State};
use crate::tuning::ROWS_PER_SWEEP_BLOCK;

/// [`Span::in_order`], with the stretch of the longest walk that each visit has to go back through.
fn in_stretches<T>(
    spans: &[Span],
    mut visit: impl FnMut(Range<u64>) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut start = spans.iter().copied().map(Span::steps).max().unwrap_or(0);
    Span::in_order(spans, |_, span| {
        let end = start;
        start -= span.steps();
        visit(start..end)
    })
}

impl<N: Number> Optimizer<'_, N> {
    pub(super) fn next(&mut self, goal: &[bool]) -> Result<Vec<Quantity>> {
        let (mut values, mut flags) = Until::eventually(goal.into()).at_end();
        self.step_back(&vec![true; goal.len()], None, 0..1, &mut values, &mut flags)?;
        Ok(values.probabilities(&flags, self.roots))
    }

    pub(super) fn within(&mut self, path: &Until, spans: &[Span]) -> Result<Vec<Quantity>> {
        let (mut values, mut flags) = path.at_end();
        let open = path.undecided();
        in_stretches(spans, |stretch| {
            self.step_back(&open, None, stretch, &mut values, &mut flags)?;
            Ok(values.probabilities(&flags, self.roots))
        })
    }

    /// What is earned during each of `spans`, or if `only_last` the reward at its end.
    pub(super) fn reward_in_spans(
        &mut self,
        gains: &[N],
        spans: &[Span],
        only_last: bool,
    ) -> Result<Vec<Quantity>> {
        let at_end = |state| {
            if only_last { gains[self.graph.rows(state).start].clone() } else { N::of(0.0) }
        };
        let values = Vec::from_iter(self.graph.states().map(at_end));
        let mut flags =
            Vec::from_iter(values.iter().map(|own| if own.is_zero() { MAY_MISS } else { EITHER }));
        let mut values = Values { errors: vec![N::ROUNDING; values.len()], values, slack: 0.0 };
        let all = vec![true; flags.len()];
        in_stretches(spans, |stretch| {
            self.step_back(&all, (!only_last).then_some(gains), stretch, &mut values, &mut flags)?;
            let value = |&root: &State| match flags[root as usize] {
                MAY_MISS => certain::<N>(0.0),
                _ => values.positive(root),
            };
            Ok(self.roots.iter().map(value).collect())
        })
    }

    /// How many first states matter after so many `steps` from the roots. A policy is for all.
    fn states_within(&self, steps: u64) -> usize {
        let Some(&last) = self.roots.iter().max().filter(|_| self.plan.is_none()) else {
            return self.graph.len();
        };
        let ends = self.level_ends.get_or_init(|| self.graph.level_ends(last as usize + 1));
        ends[steps.min(ends.len() as u64 - 1) as usize]
    }

    /// Takes `values` and their `flags` back through a `stretch` of a walk's steps, in which each row of
    /// an `open` state earns its gain. The states where the walk cannot be by then are left out.
    pub(super) fn step_back(
        &mut self,
        open: &[bool],
        gains: Option<&[N]>,
        stretch: Range<u64>,
        values: &mut Values<N>,
        flags: &mut Vec<u8>,
    ) -> Result<()> {
        let steps = stretch.end.saturating_sub(stretch.start);
        let (effort, matrix) = (&self.solver.effort, self.solver.matrix);
        if N::TOLERANCE.is_none() && steps > MAX_EXACT_STEPS {
            return Err(Error::limit(format!("fractions are for at most {MAX_EXACT_STEPS} steps")));
        }
        if self.plan.is_some() && steps.saturating_mul(open.len() as u64) > MAX_PLAN_ROWS {
            return Err(Error::limit(format!(
                "a policy for {} states and {steps} steps has more than {MAX_PLAN_ROWS} rows",
                open.len()
            )));
        }
        let kept = self.graph.states().zip(values.values.iter().zip(&*flags));
        let mut best = Vec::from_iter(kept.map(|(state, (value, &flags))| {
            (value.clone(), flags, self.graph.rows(state).start as Row)
        }));
        for step in 0..steps {
            effort.monitor.check()?;
            if !effort.can_afford(matrix.size()) {
                return Err(
                    effort.out_of_effort(format!("only {step} of {steps} steps were taken"))
                );
            }
            effort.spend(matrix.size());
            let best = &mut best[..self.states_within(stretch.end - 1 - step)];
            effort.for_chunks(best, ROWS_PER_SWEEP_BLOCK, |first, block| {
                for (state, best) in (first..).zip(block).filter(|(state, _)| open[*state]) {
                    *best = self.best_step(state as State, gains, &values.values, flags);
                }
            });
            let mut has_changed = false;
            for ((value, flags), (new, new_flags, _)) in
                values.values.iter_mut().zip(&mut *flags).zip(&*best)
            {
                has_changed |= value != new || flags != new_flags;
                value.clone_from(new);
                *flags = *new_flags;
            }
            match &mut self.plan {
                Some(plan) => plan.push(best.iter().map(|(.., row)| *row).collect()),
                None if !has_changed => break,
                None => {}
            }
        }
        let added = libm::expm1(steps as f64 * row_error::<N>(matrix.widest()));
        let error = values.errors.iter().copied().fold(0.0, f64::max) + added;
        values.errors.fill(error);
        Ok(())
    }

    /// The flags decide first, since a value that is not 0 or 1 may round to it.
    #[inline(always)]
    fn best_step(
        &self,
        state: State,
        gains: Option<&[N]>,
        values: &[N],
        flags: &[u8],
    ) -> (N, u8, Row) {
        let rank = |flags: u8| [0, 2, 0, 1][flags as usize];
        let mut best: Option<(N, u8, Row)> = None;
        for row in self.graph.rows(state) {
            let mut reached =
                self.graph.targets(row).iter().fold(0, |all, &to| all | flags[to as usize]);
            let mut value = match reached {
                MAY_HIT => N::of(1.0),
                _ => self.solver.after_step(row as Row, values),
            };
            if let Some(gain) = gains.map(|gains| &gains[row]).filter(|gain| !gain.is_zero()) {
                (value, reached) = (value.plus(gain), EITHER);
            }
            if best.as_ref().is_none_or(|best| {
                self.optimum.prefers(&(rank(reached), &value), &(rank(best.1), &best.0))
            }) {
                best = Some((value, reached, row as Row));
            }
        }
        best.expect("a state has a row")
    }
}
