//! Gauss-Seidel sweeps with a bound that closes as fast as the walk mixes.
//!
//! In each sweep a walk earns something and leaves with some probability, and it is still inside
//! with another. Every later sweep averages the first two alike. So what the walk has yet to earn
//! is its probability of being inside, times a ratio between the least and the greatest that any
//! member has earned for its leaving in this sweep. Those ratios meet once the walk has forgotten
//! its start, however seldom it leaves, and nothing is subtracted on the way.
//!
//! The same ratios over all sweeps so far are those of sound value iteration (Quatmann and
//! Katoen, 2018). They help while some member's latest leaving is too small to divide by.

use std::array::from_fn;

use statemill_runtime::memory::pages::read_ahead;

use super::Iteration;
use crate::number::Number;
use crate::solver::resources::Effort;
use crate::solver::system::{Bounded, System};
use crate::space::State;
use crate::tuning::{LAZINESS, ROUNDINGS_PER_SWEEP, ROWS_PER_SWEEP_BLOCK};

/// Marks an entry that reads its target's value of this sweep. The rest is its place in the block.
const FRESH: u32 = 1 << 31;
/// A row is added up in runs this long, so that few roundings touch any term.
const RUN: usize = 32;

const LEAVES: usize = 0;
const STAYS: usize = 1;
/// The parts from here on are what is earned of each set of gains.
const EARNS: usize = 2;

pub struct Sweeps<'a, N, const PARTS: usize> {
    system: &'a System<N>,
    /// One set after another.
    gains: &'a [N],
    /// The rows' targets, some of them [`FRESH`].
    sources: Vec<u32>,
    /// What happens to a walk from each member in the latest sweep, and in the one before.
    latest: Vec<[N; PARTS]>,
    earlier: Vec<[N; PARTS]>,
    /// The sums over all sweeps.
    totals: Vec<[N; PARTS]>,
    /// For each set of gains, the narrowest range of its ratio so far.
    ratios: [Option<[N; 2]>; PARTS],
    sweeps: u64,
    error_per_sweep: f64,
}

impl<'a, N: Number, const PARTS: usize> Sweeps<'a, N, PARTS> {
    pub fn new(system: &'a System<N>, gains: &'a [N]) -> Self {
        let rows = &system.rows;
        let widest = rows.widest();
        let row_error =
            system.input_error + (widest.min(RUN) + widest / RUN + 4) as f64 * N::ROUNDING;
        let most_depth = (ROUNDINGS_PER_SWEEP as f64 * N::ROUNDING / row_error) as u32;
        let mut sources = rows.targets.clone();
        let mut depths = vec![0; rows.len()];
        for row in 0..rows.len() {
            let block = (row - row % ROWS_PER_SWEEP_BLOCK) as u32..row as u32;
            for source in &mut sources[rows.span(row as State)] {
                if block.contains(source) && depths[*source as usize] < most_depth {
                    depths[row] = depths[row].max(depths[*source as usize] + 1);
                    *source = FRESH | (*source - block.start);
                }
            }
        }
        let start = vec![from_fn(|part| N::of((part == STAYS).into())); rows.len()];
        Self {
            system,
            gains,
            sources,
            earlier: start.clone(),
            latest: start,
            totals: vec![[0.0; PARTS].map(N::of); rows.len()],
            ratios: [const { None }; PARTS],
            sweeps: 0,
            error_per_sweep: row_error * f64::from(depths.into_iter().max().unwrap_or(0) + 1),
        }
    }

