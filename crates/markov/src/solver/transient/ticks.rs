//! How many ticks a span has, and so what each power of the matrix weighs.

use std::sync::OnceLock;

/// The Poisson terms that are left out have less than this probability together.
pub const LEFT_OUT: f64 = 1e-150;
/// Below the mean, they start after this many standard deviations.
const DEVIATIONS: f64 = 27.0;

/// When a vector counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Gathering {
    /// After the last tick.
    AtEnd,
    /// Before each tick.
    OnTheWay,
}

pub struct Ticks {
    pub mean: f64,
    pub is_poisson: bool,
    /// There are never fewer.
    pub fewest: u64,
    /// From there on, the probability of just so many, and of more.
    window: OnceLock<Vec<[f64; 2]>>,
}

fn left_edge(mean: f64) -> f64 {
    (mean - DEVIATIONS * mean.sqrt()).max(0.0)
}

impl Ticks {
    pub fn exactly(count: u64) -> Self {
        Self {
            mean: count as f64,
            is_poisson: false,
            fewest: count,
            window: vec![[1.0, 0.0]].into(),
        }
    }

    pub fn poisson(mean: f64) -> Self {
        Self { mean, is_poisson: true, fewest: left_edge(mean) as u64, window: OnceLock::new() }
    }

    /// Outwards from the mode, as Fox and Glynn (1988) do.
    fn window(&self) -> &[[f64; 2]] {
        self.window.get_or_init(|| {
            let mode = self.mean as u64;
            let mut terms = vec![1.0];
            for count in (self.fewest + 1..=mode).rev() {
                terms.push(terms[terms.len() - 1] * count as f64 / self.mean);
            }
            terms.reverse();
            for count in mode + 1.. {
                let term = terms[terms.len() - 1] * self.mean / count as f64;
                if term < LEFT_OUT / 10.0 {
                    break;
                }
                terms.push(term);
            }
            let total: f64 = terms.iter().sum();
            let mut more = 0.0;
            let mut window = vec![[0.0; 2]; terms.len()];
            for (entry, term) in window.iter_mut().zip(terms).rev() {
                *entry = [term / total, more];
                more += term / total;
            }
            window
        })
    }

    /// A bound on the relative error of the weights so far.
    pub fn weight_error(&self) -> f64 {
        self.window
            .get()
            .filter(|_| self.is_poisson)
            .map_or(0.0, |window| 3.0 * window.len() as f64 * f64::EPSILON)
    }

    /// The weight of the vector after `tick` ticks.
    pub fn weight(&self, gathering: Gathering, tick: u64) -> f64 {
        match tick.checked_sub(self.fewest) {
            None => (gathering == Gathering::OnTheWay).into(),
            Some(place) => {
                self.window().get(place as usize).map_or(0.0, |entry| entry[gathering as usize])
            }
        }
    }

    /// The first tick that weighs nothing, if `tick` has come near it.
    pub fn end_near(&self, tick: u64) -> Option<u64> {
        (tick >= self.fewest).then(|| self.fewest.saturating_add(self.window().len() as u64))
    }

    /// Bounds on the sum of the weights from `tick` on, if each tick takes the share `loss` off them.
    pub fn remainder(&self, gathering: Gathering, tick: u64, loss: f64) -> [f64; 2] {
        if let Some(place) = tick.checked_sub(self.fewest) {
            let rest = self.window().get(place as usize..).unwrap_or_default();
            let total = rest.iter().map(|entry| entry[gathering as usize]).sum();
            return [
                if loss <= 0.0 { total } else { 0.0 },
                if loss >= 0.0 { total } else { f64::INFINITY },
            ];
        }
        let per_tick = libm::log1p(-loss.min(1.0));
        // The logarithms of the least and the most that is left at the end.
        let exponents = if !self.is_poisson {
            [per_tick * (self.fewest - tick) as f64; 2]
        } else if tick as f64 <= left_edge(self.mean * (1.0 - loss).max(0.0)) {
            [-self.mean * loss - tick as f64 * per_tick; 2]
        } else {
            [f64::NEG_INFINITY, per_tick * (self.fewest - tick) as f64]
        };
        let [low, high] = match gathering {
            Gathering::AtEnd => exponents.map(libm::exp),
            Gathering::OnTheWay if loss == 0.0 => [self.mean - tick as f64; 2],
            Gathering::OnTheWay => {
                [exponents[1], exponents[0]].map(|exponent| -libm::expm1(exponent) / loss)
            }
        };
        // The exponent's two terms each round, and an exponential may underflow.
        let size = (self.mean * loss).abs().min(2000.0);
        let cancellation = self.mean / (self.mean - tick as f64).max(1.0);
        let unsure = 8.0 * f64::EPSILON * (size + cancellation);
        [if low < 1e-290 { 0.0 } else { low * (1.0 - unsure) }, high.max(1e-290) * (1.0 + unsure)]
    }
}
