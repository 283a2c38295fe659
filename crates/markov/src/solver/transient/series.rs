//! A weighted sum of a vector's products with the powers of a matrix, cut short where that is safe.
//!
//! If one product multiplies every entry by a factor within some range, so does every later one.
//! The range closes as the walk forgets its start, and the rest of the sum then has a closed form.
//! So the work grows with the time to mix, and not with the span.

use statemill_runtime::Result;

use super::products::Products;
use super::ticks::{Gathering, LEFT_OUT, Ticks};
use super::{Step, Sums};
use crate::number::Number;
use crate::solver::Solver;
use crate::tuning::PRODUCTS_PER_LOOK;

/// The share of a value that the bounds on the rest of its sum may differ by.
const TOLERANCE: f64 = 1e-13;
/// Entries below this are taken to be lost, which the sums' slack allows for.
const NEGLIGIBLE: f64 = 1e-250;

struct Series<'a, N> {
    step: &'a Step<N>,
    gathering: Gathering,
    ticks: &'a [Ticks],
    probes: &'a [u32],
    /// The number of products so far, and the last of them.
    done: u64,
    vector: Vec<N>,
    /// For each span and each probe, the weighted sum of the earlier ones.
    totals: Vec<N>,
}

impl<N: Number> Solver<'_, N> {
    pub(super) fn series(
        &self,
        step: &Step<N>,
        start: Vec<N>,
        gathering: Gathering,
        ticks: &[Ticks],
        probes: &[u32],
    ) -> Result<Sums<N>> {
        let totals = vec![N::of(0.0); ticks.len() * probes.len()];
        if start.iter().all(N::is_zero) || totals.is_empty() {
            return Ok(Sums { values: totals, error: 0.0, slack: 0.0 });
        }
        let longest = ticks.iter().map(|ticks| ticks.mean).fold(0.0, f64::max);
        let largest = start.iter().map(N::to_double).fold(0.0, f64::max);
        let is_poisson = ticks.iter().any(|ticks| ticks.is_poisson);
        let lost = if is_poisson { 2.0 * LEFT_OUT * largest } else { 0.0 };
        let underflow = if N::FLOOR > 0.0 { NEGLIGIBLE * (longest + 1.0) } else { 0.0 };
        let slack = N::FLOOR + (lost + underflow) * (longest + 1.0);
        let squaring = super::squaring::cost(self, step, ticks);
        let mut products = Products::new(&self.effort, &step.rows, probes, ticks.len());
        let mut series =
            Series { step, gathering, ticks, probes, done: 0, vector: start.clone(), totals };
        loop {
            let count = series.next_count();
            let per_product = step.rows.size() + series.totals.len() as u64;
            let spent = series.done.saturating_mul(per_product);
            let left = (longest - series.done as f64) * per_product as f64;
            // Squaring takes over once the products have cost as much, and would cost as much again.
            if squaring.is_some_and(|cost| spent >= cost && left > cost as f64) {
                log::info!(
                    "squaring the matrix, since {} products have not let the walk mix",
                    series.done
                );
                return Ok(Sums {
                    slack,
                    ..self.by_squaring(step, &start, gathering, ticks, probes)?
                });
            }
            if !self.effort.can_afford(count.saturating_mul(per_product)) {
                let standing =
                    format!("only {} of about {longest:.0} steps were taken", series.done);
                return Err(self.effort.out_of_effort(standing));
            }
            series.advance(&mut products, count - 1, longest)?;
            let earlier = series.vector.clone();
            series.advance(&mut products, 1, longest)?;
            if let Some((values, error)) = series.conclude(&earlier) {
                log::info!(
                    "{} products with the matrix, since they bound the rest of the sum",
                    series.done
                );
                return Ok(Sums { values, error, slack });
            }
        }
    }
}

