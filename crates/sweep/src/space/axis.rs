//! The values that one argument takes.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_expr::c::Argument;
use statemill_expr::tree::{Arithmetic, Builder, Id};
use statemill_expr::{Format, Type};
use statemill_runtime::{Error, Result};

/// The bit patterns of a type, numbered in order of value. NaNs lie beyond the infinities, or in the
/// place of -0.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    argument: &'a Argument,
    /// The sign bit, or 0 without one.
    sign: u64,
}

impl<'a> Keys<'a> {
    pub fn of(argument: &'a Argument) -> Self {
        let ty = argument.ty;
        let has_sign =
            ty.is_signed_integer() || ty.is_float() && ty.format().is_none_or(Format::has_sign);
        Self { argument, sign: u64::from(has_sign) << (ty.width() - 1) }
    }

    /// What tells a key below the sign bit from its bits.
    fn negative_flip(self) -> u64 {
        if self.argument.ty.is_float() { self.argument.mask() } else { self.sign }
    }

    pub fn key(self, bits: u64) -> u64 {
        bits ^ if bits & self.sign != 0 { self.negative_flip() } else { self.sign }
    }

    pub fn bits(self, key: u64) -> u64 {
        key ^ if key < self.sign { self.negative_flip() } else { self.sign }
    }

    fn number(self, key: u64) -> f64 {
        self.argument.value(self.bits(key)).to_f64()
    }

    /// The key that a NaN has in the place of -0, if one does.
    fn hole(self) -> Option<u64> {
        self.sign.checked_sub(1).filter(|&key| self.number(key).is_nan())
    }

    /// The first key from which on the numbers meet a condition.
    pub fn first_where(self, holds: impl Fn(f64) -> bool) -> u128 {
        let mut keys = 0..u128::from(self.argument.mask()) + 1;
        while !keys.is_empty() {
            let middle = keys.start.midpoint(keys.end);
            let is_met = match self.number(middle as u64) {
                _ if self.hole() == Some(middle as u64) => holds(-0.0),
                nan if nan.is_nan() => middle >= self.sign.into(),
                number => holds(number),
            };
            keys = if is_met { keys.start..middle } else { middle + 1..keys.end };
        }
        keys.start
    }

    /// The parts of `keys` below and from the middle of all, without the hole.
    fn halves(self, keys: Range<u128>) -> impl Iterator<Item = [u64; 2]> {
        let middle = 1 << (self.argument.ty.width() - 1);
        let lower_end = middle - u128::from(self.hole().is_some());
        [keys.start..keys.end.min(lower_end), keys.start.max(middle)..keys.end]
            .into_iter()
            .filter(|keys| !keys.is_empty())
            .map(|keys| [keys.start as u64, (keys.end - 1) as u64])
    }

    /// The bits with these `keys`, in up to two ranges.
    pub fn axis(self, keys: Range<u128>) -> Axis {
        Axis::of_bits(self.halves(keys).map(|ends| ends.map(|key| self.bits(key))))
    }
}

/// Rising ranges of bit patterns, or else of their [`Keys`]. Each has its first and its last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    ranges: Vec<[u64; 2]>,
    has_keys: bool,
}

impl Axis {
    /// The ranges and their ends may come in any order.
    pub fn of_bits(ranges: impl IntoIterator<Item = [u64; 2]>) -> Self {
        let mut ranges = Vec::from_iter(ranges.into_iter().map(|[a, b]| [a.min(b), a.max(b)]));
        ranges.sort_unstable();
        Self { ranges, has_keys: false }
    }

    pub fn whole(argument: &Argument) -> Self {
        Self::of_bits([[0, argument.mask()]])
    }

