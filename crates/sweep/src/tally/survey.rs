//! The sum and the range of the finite values.

use statemill_runtime::counting::Tally;
use statemill_runtime::exact_sum::ExactSum;

#[derive(Default)]
pub struct Survey {
    pub sum: ExactSum,
    /// The least and the greatest.
    pub ends: Option<[f64; 2]>,
}

impl Survey {
    /// Takes in some values from `least` to `greatest`, unless there are none between those.
    pub fn widen(&mut self, [least, greatest]: [f64; 2]) {
        if least <= greatest {
            let [low, high] = self.ends.unwrap_or([least, greatest]);
            // Adding 0 leaves one zero, whichever came first.
            self.ends = Some([low.min(least) + 0.0, high.max(greatest) + 0.0]);
        }
    }
}

impl super::Located for Survey {}

impl Tally for Survey {
    fn merge(&mut self, later: Self) {
        self.sum.merge(later.sum);
        later.ends.into_iter().for_each(|ends| self.widen(ends));
    }
}
