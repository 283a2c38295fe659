//! Logarithms and powers in plain arithmetic, so that every device gives the same bits.

use crate::library::{PORTABLE_POWER, Routine};
use crate::tree::{Builder, Id};
use crate::value::Value;

/// Whole exponents of up to this many bits are applied by multiplying, which is exact if it can be.
const EXPONENT_BITS: u32 = 6;
/// With these, what each series leaves out is under 1e-17 of its sum.
const LOGARITHM_TERMS: u32 = 10;
const EXPONENTIAL_TERMS: u32 = 14;

impl Builder {
    /// What [`PORTABLE_POWER`] or [`crate::library::PORTABLE_LOGARITHM`] makes of two doubles, but
    /// for rounding.
    pub fn spelled_out(&mut self, routine: &Routine, [first, second]: [Id; 2]) -> Id {
        if *routine == PORTABLE_POWER {
            return self.power(first, second);
        }
        let [number, base] = [first, second].map(|id| self.logarithm(id));
        self.formula("number / base", &[("number", number), ("base", base)])
    }

    /// The natural logarithm of a positive normal double, to two units in its last place.
    pub fn logarithm_of_normal(&mut self, number: Id) -> Id {
        // What is left of the number without this power of 2 is within a factor of sqrt(2) of 1.
        let power = self.formula(
            "(int64_t)(as_uint64(number) - 0x3fe6a09e667f3bcd) >> 52",
            &[("number", number)],
        );
        let excess = self.formula(
            "as_double(as_uint64(number) - ((uint64_t)power << 52)) - 1.0",
            &[("number", number), ("power", power)],
        );
        // ln(1 + excess) is 2 artanh(ratio), and 2 ratio is excess - ratio * excess.
        let ratio = self.formula("excess / (excess + 2.0)", &[("excess", excess)]);
        let square = self.formula("ratio * ratio", &[("ratio", ratio)]);
        let coefficients = (1..=LOGARITHM_TERMS).map(|term| 2.0 / f64::from(2 * term + 1));
        let series = self.polynomial(coefficients, square);
        self.formula(
            "(int32_t)power * 0x1.62e42fefa39efp-1 + (excess - ratio * (excess - square * series))",
            &[
                ("power", power),
                ("excess", excess),
                ("ratio", ratio),
                ("square", square),
                ("series", series),
            ],
        )
    }

    fn logarithm(&mut self, number: Id) -> Id {
        let normal =
            self.formula("number < 0x1p-1022 ? number * 0x1p64 : number", &[("number", number)]);
        let logarithm = self.logarithm_of_normal(normal);
        self.formula(
            "number == 0.0 ? -1.0 / 0.0
            : number < 0.0 ? 0.0 / 0.0
            : number < 0x1p-1022 ? logarithm - 0x1.62e42fefa39efp5
            : isfinite(number) ? logarithm : number",
            &[("number", number), ("logarithm", logarithm)],
        )
    }

    fn exponential(&mut self, number: Id) -> Id {
        let number = self.formula(
            "number < -800.0 ? -800.0 : 800.0 < number ? 800.0 : number",
            &[("number", number)],
        );
        let power = self.formula("rint(number * 0x1.71547652b82fep0)", &[("number", number)]);
        // The first part of ln 2 is so short that its product is exact.
        let rest = self.formula(
            "number - power * 0x1.62e42feep-1 - power * 0x1.a39ef35793c76p-33",
            &[("number", number), ("power", power)],
        );
        let factorial = |term: u32| (1..=term).map(f64::from).product::<f64>();
        let series =
            self.polynomial((0..EXPONENTIAL_TERMS).map(|term| 1.0 / factorial(term)), rest);
        // In two halves, since the power of 2 may be out of a double's range.
        self.formula(
            "int64_t half = (int64_t)power >> 1;
            int64_t other_half = (int64_t)power - half;
            return series * as_double((half + 1023) << 52) * as_double((other_half + 1023) << 52);",
            &[("series", series), ("power", power)],
        )
    }

    /// The lowest coefficient comes first.
    fn polynomial(&mut self, coefficients: impl Iterator<Item = f64>, x: Id) -> Id {
        let terms = Vec::from_iter(coefficients.map(|term| self.constant(Value::double(term))));
        let nested = terms.into_iter().rev().reduce(|sum, term| {
            self.formula("sum * x + term", &[("sum", sum), ("x", x), ("term", term)])
        });
        nested.expect("there are coefficients")
    }