    fn sweep_block(&self, first: usize, block: &mut [[N; PARTS]]) {
        let rows = &self.system.rows;
        let [lazy, eager] = [LAZINESS, 1.0 - LAZINESS].map(N::of);
        for offset in 0..block.len() {
            let row = first + offset;
            let run_sum = |sources: &[u32], shares: &[N]| {
                let mut sums = [0.0; PARTS].map(N::of);
                for (&source, share) in sources.iter().zip(shares) {
                    let values = std::hint::select_unpredictable(
                        source & FRESH != 0,
                        &*block,
                        &self.earlier[..],
                    );
                    let theirs = &values[(source & !FRESH) as usize];
                    (0..PARTS).for_each(|part| sums[part].add_product(share, &theirs[part]));
                }
                sums
            };
            let sources = &self.sources[rows.span(row as State)];
            let shares = &rows.weights[rows.span(row as State)];
            read_ahead(sources.as_ptr());
            read_ahead(shares.as_ptr());
            let mut sums = if sources.len() <= RUN {
                run_sum(sources, shares)
            } else {
                let runs = sources.chunks(RUN).zip(shares.chunks(RUN)).map(|(a, b)| run_sum(a, b));
                runs.fold([0.0; PARTS].map(N::of), |a, b| from_fn(|part| a[part].plus(&b[part])))
            };
            if self.sweeps == 0 {
                for (sum, gains) in sums[EARNS..].iter_mut().zip(self.gains.chunks(rows.len())) {
                    *sum = sum.plus(&gains[row]);
                }
                sums[LEAVES] = sums[LEAVES].plus(&self.system.exits[row]);
            }
            let own = &self.earlier[row];
            block[offset] = from_fn(|part| sums[part].times(&eager).plus(&own[part].times(&lazy)));
        }
    }

    /// Adds the middle of each member's bounds on one `part` to `values`, and returns their relative error.
    fn bound(&mut self, part: usize, values: &mut Vec<N>) -> Option<f64> {
        let latest =
            extreme_ratios(&self.latest, part).or_else(|| extreme_ratios(&self.totals, part));
        self.ratios[part] = match (self.ratios[part].take(), latest) {
            (Some([low, high]), Some([least, greatest])) => {
                Some([low.greatest(least), high.least(greatest)])
            }
            (old, new) => old.or(new),
        };
        let [least, greatest] = self.ratios[part].as_ref()?;
        let middle = greatest.plus(least).over(&N::of(2.0));
        let margin = greatest.distance(least).over(&N::of(2.0));
        let floor = N::of(N::FLOOR);
        let mut error = 0f64;
        for (totals, latest) in self.totals.iter().zip(&self.latest) {
            let lowest = totals[part].plus(&latest[STAYS].times(least)).plus(&floor);
            if lowest.is_zero() {
                return None;
            }
            error = error.max(latest[STAYS].times(&margin).over(&lowest).to_double());
            values.push(totals[part].plus(&latest[STAYS].times(&middle)));
        }
        (N::FLOOR == 0.0 || greatest.to_double().is_finite()).then_some(error)
    }
}

/// The least and the greatest of what is earned over what leaves, unless underflow could distort one.
fn extreme_ratios<N: Number, const PARTS: usize>(
    members: &[[N; PARTS]],
    part: usize,
) -> Option<[N; 2]> {
    let floor = N::of(N::FLOOR);
    if !members.iter().all(|parts| parts[LEAVES] > floor) {
        return None;
    }
    let ratios = members.iter().map(|parts| parts[part].over(&parts[LEAVES]));
    let ranges = ratios.map(|ratio| [ratio.clone(), ratio]);
    ranges.reduce(|[low, high], [least, greatest]| [low.least(least), high.greatest(greatest)])
}

impl<N: Number, const PARTS: usize> Iteration<N> for Sweeps<'_, N, PARTS> {
    fn sweep(&mut self, effort: &Effort) {
        let mut next = std::mem::replace(&mut self.earlier, std::mem::take(&mut self.latest));
        effort.for_chunks(&mut next, ROWS_PER_SWEEP_BLOCK, |first, block| {
            self.sweep_block(first, block)
        });
        for (totals, parts) in self.totals.iter_mut().zip(&next) {
            *totals = from_fn(|part| totals[part].plus(&parts[part]));
        }
        self.latest = next;
        self.sweeps += 1;
    }

    fn rounding_error(&self) -> f64 {
        3.0 * self.sweeps as f64 * self.error_per_sweep
    }

    fn bounds(&mut self) -> Option<Bounded<N>> {
        let mut values = Vec::with_capacity(self.gains.len());
        let error = (EARNS..PARTS)
            .try_fold(0f64, |error, part| Some(error.max(self.bound(part, &mut values)?)))?;
        Some((values, error + self.rounding_error()))
    }
}
