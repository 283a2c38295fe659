//! A range for one argument, whose meaning depends on that argument's type.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use statemill_expr::c::Argument;
use statemill_runtime::number::parse_count;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

use super::{Between, ends_of, not_a_range, out_of_reach, parse_number};
use crate::space::axis::{Axis, Keys};

/// The values of one argument, as in `a=1.0..2.0`. A function's only argument needs no name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub(super) name: Option<String>,
    pub(super) range: String,
}

/// A count that may have a sign.
pub fn parse_whole(text: &str) -> Option<i128> {
    match text.trim().strip_prefix('-') {
        Some(size) => parse_count::<i128>(size).ok().map(|size| -size),
        None => parse_count(text).ok(),
    }
}

/// The name before an `=`, which is not that of `..=`, and the rest.
fn split_name(text: &str) -> (Option<&str>, &str) {
    let named = text.split_once('=').filter(|(name, _)| !name.contains(".."));
    named.map_or((None, text), |(name, range)| (Some(name.trim()), range))
}

impl Bound {
    /// Whether `text` says more than a range of 32 bits or of doubles can hold.
    pub(super) fn is_needed_for(text: &str) -> bool {
        let (ends, includes_high) = ends_of(text);
        let is_long = |end: &str| {
            // With a sign and an exponent, it is a float.
            let is_float = text.contains('-') && text.contains(['e', 'E']);
            !is_float && parse_whole(end).is_some_and(|end| end.unsigned_abs() > u32::MAX.into())
        };
        let are_whole = ends.iter().all(|end| end.is_empty() || parse_whole(end).is_some());
        let last = parse_whole(ends[1]).map(|end| end - i128::from(!includes_high));
        // In a job's `inputs`, that last input stands for an open end.
        let is_full = last == Some(u32::MAX.into());
        let needs_more =
            if is_full { text.contains(['x', 'X']) } else { ends.into_iter().any(is_long) };
        text.contains(',') || split_name(text).0.is_some() || are_whole && needs_more
    }

    /// The bits of those values of `argument`.
    pub(super) fn axis(&self, argument: &Argument) -> Result<Axis> {
        let (ends, includes_high) = ends_of(&self.range);
        let wholes = ends.map(parse_whole);
        let are_whole = (0..2).all(|end| ends[end].is_empty() || wholes[end].is_some());
        let last = wholes[1].map(|end| end - i128::from(!includes_high));
        let axis = if are_whole && self.range.contains(['x', 'X']) && !self.range.contains('-') {
            let greatest = argument.mask();
            let [first, last] = [wholes[0].unwrap_or(0), last.unwrap_or(greatest.into())];
            if first.max(last) > greatest.into() {
                let name = argument.ty.name();
                return Err(Error::input(format!("the bits of a {name} end at {greatest:#x}")));
            }
            Axis::of_bits((first <= last).then_some([first as u64, last as u64]))
        } else if are_whole && !argument.ty.is_float() {
            let least =
                if argument.ty.is_signed_integer() { !(argument.mask() / 2) as i64 } else { 0 };
            let key = |whole: i128| whole - i128::from(least);
            let end = last.map_or(argument.mask().into(), key) + 1;
            if let Some(last) = last.filter(|&last| key(last) > argument.mask().into()) {
                return Err(out_of_reach(argument, last));
            }
            Keys::of(argument).axis(wholes[0].map_or(0, key).max(0) as u128..end.max(0) as u128)
        } else if ends == [""; 2] {
            Axis::whole(argument)
        } else {
            let numbers =
                [0, 1].map(|end| parse_number(ends[end]).or(wholes[end].map(|n| n as f64)));
            let between = Between::of(numbers, ends, includes_high);
            between.ok_or_else(|| not_a_range(&self.range))?.axis(argument)
        };
        axis.unless_empty(argument, &self.range)
    }
}

impl FromStr for Bound {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, range) = split_name(text);
        let range = range.trim();
        let is_end =
            |end: &str| end.is_empty() || parse_whole(end).is_some() || parse_number(end).is_some();
        if range.is_empty() || name == Some("") || !ends_of(range).0.into_iter().all(is_end) {
            return Err(Error::input(format!("{} is not a range like a=1.0..2.0", quote(text))));
        }
        Ok(Self { name: name.map(String::from), range: range.into() })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "{name}="))?;
        f.write_str(&self.range)
    }
}

impl Serialize for Bound {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Bound {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        lenient::parsed(source)
    }
}
