//! Intervals of fractions. Equal ends are an exact value, and unequal ones are both left out.

use dashu_base::{Abs, BitTest};
use dashu_float::FBig;
use dashu_float::round::mode::{Down, HalfEven, Up};
use dashu_ratio::RBig;

use super::Settled;
use super::twofold::MOST_SLACK;
use crate::format::{Grid, Rounding};
use crate::value::Type;

/// Numbers with exponents past this are not computed: no format comes near them.
pub const MAX_EXPONENT: usize = 20_000;

pub type Float = FBig<HalfEven>;

#[derive(Clone, Debug)]
pub struct Interval {
    pub low: RBig,
    pub high: RBig,
}

/// The fraction that a finite double is.
pub fn fraction(number: f64) -> RBig {
    RBig::try_from(number).expect("the number is finite")
}

/// Two to the power of minus `bits`.
fn tiny(bits: usize) -> RBig {
    RBig::from_parts(1.into(), dashu_int::UBig::ONE << bits)
}

impl Interval {
    pub fn point(number: RBig) -> Self {
        Self { low: number.clone(), high: number }
    }

    /// The least interval with all of `ends` in it or at its ends. There must be some.
    pub fn hull(ends: &[RBig]) -> Self {
        let low = ends.iter().min().expect("there is an end").clone();
        let high = ends.iter().max().expect("there is an end").clone();
        Self { low, high }
    }

    /// The numbers that agree with `number` in about its first `bits` bits.
    pub fn around(number: RBig, bits: usize) -> Self {
        let margin = number.clone().abs() * tiny(bits);
        Self::point(number).widened(&margin)
    }

    pub fn widened(self, margin: &RBig) -> Self {
        Self { low: self.low - margin, high: self.high + margin }
    }

    pub fn is_exact(&self) -> bool {
        self.low == self.high
    }

    pub fn width(&self) -> RBig {
        &self.high - &self.low
    }

    pub fn touches_zero(&self) -> bool {
        self.low <= RBig::ZERO && self.high >= RBig::ZERO
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self { low: &self.low + &other.low, high: &self.high + &other.high }
    }

    pub fn times(&self, other: &Self) -> Self {
        let Self { low, high } = self;
        Self::hull(&[low * &other.low, low * &other.high, high * &other.low, high * &other.high])
    }

    pub fn reciprocal(&self) -> Option<Self> {
        (!self.touches_zero())
            .then(|| Self { low: RBig::ONE / &self.high, high: RBig::ONE / &self.low })
    }

    /// Binary ends of `bits` bits that hold this interval.
    pub fn rounded_outward(&self, bits: usize) -> [Float; 2] {
        [
            self.low.to_float::<Down, 2>(bits).value().with_rounding(),
            self.high.to_float::<Up, 2>(bits).value().with_rounding(),
        ]
    }

    /// An interval that holds this one and whose fractions stay short, unless it is out of range.
    pub fn shortened(self, bits: usize) -> Option<Self> {
        let lengths = |end: &RBig| [end.numerator().bit_len(), end.denominator().bit_len()];
        let [low, high] = [&self.low, &self.high].map(lengths);
        if [low, high].iter().any(|[above, below]| above.abs_diff(*below) > 2 * MAX_EXPONENT) {
            return None;
        }
        if [low, high].iter().all(|[above, below]| *above.min(below) <= 2 * bits) {
            return Some(self);
        }
        let [low, high] = self.rounded_outward(bits).map(RBig::try_from);
        Some(Self { low: low.ok()?, high: high.ok()? })
    }

    /// The nearest doubles that hold this interval.
    pub fn ends(&self) -> [f64; 2] {
        [double_below(&self.low), 0.0 - double_below(&-&self.high)]
    }

    /// Where its number lies among the doubles, if it is narrow enough to tell. It must not be one.
    pub fn among_doubles(self, rounding: Rounding) -> Option<Settled> {
        if self.low < RBig::ZERO && self.high > RBig::ZERO {
            return None;
        }
        let (sign, sizes) =
            if self.low < RBig::ZERO { (-1.0, self.negated()) } else { (1.0, self) };
        let floor = double_below(&sizes.low);
        let gap = fraction(Grid::of(Type::F64, None).gap(floor));
        let [low, high] = [sizes.low, sizes.high].map(|end| (end - fraction(floor)) / &gap);
        let (half, overflows) = (fraction(0.5), low >= RBig::ONE);
        let is_vague = &high - &low > fraction(MOST_SLACK)
            || low < half && high > half
            || high > RBig::ONE && rounding != Rounding::Nearest;
        if is_vague && !overflows {
            return None;
        }
        let is_nearer_above = high > half || low == half && floor.to_bits() % 2 == 1;
        let grows = match rounding {
            Rounding::Nearest => is_nearer_above,
            Rounding::Up => sign > 0.0,
            Rounding::Down => sign < 0.0,
            Rounding::Zero => false,
        };
        let rest = if overflows || high > RBig::ONE {
            0.0
        } else {
            let rest = (low + high) * half - RBig::from(u8::from(is_nearer_above));
            // Its sign tells the binade of a number next to a power of two.
            rest.abs().to_f64().value().max(f64::MIN_POSITIVE)
        };
        let neighbour = |is_above: bool| sign * if is_above { floor.next_up() } else { floor };
        Some(Settled {
            nearby: neighbour(is_nearer_above),
            rest: if is_nearer_above { -sign * rest } else { sign * rest },
            rounded: neighbour(grows),
        })
    }
}

fn double_below(number: &RBig) -> f64 {
    let mut below = number.to_f64().value().min(f64::MAX);
    while below.is_finite() && fraction(below) > *number {
        below = below.next_down();
    }
    below
}
