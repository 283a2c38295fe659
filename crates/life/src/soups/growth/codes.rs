//! Catagolue's names for what grows, from its population.

use md5::{Digest, Md5};

use crate::soups::separate::Name;

/// The longest period of linear growth that is sought.
const MAX_PERIOD: usize = 4096;
/// Growth is linear if it is so for this many periods.
pub const PERIODS: usize = 4;
/// The classes of what grows faster than a puffer.
pub const SUPERLINEAR: [&str; 2] = ["zz_QUADRATIC", "zz_EXPLOSIVE"];

/// A population that gains the same in each period as it did a period earlier.
#[derive(Clone, Copy)]
pub struct Linear {
    pub period: usize,
    /// The gains from each generation of a period to the same one of the next, added up.
    gains: u64,
}

impl Linear {
    /// How all of `populations` grow, if that is linearly.
    pub fn of(populations: &[u64]) -> Option<Self> {
        let is_steady = |&period: &usize| steady_from(populations, period) == 0;
        let period = (1..=populations.len() / PERIODS).find(is_steady)?;
        let sum = |first: usize| populations[first..][..period].iter().sum::<u64>();
        let gains = sum(period).checked_sub(sum(0)).filter(|&gains| gains > 0)?;
        Some(Self { period, gains })
    }

    /// The same for the longest of some ends of `populations`, which have `fewest` or more.
    pub fn of_end(populations: &[u64], fewest: usize) -> Option<Self> {
        let lengths = std::iter::successors(Some(PERIODS * MAX_PERIOD), |length| Some(length / 2));
        let mut starts = (lengths.take_while(|&length| length >= fewest))
            .filter_map(|length| populations.len().checked_sub(length));
        starts.find_map(|start| Self::of(&populations[start..]))
    }

    /// The cells that it gains in a generation.
    pub fn rate(self) -> f64 {
        self.gains as f64 / (self.period * self.period) as f64
    }

    /// The `yl` code of `populations`, which end in this growth.
    pub fn code(self, populations: &[u64]) -> Name {
        let Self { period, .. } = self;
        let end = &populations[populations.len() - 3 * period..];
        let gain = |at: usize, span: usize| i128::from(end[at + span]) - i128::from(end[at]);
        let repeats =
            |&step: &usize| (0..period).all(|at| gain(at, period) == gain(at + step, period));
        let step = (1..period).find(repeats).unwrap_or(period);
        let [sum, squares, cubes] =
            [1, 2, 3].map(|power| (0..period).map(|at| gain(at, step).pow(power)).sum::<i128>());
        let hash = u128::from_be_bytes(Md5::digest(format!("{squares}#{cubes}")).into());
        format!("yl{period}_{step}_{sum}_{hash:032x}").into()
    }
}

/// The first of `populations` from which each `period` gains what the one before it did.
pub fn steady_from(populations: &[u64], period: usize) -> usize {
    let is_odd = |&at: &usize| {
        populations[at] + populations[at + 2 * period] != 2 * populations[at + period]
    };
    (0..populations.len().saturating_sub(2 * period)).rfind(is_odd).map_or(0, |last| last + 1)
}

/// The `zz` code of a population whose sum over time is `later` at four times the age at which it
/// is `earlier`. There is none if it has hardly grown.
pub fn by_slope(earlier: u128, later: u128) -> Option<Name> {
    // The least slopes of the logarithms are 2.9, 2.1, 1.65 and 1.15. These are 4 to those powers,
    // in hundredths.
    let classes = SUPERLINEAR.into_iter().chain(["zz_LINEAR", "zz_REPLICATOR"]);
    let is_reached = |&(_, least): &(&str, u128)| 100 * later > least * earlier;
    classes.zip([5572, 1838, 985, 492]).find(is_reached).map(|(class, _)| class.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trail_of_oscillators_has_a_second_period() {
        // Each 6 generations add a beacon, which has 6 and 8 cells in turn.
        let populations = Vec::from_iter((0..64).map(|at| (at / 6) * (6 + 2 * (at % 2))));
        let linear = Linear::of(&populations).unwrap();
        assert!(linear.code(&populations).starts_with("yl6_2_14_"));
        assert!(Linear::of(&[5; 64]).is_none());
        assert!(Linear::of(&Vec::from_iter((0..64).map(|at| at * at))).is_none());
    }
}