    /// Its numbers in order of value, without NaNs. It must be one of bits.
    pub fn in_order(&self, argument: &Argument) -> Self {
        let keys = Keys::of(argument);
        let numbers = keys.axis(keys.first_where(|_| true)..keys.first_where(|_| false));
        let common = self.ranges.iter().flat_map(|own| {
            numbers.ranges.iter().map(|theirs| [own[0].max(theirs[0]), own[1].min(theirs[1])])
        });
        let common = common.filter(|[first, last]| first <= last);
        let mut ranges = Self::of_bits(common.map(|ends| ends.map(|bits| keys.key(bits)))).ranges;
        ranges.dedup_by(|later, earlier| {
            let are_adjacent = earlier[1] + 1 == later[0];
            earlier[1] = if are_adjacent { later[1] } else { earlier[1] };
            are_adjacent
        });
        Self { ranges, has_keys: true }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn unless_empty(self, argument: &Argument, range: impl std::fmt::Display) -> Result<Self> {
        if self.is_empty() {
            return Err(Error::input(format!("there is no {} in {range}", argument.ty.name())));
        }
        Ok(self)
    }

    /// The first and the last of each range.
    pub fn ends(&self) -> impl Iterator<Item = u64> {
        self.ranges.iter().flatten().copied()
    }

    /// Those of an axis of up to 32 bits.
    pub fn narrow_ranges(self) -> impl Iterator<Item = Range<u64>> {
        self.ranges.into_iter().map(|[first, last]| first..last + 1)
    }

    pub fn len(&self) -> u128 {
        self.rank(u128::MAX)
    }

    /// How many of its members are less than `code`.
    pub fn rank(&self, code: u128) -> u128 {
        let below =
            |&[first, last]: &[u64; 2]| code.min(u128::from(last) + 1).saturating_sub(first.into());
        self.ranges.iter().map(below).sum()
    }

    /// The place of the number with these `bits`, if it is there.
    pub fn place_of(&self, argument: &Argument, bits: u64) -> Option<u64> {
        let code = if self.has_keys { Keys::of(argument).key(bits) } else { bits };
        let is_there = self.ranges.iter().any(|&[first, last]| (first..=last).contains(&code));
        is_there.then(|| self.rank(code.into()) as u64)
    }

    /// Its member at `place`, and the last that follows that one without a gap.
    pub fn run_at(&self, mut place: u64) -> [u64; 2] {
        for &[first, last] in &self.ranges {
            if place <= last - first {
                return [first + place, last];
            }
            place -= last - first + 1;
        }
        unreachable!("the place is on the axis")
    }

    pub fn bits(&self, argument: &Argument, place: u64) -> u64 {
        let [code, _] = self.run_at(place);
        if self.has_keys { Keys::of(argument).bits(code) } else { code }
    }

    /// The node for [`Self::bits`] at a `place`.
    pub fn bits_node(&self, builder: &mut Builder, argument: &Argument, place: Id) -> Id {
        let ty = argument.word_type();
        let (place, mut code) = (builder.convert(place, ty), None);
        for &[first, _] in &self.ranges {
            let start = self.rank(first.into()) as u64;
            let [start, shift] =
                [start, first - start].map(|word| builder.constant(ty.value(word)));
            let own = builder.arithmetic(Arithmetic::Add, ty, place, shift);
            let variables = [
                ("place", place),
                ("start", start),
                ("own", own),
                ("earlier", code.unwrap_or(own)),
            ];
            code = Some(builder.formula("place < start ? earlier : own", &variables));
        }
        self.member_node(builder, argument, code.expect("the axis is not empty"))
    }

    /// The node for the bits of the member `code`.
    pub fn member_node(&self, builder: &mut Builder, argument: &Argument, code: Id) -> Id {
        if !self.has_keys {
            return code;
        }
        let keys = Keys::of(argument);
        let [sign, flip] = [keys.sign, keys.negative_flip()]
            .map(|word| builder.constant(argument.word_type().value(word)));
        let flip = if keys.sign == 0 { sign } else { flip };
        builder.formula(
            "key ^ (key < sign ? flip : sign)",
            &[("key", code), ("sign", sign), ("flip", flip)],
        )
    }
}

/// The digits of the `uint32_t` node `number` in these `radices`, the highest first. That one takes
/// all that is left.
pub fn digit_nodes(builder: &mut Builder, mut number: Id, radices: &[u128]) -> Vec<Id> {
    let mut digits = Vec::new();
    for &radix in radices.iter().skip(1).rev() {
        // Every number is less than 2^32.
        let Ok(radix) = u32::try_from(radix) else {
            digits.push(std::mem::replace(&mut number, builder.constant(Type::U32.value(0))));
            continue;
        };
        let radix = builder.constant(Type::U32.value(radix.into()));
        digits.push(builder.arithmetic(Arithmetic::Remainder, Type::U32, number, radix));
        number = builder.arithmetic(Arithmetic::Divide, Type::U32, number, radix);
    }
    digits.push(number);
    digits.reverse();
    digits
}
