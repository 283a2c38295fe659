//! Which inputs a sweep tries: a range of bit patterns, or the numbers between two ends.

mod bound;
mod cases;
mod constant;
mod selection;

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use statemill_expr::c::{self, Argument};
use statemill_expr::{Grid, Rounding};
use statemill_runtime::number::parse_count;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

pub use self::bound::Bound;
pub use self::constant::Constant;
pub(crate) use self::selection::{Selection, selecting_inputs};
use crate::space::axis::{Axis, Keys};

/// The inputs to try, as `0..1000`, `0..=0xff`, `1.0..2.0`, `-1f..=1f` or `a=0..1, b=2` name them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Inputs {
    /// Those with these bits.
    Bits(RangeInclusive<u32>),
    /// Those that are these numbers.
    Numbers(Between),
    /// Whole numbers: the values of a function's stated argument, or else those of `x`.
    Whole(Between),
    /// Ranges that name their arguments, or one that needs more than 32 bits.
    Bounds(Vec<Bound>),
}

/// The values of the function's one argument, or else the floats, from one number to another.
///
/// A range that starts at 0 leaves out -0. One that is a single number means the nearest value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Between {
    low: f64,
    high: f64,
    includes_high: bool,
    /// Whether both ends were written as counts in decimal.
    is_whole: bool,
}

impl Inputs {
    /// The inputs that several ranges name together, each for another argument. None name all.
    pub fn of_ranges(ranges: &[impl AsRef<str>]) -> Result<Self> {
        match ranges {
            [] => Ok(Self::Bits(0..=u32::MAX)),
            [range] => range.as_ref().parse(),
            _ => Vec::from_iter(ranges.iter().map(AsRef::as_ref)).join(",").parse(),
        }
    }

    /// As a job's three fields hold them.
    pub(crate) fn into_fields(self) -> (RangeInclusive<u32>, Option<Between>, Vec<Bound>) {
        match self {
            Self::Bits(bits) => (bits, None, Vec::new()),
            Self::Numbers(between) | Self::Whole(between) => {
                (0..=u32::MAX, Some(between), Vec::new())
            }
            Self::Bounds(bounds) => (0..=u32::MAX, None, bounds),
        }
    }
}

impl From<RangeInclusive<u32>> for Inputs {
    fn from(bits: RangeInclusive<u32>) -> Self {
        Self::Bits(bits)
    }
}

impl From<Between> for Inputs {
    fn from(between: Between) -> Self {
        Self::Numbers(between)
    }
}

impl From<Range<f64>> for Between {
    fn from(Range { start, end }: Range<f64>) -> Self {
        Self { low: start, high: end, includes_high: false, is_whole: false }
    }
}

impl From<RangeInclusive<f64>> for Between {
    fn from(numbers: RangeInclusive<f64>) -> Self {
        Self { low: *numbers.start(), high: *numbers.end(), includes_high: true, is_whole: false }
    }
}

/// The two ends of `text`, and whether the second is included. A lone value is both.
fn ends_of(text: &str) -> ([&str; 2], bool) {
    match text.split_once("..") {
        None => ([text; 2], true),
        Some((start, end)) => {
            let included = end.strip_prefix('=');
            ([start, included.unwrap_or(end)], included.is_some() || end.is_empty())
        }
    }
}

/// Counts in hexadecimal are bits. An end that is plainly no count, since it has a point, a sign or
/// an `f`, makes a range of numbers.
impl FromStr for Inputs {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if Bound::is_needed_for(text) {
            return text.split(',').map(str::parse).collect::<Result<_>>().map(Self::Bounds);
        }
        let (ends, includes_high) = ends_of(text);
        let count = |end: &str| parse_count::<u128>(end).ok().map(|count| count as f64);
        if !ends.into_iter().all(|end| end.is_empty() || count(end).is_some()) {
            return text.parse().map(Self::Numbers);
        }
        let bits = parse_bits(text)?;
        let whole = Between::of(ends.map(count), ends, includes_high);
        Ok(match whole.filter(|_| !text.contains(['x', 'X']) && ends != [""; 2]) {
            Some(between) => Self::Whole(Between { is_whole: true, ..between }),
            None => Self::Bits(bits),
        })
    }
}

/// A range of bit patterns alone.
pub fn parse_bits(text: &str) -> Result<RangeInclusive<u32>> {
    let ([start, end], includes_end) = ends_of(text);
    let first = if start.is_empty() { Some(0) } else { parse_count(start).ok() };
    let last = match parse_count::<u64>(end) {
        Ok(end) => end.checked_sub((!includes_end).into()).and_then(|last| last.try_into().ok()),
        Err(_) => end.is_empty().then_some(u32::MAX),
    };
    let bits = first.zip(last).map(|(first, last)| first..=last);
    bits.filter(|bits| !bits.is_empty() && !text.is_empty()).ok_or_else(|| not_a_range(text))
}