    fn power(&mut self, base: Id, exponent: Id) -> Id {
        if self.value_of(exponent) == Some(Value::double(0.5)) {
            return self.formula("sqrt(base)", &[("base", base)]);
        }
        let limit = self.constant(Value::double((1 << EXPONENT_BITS).into()));
        let is_small = self.formula(
            "(floor(exponent) == exponent) & (fabs(exponent) < limit)",
            &[("exponent", exponent), ("limit", limit)],
        );
        let by_products = self.small_power(base, exponent);
        if self.value_of(is_small).is_some_and(|is_small| is_small.bits != 0) {
            return by_products;
        }
        let size = self.formula("fabs(base)", &[("base", base)]);
        let logarithm = self.logarithm(size);
        let scaled = self.formula(
            "size == 1.0 ? 0.0 : exponent * logarithm",
            &[("size", size), ("exponent", exponent), ("logarithm", logarithm)],
        );
        let size = self.exponential(scaled);
        let by_logarithm = self.formula(
            "!(base < 0.0) ? size
            : floor(exponent) != exponent ? 0.0 / 0.0
            : floor(exponent * 0.5) != exponent * 0.5 ? -size : size",
            &[("base", base), ("exponent", exponent), ("size", size)],
        );
        self.conditional(is_small, by_products, by_logarithm)
    }

    fn small_power(&mut self, base: Id, exponent: Id) -> Id {
        let mut bits = self.formula("(int32_t)fabs(exponent)", &[("exponent", exponent)]);
        let mut product = self.constant(Value::double(1.0));
        let mut square = base;
        for _ in 0..EXPONENT_BITS {
            product = self.formula(
                "bits & 1 ? square * product : product",
                &[("bits", bits), ("product", product), ("square", square)],
            );
            square = self.formula("square * square", &[("square", square)]);
            bits = self.formula("bits >> 1", &[("bits", bits)]);
        }
        self.formula(
            "exponent < 0.0 ? 1.0 / product : product",
            &[("exponent", exponent), ("product", product)],
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use statemill_runtime::testing::for_all;

    use super::*;
    use crate::library::PORTABLE_LOGARITHM;
    use crate::tree::Operator;
    use crate::{Expression, Type};

    fn of_two(build: impl Fn(&mut Builder, [Id; 2]) -> Id) -> impl Fn(f64, f64) -> f64 {
        let mut builder = Builder::default();
        let columns = [0, 1].map(|column| builder.add(Operator::Column(column), &[], Type::F64));
        let output = build(&mut builder, columns);
        let expression: Expression = builder.finish(&[output]);
        move |a, b| expression.evaluate_all(&[a, b].map(f64::to_bits)).next().unwrap().to_f64()
    }

    #[track_caller]
    fn assert_close(found: f64, truth: f64, units: f64) {
        let is_same = found == truth || (found.is_nan() && truth.is_nan());
        let margin = units * f64::EPSILON * truth.abs() + 1e-320;
        assert!(is_same || (found - truth).abs() <= margin, "{found:e}, not {truth:e}");
    }

    #[test]
    fn logarithms_are_good_to_their_last_places() {
        let logarithm = of_two(|builder, [number, _]| builder.logarithm_of_normal(number));
        let numbers = prop_oneof![0.3..3.0, 0.999..1.001, prop::num::f64::POSITIVE];
        for_all(5000, numbers, |number: f64| {
            assert_close(logarithm(number, 0.0), number.ln(), 2.0)
        });
    }

    #[test]
    fn powers_and_logarithms_agree_with_the_library() {
        let power = of_two(|builder, pair| builder.spelled_out(&PORTABLE_POWER, pair));
        let logarithm = of_two(|builder, pair| builder.spelled_out(&PORTABLE_LOGARITHM, pair));
        for_all(2000, (0.0..50.0f64, -9.0..9.0f64), |(base, exponent)| {
            let units = 4.0 + 3.0 * (exponent * base.ln()).abs();
            assert_close(power(base, exponent), base.powf(exponent), units);
        });
        let special = [0.0, 1.0, -1.0, 0.5, -2.0, 3.0, 101.0, -64.0, 1e-310, 1e300, f64::NAN];
        for (a, b) in special.into_iter().flat_map(|a| special.map(|b| (a, b))) {
            assert_close(power(a, b), a.powf(b), 2000.0);
            assert_close(logarithm(a, b), a.ln() / b.ln(), 4.0);
        }
        assert_eq!([power(3.0, 33.0), power(-2.0, 61.0)], [3u64.pow(33) as f64, -(2f64.powi(61))]);
    }
}
