//! Functions that CUDA has and C libraries often lack, each within a few units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

/// What `FRAC_1_SQRT_2` lacks of the true value.
const FRAC_1_SQRT_2_REST: f64 = -4.833646656726457e-17;

pub fn exp10(x: f64) -> f64 {
    10f64.powf(x)
}

pub fn rsqrt(x: f64) -> f64 {
    1.0 / x.sqrt()
}

pub fn rcbrt(x: f64) -> f64 {
    1.0 / x.cbrt()
}

/// The distance from `x` to the nearest even number, which is exact, with the sign of the sine.
fn from_even(x: f64) -> f64 {
    x - 2.0 * (0.5 * x).round_ties_even()
}

pub fn sinpi(x: f64) -> f64 {
    let turn = from_even(x);
    let size = turn.abs().min(1.0 - turn.abs());
    (PI * size).sin().copysign(if size == 0.0 { x } else { turn })
}

pub fn cospi(x: f64) -> f64 {
    let turn = from_even(x).abs();
    if turn < 0.25 { (PI * turn).cos() } else { (PI * (0.5 - turn)).sin() }
}

pub fn tanpi(x: f64) -> f64 {
    sinpi(x) / cospi(x)
}

pub fn normcdf(x: f64) -> f64 {
    let scaled = -x * FRAC_1_SQRT_2;
    let tail = 0.5 * libm::erfc(scaled);
    if !(1.0..28.0).contains(&scaled) {
        return tail;
    }
    // Far out, the rounding of the argument is magnified by the slope of the logarithm.
    let rest = (-x).mul_add(FRAC_1_SQRT_2, -scaled) - x * FRAC_1_SQRT_2_REST;
    tail - tail * 2.0 * scaled * rest
}