fn not_a_range(text: &str) -> Error {
    Error::input(format!(
        "{} is not a range of inputs like 0..1000, 0..=0xffff or 1.0..2.0",
        quote(text)
    ))
}

impl FromStr for Between {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (ends, includes_high) = ends_of(text);
        Self::of(ends.map(parse_number), ends, includes_high).ok_or_else(|| not_a_range(text))
    }
}

/// A decimal or hexadecimal number. A final `f` rounds it to a `float`, as in C.
fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim().replace('_', "");
    let size = text.trim_start_matches(['-', '+']);
    if size.starts_with("0x") || size.starts_with("0X") {
        // Hexadecimal without an exponent is a bit pattern, and no end for numbers.
        let number = c::number(size).filter(|_| size.contains(['p', 'P']))?.to_f64();
        return Some(if text.starts_with('-') { -number } else { number });
    }
    let as_float = || text.strip_suffix(['f', 'F'])?.parse::<f32>().ok().map(f64::from);
    text.parse().ok().or_else(as_float)
}

impl fmt::Display for Between {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = [self.low, self.high].map(|end| match (self.is_whole, end.is_finite()) {
            (false, _) => format!("{end:?}"),
            (true, true) => end.to_string(),
            (true, false) => String::new(),
        });
        write!(f, "{low}..{}{high}", if self.includes_high && !high.is_empty() { "=" } else { "" })
    }
}

/// What a range of whole numbers starts with in a job's JSON.
const WHOLE: &str = "whole ";

impl Serialize for Between {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(&format_args!("{}{self}", if self.is_whole { WHOLE } else { "" }))
    }
}

impl<'de> Deserialize<'de> for Between {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        lenient::with(source, |text| match text.strip_prefix(WHOLE) {
            Some(range) => Ok(Self { is_whole: true, ..range.parse()? }),
            None => text.parse(),
        })
    }
}

impl Between {
    /// The range between the `numbers` that were read from the `ends`. An empty end is open.
    fn of(numbers: [Option<f64>; 2], ends: [&str; 2], includes_high: bool) -> Option<Self> {
        let low = if ends[0].is_empty() { f64::NEG_INFINITY } else { numbers[0]? };
        let high = if ends[1].is_empty() { f64::INFINITY } else { numbers[1]? };
        (low <= high).then_some(Self { low, high, includes_high, is_whole: false })
    }

    pub(crate) fn is_whole(self) -> bool {
        self.is_whole
    }

    /// The values of `x` in a range of whole numbers.
    pub(crate) fn as_bits(self) -> RangeInclusive<u32> {
        self.low as u32..=(self.high - f64::from(!self.includes_high)) as u32
    }

    /// Whole numbers that the argument does not reach, as in `0..256` for an `int8_t`, may be meant as bits.
    pub(crate) fn require_within(self, argument: &Argument) -> Result<()> {
        let last = f64::from(*self.as_bits().end());
        let from_last = Self { low: last, high: f64::MAX, includes_high: true, is_whole: false };
        if self.is_whole && self.high.is_finite() && from_last.axis(argument).is_empty() {
            return Err(out_of_reach(argument, last));
        }
        Ok(())
    }

    /// The bits of those values of `argument`.
    pub(crate) fn axis(mut self, argument: &Argument) -> Axis {
        if self.low == self.high && self.includes_high && argument.ty.is_float() {
            let grid = Grid::of(argument.ty.promoted(), argument.ty.format());
            self.low = grid.round(self.low, Rounding::Nearest);
            self.high = self.low;
        }
        let keys = Keys::of(argument);
        let first = keys.first_where(|number| number.total_cmp(&self.low).is_ge());
        let end = keys.first_where(|number| {
            if self.includes_high {
                number.total_cmp(&self.high).is_gt()
            } else {
                number >= self.high
            }
        });
        keys.axis(if self.low.is_nan() { 0..0 } else { first..end })
    }
}

fn out_of_reach(argument: &Argument, end: impl fmt::Display) -> Error {
    Error::input(format!("no {} is as great as {end}", argument.ty.name()))
        .with_help("write bit patterns in hexadecimal, or leave the end of the range open")
}

/// For `#[serde(with)]`: a range of bits as its text.
pub(crate) mod as_text {
    use super::*;

    pub fn serialize<S: Serializer>(
        bits: &RangeInclusive<u32>,
        target: S,
    ) -> Result<S::Ok, S::Error> {
        target.collect_str(&format_args!("{:#x}..={:#x}", bits.start(), bits.end()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        source: D,
    ) -> Result<RangeInclusive<u32>, D::Error> {
        lenient::with(source, parse_bits)
    }
}
