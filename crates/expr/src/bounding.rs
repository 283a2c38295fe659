//! The operators of interval arithmetic in doubles. `expansions.c` has the same.
//!
//! Equal ends are an exact value. Between unequal ends the value is strictly inside, which is how
//! `sin(x)` is known to be below a tiny `x` although no double lies between the two.

/// How far a device's maths library is trusted: 32 units in the last place, or more.
pub const LIBRARY_ERROR: f64 = 32.0 * f64::EPSILON;
/// Below 2^-960 the error of a product may itself underflow.
pub(crate) const UNDERFLOW: f64 = f64::from_bits((1023 - 960) << 52);

/// An end of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Low,
    High,
}

/// A function of up to three doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounding {
    /// An end for the exact sum.
    Sum(Side),
    /// An end for the exact product.
    Product(Side),
    /// An end for the exact quotient.
    Quotient(Side),
    /// An end for the exact square root.
    Root(Side),
    /// An end for a library's result, given the least and the greatest size that it can have.
    Library(Side),
    /// Given both ends, a double that rounds to any narrower format as what is just inside does.
    Inside(Side),
    /// 1 if two ends say nothing about a value, and otherwise 0.
    Void,
}

impl Bounding {
    pub(crate) fn apply(self, a: f64, b: f64, c: f64) -> f64 {
        match self {
            Self::Sum(side) => sum(side, a, b),
            Self::Product(side) => product(side, a, b),
            Self::Quotient(side) => quotient(side, a, b),
            Self::Root(side) => root(side, a),
            Self::Library(side) => library(side, a, b, c),
            Self::Inside(side) => inside(side, a, b),
            Self::Void => f64::from(u8::from(is_void(a, b))),
        }
    }
}

fn is_outward(side: Side, number: f64) -> bool {
    number.is_sign_negative() == (side == Side::Low)
}

/// An end for a value that is `excess` above its nearest double. A NaN excess is an unknown one.
fn end(side: Side, nearest: f64, excess: f64, is_exact: bool) -> f64 {
    let is_within = if side == Side::Low { excess >= 0.0 } else { excess <= 0.0 };
    let (stuck_at, step) = if is_outward(side, nearest) { (f64::INFINITY, 1) } else { (0.0, -1) };
    let stays = is_exact | is_within | (nearest.abs() == stuck_at) | nearest.is_nan();
    if stays { nearest } else { f64::from_bits(nearest.to_bits().wrapping_add_signed(step)) }
}

fn is_special(number: f64) -> bool {
    (number == 0.0) | number.is_infinite()
}

/// `excess`, unless `number` is so small that it may be wrong.
fn unless_tiny(number: f64, excess: f64) -> f64 {
    if number.abs() < UNDERFLOW { f64::NAN } else { excess }
}

fn sum(side: Side, a: f64, b: f64) -> f64 {
    let nearest = a + b;
    let of_b = nearest - a;
    let excess = (a - (nearest - of_b)) + (b - of_b);
    end(side, nearest, excess, a.is_infinite() | b.is_infinite())
}

fn product(side: Side, a: f64, b: f64) -> f64 {
    let nearest = a * b;
    let excess = unless_tiny(nearest, a.mul_add(b, -nearest));
    end(side, nearest, excess, is_special(a) | is_special(b))
}

fn quotient(side: Side, a: f64, b: f64) -> f64 {
    let nearest = a / b;
    let remainder = (-nearest).mul_add(b, a);
    let excess = unless_tiny(a, unless_tiny(nearest, if b < 0.0 { -remainder } else { remainder }));
    end(side, nearest, excess, is_special(a) | is_special(b))
}

fn root(side: Side, a: f64) -> f64 {
    let nearest = a.sqrt();
    end(side, nearest, unless_tiny(a, (-nearest).mul_add(nearest, a)), is_special(a))
}

fn library(side: Side, result: f64, least: f64, greatest: f64) -> f64 {
    let size = if result.is_infinite() { f64::MAX } else { result.abs() };
    let inner = size * (1.0 - LIBRARY_ERROR) - UNDERFLOW;
    let outer = size * (1.0 + LIBRARY_ERROR) + UNDERFLOW;
    let inner = if inner < least { least } else { inner };
    let outer = if outer > greatest { greatest } else { outer };
    (if is_outward(side, result) { outer } else { inner }).copysign(result)
}

/// A double with an odd last bit is no number of a narrower format, nor a tie between two.
pub(crate) fn inside(side: Side, low: f64, high: f64) -> f64 {
    let end = if side == Side::Low { low + 0.0 } else { -(0.0 - high) };
    let odd = f64::from_bits(end.to_bits().wrapping_sub(is_outward(side, end).into()) | 1);
    if low < high { odd } else { low }
}

fn is_void(low: f64, high: f64) -> bool {
    let is_everything = (low == f64::NEG_INFINITY) & (high == f64::INFINITY);
    (low > high) | (low.is_nan() != high.is_nan()) | is_everything
}
