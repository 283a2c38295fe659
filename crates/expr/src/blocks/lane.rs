//! The operators on one lane, in the machine's own types.

use bytemuck::Pod;

pub trait Lane: Pod + PartialOrd {
    fn from_bits(bits: u64) -> Self;
    fn add(self, other: Self) -> Self;
    fn subtract(self, other: Self) -> Self;
    fn multiply(self, other: Self) -> Self;
    fn divide(self, other: Self) -> Self;
}

pub trait IntegerLane: Lane {
    fn remainder(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn shift_left(self, count: Self) -> Self;
    fn shift_right(self, count: Self) -> Self;
}

/// Rust's `as`, which rounds, wraps and saturates just as expressions do.
pub trait Cast<To>: Pod {
    fn cast(self) -> To;
}

/// Writes each `name(a, b) = body;` as a method that is always inlined.
macro_rules! operators {
    ($($name:ident($a:ident, $b:ident) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $b: Self) -> Self {
            let $a = self;
            $body
        }
    )*};
}

/// The whole part of a quotient of 32-bit integers, wrapped. Vector units only divide floats, and a
/// double is too fine to round such a quotient across a whole number.
#[inline(always)]
fn low_word(quotient: f64) -> u32 {
    const UNITS_IN_LAST_PLACE: f64 = (3u64 << 51) as f64;
    (quotient.trunc() + UNITS_IN_LAST_PLACE).to_bits() as u32
}

macro_rules! integer_lanes {
    ($($integer:ty),*) => {$(
        impl Lane for $integer {
            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            operators! {
                add(a, b) = a.wrapping_add(b);
                subtract(a, b) = a.wrapping_sub(b);
                multiply(a, b) = a.wrapping_mul(b);
                divide(a, b) = match (b, Self::BITS) {
                    (0, _) => !0,
                    (_, 32) => low_word(a as f64 / b as f64) as Self,
                    _ => a.wrapping_div(b),
                };
            }
        }

        impl IntegerLane for $integer {
            operators! {
                remainder(a, b) = a.wrapping_sub(a.divide(b).wrapping_mul(b));
                and(a, b) = a & b;
                or(a, b) = a | b;
                xor(a, b) = a ^ b;
                shift_left(a, count) = a.wrapping_shl(count as u32);
                shift_right(a, count) = a.wrapping_shr(count as u32);
            }
        }
    )*};
}
integer_lanes!(i32, u32, i64, u64);

macro_rules! float_lanes {
    ($($float:ty),*) => {$(
        impl Lane for $float {
            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                <$float>::from_bits(bits as _)
            }

            operators! {
                add(a, b) = a + b;
                subtract(a, b) = a - b;
                multiply(a, b) = a * b;
                divide(a, b) = a / b;
            }
        }
    )*};
}
float_lanes!(f32, f64);

macro_rules! casts {
    ($($from:ty),*) => {$(casts!($from => i32, u32, i64, u64, f32, f64);)*};
    ($from:ty => $($to:ty),*) => {$(
        impl Cast<$to> for $from {
            #[inline(always)]
            fn cast(self) -> $to {
                self as $to
            }
        }
    )*};
}
casts!(i32, u32, i64, u64, f32, f64);