impl<N: Number> Series<'_, N> {
    /// The number of products until the next look.
    fn next_count(&self) -> u64 {
        let stop = self.done + PRODUCTS_PER_LOOK.max(self.done / 8);
        let ends: Option<Vec<u64>> = self.ticks.iter().map(|ticks| ticks.end_near(stop)).collect();
        ends.and_then(|ends| ends.into_iter().max())
            .map_or(stop, |end| end.min(stop))
            .saturating_sub(self.done)
            .max(1)
    }

    fn advance(&mut self, products: &mut Products<N>, count: u64, longest: f64) -> Result<()> {
        let end = self.done + count;
        while self.done < end {
            let batch = self.done..end.min(self.done + products.batch());
            let weights =
                batch.clone().flat_map(|tick| self.ticks.iter().map(move |ticks| (ticks, tick)));
            let weights =
                Vec::from_iter(weights.map(|(ticks, tick)| ticks.weight(self.gathering, tick)));
            products.take(
                &weights,
                &mut self.vector,
                &mut self.totals,
                longest - self.done as f64,
            )?;
            self.done = batch.end;
        }
        Ok(())
    }

    /// The least and the greatest share of an entry that the latest product took off.
    fn losses(&self, earlier: &[N]) -> [f64; 2] {
        let negligible = N::of(if N::FLOOR > 0.0 { NEGLIGIBLE } else { 0.0 });
        let mut losses = [1.0, f64::NEG_INFINITY];
        for (before, after) in earlier.iter().zip(&self.vector) {
            let loss = match [before, after].map(|entry| *entry > negligible) {
                [false, false] => continue,
                [false, true] => f64::NEG_INFINITY,
                [true, _] => before.minus(after).over(before).to_double(),
            };
            losses = [losses[0].min(loss), losses[1].max(loss)];
        }
        [losses[0], losses[1].max(losses[0])]
    }

    /// The sums and their relative error, if more products would not improve them.
    fn conclude(&self, earlier: &[N]) -> Option<(Vec<N>, f64)> {
        let weight_error = self.ticks.iter().map(Ticks::weight_error).fold(0.0, f64::max);
        let rounding = self.done as f64 * self.step.error + weight_error;
        let has_ended =
            |ticks: &Ticks| ticks.end_near(self.done).is_some_and(|end| end <= self.done);
        if self.ticks.iter().all(has_ended) || self.vector.iter().all(N::is_zero) {
            return Some((self.totals.clone(), rounding));
        }
        let [least_loss, most_loss] = self.losses(earlier);
        let unsure = |loss: f64| self.step.error + loss.abs() * f64::EPSILON;
        let is_sharp = most_loss - least_loss <= 2.0 * unsure(most_loss);
        // No entry ever passes the greatest, nor in a closed set of states falls below the least.
        let greatest = self.vector.iter().cloned().reduce(N::greatest)?;
        let least = self.vector.iter().cloned().reduce(N::least).filter(|_| self.step.is_closed);
        let least = least.unwrap_or(N::of(0.0));
        let floor = N::of(N::FLOOR);
        let mut error = 0f64;
        let mut values = Vec::with_capacity(self.totals.len());
        for (ticks, totals) in self.ticks.iter().zip(self.totals.chunks(self.probes.len())) {
            let remainder = |loss: f64| ticks.remainder(self.gathering, self.done, loss);
            let [least_weight, most_weight] = remainder(0.0).map(N::of);
            let low_factor =
                if most_loss > -1.0 { remainder(most_loss + unsure(most_loss))[0] } else { 0.0 };
            let low_factor = N::of(if low_factor.is_finite() { low_factor } else { 0.0 });
            let high_factor =
                (least_loss > -1.0).then(|| remainder(least_loss - unsure(least_loss))[1]);
            let high_factor = high_factor.filter(|factor| factor.is_finite()).map(N::of);
            for (total, &probe) in totals.iter().zip(self.probes) {
                let own = &self.vector[probe as usize];
                let low = total.plus(&own.times(&low_factor).greatest(least.times(&least_weight)));
                let rests = high_factor.iter().map(|factor| own.times(factor));
                let high = total.plus(&rests.fold(greatest.times(&most_weight), N::least));
                let margin = high.distance(&low).over(&N::of(2.0));
                if margin > floor {
                    let share =
                        if low.is_zero() { f64::INFINITY } else { margin.over(&low).to_double() };
                    // Going on to the end would gather as much error as a sharp range leaves.
                    let enough = if is_sharp { 4.0 * ticks.mean * self.step.error } else { 0.0 };
                    if share > TOLERANCE.max(rounding) + enough || share.is_nan() {
                        return None;
                    }
                    error = error.max(share);
                }
                values.push(low.plus(&margin));
            }
        }
        Some((values, error + rounding))
    }
}
